"""Recognising a write that has been made already, and giving its result again."""

from typing import Any

from notegate._base.errors import NotegateError
from notegate._engine.gate.call import Call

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
        is_approval = receipt != receipts[0] and receipt.startswith(f"command:{APPLYING}")
        if change and is_approval and call.project.journal.undone_by(change.id):
            message = "The owner approved this call, and then undid the change."
            raise NotegateError("rejected", message, "Do not repeat it unasked.")
        for step in change.steps if change and receipt != receipts[0] else ():
            item = call.stores[step.store].items.by_id.get(step.id)
            if change and step.id in change.subject_ids and item and not call.view.sees(item):
                raise NotegateError("not_found", "The subject of that change is no longer there.", "Do not repeat it.")
        return found[1]
    return None
