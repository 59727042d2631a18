"""Planning a draft's renames and merges again, on the vault as it is when the owner looks."""

from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import structs

from notegate._base.errors import NotegateError
from notegate._base.names import is_within
from notegate._engine.changeset import ChangeSet
from notegate._engine.gate.call import Call
from notegate._engine.gate.caller import Caller
from notegate._engine.gate.drafting.renames import plan_everywhere
from notegate._engine.gate.view import View
from notegate._engine.intents import NAMES_IN_TEXT, Intent
from notegate._stores.items import Item, Sees, sees_nothing
from notegate._stores.steps import Plan, Step


def replay(call: Call, changes: ChangeSet, author: Caller) -> None:
    """It reaches no further than the author could. A note that the draft changes in other ways too is left alone."""
    call.stores.follow_owner(changes, author)
    users = Counter(step_id for intent in changes.intents for step_id in (*intent.ids, *intent.repairs))
    for number, intent in enumerate(changes.intents):
        is_merge, is_everywhere = intent.verb == "merge" and not intent.noun, intent.noun in ("tag", "property")
        if not (is_merge or (intent.verb == "rename" and intent.noun in (*NAMES_IN_TEXT, "folder"))):
            continue
        subjects = [] if is_everywhere else intent.ids[: 2 if is_merge else 1]
        if any(users[step_id] > 1 or step_id not in changes.by_id for step_id in subjects):
            continue
        # If it cannot be planned now, its drafted steps say what stands in the way.
        with suppress(NotegateError, KeyError):
            view = View(call.project.rules_for(author), call.stores.all)
            view.narrow(intent.folder or None if is_everywhere else None)
            plan, known, new = _plan(call, view, changes, intent), {*intent.ids, *intent.repairs}, []
            for step in plan.steps:
                drafted = changes.by_id.get(step.id)
                if drafted is None and step.id not in known:
                    new.append(step.id)
                elif not (
                    drafted and step.id in known and users[step.id] == 1 and (is_merge or _differ(drafted, step))
                ):
                    continue
                changes.by_id[step.id] = step
            changes.blobs |= plan.blobs
            users.update(new)
            grown = {"ids": intent.ids + new} if is_everywhere else {"repairs": intent.repairs + new}
            changes.intents[number] = structs.replace(intent, **grown)


def editable_by(call: Call, author: Caller) -> Sees:
    return partial(_may_edit, View(call.project.rules_for(author), call.stores.all))


def _may_edit(view: View, item: Item) -> bool:
    return view.finds(item) and view.verdict("edit", item) != "reject"


def _differ(drafted: Step, now: Step) -> bool:
    return drafted.before != now.before


def _plan(call: Call, view: View, changes: ChangeSet, intent: Intent) -> Plan[Any]:
    vault, sees = call.stores.vault, partial(_may_edit, view)
    if intent.noun in ("tag", "property"):
        return plan_everywhere(vault.reshaper, intent.noun, intent.name, intent.to, sees)[0]
    if intent.noun == "folder":
        folders = sorted(f.path for f in vault.folders() if is_within(f.path, intent.name))
        inside = (e for e in (*vault.items.by_id.values(), *vault.attachments()) if is_within(e.folder, intent.name))
        moved = [e for e in inside if not e.trashed and view.shows("list", e) and view.shows("move", e)]
        if not folders:
            return Plan()
        # Links to what moves are repaired afresh in any case. Only those in a file that the draft lacks are not.
        drafted = {(step.before.place, step.before.content) for step in changes.steps if step.before}
        is_known = all((e.path, e.revision or vault.attached.revision(e.path or "")) in drafted for e in moved)
        plan = vault.reshaper.move_folder(folders, moved, intent.to, sees_nothing if is_known else sees)
        vault.reshaper.follow(plan, sees, sees)
        return plan
    notes = [vault.items.by_id[note_id] for note_id in intent.ids[:2]]
    if any(note.trashed or not sees(note) for note in notes):
        return Plan()
    if intent.noun == "heading":
        return vault.reshaper.rename_heading(notes[0], intent.name, intent.to, sees)
    keep, drop = notes
    if drop.path != changes.by_id[drop.id].versions[0].place:
        return Plan()  # the owner has put it somewhere, and so may want it
    return vault.reshaper.merge(keep, drop, sees, sees)[0]
