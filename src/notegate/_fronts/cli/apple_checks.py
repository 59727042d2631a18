"""`doctor --apple`: both permissions and, on request, every operation against the real Notes."""

import time
from collections.abc import Callable, Iterator

from notegate._base.errors import NotegateError
from notegate._base.names import TRASH, join
from notegate._engine.doctor import Finding
from notegate._fronts.cli.shell import Json, Shell
from notegate._stores.apple.database import Unreadable
from notegate._stores.apple.mirror import Mirror
from notegate._stores.apple.script import osascript_path

SCRATCH_FOLDER = "Notegate check"
_SAMPLE = '-e "x" \\ <b> & café 東京 😀'
_REPORT = f"Report this as a bug, with your version of macOS. A note may be left in {SCRATCH_FOLDER!r}."


def permissions(mirror: Mirror) -> dict[str, list[Finding]]:
    found = {} if mirror.is_copy else {"apple-automation": list(_automation(mirror))}
    if mirror.is_copy or osascript_path():  # elsewhere there is no Full Disk Access to ask for
        found["apple-database"] = list(_database(mirror))
    return found


def _automation(mirror: Mirror) -> Iterator[Finding]:
    try:
        accounts = mirror.script.look(None, tree=True).accounts
    except NotegateError as error:
        yield Finding("apple-automation", "problem", "Automation", error.message, error.hint)
        return
    for account in accounts:
        if "/ICAccount/" not in account.id and mirror.is_quiet:
            message = "This mail account is not in the Notes database, so its notes are left out."
            remedy = "Move them to iCloud or On My Mac, or turn Full Disk Access off."
            yield Finding("apple-automation", "notice", account.name, message, remedy)


def _database(mirror: Mirror) -> Iterator[Finding]:
    try:
        mirror.database.catalogue()
    except Unreadable as error:
        if mirror.is_copy:
            yield Finding("apple-database", "problem", "--apple-db", error.message, error.hint)
        else:
            where = "Full Disk Access" if error.code == "permission_denied" else "NoteStore.sqlite"
            message = f"{error.message} Scripting is used instead: it is slower, and sees no tags or checklists."
            message += " So a private tag hides nothing."
            yield Finding("apple-database", "notice", where, message, error.hint)


def operations(shell: Shell) -> dict[str, list[Finding]]:
    """Each step needs the ones before it, so the first failure is the last check."""
    trial = _Trial(shell)
    found: dict[str, list[Finding]] = {}
    for step in trial.steps():
        check = "apple-" + step.__name__.replace("_", "-")
        try:
            problem = None if step() else ("The call succeeded, but Notes does not show its result.", _REPORT)
        except NotegateError as error:
            problem = (f"{error.code}: {error.message}", error.hint)
        found[check] = [Finding(check, "problem", SCRATCH_FOLDER, *problem)] if problem else []
        if problem:
            break
    return found


class _Trial:
    """One note, taken through its whole life. Each step says whether its result can be read back."""

    def __init__(self, shell: Shell) -> None:
        self._call = shell.call
        self._word = f"check{int(time.time())}"
        self._id = ""

    def steps(self) -> list[Callable[[], bool]]:
        writes = [self.append, self.edit, self.undo, self.move, self.delete, self.restore, self.tidy_up]
        return [self.create, self.list_notes, self.list_folders, self.search, *writes]

    def _on_note(self, operation: str, **arguments: str) -> Json:
        return self._call(operation, {"id": self._id, **arguments})

    def _read(self, key: str = "body") -> str:
        return str(self._on_note("read_note")[key])

    def _browse(self, operation: str, key: str, **arguments: str) -> list[Json]:
        return list(self._call(operation, {"store": "apple", "folder": SCRATCH_FOLDER, **arguments})[key])

    def create(self) -> bool:
        body = f"`{_SAMPLE}` stays text.\n\n- {self._word}\n- two  spaces"
        note = {"title": "Notegate check", "body": body, "folder": SCRATCH_FOLDER, "store": "apple"}
        self._id = self._call("create_note", note)["id"]
        return _SAMPLE in self._read()

    def list_notes(self) -> bool:
        return any(note["id"] == self._id for note in self._browse("list_notes", "notes"))

    def list_folders(self) -> bool:
        return any(folder["noteCount"] for folder in self._browse("list_folders", "folders"))

    def search(self) -> bool:
        return any(note["id"] == self._id for note in self._browse("search_notes", "notes", query=self._word))

    def append(self) -> bool:
        self._on_note("append_to_note", body="Appended **line**")
        text = self._read()
        return all(part in text for part in (_SAMPLE, "two  spaces", "Appended line"))

    def edit(self) -> bool:
        self._on_note("edit_note", old="Appended", new="Edited")
        return "Edited line" in self._read()

    def undo(self) -> bool:
        self._call("undo", {"changeId": self._on_note("history")["changes"][0]["changeId"]})
        return "Appended line" in self._read()

    def move(self) -> bool:
        self._on_note("move_note", toFolder=join(SCRATCH_FOLDER, "Inner"), title="Notegate check, moved")
        return (self._read("folder"), self._read("title")) == (join(SCRATCH_FOLDER, "Inner"), "Notegate check, moved")

    def delete(self) -> bool:
        self._on_note("delete_note")
        return self._read("folder") == TRASH

    def restore(self) -> bool:
        self._on_note("restore_note")
        return self._read("folder") == join(SCRATCH_FOLDER, "Inner")

    def tidy_up(self) -> bool:
        return self.delete()
