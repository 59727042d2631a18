"""File names that work on every system and in every link."""

import os
import re
from collections.abc import Callable
from itertools import count

from notegate._base.errors import NotegateError
from notegate._base.names import join, nfc

_UNPORTABLE = re.compile(r'[\\/:*?"<>|\x00-\x1f\x7f]')
_BREAKS_LINKS = re.compile(r"[#^\[\]`]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³])(?= *(\.|$))", re.IGNORECASE)
_MAX_BYTES = 180  # of 255: room for a number, a conflict mark and a decomposed spelling


def portable_title(title: str) -> str:
    name = _BREAKS_LINKS.sub("", _UNPORTABLE.sub("-", " ".join(nfc(title).replace(": ", " - ").split())))
    name, ends = (name[:-3], " ") if name.lower().endswith(".md") else (name, ". ")  # `Mo..md` is a sound name
    name = re.sub(r"^(?:[. ]|(?<=\.)-)+", "", name)
    name = name.encode()[:_MAX_BYTES].decode(errors="ignore").rstrip(ends)
    if device := _WINDOWS_DEVICE.match(name):
        name = f"{device[1]}_{name[device.end() :]}"
    return name or "Untitled"


def portable_name(name: str) -> str:
    """Of a file with an extension."""
    stem, extension = os.path.splitext(name.strip(". ") if name.count(".") > 1 else name.strip())
    if stem.startswith(".") and not extension:
        stem, extension = "", stem
    is_usable = re.fullmatch(r"\.\w{1,20}", extension)
    # The mark keeps `.md` in `Plan.md.png` from being dropped.
    stem = portable_title(stem + ".md") if is_usable else portable_title(name)
    return stem + extension if is_usable else stem


def require_portable_folder(name: str) -> None:
    unportable = _UNPORTABLE.search(name) or _WINDOWS_DEVICE.match(name) or len(name.encode()) > _MAX_BYTES
    if unportable or name != name.strip(". "):
        raise NotegateError(
            "bad_argument",
            f"{name!r} cannot be a folder's name.",
            'Use a shorter name without \\ : * ? " < > |, and no dot or space at either end.',
        )


def free_path(folder: str, title: str, is_taken: Callable[[str], bool], extension: str = ".md") -> str:
    """`Title.md`, or `Title 2.md` and so on."""
    short = title.encode()[:240].decode(errors="ignore")
    names = (title if number == 1 else f"{short} {number}" for number in count(1))
    return next(path for name in names if not is_taken(path := join(folder, name + extension)))
