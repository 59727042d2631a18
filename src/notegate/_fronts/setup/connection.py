"""One client's connection to one project: its profile, its entry, and the check that both work."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from notegate._base.errors import NotegateError
from notegate._engine.config import read_config
from notegate._engine.gate.caller import DEFAULT_PROFILE
from notegate._engine.gate.profiles import Profile, Profiles
from notegate._engine.home import Home, Selection
from notegate._fronts.setup.clients import Client
from notegate._fronts.setup.entries import entry_name, make_entry, option_of, selecting
from notegate._fronts.setup.handshake import shake_hands

Json = dict[str, Any]
Adjust = Callable[[Profile], Profile]


class Connection:
    def __init__(
        self, client: Client, home: Home, selection: Selection, file: Path | None = None, *, console: bool = True
    ) -> None:
        self.settings = client.settings(file)
        self._client = client
        self._console = console
        self._home = home
        self._selection = selection

    def make(self, profile: str | None = None, adjust: Adjust = lambda profile: profile) -> Json:
        """The client's file changes only once the server has answered."""
        is_found = self._client.is_installed or self.settings.path != self._client.file
        servers = self.settings.servers()
        result = self._prepare(servers, profile, adjust)
        tools, status = shake_hands(result["entry"])
        backup = self.settings.store(result["name"], result["entry"])
        notices = [
            f"Not ready ({store['store']}): {store['problem']}"
            for store in (status or {}).get("stores", [])
            if "problem" in store
        ]
        if not is_found:
            notices.append(f"{self._client.title} does not seem to be installed; the entry will wait for it.")
        if any(part.startswith("archive-v") for part in Path(sys.prefix).parts):
            notices.append("This Notegate runs from uv's cache, which gets cleared. Use `uv tool install` instead.")
        return result | {
            "changed": servers.get(result["name"]) != result["entry"],
            "backup": backup and str(backup),
            "tools": tools,
            "noteCount": status and status["noteCount"],
            "notices": notices,
        }

    def describe(self, profile: str | None, adjust: Adjust) -> Json:
        """The entry, to add by hand. Its profile is stored, or it would not start."""
        servers = {}
        with suppress(NotegateError):  # a file that cannot be edited is a reason to ask for this
            servers = self.settings.servers()
        return self._prepare(servers, profile, adjust)

    def remove(self) -> Json:
        servers = self.settings.servers()
        name = entry_name(servers, self._home, self._selection.folder)
        backup = self.settings.store(name, None)
        result = {"client": self._client.name, "path": str(self.settings.path), "name": name}
        return result | {"changed": name in servers, "backup": backup and str(backup)}

    def _prepare(self, servers: Json, profile: str | None, adjust: Adjust) -> Json:
        folder, stores = self._selection
        name = entry_name(servers, self._home, folder)
        profiles = Profiles(folder / "profiles")
        used = option_of(servers.get(name), "--profile")
        profile = profile or (used if used in profiles.names() else None) or self._client.name
        stored = profiles.get(profile) if profile in profiles.names() else None
        if (wanted := adjust(stored or profiles.get(DEFAULT_PROFILE).with_limits())) != stored:
            profiles.save(profile, wanted)
        options = [*selecting(read_config(folder), stores), "--profile", profile]
        entry = make_entry(self._client, servers.get(name), self._home, options, console=self._console)
        path = str(self.settings.path)
        return {"client": self._client.name, "path": path, "name": name, "profile": profile, "entry": entry}
