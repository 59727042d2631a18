"""Drafting what changed in a working copy. Each change meets the gate by itself, so one refusal stops no other."""

from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError
from notegate._base.merge import BOM, merge
from notegate._base.names import clean_folder, fold, is_within, leaf, lineage, nfc, parent
from notegate._engine.operation import Result, WriteArguments, operation
from notegate._engine.workspace import Workspace
from notegate._formats.markdown.edits import Replace
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.resolver import link_name
from notegate._formats.masks.masking import PLACEHOLDER
from notegate._stores.items import Item
from notegate._stores.vault.attachments import WRITABLE
from notegate._stores.vault.filenames import portable_name, portable_title
from notegate._stores.vault.scan import is_note

_REDO = "Move your version out of the copy, check out again, and redo the change."
_FIRST = "Mend that one first."
_EVERY_STEP = ""
_SENTENCE = 40  # bytes; less than this may be in two notes by chance
_Errors = dict[tuple[str, str], NotegateError]  # by the name of the step that was refused, and the path
_Move = tuple[Item, str]


class FileChange(Struct):
    old: str  # its path when it was checked out; empty if it is new
    new: str  # empty if it was deleted
    data: bytes | None = None  # if its content changed
    id: str = ""
    digest: str = ""  # of the content that was checked out
    base: bytes | None = None  # that content, if it is text that can be merged

    @property
    def path(self) -> str:
        return self.new or self.old

    @property
    def moves(self) -> bool:
        return bool(self.old and self.new) and self.old != self.new


class CheckIn(WriteArguments):
    changes: list[FileChange]
    folders: dict[str, str]  # those that moved whole, with their new paths
    bare: list[FileChange]  # folders that are new and empty, or gone
    entered: list[str] = []  # folders that the changes lie in, and that the vault had


class CheckedIn(Result):
    ids: dict[str, str]  # by path in the copy
    refused: dict[str, str]  # with the reason
    unsaved: list[str]  # those of them whose new content was not taken
    warnings: list[str]


@operation(toolsets=("notes",), tier="internal")
def check_in(workspace: Workspace, args: CheckIn) -> CheckedIn:
    errors: _Errors = {}
    lost = workspace.reader.lost_folders(args.entered)
    for change in (one for one in (*args.changes, *args.bare) if one.new != one.old):
        if folder := next(filter(lost.__contains__, lineage(change.new)), None):
            message, hint = f"The vault no longer has the folder {folder}.", "Check out again, and move it to another."
            errors[_EVERY_STEP, change.path] = NotegateError("conflict", message, hint)
    while True:
        known, work = len(errors), _CheckIn(workspace, args, errors)
        work.draft_all()
        if len(errors) == known:  # a script is known only by the whole change, since its text may just have moved
            paths = {fold(path): one.path for one in args.changes for path in (one.old, one.new)}
            for path, error in workspace.draft.rejections().items():
                errors.setdefault((_EVERY_STEP, paths.get(fold(path), path)), error)
        if len(errors) == known:
            return work.result
        workspace.draft.start_again()  # so that nothing stays of a refused change, not even its question


class _CheckIn:
    def __init__(self, workspace: Workspace, args: CheckIn, errors: _Errors) -> None:
        self._reader, self._draft, self._args, self._errors = workspace.reader, workspace.draft, args, errors
        self._renames = workspace.draft.renames(accept_broken_links=False)
        self._placed = {name for change in args.changes for name in PLACEHOLDER.findall(change.data or b"")}
        stopped = {path for step, path in errors if step != "move"}
        self._left_out = {line for one in args.changes if one.path in stopped for line in _only_in(one.data, one.base)}
        self._reused = {one.old for one in args.changes if one.moves} & {one.new for one in args.changes}
        refused = {path for _, path in errors}
        self._in_use = {above for one in args.changes if one.path in refused for above in lineage(one.old)} - {""}
        self._awaited = set(map(link_name, self._reused & refused))
        self._late_edits: list[tuple[FileChange, bytes, bytes]] = []
        self._moves: list[_Move] = []
        self.result = CheckedIn({}, {}, [], [])

    def draft_all(self) -> None:
        """Edits come before moves, so that a move repairs the links in the new texts too.

        Not if a name passes to another note: then a link that the agent wrote means the note that has it now.
        """
        changes, folders = self._args.changes, self._args.folders
        self._draft.name("Changes in a working copy")
        created = [change for change in changes if not change.old]
        late = {one.new for one in created if self._reused or any(is_within(one.new, new) for new in folders.values())}
        self.each(self.edit, [change for change in changes if change.old and change.data is not None])
        self.each(self.create, [change for change in created if change.new not in late])
        self.each(self.delete, [change for change in changes if not change.new])
        moves = [change for change in changes if change.moves]
        for old, new in folders.items():
            if not any(step == _EVERY_STEP and is_within(path, new) for step, path in self._errors):
                with suppress(NotegateError):  # then its files move by themselves, each with its own answer
                    self.warn(self._renames.folder(old, new).repairs.warning())
                    moves = [change for change in moves if not is_within(change.old, old)]
        self.each(self.move, moves)
        self._move_together(_in_order(self._moves))
        for change, before, data in self._late_edits:
            try:
                self._edit_after_moves(change, before, data)
            except NotegateError as error:
                self._errors["edit", change.path] = error
        self.each(self.create, [one for one in created if one.new in late])  # a folder moves only to a free path
        self.each(self.set_folder, self._args.bare)

    def each(self, step: Callable[[FileChange], None], changes: list[FileChange]) -> None:
        for change in (change for change in changes if change.path not in self.result.refused):
            keys = ((step.__name__, change.path), (_EVERY_STEP, change.path))
            key = next(filter(self._errors.__contains__, keys), keys[0])
            try:
                if key in self._errors:
                    raise self._errors[key]
                if change.path in self._in_use and change.old != change.new:
                    raise NotegateError("conflict", "A file whose change was refused is still there.", _FIRST)
                if step != self.move:
                    self._require_passages_stay(change)
                    self._require_names_arrive(change)
                step(change)
            except NotegateError as error:
                self._errors[key] = error
                self.result.refused[change.path] = f"{error.message} {error.hint}"
                if step != self.move and change.data is not None:
                    self.result.unsaved.append(change.path)

    def _move_together(self, groups: list[list[_Move]]) -> None:
        """If they are refused, each half is tried, until it is known which of them is the cause."""
        try:
            places = {item: self._renames.place_for(item, path) for group in groups for item, path in group}
            for repairs in self._renames.together(places):
                self.warn(repairs.warning())
        except NotegateError as error:
            if len(groups) == 1:
                self._errors |= {("move", path): error for _, path in groups[0]}
            else:
                self._move_together(groups[: len(groups) // 2])
                self._move_together(groups[len(groups) // 2 :])

    def _require_passages_stay(self, change: FileChange) -> None:
        """The other note will refuse the placeholder, so taking it out here would only lose its passage."""
        if (set(PLACEHOLDER.findall(change.base or b"")) - set(PLACEHOLDER.findall(change.data or b""))) & self._placed:
            raise NotegateError("bad_argument", "One of its placeholders went to another note.", "Put it back.")

    def _require_names_arrive(self, change: FileChange) -> None:
        """Otherwise a new link would lead to the note that still has the name, and later follow that one."""
        added = _only_in(change.data, change.base) if self._awaited and is_note(change.path) else ()
        if any(link_name(link.target) in self._awaited for link in Page(b"\n\n".join(sorted(added))).all_links):
            raise NotegateError("conflict", "It links to a file that was refused.", _FIRST)

    def _require_text_arrives(self, old: bytes | None, new: bytes | None) -> None:
        removed = _only_in(old, new) if self._left_out else set()
        if removed and sum(map(len, removed & self._left_out)) >= min(sum(map(len, removed)), _SENTENCE):
            raise NotegateError("conflict", "Its text went into a file that was refused.", _FIRST)

    def warn(self, warning: str | None) -> None:
        if warning and warning not in self.result.warnings:
            self.result.warnings.append(warning)

    def _find(self, id_or_path: str, path: str) -> Item | None:
        item = self._reader.find(id_or_path) if is_note(path) else self._reader.files.find(path, exact=True)
        return item if item and not item.trashed and self._reader.may_read(item) else None

    def _open(self, change: FileChange) -> Item:
        if (item := self._find(change.id, change.old)) is None:
            raise NotegateError("not_found", "It is no longer in the vault.", "To keep it, move it out of the copy.")
        return item

    def edit(self, change: FileChange) -> None:
        item, data = self._open(change), change.data or b""
        self._require_text_arrives(change.base, data)
        if self._reused and (error := self._errors.get(("move", change.path))):
            raise error  # its links are written for the new names
        if content_hash(current := self._reader.content(item)) != change.digest and current != data:
            # Placeholders are numbered, so if both sides changed them, one could come to mean another passage.
            was, *sides = (PLACEHOLDER.findall(text) for text in (change.base or b"", data, current))
            if change.base is None or was not in sides or (merged := merge(change.base, data, current)) is None:
                raise NotegateError("conflict", "It was changed in the vault too, in the same place.", _REDO)
            data = merged
        if data == current:
            return
        if item.kind == "note" and self._reused:
            self._late_edits.append((change, current, data))
        elif item.kind == "note":
            self._replace(item, data)
        elif change.old.lower().endswith(WRITABLE):
            self._draft.files.write(change.old, _text(data), content_hash(current))
        else:
            self._draft.files.put(change.old, data, replaces=item)

    def _edit_after_moves(self, change: FileChange, before: bytes, data: bytes) -> None:
        if (merged := merge(before, data, repaired := self._reader.content(item := self._open(change)))) is None:
            self.warn(
                f"Check the links in {change.path}: it was edited where they needed repair, and stays as written."
            )
        if merged != repaired:
            self._replace(item, data if merged is None else merged)

    def _replace(self, note: Item, data: bytes) -> None:
        self.warn(self._draft.edit_minding_links(note, Replace(_text(data), exact=True), None).warning)

    def create(self, change: FileChange) -> None:
        path, data = change.new, change.data or b""
        _require_portable(path)
        if item := self._find(path, path):
            if item.path != path or self._reader.content(item) != data:
                raise NotegateError("conflict", "The vault has a file of that name by now.", "Give yours another name.")
        elif is_note(path):
            item = self._draft.create("vault", parent(path), leaf(path), _text(data), exact=True)
        elif path.lower().endswith(WRITABLE):
            self._draft.files.write(path, _text(data), None)
        else:
            self._draft.files.put(path, data)
        self.result.ids[path] = item.id if item else path

    def delete(self, change: FileChange) -> None:
        if (item := self._find(change.id, change.old)) is None:
            return
        if content_hash(current := self._reader.content(item)) != change.digest:
            raise NotegateError("conflict", "It was changed in the vault since.", "Check out again to get it back.")
        self._require_text_arrives(current, None)
        (self._draft.delete if item.kind == "note" else self._draft.files.delete)(item)

    def set_folder(self, change: FileChange) -> None:
        if clean_folder(change.path) != change.path and change.new:
            raise NotegateError("bad_argument", "That name would not work on every system.", "Choose another.")
        self._draft.set_folder(change.path, exists=bool(change.new))

    def move(self, change: FileChange) -> None:
        if (item := self._open(change)).path == change.new:
            return
        if item.path != change.old:
            raise NotegateError("conflict", "It was moved in the vault too.", "Move it back, and check out again.")
        if leaf(change.new) != leaf(change.old):
            _require_portable(change.new)
        self._renames.place_for(item, change.new)
        self._moves.append((item, change.new))


def _in_order(moves: list[_Move]) -> list[list[_Move]]:
    """Each by itself, after the one that frees its name. Only notes that swap names must move at once."""
    waiting, groups = {item.path: (item, path) for item, path in moves}, list[list[_Move]]()
    for start in filter(waiting.__contains__, list(waiting)):
        chain = [waiting.pop(start)]
        while chain[-1][1] in waiting:
            chain.append(waiting.pop(chain[-1][1]))
        groups += [chain] if chain[-1][1] == start else [[move] for move in chain[::-1]]
    return groups


def _only_in(text: bytes | None, other: bytes | None) -> set[bytes]:
    lines, others = ({line.strip() for line in (one or b"").removeprefix(BOM).splitlines()} for one in (text, other))
    return lines - others - {b""}


def _require_portable(path: str) -> None:
    name = portable_title(leaf(path)) + ".md" if is_note(path) else portable_name(leaf(path))
    if name != nfc(leaf(path)) or clean_folder(path) != path:
        raise NotegateError("bad_argument", "That name would not work in links or on every system.", f"Use {name!r}.")


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise NotegateError("unsupported", "It is not UTF-8 text.", "Save it as UTF-8.") from None
