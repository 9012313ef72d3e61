"""The live controller: checks each call, then asks the rule or the learner."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from copy import copy, deepcopy
from functools import partial
from typing import Any, Literal

from driftrl.control import arguments, files, foresight, frames
from driftrl.control.arguments import Report, checked_request, checked_unit
from driftrl.control.constants import MAX_HORIZON
from driftrl.control.contracts import Forecaster, Planner
from driftrl.control.forecasting.form import Period
from driftrl.control.learner import Learner, Parts
from driftrl.control.logs.learning import Learned, learn
from driftrl.control.logs.merging import Receipts, check_suits, checked_receipts, has_seen
from driftrl.control.logs.verdict import Verdict
from driftrl.control.loop import Loop
from driftrl.control.migration import upgraded
from driftrl.control.reporting import status_of
from driftrl.control.status import Status
from driftrl.control.times import checked_period, checked_time
from driftrl.control.units import Decision
from driftrl.core.errors import InputError, unknown_name
from driftrl.core.limits import whole_number
from driftrl.core.seeds import check_seed
from driftrl.guard.account import DEFAULT_MAX_LOSS
from driftrl.io.table import Source
from driftrl.live.forking import give_lock
from driftrl.live.ownership import Ownership
from driftrl.live.saving import refusing_damage
from driftrl.systems.levels import bounded_number
from driftrl.systems.rules import Rule
from driftrl.systems.system import System

MAX_PATHS = 4096
UnitName = str | int | None


class Controller:
    """Learns how a System's outside readings move, and plans against that.

    A call that is refused leaves the controller as it was. Calls from several threads take turns.

    Parameters
    ----------
    rule
        What runs today: a function that gets the readings that it names, and returns an action.
        The controller starts from it, and takes over as it proves itself.
    max_loss
        How far the total reward may fall below the rule's, as a share of the rule's total
        absolute reward.
    period
        The length of a day or other cycle: in decisions, or a duration if decisions have times.
        Without it, the controller looks for one.
    paused
        Start with a dry run, in which the rule acts until `resume` is called.
    forecaster, planner
        Your own, in the place of ours. A forecaster has ``sample(history, steps, n)``.
    """

    _lock: threading.RLock

    def __init__(
        self,
        system: System,
        rule: Callable[..., Any] | None = None,
        *,
        period: Any = None,
        max_loss: float = DEFAULT_MAX_LOSS,
        seed: int = 0,
        paused: bool = False,
        forecaster: Forecaster | None = None,
        planner: Planner | None = None,
    ) -> None:
        if not isinstance(system, System):
            raise InputError(f"a Controller needs a driftrl.System, not {system!r:.60}")
        self.system, self.rule, self.seed = system, rule, check_seed(seed)
        self.max_loss = bounded_number("max_loss", max_loss)
        if self.max_loss < 0:
            raise InputError(f"max_loss cannot be negative, as {max_loss} is")
        self.notes: tuple[str, ...] = ()
        for part, method in (forecaster, "sample"), (planner, "plan"):
            if part is not None and not callable(getattr(part, method, None)):
                raise InputError(f"{part!r:.60} needs a method called {method}")
        self.parts = Parts(forecaster, planner)
        learner = Learner(system, checked_period(period), self.seed, self.parts)
        self._loop = Loop(learner, None if rule is None else Rule(system, rule), self.max_loss)
        self._receipts: Receipts = {}
        self._files = Ownership("controller", files.FILE.stored_checksum)
        give_lock(self)
        if paused:
            self.pause()

    def decide(
        self,
        readings: Mapping[str, Any],
        *,
        unit: str | int | None = None,
        time: Any = None,
        allowed: Any = None,
        ahead: Mapping[str, Any] | None = None,
    ) -> Decision:
        """The action for these readings of the state and the signals.

        Parameters
        ----------
        unit
            Which of many like systems this is. Units share what is learned.
        time
            A datetime, an ISO 8601 text or seconds. Times show gaps and keep a cycle in phase.
            Asking again with the same unit, time and readings gives the same decision.
        allowed
            The actions that may be taken this time.
        ahead
            Coming values of outside readings, nearest first: a signal's from the next step, and an
            input's from the one that follows this decision. A 2-D array has a row for each
            scenario.
        """
        request = checked_request(self.system, readings, unit, time, allowed, ahead)
        with self._lock:
            return self._loop.decide_one(request)

    def observe(
        self,
        id: int,
        reward: float | None,
        readings: Mapping[str, Any] | None = None,
        *,
        action: Any = None,
        censored: Iterable[str] | None = None,
    ) -> bool:
        """Learn what came of a decision: the reward, and the next state and the inputs.

        Outcomes may come late, in any order, or never. One input that is left out is worked back
        from the rest. `action` is what was really done, if someone overrode the decision.
        `censored` names the inputs that were at least what is given, as demand is when the shelf
        was emptied. A reward of None is the step function's. False
        means that the id was counted before, or is too old to be remembered.
        """
        with self._lock:
            return self._loop.outcomes.observe(
                [self._report(id, reward, readings, action, censored)]
            )[0]

    def decide_many(
        self, requests: Any, *, unit: str | None = None, time: str | None = None
    ) -> Any:
        """`decide` for each dict of its arguments. If one is refused, no decision is made.

        A DataFrame of readings gives a DataFrame of decisions. `unit` and `time` name its columns,
        if they are not called that.
        """
        is_frame = hasattr(requests, "columns")
        items = frames.requests_in(requests, self.system, unit, time) if is_frame else requests
        checked = _each(partial(checked_request, self.system), items)
        with self._lock:
            decisions = self._loop.decide(checked)
        return (
            frames.frame_of(decisions, requests, self.system, [unit or "unit", time or "time"])
            if is_frame
            else decisions
        )

    def observe_many(self, reports: Any) -> Any:
        """`observe` for each dict of its arguments, or each row of a DataFrame with the columns
        `id`, `reward` and the readings. If one is refused, none is counted."""
        is_frame = hasattr(reports, "columns")
        with self._lock:
            counted = self._loop.outcomes.observe(
                _each(
                    self._report, frames.reports_in(reports, self.system) if is_frame else reports
                )
            )
        return (
            reports[["id"] * ("id" in reports.columns)].assign(counted=counted)
            if is_frame
            else counted
        )

    def plan(
        self,
        readings: Mapping[str, Any],
        *,
        unit: UnitName = None,
        time: Any = None,
        allowed: Any = None,
        ahead: Mapping[str, Any] | None = None,
        steps: int = 24,
    ) -> foresight.Plan:
        """What the learner would do if `decide` were given the same. It changes nothing."""
        request = checked_request(self.system, readings, unit, time, allowed, ahead)
        with self._lock:
            self._loop.notice_edits()
            self._loop.learner.forecaster.start_clock(request.time is not None)
            return foresight.plan_for(
                self._loop, request, whole_number("steps", steps, 1, MAX_HORIZON)
            )

    def forecast(
        self,
        steps: int = 24,
        *,
        unit: UnitName = None,
        time: Any = None,
        ahead: Mapping[str, Any] | None = None,
        paths: int = 256,
    ) -> foresight.Forecast:
        """The outside readings from the unit's next decision on. It changes nothing."""
        size = (
            whole_number("steps", steps, 1, MAX_HORIZON),
            whole_number("paths", paths, 1, MAX_PATHS),
        )
        time, name = None if time is None else checked_time(time), checked_unit(unit)
        told = None if ahead is None else arguments.checked_ahead(self.system, ahead)
        with self._lock:
            learner, units = self._loop.learner, self._loop.fleet.units
            name = next(iter(units)) if unit is None and len(units) == 1 else name
            if units and name not in units:
                raise (
                    unknown_name("unit", name, units)
                    if name
                    else InputError("it has several units, so give unit=")
                )
            learner.known.forget()
            learner.forecaster.start_clock(time is not None)
            found = self._loop.fleet.unit(name)
            outlook = learner.outlook(found, time, {}, told)
            return foresight.forecast_of(self._loop, found, outlook, outlook.forecast.paths(*size))

    def configure(self, settings: Mapping[str, float], *, unit: UnitName = None) -> None:
        """Change some of the system's settings, for one unit or for all. Plans follow at once."""
        checked = arguments.checked_settings(self.system, settings)
        with self._lock:
            self._loop.fleet.configure(self._named(unit), checked)

    def fit(
        self,
        log: Source,
        *,
        time: str | int | None = None,
        unit: str | int | None = None,
        time_format: str | None = None,
        overlap: int | None = None,
    ) -> Learned:
        """Learn from a file or DataFrame with a row for each decision, in any order.

        Its columns are the System's readings, the action and `reward`, or else the outside readings
        alone. Rows that were learned before are left out, and none counts toward the guard's
        allowance or evidence.

        Parameters
        ----------
        time, time_format
            The column of times, or "none", and its format. By default both are found.
        unit
            The column that tells like systems apart.
        overlap
            With no times, how many of each unit's first rows were learned, where it cannot tell.
        """
        # Imported late, because loading pandas would slow every program that reads no log.
        from driftrl.control.logs.reading import read_rows

        rows = read_rows(self.system, log, time, unit, time_format)
        with self._lock:
            return learn(self._loop, self._receipts, rows, overlap)

    def evaluate(
        self,
        log: Source,
        *,
        time: str | int | None = None,
        unit: str | int | None = None,
        time_format: str | None = None,
        start: Mapping[str, Any] | None = None,
    ) -> Verdict:
        """Whether it would have beaten the rule on a log, which is read as for `fit`.

        A copy is replayed, guard and all, that knows nothing from the log's own time or later. A
        history of outside readings alone is replayed from the state `start`, or else from zeros.
        """
        from driftrl.control.logs import judging, replay
        from driftrl.control.logs.reading import read_rows

        if self.rule is None:
            raise InputError("evaluate compares with the rule, so the Controller needs rule=")
        rows, notes = read_rows(self.system, log, time, unit, time_format), []
        first = replay.first_state(self.system, start)
        with self._lock:
            twin = copy(self)
            if has_seen(self._loop, self._receipts, rows):
                twin._loop, twin._receipts = replay.blank_like(self._loop, self.max_loss), {}
                notes.append(replay.give_earlier_history(twin._loop, self._loop, rows))
            replay.drop_outstanding(twin._loop)
        check_suits(twin._loop, rows)
        return judging.judge(twin._loop, twin._receipts, rows, first, notes)

    def pause(self, *, unit: UnitName = None) -> None:
        """Let the rule act, for one unit or for all. Learning goes on, and so does a dry run."""
        self._set_paused(unit, True)

    def resume(self, *, unit: UnitName = None) -> None:
        """Let the guard choose again, for one unit or for all."""
        self._set_paused(unit, False)

    def strike(self, id: int) -> None:
        """Strike out an outcome that the status lists as disputed, as if it had never come."""
        with self._lock:
            self._loop.outcomes.strike(arguments.checked_id(id))

    def clear_accounts(self) -> None:
        """Start the guard's accounts afresh, and keep all that was learned."""
        self._need_rule("clear_accounts")
        with self._lock:
            self._loop.accounts.clear(self._loop.fleet.units.values())

    def status(self, *, unit: UnitName = None) -> Status:
        """Who acts and why, the gain over the rule, and how well the models have matched."""
        with self._lock:
            return status_of(self._loop, None if unit is None else checked_unit(unit), self.notes)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write all that it knows. A file that is not this controller's needs `overwrite`."""
        with self._lock:
            # In words too, so that the file can be inspected without the system's code.
            status = self.status()
            shown = {"status": status.to_dict(), "description": str(status)}
            packed = files.FILE.pack(self._manifest() | shown)
            with self._files.replacing(path, packed.checksum, overwrite) as temporary:
                packed.write(temporary)

    def __repr__(self) -> str:
        return f"Controller({self.system!r}, {self._loop.decisions:,} decisions)"

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {
                "system": self.system,
                "rule": self.rule,
                "parts": self.parts,
                **deepcopy(self._manifest()),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        period = state["period"] and Period(*state["period"])
        settings = {key: state[key] for key in ("max_loss", "seed")} | state["parts"]._asdict()
        Controller.__init__(self, state["system"], state["rule"], period=period, **settings)
        self._receipts = checked_receipts(state.get("receipts", []))
        self.notes = tuple(
            f"It was saved with a {name} of your own, and now uses the built-in one."
            for name in state.get("own_parts", ())
            if settings.get(name) is None
        )
        if rebuilt := files.fill(self._loop, state):
            self.notes += (
                f"The system or driftrl has changed since it was saved, so its {rebuilt} were "
                "rebuilt from its history of outside readings.",
            )

    def _set_paused(self, unit: str | int | None, is_paused: bool) -> None:
        self._need_rule("pause" if is_paused else "resume")
        with self._lock:
            name = None if unit is None else checked_unit(unit)
            self._loop.fleet.check_likeness(name)
            self._loop.fleet.set_paused(name, is_paused)

    def _named(self, unit: UnitName) -> str | None:
        self._loop.fleet.check_spelling(name := None if unit is None else checked_unit(unit))
        return name

    def _need_rule(self, call: str) -> None:
        if self.rule is None:
            raise InputError(f"{call} concerns the rule, so the Controller needs rule=")

    def _manifest(self) -> dict[str, Any]:
        receipts = list(self._receipts.items())
        own: dict[str, Any] = {"max_loss": self.max_loss, "seed": self.seed, "receipts": receipts}
        own["own_parts"] = [name for name, part in self.parts._asdict().items() if part]
        return {**own, **files.manifest_of(self._loop)}

    def _report(
        self, id: Any, reward: Any, readings: Any = None, action: Any = None, censored: Any = None
    ) -> Report:
        report = arguments.checked_report(self.system, id, reward, readings, action, censored)
        if not 0 <= report.id < self._loop.decisions:
            raise InputError(f"no decision has had the id {report.id}")
        return report


def load_controller(
    path: str | os.PathLike[str],
    system: System,
    rule: Callable[..., Any] | Literal[False] | None = None,
    *,
    max_loss: float | None = None,
    forecaster: Forecaster | None = None,
    planner: Planner | None = None,
) -> Controller:
    """The controller that `Controller.save` wrote. With the same system it goes on exactly.

    The system may have changed, and what was learned of the outside readings then carries over.
    One that was saved with a rule needs it again, or ``rule=False`` to run with no guard.
    """
    contents = files.FILE.read(path)
    with refusing_damage(path):
        state = upgraded(contents.manifest) if contents.version == 1 else contents.manifest
    state |= {"system": system, "rule": rule or None, "parts": Parts(forecaster, planner)}
    if state.get("guard") and rule is None:
        raise InputError(
            f"{path} was guarded by a rule, which a file cannot hold: pass rule= again, or "
            "rule=False to run with no guard"
        )
    with refusing_damage(path):
        names = files.readings_of(state)
    if names and names.isdisjoint((*system.state, *system.outside)):
        raise InputError(
            f"{path} is of another system: its readings are {', '.join(sorted(names))}, and this "
            "one has none of them"
        )
    if max_loss is not None:
        state["max_loss"] = max_loss
    controller = Controller.__new__(Controller)
    with refusing_damage(path):
        controller.__setstate__(state)
    controller._files.record(path, contents.checksum)
    return controller


def _each(check: Callable[..., Any], items: Iterable[Mapping[str, Any]]) -> list[Any]:
    checked = []
    for index, item in enumerate(items):
        try:
            checked.append(check(**item))
        except (InputError, TypeError) as error:
            problem = str(error).rpartition("() ")[2] if isinstance(error, TypeError) else error
            raise InputError(f"item {index}: {problem}") from None
    return checked
