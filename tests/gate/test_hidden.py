"""Hidden means hidden: a vault with hidden notes answers as the same vault without them."""

import itertools
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notegate import Notegate
from support import APPROVE_ALL, snapshot, write_files
from support.disks import made_link

WORDS = [
    "quokka",
    "numbat",
    "bilby",
    "plan",
    "#shared",
    "#own/kind",
    "[[Plan]]",
    "[[Diary]]",
    "[[Work/Sub/Log]]",
    "\n# Head\n",
]
TITLES = ["Plan", "Diary", "Log"]
FOLDERS = ["Work", "Work/Sub", "Work/Private", "Home"]
# These differ between any two projects.
OWN = {"projectID", "bridgePath", "changeId", "time", "modified", "capturedAt", "exportedAt", "invocationId"}

notes = st.dictionaries(
    st.builds("{}/{}.md".format, st.sampled_from(FOLDERS), st.sampled_from(TITLES)),
    st.tuples(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join), st.sampled_from(["", "", "mark", "ignore"])),
    min_size=3,
)


def values_for(name, schema, references):
    known = {
        "id": references,
        "query": ["quokka", "plan numbat", "diary", "hushed", "hushd"],
        "folder": ["Work", "Work/Private", "work/private", "Home", "Recently Deleted"],
        "tag": ["shared", "hushed"],
        "properties": [{"ai": False}, {"kind": "x"}],
        "section": ["Head"],
        "limit": [1],
        "hops": [2],
        "cursor": [],
    }
    by_type = {"string": ["quokka"], "integer": [1], "boolean": [True], "array": [references[:1]], "object": [{}]}
    return known.get(name, schema.get("enum") or by_type[schema["type"]])


def every_read(gate, references):
    """Calls made from the tools' own schemas, so that a new operation is covered without being named here."""
    for tool in gate.tools:
        schema = tool.schema()
        if "dry_run" in schema["properties"]:
            continue
        choices = {name: values_for(name, field, references) for name, field in schema["properties"].items()}
        for required in itertools.product(*(choices[name] for name in schema["required"])):
            base = dict(zip(schema["required"], required, strict=True))
            yield tool.__name__, base
            for name in sorted(choices.keys() - base.keys()):
                yield from ((tool.__name__, {**base, name: value}) for value in choices[name])


def comparable(value):
    if isinstance(value, dict):
        value = (
            {**value, "nextCursor": "nextCursor" in value} if "changes" in value else value
        )  # it holds a change's id
        # BM25 weighs a note's length against the whole index, so scores may differ in their last digits.
        return {key: comparable(item) for key, item in value.items() if key not in OWN and key != "score"}
    return [comparable(item) for item in value] if isinstance(value, list) else value


def in_any_order(answer):
    """Notes outside the caller's folder count toward BM25's average length, so close scores can trade places."""
    return {**answer, "result": sorted(note["id"] for note in answer["result"]["notes"])} if answer["ok"] else answer


@pytest.mark.timeout(180)
@settings(max_examples=12)
@given(notes, st.booleans())
def test_every_read_answers_as_if_hidden_notes_did_not_exist(drawn, confined):
    def is_hidden(path):
        return bool(drawn[path][1]) or "Private" in path or (confined and not path.startswith("Work"))

    ignored = "".join(f"/{path}\n" for path, (_, how) in drawn.items() if how == "ignore") + "private/\n"
    with tempfile.TemporaryDirectory() as scratch:
        answers, references = [], []
        for world in ("with", "without"):
            root = Path(scratch, world, "vault")
            write_files(root, {"Work/Sub/Kept.md": "", "Home/Kept.md": ""})
            files = {path: text + " #hushed" * is_hidden(path) for path, (text, _) in drawn.items()}
            write_files(root, {path: text for path, text in files.items() if world == "with" or not is_hidden(path)})
            with Notegate.open(vault=root, home=root.parent / "home", policy=APPROVE_ALL, approver=bool) as gate:
                # Everything is first indexed, changed and partly trashed, and only then hidden.
                references = references or [*drawn, *(gate.read_note(path).unwrap().id for path in drawn)]
                gate.search("quokka").unwrap()
                for path in drawn:
                    marked = drawn[path][1] == "mark"
                    gate.set_properties(path, {"kind": "x", **({"ai": False} if marked else {})})
                gate.delete_note(next(iter(drawn)))
                write_files(root, {".aiignore": ignored})
                caller = gate.restrict(folder="Work") if confined else gate
                calls = list(every_read(caller, references))
                answers.append([(name, given, comparable(getattr(caller, name)(**given))) for name, given in calls])
        assert {name for name, _, _ in answers[0]} >= {"search", "read_note", "list_tags", "note_links", "history"}
        for (name, arguments, with_hidden), (_, _, without) in zip(*answers, strict=True):
            if not (confined and name == "related_notes"):
                assert with_hidden == without, (name, arguments)
            elif "limit" not in arguments:
                assert in_any_order(with_hidden) == in_any_order(without), arguments


def test_symbolic_links_and_backlinks_leave_no_trace(open_gate, vault, tmp_path):
    write_files(tmp_path, {"outside/o.md": "hushed"})
    gate = open_gate({"Public.md": "x", "Private/s.md": "[[Public]] #hushed", ".aiignore": "Private/"})
    for name, target in [("a.md", "vault/Private/s.md"), ("b.md", "outside/o.md"), ("dir", "outside")]:
        if not made_link(vault / name, tmp_path / target):
            pytest.skip("no symbolic links can be made here")
    assert gate.search("hushed").unwrap().hits == gate.list_tags().unwrap().tags == []
    assert gate.note_links("Public.md").unwrap().notes == []
    assert [(folder.path, folder.note_count) for folder in gate.list_folders().unwrap().folders] == [("/", 1)]
    for path in ("a.md", "b.md", "dir/o.md", "Private/s.md"):
        assert gate.read_note(path) == gate.append_to_note(path, "x") == gate.read_note("missing.md")
    assert not gate.create_note("n", "x", "dir").ok
    assert snapshot(tmp_path / "outside") == {"o.md": b"hushed"}


@pytest.mark.parametrize(
    "files",
    [
        {"A/.aiignore": "s.md"},
        {".aiignore": "\ufeffa/\r\n"},
        {".aiignore": "*.md\n!open.md"},
        {"A/.aiignore": "s.md".encode("utf-16")},
        {"A/s.md": "\ufeff---\r\nAI: False\r\n---\r\nhushed"},
        {"A/s.md": "---\nai: 'no' # mine\nbroken: [\n---\nhushed"},
        {".aiignore": "./A"},
        {".aiignore": "A\\s.md"},
        {".aiignore": "A/\n[24] Tax/", "[24] Tax/s.md": "hushed"},
        {"A/s.md": "---\nai:\n  - false\n---\nhushed"},
        {"A/s.md": "---\n{ai: false}\n---\nhushed"},
    ],
)
def test_marks_hold_however_they_are_typed(open_gate, files):
    gate = open_gate({"A/s.md": "hushed", "open.md": "hushed", **files})
    assert [hit.path for hit in gate.search("hushed").unwrap().hits] == ["open.md"]


def test_a_repeated_key_and_a_folders_name_give_no_hidden_note_away(open_gate, vault):
    gate = open_gate({"Divorce/Deep/n.md": "x"}, approver=bool)
    (vault / "Empty").mkdir()
    gate.append_to_note("Divorce/Deep/n.md", "y", idempotency_key="k").unwrap()
    gate.set_properties("Divorce/Deep/n.md", {"ai": False}).unwrap()
    assert gate.append_to_note("Divorce/Deep/n.md", "y", idempotency_key="k").code == "not_found"
    assert [folder.path for folder in gate.list_folders().unwrap().folders] == ["/", "Empty"]


def test_no_operation_lifts_a_mark(open_gate, vault):
    gate = open_gate({"n.md": "x", "Private/s.md": "x", ".aiignore": "Private/\n"}, policy=APPROVE_ALL, approver=bool)
    hiding = gate.set_properties("n.md", {"ai": False}).unwrap()
    before = snapshot(vault)
    attempts = [
        gate.undo(hiding.change_id),
        gate.set_properties("n.md", remove=["ai"]),
        gate.move_note("Private/s.md", to_folder="/"),
        gate.append_to_note(".aiignore", "!Private/"),
        gate.delete_note(".aiignore"),
    ]
    assert {attempt.code for attempt in attempts} == {"not_found"}
    assert gate.create_note("n", "x", "Private").code == "rejected"
    assert snapshot(vault) == before
    shutil.rmtree(vault / "Private")
    assert gate.create_note(".aiignore", "!*", "/").unwrap().path == "aiignore.md"
