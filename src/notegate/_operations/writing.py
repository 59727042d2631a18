"""Creating, editing, moving, deleting and restoring notes."""

from datetime import date
from typing import Annotated, Any

from msgspec import Meta, structs

from notegate._base.errors import NotegateError
from notegate._base.names import nfc
from notegate._engine.operation import CONTENT, WriteArguments, operation
from notegate._engine.workspace import Workspace
from notegate._formats.markdown.edits import Append, Position, Replace, SetProperties, SetTask, apply_edit
from notegate._formats.markdown.lists import as_meant
from notegate._formats.markdown.templates import require_valid_properties
from notegate._formats.periods import period_in
from notegate._operations.shapes import Id, Name, Note, StoreName, note_of, section_of
from notegate._stores.items import Item

_MOST_PROPERTIES = 100  # in one call; each is a splice of its own
_STATUSES = {"done": "x", "open": " ", "todo": " ", "": " ", "cancelled": "-", "in progress": "/"}
Properties = Annotated[dict[str, Any], Meta(max_length=_MOST_PROPERTIES)]


class SavedNote(Note, kw_only=True):
    warning: str | None = None


def _saved(note: Item, *warnings: str) -> SavedNote:
    return SavedNote(**structs.asdict(note_of(note)), warning=" ".join(filter(None, warnings)) or None)


def _retitled(note: Item, wanted: str | None) -> str:
    if not wanted or nfc(note.title) in (nfc(wanted).strip(), nfc(wanted).strip().removesuffix(".md")):
        return ""
    return f"The title is {note.title!r}: the one given is taken, or cannot be a file's name on every system."


class CreateNote(WriteArguments):
    title: Annotated[Name, Meta(min_length=1)]
    body: str | None = None
    folder: Annotated[Name, Meta(description="Made if missing. By default the project's")] | None = None
    store: StoreName | None = None
    template: Annotated[Name, Meta(description="A template's name or path; `body` is added to it")] | None = None
    properties: Properties = {}


@operation("notes::create", may_raise=("notes::read",), input_tags=CONTENT)
def create_note(workspace: Workspace, args: CreateNote) -> SavedNote:
    """Create a note from Markdown. It never overwrites: a title that is taken gets a number."""
    if not args.title.strip():
        raise NotegateError("bad_argument", "The title is blank.", "Give the note a title.")
    body, warning, folder = args.body or "", "", args.folder or workspace.folder
    if args.template:
        body, warning = workspace.draft.templates.fill(args.template, " ".join(args.title.split()), body, folder)
    elif not body:
        body, warning = workspace.draft.templates.fill_empty(" ".join(args.title.split()), args.store, folder)
    if args.properties:
        values = {name: as_meant(name, value) for name, value in args.properties.items()}
        edit = SetProperties(values, [], in_text=True, is_logseq=workspace.conventions.is_logseq())
        body = apply_edit(body.encode(), edit).decode()
    note = workspace.draft.create(args.store, folder, args.title, body)
    if note.store == "vault":
        require_valid_properties(b"", body.encode())
    elif args.properties:
        raise NotegateError("unsupported", "Apple Notes has no properties.", "Put the information in the note's text.")
    return _saved(note, _retitled(note, args.title), warning)


class AppendToNote(WriteArguments):
    id: Id
    body: Annotated[str, Meta(min_length=1)]
    folder: Name | None = None
    section: Name | None = None
    position: Position = "end"
    create_section: bool = False


@operation("notes::append", may_raise=("notes::create", "notes::read"), input_tags=CONTENT)
def append_to_note(workspace: Workspace, args: AppendToNote) -> SavedNote:
    """Add Markdown to a note, or to one section (a heading, A/B or ^block-id). With an id such as daily:today or
    weekly:last, a missing note is made from its template."""
    addition = Append(args.body, section_of(args.id, args.section), args.position, args.create_section)
    if (period := period_in(args.id)) and workspace.draft.templates.lacks_periodic_note(args.id):
        return _saved(*workspace.draft.templates.create_periodic_note(period, addition))
    return _saved(workspace.draft.edit(workspace.reader.open(args.id, "append"), addition))


class EditNote(WriteArguments, kw_only=True):
    id: Id
    old: Annotated[str, Meta(min_length=1)] | None = None
    new: str
    section: Name | None = None
    revision: Name | None = None
    folder: Name | None = None
    all: bool = False


@operation("notes::edit", input_tags=CONTENT)
def edit_note(workspace: Workspace, args: EditNote) -> SavedNote:
    """Replace the one occurrence of `old`, or `all`, with `new`. Without `old`, replace the body of `section`, or,
    given only the `revision` from read_note, the whole note. A stale `revision` fails."""
    section = section_of(args.id, args.section)
    if args.old is None and (args.all or (section is None and args.revision is None)):
        hint = "Pass `old`; or, without `all`, a `section` or the `revision` from read_note to replace the whole note."
        raise NotegateError("bad_argument", "Nothing says what to replace.", hint)
    edit = Replace(args.new, args.old, section, args.all)
    return _saved(*workspace.draft.edit_minding_links(workspace.reader.open(args.id, "edit"), edit, args.revision))


class SetNoteProperties(WriteArguments):
    id: Id
    set: Properties = {}
    remove: Annotated[list[str], Meta(max_length=_MOST_PROPERTIES)] = []
    folder: Name | None = None
    revision: Name | None = None
    add: Properties = {}
    drop: Properties = {}


@operation("notes::edit", input_tags=CONTENT)
def set_properties(workspace: Workspace, args: SetNoteProperties) -> Note:
    """Set or remove properties, inline ones too, or `add` and `drop` items of lists, as in {"tags": ["a"]}. Nothing
    else in the note changes."""
    names = [*args.set, *dict.fromkeys(args.remove), *{**args.add, **args.drop}]
    if not names or not all(map(str.strip, names)) or len(set(names)) < len(names):
        hint = "Name each property once: in `set`, in `remove`, or in `add` and `drop`."
        raise NotegateError("bad_argument", "No property is named, or one is blank or named twice.", hint)
    values = {name: as_meant(name, value) for name, value in args.set.items()}
    edit = SetProperties(
        values, args.remove, args.add, args.drop, in_text=True, is_logseq=workspace.conventions.is_logseq()
    )
    return note_of(workspace.draft.edit(workspace.reader.open(args.id, "edit"), edit, args.revision))


class SetTaskStatus(WriteArguments, kw_only=True):
    id: Id
    line: Annotated[int, Meta(ge=1)] | None = None
    text: str
    status: Annotated[Name, Meta(description="done, open, cancelled, or the character for the box")]
    folder: Name | None = None


class ChangedTask(SavedNote, kw_only=True):
    next_task: str | None = None  # the text of the next copy of a repeating task


@operation("notes::edit")
def set_task(workspace: Workspace, args: SetTaskStatus) -> ChangedTask:
    """Tick or reopen the one task that has this `text`, or part of it. A repeating task gets its next copy."""
    status = _STATUSES.get(args.status.strip().lower(), args.status.strip().removeprefix("[").removesuffix("]"))
    if len(status) != 1 or not status.isprintable():
        raise NotegateError("bad_argument", "That is not a task's status.", "Use done, open, or one character.")
    note = workspace.reader.open(args.id, "edit")
    edit = SetTask(args.line, args.text, status, workspace.conventions.task_settings(), date.today())
    before, edited = workspace.reader.text(note).body, workspace.draft.edit(note, edit)
    ticked = edit.applied_to(before.encode())
    return ChangedTask(**structs.asdict(_saved(edited, ticked.warning)), next_task=ticked.next_task)


class MoveNote(WriteArguments):
    id: Id
    to_folder: Name | None = None
    title: Name | None = None
    folder: Name | None = None
    accept_broken_links: Annotated[bool, Meta(description="Move even if some links may not be repaired")] = False


class MovedNote(Note, kw_only=True):
    repaired_notes: int
    broken_notes: int  # notes whose links were left as they were; both count only what the caller may read
    warning: str | None = None


@operation("notes::move", may_raise=("notes::edit",))
def move_note(workspace: Workspace, args: MoveNote) -> MovedNote:
    """Rename a note, move it to `toFolder`, or both. Links to it are repaired in the same change."""
    if args.to_folder is None and not (args.title or "").strip():
        raise NotegateError("bad_argument", "Nothing says where to move the note.", "Pass `toFolder`, `title` or both.")
    note = workspace.reader.open(args.id, "move")
    moved = workspace.draft.move(note, args.to_folder, args.title, accept_broken_links=args.accept_broken_links)
    saved = _saved(moved.note, _retitled(moved.note, args.title), moved.repairs.warning() or "")
    return MovedNote(**structs.asdict(saved), repaired_notes=moved.repairs.repaired, broken_notes=moved.repairs.broken)


class OneNote(WriteArguments):
    id: Id
    folder: Name | None = None


@operation("notes::delete")
def delete_note(workspace: Workspace, args: OneNote) -> Note:
    """Move a note to "Recently Deleted", where it stays for 30 days."""
    return note_of(workspace.draft.delete(workspace.reader.open(args.id, "delete")))


@operation("notes::restore")
def restore_note(workspace: Workspace, args: OneNote) -> Note:
    """Bring a deleted note back to its folder."""
    return note_of(workspace.draft.restore(workspace.reader.open(args.id, "restore", trashed=True)))
