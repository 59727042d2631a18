"""The vaults that Obsidian has opened on this computer."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from notegate._fronts.setup.clients import app_settings

_SANDBOXED = (".var/app/md.obsidian.Obsidian/config", "snap/obsidian/current/.config")  # Flatpak and Snap


class _Vault(Struct):
    path: str
    ts: object = None  # when it was last opened


class _Registry(Struct):
    vaults: dict[str, msgspec.Raw] = {}


def settings_folders() -> list[Path]:
    return [settings / "obsidian" for settings in (app_settings(), *(Path.home() / folder for folder in _SANDBOXED))]


def find_vaults() -> list[Path]:
    """Those that still exist, the most recently opened first."""
    vaults = []
    for settings in settings_folders():
        practice = settings / "Obsidian Sandbox"  # Obsidian resets it whenever it is opened
        vaults += [vault for vault in _listed_in(settings / "obsidian.json") if Path(vault.path) != practice]
    paths = (vault.path for vault in sorted(vaults, key=_recency, reverse=True))
    return list(dict.fromkeys(Path(path).resolve() for path in paths if os.path.isabs(path) and os.path.isdir(path)))


def _recency(vault: _Vault) -> float:
    return vault.ts if isinstance(vault.ts, int | float) else 0


def _listed_in(file: Path) -> list[_Vault]:
    """The file is another program's, so what cannot be read of it is passed over."""
    vaults = []
    with suppress(OSError, ValueError, RecursionError):
        for entry in msgspec.json.decode(file.read_text(encoding="utf-8-sig"), type=_Registry).vaults.values():
            with suppress(msgspec.ValidationError):
                vaults.append(msgspec.json.decode(entry, type=_Vault))
    return vaults
