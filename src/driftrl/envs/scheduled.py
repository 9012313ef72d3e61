"""Paths that move between whole models on a schedule."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from driftrl.core.arrays import Ints
from driftrl.core.errors import InputError
from driftrl.envs.path import Path, evenly_spaced
from driftrl.envs.tables import Block, Tables, tables_of
from driftrl.mdp.model import MDP

# Outcomes held at once. Unlike drifting tables these are built once, so they need not fit in cache.
_MOST_ENTRIES = 2**20


class Schedule(Protocol):
    def segments(self, first: int, last: int) -> tuple[Ints, Ints]:
        """The start and the model of each segment that meets steps first..last-1."""

    @property
    def shortest_stay(self) -> int: ...


class Listed(NamedTuple):
    """Segment j starts at `first_steps[j]`. The last lasts for ever."""

    first_steps: Ints
    model_of_segment: Ints

    def segments(self, first: int, last: int) -> tuple[Ints, Ints]:
        begin, end = np.searchsorted(self.first_steps, [first, last - 1], side="right")
        return self.first_steps[begin - 1 : end], self.model_of_segment[begin - 1 : end]

    @property
    def shortest_stay(self) -> int:
        return int(np.diff(self.first_steps).min(initial=2**62))


class Held(NamedTuple):
    """Sample i lasts `shortest_stay` steps, and `models_of` maps sample numbers to models."""

    shortest_stay: int
    models_of: Callable[[Ints], Ints]

    def segments(self, first: int, last: int) -> tuple[Ints, Ints]:
        samples = np.arange(first // self.shortest_stay, (last - 1) // self.shortest_stay + 1)
        return samples * self.shortest_stay, self.models_of(samples)


class ScheduledPath(Path):
    """`model_at(i)` makes model i when needed, so that large ones are not all held at once."""

    def __init__(
        self, model_at: Callable[[int], MDP], n_models: int, schedule: Schedule, horizon: int
    ) -> None:
        # A block often needs again the model that was made last.
        model_at = lru_cache(maxsize=1)(model_at)
        sample = model_at(0)
        room = max(1, _MOST_ENTRIES // len(sample.probability))
        super().__init__(
            sample.n_states, sample.n_actions, len(sample.probability), horizon, horizon
        )
        self._model_at, self._schedule = model_at, schedule
        self._every_model = np.arange(n_models) if n_models <= min(room, 4096) else None
        if self._every_model is None:
            self.block_steps = min(self.block_steps, min(room, 4096) * schedule.shortest_stay)
        self._last_built: tuple[Ints, Tables] | None = None

    def _make_block(self, first: int, last: int) -> Block:
        starts, models = self._schedule.segments(max(first - 1, 0), last)
        used = np.unique(models) if self._every_model is None else self._every_model
        tables = np.searchsorted(used, models)
        stays = np.diff(np.maximum(starts, first), append=last)
        return Block(self._tables(used), np.repeat(tables, stays), first, int(tables[0]))

    def _tables(self, used: Ints) -> Tables:
        built = self._last_built
        if built is None or not np.array_equal(built[0], used):
            built = self._last_built = used, tables_of([self._model_at(int(i)) for i in used])
        return built[1]

    def _spaced_models(self) -> Iterator[tuple[Tables, int]]:
        used = np.empty(0, np.int64)
        for first in range(0, self.horizon, self.block_steps):
            last = min(first + self.block_steps, self.horizon)
            used = np.union1d(used, self._schedule.segments(first, last)[1])
        for index in used[evenly_spaced(len(used))]:
            yield tables_of([self._model_at(int(index))]), 0


def even_schedule(changes: int, horizon: int) -> Listed:
    """Models 0..changes in turn, for equal times."""
    if changes >= horizon:
        raise InputError(f"changes={changes} needs a horizon above that, not {horizon}")
    models = np.arange(changes + 1)
    return Listed(models * horizon // (changes + 1), models)
