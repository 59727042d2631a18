"""Quotes, and anchors on a quote or a page."""

from collections.abc import Callable
from typing import Annotated, Literal

from msgspec import Meta, field, structs

from notegate._base.errors import NotegateError
from notegate._engine.operation import CONTENT, Arguments, Result, WriteArguments, operation
from notegate._engine.paging import page_of
from notegate._engine.workspace import Workspace
from notegate._operations.shapes import Id, Name
from notegate._operations.sources.reading import PagedSource, require_page
from notegate._operations.sources.shapes import SourceId, notice_of
from notegate._stores.items import Item
from notegate._stores.sources import records

Text = Annotated[str, Meta(max_length=2500)]  # an anchor with two of these fits a reply in any script
Page = Annotated[int, Meta(ge=1)]
AnchorId = Annotated[Id, Meta(description="The anchor's id")]
_MOST_ANCHORS = 2000
_LAST_PAGE = 100_000


class Anchor(Result):
    id: str
    source_id: str = field(name="sourceID")
    page: int
    link: str
    quote: str | None = None
    note: str | None = None
    extraction: Literal["ocr"] | None = None  # the quote was checked against text that was read from a scan


def _shape(source: records.Source, anchor: records.Anchor) -> Anchor:
    link = f"notegate://cite/{source.id}?anchor={anchor.id}&page={anchor.page}"
    shape = Anchor(anchor.id, source.id, anchor.page, link, anchor.quote or None, anchor.note or None)
    return structs.replace(shape, extraction="ocr") if anchor.quote and source.is_ocr else shape


def _pages(workspace: Workspace, item: Item) -> list[str]:
    if workspace.sources.read(item).extraction == "pending":
        raise NotegateError("unavailable", "The source's text is still being extracted.", "Try again in a moment.")
    return workspace.sources.pages(item)


class VerifyQuote(Arguments):
    id: SourceId
    quote: Annotated[str, Meta(min_length=1, max_length=20_000)]
    folder: Name | None = None


class QuoteVerdict(Result):
    match: Literal["exact", "normalized", "none"]
    page: int | None
    extraction: str | None = None  # unless the whole text was there to check


@operation("sources::read")
def verify_quote(workspace: Workspace, args: VerifyQuote) -> QuoteVerdict:
    """Check that a quote is really in a source, and on which page: exact, normalized (but for typesetting) or none."""
    from notegate._formats.research.quotes import find_quote

    item = workspace.reader.open(args.id, "read", "source")
    source, pages = workspace.sources.read(item), _pages(workspace, item)
    with workspace.unlocked():
        found = find_quote(pages, args.quote)
    return QuoteVerdict(found.match, found.page, None if source.extraction == "complete" else source.extraction)


def _place(workspace: Workspace, item: Item, quote: str, page: int | None) -> int:
    """The page of an anchor. Its quote must be there."""
    from notegate._formats.research.quotes import find_quote

    if not quote:
        if page is None:
            raise NotegateError("bad_argument", "An anchor needs a quote or a page.", "Pass `quote`, `page` or both.")
        # A printed book has pages too. How many a PDF has is for those who may read it.
        require_page(page, (workspace.reader.may_read(item) and workspace.sources.read(item).page_count) or _LAST_PAGE)
        return page
    source, pages = workspace.sources.read(item), _pages(workspace, item)
    if (found := find_quote(pages, quote, page).page) is not None:
        return found
    if not any(map(str.strip, pages)):
        message = f"The source has no text to check the quote against (extraction: {source.extraction})."
        raise NotegateError("not_found", message, notice_of(source) or "Anchor on a `page`, without a quote.")
    if page is not None and (elsewhere := find_quote(pages, quote).page):
        raise NotegateError("not_found", f"The quote is on page {elsewhere}, not {page}.", "Leave `page` out.")
    where = "the text that OCR read from the scan, which may have errors" if source.is_ocr else "the source"
    raise NotegateError("not_found", f"The quote is not in {where}.", "Copy it from get_source_text.")


def _set(
    workspace: Workspace, item: Item, anchor_id: str, new: Callable[[records.Anchor | None], records.Anchor | None]
) -> Anchor:
    """Replace an anchor, or none, with what `new` gives for it."""
    shown: list[records.Anchor] = []

    def changed(source: records.Source) -> records.Source:
        anchors = {anchor.id: anchor for anchor in source.record.anchors}
        old = next((anchor for anchor in source.anchors if anchor.id == anchor_id), None)
        if old is None and len(anchors) >= _MOST_ANCHORS:
            raise NotegateError("too_large", f"A source may have {_MOST_ANCHORS} anchors.", "Delete some first.")
        if anchor := new(old):
            shown.append(anchor)
            return source.changed(anchors=list((anchors | {anchor_id: anchor}).values()))
        assert old is not None
        shown.append(old)
        rest = source.changed(anchors=[anchor for anchor in anchors.values() if anchor.id != anchor_id])
        is_in_pdf = any(anchor.id == anchor_id for anchor in rest.anchors)
        return rest.changed(cleared=[*source.record.cleared, anchor_id]) if is_in_pdf else rest

    workspace.sources.update(changed, item)
    anchor = shown[0] if workspace.reader.may_read(item) else structs.replace(shown[0], quote="", note="")
    return _shape(workspace.sources.row(item), anchor)


class CreateAnchor(WriteArguments):
    id: SourceId
    quote: Text = ""
    page: Page | None = None
    note: Text = ""
    folder: Name | None = None


@operation("sources::edit", may_raise=("sources::read",), input_tags=CONTENT)
def create_anchor(workspace: Workspace, args: CreateAnchor) -> Anchor:
    """Mark a quote, which must be in the text, or a page of a source. Cite it in a note as [label](link)."""
    item, quote = workspace.reader.open(args.id, "edit", "source"), args.quote.strip()
    anchor = records.Anchor(records.new_id("h"), _place(workspace, item, quote, args.page), quote, args.note)
    return _set(workspace, item, anchor.id, lambda _: anchor)


def _holder(workspace: Workspace, anchor_id: str) -> Item:
    if (item := workspace.sources.with_anchor(anchor_id)) is None:
        raise NotegateError("not_found", "There is no such anchor.", "Find its id with list_source_anchors.")
    return workspace.reader.open(item.id, "edit", "source")


class UpdateAnchor(WriteArguments):
    id: AnchorId
    quote: Text | None = None
    page: Page | None = None
    note: Text | None = None
    folder: Name | None = None


@operation("sources::edit", may_raise=("sources::read",), input_tags=CONTENT)
def update_anchor(workspace: Workspace, args: UpdateAnchor) -> Anchor:
    """Change an anchor's quote, page or note. A single space clears the quote or note."""
    if args.quote is None and args.page is None and args.note is None:
        raise NotegateError("bad_argument", "Nothing says what to change.", "Pass `quote`, `page` or `note`.")
    item = _holder(workspace, args.id)

    def new(old: records.Anchor | None) -> records.Anchor:
        assert old is not None
        quote, page = old.quote if args.quote is None else args.quote.strip(), old.page
        if args.page is not None or (
            quote and (quote != old.quote or (args.quote and not workspace.reader.may_read(item)))
        ):
            page = _place(workspace, item, quote, args.page)
        note = old.note if args.note is None else args.note.strip() and args.note
        return records.Anchor(old.id, page, quote, note, old.boxes if (page, quote) == (old.page, old.quote) else ())

    return _set(workspace, item, args.id, new)


class DeleteAnchor(WriteArguments):
    id: AnchorId
    folder: Name | None = None


@operation("sources::edit")
def delete_anchor(workspace: Workspace, args: DeleteAnchor) -> Anchor:
    """Remove an anchor. Links to it still lead to its source."""
    return _set(workspace, _holder(workspace, args.id), args.id, lambda _: None)


class AnchorList(Result):
    anchors: list[Anchor]
    next_cursor: str | None = None


@operation("sources::read", output_tags=CONTENT)
def list_source_anchors(workspace: Workspace, args: PagedSource) -> AnchorList:
    """List a source's anchors by page, each with its cite link."""
    item = workspace.reader.open(args.id, "read", "source")
    source = workspace.sources.read(item)
    keyed = [((f"{anchor.page:09}", f"{index:09}"), anchor) for index, anchor in enumerate(source.anchors)]
    return AnchorList(*page_of(keyed, lambda row: row[0], lambda row: _shape(source, row[1]), args, workspace.budget))
