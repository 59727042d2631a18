"""Finding a section by heading, heading path or block id, and a note's outline."""

import re
from collections import Counter
from typing import Literal, NamedTuple

from notegate._base.errors import NotegateError, listing
from notegate._base.names import fold
from notegate._formats.markdown.footer import Footers
from notegate._formats.markdown.page import Heading, Page
from notegate._formats.markdown.subpaths import Subpaths, link_form

_LISTED = 40
_BLOCK_ID = re.compile(r"#?\^([A-Za-z0-9-]+)")
_LEVEL_MARK = re.compile(r"(#{1,6})\s+(.*)", re.DOTALL)
_OPENING_MARKS = re.compile(rb"[ \t>]*(?:(?:[-+*]|\d+[.)])[ \t]+(?:\[[^\]\r\n]\][ \t]+)?|#+[ \t]+)")
_LINK = re.compile(r"\[\[#(.+)\]\]", re.DOTALL)
_SEPARATOR = re.compile(r"\s*[/>#]\s*")


class Section(NamedTuple):
    start: int  # of the heading, or of the block
    body: int
    body_end: int  # before a block's `^id`
    end: int
    kind: Literal["Heading", "Item", "Block"]


def heading_paths(headings: list[Heading]) -> list[str]:
    """A name for each heading that finds it alone: `A/B`, and `A/B[2]` where even the path repeats."""
    paths = _full_paths(headings)
    totals = Counter(map(_comparable, paths))
    seen: Counter[str] = Counter()
    names = []
    for path in paths:
        key = _comparable(path)
        seen[key] += 1
        names.append(f"{path}[{seen[key]}]" if totals[key] > 1 else path)
    return names


def _full_paths(headings: list[Heading]) -> list[str]:
    trail: list[Heading] = []
    paths = []
    for heading in headings:
        trail = [*(above for above in trail if above.level < heading.level), heading]
        paths.append("/".join(step.text for step in trail))
    return paths


def _comparable(name: str) -> str:
    return _SEPARATOR.sub("/", " ".join(fold(name).split()))


def is_same_name(first: str, second: str) -> bool:
    return _comparable(first) == _comparable(second)


def section_ends(page: Page) -> list[int]:
    """For each heading: before the next of its level or above, and before the footer that stands there."""
    ends, unended, footers = [len(page.data)] * len(page.headings), list[int](), Footers(page)
    for index, heading in enumerate(page.headings):
        while unended and page.headings[unended[-1]].level >= heading.level:
            ends[unended.pop()] = heading.start
        unended.append(index)
    return [footers.text_end(heading.end, end) for heading, end in zip(page.headings, ends, strict=True)]


def _bare(name: str) -> str:
    link = _LINK.fullmatch(name.strip())
    return (link[1] if link else name).strip()


def find_section(page: Page, name: str) -> Section:
    """A name in the form `[[#Heading]]` finds what that link would: the first heading that fits."""
    linked = Subpaths.of(page).heading(_bare(name)) if _LINK.fullmatch(name) else None
    name = _bare(name)
    if block := _BLOCK_ID.fullmatch(name):
        return _block(page, block[1])
    headings = page.headings
    names = heading_paths(headings)
    matches = _matching(headings, names, name) if linked is None else [linked]
    if not matches:
        hint = f"Its sections are: {_listing(names)}." if names else "It has no headings; leave `section` out."
        raise NotegateError("not_found", f"The note has no section {name!r}.", hint)
    if len(matches) > 1:
        raise NotegateError(
            "bad_argument",
            f"{len(matches)} sections are named {name!r}: {_listing([names[index] for index in matches])}.",
            "Pass one of these paths as `section`.",
        )
    heading, end = headings[matches[0]], section_ends(page)[matches[0]]
    return Section(heading.start, heading.end, end, end, "Heading")


def missing_heading(page: Page, name: str) -> tuple[Section | None, str] | None:
    """If the note has no such section: the one to make it in, if any, and the line of its heading."""
    headings, names, name = page.headings, heading_paths(page.headings), " ".join(_bare(name).split())
    marked = _LEVEL_MARK.fullmatch(name)
    if not name or _BLOCK_ID.fullmatch(name) or _matching(headings, names, name):
        return None
    if marked:
        return None, name
    above, own = re.split(r"\s*[/>#]\s*(?=[^/>#]+$)|$", name, maxsplit=1)
    if own and above and (parents := _matching(headings, names, above)):
        return find_section(page, above), "#" * min(headings[parents[0]].level + 1, 6) + " " + own
    levels = [heading.level for heading in headings]
    has_title = levels[:1] == [1] and levels.count(1) == 1
    return None, "#" * min(levels[has_title:], default=2) + " " + name


def _matching(headings: list[Heading], names: list[str], name: str) -> list[int]:
    level = None
    if marked := _LEVEL_MARK.fullmatch(name):
        level, name = len(marked[1]), marked[2]
    candidates = [index for index, heading in enumerate(headings) if level in (None, heading.level)]
    paths = [_comparable(path) for path in _full_paths(headings)]
    wanted = _comparable(name)
    by_text = [index for index in candidates if _comparable(headings[index].text) == wanted]
    # A leading slash anchors the path, for a top heading whose text is repeated below.
    anchored = wanted.removeprefix("/")
    return (
        [index for index in by_text if headings[index].text == name]
        or by_text
        or [index for index in candidates if anchored in (_comparable(names[index]), paths[index])]
        or [index for index in candidates if paths[index].endswith("/" + anchored)]
        or [index for index in candidates if link_form(headings[index].text) == link_form(name) != ""]
    )


def _listing(names: list[str]) -> str:
    last_parts = Counter(_comparable(name).rpartition("/")[2] for name in names)
    shown = [f"/{name}" if "/" not in name and last_parts[_comparable(name)] > 1 else name for name in names[:_LISTED]]
    return listing(shown, _LISTED, len(names))


def _block(page: Page, block_id: str) -> Section:
    pattern = re.compile(rb"(?<=\s)\^" + block_id.encode() + rb"[ \t]*(?=[\r\n]|\Z)", re.IGNORECASE)
    marks = [mark for mark in pattern.finditer(page.data, page.body_start) if not page.in_code(mark.start())]
    if not marks:
        raise NotegateError("not_found", f"The note has no block ^{block_id}.", "Read the note to see its block ids.")
    if len(marks) > 1:
        raise NotegateError("bad_argument", f"{len(marks)} blocks are marked ^{block_id}.", "Use a heading instead.")
    mark = marks[0].start()
    earlier = [block for block in page.blocks() if block[2] <= mark]
    around = [block for block in earlier if mark < block[3]]
    items = [block for block in around if block[0] == "Item"]
    if not around:
        raise NotegateError("not_found", f"^{block_id} marks no block.", "Use a heading instead.")
    kind, _, start, _ = items[-1] if items else around[0]
    if start == mark and len(tops := [block for block in earlier if block[1] == 0]) > 1:
        kind, _, start, _ = tops[-2]  # an id on a line of its own names the table, list or quote above it
    body = start
    if kind in ("Item", "Heading") and (opening := _OPENING_MARKS.match(page.data, start)):
        body = opening.end()
    end = page.line_end(max(mark, start + len(page.data[start : items[-1][3]].rstrip()) - 1) if items else mark)
    return Section(start, body, max(body, len(page.data[:mark].rstrip())), end, "Item" if items else "Block")


def outline(markdown: str) -> str:
    """A line for each heading. One whose text is repeated is given as the path that finds it."""
    page = Page(markdown.encode())
    counts = Counter(fold(heading.text) for heading in page.headings)
    lines = [f"({len(markdown)} characters in all)"]
    for heading, path, end in zip(page.headings, heading_paths(page.headings), section_ends(page), strict=True):
        name = heading.text if counts[fold(heading.text)] == 1 else path
        lines.append(f"{'#' * heading.level} {name} ({len(page.data[heading.start : end].decode())})")
    return "\n".join(lines) + "\n"
