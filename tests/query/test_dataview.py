"""Dataview's queries, beside answers that were recorded from the plugin."""

import json
import re
import tarfile
import time
from datetime import UTC, date, datetime, timedelta

import pytest

from notegate import Notegate
from support import data_path


def comparable(value, is_ordered=True):
    """A recorded value, or one of ours, in a form that both can have."""
    if isinstance(value, list):
        items = [comparable(item, is_ordered) for item in value]
        return items if is_ordered else sorted(items, key=repr)
    if isinstance(value, dict):
        if value.keys() == {"link"}:
            return f"[[{value['link'].removesuffix('.md')}]]"
        return value["ms"] if value.keys() == {"ms"} else {k: comparable(v, is_ordered) for k, v in value.items()}
    if isinstance(value, str) and (link := re.fullmatch(r"\[\[([^\[\]|#]*)[^\[\]]*\]\]", value)):
        return f"[[{link[1]}]]"
    return value


def test_the_recorded_answers_and_fields(tmp_path):
    with tarfile.open(data_path("dataview/vault.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    answers, fields = (
        json.loads(data_path(f"dataview/{name}.json").read_text("utf-8")) for name in ("answers", "fields")
    )
    wrong = []
    with Notegate.open(vault=tmp_path / "vault") as gate:
        for answer in answers:
            got = gate.query(dataview=answer["query"], this=answer["note"], limit=10_000).unwrap()
            ours, theirs = (
                [[comparable(cell, answer["cell_lists_ordered"]) for cell in row] for row in rows]
                for rows in ([row[:2] for row in got.rows] if answer["type"] == "task" else got.rows, answer["rows"])
            )
            if not answer["ordered"]:
                ours, theirs = sorted(ours, key=repr), sorted(theirs, key=repr)
            if ours != theirs or (answer["type"] == "table" and got.columns != answer["columns"]):
                wrong.append((answer["query"], got.columns, answer["columns"], ours, theirs))
        names = sorted({name for own in fields.values() for name in own})
        picked = ", ".join(f"row[{json.dumps(name, ensure_ascii=False)}]" for name in names)
        rows = gate.query(dataview=f'TABLE WITHOUT ID file.path, [{picked}] FROM "10 Example Data"').unwrap().rows
    assert wrong == []
    seen = {path: dict(zip(names, comparable(values), strict=True)) for path, values in rows}
    assert {path: {name: seen[path][name] for name in own} for path, own in fields.items()} == comparable(fields)


@pytest.fixture(scope="module")
def value_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataview")
    (folder / "vault").mkdir()
    (folder / "vault/2026-03-16 A.md").write_text("---\nprice: 19.90\nup: '[[B]]'\n---\nWake Up:: 7\n#a/b\n")
    front = "tags: [Z, 2026]\nr: [1.10,2.50]\nbanner: '![[b.png]]'\nat: 2022-03-04T23:00:00-08:00"
    (folder / "vault/C.md").write_text(f"---\n{front}\n---\n#y #z ![[C]] [[#H]] [[D#H#I]] [[D|e]]\n")
    (folder / "vault/B.md").write_text("- one [n:: 1]\n\t\t- [x] two 📅 2026-03-01 ^id\n\nn:: 2, 3\n", "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NOTEGATE_HOME", str(folder / "home"))
        with Notegate.open(vault=folder / "vault") as gate:
            yield lambda text: gate.query(dataview=f"LIST WITHOUT ID {text} FROM #a").unwrap().rows[0][0]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[price + 1, wake-up, up.n, up.file.inlinks]", [20.9, 7, [1, [2, 3]], ["[[2026-03-16 A]]"]]),
        ("[file.tags, file.etags, file.day, file.folder]", [["#a/b", "#a"], ["#a/b"], "2026-03-16", ""]),
        ("map(up.file.tasks, (t) => [t.due, t.parent, t.link, t.n])", [["2026-03-01", 0, "[[B#^id]]", None]]),
        ("[true or false and false, 1 + 2 * 3 - -1, 7 % 4]", [False, 8, 3]),
        ('[null < date(today), "1" > 5, 1 = "1", dur(60m) = dur(1h)]', [True, True, False, False]),
        ('sort(["B", "é", "a", "A", "f", null, 2])', [None, 2, "a", "A", "B", "é", "f"]),
        ('"a" + null + date(2022-01-02T10:05) + [1, [2]] + up', "a\\-10:05 AM - January 02, 20221, [2][[B.md|B]]"),
        ("date(2024-01-31) + dur(1 month, 2h)", "2024-02-29T02:00:00"),
        ("(date(2023-03-31) - date(2022-01-31)).days", 425),
        ("string(date(2022-01-01) - date(2022-01-10T01:00))", "-1 week, -2 days, -1 hour"),
        ("date(today) - dur(1d) = date(yesterday) and date(sow).weekday = 1 and date(eom) >= date(now)", True),
        ("date(tomorrow)", str(date.today() + timedelta(1))),
        ("dateformat(date(2022-01-02), \"EEE d.M.yy 'at' kkkk-WW YYYY DD\")", "Sun 2.1.22 at 2021-52 YYYY Jan 2, 2022"),
        ('[date("12/31/2022 9:05 pm", "MM/dd/yyyy h:mm a"), date("soon")]', ["2022-12-31T21:05:00", None]),
        ("durationformat(dur(3 days 7 hours 43 seconds), \"ddd'd' hh'h' ss's'\")", "003d 07h 43s"),
        ('[contains(["ab"], "a"), econtains(["ab"], "a"), icontains("Ab", ["a", "c"])]', [True, False, [True, False]]),
        ('[lower(["A", null]), default([1, null], 2), length(null)]', [["a", None], [1, 2], 0]),
        ('[round(2.5), round(-2.5), round(1.256, 2), number("a 1.5 b"), trunc(-1.9)]', [3, -2, 1.26, 1.5, -1]),
        ('[split("a1b", "\\d"), regexreplace("ab", "(a)", "$1$1"), regexmatch("a", "ab")]', [["a", "b"], "aab", False]),
        ('[regexmatch("^2026", "2026-03"), regexmatch("b$", "ab"), regexmatch("a|c", "ab")]', [True, True, True]),
        ('sort(["z", "Øl", "2", "🔥 a", "“q”", "_a", "p"])', ["_a", "“q”", "🔥 a", "2", "Øl", "p", "z"]),
        ('[substring("🟢 on", 3), length("🟢"), 0 / 0 > 0.5, 0 / 0 < 0.5]', ["on", 2, True, False]),
        (
            "map([date(2022-01-08) - date(2022-01-01)], (d) => [d <= dur(7d), d > dur(7d), d <= dur(1w)])[0]",
            [False, True, True],
        ),
        ('durationformat(date(2024-06-01) - date(1995-08-08), "y M d")', "28 9 24"),
        (
            '[durationformat(dur(90m), "h:mm"), durationformat(dur(1.5h), "h m"), durationformat(dur(45d), "M d")]',
            ["1:30", "1 30", "1 15"],
        ),
        ("[[C]].file.etags + [[C]].file.frontmatter.r", ["#y", "#z", "#Z", "#2026", 1.1, 2.5]),
        ("map([[C]].file.outlinks + [up], (l) => meta(l).display)", ["H", "D > H > I", "e", "C", None]),
        (
            'map([[[C]].at + dur(1d)], (t) => [t.hour, dateformat(t, "d ZZ"), striptime(t), string(t)])[0]',
            [23, "5 -08:00", "2022-03-05", "11:00 PM - March 05, 2022"],
        ),
        (
            "map([date(2022-03-05T07:00:00Z)], (t) => [t = [[C]].at, localtime(t) = localtime([[C]].at)])[0]",
            [False, True],
        ),
        ("[string(date(2022-03-05T09:00:00Z) - [[C]].at), [[C]].at > date(2022-03-01)]", ["2 hours", True]),
        ('date("2022-01-02 10:00 +02:00", "yyyy-MM-dd HH:mm ZZ") = localtime(date(2022-01-02T08:00:00Z))', True),
        ('date(["2022-02-30", " 2022-01-05", "2022-01-05T10:00Z"])', ["2022-03-02", None, None]),
        (
            "[dur(1s) / 16, string(dur(1s) / 7), string(dur(1.5 mo))]",
            [62.5, "142.857 milliseconds", "1 month, 2 weeks"],
        ),
        (
            'dateformat(date(["2022-07-01T10:00:00+2", "2022-07-01T10:00:00[Europe/Berlin]"]), "H ZZ")',
            ["10 +02:00"] * 2,
        ),
        ('[date("2022-07-01T10:00:00[Europe]"), (date(2022-03-26T23:00:00[Europe/Berlin]) + dur(8h)).hour]', [None, 8]),
        ('durationformat(dur(400d), "y M w d")', "1 2 1 1"),
        ('[regexreplace("Éa", "\\w", "x"), containsword("naïve", "na")]', ["Éx", True]),
        ('[replace("ab", "", "-"), padright("🟢", 3, "."), "" + floor(0 / 0)]', ["a-b", "🟢.", "NaN"]),
        ('[price[0], [1, "a", {b: 2}].b]', [None, [None, 2]]),
        ("reduce([1, null, 2], (a, b) => a + b)", 3),
        (
            '[sum(["a", 1]), sum([]), average([1, 2]), max(1, null, 3), minby([1, 2], (x) => 0 - x)]',
            ["a1", None, 1.5, 3, 2],
        ),
        ('[padleft("a", 3, "0"), truncate("Hello there!", 8), substring("abc", 1)]', ["00a", "Hello...", "bc"]),
        ("[flat([1, [2, [3]]]), unique([1, 2, 1]), slice([1, 2, 3], -2)]", [[1, 2, [3]], [1, 2], [2, 3]]),
    ],
)
def test_expressions(value_of, text, value):
    assert value_of(text) == value


ZONED = "date(2022-01-02T12:00:00+13:00)"
NOTES = {"A.md": "n:: 1\n- [ ] a [who:: Kim]\n  - [x] b\n[[B]]", "B.md": "n:: two\n- [/] c", "C.md": "[[Gone]]"}


def test_clauses_work_in_their_order_and_a_failed_row_is_told_of(open_gate):
    gate = open_gate(NOTES)
    assert gate.query(dataview="list limit 2 sort file.name desc").unwrap().rows == [["[[B]]"], ["[[A]]"]]
    assert gate.query(dataview='LIST FROM [[Gone]] OR outgoing([[A]]) AND -"B"').unwrap().rows == [["[[C]]"]]
    table = gate.query(dataview="TABLE n - 1 AS less // a comment").unwrap()
    assert (table.columns, table.rows) == (["File", "less"], [["[[A]]", 0]]) and "Left out 2 rows" in table.warning
    tasks = gate.query(dataview="TASK WHERE !completed GROUP BY who").unwrap()
    assert (
        tasks.rows == [["B.md", 2, "/", "c", None], ["A.md", 2, " ", "a [who:: Kim]", "Kim"]] and "warning" not in tasks
    )
    assert "Did you mean file.name?" in gate.query(dataview="LIST WHERE file.nam").unwrap().warning
    assert "No note is in 'a'" in gate.query(dataview='LIST FROM "a"').unwrap().warning
    assert "no / at" in gate.query(dataview='LIST FROM "A/"').unwrap().warning
    assert "two zones" in gate.query(dataview=f"LIST {ZONED} <= date(2022-01-01T23:00:00Z)").unwrap().warning
    assert "1 week are not equal" in gate.query(dataview="LIST WHERE dur(1w) <= dur(7d)").unwrap().warning
    first = gate.query(dataview="LIST GROUP BY n", limit=2).unwrap()
    assert gate.query(dataview="LIST GROUP BY n", cursor=first.next_cursor).unwrap().rows == [["two"]]


def test_what_cannot_be_answered_is_an_error_that_names_it(open_gate):
    gate = open_gate(NOTES)
    for text, code, named in [
        ("CALENDAR file.day", "unsupported", "CALENDAR"),
        ('TABLE a FROM csv("a.csv")', "unsupported", "csv()"),
        ("dv.pages()", "unsupported", "JavaScript"),
        ('LIST hash("a")', "bad_argument", "'hash'"),
        ("LIST WHERE file.starred", "bad_argument", "starred"),
        ("LIST WHERE n == 1", "bad_argument", "character 15"),
        ("TASK GROUP BY n FLATTEN 1 AS rows", "bad_argument", "`rows`"),
        ('LIST date("6:59", "HH:mm")', "bad_argument", "'6:59'"),
        ('LIST split(file.name, "(")', "bad_argument", "regular expression"),
        ('LIST regextest("\\p{L}", "a")', "bad_argument", "flag u"),
        ("LIST this.n", "bad_argument", "`this`"),
        ("LIST WHERE file.name - 1", "bad_argument", "the string 'A'"),
        ("LIST ((f) => map([f], f))((f) => map([f], f))", "too_large", "nested"),
        ('LIST "a" * 1000000000', "too_large", "characters"),
        ("LIST " + "(" * 3000 + "1" + "+1)" * 3000, "too_large", "nested"),
    ]:
        answer = gate.query(dataview=text)
        assert answer.code == code and named in answer.message, text[:50]
    assert gate.query(dataview="LIST", where="n").code == "bad_argument"


def test_a_time_with_a_zone_is_local_as_a_result(open_gate):
    gate = open_gate({"A.md": f"`= {ZONED}`"})
    local = datetime(2022, 1, 1, 23, tzinfo=UTC).astimezone()
    assert gate.query(dataview=f"LIST {ZONED}").unwrap().rows[0][1] == f"{local:%Y-%m-%dT%H:%M:%S}".removesuffix(
        "T00:00:00"
    )
    assert f"{local.hour % 12 or 12}:{local:%M %p - January %d}" in gate.read_note("A.md", expand=True).unwrap().body


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed")
def test_hours_pass_while_the_clocks_change_and_days_follow_the_calendar(value_of):
    bed = "date(2022-03-12T23:00)"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        try:
            later = value_of(f"[{bed} + dur(8h), {bed} + dur(1d)]")
            spans = value_of(f"[date(2022-03-13T07:00) - {bed}, date(2022-03-14) - date(2022-03-12)].hours")
        finally:
            patch.undo()
            time.tzset()
    assert (later, spans) == (["2022-03-13T08:00:00", "2022-03-13T23:00:00"], [7, 48])


def test_an_embed_in_a_property_is_no_link(open_gate):
    gate = open_gate({"A.md": "---\na: ['![[B]]', '![[C]]', '![[Gone]]']\n---\n[[C]]", "B.md": "", "C.md": ""})
    assert gate.query(dataview="LIST WITHOUT ID file.inlinks").unwrap().rows == [[[]], [[]], [["[[A]]"]]]
    assert gate.query(dataview="LIST FROM [[B]] OR [[Gone]] OR outgoing([[A]])").unwrap().rows == [["[[C]]"]]


def test_embeds_are_the_last_outlinks_and_a_link_to_an_own_heading_is_an_inlink(open_gate):
    gate = open_gate({"A.md": "![[B]] [[#H]]\n# H", "B.md": ""})
    rows = gate.query(dataview="TABLE file.inlinks, file.outlinks FROM [[A]]").unwrap().rows
    assert rows == [["[[A]]", ["[[A]]"], ["[[A#H]]", "[[B]]"]]]


def test_a_folder_is_found_however_the_disk_keeps_its_accents(open_gate):
    gate = open_gate({"Prive\u0301/a.md": "", "b.md": ""})
    for query in ('LIST FROM "Privé"', 'LIST FROM "Privé/a"', 'LIST WHERE file.folder = "Privé"'):
        assert gate.query(dataview=query).unwrap().total == 1
