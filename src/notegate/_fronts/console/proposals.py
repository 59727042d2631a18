"""A proposal, as the owner reviews it."""

from typing import Annotated

from msgspec import Meta

from notegate._engine.proposals.hunk import Hunk
from notegate._engine.proposals.review import Review
from notegate._fronts.console.diffs import LONGEST_DIFF, place_name, rows_of
from notegate._fronts.console.owner import ById, Json, Owner
from notegate._fronts.console.wording import phrase_of_intent
from notegate._stores.steps import Step, Version


def proposal(owner: Owner, given: ById) -> Json:
    review = owner.dispatcher.review(given.id)
    earlier = any(one.proposal_id == given.id for one in owner.project.proposals.decisions(review.proposal.profile))
    return {"proposal": review.proposal, **hunks_by_intent(review), "isPartlyAccepted": earlier}


def hunks_by_intent(review: Review) -> Json:
    groups = [
        {"phrase": phrase_of_intent(intent), "title": intent.title, "hunks": list(map(_hunk, hunks))}
        for intent, hunks in review.groups
    ]
    return {"groups": groups, "notices": review.notices}


def _hunk(hunk: Hunk) -> Json:
    step, rows = hunk.step, [row for row in rows_of(hunk.diff) if row.sign not in ("file", "move")]
    return {
        "id": hunk.id,
        "file": step.id,
        "kind": hunk.kind,
        "name": hunk.path if hunk.edit else _name(step, step.versions[0] if hunk.kind == "deleted" else step.latest),
        "from": _name(step, step.versions[0]) if hunk.kind == "moved" else None,
        "view": ("source" if step.store == "sources" else "note") if step.has_item and step.before else None,
        "added": sum(row.sign == "+" for row in rows),
        "removed": sum(row.sign == "-" for row in rows),
        "diff": rows,
        "isCut": len(hunk.diff) > LONGEST_DIFF,
        "text": hunk.new.decode(errors="replace").strip("\r\n") if hunk.can_be_reworded else None,
        "conflict": hunk.conflict,
        "warnings": hunk.warnings,
        "needs": {other.id: why for other, why in hunk.needs.items() if not other.is_void},
    }


def _name(step: Step, version: Version) -> str:
    if step.store == "vault" or not step.has_item:
        return place_name(version.place)
    return f"{version.folder}/{version.title}".lstrip("/")


class Reject(ById):
    updated_at: float | None = None  # of the proposal as it was shown
    reason: str = ""


class Accept(Reject, kw_only=True):
    hunks: Annotated[list[str], Meta(min_length=1)]
    reword: dict[str, str] = {}


def accept(owner: Owner, given: Accept) -> Json:
    choices = {"hunks": given.hunks, "reword": given.reword, "reason": given.reason, "updatedAt": given.updated_at}
    return owner.dispatcher.accept(given.id, "console", **choices)


def reject(owner: Owner, given: Reject) -> Json:
    owner.dispatcher.reject(given.id, reason=given.reason, updatedAt=given.updated_at)
    return {}
