"""What the release stored goes on working."""

import json
import os
import shutil
import time

import httpx2
import pytest
from filelock import FileLock
from mcp.client.streamable_http import streamable_http_client

from notegate import Notegate
from release import as_released, assert_same_answers, scenes, unpack
from support import APPROVE_ALL, every_row, run_cli, snapshot, wait_for, write_files
from support.library import ended
from support.mcp import connected


@pytest.fixture
def facts(tmp_path, vault):
    """The project with every kind of stored thing. Its waiting job is kept waiting, as it was for the recording."""
    project, recorded = unpack("whole", tmp_path)
    with FileLock(project / "jobs.lock"):
        yield recorded


def printed(vault, *command):
    done = run_cli("--vault", vault, "--json", *command)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["result"]


def encoded(files):
    return {path: text.encode() for path, text in files.items()}


def undo_everything(gate):
    changes = every_row(gate.history, "changes")
    for change in changes:
        undone = gate.undo(change.change_id)
        assert undone.ok, (change, undone)
    return {change.operation for change in changes}


def assert_as_at_first(gate, vault, first):
    # An undo destroys nothing: a note that was made goes to the trash.
    assert {path: data for path, data in snapshot(vault).items() if not path.startswith(".trash/")} == encoded(first)
    library = gate.list_sources().unwrap()
    assert (library.sources, library.folders) == ([], [])


def test_it_gives_the_same_answers_and_changes_no_file(facts, open_gate, vault):
    before = snapshot(vault)
    assert_same_answers(open_gate(policy=APPROVE_ALL), facts["answers"])
    for each in facts["printed"]:
        assert as_released(printed(vault, *each["command"]), each["result"]) == each["result"]
    assert snapshot(vault) == before


def test_every_change_is_undone_back_to_the_first_bytes(facts, open_gate, vault):
    gate = open_gate(policy=APPROVE_ALL)
    assert len(undo_everything(gate)) >= 21  # the twenty public writes of the release, and the split
    assert_as_at_first(gate, vault, facts["first"])


def test_a_maintainers_run_is_undone_as_one(facts, open_gate, vault):
    assert (vault / "Book chapters/01 One.md").exists()
    open_gate(policy=APPROVE_ALL).undo_batch().unwrap()
    chapters = {path: data for path, data in snapshot(vault).items() if b"chapter." in data and path[0] != "."}
    assert chapters == {"Book.md": facts["first"]["Book.md"].encode()}


def test_the_trash_is_restored_to_where_it_came_from(facts, open_gate, vault):
    gate = open_gate()
    (trashed,) = gate.list_notes("Recently Deleted").unwrap().notes
    assert gate.restore_note(trashed.id).unwrap().path == "Old/Receipt.md"
    assert (vault / "Old/Receipt.md").read_bytes() == b"paid\n"


def test_an_approval_lets_its_call_through_and_an_open_question_can_be_answered(facts, open_gate, vault):
    def call(question):
        return open_gate(profile=question["profile"]).call(question["op"], question["args"])

    deletion, edit = facts["approved"]
    call(deletion).unwrap()
    assert not (vault / "Doomed.md").exists()
    # That question did not name the reading that an edit takes, so it is put again.
    assert call(edit).code == "conflict"
    printed(vault, "approvals", "approve", call(edit).error.approval_id)
    assert (vault / "Careful.md").read_bytes() == b"a letter\n"

    assert call(facts["open"]).error.approval_id == facts["open"]["id"]
    printed(vault, "approvals", "approve", facts["open"]["id"])
    call(facts["open"]).unwrap()
    assert not (vault / "Undecided.md").exists()


def test_an_idempotency_key_is_remembered(facts, open_gate, vault):
    gate, before, repeated = open_gate(), snapshot(vault), facts["repeated"]
    assert_same_answers(gate, [repeated])
    assert gate.call(repeated["op"], {**repeated["args"], "body": "other"}).code == "conflict"
    assert snapshot(vault) == before


def test_a_token_still_stands_for_its_profile(facts, start_host):
    url = start_host(after=["--http", "0"]).facts["url"]
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {facts['token']}"}, trust_env=False, timeout=30)
    with connected(streamable_http_client(url, http_client=http)) as client:
        assert {note["title"] for note in client.result("list_notes")["notes"]} == {"Seed list", "Year plan"}
        assert client.error("append_to_note", id="Garden/Year plan.md", body="x").startswith("rejected: ")


def test_a_waiting_job_is_run(tmp_path, open_gate):
    waiting = unpack("whole", tmp_path)[1]["waiting"]
    gate = open_gate()
    assert ended(gate, waiting["jobID"]).state == "completed"
    assert gate.get_source(waiting["id"]).unwrap().title == "Read After the Upgrade"


def test_waiting_commands_run_once_and_an_answered_one_not_again(tmp_path, open_gate, vault):
    project, facts = unpack("commands", tmp_path)
    (queued,) = project.glob("queue/inbox/*.json")
    os.utime(queued, (time.time() + 3600,) * 2)  # a sender that still waits keeps touching its command
    commands = project / "bridge/commands"
    write_files(commands, {"inbox/answered.json": json.dumps(facts["bridged"]["command"])})
    results = [commands / "results/answered.json", commands / "results/waiting.json"]
    results.append(project / "queue/results" / queued.name)
    with FileLock(project / "jobs.lock"):
        open_gate().serve()
        wait_for(lambda: all(path.exists() for path in results))
    again, *fresh = (json.loads(path.read_bytes()) for path in results)
    assert as_released(again, facts["bridged"]["answer"]) == facts["bridged"]["answer"]
    assert [answer["ok"] for answer in fresh] == [True, True], fresh
    lines = sorted(filter(None, (vault / "Mail.md").read_text().splitlines()))
    assert lines == ["answered", "from the bridge", "from the queue", "mail", "only once"]


@pytest.mark.parametrize("scene", [scene for scene in scenes() if scene.startswith("killed")])
def test_a_half_done_write_is_recovered_as_the_release_would(tmp_path, vault, scene):
    project, facts = unpack(scene, tmp_path)
    with FileLock(project / "jobs.lock"), Notegate.open(vault=vault, policy=APPROVE_ALL) as gate:
        # A change to the library that was about to be saved is finished now, where the release dropped it.
        if not (scene.startswith("killed-add_source") and gate.list_sources().unwrap().sources):
            assert_same_answers(gate, facts["answers"], but=["modified"])  # recovery writes files
        assert snapshot(vault) == encoded(facts["recovered"])
        undo_everything(gate)
        assert_as_at_first(gate, vault, facts["first"])


def test_a_backup_is_restored_whole(tmp_path, vault, home):
    facts = unpack("whole", tmp_path)[1]
    shutil.rmtree(home)
    printed(vault, "restore", tmp_path / "backup.zip")
    (project,) = (home / "projects").iterdir()
    with FileLock(project / "jobs.lock"), Notegate.open(vault=vault, policy=APPROVE_ALL) as gate:
        assert_same_answers(gate, [*facts["answers"], facts["repeated"]])
        undo_everything(gate)
        assert_as_at_first(gate, vault, facts["first"])
    assert "gardener" in printed(vault, "profile", "list")["profiles"]
