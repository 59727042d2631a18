"""An agent drafts, and the owner reviews once."""

import json
import random

import pytest

from notegate import Notegate, Policy
from support import APPROVE_ALL, rule, run_cli, snapshot, write_files
from support.library import sources_of

FILES = {"A.md": "one\ntwo\nthree\n", "B.md": "[[A]]\n", "C.md": "c\n", "Old.md": "old\n"}
BYTES = {path: text.encode() for path, text in FILES.items()}


@pytest.fixture
def owner(open_gate):
    return open_gate(FILES, policy=APPROVE_ALL)


@pytest.fixture
def bot(owner, open_gate, home):
    (project,) = (home / "projects").iterdir()
    write_files(project, {"profiles/bot.json": json.dumps({"policy": Policy.preset("review").to_json()})})
    return open_gate(profile="bot")


def answer(*arguments):
    envelope = json.loads(run_cli("--json", "proposals", *arguments).stdout)
    return envelope.get("result") or envelope["error"]


def notes(vault):
    return {path: data.decode() for path, data in snapshot(vault).items() if not path.startswith(".trash")}


def test_a_draft_is_seen_by_its_profile_alone_and_accepted_as_one_change(bot, owner, open_gate, vault):
    replies = [
        bot.append_to_note("A.md", "four"),
        bot.move_note("A.md", "Done", "Z"),
        bot.create_note("New", "[[Z]] #fresh", "/"),
        bot.delete_note("Old.md"),
        bot.add_source_ref(title="Tides", folder="Sea"),
    ]
    (proposal,) = {reply.unwrap().proposal_id for reply in replies}
    assert not any("changeId" in reply.value for reply in replies) and snapshot(vault) == BYTES
    again = open_gate(profile="bot")  # as after a restart
    assert [note.path for note in again.list_notes().unwrap().notes] == ["B.md", "C.md", "New.md", "Done/Z.md"]
    assert {note.title for note in again.note_links("Done/Z.md").unwrap().notes} == {"B", "New"}
    assert [tag.name for tag in again.list_tags().unwrap().tags] == ["fresh"] and len(sources_of(again)) == 1
    assert [hit.path for hit in again.search("three four").unwrap().hits] == ["Done/Z.md"]
    assert [hit.title for hit in again.search("fresh tides").unwrap().hits] in (["New", "Tides"], ["Tides", "New"])
    assert owner.search("four fresh tides").unwrap().hits == []
    assert owner.read_note("New.md").code == "not_found" and sources_of(owner) == owner.history().unwrap().changes == []
    assert "+four" in answer("show", proposal)["diff"] and bot.status().unwrap().proposal.count == 5
    accepted = answer("accept", proposal)
    assert notes(vault) == {
        "Done/Z.md": "one\ntwo\nthree\nfour\n",
        "B.md": "[[Z]]\n",
        "C.md": "c\n",
        "New.md": "[[Z]] #fresh",
    }
    (change,) = owner.history().unwrap().changes
    assert (change.change_id, change.profile, len(sources_of(owner))) == (accepted["changeId"], "bot", 1)
    told = bot.status().unwrap()
    assert told.proposal is None and told["decided"] == [
        {"proposalId": proposal, "outcome": "accepted", "changeId": change.change_id}
    ]
    assert run_cli("undo", "--profile", "bot").returncode == 0 and notes(vault) == FILES and sources_of(owner) == []


def test_accepting_merges_around_the_owners_edits_and_leaves_what_overlaps_open(bot, vault):
    bot.edit_note("A.md", "three", "3").unwrap()
    bot.move_note("A.md", title="Z").unwrap()
    bot.delete_note("Old.md").unwrap()
    proposal = bot.edit_note("C.md", "c", "agent").unwrap().proposal_id
    write_files(vault, {"A.md": "1\ntwo\nthree\n", "C.md": "owner\n", "Old.md": "wanted\n", "Later.md": "[[A]]"})
    assert [bot.read_note(path).unwrap().body for path in ("Z.md", "C.md")] == ["1\ntwo\n3\n", "owner\n"]
    assert len(bot.status().unwrap().proposal.conflicts) == 2
    assert answer("accept", proposal)["open"] == ["Old.md", "C.md"]
    kept = {"C.md": "owner\n", "Old.md": "wanted\n"}
    assert notes(vault) == {"Z.md": "1\ntwo\n3\n", "B.md": "[[Z]]\n", "Later.md": "[[Z]]", **kept}
    assert answer("accept", proposal)["code"] == "conflict"
    assert bot.append_to_note("C.md", "agent").unwrap().proposal_id == proposal
    assert answer("accept", proposal)["accepted"] == ["C.md"] and notes(vault)["C.md"] == "owner\nagent\n"


def test_a_property_that_the_owner_has_added_too_is_an_overlap(bot, vault):
    write_files(vault, {"C.md": "---\na: 1\nb: 2\n---\nc\n"})
    proposal = bot.set_properties("C.md", {"z": "drafted"}).unwrap().proposal_id
    write_files(vault, {"C.md": (owners := "---\nz: mine\na: 1\nb: 2\n---\nc\n")})
    assert answer("accept", proposal)["code"] == "conflict" and notes(vault)["C.md"] == owners


def test_a_search_by_line_and_a_query_see_drafted_moves(bot, vault):
    write_files(vault, {"Old/D.md": "![[Old/i.png]] quokka\n", "Old/i.png": "x"})
    bot.rename("folder", "Old", "New").unwrap()
    bot.create_note("E", "quokka", "/").unwrap()
    assert [hit.path for hit in bot.search("quokka", mode="literal").unwrap().hits] == ["E.md", "New/D.md"]
    assert bot.query(of="files", where='file.ext == "png"').unwrap().rows == [["New/i.png"]]
    assert bot.query(of="links", where="!link.resolved").unwrap().rows == []


def test_steps_that_depend_on_each_other_are_accepted_together(bot, vault):
    bot.move_note("A.md", title="Z").unwrap()
    bot.create_note("A", "anew", "/").unwrap()
    proposal = bot.append_to_note("C.md", "more").unwrap().proposal_id
    assert answer("accept", proposal, "--only", "D.md")["code"] == "not_found"
    assert answer("accept", proposal, "--only", "b")["open"] == ["C.md"]
    assert notes(vault) == {**FILES, "A.md": "anew", "Z.md": FILES["A.md"], "B.md": "[[Z]]\n"}
    assert answer("reject", proposal, "--reason", "Not C.") and answer("list") == {"proposals": []}
    assert proposal in run_cli("--vault", vault, "log", "--decisions").stdout
    assert [(row.outcome, row.reason) for row in bot.status().unwrap().decided] == [
        ("rejected", "Not C."),
        ("partly accepted", None),
    ]
    assert bot.read_note("C.md").unwrap().body == "c\n"


@pytest.mark.parametrize("hiding", [{".aiignore": "C.md"}, {"C.md": "---\nai: false\n---\nc\n"}])
def test_a_note_that_the_owner_hides_leaves_the_proposal(bot, vault, hiding):
    note = bot.append_to_note("C.md", "more").unwrap()
    bot.move_note("C.md", title="D").unwrap()
    bot.append_to_note("A.md", "four").unwrap()
    write_files(vault, hiding)
    assert {bot.read_note(name).code for name in (note.id, "C.md", "D.md")} == {"not_found"}
    assert bot.status().unwrap()["proposal"] == {"id": note.proposal_id, "count": 1}
    assert answer("accept", note.proposal_id)["accepted"] == ["A.md"] and answer("list") == {"proposals": []}
    assert "more" not in notes(vault)["C.md"]


@pytest.mark.parametrize("hidden", ["C.md", "Old.md"])
def test_half_a_merge_is_neither_shown_nor_accepted(bot, vault, hidden):
    proposal = bot.call("merge_notes", {"keep": "C.md", "drop": "Old.md"}).unwrap().proposal_id
    bot.append_to_note("A.md", "four").unwrap()
    write_files(vault, {".aiignore": hidden})
    (other,) = {"C.md", "Old.md"} - {hidden}
    assert bot.read_note(other).unwrap().body == FILES[other]
    assert answer("accept", proposal)["open"] == [other]
    assert [notes(vault)[path] for path in ("C.md", "Old.md")] == ["c\n", "old\n"]


def test_the_strictest_action_wins_and_an_approved_write_builds_on_no_draft(owner, open_gate, vault):
    policy = {"std::notes::create": [rule("approve")], "std::notes::delete": [rule("ask")], "*": [rule("propose")]}
    gate = open_gate(policy={"std::notes::read": [rule("approve")], **policy})
    assert gate.list_notes().code == gate.delete_note("C.md").code == "approval_required"
    assert gate.restrict(policy=Policy.preset("read-only")).append_to_note("A.md", "x").code == "rejected"
    first, again = (gate.append_to_note("A.md", "four", idempotency_key="k").unwrap() for _ in range(2))
    assert first == again and gate.read_note("A.md").unwrap().body.count("four") == 1
    gate.move_note("C.md", "Drafted").unwrap()
    assert gate.create_note("Real", "x", "Drafted").unwrap().change_id
    assert snapshot(vault) == {**BYTES, "Drafted/Real.md": b"x"}


def test_a_backup_holds_proposals(bot, owner, vault, tmp_path, monkeypatch):
    proposal = bot.append_to_note("A.md", "four").unwrap().proposal_id
    assert run_cli("backup", tmp_path / "b.zip").returncode == 0
    monkeypatch.setenv("NOTEGATE_HOME", str(tmp_path / "other"))
    assert run_cli("restore", tmp_path / "b.zip").returncode == 0 and answer("accept", proposal)["accepted"] == ["A.md"]


def test_no_agent_accepts_a_proposal(bot, vault):
    proposal = bot.append_to_note("A.md", "four").unwrap().proposal_id
    step = {"op": "accept_proposal", "args": {"id": proposal}}
    assert bot.call(step["op"], step["args"]).code == bot.batch([step]).code == "bad_argument"
    assert answer("accept", proposal, "--profile", "bot")["code"] == "rejected" and snapshot(vault) == BYTES


@pytest.mark.parametrize("seed", range(8))
def test_an_accepted_proposal_leaves_what_the_same_calls_would_have(tmp_path, seed):
    def work(gate):
        chance, names = random.Random(seed), ["A", "B", "C", "D"]
        for number in range(25):
            path, other = chance.choice(gate.list_notes().unwrap().notes).path, chance.choice(names)
            chance.choice(
                [
                    lambda: gate.append_to_note(path, f"{number} [[{path[:-3]}]]"),  # noqa: B023
                    lambda: gate.move_note(path, chance.choice(["/", "In"]), other),  # noqa: B023
                    lambda: gate.create_note(f"New {number}", f"made {number}\n", "/"),  # noqa: B023
                    lambda: gate.set_properties(path, {"n": number}),  # noqa: B023
                    lambda: number % 3 or gate.delete_note(path),  # noqa: B023
                ]
            )()

    for name, policy in (("direct", APPROVE_ALL), ("drafted", Policy.preset("review"))):
        write_files(tmp_path / name, FILES)
        with Notegate.open(vault=tmp_path / name, policy=policy) as gate:
            work(gate)
            proposal = gate.status().unwrap().proposal
    assert answer("accept", proposal.id, "--vault", tmp_path / "drafted")["open"] == []
    assert notes(tmp_path / "drafted") == notes(tmp_path / "direct")
