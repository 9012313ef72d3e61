"""Rewards that are many steps away."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from driftrl.core.arrays import Floats
from driftrl.core.seeds import Stream, generator
from driftrl.envs.path import Path
from driftrl.envs.scheduled import ScheduledPath, even_schedule
from driftrl.envs.synthetic.base import Synthetic
from driftrl.envs.synthetic.switching import ChangeCount
from driftrl.mdp.model import MDP

_MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])


class Grid(Synthetic):
    """A square with four moves. With chance `slip`, a move is replaced by a random one."""

    side: Annotated[int, Field(ge=2)] = 7
    slip: Annotated[float, Field(ge=0, le=1)] = 0.1

    def sizes(self) -> tuple[int, int, int]:
        return self.side**2, len(_MOVES), len(_MOVES)

    def model_paying(self, by_cell: Floats) -> MDP:
        cell = np.arange(self.side**2)[:, None, None]
        row, column = (
            np.clip(place + move, 0, self.side - 1)
            for place, move in zip(np.divmod(cell, self.side), _MOVES.T, strict=True)
        )
        return MDP.from_outcomes(
            cell,
            np.arange(4)[:, None],
            row * self.side + column,
            (1 - self.slip) * np.eye(4) + self.slip / 4,
            by_cell[cell],
            n_states=self.side**2,
            n_actions=4,
        )


class MovingGoal(Grid):
    """One cell of a grid pays, and at each change it is another."""

    changes: ChangeCount = 4

    def path(self, horizon: int, seed: int) -> Path:
        cells = np.arange(self.side**2)
        goals = np.cumsum(generator(seed, Stream.PATH, 0).integers(1, len(cells), self.changes + 1))
        return ScheduledPath(
            lambda index: self.model_paying(0.9 * (cells == goals[index] % len(cells))),
            self.changes + 1,
            even_schedule(self.changes, horizon),
            horizon,
        )


class HiddenPrize(Grid):
    """One corner of a grid pays a little. Halfway through, the far corner starts to pay more."""

    varies_with_seed: ClassVar[bool] = False

    def path(self, horizon: int, seed: int) -> Path:
        def model_at(index: int) -> MDP:
            by_cell = np.zeros(self.side**2)
            by_cell[0], by_cell[-1] = 0.4, 0.9 * index
            return self.model_paying(by_cell)

        return ScheduledPath(model_at, 2, even_schedule(1, horizon), horizon)


class LongHaul(Synthetic):
    """Staying home pays 0.3. A long round trip pays 0.1 on the way out and 0.9 on the way back."""

    varies_with_seed: ClassVar[bool] = False
    n_states: Annotated[int, Field(ge=3)] = 300

    def sizes(self) -> tuple[int, int, int]:
        return self.n_states, 2, 1

    def path(self, horizon: int, seed: int) -> Path:
        # Action 1 travels on. Action 0 goes home, and pays only there.
        state, travels = np.ogrid[: self.n_states, :2]
        on_the_road = np.where(2 * state < self.n_states, 0.1, 0.9)
        model = MDP.from_outcomes(
            state,
            travels,
            (state + 1) % self.n_states * travels,
            1.0,
            np.where(travels, on_the_road, 0.3 * (state == 0)),
            n_states=self.n_states,
            n_actions=2,
        )
        return ScheduledPath(lambda _: model, 1, even_schedule(0, horizon), horizon)


class Lock(Synthetic):
    """A prize lies behind a row of doors. Right keys often stick, and wrong ones pay a little."""

    n_states: Annotated[int, Field(ge=2)] = 8
    changes: ChangeCount = 1

    def sizes(self) -> tuple[int, int, int]:
        return self.n_states, 3, 2

    def path(self, horizon: int, seed: int) -> Path:
        state, action = np.arange(self.n_states)[:, None, None], np.arange(3)[:, None]
        last = self.n_states - 1

        def model_at(index: int) -> MDP:
            fits = action == generator(seed, Stream.PATH, index).integers(3, size=state.shape)
            return MDP.from_outcomes(
                state,
                action,
                np.minimum(state + np.arange(2), last) * fits,
                0.5,
                np.where(fits, 0.8 * (state == last), 0.1),
                n_states=self.n_states,
                n_actions=3,
            )

        schedule = even_schedule(self.changes, horizon)
        return ScheduledPath(model_at, self.changes + 1, schedule, horizon)
