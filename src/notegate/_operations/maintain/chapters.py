"""Cutting a note's text into chapters whose links, footnotes and references still work."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from notegate._base.errors import NotegateError
from notegate._base.names import fold
from notegate._formats.markdown.edits import newline_of, splice
from notegate._formats.markdown.links import destination
from notegate._formats.markdown.page import Heading, Page
from notegate._formats.markdown.plain import plain_text
from notegate._formats.markdown.resolver import Resolver
from notegate._formats.masks.masking import PLACEHOLDER

_MOST_CHAPTERS = 999
_OWN_HEADING = re.compile(rb"(?<!\\)\[\[(?=#)|\]\((?=#)")
_DEFINITION = re.compile(rb"^ {0,3}(\[[^\[\]\r\n]+\]):[^\r\n]*(?:\r?\n(?:\t|    )[^\r\n]*)*", re.MULTILINE)
_LABEL = re.compile(rb"\[[^\[\]\r\n]+\]")


class Chapter(NamedTuple):
    key: str  # stays the same when chapters are added or reordered
    number: int
    heading: str
    text: str


def cut(data: bytes, level: int | None) -> list[Chapter]:
    page = Page(data)
    starts = _chapter_headings(page.headings, level)
    if len(starts) > _MOST_CHAPTERS:
        raise NotegateError("too_large", f"That makes over {_MOST_CHAPTERS} chapters.", "Pass a lower `level`.")
    definitions = {m[1].lower(): m for m in _DEFINITION.finditer(data, page.body_start) if not page.in_code(m.start(1))}

    def text(start: int, end: int) -> str:
        used = (definitions.get(label.lower()) for label in _LABEL.findall(data, start, end))
        borrowed = dict.fromkeys(found[0] for found in used if found and not start <= found.start() < end)
        return (2 * newline).join([data[start:end].strip(b"\r\n"), *borrowed]).decode() + newline.decode()

    newline, chapters = newline_of(data), []
    title = next((h for h in page.headings[:1] if h.start < starts[0].start and h.level < starts[0].level), None)
    before_first = data[page.body_start : starts[0].start]
    if before_first.strip() != (data[title.start : title.end].strip() if title else b""):
        chapters.append(Chapter("", 0, "Preamble", text(page.body_start, starts[0].start)))
    seen: Counter[str] = Counter()
    for number, (heading, end) in enumerate(zip(starts, [*(h.start for h in starts[1:]), len(data)], strict=True), 1):
        name = " ".join(plain_text(b"# " + PLACEHOLDER.sub(b"", heading.text.encode())).split()) or "Untitled"
        seen[fold(name)] += 1
        chapters.append(Chapter(f"{seen[fold(name)]} {fold(name)}", number, name, text(heading.start, end)))
    return chapters


def _chapter_headings(headings: list[Heading], level: int | None) -> list[Heading]:
    """Every heading down to the level, except one at the top that is the note's title."""

    def down_to(depth: int) -> list[Heading]:
        chosen = [heading for heading in headings if heading.level <= depth]
        is_titled = len(chosen) > 1 and all(chosen[0].level < other.level for other in chosen[1:])
        return chosen[1:] if is_titled else chosen

    options = [down_to(depth) for depth in ([level] if level else range(1, 7))]
    if chosen := next((option for option in options if len(option) > 1), None):
        return chosen
    levels = sorted({heading.level for heading in headings})
    hint = f"Its headings have the levels {', '.join(map(str, levels))}." if levels else "Add headings to it."
    raise NotegateError("bad_argument", "The note does not have two chapters to split into.", hint)


def relinked(data: bytes, source: str, folder: str, paths: Iterable[str]) -> bytes:
    """The text with every link still reaching, from `folder`, what it reaches from `source`."""
    if b"[" not in data:
        return data
    page, there = Page(data), posixpath.join(folder.strip("/"), "chapter.md")
    resolver = Resolver(paths)

    def edits() -> Iterator[tuple[int, int, bytes]]:
        for link in page.links:
            meant = resolver.resolve(link.target, source)
            is_relative = link.syntax != "wiki" or link.target.startswith(".")
            if meant and (is_relative or resolver.resolve(link.target, there) != meant):
                yield (
                    link.start,
                    link.end,
                    resolver.respell(link, source, meant, there, meant) or data[link.start : link.end],
                )
        # A link to a heading of the same note goes to the original, which has them all.
        for match in _OWN_HEADING.finditer(data, page.body_start):
            if not page.in_code(match.start()):
                relative = destination(posixpath.relpath("/" + source, "/" + folder.strip("/")))
                yield match.end(), match.end(), (source[:-3] if match[0] == b"[[" else relative).encode()

    return splice(data, edits())
