"""Keeping the vectors up with the stores, mostly in the background."""

import logging
import math
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from notegate._base.change import Outdated
from notegate._base.files import ProcessLock
from notegate._engine.index.corpus import Progress
from notegate._engine.index.models import ModelFiles
from notegate._engine.index.passages import cut
from notegate._engine.index.state import IndexState
from notegate._engine.index.vectors import DamagedVectors, VectorFile, erase_vectors, vector_path
from notegate._stores.items import Item

if TYPE_CHECKING:
    from notegate._engine.index.encoder import Encoder
    from notegate._engine.index.similarity import VectorTable

_FEW = 32  # documents, which a search embeds itself rather than miss them
_SEARCH_WAITS_SECONDS = 0.25
_PRUNE_SECONDS = 60  # between two prunings, after each of which all vectors are loaded anew
_RETRY_SECONDS = 30


class Embedder:
    """Call its methods under `index_lock`, except `finish` and `close`. The model runs without that lock."""

    def __init__(self, model: ModelFiles, folder: Path, lock: threading.RLock) -> None:
        self.model = model
        self._path = vector_path(folder, model.fingerprint)
        self._lock = lock
        self._turn = ProcessLock(folder.with_name("vectors.lock"))  # so that processes do not all do the same work
        self._loading = threading.Lock()
        self._encoder: Encoder | None = None
        self._file: VectorFile | None = None
        self._table: VectorTable | None = None
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._whole_at: dict[str, tuple[IndexState, int]] = {}  # by store, the generation that was all embedded
        self._tried: Set[int] = set()
        self._resting_until = self._next_pruning = 0.0
        self._has_outdated = False

    def encoder(self) -> "Encoder":
        with self._loading:
            if self._encoder is None:
                from notegate._engine.index.encoder import Encoder

                self._encoder = Encoder(self.model)
            return self._encoder

    def table(self) -> "VectorTable":
        """With all that any process has embedded so far."""
        from notegate._engine.index.similarity import VectorTable

        with self._vectors() as file:
            table, self._table = self._table or VectorTable(), None  # not to be kept if this fails half way
            table.extend(file.pull())
            self._table = table
            return table

    def finished(self) -> Set[int]:
        """The keys of the embedded documents, without the cost of loading their vectors."""
        with self._vectors() as file:
            return file.finished()

    def top_up(self, states: list[IndexState], keys: Set[int], *, has_background: bool) -> None:
        """Spend a moment on those of these that lack vectors, so that a search finds what was just written."""
        missing = keys - self.table().slots.keys()
        if has_background and all(state.store.is_quiet for state in states):
            # What one moment did not finish is left to the background, or every search would wait for it.
            missing, self._tried = (missing - self._tried, missing) if len(missing) <= _FEW else (set(), set())
        if missing:
            self.encoder()
            deadline = time.monotonic() + _SEARCH_WAITS_SECONDS
            with suppress(sqlite3.OperationalError):  # a full disk must not stop the search
                for state, item in _waiting(states, missing):
                    self._embed(state, item, deadline)

    def wake(self, states: list[IndexState]) -> None:
        if self._file is not None and self._file.is_replaced():
            self._forget()
        if self._thread and self._thread.is_alive():
            return
        is_behind = any(self._whole_at.get(state.store.name) != (state, state.generation) for state in states)
        is_behind |= self._has_outdated and time.monotonic() > self._next_pruning
        if is_behind and time.monotonic() > self._resting_until and not self._stopping.is_set():
            self._thread = threading.Thread(target=self._work, args=[states], name="notegate-embed", daemon=True)
            self._thread.start()

    def finish(self, states: list[IndexState], progress: Progress) -> None:
        """Embed everything now, on every core."""
        from concurrent.futures import ThreadPoolExecutor

        self.encoder()
        has_turn = self._turn.acquire()
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            # Oldest first: a background thread of some other process may be coming from the other end.
            waiting = self._all_waiting(states)[::-1]
            done = pool.map(lambda pair: self._embed(*pair), waiting)
            for _ in progress([item for _, item in waiting], "Embedding"):
                next(done)
            self._prune(states)
        except KeyboardInterrupt:
            self._stopping.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
            if has_turn:
                self._turn.release()

    def _work(self, states: list[IndexState]) -> None:
        try:
            self.encoder()
            while not self._stopping.is_set() and (waiting := self._all_waiting(states)) and self._turn.acquire():
                try:
                    embedded = sum(self._embed(state, item) for state, item in waiting)
                finally:
                    self._turn.release()
                if not embedded:
                    return  # they changed meanwhile; the next refresh wakes us
            # Much of a hidden or masked text can be worked out from its vectors.
            with self._lock, self._vectors() as file:
                self._has_outdated = any(file.count(state.store.name) > len(state.by_key) for state in states)
            if self._has_outdated and time.monotonic() > self._next_pruning:
                self._next_pruning = time.monotonic() + _PRUNE_SECONDS
                self._prune(states)
        except Outdated:
            pass
        except Exception as error:
            self._resting_until = time.monotonic() + _RETRY_SECONDS
            logging.getLogger("notegate").warning("Embedding stopped for now: %s", error)

    def _all_waiting(self, states: list[IndexState]) -> list[tuple[IndexState, Item]]:
        with self._lock:
            embedded = self.table().slots.keys()
            missing = {key for state in states for key in state.by_key.keys() - embedded}
            if not missing:
                self._whole_at |= {state.store.name: (state, state.generation) for state in states}
            return _waiting(states, missing)

    def _embed(self, state: IndexState, item: Item, deadline: float = math.inf) -> bool:
        """Each passage is saved as it is done, so that an interruption loses one at most."""
        if self._stopping.is_set() or time.monotonic() > deadline:
            return False
        with self._lock, state.store.lock:
            key = state.key_by_id.get(item.id)
            if key is None or self._stopping.is_set() or state.store.items.by_id.get(item.id) != item:
                return False
            document = next(state.documents([item]))
        if document is None:
            return False
        pieces = cut(document)
        with self._vectors() as file:
            texts = {piece.digest: piece.text for piece in pieces}
            for digest in texts.keys() - file.vectors(texts):
                if self._stopping.is_set() or time.monotonic() > deadline:
                    return False
                file.save_vector(digest, self.encoder().passage(texts[digest]))
            file.save_document(key, state.store.name, pieces)
        return True

    def _prune(self, states: list[IndexState]) -> None:
        with self._lock, self._vectors() as file:
            if not self._stopping.is_set():
                file.prune({state.store.name for state in states}, {key for state in states for key in state.by_key})
                self._forget()

    @contextmanager
    def _vectors(self) -> Iterator[VectorFile]:
        """Raises Outdated after throwing a damaged file away."""
        file = None
        try:
            with self._lock:
                if self._file is None or self._file.is_replaced():
                    self._forget()
                    self._file = VectorFile(self._path)
                file = self._file
            yield file
        except DamagedVectors:
            with self._lock:
                if file is self._file:
                    self._forget()
                    erase_vectors(self._path)
            raise Outdated from None

    def _forget(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file, self._table, self._whole_at, self._tried = None, None, {}, set()

    def stop(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        self.stop()
        if self._thread is not None:
            self._thread.join()
        with self._lock:
            self._forget()


def _waiting(states: list[IndexState], keys: Set[int]) -> list[tuple[IndexState, Item]]:
    """Newest first."""
    found = [(state, state.by_key[key]) for state in states for key in keys if key in state.by_key]
    return sorted(found, key=lambda pair: -pair[1].modified)
