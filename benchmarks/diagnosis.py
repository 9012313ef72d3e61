"""Draw docs/images/diagnosis.png: published VB-UCRL on its own benchmark, beside a calibrated one.

python benchmarks/diagnosis.py
"""

from pathlib import Path

from PIL import Image

import driftrl
from driftrl.evaluation.compare import CALIBRATED_VB_UCRL

AGENTS = {"VB-UCRL as published": "vb-ucrl", "VB-UCRL calibrated": CALIBRATED_VB_UCRL}

results = driftrl.compare("drift", AGENTS, seeds=1, diagnose=True)
figure = driftrl.diagnosis_figure(results, width=6.5)
file = Path(__file__).parents[1] / "docs/images/diagnosis.png"
figure.savefig(file, dpi=110)
# A palette makes the file a third of the size.
Image.open(file).convert("RGB").quantize().save(file, optimize=True)
print(results)
