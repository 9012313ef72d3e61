"""States or actions, by number and, where they have names, by name."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from driftrl.core.errors import InputError, unknown_name
from driftrl.core.limits import whole_number


@dataclass(frozen=True)
class Labels:
    kind: str
    count: int
    names: tuple[str, ...] | None = None

    def number(self, label: Any) -> int:
        if isinstance(label, str) and self.names:
            if label not in self._numbers:
                raise unknown_name(self.kind, label, self.names)
            return self._numbers[label]
        if isinstance(label, str):
            raise InputError(
                f"{self.kind} {label!r} is text, but this agent's {self.kind}s have no names: "
                f"pass a number from 0 to {self.count - 1}"
            )
        number = whole_number(self.kind, label, -(2**63), 2**63)
        if number in self.clashes:
            raise InputError(
                f"{self.kind} {number} is ambiguous: it may mean the {self.kind} named "
                f"{self.clashes[number]!r} or, by position, {self.label(number)!r}. "
                "Pass the name as text"
            )
        if not 0 <= number < self.count:
            raise InputError(
                f"{self.kind} {number} does not exist: {self.kind}s run from 0 to {self.count - 1}"
            )
        return number

    def places_in(self, what: str, labels: Iterable[Any]) -> list[int]:
        """Where each of these stands among `labels`, such as a pandas index or a dict's keys."""
        listed = list(labels)
        if not self.names and len(listed) == self.count and isinstance(listed[0], str):
            numerals = [str(number) for number in range(self.count)]
            # Names mean nothing to an agent that has none, so their order is all there is to go by.
            if set(listed) != set(numerals):
                return list(range(self.count))
            listed = [int(label) for label in listed]
        places = {self.number(label): place for place, label in enumerate(listed)}
        for number in range(self.count):
            if number not in places:
                raise InputError(f"{what} has no entry for {self.kind} {self.label(number)!r}")
        if len(listed) > self.count:
            raise InputError(f"{what} has two entries for one {self.kind}")
        return [places[number] for number in range(self.count)]

    def label(self, number: int) -> int | str:
        return self.names[number] if self.names else number

    @cached_property
    def clashes(self) -> dict[int, str]:
        """The names that read as the position of another label, by that position."""
        found = {}
        for position, name in enumerate(self.names or ()):
            with suppress(ValueError):
                value = float(name)
                if value.is_integer() and value != position and 0 <= value < self.count:
                    found[int(value)] = name
        return found

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names or ())}
