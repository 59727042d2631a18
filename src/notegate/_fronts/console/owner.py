"""The project as the console's routes reach it."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct, structs

from notegate._engine.dispatcher import Dispatcher
from notegate._engine.envelope import unwrapped
from notegate._engine.gate.caller import Caller
from notegate._engine.workspace import Workspace

T = TypeVar("T")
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
        self.editing = threading.Lock()

    def call(self, operation: str, /, **arguments: object) -> Json:
        return unwrapped(self.dispatcher.call(self.caller, operation, arguments))

    def warm_up(self) -> None:
        """Index the notes now, so that the first search and the first graph need not."""
        self.dispatcher.catch_up()

    def look(self, work: Callable[[Workspace], T]) -> T:
        return self.dispatcher.look(self.caller, work)
