import numpy as np
from scipy import stats

from driftrl.core.seeds import Stream
from driftrl.jit.compile import kernel
from driftrl.jit.random import bits_at, new_random, uniform


@kernel
def fill_bits(key, bits):
    for index in range(len(bits)):
        bits[index] = bits_at(key, index + 1)


@kernel
def fill_uniform(random, values):
    for index in range(len(values)):
        values[index] = uniform(random)


def draws(random, count):
    values = np.empty(count)
    fill_uniform(random, values)
    return values


def test_the_published_outputs_of_splitmix64():
    published = [
        6457827717110365317,
        3203168211198807973,
        9817491932198370423,
        4593380528125082431,
        16408922859458223821,
    ]
    bits = np.empty(5, np.uint64)
    fill_bits(np.uint64(1234567), bits)
    assert bits.tolist() == published
    fractions = [(each >> 11) / 2**53 for each in published]
    assert draws(np.array([1234567], np.uint64), 5).tolist() == fractions


def test_draws_are_uniform_and_unrelated_across_steps_seeds_and_streams():
    count = 200_000
    streams = [(0, Stream.AGENT), (1, Stream.AGENT), (-1, Stream.AGENT), (0, Stream.NOISE)]
    rows = [draws(new_random(*stream), count) for stream in streams]
    for row in rows:
        assert 0 <= row.min() < row.max() < 1
        assert stats.kstest(row, "uniform").pvalue > 0.001
    correlations = np.corrcoef([*rows, np.roll(rows[0], 1)]) - np.eye(5)
    assert np.abs(correlations).max() < 4 / np.sqrt(count)


def test_a_stream_continues_across_calls():
    random = new_random(7, Stream.AGENT)
    in_pieces = np.r_[draws(random, 3), draws(random, 4)]
    assert np.array_equal(in_pieces, draws(new_random(7, Stream.AGENT), 7))
