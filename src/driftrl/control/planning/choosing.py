"""Which planner suits a system."""

from typing import Any

import numpy as np

from driftrl.control.contracts import Dynamics, Planner, Policy, Question
from driftrl.control.planning.additive.planner import AdditivePlanner
from driftrl.control.planning.cores import on_all_cores
from driftrl.control.planning.grid.planner import GridPlanner
from driftrl.control.planning.rollout.planner import RolloutPlanner
from driftrl.control.planning.rollout.shape import shape_of
from driftrl.core.errors import InputError
from driftrl.systems.grid import MAX_PAIRS, count_pairs
from driftrl.systems.system import System

# Tables need at least three values of each driver, and every pair at each mixture of them.
_MOST_LEAST_TABLE = 30_000_000
# Beyond this many pairs, a system that is stated in ranges is planned better without listing them.
_MOST_RANGED_PAIRS = 20_000
# Units with other settings need tables of their own.
_MOST_GRIDS = 8


def suits_a_grid(system: System) -> bool:
    axes, pairs = system.state_space.axes + system.action_space.axes, count_pairs(system)
    most = MAX_PAIRS if all(each.levels for each in axes) or not system.step else _MOST_RANGED_PAIRS
    fits = pairs <= most and pairs * 3 ** len(system.drivers) <= _MOST_LEAST_TABLE
    return fits and len(system.drivers) <= 8 and not system.constraints


class Planners:
    """Hands each question to the planner that suits it."""

    def __init__(self, system: System, dynamics: Dynamics, own: Planner | None) -> None:
        self._system, self._has_grid = system, own is None and suits_a_grid(system)
        if own is None and not (self._has_grid or system.step):
            raise InputError(
                "a system with no step function needs states and actions that are listed, at most "
                f"{MAX_PAIRS:,} pairs of them, and no constraints, since each pair must be learned "
                "by trying it. Give it a step function: a rough one is corrected"
            )
        self.grids: dict[bytes, GridPlanner] = {}
        self.large: Any = own
        if own is None and system.step and (system.settings or not self._has_grid):
            shape = shape_of(system, dynamics)
            self.large = RolloutPlanner(system, shape) if shape.delay else AdditivePlanner(system)

    @property
    def name(self) -> str:
        if self._has_grid and len(self.grids) <= _MOST_GRIDS:
            return "grid"
        return {AdditivePlanner: "additive", RolloutPlanner: "rollout"}.get(
            type(self.large), type(self.large).__name__
        )

    def plan(self, question: Question) -> Policy:
        grid = self.grids.get(question.settings.tobytes())
        return grid.plan(question) if grid else self.plan_many([question])[0]

    def plan_many(self, questions: list[Question]) -> list[Policy]:
        if (
            self._has_grid
            and self.large
            and len({*self.grids, *(x.settings.tobytes() for x in questions)}) > _MOST_GRIDS
        ):
            self._has_grid, self.grids = False, {}
        if self._has_grid:
            return [self._grid_for(each).plan(each) for each in questions]
        if isinstance(self.large, RolloutPlanner):
            return list(self.large.plan_many(questions))
        if isinstance(self.large, AdditivePlanner):
            return on_all_cores(self.large.plan, questions)
        return list(map(self.large.plan, questions))

    def stored(self) -> dict[str, Any]:
        grids = [[np.frombuffer(key), each.stored()] for key, each in self.grids.items()]
        base = self.large.base.stored() if isinstance(self.large, RolloutPlanner) else None
        return {"name": self.name, "grids": grids, "base": base}

    def restore(self, stored: dict[str, Any], dynamics: Dynamics) -> bool:
        """False if other planners made it, whose memories of the units then mean nothing."""
        self._has_grid &= stored["name"] == "grid" or not self.large
        if stored["name"] != self.name:
            return False
        for settings, each in stored["grids"]:
            planner = self.grids[settings.tobytes()] = GridPlanner(self._system)
            planner.restore(each, dynamics, settings)
        if isinstance(self.large, RolloutPlanner):
            self.large.base.restore(stored["base"])
        return True

    def _grid_for(self, question: Question) -> GridPlanner:
        planner = self.grids.get(key := question.settings.tobytes()) or GridPlanner(self._system)
        if question.is_final:
            self.grids[key] = planner
        return planner
