"""A stored study, read back."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from driftrl.core.errors import InputError, unknown_name
from driftrl.evaluation.results import Results, frame_of
from driftrl.studies.inputs import file_digest
from driftrl.studies.manifest import Comparison, Manifest, Section
from driftrl.studies.store import Store, open_store

if TYPE_CHECKING:
    import pandas as pd


class Compared(NamedTuple):
    """One environment and horizon, with the runs that it has so far."""

    section: Section
    comparison: Comparison
    results: Results


class Failure(NamedTuple):
    env: str
    agent: str
    seed: int  # negative in tuning
    horizon: int
    error: str


@dataclass(frozen=True, repr=False)
class StudyResults:
    """Index by an environment's label, or by (label, horizon), for its `Results`."""

    manifest: Manifest
    compared: list[Compared]
    failures: list[Failure]
    missing: int  # reported runs that have not succeeded
    computed: int  # runs made by the call that returned this, tuning included
    notes: list[str]

    def __getitem__(self, which: str | tuple[str, int]) -> Results:
        label, horizon = (which, None) if isinstance(which, str) else which
        found = [each.results for each in self.compared if each.comparison.label == label]
        if not found:
            raise unknown_name(
                "environment", label, (each.comparison.label for each in self.compared)
            )
        horizons = sorted({each.horizon for each in found})
        if horizon not in horizons and (horizon is not None or len(horizons) > 1):
            raise InputError(f"{label} was run for {horizons} steps: index by (label, horizon)")
        return next(each for each in found if horizon in (None, each.horizon))

    def to_frame(self) -> "pd.DataFrame":
        """A row per reported run. `spec` is what ran: for a tuned agent, the chosen point."""
        listed = [(each, run) for each in self.compared for run in each.results.runs]
        specs = {
            (id(each), contender.label): contender.spec or ""
            for each in self.compared
            for contender in each.comparison.contenders
        }
        return frame_of(run for _, run in listed).assign(
            experiment=[each.section.display.title for each, _ in listed],
            spec=[specs[id(each), run.agent] for each, run in listed],
            told=[json.dumps(run.told) for _, run in listed],
        )

    def __repr__(self) -> str:
        return "\n\n".join([*(repr(each.results) for each in self.compared), *self.notes])


def load_results(folder: str | os.PathLike[str], study: str | None = None) -> StudyResults:
    """The results in a folder: of its latest study, unless another is named."""
    with open_store(folder) as store:
        return read_results(store, store.manifest(study))


def read_results(store: Store, manifest: Manifest, computed: int = 0) -> StudyResults:
    compared, failures, missing = [], [], 0
    for section in manifest.sections:
        for comparison in section.comparisons:
            runs, notes = [], list(comparison.notes)
            yardsticks = store.yardsticks(comparison.path_key)
            for contender in comparison.contenders:
                attempts = [
                    (spec, key, section.tuning_seeds) for spec, key in contender.tuning_keys.items()
                ]
                if contender.spec is not None:
                    key = contender.keys[contender.spec]
                    stored = store.runs(key, comparison.label, contender.label, yardsticks)
                    runs += [stored[seed] for seed in section.seeds if seed in stored]
                    attempts.append((contender.label, key, section.seeds))
                    if contender.tuning_keys:
                        in_sample = (
                            ""
                            if comparison.varies_with_seed
                            else ", in-sample: every seed has the same path"
                        )
                        notes.append(f"{contender.label} is {contender.spec}{in_sample}.")
                for agent, key, seeds in attempts:
                    errors = store.errors(key)
                    failures += [
                        Failure(comparison.label, agent, seed, comparison.horizon, errors[seed])
                        for seed in seeds
                        if seed in errors
                    ]
            missing += len(section.seeds) * len(comparison.contenders) - len(runs)
            if runs:
                compared.append(Compared(section, comparison, Results(runs, notes)))
    return StudyResults(
        manifest, compared, failures, missing, computed, _caveats(store, manifest, missing)
    )


def _caveats(store: Store, manifest: Manifest, missing: int) -> list[str]:
    notes = [f"{missing:,} runs have failed or are still to do, and are left out."] * (missing > 0)
    for name, digest in manifest.inputs.items():
        # A store may well be read on a machine that never had its inputs.
        if os.path.isfile(name) and file_digest(Path(name).read_bytes()) != digest:
            notes.append(f"{Path(name).name} has changed since these results; run the study again.")
    if others := [name for name in store.study_names() if name != manifest.name]:
        notes.append(f"The folder also holds the studies {', '.join(map(repr, others))}.")
    return notes
