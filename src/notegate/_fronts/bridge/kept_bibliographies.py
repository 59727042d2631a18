"""The .bib files that the owner has asked the host to keep current."""

import logging
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from notegate._base.errors import RETRYABLE, NotegateError
from notegate._base.files import write_atomic
from notegate._engine.dispatcher import Dispatcher
from notegate._engine.envelope import unwrapped
from notegate._engine.gate.caller import Caller
from notegate._engine.gate.library import Position
from notegate._engine.workspace import Workspace
from notegate._operations.sources.manuscript import with_embedded
from notegate._stores.items import Item

_SETTINGS = "kept-bibliographies.json"
_HEADER = b"% Notegate keeps this file current, and overwrites any edit. Correct the sources instead.\n\n"


class Kept(Struct, frozen=True, omit_defaults=True):
    """A stored format."""

    path: str
    format: Literal["bibtex", "biblatex"]
    note: str | None = None  # its id
    tag: str | None = None


def read_kept(project_folder: Path) -> list[Kept]:
    try:
        return msgspec.json.decode((project_folder / _SETTINGS).read_bytes(), type=list[Kept])
    except FileNotFoundError:
        return []
    except msgspec.DecodeError as error:
        hint = "Correct or delete it; it is under NOTEGATE_HOME/projects."
        raise NotegateError("bad_argument", f"{_SETTINGS} is not valid: {error}.", hint) from None


def write_kept(project_folder: Path, kept: list[Kept]) -> None:
    write_atomic(project_folder / _SETTINGS, msgspec.json.format(msgspec.json.encode(kept)) + b"\n")


def write_file(path: Path, text: str) -> None:
    """Only a file that begins with our header is ever replaced."""
    old, new = b"", _HEADER + text.encode()
    with suppress(FileNotFoundError):
        old = path.read_bytes()
    if old and not old.startswith(_HEADER.strip()):
        raise NotegateError("conflict", f"{path.name} is a file that Notegate did not write.", "Choose another name.")
    if old != new:
        write_atomic(path, new)


class Keeper:
    """It exports as the host's caller, so a file never holds more than that caller may read."""

    def __init__(self, dispatcher: Dispatcher, caller: Caller) -> None:
        self._dispatcher = dispatcher
        self._caller = caller
        self._position: Position | None = None
        self._written: dict[Kept, object] = {}  # what each file was made from
        self._notes: dict[Kept, list[Item]] = {}  # its note, and those embedded in that

    def update(self) -> None:
        """Cheap when nothing has changed."""
        project = self._dispatcher.project
        for kept in [] if project.config.read_only else read_kept(project.folder):
            basis = (*self._dispatcher.look(self._caller, partial(self._basis, kept)), Path(kept.path).exists())
            if self._written.get(kept) != basis and (text := self._export(kept)) is not None:
                try:
                    write_file(Path(kept.path), text)
                except (NotegateError, OSError) as error:
                    logging.getLogger("notegate").warning("Cannot keep %s current: %s", kept.path, error)
                self._written[kept] = (*basis[:-1], Path(kept.path).exists())

    def _basis(self, kept: Kept, workspace: Workspace) -> tuple[object, ...]:
        if news := workspace.sources.news(self._position):
            self._position = news.position
        if not kept.note:
            return (self._position,)
        note, embedded = workspace.reader.find(kept.note), self._notes.get(kept, [])
        if note and embedded != [note, *(workspace.reader.find(each.id) for each in embedded[1:])]:
            self._notes[kept] = [note]
            with suppress(NotegateError):  # the export says so
                self._notes[kept] = list(dict.fromkeys(part.note for part in with_embedded(workspace, note)))
        return self._position, note and self._notes[kept]

    def _export(self, kept: Kept) -> str | None:
        """None to try again later. What may no longer be read leaves the file."""
        arguments = {"format": kept.format, "note": kept.note, "tag": kept.tag}
        try:
            return str(unwrapped(self._dispatcher.call(self._caller, "export_bibliography", arguments))["text"])
        except NotegateError as error:
            is_passing = error.code in RETRYABLE and error.code != "approval_required"
            return None if is_passing else f"% It is empty, because the export failed: {error.code}.\n"
