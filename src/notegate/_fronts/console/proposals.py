"""A proposal, as the owner reviews it."""

from typing import Annotated

from msgspec import Meta

from notegate._base.errors import NotegateError
from notegate._base.merge import unified_diff
from notegate._fronts.console.diffs import LONGEST_DIFF, place_name, rows_of
from notegate._fronts.console.owner import ById, Json, Owner
from notegate._stores.steps import Step, Version


def proposal(owner: Owner, given: ById) -> Json:
    review = owner.dispatcher.review(given.id)
    groups = [
        {
            "conflict": group.conflict,
            "warnings": words,
            "files": [_file(owner, step, review.blobs) for step in group.steps],
        }
        for group, words in zip(review.groups, review.warnings, strict=True)
    ]
    return {"proposal": review.proposal, "groups": groups}


def _file(owner: Owner, step: Step, blobs: dict[str, bytes]) -> Json:
    kind = _kind(step)
    # The diff of a deleted note says only where it goes, but the owner must see what goes.
    is_trashed_note = kind == "deleted" and step.has_item and step.store != "sources"
    diff = unified_diff(_text(owner, step, blobs), b"", "", "") if is_trashed_note else step.diff(blobs.__getitem__)
    rows = [row for row in rows_of(diff) if row.sign not in ("file", "move")]
    shown = step.before if kind == "deleted" and step.before else step.latest
    return {
        "id": step.id,
        "kind": kind,
        "name": _name(step, shown),
        "from": _name(step, step.before) if kind == "moved" and step.before else None,
        "view": ("source" if step.store == "sources" else "note") if step.has_item and step.before else None,
        "added": sum(row.sign == "+" for row in rows),
        "removed": sum(row.sign == "-" for row in rows),
        "diff": rows,
        "isCut": len(diff) > LONGEST_DIFF,
    }


def _text(owner: Owner, step: Step, blobs: dict[str, bytes]) -> bytes:
    """A proposal need not hold the text of a note that it does not rewrite."""
    if (kept := blobs.get(step.versions[0].content)) is not None:
        return kept
    try:
        return str(owner.call("read_note", id=step.id)["body"]).encode()
    except NotegateError as error:
        return f"({error.message})".encode()


def _kind(step: Step) -> str:
    before, after = step.before, step.after
    if before is None:
        return "created"
    if after is None or after.trashed != before.trashed:
        return "restored" if after and before.trashed else "deleted"
    return "moved" if step.moves else "repaired" if step.is_repair else "edited"


def _name(step: Step, version: Version) -> str:
    if step.store == "vault" or not step.has_item:
        return place_name(version.place)
    return f"{version.folder}/{version.title}".lstrip("/")


class Accept(ById):
    updated_at: float  # of the proposal as it was shown
    only: Annotated[list[str], Meta(min_length=1)] | None = None


def accept(owner: Owner, given: Accept) -> Json:
    return owner.dispatcher.accept(given.id, given.only, updated_at=given.updated_at)


class Reject(ById):
    reason: str


def reject(owner: Owner, given: Reject) -> Json:
    owner.dispatcher.reject(given.id, given.reason)
    return {}
