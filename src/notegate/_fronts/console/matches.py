"""The place in a note that a search hit or a link leads to."""

import re
from itertools import islice
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from notegate._formats.markdown.layout import Span
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.subpaths import Subpaths

_WORD = re.compile(r"[^\W_]+")
_REACH = 600  # characters of a note that one snippet may stand for, on either side
_MOST_PLACES = 20_000


class Match(NamedTuple):
    span: Span
    words: list[str]  # as they are spelt there

    def touches(self, span: Span) -> bool:
        return span[0] < self.span[1] and self.span[0] < span[1]

    def marked(self, text: str) -> list[str]:
        return marked(text, self.words)


def marked(text: str, words: list[str]) -> list[str]:
    """Unmarked and marked text in turn."""
    return _any_of(words).split(text) if any(words) else [text]


def _any_of(words: list[str]) -> re.Pattern[str]:
    """A word may be part of a name in camel case."""
    longest_first = sorted(filter(None, words), key=len, reverse=True)
    choices = "|".join(r"\W+".join(map(re.escape, word.split())) for word in longest_first)
    return re.compile(rf"(?:(?<![A-Za-z0-9])|(?=[A-Z]))({choices})(?![a-z])")


def passage_in(text: str, snippet: str, words: list[str]) -> Span | None:
    """From the first matched word to the last. A snippet lacks the markup, so the nearest place counts."""
    shown = _WORD.findall(snippet)
    if not (words := [word for word in words if word.strip()] or sorted(shown, key=len)[-1:]):
        return None
    sought = _any_of(words)
    first = sought.search(snippet)
    lead = first.start() if first else 0

    def likeness(found: re.Match[str]) -> tuple[int, float]:
        around = _WORD.findall(text[max(found.start() - _REACH, 0) : found.end() + _REACH])
        aligned = text[max(found.start() - lead, 0) : found.start() - lead + len(snippet)]
        return LCSseq.similarity(shown, around), fuzz.ratio(snippet, aligned)

    places = (_any_of([first[0]]) if first else sought).finditer(text)
    if (best := max(islice(places, _MOST_PLACES), key=likeness, default=None)) is None:
        return None
    following = islice(sought.finditer(text, best.start(), best.end() + _REACH), len(sought.findall(snippet)))
    return best.start(), max((found.end() for found in following), default=best.end())


def of_passage(page: Page, snippet: str, words: list[str]) -> Match | None:
    text = page.data.decode()
    span = passage_in(text, snippet, words)
    return span and Match((len(text[: span[0]].encode()), len(text[: span[1]].encode())), words)


def of_subpath(page: Page, subpath: str) -> Match | None:
    """A heading, a `^block`, or the text of a `[^footnote]`."""
    if subpath.startswith("[^"):
        found = re.search(re.escape(subpath.encode()) + rb":\s*\S", page.prose, re.IGNORECASE)
        return Match(found.span(), []) if found else None
    if subpath.startswith("^"):
        found = re.search(re.escape(subpath.encode()) + rb"[ \t]*(?=[\r\n]|\Z)", page.data, re.IGNORECASE)
        return Match(found.span(), []) if found else None
    index = Subpaths.of(page).heading(subpath)
    return None if index is None else Match((page.headings[index].start, page.headings[index].start + 1), [])
