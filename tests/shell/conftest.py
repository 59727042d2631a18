import json
import shutil
import subprocess
import sys

import pytest

from notegate._cli import main
from support import need


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """A scratch home folder, so that no test meets the real clients' settings."""
    (folder := tmp_path / "user").mkdir()
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(folder))
    for name in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def notegate(capsys):
    """The command line, in this process: the result, or with `fails` the error."""

    def run(*arguments, fails=None):
        capsys.readouterr()
        main(["--json", *map(str, arguments)])
        envelope = json.loads(capsys.readouterr().out)
        assert envelope.get("error", {}).get("code") == fails, envelope
        return envelope["error" if fails else "result"]

    return run


@pytest.fixture
def bubblewrap():
    if sys.platform != "linux":
        pytest.skip("bubblewrap is Linux's")
    works = shutil.which("bwrap") and subprocess.call(["bwrap", "--bind", "/", "/", "--unshare-pid", "true"]) == 0
    need(works, "bubblewrap, with its namespaces")
