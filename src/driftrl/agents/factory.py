"""Making an agent from its name."""

from collections.abc import Sequence
from typing import Any, Protocol

from numpy.typing import ArrayLike

from driftrl.agents.agent import Agent
from driftrl.agents.registry import recipe_for
from driftrl.agents.task import Informant, Task
from driftrl.core.arrays import Bools
from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_ACTIONS, MAX_STATES, check_sizes, whole_number
from driftrl.core.seeds import check_seed
from driftrl.mdp.checks import check_allowed, check_names, check_reward_range


class Described(Protocol):
    """What `make_agent` needs of an environment."""

    allowed: Bools
    reward_range: tuple[float, float]

    def informant(self, horizon: int | None, seed: int) -> Informant: ...


def make_agent(
    name: str = "adaptive",
    n_states: int | None = None,
    n_actions: int | None = None,
    *,
    seed: int = 0,
    reward_range: tuple[float, float] | None = None,
    allowed: ArrayLike | None = None,
    state_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
    env: Described | None = None,
    **parameters: Any,
) -> Agent:
    """A live agent, by ``name`` or ``name:key=value,...``.

    Parameters
    ----------
    reward_range
        The least and the greatest reward that can occur; (0, 1) by default.
    allowed
        Booleans [S, A], False where an action is forbidden.
    state_names, action_names
        Names that calls may use in place of numbers. They also give the sizes.
    env
        An environment that supplies the sizes, the range, and whatever the agent must be told.
        Its path is the one for `seed` and `horizon`.
    """
    seed = check_seed(seed)
    informant = None
    n_states = len(state_names) if n_states is None and state_names is not None else n_states
    n_actions = len(action_names) if n_actions is None and action_names is not None else n_actions
    if env is not None:
        if not hasattr(env, "informant"):
            raise InputError(f"env must be an Environment, as make_env gives, not {env!r}")
        informant = env.informant(parameters.pop("horizon", None), seed)
        n_states, n_actions = n_states or len(env.allowed), n_actions or env.allowed.shape[1]
        if (n_states, n_actions) != env.allowed.shape:
            raise InputError(f"env has sizes {env.allowed.shape}, not {(n_states, n_actions)}")
        allowed = env.allowed if allowed is None else allowed
        reward_range = env.reward_range if reward_range is None else reward_range
    recipe = recipe_for(name, parameters)
    if n_states is None or n_actions is None:
        raise InputError("an agent needs n_states and n_actions, or env=")
    n_states = whole_number("n_states", n_states, 1, MAX_STATES)
    n_actions = whole_number("n_actions", n_actions, 1, MAX_ACTIONS)
    check_sizes(n_states, n_actions)
    task = Task(
        name,
        check_allowed(allowed, n_states, n_actions),
        check_reward_range((0, 1) if reward_range is None else reward_range),
        seed,
        informant,
        check_names("state", state_names, n_states),
        check_names("action", action_names, n_actions),
    )
    learner = recipe.build(task)
    return Agent(
        name, task.states, task.actions, task.allowed, task.reward_range, task.told, learner
    )
