"""What whoever keeps a journal of a controller's calls needs, beyond its public methods."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from driftrl.control import arguments
from driftrl.control.arguments import Readings, Report
from driftrl.control.controller import Controller
from driftrl.control.times import checked_time
from driftrl.control.units import Decision, Entry
from driftrl.core.errors import InputError


class Backstage:
    def __init__(self, controller: Controller) -> None:
        self._loop = controller._loop

    @property
    def position(self) -> int:
        """Each new decision, and each outcome that counts, adds one."""
        return self._loop.decisions + self._loop.outcomes.observed

    @property
    def observed(self) -> int:
        return self._loop.outcomes.observed

    @property
    def moves(self) -> int:
        """A call that raised has left the controller as it was only if this has not grown."""
        return self._loop.begun + self._loop.outcomes.begun

    def has_unit(self, name: str) -> bool:
        return name in self._loop.fleet.units

    def adopt_decision(self, request: Mapping[str, Any], decision: Decision) -> None:
        """Enter a decision that other code made. If the system no longer knows its readings or its
        action, only its outside readings are kept."""
        loop, system = self._loop, self._loop.system
        if decision.id >= loop.decisions:
            with suppress(InputError):
                system.checked_action(decision.action)
                loop.decide([arguments.checked_request(system, **request)], [decision])
        if decision.id < loop.decisions:
            return
        name, time = arguments.checked_unit(request.get("unit")), request.get("time")
        time = None if time is None else checked_time(time)
        loop.learner.forecaster.start_clock(time is not None)
        unit, values = loop.fleet.unit(name), self._still_valid(request["readings"]).values
        outlook = loop.learner.outlook(unit, time, values, None)
        loop.learner.open(unit, outlook, None)
        unit.forget_runs()
        loop.enter(unit, Entry(decision, name, outlook.own.step, None))

    def adopt_outcome(self, report: Mapping[str, Any]) -> None:
        loop, action = self._loop, None
        if (entry := loop.outcomes.pending.get(report["id"])) and report.get("action") is not None:
            try:
                action = loop.system.checked_action(report["action"])
            except InputError:
                entry.readings = None
        censored = tuple(x for x in report.get("censored") or () if x in loop.system.inputs)
        readings = self._still_valid(report.get("readings") or {})
        loop.outcomes.observe([Report(report["id"], report["reward"], readings, action, censored)])

    def _still_valid(self, readings: Mapping[str, Any]) -> Readings:
        system, valid = self._loop.system, dict[str, Any]()
        for name, value in readings.items():
            with suppress(InputError):
                valid |= arguments.checked_readings(system, {name: value}).values
        return arguments.checked_readings(system, valid)
