"""For the owner: what one profile can see and change, folder by folder."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, clean_folder, fold, lineage
from notegate._engine.gate.caller import Caller
from notegate._engine.gate.effects import PAYLOAD_KEYS, READING, Effect, effect_on
from notegate._engine.gate.policy import STRICTNESS, Action
from notegate._engine.gate.view import View
from notegate._engine.project import Project
from notegate._stores.interface import Store
from notegate._stores.items import Item
from notegate._stores.steps import Version

Json = dict[str, Any]
_OUTSIDE = ("std::files::import", "std::net::fetch", "std::provider::call")
_VERBS = ("list", "search", "read", "append", "edit", "move", "delete")
_ANY_TITLE = "\2"  # only a pattern that fits every title fits this one


class Access:
    def __init__(self, project: Project, profile: str) -> None:
        self._project = project
        self._view = View(project.rules_for(Caller("mcp", profile)), project.stores)

    def version(self) -> str:
        """Differs whenever the trees would. It is asked every second, so it wakes no application."""
        project = self._project
        state: list[object] = [self._view.rules.profile, project.config.read_only]
        for name in project.quiet_stores():
            with suppress(NotegateError), project.opened(name) as store:
                items = store.items.by_id.values()
                state.append([(e.id, e.title, e.folder, e.hidden, e.locked, e.trashed) for e in items])
                state.append(sorted(folder.path for folder in store.folders()))
        return content_hash(msgspec.json.encode(state))

    def trees(self, named: list[str]) -> Iterator[Json]:
        """One for each account. `named` are the folders that the profile names, such as an inbox yet to be made."""
        for name in self._project.stores:
            try:
                with self._project.opened(name) as store:
                    judge, planned = self._judge(store), set()
                    for path in named if store.kind == "note" else ():
                        with suppress(NotegateError):  # no folder can have that name
                            folder = store.locate_folder(clean_folder(path))
                            planned.add((folder.account, folder.path))
                    trees = [_tree(judge, store, account, planned) for account in store.accounts]
            except NotegateError as error:
                trees = [{"store": name, "account": "", "folders": [], "problem": error.to_json()}]
            yield from trees

    def outside(self) -> Iterator[Json]:
        """What holds for a file, host or model that no rule names, and whether any rule names one."""
        for effect in _OUTSIDE:
            usual = self._view.rules.decide(Effect(effect, {})).action
            varies = bool(set(self._view.rules.keys_matched(effect)) & set(PAYLOAD_KEYS[effect]))
            yield {"kind": effect.split("::")[1], "action": usual, "varies": varies}

    def contents(self, name: str, account: str, folder: str | None, words: list[str]) -> list[tuple[Item, Json]]:
        """Of one folder or of all, with these words in their paths."""
        judged: list[tuple[Item, Json]] = []
        with self._project.opened(name) as store:
            judge = self._judge(store)
            for path, items in _by_folder(store, account).items():
                if folder in (None, path):
                    wanted = [item for item in items if all(word in fold(f"{path}/{item.title}") for word in words)]
                    judged += zip(wanted, judge.notes(account, path, wanted), strict=True)
        return judged

    def _judge(self, store: Store[Any]) -> "_Judge":
        return _Judge(self._view, store, read_only=self._project.config.read_only)


class _Judge:
    def __init__(self, view: View, store: Store[Any], *, read_only: bool) -> None:
        self._view = view
        self._store = store
        self._verbs = [verb for verb in _VERBS if effect_on(store.kind, verb) in PAYLOAD_KEYS]
        self._read_only = read_only
        try:
            store.require_writable()
        except NotegateError:
            self._read_only = True

    def folder(self, account: str, path: str, *, exists: bool = True) -> Json:
        """As for a note in it whose title no rule names."""
        item = self._placeholder(account, path)
        verdict = self._note(item)
        if verdict["can"]:
            can = {**verdict["can"], "create": self._action("create", item, folderCreated=str(not exists).lower())}
            below = self._placeholder(account, f"{path}/{_ANY_TITLE}".lstrip("/"))
            verdict = {"level": _level(can), "can": can}
            if not below.hidden and (action := self._action("create", below, folderCreated="true")) != can["create"]:
                verdict["inNewFolders"] = action
        return verdict

    def notes(self, account: str, path: str, items: list[Item]) -> Iterator[Json]:
        """The notes of one folder get one verdict, unless they are marked or a rule looks at titles or ids."""
        names = (effect_on(self._store.kind, verb) for verb in self._verbs)
        is_by_note = any(key in ("title", "id") for name in names for key in self._view.rules.keys_matched(name))
        usual, verdicts = self._note(self._placeholder(account, path)), dict[object, Json]()
        for item in items:
            kind = item.id if is_by_note else (item.hidden, item.locked)
            if kind not in verdicts:
                verdict = self._note(item)
                verdicts[kind] = {**verdict, "differs": verdict != usual}
            yield verdicts[kind]

    def _placeholder(self, account: str, folder: str) -> Item:
        hidden = self._store.hides(Version(folder, _ANY_TITLE, f"{_ANY_TITLE}.md", ""))
        return Item(self._store.name, account, "", _ANY_TITLE, folder, 0, "", hidden=hidden, kind=self._store.kind)

    def _note(self, item: Item) -> Json:
        if item.hidden or item.locked or not self._view.sees(item):
            return {"level": "private" if item.hidden else "locked" if item.locked else "none", "can": {}}
        can = {verb: self._action(verb, item) for verb in self._verbs}
        if item.kind == "note":  # whether an edit fits tells what the note says
            can["edit"] = max(can["edit"], can["read"], key=STRICTNESS.__getitem__)
        return {"level": _level(can), "can": can}

    def _action(self, verb: str, item: Item, **more: str) -> Action:
        if self._read_only and verb not in READING:
            return "reject"
        action = self._view.verdict(verb, item, **more)
        return "ask" if action == "propose" and not self._store.keeps_drafts else action


def _level(can: dict[str, Action]) -> str:
    writes: set[str] = {action for verb, action in can.items() if verb not in READING}
    if can["read"] == "approve":
        levels = {"approve": "change", "propose": "review", "ask": "propose"}
        return next((level for action, level in levels.items() if action in writes), "read")
    if "approve" in writes:
        return "write"
    if can["read"] == "ask" or writes - {"reject"}:
        return "ask"
    return "none" if can["list"] == can["search"] == "reject" else "titles"


def _by_folder(store: Store[Any], account: str) -> dict[str, list[Item]]:
    held: dict[str, list[Item]] = defaultdict(list)
    for item in store.items.by_id.values():
        if item.account == account and not item.trashed:
            held[item.folder].append(item)
    return held


def _tree(judge: _Judge, store: Store[Any], account: str, planned: set[tuple[str, str]]) -> Json:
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
