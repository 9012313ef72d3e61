"""`read_trace` on a million clean rows, against `pandas.read_csv` with the dates parsed."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Verdicts, best_seconds

import driftrl

ROWS = 1_000_000
SPELLINGS = ("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %H:%M")

verdicts = Verdicts()
frame = pd.DataFrame(
    {
        "time": pd.date_range("2022-01-01", periods=ROWS, freq="min"),
        "load": np.random.default_rng(0).gamma(2, 50, ROWS).round(3),
    }
)
cpu_seconds = partial(best_seconds, repeats=2, clock=time.process_time)
with tempfile.TemporaryDirectory() as folder:
    file = Path(folder) / "trace.csv"
    for spelling in SPELLINGS:
        frame.to_csv(file, index=False, date_format=spelling)
        ours = cpu_seconds(lambda: driftrl.read_trace(file))
        theirs = cpu_seconds(lambda: pd.read_csv(file, parse_dates=["time"]))
        print(f"{spelling}: driftrl takes {ours:.2f} s of CPU time, and pandas {theirs:.2f} s")
        verdicts.at_most("our time over its", ours / theirs, 3)
print(f"The same as a DataFrame: {cpu_seconds(lambda: driftrl.read_trace(frame)):.2f} s")
sys.exit(verdicts.missed)
