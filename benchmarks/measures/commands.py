"""Whole commands, from start to exit."""

import sys
import tempfile

from timing import Verdicts, command

verdicts = Verdicts()
with tempfile.TemporaryDirectory() as cache:
    cold, *warm = (command("compare", NUMBA_CACHE_DIR=cache).seconds for _ in range(4))
verdicts.at_most("driftrl compare on a cold cache, seconds", cold, 30)
verdicts.at_most("driftrl compare warm, seconds", min(warm), 5)
verdicts.at_most("driftrl --help, seconds", min(command("--help").seconds for _ in range(5)), 0.3)
refusal = min(command("compare drift:n_states=1000000000", status=2).seconds for _ in range(3))
verdicts.at_most("refusing a billion states, seconds", refusal, 1)
sys.exit(verdicts.missed)
