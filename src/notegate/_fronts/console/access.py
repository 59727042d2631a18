"""What one profile can see and change, folder by folder."""

from collections import defaultdict
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, clean_folder, fold, lineage
from notegate._engine.gate.caller import Caller
from notegate._engine.gate.effects import PAYLOAD_KEYS, Effect
from notegate._engine.gate.view import View
from notegate._fronts.console.abilities import Judge
from notegate._fronts.console.always import permissions_in
from notegate._fronts.console.owner import Input, Json, Owner
from notegate._fronts.console.settings import named_folders, settings_of
from notegate._stores.interface import Store
from notegate._stores.items import Item

_PAGE = 200
_OUTSIDE = ("std::files::import", "std::net::fetch", "std::provider::call")


class OfProfile(Input):
    profile: str


def version(owner: Owner, given: OfProfile) -> Json:
    """Differs whenever the overview would. It is asked every second, so it wakes no application."""
    project = owner.project
    state: list[object] = [project.profiles.get(given.profile), project.config.read_only]
    for name in project.quiet_stores():
        with suppress(NotegateError), owner.opened(name) as store:
            items = store.items.by_id.values()
            state.append([(e.id, e.title, e.folder, e.hidden, e.locked, e.trashed) for e in items])
            state.append(sorted(folder.path for folder in store.folders()))
    return {"version": content_hash(msgspec.json.encode(state))}


def overview(owner: Owner, given: OfProfile) -> Json:
    trees: list[Json] = []
    current, view = version(owner, given), _view(owner, given.profile)
    for name in owner.project.stores:
        try:
            with owner.opened(name) as store:
                judge = Judge(view, store, read_only=owner.project.config.read_only)
                planned = _planned_folders(view, store)
                trees += [_tree(judge, store, account, planned) for account in store.accounts]
        except NotegateError as error:
            trees.append({"store": name, "account": "", "folders": [], "problem": error.to_json()})
    return {
        **current,
        "trees": trees,
        "settings": settings_of(view.rules.profile),
        "permissions": permissions_in(view.rules.profile),
        "outside": [_outside(view, name) for name in _OUTSIDE],
    }


def _outside(view: View, effect: str) -> Json:
    """What holds for a file, host or model that no rule names, and whether any rule names one."""
    usual = view.rules.decide(Effect(effect, {})).action
    varies = bool(set(view.rules.keys_matched(effect)) & set(PAYLOAD_KEYS[effect]))
    return {"kind": effect.split("::")[1], "action": usual, "varies": varies}


def _view(owner: Owner, profile: str) -> View:
    return View(owner.project.rules_for(Caller("mcp", profile)), owner.project.stores)


def _planned_folders(view: View, store: Store[Any]) -> set[tuple[str, str]]:
    """By account, those that the profile names, such as an inbox that the first write will make."""
    found = set()
    for path in named_folders(view.rules.profile) if store.kind == "notes" else ():
        with suppress(NotegateError):  # no folder can have that name
            folder = store.locate_folder(clean_folder(path))
            found.add((folder.account, folder.path))
    return found


def _by_folder(store: Store[Any], account: str) -> dict[str, list[Item]]:
    held: dict[str, list[Item]] = defaultdict(list)
    for item in store.items.by_id.values():
        if item.account == account and not item.trashed:
            held[item.folder].append(item)
    return held


def _tree(judge: Judge, store: Store[Any], account: str, planned: set[tuple[str, str]]) -> Json:
    held = _by_folder(store, account)
    listed = [folder.path for folder in store.folders() if folder.account == account]
    real = {above for path in {ROOT, *held, *listed} for above in lineage(path)}
    paths = real | {above for owner, path in planned if owner == account for above in lineage(path)}
    folders = [
        {
            "path": path,
            "exists": path in real,
            "count": len(held[path]),
            "differing": sum(verdict["differs"] for verdict in judge.notes(account, path, held[path])),
            **judge.folder(account, path, exists=path in real),
        }
        for path in sorted(paths, key=lambda path: fold(path).split("/"))
    ]
    return {"store": store.name, "account": account, "folders": folders}


class InFolder(OfProfile):
    store: str
    account: str
    folder: str | None = None  # None is every folder
    words: str = ""
    start: Annotated[int, Meta(ge=0)] = 0


def folder_contents(owner: Owner, given: InFolder) -> Json:
    """Those that differ from their folder come first, since they are what the owner is looking for."""
    words, judged = fold(given.words).split(), list[tuple[Item, Json]]()
    with owner.opened(given.store) as store:
        judge = Judge(_view(owner, given.profile), store, read_only=owner.project.config.read_only)
        for path, entries in _by_folder(store, given.account).items():
            if given.folder in (None, path):
                wanted = [item for item in entries if all(word in fold(f"{path}/{item.title}") for word in words)]
                judged += zip(wanted, judge.notes(given.account, path, wanted), strict=True)
    judged.sort(key=lambda pair: (not pair[1]["differs"], fold(pair[0].title), pair[0].id))
    page = judged[given.start : given.start + _PAGE]
    items = [{"id": item.id, "title": item.title, "folder": item.folder, **verdict} for item, verdict in page]
    return {"items": items, "total": len(judged)}
