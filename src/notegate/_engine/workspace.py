"""All that an operation is given: a Reader for every read, and a Draft for every write."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, TypeVar

from notegate._base.errors import NotegateError
from notegate._engine.gate.call import Call, as_asked
from notegate._engine.gate.drafting.copies import Copies
from notegate._engine.gate.drafting.draft import Draft
from notegate._engine.gate.drafting.steps import judge_whole_change
from notegate._engine.gate.history import History
from notegate._engine.gate.library import SourceFolders, Sources
from notegate._engine.gate.maintenance import Maintenance
from notegate._engine.gate.reading.conventions import Conventions
from notegate._engine.gate.reading.reader import Reader
from notegate._engine.gate.reading.status import Health
from notegate._engine.operation import Arguments, Operation
from notegate._stores.items import Item

T = TypeVar("T")


def _part(make: Callable[[Call], T]) -> cached_property[T]:
    return cached_property(lambda workspace: make(workspace._call))


class Workspace:
    """The library, history and the owner's runs both read and write, so each is a part of its own."""

    sources = _part(Sources)
    source_folders = _part(SourceFolders)
    conventions = _part(Conventions)
    history = _part(History)
    health = _part(Health)
    maintenance = _part(Maintenance)

    def __init__(self, call: Call) -> None:
        self._call = call
        self.reader = Reader(call)
        self.draft = Draft(call)
        self.budget = call.budget  # the characters that a reply may have, if there is a limit
        self.folders = call.rules.folders  # each confines the caller
        self.folder = call.rules.folder  # the innermost of them
        self.in_trash = call.view.in_trash  # the `folder` argument names the trash

    def copies(self, source: Item, relink: Callable[[bytes], bytes]) -> Copies:
        return Copies(self._call, source, relink)

    def unlocked(self) -> AbstractContextManager[None]:
        """For slow work on what the workspace has handed out already, so that other calls need not wait."""
        return self._call.stores.unlocked()

    @contextmanager
    def step(self, number: int) -> Iterator[None]:
        """One step of a batch. A failure says which."""
        self._call.step = number
        try:
            yield
        except NotegateError as error:
            raise error.at_step(number) from None

    def run(self, operation: Operation, args: Arguments, budget: int | None) -> Any:
        """Run another operation as part of this call, with the same draft and the same question."""
        call = self._call
        operation.require_in(call.rules.toolsets)
        call.view.narrow(getattr(call.args, "folder", None), getattr(args, "folder", None))
        call.checkpoint.steps.append(as_asked(args))
        call.budget = budget
        try:
            return operation.run(call if operation.is_the_engines else Workspace(call), args)
        finally:
            call.budget = self.budget


def run_operation(call: Call) -> Any:
    """The operation's result, which must not leave the engine before the call's questions are settled."""
    try:
        result = call.operation.run(call if call.operation.is_the_engines else Workspace(call), call.args)
        judge_whole_change(call)
        return result
    except NotegateError as error:
        if call.checkpoint.used_unapproved_text and error.code != "rejected":
            call.checkpoint.settle()  # even an error tells something about what was read
        raise
