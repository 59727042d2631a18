"""Long work that a change leaves behind. It is stored with the change, so it survives a restart."""

import os
import time
from collections.abc import Collection
from typing import Any, Literal

import msgspec
from msgspec import Struct, field, structs

from notegate._base.database import Database
from notegate._engine.gate.caller import Caller

REREAD = "reread_sources"
_MIGRATIONS = [
    """CREATE TABLE jobs (
        id TEXT PRIMARY KEY, change_id TEXT NOT NULL, state TEXT NOT NULL, updated REAL NOT NULL, job BLOB NOT NULL);
    CREATE INDEX jobs_by_state ON jobs (state);
    CREATE INDEX jobs_by_change ON jobs (change_id);
    CREATE INDEX jobs_by_time ON jobs (updated)""",
    """ALTER TABLE jobs ADD COLUMN subject TEXT NOT NULL DEFAULT '';
    ALTER TABLE jobs ADD COLUMN patient INTEGER NOT NULL DEFAULT 1;
    CREATE INDEX jobs_in_line ON jobs (state, patient);
    CREATE INDEX jobs_by_subject ON jobs (subject);
    DROP INDEX jobs_by_state""",
    # Only a project that had a library before: a new one has no such table yet.
    f"""INSERT INTO jobs SELECT 'j0', '', 'processing', 0,
        CAST('{{"kind":"{REREAD}","store":"sources","subject":"","id":"j0"}}' AS BLOB), '', 1
        FROM sqlite_master WHERE name = 'source_readings'""",
]


class Job(Struct, frozen=True, omit_defaults=True):
    """A stored format."""

    kind: str
    store: str
    subject: str  # the id of what it works on; whoever sees that sees the job
    arguments: dict[str, Any] = {}
    id: str = field(default_factory=lambda: "j" + os.urandom(8).hex())
    caller: Caller | None = None
    state: Literal["processing", "completed", "failed"] = "processing"
    attempts: int = 0
    result: dict[str, Any] | None = None
    error: dict[str, Any] | None = None
    urgent: bool = False  # it goes to the head of the line, with the earlier jobs of its subject


class Jobs:
    def __init__(self, database: Database) -> None:
        database.migrate("jobs", _MIGRATIONS)
        self._database = database
        self.has_added = False  # in this process

    def hold(self, change_id: str, jobs: list[Job], caller: Caller) -> None:
        """Store jobs that may start once their change is done."""
        rows = ((j.id, change_id, msgspec.json.encode(structs.replace(j, caller=caller)), j.subject) for j in jobs)
        self._database.run_many("INSERT INTO jobs VALUES (?, ?, 'held', 0, ?, ?, 1)", rows)
        hurried = ((job.subject,) for job in jobs if job.urgent)
        self._database.run_many("UPDATE jobs SET patient = 0 WHERE subject = ?", hurried)
        self.has_added |= bool(jobs)

    def add(self, job: Job) -> None:
        """One that another job leaves for later."""
        row = (job.id, time.time(), msgspec.json.encode(job), job.subject)
        self._database.run("INSERT INTO jobs VALUES (?, '', 'processing', ?, ?, ?, 1)", *row)

    def release(self, change_id: str) -> None:
        self._database.run(
            "UPDATE jobs SET state = 'processing', updated = ? WHERE change_id = ?", time.time(), change_id
        )

    def drop(self, change_id: str) -> None:
        self._database.run("DELETE FROM jobs WHERE change_id = ?", change_id)

    def _select(self, condition: str, *values: object) -> list[Job]:
        rows = self._database.rows(f"SELECT job FROM jobs WHERE {condition}", *values)
        return [msgspec.json.decode(job, type=Job) for (job,) in rows]

    def get(self, job_id: str) -> Job | None:
        return next(iter(self._select("id = ? AND state != 'held'", job_id)), None)

    def waiting(self, limit: int = -1) -> list[Job]:
        """In the order in which they run."""
        return self._select("state = 'processing' ORDER BY patient, rowid LIMIT ?", limit)

    def next_waiting(self, busy: Collection[str]) -> Job | None:
        """The first that does not work on one of these subjects."""
        condition = f"state = 'processing' AND subject NOT IN ({','.join('?' * len(busy))})"
        return next(iter(self._select(f"{condition} ORDER BY patient, rowid LIMIT 1", *busy)), None)

    def updated_since(self, moment: float) -> list[Job]:
        return self._select("updated >= ? AND state != 'held'", moment)

    def save(self, job: Job) -> None:
        sql = "UPDATE jobs SET state = ?, updated = ?, job = ? WHERE id = ?"
        self._database.run(sql, job.state, time.time(), msgspec.json.encode(job), job.id)

    def purge(self, before: float) -> None:
        self._database.run("DELETE FROM jobs WHERE updated < ? AND state IN ('completed', 'failed')", before)
