"""Where proposals are kept. Each profile has at most one that is open. Whatever writes runs under the write lock."""

import os
import time
from collections.abc import Collection
from typing import Any, Literal

import msgspec
from msgspec import Struct

from notegate._base.database import Database
from notegate._base.errors import NotegateError
from notegate._engine.changeset import ChangeSet
from notegate._engine.gate.caller import Caller
from notegate._stores.registry import with_known_steps

_MIGRATIONS = [
    """CREATE TABLE proposals (
        id TEXT PRIMARY KEY, profile TEXT NOT NULL UNIQUE, created_at REAL NOT NULL, updated_at REAL NOT NULL,
        count INTEGER NOT NULL, caller BLOB NOT NULL, changes BLOB NOT NULL);
    CREATE TABLE proposal_decisions (profile TEXT NOT NULL, time REAL NOT NULL, decision BLOB NOT NULL);
    CREATE TABLE proposal_receipts (
        key TEXT PRIMARY KEY, time REAL NOT NULL, fingerprint TEXT NOT NULL, result BLOB NOT NULL)""",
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


class Decided(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """What the owner did with a proposal, or with part of one. A stored format."""

    proposal_id: str
    outcome: Literal["accepted", "partly accepted", "rejected"]
    change_id: str | None = None
    reason: str | None = None


class Proposals:
    def __init__(self, database: Database) -> None:
        database.migrate("proposals", _MIGRATIONS)
        self._database = database

    def _select(self, condition: str, *values: str) -> list[Proposal]:
        sql = f"SELECT id, profile, created_at, updated_at, count FROM proposals WHERE {condition} ORDER BY created_at"
        return [Proposal(*row) for row in self._database.rows(sql, *values)]

    def open(self) -> list[Proposal]:
        return self._select("1")

    def of(self, profile: str) -> Proposal | None:
        return next(iter(self._select("profile = ?", profile)), None)

    def get(self, proposal_id: str) -> Proposal:
        if found := self._select("id = ?", proposal_id):
            return found[0]
        raise NotegateError(
            "not_found", f"There is no open proposal {proposal_id!r}.", "`notegate proposals` lists them."
        )

    def changes(self, proposal: Proposal) -> ChangeSet:
        """As they were drafted. The notes may have changed since."""
        stored = self._database.value("SELECT changes FROM proposals WHERE id = ?", proposal.id)
        return msgspec.msgpack.decode(stored, type=with_known_steps(ChangeSet, "by_id")) if stored else ChangeSet()

    def author(self, proposal: Proposal) -> Caller:
        return msgspec.json.decode(
            self._database.value("SELECT caller FROM proposals WHERE id = ?", proposal.id), type=Caller
        )

    def save(self, caller: Caller, changes: ChangeSet) -> str:
        """Replace the profile's open proposal, or open one. Returns its id."""
        changes.drop_unused_blobs()
        if len(changes.by_id) > _MOST_STEPS or sum(map(len, changes.blobs.values())) > _MOST_BYTES:
            message = f"A proposal may hold {_MOST_STEPS:,} notes and {_MOST_BYTES // 2**20} MB."
            raise NotegateError("too_large", message, "Ask the owner to review it before you go on.")
        now = time.time()
        proposal = self.of(caller.name) or Proposal("r" + os.urandom(6).hex(), caller.name, now, now, 0)
        row = (proposal.id, caller.name, proposal.created_at, now, len(changes.by_id))
        encoded = (msgspec.json.encode(caller), msgspec.msgpack.encode(changes))
        self._database.run("REPLACE INTO proposals VALUES (?, ?, ?, ?, ?, ?, ?)", *row, *encoded)
        self._database.run("DELETE FROM proposals WHERE count = 0")
        return proposal.id

    def take(self, proposal_id: str, step_ids: Collection[str], change_id: str) -> None:
        """These steps have become that change. Call inside its last transaction."""
        if not (found := self._select("id = ?", proposal_id)):
            return  # rejected while a dead writer's change waited
        (proposal,) = found
        changes = self.changes(proposal)
        rest = changes.only(changes.by_id.keys() - step_ids)
        if rest.by_id:
            self.save(self.author(proposal), rest)
        self._decide(proposal, Decided(proposal.id, "partly accepted" if rest.by_id else "accepted", change_id))

    def reject(self, proposal: Proposal, reason: str) -> None:
        with self._database.transaction():
            self._decide(proposal, Decided(proposal.id, "rejected", reason=reason or None))

    def _decide(self, proposal: Proposal, decided: Decided) -> None:
        if decided.outcome != "partly accepted":
            self._database.run("DELETE FROM proposals WHERE id = ?", proposal.id)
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
