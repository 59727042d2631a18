"""Rules in a client's own settings that keep its file tools out of the notes and out of Notegate's state."""

import copy
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError, listing
from notegate._base.files import write_atomic
from notegate._engine.config import Config, read_config
from notegate._engine.home import Home
from notegate._fronts.copies.folder import recorded_copies
from notegate._fronts.setup.clients import Client, clients, folder_named_by
from notegate._fronts.setup.entries import serves
from notegate._fronts.setup.obsidian import settings_folders
from notegate._fronts.setup.settings_file import SettingsFile

Json = dict[str, Any]
_CLAUDE_SANDBOX = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
_CLAUDE_SWITCHES = ("sandbox.excludedCommands", "sandbox.filesystem.disabled")
_CLAUDE_OPENINGS = (
    "sandbox.filesystem.allowRead",
    "sandbox.filesystem.allowWrite",
    "permissions.additionalDirectories",
)
_FULL_ACCESS = (":danger-full-access", "danger-full-access")
_CURSORIGNORE = b"\n# Added by `notegate connect`: Cursor reaches these notes through Notegate.\n*\n"
# An editor or git may have changed its line ends since.
_OUR_LINES = re.compile(rb"(?:\A|\r?\n)%b\r?\n\*(?:\r?\n|\Z)" % re.escape(_CURSORIGNORE.splitlines()[1]))
_WILDCARD = re.compile(r"[*?\[\]]")
_MOST_COVERED = 1000
_RUN = "Start the agent with `notegate run -- COMMAND`."


class Reach(NamedTuple):
    is_open: bool  # whether the client can get at the notes without Notegate
    why: str
    remedy: str = "None is needed."

    @property
    def words(self) -> str:
        return f"It {'can still' if self.is_open else 'cannot'} reach the notes directly. {self.why}"


class _Setting(Struct):
    keys: list[str]
    value: Any  # None removes it
    is_item: bool = False  # of the list under those keys
    earlier: Any = None


class _Record(Struct):
    """What `connect` has done to one client's settings, for all projects, since they share rules. A stored format."""

    connections: dict[str, tuple[list[str], bool]] = {}  # each with its paths, and whether the sandbox was asked for
    added: list[_Setting] = []
    file: str = ""  # that holds the rules, since a variable may have named it


def _read_record(file: Path) -> _Record:
    """Without it the rules stay, as if the owner had written them."""
    with suppress(FileNotFoundError, ValueError):
        return msgspec.json.decode(file.read_bytes(), type=_Record)
    return _Record()


def remember_backup(home: Home, file: Path) -> None:
    with (home.path / "backups").open("ab") as paths:
        paths.write(os.fsencode(file) + b"\0")


def closed_paths(home: Home, config: Config) -> list[Path]:
    """Where a project's notes and state are, and the other places that hold their text."""
    paths = [home.path, *([Path(config.vault)] if config.vault else [])]
    if config.apple:
        from notegate._stores.apple.database import live_path

        paths += [Path(config.apple_db + end) for end in ("", "-wal")] if config.apple_db else [live_path().parent]
    others = [Path(os.fsdecode(path)) for path in _text_of(home.path / "backups").split(b"\0") if path]
    others += settings_folders()  # with Obsidian's snapshots of notes
    for git in (folder / ".git" for folder in Path(config.vault, "note").parents) if config.vault else ():
        others.append(git)
        with suppress(OSError, ValueError):  # a file names the real folder, which for a work tree names the shared one
            others.append(real := git.parent / git.read_text(encoding="utf-8").removeprefix("gitdir:").strip())
            others.append(real / (real / "commondir").read_text(encoding="utf-8").strip())
    found = dict.fromkeys([*paths, *(path.resolve() for path in others if os.path.exists(path))])
    return [path for path in found if found.keys().isdisjoint(path.parents)]


def reach_of_clients(home: Home, folder: Path) -> Iterator[tuple[Client, Reach]]:
    """Of those that are connected to this project, in their usual file or in one that `connect` was given."""
    config = read_config(folder)

    def is_connected(client: Client, entry_file: Path) -> bool:
        with suppress(NotegateError):  # a client that cannot read its own settings is not connected
            return any(serves(entry, folder, config) for entry in client.settings(entry_file).servers().values())
        return False

    for client in clients().values():
        entries = [(_rules_file(client), client.file)]
        for record in map(_read_record, sorted(home.path.glob(f"fences/{client.name}*.json"))):
            rules = Path(record.file) if record.file else _rules_file(client)
            entries += [(rules, Path(name.partition(" ")[2])) for name in record.connections]
        for rules in dict.fromkeys(rules for rules, entry_file in entries if is_connected(client, entry_file)):
            title = client.title if rules == _rules_file(client) else f"{client.title} ({rules})"
            yield client._replace(title=title), Fence(client, home, folder, rules).reach()


def _rules_file(client: Client) -> Path | None:
    file = {
        "claude-code": folder_named_by("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "settings.json",
        "cursor": Path.home() / ".cursor/cli-config.json",
        "codex": client.file,
    }.get(client.name)
    return file and file.absolute()


class Fence:
    def __init__(self, client: Client, home: Home, folder: Path, file: Path | None = None) -> None:
        config, file = read_config(folder), file or _rules_file(client)
        self._client, self._home = client, home
        self._project = folder.name
        self._paths = [str(path) for path in closed_paths(home, config)]
        # One user may have several settings of a client, such as for work and for home.
        is_usual = file is None or file.parent == Path.home() / f".{client.name.partition('-')[0]}"
        suffix = "" if is_usual else "-" + content_hash(str(file).encode(errors="replace"))
        self._record = home.path / "fences" / f"{client.name}{suffix}.json"
        self._cursorignore = Path(config.vault, ".cursorignore") if config.vault and client.name == "cursor" else None
        self.settings = SettingsFile(file, "permissions", is_toml=client.name == "codex") if file else None

    def set(self, entry_file: Path, *, closed: bool | None, sandbox: bool = False) -> list[str]:
        """For the connection in that file, which None forgets. Returns the paths that are closed for it."""
        record, name = _read_record(self._record), f"{self._project} {entry_file}"
        _, had_sandbox = record.connections.pop(name, ([], False))
        if closed is not None:
            record.connections[name] = (self._paths, sandbox or had_sandbox) if closed else ([], False)
        paths = list(dict.fromkeys(path for paths, _ in record.connections.values() for path in paths))
        sandbox = any(is_asked for _, is_asked in record.connections.values())
        wanted: list[_Setting] = []

        def changed(settings: Json) -> Json:
            """All that was added is taken back, and what is still wanted is added anew."""
            denied = _found(settings, "permissions", "deny")
            places = {str(rule): place for place, rule in enumerate(denied)} if isinstance(denied, list) else {}
            for setting in reversed(record.added):
                _take_back(settings, setting)
            wanted.extend(self._rules(settings, paths, sandbox=sandbox) if paths else ())
            record.added = [added for setting in wanted for added in _add(settings, setting)]
            if isinstance(denied := _found(settings, "permissions", "deny"), list):  # those that stay do not move
                denied.sort(key=lambda rule: places.get(str(rule), sys.maxsize))
            return settings

        if self.settings and (paths or record.added):
            self.settings.change(changed)
        record.file = str(self.settings.path) if self.settings else ""
        self._record.parent.mkdir(exist_ok=True)
        write_atomic(self._record, msgspec.json.encode(record))
        if self._cursorignore:
            own = (paths for one, (paths, _) in record.connections.items() if one.split()[0] == self._project)
            _set_cursorignore(self._cursorignore, any(own))
        is_codex = self._client.name == "codex"
        return [path for path in self._paths if closed and wanted and (not is_codex or _for_codex(path))]

    def _rules(self, own: Json, paths: list[str], *, sandbox: bool) -> Iterator[_Setting]:
        if self._client.name == "codex":
            yield from _codex_rules(own, paths, sandbox=sandbox)
            return
        for path in paths:
            # Claude Code's sandbox knows no escapes, so each such character is matched by a wildcard.
            pattern = re.sub(r"[\\*\[\]{}]", "?", Path(path).as_posix()) + ("" if Path(path).is_file() else "/**")
            if self._client.name == "cursor":
                rules = [f"Read({pattern})", f"Write({pattern})"]
            else:  # to Claude Code, one slash is the settings file's folder, and C:/x is //c/x
                pattern = "/" + re.sub(r"^(\w):", lambda drive: "/" + drive[1].lower(), pattern)
                rules = [f"Read({pattern})", f"Edit({pattern})"]
            yield from (_Setting(["permissions", "deny"], rule, is_item=True) for rule in rules)
        if sandbox:
            yield from (_Setting(["sandbox", key], value) for key, value in _CLAUDE_SANDBOX.items())

    def reach(self) -> Reach:
        """By the user's settings as they are now."""
        name, again = self._client.name, f"Run `notegate connect {self._client.name}`"
        if name == "claude-desktop":
            return Reach(False, "It has no file tools, unless you give it an extension or a folder to work in.")
        if self.settings is None:
            return Reach(True, "Notegate knows no setting that binds its file tools or its terminal.", _RUN)
        try:
            settings = self.settings.read()
            open_paths = [path for path in self._paths if not self._has(settings, [path], sandbox=False)]
        except NotegateError as error:
            return Reach(True, error.message, f"Correct the file. {again}.")
        bind = _RUN if sys.platform == "win32" else f"{again} with --sandbox, or use `notegate run`."
        if name == "codex" and ("sandbox_mode" in settings or settings.get("default_permissions") in _FULL_ACCESS):
            return Reach(True, "Its settings have `sandbox_mode` or full access, so it ignores every denial.", bind)
        if open_paths:
            return Reach(True, f"Its settings do not close {listing(open_paths, 5)}.", f"{again}.")
        if self._cursorignore and not _ignores_all(_text_of(self._cursorignore)):
            return Reach(True, "The vault's .cursorignore does not close every note to its editor.", f"{again}.")
        if name == "cursor":
            bound = (
                "Its file tools are kept out on its command line, and in the editor while the vault is the workspace"
            )
            return Reach(True, f"{bound}. Its terminal commands are not.", _RUN)
        if name == "codex" and sys.platform == "win32":
            return Reach(True, "The notes are denied to it, but on Windows such denials have failed.", "Use WSL.")
        if name == "codex" and (odd := list(filter(_WILDCARD.search, self._paths))):
            why = f"It takes {odd[0]} for a pattern, and so cannot close that folder, but at best its files."
            return Reach(True, why, "Rename the folder without [, ], * and ?, or use `notegate run`.")
        if name != "codex" and not self._has(settings, [], sandbox=True):
            why = "Its file tools are kept out, but not every command: `grep -r` or a script gets in."
            return Reach(True, why, bind)
        if gap := next(self._gaps(settings), None):
            why = f"The notes are denied to it, but its setting `{gap}` lets commands in."
            return Reach(True, why, "Take that setting out, or use `notegate run`.")
        return Reach(False, " ".join(self._limits()))

    def _limits(self) -> Iterator[str]:
        yield "Its file tools and commands are kept out, unless a project's settings, an option or you let them in."
        yield "Do not start it in a folder inside the vault: it could read and change all in there, private notes too."
        if repositories := [str(Path(path).parent) for path in self._paths if Path(path).name == ".git"]:
            yield f"Its `git` does not work in {listing(repositories, 5)}, whose history may hold your notes."
        copies = recorded_copies(self._home)
        if others := [str(path) for path, _, caller in copies if caller.name != self._client.name and path.is_dir()]:
            yield f"It can read other profiles' working copies until you delete them: {listing(others, 5)}."

    def _gaps(self, settings: Json) -> Iterator[str]:
        """The owner's exceptions to the sandbox. A folder in which commands may write is open to reading too."""
        yield from (key for key in _CLAUDE_SWITCHES if _found(settings, *key.split(".")))
        opened = {key: _found(settings, *key.split(".")) for key in _CLAUDE_OPENINGS}
        rules = _found(settings, "permissions", profile := str(settings.get("default_permissions")), "filesystem")
        if isinstance(rules, dict):
            opened[f"permissions.{profile}.filesystem"] = [path for path in rules if rules[path] != "deny"]
        for key, paths in opened.items():
            for typed in map(str, paths if isinstance(paths, list) else ()):
                path = Path(os.path.realpath(os.path.expanduser(typed)))
                is_inside = typed.startswith(("/", "~")) and any(map(path.is_relative_to, self._paths))
                if is_inside or typed.lstrip("/").startswith("**"):
                    yield key

    def _has(self, settings: Json, paths: list[str], *, sandbox: bool) -> bool:
        rules = self._rules(settings, paths, sandbox=sandbox)
        return not any(_add(copy.deepcopy(settings), rule) for rule in rules)


def _found(table: object, *keys: str) -> object:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _codex_rules(own: Json, paths: list[str], *, sandbox: bool) -> Iterator[_Setting]:
    """Its file tools are commands, so the denials go into its sandbox's profile, which may allow nothing new."""
    profile = str(own.get("default_permissions", ":workspace"))
    if "sandbox_mode" in own or profile in _FULL_ACCESS:
        if not sandbox:
            return
        yield _Setting(["sandbox_mode"], None)
        profile = ":read-only" if own.get("sandbox_mode") == "read-only" else ":workspace"
    if profile.startswith(":"):
        yield _Setting(["default_permissions"], "notegate")
        yield _Setting(["permissions", "notegate", "extends"], profile)
        profile = "notegate"
    for pattern in filter(None, map(_for_codex, paths)):
        yield _Setting(["permissions", profile, "filesystem", pattern], "deny")


def _for_codex(path: str) -> str | None:
    """It takes a path with a wildcard for a pattern. On Linux it covers each file that fits, and fails at 3,000."""
    if not _WILDCARD.search(path):
        return path
    if sys.platform == "linux" and next(islice(Path(path).rglob("*"), _MOST_COVERED, None), None):
        return None
    return re.sub(r"[*?\[\]{}]", r"[\g<0>]", path) + ("" if Path(path).is_file() else "/**")


def _add(settings: Json, wanted: _Setting) -> list[_Setting]:
    """Returns what that took: nothing if the owner has it already, and the tables above it if they were missing."""
    added, holder = [], settings
    for depth, key in enumerate(wanted.keys if wanted.is_item else wanted.keys[:-1], 1):
        kind = list if depth == len(wanted.keys) else dict
        if key not in holder:
            added.append(_Setting(wanted.keys[:depth], kind()))
        if not isinstance(holder := holder.setdefault(key, kind()), kind):
            raise NotegateError("bad_argument", f"Its setting `{key}` is not a {kind.__name__}.", "Correct it.")
    if isinstance(holder, list):
        if wanted.value not in holder:
            holder.append(wanted.value)
            added.append(wanted)
    elif (earlier := holder.get(wanted.keys[-1])) != wanted.value:
        _put(holder, wanted.keys[-1], wanted.value)
        added.append(_Setting(wanted.keys, wanted.value, earlier=earlier))
    return added


def _take_back(settings: Json, added: _Setting) -> None:
    """What the owner has changed since stays."""
    with suppress(KeyError, ValueError, TypeError, AttributeError):
        holder = settings
        for key in added.keys[:-1]:
            holder = holder[key]
        if added.is_item:
            holder[added.keys[-1]].remove(added.value)
        elif holder.get(added.keys[-1]) == added.value:
            _put(holder, added.keys[-1], added.earlier)


def _put(table: Json, key: str, value: object) -> None:
    table[key] = value
    if value is None:
        del table[key]


def _text_of(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _ignores_all(text: bytes) -> bool:
    """A later line that begins with ! opens files again."""
    _, *after = _OUR_LINES.split(text)
    return bool(after) and not re.search(rb"(?m)^!", after[-1])


def _set_cursorignore(file: Path, is_closed: bool) -> None:
    old = _text_of(file)
    own = b"\n".join(filter(None, _OUR_LINES.split(old)))
    if is_closed and not _ignores_all(old):
        write_atomic(file.resolve(), own + _CURSORIGNORE)
    elif not is_closed and own != old:
        if own or file.is_symlink():
            write_atomic(file.resolve(), own)
        else:
            file.unlink()
