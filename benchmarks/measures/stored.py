"""`export` and `report` of 10,000 stored runs, against the time that the first release takes.

Times are CPU time, side by side.
"""

import resource
import sys
import tempfile
from pathlib import Path

from history import both_sources
from timing import Verdicts, best_seconds, command

AGENTS = '[{ name = "q-learning", grid = { epsilon = [0.02, 0.05, 0.1, 0.2] } }, "uniform"]'
SWEEP = f'{{ name = "switching", grid = {{ changes = {list(range(20))} }} }}'
SHAPES = {"one comparison": ('"switching"', 2000), "20 comparisons": (SWEEP, 100)}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_of(line: str, source: Path) -> float:
    return best_seconds(lambda: command(line, PYTHONPATH=str(source)), 2, children_seconds)


verdicts = Verdicts()
with tempfile.TemporaryDirectory() as scratch:
    sources = both_sources(scratch)
    for shape, (env, seeds) in SHAPES.items():
        study = Path(scratch, f"{seeds}.toml")
        study.write_text(f"horizon = 200\nseeds = {seeds}\nenvs = [{env}]\nagents = {AGENTS}\n")
        folders = {side: f"{scratch}/{side}-{seeds}" for side in sources}
        for side, folder in folders.items():
            command(f"run {study} --out {folder} --workers 1", PYTHONPATH=str(sources[side]))
        for line in ("export {0} {0}/runs.csv", "report {0}"):
            then, now = (seconds_of(line.format(folders[x]), sources[x]) for x in sources)
            print(f"{line.split()[0]}, {shape}: {now:.2f} s, against {then:.2f} s")
            verdicts.at_most("their ratio", now / then, 0.5)
sys.exit(verdicts.missed)
