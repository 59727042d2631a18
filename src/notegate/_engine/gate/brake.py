"""The brake: how many notes a profile may change, and how many it may empty, in an hour without asking."""

import time
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from notegate._base.database import Database

_MIGRATIONS = [
    """CREATE TABLE recent_edits (
        profile TEXT NOT NULL, note TEXT NOT NULL, change TEXT NOT NULL, time REAL NOT NULL,
        before INTEGER NOT NULL, after INTEGER NOT NULL, removed INTEGER NOT NULL);
    CREATE INDEX recent_edits_by_profile ON recent_edits (profile, time)""",
]
_HOUR = 3600
_SHORT_NOTE = 200  # characters; rewording half of so short a note is an ordinary edit


class Limits(Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """A stored format. None is no limit."""

    changed_per_hour: Annotated[int, Meta(ge=0)] | None = 100
    emptied_per_hour: Annotated[int, Meta(ge=0)] | None = 5


class Edit(NamedTuple):
    """What was done to one note, in characters. A deleted note has none left."""

    before: int
    after: int
    removed: int

    def then(self, later: "Edit") -> "Edit":
        if later == (0, 0, 0) or self == (0, 0, 0):  # a move, which does not look at the text
            return max(self, later)
        by_others = later.before - self.after  # what the owner wrote or cut in between
        return Edit(max(self.before + by_others, 0), later.after, self.removed + later.removed)

    @property
    def empties(self) -> bool:
        """Half or more of what the note held is gone, at once or bit by bit."""
        is_shrunk = 2 * self.after <= self.before
        return self.before > 0 and (is_shrunk or (self.before > _SHORT_NOTE and 2 * self.removed >= self.before))


class Brake:
    def __init__(self, database: Database) -> None:
        database.migrate("brake", _MIGRATIONS)
        self._database = database

    def objection(self, profile: str, limits: Limits, edits: dict[str, Edit]) -> str | None:
        """Why these edits, by note, need asking. More work on a note that is counted already does not."""
        earlier: dict[str, Edit] = {}
        # An edit that lies far ahead was made while the clock was wrong.
        sql = """SELECT note, before, after, removed FROM recent_edits
            WHERE profile = ?1 AND time BETWEEN ?2 - ?3 AND ?2 + ?3 ORDER BY rowid"""
        for note, *sizes in self._database.rows(sql, profile, time.time(), _HOUR):
            earlier[note] = earlier[note].then(Edit(*sizes)) if note in earlier else Edit(*sizes)
        later = earlier | {note: earlier[note].then(edit) if note in earlier else edit for note, edit in edits.items()}
        emptied = [sum(edit.empties for edit in state.values()) for state in (earlier, later)]
        for limit, (was, will_be), done in (
            (limits.emptied_per_hour, emptied, "emptied or largely removed"),
            (limits.changed_per_hour, (len(earlier), len(later)), "changed"),
        ):
            if limit is not None and will_be > max(limit, was):
                return f"more than {limit} notes would be {done} within an hour"
        return None

    def count(self, profile: str, change_id: str, edits: dict[str, Edit]) -> None:
        now = time.time()
        rows = ((profile, note, change_id, now, *edit) for note, edit in edits.items())
        self._database.run_many("INSERT INTO recent_edits VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def drop(self, change_id: str) -> None:
        self._database.run("DELETE FROM recent_edits WHERE change = ?", change_id)

    def purge(self, before: float) -> None:
        self._database.run("DELETE FROM recent_edits WHERE time < ?", before)
