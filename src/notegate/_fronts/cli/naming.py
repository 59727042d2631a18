"""Notes and folders as people name them: by title, or by a path that the shell completed."""

from pathlib import Path

from notegate._base.errors import NotegateError, did_you_mean
from notegate._base.names import TRASH, clean_folder, fold, join, leaf
from notegate._formats.periods import period_in
from notegate._fronts.cli.shell import Json, Shell
from notegate._stores.items import Item

NOTE_HELP = "an id, a path, a title that only one note has, [[Name]] or daily:today"
_SUGGESTED = 8


def call_on_note(shell: Shell, operation: str, arguments: Json) -> Json:
    """Call with the note that `shell.options.note` names."""
    typed = shell.options.note
    try:
        return shell.call(operation, {"id": typed, **arguments})
    except NotegateError as error:
        if error.code != "not_found" or period_in(typed) or shell.look(lambda workspace: workspace.reader.find(typed)):
            raise
    return shell.call(operation, {"id": _meant(shell, typed, trashed=operation == "restore_note"), **arguments})


def note_id(shell: Shell, typed: str) -> str:
    return typed if shell.look(lambda workspace: workspace.reader.find(typed)) else _meant(shell, typed, trashed=False)


def _meant(shell: Shell, typed: str, *, trashed: bool) -> str:
    vault, on_disk = shell.open()[0].project.config.vault, Path(typed).expanduser().resolve()
    path = on_disk.relative_to(vault).as_posix() if vault and on_disk.is_relative_to(vault) else typed
    notes = shell.look(lambda workspace: workspace.reader.named())
    names = {fold(name).removesuffix(".md") for name in (typed, path)}
    fitting = [item for item in notes if names & {fold(item.title), fold(_address(item))}]
    wanted = [item for item in fitting if item.trashed == trashed] or fitting
    if len(wanted) == 1:
        return wanted[0].id
    if wanted:
        listed = ", ".join(sorted(f"{_address(item)} [{item.id}]" for item in wanted)[:_SUGGESTED])
        raise NotegateError(
            "bad_argument", f"{len(wanted)} notes are called {typed!r}: {listed}.", "Give a path or id."
        )
    hint = did_you_mean(leaf(typed), {item.title for item in notes}) + "`notegate search` or `notegate ls` finds it."
    raise NotegateError("not_found", f"There is no note {typed!r}.", hint)


def _address(item: Item) -> str:
    return join(item.folder or "/", item.title)


def folder_names(shell: Shell) -> list[str]:
    return shell.look(lambda workspace: workspace.reader.named_folders())


def is_folder(shell: Shell, typed: str) -> bool:
    return fold(clean_folder(typed)) in map(fold, [*folder_names(shell), TRASH])
