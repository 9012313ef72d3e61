"""An experiment's grids, arranged as panels of lines over one parameter."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from driftrl.core.settings import format_spec
from driftrl.evaluation.results import AgentResult
from driftrl.report.bound import bound_on
from driftrl.studies.display import Display
from driftrl.studies.file import Value
from driftrl.studies.results import Compared

T = TypeVar("T")
Line = dict[Value, AgentResult]


@dataclass
class Panel:
    lines: dict[str, Line] = field(default_factory=lambda: defaultdict(dict))
    bounds: dict[Value, float] = field(default_factory=dict)


@dataclass
class Sweep:
    """In a heat map each line is a row of cells, one for each value of `row_parameter`."""

    family: str
    parameter: str
    row_parameter: str | None
    panels: dict[str, Panel] = field(default_factory=lambda: defaultdict(Panel))

    @property
    def title(self) -> str:
        return (
            f"{self.family} by {' and '.join(filter(None, (self.parameter, self.row_parameter)))}"
        )


def sweeps_of(
    compared: Sequence[Compared], display: Display, along: str | None = None
) -> Iterator[Sweep]:
    """The horizontal axis is the parameter `along` where it varies, and otherwise the first."""
    yield from _over_environments(compared, display, along)
    yield from _over_agents(compared, display, along)


def name_of(each: Compared) -> str:
    """Its label, and its horizon if the experiment has several."""
    comparison = each.comparison
    is_alone = all(other.horizon == comparison.horizon for other in each.section.comparisons)
    return comparison.label if is_alone else f"{comparison.label}, {comparison.horizon:,} steps"


def grouped(items: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _over_environments(
    compared: Sequence[Compared], display: Display, along: str | None
) -> Iterator[Sweep]:
    """A line per agent, and a panel per value of any further parameters."""
    for members in grouped(
        compared, lambda each: repr((each.comparison.family, list(each.comparison.point)))
    ).values():
        points = [{"horizon": each.comparison.horizon, **each.comparison.point} for each in members]
        if not (keys := _varying(points, along)):
            continue
        sweep = _empty_sweep(members[0].comparison.family, keys, display)
        for each, point in zip(members, points, strict=True):
            x = point[sweep.parameter]
            if sweep.row_parameter:
                for agent in each.results:
                    sweep.panels[agent.name].lines[str(point[sweep.row_parameter])][x] = agent
                continue
            panel = sweep.panels[_named(sweep.family, point, keys[1:])]
            for agent in each.results:
                panel.lines[agent.name][x] = agent
            if bound := bound_on(each):
                panel.bounds[x] = bound.regret
        yield sweep


def _over_agents(
    compared: Sequence[Compared], display: Display, along: str | None
) -> Iterator[Sweep]:
    """A panel per comparison, and a line per value of any further parameters."""
    for members in grouped(
        compared[0].comparison.contenders, lambda each: repr((each.family, list(each.point)))
    ).values():
        if not (keys := _varying([each.point for each in members], along)):
            continue
        sweep = _empty_sweep(members[0].family, keys, display)
        points = {each.label: each.point for each in members}
        for each in compared:
            for agent in each.results:
                if point := points.get(agent.name):
                    row = sweep.row_parameter
                    line = str(point[row]) if row else _named(sweep.family, point, keys[1:])
                    sweep.panels[name_of(each)].lines[line][point[sweep.parameter]] = agent
        if sweep.panels:
            yield sweep


def _empty_sweep(family: str, keys: list[str], display: Display) -> Sweep:
    return Sweep(family, keys[0], keys[1] if display.heat_map and len(keys) == 2 else None)


def _varying(points: Sequence[Mapping[str, Value]], first: str | None) -> list[str]:
    keys = [key for key in points[0] if len({point[key] for point in points}) > 1]
    return sorted(keys, key=lambda key: key != first)


def _named(family: str, point: Mapping[str, Value], keys: list[str]) -> str:
    return format_spec(family, {key: point[key] for key in keys})


def is_number(value: Value) -> bool:
    return not isinstance(value, bool | str)
