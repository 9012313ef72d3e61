"""An engineer's usual rule, with the parameters that a careful one would give it.

That is, those that would have earned the most on the trace itself, so the rule is tuned in-sample.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, ClassVar

import numpy as np

from driftrl.core.arrays import Ints
from driftrl.core.limits import MAX_ENTRIES, check_limit
from driftrl.core.settings import Settings
from driftrl.envs.applied.base import TraceDriven
from driftrl.mdp.model import MDP

# A long trace is represented by this many stretches of this many consecutive samples.
_STRETCHES = _STRETCH = 64


class WithTunedRule(TraceDriven):
    rule_settings: ClassVar[type[Settings]]

    @abstractmethod
    def rule(self, *args: Any, **settings: Any) -> Ints:
        """An engineer's usual policy, with a value for each of `rule_settings`."""

    @abstractmethod
    def rule_grid(self) -> Mapping[str, Sequence[Any]]:
        """The values that an engineer would try."""

    def tuned_rule(
        self, model_at: Callable[[int], MDP], levels: Ints
    ) -> Callable[[Mapping[str, Any]], Ints]:
        @cache
        def best_for(given: Settings) -> Ints:
            policies = candidate_policies(self.rule, self.rule_grid(), given.model_dump())
            return best_policy(policies, model_at, levels, self.hold)

        return lambda values: best_for(self.rule_settings.checked("rule", values))


def candidate_policies(
    policy_for: Callable[..., Ints], grid: Mapping[str, Sequence[Any]], given: Mapping[str, Any]
) -> Ints:
    """The distinct policies on the grid, with the user's own values held fixed."""
    axes = {name: values if given[name] is None else [given[name]] for name, values in grid.items()}
    points = (dict(zip(axes, point, strict=True)) for point in product(*axes.values()))
    return np.unique([policy_for(**point) for point in points], axis=0)


def best_policy(policies: Ints, model_at: Callable[[int], MDP], levels: Ints, hold: int) -> Ints:
    """The one with the greatest expected total, from state 0."""
    if len(policies) == 1:
        return policies[0]
    if len(levels) > _STRETCHES * _STRETCH:
        firsts = np.linspace(0, len(levels) - _STRETCH, _STRETCHES).astype(np.int64)
        levels = levels[(firsts[:, None] + np.arange(_STRETCH)).ravel()]
    (count, n_states), used = policies.shape, np.unique(levels).tolist()
    size = len(used) * count * (n_states + 1) ** 2
    check_limit("the size of the rule's search", size, MAX_ENTRIES, "give all its parameters")
    states, held = np.arange(n_states), {}
    for level in used:
        # The extra last entry of the state distribution carries the reward so far.
        model, step = model_at(level), np.zeros((count, n_states + 1, n_states + 1))
        step[:, :-1, :-1] = model.dense_transitions()[states, policies]
        step[:, :-1, -1], step[:, -1, -1] = model.rewards[states, policies], 1.0
        held[level] = np.linalg.matrix_power(step, hold)
    carried = np.zeros((count, 1, n_states + 1))
    carried[:, 0, 0] = 1.0
    for level in levels.tolist():
        carried = carried @ held[level]
    return policies[carried[:, 0, -1].argmax()]


def spaced(first: float, last: float, count: int) -> list[float]:
    return np.linspace(first, last, count).tolist()
