"""Rows of results as typed columns, in which an empty column has the type of a full one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from driftrl.studies.file import Value
from driftrl.studies.manifest import Comparison

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]


class Sheet(NamedTuple):
    types: dict[str, str]  # pandas' name for the type of each column
    rows: Sequence[Row]  # a missing key is an empty cell

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(
            {name: pd.Series(self.column(name), dtype=kind) for name, kind in self.types.items()}
        )

    def column(self, name: str) -> list[Any]:
        return [row.get(name) for row in self.rows]


def parameters_in(comparison: Comparison, agent_point: Mapping[str, Value]) -> Row:
    """Prefixed, since an environment and an agent may both have, say, `changes`."""
    points = {"env": comparison.point, "agent": agent_point}
    return {f"{side}_{key}": value for side in points for key, value in points[side].items()}


def types_of(parameters: Iterable[Row]) -> dict[str, str]:
    kinds: dict[str, set[type]] = {}
    for row in parameters:
        for name, value in row.items():
            kinds.setdefault(name, set()).add(type(value))
    return {name: _type_for(found) for name, found in kinds.items()}


def _type_for(kinds: set[type]) -> str:
    if kinds == {bool}:
        return "boolean"
    if kinds <= {int, float}:
        return "float64" if float in kinds else "Int64"
    return "string"
