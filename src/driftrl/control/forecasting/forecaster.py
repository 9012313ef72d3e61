"""All that is known of the outside world: each unit's history, and the model fitted to them.

Now and then the histories are *reviewed*: a few forms of model are replayed over them, and the one
that would have forecast best is replayed in full. So the histories are enough to rebuild the rest.
"""

import threading
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from driftrl.control.constants import GOLDEN, PATHS, PRIOR_ROWS, SAMPLE
from driftrl.control.contracts import Laws
from driftrl.control.forecasting import looking
from driftrl.control.forecasting.form import (
    Cycle,
    Period,
    from_model,
    level_of,
    scales_for,
    to_model,
)
from driftrl.control.forecasting.glitches import sort_out_glitches
from driftrl.control.forecasting.history import (
    CELLS,
    DRAWN,
    DRIVERS,
    EXPECTED,
    INSTANT,
    MOST_OPEN,
    MOST_ROWS,
    UPPER,
    VALUE,
    WALL,
    History,
    Moment,
    cells,
    new_rows,
)
from driftrl.control.forecasting.learning import learn_rows
from driftrl.control.forecasting.paths import SPARE_ROWS, draw_paths
from driftrl.control.forecasting.predictor import Predictor, new_scratch
from driftrl.control.forecasting.review import TRIAL_ROWS, best_form, replayed
from driftrl.control.forecasting.schedule import RUN, pace_of, steady_gap
from driftrl.control.forecasting.tracks import Tracks
from driftrl.core.arrays import Floats
from driftrl.jit.compile import foresee

_MOST_ROWS_IN_ALL = 2**23


class _Local(threading.local):
    def __init__(self, model: Predictor) -> None:
        self.scratch = new_scratch(model)


class Forecaster:
    """`n_seen` of the drivers are seen before acting."""

    def __init__(self, n_drivers: int, n_seen: int, period: Period | None) -> None:
        self.n_drivers, self.n_seen, self.period = n_drivers, n_seen, period
        self.places: dict[History, int] = {}  # in the tracks, from the least recently used
        self.is_timed, self.edition, self.rows, self.review_at = False, 0, 0, 1
        self._free: list[int] = []
        self._blank, self._unit = new_rows(1, n_drivers)[0], np.zeros(1, np.int64)
        self._learn: Any = None
        self._look: Any = None
        nothing = np.empty((0, n_drivers))
        self.adopt(
            Predictor.new(scales_for(nothing, nothing, [(0, 0)] * n_drivers), Cycle(), n_seen),
            Cycle(),
        )
        if n_drivers:
            parts, rows = (self.model, self.tracks, self._local.scratch), np.empty((0, 0))
            foresee(learn_rows, *parts, np.array([0]), rows)
            foresee(looking.look, *parts, 0, rows, rows, np.empty((0, 0, 0)), self._new_laws(0))

    def adopt(
        self,
        model: Predictor,
        cycle: Cycle,
        tracks: Tracks | None = None,
        places: dict[History, int] | None = None,
    ) -> None:
        """The first place in the tracks is kept blank, for a unit that has no history yet."""
        self.model, self.cycle, self._local = model, cycle, _Local(model)
        self.steps_per_cycle = cycle.steps if cycle.slots else 0.0
        self.tracks = tracks or Tracks.new(1, self.n_drivers, cycle)
        self.places = places or {history: place for place, history in enumerate(self.places, 1)}
        self._free = sorted(
            {*range(1, len(self.tracks.summaries))} - {*self.places.values()}, reverse=True
        )
        ends = [(from_model(x, x["low"]), from_model(x, x["high"])) for x in model.scales]
        self._heard_of = [(2 * low - high, 2 * high - low) for low, high in ends]

    def share(self, units: int = 0) -> int:
        """The most rows that one unit may hold, among so many or else among those that there
        are."""
        return min(
            MOST_ROWS, max(2 * MOST_OPEN, _MOST_ROWS_IN_ALL // max(1, units or len(self.places)))
        )

    def start_clock(self, is_timed: bool) -> None:
        """The first step settles whether the clock is in seconds."""
        if not self.places:
            self.is_timed = is_timed

    def row_at(self, moment: Moment, seen: list[float]) -> Floats:
        row = self._blank.copy()
        row[INSTANT], row[WALL] = moment
        for driver, value in enumerate(seen):
            row[DRIVERS + CELLS * driver + VALUE] = value
        return row

    def open(self, history: History, step: int, row: Floats) -> None:
        """A step has begun, with what is seen before acting."""
        history.put(step, row, self.share)
        if self.n_seen:
            self._screen(history, row[DRIVERS + VALUE :: CELLS].tolist(), 0)
        if self.is_timed and self.rows < RUN and 1 < history.count <= RUN and not self.cycle.slots:
            # Outcomes may be late, and gaps must be told from steps before the first has come.
            pace = pace_of([history.rows[:, INSTANT]]) or self.cycle.pace
            self.cycle, self.model.about["pace"] = self.cycle._replace(pace=pace), pace
        self._update(history)

    def close(
        self, history: History, step: int, lower: list[float], upper: list[float] | None
    ) -> None:
        """A step has ended, with its inputs or their bounds."""
        history.close(step, lower, upper)
        self._screen(history, lower, self.n_seen)
        if lower and step >= history.final:
            self._update(history)

    def strike(self, history: History, instant: float) -> None:
        """Forget the unheard-of values of the step at this instant."""
        for row in np.flatnonzero(history.rows[:, INSTANT] == instant):
            for driver, own in enumerate(history.rows[row, DRIVERS:].reshape(-1, CELLS)):
                if self.is_unheard_of(driver, np.fmin(own[VALUE], own[UPPER])):
                    own[[VALUE, UPPER, DRAWN]] = np.nan
                    self.review()

    def _screen(self, history: History, values: list[float], first: int) -> None:
        """For the values that have just come, of the drivers from `first` on."""
        for driver, value in enumerate(values, first):
            if self.is_unheard_of(driver, value) and sort_out_glitches(history.rows):
                self.review_at = 0

    def _update(self, history: History) -> None:
        """Learn from the steps that have become final."""
        self._unit[0], first = self.touch(history), history.final
        if history.advance(self.n_seen < self.n_drivers):
            rows = history.between(first, history.final)
            given = self.model, self.tracks, self._local.scratch, self._unit, rows
            self._learn = self._learn or learn_rows.bind(*given)
            self._learn(*given)
            self.rows, before = self.rows + len(rows), self.rows
            if (
                self.rows >= self.review_at
                or (self.is_timed and self._has_new_pace(history, rows))
                or (self.rows // SAMPLE > before // SAMPLE and self._is_outgrown())
            ):
                self.review()

    def place_of(self, history: History) -> int:
        return self.places.get(history, 0)

    def touch(self, history: History) -> int:
        """Make it the most recently used, and return its place."""
        if (place := self.places.pop(history, None)) is None:
            if not self._free:
                size, self.tracks = len(self.tracks.summaries), self.tracks.doubled()
                self._free = list(range(2 * size - 1, size - 1, -1))
            place = self._free.pop()
        self.places[history] = place
        return place

    def forget(self, history: History) -> None:
        if place := self.places.pop(history, None):
            for each in self.tracks:
                each[place] = 0
            self._free.append(place)

    def recent(self, count: int) -> Iterator[Floats]:
        """About `count` final rows in all, from the units that were used last."""
        return _latest_rows((x.between(0, x.final) for x in reversed(self.places)), count)

    def recent_values(self, count: int) -> Floats:
        return _values_of(self.recent(count), self.n_drivers)

    def review(self) -> None:
        for each in self.places:
            sort_out_glitches(each.rows)
        runs = [each.between(0, each.final) for each in self.places]
        # Units often come in order of size, and trials must see all sizes. The latest stays first.
        order = np.argsort(np.arange(len(runs))[::-1] * GOLDEN % 1).tolist()
        recent = partial(_latest_rows, [runs[each] for each in order])
        values = _values_of(recent(3 * TRIAL_ROWS), self.n_drivers)
        latest = self.recent_values(SAMPLE)
        scales, cycle = best_form(
            recent, values, latest, self.cycle, self.period, self.is_timed, self.n_seen
        )
        # The trials saw a sample, which may have missed the largest units.
        values = _values_of(runs, self.n_drivers)
        scales["least"], scales["most"] = (x.reduce(values, initial=0) for x in (np.fmin, np.fmax))
        cycle = cycle._replace(units=max(1, len(runs)))
        model, tracks, learned = replayed(scales, cycle, self.n_seen, runs)
        for rows, found in zip(runs, learned, strict=True):
            for cell in EXPECTED, DRAWN:
                cells(rows, cell)[:] = cells(found, cell)
        self.adopt(model, cycle, tracks)
        self.review_at = self.rows + max(1, sum(map(len, runs)) // 2)
        self.edition += 1

    def look(
        self, history: History, step: int, coming: Floats, steps: int, n_laws: int
    ) -> tuple[Floats, Laws]:
        """The outlook for so many steps from `step` on, and the laws of the first of them."""
        outlook, laws = np.empty((steps, self.n_drivers, looking.FIELDS)), self._new_laws(n_laws)
        place, open_rows = self.places.get(history, 0), history.between(history.final, step)
        given = (
            self.model,
            self.tracks,
            self._local.scratch,
            place,
            open_rows,
            coming,
            outlook,
            laws,
        )
        self._look = self._look or looking.look.bind(*given)
        self._look(*given)
        return outlook, laws

    def paths(self, outlook: Floats, count: int, key: int) -> Floats:
        drawn = -(-count // PATHS) * PATHS
        paths = np.empty((len(outlook), self.n_drivers, drawn))
        shape = len(outlook) + SPARE_ROWS, drawn
        scratch = np.zeros(shape, np.int64), np.zeros(shape)
        draw_paths(self.model, self._local.scratch, outlook, np.uint64(key), *scratch, paths)
        return paths[:, :, :count]

    def laws_at(self, levels: Floats) -> Laws:
        laws = self._new_laws(len(levels))
        laws.levels[:, 0] = levels
        looking.lay_out_levels(
            self.model, self._local.scratch, np.empty((self.n_drivers, looking.FIELDS)), laws
        )
        return laws

    def is_unheard_of(self, driver: int, value: float) -> bool:
        """Whether it lies further from the usual values than they are wide."""
        low, high = self._heard_of[driver]
        return value < low or value > high

    def levels_of(self, driver: int, values: Floats) -> Floats:
        scale = self.model.scales[driver]
        return np.array([level_of(scale, to_model(scale, each)) for each in values.tolist()])

    @property
    def has_negative_inputs(self) -> bool:
        return bool((self.model.scales["least"][self.n_seen :] < 0).any())

    def _new_laws(self, steps: int) -> Laws:
        count = self.n_drivers
        return Laws(
            np.zeros((steps, count, looking.LAW_POINTS)),
            np.empty((steps, 2, looking.LAW_POINTS)),
            np.empty((steps, 3, count)),
        )

    def _has_new_pace(self, history: History, rows: Floats) -> bool:
        if history.final - history.dropped <= RUN:
            return False
        gap = rows.item(-1, INSTANT) - history.moment(history.final - 2).instant
        if abs(gap - self.cycle.pace) <= self.cycle.pace / 3:
            return False
        times = history.between(history.final - RUN - 1, history.final)[:, INSTANT]
        return steady_gap(np.diff(times)) > 0

    def _is_outgrown(self) -> bool:
        """Whether the latest values have left the range that the model was built for."""
        latest, scales = self.recent_values(SAMPLE), self.model.scales
        low = [from_model(each, each["low"]) for each in scales]
        high = [from_model(each, each["high"]) for each in scales]
        # On a bent scale the ends may have been rounded inward.
        is_stray = ((latest < low) & ~np.isclose(latest, low)) | (
            (latest > high) & ~np.isclose(latest, high)
        )
        return bool((PRIOR_ROWS * is_stray.sum(axis=0) > len(latest)).any())


def _latest_rows(runs: Iterable[Floats], count: int) -> Iterator[Floats]:
    for rows in runs:
        if count <= 0:
            return
        if len(rows):
            yield rows[-count:]
        count -= len(rows)


def _values_of(runs: Iterable[Floats], n_drivers: int) -> Floats:
    """With a draw for each that is only bounded."""
    found = [np.fmax(cells(x, VALUE), cells(x, DRAWN)) for x in runs]
    return np.concatenate([np.empty((0, n_drivers)), *found])
