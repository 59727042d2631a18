import json
import os
import random
import shutil
import sqlite3
import stat
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from notegate import Notegate
from notegate._cli import main
from support import APPROVE_ALL, snapshot, write_files
from support.mcp import agent
from support.pdfs import column, make_pdf

MANIFEST = "notegate-backup.json"


@pytest.fixture
def folder(notegate, vault, home):
    """A project with a renamed note, some history, a profile and a token."""
    write_files(vault, {"Work/Draft.md": "plan\n", "Health/Rash.md": "rash"})
    notegate("init", "--vault", vault, "--private", "Health")
    notegate("mv", "Work/Draft.md", "Plan")
    notegate("append", "Work/Plan.md", "first")
    notegate("profile", "set", "reader", "--preset", "read-only")
    notegate("profile", "token", "reader")
    return next((home / "projects").iterdir())


@pytest.fixture
def backup(notegate, folder):
    return Path(notegate("backup")["path"])


@pytest.fixture
def elsewhere(monkeypatch, tmp_path):
    def moved():
        monkeypatch.setenv("NOTEGATE_HOME", str(tmp_path / "other-home"))
        return tmp_path / "other-home"

    return moved


def rewritten(backup, files=None, **manifest):
    with zipfile.ZipFile(backup) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    facts = json.loads(contents[MANIFEST])
    facts["files"] = list({*facts["files"], *(files or {})})
    contents |= {f"project/{name}": data for name, data in (files or {}).items()}
    with zipfile.ZipFile(backup, "w") as archive:
        for name, data in {**contents, MANIFEST: json.dumps(facts | manifest)}.items():
            if data is not None:
                archive.writestr(name, data)
    return backup


def test_it_holds_whatever_is_durable_and_no_token(notegate, folder):
    notegate("search", "plan")
    write_files(folder, {"later/feature/.aiignore": "x"})
    file = notegate("backup", "one.zip")["path"]
    with zipfile.ZipFile(file) as archive:
        names = {name.removeprefix("project/").split("/")[0] for name in archive.namelist()}
    assert names == {MANIFEST, "config.json", "state.db", "profiles", "decisions", "later"}
    assert os.name == "nt" or stat.S_IMODE(os.stat(file).st_mode) == 0o600
    notegate("backup", "one.zip", fails="conflict")
    notegate("backup", "missing/one.zip", fails="bad_argument")
    notegate("backup", folder, fails="bad_argument")
    notegate("backup", "--profile", "reader", fails="rejected")


def test_on_another_computer_ids_history_profiles_and_privacy_return(notegate, backup, vault, user, elsewhere):
    note, [change, _] = notegate("cat", "Work/Plan.md"), notegate("call", "history")["changes"]
    moved = shutil.copytree(vault, user / "Notes", ignore=shutil.ignore_patterns(".*"))
    shutil.rmtree(vault)
    elsewhere()
    assert "--vault" in notegate("restore", backup, fails="not_found")["hint"]
    notegate("restore", backup, "--vault", moved)
    assert notegate("--vault", moved, "cat", note["id"])["body"] == note["body"]
    notegate("cat", "Health/Rash.md", fails="not_found")
    notegate("--profile", "reader", "append", note["id"], "x", fails="rejected")
    notegate("undo", change["changeId"])
    assert (moved / "Work/Plan.md").read_text() == "plan\n"
    assert notegate("restore", backup, "--yes")["vault"] == str(moved)
    assert len(notegate("projects")["projects"]) == 1


def test_what_is_replaced_is_set_aside_and_can_come_back(notegate, backup, vault):
    notegate("append", "Work/Plan.md", "second")
    token, notes = notegate("profile", "token", "reader"), snapshot(vault)
    notegate("restore", backup, fails="conflict")
    assert len(notegate("call", "history")["changes"]) == 3
    [aside] = notegate("restore", backup, "--yes")["setAside"]
    assert len(notegate("call", "history")["changes"]) == 2
    assert notegate("profile", "token", "reader") == token and snapshot(vault) == notes
    notegate("restore", aside, "--yes")
    assert len(notegate("call", "history")["changes"]) == 3


def test_a_restore_gives_agents_nothing_that_was_taken_away_since(notegate, open_gate, vault, home):
    gate = open_gate({"Diary/Monday.md": "hushed", "Plan.md": "plan"})
    source = gate.add_source_ref(title="On rashes", folder="Health").unwrap()
    backup, (folder,) = notegate("backup")["path"], (home / "projects").iterdir()
    write_files(
        folder, {"library/.aiignore": "Health/\n", "profiles/default.json": '{"allow": ["NotesRead", "Sources"]}'}
    )
    write_files(vault, {".aiignore": "Diary/\n"})
    gate.list_notes().unwrap()
    (vault / "Diary").rename(vault / "Journal")
    gate.list_notes().unwrap()
    gate.close()
    notegate("restore", backup, "--yes")
    gate = open_gate()
    assert gate.read_note("Journal/Monday.md").code == gate.get_source(source.id).code == "not_found"
    assert gate.read_note("Plan.md").ok and gate.append_to_note("Plan.md", "x").code == "rejected"


def test_it_replaces_a_project_made_meanwhile_and_says_if_the_vault_looks_wrong(notegate, backup, user, elsewhere):
    elsewhere()
    write_files(user, {"Other/a.md": ""})
    notegate("init", "--vault", "Other")
    notices = " ".join(notegate("restore", backup, "--vault", "Other", "--yes")["notices"])
    assert "Only 0 of the backup's 2 notes" in notices and "`notegate connect` again" in notices
    assert len(notegate("projects")["projects"]) == 1


@pytest.mark.parametrize("name", ["state.db", "config.json"])
def test_a_damaged_project_is_mended(notegate, backup, folder, name):
    (folder / name).write_bytes(b"damaged" * 1000)
    [aside] = notegate("restore", backup, "--yes")["setAside"]
    assert len(notegate("call", "history")["changes"]) == 2 and Path(aside, name).read_bytes() == b"damaged" * 1000


def test_a_project_in_use_is_not_replaced(notegate, backup, start_host):
    with agent():
        assert "in use" in notegate("restore", backup, "--yes", fails="unavailable")["message"]
    host = start_host()
    notegate("restore", backup, "--yes", fails="unavailable")
    assert host.call("append_to_note", id="Work/Plan.md", body="still served")["ok"]


def test_an_approval_that_was_used_does_not_come_back(notegate, folder):
    notegate("approvals", "approve", notegate("rm", "Work/Plan.md", fails="approval_required")["approvalId"])
    file = notegate("backup")["path"]
    notegate("undelete", notegate("rm", "Work/Plan.md")["id"])
    notegate("restore", file, "--yes")
    notegate("rm", "Work/Plan.md", fails="approval_required")


def test_backups_taken_during_writes_are_each_of_one_moment(notegate, folder, vault, start_host, elsewhere):
    host, stop, acknowledged = start_host(), threading.Event(), []

    def keep_writing():
        while not stop.is_set():
            acknowledged.append(host.call("append_to_note", id="Work/Plan.md", body="line")["result"]["changeId"])

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        backups = [(list(acknowledged), notegate("backup", f"{number}.zip")["path"]) for number in range(8)]
    finally:
        stop.set()
        writer.join()
    notes = snapshot(vault)
    elsewhere()
    for earlier, file in backups:
        notegate("restore", file, "--yes")
        with Notegate.open(vault=vault) as gate:
            kept = [change.change_id for change in gate.history(limit=1000).unwrap().changes][::-1][2:]
        assert kept == acknowledged[: len(kept)] and len(kept) >= len(earlier)
    assert snapshot(vault) == notes


def test_a_write_that_was_under_way_is_not_replayed(notegate, folder, vault, start_host, elsewhere):
    start_host()
    with closing(sqlite3.connect(folder / "state.db")) as database, database:
        database.execute("UPDATE changes SET state = 'reverting' WHERE sequence = 2")
    with zipfile.ZipFile(notegate("backup")["path"]) as archive:
        copy = archive.extract("project/state.db")
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("SELECT state FROM changes").fetchall() == [("done",)]


UNSAFE = ["../x", "/x", "a/../../x", "C:x", "a\\..\\x", "tokens/a.token", "Tokens/a.token", "state.db-wal", "a/", "nul"]


@pytest.mark.parametrize("files", [{name: b"x"} for name in UNSAFE] + [{"state.db/x": b""}, {"STATE.DB": b""}], ids=str)
def test_unsafe_paths_are_refused(notegate, backup, tmp_path, files):
    rewritten(backup, files)
    before = snapshot(tmp_path)
    notegate("restore", backup, "--yes", fails="bad_argument")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("changes", "code", "said"),
    [
        ({"format": 2}, "unsupported", "newer"),
        ({"version": "99.0.0"}, "unsupported", "newer"),
        ({"format": "one"}, "bad_argument", "damaged"),
        ({"files": {"profiles/reader.json": None}}, "bad_argument", "damaged"),
        ({"files": {"state.db": b"text" * 2000}}, "bad_argument", "damaged"),
        ({"files": {"state.db": b""}}, "bad_argument", "damaged"),
        ({"files": {"config.json": b"{"}}, "bad_argument", "damaged"),
    ],
)
def test_a_backup_that_cannot_be_used_changes_nothing(notegate, backup, home, changes, code, said):
    before = snapshot(home)
    assert said in notegate("restore", rewritten(backup, **changes), "--yes", fails=code)["message"]
    assert snapshot(home) == before


def test_newer_tables_are_refused(notegate, backup, folder):
    with closing(sqlite3.connect(folder / "state.db")) as database, database:
        database.execute("UPDATE schema_versions SET version = 99 WHERE part = 'vault'")
    rewritten(backup, {"state.db": (folder / "state.db").read_bytes()})
    notegate("restore", backup, "--yes", fails="unsupported")


def test_no_flipped_bit_or_cut_gives_a_wrong_project(backup, folder, elsewhere, capsys):
    home, whole, chance = elsewhere(), backup.read_bytes(), random.Random(9)
    for attempt in range(150):
        data, place = bytearray(whole), chance.randrange(len(whole) - 500 * (attempt % 2), len(whole) + 1) - 1
        place = place if attempt % 2 else chance.randrange(len(whole))
        data[place] ^= 1 << chance.randrange(8)
        backup.write_bytes(data if attempt % 10 else whole[:place])
        capsys.readouterr()
        if main(["--json", "restore", str(backup)]) == 0:  # the bit was in a date or the like
            assert snapshot(home / "projects" / folder.name / "profiles") == snapshot(folder / "profiles")
            shutil.rmtree(home)
        else:
            assert json.loads(capsys.readouterr().out)["error"]["code"] in ("bad_argument", "too_large")
            assert not snapshot(home)


def test_the_source_library_survives(notegate, folder, vault, user, elsewhere):
    def call(operation, **arguments):
        return notegate("--yes", "call", operation, "--input", json.dumps(arguments))

    def library():
        sources = call("list_sources")["sources"]
        return (
            sources,
            call("get_source_text", id=pdf),
            call("list_source_anchors", id=pdf),
            notegate("search", "ferry"),
        )

    write_files(user, {"a.pdf": make_pdf([column(["The ferry leaves at dawn from the northern quay."] * 9)])})
    pdf = call("add_source_pdf", path="a.pdf", folder="Boats")["id"]
    call("create_anchor", id=pdf, quote="leaves at dawn", note="when")
    call("set_source_tags", id=pdf, add=["sea"])
    hidden = call("add_source_ref", kind="reference", title="Secret")["id"]
    call("move_source", id=hidden, toFolder="Private")
    write_files(folder, {"library/.aiignore": "Private/\n"})
    before, file = library(), notegate("backup")["path"]
    home = elsewhere()
    notegate("restore", file)
    assert library() == before and [source["id"] for source in before[0]] == [pdf] and before[3]["hits"]
    assert [path.read_bytes() for path in home.rglob("*.pdf")] == [(user / "a.pdf").read_bytes()]


def test_a_restore_keeps_what_the_library_has_held_since(notegate, open_gate, home):
    gate = open_gate({"Plan.md": "plan"}, policy=APPROVE_ALL)
    source = gate.add_source_ref(title="On rashes", folder="Health").unwrap()
    backup, (folder,) = notegate("backup")["path"], (home / "projects").iterdir()
    change = gate.edit_source_metadata(source.id, {"title": "Hushed"}).unwrap()
    write_files(folder, {"library/.aiignore": "Hushed\n"})
    assert gate.get_source(source.id).code == "not_found"
    notegate("undo", change.change_id)
    assert gate.get_source(source.id).code == "not_found"
    gate.close()
    notegate("restore", backup, "--yes")
    assert open_gate().get_source(source.id).code == "not_found"


def test_a_misnamed_ignore_file_counts_in_init_and_comes_back_with_a_restore(notegate, vault):
    write_files(vault, {".aiignore.txt": "Health/\n", "Health/Rash.md": "rash", "Plan.md": "plan"})
    notegate("init", "--vault", vault, "--private", "Health")
    assert not (vault / ".aiignore").exists()
    backup = notegate("backup")["path"]
    (vault / ".aiignore.txt").unlink()
    notegate("restore", backup, "--yes")
    assert (vault / ".aiignore").read_text() == "Health/\n"
