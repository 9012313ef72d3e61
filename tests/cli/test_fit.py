import json
from pathlib import Path

import pytest

LOG = "state,action,reward,next_state\n" + "up,run,5,down\ndown,fix,-3,up\n" * 20


@pytest.fixture(autouse=True)
def _log(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)


def test_what_was_inferred_is_said(driftrl):
    assert "--reward-range" not in driftrl("fit log.csv --out a.npz").out
    out = driftrl("fit log.csv --out b.npz --agent ucrl2").out
    for words in ("2 states (up, down)", "--actions", "from -3 to 5", "--reward-range"):
        assert words in out
    assert "gain: 1 a step" in driftrl("inspect a.npz").out


def test_a_trained_agent_is_continued_or_replaced_only_on_request(driftrl):
    def steps():
        return json.loads(driftrl("inspect a --json").out)["steps"]

    driftrl("fit log.csv --out a")
    driftrl("fit log.csv --out b --seed 1")
    assert "already learned" in driftrl("fit log.csv --resume a --out a").err
    Path("log.csv").write_text(LOG + "up,run,4,up\n")
    for options in ("", "--resume b"):
        refusal = driftrl(f"fit log.csv --out a {options}").err
        assert "--resume" in refusal
        assert "--overwrite" in refusal
    assert steps() == 40
    assert "learned 1 rows" in driftrl("fit log.csv --resume a --out a").out
    assert steps() == 41
    Path("log.csv").write_text(LOG)
    assert "Replaced" in driftrl("fit log.csv --out a --overwrite").out
    assert steps() == 40


def test_the_time_and_the_series_can_be_named(driftrl):
    rows = [f"{device},{ms},0,0,1,0" for ms in (0, 5, 10, 30) for device in "ab"]
    Path("log.csv").write_text("\n".join(["device,at,state,action,reward,next_state", *rows]))
    assert "--series" in driftrl("fit log.csv --out a").err
    driftrl("fit log.csv --out a --series b --time at --time-format ms")
    assert json.loads(driftrl("inspect a --json").out)["steps"] == 7


def test_what_is_stated_is_kept(driftrl):
    done = driftrl("fit log.csv --out a --states new,down,up --actions 2 --reward-range -10 10")
    assert "Inferred" not in done.out
    seen = json.loads(driftrl("inspect a --json").out)
    assert seen["state_names"] == ["new", "down", "up"]
    assert seen["reward"] == [[None, None], [None, pytest.approx(-3)], [pytest.approx(5), None]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out ./log.csv", "the log itself"),
        ("--out log.csv --overwrite", "the log itself"),
        ("--out link", "the log itself"),
        ("--out notes.txt", "not an agent file"),
        ("--out a --states 5", "name them all"),
        ("--out a --states up,dawn", "line 3, column 'state': unknown state 'down'"),
        ("--out a --reward-range 0 5", "line 3, column 'reward'"),
    ],
)
def test_a_mistake_changes_no_file(driftrl, options, message):
    Path("notes.txt").write_text("keep")
    Path("link").symlink_to("log.csv")
    done = driftrl(f"fit log.csv {options}")
    assert done.status == 2
    assert message in done.err
    found = {path.name: path.read_text() for path in Path().iterdir()}
    assert found == {"log.csv": LOG, "link": LOG, "notes.txt": "keep"}
