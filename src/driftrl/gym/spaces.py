"""Numbering the elements of a discrete space. The parts are digits, and the last moves fastest."""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from driftrl.core.arrays import Bools
from driftrl.core.errors import InputError


class Numbering:
    """Between the elements of a discrete space, however nested, and 0..count-1."""

    def __init__(self, space: spaces.Space[Any], kind: str = "observation") -> None:
        self.space, self._kind = space, kind
        self._parts: list[Numbering] = []
        self._start = 0
        if isinstance(space, spaces.Discrete):
            self.count, self._start = int(space.n), int(space.start)
            return
        parts = _parts_of(space)
        if not parts:
            raise _refusal(space, kind, "Discretize" if _is_bounded_box(space) else "Transform")
        try:
            self._parts = [Numbering(part, kind) for part in parts]
        except InputError:
            # Gymnasium's Discretize wrappers take a Box only where it is the whole space.
            raise _refusal(space, kind, "Transform") from None
        self.count = math.prod(part.count for part in self._parts)

    def number(self, element: Any) -> int:
        if not self.space.contains(element):
            raise InputError(f"{self._kind} {element!r} is not in {self.space}")
        if not self._parts:
            return int(element) - self._start
        if isinstance(self.space, spaces.Dict):
            element = [element[key] for key in self.space]
        elif not isinstance(self.space, spaces.Tuple):
            element = np.ravel(element).astype(np.int64).tolist()
        number = 0
        for part, digit in zip(self._parts, element, strict=True):
            number = number * part.count + part.number(digit)
        return number

    def element(self, number: int) -> Any:
        if not 0 <= number < self.count:
            raise InputError(f"{self._kind} number {number} is not from 0 to {self.count - 1}")
        if not self._parts:
            return int(number) + self._start
        digits = np.unravel_index(number, [part.count for part in self._parts])
        items = [part.element(int(digit)) for part, digit in zip(self._parts, digits, strict=True)]
        if isinstance(self.space, spaces.MultiDiscrete | spaces.MultiBinary):
            return np.array(items, self.space.dtype).reshape(self.space.shape)
        if isinstance(self.space, spaces.Dict):
            return dict(zip(self.space, items, strict=True))
        return tuple(items)

    def mask(self, given: Any) -> Bools:
        """A flag per number, from one such or from the mask that `Space.sample` takes."""
        if given is None:
            return np.ones(self.count, np.bool_)
        masks = self._masks_of_parts(given)
        if masks is None:
            if np.shape(given) == (self.count,):
                return np.asarray(given, np.bool_)
        elif len(masks) == len(self._parts):
            flags = [part.mask(mask) for part, mask in zip(self._parts, masks, strict=True)]
            return np.ravel(reduce(np.logical_and.outer, flags))
        raise InputError(f"action_mask {given!r} does not fit {self.space}")

    def _masks_of_parts(self, given: Any) -> list[Any] | None:
        space = self.space
        if isinstance(space, spaces.Dict) and isinstance(given, Mapping):
            return [given[key] for key in space if key in given]
        if isinstance(space, spaces.MultiBinary) and np.shape(given) == space.shape:
            # Gymnasium's 0 and 1 fix a bit, and its 2 leaves the bit free.
            return [(bit != 1, bit != 0) for bit in np.ravel(given)]
        if not self._parts or not isinstance(given, tuple) or all(map(np.isscalar, given)):
            return None
        masks = list(given)
        if isinstance(space, spaces.MultiDiscrete):
            for _ in space.shape[1:]:
                masks = [mask for row in masks for mask in row]
        return masks


def _parts_of(space: spaces.Space[Any]) -> list[spaces.Space[Any]]:
    if isinstance(space, spaces.MultiDiscrete):
        ranges = zip(space.nvec.flat, space.start.flat, strict=True)
        return [spaces.Discrete(n, start=first) for n, first in ranges]
    if isinstance(space, spaces.MultiBinary):
        return [spaces.Discrete(2)] * math.prod(space.shape)
    if isinstance(space, spaces.Dict):
        return list(space.values())
    return list(space) if isinstance(space, spaces.Tuple) else []


def _is_bounded_box(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Box) and space.is_bounded()


def _refusal(space: spaces.Space[Any], kind: str, wrapper: str) -> InputError:
    return InputError(
        f"the {kind} space is {space}, but a tabular agent needs Discrete, MultiDiscrete, "
        "MultiBinary, or a Tuple or Dict of them. Map it to one of those with Gymnasium's "
        f"{wrapper}{kind.title()} wrapper"
    )
