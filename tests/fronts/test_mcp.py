import json
import re
import tarfile

import mcp_types as types
import pytest

from notegate import Policy
from support import call_cli, data_path, rule, run_cli, snapshot, write_files
from support.mcp import REVISIONS, agent

both_eras = pytest.mark.parametrize("revision", REVISIONS)


@both_eras
def test_search_read_write_and_refusal(vault, policy_file, revision):
    write_files(vault, {"Work/Plan.md": "# Goals\nFind the quokka.\n", "Home/Diary.md": "quokka"})
    policy = policy_file({"*": [rule("reject", folder="Home"), rule("approve")]})
    with agent("--vault", vault, "--policy", policy, revision=revision) as client:
        (hit,) = client.result("search", query="where is the quokka?", folder=None, tag="", limit="5")["hits"]
        reply = client.reply("read_note", id=hit["id"])
        assert json.loads(reply.content[0].text) == reply.structured_content
        assert reply.structured_content == call_cli("--vault", vault, op="read_note", id=hit["id"])["result"]
        client.result("set_properties", id=hit["id"], set='{"done": true}')
        assert client.error("read_note", id="Home/Diary.md").startswith("rejected: ")
        assert client.error("create_note", title="a", body="b", append=True).startswith("bad_argument: ")
        assert client.error("no_such_tool").startswith("bad_argument: ")
    assert snapshot(vault)["Work/Plan.md"] == b"---\ndone: true\n---\n# Goals\nFind the quokka.\n"
    assert len(snapshot(vault)) == 2


@both_eras
def test_elicitation(vault, revision):
    write_files(vault, {"n.md": "x"})
    answers = [("cancel", None), ("decline", None), ("accept", {"approve": False}), ("accept", {"approve": True})]
    questions = []

    def owner(params):
        questions.append(params.message)
        action, content = answers.pop(0)
        return types.ElicitResult(action=action, content=content)

    with agent("--vault", vault, revision=revision, on_question=owner) as client:
        codes = [client.error("delete_note", id="n.md").split(":")[0] for _ in range(3)]
        assert codes == ["approval_required", "rejected", "rejected"] and (vault / "n.md").exists()
        assert client.result("delete_note", id="n.md")["folder"] == "Recently Deleted"
    assert len(questions) == 4 and "delete 'n'" in questions[0]


@both_eras
def test_without_elicitation_the_owner_answers_elsewhere(vault, revision):
    write_files(vault, {"n.md": "x"})
    with agent("--vault", vault, revision=revision) as client:
        error = client.error("delete_note", id="n.md")
        assert error.startswith("approval_required: ")
        run_cli("--vault", vault, *re.search(r"`notegate (.*?)`", error)[1].split())
        client.result("delete_note", id="n.md")


def test_an_answer_to_no_question_or_to_another_approves_nothing(vault):
    write_files(vault, {"a.md": "", "b.md": ""})
    yes = {"approval": types.ElicitResult(action="accept", content={"approve": True})}
    with agent("--vault", vault, on_question=lambda params: None) as client:

        def delete(path, **more):
            return client.raw_reply("delete_note", {"id": path}, allow_input_required=True, **more)

        state = delete("a.md").request_state
        assert delete("a.md", input_responses=yes).result_type == "input_required"
        assert delete("b.md", input_responses=yes, request_state=state).result_type == "input_required"
        assert delete("a.md", input_responses=yes, request_state=state).result_type == "input_required"
    assert set(snapshot(vault)) == {"a.md", "b.md"}


def test_the_tool_list_is_small_and_plain(vault):
    def size(tools):
        return len(json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools.values()]))

    with agent("--vault", vault, "--toolsets", "notes") as client:
        notes = client.tools()
    with agent("--vault", vault, "--toolsets", "notes,sources") as client:
        everything = client.tools()
    assert size(notes) <= 750 * len(notes) and size(everything) <= 750 * len(everything)
    assert {"edit_note", "move_note", "undo"} <= notes.keys() and "search_notes" not in notes
    assert notes["read_note"].annotations.read_only_hint and notes["delete_note"].annotations.destructive_hint
    for tool in everything.values():
        assert not re.search(r'"(anyOf|oneOf|allOf|\$ref|null)"', json.dumps(tool.input_schema)), tool.name
        assert all("type" in field for field in tool.input_schema["properties"].values()), tool.name


def test_what_can_never_be_approved_is_unlisted_and_still_refused(vault, policy_file):
    write_files(vault, {"Work/a.md": "x", "Home/b.md": "x"})
    options = ["--policy", policy_file(Policy.preset("read-only").to_json()), "--folder", "Work"]
    with agent("--vault", vault, *options) as client:
        tools = client.tools()
        assert "read_note" in tools and all(tool.annotations.read_only_hint for tool in tools.values())
        assert not any("folder" in tool.input_schema["properties"] for tool in tools.values())
        assert client.error("append_to_note", id="Work/a.md", body="y").startswith("rejected")
        assert client.error("list_notes", folder="Home").startswith("bad_argument")
        assert client.error("read_note", id="Work/missing.md").startswith("not_found")
        assert [note["title"] for note in client.result("list_notes")["notes"]] == ["a"]
    assert snapshot(vault) == {"Work/a.md": b"x", "Home/b.md": b"x"}


def test_a_hit_under_an_enormous_heading_fits_a_reply(vault):
    write_files(vault, {"n.md": "long " * 20_000 + "\n---\nquokka\n"})
    with agent("--vault", vault) as client:
        (hit,) = client.result("search", query="quokka")["hits"]
    assert len(hit["section"]) == 1000 and hit["section"].endswith("…")


def test_no_reply_is_too_long_and_nothing_is_cut(vault):
    text = 'line "quoted" \\ 東京\t\x01\n' * 6000
    write_files(vault, {"big.md": text, **{f"{'long ' * 30}{number}.md": "quokka " * 99 for number in range(300)}})
    with agent("--vault", vault) as client:

        def pages(tool, **arguments):
            while True:
                reply = client.reply(tool, **arguments)
                assert len(reply.model_dump_json(by_alias=True, exclude_none=True)) <= 40_000
                yield reply.structured_content
                arguments["cursor"] = reply.structured_content.get("nextCursor")
                if not arguments["cursor"]:
                    return

        assert "".join(page["body"] for page in pages("read_note", id="big.md")) == text
        assert sum(len(page["notes"]) for page in pages("list_notes", limit=1000)) == 301
        assert len({hit["id"] for page in pages("search", query="quokka", limit=1000) for hit in page["hits"]}) == 300
        (rehearsal,) = pages("append_to_note", id="big.md", body=text, dryRun=True)
        assert rehearsal["diffTruncated"]
        cursor = client.result("read_note", id="big.md")["nextCursor"]
        client.result("append_to_note", id="big.md", body="more")
        assert client.error("read_note", id="big.md", cursor=cursor).startswith("conflict")


@pytest.mark.timeout(900)
def test_search_edit_rename_and_undo_in_a_real_vault(vault):
    # Unpacked by hand: one name has a colon, which Windows forbids, and tarfile's path checks take minutes under Wine.
    with tarfile.open(data_path("vaults", "hub.tar.xz")) as archive:
        files = (member for member in archive if member.isfile() and ":" not in member.name)
        before = {file.name.removeprefix("hub/"): archive.extractfile(file).read() for file in files}
    write_files(vault, before)
    linkers = [path for path, data in before.items() if b"[[Zettelkasten]]" in data]
    with agent("--vault", vault, "--yes") as client:
        while (reply := client.reply("search", query="Zettelkasten")).is_error:  # under Wine, indexing takes a minute
            assert "still indexing" in reply.content[0].text
        hit = reply.structured_content["hits"][0]
        assert hit["title"] == "Zettelkasten"
        edit = client.result("edit_note", id=hit["id"], old="# Zettelkasten", new="# Zettelkasten quokka")
        assert [found["id"] for found in client.result("search", query="quokka")["hits"]] == [hit["id"]]
        rename = client.result("move_note", id=hit["id"], title="Slip box")
        assert b"quokka" in (vault / rename["path"]).read_bytes() and not (vault / hit["path"]).exists()
        assert linkers and all(b"[[Slip box]]" in (vault / path).read_bytes() for path in linkers)
        for change in (rename, edit):
            client.result("undo", changeId=change["changeId"])
        assert client.result("search", query="quokka")["hits"] == []
    assert snapshot(vault) == before
