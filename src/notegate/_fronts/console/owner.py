"""The project as the console's routes reach it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct, structs

from notegate._base.errors import NotegateError, explain
from notegate._engine.dispatcher import Dispatcher
from notegate._engine.envelope import unwrapped
from notegate._engine.gate.caller import Caller
from notegate._formats.research.pdf.extractor import Extractor
from notegate._stores.interface import Store

Json = dict[str, Any]


class Input(Struct, rename="camel", forbid_unknown_fields=True):
    """What the page sends to a route. A route is a function of an `Owner` and one of these."""


class ById(Input):
    id: str


class Owner:
    def __init__(self, dispatcher: Dispatcher, caller: Caller) -> None:
        self.dispatcher = dispatcher
        self.project = dispatcher.project
        # Questions and changes come from every store of the project, whichever one the command named.
        self.caller = structs.replace(caller, owner=True, assume_yes=False, stores=None)
        self.extractor = Extractor()
        self.editing = threading.Lock()

    def call(self, operation: str, /, **arguments: object) -> Json:
        return unwrapped(self.dispatcher.call(self.caller, operation, arguments))

    def warm_up(self) -> None:
        """Index the notes now, so that the first search and the first graph need not."""
        self.dispatcher.catch_up()

    @contextmanager
    def opened(self, name: str) -> Iterator[Store[Any]]:
        """A store, locked and refreshed."""
        if (store := self.project.stores.get(name)) is None:
            raise NotegateError("not_found", f"This project has no {name} store.", "Reload the page.")
        with store.lock:
            self.project.require_open()
            try:
                store.refresh()
            except OSError as error:
                raise explain(error) from None
            yield store
