"""What was private at the last look. It is one row of the project's database, so it changes whole or not at all."""

import sqlite3
from typing import Literal

import msgspec
from msgspec import Struct

from notegate._base.database import Database
from notegate._base.errors import damaged_state

FORMAT = 1
_MIGRATIONS = [
    """CREATE TABLE vault_privacy (version INTEGER NOT NULL, memory BLOB NOT NULL);
    INSERT INTO vault_privacy VALUES (0, CAST('{}' AS BLOB))""",
]


class Hold(Struct, frozen=True, array_like=True):
    """Keeps something hidden that no line of an `.aiignore` names, until the owner releases it."""

    reason: Literal["moved", "copy", "conflict", "trash", "doubt", "line", "embed"]
    source: str  # the path that it came from, the misspelt line that means it, or the note that embedded it


class Attachment(Struct, frozen=True, array_like=True):
    size: int
    modified: float
    top: str | None  # None if it is private only because a hidden note embeds it
    inode: int = 0
    digest: int = 0  # of its first bytes; 0 if they could not be read


class Revealed(Struct, frozen=True, array_like=True):
    time: float
    cause: Literal["rule", "mark", "moved", "released", "no copy"]
    source: str = ""  # the path that it was moved from
    top: str = ""  # the folder that was private


class Memory(Struct, omit_defaults=True):
    """A folder is `closed` if any note in it is hidden. A file's `top` is the outermost such folder, or ""."""

    format: int = 0  # below FORMAT, notes were taken for copies too readily
    root: int = 0  # the identity of the vault's folder, when it last held notes
    ignore_files: dict[str, str] = {}  # by folder, the last text that could be understood
    folders: set[str] = set()  # all of them, but only while something is hidden by its place
    attachments: set[str] = set()  # likewise
    stamps: dict[str, int] = {}  # of those attachments, a hash of size and time
    closed: dict[str, int] = {}  # each with its identity
    private_notes: dict[str, str] = {}  # id: top. Those that are gone stay, since they may return under any name
    private_attachments: dict[str, Attachment] = {}
    marked: set[str] = set()  # ids of notes that a property or the tag hides
    links: dict[str, list[str]] = {}  # by the id of a hidden note, the targets of its links to attachments
    embedded: dict[str, Hold] = {}  # attachments that a hidden note has linked to, and their copies
    held_notes: dict[str, Hold] = {}  # by id
    held_paths: dict[str, Hold] = {}  # folders and attachments
    released: set[str] = set()  # ids and paths
    strayed: set[str] = set()  # ids of notes that came into the trash changed, so perhaps by way of another folder
    revealed: dict[str, Revealed] = {}  # by id, notes that were hidden and are not now


def _decoded(data: bytes) -> Memory | None:
    try:
        return msgspec.json.decode(data, type=Memory)
    except (msgspec.DecodeError, UnicodeError):
        return None


def is_memory_sound(connection: sqlite3.Connection) -> bool:
    """SQLite's own check does not look inside a row, and no call can do without this one."""
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'vault_privacy'").fetchone():
        return True
    return all(_decoded(memory) for (memory,) in connection.execute("SELECT memory FROM vault_privacy"))


class MemoryTable:
    def __init__(self, database: Database) -> None:
        database.migrate("vault-privacy", _MIGRATIONS)
        self._database = database

    def version(self) -> int:
        return int(self._database.value("SELECT version FROM vault_privacy"))

    def load(self) -> tuple[int, Memory]:
        [(version, memory)] = self._database.rows("SELECT version, memory FROM vault_privacy")
        if (decoded := _decoded(memory)) is None:
            raise damaged_state()
        return version, decoded

    def save(self, version: int, memory: Memory) -> None:
        self._database.run("UPDATE vault_privacy SET version = ?, memory = ?", version, msgspec.json.encode(memory))
