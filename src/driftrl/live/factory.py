"""Making an agent from its name."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

from driftrl.agents.contract.arguments import could_be_numbers, is_pandas
from driftrl.agents.contract.task import Informant, Task
from driftrl.agents.recipes.registry import RECIPES, AgentLike, name_of, recipe_for
from driftrl.core.arrays import Bools
from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_ACTIONS, MAX_STATES, check_sizes, whole_number
from driftrl.core.seeds import check_seed
from driftrl.live.agent import Agent
from driftrl.live.saving import Making
from driftrl.mdp.checks import check_allowed, check_names, check_reward_range
from driftrl.systems.bins import Bins
from driftrl.systems.labels import Labels


class Described(Protocol):
    """What `make_agent` needs of an environment."""

    allowed: Bools
    reward_range: tuple[float, float]
    state_names: tuple[str, ...] | None
    action_names: tuple[str, ...] | None

    def informant(self, horizon: int | None, seed: int) -> Informant: ...


def make_agent(
    name: AgentLike = "adaptive",
    n_states: int | None = None,
    n_actions: int | None = None,
    *,
    seed: int = 0,
    reward_range: tuple[float, float] | None = None,
    allowed: Any = None,
    state_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
    bins: Bins | None = None,
    env: Described | None = None,
    **parameters: Any,
) -> Agent:
    """A live agent, by ``name`` or ``name:key=value,...``, or from a class of your own.

    Parameters
    ----------
    reward_range
        The least and the greatest reward that can occur. Without it, `adaptive` takes any finite
        reward, and the other agents take 0 to 1.
    allowed
        Booleans [S, A], False where an action is forbidden. A DataFrame goes by its labels.
    state_names, action_names
        Names that calls may use in place of numbers. They also give the sizes.
    bins
        The `Bins` that turn readings into a state. They give `n_states`, are saved with the agent,
        and let its calls take a list of readings in place of a state.
    env
        An environment that supplies the sizes, the range, and whatever the agent must be told.
        Its path is the one for `seed` and `horizon`.
    """
    seed = check_seed(seed)
    informant = None
    state_names = check_stated_names("state", state_names)
    action_names = check_stated_names("action", action_names)
    n_states = len(state_names) if n_states is None and state_names else n_states
    n_actions = len(action_names) if n_actions is None and action_names else n_actions
    if bins is not None:
        n_states = states_in(bins, n_states)
    if env is not None:
        if not hasattr(env, "informant"):
            raise InputError(f"env must be an Environment, as make_env gives, not {env!r}")
        informant = env.informant(parameters.pop("horizon", None), seed)
        n_states = env.allowed.shape[0] if n_states is None else n_states
        n_actions = env.allowed.shape[1] if n_actions is None else n_actions
        # Named actions alone would make `act` answer a state's number with a name.
        if env.state_names and state_names is None and action_names is None:
            state_names, action_names = env.state_names, env.action_names
        if (n_states, n_actions) != env.allowed.shape:
            raise InputError(f"env has sizes {env.allowed.shape}, not {(n_states, n_actions)}")
        allowed = env.allowed if allowed is None else allowed
        reward_range = env.reward_range if reward_range is None else reward_range
    recipe = recipe_for(name, parameters)
    if not recipe.can_go_live:
        raise InputError(f"{name_of(name)} needs named readings, so live it is driftrl.Controller")
    if n_states is None or n_actions is None:
        raise InputError("an agent needs n_states and n_actions, or env=")
    n_states = whole_number("n_states", n_states, 1, MAX_STATES)
    n_actions = whole_number("n_actions", n_actions, 1, MAX_ACTIONS)
    check_sizes(n_states, n_actions)
    state_names = check_names("state", state_names, n_states)
    action_names = check_names("action", action_names, n_actions)
    if is_pandas(allowed) and allowed.ndim == 2:
        rows = Labels("state", n_states, state_names).places_in("allowed", allowed.index)
        columns = Labels("action", n_actions, action_names).places_in("allowed", allowed.columns)
        allowed = allowed.iloc[rows, columns]
    elif (
        isinstance(allowed, list | tuple)
        and allowed
        and all(could_be_numbers(row, n_actions) and next(iter(row)) == 0 for row in allowed)
    ):
        raise InputError(
            "allowed is ambiguous: [0, 1] in every state may list both actions, or be a mask that "
            "forbids action 0. Pass booleans"
        )
    task = Task(
        name_of(name),
        check_allowed(allowed, n_states, n_actions, state_names),
        check_reward_range((0, 1) if reward_range is None else reward_range),
        seed,
        informant,
        state_names,
        action_names,
    )
    # Other values, such as a policy, reach the file through `told` and the knowledge.
    values = (parameters | dict(recipe)).items()
    plain = {key: value for key, value in values if isinstance(value, str | int | float)}
    listed = next((key for key, kind in RECIPES.items() if kind is type(recipe)), None)
    takes_any = reward_range is None and not recipe.needs_reward_range
    return Agent(
        task.agent_name,
        task.states,
        task.actions,
        task.allowed,
        task.reward_range,
        task.told,
        recipe.build(task),
        Making(listed, plain, seed, "take" if takes_any else "refuse"),
        bins,
    )


def states_in(bins: Any, stated: int | None) -> int:
    if not isinstance(bins, Bins):
        raise InputError(f"bins must be a driftrl.Bins, not {bins!r}")
    if stated not in (None, bins.n_states):
        raise InputError(f"the bins make {bins.n_states:,} states, not {stated}")
    return bins.n_states


def check_stated_names(kind: str, names: Any) -> tuple[str, ...] | None:
    if names is None:
        return None
    # A set's order, and so the numbering, differs from one process to the next.
    if isinstance(names, set | frozenset) or not isinstance(names, Collection) or not len(names):
        raise InputError(f"{kind} names must be a list of strings")
    return check_names(kind, names if isinstance(names, str) else list(names), len(names))
