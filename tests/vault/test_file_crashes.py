"""Killed at any step, a change to files and folders is whole or absent."""

import shutil
import sys
import time

import pytest

from notegate import Notegate
from support import APPROVE_ALL, ENDURANCE, EVERY_STATE, snapshot, write_files
from support.dying import forker

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs SIGKILL, and fork after libraries are loaded")


def test_a_folder_rename_with_new_files_is_whole_or_absent(vault, home, tmp_path):
    write_files(tmp_path, {"new.png": "n"})
    steps = [
        {"op": "rename", "args": {"what": "folder", "old": "W", "new": "X"}},
        {"op": "attach_file", "args": {"id": "X/n.md", "path": str(tmp_path / "new.png")}},
    ]

    def opened():
        for folder in (vault, home):
            shutil.rmtree(folder, ignore_errors=True)
        write_files(vault, {"W/n.md": "![[W/p.png]]", "W/p.png": "p"})
        (vault / "W/Empty").mkdir()
        return Notegate.open(vault=vault, policy=APPROVE_ALL)

    def state(gate):
        changes = len(gate.history().unwrap().changes)  # any call recovers
        time.sleep(0.025)
        return changes, snapshot(vault), sorted(path for path in vault.rglob("*") if path.is_dir())

    with opened() as gate:
        before, _, after = state(gate), gate.batch(steps).unwrap(), state(gate)
    outcomes = set()
    with forker() as dies:
        for number in EVERY_STATE[:: 1 if ENDURANCE == 1 else 3]:
            with opened() as gate:
                state(gate)
                if not dies(number, home, vault, "batch", {"steps": steps}):
                    break
                found = state(gate)
                assert found in (before, after), number
                outcomes.add(found == after)
    assert outcomes == {False, True}
