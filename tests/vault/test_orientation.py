"""The overview, what is new, and titles and aliases as ids."""

import json
import os
import time
from datetime import date, datetime

import pytest

from support import run_cli, write_files


def test_the_overview_has_the_vaults_rules_and_nothing_hidden(open_gate, vault):
    files = {f"Work/{'long name ' * 9}{n}/a.md": f"---\n{'key' * 30}{n}: 1\n---\n#t #{'u' * 90}{n}" for n in range(30)}
    settings = {
        ".obsidian/community-plugins.json": '["dataview"]',
        ".obsidian/daily-notes.json": '{"folder": "Diary"}',
        ".aiignore": "Diary/\n",
    }
    rules = "Ask first. <private>code</private>\n" + "More.\n" * 2000
    gate = open_gate({**files, **settings, "CLAUDE.md": rules, "Diary/a.md": "#secret", "Templates/Book.md": ""})
    result = gate.overview().unwrap()
    assert result.today.startswith(str(date.today())) and result.instructions.startswith("Ask first.")
    assert (result.folders, result.tags["t"], result.templates) == ({"Work": 30, "/": 1, "Templates": 1}, 30, ["Book"])
    shown = json.dumps(json.loads(run_cli("call", "overview").stdout)["result"], ensure_ascii=False)
    assert len(shown) <= 4000 and "Dataview" in shown and not any(word in shown for word in ("Diary", "secret", "code"))


def test_a_logseq_graph_is_told_apart(open_gate, vault):
    files = {"logseq/config.edn": ';; :journal/file-name-format "yyyy"\n{}', "journals/2026_03_16.md": "- a"}
    gate = open_gate(files | {"logseq/bak/journals/2026_03_16/old.md": "- a"})
    assert gate.query(dataview="LIST").unwrap().total == 1
    assert gate.create_note(title="b", folder="logseq/version-files").code == "bad_argument"
    assert "Logseq" in gate.overview().unwrap().warning and "Logseq" in run_cli("init", "--vault", vault).stdout
    for asked in ({"of": "tasks"}, {"tasks": "not done"}, {"dataview": "TASK"}):
        assert "Logseq" in gate.query(**asked).unwrap().warning
    assert gate.read_note("daily:2026-03-16").unwrap().body == "- a"
    page = gate.create_note(title="c", body="- b\n  n:: 0\n", properties={"type": "book"}).unwrap().id
    gate.set_properties(page, set={"n": 1}, add={"alias": ["C d", "E"]}).unwrap()
    assert gate.read_note(page).unwrap().body == "type:: book\nn:: 1\nalias:: C d, E\n\n- b\n  n:: 0\n"
    assert gate.set_properties(page, set={"due date": 1}).code == "bad_argument"
    for before, after in (
        ("- n:: 1\n  tags:: a, [[b c]]\n- d", "- tags:: [[b c]]\n  to:: e\n- d"),
        ("\nn:: 1\nto:: f\n", "\nto:: f, e\n"),
        ("- std::map", "to:: e\n\n- std::map"),
    ):
        (vault / "p.md").write_bytes(before.encode())
        gate.set_properties("p.md", remove=["n"], drop={"tags": "a"}, add={"to": "e"}).unwrap()
        assert (vault / "p.md").read_bytes().decode() == after


def test_what_is_new_is_what_stands_now(open_gate, vault):
    old = "# Log\r\nold\r\nremoved\r\n- [ ] task\r\n<private>\r\ncode\r\n</private>\r\n"
    gate = open_gate({"a.md": old, "b.md": "same"})

    def owner_writes(days_ago, **texts):
        write_files(vault, {f"{name}.md": text for name, text in texts.items()})
        for name in texts:
            os.utime(vault / f"{name}.md", (time.time() - days_ago * 86400,) * 2)
        gate.search("old")

    def since(when):
        return {
            n.title: ([(p.line, p.text) for p in n.passages], bool(n.whole))
            for n in gate.recent_changes(when).unwrap().notes
        }

    owner_writes(30, a=old, b="same")
    owner_writes(5, a=old.replace("old", "earlier\r\nold").replace("code", "code 2"))
    owner_writes(1, a=old.replace("old\r\nremoved", "earlier\r\nold").replace("[ ]", "[x]"), b="same", c="new")
    assert since("3d") == {"a": ([(4, "- [x] task")], False), "c": ([(1, "new")], True)}
    assert since("1 week")["a"][0] == [(2, "earlier"), (4, "- [x] task")]
    gate.append_to_note("a.md", "code\nremoved").unwrap()  # a right guess looks like any other
    assert since("1h")["a"][0][0][1] == "code\r\nremoved"
    assert gate.recent_changes("soon").code == "bad_argument" and gate.recent_changes("last Monday").ok


def test_a_title_or_alias_that_one_note_has_is_enough_to_read_it(open_gate):
    files = {"a/Kyoto.md": "---\naliases: [Old capital]\n---\n", "a/Twin.md": "", "b/Twin.md": ""}
    gate = open_gate(files | {"b/Kyoto.md": "---\nai: false\naliases: [Secret]\n---\n"})
    assert gate.read_note("kyoto").unwrap().path == gate.read_note("old capital").unwrap().path == "a/Kyoto.md"
    assert "b/Twin.md" in gate.read_note("Twin").error.hint
    assert gate.read_note("Secret").code == gate.delete_note("Kyoto").code == "not_found"


def test_an_agents_addition_is_told_from_the_rest_without_an_earlier_search(open_gate, vault):
    write_files(vault, {"a.md": "old\n"})
    os.utime(vault / "a.md", (time.time() - 9 * 86400,) * 2)
    gate = open_gate()
    gate.append_to_note("a.md", "new").unwrap()
    assert [passage.text for passage in gate.recent_changes("1w").unwrap().notes[0].passages] == ["new"]


LOG = "# Mon\n- run\n\n<private>a</private> x\n"


def aged(vault, name, days):
    os.utime(vault / name, (time.time() - days * 86400,) * 2)


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        (LOG, "a.md", []),  # only touched
        (LOG, "b.md", []),
        ("\ufeff" + LOG.replace("\n", "\r\n"), "a.md", []),
        ("# Tue\n- run\n\n" + LOG, "a.md", [(1, "# Tue\n- run")]),
        (LOG.replace("- run", "- run\n- eat\n- run"), "a.md", [(3, "- eat\n- run")]),
        (LOG.replace("\n\n", "\n<private>b</private>\n\n"), "a.md", [(3, "((masked")]),
    ],
)
def test_only_what_the_owner_wrote_is_new(open_gate, vault, text, name, expected):
    gate = open_gate({"a.md": LOG})
    aged(vault, "a.md", 9)
    assert gate.recent_changes("1d").unwrap().notes == []
    (vault / "a.md").unlink()  # as a sync replaces a file
    write_files(vault, {name: text.encode()})
    found = gate.recent_changes("1d").unwrap()
    assert [(p.line, p.text.partition("-private")[0]) for n in found.notes for p in n.passages] == expected
    assert not found.warning and not any(" x" in p.text for n in found.notes for p in n.passages)


def test_a_passage_that_came_while_nobody_looked_is_said_to_be_perhaps_older(open_gate, vault):
    watching = open_gate({"a.md": "old\n", "b.md": "old\n"})
    watching.recent_changes("1d").unwrap()
    write_files(vault, {"a.md": "old\nearly\n"})
    since = datetime.now().isoformat(timespec="milliseconds")
    time.sleep(0.05)
    watching.read_note("b.md").unwrap()
    write_files(vault, {"a.md": "old\nearly\nlate\n"})
    watching.append_to_note("b.md", "late").unwrap()
    found = watching.recent_changes(since).unwrap()
    assert len(found.notes) == 2 and found.warning.endswith("may be older: 'a'.")


def test_a_dry_run_leaves_the_dates_of_lines_alone(open_gate, vault):
    gate = open_gate({"a.md": "old\n"})
    aged(vault, "a.md", 9)
    gate.append_to_note("a.md", "new").unwrap()
    gate.recent_changes("1d").unwrap()
    steps = [("edit_note", {"id": "a.md", "old": "old", "new": "[[x]]"}), ("move_note", {"id": "a.md", "title": "b"})]
    gate.batch([{"op": op, "args": args} for op, args in steps], dry_run=True).unwrap()
    assert [passage.text for passage in open_gate().recent_changes("1d").unwrap().notes[0].passages] == ["new"]


def test_overview_counts_a_name_in_any_letter_case(open_gate):
    notes = {"a.md": "#Work #work\nGenre:: x", "b.md": "#work\ngenre:: x", "c.md": "---\nGenre: x\n---\n#WORK"}
    result = open_gate(notes).overview().unwrap()
    assert ([*result.tags.values()], result.properties) == ([3], {"Genre": 3})


def test_overview_says_when_it_names_only_some_templates(open_gate):
    result = open_gate({f"Templates/{n}.md": "" for n in range(25)}).overview().unwrap()
    assert len(result.templates) == 20 and "25 templates" in result.warning
