"""Hiding more, and releasing what is held."""

from collections.abc import Callable

from msgspec import structs

from notegate._base.errors import NotegateError, did_you_mean
from notegate._base.names import ROOT, clean_folder, fold, is_within
from notegate._engine.privacy.overview import Hidden, hidden_things
from notegate._stores.ignore import IgnoreRules, append_lines, line_for, with_lines
from notegate._stores.vault.files import VaultFiles
from notegate._stores.vault.privacy.memory import Memory
from notegate._stores.vault.privacy.rules import ignore_paths
from notegate._stores.vault.scan import IGNORE_FILE


def path_named(files: VaultFiles, typed: str) -> str:
    """Its real spelling. A misspelt private path would be no protection, so it is an error."""
    known = {*files.listing.folders, *files.identities.by_path, *files.listing.attachments}
    path = typed if typed in known else clean_folder(typed.removeprefix(str(files.root)))
    if path == ROOT:
        raise NotegateError("bad_argument", "That would be all of your notes.", "Name a folder or a note among them.")
    for spelling in (path, path + ".md"):
        if fitting := sorted(other for other in known if fold(other) == fold(spelling)):
            return spelling if spelling in fitting else fitting[0]
    hint = f"{did_you_mean(path, known)}Give its path from the top of the vault."
    raise NotegateError("not_found", f"There is no folder or file {path!r}.", hint)


def add(files: VaultFiles, paths: list[str]) -> None:
    """Name these paths in the vault's `.aiignore`."""
    ignore, folders = files.rules.ignore, files.listing.folders

    def is_named(rules: IgnoreRules, path: str) -> bool:
        return rules.hides_folder(path) if path in folders else rules.hides_file(path)

    if ROOT in ignore.faulty:
        hint = "Save it as UTF-8, in gitignore syntax; until then every note is hidden."
        raise NotegateError("bad_argument", f"{IGNORE_FILE} cannot be understood.", hint)
    lines = [line_for(path, is_folder=path in folders) for path in dict.fromkeys(paths) if not is_named(ignore, path)]
    rules = IgnoreRules({**ignore.files, ROOT: with_lines(ignore.files.get(ROOT) or "", lines)}, files.root.parts[1:])
    if exposed := next((path for path in paths if not is_named(rules, path)), None):
        message = f"Another {IGNORE_FILE}, further down, keeps {exposed!r} visible."
        raise NotegateError("conflict", message, "Remove its line that begins with `!`, then try again.")
    if lines:
        append_lines(files.root / ignore_paths(files.listing).get(ROOT, IGNORE_FILE), lines)
        files.refresh()


def releasable(files: VaultFiles, path: str) -> list[Hidden]:
    """The holds at or below a path, to show the owner. If there are none, the error says what hides it."""
    things = hidden_things(files)
    if held := [thing for thing in things if thing.by == "hold" and is_within(thing.path, path)]:
        return held
    thing = next((thing for thing in things if is_within(path, thing.path)), None)
    if thing is None:
        raise NotegateError("not_found", f"{path} is not hidden.", "`notegate private` lists what is.")
    hints = {
        "rule": "Change or delete that line to share it.",
        "mark": "Remove that tag or property to share it.",
        "hold": f"Move it out of {thing.path}, or release that folder.",
    }
    raise NotegateError("conflict", f"{thing.path} is hidden: {thing.why}.", hints[thing.by])


def release(files: VaultFiles, things: list[Hidden]) -> None:
    """Only once the owner has agreed to exactly these."""
    paths = {thing.path for thing in things}
    ids = {record.id for path in paths if (record := files.identities.by_path.get(path))}

    def released(memory: Memory) -> Memory:
        return structs.replace(
            memory,
            held_paths={path: hold for path, hold in memory.held_paths.items() if path not in paths},
            held_notes={note_id: hold for note_id, hold in memory.held_notes.items() if note_id not in ids},
            embedded={path: hold for path, hold in memory.embedded.items() if path not in paths},
            released=memory.released | ids | (paths - files.identities.by_path.keys()),
        )

    _change(files, released)


def dismiss(files: VaultFiles, within: str = ROOT) -> None:
    """The owner has seen which notes became visible, at or below this path."""
    notes, revealed = files.identities.by_id, files.privacy.memory.revealed.items()
    seen = {(i, why) for i, why in revealed if i not in notes or is_within(notes[i].path, within)}
    _change(files, lambda old: structs.replace(old, revealed=dict(old.revealed.items() - seen)))


def _change(files: VaultFiles, change: Callable[[Memory], Memory]) -> None:
    files.privacy.update(change)
    files.refresh()
