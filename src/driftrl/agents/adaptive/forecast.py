"""One pair's reward and next value, as the leading filters see them now."""

from typing import NamedTuple

from driftrl.agents.adaptive.model import Model
from driftrl.agents.adaptive.pace import REWARDS
from driftrl.agents.adaptive.tuning import Tuning
from driftrl.core.arrays import Records
from driftrl.jit.compile import compiled
from driftrl.jit.indexing import unsigned

# In units of the noise. A probability cannot be less certain than one draw from it.
_MOST_REWARD_VARIANCE, _MOST_CHANCE_VARIANCE = 4.0, 1.0


class Forecast(NamedTuple):
    reward: float
    next_value: float
    next_curiosity: float
    variance: float  # of the estimate of reward plus next value
    successor_doubt: float  # 1/n, for n samples' worth of knowledge of the successors
    lasting_doubt: float  # the same for what does not fade by itself, in either channel


@compiled
def forecast(model: Model, states: Records, pair: int, origin: float, tuning: Tuning) -> Forecast:
    """For a pair that has been tried. Next values are measured from `origin`."""
    rewards, moves = model.opinions(pair, tuning)
    total = value = squares = curiosity = 0.0
    for slot in range(1, model.pairs[unsigned(pair)]["n_series"]):
        state, weight = model.successor(pair, slot, moves)
        successor = states[unsigned(state)]
        rise = successor["value"] - origin
        total += weight
        value += weight * rise
        squares += weight * rise * rise
        curiosity += weight * successor["curiosity"]
    scale = 1 / total
    value *= scale
    successor_doubt = min(_MOST_CHANCE_VARIANCE, moves.variance)
    variance = model.noise(pair, REWARDS) * min(_MOST_REWARD_VARIANCE, rewards.variance)
    variance += max(0.0, squares * scale - value * value) * successor_doubt
    return Forecast(
        model.reward(pair, rewards),
        value,
        curiosity * scale,
        variance,
        successor_doubt,
        min(1.0, max(rewards.lasting_variance, moves.lasting_variance)),
    )
