"""What import rules cannot see: a call on an object that a module was handed."""

import ast
from pathlib import Path

import pytest

import notegate

SOURCE = Path(notegate.__file__).parent


def users_of(names, *allowed):
    files = (path for path in SOURCE.rglob("*.py") if not path.relative_to(SOURCE).as_posix().startswith(allowed))
    return sorted(
        f"{path.relative_to(SOURCE).as_posix()}:{node.lineno}"
        for path in files
        if any(name in (text := path.read_text(encoding="utf-8")) for name in names)
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Attribute) and ast.unparse(node).endswith(names)
    )


@pytest.mark.parametrize(
    ("names", "allowed"),
    [
        ((".decide", ".verdict", ".verdict_on_store", ".may_ever_approve", ".keys_matched"), ["_engine/gate/"]),
        (("store.parse", ".parse_many"), ["_stores/", "_engine/index/"]),
        # The owner's checks look at the marks and ids of notes, hidden ones too.
        (
            (".parses",),
            [
                "_stores/",
                "_engine/gate/",
                "_engine/index/",
                "_engine/project.py",
                "_engine/proposals/",
                "_engine/doctor.py",
                "_engine/privacy/",
            ],
        ),
        (("files.read", "attached.read", "attached.text"), ["_stores/", "_engine/gate/", "_engine/privacy/"]),
    ],
    ids=["only the gate asks the policy", "only the index parses", "stored parses", "the bytes of files"],
)
def test_who_may_use(names, allowed):
    assert [use for use in users_of(names) if use.startswith(tuple(allowed))], "the names are out of date"
    assert not [use for use in users_of(names, *allowed) if "reader." not in line_of(use)]


def line_of(use):
    path, _, number = use.rpartition(":")
    return (SOURCE / path).read_text(encoding="utf-8").splitlines()[int(number) - 1]
