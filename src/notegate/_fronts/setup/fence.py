"""Rules in a client's own settings that keep its file tools out of the notes and out of Notegate's state."""

import copy
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from notegate._base.errors import NotegateError
from notegate._base.files import write_atomic
from notegate._engine.config import Config, read_config
from notegate._engine.home import Home
from notegate._fronts.setup.clients import Client, clients, folder_named_by
from notegate._fronts.setup.entries import serves
from notegate._fronts.setup.settings_file import SettingsFile

Json = dict[str, Any]
_CLAUDE_SANDBOX = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
_FULL_ACCESS = (":danger-full-access", "danger-full-access")
_CURSORIGNORE = b"\n# Added by `notegate connect`: Cursor reaches these notes through Notegate.\n*\n"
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


def closed_paths(home: Home, config: Config) -> list[Path]:
    """Where a project's notes and state are."""
    paths = [home.path, *([Path(config.vault)] if config.vault else [])]
    if config.apple:
        from notegate._stores.apple.database import live_path

        paths += [Path(config.apple_db + end) for end in ("", "-wal")] if config.apple_db else [live_path().parent]
    return paths


def reach_of_clients(home: Home, folder: Path) -> Iterator[tuple[Client, Reach]]:
    """Of those that are connected to this project."""
    for client in clients().values():
        with suppress(NotegateError):  # a client that cannot read its own settings is not connected
            if any(serves(entry, folder, read_config(folder)) for entry in client.settings().servers().values()):
                yield client, Fence(client, home, folder).reach()


class Fence:
    def __init__(self, client: Client, home: Home, folder: Path) -> None:
        config = read_config(folder)
        self._client = client
        self._project = folder.name
        self._paths = [str(path) for path in closed_paths(home, config)]
        self._record = home.path / "fences" / f"{client.name}.json"
        self._cursorignore = Path(config.vault, ".cursorignore") if config.vault and client.name == "cursor" else None
        file = {
            "claude-code": folder_named_by("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "settings.json",
            "cursor": Path.home() / ".cursor/cli-config.json",
            "codex": client.file,
        }.get(client.name)
        self.settings = SettingsFile(file, "permissions", is_toml=client.name == "codex") if file else None

    def set(self, entry_file: Path, *, closed: bool, sandbox: bool = False) -> list[str]:
        """For the connection in that file. Returns the paths that are closed for it."""
        if self.settings is None or not (closed or self._record.exists()):
            return []
        record = msgspec.json.decode(self._record.read_bytes(), type=_Record) if self._record.exists() else _Record()
        name = f"{self._project} {entry_file}"
        _, had_sandbox = record.connections.pop(name, ([], False))
        if closed:
            record.connections[name] = (self._paths, sandbox or had_sandbox)
        paths = list(dict.fromkeys(path for paths, _ in record.connections.values() for path in paths))
        sandbox = any(is_asked for _, is_asked in record.connections.values())
        wanted: list[_Setting] = []

        def changed(settings: Json) -> Json:
            """All that was added is taken back, and what is still wanted is added anew."""
            for setting in reversed(record.added):
                _take_back(settings, setting)
            wanted.extend(self._rules(settings, paths, sandbox=sandbox) if paths else ())
            record.added = [added for setting in wanted for added in _add(settings, setting)]
            return settings

        self.settings.change(changed)
        self._record.parent.mkdir(exist_ok=True)
        write_atomic(self._record, msgspec.json.encode(record))
        if self._cursorignore:
            _set_cursorignore(self._cursorignore, any(one.split()[0] == self._project for one in record.connections))
        return self._paths if closed and wanted else []

    def _rules(self, own: Json, paths: list[str], *, sandbox: bool) -> Iterator[_Setting]:
        if self._client.name == "codex":
            yield from _codex_rules(own, paths, sandbox=sandbox)
            return
        for path in paths:
            pattern = re.sub(r"([\\*?\[\]])", r"\\\1", Path(path).as_posix()) + ("" if Path(path).is_file() else "/**")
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
            has_rules = self._has(settings, sandbox=False)
        except NotegateError as error:
            return Reach(True, error.message, f"Correct the file. {again}.")
        bind = _RUN if sys.platform == "win32" else f"{again} with --sandbox, or use `notegate run`."
        if name == "codex" and ("sandbox_mode" in settings or settings.get("default_permissions") in _FULL_ACCESS):
            return Reach(True, "Its settings have `sandbox_mode` or full access, so it ignores every denial.", bind)
        if not has_rules or (self._cursorignore and _CURSORIGNORE not in _text_of(self._cursorignore)):
            return Reach(True, "Its settings do not close the notes to its file tools or its commands.", f"{again}.")
        if name == "cursor":
            bound = (
                "Its file tools are kept out on its command line, and in the editor while the vault is the workspace"
            )
            return Reach(True, f"{bound}. Its terminal commands are not.", _RUN)
        if name == "codex" and sys.platform == "win32":
            return Reach(True, "The notes are denied to it, but on Windows such denials have failed.", "Use WSL.")
        if name == "codex" or (self._has(settings, sandbox=True) and not settings["sandbox"].get("excludedCommands")):
            unless = "unless a project's settings, an option or your answer to a question lifts its sandbox"
            return Reach(False, f"Its file tools and its commands are kept out, {unless}.")
        return Reach(True, "Its file tools are kept out, but not every command: `grep -r` or a script gets in.", bind)

    def _has(self, settings: Json, *, sandbox: bool) -> bool:
        rules = self._rules(settings, self._paths, sandbox=sandbox)
        return not any(_add(copy.deepcopy(settings), rule) for rule in rules)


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
    yield from (_Setting(["permissions", profile, "filesystem", path], "deny") for path in paths)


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


def _set_cursorignore(file: Path, is_closed: bool) -> None:
    if (_CURSORIGNORE in (old := _text_of(file))) != is_closed:
        if new := old + _CURSORIGNORE if is_closed else old.replace(_CURSORIGNORE, b""):
            write_atomic(file.resolve(), new)
        else:
            file.unlink()
