"""A project of 8b6c406, with an open proposal and notes that only its memory keeps private."""

import json

import pytest

from release import assert_same_answers, unpack
from release.test_upgrade import encoded, printed, undo_everything
from support import APPROVE_ALL, snapshot


@pytest.fixture
def facts(tmp_path, vault):
    return unpack("reviewed", tmp_path, "8b6c406")[1]


def assert_hidden(gate):
    for path in ("Journal/Diary.md", "Pay.md", "Sent.md", "Letters/Draft.md", "Marked.md"):
        assert gate.read_note(path).code == "not_found"
    assert gate.read_file("Journal/scan.txt").code == "not_found"
    assert gate.search("hushed").unwrap().hits == []
    assert "Journal" not in json.dumps(gate.list_folders())


def test_it_opens_whole_and_keeps_its_private_notes_hidden(facts, open_gate, vault):
    before, gate = snapshot(vault), open_gate(policy=APPROVE_ALL)
    assert_same_answers(gate, facts["answers"])
    assert_hidden(gate)
    assert open_gate(profile="drafter").read_note("Garden/Seeds.md").ok and snapshot(vault) == before


def test_its_proposal_is_accepted_and_everything_is_undone(facts, open_gate, vault):
    printed(vault, "proposals", "accept", facts["proposal"])
    assert snapshot(vault) == encoded(facts["accepted"])
    gate = open_gate(policy=APPROVE_ALL)
    assert len(undo_everything(gate)) == 3
    assert {path: data for path, data in snapshot(vault).items() if not path.startswith(".trash/")} == encoded(
        facts["first"]
    )
    assert_hidden(gate)


def test_its_question_is_answered_and_its_limits_keep_their_meaning(facts, vault):
    printed(vault, "approvals", "approve", facts["open"]["id"])
    assert not (vault / "Undecided.md").exists()
    assert printed(vault, "profile", "show")["limits"] == {"changedPerHour": 100, "emptiedPerHour": None}
    assert printed(vault, "profile", "show", "free")["limits"] == {"changedPerHour": None, "emptiedPerHour": None}


def test_its_questions_get_hunks_and_its_answers_hold(tmp_path, open_gate, vault):
    facts = unpack("asking", tmp_path, "8b6c406-asking")[1]

    def call(name):
        return open_gate(profile=facts[name]["profile"]).call(facts[name]["op"], facts[name]["args"])

    assert call("applied").ok and (vault / "Book.md").read_text().count("once") == 1
    assert call("rejected").code == "rejected"
    mail, careful = printed(vault, "approvals", "show", facts["batch"]["id"])["hunks"]
    printed(vault, "approvals", "approve", facts["batch"]["id"], "--skip", careful["id"])
    assert [(vault / hunk["path"]).read_text() for hunk in (mail, careful)] == ["mail\nmore\n", "a draft\n"]
    assert "left out" in call("batch").unwrap().warning
    printed(vault, "approvals", "approve", facts["read"]["id"])
    assert call("read").ok
    assert [one["id"] for one in printed(vault, "proposals", "list")["proposals"]] == [facts["proposal"]]
