"""The effects that a step amounts to. Every write passes through here."""

from collections.abc import Iterator
from typing import NamedTuple

from notegate._engine.gate.effects import PAYLOAD_KEYS, Effect
from notegate._engine.gate.policy import STRICTNESS, Decision
from notegate._engine.gate.view import View
from notegate._stores.items import Item
from notegate._stores.steps import Step

_GUARDS = ("read", "list", "search", "append", "edit", "delete")


class Raised(NamedTuple):
    item: Item
    effect: Effect
    decision: Decision | None = None  # overrules the policy


def effects_of(view: View, step: Step, verb: str) -> Iterator[Raised]:
    """`verb` is for a step that leaves its subject where it is: `append` if it only adds text.

    It is also what a step that changes nothing raises.
    """
    before, after = (step.item(version) if version else None for version in (step.before, step.after))

    def raised(verb: str, item: Item, decision: Decision | None = None, **more: str) -> Raised:
        return Raised(item, view.effect(verb, item, **more), decision)

    if after and not after.trashed:
        view.require_inside(step.store, after.folder)
    if before is None or (verb == "create" and step.before == step.after):
        yield raised("create", after or step.item(step.latest), folderCreated=str(step.makes_folders).lower())
    elif after is None or (after.trashed and not before.trashed):
        yield raised("delete", before)
    else:
        if before.trashed and not after.trashed:
            arrival = "restore" if view.effect("restore", before).name in PAYLOAD_KEYS else "create"
            yield from (raised(arrival, item) for item in ([before, after] if before.folder else [before]))
        elif step.moves:
            yield from (raised("move", before), raised("move", after))
        if before.folder and (before.folder, before.title) != (after.folder, after.title):
            yield from (raised("move", before, escape) for escape in _escapes(view, before, after))
        # A moved note's own links are repaired too, and that is an edit like any other.
        if step.rewrites or not step.moves:
            yield raised("edit" if step.rewrites and verb != "append" else verb, before)
    if step.latest.private and not (step.before and step.before.private) and not view.rules.caller.owner:
        decision = Decision("ask", "it would hide the note from every agent")
        # A new source has another id when the approved call is made again.
        yield raised("edit", step.item(step.latest), decision, id=step.id if before else "")
    if before and step.loss:  # no policy can approve this; only the owner can
        decision = Decision("ask", "the change cannot be undone in full")
        yield raised("edit", before, decision, loss=step.loss, revision=before.revision)


def _escapes(view: View, before: Item, after: Item) -> Iterator[Decision]:
    """A new place or title must not allow what the old one did not."""
    for verb in _GUARDS:
        if (effect := view.effect(verb, before)).name in PAYLOAD_KEYS:
            now = view.rules.decide(effect)
            if STRICTNESS[now.action] > STRICTNESS[view.verdict(verb, after)]:
                yield Decision(now.action, f"it would escape {now.rule}")
