"""Private folders: lines in a vault's `.aiignore`, or in the project's ignore file for Apple Notes."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, fold, lineage, parent
from notegate._stores.ignore import IgnoreRules, append_lines, is_above, line_for, read_ignore_file, with_lines
from notegate._stores.vault.privacy.rules import read_ignore_files
from notegate._stores.vault.scan import IGNORE_FILE, in_trash, scan
from notegate._stores.vault.settings import ObsidianSettings


class Survey:
    """Some folders, and the ignore files that hide them."""

    def __init__(self, folders: Iterable[str], ignore_files: dict[str, Path], top_file: Path) -> None:
        self.folders = sorted((folder for folder in folders if folder != ROOT), key=fold)
        self.rules = IgnoreRules({folder: read_ignore_file(file) for folder, file in ignore_files.items()})
        self._top_file = ignore_files.get(ROOT, top_file)

    def private_folders(self) -> list[str]:
        """The outermost ones."""
        hides = self.rules.hides_folder
        return [folder for folder in self.folders if hides(folder) and not hides(parent(folder))]

    def hide(self, folders: list[str]) -> None:
        """Add a line for each folder that is not hidden yet. The bytes already in the file stay."""
        file = self._top_file
        if folders and ROOT in self.rules.faulty:
            hint = "Save it as UTF-8, in gitignore syntax; until then every note is hidden."
            raise NotegateError("bad_argument", f"{file} cannot be understood.", hint)
        shown = (folder for folder in dict.fromkeys(folders) if not self.rules.hides_folder(folder))
        if not (lines := [line_for(folder, is_folder=True) for folder in shown]):
            return
        rules = IgnoreRules({**self.rules.files, ROOT: with_lines(self.rules.files.get(ROOT) or "", lines)})
        if exposed := next((folder for folder in folders if not rules.hides_folder(folder)), None):
            message = f"Another {IGNORE_FILE}, further down, keeps {exposed!r} visible."
            raise NotegateError("conflict", message, "Remove its line that begins with `!`, then try again.")
        append_lines(file, lines)
        self.rules = rules


class VaultSurvey(Survey):
    """Made without making a project."""

    def __init__(self, root: Path, projects_folder: Path) -> None:
        if not root.is_dir():
            raise NotegateError("not_found", f"{root} is not a folder.", "Give the folder that holds your notes.")
        listing = scan(root, projects_folder)
        folders = (path for path in listing.folders if not in_trash(path + "/"))
        super().__init__(folders, {parent(path): root / path for path in listing.ignore_files}, root / IGNORE_FILE)
        files = read_ignore_files(root, listing)  # the misnamed ones too
        self.rules = IgnoreRules({folder: text for folder, text in files.items() if not is_above(folder)})
        self.root = root
        self.notes = {path for path in listing.notes if not in_trash(path)}
        self.counts = Counter(folder for path in self.notes for folder in lineage(parent(path)))


def excluded_in_obsidian(survey: VaultSurvey, config_folder: str | None) -> list[str]:
    """The outermost folders under Obsidian's "Excluded files" that are not private yet."""
    filters = ObsidianSettings(survey.root, config_folder).read("app.json").get("userIgnoreFilters")
    texts = [text.strip() for text in filters if isinstance(text, str)] if isinstance(filters, list) else []
    excluded = {folder for text in filter(None, texts) for folder in survey.folders if _excludes(text, folder + "/")}
    outermost = (folder for folder in survey.folders if folder in excluded and parent(folder) not in excluded)
    return [folder for folder in outermost if not survey.rules.hides_folder(folder)]


def _excludes(text: str, path: str) -> bool:
    """A filter is the beginning of a path, or a regular expression between slashes."""
    if len(text) > 2 and text[0] == text[-1] == "/":
        with suppress(re.error):
            return re.search(text[1:-1], path, re.I) is not None
    return fold(path).startswith(fold(text))
