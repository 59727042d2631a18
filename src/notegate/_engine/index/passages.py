"""Cutting a document into the passages that are embedded. None crosses a heading or a page."""

import hashlib
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from notegate._formats.parsed import Document, blanked

_BYTES = 1000  # about 250 tokens in any script, which is what small models were trained on
_SHORT_TAIL = 200
_MOST_PASSAGES = 4000
_LONGEST_LABEL = 200
# Addresses, comments and markup cost tokens and carry no meaning.
_NOISE = re.compile(
    r"%%.{0,2000}?%%|<!--(?:(?!<!--).){0,2000}?-->|</?[a-zA-Z][^<>]{0,2000}>|\]\([^()\n]*\)"
    r"|https?://[^\s)>]+|!\[|[\[\]*_`|>]+|(?<!\w)#+|[-=~]{3,}",
    re.DOTALL,
)
_SENTENCE = re.compile(r"\S.{0,400}?(?:[.!?](?=\s)|[。！？]|$)|\S.{0,400}(?=\s)|\S{1,400}", re.MULTILINE)
_HEADING_ALONE = re.compile(r"\s*+#++ [^\r\n]*+\s*+")


class Piece(NamedTuple):
    start: int
    end: int
    text: str  # what the model reads

    @property
    def digest(self) -> bytes:
        return hashlib.blake2b(self.text.encode(errors="replace"), digest_size=16).digest()


def cut(document: Document) -> list[Piece]:
    """At least one passage. Each begins with the title, since a paragraph seldom names its own subject."""
    label = ", ".join(dict.fromkeys([document.title, *document.aliases]))[:_LONGEST_LABEL]
    pieces = list(islice(_by_section(document), _MOST_PASSAGES))
    pieces = pieces or list(islice(_packed(document.text, 0, document.body_start), 1))
    labelled = [piece._replace(text=f"{label}: {piece.text.removeprefix(document.title + ' ')}") for piece in pieces]
    return labelled or [Piece(0, 0, label)]


def _by_section(document: Document) -> Iterator[Piece]:
    text, start = blanked(document.text, document.references), document.body_start
    for first, end in pairwise([start, *(offset for offset, _ in document.outline), len(text)]):
        # A heading with nothing under it introduces the next one, but a hit is shown where the text is.
        if end == len(text) or not _HEADING_ALONE.fullmatch(text, first, end):
            for piece in _packed(text, start, end):
                yield piece._replace(start=first) if piece.start < first < piece.end else piece
            start = end


def _packed(text: str, start: int, end: int) -> Iterator[Piece]:
    """Filled from the front, so that appending to a long section leaves its earlier passages as they were."""
    prose = _NOISE.sub(lambda noise: " " * len(noise[0]), text[start:end])
    first = last = size = 0
    for sentence in _SENTENCE.finditer(prose):
        length = len(" ".join(sentence[0].split()).encode(errors="replace")) + 1
        if size and size + length > _BYTES and len(prose) - sentence.start() > _SHORT_TAIL:
            yield Piece(start + first, start + last, " ".join(prose[first:last].split()))
            first, size = sentence.start(), 0
        last, size = sentence.end(), size + length
    if size:
        yield Piece(start + first, start + last, " ".join(prose[first:last].split()))
