"""A question says what was asked, and its answer binds to the change."""

from notegate import Policy
from notegate._engine.gate.profiles import Profile
from support import APPROVE_ALL, snapshot, write_files


def test_a_rejection_holds_under_any_spelling_and_any_later_policy(open_gate, vault):
    gate = open_gate({f"Home/{name}.md": name for name in "ABC"})
    approvals, note = gate._dispatcher.project.approvals, gate.read_note("Home/A.md").unwrap().id
    asked = gate.delete_note("Home/A.md").error.approval_id
    assert asked == gate.delete_note(note).error.approval_id
    approvals.answer(asked, approve=False, by="the owner")
    deletes = [{"op": "delete_note", "args": {"id": f"Home/{name}.md"}} for name in "ABC"]
    approvals.answer(gate.batch(deletes[1:]).error.approval_id, approve=False, by="the owner")
    allowed = open_gate(policy=APPROVE_ALL)
    assert allowed.delete_note(note).code == allowed.batch(deletes[:1]).code == "rejected"
    assert allowed.delete_note("Home/B.md").code == "approval_required" and len(snapshot(vault)) == 3


def test_an_agent_is_told_that_the_owner_undid_what_was_approved(open_gate, vault):
    gate = open_gate({"A.md": "a"})
    made = gate._dispatcher.approve_and_apply(gate.delete_note("A.md").error.approval_id, "the owner")
    open_gate(policy=APPROVE_ALL).undo(made["changeId"]).unwrap()
    assert "undid" in gate.delete_note("A.md").error.message and (vault / "A.md").exists()
    assert gate.delete_note("A.md").code == "approval_required"


def test_an_approval_does_not_reach_a_note_that_was_not_shown(open_gate, vault):
    owner = open_gate({"A.md": "#old", "B.md": "#old"})
    owner._dispatcher.project.profiles.save("careful", Profile(Policy.preset("ask-first").to_json()))
    gate, approvals = open_gate(profile="careful"), owner._dispatcher.project.approvals
    asked = gate.rename("tag", "old", "new").error.approval_id
    assert str(approvals.get(asked).request) == "rename wants to rename the tag 'old' to “new”, in 2 notes"
    approvals.answer(asked, approve=True, by="the owner")
    write_files(vault, {"C.md": "#old"})
    assert gate.rename("tag", "old", "new").code == "conflict" and set(snapshot(vault).values()) == {b"#old"}


def test_an_agent_undoes_its_own_untouched_note_unasked(open_gate, vault):
    gate = open_gate()
    kept, *others = (gate.create_note(f"N{number}", "text", "/").unwrap().change_id for number in range(8))
    assert all(gate.undo(change).ok for change in others)
    open_gate(policy=APPROVE_ALL).move_note("N0.md", "Mine").unwrap()
    assert gate.undo(kept).code == "approval_required" and (vault / "Mine/N0.md").exists()


def test_a_request_to_import_names_the_file_and_is_applied_by_its_approval(open_gate, tmp_path):
    gate, file = open_gate(), tmp_path / "library.bib"
    file.write_text("@book{a, title={Tides}, year=2001}\n@book{b, title={Frost}, year=2002}\n")
    asked = gate.import_bibliography(str(file)).error.approval_id
    assert "library.bib" in str(gate._dispatcher.project.approvals.get(asked).request)
    assert gate._dispatcher.approve_and_apply(asked, "the owner")["changeId"]
    assert {source.title for source in gate.list_sources().unwrap().sources} == {"Tides", "Frost"}
