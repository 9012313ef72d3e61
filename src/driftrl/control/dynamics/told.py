"""The dynamics that the user's own functions give, compiled where they can be."""

import hashlib
from typing import Any

import numpy as np

from driftrl.control.constants import SAMPLE
from driftrl.core.arrays import Floats
from driftrl.core.errors import InputError
from driftrl.systems.batches import Moves, call_in_python
from driftrl.systems.system import System
from driftrl.systems.tracing.graph import UntraceableError
from driftrl.systems.tracing.trace import Traced, trace

_PROBES = 64


class ToldDynamics:
    """`obstacle` says why the functions run as plain Python, if they do.

    `live` holds further calls to check, as a column of state, action and what is given for each.
    """

    def __init__(self, system: System, live: Floats | None = None) -> None:
        self.system, self.obstacle = system, ""
        self.traced: Traced | None = None
        states, actions = system.samples(SAMPLE)
        calls = np.hstack(
            [np.vstack([states, actions, self._given(states.shape[1], each)]) for each in (0, 1)]
        )
        self._samples, calls = calls, calls if live is None else np.hstack([live, calls])
        try:
            self.traced = trace(system, calls)
            if not self.agrees(calls):
                raise UntraceableError("its compiled form gave other answers")
        except UntraceableError as error:
            self.traced, self.obstacle = None, str(error)
        self.is_compiled, self.budget = bool(self.traced), 10_000_000 if self.traced else 1_000_000

    def __call__(self, states: Floats, actions: Floats, given: Floats) -> Moves:
        if self.traced:
            return self.traced(states, actions, given)
        return call_in_python(self.system, states, actions, given)

    def agrees(self, calls: Floats) -> bool:
        """Whether the compiled form gives what the functions give, wherever those do not fail."""
        if self.traced is None:
            return True
        asked = split_calls(self.system, calls)
        real, compiled = call_in_python(self.system, *asked), self.traced(*asked)
        is_open = (real.checks[0, 0] > 0) & np.isfinite(real.reward[0])
        pairs = [(x.checks[0], x.reward, x.after[0]) for x in (real, compiled)]
        is_alike = all(
            np.allclose(x[:, is_open], y[:, is_open], equal_nan=True)
            for x, y in zip(*pairs, strict=True)
        )
        return is_alike and np.array_equal(real.checks[0, 0], compiled.checks[0, 0])

    def digest(self, calls: Floats) -> str:
        """Of the functions' answers to these calls and to the usual ones."""
        moves = call_in_python(
            self.system, *split_calls(self.system, np.hstack([self._samples, calls]))
        )
        return hashlib.sha256(
            repr([np.nan_to_num(x).round(9).tolist() for x in moves]).encode()
        ).hexdigest()

    def _given(self, count: int, is_fractional: int) -> Floats:
        """Around the trial point: whole numbers, and then any."""
        system, random = self.system, np.random.default_rng(0)
        drawn = random.exponential(1 + 3 * (1 - is_fractional), (len(system.given), count))
        drawn = drawn * system.trial_point[:, None] if is_fractional else np.floor(drawn)
        drawn[len(system.drivers) :] = system.trial_point[len(system.drivers) :, None]
        return drawn


def split_calls(system: System, calls: Floats) -> tuple[Floats, Floats, Floats]:
    """From columns of state, action and what is given, to the arguments of the dynamics."""
    widths = np.cumsum([system.state_space.width, system.action_space.width])
    states, actions, given = np.split(np.ascontiguousarray(calls), widths)
    return states, actions, given[None]


class Watch:
    """Notices that the functions have been edited, as when they read a price that has been changed.

    It keeps their answers to some calls like the live ones, and asks for one again at each
    decision.
    """

    def __init__(self, system: System) -> None:
        self._system = system
        self._probes = list[tuple[dict[str, Any], Any]]()
        self._live = list[list[float]]()
        self._states, self._actions = system.samples(_PROBES)
        self._order = np.random.default_rng(0).permutation(self._states.shape[1])

    def note(self, call: list[float], count: int) -> None:
        """A live call, which is the so-manieth. A probe keeps its drivers, and tries any action."""
        self._live.append(call)
        if len(self._probes) < _PROBES or count % _PROBES == 0:
            place = len(self._probes) if len(self._probes) < _PROBES else count // _PROBES % _PROBES
            sample, width = self._order[place % len(self._order)], len(self._states)
            state = self._states[:, sample] if place % 2 else np.array(call[:width], np.float64)
            given = np.array(call[width + len(self._actions) :], np.float64)
            readings = self._system.readings_at(state, self._actions[:, sample], given)
            self._probes[place : place + 1] = [(readings, self._answer(readings))]

    def edited(self, dynamics: ToldDynamics, count: int) -> ToldDynamics | None:
        """The dynamics afresh, if they no longer answer as the functions do."""
        is_edited, live = False, None
        if self._probes:
            readings, answer = self._probes[count % len(self._probes)]
            is_edited = self._answer(readings) != answer
        if len(self._live) >= (SAMPLE if count > SAMPLE else _PROBES) or is_edited:
            live = np.array(self._live, np.float64).T if self._live else None
            is_edited, self._live = is_edited or not (live is None or dynamics.agrees(live)), []
        if not is_edited:
            return None
        self._probes = [(readings, self._answer(readings)) for readings, _ in self._probes]
        return ToldDynamics(self._system, live)

    def _answer(self, readings: dict[str, Any]) -> Any:
        system = self._system
        try:
            is_allowed = system.allowed is None or system.is_allowed(readings)
            if not (is_allowed and system.step):
                return is_allowed
            return (
                (system.outcomes(readings), system.excesses(readings))
                if system.constraints
                else system.outcomes(readings)
            )
        except InputError:
            return None
