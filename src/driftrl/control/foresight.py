"""What a controller expects: a unit's forecast, and its plan beside the rule's course."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from driftrl.control.arguments import Request
from driftrl.control.choices import Action
from driftrl.control.constants import PATHS, SAMPLE
from driftrl.control.contracts import Policy
from driftrl.control.forecasting.history import INSTANT, VALUE, WALL, cells
from driftrl.control.learner import Outlook
from driftrl.control.loop import Case, Loop
from driftrl.control.planning.scenarios import SCENARIOS, fewer, with_settings
from driftrl.control.units import Unit
from driftrl.core.arrays import Floats
from driftrl.core.errors import InputError
from driftrl.systems.space import plain_numbers

if TYPE_CHECKING:
    from pandas import DataFrame

QUANTILES = 0.1, 0.5, 0.9
_RUNS = 2 * PATHS


@dataclass(frozen=True, eq=False)
class Forecast:
    """`samples` has equally likely joint paths of each outside reading, as [paths, steps]."""

    samples: dict[str, Floats]
    times: Any  # a pandas index, of times or else of step numbers
    past: "DataFrame" = field(repr=False)  # the recent values, by time

    def to_frame(self, quantiles: tuple[float, ...] = QUANTILES) -> "DataFrame":
        """A row for each step. A reading's column is its mean, and `name_q10` is a quantile."""
        import pandas as pd

        columns = {}
        for name, paths in self.samples.items():
            columns[name] = paths.mean(axis=0)
            columns |= {f"{name}_q{100 * x:g}": np.quantile(paths, x, axis=0) for x in quantiles}
        return pd.DataFrame(columns, self.times)

    def __repr__(self) -> str:
        return f"Forecast of {len(self.times)} steps\n{self.to_frame()}"


@dataclass(frozen=True, eq=False)
class Plan:
    """What the learner would do now, and the course that follows if the forecast comes true.

    `expected` is its mean total reward over these steps and over many futures, in each of which it
    answers what comes. `rule_action` and `rule_expected` are the rule's, or None if there is no
    rule or nothing yet to imitate it by. Neither total counts what is left in the state at the end.
    """

    action: Any
    expected: float
    rule_action: Any
    rule_expected: float | None
    forecast: Forecast
    actions: dict[str, list[Any]]  # these three are the course's columns, by name
    states: dict[str, list[Any]]  # before each step's action
    readings: dict[str, list[Any]]  # outside and known
    rewards: list[float]
    rule_actions: dict[str, list[Any]]
    rule_rewards: list[float]

    def to_frame(self) -> "DataFrame":
        """A row for each step. The rule's course is in the columns that start with `rule_`."""
        import pandas as pd

        ruled = {f"rule_{name}": each for name, each in self.rule_actions.items()}
        ruled |= {"rule_reward": self.rule_rewards} if ruled else {}
        ours = self.actions | self.states | self.readings | {"reward": self.rewards}
        return pd.DataFrame(
            ours | {x: y for x, y in ruled.items() if x not in ours}, self.forecast.times
        )

    @property
    def reason(self) -> str:
        steps = f"{len(self.rewards):,} step{'s' * (len(self.rewards) != 1)}"
        said = (
            f"The plan is {_shown(self.action)} now, and expects a reward of "
            f"{self.expected:z,.6g} over {steps}."
        )
        if self.forecast.samples and self.forecast.past.empty:
            said += " This unit has no history yet, so its forecast is a guess."
        if self.rule_expected is None:
            return said
        return (
            f"{said} The rule would choose {_shown(self.rule_action)}, and expect "
            f"{self.rule_expected:z,.6g}."
        )

    def __repr__(self) -> str:
        return f"{self.reason}\n{self.to_frame()}"


def forecast_of(loop: Loop, unit: Unit, outlook: Outlook, paths: Floats) -> Forecast:
    import pandas as pd

    system, own, labels = loop.system, outlook.own, loop.learner.labels
    coming, first = own.coming(len(paths)), len(system.known)
    rows = unit.history.between(own.step - max(2 * len(paths), round(own.period)), own.step)
    index = labels(rows[:, INSTANT], rows[:, WALL], outlook.time)
    return Forecast(
        {
            name: np.ascontiguousarray(paths[:, first + x].T)
            for x, name in enumerate(system.outside)
        },
        labels(coming[:, INSTANT], coming[:, WALL], outlook.time),
        pd.DataFrame(cells(rows, VALUE)[:, first:].copy(), index, system.outside),
    )


def plan_for(loop: Loop, request: Request, steps: int) -> Plan:
    system, case = loop.system, loop.case(request, is_final=False)
    (policy,) = loop.learner.plan([case.question])
    action, paths = loop.choice(case, policy), case.outlook.forecast.paths(steps, SAMPLE // 2)
    # The first run is the central one. A step function may need a count to be whole.
    centre, is_whole = paths.mean(axis=2), (paths == np.rint(paths)).all(axis=(0, 2))
    centre = np.where(
        is_whole, np.rint(centre), np.where(np.ptp(paths, axis=2) > 0, centre, paths[:, :, 0])
    )
    given = with_settings(np.dstack([centre, paths[:, :, :_RUNS]]), case.question.settings)
    scenarios = fewer(with_settings(paths, case.question.settings), SCENARIOS)
    states, actions, rewards = _run(loop, case, given, _Planned(loop, policy, action, scenarios))
    try:
        ruled = (
            _run(loop, case, given, _Ruled(loop, case))[1:] if loop.accounts.understudy else None
        )
    except (InputError, LookupError):
        ruled = None

    def as_given(vector: Sequence[float]) -> Any:
        return system.action_of(system.action_space.decode(vector))

    return Plan(
        as_given(action),
        float(rewards[:, 1:].sum(axis=0).mean()),
        ruled and as_given(ruled[0][0, :, 0].tolist()),
        ruled and float(ruled[1][:, 1:].sum(axis=0).mean()),
        forecast_of(loop, case.unit, case.outlook, paths),
        system.action_space.columns(actions[:, :, 0].T),
        system.state_space.columns(states[:, :, 0].T),
        dict(zip(system.drivers, map(plain_numbers, centre.T), strict=True)),
        rewards[:, 0].tolist(),
        system.action_space.columns(ruled[0][:, :, 0].T) if ruled else {},
        ruled[1][:, 0].tolist() if ruled else [],
    )


@dataclass
class _Planned:
    loop: Loop
    policy: Policy
    first: Action
    scenarios: Floats

    def __call__(self, lead: int, states: Floats, given: Floats) -> Floats:
        if not lead:
            return np.repeat(np.array(self.first)[:, None], states.shape[1], axis=1)
        unseen = np.isin(self.loop.system.given, self.loop.system.inputs)[:, None]
        return self.policy.act(
            lead, states, np.where(unseen, self.scenarios[lead, :, :, None], given[lead])
        )


class _Ruled:
    """The user's rule is asked only if that plainly changes nothing, and is otherwise imitated."""

    def __init__(self, loop: Loop, case: Case) -> None:
        self._loop, self._case, self._answers = loop, case, [case.unit.answer] * (1 + _RUNS)

    def __call__(self, lead: int, states: Floats, given: Floats) -> Floats:
        system, understudy, actions = self._loop.system, self._loop.accounts.understudy, []
        assert understudy
        if not (understudy.is_pure or understudy.can_imitate):
            raise LookupError
        unseen = np.isin(system.given, system.inputs)
        blank = np.full(system.action_space.width, math.nan)
        for run, state in enumerate(states.T):
            latest = np.where(unseen, given[lead - 1, :, run], given[lead, :, run])
            readings = system.readings_at(state, blank, latest) if lead else self._case.asked
            previous = self._answers[run] or self._loop.learner.choices.actions[0]
            answer = self._answers[run] = understudy.answer(readings, previous, understudy.is_pure)[
                0
            ]
            veto = None if lead else self._case.request.veto
            actions.append(self._loop.learner.choices.nearest(answer, readings, veto) or answer)
        return np.ascontiguousarray(np.array(actions).T)


def _run(loop: Loop, case: Case, given: Floats, act: Any) -> tuple[Floats, Floats, Floats]:
    """States and actions [steps, numbers, runs] and rewards. A step that fails moves nothing."""
    state = np.repeat(case.question.state[:, None], given.shape[2], axis=1)
    space = loop.system.state_space
    random, steps = np.random.default_rng(0), []
    for lead in range(len(given)):
        action = np.asarray(act(lead, state, given), np.float64)
        moves = case.question.dynamics(state, np.ascontiguousarray(action), given[lead, None])
        after = moves.drawn(random.random(given.shape[2:]))[1:].clip(
            space.low[:, None], space.high[:, None]
        )
        steps.append((state, action, np.nan_to_num(moves.reward[0])))
        state = np.ascontiguousarray(np.where(np.isnan(after), state, after))
    states, actions, rewards = map(np.array, zip(*steps, strict=True))
    return states, actions, rewards


def _shown(action: Any) -> str:
    if isinstance(action, dict):
        return ", ".join(f"{name} {_shown(each)}" for name, each in action.items())
    return f"{action:z,.4g}" if isinstance(action, float) else str(action)
