"""Renaming tags, properties, headings, folders and files, and merging notes."""

import time
from typing import Annotated, Literal

from msgspec import Meta, structs

from notegate._base.errors import NotegateError
from notegate._base.names import leaf
from notegate._engine.gate.drafting.renames import Renamed, destination
from notegate._engine.operation import Result, WriteArguments, operation
from notegate._engine.workspace import Workspace
from notegate._operations.shapes import Id, Name, note_of
from notegate._operations.writing import MovedNote

_Accept = Annotated[bool, Meta(description="Go on even if some notes may not be changed")]


class Rename(WriteArguments):
    what: Literal["tag", "property", "heading", "folder", "file"]
    old: Id
    new: Id
    id: Annotated[Id, Meta(description="The note that has the heading")] | None = None
    folder: Name | None = None
    accept_broken_links: _Accept = False


class RenameResult(Result):
    """The counts are of what the caller may read or, for a folder, list."""

    changed: int  # the notes that had the tag, property or heading, or the notes and files that moved
    repaired_notes: int
    broken_notes: int
    id: str | None = None
    path: str | None = None
    warning: str | None = None


@operation("notes::edit", "notes::move", "files::write", may_raise=("notes::read", "files::read"))
def rename(workspace: Workspace, args: Rename) -> RenameResult:
    """Rename a tag (nested ones too), a property, a heading of the note `id`, a folder or a file, and repair every
    reference, as one change. A folder's `old` and `new` are whole paths."""
    if not (args.old.strip() and args.new.strip()):
        raise NotegateError("bad_argument", "`old` or `new` is blank.", "Give both names.")
    if (args.id is None) == (args.what == "heading"):
        hint = "Pass `id` for a heading, and only then. `folder` limits a tag or property to one folder."
        raise NotegateError("bad_argument", f"`id` is {'needed' if args.id is None else 'not used'} here.", hint)
    renamed = _renamed(workspace, args)
    subject, repairs = renamed.subject, renamed.repairs
    return RenameResult(
        renamed.changed,
        repairs.repaired,
        repairs.broken,
        subject.id if subject and args.what != "folder" and subject.kind != "file" else None,
        (subject.folder if args.what == "folder" else subject.path) if subject else None,
        repairs.warning(),
    )


def _renamed(workspace: Workspace, args: Rename) -> Renamed:
    renames = workspace.draft.renames(accept_broken_links=args.accept_broken_links)
    if args.id is not None:
        return renames.heading(workspace.reader.open(args.id, "edit"), args.old, args.new)
    if args.what != "file":
        return {"tag": renames.tag, "property": renames.property, "folder": renames.folder}[args.what](
            args.old, args.new
        )
    if workspace.reader.files.find(args.old) or not workspace.reader.find(args.old):
        return renames.file(workspace.reader.files.open(args.old, "write"), args.new)
    note = workspace.reader.open(args.old, "move")
    folder, name = destination(note, args.new)
    title = None if name == leaf(note.path or "") else name
    moved = workspace.draft.move(note, folder, title, accept_broken_links=args.accept_broken_links)
    return Renamed(moved.note, 1, moved.repairs)


class MergeNotes(WriteArguments):
    keep: Id
    drop: Id
    folder: Name | None = None
    accept_broken_links: _Accept = False


@operation("notes::edit", needs=("notes::read", "notes::delete"))
def merge_notes(workspace: Workspace, args: MergeNotes) -> MovedNote:
    """Add the text and properties of `drop` to `keep`, point links to `drop` at `keep`, and delete `drop`."""
    keep, drop = workspace.reader.open(args.keep, "edit"), workspace.reader.open(args.drop, "delete")
    return _moved(workspace.draft.renames(accept_broken_links=args.accept_broken_links).merge(keep, drop))


class ExtractSection(WriteArguments):
    id: Id
    section: Name
    title: Id
    to_folder: Annotated[Name, Meta(description="By default that of the note")] | None = None
    folder: Name | None = None
    accept_broken_links: _Accept = False


@operation("notes::create", needs=("notes::read", "notes::edit"))
def extract_section(workspace: Workspace, args: ExtractSection) -> MovedNote:
    """Make a section a note of its own, with its footnotes. Links to it follow, and one is left under its heading."""
    if not args.title.strip():
        raise NotegateError("bad_argument", "The title is blank.", "Give the new note a title.")
    renames = workspace.draft.renames(accept_broken_links=args.accept_broken_links)
    made = renames.extract(workspace.reader.open(args.id, "edit"), args.section, args.title, args.to_folder)
    return _moved(made)


def _moved(renamed: Renamed) -> MovedNote:
    assert renamed.subject is not None
    return MovedNote(
        **structs.asdict(note_of(structs.replace(renamed.subject, modified=time.time()))),
        repaired_notes=renamed.repairs.repaired,
        broken_notes=renamed.repairs.broken,
        warning=" ".join(filter(None, [renamed.warning, renamed.repairs.warning()])) or None,
    )
