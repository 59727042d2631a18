"""What one caller may list and read in a store. Judging every item is slow, so the last result is kept."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

from notegate._engine.call import Call
from notegate._formats.parsed import Facts
from notegate._stores.interface import Store
from notegate._stores.items import Item

T = TypeVar("T")


def kept(call: Call, name: str, basis: object, make: Callable[[], T]) -> T:
    """Made anew whenever `basis` differs from the last call's."""
    known = call.project.kept.pop(name, None)
    if known is None or known[0] != basis:
        known = None  # so that the old one is freed first
        known = (basis, make())
    call.project.kept[name] = known
    made: T = known[1]
    return made


class Listed:
    """Outside the trash. Nothing that it holds may be changed."""

    def __init__(self, call: Call, store: Store[Any]) -> None:
        self.store = store
        self.items = [item for item in call.rows(store) if not item.trashed]
        self.readable: list[Item] = []
        self.needs_approval = False
        for item in self.items:
            if call.may_read(item):
                self.readable += [item] * (not item.unreadable)
            else:
                self.needs_approval = self.needs_approval or call.view.verdict("read", item) == "ask"

    @cached_property
    def facts(self) -> Mapping[str, Facts]:
        """Of the readable ones, in a store of notes."""
        return self.store.parses.of(self.readable)


def listed_in(call: Call, name: str) -> Listed:
    store = call.store(name)
    basis = (store, store.items.generation, call.rules, call.view.confinement(name), frozenset(call.reads_asked))
    return kept(call, f"listed in {name}", basis, lambda: Listed(call, store))
