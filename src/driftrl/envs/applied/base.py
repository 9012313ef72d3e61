"""What the applied families share: a signal, cut into levels, with one model per level."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import InputError
from driftrl.core.seeds import Stream, generator
from driftrl.core.settings import Settings
from driftrl.envs.applied.rules import best_policy, candidate_policies
from driftrl.envs.environment import Environment
from driftrl.envs.family import Duration, Family
from driftrl.envs.measured import as_trace
from driftrl.envs.path import Path
from driftrl.envs.scheduled import Held, ScheduledPath
from driftrl.io.trace import Trace
from driftrl.io.trace_options import TraceOptions
from driftrl.mdp.model import MDP

SYNTHETIC_DAY = 48
_SYNTHETIC_TYPICAL_SAMPLES = 100 * SYNTHETIC_DAY


class TraceDriven(TraceOptions, Family):
    """Each sample of the trace picks the model for `hold` steps."""

    rule_settings: ClassVar[type[Settings]]
    trace: Any = None
    hold: Duration = 30

    @abstractmethod
    def n_levels(self) -> int: ...

    @abstractmethod
    def leveller(self, typical: Trace) -> Callable[[Floats], Ints]:
        """A map from values to levels, scaled to suit the trace."""

    @abstractmethod
    def model(self, level: int) -> MDP: ...

    @abstractmethod
    def reward_range(self) -> tuple[float, float]: ...

    @abstractmethod
    def rule(self, *args: Any, **settings: Any) -> Ints:
        """An engineer's usual policy, with a value for each of `rule_settings`."""

    @abstractmethod
    def rule_grid(self) -> Mapping[str, Sequence[Any]]:
        """The values that an engineer would try."""

    def synthetic_signal(self, samples: Ints, seed: int) -> Floats:
        """A daily cycle whose height wanders, as two slow waves that never line up."""
        shift = 2 * np.pi * generator(seed, Stream.PATH, 0).random(3)
        day = 2 * np.pi * samples / SYNTHETIC_DAY
        height = 0.7 + 0.2 * np.sin(day / 7.3 + shift[0]) + 0.1 * np.sin(day / 23.9 + shift[1])
        return np.asarray(height * (0.55 + 0.45 * np.sin(day + shift[2])))

    def build(self, name: str) -> Environment:
        measured = self._measured_trace()
        trace = measured or Trace(
            self.synthetic_signal(np.arange(_SYNTHETIC_TYPICAL_SAMPLES), 0),
            None,
            None,
            SYNTHETIC_DAY,
            (),
        )
        level_of = self.leveller(trace)
        levels = level_of(trace.values)
        model_at = cache(self.model)

        @cache
        def tuned_rule(given: Settings) -> Ints:
            policies = candidate_policies(self.rule, self.rule_grid(), given.model_dump())
            return best_policy(policies, model_at, levels, self.hold)

        def make_path(horizon: int, seed: int) -> Path:
            def levels_of(samples: Ints) -> Ints:
                return (
                    levels[samples] if measured else level_of(self.synthetic_signal(samples, seed))
                )

            return ScheduledPath(model_at, self.n_levels(), Held(self.hold, levels_of), horizon)

        return Environment.generated(
            name=name,
            allowed=model_at(0).allowed,
            reward_range=self.reward_range(),
            noise="none",
            start_state=self.start_state,
            make_path=make_path,
            varies_with_seed=measured is None,
            length=len(levels) * self.hold if measured else None,
            period=trace.period and trace.period * self.hold,
            notes=(self._describe_signal(trace, measured is not None), *trace.notes),
            rule=lambda values: tuned_rule(self.rule_settings.checked("rule", values)),
        )

    def _measured_trace(self) -> Trace | None:
        if self.trace is None:
            if given := self.reading_options():
                raise InputError(f"{', '.join(given)} was given without a trace")
            return None
        trace = as_trace(self.trace, **self.reading_options())
        if (trace.values < 0).any():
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
