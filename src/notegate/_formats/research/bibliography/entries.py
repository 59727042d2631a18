"""What the readers of bibliographies share: their result, their limits, line numbers and XML."""

import io
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, ParseError, iterparse

from msgspec import Struct

from notegate._base.errors import NotegateError
from notegate._formats.research.metadata import Metadata
from notegate._formats.research.structure import Box

MAX_ENTRIES = 100_000
_DEEPEST = 50
_MOST_ELEMENTS = 2_000_000


def check_count(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise NotegateError("too_large", f"The file has more than {MAX_ENTRIES} entries.", "Import it in parts.")


class Highlight(Struct, frozen=True):
    key: str
    page: int
    quote: str
    note: str
    boxes: tuple[Box, ...] = ()


class BibEntry(Struct, frozen=True):
    metadata: Metadata
    where: str  # "line 12"
    files: list[str] = []  # paths of PDFs, absolute or relative to the bibliography
    collections: list[tuple[str, ...]] = []  # each with the names from the top down
    highlights: list[Highlight] = []  # in the first of `files`
    identity: str = ""  # what stays the same when the entry is edited, if its format has such a thing


class Skipped(Struct, frozen=True):
    where: str
    reason: str


class Bibliography(Struct, frozen=True):
    entries: list[BibEntry] = []
    skipped: list[Skipped] = []
    warnings: list[Skipped] = []  # about parts of entries that were read
    unit: str = "line"  # what places are counted in

    def add(self, line: int, metadata: Metadata, files: list[str], collections: Sequence[tuple[str, ...]] = ()) -> None:
        if metadata == Metadata(cite_key=metadata.cite_key, entry_type=metadata.entry_type):
            self.skip(line, "The entry is empty.")
        else:
            self.entries.append(BibEntry(metadata, f"{self.unit} {line}", files, list(collections)))
            check_count(len(self.entries))

    def skip(self, line: int, reason: str) -> None:
        self.skipped.append(Skipped(f"{self.unit} {line}", reason))
        check_count(len(self.skipped))

    def note_gaps(self, unknown: list[str]) -> None:
        """Warn if a main field is missing throughout, since one of the `unknown` fields may well be it."""
        works = [entry.metadata for entry in self.entries]
        gaps = [name for name in ("title", "authors", "year") if not any(getattr(work, name) for work in works)]
        if works and gaps and unknown:
            reason = (
                f"No entry has {' or '.join(gaps)}. Not understood, and only kept for export: {', '.join(unknown)}."
            )
            self.warnings.append(Skipped("the file", reason))


class LineCounter:
    """Line numbers for positions that are asked for in rising order."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0
        self._line = 1

    def at(self, position: int) -> int:
        self._line += self._text.count("\n", self._position, position)
        self._position = position
        return self._line


def elements(text: str, name: str) -> Iterator[Element]:
    """Each element once it is complete, so the root comes last."""
    if "<!DOCTYPE" in text:  # where entities are declared, which can name other files or grow without end
        message = f"{name} has a DOCTYPE. XML that may declare entities is not read."
        raise NotegateError("bad_argument", message, "Remove the DOCTYPE, or export it in another format.")
    depth = 0
    try:
        for count, (event, element) in enumerate(iterparse(io.StringIO(text), ("start", "end"))):
            depth += 1 if event == "start" else -1
            if depth > _DEEPEST or count > 2 * _MOST_ELEMENTS:
                message = f"{name} has more than {_MOST_ELEMENTS:,} elements, or nests them over {_DEEPEST} deep."
                raise NotegateError("too_large", message, "Export it again, in several parts.")
            if event == "end":
                yield element
    except ParseError as error:
        message = f"{name} is not valid XML: {error}."
        raise NotegateError("bad_argument", message, "Mend it there, or export it again.") from None
