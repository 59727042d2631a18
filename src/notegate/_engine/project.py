"""One open project. Each store is used under its own lock, and the index under `index_lock`."""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from notegate._base.errors import NotegateError, explain
from notegate._engine.config import Config, config_bytes, read_config
from notegate._engine.gate.approvals import Approvals
from notegate._engine.gate.brake import Brake
from notegate._engine.gate.caller import DEFAULT_PROFILE, Caller
from notegate._engine.gate.decisions import DecisionLog
from notegate._engine.gate.profiles import Profile, Profiles
from notegate._engine.gate.rules import Rules
from notegate._engine.index.parses import ParseFile, StoredParses
from notegate._engine.jobs.table import Jobs
from notegate._engine.proposals.table import Proposals
from notegate._engine.reads import Reads
from notegate._engine.runs import Runs
from notegate._engine.state import StateKeeper, open_state
from notegate._engine.writer.journal import Journal
from notegate._engine.writer.lease import Lease
from notegate._formats.masks.masking import Masking
from notegate._stores.interface import Opening, Searchable, Store
from notegate._stores.registry import open_stores

if TYPE_CHECKING:
    from notegate._engine.index.corpus import Corpus
    from notegate._engine.index.embedder import Embedder

T = TypeVar("T")
Entitlement = Callable[[], bool | str]  # True, or False or a reason to refuse writes
_MOST_CALLERS = 256
_PURGED_AT_ONCE = 500  # documents, so that a search never waits long


class Project:
    def __init__(self, folder: Path, *, long_lived: bool, entitlement: Entitlement | None = None) -> None:
        self.folder = folder
        self.home = folder.parent.parent
        self.bridge_folder = folder / "bridge"
        self.cache_folder = folder / "index"
        self.parses = ParseFile(self.cache_folder)
        self.models_folder = self.home / "models"
        self.long_lived = long_lived
        self.index_lock = threading.RLock()
        self._opening = threading.Lock()
        self._is_closed = False
        self.lease = Lease(folder)
        self.database = open_state(folder)
        self.state = StateKeeper(folder, self.database)
        self.brake = Brake(self.database)
        self.journal = Journal(self.database)
        self.jobs = Jobs(self.database)
        self.decisions = DecisionLog(folder / "decisions")
        self.approvals = Approvals(self.database, self.decisions)
        self.proposals = Proposals(self.database)
        self.profiles = Profiles(folder / "profiles")
        self.reads: defaultdict[tuple[str, str], Reads] = defaultdict(Reads)  # by route and profile
        self.show_progress = False
        self.kept: dict[str, tuple[object, Any]] = {}  # see `workspace.listed.kept`
        self.last_made: tuple[object, Any] | None = None  # see `Workspace.remembered`
        self._entitlement = entitlement
        self._config: tuple[bytes, Config] | None = None
        self._stores: tuple[object, dict[str, Store[Any]]] = (None, {})
        self._rules: dict[Caller, Rules] = {}
        self._corpus: Corpus | None = None
        self._embedders: list[Embedder] = []  # the last is in use; the others have been told to stop
        self._model_name: str | None = None

    @property
    def config(self) -> Config:
        """As it is on disk now."""
        text = config_bytes(self.folder)
        if self._config is None or self._config[0] != text:
            self._config = (text, read_config(self.folder))
        return self._config[1]

    @property
    def stores(self) -> dict[str, Store[Any]]:
        """By name, not yet refreshed."""
        config = self.config
        with self._opening:
            (settings, stores), wanted = self._stores, (config.vault, config.apple, config.apple_db, Masking.of(config))
            if settings == wanted:
                return stores
            opening = Opening(config, self.database, self.folder, self.long_lived, partial(StoredParses, self.parses))
            self._stores, self.kept, self.last_made = (wanted, open_stores(opening)), {}, None
            # The stores that replace them must not be used while a call is still at work on the old ones.
            for name in stores.keys() & self._stores[1].keys():
                self._stores[1][name].lock = stores[name].lock
        _close(stores.values())
        return self._stores[1]

    @property
    def corpus(self) -> "Corpus":
        from notegate._engine.index.corpus import Corpus

        language = self.config.language
        if self._corpus is None or self._corpus.language != language:
            self._corpus = Corpus(self.cache_folder, language, self.progress)
        return self._corpus

    def embedder(self) -> "Embedder":
        """Raises `unsupported` unless the owner has set up search by meaning."""
        name = self.config.semantic_model
        if name != self._model_name:
            for embedder in self._embedders:
                embedder.stop()
            self._model_name = None
        if name is None:
            hint = "Use the keyword mode; the owner can run `notegate index --semantic`."
            raise NotegateError("unsupported", "This project has no vectors.", hint)
        if self._model_name is None:
            from notegate._engine.index.embedder import Embedder
            from notegate._engine.index.models import find_model, require_libraries

            require_libraries()
            self._embedders.append(Embedder(find_model(name, self.models_folder), self.cache_folder, self.index_lock))
            self._model_name = name
        return self._embedders[-1]

    def embed_in_background(self, stores: Iterable[Searchable]) -> None:
        if self.long_lived:
            with suppress(NotegateError):
                self.embedder().wake([self.corpus.state(store) for store in stores if _is_quiet(store)])

    def progress(self, items: list[T], label: str) -> Iterable[T]:
        if not self.show_progress or len(items) < 2:
            return items
        from tqdm import tqdm

        return tqdm(items, label, leave=False, delay=0.3, unit="")

    def rules_for(self, caller: Caller) -> Rules:
        profile = Profile() if caller.owner else self.profiles.get(caller.profile or DEFAULT_PROFILE)
        rules = self._rules.get(caller)
        if rules is None or rules.profile is not profile:
            if len(self._rules) > _MOST_CALLERS:
                self._rules.clear()
            rules = self._rules[caller] = Rules(caller, profile)
        return rules

    def require_entitlement(self) -> None:
        if self.config.read_only:
            hint = "The owner can run `notegate config readOnly false`."
            raise NotegateError("not_entitled", "The project is set to read-only.", hint)
        verdict = self._entitlement() if self._entitlement else True
        if verdict is not True:
            reason = verdict if verdict and isinstance(verdict, str) else "The application does not allow writes now."
            raise NotegateError("not_entitled", reason, "Reading still works; ask the application's owner.")

    def require_writer(self, caller: Caller) -> None:
        """Fail at once if a write could not be made, or could only wait in vain."""
        self.require_entitlement()
        self.lease.require_writer(host=caller.needs_host)

    def require_open(self) -> None:
        if self._is_closed:
            raise NotegateError("unavailable", "This handle is closed.", "Open the project again.")

    @contextmanager
    def opened(self, name: str) -> Iterator[Store[Any]]:
        """A store, locked and refreshed, for the engine's own work outside a call."""
        if (store := self.stores.get(name)) is None:
            raise NotegateError("not_found", f"This project has no {name} store.", "Reload the page.")
        with store.lock:
            self.require_open()
            try:
                store.refresh()
            except OSError as error:
                raise explain(error) from None
            yield store

    def quiet_stores(self) -> list[str]:
        """Those that can be looked at without starting an application or showing a dialog."""
        return [name for name, store in self.stores.items() if _is_quiet(store)]

    def catch_up(self, names: Collection[str] | None) -> None:
        """Refresh and index the stores whose refresh is cheap and asks the user nothing."""
        with self.index_lock:
            self.require_open()
            stores = [self.stores[name] for name in self.quiet_stores() if names is None or name in names]
            self._index(stores, _PURGED_AT_ONCE)
            self.embed_in_background(stores)

    def _index(self, stores: list[Store[Any]], most_purged: int | None = None) -> None:
        for store in stores:
            with store.lock:
                store.refresh()
        self.corpus.sync(stores, commit=True)  # first, since the notes' links tell which files are hidden
        searchable: list[Searchable] = list(stores)
        for store in stores:
            with store.lock:
                searchable += store.searchable_files()
        self.corpus.sync(searchable, commit=True)
        self.corpus.purge(searchable, most_purged)

    def build_index(self, *, semantic: bool) -> dict[str, Any]:
        with self.index_lock:
            stores = list(self.stores.values())
            self._index(stores)
            states = [self.corpus.state(store) for store in stores]
            keys = {key for state in states for key in state.by_key}
            if not semantic:
                return {"indexed": len(keys)}
            embedder = self.embedder()
        embedder.finish(states, self.progress)
        return {"indexed": len(keys), "embedded": len(keys & embedder.finished()), "model": self.config.semantic_model}

    def purge(self, before: float) -> None:
        """Under the write lock."""
        with suppress(sqlite3.OperationalError):
            self.brake.purge(before)
            self.approvals.purge(before)
            self.journal.purge(before)
            Runs(self.database).purge(before)
            self.jobs.purge(before)
            self.proposals.purge(before)
            self.proposals.drop_answered(self.approvals.pending_ids())
            self.decisions.purge(before)
            for store in self.stores.values():
                if store.lock.acquire(blocking=False):  # a read must not wait for an import
                    try:
                        with suppress(NotegateError):
                            store.purge(before)
                    finally:
                        store.lock.release()

    def close(self) -> None:
        """Calls that are under way end first, or fail as they reach for another store."""
        self._is_closed = True
        for embedder in self._embedders:
            embedder.close()
        with self.index_lock:
            _close(self._stores[1].values())
            if self._corpus is not None:
                self._corpus.close()
            self.parses.close()
            self.state.copy_if_due(closing=True)
            self.database.close()


def _is_quiet(store: Searchable) -> bool:
    with store.lock:
        return store.is_quiet


def _close(stores: Iterable[Store[Any]]) -> None:
    for store in stores:
        with store.lock:
            store.close()
