"""What the tests share."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from support.forking import NOTEGATE, Forker

APPROVE_ALL = {"*": [{"action": "approve"}]}
# Endurance tests make the same checks either way, on a fifth of the work unless this is set.
ENDURANCE = 1 if os.environ.get("NOTEGATE_ENDURANCE") else 0.2
# The moment after one call to the disk and the moment before the next leave the same state, so every other will do.
EVERY_STATE = range(1, 10_000, 2)
_FORKER = Forker()


def need(present, what):
    """Skip without an outside data set or program, except where everything must run."""
    if not present:
        (pytest.fail if os.environ.get("NOTEGATE_REQUIRE_ALL") else pytest.skip)(f"needs {what}")


def data_path(*parts):
    root = os.environ.get("NOTEGATE_DATA")
    need(root and Path(root, *parts).exists(), f"NOTEGATE_DATA with {'/'.join(parts)}")
    return Path(root, *parts)


def write_files(root, files):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def snapshot(root):
    """Every file's bytes, by relative path."""
    files = (path for path in Path(root).rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def rule(action, **match):
    return {"match": match, "action": action} if match else {"action": action}


def run_cli(*arguments, stdin="", **settings):
    command = [*(NOTEGATE if settings else _FORKER.command()), *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=120, **settings)


def call_cli(*options, op, **arguments):
    """The envelope that `notegate call` prints."""
    return json.loads(run_cli(*options, "call", op, "--input-file", "-", stdin=json.dumps(arguments)).stdout)


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.005)
    return outcome


def every_row(tool, key, **arguments):
    rows, cursor = [], None
    while True:
        page = tool(**arguments, cursor=cursor).unwrap()
        rows += getattr(page, key)
        if not (cursor := page.next_cursor):
            return rows
