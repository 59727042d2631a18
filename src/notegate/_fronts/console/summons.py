"""How an MCP server asks for the console to be shown, without ever holding its token.

The console is a process of its own. The one that holds a lock answers for the project. A server asks by making an
empty file, which that console removes once a page is open, or renames if it cannot open one.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from notegate._base.files import ProcessLock, write_atomic
from notegate._engine.project import Project

_PATIENCE_SECONDS = 8  # with the wait for a form, still less than the minute after which clients give up
_POLL_SECONDS = 0.05
_SCREENS = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
_SESSION = (*_SCREENS, "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP")


class Summonses:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._folder = project.folder / "console"
        self._folder.mkdir(exist_ok=True)
        self.lock = ProcessLock(self._folder / "console.lock")

    def announce(self, address: str) -> None:
        write_atomic(self._folder / "address", address.encode(), durable=False)

    def link_to(self, proposal_id: str) -> str | None:
        """If a console runs. It holds no secret: the page gets its token from the console's open tab."""
        with suppress(OSError):
            if self._is_attended():
                return f"{(self._folder / 'address').read_text(encoding='ascii')}#/proposal?id={proposal_id}"
        return None

    def waiting(self) -> list[Path]:
        return list(self._folder.glob("*.waiting"))

    def answer(self, summonses: list[Path], *, shown: bool) -> None:
        for summons in summonses:
            with suppress(OSError):  # the next round tries again
                if shown:
                    summons.unlink()
                else:
                    summons.replace(summons.with_suffix(".failed"))

    def send(self) -> bool:
        """False if no page will appear. A browser that is slow to start is trusted to."""
        summons = self._folder / f"{os.urandom(8).hex()}.waiting"
        summons.touch()
        deadline, started = time.monotonic() + _PATIENCE_SECONDS, None
        while summons.exists() and time.monotonic() < deadline:
            if (started is None or started.poll() is not None) and not self._is_attended():
                if started is None and (environment := desktop_environment()):
                    started = self._start_console(environment)
                else:
                    self.answer([summons], shown=False)
            time.sleep(_POLL_SECONDS)
        try:
            summons.with_suffix(".failed").unlink()
        except FileNotFoundError:
            return True
        return False

    def _is_attended(self) -> bool:
        if is_free := self.lock.acquire():
            self.lock.release()
        return not is_free

    def _start_console(self, environment: dict[str, str]) -> subprocess.Popen[bytes]:
        project = self._project
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "notegate", "--project", project.config.project_id, "ui", "--on-demand"],
            env={**environment, "NOTEGATE_HOME": str(project.home)},
            # A browser inherits these and may print the link, and clients keep a server's output in their logs.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # other servers use it too, so it outlives this one
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        threading.Thread(target=process.wait, name="notegate-console", daemon=True).start()
        return process


def summon_console(project: Project) -> bool:
    try:
        return Summonses(project).send()
    except OSError:  # the question can still be answered at a terminal
        return False


def desktop_environment() -> dict[str, str] | None:
    """The environment in which a browser can be opened, or None on a computer without a screen."""
    environment = dict(os.environ)
    if sys.platform in ("darwin", "win32"):
        return environment
    environment.pop("TERM", None)  # or Python falls back to a text browser, which nobody would see
    # Clients pass few variables on to a server, so the screen may be known only to the client's own process.
    session = next((found for found in _environments() if any(name in found for name in _SCREENS)), environment)
    environment |= {name: session[name] for name in _SESSION if name in session}
    return environment if any(map(environment.get, _SCREENS)) else None


def _environments() -> Iterator[Mapping[str, str]]:
    import psutil

    yield os.environ
    with suppress(psutil.Error):  # the processes further up belong to the system
        for parent in psutil.Process().parents():
            yield parent.environ()
