"""Fixtures for commands that reach into a user's home folder. A conftest.py imports them."""

import json

import pytest

from notegate._cli import main


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """A scratch home folder, so that no test meets the real clients' settings."""
    folder = tmp_path / "user"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("APPDATA", str(folder / "AppData/Roaming"))
    monkeypatch.setenv("LOCALAPPDATA", str(folder / "AppData/Local"))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "ZDOTDIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def notegate(capsys):
    """The command line, in this process: the result, or with `fails` the error."""

    def run(*arguments, fails=None):
        capsys.readouterr()
        status = main(["--json", *map(str, arguments)])
        envelope = json.loads(capsys.readouterr().out)
        assert (envelope.get("error", {}).get("code"), status != 0) == (fails, fails is not None), envelope
        return envelope["error" if fails else "result"]

    return run
