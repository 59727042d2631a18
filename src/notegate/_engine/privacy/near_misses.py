"""Lines of an `.aiignore` that git would not read as the owner means them, and how to write them."""

from collections.abc import Iterator
from typing import NamedTuple

from notegate._base.names import fold
from notegate._stores.ignore import Pattern
from notegate._stores.vault.files import VaultFiles
from notegate._stores.vault.privacy.misspelt_lines import Paths, hiding_lines, is_comment_or_exception


class NearMiss(NamedTuple):
    folder: str
    number: int
    line: str
    cause: str = ""
    meant: tuple[str, ...] = ()  # the lines that would be right
    exposes: bool = False  # whether what it means is visible now


def near_misses(files: VaultFiles) -> Iterator[NearMiss]:
    for folder, lines in hiding_lines(files.rules.ignore):
        paths = Paths(files.listing, files.identities.by_path, folder)
        for number, line, patterns in lines:
            cause, meant = _meaning(files, paths, line, patterns)
            if meant:
                exposes = any(_is_visible(files, path) for path in meant)
                yield NearMiss(folder, number, line, cause, tuple(map(paths.line_for, meant)), exposes)
            elif cause and not is_comment_or_exception(line):
                yield NearMiss(folder, number, line)


def _meaning(files: VaultFiles, paths: Paths, line: str, patterns: list[Pattern]) -> tuple[str, list[str]]:
    """What is wrong with a line, if anything, and the paths that it means."""
    if any(any(paths.fitting(pattern)) for pattern in patterns if not pattern.slip):
        return "", []
    for pattern in patterns:
        if fitting := list(paths.fitting(pattern)):
            return pattern.slip, fitting
    if renamed := _renamed_from(files, paths.prefix, patterns):
        return "what it named was renamed or moved", renamed
    if not is_comment_or_exception(line):
        return "nothing has exactly that path", paths.meant_by(line, files.root.name)
    # `# Work` is more likely a heading than a line that was meant to hide.
    is_name = line.startswith("#") and (not line.startswith(("# ", "##")) or line.lower().endswith(("/", ".md")))
    meant = paths.meant_by(line[1:], files.root.name) if is_name else []
    return "a line that begins with # is a comment", [path for path in meant if _is_visible(files, path)]


def _renamed_from(files: VaultFiles, prefix: str, patterns: list[Pattern]) -> list[str]:
    """What is held because it came from a path that these fit."""
    memory, notes = files.privacy.memory, files.identities.by_id
    held = {notes[i].path: hold for i, hold in memory.held_notes.items() if i in notes and not notes[i].gone_at}
    return [
        path
        for path, hold in (held | memory.held_paths).items()
        if hold.reason == "moved" and hold.source.startswith(prefix) and path.startswith(prefix) and path[0] != "."
        if any(pattern.fits(fold(hold.source[len(prefix) :]), True) for pattern in patterns)
    ]


def _is_visible(files: VaultFiles, path: str) -> bool:
    if note := files.identities.by_path.get(path):
        return not files.privacy.hides(note)
    return not (files.rules.is_closed(path) if path in files.listing.folders else files.rules.hides_file(path))
