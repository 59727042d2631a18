"""Recognising a write that has been made already, and giving its result again."""

from typing import Any

from notegate._base.errors import NotegateError
from notegate._engine.gate.call import Call
from notegate._engine.writer.journal import Change

APPLYING = "approval-"  # starts the id of a command that the owner applies by approving it


def earlier_result(call: Call, receipts: list[str], fingerprint: str) -> dict[str, Any] | None:
    """The first receipt is the command's own id."""
    for receipt in receipts:
        change, drafted = call.project.journal.with_receipt(receipt), call.project.proposals.receipt(receipt)
        if (found := (change.fingerprint, change.result) if change else drafted) is None:
            continue
        if found[0] != fingerprint:
            message = "That idempotency key or command id was used for a different call."
            raise NotegateError("conflict", message, "Use a new one for each new change.")
        if change and receipt != receipts[0]:
            _require_subjects(call, change)
        return found[1]
    return None


def approved_result(call: Call, key: str, receipts: list[str], fingerprint: str) -> dict[str, Any] | None:
    """If the owner has made this call or change by approving it, its caller's repeat is that same command."""
    project = call.project
    for approval_id, asking in project.approvals.awaited(key):
        receipt = f"command:{APPLYING}{approval_id}"
        change, drafted = project.journal.with_receipt(receipt), project.proposals.receipt(receipt)
        if (result := change.result if change else drafted and drafted[1]) is None:
            continue
        if change and project.journal.undone_by(change.id):
            project.approvals.mark_told(approval_id, asking)  # so it may ask again
            message = "The owner approved this call, and then undid the change."
            raise NotegateError("rejected", message, "Do not repeat it unasked.")
        if change:
            _require_subjects(call, change)
        with project.database.transaction():
            project.approvals.mark_told(approval_id, asking)
            if not change or change.operation == call.operation.name:
                project.proposals.keep_receipts(receipts, fingerprint, result)
                return result
        message = f"The owner approved this as a call of {change.operation}, and it is made: change {change.id}."
        raise NotegateError("conflict", message, "Do not repeat it.")
    return None


def _require_subjects(call: Call, change: Change) -> None:
    for step in change.steps:
        item = call.stores[step.store].items.by_id.get(step.id)
        if step.id in change.subject_ids and item and not call.view.sees(item):
            raise NotegateError("not_found", "The subject of that change is no longer there.", "Do not repeat it.")
