"""The units of a controller, and what has been set for all of them or for some."""

import re
from collections import OrderedDict
from collections.abc import Collection
from difflib import get_close_matches
from itertools import islice

from driftrl.control.constants import RECENT
from driftrl.control.forecasting.history import History
from driftrl.control.learner import Learner
from driftrl.control.units import MAX_UNITS, State, Unit
from driftrl.core.errors import InputError


class Fleet:
    """A name of None stands for all units, those yet to come included."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self.units: OrderedDict[str, Unit] = OrderedDict()  # the least recently used first
        self.all_paused, self.exceptions = False, set[str]()
        self.common: State = {}  # the settings that were configured for all
        self.own: dict[str, State] = {}
        self._settings = dict(learner.system.settings)

    def unit(self, name: str) -> Unit:
        """A new one joins the fleet only once it is used."""
        return self.units.get(name) or Unit(History(len(self._learner.system.drivers)))

    def use(self, name: str, unit: Unit, stale_id: int) -> None:
        """Past the limit, an idle unit is forgotten. Ids up to `stale_id` keep no unit busy."""
        self.units[name] = unit
        self.units.move_to_end(name)
        if len(self.units) > MAX_UNITS:
            for idle in self._idle(len(self.units) - MAX_UNITS, {name}, stale_id):
                self._learner.forecaster.forget(self.units.pop(idle).history)

    def check_room(self, names: Collection[str], stale_id: int) -> None:
        if len(self.units) + len(names) <= MAX_UNITS:
            return
        needed = len(self.units) + sum(name not in self.units for name in names) - MAX_UNITS
        if len(self._idle(needed, names, stale_id)) < needed:
            raise InputError(
                f"a controller holds at most {MAX_UNITS:,} units that await outcomes. Observe "
                "theirs, or split the fleet among several controllers"
            )

    def is_paused(self, name: str) -> bool:
        return self.all_paused != (name in self.exceptions)

    def set_paused(self, name: str | None, is_paused: bool) -> None:
        if name is None:
            self.all_paused, self.exceptions = is_paused, set()
        elif is_paused != self.is_paused(name):
            self.exceptions ^= {name}

    def settings_of(self, name: str | None) -> State:
        return (
            self._settings | self.own[name]
            if name is not None and name in self.own
            else self._settings
        )

    def configure(self, name: str | None, settings: State) -> None:
        """Plans are made afresh for the units whose settings change."""
        names = list(self.units) if name is None else [name]
        before = [self.settings_of(each) for each in names]
        if name is None:
            self.common, self._settings = self.common | settings, self._settings | settings
            self.own = {
                x: kept
                for x, y in self.own.items()
                if (kept := {k: y[k] for k in y.keys() - settings.keys()})
            }
        else:
            self.own[name] = self.own.get(name, {}) | settings
        for each, earlier in zip(names, before, strict=True):
            if each in self.units and self.settings_of(each) != earlier:
                self.units[each].memory = None

    def check_spelling(self, name: str | None) -> None:
        """A unit may be named before its first decision, but not by a slip in another's name."""
        if name is not None and name not in self.units:
            for other in self.units if len(self.units) < RECENT else ():
                if other.strip().casefold() == name.strip().casefold():
                    raise InputError(f"there is no unit {name!r}. Did you mean {other!r}?")

    def check_likeness(self, name: str | None) -> None:
        """A pause that misses its unit is dangerous, so a new name may be like another only if
        their numbers differ."""
        if name is None or name in self.units or name in self.exceptions:
            return
        if self.units.keys() == {""}:
            raise InputError(f"there is no unit {name!r}, as decisions name none. Leave out unit=")
        digits = re.findall(r"\d", name)
        for other in self.units:
            if re.findall(r"\d", other) == digits and get_close_matches(
                name.casefold(), [other.casefold()], cutoff=0.8
            ):
                raise InputError(f"there is no unit {name!r}. Did you mean {other!r}?")

    def _idle(self, count: int, spared: Collection[str], stale_id: int) -> list[str]:
        if count <= 0:
            return []
        idle = (
            x
            for x, y in self.units.items()
            if x not in spared and max(y.waiting, default=stale_id) <= stale_id
        )
        return list(islice(idle, count))
