"""Adding to a note or a section, and replacing a section, so that what stands around it stays what it was."""

import re
from typing import Literal

from notegate._base.errors import NotegateError
from notegate._formats.markdown import frontmatter
from notegate._formats.markdown.footer import Footers, footer_start
from notegate._formats.markdown.page import Heading, Page, Span
from notegate._formats.markdown.sections import Section, find_section, is_same_name, missing_heading
from notegate._formats.markdown.splicing import as_lines, encoded, ends_line, newline_of, splice

Position = Literal["end", "start", "beforeSubsections"]
_BLANK_LINES = re.compile(rb"(?:[ \t]*(?:\r\n?|\n))*")
_ITEM = re.compile(rb"(?:[-+*]|\d+[.)])\s")
_OPENS_BLOCK = re.compile(r"[\s>]*(?:[-+*]|\d+[.)]|#{1,6})\s")
_UNDERLINE = re.compile(rb"-+|=+")
_BLOCK_ID = re.compile(rb"(?<!\S)\^[A-Za-z0-9-]+\Z")
_LONGEST_LINE = 100_000


def append(data: bytes, body: str, name: str | None, position: Position, *, create_section: bool) -> bytes:
    page, lines = Page(data), as_lines(body, data)
    if name is not None and create_section and (missing := missing_heading(page, name)):
        parent, heading = missing
        start, end = (parent.body, parent.end) if parent else (page.body_start, footer_start(page))
        place = _text_end(page, start, end)
        gap = newline_of(data) if place > page.body_start else b""
        return _insert(page, place, gap + as_lines(heading, data) + lines, is_in_section=True)
    section = None if name is None else find_section(page, name)
    if section and section.kind != "Heading":
        place = section.end if position != "start" else len(data[: section.start].rstrip(b" \t"))
        return _insert(page, place, lines, is_in_section=True, leads=position == "start")
    start, end = (section.body, section.end) if section else (page.body_start, footer_start(page))
    if position == "beforeSubsections":
        end = next((h.start for h in page.headings if start <= h.start < end and not _is_title(page, h)), end)
        end = Footers(page).text_end(start, end) if end < len(data) else end
    place = _text_end(page, start, end) if section or end < len(data) else end
    if position == "start":
        return _insert(page, _text_start(data, start, place), lines, is_in_section=bool(section), leads=True)
    if not section and position == "end" and end < len(data) and _joins_definitions(page, lines):
        place = len(data)
    return _insert(page, place, lines, is_in_section=bool(section))


def _is_title(page: Page, heading: Heading) -> bool:
    return heading.level == 1 and not page.data[page.body_start : heading.start].strip()


def _joins_definitions(page: Page, lines: bytes) -> bool:
    return lines.lstrip().startswith(b"[") and not page.data.rstrip().endswith((b"%%", b"-->")) and _is_footer(lines)


def _is_footer(lines: bytes) -> bool:
    return not lines[: footer_start(Page(lines))].strip()


def _text_start(data: bytes, start: int, end: int) -> int:
    """Past the blank lines at the start of the span."""
    leading = _BLANK_LINES.match(data, start, end)
    return leading.end() if leading else start


def _text_end(page: Page, start: int, end: int) -> int:
    """Just past the last line in the span that is not blank."""
    length = len(page.data[start:end].rstrip())
    return page.line_end(start + length - 1) if length else start


def _insert(page: Page, place: int, lines: bytes, *, is_in_section: bool, leads: bool = False) -> bytes:
    """`leads` says that the text goes before other text, which must not become part of it."""
    data, newline = page.data, newline_of(page.data)
    opening = b"" if ends_line(data[:place]) else newline
    above = data[max(place - _LONGEST_LINE, page.body_start) : place].splitlines()[-1:]
    if above and _would_alter(above[0], lines):
        opening += newline
    below = data[place : page.line_end(place)].strip()
    if leads and below and lines.splitlines()[-1].strip() and not (_ITEM.match(below) and _ITEM.match(lines)):
        lines += newline
    if place == len(data) and not is_in_section:
        return data + opening + lines
    if place == page.body_start and frontmatter.locate(data) is None and lines.startswith(b"---"):
        opening += newline  # or the text down to the next rule would become properties
    return _spliced(page, place, place, opening + lines)


def _would_alter(above: bytes, added: bytes) -> bool:
    """Whether text put right under this line would become part of it, or change what it is."""
    above, first = above.strip(), added.splitlines()[0].strip()
    if not above or not first:
        return False
    if above[:1] in (b"|", b">"):
        return first[:1] != above[:1]
    is_new_item = bool(_ITEM.match(above) and _ITEM.match(first))
    # An id names its block only while it is the block's last word.
    return bool(_UNDERLINE.fullmatch(first) or (_BLOCK_ID.search(above) and not is_new_item))


def _spliced(page: Page, start: int, end: int, lines: bytes) -> bytes:
    """The next heading, comment and definition must stay what they are, which may take a blank line between."""
    following = _next_parts(page, end)
    for text in (lines, lines + newline_of(page.data)):
        edited = Page(splice(page.data, [(start, end, text)]))
        if _next_parts(edited, start + len(text)) == following:
            require_closed_comments(page, edited)
            return edited.data
    message = "The new text would swallow what comes after it."
    raise NotegateError("bad_argument", message, "Close its code fence, comment or HTML block.")


def _next_parts(page: Page, offset: int) -> list[int | None]:
    """How far each lies from the offset."""
    headings = [heading.start for heading in page.headings]
    kinds = (headings, [span[0] for span in page.comments], [span[0] for span in page.footnotes])
    definitions = [span[0] for span in Footers(page).definitions.values() if not page.data.startswith(b"[^", span[0])]
    return [min((at - offset for at in starts if at >= offset), default=None) for starts in (*kinds, definitions)]


def require_closed_comments(before: Page, after: Page) -> None:
    if after.has_open_comment and not before.has_open_comment:
        message = "The edit would leave a comment open, which hides the rest of the note."
        raise NotegateError("bad_argument", message, "Give each %% or <!-- its end, or put the mark in `backticks`.")


def replace_section(data: bytes, name: str, new: str) -> bytes:
    """`new` is the section's body, or the whole section as it was read."""
    page = Page(data)
    section = find_section(page, name)
    if section.kind != "Heading":
        return _replace_block(page, section, new)
    # The blank lines that frame the body belong to the note's layout, and stay.
    end = _text_end(page, section.body, section.end)
    start = _text_start(data, section.body, end)
    given = Page(as_lines(new, data))
    last = _text_end(given, 0, len(given.data))
    lines = _without_footer(page, section, given.data[_text_start(given.data, 0, last) : last])
    if moved := _redefined(page, start, end, lines):
        rest = splice(lines, [(*given, b"") for given in moved.values()])
        return replace_section(splice(data, [(*own, lines[a:b]) for own, (a, b) in moved.items()]), name, rest.decode())
    if holds_heading(page, section, Page(lines)):
        start = len(data[: section.start].rstrip(b" "))
        lines = data[start : section.start] + lines.lstrip(b" ")
    lines += _lost_definitions(page, start, end, lines)
    if lines and not ends_line(data[:start]):
        lines = newline_of(data) + lines
    if not ends_line(data[:end]):
        lines = lines.removesuffix(newline_of(data))
    return _spliced(page, start, end, lines)


def holds_heading(page: Page, section: Section, new: Page) -> bool:
    """Whether the new text begins with the section's own heading, perhaps with other words or at another level."""
    own, *below = (heading for heading in page.headings if section.start <= heading.start < section.end)
    if not new.headings or new.data[: new.headings[0].start].strip():
        return False
    first = new.headings[0]
    is_subsection = any((first.level, first.text) == (heading.level, heading.text) for heading in below[:1])
    return first.level == own.level or (is_same_name(first.text, own.text) and not is_subsection)


def _without_footer(page: Page, section: Section, lines: bytes) -> bytes:
    """Whoever copies a section out of the whole note takes its footer along."""
    end = next((heading.start for heading in page.headings if heading.start >= section.end), len(page.data))
    footer, text = page.data[section.end : end].strip(), lines.rstrip()
    if not footer or not text.endswith(footer):
        return lines
    text = text.removesuffix(footer).rstrip()
    return text and text + newline_of(page.data)


def _redefined(page: Page, start: int, end: int, lines: bytes) -> dict[Span, Span]:
    """Each definition in the section's footer that the new text gives again, with its place there."""
    given = {label: span for (label, _), span in Footers(Page(lines)).definitions.items()}
    own = Footers(page).definitions if given else {}
    last = next((heading.start for heading in page.headings if heading.start >= end), len(page.data))
    inside = {label for label, offset in own if start <= offset < end}
    outside = {label: span for (label, _), span in own.items() if label not in inside and end <= span[0] < last}
    return {span: given[label] for label, span in outside.items() if label in given}


def _lost_definitions(page: Page, start: int, end: int, lines: bytes) -> bytes:
    """Those in the middle of a section serve the whole note too."""
    given, newline = {label for label, _ in Footers(Page(lines)).definitions}, newline_of(page.data)
    spans = sorted(span for (label, _), span in Footers(page).definitions.items() if label not in given)
    return b"".join(newline + page.data[a:b] + newline for a, b in spans if start <= a < end)


def _replace_block(page: Page, section: Section, new: str) -> bytes:
    data, text = page.data, new.rstrip()
    mark = data[section.body_end : page.line_end(section.end - 1)].split()[0].decode()
    # Given with its bullet or its `#`, it replaces those too; given with its id as well, all that a read shows.
    is_whole = section.start == section.body or _OPENS_BLOCK.match(text)
    indented = data[section.start : section.body_end]
    start, end = section.body_end - len(indented.lstrip(b" \t")) if is_whole else section.body, section.body_end
    if is_whole and re.search(rf"\s{re.escape(mark)}[ \t]*(?:[\r\n]|\Z)", text, re.IGNORECASE):
        end = len(data[: section.end].rstrip())
    else:
        text = text.removesuffix(" " + mark).rstrip()
    edited = splice(data, [(start, end, encoded(text.lstrip(" \t") if is_whole else text, data))])
    require_closed_comments(page, Page(edited))
    return edited
