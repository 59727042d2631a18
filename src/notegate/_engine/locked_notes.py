"""When the owner locks an Apple note, the text that Notegate kept of it goes too."""

import sqlite3
from contextlib import suppress

from notegate._base.change import Outdated
from notegate._base.errors import NotegateError
from notegate._engine.project import Project

_MIGRATIONS = ["CREATE TABLE forgotten_notes (id TEXT PRIMARY KEY)"]


def forget_locked_notes(project: Project) -> None:
    """Call with no lock held. It waits for none, and a failure waits for the next call."""
    with suppress(NotegateError, OSError, Outdated, sqlite3.Error):
        if (store := project.stores.get("apple")) is None or not store.lock.acquire(blocking=False):
            return
        try:
            is_listed = bool(store.items.by_id)
            locked = {item.id for item in store.items.by_id.values() if item.locked}
        finally:
            store.lock.release()
        if is_listed:
            _forget(project, locked)


def _forget(project: Project, locked: set[str]) -> None:
    database, store = project.database, project.stores["apple"]
    database.migrate("locked notes", _MIGRATIONS)
    known = {note_id for (note_id,) in database.rows("SELECT id FROM forgotten_notes")}
    if locked == known or not project.index_lock.acquire(blocking=False):
        return
    try:
        project.corpus.forget(store, locked - known)
    finally:
        project.index_lock.release()
    with database.transaction():
        had_text = [project.journal.forget(i) | project.approvals.forget(i) for i in locked - known]
        database.run("DELETE FROM forgotten_notes")
        database.run_many("INSERT INTO forgotten_notes VALUES (?)", [(note_id,) for note_id in locked])
    if any(had_text):
        database.run("PRAGMA wal_checkpoint(TRUNCATE)")  # the log has the old pages too
        project.state.copy()
