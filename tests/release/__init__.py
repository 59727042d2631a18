"""Projects as ffc77a0 (`0.1.0`) and 8b6c406 left them on disk, recorded by scripts/pin_release.py."""

import io
import json
import lzma
import sqlite3
import tarfile
import time
from contextlib import closing
from functools import cache
from pathlib import Path

# A question lasts a day, and a deleted Apple note's origin two months. All else lasts for the projects' retention time,
# which is centuries.
_ASKED_NOW = "UPDATE approvals SET asked_at = ? + rowid - 60"
_REFRESH = {
    "whole": [_ASKED_NOW],
    "reviewed": [_ASKED_NOW],
    "asking": [_ASKED_NOW, "UPDATE approval_commands SET time = ?"],
    "apple": ["UPDATE apple_origins SET time = ?"],
}


@cache
def _recording(release="0.1.0"):
    return lzma.decompress(Path(__file__).with_name(f"{release}.tar.xz").read_bytes())


def scenes():
    with tarfile.open(fileobj=io.BytesIO(_recording())) as archive:
        return [name for name in archive.getnames() if "/" not in name]


def unpack(scene, folder, release="0.1.0"):
    """Lay out `home` and `vault` in the folder. Returns the project's folder and what was recorded about it."""
    with tarfile.open(fileobj=io.BytesIO(_recording(release))) as archive:
        inside = [
            m.replace(name=m.name.partition("/")[2], deep=False) for m in archive if m.name.startswith(f"{scene}/")
        ]
        archive.extractall(folder, inside, filter="data")
    (project,) = (folder / "home/projects").iterdir()
    config = json.loads((project / "config.json").read_bytes())
    if config["vault"]:
        (project / "config.json").write_text(json.dumps({**config, "vault": str((folder / "vault").resolve())}))
    for statement in _REFRESH.get(scene, ()):
        with closing(sqlite3.connect(project / "state.db")) as database, database:
            database.execute(statement, [time.time()])
    return project, json.loads((folder / "facts.json").read_bytes())


def as_released(answer, recorded):
    """The answer without the fields that were added since, which a later version is free to do."""
    if isinstance(answer, dict) and isinstance(recorded, dict):
        return {key: as_released(item, recorded[key]) for key, item in answer.items() if key in recorded}
    if isinstance(answer, list) and isinstance(recorded, list) and len(answer) == len(recorded):
        return [as_released(*pair) for pair in zip(answer, recorded, strict=True)]
    return answer


def _without(value, keys):
    if isinstance(value, dict):
        return {key: _without(item, keys) for key, item in value.items() if key not in keys}
    return [_without(item, keys) for item in value] if isinstance(value, list) else value


def assert_same_answers(gate, calls, but=()):
    for call in calls:
        # Wording, ranking and the choice of a snippet may improve.
        recorded = _without(call["answer"], {"message", "hint", "score", "snippet", *but})
        answer = as_released(gate.call(call["op"], call["args"]), recorded)
        assert answer == recorded, f"{call['op']} {call['args']}:\n{answer}\nwas\n{recorded}"
