import datetime
import inspect
import json
import os
import subprocess
import sys

import jsonschema
import pytest
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

import notegate
from notegate import Failure, Notegate, NotegateError, NotesRead, Success

FILES = {"Work/a.md": "quokka at work", "Home/b.md": "quokka at home"}


def test_results_match_and_unwrap(open_gate):
    gate = open_gate(FILES)

    def describe(result):
        match result:
            case Success(note):
                return note.title
            case Failure(error):
                return error.code

    assert [describe(gate.read_note(path)) for path in ("Work/a.md", "x.md")] == ["a", "not_found"]
    with pytest.raises(NotegateError, match="not_found"):
        gate.read_note("x.md").unwrap()
    assert not gate.read_note("x.md")
    assert json.loads(json.dumps(gate.read_note("Work/a.md")))["result"]["passwordProtected"] is False


def test_partial_locks_an_argument_for_good(open_gate):
    reader = open_gate(FILES).tools.read_note.partial(folder="Work").rename("read_work_note")
    assert reader.__name__ == "read_work_note" and "section" in reader.__doc__
    assert "folder" not in reader.schema()["properties"] and "folder" not in inspect.signature(reader).parameters
    assert reader("Work/a.md").unwrap().body == "quokka at work"
    assert reader("Home/b.md").code == "not_found"
    assert reader("Home/b.md", folder="Home").code == "bad_argument"
    with pytest.raises(NotegateError):
        reader.partial(folder="Home")


def test_a_locked_folder_binds_a_moves_destination_too(open_gate):
    mover = open_gate(FILES).tools.move_note.partial(folder="Work")
    assert mover("Work/a.md", to_folder="Home").code == "rejected"
    assert mover("Work/a.md", to_folder="Work/Done").ok


def test_every_tool_has_a_true_signature_and_schema(open_gate):
    gate = open_gate()
    for tool in gate.tools:
        jsonschema.Draft202012Validator.check_schema(tool.schema())
        assert list(inspect.signature(tool).parameters) == list(tool.schema()["properties"]) and tool.__doc__
    Agent(TestModel(call_tools=[]), tools=list(gate.tools)).run_sync("Hello")
    assert "create_note" not in [tool.__name__ for tool in gate.restrict(allow=NotesRead).tools]


def test_a_tool_with_a_locked_folder_works_in_pydantic_ai(open_gate, vault):
    gate, model = open_gate(FILES), TestModel()
    tools = [
        gate.tools.list_notes.partial(folder="Work").rename("list_work"),
        gate.tools.create_note.partial(folder="Out"),
    ]
    output = json.loads(Agent(model, tools=tools).run_sync("List my notes, and write one.").output)
    assert [note["path"] for note in output["list_work"]["result"]["notes"]] == ["Work/a.md"]
    assert (vault / output["create_note"]["result"]["path"]).parent == vault / "Out"
    for shown in model.last_model_request_parameters.function_tools:
        assert shown.description and "folder" not in shown.parameters_json_schema["properties"]


def test_bad_arguments_fail_and_change_nothing(open_gate, vault):
    gate, deep = open_gate(), []
    for _ in range(5000):
        deep = [deep]
    replies = [
        gate.create_note("a", "b", append=True),
        gate.create_note(body="a"),
        gate.create_note("a", 5),
        gate.create_note("a", "\ud800"),
        gate.create_note(" ", "b"),
        gate.create_note("a", object()),
        gate.call("create_note", ["a"]),
        gate.call("no_such_operation"),
    ]
    assert {reply.code for reply in replies} == {"bad_argument"} and all(reply.hint for reply in replies)
    assert gate.set_properties("a.md", {"a": deep}).code == "too_large"
    assert list(vault.iterdir()) == []


def test_python_values_are_sent_as_json(open_gate, vault):
    open_gate({"n.md": ""}).set_properties("n.md", {"due": datetime.date(2026, 3, 16), "tags": ("a",)}).unwrap()
    assert (vault / "n.md").read_bytes() == b"---\ndue: 2026-03-16\ntags:\n  - a\n---\n"


def test_opening_and_closing(vault, tmp_path):
    with pytest.raises(NotegateError, match="not_found"):
        Notegate.open(vault=tmp_path / "missing")
    with Notegate.open(vault=vault) as gate:
        gate.restrict(folder="Work").close()
        project_id = gate.status().unwrap().project_id
    assert gate.status().code == "unavailable"
    with Notegate.open("vault") as named:
        assert named.status().unwrap().project_id == project_id


def test_a_python_that_would_misspell_file_names_is_refused(vault, monkeypatch):
    monkeypatch.setattr("sys.getfilesystemencoding", lambda: "iso8859-1")
    with pytest.raises(NotegateError, match="PYTHONUTF8=1"):
        Notegate.open(vault=vault)


def test_the_package_has_no_public_name_but_those_it_lists():
    assert {name for name in vars(notegate) if not name.startswith("_")} <= set(notegate.__all__)


IN_ASCII = """
import os, sys, notegate
gate = notegate.Notegate.open(vault=sys.argv[1])
print(gate.list_notes().ok, gate.create_note("n", "text", folder="Sant\\xe9").code)
os.mkdir(os.fsencode(sys.argv[1]) + "/Cr\\xe8me".encode())
print(gate.list_notes().error.hint)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere file names are always UTF-8")
def test_a_name_that_the_locale_cannot_spell_says_what_to_do(vault):
    plain = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = subprocess.run([sys.executable, "-c", IN_ASCII, vault], env=plain, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("True unsupported\nStart it with PYTHONUTF8=1.\n", "")
