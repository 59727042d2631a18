"""Which links a move repairs for this caller. That a note links to another is part of its content."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from msgspec import structs

from notegate._base.errors import NotegateError, listing, quoted
from notegate._engine.call import Call
from notegate._engine.workspace.files import as_file
from notegate._stores.items import Item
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
    refused = without_repairs(plan, lambda item: call.own_view.verdict("edit", item) == "reject")
    broken = sorted({item.id: item for item in (*refused, *plan.unrepaired)}.values(), key=lambda e: e.path or "")
    plan.owner_notices += [f"{item.path}: its links were not repaired" for item in broken]
    broken = [item for item in broken if call.own_view.sees(item) and call.may_read(item)]
    if broken and not accept_broken_links:
        message = f"The change would break links that may not, or cannot, be repaired{names_of(call, broken)}."
        raise NotegateError("rejected", message, "Pass `acceptBrokenLinks` to make it anyway.")
    repaired = sum(call.may_read(step.item(step.latest)) for step in plan.steps if step.id not in subjects)
    stale_files = sorted({file.path or "" for file in plan.stale_files if call.may_read(as_file(file))})
    return Repaired(repaired, len(broken), stale_files, call.count_unreadable(call.store(store)))


def names_of(call: Call, notes: list[Item]) -> str:
    """For the end of a sentence."""
    titles = ", ".join([quoted(item.title) for item in notes if call.own_view.may_name(item)][:_NAMED])
    return f": {titles}" if titles else ""


def may_repair(call: Call, item: Item) -> bool:
    """False for a note that a move must treat as hidden."""
    view = call.own_view
    return view.sees(item) and any(view.verdict(verb, item) != "reject" for verb in ("list", "read", "edit"))


def leave_unreadable(call: Call, plan: Plan[Any]) -> None:
    """Drop each repair whose refusal or question would reveal a link that the caller may not read. Tell the owner."""
    asks_anyway = call.checkpoint.has_questions or call.caller.assume_yes

    def would_tell(item: Item) -> bool:
        verdict = call.own_view.verdict("edit", item)
        return not call.may_read(item) and (verdict == "reject" or (verdict == "ask" and not asks_anyway))

    plan.owner_notices += [f"{item.path}: its links were not repaired" for item in without_repairs(plan, would_tell)]


def without_repairs(plan: Plan[Any], is_left: Callable[[Item], bool]) -> list[Item]:
    """Take the repairs to some notes out of the plan, and return those notes."""
    left, steps = [], []
    for step in plan.steps:
        if not (step.is_repair and is_left(item := step.item(step.before))):
            steps.append(step)
            continue
        left.append(item)
        if step.moves or not steps:
            steps.append(structs.replace(step, after=structs.replace(step.after, content=step.before.content)))
    plan.steps = steps
    return left
