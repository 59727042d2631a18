import base64
import json

import pytest

from notegate import NotesRead, Policy
from support import APPROVE_ALL, rule, run_cli, snapshot, write_files
from support.mcp import agent
from support.pdfs import encrypted_pdf, paper, scanned_pdf

PNG = b"\x89PNG\r\n\x1a\n" + bytes(60_000)
HIDDEN = "---\nai: false\n---\n"
BASE = 'filters: file.hasTag("a")\nviews:\n  - type: table\n    name: All\n'


def card(name, **content):
    return {"id": name, "type": next(iter(content)), **content, "x": 0, "y": 0, "width": 9, "height": 9}


def edge(start, end):
    return {"id": start + end, "fromNode": start, "toNode": end, "label": f"from {start}"}


def canvas(cards, edges=()):
    return json.dumps({"nodes": cards, "edges": list(edges)}, indent="\t")


def test_each_kind_of_file_is_read_in_its_own_way(open_gate):
    pdfs = {"p.pdf": paper("T", pages=["First.", "Second."]), "s.pdf": scanned_pdf(), "e.pdf": encrypted_pdf()}
    gate = open_gate({"A/i.jpg": PNG, "t.csv": "\ufeffé\r\n", "z.zip": b"PK\0", "n.md": "", **pdfs})
    image = gate.read_file("![[i.jpg|20]]").unwrap()
    assert (image.path, image.mime_type, base64.b64decode(image.data)) == ("A/i.jpg", "image/png", PNG)
    assert gate.read_file("t.csv").unwrap().text == "é\r\n"
    assert "[page 2]\nSecond." in gate.read_file("p.pdf").unwrap().text
    assert gate.read_file("p.pdf", 2).unwrap().text.strip() == "Second."
    assert gate.read_file("s.pdf", 2).unwrap().mime_type == "image/png"
    codes = [gate.read_file(*call).code for call in (["p.pdf", 3], ["e.pdf"], ["z.zip"], ["n.md"], ["../x.png"])]
    assert codes == ["not_found", "unsupported", "unsupported", "bad_argument", "bad_argument"]


def test_over_mcp_an_image_is_image_content_and_a_long_file_is_replaced_only_when_read(vault):
    write_files(vault, {"i.png": PNG, "huge.png": PNG * 70, "long.base": BASE + "# filler\n" * 4000})
    with agent("--vault", vault) as client:
        assert base64.b64decode(client.reply("read_file", path="i.png").content[0].data) == PNG
        assert "too_large" in client.error("read_file", path="huge.png")
        part = client.result("read_file", path="long.base")
        assert "only a part" in client.error("write_file", path="long.base", text=BASE, revision=part["revision"])
        while "nextCursor" in part:
            part = client.result("read_file", path="long.base", cursor=part["nextCursor"])
        client.result("write_file", path="long.base", text=BASE, revision=part["revision"])


def test_no_older_or_narrower_profile_gains_access(open_gate):
    gate = open_gate({"Health/x.txt": "x", "y.txt": "y"})
    older = {name: rules for name, rules in Policy.preset("default").to_json().items() if "files" not in name}
    assert gate.restrict(policy=older).read_file("y.txt").code == "approval_required"
    guarded = gate.restrict(policy={"std::notes::read": [rule("reject", folder="Health")]} | APPROVE_ALL)
    assert guarded.read_file("y.txt").ok and guarded.read_file("Health/x.txt").code == "rejected"
    for viewer in (gate.restrict(allow=NotesRead), gate.restrict(policy=Policy.preset("read-only"))):
        assert viewer.read_file("y.txt").ok and viewer.write_file("b.base", BASE).code == "rejected"
    assert gate.restrict(toolsets=["sources"]).read_file("y.txt").code == "rejected"
    assert gate.restrict(folder="Health").read_file("y.txt").code == "not_found"


def test_a_file_that_only_hidden_notes_embed_is_hidden_and_no_agent_can_change_that(open_gate, vault):
    files = {"A/s.pdf": paper("Secret"), "A/both.txt": "b", "other.pdf": b"", "n.md": "![[both.txt]]"}
    gate = open_gate({**files, "h.md": HIDDEN + "![[s.pdf]] ![[both.txt]]"}, policy=APPROVE_ALL)
    assert gate.read_file("both.txt").ok and gate.add_source_pdf(str(vault / "A/s.pdf")).code == "not_found"
    guess = {"op": "append_to_note", "args": {"id": "n.md", "body": "![[s.pdf]]"}}
    assert (
        gate.batch([guess, {"op": "rename", "args": {"what": "file", "old": "s.pdf", "new": "t"}}]).code == "not_found"
    )
    gate.batch([guess]).unwrap()
    assert gate.note_links("n.md").unwrap().unresolved == ["s.pdf"]
    gate.rename("file", "other.pdf", "s.pdf").unwrap()
    assert gate.read_file("A/s.pdf").code == "not_found"
    write_files(vault, {"owners.md": "![[A/s.pdf]]"})
    assert gate.read_file("A/s.pdf").ok


def test_a_link_that_an_agent_wrote_opens_no_file_after_the_owner_duplicates_its_note(open_gate, vault):
    gate = open_gate({"s.txt": "secret", "h.md": HIDDEN + "![[s.txt]]"}, policy=APPROVE_ALL)
    gate.create_note("Bait", "A form\n![[s.txt]]\nName:\n").unwrap()
    (vault / "Bait.md").rename(vault / "Form.md")
    write_files(vault, {"Form 1.md": (vault / "Form.md").read_text() + "Ann\n"})
    assert gate.read_file("s.txt").code == "not_found"
    write_files(vault, {"Mine.md": "![[s.txt]]"})
    assert gate.read_file("s.txt").ok


def test_a_canvas_shows_no_hidden_card_and_loses_none(open_gate, vault):
    text, note, secret = card("t", text="a zebra"), card("n", file="n.md"), card("s", file="Secret.md")
    stored = canvas([secret, text, note], [edge("s", "t"), edge("t", "n"), edge("n", "s")])
    gate = open_gate({"n.md": "", "Secret.md": HIDDEN, "c.canvas": stored})
    read = gate.read_file("c.canvas").unwrap()
    assert read.text == canvas([text, note], [edge("t", "n")])
    assert [hit.path for hit in gate.search("zebra").unwrap().hits] == ["c.canvas"]
    assert [len(gate.search(word, mode="literal").unwrap().hits) for word in ("zebra", "Secret")] == [1, 0]
    assert not gate.search_notes("zebra").unwrap().notes and not gate.search("secret").unwrap().hits
    assert not gate.restrict(allow=["std::notes::search", "std::notes::read"]).search("zebra").unwrap().hits
    edited = read.text.replace("zebra", "okapi")
    diff = gate.write_file("c.canvas", edited, read.revision, dry_run=True).unwrap().diff
    assert "okapi" in diff and "Secret" not in diff
    first = gate.write_file("c.canvas", edited, read.revision).unwrap()
    assert snapshot(vault)["c.canvas"].decode() == stored.replace("zebra", "okapi")
    assert [gate.write_file("c.canvas", edited, old).code for old in (None, read.revision)] == ["conflict"] * 2
    second = gate.write_file("c.canvas", canvas([note, card("s", text="same id")]), first.revision).unwrap()
    whole = json.loads(snapshot(vault)["c.canvas"])
    assert (
        secret in whole["nodes"] and len({c["id"] for c in whole["nodes"]}) == 3 and whole["edges"] == [edge("n", "s")]
    )
    guesses = (gate.write_file("d.canvas", canvas([card("g", file=name)])) for name in ("Secret.md", "Absent.md"))
    assert next(guesses).message.replace("Secret", "Absent") == next(guesses).message
    for change in (second, first):
        gate.undo(change.change_id).unwrap()
    assert snapshot(vault)["c.canvas"].decode() == stored


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.canvas", '{"nodes": [],}'),
        ("a.canvas", "[]"),
        ("a.canvas", "[" * 100_000),
        ("a.canvas", '{"nodes": [{"id": "a", "type": "text", "text": ""}]}'),
        ("a.canvas", canvas([card("a", text="")] * 2)),
        ("a.canvas", canvas([card("a", text="")], [edge("a", "b")])),
        ("a.base", "views: ["),
        ("a.base", "views: 3"),
        ("a.base", "filters: price >"),
        ("a.md", ""),
        (".obsidian/a.base", BASE),
    ],
    ids=range(11),
)
def test_what_is_not_valid_is_not_written(open_gate, vault, path, text):
    assert open_gate().write_file(path, text).code == "bad_argument" and not snapshot(vault)


@pytest.mark.parametrize(
    ("settings", "place", "line"),
    [
        ({}, "my pic 2.png", "![[my pic 2.png]]"),
        (
            {"attachmentFolderPath": "./img", "newLinkFormat": "absolute"},
            "W/img/my pic 2.png",
            "![[W/img/my pic 2.png]]",
        ),
        (
            {"attachmentFolderPath": "F", "useMarkdownLinks": True, "newLinkFormat": "relative"},
            "F/my pic 2.png",
            "![](../F/my%20pic%202.png)",
        ),
    ],
)
def test_a_file_is_attached_where_the_settings_say(open_gate, vault, tmp_path, settings, place, line):
    write_files(tmp_path, {"my pic.png": PNG})
    files = {"W/n.md": "# A\n\n# B\n", "Old/my pic.png": "", ".obsidian/app.json": json.dumps(settings)}
    assert open_gate(files).attach_file("W/n.md", str(tmp_path / "my pic.png")).code == "approval_required"
    gate, before = open_gate(policy=APPROVE_ALL), snapshot(vault)
    done = gate.attach_file("W/n.md", str(tmp_path / "my pic.png"), "A").unwrap()
    assert snapshot(vault) == before | {place: PNG, "W/n.md": f"# A\n{line}\n\n# B\n".encode()}
    assert done.attachment == place
    gate.undo(done.change_id).unwrap()
    assert snapshot(vault) == before | {".trash/my pic 2.png": PNG}
    assert gate.attach_file("W/n.md", str(vault / "Old/my pic.png")).unwrap().attachment == "Old/my pic.png"


def test_files_and_folders_can_be_proposed(open_gate, vault, home):
    owner = open_gate({"W/n.md": "![[p.png]]", "W/p.png": PNG, "c.canvas": canvas([card("t", text="old")])})
    (project,) = (home / "projects").iterdir()
    write_files(project, {"profiles/bot.json": json.dumps({"policy": Policy.preset("review").to_json()})})
    bot, before, new = open_gate(profile="bot"), snapshot(vault), canvas([card("t", text="zebra")])
    proposal = bot.rename("folder", "W", "X").unwrap().proposal_id
    bot.rename("file", "X/p.png", "q").unwrap()
    bot.write_file("X/b.base", BASE).unwrap()
    bot.write_file("c.canvas", new, bot.read_file("c.canvas").unwrap().revision).unwrap()
    assert bot.read_file("X/q.png").ok and bot.read_file("c.canvas").unwrap().text == new
    assert not owner.search("zebra").unwrap().hits and snapshot(vault) == before
    assert "zebra" in run_cli("proposals", "show", proposal).stdout
    assert run_cli("proposals", "accept", proposal).returncode == 0 and not (vault / "W").exists()
    assert snapshot(vault) == {
        "X/n.md": b"![[q.png]]",
        "X/q.png": PNG,
        "X/b.base": BASE.encode(),
        "c.canvas": new.encode(),
    }
