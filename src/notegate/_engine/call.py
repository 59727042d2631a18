"""One call as the engine keeps it: its locks, its questions and its draft. An operation sees only its Workspace."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from notegate._base.change import Outdated
from notegate._base.errors import NotegateError
from notegate._base.names import TRASH, clean_folder, fold
from notegate._engine.changeset import ChangeSet
from notegate._engine.gate.caller import Caller, require_nested
from notegate._engine.gate.checkpoint import Checkpoint
from notegate._engine.gate.effects import Effect, effect_name
from notegate._engine.gate.policy import STRICTNESS, Decision
from notegate._engine.gate.step_effects import effects_of
from notegate._engine.gate.view import View
from notegate._engine.locks import Busy, Locks
from notegate._engine.operation import Arguments, Operation
from notegate._engine.project import Project
from notegate._engine.proposals.draft import Draft
from notegate._engine.reads import PartlyRead
from notegate._stores.interface import Kind, Store
from notegate._stores.items import Item
from notegate._stores.registry import missing_store
from notegate._stores.steps import Plan

T = TypeVar("T")
Submit = Callable[[str, dict[str, Any]], dict[str, Any]]
_MCP_BUDGET = 38_000  # of the 40,000 characters that a reply may have
_NOT_PART_OF_THE_QUESTION = ("idempotencyKey", "dryRun")
_EVERY_FILE = "*.*"
_LEAST_ATTEMPTS = 4
_PATIENCE_SECONDS = 1.0


class Call:
    """A question does not stop the operation. The engine holds back its result, or its error, until the answer."""

    def __init__(
        self, project: Project, caller: Caller, operation: Operation, args: Arguments, submit: Submit | None = None
    ) -> None:
        self.project = project
        self.caller = caller
        self.operation = operation
        self.args = args
        self.submit = submit
        self.rules = project.rules_for(caller)
        self.budget = _MCP_BUDGET if caller.route == "mcp" else None
        self.arguments = {k: v for k, v in msgspec.to_builtins(args).items() if k not in _NOT_PART_OF_THE_QUESTION}
        self.checkpoint = Checkpoint(self.rules, project.approvals, operation.name, self.arguments)
        self.is_dry_run: bool = getattr(args, "dry_run", False)
        self.reads = project.reads[caller.route, caller.name]
        self.partly_read = PartlyRead()  # for a write: what its sender has read only a part of
        self.step = 0  # in a batch, the step that is running
        self.changes = ChangeSet()
        self.locks = Locks()
        self.stores = {n: store for n, store in project.stores.items() if caller.stores is None or n in caller.stores}
        self.touched: set[str] = set()  # the stores that the call has used
        self._fresh: set[str] = set()  # and those of them that are still locked
        self._unseen: list[Plan[Any]] = []  # drafted, but not yet shown by their store
        self._previewing: set[str] = set()
        self.reads_asked: set[str] = set()  # ids and whole stores
        self.sees_proposal = self.rules.proposes
        self._proposal: Draft | None = None
        self.accepts: tuple[str, list[str], Caller] | None = None  # a proposal, some of its steps, and its author
        self.confine(args)

    def confine(self, *arguments: Arguments) -> None:
        """An argument named `folder` limits what the call finds. What it may change is up to `own_view`."""
        named = [clean_folder(folder) for args in arguments if (folder := getattr(args, "folder", None)) is not None]
        folders = [folder for folder in named if fold(folder) != fold(TRASH)]
        require_nested((*self.rules.folders, *folders))
        self.in_trash = len(folders) < len(named)
        self.own_view = View(self.rules, self.stores)
        self.view = View(self.rules, self.stores, folders) if folders else self.own_view

    # Stores

    def store_names(self, kind: Kind | None = None) -> list[str]:
        return [name for name, store in self.stores.items() if kind in (None, store.kind)]

    def store(self, name: str) -> Store[Any]:
        """Locked, refreshed once for each call, and showing the profile's proposal and the call's own draft."""
        if name not in self.stores:
            raise missing_store(name)
        if name not in self._fresh:
            self.locks.take(self.stores[name].lock)
            self.project.require_open()
            self.stores[name].refresh()
            if self.operation.is_write(self.args):
                self.stores[name].require_present()
            self._fresh.add(name)
            self.touched.add(name)
        if self.sees_proposal and name not in self._previewing and self.proposal().stored.by_id:
            self._previewing.add(name)
            self.proposal().show(self.stores[name])
        while self._unseen:
            plan = self._unseen.pop(0)
            self._previewing.add(plan.steps[0].store)
            self.stores[plan.steps[0].store].preview(plan)
        return self.stores[name]

    def proposal(self) -> Draft:
        """Empty if the profile has none open."""
        if self._proposal is None:
            opened = self.project.proposals.of(self.caller.name)
            self._proposal = Draft(self.project.proposals.changes(opened) if opened else ChangeSet())
        return self._proposal

    @property
    def is_showing_draft(self) -> bool:
        return bool(self._previewing)

    @contextmanager
    def without_draft(self) -> Iterator[None]:
        """For bringing the index up to date, which holds only what is really there."""
        assert not self.changes.by_id, "a write does not search"
        self.end_preview()
        saw_proposal, self.sees_proposal, self._proposal = self.sees_proposal, False, None
        try:
            yield
        finally:
            self.sees_proposal = saw_proposal

    def stores_of(self, kind: Kind | None, only: str | None = None) -> list[Store[Any]]:
        if not (names := [only] if only else self.store_names(kind)):
            raise missing_store(None)
        return list(map(self.store, names))

    @contextmanager
    def unlocked(self, keep: "threading.RLock | None" = None) -> Iterator[None]:
        """For slow work that touches no store. A call that has drafted something keeps its locks."""
        if self.changes.by_id:
            yield
            return
        self.end_preview()
        self._proposal = None
        self.locks.release(keep)
        self._fresh.clear()
        yield

    def let_readers_in(self) -> None:
        """Once the draft is complete. Making a large one takes seconds, and not every store need wait for that."""
        self.end_preview()
        for name in [name for name in self._fresh if self.stores[name].is_in_database]:
            self._fresh.remove(name)
            self.locks.give_up(self.stores[name].lock)

    def end_preview(self) -> None:
        self._unseen.clear()
        while self._previewing:
            self.stores[self._previewing.pop()].end_preview()

    def close(self) -> None:
        try:
            self.end_preview()
        finally:
            self.locks.release()

    # The gate

    def require(self, verb: str, item: Item, decision: Decision | None = None) -> None:
        """`decision` overrules the policy."""
        self._raise(self.view.effect(verb, item), item, decision)
        if verb == "read":
            self.reads_asked.add(item.id)

    def _raise(self, effect: Effect, item: Item, decision: Decision | None = None) -> None:
        if effect.name.endswith("::create") or self.changes.creates(item.id):
            # A new id is another one each time the call is made, so no answer could be bound to it.
            effect.payload.pop("id")
        self.checkpoint.require(effect, nameable=self.own_view.may_name(item), decision=decision)

    def may_read(self, item: Item) -> bool:
        """Whether anything that depends on its content may reach the caller."""
        verdict = self.own_view.verdict("read", item)
        whole = _EVERY_FILE if item.is_file else item.store
        is_asked = verdict == "ask" and (item.id in self.reads_asked or whole in self.reads_asked)
        return (verdict == "approve" or is_asked) and not item.locked

    def ask_to_read_all(self, store: Store[Any]) -> None:
        """If the owner is being asked anyway, the same question covers reading the rest of the store."""
        if self.checkpoint.has_questions and self.rules.decide(self.browsing("read", store)).action == "ask":
            self.browse("read", [store])

    def ask_to_read_files(self, one: Item) -> None:
        """One question for all the files that are stored where this one is, and are not rejected."""
        payload = {"account": one.account, "store": one.store, "folder": self.view.confinement(one.store)}
        decision = self.rules.decide(self.view.effect("read", one))
        self.checkpoint.require(Effect("std::files::read", payload), nameable=False, decision=decision)
        self.reads_asked.add(_EVERY_FILE)

    def browse(self, verb: str, stores: Iterable[Store[Any]], **more: str) -> tuple[list[Store[Any]], list[str]]:
        """Raise the effect of a list or search. Returns the stores to use, and those left out for want of approval.

        A store that needs approval does not hold up one that has it. To request approval, name that store alone.
        """
        effects = [(store, self.browsing(verb, store, **more)) for store in stores]
        by_action = {
            action: [(s, e) for s, e in effects if self.rules.decide(e).action == action] for action in STRICTNESS
        }
        asked = [(store, effect) for store, effect in by_action["ask"] if self._has_anything(store)]
        # An empty library is no reason to override the answer for the notes.
        approved = [(s, e) for s, e in by_action["approve"] if s is effects[0][0] or self._has_anything(s)]
        chosen = approved or asked or effects[:1]
        for store, effect in chosen:
            self.checkpoint.require(effect, nameable=False)
            if verb == "read" and not approved:
                self.reads_asked.add(store.name)
        return [store for store, _ in chosen], [store.name for store, _ in asked if approved]

    def browsing(self, verb: str, store: Store[Any], **more: str) -> Effect:
        """The effect on a whole store, for the account that the policy is most open to."""
        payload = {"store": store.name, "folder": self.view.confinement(store.name), **more}
        effects = (Effect(effect_name(store.kind, verb), {"account": name, **payload}) for name in store.accounts)
        return min(effects, key=lambda effect: STRICTNESS[self.rules.decide(effect).action])

    def _has_anything(self, store: Store[Any]) -> bool:
        return any(not item.trashed and self.view.sees(item) for item in store.items.by_id.values())

    def rows(self, store: Store[Any]) -> Iterator[Item]:
        """The items that belong in a list, trashed or not."""
        return iter(self.view.select(store.items.by_place(), "list", "approve", "ask"))

    def count_unreadable(self, store: Store[Any]) -> int:
        """Of the notes that a list would name if their text could be checked."""
        items = (msgspec.structs.replace(item, hidden=False) for item in store.unreadable() if not item.trashed)
        return sum(map(self.view.may_name, items))

    # The draft

    def judge(self, plan: Plan[Any], verb: str = "edit") -> None:
        """Raise the effects of a plan's steps."""
        for step in plan.steps:
            for item, effect, decision in effects_of(self.own_view, step, verb):
                self._raise(effect, item, decision)

    def draft(self, plan: Plan[Any], verb: str = "edit", subjects: Iterable[str] | None = None) -> None:
        """The only way for a step to reach the change set, and so the disk."""
        assert self.operation.is_write(self.args), "an operation that writes must take WriteArguments"
        self.judge(plan, verb)
        self.changes.add(plan)
        for subject in [plan.steps[0].id] if subjects is None else subjects:
            self.changes.subjects.setdefault(subject, self.step)
        self._unseen.append(plan)


def attempt(new_call: Callable[[], Call], work: Callable[[Call], T]) -> T:
    """Start afresh whenever something changed under the call, and log the decisions of the last try."""
    deadline, attempts, awaited = time.monotonic() + _PATIENCE_SECONDS, 0, None
    while True:
        call = new_call()
        try:
            if awaited is not None:
                call.locks.take(awaited)
            return work(call)
        except NotegateError as error:
            if step := call.changes.subjects.get(error.subject or ""):
                raise error.at_step(step) from None
            raise
        except Busy as busy:
            awaited = busy.lock
            call.checkpoint.decisions.clear()
        except Outdated:
            if (attempts := attempts + 1) >= _LEAST_ATTEMPTS and time.monotonic() > deadline:
                message = "Another program keeps changing the note. Nothing was written."
                raise NotegateError("conflict", message, "Try again in a moment.") from None
            call.checkpoint.decisions.clear()
        finally:
            call.close()
            call.project.decisions.add(call.checkpoint.decisions)
        time.sleep(0.001 * max(attempts - 1, 0))
