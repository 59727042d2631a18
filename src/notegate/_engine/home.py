"""Where projects live, and which one the user means."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from notegate._base.busy import replace_file
from notegate._base.database import Database
from notegate._base.errors import CONTROL, NotegateError, did_you_mean
from notegate._base.files import sync_folder
from notegate._engine.config import CONFIG_FILE, Config, read_config, write_config
from notegate._engine.moved_vault import inherit_privacy, original_of, require_not_moved

StrPath = str | os.PathLike[str]


class Selection(NamedTuple):
    folder: Path
    stores: frozenset[str] | None  # a caller who named stores gets those alone, whatever else the project has


def default_home() -> Path:
    if named := os.environ.get("NOTEGATE_HOME"):
        return Path(named)
    import platformdirs

    return platformdirs.user_data_path("notegate", appauthor=False)


class Home:
    def __init__(self, path: StrPath | None = None) -> None:
        self.path = Path(default_home() if path is None else path).expanduser().resolve()
        self.projects_folder = self.path / "projects"

    def projects(self) -> dict[Path, Config]:
        """Every project whose settings can be read."""
        found = {}
        for file in sorted(self.projects_folder.glob(f"[!.]*/{CONFIG_FILE}")):
            with suppress(NotegateError):
                found[file.parent] = read_config(file.parent)
        return found

    def select(
        self,
        *,
        project: str | None = None,
        vault: StrPath | None = None,
        apple: bool = False,
        apple_db: StrPath | None = None,
    ) -> Selection:
        if project is not None and vault is not None:
            raise NotegateError("bad_argument", "A project and a vault were both named.", "Name one of them.")
        database = None if apple_db is None else _resolved(apple_db)
        if database is not None and not os.path.isfile(database):
            raise NotegateError("not_found", f"{database} is not a file.", "Give the path of a NoteStore.sqlite.")
        with_apple = apple or database is not None
        if vault is not None:
            folder = self._of_vault(_resolved(vault))
        elif project is None and with_apple:
            folder = self._made(f"apple:{database}", Config("", "apple-db" if database else "apple"))
        else:
            folder = self._named(project or os.environ.get("NOTEGATE_PROJECT"))
        config = read_config(folder)
        if with_apple and (config.apple, config.apple_db) != (True, database):
            write_config(folder, structs.replace(config, apple=True, apple_db=database))
        stores = {"sources"} | {name for name, named in (("vault", vault is not None), ("apple", with_apple)) if named}
        return Selection(folder, frozenset(stores) if project is None and len(stores) > 1 else None)

    def place_for(self, config: Config) -> Path:
        """The folder in which `select` would look for a project with these stores. Nothing is made."""
        if config.vault is None and config.apple:
            return self._folder_for(f"apple:{config.apple_db}", "apple-db" if config.apple_db else "apple")
        if config.vault is None:
            return self._folder_for("library", "library")
        expected = self._folder_for(f"vault:{config.vault}", Path(config.vault).name)
        for folder, other in ({} if expected.exists() else self.projects()).items():
            with suppress(OSError):
                if other.vault and os.path.samefile(other.vault, config.vault):
                    return folder
        return expected

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder beside the projects, which is none of them until it is renamed."""
        for folder in (self.path, self.projects_folder, self.projects_folder / f".{os.urandom(8).hex()}"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _of_vault(self, vault: str) -> Path:
        if (expected := self._folder_for(f"vault:{vault}", Path(vault).name)).exists():
            return expected
        for folder, config in self.projects().items():
            with suppress(OSError):  # on a disk that ignores case, one folder has many spellings
                if config.vault and (config.vault == vault or os.path.samefile(config.vault, vault)):
                    return folder
        if not os.path.isdir(vault):
            raise NotegateError("not_found", f"{vault} is not a folder.", "Give the folder that holds your notes.")
        if Path(vault).is_relative_to(self.projects_folder) or Path(vault) == self.path:
            raise NotegateError("bad_argument", "A vault cannot be Notegate's own folder.", "Choose another folder.")
        require_not_moved(vault, projects := self.projects())
        config = Config("", Path(vault).name or "vault", vault)
        if original := original_of(vault, projects):
            config = structs.replace(config, private_tag=projects[original].private_tag or config.private_tag)
        return self._made(f"vault:{vault}", config, original)

    def _named(self, name: str | None) -> Path:
        projects = self.projects()
        if not name and not projects:
            self._require_readable("")
            return self._made("library", Config("", "library"))
        spellings = {folder: (config.name, config.project_id, folder.name) for folder, config in projects.items()}
        fitting = [folder for folder in projects if not name or name.lower() in map(str.lower, spellings[folder])]
        if len(fitting) > 1 and not name:
            # Any command that is run before set-up makes the library project, which must not get in the way later.
            fitting = [
                folder for folder in fitting if folder != self._folder_for("library", "library") or _is_used(folder)
            ]
        if len(fitting) == 1:
            return fitting[0]
        names = [config.name for config in projects.values()]
        listed = f"The projects are: {', '.join(names)}. " if names else ""
        if fitting:
            hint = f"{listed}Pass --project NAME or --vault DIR, or set NOTEGATE_PROJECT."
            raise NotegateError("bad_argument", "There is more than one project.", hint)
        self._require_readable(name or "")
        hint = f"{did_you_mean(name or '', names) or listed}`--vault DIR` makes a project."
        raise NotegateError("not_found", f"There is no project {name!r}.", hint)

    def _require_readable(self, name: str) -> None:
        """A project that may be the one meant says what is wrong with its settings."""
        for folder in sorted(self.projects_folder.glob(f"{_slug(name) or '[!.]'}*/")):
            read_config(folder)

    def _folder_for(self, identity: str, name: str) -> Path:
        slug = _slug(name) or "project"
        return self.projects_folder / f"{slug}-{hashlib.sha256(identity.encode()).hexdigest()[:10]}"

    def _made(self, identity: str, config: Config, original: Path | None = None) -> Path:
        """The folder's name follows from `identity`, so processes that start together make one project."""
        folder = self._folder_for(identity, config.name)
        if folder.exists():
            return folder
        taken = config.name.lower() in {other.name.lower() for other in self.projects().values()}
        with self.draft() as draft:
            name = folder.name if taken else config.name
            write_config(draft, structs.replace(config, project_id="p" + os.urandom(8).hex(), name=name))
            (draft / "bridge").mkdir()
            if original:
                inherit_privacy(original, draft)
            try:
                replace_file(draft, folder)
            except OSError:
                if not folder.exists():
                    raise
        sync_folder(self.projects_folder)
        return folder


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:32]


def _is_used(folder: Path) -> bool:
    with closing(Database(folder / "state.db")) as database:
        has_sources = database.value("SELECT 1 FROM sqlite_schema WHERE name = 'sources'")
        return bool(has_sources and database.value("SELECT 1 FROM sources"))


def _resolved(path: StrPath) -> str:
    text = os.fspath(path)
    if not text.strip() or CONTROL.search(text):
        raise NotegateError("bad_argument", f"{text!r} is not a usable path.", "Give a path in printable characters.")
    return str(Path(text).expanduser().resolve())


def typed_path(text: str) -> Path:
    return Path(_resolved(text))
