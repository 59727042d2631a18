"""Listing a vault's files. Symbolic links are never followed, and dot folders and Logseq's backups do not exist."""

import os
import re
import sys
import time
from pathlib import Path

from msgspec import Struct, field

from notegate._base.errors import names_need_utf8
from notegate._base.names import ROOT
from notegate._stores.vault.change_times import change_time, change_times
from notegate._stores.vault.cloud import is_evicted, name_behind_stub

TRASH_FOLDER = ".trash"
IGNORE_FILE = ".aiignore"
UNSETTLED = 0
# Finder and Explorer resist a name that begins with a dot, and Notepad and TextEdit add an extension.
_MISNAMED_IGNORE_FILE = re.compile(
    r"(?i)(?:[._ -]*+|dot[._ -]?)(?:ai?|llm|agents?|notegate)[-_. ]?(?:i?gnore?s?|ingore|exclude)"
    r"(?:\.(?:te?xt|md|rtf|docx?|odt|pages))* ?"
)


class Listing(Struct):
    notes: dict[str, int] = field(default_factory=dict)  # path: signature
    attachments: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    ignore_files: set[str] = field(default_factory=set)
    misnamed: set[str] = field(default_factory=set)  # such as `.aiignore.txt`
    unlisted: set[str] = field(default_factory=set)  # folders that exist but cannot be listed just now
    skipped: dict[str, str] = field(default_factory=dict)  # path: why


def is_note(path: str) -> bool:
    return path[-3:].lower() == ".md"


def is_misnamed_ignore_file(name: str) -> bool:
    """Whether it is plainly meant as an `.aiignore`, and no backup or conflict copy of one."""
    return (name.startswith(".") or not is_note(name)) and _MISNAMED_IGNORE_FILE.fullmatch(name) is not None


def in_trash(path: str) -> bool:
    return path.startswith(TRASH_FOLDER + "/")


def in_logseq_backups(path: str) -> bool:
    return re.search(r"(?i)(?:^|/)logseq/(?:bak|version-files)(?:/|$)", path) is not None


def signature(status: os.stat_result, changed: int) -> int:
    """`changed` is the file's `change_time`."""
    # On Windows st_ctime is the time of creation or of the last change, depending on the call and the Python.
    # Elsewhere it also tells of an eviction.
    change = (is_evicted(status), changed) if sys.platform == "win32" else status.st_ctime_ns
    return hash((status.st_size, status.st_mtime_ns, change)) or 1


def settled_signature(status: os.stat_result, path: Path | str) -> int:
    """A signature to trust later. A file written in this tick of the disk's clock could change again unseen."""
    # Each time goes by its own tick: a file out of an archive has whole seconds only in the one that it came with.
    now, times = time.time(), (status.st_mtime_ns, status.st_ctime_ns)
    is_recent = any(abs(now - moment / 10**9) < (0.02 if moment % 10**9 else 2.0) for moment in times)
    return UNSETTLED if is_recent else signature(status, change_time(path))


def is_decodable(name: str) -> bool:
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)


def scan(root: Path, excluded: Path) -> Listing:
    listing = Listing()
    pending, excluded_path = [(str(root), "")], str(excluded)
    while pending:
        directory, prefix = pending.pop()
        try:
            with os.scandir(directory) as iterator:
                children = list(iterator)
        except OSError as error:
            if not prefix:
                raise
            listing.skipped[prefix[:-1]] = f"the folder cannot be listed ({error.strerror})"
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                listing.unlisted.add(prefix[:-1])
            continue
        listing.folders.add(prefix[:-1] or ROOT)
        changed = change_times(directory)
        for child in children:
            name = child.name
            path = prefix + name
            if name[0] == "." and path != TRASH_FOLDER:
                if name.lower() == IGNORE_FILE:
                    listing.ignore_files.add(path)
                elif (evicted := name_behind_stub(name)).lower() == IGNORE_FILE:
                    listing.ignore_files.add(prefix + evicted)  # unreadable, so it hides its folder
                elif IGNORE_FILE[1:] in re.sub("[-_]", "", name.lower()) or is_misnamed_ignore_file(name):
                    listing.misnamed.add(path)
                elif is_note(evicted) and evicted[0] != "." and is_decodable(evicted):
                    listing.notes.setdefault(prefix + evicted, UNSETTLED)
            elif is_misnamed_ignore_file(name) and child.is_file():
                listing.misnamed.add(path)
            elif not is_decodable(name):
                if sys.getfilesystemencoding() != "utf-8":  # then it is no odd file, and every answer would lack it
                    raise names_need_utf8()
                listing.skipped[path] = "its name is not valid UTF-8"
            elif child.is_file(follow_symlinks=False):
                if not is_note(name):
                    listing.attachments.add(path)
                    if IGNORE_FILE[1:] in name.lower():
                        listing.misnamed.add(path)
                    continue
                try:
                    listing.notes[path] = signature(child.stat(follow_symlinks=False), changed.get(name, 0))
                except OSError:
                    listing.notes[path] = UNSETTLED
            elif child.is_dir(follow_symlinks=False) and not is_junction(child):
                if child.path != excluded_path and not in_logseq_backups(path):
                    pending.append((child.path, path + "/"))
            else:
                listing.skipped[path] = "it is a symbolic link or a special file, which Notegate never follows"
    return listing


def is_junction(folder: os.DirEntry[str] | Path) -> bool:
    """Windows' other kind of link to a folder. Cloud folders carry different tags, and are followed."""
    return os.name == "nt" and getattr(os.lstat(folder), "st_reparse_tag", 0) == 0xA0000003
