"""The checks that every agent must pass. They use only an `Agent`'s public calls.

An agent is unchanged if it goes on to take the same actions as a twin that was left alone.
"""

import math
import random
from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from driftrl.agents.recipes.custom import parameters_of
from driftrl.core.arrays import Bools
from driftrl.core.errors import UnsupportedError, unknown_name
from driftrl.live.agent import Agent, load_agent
from driftrl.live.factory import Described, make_agent

_STEPS = 300
_SHAPE = (12, 4)


def check_agent(
    agent: Any, *, env: Described | None = None, skip: Collection[str] = (), **parameters: Any
) -> None:
    """Raise an `AssertionError` with a line for each check that `agent` fails.

    Parameters
    ----------
    agent
        What `make_agent` takes, or a function that takes its keywords and returns an `Agent`.
    env
        For agents that must be told something. It also sets the sizes.
    skip
        Names of checks to leave out. A plain Python class is not asked to save itself, nor to
        take a veto unless its ``act`` has ``allowed`` and ``explore``.
    """
    for name in skip:
        if name not in _CHECKS:
            raise unknown_name("check", name, _CHECKS)
    bench = _Bench(agent, env, parameters)
    bench.make()  # A mistake in the arguments is not a failed check.
    failures: dict[str, Exception] = {}
    for name, check in _CHECKS.items():
        try:
            if name not in skip:
                check(bench)
        except UnsupportedError:
            continue
        except Exception as error:
            failures[name] = error
    if failures:
        lines = [
            f"- {name}: {error if isinstance(error, AssertionError) else f'raised {error!r}'}"
            for name, error in failures.items()
        ]
        headline = f"{getattr(agent, '__name__', agent)} fails {len(lines)} check(s):"
        raise AssertionError("\n".join([headline, *lines])) from next(iter(failures.values()))


class _Bench:
    """Makes the agent under test, on a task in which some actions are forbidden."""

    def __init__(self, subject: Any, env: Described | None, parameters: dict[str, Any]) -> None:
        self._subject = subject
        possible = np.ones(_SHAPE, np.bool_) if env is None else env.allowed
        rng = np.random.default_rng(0)
        self.allowed: Bools = np.array([_some_of(row, 0.7, rng) for row in possible])
        sizes = {"n_states": len(possible), "n_actions": possible.shape[1]}
        self._settings = sizes | parameters | ({} if env is None else {"env": env})
        self._range = (0.0, 1.0) if env is None else env.reward_range

    def make(self, reward_range: tuple[float, float] | None = None) -> Agent:
        task = {"allowed": self.allowed.copy(), "reward_range": reward_range or self._range}
        settings: dict[str, Any] = {"seed": 1} | self._settings | task
        if isinstance(self._subject, type) or not callable(self._subject):
            subject: Any = self._subject
            return make_agent(subject, **settings)
        if not parameters_of(self._subject)[1]:
            return make_agent(self._subject, **settings)
        made = self._subject(**settings)
        return made if isinstance(made, Agent) else make_agent(self._subject, **settings)

    def twins(self) -> tuple[Agent, Agent]:
        first, second = self.make(), self.make()
        _play(first)
        _play(second)
        return first, second


def _some_of(options: Bools, share: float, rng: np.random.Generator) -> Bools:
    kept = options & (rng.random(len(options)) < share)
    kept[rng.choice(np.flatnonzero(options))] = True
    return kept


def _play(agent: Agent, choose: Callable[[int], Any] | None = None) -> list[int]:
    """The actions taken in a fixed random world, which pays both ends of the reward range."""
    rng, state, actions = np.random.default_rng(1), 0, []
    means, name = rng.random(agent.allowed.shape), agent.states.label
    for luck, jump in rng.random((_STEPS, 2)):
        action = agent.actions.number(choose(state) if choose else agent.act(name(state)))
        _require(agent.allowed[state, action], f"took forbidden action {action} in state {state}")
        next_state = (state + action + int(jump**2 * agent.n_states)) % agent.n_states
        reward = agent.reward_range[int(luck < means[state, action])]
        agent.observe(name(state), agent.actions.label(action), reward, name(next_state))
        actions.append(action)
        state = next_state
    return actions


def _require(holds: Any, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def _require_alike(first: Agent, second: Agent, complaint: str) -> None:
    _require(_play(first) == _play(second) and first.steps == second.steps, complaint)


def _require_refusal(call: Callable[..., Any], *arguments: Any) -> None:
    try:
        call(*arguments)
    except ValueError:
        return
    raise AssertionError(f"{call.__name__}{arguments} raised no ValueError")


def _seeding(bench: _Bench) -> None:
    def global_generators() -> Any:
        legacy: Any = np.random.get_state()
        return random.getstate(), legacy[1].tolist(), legacy[2:]

    before = global_generators()
    first, second = _play(bench.make()), _play(bench.make())
    _require(global_generators() == before, "used a global generator; make one from the seed")
    _require(first == second, "two agents with one seed and one history took different actions")


def _forbidden_actions(bench: _Bench) -> None:
    agent = bench.make()
    _require((agent.allowed == bench.allowed).all(), "ignored allowed=")
    _play(agent)
    for state, action in np.argwhere(~bench.allowed)[:1].tolist():
        _require_refusal(agent.observe, state, action, agent.reward_range[0], 0)


def _reward_range(bench: _Bench) -> None:
    for low, high in ((-1000.0, -10.0), (-3e-3, 1e-3), (5.0, 1e6)):
        agent = bench.make((low, high))
        _require(agent.reward_range == (low, high), "ignored reward_range=")
        _play(agent)
        gain = agent.gain
        _require(gain is None or math.isfinite(gain), f"gain is {gain} on range {(low, high)}")
        for reward in (low - (high - low) / 100, high + (high - low) / 100):
            _require_refusal(agent.observe, 0, int(bench.allowed[0].argmax()), reward, 0)


def _bad_input(bench: _Bench) -> None:
    agent, twin = bench.twins()
    good = (0, int(bench.allowed[0].argmax()), agent.reward_range[0], 0)
    states = (-1, agent.n_states, 0.5, None, "nowhere")
    wrong = (states, (-1, agent.n_actions, None), (math.nan, math.inf, None, "1"), states)
    for place, values in enumerate(wrong):
        for value in values:
            _require_refusal(agent.observe, *good[:place], value, *good[place + 1 :])
    for state in states:
        _require_refusal(agent.act, state)
    for veto in ([False] * agent.n_actions, [True] * (agent.n_actions + 1)):
        _require_refusal(agent.act, 0, veto)
    _require_refusal(agent.advance, -1)
    _require_alike(agent, twin, "refused calls changed its later actions")


def _veto(bench: _Bench) -> None:
    agent, rng = bench.make(), np.random.default_rng(2)

    def choose(state: int) -> Any:
        mask, explore = _some_of(bench.allowed[state], 0.3, rng), bool(rng.random() < 0.9)
        chosen = agent.act(agent.states.label(state), allowed=mask.copy(), explore=explore)
        action = agent.actions.number(chosen)
        _require(mask[action], f"took action {action} under the veto {mask.tolist()}")
        return chosen

    _play(agent, choose)


def _save_and_resume(bench: _Bench) -> None:
    agent = bench.make()
    with TemporaryDirectory() as folder:
        for outage in (0, 0, 37):
            agent.advance(outage)
            agent.save(Path(folder) / "agent.npz")
            loaded = load_agent(Path(folder) / "agent.npz")
            _require_alike(agent, loaded, "the loaded agent acted otherwise than the saved one")


_CHECKS = {
    "seeding": _seeding,
    "forbidden actions": _forbidden_actions,
    "reward range": _reward_range,
    "bad input": _bad_input,
    "veto": _veto,
    "save and resume": _save_and_resume,
}
