"""The way back from a damaged database. What it replaces is set aside, never destroyed."""

import os
import shutil
import time
from contextlib import closing
from pathlib import Path

from notegate._base.busy import replace_file
from notegate._base.database import Database
from notegate._base.errors import NotegateError
from notegate._base.files import draft_in, put_in_place, sync_folder
from notegate._engine.gate.approvals import Approvals
from notegate._engine.home import Home
from notegate._engine.state import COPY, DATABASE, forget_unfinished, is_sound


def is_damaged(folder: Path) -> bool:
    """A project that has not been used yet has neither file."""
    return any((folder / name).exists() for name in (DATABASE, COPY)) and not is_sound(folder / DATABASE)


def copy_time(folder: Path) -> str | None:
    """When the project's own copy was made, if it is of use."""
    copy = folder / COPY
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(copy.stat().st_mtime)) if is_sound(copy) else None


def repair(home: Home, folder: Path, *, afresh: bool) -> Path:
    """Put the copy, or else nothing, in the database's place. Returns the folder that has the damaged files."""
    if not afresh and copy_time(folder) is None:
        hint = (
            "Use a backup (`notegate restore FILE`), or start without history and sources (`notegate repair --afresh`)."
        )
        raise NotegateError("not_found", "There is no sound copy of this project's database.", hint)
    with draft_in(folder) as draft:
        if not afresh:
            _prepare(folder / COPY, draft)
        refuge = (
            home.path / "replaced" / f"{folder.name}-damaged-{time.strftime('%Y-%m-%d-%H%M%S')}-{os.urandom(2).hex()}"
        )
        refuge.mkdir(mode=0o700, parents=True)
        for name in (f"{DATABASE}-wal", f"{DATABASE}-shm", DATABASE, *([COPY] if afresh else [])):
            if (folder / name).exists():
                replace_file(folder / name, refuge / name)
        if not afresh:
            put_in_place(draft, folder / DATABASE)
    sync_folder(folder)
    return refuge


def _prepare(copy: Path, draft: Path) -> None:
    shutil.copyfile(copy, draft)
    forget_unfinished(draft)
    with closing(Database(draft)) as database:
        Approvals(database).withdraw_unused()
