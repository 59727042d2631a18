"""Inline fields as properties, Tasks queries, and notes as their owner sees them."""

import json
import os
import sys
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notegate._base.errors import NotegateError
from notegate._formats.markdown.edits import SetProperties, apply_edit
from support import APPROVE_ALL


def day(offset):
    return str(date.today() + timedelta(offset))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_inline_field_is_queried_set_and_renamed_where_it_is(open_gate, vault, end):
    text = "\ufeff**status**:: finished\nRead [pages:: 80] é (by:: [[Kim]]).\n```\nstatus:: code\n```\n".replace(
        "\n", end
    )
    gate = open_gate({"A.md": text.encode(), "B.md": "- [ ] x [status:: finished]\n", "All.base": "filters: status"})
    found = gate.query(where='status == "finished"', select=["file.name", "pages + 1", "by"]).unwrap()
    assert found.rows == [["A", 81, "[[Kim]]"]]
    assert [note.title for note in gate.list_notes(properties={"status": "finished"}).unwrap().notes] == ["A"]
    assert gate.query(base="All.base").unwrap().rows == []
    gate.set_properties("A.md", set={"Status": "open"}, remove=["pages"]).unwrap()
    gate.rename("property", "status", "state").unwrap()
    expected = text.replace("**status**:: finished", "**state**:: open").replace(" [pages:: 80]", "")
    assert (vault / "A.md").read_bytes() == expected.encode()
    assert (vault / "B.md").read_text() == "- [ ] x [state:: finished]\n"


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("a::\nb:: \n", {"set": {"a": 1, "b": "2"}}, 'a:: 1\nb:: "2"\n'),
        ("- a:: 1 ^id\n%% b:: 1 %%\n", {"set": {"a": None, "b": ["x", "[[Y]]"]}}, '- a::  ^id\n%% b:: "x", [[Y]] %%\n'),
        ("a:: 1\n> a:: 2\nrest", {"set": {"a": [3, 4]}}, "a:: 3\n> a:: 4\nrest"),
        ("a:: 1\n> a:: 2\nrest", {"remove": ["a"]}, "rest"),
        ("a:: 1\na:: 2\n", {"set": {"a": 3}}, "conflict"),
        ("[a:: 1]", {"set": {"a": "b]"}}, "bad_argument"),
        ("a:: 1", {"set": {"a": "two\nlines"}}, "bad_argument"),
        ("---\na: 1\n---\na:: 2\n", {"set": {"a": 3}}, "---\na: 3\n---\na:: 3\n"),
        ("Wake Up:: 7\n", {"set": {"wake-up": 8}}, "Wake Up:: 8\n"),
        ("tags:: #a #b\n", {"add": {"tags": ["c", "b"]}, "drop": {"tags": ["a"]}}, "tags:: #b, #c\n"),
        ("a:: x, y\nb:: [[X]]\n", {"add": {"a": ["z", "x"], "b": ["[[Y]]"]}}, "a:: x, y, z\nb:: [[X]], [[Y]]\n"),
        ("`a:: 1`\n", {"set": {"a": 2}}, "---\na: 2\n---\n`a:: 1`\n"),
    ],
)
def test_setting_inline_fields(open_gate, vault, before, change, after):
    answer = open_gate({"A.md": before}).set_properties("A.md", **change)
    assert ((vault / "A.md").read_text() if answer.ok else answer.code) == after


@settings(max_examples=150)
@given(st.text('a1 ,"\\[]()#%|`^:é', max_size=8), st.sampled_from(["k:: 1", "x [k:: 1] y", "- (k:: 1)"]))
def test_a_value_for_an_inline_field_changes_nothing_else(value, line):
    before, after = f"é\n{line}\nn:: 2\n".encode().split(b"1")
    try:
        edited = apply_edit(before + b"1" + after, SetProperties({"k": value}, [], in_text=True))
    except NotegateError as error:
        assert error.code == "bad_argument"
    else:
        assert edited.startswith(before) and edited.endswith(after) and edited.count(b"\n") == 3


TASKS = {
    "Work/A.md": f"# Now\n- [ ] late #a/b 📅 {day(-2)}\n- [ ] soon ⏫ 🆔 s 📅 {day(3)}\n\t- [/] sub ⛔ s\n",
    "B.md": f"- [x] paid ✅ 2026-03-04\n- [ ] water 🔁 every day 🛫 {day(9)}\n- [ ] odd 📅 {day(0)} text\n",
}


def words(gate, text, **more):
    return " ".join(row[3].split()[0] for row in gate.query(tasks=text, **more).unwrap().rows)


def test_tasks_queries(open_gate):
    gate = open_gate(TASKS)
    for text, expected in {
        "# all": "sub soon late odd water paid",
        "not done\n# why\ndue before tomorrow\nhide backlink": "late",
        "due in 3 days": "soon",
        "happens on or after in one week": "water",
        f"due {day(5)} {day(-5)}\nsort by due reverse": "soon late",
        "starts before today\nno due date\nexclude sub-items": "odd paid",
        "done in 2026-Q1\ndone 2026-W10\ndone on 4th March 2026\ndone after 2026-02": "paid",
        "(is blocked) OR (is blocking)": "sub soon",
        "NOT (done) AND ((tags include #A) XOR (description regex matches /^(LATE|odd)/i))": "odd",
        "[priority is above none] OR \\\n [is recurring]": "soon water",
        "heading includes now\nstatus.type is not IN_PROGRESS\nsort by description\nlimit to 1 task": "late",
        "folder does not include work/\ngroup by status\nlimit groups 1": "paid odd",
    }.items():
        assert words(gate, text) == expected, text
    assert words(gate, "path includes {{query.file.path}}\ndone", this="B.md") == "paid"
    assert gate.query(tasks="has tags\ngroup by tags").unwrap().rows[0][::4] == ["Work/A.md", "#a/b"]
    for text in ("filter by function task.done", "(done) OR (filter by function 1)"):
        assert gate.query(tasks=text).code == "unsupported"
    for text in ("due someday", "sort by colour", "undone", "(done) or (not done)", "preset x"):
        answer = gate.query(tasks=text)
        assert answer.code == "bad_argument" and text.split()[-1] in answer.message


def test_tasks_queries_agree_with_the_plugins_source_on_odd_tasks(open_gate):
    text = "- [ ] **c** #z #a 📅 2026-02-30\n# H\n - [ ] [[z|b]] #1 🔁 every sun 📅 2026-02-01\n"
    text += "\n> - [ ] a 🔁 every other week 🛫 2026-13-01\n"
    gate = open_gate({"N 10.md": text, "N 9.md": "---\nwanted: d\n---\n- [ ] d"})
    for query, expected in {
        "no due date": "d a",
        "(due date is invalid) OR (start date is invalid)": "**c** a",
        "has due date\nsort by due": "**c** [[z|b]]",
        "starts before today\nno due date": "d",
        "sort by description": "a [[z|b]] **c** d",
        "has tags\nsort by tag": "[[z|b]] **c**",
        "has tags\nsort by tag 2": "**c** [[z|b]]",
        "sort by heading\nlimit 2": "**c** d",
        "exclude sub-items\nheading includes H\npreset hide_everything": "a",
        "is recurring\nrecurrence includes every week on Sunday": "[[z|b]]",
        "heading includes H\ngroup by recurring": "a [[z|b]]",
        "description includes {{query.file.property('wanted')}}": "d",
    }.items():
        assert words(gate, query, this="N 9.md") == expected, query


def test_a_weekday_in_a_tasks_query_is_of_a_week_that_begins_on_sunday(open_gate):
    sunday = -(date.today().isoweekday() % 7)
    gate = open_gate({"A.md": "".join(f"- [ ] {n} 📅 {day(sunday + n)}\n" for n in range(-7, 14))})
    found = [words(gate, f"due {when}") for when in ("last monday", "this sunday", "this sat", "next sunday")]
    assert found == ["-6", "0", "6", "7"]
    assert words(gate, "due this weekend") == words(gate, "due this week")
    assert "whole week" in gate.query(tasks="due this weekend").unwrap().warning


def test_groups_of_urgency_go_by_their_names(open_gate):
    gate = open_gate({"A.md": f"- [ ] -1.8 ⏬\n- [ ] -3 🔽 🛫 {day(5)}\n- [ ] 0 🔽\n- [ ] 6 ⏫"})
    assert (words(gate, "group by urgency"), words(gate, "sort by urgency")) == ("6 0 -3 -1.8", "6 0 -1.8 -3")


def test_tasks_queries_follow_the_settings_of_the_plugin(open_gate):
    saved = {"globalFilter": "#t", "globalQuery": "not done", "presets": {"mine": "description includes a"}}
    files = {".obsidian/community-plugins.json": '["obsidian-tasks-plugin"]', "A.md": "- [ ] a #t\n- [x] b #t\n- [ ] c"}
    gate = open_gate(files | {".obsidian/plugins/obsidian-tasks-plugin/data.json": json.dumps(saved)})
    assert [words(gate, text) for text in ("# all", "ignore global query\nno tags", "preset mine")] == ["a", "a b", "a"]


DASHBOARD = """---
goal: 3
---
Goal: `= this.goal * 2`, `=SUM(A1)`
> ```dataview
> TABLE time FROM "Books"
> ```

```tasks
not done
```
![[Book#Notes|x]] ![[Secret]] ![[Home]] ![[pic.png]]
![[All.base]]
````md
```dataview
LIST
```
````
```dataviewjs
dv.pages()
```
"""


def test_a_dashboard_shows_what_the_caller_may_read_and_cannot_be_written_back(open_gate, vault):
    files = {
        "Home.md": DASHBOARD,
        "Books/Book.md": "time:: 90m\n# Notes\n- [ ] read `= this.file.name`\n",
        "pic.png": "",
    }
    files |= {"Books/Secret.md": "---\nai: false\n---\n- [ ] hush", "All.base": 'filters: file.inFolder("Books")'}
    gate = open_gate(files, policy=APPROVE_ALL)
    note = gate.read_note("Home.md", expand=True).unwrap()
    assert note.body.splitlines()[3:18] == [
        "Goal: 6, `=SUM(A1)`",
        "> | File | time |",
        "> | --- | --- |",
        "> | [[Books/Book.md\\|Book]] | 1 hour, 30 minutes |",
        "",
        "- [ ] read `= this.file.name` (Books/Book.md, line 3)",
        "# Notes",
        "- [ ] read Book",
        " ![[Secret]] ![[Home]] ![[pic.png]]",
        "| file.path |",
        "| --- |",
        "| Books/Book.md |",
        "",
        "````md",
        "```dataview",
    ]
    assert "JavaScript" in note.warning and "lead back" in note.warning
    assert gate.edit_note("Home.md", new=note.body, revision=note.revision).code == "conflict"
    assert (vault / "Home.md").read_text() == DASHBOARD


def test_summaries_of_all_rows_and_of_each_group(open_gate, vault):
    gate = open_gate({"A.md": "n:: 1\nk:: x", "B.md": "n:: 2\nk:: x", "C.md": "n:: 4"})
    table = gate.query(group_by="k", summaries={"n": "sum", "n * 2": "values.max()"}).unwrap()
    assert table.summaries == {"n": 7, "n * 2": 8}
    assert [(group["value"], group["summaries"]["n"]) for group in table.groups] == [("x", 3), (None, 4)]
    assert gate.query(summaries={"n": "total"}).code == "bad_argument"


def test_bases_mean_what_they_do_in_the_app(open_gate):
    cards = [{"id": "a", "type": "file", "file": "B.md"}, {"id": "b", "type": "text", "text": "[[A]]"}]
    files = {"A.md": "---\ntags: [project/alpha]\n---\n[[B#Gone|b]] [[B]] [c](C%26D.md)", "C&D.md": ""}
    files |= {"B.md": "---\ntag: old\n---\n", "W.canvas": json.dumps({"nodes": cards}), "T.base": "filters: file.tags"}
    gate = open_gate(files, policy=APPROVE_ALL)
    columns = ['tags.contains("project")', 'tags.contains("proj")', '"Ab".contains("a")', '"" + duration("14d")']
    found = gate.query(where='file.name == "A"', select=[*columns, "file.links", "file.backlinks"]).unwrap()
    assert found.rows == [[True, False, True, "14 days", ["[[B#Gone|b]]", "[[B]]", "[[C%26D.md|c]]"], ["[[W.canvas]]"]]]
    assert gate.query(base="T.base").unwrap().rows == [["A.md"]]
    assert gate.note_links("A.md").unwrap().unresolved == ["B#Gone", "C%26D.md"]
    assert gate.note_links("B.md").unwrap().canvases == ["W.canvas"]
    for formula, is_valid in {
        "'{a: 1}'": False,
        "5.abs()": False,
        "(5).abs()": True,
        '2 * duration("1d")': False,
    }.items():
        assert gate.write_file("N.base", f"formulas:\n  f: {formula}\n").ok == is_valid


def test_a_search_warns_of_a_property_that_no_note_has(open_gate):
    gate = open_gate({"A.md": "word\nn:: 1"})
    for mode in ("keyword", "literal"):
        assert "'colour'" in gate.search("word", where="colour == 1", mode=mode).unwrap().warning
        assert len(gate.search("word", where="n == 1", mode=mode).unwrap().hits) == 1


def test_a_new_note_fills_the_inline_field_of_its_template(open_gate, vault):
    open_gate({"T.md": "status::\n"}).create_note("A", template="T", properties={"status": "open"}).unwrap()
    assert (vault / "A.md").read_text() == "status:: open\n"


def test_an_empty_link_is_the_querys_own_note(open_gate):
    gate = open_gate({"A.md": "[[C]] [@fig:map]", "B.md": "[[A]]", "C.md": ""})
    for clause, found in {
        "FROM [[]]": "B",
        "FROM outgoing([[]])": "C",
        "WHERE contains(file.outlinks, [[]])": "B",
    }.items():
        assert gate.query(dataview=f"LIST {clause}", this="A.md").unwrap().rows == [[f"[[{found}]]"]]
    assert not gate.note_links("A.md").unwrap().unresolved


def test_a_query_for_an_outlink_tells_headings_and_dead_links_apart(open_gate):
    gate = open_gate({"A.md": "[[B#x]] [[Gone]]", "B.md": "[[B]]", "C.md": '---\nup: "[[B|b]]"\n---\n'})
    for link, found in {"[[B]]": "BC", "[[B#x]]": "A", "[[Gone]]": "A", "[[C]]": ""}.items():
        rows = gate.query(dataview=f"LIST WITHOUT ID file.name WHERE contains(file.outlinks, {link})").unwrap().rows
        assert "".join(row[0] for row in rows) == found


def test_dataview_reads_dates_as_luxon_does_and_says_where_it_is_inexact(open_gate):
    gate = open_gate({"A.md": ""})
    dates = 'date("990313", "yyMMdd"), date("14:30", "HH:mm"), (date(2026-01-09) - date(2026-01-01)).days'
    found = gate.query(dataview=f"TABLE WITHOUT ID {dates}").unwrap()
    assert found.rows == [["1999-03-13", f"{day(0)}T14:30:00", 8]] and not found.warning
    assert "30 days" in gate.query(dataview="LIST (date(2026-03-01) - date(2026-01-01)).days").unwrap().warning
    for bare in ('file.mday < "2020-01-02"', "2020-01-02 = file.mday"):
        assert "date(2020-01-02)" in gate.query(dataview=f"LIST WHERE {bare}").unwrap().warning
    assert not gate.query(dataview='LIST WHERE file.name < "2020-01-02"').unwrap().warning
    assert "ffff" in gate.query(dataview='LIST dateformat(file.mtime, "ffff")').message


def test_a_block_that_opens_a_list_item_is_expanded_and_so_is_what_follows(open_gate):
    gate = open_gate({"A.md": "- ```dataview\n  LIST WITHOUT ID 1\n  ```\n\n`` = this.file.name ``\n\n    `= 1`\n"})
    assert gate.read_note("A.md", expand=True).unwrap().body == "- - 1\n\nA\n\n    `= 1`\n"


def test_text_right_after_an_expanded_table_is_no_row_of_it(open_gate):
    gate = open_gate({"A.md": "```dataview\nTABLE WITHOUT ID 1 AS n\n```\nAfter\n"})
    assert gate.read_note("A.md", expand=True).unwrap().body.endswith("| 1 |\n\nAfter\n")


def test_a_value_cannot_split_the_cell_that_its_field_is_in(open_gate, vault):
    gate = open_gate({"A.md": "| a |\n|---|\n| [n:: 3] |\n"})
    assert "table" in gate.set_properties("A.md", set={"n": "a|b"}).error.message
    gate.set_properties("A.md", set={"n": "a\\|b"}).unwrap()
    assert (vault / "A.md").read_text().endswith("| [n:: a\\|b] |\n")


def test_the_field_whose_value_does_not_fit_is_named(open_gate):
    gate = open_gate({"A.md": "status:: open\nRead [n:: 3]\n"})
    assert gate.set_properties("A.md", set={"status": "done", "n": "a]b"}).error.message.startswith("'n' ")


def test_a_columns_label_does_not_keep_a_property_from_its_rename(open_gate, vault):
    board = '```dataview\nTABLE {0} AS "status" WHERE {0}\n```\n'
    gate = open_gate({"A.md": "status:: open\n", "B.md": board.format("status")}, policy=APPROVE_ALL)
    gate.rename("property", "status", "state").unwrap()
    assert (vault / "B.md").read_text() == board.format("state")


@pytest.mark.parametrize("odd", ["---\nn: 5\n---\n", "---\nn: 2026-03-16\n---\n", "n:: 5\n"])
def test_a_row_without_a_length_is_left_out_of_the_total(open_gate, odd):
    gate = open_gate({"A.md": "---\nn: [a, b]\n---\n", "B.md": "", "C.md": odd})
    found = gate.query(dataview="TABLE WITHOUT ID length(n)", limit=1).unwrap()
    assert (found.rows, found.total) == ([[2]], 2) and "C.md" in found.warning


@pytest.mark.skipif(sys.platform != "linux", reason="the other systems keep the time themselves")
def test_a_note_is_no_newer_for_being_changed(open_gate, vault):
    gate = open_gate({"Old.md": "a\n", "New.md": "a\n"})
    try:
        os.setxattr(vault, "user.probe", b"")
    except OSError:
        pytest.skip("this disk has no extended attributes")
    os.utime(vault / "Old.md", (1e9, 1e9))
    gate.append_to_note("Old.md", "b").unwrap()
    gate.undo(gate.append_to_note("Old.md", "c").unwrap().change_id).unwrap()
    gate.move_note("Old.md", title="Moved").unwrap()
    assert gate.query(where='file.ctime > now() - "1 week"').unwrap().rows == [["New.md"]]
    assert gate.query(where="file.ctime.year == 2001").unwrap().rows == [["Moved.md"]]


@pytest.mark.parametrize("code", ["`$= dv.current()`", "`= this.file.size * null`", "```query\ntag:#a\n```"])
def test_a_dashboard_says_what_it_leaves_as_written(open_gate, code):
    note = open_gate({"A.md": code}).read_note("A.md", expand=True).unwrap()
    assert note.body == code and "left as it is written" in note.warning


def test_a_dashboard_has_dataviews_own_date_format(open_gate):
    files = {".obsidian/plugins/dataview/data.json": '{"defaultDateFormat": "dd.MM.yyyy"}'}
    files |= {
        ".obsidian/community-plugins.json": '["dataview"]',
        "A.md": "`= [date(2026-03-04), date(2026-03-04T15:00)]`",
    }
    assert open_gate(files).read_note("A.md", expand=True).unwrap().body == "04.03.2026, 3:00 PM - March 04, 2026"
