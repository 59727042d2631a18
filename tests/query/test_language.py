"""The expressions of Bases, each evaluated for one note."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notegate import Notegate
from support import write_files

FILES = {
    "Films/Alien.md": """---
rating: 7
Price: 19.90
seen: 2024-01-31
at: 2024-01-31T14:05:09
by: "[[Ridley Scott|Ridley]]"
cast: ["[[Weaver]]", "[[Nobody]]"]
tags: [film/scifi, Seen]
my key: {a: [1, 2]}
größe: 3
---
# Plot
![[poster.png]] #space
""",
    "People/Ridley Scott.md": "---\nborn: 1937-11-30\n---\n[[Alien]]",
    "People/Weaver.md": "",
    "poster.png": b"\x89PNG",
}
VALUES = {
    "1 + 2 * 3 - 8 / 4 % 3": 5,
    "-7 % 3": -1,
    '["Zoe", "Émile", "Eva", "Emile", "йод", "иск"].sort().join(" ")': "Emile Émile Eva Zoe иск йод",
    "1 / 0": None,
    '"a" + 1 + missing': "a1",
    "missing + 1": None,
    "!0 && (null || 'b')": "b",
    '[1 == "1", 1 != 2, 2 >= 2, "a" < "b", missing < 1, missing == null]': [True, True, True, True, False, True],
    r'"\u00e9\n\"" + "\ud83d\udeb2"': 'é\n"🚲',
    '[rating, note.rating, note["my key"].a[1], größe, RATING, cast[5]]': [7, 7, 2, 3, 7, None],
    "[price, price + 1, price.toFixed(1), price > 3]": ["19.90", 20.9, "19.9", True],
    '[if(rating > 9, "a"), if(missing, 1, 2), min(3, 1), max(3, 1), number("3.4"), number(true)]': [
        None,
        2,
        1,
        3,
        3.4,
        1,
    ],
    '[list("a"), list(missing), escapeHTML("<&"), icon("plus"), random() < 1]': [["a"], [], "&lt;&amp;", "plus", True],
    '[1.isTruthy(), 123.toString(), seen.isType("date"), missing.isEmpty(), 0.isEmpty()]': [
        True,
        "123",
        True,
        True,
        False,
    ],
    '["hello".containsAll("h", "e"), "hello".containsAny("x"), "hello".endsWith("lo")]': [True, False, True],
    '[" a b ".trim().title(), "Ab".lower().reverse().repeat(2), "hello".slice(1, -1)]': ["A B", "baba", "ell"],
    '["a,b,c".split(",", 2), "a1b".split(/\\d/), "ab".split("")]': [["a", "b"]] * 3,
    '["a:b:c".replace(":", "-"), "a:b:c".replace(/:/, "-"), "a:b:c".replace(/:/g, "\\\\1")]': [
        "a-b-c",
        "a-b:c",
        r"a\1b\1c",
    ],
    '"Ann Lee".replace(/(\\w+) (?<last>\\w+)/, "$<last>, $1 $$ $9")': "Lee, Ann $ $9",
    r'[/\w|\d/.matches("é٣"), /\bé/.matches("é"), /a$/.matches("a\n"), /[^\W\d]/.matches("é1")]': [False] * 4,
    r'[/É\s[^]/i.matches("é a"), /\p{L}/u.matches("é"), /^[\w-.&&]+$/.matches("a-.&")]': [True] * 3,
    r'"🚀 a😀😀".replace(/^.. /, "").split(/a/) + ["📅 é".replace(/^./, "")]': ["", "😀😀", "\ufffd é"],
    r'[/^[\u{1F300}-\u{1FAFF}] /u.matches("🚀 a"), /\ud83d/.matches("🚀"), !/x{d}/.matches("y")]': [True] * 3,
    "[/^AL[/i]/i.matches(file.name), /x/.matches(missing), 4 / 2 / 1]": [True, False, 2],
    "[2.5.round(), (-2.5).round(), 2.346.round(2), 2.1.ceil(), (-2.1).floor().abs(), 0.5.toFixed(0)]": [
        3,
        -2,
        2.35,
        3,
        3,
        "1",
    ],
    '[seen + "1M", seen - "2 weeks", seen + "1y" + "4h", at.date(), at.time()]': [
        *("2024-02-29", "2024-01-17", "2025-01-31T04:00:00", "2024-01-31", "14:05:09")
    ],
    '[seen + duration("1d") * 2, date("2024-02-02") - seen, (at - seen).hours.floor()]': ["2024-02-02", 172800000, 14],
    '[(date("2025-01-31") - seen).years, (date("2024-02-02") - seen) / 86400000]': [1, 2],
    '[at.year, at.month, at.second, at.format("MMMM Do"), (now() - "3d").relative()]': [
        2024,
        1,
        9,
        "January 31st",
        "3 days ago",
    ],
    '[seen == "2024-01-31", seen < "2024-02-01", seen < today(), seen.startsWith("2024")]': [True] * 4,
    "[3, 1, [2, 3]].flat().unique().sort().reverse().slice(1).join('-')": "2-1",
    "[1, 2, 3].filter(value > 1).map([value, 5].map(value + index)).flat().reduce(acc + value, 0)": 17,
    '[{"a": 1, b: 2}.keys(), {a: 1}.values(), {}.isEmpty(), [1, 2].mean()]': [["a", "b"], [1], True, 1.5],
    '[by, by == link("people/ridley scott"), by == file("People/Ridley Scott.md"), by.linksTo(file)]': [
        *("[[Ridley Scott|Ridley]]", True, True, True)
    ],
    '[cast.contains(link("Nobody")), cast.contains("Weaver"), cast[1].asFile(), by.asFile().properties.born]': [
        *(True, True, None, "1937-11-30")
    ],
    "[file.name, file.basename, file.path, file.folder, file.ext, file.asLink('x')]": [
        *("Alien", "Alien", "Films/Alien.md", "Films", "md", "[[Films/Alien|x]]")
    ],
    "[file.tags, file.embeds, file.backlinks, file.embeds[0].asFile().size]": [
        *(["film/scifi", "Seen", "space"], ["[[poster.png]]"], ["[[People/Ridley Scott]]"], 4)
    ],
    '[file.hasTag("x", "#FILM"), file.hasTag("fil"), tags.contains("#seen"), file.inFolder("Film")]': [
        True,
        False,
        True,
        False,
    ],
    '[file.hasLink("Weaver"), file.hasLink("Nobody"), file.hasLink(file), file.hasProperty("by")]': [
        True,
        True,
        False,
        True,
    ],
    "file.ctime <= file.mtime && file.mtime <= now()": True,
}
MISTAKES = {
    "rating >": ("character 9", "value after"),
    "rating = 7": ("character 8", "=="),
    "rating > 1 and seen": ("character 12", "&&"),
    "ratng > 1": ("character 1", "rating"),
    "my key == 1": ("character 4", 'note["a b"]'),
    "mtime > now()": ("character 1", "file.mtime"),
    "file.nmae": ("character 6", "name"),
    'file.hastag("a")': ("character 6", "hasTag"),
    'hasTag("a")': ("character 1", "file.hasTag"),
    "tody()": ("character 1", "today"),
    "tags.lenght > 1": ("character 6", "length"),
    "false && file.name.lenght": ("character 20", "length"),
    "tags.contains()": ("character 6", "1 argument"),
    "rating.join()": ("character 8", "list"),
    'seen > "last week"': ("character 6", "date("),
    'seen - "3 fortnights"': ("character 6", "2 weeks"),
    "task.done": ("character 6", "tasks"),
    "this.rating": ("character 1", "`this`"),
    "formula.x": ("character 9", "none"),
    "/(/.matches(file.name)": ("character 1", "regular expression"),
    "__import__('os')": ("character 1", "no function"),
    "file.name.__class__": ("character 11", "no field"),
}
_MANY = '"x".repeat(3000).split("")'
BOMBS = [
    "(" * 5000 + "1" + " + 1)" * 5000,
    "!" * 5000 + "1",
    '"x".repeat(1e12)',
    '"x".repeat(999).replace("x", "y".repeat(9999))',
    '"x".repeat(9999).replace(/(?=(.*))/g, "$1")',
    f'{_MANY}.join("y".repeat(9999))',
    f"{_MANY}.reduce(acc + acc, 'x')",
    f"{_MANY}.reduce([acc, acc], 0)",
    f"{_MANY}.reduce([acc], 0)",
    f"{_MANY}.map({_MANY})",
    f"{_MANY}.filter({_MANY}.filter({_MANY}.filter(value == index)))",
    'now().format("L".repeat(900000))',
    '/(a|aa)+$/.matches("a".repeat(60) + "!")',
    "/((a{999}){999}){999}/",
]


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    root = tmp_path_factory.mktemp("language")
    write_files(root / "vault", FILES)
    with Notegate.open(vault=root / "vault", home=root / "home") as opened:
        yield opened


def evaluate(gate, expression):
    return gate.query(where='file.name == "Alien"', select=[expression])


@pytest.mark.parametrize("expression", VALUES)
def test_an_expression_has_the_value_that_obsidian_documents(gate, expression):
    assert evaluate(gate, expression).unwrap().rows == [[VALUES[expression]]]


@pytest.mark.parametrize("expression", MISTAKES)
def test_a_mistake_is_an_error_with_its_place_and_a_way_out(gate, expression):
    error, (place, advice) = gate.query(where=expression).error, MISTAKES[expression]
    assert error.code == "bad_argument"
    assert f"{place} " in error.message
    assert advice in error.message + error.hint


@pytest.mark.parametrize("expression", BOMBS, ids=range(len(BOMBS)))
def test_an_expression_past_a_bound_is_refused(gate, expression):
    assert evaluate(gate, expression).code == "too_large"


_ATOMS = ["rating", "price", "seen", "by", "cast", "tags", "file", "note", "null", "true", "0", "-1.5", "1e308", "0/0"]
_ATOMS += ['""', '"9999y"', "/a|/g", "[]", 'duration("1M")', 'date("0001-01-01")', "value", '"\\ud800"']
_FORMS = [f"({{}}) {operator} ({{}})" for operator in ("+", "-", "*", "/", "%", "==", "<", "||")] + ["({})[{}]"]
_FORMS += [f"({{}}).{name}({{}})" for name in ("contains", "round", "toFixed", "slice", "split", "repeat", "format")]
_FORMS += [f"({{}}).{name}({{}})" for name in ("join", "map", "hasLink", "hasTag", "inFolder", "matches", "linksTo")]
_FORMS += [f"[{{}}, {{}}].{name}()" for name in ("sort", "unique", "max", "stddev", "sum", "toString")]
_FORMS += [f"{name}({{}}) + ({{}}).years" for name in ("date", "number", "duration", "link", "file")]


def _joined(inner):
    return st.builds(str.format, st.sampled_from(_FORMS), inner, inner)


@settings(max_examples=150)
@given(st.recursive(st.sampled_from(_ATOMS), _joined, max_leaves=4) | st.text("a1.,()[]{}\"'/\\!=&- é", max_size=8))
def test_any_expression_gives_rows_or_a_clear_refusal(gate, expression):
    for answer in (gate.query(select=[expression], sort=[expression]), gate.query(group_by=expression)):
        assert answer.ok or answer.code in ("bad_argument", "too_large"), answer
