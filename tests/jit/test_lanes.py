"""Compiled lanes give what NumPy gives, at widths that do and do not fill a register."""

import numpy as np
import pytest

from driftrl.core.arrays import records
from driftrl.jit.compile import kernel
from driftrl.jit.lanes import any_of, larger, load, root, smaller, store, total


def mix(table, factor):
    record = table[0]
    first, second = load(record["rows"]), load(record["rows"], 1)
    mixed = smaller(larger((first - factor) * second / 3, -0.2), 0.1) + root(1 + first * first)
    store(record["rows"], mixed * (first > second) + (first < 0.5), 2)
    store(record["row"], factor)
    return total(first), any_of(first > 9.0), any_of(first > 0.0), second[len(record["row"]) - 1]


@pytest.mark.parametrize("width", [10, 16])
def test_compiled_lanes_agree_with_numpy(width):
    table = records(1, rows=(np.float32, (3, width)), row=(np.float32, width), after=np.float32)
    table["rows"] = np.random.default_rng(width).normal(size=(3, width))
    plain = table.copy()
    assert kernel(mix)(table, 0.25) == pytest.approx(mix(plain, 0.25), rel=1e-5)
    for name in table.dtype.names:
        np.testing.assert_allclose(table[name], plain[name], rtol=1e-6)
