"""The README works outside the checkout, in a new environment. These tests download packages."""

import shlex
import sys
import venv

import pytest
from support.pages import README, ROOT, code_of, run, run_python_of


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT, folder=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_readme_runs_once_installed(source, tmp_path):
    requirement, programs = source(tmp_path), tmp_path / "env/bin"
    venv.create(programs.parent, with_pip=True)
    pins = "--constraint", ROOT / "constraints.txt"
    run(programs / "pip", "install", *pins, requirement, folder=tmp_path)
    run_python_of(README, programs / "python", tmp_path)
    lines = [shlex.split(line, comments=True) for line in code_of(README, "sh").splitlines()]
    commands = [words[1:] for words in lines if words[:1] == ["driftrl"]]
    assert commands
    for arguments in commands:
        assert run(programs / "driftrl", *arguments, folder=tmp_path)
    # The papers' studies are the only files in the package that are not code.
    find_study = "import driftrl; driftrl.paper_study('vb-ucrl'); print(driftrl.__file__)"
    assert run(programs / "python", "-c", find_study, folder=tmp_path).startswith(str(tmp_path))
