"""Files that another program holds open."""

import json
import os
import threading
from contextlib import contextmanager

import psutil
import pytest

from notegate import Notegate
from notegate._stores.vault import disk
from notegate._stores.vault.applier import Applier
from support import APPROVE_ALL, call_cli, run_cli, snapshot, write_files
from support.holding import can_hold, held_exclusively, windows_only


@contextmanager
def closed_soon(file, *, last_words=b""):
    def close():
        with file:
            if last_words:
                file.write(last_words)

    timer = threading.Timer(0.3, close)
    timer.start()
    yield
    timer.join()


@can_hold
def test_a_note_that_is_held_exclusively_is_a_conflict_and_keeps_its_id(open_gate, vault):
    gate = open_gate({"n.md": "quokka\n"})
    note_id = gate.read_note("n.md").unwrap().id
    with held_exclusively(vault / "n.md"):
        assert gate.read_note(note_id).code == gate.append_to_note(note_id, "x").code == "conflict"
        assert [note.id for note in gate.list_notes().unwrap().notes] == [note_id]
    assert gate.read_note(note_id).unwrap().body == "quokka\n"
    assert [hit.id for hit in gate.search("quokka").unwrap().hits] == [note_id]


@windows_only
@pytest.mark.parametrize(
    ("op", "args"), [("append_to_note", {"body": "x"}), ("move_note", {"title": "New"}), ("delete_note", {})]
)
def test_a_change_to_an_open_note_is_a_conflict_until_it_is_closed(open_gate, vault, op, args):
    gate = open_gate({"n.md": "text\n", "link.md": "[[n]]"}, policy=APPROVE_ALL)
    before = snapshot(vault)
    file = (vault / "n.md").open("rb")
    assert gate.call(op, {"id": "n.md", **args}).code == "conflict"
    assert snapshot(vault) == before and gate.history().unwrap().changes == []
    with closed_soon(file):
        change = gate.call(op, {"id": "n.md", **args}).unwrap()
    assert snapshot(vault) != before
    gate.undo(change.change_id).unwrap()
    assert snapshot(vault) == before


@windows_only
def test_what_the_holder_writes_while_we_wait_is_kept(open_gate, vault):
    gate = open_gate({"n.md": "one\n"})
    gate.read_note("n.md").unwrap()
    with closed_soon((vault / "n.md").open("ab"), last_words=b"theirs\n"):
        gate.edit_note("n.md", "one", "ours").unwrap()
    assert snapshot(vault) == {"n.md": b"ours\ntheirs\n"}


@windows_only
@pytest.mark.parametrize("name", ["meta.json", ".managed.json"])
def test_a_busy_index_is_kept(open_gate, vault, home, name):
    def found():
        return len(gate.search("wombat", limit=100).unwrap().hits)

    def add_notes(first):  # more than wait in memory, so the index must be written
        write_files(vault, {f"{number}.md": "wombat" for number in range(first, first + 40)})

    gate = open_gate({"a.md": "quokka", "b.md": "quokka"})
    assert found() == 0
    (busy,) = home.rglob(f"keyword-*/{name}")
    segments = set(busy.parent.glob("*.store"))
    add_notes(0)
    write_files(vault, {"b.md": "numbat"})
    with busy.open("rb"):
        assert gate.search("wombat").code == "conflict"
    assert found() == 40
    add_notes(40)
    with closed_soon(busy.open("rb")):
        assert found() == 80
    assert segments and segments <= set(busy.parent.glob("*.store"))
    assert [hit.path for hit in gate.search("quokka").unwrap().hits] == ["a.md"]


@windows_only
def test_a_busy_settings_file_is_a_conflict_and_stays_whole(vault, home):
    assert call_cli("--vault", vault, op="status")["ok"]
    (settings,) = home.glob("projects/*/config.json")
    before = settings.read_bytes()
    with settings.open("rb"):
        refused = run_cli("--vault", vault, "--json", "config", "readOnly", "true")
    assert json.loads(refused.stdout)["error"]["code"] == "conflict"
    assert settings.read_bytes() == before and not list(settings.parent.glob(".*.tmp"))


@windows_only
def test_a_busy_command_runs_once_it_is_closed_and_holds_up_no_other(vault, start_host):
    write_files(vault, {"n.md": ""})
    host = start_host()
    process = psutil.Process(host.process.pid)
    process.suspend()
    busy = host.send("append_to_note", {"id": "n.md", "body": "once"})
    with held_exclusively(host.bridge / f"commands/inbox/{busy}.json"):
        process.resume()
        assert host.call("status")["ok"] and not host.result_path(busy).exists()
    assert host.result(busy)["ok"] and snapshot(vault) == {"n.md": b"once\n"}


@windows_only
def test_a_save_by_rename_in_the_last_instant_becomes_a_conflict_copy(open_gate, vault, monkeypatch):
    gate, rename = open_gate({"n.md": "a\n", ".save": "theirs\n"}), os.rename

    def save_just_after(source, target):
        rename(source, target)
        if source == target:  # Notegate's last look at the note
            os.replace(vault / ".save", vault / "n.md")

    monkeypatch.setattr(os, "rename", save_just_after)
    (copy,) = gate.append_to_note("n.md", "b").unwrap().conflict_copies
    assert snapshot(vault) == {"n.md": b"a\nb\n", copy: b"theirs\n"}


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_swap_that_windows_left_half_done_loses_no_text(vault, monkeypatch, is_swapped):
    class Killed(BaseException):
        pass

    def die(*arguments):
        raise Killed

    def swap_in_steps(staged, target, expected):
        target.write_bytes(b"late\n")
        target.rename(f"{staged}.old")
        if is_swapped:
            staged.rename(target)
        for cleaning_up in ("revert", "discard"):
            patch.setattr(Applier, cleaning_up, die)
        die()

    write_files(vault, {"n.md": "a\n"})
    with Notegate.open(vault=vault) as gate, monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(disk, "replace", swap_in_steps)
        gate.append_to_note("n.md", "b")
    with Notegate.open(vault=vault) as gate:
        assert gate.read_note("n.md").unwrap().body == ("a\nb\n" if is_swapped else "late\n")
    assert sorted(snapshot(vault).values()) == ([b"a\nb\n", b"late\n"] if is_swapped else [b"late\n"])
