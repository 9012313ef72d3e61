"""What the applied families share: a System, and a measured or synthetic signal that drives it."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import InputError
from driftrl.core.seeds import Stream, generator
from driftrl.envs.environment import Environment
from driftrl.envs.family import Duration, Family
from driftrl.envs.measured import as_trace
from driftrl.io.trace import Trace
from driftrl.io.trace_options import TraceOptions
from driftrl.systems.system import System

_SYNTHETIC_TYPICAL_SAMPLES = 4800

# The level of each sample, under a seed.
LevelsOf = Callable[[Ints, int], Ints]


class TraceDriven(TraceOptions, Family):
    """Each sample of the trace has a level, which picks the model for `hold` steps."""

    synthetic_day: ClassVar[int | None] = 48
    can_be_negative: ClassVar[bool] = False
    trace: Any = None
    hold: Duration = 30

    @abstractmethod
    def system(self) -> System: ...

    @abstractmethod
    def leveller(self, typical: Trace) -> Callable[[Floats], Ints]:
        """A map from values to levels, scaled to suit the trace."""

    @abstractmethod
    def assemble(self, typical: Trace, levels_of: LevelsOf, **attributes: Any) -> Environment: ...

    def synthetic_signal(self, samples: Ints, seed: int) -> Floats:
        """A daily cycle whose height wanders, as two slow waves that never line up."""
        shift = 2 * np.pi * generator(seed, Stream.PATH, 0).random(3)
        day = 2 * np.pi * samples / (self.synthetic_day or 1)
        height = 0.7 + 0.2 * np.sin(day / 7.3 + shift[0]) + 0.1 * np.sin(day / 23.9 + shift[1])
        return np.asarray(height * (0.55 + 0.45 * np.sin(day + shift[2])))

    def build(self, name: str) -> Environment:
        measured = self._measured_trace()
        typical = measured or Trace(
            self.synthetic_signal(np.arange(_SYNTHETIC_TYPICAL_SAMPLES), 0),
            period=self.synthetic_day,
        )
        level_of = self.leveller(typical)
        levels = level_of(typical.values)

        def levels_of(samples: Ints, seed: int) -> Ints:
            if measured:
                return levels[np.minimum(samples, len(levels) - 1)]
            return level_of(self.synthetic_signal(samples, seed))

        return self.assemble(
            typical,
            levels_of,
            name=name,
            start_state=self.start_state,
            varies_with_seed=measured is None,
            length=len(levels) * self.hold if measured else None,
            period=typical.period and typical.period * self.hold,
            notes=(self._describe_signal(typical, measured is not None), *typical.notes),
        )

    def _measured_trace(self) -> Trace | None:
        if self.trace is None:
            if given := self.reading_options():
                raise InputError(f"{', '.join(given)} was given without a trace")
            return None
        trace = as_trace(self.trace, **self.reading_options())
        if not self.can_be_negative and (trace.values < 0).any():
            sample = int(np.argmax(trace.values < 0))
            raise InputError(
                f"sample {sample + 1} of the trace is {trace.values[sample]:g}, "
                "but a load cannot be negative"
            )
        return trace

    def _describe_signal(self, trace: Trace, is_measured: bool) -> str:
        def both_units(samples: int) -> str:
            return f"{samples:,} samples ({samples * self.hold:,} steps)"

        source = (
            f"The trace has {both_units(len(trace.values))}"
            if is_measured
            else "No trace was given, so the signal is synthetic"
        )
        return source + (f"; a day is {both_units(trace.period)}." if trace.period else ".")
