"""Every restriction on the caller binds every step."""

import json

import pytest

from batch import failed, notes_in, run, step
from catalogue.worlds import state_of
from support import APPROVE_ALL, rule, run_cli, write_files

FILES = {
    "Work/Plan.md": "plan\n",
    "Work/Marked.md": "---\nai: false\n---\nhushed\n",
    "Home/Diary.md": "diary\n",
    "Private/Secret.md": "hushed\n",
    ".aiignore": "Private/\n",
}
FINE = step("append_to_note", id="Work/Plan.md", body="fine")
ELSEWHERE = step("append_to_note", id="Home/Diary.md", body="x")
SOURCE = step("add_source_ref", title="Cited", fetch=False)
NOT_HOME = {"*": [rule("reject", folder="Home"), rule("approve")]}
WORK = {"folder": "Work"}
FORBIDDEN = {
    "a note outside the folder": (WORK, ELSEWHERE),
    "a move out of the folder": (WORK, step("move_note", id="Work/Plan.md", toFolder="Home")),
    "a new note outside the folder": (WORK, step("create_note", title="N", body="", folder="Home")),
    "a step's own wider folder": (WORK, step("append_to_note", id="Home/Diary.md", body="x", folder="/")),
    "a note outside the step's own folder": ({}, step("append_to_note", id="Home/Diary.md", body="x", folder="Work")),
    "an effect that is not allowed": (
        {"allow": ["NotesRead", "std::notes::append"]},
        step("delete_note", id="Work/Plan.md"),
    ),
    "a capability set": ({"allow": "Notes"}, SOURCE),
    "a toolset": ({"toolsets": "notes"}, SOURCE),
    "a rejected folder": ({"policy": NOT_HOME}, ELSEWHERE),
    "a move into a rejected folder": ({"policy": NOT_HOME}, step("move_note", id="Work/Plan.md", toFolder="Home")),
    "a marked note": ({}, step("append_to_note", id="Work/Marked.md", body="x")),
    "an ignored note": ({}, step("delete_note", id="Private/Secret.md")),
    "a move into an ignored folder": ({}, step("move_note", id="Work/Plan.md", toFolder="Private")),
}


@pytest.fixture
def gate(open_gate):
    return open_gate(FILES, policy=APPROVE_ALL)


@pytest.mark.parametrize("what", FORBIDDEN)
def test_a_step_is_refused_as_the_call_alone_is(gate, vault, what):
    restriction, forbidden = FORBIDDEN[what]
    caller, before = gate.restrict(**restriction), state_of(gate, vault)
    alone = caller.call(forbidden["op"], forbidden["args"])
    assert failed(run(caller, FINE, forbidden, FINE)) == (alone.code, 2)
    assert state_of(gate, vault) == before
    assert run(caller, FINE, FINE).ok


def test_a_locked_folder_confines_every_step(gate, vault):
    confined = gate.tools.batch.partial(folder="Work")
    for what in ("a note outside the folder", "a move out of the folder", "a step's own wider folder"):
        assert failed(confined(steps=[FINE, FORBIDDEN[what][1]]))[1] == 2
    assert notes_in(vault) == FILES
    assert confined(steps=[step("create_note", title="N", body="")]).unwrap()["results"][0]["path"] == "Work/N.md"


def test_restrictions_bind_reads_too(gate):
    read = step("read_note", id="Work/Plan.md")
    for restriction in (WORK, {"policy": NOT_HOME}):
        caller = gate.restrict(**restriction)
        alone = caller.read_note("Home/Diary.md")
        assert failed(run(caller, read, step("read_note", id="Home/Diary.md"))) == (alone.code, 2)
    assert failed(run(gate.restrict(toolsets="notes"), read, step("list_sources")))[1] == 2


def test_a_step_that_a_later_one_takes_back_is_still_judged(gate, vault):
    detour = [step("move_note", id="Work/Plan.md", toFolder="Home"), step("move_note", id="$1", toFolder="Work")]
    assert failed(run(gate.restrict(policy=NOT_HOME), *detour)) == ("rejected", 1)
    no_deleting = {"std::notes::delete": [rule("reject")], **APPROVE_ALL}
    detour = [step("delete_note", id="Work/Plan.md"), step("restore_note", id="$1")]
    assert failed(run(gate.restrict(policy=no_deleting), *detour)) == ("rejected", 1)
    assert notes_in(vault) == FILES


def test_a_step_is_judged_where_the_earlier_ones_left_its_note(gate, vault):
    caller = gate.restrict(
        policy={"std::notes::append": [rule("reject", folder="Home"), rule("approve")], **APPROVE_ALL}
    )
    steps = [step("move_note", id="Work/Plan.md", toFolder="Home"), step("append_to_note", id="$1", body="x")]
    assert failed(run(caller, *steps)) == ("rejected", 2)
    steps = [step("move_note", id="Home/Diary.md", toFolder="Work"), step("append_to_note", id="$1", body="x")]
    assert failed(run(caller, *steps)) == ("rejected", 1)  # the move would allow what the old place did not
    assert notes_in(vault) == FILES


def test_a_rejection_outranks_a_question(open_gate):
    questions = []
    policy = {"*": [rule("reject", folder="Home"), rule("ask")]}
    gate = open_gate(FILES, policy=policy, approver=lambda asked: not questions.append(asked))
    assert failed(run(gate, FINE, ELSEWHERE)) == ("rejected", 2) and questions == []


def test_a_batch_over_two_folders_is_not_undone_or_shown_from_one(gate, vault):
    done = run(gate, FINE, ELSEWHERE).unwrap()
    confined, after = gate.restrict(**WORK), notes_in(vault)
    assert not confined.undo(done.change_id).ok and notes_in(vault) == after
    assert "Diary" not in json.dumps([confined.history(), confined.undo(done.change_id, dry_run=True)])


def test_an_approval_binds_to_the_batch_that_was_shown(open_gate, vault):
    gate = open_gate(FILES, policy={"std::notes::edit": [rule("ask")], **APPROVE_ALL})
    steps = [ELSEWHERE, step("edit_note", id="Work/Plan.md", section="Goals", new="none")]
    write_files(vault, {"Work/Plan.md": "# Goals\nshown\n"})
    question = run(gate, *steps).error.approval_id
    assert run(gate, *steps, FINE).code == "approval_required"
    write_files(vault, {"Work/Plan.md": "# Goals\nnot shown\n"})
    before = notes_in(vault)
    assert run_cli("--vault", vault, "approvals", "approve", question).stderr.startswith("conflict")
    assert run(gate, *steps).code == "approval_required" and notes_in(vault) == before
