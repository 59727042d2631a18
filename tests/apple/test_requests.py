"""A change to Apple Notes cannot wait in a draft, so it is a request, which says what was asked."""

from notegate import Policy


def test_a_reviewed_agents_write_is_asked_about_and_applied(open_apple, mac):
    note = mac.add_note("Trip", "pack")
    gate = open_apple(policy=Policy.preset("review"))
    asked = gate.append_to_note(note, "leave").error.approval_id
    request = gate._dispatcher.project.approvals.get(asked).request
    assert "wants to add to 'Trip'" in str(request) and "+leave" in request.diff and mac.state["writes"] == []
    made = gate._dispatcher.approve_and_apply(asked, "the owner")
    assert gate.append_to_note(note, "leave").unwrap().change_id == made["changeId"]
    assert mac.text(note).count("leave") == 1
