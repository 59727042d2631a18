import json
import os
import subprocess
import sys

import pytest

from support import NOTEGATE, call_cli, rule, run_cli, snapshot

ASK = {"*": [rule("ask")]}


def answer(vault, action, failure):
    return run_cli("--vault", vault, "approvals", action, failure.error.approval_id)


def test_approving_makes_the_change_and_the_callers_repeat_gets_its_result(open_gate, vault):
    gate = open_gate({"n.md": "a\n"}, policy=ASK)
    asked = gate.append_to_note("n.md", "b")
    assert asked.code == "approval_required" and gate.append_to_note("n.md", "b") == asked
    (pending,) = json.loads(run_cli("--vault", vault, "approvals", "--json").stdout)["result"]["approvals"]
    assert pending["id"] == asked.error.approval_id and "+b" in pending["diff"]
    assert answer(vault, "approve", asked).returncode == 0
    assert gate.append_to_note("n.md", "something else").code == "approval_required"
    assert snapshot(vault) == {"n.md": b"a\nb\n"}
    assert gate.append_to_note("n.md", "b").ok
    assert gate.append_to_note("n.md", "b").code == "approval_required"
    assert snapshot(vault) == {"n.md": b"a\nb\n"}


def test_an_approved_read_goes_through_once_and_only_for_its_profile(open_gate, vault):
    gate = open_gate({"n.md": "a"}, policy=ASK)
    run_cli("--vault", vault, "profile", "set", "other", "--preset", "ask-first")
    answer(vault, "approve", gate.read_note("n.md"))
    assert open_gate(profile="other").read_note("n.md").code == "approval_required"
    assert [gate.read_note("n.md").ok for _ in range(2)] == [True, False]


def test_a_rejected_question_rejects_the_call(open_gate, vault):
    gate = open_gate({"n.md": "a"})
    asked = gate.delete_note("n.md")
    answer(vault, "reject", asked)
    assert answer(vault, "approve", asked).returncode == 1
    assert gate.delete_note("n.md").code == "rejected"


def test_a_target_that_changed_after_the_approval_is_refused(open_gate, vault):
    def approve_while_it_moves(request):
        (vault / "Work/n.md").rename(vault / "Home/n.md")
        return True

    gate = open_gate({"Work/n.md": "a", "Home/other.md": ""}, approver=approve_while_it_moves)
    assert gate.delete_note(gate.read_note("Work/n.md").unwrap().id).code == "conflict"
    assert (vault / "Home/n.md").exists()


@pytest.mark.parametrize(
    ("reply", "code"), [(True, None), (False, "rejected"), ("no", "rejected"), (None, "approval_required")]
)
def test_the_approver_sees_the_real_payload(open_gate, vault, reply, code):
    seen = []
    gate = open_gate(policy=ASK, approver=lambda request: seen.append(request) or reply)
    assert getattr(gate.create_note("Plan", "text", "New"), "code", None) == code
    (request,) = seen
    assert request.effect == "std::notes::create" and "+text" in request.diff
    assert request.payload == {
        "account": "vault",
        "store": "vault",
        "folder": "New",
        "title": "Plan",
        "folderCreated": "true",
    }
    assert (vault / "New").exists() == (code is None)


def test_an_approval_does_not_cover_text_that_the_owner_never_saw(open_gate, vault):
    gate = open_gate({"n.md": "# A\nold\n"}, policy=ASK)
    asked = gate.edit_note("n.md", new="new", section="A")
    (vault / "n.md").write_bytes(b"# A\nold\nan hour of work\n")
    assert answer(vault, "approve", asked).returncode == 0
    assert "read the notes again" in gate.edit_note("n.md", new="new", section="A").unwrap().warning
    assert snapshot(vault) == {"n.md": b"# A\nnew\nan hour of work\n"}


def test_yes_answers_questions_and_overrides_no_rejection(open_gate, vault, policy_file):
    open_gate({"a.md": "", "b.md": ""})
    file = policy_file({"std::notes::delete": [rule("reject", title="a")]})
    options = ("--vault", vault, "--policy", file, "--yes")
    assert call_cli(*options, op="delete_note", id="a.md")["error"]["code"] == "rejected"
    assert call_cli(*options, op="delete_note", id="b.md")["ok"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("typed", "status"), [(b"y\n", 0), (b"\n", 1)])
def test_a_terminal_prompts(open_gate, vault, typed, status):
    open_gate({"n.md": ""})
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    done = subprocess.run([*NOTEGATE, "--vault", vault, "rm", "n.md"], stdin=terminal, stderr=terminal, timeout=60)
    assert b"delete 'n' in '/'. Allow?" in os.read(keyboard, 10_000)
    assert (done.returncode, (vault / "n.md").exists()) == (status, bool(status))
    os.close(keyboard)
    os.close(terminal)


def test_a_rejection_lasts_until_it_is_lifted_whatever_the_policy_says_later(open_gate, vault):
    gate = open_gate({"n.md": "a"})
    asked = gate.delete_note("n.md")
    answer(vault, "reject", asked)
    lenient = open_gate(policy={"*": [rule("approve")]})
    assert [handle.delete_note("n.md").code for handle in (gate, gate, lenient)] == ["rejected"] * 3
    answer(vault, "lift", asked)
    assert gate.delete_note("n.md").code == "approval_required"


def test_an_approved_delete_does_not_take_text_that_was_written_since(open_gate, vault):
    gate = open_gate({"n.md": "a"})
    asked = gate.delete_note("n.md")
    (vault / "n.md").write_bytes(b"an hour of work")
    assert answer(vault, "approve", asked).stderr.startswith("conflict")
    assert gate.delete_note("n.md").code == "approval_required"
