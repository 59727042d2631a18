"""The headings and blocks that the part of a link after `#` can reach, matched as Obsidian matches them."""

import re
from bisect import bisect_right
from functools import cached_property

from msgspec import Struct

from notegate._base.names import fold
from notegate._formats.markdown.page import Page

_PUNCTUATION = re.compile(r"""[!"#$%&()*+,.:;<=>?@^`{|}~/\[\]\\]""")
BLOCK_MARK = re.compile(rb"\^(?<=[\s\]]\^)([A-Za-z0-9-]+)[ \t]*(?=[\r\n]|\Z)")
# Lines that are headings, underlined or not, or that open or close code and comments; and block ids.
_STRUCTURE = re.compile(
    rb"^(?:\xef\xbb\xbf)? {0,3}(?:[#<]|```|~~~).*|^.*+\n {0,3}[-=]++[ \t\r]*$|.?\^.*|%%|-->|\r(?!\n).*", re.MULTILINE
)


def may_differ(before: bytes, after: bytes) -> bool:
    """A quick test that spares most edits the parsing of the whole note."""
    old, new = before.split(b"\n"), after.split(b"\n")
    start = _same_lines(old, new)
    end = _same_lines(old[start:][::-1], new[start:][::-1])
    # The lines that changed, and one more on each side, since a heading may be underlined.
    was, now = (b"\n".join(lines[max(start - 1, 0) : len(lines) - end + 1]) for lines in (old, new))
    return _STRUCTURE.findall(was) != _STRUCTURE.findall(now)


def _same_lines(old: list[bytes], new: list[bytes]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((number for number, (was, now) in pairs if was != now), min(len(old), len(new)))


def link_form(heading: str) -> str:
    """What a heading and a link to it have in common."""
    return " ".join(_PUNCTUATION.sub(" ", fold(heading)).split())


class Subpaths(Struct, array_like=True, dict=True):
    headings: list[tuple[int, str]]  # level and link form
    blocks: set[str]

    @classmethod
    def of(cls, page: Page) -> "Subpaths":
        blocks = {mark.decode().lower() for mark in BLOCK_MARK.findall(page.prose)}
        return cls([(heading.level, link_form(heading.text)) for heading in page.headings], blocks)

    @cached_property
    def _places(self) -> dict[tuple[int, str], list[int]]:
        places: dict[tuple[int, str], list[int]] = {}
        for index, heading in enumerate(self.headings):
            places.setdefault(heading, []).append(index)
        return places

    def reaches(self, subpath: str) -> bool:
        return subpath[1:].lower() in self.blocks if subpath.startswith("^") else self.heading(subpath) is not None

    def heading(self, subpath: str) -> int | None:
        """The index of the first that fits. `A#B` is a B that comes after A, at a deeper level."""
        index, above = -1, 0
        for name in (link_form(part) for part in subpath.split("#") if part.strip()):
            deeper = (self._places.get((level, name), []) for level in range(above + 1, 7))
            later = [places[bisect_right(places, index)] for places in deeper if places and places[-1] > index]
            if not later:
                return None
            index = min(later)
            above = self.headings[index][0]
        return index if above else None
