"""What only the owner's operations use: language models, and runs that make several changes and can be resumed."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError
from notegate._engine.gate.call import Call
from notegate._engine.gate.effects import Effect
from notegate._engine.gate.history import History
from notegate._engine.runs import Run, Runs
from notegate._stores.items import Item

if TYPE_CHECKING:
    from notegate._engine.providers.client import Model
    from notegate._engine.providers.keys import Keys
    from notegate._engine.providers.profiles import Provider, Providers

T = TypeVar("T")
_MODEL_CALL = "std::provider::call"


class Maintenance:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._project = call.project

    def progress(self, items: list[T], label: str) -> Iterable[T]:
        return self._project.progress(items, label)

    def submit(self, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Make another call as the same caller. It is judged, and if it writes committed, on its own."""
        assert self._call.submit is not None, "a write cannot make other calls"
        self._call.checkpoint.settle()
        with self._call.stores.unlocked():
            return self._call.submit(operation, arguments)

    # Runs

    @cached_property
    def runs(self) -> Runs:
        return Runs(self._project.database)

    def begin_run(self) -> Run:
        """A new one, or the one that the same call left unfinished, even with another provider."""
        call = self._call
        call.checkpoint.settle()
        self._project.require_writer(call.caller)
        arguments = {key: value for key, value in call.checkpoint.arguments.items() if key != "provider"}
        identity = (call.operation.name, call.caller.name, call.rules.folder, arguments)
        return self.runs.open(call.operation.name, content_hash(msgspec.json.encode(identity)))

    def end_run(self) -> None:
        """The run has stopped, and must not go on later with the answers that it had."""
        self._call.checkpoint.use_approvals()

    def write(self, run: Run, operation: str, arguments: dict[str, Any]) -> dict[str, Any]:
        # Noted first, so that the change is found in the journal whenever this process dies.
        key = os.urandom(12).hex()
        self.runs.intend(run, receipt := f"key:{self._call.caller.name}:{key}")
        result = self.submit(operation, {**arguments, "idempotencyKey": key})
        if "changeId" not in result:  # there was nothing to write, or it went into a proposal
            self.runs.forget(receipt)
        return result

    def written(self, run: Run) -> list[tuple[str, str, str]]:
        """What the run has changed that is still in force, oldest first: the change, the operation and the note."""
        journal, rows = self._project.journal, []
        for change in filter(None, map(journal.with_receipt, self.runs.receipts(run))):
            for step in [] if journal.undone_by(change.id) else History(self._call).in_force(change):
                by_step = "create_note" if step.before is None else "move_note" if step.moves else "edit_note"
                rows.append((change.id, by_step if change.title else change.operation, step.id))
        return rows

    def require_writable(self, verb: str, note: Item) -> None:
        """So that no reply is paid for that could not be saved."""
        self._call.stores[note.store].require_writable()
        if self._call.view.verdict(verb, note) == "reject":
            self._call.require(verb, note)

    # Models

    def providers(self) -> list["Provider"]:
        return self._providers().all()

    def provider(self, name: str | None) -> "Provider":
        return self._providers().choose(name)

    def _providers(self) -> "Providers":
        from notegate._engine.providers.profiles import Providers

        return Providers(self._project.folder)

    def _keys(self) -> "Keys":
        from notegate._engine.providers.keys import Keys

        return Keys(self._project.config.project_id)

    def model(self, provider: "Provider", about: Item | None) -> "Model":
        """A model that may be sent notes from the same account as `about`, or no notes at all."""
        from notegate._engine.providers.client import Model

        call = self._call
        if about and call.caller.owner:
            message = "This caller sees hidden notes, so it may not call a model."
            raise NotegateError("rejected", message, "Use `notegate maintain`.")
        origin = {"account": about.account, "store": about.store} if about else {}
        where = {"provider": provider.name, "model": provider.model, "host": provider.host}
        call.checkpoint.require(Effect(_MODEL_CALL, {**origin, **where}), nameable=True)
        call.checkpoint.settle()
        with call.stores.unlocked():  # the keyring may show a dialog
            return Model(provider, self._keys().of(provider))

    def credentials(self) -> tuple["Providers", "Keys"]:
        """No effect covers credentials, so a narrowed caller is kept from them altogether."""
        caller = self._call.caller
        is_narrowed = any((caller.profile, caller.policies, caller.folders, caller.allow, caller.toolsets))
        if is_narrowed or not self._call.rules.may_ever_approve(_MODEL_CALL):
            hint = "Call it without a profile, policy, folder, capability set or toolsets."
            raise NotegateError("rejected", "Only the owner can export or import provider credentials.", hint)
        return self._providers(), self._keys()
