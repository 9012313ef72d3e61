"""The name under which a study is stored, so that it hides no other study in the folder."""

from itertools import takewhile
from typing import Any

from driftrl.studies.manifest import Manifest
from driftrl.studies.ownership import numbered
from driftrl.studies.store import Store


def name_for(new: Manifest, store: Store) -> str:
    """That of a study which `new` edits or extends, or else one that is free."""
    names = set(store.study_names())
    namesakes = [store.manifest(name) for name in takewhile(names.__contains__, numbered(new.name))]
    for old in namesakes:
        if new.origin and old.origin == new.origin:
            return old.name
    seeds = _seeds_by_line(new)
    for old in namesakes:
        if all(seeds.get(line, set()) >= own for line, own in _seeds_by_line(old).items()):
            return old.name
    return next(name for name in numbered(new.name) if name not in names)


def _seeds_by_line(manifest: Manifest) -> dict[Any, set[int]]:
    """What each line of a ranking was asked to be. Its key would change with every upgrade."""
    seeds: dict[Any, set[int]] = {}
    for section in manifest.sections:
        for comparison in section.comparisons:
            env = comparison.label, comparison.spec or comparison.label, comparison.horizon
            for contender in comparison.contenders:
                line = *env, section.options, contender.label, *contender.keys
                seeds.setdefault(line, set()).update(section.seeds)
    return seeds
