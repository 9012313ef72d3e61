"""Many runs of a linear policy at once, over one unit's paths."""

from typing import NamedTuple

import numpy as np

from driftrl.control.constants import GOLDEN, PATHS
from driftrl.control.contracts import Dynamics
from driftrl.control.planning.limits import Limits
from driftrl.core.arrays import Floats
from driftrl.jit.compile import kernel
from driftrl.systems.batches import AFTER, CHANCE, REWARD, Moves

_NO_NOISE = np.empty((0, 0, 0))


class Runs(NamedTuple):
    """At each step the policy wants gains·state + that step's offset. Runs take paths in turn."""

    dynamics: Dynamics
    limits: Limits
    prices: Floats
    given: Floats  # [steps, numbers, paths]
    gains: Floats
    offsets: Floats  # [steps, parts]
    scales: Floats  # the usual size of each part of the action

    def actions(
        self, step: int, states: Floats, batches: Floats | None = None, noise: Floats | None = None
    ) -> Floats:
        """With `batches` [(least, extra), parts, runs], a part is 0 until more than its least is
        wanted, and then gets its extra too."""
        wanted = self.gains @ states + self.offsets[step][:, None]
        if batches is not None:
            wanted = np.where(wanted > batches[0], wanted + batches[1], np.minimum(wanted, 0))
        if noise is not None:
            wanted = wanted.clip(self.limits.low[:, None], self.limits.high[:, None]) + noise
        return self.limits.snapped(wanted)

    def play(
        self,
        states: Floats,
        noise: Floats = _NO_NOISE,
        first: Floats | None = None,
        batches: Floats | None = None,
        least: Floats | None = None,
    ) -> tuple[Floats, list[Floats]]:
        """Rewards [steps, runs], and the states of the steps that had noise."""
        given = np.tile(self.given, states.shape[1] // self.given.shape[2])[:, None]
        rewards, states, seen, settle = (
            np.empty((len(given), states.shape[1])),
            states.copy(),
            [],
            None,
        )
        for step in range(len(given)):
            shake = noise[step] if step < len(noise) else None
            actions = self.actions(step, states, batches, shake) if step or first is None else first
            if shake is not None:
                seen.append(states.copy())
            actions = actions if least is None else np.maximum(actions, least)
            moves = self._allowed_moves(states, actions, given[step])
            settled = moves.outcomes[0], moves.checks[0], self.prices, step, rewards[step], states
            settle = settle or _settle.bind(*settled)
            settle(*settled)
        return rewards, seen

    def _allowed_moves(self, states: Floats, actions: Floats, given: Floats) -> Moves:
        """A forbidden action is cut back, since limits on a pipeline are most often capacities."""
        moves = self.dynamics(states, actions, given)
        for share in 2 / 3, 1 / 2, 0:
            if moves.checks[0, 0].all():
                break
            actions = self.limits.snapped(np.where(moves.checks[0, 0] > 0, 1, share) * actions)
            moves = self.dynamics(states, actions, given)
        return moves


@kernel
def _settle(
    outcomes: Floats, checks: Floats, prices: Floats, step: int, rewards: Floats, states: Floats
) -> None:
    """Take each run's step. One that fails stays put, and does as badly as the worst."""
    worst, has_failed = 0.0, False
    for lane in range(len(rewards)):
        # Runs on one path must meet the same luck, and paths come in multiples of PATHS.
        luck, outcome = (lane % PATHS * GOLDEN + step * np.sqrt(2)) % 1, 0
        while outcome + 1 < len(outcomes) and luck >= outcomes[outcome, CHANCE, lane]:
            luck, outcome = luck - outcomes[outcome, CHANCE, lane], outcome + 1
        reward = outcomes[outcome, REWARD, lane]
        for constraint in range(len(prices)):
            reward -= prices[constraint] * checks[1 + constraint, lane]
        rewards[lane], has_failed = reward, has_failed or not np.isfinite(reward)
        if np.isfinite(reward):
            worst = min(worst, reward)
            for axis in range(len(states)):
                states[axis, lane] = outcomes[outcome, AFTER + axis, lane]
    for lane in range(len(rewards) * has_failed):
        rewards[lane] = rewards[lane] if np.isfinite(rewards[lane]) else worst
