"""Telling that a folder is the vault of a project that still looks for it elsewhere, or a copy of that vault."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from notegate._base.database import Database
from notegate._base.errors import NotegateError
from notegate._engine.config import Config

_SAMPLE = 100
_PRIVATE = "SELECT 1 FROM vault_privacy WHERE instr(CAST(memory AS TEXT), '\"private_notes\"')"


def require_not_moved(vault: str, projects: dict[Path, Config]) -> None:
    """A new project would know nothing of the old one's profiles, nor of what it keeps hidden."""
    for folder, config in projects.items():
        if config.vault and _has_moved(folder, config, vault):
            command = f"notegate --project {config.project_id} config vault"
            renamed = "A policy rule that names the `account` needs the folder's new name too.\n"
            raise NotegateError(
                "conflict",
                f"This seems to be the vault of the project {config.name}, which was at {config.vault}.",
                f'To keep its profiles, private notes and history, run: {command} "{vault}"\n'
                f"{'' if Path(vault).name == Path(config.vault).name else renamed}"
                f"If it is another vault, and the old one is gone for good, run: {command} null",
            )


def original_of(vault: str, projects: dict[Path, Config]) -> Path | None:
    """The project with private notes whose vault this folder seems to be a copy of."""
    private = (folder for folder, config in projects.items() if config.vault and _column(folder, _PRIVATE))
    return next((folder for folder in private if _holds_most(vault, _some_paths(folder))), None)


def inherit_privacy(original: Path, project: Path) -> None:
    """The new project then sees what the original would, had its vault been replaced with the copy."""
    with closing(Database(project / "state.db")) as database:
        database.run("ATTACH ? AS original", str(original / "state.db"))
        tables = "SELECT sql FROM original.sqlite_master WHERE tbl_name = ? AND sql IS NOT NULL ORDER BY type DESC"
        with database.transaction():
            for part, table in (("vault", "vault_notes"), ("vault-privacy", "vault_privacy")):
                for (definition,) in database.rows(tables, table):
                    database.run(definition)
                database.run(f"INSERT INTO main.{table} SELECT * FROM original.{table}")
                database.run("INSERT INTO schema_versions SELECT * FROM original.schema_versions WHERE part = ?", part)
            database.run("UPDATE main.vault_notes SET trashed_at = NULL")  # the copy's trash is not ours to empty


def _has_moved(project: Path, config: Config, new: str) -> bool:
    old = config.vault or ""
    has_limits = config.read_only or any((project / "profiles").glob("*"))
    if not (paths := _some_paths(project)):
        return has_limits and not os.path.isdir(old)
    return not _holds_most(old, paths) and _holds_most(new, paths) and (has_limits or bool(_column(project, _PRIVATE)))


def _some_paths(project: Path) -> list[str]:
    sample = f"SELECT path FROM vault_notes WHERE gone_at IS NULL ORDER BY id LIMIT {_SAMPLE}"
    # An empty folder may have been seen in its place since.
    last_gone = f"SELECT path FROM vault_notes ORDER BY gone_at DESC LIMIT {_SAMPLE}"
    return _column(project, sample) or _column(project, last_gone)


def _holds_most(root: str, paths: list[str]) -> bool:
    return bool(paths) and 2 * sum(os.path.lexists(os.path.join(root, path)) for path in paths) >= len(paths)


def _column(project: Path, query: str) -> list[str]:
    """Empty if the project has no such table yet, or is damaged."""
    try:
        with closing(sqlite3.connect(f"{(project / 'state.db').as_uri()}?mode=rw", uri=True)) as connection:
            return [value for (value,) in connection.execute(query)]
    except sqlite3.DatabaseError:
        return []
