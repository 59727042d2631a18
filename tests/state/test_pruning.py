"""Old data goes without a write, and a wrong clock costs nothing."""

import time

import pytest

from notegate import Notegate
from support import APPROVE_ALL, rule, snapshot, write_files

FILES = {f"{number}.md": "text" for number in range(8)}


@pytest.fixture
def set_day(monkeypatch):
    now = time.time
    return lambda day: monkeypatch.setattr(time, "time", lambda: now() + day * 86400)


@pytest.mark.parametrize("days", [[365], [40], [365, 366, 367, 372], [365, 730]], ids=str)
def test_a_clock_that_was_ahead_loses_nothing_and_jams_nothing(open_gate, vault, home, set_day, days):
    gate, careful = open_gate(FILES, policy=APPROVE_ALL), open_gate(policy={"*": [rule("ask")]})
    deletion, question = gate.delete_note("0.md").unwrap(), careful.delete_note("7.md")
    (log,), tools = home.rglob("*.jsonl"), open_gate().tools
    for day in days:
        set_day(day)
        for number in range(1, 6):
            tools.edit_note(f"{number}.md", old="text", new="").unwrap()
        write_files(vault, {path: "text" for path in FILES if path != "0.md"})
        assert careful.delete_note("6.md").code == "approval_required"
    set_day(0)
    assert tools.edit_note("6.md", old="text", new="").ok
    assert careful.delete_note("7.md") == question and log.exists()
    assert gate.undo(deletion.change_id).ok and (vault / "0.md").read_bytes() == b"text"


def test_what_was_deleted_while_the_clock_was_behind_is_kept_for_the_whole_time(open_gate, vault, set_day):
    gate = open_gate(FILES, policy=APPROVE_ALL)
    gate.status().unwrap()
    set_day(-365)
    deletion = gate.delete_note("0.md").unwrap()
    for day in (0, 1, 2, 10, 20, 29, 31):
        set_day(day)
        gate.status().unwrap()
        assert (vault / ".trash/0.md").exists() == gate.undo(deletion.change_id, dry_run=True).ok == (day < 30)


@pytest.mark.parametrize("reopens", [True, False], ids=["commands", "a server"])
def test_reads_alone_prune_the_logs_the_trash_and_the_journal(open_gate, vault, home, set_day, reopens):
    gate = open_gate(FILES, policy=APPROVE_ALL)
    deletion = gate.delete_note("0.md").unwrap()
    for day in range(10, 121, 10):
        set_day(day)
        with Notegate.open(vault=vault) if reopens else gate.restrict() as reader:
            reader.read_note("1.md").unwrap()
    assert ".trash/0.md" not in snapshot(vault) and len(list(home.rglob("*.jsonl"))) == 4
    assert gate.undo(deletion.change_id).code == "not_found"
