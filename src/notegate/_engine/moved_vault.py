"""Telling that a folder is the vault of a project that still looks for it elsewhere."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from notegate._base.errors import NotegateError
from notegate._engine.config import Config

_SAMPLE = 100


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


def _has_moved(project: Path, config: Config, new: str) -> bool:
    old = config.vault or ""
    has_limits = config.read_only or any((project / "profiles").glob("*"))
    sample = f"SELECT path FROM vault_notes WHERE gone_at IS NULL ORDER BY id LIMIT {_SAMPLE}"
    # An empty folder may have been seen in its place since.
    last_gone = f"SELECT path FROM vault_notes ORDER BY gone_at DESC LIMIT {_SAMPLE}"
    if not (paths := _column(project, sample) or _column(project, last_gone)):
        return has_limits and not os.path.isdir(old)

    def holds_most(root: str) -> bool:
        return 2 * sum(os.path.lexists(os.path.join(root, path)) for path in paths) >= len(paths)

    private = "SELECT 1 FROM vault_privacy WHERE instr(CAST(memory AS TEXT), '\"private_notes\"')"
    return not holds_most(old) and holds_most(new) and (has_limits or bool(_column(project, private)))


def _column(project: Path, query: str) -> list[str]:
    """Empty if the project has no such table yet, or is damaged."""
    try:
        with closing(sqlite3.connect(f"{(project / 'state.db').as_uri()}?mode=rw", uri=True)) as connection:
            return [value for (value,) in connection.execute(query)]
    except sqlite3.DatabaseError:
        return []
