"""Reading one note, or many."""

import math
from typing import Annotated, Any, Literal

from msgspec import Meta, structs

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError, clip
from notegate._engine.operation import CONTENT, Arguments, Result, operation
from notegate._engine.paging import encode_cursor, fitting_text, page_of_text, start_of_page, weight
from notegate._engine.workspace import Workspace
from notegate._formats.markdown.sections import outline
from notegate._operations.shapes import Id, Name, Note, note_of, section_of
from notegate._stores.items import Item

Format = Literal["markdown", "text", "outline"]
_MOST_NOTES = 100
_CUT_MARK = 250  # what `truncated` and a cursor add to a reply


class ReadNote(Arguments):
    id: Annotated[Id, Meta(description="An id, a path, [[Name#Heading]] or daily:today")]
    folder: Name | None = None
    section: Annotated[Name, Meta(description="A heading, a path such as A/B, or ^block-id")] | None = None
    format: Format | None = None
    expand: Annotated[bool, Meta(description="Show embeds and the results of queries")] = False
    cursor: str | None = None


class NoteContent(Note, kw_only=True):
    body: str
    revision: str
    properties: dict[str, Any] | None = None
    warning: str | None = None
    next_cursor: str | None = None


@operation("notes::read", output_tags=CONTENT)
def read_note(workspace: Workspace, args: ReadNote) -> NoteContent:
    """Read a note, or one section of it, with its properties and revision. The format `outline` gives its headings
    with their sizes."""
    section = section_of(args.id, args.section)
    item, note = _read(workspace, args.id, section, args.format)
    text, note.body = note.body, ""
    if args.expand:
        text = _expanded(workspace, item, note, text, args.format)
    if workspace.budget and weight(note.properties) > workspace.budget // 2:
        note.properties = None
        note.warning = "The properties are too large to list; they are at the start of the note's text."
    elif args.cursor is not None:
        note.properties = None
    budget = workspace.budget and workspace.budget - weight(note)
    note.body, note.next_cursor = page_of_text(text, note.revision, args.cursor, budget)
    if not args.expand:
        _mark_read(workspace, item, note, start_of_page(args.cursor, note.revision), section, args.format)
    return note


def _expanded(workspace: Workspace, item: Item, note: NoteContent, text: str, format: Format | None) -> str:
    """It gets a revision of its own, which no write accepts."""
    if format not in (None, "markdown"):
        raise NotegateError("bad_argument", "`expand` gives Markdown.", "Leave out `format`.")
    expanded, warnings = workspace.reader.expanded(item, text)
    note.revision = "expanded-" + content_hash(expanded.encode(errors="replace"))[:16]
    note.warning = clip(" ".join(filter(None, [note.warning, *warnings])), 2000) or None
    return expanded


def _read(workspace: Workspace, reference: str, section: str | None, format: Format | None) -> tuple[Item, NoteContent]:
    item = workspace.reader.open(reference, "read", trashed=None)
    content = workspace.reader.text(item, section, "markdown" if format == "outline" else format)
    return item, NoteContent(
        **structs.asdict(note_of(item)),
        body=outline(content.body) if format == "outline" else content.body,
        revision=content.revision,
        properties=content.properties,
        warning=content.warning and clip(content.warning, 1000),
    )


def _mark_read(
    workspace: Workspace, item: Item, note: NoteContent, start: int, section: str | None, format: Format | None
) -> None:
    cut = start + len(note.body) if note.next_cursor else None
    end = 0 if section or format == "outline" else math.inf if cut is None else cut
    workspace.reader.mark_read(item, note.revision, start, end)
    if format != "outline":
        workspace.reader.mark_page(item, section, cut)


class ReadNotes(Arguments):
    ids: Annotated[list[Id], Meta(min_length=1, max_length=_MOST_NOTES)]
    format: Format | None = None
    max_chars: Annotated[int, Meta(ge=1, description="For all their texts together")] | None = None
    folder: Name | None = None


class NotePart(NoteContent, kw_only=True):
    truncated: bool = False


class Unread(Result):
    id: str
    code: str
    message: str


class NoteContents(Result):
    notes: list[NotePart]
    errors: list[Unread] = []
    unlisted: int = 0  # the last notes, which did not fit an MCP reply


@operation("notes::read", output_tags=CONTENT)
def read_notes(workspace: Workspace, args: ReadNotes) -> NoteContents:
    """Read many notes at once. Where they do not fit, the longest are cut and marked `truncated`; read_note goes on
    from their `nextCursor`."""
    read, failures = [], {}
    for reference in dict.fromkeys(args.ids):
        try:
            item, note = _read(workspace, reference, section := section_of(reference, None), args.format)
        except NotegateError as error:
            failures[reference] = error
            continue
        if args.format in (None, "markdown") and not section:
            note.properties = None  # the text begins with them
        text, note.body = note.body, ""
        read.append((item, section, text, NotePart(**structs.asdict(note))))
    if not read:
        raise next(iter(failures.values()))
    errors = [Unread(clip(name, 200), e.code, clip(f"{e.message} {e.hint}", 300)) for name, e in failures.items()]
    result = NoteContents([note for *_, note in read], errors)
    room, characters = _room(result, workspace.budget), args.max_chars
    del read[len(result.notes) :]
    # The shortest first, so that what they leave of their shares goes to the longer ones.
    for done, (item, section, text, note) in enumerate(sorted(read, key=lambda row: len(row[2]))):
        left = len(read) - done
        note.body = fitting_text(text if characters is None else text[: characters // left], room and room // left)
        room, characters = room and max(room - weight(note.body), 1), characters and characters - len(note.body)
        if len(note.body) < len(text):
            note.truncated, note.next_cursor = True, encode_cursor((len(note.body), note.revision))
        _mark_read(workspace, item, note, 0, section, args.format)
    return result


def _room(result: NoteContents, budget: int | None) -> int | None:
    """What is left of a reply for the texts. Properties give way to them, and then the last notes."""
    if budget is None:
        return None
    for note in sorted(result.notes, key=lambda note: -weight(note.properties)):
        if note.properties and weight(result) > budget // 2:
            note.properties, note.warning = None, note.warning or "Its properties did not fit."
    while (room := budget - weight(result) - _CUT_MARK * len(result.notes)) < budget // 4:
        if len(result.notes) == 1:
            raise NotegateError("too_large", "The errors alone fill the reply.", "Ask for fewer notes at a time.")
        result.notes.pop()
        result.unlisted += 1
    return room
