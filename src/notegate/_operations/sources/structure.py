"""Reading a source by its structure: its outline, a section, a picture of a page."""

from base64 import b64encode
from typing import Annotated

from msgspec import Meta

from notegate._base.errors import NotegateError, clip
from notegate._engine.operation import CONTENT, Arguments, Result, operation
from notegate._engine.paging import fitting, weight
from notegate._engine.workspace import Workspace
from notegate._formats.research import structure
from notegate._operations.shapes import Name
from notegate._operations.sources.shapes import OneSource, SourceId, notice_of
from notegate._stores.items import Item

_NOT_READ_YET = "It was read before Notegate kept outlines. refresh_source reads it again."


class SourceSection(Result):
    title: str
    level: int
    page: int


class SourceFigure(Result):
    label: str
    caption: str
    page: int


class SourceOutline(Result):
    sections: list[SourceSection]
    figures: list[SourceFigure]
    extraction: str | None = None  # unless it is complete
    notice: str | None = None
    truncated: bool = False  # to fit an MCP reply


@operation("sources::read", output_tags=CONTENT)
def get_source_outline(workspace: Workspace, args: OneSource) -> SourceOutline:
    """List a PDF's sections, and the captions of its figures and tables, with their pages."""
    item = workspace.reader.open(args.id, "read", "source")
    source, stored = workspace.sources.read(item), workspace.sources.outline(item)
    outline, room = stored or structure.Outline(), workspace.budget and workspace.budget - 500
    sections = [SourceSection(section.title, section.level, section.page) for section in outline.sections]
    while room and weight(sections) > room // 2 and (deepest := max(s.level for s in sections)) > 1:
        sections = [section for section in sections if section.level < deepest]
    sections = fitting(sections, room and room // 2)
    figures = [SourceFigure(figure.label, figure.caption, figure.page) for figure in outline.figures]
    figures = fitting(figures, room and room - weight(sections))
    return SourceOutline(
        sections,
        figures,
        None if source.extraction == "complete" else source.extraction,
        notice_of(source) or (_NOT_READ_YET if stored is None and source.file and source.page_count else None),
        len(sections) + len(figures) < len(outline.sections) + len(outline.figures),
    )


class GetSourcePage(Arguments):
    id: SourceId
    page: Annotated[int, Meta(ge=1, le=1_000_000)]
    folder: Name | None = None


class PageImage(Result):
    page: int
    page_count: int
    mime_type: str
    data: str | None = None  # in base64; over MCP it comes as image content instead


@operation("sources::read", output_tags=CONTENT)
def get_source_page(workspace: Workspace, args: GetSourcePage) -> PageImage:
    """See a page of a source's PDF as an image, for its figures, tables and formulas."""
    item = workspace.reader.open(args.id, "read", "source")
    source = workspace.sources.read(item)
    if not source.file:
        if source.extraction == "pending":
            raise NotegateError("unavailable", "The source is still being read.", "Try again in a moment.")
        raise NotegateError("unsupported", "The source has no PDF.", "Use get_source_text, or add its PDF.")
    drawn = workspace.sources.picture(item, args.page)
    workspace.reader.files.require_room_for_image(len(drawn.png))
    return PageImage(args.page, drawn.page_count, "image/png", b64encode(drawn.png).decode())


def section_texts(workspace: Workspace, item: Item, texts: list[str], name: str) -> list[str]:
    """The pages with only that section left on them."""
    outline = workspace.sources.outline(item)
    sections = outline.sections if outline else []
    if (at := structure.find_section(sections, name)) is None:
        abstract = workspace.sources.read(item).known.fields.get("abstract")
        if abstract and structure.section_key(name) == "abstract":  # it often has no heading
            return [abstract]
        titles = "; ".join(section.title for section in sections if section.level == 1)
        hint = f"Its sections are: {clip(titles, 600)}" if titles else "It has no outline, so read it by `pages`."
        if outline is None and workspace.sources.read(item).file and texts:
            hint = _NOT_READ_YET
        raise NotegateError("not_found", f"The source has no section {clip(name, 100)!r}.", hint)
    return structure.cut_to_section(texts, sections, at)
