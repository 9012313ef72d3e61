"""`fit` on a log of a million rows, against the time that the learner spends on those rows."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import duckdb
import numpy as np
import pandas as pd
from timing import Verdicts

import driftrl

ROWS, STATES, ACTIONS = 1_000_000, 10, 3


def cpu_seconds(log: Path) -> tuple[float, float]:
    """Of the whole call, and of the learner within it."""
    replay, learning = driftrl.Agent._replay, []

    def timed_replay(*arguments: Any) -> None:
        began = time.process_time()
        replay(*arguments)
        learning.append(time.process_time() - began)

    with patch.object(driftrl.Agent, "_replay", timed_replay):
        began = time.process_time()
        driftrl.fit(log, n_states=STATES, n_actions=ACTIONS, reward_range=(0, 1))
        return time.process_time() - began, sum(learning)


rng = np.random.default_rng(0)
states = rng.integers(STATES, size=ROWS + 1)
numbered = pd.DataFrame(
    {
        "state": states[:-1],
        "action": rng.integers(ACTIONS, size=ROWS),
        "reward": rng.random(ROWS).round(3),
        "next_state": states[1:],
    }
)
timed = numbered.assign(time=pd.date_range("2022-01-01", periods=ROWS, freq="min"))
words = {name: "a" + timed[name].astype(str) for name in ("state", "action", "next_state")}
LOGS = {
    "numbers.csv": numbered,
    "numbers.parquet": numbered,
    "times.csv": timed,
    "times.parquet": timed,
    "words.csv": timed.assign(**words),
    "words.parquet": timed.assign(**words),
    "month_first.csv": timed.assign(time=timed["time"].dt.strftime("%m/%d/%Y %H:%M")),
}

verdicts = Verdicts()
with tempfile.TemporaryDirectory() as folder:
    for name, frame in LOGS.items():
        file, rows = Path(folder) / name, duckdb.from_df(frame)
        (rows.write_csv if file.suffix == ".csv" else rows.write_parquet)(str(file))
        whole, learner = min(cpu_seconds(file) for _ in range(2))
        print(f"{name}: fit takes {whole:.2f} s of CPU time, and its learner {learner:.2f} s")
        verdicts.at_most("the whole over the learner", whole / learner, 1.5)
sys.exit(verdicts.missed)
