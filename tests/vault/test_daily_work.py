"""Daily notes, templates, links as ids, outlines, tasks, and the options of each edit."""

import json
from datetime import date, timedelta

import pytest

from support import APPROVE_ALL, rule, run_cli, snapshot, write_files

DAY = "Journal/2026/03/16th Mon.md"
SETTINGS = {
    ".obsidian/daily-notes.json": '\ufeff{"folder": "Journal/", "format": "YYYY/MM/Do ddd", "template": "Forms/Day",}',
    ".obsidian/templates.json": '{"folder": "Forms", "dateFormat": "DD.MM.YYYY"}',
    "Forms/Day.md": "---\nday: {{date:YYYY-MM-DD}}\n---\n"
    "# {{title}}, {{ DATE }}, {{date:[week] WW}}\n## Log\n\n## End\n",
    "Forms/Meeting.md": "---\nabout: {{title}}\ntags: [a]\n---\n# {{title}}\n<% tp.system.prompt() %>\n",
}


def test_appending_makes_a_daily_note_from_its_template(open_gate, vault):
    gate = open_gate(SETTINGS, policy=APPROVE_ALL)
    before = snapshot(vault)
    assert "append_to_note" in gate.read_note("daily:2026-03-16").error.hint
    steps = [{"op": "append_to_note", "args": {"id": "daily:2026-03-16", "body": b, "section": "Log"}} for b in "ab"]
    change = gate.batch(steps).unwrap()
    expected = "---\nday: 2026-03-16\n---\n# 16th Mon, 16.03.2026, week 12\n## Log\na\nb\n\n## End\n"
    assert gate.read_note("daily:2026-03-16").unwrap().body == (vault / DAY).read_bytes().decode() == expected
    gate.undo(change.change_id).unwrap()
    assert {path: data for path, data in snapshot(vault).items() if not path.startswith(".trash")} == before
    assert gate.read_note("daily:16/03/2026").code == "bad_argument"


def test_dates_are_written_as_moment_writes_them(open_gate):
    template = "{{date:gggg-[W]ww GGGG-[W]WW DDDD Qo YY \\Y dddd MMMM LL}}"
    gate = open_gate({".obsidian/daily-notes.json": '{"template": "T.md"}', "T.md": template})
    gate.append_to_note("daily:2026-12-27", "a").unwrap()
    expected = "2027-W01 2026-W52 361 4th 26 Y Sunday December December 27, 2026\na\n"
    assert gate.read_note("daily:2026-12-27").unwrap().body == expected


def test_the_periodic_notes_plugin_decides_while_it_is_on(open_gate, vault):
    daily = {"enabled": True, "folder": "Days", "format": "DD.MM.YY", "template": "T.md"}
    plugin = {".obsidian/plugins/periodic-notes/data.json": json.dumps({"daily": daily})}
    gate = open_gate({**SETTINGS, **plugin, "T.md": "[[{{yesterday}}]] {{date+1M:MMM D}} {{date-2d}}"})
    assert gate.append_to_note("daily:2026-03-16", "a").unwrap().path == DAY
    write_files(vault, {".obsidian/community-plugins.json": '["calendar", "periodic-notes"]'})
    assert gate.append_to_note("daily:2026-03-01", "a").unwrap().path == "Days/01.03.26.md"
    assert gate.read_note("daily:2026-03-01").unwrap().body == "[[28.02.26]] Apr 1 27.02.26\na\n"


def test_without_settings_a_daily_note_is_at_the_top(open_gate, vault):
    gate, first = open_gate(), date.today()
    path = gate.append_to_note("daily:yesterday", "a").unwrap().path
    assert path in {f"{day - timedelta(1)}.md" for day in (first, date.today())}
    write_files(vault, {".obsidian/daily-notes.json": "{folder"})
    assert "daily-notes.json" in gate.append_to_note("daily:today", "a").message


def test_a_template_passes_the_gate_and_a_hidden_one_leaves_no_trace(open_gate, vault):
    gate = open_gate(SETTINGS, policy=APPROVE_ALL)
    made = gate.create_note("Q: #1", "---\ntags: [b]\n---\ntext", "Work", template="meeting").unwrap()
    note = gate.read_note(made.id).unwrap()
    assert note.properties == {"about": "Q: #1", "tags": ["b"]} and "Templater" in made.warning
    assert note.body.endswith("# Q: #1\n\ntext\n")
    asking = gate.restrict(policy={"std::notes::read": [rule("ask")], **APPROVE_ALL})
    assert asking.create_note("A", template="Day").code == "approval_required"
    assert asking.append_to_note("daily:today", "a", dry_run=True).code == "approval_required"

    def answers():
        added = gate.append_to_note("daily:2026-03-16", "a", dry_run=True).unwrap()
        return gate.create_note("A", template="Day").error.to_json(), added.diff, added.warning

    write_files(vault, {".aiignore": "Day.md\n"})
    hidden = answers()
    (vault / "Forms/Day.md").unlink()
    assert hidden == answers()
    write_files(vault, {DAY: "---\nai: false\n---\n"})
    assert gate.append_to_note("daily:2026-03-16", "a").code == "conflict"


def test_a_link_is_an_id_among_what_the_caller_may_list(open_gate, vault):
    files = {"C++.md": "---\nai: false\n---\n", "A/C++.md": "", "B/Deep/C++.md": "# Why?\na ^b\n# Why?\nc\n"}
    policy = {"std::notes::list": [rule("reject", folder="A"), rule("approve")], **APPROVE_ALL}
    gate = open_gate(files, policy=policy)
    for name in ("[[c++]]", "![[Deep/C++.md|label]]", "obsidian://open?vault=vault&file=B%2FDeep%2FC++"):
        assert gate.read_note(name).unwrap().path == "B/Deep/C++.md"
    assert gate.read_note("obsidian://open?vault=other&file=C++").code == "not_found"
    assert gate.read_note("obsidian://open?file=C++%23%5Eb").unwrap().body == "a ^b\n"
    gate.append_to_note("[[C++#Why]]", "x").unwrap()
    assert gate.read_note("[[C++#Why]]").unwrap().body == "# Why?\na ^b\n\nx\n"
    assert gate.delete_note("[[C++#Why]]").code == "bad_argument"


def test_many_notes_share_one_budget(open_gate):
    gate = open_gate({"a.md": "# A\né\n## B\n# C\n## B\n", "b.md": "b" * 500, "c.md": "c" * 900})
    outline = "(20 characters in all)\n# A (11)\n## A/B (5)\n# C (9)\n## C/B (5)\n"
    assert gate.read_note("a.md", format="outline").unwrap().body == outline
    read = gate.read_notes(["c.md", "[[a]]", "b.md", "gone.md"], max_chars=220).unwrap()
    assert [(len(note.body), bool(note.truncated)) for note in read.notes] == [(100, True), (20, False), (100, True)]
    assert [(error.id, error.code) for error in read.errors] == [("gone.md", "not_found")]
    assert gate.read_note("c.md", cursor=read.notes[0].next_cursor).unwrap().body == "c" * 800


NOTE = "---\ntags: a, b\nup: '[[X]]'\n---\n# T\nintro\n## A\n\n- [ ] one 📅 2026-03-01\n- [x] one\n### B\nb\n"


@pytest.mark.parametrize(
    ("operation", "arguments", "old", "new"),
    [
        ("append_to_note", {"body": "x", "position": "start"}, "# T", "x\n\n# T"),
        ("append_to_note", {"body": "- x", "section": "A", "position": "start"}, "- [ ]", "- x\n- [ ]"),
        ("append_to_note", {"body": "- x", "section": "A", "position": "beforeSubsections"}, "### B", "- x\n### B"),
        ("append_to_note", {"body": "x", "position": "beforeSubsections"}, "intro\n", "intro\nx\n"),
        ("append_to_note", {"body": "x", "section": "A/C", "createSection": True}, "B\nb\n", "B\nb\n\n### C\nx\n"),
        ("append_to_note", {"body": "x", "section": "b", "createSection": True}, "B\nb\n", "B\nb\nx\n"),
        ("edit_note", {"old": "one", "new": "one one", "all": True}, "one", "one one"),
        ("set_properties", {"add": {"Tags": ["#c", "B"]}, "drop": {"tags": "a"}}, " a, b", "\n  - b\n  - c"),
        ("set_properties", {"add": {"up": "[[Y]]"}, "drop": {"no": 1}}, " '[[X]]'", '\n  - "[[X]]"\n  - "[[Y]]"'),
        ("set_task", {"line": 9, "text": "one 📅 2026-03-01", "status": "done"}, "[ ]", "[x]"),
        ("set_task", {"line": 10, "text": "one", "status": " "}, "[x]", "[ ]"),
    ],
)
def test_each_option_changes_only_its_own_bytes(open_gate, vault, operation, arguments, old, new):
    gate = open_gate({"n.md": "\ufeff" + NOTE.replace("\n", "\r\n")})
    gate.batch([{"op": operation, "args": {"id": "n.md", **arguments}}]).unwrap()
    assert (vault / "n.md").read_bytes().decode() == "\ufeff" + NOTE.replace(old, new).replace("\n", "\r\n")


def test_a_shifted_line_ticks_nothing(open_gate, vault):
    gate = open_gate({"n.md": "- [ ] a\n- [ ] b\n```\n- [ ] c\n```\n"})
    assert "on line 2" in gate.set_task("n.md", 1, "b", "x").message
    assert gate.set_task("n.md", 4, "c", "x").code == "not_found"
    assert gate.set_task("n.md", 1, "a", "\n\nx").ok and gate.set_task("n.md", 1, "a", "xx").code == "bad_argument"


def test_a_new_note_goes_where_obsidian_says_now_or_to_the_top(open_gate, vault):
    gate = open_gate({".aiignore": "Diary/\n"})
    assert gate.create_note("Plain").unwrap().path == "Plain.md"
    for location, folder, path in [
        ("folder", "In/Tray/", "In/Tray/A.md"),
        ("current", "In", "A.md"),
        ("folder", "Diary", "A 2.md"),
    ]:
        app = {"newFileLocation": location, "newFileFolderPath": folder}
        write_files(vault, {".obsidian/app.json": json.dumps(app)})
        assert gate.create_note("A", "x").unwrap().path == path
    for folder in ("../x", ".hidden", ".hidden/x"):
        app = {"newFileLocation": "folder", "newFileFolderPath": folder}
        write_files(vault, {".obsidian/app.json": json.dumps(app)})
        assert all("newFileFolderPath" in gate.create_note("B", body).error.message for body in ("x", None))
        assert gate.create_note("B", "x", "In").ok
    run_cli("config", "defaultFolder", "Mine")
    assert gate.create_note("A", "x").unwrap().path == "Mine/A.md"


def test_the_command_line_makes_a_note_from_a_template_in_obsidians_folder(vault):
    app = {"newFileLocation": "folder", "newFileFolderPath": "Inbox"}
    write_files(vault, {**SETTINGS, ".obsidian/app.json": json.dumps(app)})
    assert run_cli("--vault", vault, "init", "--yes").returncode == 0
    assert "Inbox/Talk.md" in run_cli("new", "Talk", "--template", "Meeting").stdout
    assert run_cli("set", "Talk", "n=1", "--add", "tags=b").returncode == 0
    assert b'tags: [a, b]\n"n": 1\n' in (vault / "Inbox/Talk.md").read_bytes()
