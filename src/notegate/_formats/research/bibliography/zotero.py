"""Reading Zotero's database. Zotero locks it while it runs, so a copy is read, and nothing is written beside it."""

import json
import os
import re
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import convert, structs

from notegate._base.errors import NotegateError
from notegate._formats.research.bibliography.entries import BibEntry, Bibliography, Highlight, Skipped, check_count
from notegate._formats.research.bibliography.latex import with_scripts
from notegate._formats.research.bibliography.zotero_items import LONE_NOTE, Creator, collection_path, metadata_of
from notegate._formats.research.structure import Box

MAX_BYTES = 4 * 2**30
SIDE_FILES = ("-wal", "-journal")  # SQLite's, for changes that are not yet in the database or are half made
_MOST_SECONDS = 20
_MOST_ROWS = 2_000_000
_KEPT = "itemID NOT IN (SELECT itemID FROM deletedItems)"
_PROFILES = {"darwin": "Library/Application Support/Zotero", "win32": "AppData/Roaming/Zotero/Zotero"}
_SETTING = re.compile(r'user_pref\("extensions\.zotero\.(\w+)", *(".*")\);')
_FORMATTING = re.compile(r"</?(?:i|b|sub|sup)>")  # all that an annotation can hold
_Rows = defaultdict[Any, list[Any]]


@contextmanager
def _copied(files: dict[str, BinaryIO], name: str) -> Iterator[sqlite3.Connection]:
    """`files` has the database under "", and its side files under their suffixes."""

    def state() -> list[tuple[int, int]]:
        return [(status.st_size, status.st_mtime_ns) for status in (os.fstat(f.fileno()) for f in files.values())]

    with tempfile.TemporaryDirectory() as folder:
        before = state()
        for suffix, stream in files.items():
            with Path(folder, f"copy{suffix}").open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        if state() != before:
            raise NotegateError("unavailable", "Zotero is writing to its database.", "Try again when it has synced.")
        deadline = time.monotonic() + _MOST_SECONDS
        try:
            with closing(sqlite3.connect(Path(folder, "copy"))) as database:
                database.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
                yield database
        except (sqlite3.Error, TypeError, ValueError, AttributeError) as error:  # SQLite lets any column hold anything
            message = f"{name} cannot be read as a Zotero database: {error}."
            hint = "Name Zotero's data folder, which its settings show under Advanced."
            raise NotegateError("bad_argument", message, hint) from None


def _grouped(database: sqlite3.Connection, query: str, newer_table: str = "") -> _Rows:
    """The rows by their first column. Older versions of Zotero lack `newer_table`."""
    groups: _Rows = defaultdict(list)
    if not newer_table or database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [newer_table]).fetchone():
        rows = database.execute(query)
        for first, *rest in islice(rows, _MOST_ROWS):
            groups[first].append(rest if len(rest) > 1 else rest[0])
        if rows.fetchone():
            raise NotegateError("too_large", f"A table has more than {_MOST_ROWS:,} rows.", "Export it in parts.")
    return groups


def read_cite_keys(stream: BinaryIO, name: str) -> dict[str, str]:
    """From Better BibTeX's own database, by `BibEntry.identity`."""
    with _copied({"": stream}, name) as database:
        query = "SELECT 'zotero:' || libraryID || '/' || itemKey, citationKey FROM citationkey"
        return {item: str(keys[0]) for item, keys in _grouped(database, query, "citationkey").items()}


def find_base_folder(data_folder: Path) -> str:
    """Where linked files with a relative path are, by the settings of the profile that uses this data folder."""
    home = Path.home() / _PROFILES.get(sys.platform, ".zotero/zotero")
    for profile in re.findall(r"(?m)^Path=(.*\S)", _text_of(home / "profiles.ini")):
        settings = dict(_SETTING.findall(_text_of(home / profile / "prefs.js")))
        with suppress(ValueError, OSError):
            data, base = (json.loads(settings.get(name, '""')) for name in ("dataDir", "baseAttachmentPath"))
            if base and (not data or data_folder.samefile(data)):
                return str(base)
    return ""


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def read_zotero(files: dict[str, BinaryIO], name: str, cite_keys: dict[str, str], base_folder: str) -> Bibliography:
    """Every item outside the trash and the feeds."""
    with _copied(files, name) as database:
        library, bibliography = _Library(database, base_folder), Bibliography()
        query = f"""SELECT itemID, libraryID, key, typeName FROM items JOIN itemTypes USING (itemTypeID)
            WHERE {_KEPT} AND typeName != 'annotation'
            AND libraryID NOT IN (SELECT libraryID FROM libraries WHERE type = 'feed')
            AND itemID NOT IN (SELECT itemID FROM itemNotes WHERE parentItemID IS NOT NULL)
            AND itemID NOT IN (SELECT itemID FROM itemAttachments WHERE parentItemID IS NOT NULL) ORDER BY itemID"""
        items = _grouped(database, query)
        check_count(len(items))
        for item, ((library_id, key, kind), *_) in items.items():
            where, identity = f"item {key}", f"zotero:{library_id}/{key}"
            if kind == "note":
                bibliography.skipped.append(Skipped(where, LONE_NOTE))
                continue
            entry = library.entry(item, kind, where, cite_keys.get(identity, ""), bibliography.warnings)
            if kind == "attachment" and not (entry.files or entry.metadata.url):
                bibliography.skipped.append(Skipped(where, "It is a file that belongs to no item, and is no PDF."))
            else:
                bibliography.entries.append(structs.replace(entry, identity=identity))
        return bibliography


def _plain(text: str) -> str:
    return _FORMATTING.sub("", text).strip()


def _boxes(position: str) -> tuple[Box, ...]:
    """A drawing has none."""
    with suppress(ValueError, TypeError, KeyError):
        return convert(json.loads(position)["rects"][:200], tuple[Box, ...])
    return ()


class _Library:
    def __init__(self, database: sqlite3.Connection, base_folder: str) -> None:
        def rows(query: str, newer_table: str = "") -> _Rows:
            return _grouped(database, query, newer_table)

        self._base_folder = base_folder
        self._fields = rows(
            """SELECT itemID, fieldName, CAST(value AS TEXT)
            FROM itemData JOIN items USING (itemID) JOIN itemDataValues USING (valueID)
            LEFT JOIN baseFieldMappings USING (itemTypeID, fieldID)
            JOIN fields ON fields.fieldID = IFNULL(baseFieldID, itemData.fieldID)"""
        )
        self._main_roles = rows(
            """SELECT typeName, creatorType FROM itemTypeCreatorTypes
            JOIN itemTypes USING (itemTypeID) JOIN creatorTypes USING (creatorTypeID) WHERE primaryField"""
        )
        self._creators = rows(
            """SELECT itemID, creatorType, IFNULL(lastName, ''), IFNULL(firstName, '') FROM itemCreators
            JOIN creators USING (creatorID) JOIN creatorTypes USING (creatorTypeID) ORDER BY itemID, orderIndex"""
        )
        # An item gains the tags of its notes, files and highlights, so that a private one hides it.
        self._tags = rows(
            f"""SELECT COALESCE(note.parentItemID, file.parentItemID, itemID), name
            FROM itemTags JOIN tags USING (tagID) LEFT JOIN itemNotes note USING (itemID)
            LEFT JOIN itemAttachments file USING (itemID) WHERE {_KEPT} ORDER BY name"""
        )
        self._highlight_tags = rows(
            f"""SELECT parentItemID, name FROM itemAnnotations JOIN itemTags USING (itemID) JOIN tags USING (tagID)
            WHERE {_KEPT} ORDER BY name""",
            "itemAnnotations",
        )
        self._notes = rows(f"SELECT IFNULL(parentItemID, itemID), IFNULL(note, '') FROM itemNotes WHERE {_KEPT}")
        self._attachments = rows(
            f"""SELECT IFNULL(parentItemID, itemID), itemID, key, contentType, IFNULL(path, '')
            FROM itemAttachments JOIN items USING (itemID) WHERE {_KEPT} ORDER BY itemID"""
        )
        # External ones are inside the PDF, from which extraction takes them.
        self._annotations = rows(
            f"""SELECT parentItemID, key, IIF(json_valid(position), json_extract(position, '$.pageIndex'), NULL),
            position, IFNULL(text, ''), IFNULL(comment, '') FROM itemAnnotations JOIN items USING (itemID)
            WHERE {_KEPT} AND NOT IFNULL(isExternal, 0) ORDER BY sortIndex""",
            "itemAnnotations",
        )
        self._related = rows(
            """SELECT itemID, object FROM itemRelations JOIN relationPredicates USING (predicateID)
            WHERE predicate = 'dc:relation'""",
            "itemRelations",
        )
        trashed = rows("SELECT collectionID, 1 FROM deletedCollections", "deletedCollections")
        collections = rows("SELECT collectionID, collectionName, parentCollectionID FROM collections")
        tree = {key: (str(row[0][0]), row[0][1]) for key, row in collections.items()}
        ancestry = {key: (key, parent) for key, (_, parent) in tree.items()}
        kept = (key for key in tree if trashed.keys().isdisjoint(collection_path(key, ancestry)))
        self._paths = {key: collection_path(key, tree) for key in kept}
        self._collections = rows("SELECT itemID, collectionID FROM collectionItems ORDER BY collectionID")

    def entry(self, item: int, kind: str, where: str, cite_key: str, warnings: list[Skipped]) -> BibEntry:
        fields: dict[str, str] = {"citationKey": cite_key} | dict(self._fields[item])
        for name, value in fields.items():
            if stored := re.match(r"(\d{4}-\d\d-\d\d) (.*)", value) if "date" in name.lower() else None:
                fields[name] = stored[2] if stored[1].startswith("0000") else re.sub("(-00)+$", "", stored[1])
        pdfs, links, unplaced = [], [], []
        for attachment, key, content_type, path in self._attachments[item]:
            marks = self._annotations[attachment]
            if path and (content_type == "application/pdf" or path.lower().endswith(".pdf")):
                path = re.sub("^storage:", f"storage/{key}/", path)
                if path.startswith("attachments:"):
                    path = os.path.join(self._base_folder, path.removeprefix("attachments:"))
                pdfs.append((path, marks))
                continue
            if link := dict(self._fields[attachment]).get("url"):
                links.append(link)
            if path:
                reason = f"An attachment that is no PDF ({content_type}) stays in Zotero."
                warnings.append(Skipped(where, reason + (" Its highlights are kept as notes." if marks else "")))
                unplaced += marks
        pdfs.sort(key=lambda pdf: -len(pdf[1]))
        if others := sum(len(marks) for _, marks in pdfs[1:]):
            warnings.append(Skipped(where, f"{others} highlights of its further PDFs are kept as notes."))
        unplaced += (mark for _, marks in pdfs[1:] for mark in marks)
        owners = dict.fromkeys([item, *(row[0] for row in self._attachments[item])])  # an attachment has a note too
        if related := sum(len(self._related[owner]) for owner in owners):
            warnings.append(Skipped(where, f"Its links to related items ({related}) stay in Zotero."))
        notes = [note for owner in owners for note in self._notes[owner]] + [
            escape(_plain(with_scripts(f"“{text}” {note}" if text else note))) for *_, text, note in unplaced
        ]
        fields["links"] = "\n".join(link for link in links if link != fields.get("url"))
        if kind == "attachment" and pdfs:
            fields.pop("title", None)  # it is the file's name; extraction finds the real one
        creators = [Creator(*row) for row in self._creators[item]]
        tags = self._tags[item] + [tag for owner in owners for tag in self._highlight_tags[owner]]
        highlights = [
            Highlight(key, int(index or 0) + 1, _plain(text), _plain(with_scripts(note)), _boxes(position))
            for key, index, position, text, note in (pdfs[0][1] if pdfs else ())
        ]
        return BibEntry(
            metadata_of(kind, fields, creators, next(iter(self._main_roles[kind]), "author"), tags, notes),
            where,
            [path for path, _ in pdfs],
            [self._paths[key] for key in self._collections[item] if key in self._paths],
            highlights,
        )
