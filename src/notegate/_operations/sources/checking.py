"""Checking the citations of notes against the library."""

import re
import time
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from notegate._base.errors import NotegateError, clip
from notegate._engine.operation import Arguments, Result, operation
from notegate._engine.paging import fitting
from notegate._engine.workspace import Workspace
from notegate._formats.markdown.citations import Citation, Quotation, find_quotations
from notegate._formats.markdown.page import Page
from notegate._operations.shapes import Id, Name, order_of
from notegate._stores.items import Item
from notegate._stores.sources.records import Source

Kind = Literal["key", "anchor", "page", "quote"]
_OMISSION = re.compile(r"\[[^\[\]]*\]\w*|(?:\. ?){3,}|…")  # also an insertion, such as [sic] or [T]he
_MOST_SECONDS = 40
_EDGE = 200  # characters at either end of a page, where its printed number is


class CheckCitations(Arguments):
    id: Annotated[Id, Meta(description="A note; default: all")] | None = None
    folder: Name | None = None


class Problem(Result):
    id: str
    line: int
    kind: Kind
    citation: str
    quote: str | None = None
    nearest: str | None = None  # the source's own words, or a key that exists
    page: int | None = None  # where those words are
    ocr: bool = False  # the source's text may itself be misread


class Checked(Result):
    checked: int
    problems: list[Problem]
    unverified: int = 0  # quotations whose source has no text, or may not be read
    ocr: int = 0  # quotations that were compared with OCR text
    unlisted: int = 0  # problems that did not fit an MCP reply
    needs_approval: list[str] = []  # stores of which notes were left out


@operation(
    "sources::read",
    needs=("notes::read",),
    may_raise=("notes::list", "sources::list"),
    output_tags=("contains-note-content",),
)
def check_citations(workspace: Workspace, args: CheckCitations) -> Checked:
    """Check each [@key] and cite link in notes: its source, anchor and page, and the quoted words beside it."""
    result = Checked(0, [])
    if args.id:
        notes = [workspace.reader.open(args.id, "read")]
    else:
        listed = workspace.reader.list("note")
        facts = workspace.reader.facts(listed.items)
        notes = sorted((e for e in listed.items if e.id in facts and facts[e.id].citations), key=order_of)
        unread = workspace.reader.unapproved(item for item in listed.items if item.id not in facts)
        result.needs_approval = sorted({*listed.needs_approval, *unread})
    checker = _Checker(workspace, result)
    problems = [problem for note in notes for problem in checker.problems(note, is_named=bool(args.id))]
    result.problems = fitting(problems, workspace.budget and workspace.budget - 500)
    result.unlisted = len(problems) - len(result.problems)
    return result


class _Text(NamedTuple):
    source: Source
    pages: list[str]


class _Checker:
    def __init__(self, workspace: Workspace, result: Checked) -> None:
        self._workspace = workspace
        self._result = result
        self._deadline = time.monotonic() + _MOST_SECONDS
        self._source = cache(workspace.sources.cited)
        self._text = lru_cache(maxsize=50)(self._read)
        self._keys = cache(workspace.sources.cite_keys)

    def _read(self, reference: str) -> _Text | None:
        item = self._source(reference)
        if item is None or self._workspace.reader.is_rejected("read", item):
            return None
        return _Text(self._workspace.sources.read(item), self._workspace.sources.pages(item))

    def problems(self, note: Item, *, is_named: bool) -> list[Problem]:
        page = Page(self._workspace.reader.text(note).body.encode(errors="replace"))
        citations = [citation for citation in page.cited if not page.in_comment(citation.start)]
        if not (is_named or any(map(self._is_surely_meant, citations))):
            return []  # its @names are people's
        self._result.checked += len(citations)
        newlines = [found.start() for found in re.finditer(b"\n", page.data)]

        def problem(offset: int, kind: Kind, citation: Citation) -> Problem:
            return Problem(note.id, bisect_left(newlines, offset) + 1, kind, clip(citation.written, 200))

        found = []
        for citation in citations:
            if kind := self._fault(citation):
                found.append(problem(citation.start, kind, citation))
                found[-1].nearest = self._nearest_key(citation) if kind == "key" else None
        for quotation in find_quotations(page.data, page.prose, citations, page.footnotes):
            if time.monotonic() > self._deadline:
                message = f"Checking the quotations takes longer than {_MOST_SECONDS} seconds."
                raise NotegateError("too_large", message, "Check one note or folder at a time.")
            texts = [(each, self._text(each.source)) for each in quotation.cited if self._source(each.source)]
            with self._workspace.unlocked():
                found += self._misquoted(quotation, texts, partial(problem, quotation.start))
        return sorted(found, key=lambda each: each.line)

    def _is_surely_meant(self, citation: Citation) -> bool:
        return not citation.is_bare or bool(re.search(r"\d{4}", citation.source) or self._source(citation.source))

    def _nearest_key(self, citation: Citation) -> str | None:
        from rapidfuzz import fuzz, process

        found = process.extractOne(citation.source[1:], self._keys(), scorer=fuzz.ratio, score_cutoff=80)
        item = found and next(iter(self._workspace.sources.having("key", found[0])), None)
        return f"@{found[0]}" if found and item and self._workspace.reader.may_read(item) else None

    def _fault(self, citation: Citation) -> Kind | None:
        if self._source(citation.source) is None:
            return "key"
        if not (citation.anchor or citation.pages) or (text := self._text(citation.source)) is None:
            return None
        if citation.anchor:
            anchor = next((each for each in text.source.anchors if each.id == citation.anchor), None)
            return "anchor" if anchor is None else "page" if citation.pages not in ((), (anchor.page,)) else None
        cited = _cited_pages(citation)
        return None if cited and all(_has_page(text, citation, n) for n in (cited[0], cited[-1])) else "page"

    def _misquoted(
        self,
        quotation: Quotation,
        texts: list[tuple[Citation, _Text | None]],
        problem: Callable[[Kind, Citation], Problem],
    ) -> list[Problem]:
        from notegate._formats.research.quotes import find_parts, nearest_passage

        parts = [part.strip(" .,;:!?") for part in _OMISSION.split(quotation.text) if re.search(r"\w", part)]
        known = [(citation, text) for citation, text in texts if text]
        self._result.ocr += any(text.source.is_ocr for _, text in known)
        for citation, text in known:
            work = text.source.known
            described = [work.title, work.fields.get("abstract", "")]
            if not parts or find_parts(described, parts):
                return []
            if found := find_parts(text.pages, parts):
                places = (n for n in range(1, len(text.pages) + 1) if _may_mean(text, citation, n))
                is_judged = not citation.pages or self._fault(citation)
                if is_judged or any(find_parts(text.pages, parts, n) for n in places):
                    return []
                wrong = problem("page", citation)
                wrong.quote, wrong.page = clip(quotation.text, 200), found
                return [wrong]
        if not texts or not all(text and any(map(str.strip, text.pages)) for _, text in texts):
            self._result.unverified += bool(texts)
            return []
        citation, text = known[0]
        wrong = problem("quote", citation)
        wrong.quote, wrong.ocr = clip(quotation.text, 200), text.source.is_ocr
        if passage := nearest_passage(text.pages, quotation.text):
            wrong.nearest, wrong.page = passage.text, passage.page
        return [wrong]


def _printed_range(source: Source) -> range:
    """Empty if it is not known."""
    found = re.fullmatch(r"(\d{1,9})\W+(\d{1,9})", source.known.fields.get("pages", ""))
    return _span(int(found[1]), int(found[2])) if found else range(0)


def _span(first: int, last: int) -> range:
    """1204-22 ends on 1222."""
    shared = max(len(str(first)) - len(str(last)), 0)
    return range(first, int(str(first)[:shared] + str(last)) + 1)


def _cited_pages(citation: Citation) -> range:
    return _span(citation.pages[0], citation.pages[-1])


def _is_printed_on(page: str, numbers: range) -> bool:
    return any(int(number) in numbers for number in re.findall(r"\b\d{1,9}\b", f"{page[:_EDGE]} {page[-_EDGE:]}"))


def _has_page(text: _Text, citation: Citation, number: int) -> bool:
    """A link counts the PDF's pages. After a key, the number may also be the one that is printed."""
    count, printed = text.source.page_count if text.source.file else 0, _printed_range(text.source)
    if not citation.source.startswith("@"):
        return number >= 1 and (number <= count or not count)
    is_printed = number in printed or any(_is_printed_on(page, range(number, number + 1)) for page in text.pages)
    return 1 <= number <= count or is_printed or not (count or printed)


def _may_mean(text: _Text, citation: Citation, page: int) -> bool:
    """Whether the citation's pages may be this page of the PDF."""
    cited = _cited_pages(citation)
    if page in cited or not text.source.file:
        return True
    if not citation.source.startswith("@"):
        return False
    first = _printed_range(text.source).start
    # The PDF may have a cover sheet.
    is_counted = bool(first) and any(first + page - shift in cited for shift in (1, 2))
    return is_counted or _is_printed_on(text.pages[page - 1], cited)
