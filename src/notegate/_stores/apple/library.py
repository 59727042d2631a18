"""Accounts, folders and notes, in one shape whether scripting or the database reported them."""

import plistlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from msgspec import Struct, structs

from notegate._base.names import ROOT, TRASH, fold, join, leaf, nfc, parent

# Scripting cannot tell which folder is the trash, and Notes names it in the user's language.
_TRANSLATIONS = Path("/System/Library/PrivateFrameworks/NotesShared.framework/Resources/Localizable.loctable")
_TRASH_NAMES = frozenset(map(fold, (
    "Recently Deleted", "Zuletzt gelöscht", "Suppr. récentes", "Suppressions récentes", "Supprimés récemment",
    "Recién eliminado", "Eliminadas", "Eliminate", "Eliminati di recente", "Apagadas", "Recent verwijderd",
    "Senast raderade", "Nylig slettet", "Slettet for nylig", "Ostatnio usunięte", "Недавно удаленные",
    "最近削除した項目", "최근 삭제된 항목", "最近删除", "最近刪除", "Son Silinenler",
)))  # fmt: skip
# A folder named `Work/Secret` must not pass for a folder inside Work, so its path has a look-alike.
_LOOK_ALIKES = str.maketrans({"/": "∕", "\\": "⧵"})


class Account(Struct, frozen=True, rename="camel"):
    id: str
    name: str
    default_folder: str | None


class Folder(Struct, frozen=True):
    id: str
    name: str
    parent: str  # a folder's id, or an account's


class Row(Struct, frozen=True, gc=False):
    """A note without its body."""

    id: str
    title: str
    folder: str
    modified: float
    locked: bool
    stamp: str = ""  # from the database only: it changes with the body


class Place(Struct, frozen=True):
    """A folder that is known to belong to an account."""

    id: str
    account: Account
    path: str
    names: list[str]  # from the top down, as Notes spells them
    trashed: bool


class Tree:
    def __init__(
        self, accounts: list[Account], folders: list[Folder], trashes: Mapping[str, str], labels: Mapping[str, str]
    ) -> None:
        """The default account comes first. `trashes` has the trash of each account for which it is certain.

        `labels` overrules, by id, the names that callers and policies see.
        """
        self.accounts = [structs.replace(account, name=labels.get(account.id, account.name)) for account in accounts]
        self.places: dict[str, Place] = {}
        present = {folder.id for folder in folders}
        self.trashes = {account: folder for account, folder in trashes.items() if folder in present}
        self._children: dict[tuple[str, str], list[Place]] = {}
        below: dict[str, list[Folder]] = {}
        for folder in sorted(folders, key=lambda folder: folder.id):
            below.setdefault(folder.parent, []).append(folder)
        trash_ids = {
            folder_id
            for a in accounts
            for folder_id in ([self.trashes[a.id]] if a.id in self.trashes else _likely_trash(a, below.get(a.id, [])))
        }
        waiting = [self.top(account) for account in self.accounts]
        while waiting:
            above = waiting.pop()
            for folder in below.pop(above.id, []):
                is_trash = folder.id in trash_ids
                path, names = (
                    join(above.path, _segment(labels.get(folder.id, folder.name))),
                    [*above.names, folder.name],
                )
                place = self.places[folder.id] = Place(folder.id, above.account, path, names, is_trash or above.trashed)
                waiting.append(place)
                if not place.trashed:
                    self._children.setdefault((above.id, fold(leaf(path))), []).append(place)

    @staticmethod
    def top(account: Account) -> Place:
        return Place(account.id, account, ROOT, [], False)

    def nearest(self, account: Account, path: str) -> tuple[Place, list[str]]:
        """The deepest folder on this path that exists, whatever its letter case, and the names still missing."""
        if path == ROOT:
            return self.top(account), []
        above, missing = self.nearest(account, parent(path))
        twins = [] if missing else self._children.get((above.id, fold(leaf(path))), [])
        if not twins:
            return above, [*missing, leaf(path)]
        return min(twins, key=lambda twin: nfc(leaf(twin.path)) != nfc(leaf(path))), []

    def locate(self, path: str) -> tuple[Place, list[str]]:
        """In the account that has most of the path. On a tie the default account wins."""
        return min((self.nearest(account, path) for account in self.accounts), key=lambda found: len(found[1]))

    def could_be_trash(self, place: Place) -> bool:
        """Notes may call its trash by a name that is not known here."""
        if len(place.names) > 1 or place.id == place.account.default_folder:
            return False
        return place.account.id not in self.trashes or is_trash_name(place.names[0])


def path_of(place: Place, missing: list[str]) -> str:
    return join(place.path, "/".join(missing)) if missing else place.path


def is_trash_name(name: str) -> bool:
    return fold(name) in _TRASH_NAMES | _translated_trash_names(_TRANSLATIONS)


@cache
def _translated_trash_names(file: Path) -> frozenset[str]:
    """As this Mac has them, in every language. Older systems have no such file."""
    try:
        languages = plistlib.loads(file.read_bytes()).values()
    except (OSError, ValueError):
        return frozenset()
    return frozenset(fold(words[TRASH]) for words in languages if isinstance(words.get(TRASH), str))


def _likely_trash(account: Account, top_folders: list[Folder]) -> set[str]:
    """Notes makes an account, its default folder and its trash together, so their ids end in three numbers in a row."""
    named = {folder.id for folder in top_folders if is_trash_name(folder.name)}
    if "/ICAccount/" not in account.id or not account.default_folder:
        return named
    low, high = sorted(map(_number, (account.id, account.default_folder)))
    third = {1: (low - 1, high + 1), 2: (low + 1,)}.get(high - low, ())
    numbered = [folder.id for folder in top_folders if _number(folder.id) in third]
    if named.intersection(numbered) or _translated_trash_names(_TRANSLATIONS):
        return named.intersection(numbered) or named
    return named.union(sorted(numbered, key=_number)[:1])


def _number(item_id: str) -> int:
    return int(item_id.rpartition("/p")[2])


def _segment(name: str) -> str:
    return name.translate(_LOOK_ALIKES) if name.strip(". ") else name.replace(".", "．").replace(" ", "␣") or "␣"
