"""Specifications such as ``name:key=value,key=value``, and the validated settings they name."""

import inspect
import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from driftrl.core.errors import InputError, unknown_name

# Up to the next comma. A value in double quotes may hold commas, and doubles a quote, as in CSV.
_ITEM = re.compile(r'[^,=]*=\s*"(?:[^"]|"")*"\s*(?=,|$)|[^,]+')
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class Settings(BaseModel):
    """Parameters of an agent or environment. The docstring's first line describes it to users."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    @classmethod
    def checked(cls, owner: str, values: Mapping[str, Any]) -> Self:
        """Validate `values`, naming `owner` and the key in any complaint."""
        for key in values:
            if key not in cls.model_fields:
                raise unknown_name(f"{owner} parameter", key, cls.model_fields)
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ")
            if not problem["loc"]:
                raise InputError(f"{owner}: {reason}") from None
            key = str(problem["loc"][0])
            given = f"{key}={values[key]!s:.60}" if key in values else key
            raise InputError(f"{owner}: {given}: {reason}") from None

    @classmethod
    def summary(cls) -> str:
        return (inspect.getdoc(cls) or "").partition("\n")[0]

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {key: field.default for key, field in cls.model_fields.items()}


def parse_spec(spec: str, more: Mapping[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
    """Split ``name:key=value,key=value``, adding `more` values. Text stays text for now."""
    if not isinstance(spec, str):
        raise InputError(f"expected a name such as 'name:key=value', not {spec!r}")
    # The name ends at the colon before the first key, so it may itself hold colons.
    match = re.fullmatch(r"(.*?):(\s*[\w-]+\s*=.*)", spec.strip())
    name, listed = match.groups() if match else (spec.strip().removesuffix(":"), "")
    values = dict(more or {})
    for item in filter(str.strip, _ITEM.findall(listed)):
        key, _, value = (text.strip() for text in item.partition("="))
        key = key.replace("-", "_")
        if not key or not value:
            raise InputError(f"{spec!r}: expected key=value, not {item.strip()!r}")
        if key in values:
            raise InputError(f"{spec!r}: {key} is given twice")
        quoted = _QUOTED.fullmatch(value)
        values[key] = quoted[1].replace('""', '"') if quoted else value
    return name.strip(), values


def format_spec(name: str, values: Mapping[str, Any]) -> str:
    """The inverse of `parse_spec`."""
    listed = ",".join(f"{key}={_as_text(value)}" for key, value in values.items())
    return f"{name}:{listed}" if listed else name


def _as_text(value: Any) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    is_plain = "," not in text and not text.startswith('"') and text == text.strip()
    return text if is_plain else '"' + text.replace('"', '""') + '"'


def look_up(kind: str, name: str, registry: Mapping[str, Any]) -> Any:
    """The entry of `registry` called `name`, in any letter case."""
    known, colon, rest = name.lower().partition(":")
    if known not in registry:
        raise unknown_name(kind, name, registry)
    if colon:
        raise InputError(f"{name!r}: expected key=value after the colon, not {rest!r}")
    return registry[known]
