import json
import shutil
import sys
import time
from pathlib import Path

import pytest

from notegate import Notegate
from support import APPROVE_ALL, EVERY_STATE, snapshot, write_files
from support.dying import forker
from support.load import kill_under_load

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs SIGKILL, and fork after libraries are loaded")
FILES = {"t.md": "---\na: 1\n---\n[[t]] [x](./b.md)\n", "a.md": "[[t]]\n", "b.md": "", "gone.md": "g\n"}
FILES["c.canvas"] = '{"nodes": [{"file": "t.md"}]}'
WRITES = {
    "create_note": lambda gate: {"title": "New", "body": "text", "folder": "Deep/Er"},
    "append_to_note": lambda gate: {"id": "t.md", "body": "more"},
    "edit_note": lambda gate: {"id": "a.md", "old": "[[t]]", "new": "x"},
    "set_properties": lambda gate: {"id": "t.md", "set": {"a": 2}},
    "move_note": lambda gate: {"id": gate.read_note("t.md").unwrap().id, "toFolder": "Far", "title": "u"},
    "delete_note": lambda gate: {"id": gate.read_note("t.md").unwrap().id},
    "restore_note": lambda gate: {"id": gate.delete_note("gone.md").unwrap().id},
    "undo": lambda gate: {"changeId": gate.move_note("t.md", "Far", "u").unwrap().change_id},
}


@pytest.fixture(scope="module")
def dies():
    with forker() as run:
        yield run


def fresh(vault, home):
    for folder in (vault, home):
        shutil.rmtree(folder, ignore_errors=True)
    write_files(vault, FILES)
    return Notegate.open(vault=vault, policy=APPROVE_ALL)


def state(gate, vault):
    notes = gate.list_notes().unwrap().notes + gate.list_notes("Recently Deleted").unwrap().notes
    return snapshot(vault), sorted((note.id, note.path) for note in notes), len(gate.history().unwrap().changes)


def settled(gate, vault):
    time.sleep(0.025)  # a file written just now is looked at again by the next call, which would shift the steps
    return state(gate, vault)


@pytest.mark.parametrize("op", WRITES)
def test_a_write_killed_at_any_step_happens_whole_or_not_at_all(dies, vault, home, op):
    with fresh(vault, home) as gate:
        args = WRITES[op](gate)
        before = state(gate, vault)
        gate.call(op, args).unwrap()
        after = state(gate, vault)
    outcomes = []
    for step in EVERY_STATE:
        with fresh(vault, home) as gate:
            args = {**WRITES[op](gate), "idempotencyKey": "k"}
            assert settled(gate, vault) == before
            if not dies(step, home, vault, op, args):
                break
            whole = {*before[0].values(), *after[0].values()}
            assert all(data in whole for path, data in snapshot(vault).items() if not path.endswith(".tmp")), step
            found = state(gate, vault)
            assert found in (before, after), step
            outcomes.append(found == after)
            change = gate.call(op, args).unwrap()
            assert state(gate, vault) == after, step
            assert gate.undo(change.change_id).ok, step
    assert outcomes == sorted(outcomes) and set(outcomes) == {False, True}


def test_recovery_killed_at_any_step_is_taken_up_again(dies, vault, home):
    def half_move(first_step):
        gate = fresh(vault, home)
        before = settled(gate, vault)
        dies(first_step, home, vault, "move_note", WRITES["move_note"](gate))
        return gate, before

    for first_step in EVERY_STATE:
        half_move(first_step)[0].close()
        if (vault / "a.md").read_bytes() != b"[[t]]\n":
            break
    for step in EVERY_STATE:
        gate, before = half_move(first_step)
        with gate:
            killed = dies(step, home, vault, "status", {})
            assert state(gate, vault) == before, step
        if not killed:
            break
    assert step > 5


def test_a_bridge_command_applies_once_wherever_the_host_dies(dies, vault, home):
    for step in EVERY_STATE:
        with fresh(vault, home) as gate:
            status = gate.status().unwrap()
            command = {
                "op": "append_to_note",
                "projectID": status.project_id,
                "args": {"id": "gone.md", "body": "once"},
            }
            write_files(status.bridge_path, {"commands/inbox/c1.json": json.dumps(command)})
            result = Path(status.bridge_path, "commands/results/c1.json")
            killed = dies(step, home, vault, bridge=result)
            assert not dies(10**9, home, vault, bridge=result)
            (change,) = gate.history().unwrap().changes
            assert json.loads(result.read_bytes())["result"]["changeId"] == change.change_id, step
            assert (vault / "gone.md").read_bytes() == b"g\nonce\n", step
        if not killed:
            break
    assert step > 10


@pytest.mark.timeout(180)
def test_random_kills_under_load(tmp_path):
    acknowledged = 0
    for seed in range(1, 10):  # on a busy machine few writes get through between kills, so later rounds are slower
        (tmp_path / str(seed)).mkdir()
        tally = kill_under_load(tmp_path / str(seed), kills=12, seed=seed, slowness=seed)
        assert tally["faults"] == []
        if (acknowledged := acknowledged + tally["acknowledged"]) > 12:
            break
    assert acknowledged > 12
