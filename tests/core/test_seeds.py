from driftrl.core.seeds import Stream, generator, stream_key


def test_seeds_tuning_seeds_and_streams_never_meet():
    sources = [(seed, stream) for seed in range(-20, 21) for stream in Stream]
    assert len({stream_key(*source) for source in sources}) == len(sources)
    draws = {generator(*source, index).random() for source in sources for index in (0, 1)}
    assert len(draws) == 2 * len(sources)
