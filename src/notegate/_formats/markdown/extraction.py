"""Taking a section out of a note, with the footnotes and link definitions that it uses."""

from notegate._base.errors import NotegateError
from notegate._formats.markdown.footer import Footers, labels_used
from notegate._formats.markdown.layout import masked
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.sections import find_section
from notegate._formats.markdown.splicing import newline_of, splice
from notegate._formats.markdown.subpaths import Subpaths


class Extraction:
    def __init__(self, data: bytes, name: str) -> None:
        self._page = page = Page(data)
        self._section = section = find_section(page, name)
        if section.kind != "Heading":
            raise NotegateError("bad_argument", f"{name!r} is a block, not a heading.", "Name a heading.")
        self._subpaths = Subpaths.of(page)
        self._blocks = Subpaths.of(Page(data[section.start : section.end])).blocks

    def holds(self, subpath: str) -> bool:
        """Whether a link with this after its `#` leads into the section."""
        if subpath.startswith("^"):
            return subpath[1:].lower() in self._blocks
        index = self._subpaths.heading(subpath)
        return index is not None and self._section.start <= self._page.headings[index].start < self._section.end

    def outer_headings(self, subpath: str) -> int:
        """How many parts of `A#B#C` name headings above the section."""
        parts = subpath.split("#")
        return next(n for n in range(len(parts)) if self.holds("#".join(parts[: n + 1])))

    def split(self, link: bytes) -> tuple[bytes, bytes]:
        """The note, with the link under the section's heading, and the section."""
        page, data, newline = self._page, self._page.data, newline_of(self._page.data)
        start = self._section.start
        end = start + len(data[start : self._section.end].rstrip())
        spans = {span: label for (label, _), span in sorted(Footers(page).definitions.items(), key=lambda d: d[1])}
        text = masked(page.prose, list(spans))

        def needed(prose: bytes) -> set[bytes]:
            labels = labels_used(prose)  # a footnote may itself use a definition
            return labels.union(*(labels_used(page.prose[a + 1 : b]) for (a, b), one in spans.items() if one in labels))

        taken, kept = needed(text[start:end]), needed(text[:start] + text[end:])
        outside = [span for span, label in spans.items() if label in taken and not start <= span[0] < end]
        staying = [span for span, label in spans.items() if label in kept and start <= span[0] < end]
        gone = [(a - start, min(b, end) - start, b"") for a, b in staying if spans[a, b] not in taken]
        moved = [splice(data[start:end], gone).rstrip(), *(data[a:b] for a, b in outside)]
        left = [data[start : self._section.body].rstrip(), link, *(data[a:b] for a, b in staying)]
        edits = [(a, page.line_end(b - 1), b"") for a, b in outside if spans[a, b] not in kept]
        return splice(data, [*edits, (start, end, (newline * 2).join(left))]), (newline * 2).join(moved) + newline
