"""What the rule would have answered at readings that did not occur.

The user's rule is asked once a decision, at the real readings, since it may keep a count or write a
log. If its code plainly has no such effects, that code answers the other questions too. Otherwise
it is imitated by its answer at the nearest readings. One imitation also goes by the rule's previous
answer, as a thermostat does, and the one that has foretold more real answers is used.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from driftrl.control.choices import Action
from driftrl.control.constants import RECENT, TINY
from driftrl.systems.purity import is_pure
from driftrl.systems.rules import Rule
from driftrl.systems.system import System

Question = tuple[float, ...]


class Imitation:
    def __init__(self, width: int, parts: int) -> None:
        self._width, self.table = (
            width,
            np.empty((0, width + parts)),
        )  # each question and its answer, the newest first
        self.hits, self.is_contradicted = 0, False
        self._rows: dict[Question, Action] = {}

    def answer(self, question: Question) -> tuple[Action, bool]:
        """And whether the rule has given it to this very question, and is one to keep to that."""
        if question in self._rows:
            return self._rows[question], not self.is_contradicted
        asked = self.table[:, : self._width]
        distances = (asked - question) ** 2 @ (1 / (asked.var(axis=0) + TINY))
        return tuple(self.table[distances.argmin(), self._width :].tolist()), False

    def learn(self, question: Question, answer: Action) -> None:
        self.hits += bool(self._rows) and self.answer(question)[0] == answer
        if (earlier := self._rows.get(question)) != answer:
            self.is_contradicted |= earlier is not None
            older = self.table[(self.table[:, : self._width] != question).any(axis=1)]
            if len(older) >= RECENT:
                for row in older[RECENT - 1 :, : self._width].tolist():
                    del self._rows[tuple(row)]
            self.table = np.vstack([[*question, *answer], older[: RECENT - 1]])
            self._rows[question] = answer

    def restore(self, table: Any, hits: int, is_contradicted: bool) -> None:
        self.table = np.array(table, np.float64).reshape(-1, self.table.shape[1])
        self.hits, self.is_contradicted = int(hits), bool(is_contradicted)
        self._rows = {
            tuple(row[: self._width]): tuple(row[self._width :]) for row in self.table.tolist()
        }


class Understudy:
    """`previous` is always the rule's answer at the step before, in the same run."""

    def __init__(self, system: System, rule: Rule) -> None:
        self._rule, self._names = rule, rule.call.names
        self._space, parts = system.state_space, system.action_space.width
        self._axes = [
            x
            for x, axis in enumerate(self._space.axes)
            if axis.name.partition("[")[0] in self._names
        ]
        self._others = [name for name in self._names if name not in system.state]
        width = len(self._axes) + len(self._others)
        self._plain, self._recalling = (Imitation(width + extra, parts) for extra in (0, parts))

    @cached_property
    def is_pure(self) -> bool:
        return is_pure(self._rule.call.function)

    @property
    def can_imitate(self) -> bool:
        return bool(len(self._plain.table))

    def is_faithful(self, readings: Mapping[str, Any], answer: Action) -> bool:
        """Whether its code may be used. It may read a clock, which has moved since it answered."""
        return self.is_pure and self._rule.action(readings) == answer

    def learn(self, readings: Mapping[str, Any], previous: Action, answer: Action) -> None:
        question = self._question(readings)
        self._plain.learn(question, answer)
        self._recalling.learn((*question, *previous), answer)

    def answer(
        self, readings: Mapping[str, Any], previous: Action, is_faithful: bool
    ) -> tuple[Action, bool]:
        """The action, and whether it is surely the rule's."""
        if is_faithful:
            return self._rule.action(readings), True
        if not self.can_imitate:
            return previous, False
        if self._recalling.hits > self._plain.hits:
            return self._recalling.answer((*self._question(readings), *previous))[0], False
        return self._plain.answer(self._question(readings))

    def stored(self) -> dict[str, Any]:
        both = [[x.table, x.hits, x.is_contradicted] for x in (self._plain, self._recalling)]
        return {"names": self._names, "imitations": both}

    def restore(self, stored: dict[str, Any] | None) -> None:
        if stored and tuple(stored["names"]) == self._names:
            for each, kept in zip(
                (self._plain, self._recalling), stored["imitations"], strict=True
            ):
                each.restore(*kept)

    def _question(self, readings: Mapping[str, Any]) -> Question:
        state = self._space.encode(readings)
        return (*(state[x] for x in self._axes), *(float(readings.get(x, 0)) for x in self._others))
