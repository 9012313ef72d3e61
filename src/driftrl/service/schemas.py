"""The bodies of requests and answers, made from a System's own readings."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from driftrl.control.arguments import MAX_UNIT_NAME
from driftrl.control.constants import MAX_HORIZON
from driftrl.control.forecasting.ahead import MAX_SCENARIOS
from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_ACTIONS
from driftrl.service.answers import ChangeAnswer, PlanAnswer
from driftrl.systems.levels import MAX_MAGNITUDE
from driftrl.systems.space import Axis, Space
from driftrl.systems.system import System

MAX_BATCH, MAX_KEY, JSON = 1000, 200, "application/json"
_MOST_PROBLEMS, _LONGEST_NAME = 3, 60
_STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
_Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
_Id = Annotated[int, Field(ge=0, lt=2**53)]
_Unit = (
    Annotated[str, Field(max_length=MAX_UNIT_NAME)] | Annotated[int, Field(gt=-(2**64), lt=2**64)]
)


class Endpoint(NamedTuple):
    path: str
    kind: str  # the name of the controller's method
    summary: str
    asked: TypeAdapter[Any]
    answer: TypeAdapter[Any]
    is_batch: bool = False


def endpoints_of(system: System) -> list[Endpoint]:
    state, parts = _readings(system.state_space), _readings(system.action_space)
    action = _record("Action", parts, {}) if system.has_parts else parts["action"]
    readings, options = _request(system, state)
    after = _record("ReadingsAfter", {}, state | dict.fromkeys(system.drivers, _Number))
    report = {"readings": after, "action": action}
    if system.inputs:
        report["censored"] = _list_of(Literal[system.inputs], len(system.inputs))
    decide, unit = _record("Decide", readings, options), {"unit": _Unit}
    decision = _record(
        "Decision", {"id": _Id, "action": action, "by": Literal["rule", "learner"]}, {}
    )
    observe = _record("Observe", {"id": _Id, "reward": _Number | None}, report)
    receipt = _record("Receipt", {"counted": bool}, {})
    steps = {"steps": NotRequired[Annotated[int, Field(ge=1, le=MAX_HORIZON)]]}
    plan = _record("AskForPlan", readings | steps, options)
    values = _record("Settings", dict.fromkeys(system.settings, NotRequired[_Number]), {})
    scope, settings = _record("Scope", {}, unit), _record("Configure", {"settings": values}, unit)
    strike, nothing = _record("Strike", {"id": _Id}, {}), _record("Nothing", {}, {})
    found = []
    for path, kind, summary, *types in [
        ("/decide", "decide", "Get the action for these readings", decide, decision),
        ("/observe", "observe", "Say what came of it", observe, receipt),
        ("/plan", "plan", "See the plan, and change nothing", plan, PlanAnswer),
        ("/pause", "pause", "Let the rule act", scope, ChangeAnswer),
        ("/resume", "resume", "Let the guard choose again", scope, ChangeAnswer),
        ("/settings", "configure", "Change some settings", settings, ChangeAnswer),
        ("/strike", "strike", "Strike out a disputed outcome", strike, ChangeAnswer),
        ("/clear-accounts", "clear_accounts", "Start the accounts afresh", nothing, ChangeAnswer),
    ]:
        found.append(Endpoint(path, kind, summary, TypeAdapter(types[0]), TypeAdapter(types[1])))
        if kind in ("decide", "observe"):
            asked, answer = (TypeAdapter[Any](_list_of(each, MAX_BATCH)) for each in types)
            summary += ", for each of a list or for none"
            found.append(Endpoint(f"{path}/batch", kind, summary, asked, answer, True))
    return found


def example_request(system: System, has_time: bool = True) -> dict[str, Any]:
    """A body for /decide, with readings that lie within the system's limits."""
    states, actions = system.samples(1)
    tried = system.readings_at(states[:, 0], actions[:, 0], system.trial_point)
    body: dict[str, Any] = {
        "readings": {x: _short(tried[x]) for x in (*system.state, *system.signals)}
    }
    if has_time:
        body["time"] = datetime.now().astimezone().isoformat(timespec="minutes")
    return body


def _short(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_short, value))
    return float(f"{value:.2g}") if isinstance(value, float) else value


def _request(system: System, state: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The required and the optional fields of a decision."""
    limits = _record("Limits", {}, {"low": _Number, "high": _Number})
    vetoes = {
        x.name.partition("[")[0]: _list_of(_number(x), MAX_ACTIONS)
        | _list_of(bool, MAX_ACTIONS)
        | (None if x.is_words else limits)
        for x in system.action_space.axes
    }
    path = _list_of(_Number | None, MAX_HORIZON - 1)
    coming = path | _list_of(path, MAX_SCENARIOS)
    seen = state | dict.fromkeys(system.signals, _Number | None)
    ignored = dict.fromkeys((*system.inputs, *system.known), _Number)
    return {"readings": _record("ReadingsBefore", seen, ignored)}, {
        "unit": _Unit,
        "time": _Number | Annotated[str, Field(max_length=64, description="ISO 8601")],
        "allowed": _record("Allowed", {}, vetoes) if system.has_parts else vetoes["action"],
        "ahead": _record("Ahead", {}, dict.fromkeys(system.outside, coming)),
    }


def parsed(adapter: TypeAdapter[Any], body: bytes) -> Any:
    try:
        return adapter.validate_json(body, strict=True)
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False)[:_MOST_PROBLEMS]
        raise InputError(
            "; ".join(f"{_field(each['loc'])}: {each['msg']}" for each in problems)
        ) from None


def _field(place: Sequence[int | str]) -> str:
    """Pydantic adds the type that it tried, where a field may have several."""
    path = ""
    for each in place:
        path += f"[{each}]" if isinstance(each, int) else f".{each[:_LONGEST_NAME]}"
        if each in ("unit", "time", "allowed") and "readings" not in path and "ahead" not in path:
            break
        if path.count(".") == 2 and path.startswith(".ahead."):
            break
    return path.removeprefix(".") or "body"


def _readings(space: Space) -> dict[str, Any]:
    types = {}
    for name, place in space.places.items():
        if isinstance(place, slice):
            size, item = place.stop - place.start, _number(space.axes[place.start])
            types[name] = Annotated[list[item], Field(min_length=size, max_length=size)]  # type: ignore[valid-type]
        else:
            types[name] = _number(space.axes[place])
    return types


def _number(axis: Axis) -> Any:
    """The controller judges a number, since it forgives rounding and reads between levels."""
    if axis.levels and axis.is_words:
        return Literal[axis.levels.values]
    shown: Any = {
        "description": f"In the {axis}",
        "examples": [axis.plain(float(min(max(0, axis.low), axis.high)))],
    }
    return Annotated[_Number, Field(json_schema_extra=shown)]


def _list_of(item: Any, most: int) -> Any:
    return Annotated[list[item], Field(max_length=most, fail_fast=True)]


def _record(name: str, required: dict[str, Any], optional: dict[str, Any]) -> Any:
    fields = required | {key: NotRequired[kind | None] for key, kind in optional.items()}
    return with_config(_STRICT)(TypedDict(name, fields))  # type: ignore[operator]
