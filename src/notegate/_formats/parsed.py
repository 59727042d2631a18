"""What one parse of a note or source gives: its text for searching, and its facts for lists and queries."""

import sys
from itertools import pairwise
from typing import Any

from msgspec import Struct, msgpack

from notegate._base.names import fold, lineage
from notegate._formats.markdown.subpaths import Subpaths
from notegate._formats.markdown.tasks import Task

PAGE_BREAK = "\n\n"


class Document(Struct):
    """The searchable form of a note or source."""

    title: str
    text: str
    outline: list[tuple[int, str]] = []  # where in `text` each section or page starts, and its name
    body_start: int = 0  # past front matter
    aliases: list[str] = []
    headings: list[str] = []
    tags: list[str] = []
    is_markdown: bool = False
    references: list[tuple[int, int]] = []  # where in `text` a paper's reference lists are, in order
    annotations: list[tuple[str, str]] = []  # each with its page, if any; they match only for a caller who may read
    has_pages: bool = False
    comments: list[tuple[int, int]] = []  # where in `text` they are, in order; no snippet shows them
    first_seen: float = 0  # the note's time of change when it was first parsed
    parsed_at: float = 0
    line_dates: list[tuple[float, float]] = []  # between which times each line came; 0 if it was there at first

    @property
    def tag_levels(self) -> set[str]:
        """The tags that find it: `a/b` is filed under `a` too."""
        return {above for tag in self.tags for above in lineage(fold(tag))[1:]}

    def pages(self) -> list[tuple[int | None, str]]:
        """Its own text, with the number of each page if it has pages."""
        if not self.has_pages:
            return [(None, self.text.removeprefix("\ufeff"))]
        starts = [*(start for start, _ in self.outline), len(self.text) + len(PAGE_BREAK)]
        return [(n, self.text[start : end - len(PAGE_BREAK)]) for n, (start, end) in enumerate(pairwise(starts), 1)]


class Passage(Struct, frozen=True, omit_defaults=True):
    line: int  # the first, counted from 1
    text: str
    section: str | None = None


def blanked(text: str, spans: list[tuple[int, int]], blank: str = " ") -> str:
    """Without these spans, which are in order. Offsets still hold."""
    pieces, copied = [], 0
    for start, end in spans:
        pieces += [text[copied:start], blank * (end - max(start, copied))]
        copied = max(end, copied)
    return "".join([*pieces, text[copied:]])


class Mention(Struct, frozen=True, array_like=True, gc=False):
    """One link, where it is written."""

    target: str
    subpath: str = ""  # with its `#`
    line: int | None = None  # counted from 1, front matter included
    label: str = ""
    is_embed: bool = False


class MaskFacts(Struct, frozen=True, array_like=True):
    """Of a note that has masks."""

    total: int
    revision: str  # of the masked text
    size: int
    links: list[str]  # in the masked passages; only for repairing them, and for keeping their files private
    may_refer: bool = False  # they have a query or HTML. What those name is not kept, so each rename looks


class Facts(Struct, frozen=True, array_like=True):
    """What lists and queries filter on, and what links are made of."""

    tags: list[str] = []
    properties: dict[str, Any] = {}
    links: list[str] = []  # each target once
    citations: list[str] = []
    handles: list[str] = []  # those of the citations that may also be a person's @name
    tasks: tuple[Task, ...] = ()
    # These two stay packed until they are needed: as objects, those of a whole vault take five times the memory.
    packed_mentions: bytes = b""
    packed_subpaths: bytes = b""
    masks: MaskFacts | None = None
    references: tuple[str, ...] = ()  # what its queries, HTML and paths in properties may name
    # Of a note that has inline fields: all its properties, and the text of each field that Dataview sees.
    with_fields: dict[str, Any] | None = None
    fields: dict[str, list[str]] = {}
    packed_items: bytes = b""  # of the lists in a note that has tasks or fields
    numerals: list[str] = []  # unquoted, such as 007 and 1.10, which `properties` has as text
    old_tags: list[str] = []  # only in `tag`, or in a `tags` that is no list, which Obsidian 1.9 stopped reading
    spelt_tags: list[str] = []  # where Dataview's differ: in every spelling, and those of the text first
    front_embeds: int = 0  # how many of its embeds are in the front matter

    def __post_init__(self) -> None:
        # Those of a whole vault are kept, and many notes have the same.
        self.tags[:], self.links[:] = map(sys.intern, self.tags), map(sys.intern, self.links)

    def mentions(self) -> list[Mention]:
        """Each link with its place, as far as the store knows that."""
        return _MENTIONS.decode(self.packed_mentions) if self.packed_mentions else list(map(Mention, self.links))

    def subpaths(self) -> Subpaths:
        return _SUBPATHS.decode(self.packed_subpaths) if self.packed_subpaths else Subpaths([], set())


_MENTIONS, _SUBPATHS = msgpack.Decoder(list[Mention]), msgpack.Decoder(Subpaths)


class Parsed(Struct, array_like=True):
    document: Document
    packed_facts: bytes  # most are only stored, and unpacked when a list or query wants them

    @classmethod
    def of(cls, document: Document, facts: Facts | None = None) -> "Parsed":
        return cls(document, msgpack.encode(facts or Facts()))
