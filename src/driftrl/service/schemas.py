"""The bodies of requests and answers, made from a System's own readings."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from driftrl.agents.forecast.learner import MAX_HORIZON
from driftrl.core.errors import InputError
from driftrl.live.control.arguments import MAX_MAGNITUDE, MAX_UNIT_NAME
from driftrl.systems.levels import Levels
from driftrl.systems.system import System

MAX_BATCH, MAX_KEY, JSON = 1000, 200, "application/json"
_SUMMARIES = {"decide": "Get the action for these readings", "observe": "Say what came of it"}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A request that is sent again with the same key gets its first answer.",
    "schema": {"type": "string", "maxLength": MAX_KEY},
}
_REFUSAL = {"type": "object", "properties": {"detail": {"type": "string"}}}
_MOST_PROBLEMS, _LONGEST_NAME = 3, 60
_STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
_Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
_Id = Annotated[int, Field(ge=0, lt=2**53)]


class Endpoint(NamedTuple):
    path: str
    kind: str
    is_batch: bool
    asked: TypeAdapter[Any]
    answer: TypeAdapter[Any]


def endpoints_of(system: System) -> list[Endpoint]:
    found = []
    for kind, types in _bodies_of(system).items():
        found.append(Endpoint(f"/{kind}", kind, False, *map(TypeAdapter, types)))
        lists = (TypeAdapter[Any](_list_of(each, MAX_BATCH)) for each in types)
        found.append(Endpoint(f"/{kind}/batch", kind, True, *lists))
    return found


def described(description: dict[str, Any], endpoints: list[Endpoint]) -> dict[str, Any]:
    """An OpenAPI description, with these endpoints added."""
    definitions: dict[str, Any] = {}

    def content(adapter: TypeAdapter[Any]) -> dict[str, Any]:
        schema = adapter.json_schema(ref_template="#/components/schemas/{model}")
        definitions.update(schema.pop("$defs", {}))
        return {"content": {JSON: {"schema": schema}}}

    refusal, paths = {"content": {JSON: {"schema": _REFUSAL}}}, {}
    for path, kind, is_batch, asked, answer in endpoints:
        operation = {
            "operationId": kind + "_batch" * is_batch,
            "summary": _SUMMARIES[kind] + ", for each of a list or for none" * is_batch,
            "parameters": [_KEY],
            "requestBody": content(asked) | {"required": True},
            "responses": {
                "200": content(answer) | {"description": "It is in the journal"},
                "4XX": refusal | {"description": "Refused, and the detail names the field"},
                "503": refusal | {"description": "The journal cannot be written"},
            },
        }
        paths[path] = {"post": operation}
    added = {"paths": paths | description["paths"], "components": {"schemas": definitions}}
    return description | added


def _bodies_of(system: System) -> dict[str, tuple[Any, Any]]:
    """For "decide" and "observe", the types of one request and of its answer."""
    state = {each.name: _level(each) for each in system.levels}
    signals, inputs = (dict.fromkeys(each, _Number) for each in (system.signals, system.inputs))
    action = _level(system.action_levels, is_listed=True)
    coming = _list_of(_Number | None, MAX_HORIZON - 1)
    decide = _record(
        "Decide",
        {"readings": _record("ReadingsBefore", state | signals, inputs)},
        {
            "unit": Annotated[str, Field(max_length=MAX_UNIT_NAME)]
            | Annotated[int, Field(gt=-(2**64), lt=2**64)],
            "time": _Number | Annotated[str, Field(max_length=64, description="ISO 8601")],
            "allowed": _list_of(action, system.n_actions) | _list_of(bool, system.n_actions),
            "ahead": _record("Ahead", {}, dict.fromkeys(system.outside, coming)),
        },
    )
    observe = _record(
        "Observe",
        {"id": _Id, "reward": _Number},
        {"readings": _record("ReadingsAfter", {}, state | signals | inputs), "action": action},
    )
    decision = {"id": _Id, "action": action, "by": Literal["rule", "learner"]}
    return {
        "decide": (decide, _record("Decision", decision, {})),
        "observe": (observe, _record("Receipt", {"counted": bool}, {})),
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
    return path.removeprefix(".") or "body"


def _level(levels: Levels, is_listed: bool = False) -> Any:
    """The controller judges a number, since it forgives rounding and reads between levels."""
    if levels.is_words:
        return Literal[levels.values]
    listed: Any = {"enum": list(levels.values)}
    if not is_listed:
        listed = {"description": f"One of {levels}, or between", "examples": [levels.values[0]]}
    return Annotated[_Number, Field(json_schema_extra=listed)]


def _list_of(item: Any, most: int) -> Any:
    return Annotated[list[item], Field(max_length=most, fail_fast=True)]


def _record(name: str, required: dict[str, Any], optional: dict[str, Any]) -> Any:
    fields = required | {key: NotRequired[kind | None] for key, kind in optional.items()}
    return with_config(_STRICT)(TypedDict(name, fields))  # type: ignore[operator]
