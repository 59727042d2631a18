"""Leaks and faults that were once real."""

import shutil
import sys

import pytest

from notegate import Notegate
from support import APPROVE_ALL, EVERY_STATE, rule, snapshot, write_files
from support.dying import forker
from support.library import sources_of


def reading(action):
    return {"std::notes::read": [rule(action)], "*": [rule("approve")]}


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_guess_at_old_asks_whether_it_is_right_or_wrong(open_gate, vault, dry_run):
    gate = open_gate({"Bank.md": "Lot is 4821\n"}, policy=reading("ask"))
    guesses = [gate.edit_note("Bank.md", old=old, new="x", dry_run=dry_run) for old in ("Lot is 48", "Lot is 49")]
    assert [guess.get("error", {}).get("code") for guess in guesses] == ["approval_required"] * 2
    assert snapshot(vault) == {"Bank.md": b"Lot is 4821\n"}


def test_a_guess_at_old_is_answered_once_the_owner_agrees(open_gate):
    gate = open_gate({"Bank.md": "Lot is 4821\n"}, policy=reading("ask"), approver=lambda request: True)
    assert gate.edit_note("Bank.md", old="Lot is 49", new="x").code == "not_found"
    assert gate.edit_note("Bank.md", old="Lot is 48", new="x").ok


@pytest.mark.parametrize("action", ["ask", "reject"])
@pytest.mark.parametrize("wanted", [{"properties": {"lot": 4821}}, {"tag": "bank"}], ids=["properties", "tag"])
def test_a_note_that_may_not_be_read_matches_no_filter(open_gate, action, wanted):
    text = "---\nlot: 4821\n---\n#bank\n"
    policy = {"std::notes::read": [rule(action, folder="Shut"), rule("approve")], "*": [rule("approve")]}
    gate = open_gate({"Shut/Bank.md": text, "Open/Bank.md": text}, policy=policy)
    assert len(gate.list_notes().unwrap().notes) == 2
    assert [note.path for note in gate.list_notes(**wanted).unwrap().notes] == ["Open/Bank.md"]
    assert gate.restrict(policy=reading(action)).list_notes(**wanted).unwrap().notes == []


MARKING = {
    "set_properties": {"id": "Note.md", "set": {"ai": False}},
    "edit_note": {"id": "Note.md", "old": "ai: true", "new": "ai: false"},
    "append_to_note": {"id": "Empty.md", "body": "---\nai: false\n---\n"},
    "create_note": {"title": "New", "body": "---\nai: false\n---\n"},
    "batch": {"steps": [{"op": "set_properties", "args": {"id": "Note.md", "set": {"ai": "no"}}}]},
}


@pytest.mark.parametrize("op", MARKING)
def test_marking_a_note_hidden_asks_first_whatever_the_policy(open_gate, vault, op):
    gate = open_gate({"Note.md": "---\nai: true\n---\ntext\n", "Empty.md": ""}, policy=APPROVE_ALL)
    before, questions = snapshot(vault), []
    assert gate.call(op, MARKING[op]).get("error", {}).get("code") == "approval_required"
    assert snapshot(vault) == before
    open_gate(policy=APPROVE_ALL, approver=lambda asked: not questions.append(asked)).call(op, MARKING[op]).unwrap()
    assert len(questions) == 1 and "+ai: " in questions[0].diff
    assert len(gate.list_notes().unwrap().notes) == len(snapshot(vault).keys()) - 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs SIGKILL, and fork after libraries are loaded")
def test_a_half_done_append_in_a_missing_vault_does_not_hold_up_the_library(vault, home, tmp_path):
    with forker() as dies:
        for step in EVERY_STATE:
            for folder in (vault, home):
                shutil.rmtree(folder, ignore_errors=True)
            write_files(vault, {"Note.md": "text\n"})
            Notegate.open(vault=vault).close()
            if not dies(step, home, vault, "append_to_note", {"id": "Note.md", "body": "more"}):
                break
            vault.rename(tmp_path / "unplugged")
            with Notegate.open(vault=vault) as gate:
                added = gate.add_source_ref(title="Meanwhile", fetch=False)
                assert added.ok, (step, added)
                assert [source.title for source in sources_of(gate)] == ["Meanwhile"]
            (tmp_path / "unplugged").rename(vault)
            with Notegate.open(vault=vault) as gate:
                appended = len(gate.history().unwrap().changes) - 1
                assert snapshot(vault) == {"Note.md": b"text\n" + b"more\n" * appended}, step
    assert step > 5
