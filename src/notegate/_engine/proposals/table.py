"""Where waiting changes are kept: a profile's one open proposal, and the draft of each of its questions."""

import os
import time
from collections.abc import Collection
from typing import Any, Literal

import msgspec
from msgspec import Struct, structs

from notegate._base.database import Database
from notegate._base.errors import NotegateError
from notegate._engine.changeset import ChangeSet
from notegate._engine.gate.caller import Caller
from notegate._engine.intents import intent_of, summary
from notegate._stores.registry import with_known_steps

_MIGRATIONS = [
    """CREATE TABLE proposals (
        id TEXT PRIMARY KEY, profile TEXT NOT NULL UNIQUE, created_at REAL NOT NULL, updated_at REAL NOT NULL,
        count INTEGER NOT NULL, caller BLOB NOT NULL, changes BLOB NOT NULL);
    CREATE TABLE proposal_decisions (profile TEXT NOT NULL, time REAL NOT NULL, decision BLOB NOT NULL);
    CREATE TABLE proposal_receipts (
        key TEXT PRIMARY KEY, time REAL NOT NULL, fingerprint TEXT NOT NULL, result BLOB NOT NULL)""",
    """CREATE TABLE proposal_showings (id TEXT PRIMARY KEY, updated_at REAL NOT NULL, hunks TEXT NOT NULL);
    CREATE TABLE proposal_rests (id TEXT PRIMARY KEY, decision BLOB NOT NULL, changes BLOB NOT NULL)""",
    "ALTER TABLE proposals ADD COLUMN summary TEXT NOT NULL DEFAULT ''",
    """ALTER TABLE proposals RENAME TO old_proposals;
    CREATE TABLE proposals (
        id TEXT PRIMARY KEY, profile TEXT NOT NULL, created_at REAL NOT NULL, updated_at REAL NOT NULL,
        count INTEGER NOT NULL, summary TEXT NOT NULL, asked BLOB, caller BLOB NOT NULL, changes BLOB NOT NULL);
    CREATE UNIQUE INDEX proposals_open ON proposals (profile) WHERE asked IS NULL;
    INSERT INTO proposals
        SELECT id, profile, created_at, updated_at, count, summary, NULL, caller, changes FROM old_proposals;
    DROP TABLE old_proposals""",
]
_MOST_STEPS = 20_000
_MOST_BYTES = 200 * 2**20
_DECISIONS_TOLD = 10


class Proposal(Struct, frozen=True, rename="camel"):
    id: str
    profile: str
    created_at: float
    updated_at: float
    count: int  # notes, files and sources
    summary: str = ""  # of its intents


class Outcome(Struct, frozen=True, omit_defaults=True):
    """What became of one intent. A stored format."""

    intent: str
    outcome: str  # accepted, reworded, partly accepted, left out, conflict or rejected
    id: str  # of its subject
    reworded: list[str] = []  # what the owner wrote in place of the agent's text


class Asked(Struct, frozen=True):
    """The call that a question's draft comes from. Its change is recorded as that call's. A stored format."""

    operation: str
    fingerprint: str
    receipts: list[str]  # its idempotency key
    result: dict[str, Any]  # held back until the owner approves


class _Tied(Struct):
    """Before there were intents, a proposal kept only which steps were planned together."""

    ties: list[list[str]] = []


class Decided(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """What the owner did with a proposal, or with part of one. A stored format."""

    proposal_id: str
    outcome: Literal["accepted", "partly accepted", "rejected", "undone"]
    change_id: str | None = None
    reason: str | None = None
    intents: list[Outcome] = []  # none if all was accepted as it stood


def _decoded(stored: bytes) -> ChangeSet:
    return msgspec.msgpack.decode(stored, type=with_known_steps(ChangeSet, "by_id"))


class Proposals:
    def __init__(self, database: Database) -> None:
        database.migrate("proposals", _MIGRATIONS)
        self._database = database

    def _select(self, condition: str, *values: str) -> list[Proposal]:
        columns = "id, profile, created_at, updated_at, count, summary"
        sql = f"SELECT {columns} FROM proposals WHERE {condition} ORDER BY created_at"
        return [Proposal(*row) for row in self._database.rows(sql, *values)]

    def open(self) -> list[Proposal]:
        return self._select("asked IS NULL")

    def of(self, profile: str) -> Proposal | None:
        return next(iter(self._select("profile = ? AND asked IS NULL", profile)), None)

    def get(self, proposal_id: str) -> Proposal:
        if found := self._select("id = ?", proposal_id):
            return found[0]
        raise NotegateError(
            "not_found", f"There is no open proposal {proposal_id!r}.", "`notegate proposals` lists them."
        )

    def changes(self, proposal: Proposal) -> ChangeSet:
        """As they were drafted. The notes may have changed since."""
        stored = self._database.value("SELECT changes FROM proposals WHERE id = ?", proposal.id)
        changes = _decoded(stored) if stored else ChangeSet()
        if changes.by_id and not changes.intents:
            ties = [[i for i in tie if i in changes.by_id] for tie in msgspec.msgpack.decode(stored, type=_Tied).ties]
            tied = {step_id for tie in ties for step_id in tie}
            for ids in filter(None, [*ties, *([step_id] for step_id in changes.by_id if step_id not in tied)]):
                changes.intents.append(intent_of([changes.by_id[step_id] for step_id in ids], changes.subjects))
        return changes

    def author(self, proposal: Proposal) -> Caller:
        return msgspec.json.decode(
            self._database.value("SELECT caller FROM proposals WHERE id = ?", proposal.id), type=Caller
        )

    def asked(self, proposal_id: str) -> Asked | None:
        """None unless it is a question's draft."""
        stored = self._database.value("SELECT asked FROM proposals WHERE id = ?", proposal_id)
        return msgspec.json.decode(stored, type=Asked) if stored else None

    def save(self, caller: Caller, changes: ChangeSet, *, updated_at: float | None = None) -> str | None:
        """Replace the profile's open proposal, or open one. Returns its id, unless nothing is left of it."""
        changes.drop_unused_blobs()
        if len(changes.by_id) > _MOST_STEPS or sum(map(len, changes.blobs.values())) > _MOST_BYTES:
            message = f"A proposal may hold {_MOST_STEPS:,} notes and {_MOST_BYTES // 2**20} MB."
            raise NotegateError("too_large", message, "Ask the owner to review it before you go on.")
        now = time.time()
        proposal = self.of(caller.name) or Proposal("r" + os.urandom(6).hex(), caller.name, now, now, 0)
        self._store(proposal.id, (proposal.created_at, updated_at or now), caller, changes, None)
        return proposal.id if changes.by_id else None

    def save_asked(self, approval_id: str, time: float, caller: Caller, changes: ChangeSet, asked: Asked) -> None:
        changes.drop_unused_blobs()
        self._store(approval_id, (time, time), caller, changes, msgspec.json.encode(asked))

    def _store(
        self, row_id: str, times: tuple[float, float], caller: Caller, changes: ChangeSet, asked: bytes | None
    ) -> None:
        row = (row_id, caller.name, *times, len(changes.by_id), summary(changes.intents), asked)
        encoded = (msgspec.json.encode(caller), msgspec.msgpack.encode(changes))
        self._database.run("REPLACE INTO proposals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *row, *encoded)
        self._database.run("DELETE FROM proposals WHERE id = ? AND count = 0", row_id)

    def drop_answered(self, waiting: Collection[str]) -> None:
        """A question's draft lasts only as long as the question waits."""
        drafts = {row[0] for row in self._database.rows("SELECT id FROM proposals WHERE asked IS NOT NULL")}
        for answered in drafts.difference(waiting):
            self._drop(answered)

    def _drop(self, proposal_id: str) -> None:
        for table in ("proposals", "proposal_showings"):
            self._database.run(f"DELETE FROM {table} WHERE id = ?", proposal_id)

    def mark_shown(self, proposal: Proposal, hunks: list[str]) -> None:
        row = (proposal.id, proposal.updated_at, " ".join(hunks))
        self._database.run("REPLACE INTO proposal_showings VALUES (?, ?, ?)", *row)

    def last_shown(self, proposal: Proposal) -> tuple[float, list[str]] | None:
        """When the agent had last written to it then, and the hunks that could be accepted."""
        rows = self._database.rows("SELECT updated_at, hunks FROM proposal_showings WHERE id = ?", proposal.id)
        return (rows[0][0], rows[0][1].split()) if rows else None

    def prepare(self, decided: Decided, rest: ChangeSet) -> None:
        """Keep what will be left of a proposal, for whichever writer finishes the change that accepts part of it."""
        rest.drop_unused_blobs()
        row = (decided.proposal_id, msgspec.json.encode(decided), msgspec.msgpack.encode(rest))
        self._database.run("REPLACE INTO proposal_rests VALUES (?, ?, ?)", *row)

    def take(self, proposal_id: str, step_ids: Collection[str], change_id: str) -> None:
        """Part or all of it has become that change. Call inside the change's last transaction."""
        prepared = self._database.rows("SELECT decision, changes FROM proposal_rests WHERE id = ?", proposal_id)
        self._database.run("DELETE FROM proposal_rests WHERE id = ?", proposal_id)
        if not (found := self._select("id = ?", proposal_id)):
            return  # rejected while a dead writer's change waited
        (proposal,) = found
        if prepared:
            decided, rest = msgspec.json.decode(prepared[0][0], type=Decided), _decoded(prepared[0][1])
        else:  # an earlier version began the change, and accepted whole steps
            rest = (changes := self.changes(proposal)).only(changes.by_id.keys() - step_ids)
            decided = Decided(proposal_id, "partly accepted" if rest.by_id else "accepted")
        if rest.by_id:
            self.save(self.author(proposal), rest, updated_at=proposal.updated_at)
        self._decide(proposal, structs.replace(decided, change_id=change_id))

    def reject(self, proposal: Proposal, decided: Decided) -> None:
        with self._database.transaction():
            self._decide(proposal, decided)

    def _decide(self, proposal: Proposal, decided: Decided) -> None:
        if decided.outcome != "partly accepted":
            self._drop(proposal.id)
        row = (proposal.profile, time.time(), msgspec.json.encode(decided))
        self._database.run("INSERT INTO proposal_decisions VALUES (?, ?, ?)", *row)

    def decisions(self, profile: str) -> list[Decided]:
        """The latest, newest first."""
        sql = "SELECT decision FROM proposal_decisions WHERE profile = ? ORDER BY rowid DESC LIMIT ?"
        return [msgspec.json.decode(row[0], type=Decided) for row in self._database.rows(sql, profile, _DECISIONS_TOLD)]

    def keep_receipts(self, keys: list[str], fingerprint: str, result: dict[str, Any]) -> None:
        """So that a repeated command is not drafted twice."""
        rows = ((key, time.time(), fingerprint, msgspec.json.encode(result)) for key in keys)
        self._database.run_many("REPLACE INTO proposal_receipts VALUES (?, ?, ?, ?)", rows)

    def receipt(self, key: str) -> tuple[str, dict[str, Any]] | None:
        """The fingerprint of the call, and its result."""
        rows = self._database.rows("SELECT fingerprint, result FROM proposal_receipts WHERE key = ?", key)
        return (rows[0][0], msgspec.json.decode(rows[0][1])) if rows else None

    def purge(self, before: float) -> None:
        """An open proposal stays for as long as it waits."""
        for table in ("proposal_decisions", "proposal_receipts"):
            self._database.run(f"DELETE FROM {table} WHERE time < ?", before)
