"""The README, the tutorials and the service work outside the checkout. This downloads packages.

One new environment takes driftrl from a wheel and then from git. Its dependencies and its compile
cache stay, and the cache serves only code that has the same digest.
"""

import shlex
import sys
import venv

from support.pages import README, ROOT, code_of, run, run_python_of
from support.serving import ask, server

GUIDE = ROOT / "docs/guides/service.md"
LIVE_AGENT = """
import driftrl
agent = driftrl.make_agent(n_states=8, n_actions=4, reward_range=(-10, 0))
for step in range(3000):
    agent.observe(step % 8, agent.act(step % 8), -(step % 3), (step + 1) % 8)
agent.save("agent.npz")
print(driftrl.load_agent("agent.npz").inspect())
"""


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT, folder=folder)
    return next(folder.glob("*.whl")).as_uri()


def compiled_in(cache):
    return {file: file.stat().st_mtime_ns for file in cache.rglob("*.nb?")}


def run_page(page, programs, folder):
    folder.mkdir()
    run_python_of(page, programs / "python", folder)


def serve_the_guide(programs, folder):
    run_page(GUIDE, programs, folder)
    options = {"program": [programs / "driftrl"], "PYTHONPATH": ""}
    with server(folder, "shop:controller", **options) as running:
        decision = ask(running, "/decide", {"readings": {"stock": 3}}).json
    with server(folder, "shop:controller", **options) as running:
        report = {"id": decision["id"], "reward": -4, "readings": {"stock": 10, "demand": 4}}
        assert ask(running, "/observe", report).json == {"counted": True}
        assert "is in control" in ask(running, "/").text
        running.process.terminate()
        running.process.wait()
    assert "1 observed" in run(
        programs / "driftrl", "inspect", "state/controller.npz", folder=folder
    )
    run(programs / "driftrl", "export", "state", "journal.csv", folder=folder)


def run_the_daily_job(programs, folder):
    run_page(page := ROOT / "docs/guides/shop.md", programs, folder)
    _, *arguments = shlex.split(code_of(page, "sh"))
    assert "Wrote 3 decisions" in run(programs / "driftrl", *arguments, folder=folder)


def follow_the_readme(programs, folder):
    run_page(README, programs, folder)
    lines = [shlex.split(line, comments=True) for line in code_of(README, "sh").splitlines()]
    commands = [words[1:] for words in lines if words[:1] == ["driftrl"] and words[1] != "serve"]
    assert commands
    for arguments in commands:
        assert run(programs / "driftrl", *arguments, folder=folder)
    # The papers' studies are files in the package that are not code.
    find_study = "import driftrl; driftrl.paper_study('vb-ucrl'); print(driftrl.__file__)"
    assert run(programs / "python", "-c", find_study, folder=folder).startswith(
        str(programs.parent)
    )


def test_it_runs_once_installed(tmp_path, monkeypatch):
    programs, cache = tmp_path / "env/bin", tmp_path / "cache"
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache))
    venv.create(programs.parent)
    pip = sys.executable, "-m", "pip", "--python", programs / "python"
    sources = {"wheel": wheel(tmp_path)}
    if (ROOT / ".git").exists():
        # After a name with an extra, pip refuses this kind of URL unless it has a host.
        sources["git"] = ROOT.as_uri().replace("file://", "git+file://localhost", 1)
    for name, source in sources.items():
        (folder := tmp_path / name).mkdir()
        pins = "--constraint", ROOT / "constraints.txt"
        run(*pip, "uninstall", "--yes", "driftrl", folder=folder)
        run(*pip, "install", "--no-compile", *pins, f"driftrl[serve] @ {source}", folder=folder)

        run(programs / "driftrl", "compile", folder=folder)
        ahead = compiled_in(cache)
        assert ahead
        run_page(ROOT / "docs/tutorials/controller.md", programs, folder / "controller")
        run_page(ROOT / "docs/tutorials/home.md", programs, folder / "home")
        run_the_daily_job(programs, folder / "shop")
        serve_the_guide(programs, folder / "service")
        run(programs / "python", "-c", LIVE_AGENT, folder=folder)
        run(programs / "driftrl", "compare", "--seeds", "2", folder=folder)
        assert compiled_in(cache) == ahead

        run_page(ROOT / "docs/tutorials/paper.md", programs, folder / "paper")
        follow_the_readme(programs, folder / "readme")
