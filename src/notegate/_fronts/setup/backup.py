"""A project's durable state, as a folder of copies or as one zip file."""

import os
import shutil
import sqlite3
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from notegate._base.clock import iso
from notegate._base.errors import NotegateError
from notegate._base.files import draft_in, put_in_place
from notegate._base.version import VERSION
from notegate._engine.config import read_config
from notegate._engine.state import COPY, DATABASE, forget_unfinished, is_sound
from notegate._fronts.setup.privacy import VaultSurvey

MANIFEST = "notegate-backup.json"
PREFIX = "project/"
FORMAT = 1
Progress = Callable[[list[str], str], Iterable[str]]

# Everything else is durable, so whatever a later version adds is backed up without being named here.
_FOLDERS_LEFT_OUT = ("index", "queue", "bridge", "console", "copies", "exports", "tokens")
_LEFT_OUT = (*_FOLDERS_LEFT_OUT, "writer.json", "tidied", "serve.log", COPY)
_LEFT_OUT_ENDINGS = (".lock", ".tmp", ".db-wal", ".db-shm", ".db-journal", ".DS_Store")


class Manifest(Struct, frozen=True, rename="camel"):
    """A stored format."""

    format: int
    version: str
    created_at: str
    files: list[str]
    ignore_files: dict[str, str] = {}  # the vault's, by folder: a vault that is copied often loses its dot files


def is_durable(name: str) -> bool:
    return name.partition("/")[0].lower() not in _LEFT_OUT and not name.endswith(_LEFT_OUT_ENDINGS)


def _durable_files(folder: Path, prefix: str = "") -> Iterator[str]:
    for child in sorted(folder.iterdir()):
        if is_durable(name := prefix + child.name):
            yield from _durable_files(child, name + "/") if child.is_dir() else [name] if child.is_file() else []


def write_backup(folder: Path, target: Path, progress: Progress) -> Manifest:
    """Safe while other processes write. `target` appears only once it is whole."""
    if target.resolve().is_relative_to(folder.parent):
        raise NotegateError("bad_argument", "A backup cannot go among the projects.", "Choose another folder.")
    if os.path.lexists(target):
        raise NotegateError("conflict", f"{target} exists already.", "Choose another name; nothing is overwritten.")
    if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        hint = "Choose a folder that exists and is yours."
        raise NotegateError("bad_argument", f"Cannot write in {target.parent}.", hint)
    with draft_in(target.parent) as draft:
        draft.touch(0o600, exist_ok=False)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            manifest = _fill(archive, folder, progress)
        put_in_place(draft, target)
    return manifest


def _fill(archive: zipfile.ZipFile, folder: Path, progress: Progress) -> Manifest:
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        # Databases come first: a file is stored before the row that names it, so none of theirs can be missed.
        databases = [name for name in _durable_files(folder) if name.endswith(".db")]
        for number, name in enumerate(databases):
            _snapshot(folder / name, copy := Path(scratch, str(number)))
            archive.write(copy, PREFIX + name)
    for name in progress([name for name in _durable_files(folder) if not name.endswith(".db")], "Backing up"):
        with suppress(FileNotFoundError):  # purged just now
            archive.write(folder / name, PREFIX + name, zipfile.ZIP_STORED if name.endswith(".pdf") else None)
    files = [name.removeprefix(PREFIX) for name in archive.namelist()]
    manifest = Manifest(FORMAT, VERSION, iso(time.time()), files, _ignore_files(folder))
    archive.writestr(MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
    return manifest


def _ignore_files(folder: Path) -> dict[str, str]:
    vault = read_config(folder).vault
    files = VaultSurvey(Path(vault), folder.parent).rules.files if vault and os.path.isdir(vault) else {}
    return {place: text for place, text in files.items() if text is not None}


def copy_state(folder: Path, target: Path) -> None:
    """From a folder that nothing is writing to."""
    for name in _durable_files(folder):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (_snapshot if name.endswith(".db") else shutil.copyfile)(folder / name, target / name)


def _snapshot(source: Path, copy: Path) -> None:
    try:
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(copy)) as still:
            live.backup(still)  # in one step, and so of one moment
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.OperationalError):
            raise
        raise _damaged(source) from None
    if not is_sound(copy):
        raise _damaged(source)
    if source.name == DATABASE:
        forget_unfinished(copy)


def _damaged(database: Path) -> NotegateError:
    hint = "Run `notegate doctor`, or use an earlier backup: `notegate restore FILE`."
    return NotegateError("unsupported", f"{database} is damaged, so a copy would be of no use.", hint)
