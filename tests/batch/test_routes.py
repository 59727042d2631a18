"""`batch` is the same on every route."""

import json
from functools import partial

import mcp_types as types
import pytest

from batch import notes_in, step
from support import call_cli, run_cli, write_files
from support.mcp import agent

FILES = {"A.md": "a\n", "Links.md": "[[A]]\n"}
STEPS = [
    step("create_note", title="N", body="[[A]]\n", folder="/"),
    step("add_source_ref", title="Cited", fetch=False),
    step("move_note", id="A.md", title="Z"),
    step("append_to_note", id="$3", body="more"),
    step("set_source_tags", id="$2", add=["x"]),
]
AFTER = {"Z.md": "a\nmore\n", "Links.md": "[[Z]]\n", "N.md": "[[Z]]\n"}
BAD = [*STEPS, step("append_to_note", id="A.md", body="x")]
DELETING = [step("edit_note", id="A.md", old="a", new="b" * 300 + " reworded"), step("delete_note", id="Links.md")]


@pytest.fixture(params=["python", "cli", "bridge", "cli to a host"])
def call(request, vault, open_gate, start_host):
    """Gives the envelope."""
    write_files(vault, FILES)
    if request.param == "python":
        gate = open_gate()
        return lambda **args: gate.call("batch", args)
    host = None if request.param == "cli" else start_host()
    return partial(host.call, "batch") if request.param == "bridge" else partial(call_cli, "--vault", vault, op="batch")


def test_a_batch_fails_by_its_step_or_applies_once(call, vault, open_gate):
    error = call(steps=BAD)["error"]
    assert (error["code"], error.get("step")) == ("not_found", 6) and notes_in(vault) == FILES
    done = call(steps=STEPS, title="Tidy up", idempotencyKey="k")["result"]
    assert [done["results"][index].get("path") for index in (0, 1, 3)] == ["N.md", None, "Z.md"]
    assert call(steps=STEPS, title="Tidy up", idempotencyKey="k")["result"] == done and notes_in(vault) == AFTER
    assert [row.change_id for row in open_gate().history().unwrap().changes] == [done["changeId"]]


def test_the_owner_answers_one_stored_question_with_the_whole_diff(vault, open_gate):
    gate = open_gate(FILES)
    steps = [*STEPS, step("delete_note", id="Links.md")]
    asked = gate.call("batch", {"steps": steps}).error.approval_id
    (question,) = json.loads(run_cli("--vault", vault, "--json", "approvals").stdout)["result"]["approvals"]
    assert question["id"] == asked and all(part in question["diff"] for part in ("+more", "N.md", "Cited", "Links.md"))
    run_cli("--vault", vault, "approvals", "approve", asked)
    # The new source gets another id this time, which must not make it another question.
    gate.call("batch", {"steps": steps}).unwrap()
    assert notes_in(vault).keys() == {"Z.md", "N.md"}


def test_over_mcp(vault):
    write_files(vault, FILES)
    with agent("--vault", vault) as client:
        assert "batch" in client.tools()
        error = client.error("batch", steps=BAD)
        assert error.startswith("not_found: ") and "step 6" in error.lower() and notes_in(vault) == FILES
        assert client.error("batch", steps=[step("export_provider_profiles")]).startswith("bad_argument: ")
        assert "+more" in client.result("batch", steps=STEPS, dryRun=True)["diff"]
        done = client.result("batch", steps=STEPS)
        assert len(done["results"]) == len(STEPS) and notes_in(vault) == AFTER
        assert [row["changeId"] for row in client.result("history")["changes"]] == [done["changeId"]]


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
def test_mcps_form_asks_once_and_shows_the_diff(vault, revision):
    write_files(vault, FILES)
    questions = []

    def owner(params):
        questions.append(params.message)
        return types.ElicitResult(action="accept", content={"approve": True})

    with agent("--vault", vault, revision=revision, on_question=owner) as client:
        client.result("batch", steps=DELETING)
    (question,) = questions
    assert "\n-a\n" in question and f"\n+{'b' * 300} reworded" in question and "Links" in question
    assert notes_in(vault).keys() == {"A.md"}


def test_replies_fit_mcps_limit(vault):
    write_files(vault, {f"Long {number}.md": f'note {number} "says"\n' * 3000 for number in range(8)})
    reads = [step("read_note", id=f"Long {number}.md") for number in range(8)]
    writes = [step("create_note", title=f"A note with a rather long title {n}", body="x\n" * 20) for n in range(1000)]
    run_cli("--vault", vault, "profile", "set", "default", "--changed-per-hour", "none")
    with agent("--vault", vault) as client:
        replies = [
            client.reply("batch", steps=reads),
            client.reply("batch", steps=writes, dryRun=True),
            client.reply("batch", steps=writes),
        ]
    for reply in replies:
        assert not reply.is_error, reply.content[0].text
        assert len(reply.model_dump_json(by_alias=True, exclude_none=True)) <= 40_000
    pages = replies[0].structured_content["results"]
    assert [page["body"][:6] for page in pages] == [f"note {number}" for number in range(8)]
    assert all(page["nextCursor"] for page in pages)
    assert replies[2].structured_content["changeId"] and len(notes_in(vault)) == 1008
