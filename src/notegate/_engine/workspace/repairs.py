"""Which links a move repairs for this caller. That a note links to another is part of its content."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from msgspec import structs

from notegate._base.errors import NotegateError, listing, quoted
from notegate._engine.call import Call
from notegate._engine.workspace.files import as_file
from notegate._stores.entries import Entry
from notegate._stores.steps import Plan

_NAMED = 10


class Repaired(NamedTuple):
    """The counts and names are of what the caller may read."""

    repaired: int
    broken: int  # notes whose links were left as they were
    stale_files: list[str]  # bases and canvases that keep the old name
    unchecked: int  # notes that cannot be read just now, and so may keep it too

    def warning(self) -> str | None:
        warnings = []
        if self.stale_files:
            warnings.append(f"The owner must change the old name in: {listing(self.stale_files, _NAMED)}.")
        if self.unchecked:
            warnings.append(f"{self.unchecked} notes cannot be read now, so their links are unchecked.")
        return " ".join(warnings) or None


def settle_repairs(
    call: Call, plan: Plan[Any], store: str, subjects: Collection[str], *, accept_broken_links: bool
) -> Repaired:
    """Keep the repairs that the caller may make. Raises if a note that may be read would be left broken."""
    leave_unreadable(call, plan)
    refused = without_repairs(plan, lambda entry: call.own_view.verdict("edit", entry) == "reject")
    broken = sorted({entry.id: entry for entry in (*refused, *plan.unrepaired)}.values(), key=lambda e: e.path or "")
    plan.owner_notices += [f"{entry.path}: its links were not repaired" for entry in broken]
    broken = [entry for entry in broken if call.own_view.sees(entry) and call.may_read(entry)]
    if broken and not accept_broken_links:
        message = f"The change would break links that may not, or cannot, be repaired{names_of(call, broken)}."
        raise NotegateError("rejected", message, "Pass `acceptBrokenLinks` to make it anyway.")
    repaired = sum(call.may_read(step.entry(step.latest)) for step in plan.steps if step.id not in subjects)
    stale_files = sorted({file.path or "" for file in plan.stale_files if call.may_read(as_file(file))})
    return Repaired(repaired, len(broken), stale_files, call.count_unreadable(call.store(store)))


def names_of(call: Call, notes: list[Entry]) -> str:
    """For the end of a sentence."""
    titles = ", ".join([quoted(entry.title) for entry in notes if call.own_view.may_name(entry)][:_NAMED])
    return f": {titles}" if titles else ""


def may_repair(call: Call, entry: Entry) -> bool:
    """False for a note that a move must treat as hidden."""
    view = call.own_view
    return view.sees(entry) and any(view.verdict(verb, entry) != "reject" for verb in ("list", "read", "edit"))


def leave_unreadable(call: Call, plan: Plan[Any]) -> None:
    """Drop each repair whose refusal or question would reveal a link that the caller may not read. Tell the owner."""
    asks_anyway = call.checkpoint.has_questions or call.caller.assume_yes

    def would_tell(entry: Entry) -> bool:
        verdict = call.own_view.verdict("edit", entry)
        return not call.may_read(entry) and (verdict == "reject" or (verdict == "ask" and not asks_anyway))

    plan.owner_notices += [f"{entry.path}: its links were not repaired" for entry in without_repairs(plan, would_tell)]


def without_repairs(plan: Plan[Any], is_left: Callable[[Entry], bool]) -> list[Entry]:
    """Take the repairs to some notes out of the plan, and return those notes."""
    left, steps = [], []
    for step in plan.steps:
        if not (step.is_repair and is_left(entry := step.entry(step.before))):
            steps.append(step)
            continue
        left.append(entry)
        if step.moves or not steps:
            steps.append(structs.replace(step, after=structs.replace(step.after, content=step.before.content)))
    plan.steps = steps
    return left
