"""A vault may lie inside the vault of another project. What that project holds is hidden in this one too."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from notegate._base.names import ROOT, join, lineage
from notegate._stores.ignore import line_for
from notegate._stores.vault.privacy.copy_detection import folder_identity
from notegate._stores.vault.privacy.memory import Memory
from notegate._stores.vault.privacy.rules import with_more_hidden
from notegate._stores.vault.scan import Listing


def outer_vaults(root: Path, projects: Path) -> dict[Path, Path]:
    """Each with the database of its project."""
    found = {}
    for settings in projects.glob("*/config.json"):
        with suppress(OSError, UnicodeError, msgspec.DecodeError):
            vault = msgspec.json.decode(settings.read_text(encoding="utf-8-sig"), type=dict).get("vault")
            if isinstance(vault, str) and Path(vault) in root.parents:
                found[Path(vault)] = settings.with_name("state.db")
    return found


def with_outer_holds(
    files: dict[str, str | None], root: Path, listing: Listing, outer: Mapping[Path, Path]
) -> dict[str, str | None]:
    """The ignore files by folder, with each hold as one more line at the top of its own vault."""
    for vault, database in outer.items():
        way_down = root.relative_to(vault)
        try:
            text: str | None = "\n".join(sorted(_lines(vault, database, way_down.as_posix(), listing)))
        except (sqlite3.Error, msgspec.DecodeError):
            text = None  # as for an ignore file that cannot be read
        if text != "":
            folder = "/".join([".."] * len(way_down.parts))
            files[folder] = with_more_hidden(files.get(folder, ""), text)
    return files


def _lines(vault: Path, database: Path, way_down: str, listing: Listing) -> Iterator[str]:
    if not database.exists():
        return
    with closing(sqlite3.connect(database)) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'vault_privacy'").fetchone():
            return
        [(stored,)] = connection.execute("SELECT memory FROM vault_privacy")
        memory = msgspec.json.decode(stored, type=Memory)
        query = "SELECT path FROM vault_notes WHERE id = ? AND gone_at IS NULL"
        notes = [path for note_id in memory.held_notes for (path,) in connection.execute(query, (note_id,))]
    yield from (line_for(path, is_folder=path in memory.folders) for path in (*memory.held_paths, *notes))
    # That project may not have looked since the rename.
    folders = {*lineage(way_down), *(join(way_down, folder) for folder in listing.folders if folder != ROOT)}
    closed = set(memory.closed.values()) - {0}
    for folder in folders - memory.folders - {ROOT} if closed else ():
        if folder_identity(vault / folder) in closed:
            yield line_for(folder, is_folder=True)
