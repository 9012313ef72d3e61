"""The experiments of the two papers, as ordinary study files."""

from pathlib import Path

from driftrl.core.limits import MAX_HORIZON, whole_number
from driftrl.core.seeds import checked_seeds
from driftrl.core.settings import look_up
from driftrl.studies.file import Experiment, Study, read_study

STUDY_FILES = {file.stem: file for file in sorted(Path(__file__).parent.glob("*.toml"))}


def paper_study(name: str, *, seeds: int | None = None, horizon: int | None = None) -> Study:
    """A study for `run_study`. Several horizons shrink together, the longest to `horizon`."""
    study = read_study(look_up("paper", name, STUDY_FILES))
    experiments = study.experiments
    if seeds is not None:
        experiments = [each._replace(seeds=checked_seeds(seeds)) for each in experiments]
    if horizon is not None:
        longest = whole_number("horizon", horizon, 1, MAX_HORIZON)
        experiments = [_with_longest(each, longest) for each in experiments]
    # With no origin, a quick trial cannot take the place of the full study.
    return study._replace(experiments=experiments, origin="")


def _with_longest(experiment: Experiment, longest: int) -> Experiment:
    stated = list(filter(None, experiment.horizons))
    scaled = (max(1, each * longest // max(stated)) for each in stated)
    return experiment._replace(horizons=list(dict.fromkeys(scaled)))
