"""The console's side of a summons: a browser is opened only if no page is open already."""

import math
import threading
import time
import webbrowser
from pathlib import Path

from notegate._fronts.console.server import ConsoleServer
from notegate._fronts.console.summons import Summonses

_POLL_SECONDS = 0.1
_BROWSER_SECONDS = 30  # how long a browser may take to show the page, before another is tried
_IDLE_SECONDS = 60


class Attendant:
    def __init__(self, server: ConsoleServer, summonses: Summonses, *, may_open: bool, on_demand: bool) -> None:
        self._server = server
        self._summonses = summonses
        self._may_open = may_open
        self._on_demand = on_demand
        self._opening_until = -math.inf
        self._failed = threading.Event()
        self._seen: set[Path] = set()

    def open_browser(self, link: str) -> None:
        def run() -> None:
            if not webbrowser.open(link):
                self._failed.set()

        self._failed.clear()
        self._opening_until = time.monotonic() + _BROWSER_SECONDS
        # Some browsers do not return until they are closed.
        threading.Thread(target=run, name="notegate-browser", daemon=True).start()

    def run(self) -> None:
        """A console that was started on demand is stopped again once nobody looks at it."""
        while not self._summonses.lock.acquire():
            time.sleep(1)
        self._summonses.announce(self._server.address)
        last_needed = time.monotonic()
        while not (self._on_demand and time.monotonic() - last_needed > _IDLE_SECONDS):
            if self._attend():
                last_needed = time.monotonic()
            time.sleep(_POLL_SECONDS)
        self._server.stop()

    def _attend(self) -> bool:
        """Whether the console is in use."""
        waiting, is_shown = self._summonses.waiting(), self._server.has_page
        new, self._seen = set(waiting) - self._seen, set(waiting)
        is_opening = time.monotonic() < self._opening_until
        if is_shown or not self._may_open or (is_opening and self._failed.is_set()):
            self._opening_until = -math.inf
            self._summonses.answer(waiting, shown=is_shown)
        elif new and not is_opening:  # each summons opens a browser at most once
            self.open_browser(self._server.single_use_link())
        return is_shown or is_opening
