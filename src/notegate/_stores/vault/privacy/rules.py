"""Which paths of a vault are hidden: by its `.aiignore` files, by those above it, and by holds."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache, reduce
from pathlib import Path

from notegate._base.names import ROOT, fold, join, leaf, lineage, parent
from notegate._stores.ignore import IgnoreRules, read_ignore_file, with_lines
from notegate._stores.vault.cloud import stub_of
from notegate._stores.vault.privacy.copy_detection import may_be_conflict_copies, numbered_originals
from notegate._stores.vault.scan import IGNORE_FILE, Listing, is_misnamed_ignore_file

# Listing the folders above the vault for each call would be slow, so only these names are tried there.
_NAMES_ABOVE = (IGNORE_FILE, ".aiignore.txt", ".aiignore.rtf", "aiignore", "aiignore.txt", "_aiignore")


def ignore_paths(listing: Listing) -> dict[str, str]:
    """By folder. Where a sync client has left only its conflict copy of the file, that copy counts."""
    copies = (
        path
        for path in sorted(listing.misnamed)
        if may_be_conflict_copies([leaf(path)]) or IGNORE_FILE in numbered_originals(leaf(path))
    )
    return {parent(path): path for path in (*misnamed_ignore_files(listing), *copies, *sorted(listing.ignore_files))}


def misnamed_ignore_files(listing: Listing) -> list[str]:
    return sorted(path for path in listing.misnamed if is_misnamed_ignore_file(leaf(path)))


def read_ignore_files(root: Path, listing: Listing) -> dict[str, str | None]:
    """By folder. The lines of a misnamed file follow those of the right one."""
    first = ignore_paths(listing)
    found = {folder: [f"{root}/{path}"] for folder, path in first.items()}
    for path in misnamed_ignore_files(listing):
        if path != first[parent(path)]:
            found[parent(path)].append(f"{root}/{path}")
    for folder, file, stub in _places_above(root):
        if os.path.lexists(file) or os.access(stub, os.F_OK):
            found.setdefault(folder, []).append(file)
    return {folder: reduce(with_more_hidden, map(read_ignore_file, paths)) for folder, paths in found.items()}


@lru_cache(16)
def _places_above(root: Path) -> list[tuple[str, str, str]]:
    files = ((height, str(above / name)) for height, above in enumerate(root.parents, 1) for name in _NAMES_ABOVE)
    return [("/".join([".."] * height), file, stub_of(file)) for height, file in files]


def with_more_hidden(text: str | None, more: str | None) -> str | None:
    """An ignore file's text, with those lines of another that make no exception. None if either cannot be read."""
    return None if text is None or more is None else with_lines(text, re.findall(r"(?m)^[^!\n].*", more))


class VaultRules:
    def __init__(self, ignore: IgnoreRules, held: Iterable[str] = ()) -> None:
        self.ignore = ignore
        self.files: Mapping[str, str | None] = ignore.files
        self.faulty = ignore.faulty
        self._held = set(map(fold, held))
        self._in_held_folder: dict[str, bool] = {}

    def hides_anything(self) -> bool:
        return bool(self.files or self._held)

    def hides_file(self, path: str) -> bool:
        is_held = bool(self._held) and (self._holds_folder(parent(path)) or fold(path) in self._held)
        # An agent must not make or change a file that counts as rules.
        return is_held or self.ignore.hides_file(path) or is_misnamed_ignore_file(leaf(path))

    def hides_folder(self, folder: str) -> bool:
        return (bool(self._held) and self._holds_folder(folder)) or self.ignore.hides_folder(folder)

    def _holds_folder(self, folder: str) -> bool:
        if folder not in self._in_held_folder:
            self._in_held_folder[folder] = not self._held.isdisjoint(lineage(fold(folder)))
        return self._in_held_folder[folder]

    def is_closed(self, folder: str) -> bool:
        """Whether a note in it is hidden whatever its name."""
        return self.hides_file(join(folder, "\2.md"))

    def is_sealed(self, folder: str) -> bool:
        """Whether everything in it is: other files and subfolders too."""
        return all(self.hides_file(join(folder, name)) for name in ("\2.md", "\2", "\2/\2.md"))

    def top(self, path: str) -> str:
        """The outermost of the closed folders around a file, or "" if its own folder is open."""
        top, folder = "", parent(path)
        while top != ROOT and self.is_closed(folder):
            top, folder = folder, parent(folder)
        return top
