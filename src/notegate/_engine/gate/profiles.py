"""A profile: the stored policy, folder, capability set, toolsets and limits of one agent."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from notegate._base.busy import retry_while_busy
from notegate._base.errors import NotegateError, did_you_mean
from notegate._base.files import write_atomic
from notegate._engine.gate.brake import Limits
from notegate._engine.gate.caller import BRIDGE_PROFILE, DEFAULT_PROFILE, Caller
from notegate._engine.gate.policy import Policy, load_json

_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")


class Profile(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    policy: dict[str, Any] | None = None
    folder: str | None = None
    allow: list[str] | None = None
    toolsets: list[str] | None = None
    limits: Limits | None = None

    def with_limits(self) -> "Profile":
        """For a profile that set-up makes. Stored limits bind it on the command line and in Python too."""
        return structs.replace(self, limits=self.limits or Limits())

    def parsed_policy(self, name: str) -> Policy:
        return Policy.preset("default") if self.policy is None else Policy(self.policy, f"profile {name}")


def _as_profile(stored: Any) -> Profile:
    """Version 0.1 left out both a limit of `none` and one that was never set.

    It was `none` if no limit is left, or if the other still has the value that set-up stored with it.
    """
    limits, usual = stored.get("limits") if isinstance(stored, dict) else None, msgspec.to_builtins(Limits())
    if isinstance(limits, dict) and limits.items() <= usual.items():
        stored["limits"] = dict.fromkeys(usual) | limits
    return msgspec.convert(stored, Profile)


class Profiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._parsed: dict[str, tuple[bytes, Profile]] = {}

    def names(self) -> list[str]:
        """The two built-in profiles exist without a file."""
        return sorted({DEFAULT_PROFILE, BRIDGE_PROFILE, *(path.stem for path in self._folder.glob("*.json"))})

    def get(self, name: str) -> Profile:
        """The same object for as long as the file is unchanged."""
        try:
            data = self.path(name).read_bytes()
        except FileNotFoundError:
            if name == BRIDGE_PROFILE:
                return self.get(DEFAULT_PROFILE)
            if name != DEFAULT_PROFILE:
                raise self._missing(name) from None
            data = b"{}"
        if name not in self._parsed or self._parsed[name][0] != data:
            try:
                self._parsed[name] = (data, _as_profile(load_json(data, f"profile {name}")))
            except (msgspec.ValidationError, NotegateError) as error:
                message = error.message if isinstance(error, NotegateError) else f"Cannot use profile {name}: {error}."
                hint = f"Correct NOTEGATE_HOME/projects/*/profiles/{name}.json, or delete it and set the profile again."
                raise NotegateError("bad_argument", message, hint) from None
        return self._parsed[name][1]

    def save(self, name: str, profile: Profile) -> None:
        profile.parsed_policy(name)
        Caller("cli").narrowed(folder=profile.folder, allow=profile.allow, toolsets=profile.toolsets)
        self._folder.mkdir(exist_ok=True)
        write_atomic(self.path(name), msgspec.json.format(msgspec.json.encode(profile)) + b"\n")

    def remove(self, name: str) -> None:
        try:
            retry_while_busy(self.path(name).unlink)
        except FileNotFoundError:
            raise self._missing(name) from None

    def path(self, name: str) -> Path:
        if not _NAME.fullmatch(name) or name == "owner":
            hint = "Use up to 64 small letters, digits, dots and hyphens; `owner` is taken."
            raise NotegateError("bad_argument", f"{name!r} cannot be a profile's name.", hint)
        return self._folder / f"{name}.json"

    def _missing(self, name: str) -> NotegateError:
        hint = f"{did_you_mean(name, self.names())}Make it with `notegate profile set {name}`."
        return NotegateError("not_found", f"This project has no profile {name!r}.", hint)
