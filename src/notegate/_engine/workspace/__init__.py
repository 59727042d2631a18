"""The project as one caller may see it, plus the caller's own draft. It is all that an operation is given.

It hands out no store and nothing hidden. Content comes only through methods that raise `read` or leave out what may
not be read, and a write only adds steps to the draft, whose effects the engine raises.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from notegate._base.errors import NotegateError
from notegate._base.names import TRASH, is_within
from notegate._engine.call import Call
from notegate._engine.gate.reach import Reach
from notegate._engine.operation import Arguments, Operation
from notegate._engine.workspace import lookup
from notegate._engine.workspace.citing import Cited
from notegate._engine.workspace.file_writes import FileWrites
from notegate._engine.workspace.files import Files
from notegate._engine.workspace.history import History
from notegate._engine.workspace.lines import Lines
from notegate._engine.workspace.links import Graph
from notegate._engine.workspace.listed import listed_in
from notegate._engine.workspace.maintenance import Maintenance
from notegate._engine.workspace.notes import Notes
from notegate._engine.workspace.queries import Queries
from notegate._engine.workspace.renames import Renames
from notegate._engine.workspace.search import Search
from notegate._engine.workspace.source_folders import SourceFolders
from notegate._engine.workspace.sources import Sources
from notegate._engine.workspace.status import Health
from notegate._engine.workspace.templates import Templates
from notegate._stores.interface import Kind
from notegate._stores.items import Item

T = TypeVar("T")


class Listing(NamedTuple):
    items: list[Item]
    stores: list[str]
    needs_approval: list[str]  # stores that were left out


def _part(make: Callable[[Call], T]) -> cached_property[T]:
    return cached_property(lambda workspace: make(workspace._call))


class Workspace:
    notes = _part(Notes)
    templates = _part(Templates)
    files = _part(Files)
    sources = _part(Sources)
    source_folders = _part(SourceFolders)
    cited = _part(Cited)
    queries = _part(Queries)
    history = _part(History)
    health = _part(Health)
    maintenance = _part(Maintenance)

    def __init__(self, call: Call) -> None:
        self._call = call
        self.budget = call.budget  # the characters that a reply may have, if there is a limit
        self.folders = call.rules.folders  # each confines the caller
        self.folder = call.rules.folder  # the innermost of them
        self.in_trash = call.in_trash  # the `folder` argument names the trash

    @cached_property
    def search(self) -> Search:
        return Search(self._call)

    def owners_call(self) -> Call:
        """For the engine's own operations on proposals."""
        assert self._call.caller.owner and self._call.operation.tier == "internal"
        return self._call

    def open(self, reference: str, verb: str, *kinds: Kind, trashed: bool | None = False) -> Item:
        """Look a note up, or something of these kinds, in order to `verb` it. `trashed` says where it must be."""
        return lookup.open_item(self._call, reference, verb, kinds or ("notes",), trashed=trashed)

    def find(self, reference: str) -> Item | None:
        """The note, if a list would show it."""
        found = lookup.candidates(self._call, reference, ("notes",))
        return next((item for item in found if self._call.view.shows("list", item)), None)

    def browse(self, kind: Kind, store: str | None = None) -> Listing:
        """What is in the `folder` argument and below it, or else everywhere but in the trash."""
        call = self._call
        stores, left_out = call.browse("list", call.stores_of(kind, store))
        if call.in_trash:  # a vault may have a folder of its own by that name
            rows = (item for one in stores for item in call.rows(one))
            items = [item for item in rows if item.trashed or is_within(item.folder, TRASH)]
        else:
            items = [item for one in stores for item in listed_in(call, one.name).items]
        return Listing(items, [one.name for one in stores], left_out)

    def may_read(self, item: Item) -> bool:
        return self._call.may_read(item)

    def unapproved(self, items: Iterable[Item]) -> list[str]:
        """The stores in which one of these could be read, but only with approval."""
        return sorted({item.store for item in items if self._call.view.verdict("read", item) == "ask"})

    def is_rejected(self, verb: str, item: Item) -> bool:
        return self._call.view.verdict(verb, item) == "reject"

    def lines(self, query: str, kind: Kind | None, store: str | None, *, is_regex: bool) -> Lines:
        return Lines(self._call, query, kind, store, is_regex=is_regex)

    def graph(self, start: Item) -> Graph:
        return Graph(self._call, start)

    def renames(self, *, accept_broken_links: bool) -> Renames:
        return Renames(self._call, accept_broken_links=accept_broken_links)

    def file_writes(self) -> FileWrites:
        return FileWrites(self._call)

    def unlocked(self) -> AbstractContextManager[None]:
        """For slow work on what the workspace has handed out already, so that other calls need not wait."""
        return self._call.unlocked()

    def remembered(self, request: Hashable, items: list[Item], make: Callable[[], T]) -> T:
        """Something slow to make from these items that is asked for again, such as a text that is read in pages."""
        basis, last = (request, [(item, self.may_read(item)) for item in items]), self._call.project.last_made
        if last is None or last[0] != basis:
            last = self._call.project.last_made = (basis, make())
        made: T = last[1]
        return made

    def copying(self, note: Item) -> None:
        """For a change that copies a note's text as it is, and so adds no script or address to the vault."""
        self._call.checkpoint.exempt.templates.append((self.notes.read(note).body, str))

    def name_change(self, title: str) -> None:
        self._call.changes.title = title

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
        operation.require_in(self._call.rules.toolsets)
        self._call.confine(self._call.args, args)
        self._call.budget, sees_proposal = budget, self._call.sees_proposal
        try:
            return operation.run(Workspace(self._call), args)
        finally:
            self._call.budget, self._call.sees_proposal = self.budget, sees_proposal


def _judge_whole_draft(call: Call) -> None:
    """Raise the effects of what its text would run, load or instruct. A host is part of a note's content."""
    steps = [] if call.caller.owner else call.changes.steps
    for step, effect in Reach(call.stores, call.checkpoint.exempt).effects(steps, call.changes.blobs):
        item = step.item(step.versions[0])
        may_read = step.before is None or call.may_read(item)
        call.checkpoint.require(effect, nameable=may_read and call.own_view.may_name(item))


def run_operation(call: Call) -> Any:
    """The operation's result, which must not leave the engine before the call's questions are settled."""
    try:
        result = call.operation.run(Workspace(call), call.args)
        _judge_whole_draft(call)
        return result
    except NotegateError as error:
        if call.checkpoint.guards_content and error.code != "rejected":
            call.checkpoint.settle()  # even an error tells something about what was read
        raise
