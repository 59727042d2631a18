"""A note as chapter files and a table of contents."""

import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, structs

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError
from notegate._base.names import fold, join
from notegate._engine.operation import Arguments, Result, WriteArguments, operation
from notegate._engine.workspace import Workspace
from notegate._formats.markdown.edits import Replace
from notegate._formats.masks.masking import OPENING
from notegate._operations.maintain.runs import BatchReport, running
from notegate._operations.maintain.text import wikilink
from notegate._operations.shapes import Id, Name
from notegate._stores.items import Item
from notegate._stores.vault.filenames import portable_title

Outcome = Literal["created", "updated", "unchanged", "edited", "orphaned"]
_CONTENTS = "contents"  # a chapter's key is empty or starts with a digit
_NUMBERED = re.compile(r"\d+ ")


class SplitNote(Arguments):
    id: Id
    level: Annotated[int, Meta(ge=1, le=6, description="Default: the highest that gives two chapters")] | None = None
    to_folder: Annotated[Name, Meta(description='Default: "TITLE chapters", beside the note')] | None = None
    folder: Name | None = None
    dry_run: bool = False


class ChapterFile(Result):
    path: str
    outcome: Outcome  # `edited` and `orphaned` files are left as they are


class Split(BatchReport):
    chapters: list[ChapterFile]
    contents: ChapterFile


@operation(
    "notes::create", needs=("notes::read",), may_raise=("notes::edit", "notes::move"), tier="maintainer", writes=True
)
def split_note_by_chapters(workspace: Workspace, args: SplitNote) -> Split:
    """Copy each chapter of a vault note into a file of its own, with a table of contents. A rerun brings them up to
    date, but never overwrites one that was edited since. The original is not changed."""
    request = msgspec.to_builtins(args)
    if args.dry_run:
        files = msgspec.convert(workspace.maintenance.submit("write_chapters", request), Files)
        return Split("", "split_note_by_chapters", "completed", [], [], files.chapters, files.contents)
    with running(workspace) as progress:
        files = msgspec.convert(progress.write("write_chapters", **request), Files)
        progress.runs.keep_chapters(files.split, files.own)
        progress.complete()
        return Split(**structs.asdict(progress.report()), chapters=files.chapters, contents=files.contents)


class WriteChapters(WriteArguments):
    id: str
    level: int | None = None
    to_folder: str | None = None
    folder: str | None = None


class Files(Result):
    chapters: list[ChapterFile]
    contents: ChapterFile
    split: str  # the note and the folder
    own: list[tuple[str, str, str]]  # each file that holds only what splits wrote: its chapter, id and revision


@operation("notes::create", tier="internal")
def write_chapters(workspace: Workspace, args: WriteChapters) -> Files:
    """All the files of a split, as one change."""
    from notegate._operations.maintain.chapters import cut, relinked

    source = workspace.reader.open(args.id, "read")
    content = workspace.reader.text(source, None, "markdown")
    if source.path is None or "\ufffd" in (content.warning or ""):
        raise NotegateError("unsupported", "Only a vault's UTF-8 notes can be split.", "Save it as one first.")
    usual = join(source.folder, portable_title(f"{source.title} chapters"))
    folder = workspace.draft.destination(source.store, args.to_folder or usual)
    relink = partial(relinked, source=source.path, folder=folder, paths=list(workspace.reader.paths(source.store)))
    chapters = cut(relink(content.body.encode()), args.level)
    width = max(len(str(chapters[-1].number)), 2)
    titles = {chapter.key: portable_title(f"{chapter.number:0{width}} {chapter.heading}") for chapter in chapters}
    workspace.draft.copying(source)
    workspace.draft.name(f"Split {source.title} by chapters")
    files, written = _Files(workspace, source, folder, relink), list[ChapterFile]()
    try:
        files.renumber(titles)
        written += (files.put(chapter.key, titles[chapter.key], chapter.text) for chapter in chapters)
        links = (wikilink(file.path, chapter.heading) for file, chapter in zip(written, chapters, strict=True))
        text = f"Chapters of {wikilink(source.path, source.title)}:\n\n" + "".join(f"- {link}\n" for link in links)
        contents = files.put(_CONTENTS, portable_title(f"{source.title} contents"), text)
    except NotegateError as error:
        others = f" Nothing was written, not even {written[0].path}." if written else ""
        raise NotegateError(error.code, error.message + others, error.hint) from None
    return Files(written + files.orphans({*titles, _CONTENTS}), contents, files.split, files.own())


class _Files:
    """The files of one note's split into one folder."""

    def __init__(self, workspace: Workspace, source: Item, folder: str, relink: Callable[[bytes], bytes]) -> None:
        self._workspace = workspace
        self._copies = workspace.copies(source, relink)
        self._folder = folder
        self.split = f"{source.id} {fold(folder)}"
        runs = workspace.maintenance.runs
        self._notes = runs.chapters(self.split)
        self._claimed = {source.id, *self._notes.values()}
        # Decided before any renumbering, whose repairs to the table of contents are no edit of the user's.
        found = filter(None, map(self._find, self._notes.values()))
        present = (note for note in found if not self._copies.has_shifted_masks(note))
        self._unedited = {note.id for note in present if runs.is_unedited(note.id, self._copies.fingerprint(note))}

    def _find(self, reference: str | None) -> Item | None:
        item = self._workspace.reader.find(reference) if reference else None
        return item if item and not item.trashed else None

    def renumber(self, titles: dict[str, str]) -> None:
        for key, title in titles.items():
            if (item := self._find(self._notes.get(key))) and item.id in self._unedited:
                old, new = _NUMBERED.match(item.title), _NUMBERED.match(title)
                title = new[0] + item.title[old.end() :] if old and new else item.title
                if not self._find(join(item.folder, title + ".md")):
                    self._workspace.draft.move(item, None, title)

    def put(self, key: str, title: str, text: str) -> ChapterFile:
        path, revision = join(self._folder, title + ".md"), content_hash(text.encode())
        item = self._find(self._notes.get(key))
        # A run that died may have written the file without noting it.
        if item is None and (found := self._find(path)) and found.id not in self._claimed:
            item = found if found.revision == revision else None
        outcome: Outcome = "unchanged"
        if item is None:
            item, outcome = self._copies.create(self._folder, title, text), "created"
        elif item.revision != revision and item.id not in self._unedited:
            return ChapterFile(item.path or path, "edited")
        elif OPENING in text + self._workspace.reader.text(item).body and item.id in self._unedited:
            item, outcome = self._copies.replace(item, text), "updated"
        elif item.revision != revision:
            item, outcome = self._workspace.draft.edit(item, Replace(text), item.revision), "updated"
        self._notes[key] = item.id
        self._unedited.add(item.id)
        return ChapterFile(item.path or path, outcome)

    def orphans(self, keys: set[str]) -> list[ChapterFile]:
        items = (self._find(note_id) for key, note_id in self._notes.items() if key not in keys)
        return [ChapterFile(item.path or "", "orphaned") for item in items if item]

    def own(self) -> list[tuple[str, str, str]]:
        notes = ((key, self._find(note_id)) for key, note_id in self._notes.items() if note_id in self._unedited)
        return [(key, note.id, self._copies.fingerprint(note)) for key, note in notes if note]
