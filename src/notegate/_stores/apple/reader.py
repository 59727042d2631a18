"""A note's content: for a caller, for the index and for lists."""

import re
from collections import Counter
from itertools import accumulate

from msgspec import structs

from notegate._base.change import Outdated
from notegate._base.errors import NotegateError
from notegate._base.names import fold
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.sections import heading_paths
from notegate._formats.markdown.tasks import tasks_of
from notegate._formats.masks.masking import Masking
from notegate._formats.parsed import Document, Facts, MaskFacts, Parsed
from notegate._stores.apple.editing import outline_of, section_of
from notegate._stores.apple.from_html import lines_of_html
from notegate._stores.apple.masks import MaskedLines, masked_text, tagged_runs
from notegate._stores.apple.mirror import Mirror, journal_text
from notegate._stores.apple.richtext import OBJECT, Line, attachments_of, tags_of, text_of, words_of
from notegate._stores.apple.to_markdown import markdown_of
from notegate._stores.interface import Content, Format
from notegate._stores.items import Item

NOTE_LINK = re.compile(r"applenotes:note/([0-9a-f-]+)[^\s)>]*", re.IGNORECASE)
_FROM_HTML = (
    "Read by scripting, which shows checklists as bullets and leaves out tags, attachments and the addresses of links."
)
_HAS_OBJECTS = f"Each {OBJECT} (U+FFFC) stands for a tag, a table or an attachment; the markdown format shows more."


class Reader:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror

    def read(self, item: Item, section: str | None, format: Format | None, masking: Masking) -> Content:
        mirror, warnings = self._mirror, [self._mirror.warning]
        if body := mirror.stored_body(item.id):
            text, lines = body.text, body.lines
        elif mirror.is_copy:
            message = "The database has no readable text for this note."
            raise NotegateError("unsupported", message, "Open the note in Notes, then copy the database again.")
        else:
            mirror.require_tags(note := mirror.with_body(item, is_wanted=format == "markdown" or section is not None))
            text, lines = note.text, lines_of_html(note.html)
            warnings.append(_FROM_HTML if format == "markdown" else None)
        runs = tagged_runs(masking, lines, text)
        whole = masked_text(masking, item.id, journal_text(text), runs)
        shown = masked_text(masking, item.id, text.encode(), runs).text.decode()
        if lines and (masked := MaskedLines(masking, item.id, lines)).text.masks:
            lines, shown = masked.lines, text_of(masked.lines)
        if section is not None:
            start, _, end = section_of(lines, section)
            lines = lines[start:end]
            shown = text_of(lines) + "\n"
        if format == "markdown":
            shown = markdown_of(lines)
        elif OBJECT in shown:
            warnings.append(_HAS_OBJECTS)
        return Content(shown, whole.revision, warning=" ".join(filter(None, warnings)) or None)

    def parse(self, item: Item) -> Parsed | None:
        """Only the database knows tags, links and checklists."""
        if self._mirror.items.by_id.get(item.id) != item:
            return None
        row, masking = self._mirror.rows.get(item.id), self._mirror.masking
        if item.locked or row is None:
            return Parsed.of(Document(item.title, ""))
        try:
            body = self._mirror.stored_body(item.id)
        except Outdated:
            return None
        if body:
            masked = MaskedLines(masking, item.id, body.lines)
            text, lines = masked.text, masked.lines
            masks = MaskFacts(len(text.masks), text.revision, len(text.text), []) if text.masks else None
            return Parsed.of(_document(item.title, lines), structs.replace(_facts(lines), masks=masks))
        # A body that the database has but cannot give is still found by its title, and starts no script.
        scripted = "" if row.stamp or item.hidden or item.trashed else self._mirror.scripted_text(row)
        if scripted is None:
            return None
        shown = masking.apply(scripted.encode(), item.id, "lines").text.decode()
        if self._mirror.lacks_tags(item.id, scripted):
            shown = ""
        elif self._mirror.has_typed_tag(scripted):
            try:
                shown = self.read(item, None, None, masking).body
            except Outdated:
                return None
        return Parsed.of(Document(item.title, shown.replace(OBJECT, "")))


def _document(title: str, lines: list[Line]) -> Document:
    texts = [words_of(line).replace(OBJECT, "") + "\n" for line in lines]
    starts = [start for start, line in zip(accumulate(map(len, texts), initial=0), lines, strict=False) if line.level]
    headings = outline_of(lines).headings if starts else []
    counts = Counter(fold(heading.text) for heading in headings)
    names = (
        h.text if counts[fold(h.text)] == 1 else path for h, path in zip(headings, heading_paths(headings), strict=True)
    )
    outline = [(start, name) for start, name in zip(starts, names, strict=False) if start]  # the title is no section
    return Document(title, "".join(texts), outline, headings=[name for _, name in outline], tags=tags_of(lines))


def _facts(lines: list[Line]) -> Facts:
    spans = (span for line in lines for span in line.spans)
    addresses = [*(found.url for found in attachments_of(lines)), *(span.look.link for span in spans)]
    addresses = list(dict.fromkeys(filter(None, addresses)))
    text = "\n".join([*addresses, text_of(lines)])
    page = Page(text.encode() if "@" in text or "notegate://" in text else b"")
    tasks = tuple(tasks_of(Page(markdown_of(lines).encode())))
    return Facts(tags_of(lines), {}, list(filter(NOTE_LINK.match, addresses)), page.citations, page.mentions, tasks)
