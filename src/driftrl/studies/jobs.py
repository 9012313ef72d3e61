"""A job is one seed of one environment for several agents. Any worker can run it."""

import threading
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import lru_cache
from typing import NamedTuple

from driftrl.agents.recipes.registry import recipe_for
from driftrl.core.errors import InputError, place_in_users_code
from driftrl.envs.environment import Environment
from driftrl.evaluation.run import Run
from driftrl.evaluation.trial import Trials
from driftrl.studies.file import Options
from driftrl.studies.inputs import Inputs


class Job(NamedTuple):
    env_key: str
    path_key: str
    horizon: int
    options: Options
    seed: int
    specs: dict[str, str]  # by run key
    has_users_code: bool


# By run key: the run, or the text of its error.
Outcome = dict[str, Run | str]
# How that text starts when the input is at fault, and not the code.
MISTAKE_PREFIX = "InputError: "


class Workshop:
    """Runs jobs from any thread, keeping the latest environments for the jobs that follow."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs, self._lock = inputs, threading.Lock()
        self._recipe = lru_cache(maxsize=4096)(recipe_for)
        self._env = lru_cache(maxsize=2)(self._build_env)
        self._trials = lru_cache(maxsize=2)(self._build_trials)

    def run(self, job: Job, tick: Callable[[int], None] = lambda _: None) -> Outcome:
        """`tick` hears of the steps that the job's agents have each newly taken."""
        try:
            with self._lock:
                trials = self._trials(job.env_key, job.horizon, job.options)
            recipes = {spec: self._recipe(spec) for spec in job.specs.values()}
            return dict(zip(job.specs, trials.run(recipes, job.seed, tick), strict=True))
        except CancelledError:
            raise
        except (Exception, SystemExit) as error:
            if len(job.specs) == 1:
                return dict.fromkeys(job.specs, describe(error))
        # A run does not depend on its neighbours, so running each alone finds the one at fault.
        alone = (job._replace(specs={key: spec}) for key, spec in job.specs.items())
        return {
            key: run for each in alone for key, run in self.run(each, lambda _: tick(0)).items()
        }

    def _build_env(self, env_key: str, horizon: int) -> Environment:
        return self._inputs.envs[env_key].build(horizon)

    def _build_trials(self, env_key: str, horizon: int, options: Options) -> Trials:
        return Trials(self._env(env_key, horizon), horizon, **options.model_dump())


def describe(error: BaseException) -> str:
    """The cause on the first line, then the traceback unless the cause is a plain mistake."""
    if isinstance(error, InputError):
        text = f"{MISTAKE_PREFIX}{error}"
    else:
        place = place_in_users_code(error)
        cause = f"{type(error).__name__}: {error}{f' ({place})' if place else ''}"
        text = f"{cause}\n{''.join(traceback.format_exception(error))}"
    return text.encode(errors="replace").decode()
