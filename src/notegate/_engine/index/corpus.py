"""Keeping the keyword index equal to the stores. Use it under the project's `index_lock`."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from notegate._base.change import Outdated
from notegate._engine.index.keyword import DamagedIndex, KeywordIndex, reporting_damage
from notegate._engine.index.ranking import Ranker
from notegate._engine.index.recent import Recent
from notegate._engine.index.scope import Filing, Scope
from notegate._engine.index.state import IndexState
from notegate._formats.masks.masking import OPENING
from notegate._formats.parsed import Document
from notegate._stores.interface import Searchable
from notegate._stores.items import Item

T = TypeVar("T")
Progress = Callable[[list[Item], str], Iterable[Item]]
_MOST_RECENT = 32  # documents of one store that wait in memory for a commit
_LONGEST_RECENT = 200_000  # characters
_MOST_REMEMBERED = 32


class Corpus:
    def __init__(self, folder: Path, language: str, progress: Progress) -> None:
        self.language = language
        self.index = KeywordIndex(folder, language)
        self._progress = progress
        self._states: dict[str, IndexState] = {}
        self._drafted: dict[int, Recent] = {}  # of the last draft, which the next search will show again
        self._remembered: dict[Hashable, Any] = {}

    def state(self, store: Searchable) -> IndexState:
        state = self._states.get(store.name)
        if state is None or state.store is not store:
            state = self._states[store.name] = IndexState(store)
            self._remembered.clear()
        with store.lock:
            if state.generation != store.items.generation:
                state.catch_up()
                self._remembered.clear()
        return state

    def remembered(self, question: Hashable, answer: Callable[[], T]) -> T:
        """An answer that holds until a store or the index changes."""
        if question not in self._remembered:
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[question] = answer()
        known: T = self._remembered[question]
        return known

    def is_far_behind(self, stores: Iterable[Searchable]) -> bool:
        """Whether `sync` may take long."""
        states = [self.state(store) for store in stores]
        if any(state.ids_to_recheck is None for state in states):
            return not self._is_committed(states)
        return any(len(state.ids_to_recheck or ()) > _MOST_RECENT for state in states)

    def _is_committed(self, states: list[IndexState]) -> bool:
        with suppress(DamagedIndex), reporting_damage():
            self._reload()
            if not any(any(self._differences(state)) for state in states):
                for state in states:
                    state.mark_committed()
                return True
        return False

    def sync(self, stores: Iterable[Searchable], *, commit: bool = False) -> None:
        """Make these stores searchable as last refreshed. Raises Outdated if they keep changing.

        Unless it must `commit`, a few changes stay in memory. None is lost with the process: the stores have them.
        """
        states = [self.state(store) for store in stores]
        if all(s.searchable_at == s.generation and not (commit and s.ids_to_recheck) for s in states):
            return
        self._remembered.clear()
        try:
            with reporting_damage():
                if commit or not all(map(self._hold_in_memory, states)):
                    self._commit(states)
        except DamagedIndex:
            self.discard()
            with reporting_damage():
                self._commit(states)

    def hold_draft(self, stores: Iterable[Searchable]) -> None:
        """Make searchable what these stores show of a draft. Use it after `sync`. Nothing of it is committed."""
        with self.rebuild_if_damaged():
            states = list(map(self.state, stores))
            for state in states:
                self._hold_in_memory(state, is_draft=True)
            self._drafted = {key: recent for state in states for key, recent in state.recent.items()}

    def purge(self, stores: Iterable[Searchable], most: int | None = None) -> None:
        """Rid the index's files of the words of hidden and deleted notes. It rewrites `most` documents at most.

        tantivy only marks a document as deleted. Its words go when the rest of its segment has been written anew.
        Use it after `sync`. Documents of other stores that share such a segment are dropped, for their next `sync`.
        """
        with self.rebuild_if_damaged():
            if not self.index.snapshot.has_traces():
                return
            states = list(map(self.state, stores))
            with self.index.exclusive():
                self._reload()
                keys = set(islice(self.index.keys_beside_deleted(), most))
            self._update(states, again=keys)
            self.recheck_all()
            self._commit(states)

    def forget(self, store: Searchable, ids: Set[str]) -> None:
        """Rid the files of these notes' words now, without indexing a store that nobody has searched yet."""
        with store.lock:
            store.parses.prune()
        with self.rebuild_if_damaged():
            self._reload()
            is_indexed = bool(self.index.keys(store.name, ids))
        if is_indexed:
            self.sync([store], commit=True)
            self.purge([store])

    def ranker(self, scope: Scope, readable: Scope) -> Ranker:
        """Use it after `sync`, and inside `rebuild_if_damaged`."""

        def ranker() -> Ranker:
            states = [self._states[name] for name in scope.stores]
            outdated = [key for state in states for key in state.outdated]
            recent = [item for state in states for item in state.recent.values()]
            return Ranker(self.index.snapshot, self.index.analysis, scope, readable, outdated, recent)

        return self.remembered(("ranker", scope, readable), ranker)

    def keys(self, scope: Scope) -> frozenset[int]:
        def keys() -> Iterator[int]:
            for state in map(self._states.__getitem__, scope.stores):
                shut = set(map(state.key_by_id.get, scope.except_ids))
                yield from (
                    key for place, held in state.places.items() if scope.has_place(place) for key in held - shut
                )

        by_place = scope.tag is None and scope.only_ids is None
        return self.remembered(
            ("keys", scope), lambda: frozenset(keys() if by_place else self.ranker(scope, scope).keys())
        )

    @contextmanager
    def rebuild_if_damaged(self) -> Iterator[None]:
        try:
            with reporting_damage():
                yield
        except DamagedIndex:
            self.discard()
            raise Outdated from None

    def recheck_all(self) -> None:
        self._remembered.clear()
        for state in self._states.values():
            state.recheck_all()

    def discard(self) -> None:
        with self.index.exclusive():
            self.index.erase()
        self.recheck_all()

    def _hold_in_memory(self, state: IndexState, *, is_draft: bool = False) -> bool:
        if state.searchable_at == state.generation:
            return True
        if not is_draft:
            if state.ids_to_recheck is None or len(state.ids_to_recheck) > _MOST_RECENT:
                return False
            if (gone := state.ids_to_recheck - state.key_by_id.keys()) and self.index.keys(state.store.name, gone):
                return False  # the words of a note that was hidden or deleted are to leave the files
        outdated, missing = self._differences(state)
        known = state.recent | self._drafted
        recent = {key: known[key] for key in missing & known.keys()}
        for key in missing - recent.keys():
            (document,) = state.current_documents([state.by_key[key]])
            if (len(document.text) > _LONGEST_RECENT or OPENING in document.text) and not is_draft:
                return False
            recent[key] = Recent(state.filing(state.by_key[key]), document, self.index.analysis)
        state.outdated, state.recent, state.searchable_at = outdated, dict(sorted(recent.items())), state.generation
        return True

    def _commit(self, states: list[IndexState]) -> None:
        self._reload()
        if any(any(self._differences(state)) for state in states):
            self._update(states)
        for state in states:
            state.mark_committed()

    def _reload(self) -> None:
        if self.index.reload():
            self.recheck_all()

    def _update(self, states: list[IndexState], again: Set[int] = frozenset()) -> None:
        with self.index.exclusive():
            # Another process may have indexed something newer than we have seen; we must not put the old back.
            self._reload()
            remove = set(again)
            add: dict[IndexState, list[Item]] = {}
            for state in states:
                with state.store.lock:
                    state.store.refresh()
                    state.catch_up()
                state.searchable_at = -1
                surplus, missing = self._differences(state)
                remove |= surplus
                missing |= again & state.by_key.keys()
                add[state] = sorted(map(state.by_key.__getitem__, missing), key=lambda item: (item.folder, item.id))
            changing: list[Item] = []
            if remove or any(add.values()):
                self.index.update(remove, self._documents(add, changing))
        if changing:
            raise Outdated

    def _documents(
        self, wanted: dict[IndexState, list[Item]], changing: list[Item]
    ) -> Iterator[tuple[Filing, Document]]:
        for state, items in wanted.items():
            for item, document in zip(self._progress(items, "Indexing"), state.documents(items), strict=True):
                if document:
                    yield state.filing(item), document
                else:
                    changing.append(item)

    def _differences(self, state: IndexState) -> tuple[set[int], set[int]]:
        """The keys that the committed index has too many, and too few."""
        present = self.index.keys(state.store.name, state.ids_to_recheck)
        ids = state.key_by_id.keys() if state.ids_to_recheck is None else state.ids_to_recheck & state.key_by_id.keys()
        wanted = set(map(state.key_by_id.__getitem__, ids))
        return present - wanted, wanted - present

    def close(self) -> None:
        self.index.close()
