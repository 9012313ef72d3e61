"""Draw docs/diagnosis.png: published VB-UCRL on its own benchmark, beside a calibrated one.

python benchmarks/diagnosis.py
"""

from pathlib import Path

import driftrl
from driftrl.evaluation.compare import CALIBRATED_VB_UCRL

AGENTS = {"VB-UCRL as published": "vb-ucrl", "VB-UCRL calibrated": CALIBRATED_VB_UCRL}

results = driftrl.compare("drift", AGENTS, seeds=1, diagnose=True)
figure = driftrl.diagnosis_figure(results, width=6.5)
figure.savefig(Path(__file__).parents[1] / "docs/diagnosis.png", dpi=100)
print(results)
