"""Numbering the elements of a discrete space. The parts are digits, and the last moves fastest."""

import math
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from driftrl.core.arrays import Bools
from driftrl.core.errors import InputError


class Numbering:
    """Between the elements of a Discrete, MultiDiscrete or Tuple space and 0..count-1."""

    def __init__(self, space: spaces.Space[Any], kind: str = "observation") -> None:
        self.space, self._kind = space, kind
        self._parts: list[Numbering] = []
        self._start = 0
        if isinstance(space, spaces.Discrete):
            self.count, self._start = int(space.n), int(space.start)
            return
        if isinstance(space, spaces.MultiDiscrete):
            ranges = zip(space.nvec.flat, space.start.flat, strict=True)
            self._parts = [Numbering(spaces.Discrete(n, start=first), kind) for n, first in ranges]
        elif isinstance(space, spaces.Tuple):
            self._parts = [Numbering(part, kind) for part in space.spaces]
        if not self._parts:
            raise InputError(
                f"the {kind} space has {space}, but a tabular agent needs Discrete, MultiDiscrete "
                f"or a Tuple of them: wrap the environment in Gymnasium's Discretize{kind.title()}"
            )
        self.count = math.prod(part.count for part in self._parts)

    def number(self, element: Any) -> int:
        if not self.space.contains(element):
            raise InputError(f"{self._kind} {element!r} is not in {self.space}")
        if not self._parts:
            return int(element) - self._start
        digits = element if isinstance(self.space, spaces.Tuple) else np.ravel(element).tolist()
        number = 0
        for part, digit in zip(self._parts, digits, strict=True):
            number = number * part.count + part.number(digit)
        return number

    def element(self, number: int) -> Any:
        if not 0 <= number < self.count:
            raise InputError(f"{self._kind} number {number} is not from 0 to {self.count - 1}")
        if not self._parts:
            return int(number) + self._start
        digits = np.unravel_index(number, [part.count for part in self._parts])
        items = [part.element(int(digit)) for part, digit in zip(self._parts, digits, strict=True)]
        if isinstance(self.space, spaces.MultiDiscrete):
            return np.array(items, self.space.dtype).reshape(self.space.shape)
        return tuple(items)

    def mask(self, given: Any) -> Bools:
        """A flag per number, from one such or from a tuple of masks as `Space.sample` takes."""
        if self._parts and isinstance(given, tuple) and np.iterable(given[0]):
            masks = list(given)
            if isinstance(self.space, spaces.MultiDiscrete):
                for _ in self.space.shape[1:]:
                    masks = [mask for row in masks for mask in row]
            if len(masks) == len(self._parts):
                flags = [part.mask(mask) for part, mask in zip(self._parts, masks, strict=True)]
                return np.ravel(reduce(np.logical_and.outer, flags))
        elif np.shape(given) == (self.count,):
            return np.asarray(given, np.bool_)
        raise InputError(f"action_mask {given!r} does not fit {self.space}")
