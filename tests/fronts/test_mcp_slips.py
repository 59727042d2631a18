"""Slips that an agent makes over MCP, and the compact tool list."""

import json
import subprocess

import pytest
from filelock import FileLock

from support import NOTEGATE, run_cli, snapshot, wait_for, write_files
from support.mcp import agent

LONG = "# A\n" + "a line of text\n" * 3000 + "# B\nlast\n"


def test_a_note_that_was_read_in_part_is_not_replaced_whole(vault, start_host):
    write_files(vault, {"paged.md": LONG, "n.md": "# A\na\n# B\nb\n"})
    start_host()  # so that another process does the writing
    with agent("--vault", vault) as client:
        section = client.result("read_note", id="n.md", section="A")
        assert "only a part" in client.error("edit_note", id="n.md", new="x", revision=section["revision"])
        later = client.result("edit_note", id="n.md", new="changed", section="A", revision=section["revision"])
        step = {"op": "edit_note", "args": {"id": "n.md", "new": "x", "revision": later["revision"]}}
        assert "only a part" in client.error("batch", steps=[step])
        client.result("read_note", id="n.md")
        client.result("batch", steps=[step])
        page = client.result("read_note", id="paged.md")
        text, whole = page["body"], {"id": "paged.md", "new": "y", "revision": page["revision"]}
        while "nextCursor" in page:
            assert "only a part" in client.error("edit_note", **whole, dryRun=True)
            page = client.result("read_note", id="paged.md", cursor=page["nextCursor"])
            text += page["body"]
        assert text == LONG and client.result("edit_note", **whole)
    assert snapshot(vault) == {"paged.md": b"y", "n.md": b"x"}


@pytest.mark.parametrize("section", [None, "# A"])
def test_a_section_that_a_page_cut_short_is_not_replaced(vault, section):
    write_files(vault, {"n.md": "# First\nshort\n" + LONG})
    with agent("--vault", vault) as client:
        client.result("read_note", id="n.md", section=section)
        client.result("edit_note", id="n.md", section="First", new="brief")
        assert "only a part" in client.error("edit_note", id="n.md", section="A", new="x")
        page = client.result("read_note", id="n.md", section="A")
        while "nextCursor" in page:
            assert "only a part" in client.error("edit_note", id="n.md", section="A", new=page["body"])
            page = client.result("read_note", id="n.md", section="A", cursor=page["nextCursor"])
        client.result("edit_note", id="n.md", section="A", new="x")
    assert snapshot(vault) == {"n.md": b"# First\nbrief\n# A\nx\n# B\nlast\n"}


def test_the_next_page_of_a_changed_note_is_refused(vault):
    write_files(vault, {"paged.md": LONG})
    with agent("--vault", vault) as client:
        cursor = client.result("read_note", id="paged.md")["nextCursor"]
        write_files(vault, {"paged.md": LONG + "more"})
        assert "conflict" in client.error("read_note", id="paged.md", cursor=cursor)


def test_a_queued_write_that_is_cancelled_never_runs(open_gate, vault, home):
    open_gate({"n.md": ""})
    (project,) = (home / "projects").iterdir()
    with subprocess.Popen(
        [*NOTEGATE, "--vault", vault, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:

        def send(method, number=None, **params):
            message = {"jsonrpc": "2.0", "method": method, "params": params, **({"id": number} if number else {})}
            server.stdin.write(json.dumps(message).encode() + b"\n")
            server.stdin.flush()

        def reply_to(number):
            return next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == number)

        def queued():
            (project / "writer.json").touch()  # as a writer that is alive does
            return list(project.glob("queue/inbox/*.json"))

        send("initialize", 1, protocolVersion="2025-11-25", capabilities={}, clientInfo={"name": "a", "version": "1"})
        reply_to(1)
        send("notifications/initialized")
        with FileLock(project / "writer.lock"):
            send("tools/call", 2, name="append_to_note", arguments={"id": "n.md", "body": "cancelled"})
            wait_for(queued)
            send("notifications/cancelled", requestId=2)
            wait_for(lambda: not queued(), 20)  # sooner than the write would give up by itself
        send("tools/call", 3, name="append_to_note", arguments={"id": "n.md", "body": "wanted"})
        reply_to(3)
        server.stdin.close()
    assert (vault / "n.md").read_bytes().split() == [b"wanted"]


@pytest.mark.parametrize("arguments", [{"folder": "null"}, {"tag": "undefined"}])
def test_a_word_for_nothing_is_not_taken_for_a_name(open_gate, arguments):
    gate = open_gate({"null/n.md": "#undefined"})
    assert gate.call("list_notes", arguments).code == "bad_argument"
    assert len(gate.list_notes("./null", tag="#undefined").unwrap().notes) == 1


def test_the_compact_list_is_short_and_reaches_everything(vault):
    write_files(vault, {"n.md": "#tag"})
    with agent("--vault", vault, "--toolsets", "notes,sources") as client:
        everything = client.tools()
    with agent("--vault", vault) as client:
        assert "list_tags" not in client.tools() and client.result("list_tags")["tags"][0]["name"] == "tag"
        tools = client.tools()
        listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools.values()]
        as_sent = json.dumps(listed, separators=(",", ":"))
        assert len(tools) <= 20 and len(as_sent) <= 14_000 and all(tool["title"] for tool in listed)
        for name in everything.keys() - tools.keys():
            assert name in tools["batch"].description and client.result("describe", op=name)["inputSchema"]
        assert client.result("batch", steps=[{"op": "add_source_ref", "args": {"title": "A"}}])["changeId"]
    run_cli("profile", "set", "reader", "--preset", "read-only", "--toolsets", "notes,compact")
    with agent("--profile", "reader") as client:
        assert all(tool.annotations.read_only_hint for tool in client.tools().values())
        assert client.result("batch", steps=[{"op": "list_tags"}])["results"][0]["tags"][0]["name"] == "tag"
        assert "rejected" in client.error("batch", steps=[{"op": "list_sources"}])
