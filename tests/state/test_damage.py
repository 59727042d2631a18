"""A damaged database: a clear error, a doctor that runs, and a way back."""

import json
import os
import sys

import pytest

from notegate import Notegate
from support import call_cli, run_cli, snapshot, write_files

DAMAGE = {
    "cut short": lambda path: os.truncate(path, 5000),
    "emptied": lambda path: os.truncate(path, 0),
    "overwritten": lambda path: path.write_bytes(b"not a database" * 1000),
    "deleted": os.unlink,
    "spoilt inside a row": lambda path: path.write_bytes(path.read_bytes().replace(b'"root":', b'"root"?')),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_projects_own_copy_brings_history_and_sources_back(vault, home, damage):
    write_files(vault, {"n.md": "a\n"})
    with Notegate.open(vault=vault) as gate:
        source = gate.add_source_ref(title="Kept").unwrap()
        change = gate.append_to_note("n.md", "b").unwrap()
    DAMAGE[damage](next(home.rglob("state.db")))
    refused = run_cli("--vault", vault, "append", "n.md", "c")
    assert "notegate doctor" in refused.stderr and "Traceback" not in refused.stderr
    doctor = run_cli("--vault", vault, "doctor")
    assert doctor.returncode == 1 and "`notegate repair`" in doctor.stdout
    assert run_cli("--vault", vault, "repair").returncode == 0
    with Notegate.open(vault=vault) as gate:
        assert gate.get_source(source.id).unwrap().title == "Kept"
        assert gate.undo(change.change_id).ok and snapshot(vault) == {"n.md": b"a\n"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not let an open database be deleted")
@pytest.mark.parametrize("damage", ["deleted", "cut short"])
def test_no_write_is_acknowledged_once_the_database_is_lost_under_a_server(vault, home, damage):
    write_files(vault, {"n.md": "a\n"})
    with Notegate.open(vault=vault) as gate:
        change = gate.append_to_note("n.md", "b").unwrap()
    with Notegate.open(vault=vault) as gate:
        gate.status().unwrap()
        DAMAGE[damage](next(home.rglob("state.db")))
        assert gate.append_to_note("n.md", "c").code == "unavailable"
    assert snapshot(vault) == {"n.md": b"a\nb\n"} and run_cli("--vault", vault, "repair").returncode == 0
    assert call_cli("--vault", vault, op="undo", changeId=change.change_id)["ok"]


def test_without_a_copy_the_owner_can_start_afresh_and_a_sound_project_is_left_alone(vault, home):
    write_files(vault, {"n.md": "a\n"})
    call_cli("--vault", vault, op="append_to_note", id="n.md", body="b")
    assert json.loads(run_cli("--json", "repair", "--afresh").stdout)["result"] == {"repaired": False}
    for name in ("state.db", "state.copy"):
        os.truncate(next(home.rglob(name)), 5000)
    assert "--afresh" in run_cli("repair").stderr and "notegate private" in run_cli("repair", "--afresh").stdout
    assert call_cli(op="read_note", id="n.md")["result"]["body"] == "a\nb\n"
    assert len(list((home / "replaced").rglob("state.db"))) == 1


def test_a_damaged_profile_allows_nothing_and_its_file_is_named(vault, home):
    run_cli("--vault", vault, "profile", "set", "default", "--preset", "read-only")
    os.truncate(next(home.rglob("default.json")), 0)
    assert run_cli("ls").returncode == 1 and "profiles/default.json" in run_cli("doctor").stderr
