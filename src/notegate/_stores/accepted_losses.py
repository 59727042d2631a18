"""The kinds of loss that the owner has accepted for good, so that a rewrite no longer asks about them."""

import re
from collections.abc import Iterable, Mapping

from notegate._base.database import Database

_MIGRATIONS = ["CREATE TABLE accepted_losses (kind TEXT PRIMARY KEY)"]


def kinds_of(loss: str) -> dict[str, str]:
    """The words for each kind in a loss: "checklist, 2 tags" has the kinds `checklist` and `tag`."""
    return {re.sub(r"^\d+ (.*)s$", r"\1", words): words for words in loss.split(", ") if words}


def kinds_in(payloads: Iterable[Mapping[str, str]]) -> list[str]:
    """Those that the effects of a question name."""
    return sorted({kind for payload in payloads for kind in kinds_of(payload.get("loss", ""))})


class AcceptedLosses:
    def __init__(self, database: Database) -> None:
        database.migrate("accepted losses", _MIGRATIONS)
        self._database = database

    def kinds(self) -> list[str]:
        return [kind for (kind,) in self._database.rows("SELECT kind FROM accepted_losses ORDER BY kind")]

    def accept(self, kinds: Iterable[str]) -> None:
        self._database.run_many("REPLACE INTO accepted_losses VALUES (?)", ((kind,) for kind in kinds))

    def withdraw(self, kind: str) -> bool:
        """False if it was not accepted."""
        return bool(self._database.run("DELETE FROM accepted_losses WHERE kind = ?", kind))
