"""What the journal keeps through failures and changes of code, with no HTTP in between."""

from functools import partial
from types import SimpleNamespace

import pandas as pd
import pytest
from support.keeping import RULE, START, Kept, crashed
from support.systems import demands, order_up_to, play, sell, shop

from driftrl import Controller, load_controller
from driftrl.core.errors import InputError
from driftrl.service.export import export_log
from driftrl.service.journal import JOURNAL, SNAPSHOT
from driftrl.service.keeper import Job, Keeper, StorageError


@pytest.fixture(autouse=True)
def no_timed_snapshots(monkeypatch):
    monkeypatch.setattr("driftrl.service.keeper.REPLAY_SECONDS", 1e9)


def go_on_alike(*controllers, seed=1):
    first, *others = (play(each, START, demands(60, seed))[1] for each in controllers)
    assert all(each == first for each in others)


def test_a_batch_that_the_rule_breaks_halfway_leaves_no_trace(tmp_path):
    def rule(stock):
        return RULE(stock) if stock != 0.5 else 1 / 0

    kept, unbroken = Kept(tmp_path / "a", rule=rule), Controller(shop(), rule)
    go_on_alike(kept, unbroken)
    good, bad = {"readings": START}, {"readings": {"stock": 0.5}}
    jobs = [Job("decide", [good]), Job("decide", [good, bad], True), Job("decide", [good])]
    first, refused, last = kept.run(jobs)
    assert "ZeroDivisionError" in str(refused)
    assert first + last == [unbroken.decide(START)._asdict() for _ in range(2)]
    go_on_alike(kept, unbroken, Kept(crashed(tmp_path / "a"), rule=rule), seed=2)


def fragile(stock, action, demand):
    return sell(stock, action, demand) if demand < 30 else 1 / 0


def test_a_step_that_raises_loses_nothing_and_can_be_mended(tmp_path):
    kept = Kept(tmp_path / "a", shop(fragile))
    play(kept, START, [*demands(30), {"demand": 40}], plant=sell)
    assert kept.decide(START).id == 31
    assert "ZeroDivisionError" in kept.controller.status().step.failure
    mended = Kept(crashed(tmp_path / "a"))
    assert mended.controller.status().reward == kept.controller.status().reward
    assert mended.decide(START).id == 32


@pytest.mark.parametrize("step", [partial(sell, penalty=1), None], ids=["wrong", "none"])
def test_the_replay_is_exact_with_a_poor_step_function(tmp_path, step):
    kept = Kept(tmp_path / "a", shop(step))
    play(kept, START, demands(50), plant=sell)
    kept.save()
    play(kept, START, [{"demand": 40}, *demands(20)], plant=sell)
    again = Kept(crashed(tmp_path / "a"), shop(step))
    assert again.controller.notes == ()
    first, second = (play(each, START, demands(30, 1), plant=sell)[1] for each in (kept, again))
    assert first == second


def test_a_mistake_in_a_request_costs_no_replay(tmp_path):
    kept = Kept(tmp_path)
    kept.decide(START)
    controller = kept.controller
    with pytest.raises(InputError, match="time"):
        kept.decide(START, time=1)
    assert kept.controller is controller


def test_a_write_that_fails_takes_the_controller_back(tmp_path):
    kept, unbroken = Kept(tmp_path / "a"), Controller(shop(), RULE)
    go_on_alike(kept, unbroken)
    kept.journal._db.execute("PRAGMA max_page_count = 1")
    for _ in range(2):
        jobs = [Job("decide", [{"readings": START}] * size, True) for size in (1, 500)]
        assert [type(each) for each in kept.run(jobs)] == [StorageError] * 2
    assert kept.controller.status() == unbroken.status()
    kept.journal._db.execute("PRAGMA max_page_count = 100000")
    go_on_alike(kept, unbroken, Kept(crashed(tmp_path / "a")), seed=2)


def priced(stock, action, demand, price):
    reward, after = sell(stock, action, demand)
    return reward - price * action, after


@pytest.mark.parametrize(
    ("changes", "rule", "extra"),
    [
        ({}, order_up_to(12), {}),
        ({}, None, {}),
        ({"step": partial(sell, penalty=40)}, RULE, {}),
        ({"actions": range(3)}, lambda: 2, {}),
        ({"step": priced, "signals": ["price"]}, RULE, {"price": 1}),
    ],
    ids=["rule", "no rule", "costs", "fewer actions", "new signal"],
)
def test_changed_code_keeps_what_was_acknowledged(tmp_path, changes, rule, extra):
    kept = Kept(tmp_path / "a")
    play(kept, START, demands(2))
    early = kept.decide(START, unit="north")
    kept.save()
    play(kept, START, demands(100, 1))
    kept.observe(early.id, -1, {"demand": 4}, action=9)
    pending, before = kept.decide({"stock": 0}, key="k"), kept.controller.status()

    changed = Kept(crashed(tmp_path / "a"), shop(**changes), rule)
    after = changed.controller.status()
    assert "taken as recorded" in after.notes[-1]
    for name in "decisions", "observed", "pending", "units", "reward":
        assert getattr(after, name) == getattr(before, name)
    histories = (
        each.controller.forecast(100, unit="").past["demand"].dropna() for each in (kept, changed)
    )
    assert next(histories).tolist() == next(histories).tolist()
    assert changed.controller._loop.outcomes.pending[pending.id].decision == pending
    assert changed.decide({"stock": 0}, key="k") == pending
    changed.close()
    again = Kept(tmp_path / "a2", shop(**changes), rule)
    assert again.observe(pending.id, -8, {"stock": pending.action, "demand": 2})
    play(again, START, [each | extra for each in demands(20)])
    assert again.controller.status().notes == ()


def test_the_folder_stays_bounded_and_still_recovers(tmp_path):
    kept = Kept(tmp_path / "a", most_bytes=60_000)
    unbroken = Controller(shop(), RULE)
    for seed in range(6):
        go_on_alike(kept, unbroken, seed=seed)
        assert kept.journal.size < 90_000
    assert next(kept.journal.after(0)).start > 0
    go_on_alike(unbroken, Kept(crashed(tmp_path / "a")))


def test_files_that_do_not_belong_together_are_refused(tmp_path):
    kept = Kept(tmp_path / "a", most_bytes=0)
    blank = (tmp_path / "a" / SNAPSHOT).read_bytes()
    kept.decide(START)
    kept.run([Job("decide", [{"readings": START}])])
    (crashed(tmp_path / "a") / SNAPSHOT).write_bytes(blank)
    with pytest.raises(InputError, match="does not go on from"):
        Kept(tmp_path / "a2").controller.status()
    (tmp_path / JOURNAL).write_text("notes")
    with pytest.raises(InputError, match="missing"):
        Kept(tmp_path)
    assert (tmp_path / JOURNAL).read_text() == "notes"


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
@pytest.mark.parametrize("is_timed", [False, True])
def test_the_journal_exports_as_a_log(tmp_path, name, is_timed):
    kept, days = Kept(tmp_path / "a"), pd.date_range("2026-01-01", periods=100).astype(str)
    for seed, unit in enumerate(["north", "007"]):
        timing = [{"time": day} if is_timed else {} for day in days]
        options = [each | {"unit": unit} for each in timing].__getitem__
        play(kept, START, demands(100, seed), options=options)
    assert "--unit unit" in export_log(tmp_path / "a", tmp_path / name, False)[1]
    fresh = Controller(shop(), RULE)
    verdict = fresh.evaluate(tmp_path / name, unit="unit")
    assert (verdict.rival, verdict.answer) == (
        "the log",
        "cannot tell",
    )  # A like controller made it.
    assert fresh.fit(tmp_path / name, unit="unit").rows == 200
    assert fresh.status().step.matched == 1
    if is_timed:
        assert kept.controller.fit(tmp_path / name, unit="unit").known == 200


def test_decisions_with_times_in_words_are_taken_over_by_changed_code(tmp_path):
    def kept(folder, rule):
        return Keeper(Controller(shop(), rule, period="24h"), folder, 2**30)

    request = {"readings": START, "time": "2026-03-01T00:00:00"}
    first = kept(tmp_path / "a", RULE)
    first.run([Job("decide", [request], True, None)])
    changed = kept(crashed(tmp_path / "a"), order_up_to(3))
    assert "taken as recorded" in changed.controller.status().notes[-1]


@pytest.mark.parametrize(
    "times",
    [
        ["25T01:00+02:00", "25T02:00+02:00", "25T02:00+01:00", "25T03:00+01:00"],
        ["24T00:00+02:00", "25T00:00+02:00", "26T00:00+01:00", "27T00:00+01:00"],
    ],
)
def test_an_export_loses_no_row_when_the_clocks_go_back(tmp_path, times):
    kept = Kept(tmp_path / "state")
    for time in times:
        kept.observe(kept.decide(START, time=f"2026-10-{time}").id, -1, {"demand": 4})
    export_log(tmp_path / "state", tmp_path / "a.csv", False)
    assert Controller(shop()).fit(tmp_path / "a.csv").rows == 4


def test_an_input_that_has_been_renamed_keeps_its_name_in_an_export(tmp_path):
    kept = Kept(tmp_path / "state")
    play(kept, START, demands(3))
    kept.close()
    renamed = shop(lambda stock, action, orders: sell(stock, action, orders), inputs=["orders"])
    Kept(tmp_path / "state", renamed).close()
    export_log(tmp_path / "state", tmp_path / "a.csv", False)
    assert (tmp_path / "a.csv").read_text().startswith("stock,action,reward,next_stock,demand\n")


def test_decisions_with_no_time_are_exported_at_the_usual_pace(tmp_path):
    kept = Kept(tmp_path / "state")
    for unit, hour in ("a", 1), ("a", 2), ("b", None), ("a", None), ("a", None), ("b", None):
        kept.decide(START, unit=unit, time=hour and f"2026-01-01T0{hour}:00")
    assert "usual pace: 4." in export_log(tmp_path / "state", tmp_path / "a.csv", False)[2]
    rows = (tmp_path / "a.csv").read_text().splitlines()[1:]
    assert [int(row[11:13]) for row in rows] == [1, 2, 2, 3, 4, 3]
    assert Controller(shop()).fit(tmp_path / "a.csv", unit="unit").rows == 6


def test_an_export_has_what_was_really_done(tmp_path, driftrl):
    kept = Kept(tmp_path / "state")
    kept.observe(kept.decide(START, unit="=1+1").id, -2, {"stock": 4, "demand": 3}, action=2)
    kept.decide({"stock": 17}, allowed=[1])
    assert "apostrophe" in driftrl("export state log.csv").out
    assert (tmp_path / "log.csv").read_text().splitlines() == [
        "unit,stock,action,reward,next_stock,demand",
        "'=1+1,5,2,-2.0,4.0,3.0",
        "unnamed,17,1,,,",
    ]
    assert "--overwrite" in driftrl("export state log.csv").err


def test_a_key_on_a_request_that_was_known_by_its_time_keeps_its_answer(tmp_path):
    kept = Kept(tmp_path / "a")
    first = kept.decide(START, time="2026-01-01")
    assert kept.decide(START, time="2026-01-01", key="k") == first
    kept.observe(first.id, -1, {"demand": 4})
    for each in kept, Kept(crashed(tmp_path / "a")):
        assert each.decide(START, time="2026-01-01", key="k") == first


def with_penalty():
    return shop(
        lambda stock, action, demand, fine: sell(stock, action, demand, fine), settings={"fine": 4}
    )


@pytest.mark.parametrize("is_saved_between", [False, True])
def test_changes_survive_a_kill_in_their_places(tmp_path, is_saved_between):
    kept, unbroken = Kept(tmp_path / "a", with_penalty()), Controller(with_penalty(), RULE)
    changes = [
        ("pause", {}),
        ("configure", {"settings": {"fine": 30}}),
        ("resume", {"unit": ""}),
        ("clear_accounts", {}),
        ("configure", {"settings": {"fine": 1}, "unit": ""}),
    ]
    for seed, (kind, item) in enumerate(changes):
        for each in kept, unbroken:
            play(each, START, demands(15, seed), plant=sell)
        kept.ask(kind, item)
        getattr(unbroken, kind)(**item)
        if is_saved_between and kind == "configure":
            kept.save()
    again = Kept(crashed(tmp_path / "a"), with_penalty())
    assert again.controller.status(unit="") == unbroken.status(unit="")
    first, second = (play(x, START, demands(30), plant=sell)[1] for x in (again, unbroken))
    assert first == second
    assert [x.kind for x in again.journal.latest_changes(9)] == [x for x, _ in changes[::-1]]
    assert "Settings have been changed" in export_log(tmp_path / "a", tmp_path / "a.csv", False)[1]


def test_a_pause_outlasts_a_change_of_code_and_reaches_the_snapshot(tmp_path):
    kept = Kept(tmp_path / "a", with_penalty())
    play(kept, START, demands(3), plant=sell)
    kept.ask("configure", {"settings": {"fine": 9}})
    kept.ask("pause", {})
    assert Kept(crashed(tmp_path / "a"), rule=order_up_to(3)).controller.status().paused
    kept.save()
    kept.ask("resume", {})
    kept.close()
    assert not load_controller(tmp_path / "a" / SNAPSHOT, kept.system, RULE).status().paused


def test_a_pause_that_is_sent_again_with_its_key_does_not_undo_a_resume(tmp_path):
    kept = Kept(tmp_path)
    first = kept.ask("pause", {}, key="k")
    kept.ask("resume", {})
    assert kept.ask("pause", {}, key="k") == first
    assert not kept.controller.status().paused


def test_on_macos_a_snapshot_is_flushed_from_the_drives_cache(tmp_path, monkeypatch):
    fcntl, flushed = pytest.importorskip("fcntl"), []
    controller = Controller(shop())
    controller.save(tmp_path / "first.npz")
    monkeypatch.setattr("driftrl.io.atomic.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: flushed.append(command))
    controller.save(tmp_path / SNAPSHOT)
    assert flushed == [51, 51]  # the file, and its folder


def test_a_snapshot_from_before_the_first_outcomes_opens(tmp_path):
    kept = Kept(tmp_path / "a")
    for hour in range(3):
        last = [kept.decide(START, unit=unit, time=3600 * hour) for unit in "ab"][-1]
        if not hour:
            kept.observe(last.id, -1, {"demand": 3})
    kept.save()
    assert Kept(crashed(tmp_path / "a")).controller.status() == kept.controller.status()
