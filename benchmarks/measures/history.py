"""The first release's source beside today's, for measures that run both side by side."""

import io
import subprocess
import tarfile
from pathlib import Path

FIRST_RELEASE = "2b89f9a"
ROOT = Path(__file__).resolve().parents[2]


def both_sources(scratch: str) -> dict[str, Path]:
    """For PYTHONPATH. That release is unpacked from this repository's history into `scratch`."""
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE, "src"], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as packed:
        packed.extractall(scratch)
    return {"then": Path(scratch, "src"), "now": ROOT / "src"}
