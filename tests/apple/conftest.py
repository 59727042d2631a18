import os
import shutil
from contextlib import ExitStack

import pytest

from apple.standin import Mac
from notegate import Notegate
from notegate._stores.accepted_losses import AcceptedLosses
from support import APPROVE_ALL, need


@pytest.fixture
def mac(tmp_path, monkeypatch):
    """On a real Mac too, the tests reach only the stand-in: it is first on the PATH, and HOME is elsewhere."""
    need(shutil.which("node"), "Node.js")
    if os.name == "nt":
        pytest.skip("the stand-in osascript is a shell script")
    mac = Mac(tmp_path / "mac", shutil.which("node"))
    monkeypatch.setenv("HOME", str(tmp_path / "mac"))
    monkeypatch.setenv("PATH", f"{mac.programs}{os.pathsep}{os.environ['PATH']}")
    yield mac
    assert mac.state["destroyed"] == [], "something was deleted permanently"


@pytest.fixture
def open_apple(mac):
    """Unless `strict`, the owner has accepted the loss that every rewrite by scripting alone may cause."""

    def opened(*, strict=False, **options):
        gate = handles.enter_context(Notegate.open(**{"apple": True, "policy": APPROVE_ALL, **options}))
        if not strict:
            AcceptedLosses(gate._dispatcher.project.database).accept(["block quotes and highlighting (if any)"])
        return gate

    with ExitStack() as handles:
        yield opened


@pytest.fixture
def gate(open_apple):
    return open_apple()


@pytest.fixture(params=["scripting", "database"])
def settle(request, mac):
    """Runs a test with and without Full Disk Access. Call it when the library is set up, or was changed by hand."""
    return mac.save_database if request.param == "database" else lambda: None
