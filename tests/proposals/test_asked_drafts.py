"""A question about a write waits as a draft: it has hunks, follows the owner, and does no more than was shown."""

import json
import time

import pytest

from notegate import NotegateError, NotesWrite
from support import APPROVE_ALL, rule, run_cli, snapshot, write_files

ASK_TO_WRITE = {name: [rule("ask")] for name in NotesWrite} | APPROVE_ALL


@pytest.fixture
def asking(open_gate):
    return lambda files: open_gate(files, policy=ASK_TO_WRITE)


def approve(gate, asked, **choices):
    return gate._dispatcher.approve_and_apply(asked.error.approval_id, "the owner", **choices)


def shown(gate, asked):
    request = gate._dispatcher.project.approvals.get(asked.error.approval_id).request
    return [hunk for _, hunks in gate._dispatcher.review_question(request).groups for hunk in hunks]


def append(path, body):
    return {"op": "append_to_note", "args": {"id": path, "body": body}}


def test_it_follows_a_rename_and_an_edit_elsewhere(asking, open_gate, vault):
    gate = asking({"A.md": "one\n\ntwo\n"})
    asked = gate.edit_note("A.md", "two", "2")
    open_gate(policy=APPROVE_ALL).move_note("A.md", "Far", "B").unwrap()
    write_files(vault, {"Far/B.md": "mine\r\n\r\ntwo\r\n"})
    approve(gate, asked)
    assert snapshot(vault) == {"Far/B.md": b"mine\r\n\r\n2\r\n"}
    assert "read the notes again" in gate.edit_note("A.md", "two", "2").unwrap().warning


@pytest.mark.parametrize("is_shown", [False, True])
@pytest.mark.parametrize("text", ["log\n", "log", "- log\n"])
def test_several_questions_add_to_one_note(asking, vault, is_shown, text):
    gate = asking({"Log.md": text})
    steps = [[{"op": "create_note", "args": {"title": n, "body": n, "folder": "New"}}, append("Log", n)] for n in "ABC"]
    questions = [gate.batch(own) for own in steps]
    ticks = [[hunk.id for hunk in shown(gate, asked)] if is_shown else None for asked in questions]
    for asked, hunks in zip(questions, ticks, strict=True):
        approve(gate, asked, hunks=hunks)
    assert (vault / "Log.md").read_text().split()[-4:] == ["log", "A", "B", "C"]
    created = gate.batch(steps[2]).unwrap().results[0]["id"]
    assert gate.read_note(created).unwrap().path == "New/C.md"


def test_planning_again_never_puts_the_change_on_other_words(asking, vault):
    gate = asking({"A.md": "# Today\ntake pills\n"})
    asked = gate.edit_note("A.md", new="done", section="Today")
    write_files(vault, {"A.md": "# Today\npay rent\n"})
    assert [bool(hunk.conflict) for hunk in shown(gate, asked)] == [True]
    with pytest.raises(NotegateError, match=r"A\.md was edited"):
        approve(gate, asked)
    assert snapshot(vault) == {"A.md": b"# Today\npay rent\n"}


def test_at_a_terminal_it_is_all_or_nothing_until_hunks_are_chosen(asking, vault):
    gate = asking({"A.md": "a\n", "B.md": "b\n"})
    asked = gate.batch(steps := [append("A.md", "x"), append("B.md", "y")]).error.approval_id
    (vault / "B.md").unlink()
    refused = run_cli("--vault", vault, "approvals", "approve", asked)
    assert "B.md was deleted" in refused.stderr and snapshot(vault) == {"A.md": b"a\n"}
    assert "is a question" in run_cli("--vault", vault, "proposals", "accept", asked).stderr
    hunks = json.loads(run_cli("--vault", vault, "--json", "approvals", "show", asked).stdout)["result"]["hunks"]
    assert run_cli("--vault", vault, "approvals", "approve", asked, "--skip", hunks[1]["id"]).returncode == 0
    assert (
        snapshot(vault) == {"A.md": b"a\nx\n"} and "add to 'B' in '/': conflict" in gate.batch(steps).unwrap().warning
    )


@pytest.mark.parametrize("was_shown", [False, True])
@pytest.mark.parametrize("job", ["tag", "move"])
def test_what_it_would_reach_by_now_must_be_shown_first(asking, vault, job, was_shown):
    gate = asking({"A.md": "#old\n"})
    asked = gate.rename("tag", "old", "new") if job == "tag" else gate.move_note("A.md", title="Z")
    assert not was_shown or len(shown(gate, asked)) == 1
    write_files(vault, {"B.md": "#old [[A]]\n"})
    before = snapshot(vault)
    with pytest.raises(NotegateError, match=r"more now|changed since"):
        approve(gate, asked)
    assert snapshot(vault) == before and "B.md" in [hunk.path for hunk in shown(gate, asked)]
    assert "read the notes again" in approve(gate, asked)["warning"]
    assert (vault / "B.md").read_text() == ("#new [[A]]\n" if job == "tag" else "#old [[Z]]\n")


def test_the_result_tells_nothing_of_a_masked_passage_and_an_undo_is_told_despite_a_key(asking, open_gate, vault):
    gate = asking({"A.md": "a <private>hushed</private>\n"})
    made = approve(gate, gate.append_to_note("A.md", "b", idempotency_key="k"))
    assert made["revision"] == gate.read_note("A.md").unwrap().revision and "hushed" in (vault / "A.md").read_text()
    open_gate(policy=APPROVE_ALL).undo(made["changeId"]).unwrap()
    assert "undid" in gate.append_to_note("A.md", "b", idempotency_key="k").error.message


def test_questions_about_privacy_can_be_approved(open_gate, vault):
    gate = open_gate({"A.md": "a\n\n<private>hushed</private>\n", "B.md": "b\n"})
    approve(gate, gate.edit_note("A.md", new="a\n", revision=gate.read_note("A.md").unwrap().revision))
    approve(gate, gate.set_properties("B.md", {"ai": False}))
    assert snapshot(vault) == {"A.md": b"a\n", "B.md": b"---\nai: false\n---\nb\n"}


def test_a_note_that_is_private_by_now_is_left_alone_and_no_draft_outlives_its_answer(asking, vault):
    gate = asking({"A.md": "a\n", "B.md": "b\n"})
    hidden, made = gate.append_to_note("A.md", "x"), gate.append_to_note("B.md", "y")
    write_files(vault, {".aiignore": "A.md\n"})
    with pytest.raises(NotegateError):
        approve(gate, hidden)
    gate._dispatcher.project.approvals.answer(hidden.error.approval_id, approve=False, by="the owner")
    approve(gate, made)
    assert (vault / "A.md").read_text() == "a\n"
    assert gate._dispatcher.project.database.value("SELECT count(*) FROM proposals") == 0


def test_questions_about_notes_that_link_to_each_other_are_approved_together(asking, vault):
    gate = asking({f"{own}.md": "".join(f"- [[{other}]]\n" for other in "ABCD" if other != own) for own in "ABCD"})
    questions = [gate.move_note("A.md", "Far"), gate.delete_note("B.md"), gate.delete_note("C.md")]
    questions.append(gate.move_note("D.md", title="E"))
    for asked, hunks in [(asked, shown(gate, asked)) for asked in questions]:
        approve(gate, asked, hunks=[hunk.id for hunk in hunks])
    assert {path for path in snapshot(vault) if not path.startswith(".")} == {"Far/A.md", "E.md"}
    assert "[[E]]" in (vault / "Far/A.md").read_text()


def test_a_repeat_that_would_add_other_text_is_another_question(open_gate, vault):
    gate = open_gate({"Templates/T.md": "shown\n"}, policy={"std::notes::create": [rule("ask")], **APPROVE_ALL})
    arguments = {"title": "N", "folder": "/", "template": "Templates/T.md"}
    first = gate.call("create_note", arguments)
    gate.edit_note("Templates/T.md", "shown", "other").unwrap()
    second = gate.call("create_note", arguments)
    with pytest.raises(NotegateError, match="no question"):
        approve(gate, first)
    gate.edit_note("Templates/T.md", "other", "never shown").unwrap()
    approve(gate, second)
    assert (vault / "N.md").read_text() == "other\n"


def test_an_import_is_approved_in_part(open_gate, tmp_path):
    gate, file = open_gate(), tmp_path / "library.bib"
    file.write_text("@book{a, title={Tides}, year=2001}\n@book{b, title={Frost}, year=2002}\n")
    asked = gate.import_bibliography(str(file))
    hunks = [hunk.id for hunk in shown(gate, asked) if hunk.path == "Tides"]
    assert gate.import_bibliography(str(file)) == asked
    approve(gate, asked, hunks=hunks)
    assert [source.title for source in gate.list_sources().unwrap().sources] == ["Tides"]
    assert "partly accepted" in gate.import_bibliography(str(file)).unwrap().warning


@pytest.mark.parametrize("other", [{"body": "x", "position": "start"}, {"body": "x\nx"}])
def test_the_same_lines_put_otherwise_are_another_question(asking, vault, other):
    gate = asking({"A.md": "a\n"})
    first, second = gate.append_to_note("A.md", "x"), gate.append_to_note("A.md", **other)
    assert first.error.approval_id != second.error.approval_id
    approve(gate, first)
    assert snapshot(vault) == {"A.md": b"a\nx\n"} and gate.append_to_note("A.md", **other).code == "approval_required"


def test_each_spelling_that_asked_gets_the_result_once(asking, vault):
    gate = asking({"A.md": "a\n"})
    (asked,) = {gate.append_to_note(name, "x").error.approval_id for name in ("A.md", "A")}
    made = gate._dispatcher.approve_and_apply(asked, "the owner")["changeId"]
    assert gate.append_to_note("A.md", "x").unwrap().change_id == made
    assert gate.append_to_note("A.md", "x").code == "approval_required"
    assert gate.append_to_note("A", "x").unwrap().change_id == made and snapshot(vault) == {"A.md": b"a\nx\n"}


def test_a_repeat_in_new_words_changes_nothing_more_even_if_it_is_allowed_by_now(asking, open_gate, vault):
    gate, allowed = asking({"A.md": "a\n"}), open_gate(policy=APPROVE_ALL)
    made = approve(gate, gate.append_to_note("A.md", "x"))["changeId"]
    for _ in range(2):
        assert allowed.append_to_note("A", "x\n", idempotency_key="new").unwrap().change_id == made
    approve(gate, gate.create_note("N", "n\n"))
    assert allowed.create_note("N", "n\n", "/").unwrap().path == "N.md"
    approve(gate, gate.append_to_note("A.md", "y"))
    assert "it is made" in allowed.batch([append("A", "y")]).error.message
    assert snapshot(vault) == {"A.md": b"a\nx\ny\n", "N.md": b"n\n"}


@pytest.mark.parametrize("is_shown", [False, True])
def test_notes_that_are_linked_on_one_line_are_renamed_at_one_look(asking, vault, is_shown):
    gate = asking({"A.md": "a\n", "B.md": "b\n", "Hub.md": "[[B]]\n\nSee [[A]] and [[B]].\n\nOr [[B]]\n"})
    questions = [gate.move_note(name, title=f"{name}2") for name in "AB"]
    ticks = [[hunk.id for hunk in shown(gate, asked)] if is_shown else None for asked in questions]
    for asked, hunks in zip(questions, ticks, strict=True):
        approve(gate, asked, hunks=hunks)
    assert (vault / "Hub.md").read_text() == "[[B2]]\n\nSee [[A2]] and [[B2]].\n\nOr [[B2]]\n"


@pytest.mark.parametrize("is_shown", [False, True])
def test_a_note_that_the_agent_may_not_edit_is_repaired_only_if_that_was_shown(open_gate, vault, is_shown):
    policy = ASK_TO_WRITE | {"std::notes::edit": [rule("reject")]}
    gate = open_gate({"A.md": "a\n", "B.md": "[[A]]\n"}, policy=policy)
    asked = gate.move_note("A.md", title="Z", accept_broken_links=True)
    if is_shown:
        review = gate._dispatcher.review(asked.error.approval_id)
        assert review.notices == [] and [hunk.path for hunk in review.groups[0][1]] == ["Z.md", "B.md"]
    approve(gate, asked)
    assert snapshot(vault) == {"Z.md": b"a\n", "B.md": b"[[Z]]\n" if is_shown else b"[[A]]\n"}


def test_the_result_tells_of_what_was_made(asking, open_gate, monkeypatch):
    gate = asking({"A.md": "a\n", "B.md": "b\n"})
    steps = [{"op": "create_note", "args": {"title": "N"}}, append("A.md", "x")]
    in_part, late = gate.batch(steps), gate.append_to_note("B.md", "y")
    open_gate(policy=APPROVE_ALL).move_note("A.md", "Far").unwrap()
    result = approve(gate, in_part, only=["A.md"])
    assert result["results"] == [{"leftOut": True}, {"id": gate.read_note("A").unwrap().id, "path": "Far/A.md"}]
    assert "added" not in result
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert approve(gate, late)["modified"] == time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(later))


@pytest.mark.parametrize("goes_on", [False, True])
def test_approving_a_checkin_makes_it(vault, tmp_path, goes_on):
    write_files(vault, {"A.md": "one\n\ntwo\n", "B.md": "b\n"})
    run_cli("--vault", vault, "checkout", copy := tmp_path / "copy")
    write_files(copy, {"A.md": "uno\n\ntwo\n", "N.md": "new\n"})
    (copy / "B.md").unlink()
    asked = json.loads(run_cli("--json", "checkin", copy, "--apply").stdout)["error"]["approvalId"]
    run_cli("--vault", vault, "approvals", "approve", asked)
    assert (vault / "A.md").read_text() == "uno\n\ntwo\n" and not (vault / "B.md").exists()
    write_files(copy, {"A.md": "uno\n\ndos\n", "N.md": "new\nmore\n"} if goes_on else {})
    assert json.loads(run_cli("--json", "checkin", copy, "--apply").stdout)["result"]["refused"] == []
    assert {path: data for path, data in snapshot(vault).items() if path[0] != "."} == snapshot(copy)


@pytest.mark.parametrize("repeated", [(None, "K", "L"), ("L", "L", "K", None)])
def test_each_key_that_asked_gets_the_result(asking, vault, repeated):
    gate = asking({"A.md": "a\n"})
    first, *others = (gate.append_to_note("A.md", "x", idempotency_key=key) for key in (None, "K", "L"))
    assert {other.error.approval_id for other in others} == {first.error.approval_id}
    made = approve(gate, first)["changeId"]
    assert {gate.append_to_note("A.md", "x", idempotency_key=key).unwrap().change_id for key in repeated} == {made}
    assert gate.append_to_note("A.md", "x").error.code == "approval_required"
    assert (vault / "A.md").read_text() == "a\nx\n"


@pytest.mark.parametrize("spelt", [dict, json.dumps])
@pytest.mark.parametrize(
    ("op", "args"),
    [
        ("append_to_note", {"id": "A.md", "body": "x"}),
        ("create_note", {"title": "N", "body": "x"}),
        ("edit_note", {"id": "A.md", "old": "a", "new": "a a"}),
    ],
)
def test_a_batch_of_one_step_is_the_same_question_as_that_call(asking, op, args, spelt):
    gate = asking({"A.md": "a\n"})
    steps = [{"op": op, "args": spelt(args)}]
    single, batch = gate.call(op, args), gate.batch(steps, title="Tidy")
    assert single.error.approval_id == batch.error.approval_id
    made = approve(gate, batch)["changeId"]
    assert gate.call(op, args).unwrap().change_id == made and made in gate.batch(steps, title="Tidy").error.message
