"""What one profile may do with a note or in a folder, by the gate's own judgement."""

from collections.abc import Iterator
from typing import Any

from notegate._base.errors import NotegateError
from notegate._engine.gate.effects import PAYLOAD_KEYS, READING, effect_name
from notegate._engine.gate.policy import STRICTNESS, Action
from notegate._engine.gate.view import View
from notegate._fronts.console.owner import Json
from notegate._stores.interface import Store
from notegate._stores.items import Item
from notegate._stores.steps import Version

_VERBS = ("list", "search", "read", "append", "edit", "move", "delete")
_ANY_TITLE = "\2"  # only a pattern that fits every title fits this one


class Judge:
    def __init__(self, view: View, store: Store[Any], *, read_only: bool) -> None:
        self._view = view
        self._store = store
        self._verbs = [verb for verb in _VERBS if effect_name(store.kind, verb) in PAYLOAD_KEYS]
        self._read_only = read_only
        try:
            store.require_writable()
        except NotegateError:
            self._read_only = True

    def folder(self, account: str, path: str, *, exists: bool = True) -> Json:
        """As for a note in it whose title no rule names."""
        item = self._imagined(account, path)
        verdict = self._note(item)
        if verdict["can"]:
            can = {**verdict["can"], "create": self._action("create", item, folderCreated=str(not exists).lower())}
            below = self._imagined(account, f"{path}/{_ANY_TITLE}".lstrip("/"))
            verdict = {"level": _level(can), "can": can}
            if not below.hidden and (action := self._action("create", below, folderCreated="true")) != can["create"]:
                verdict["inNewFolders"] = action
        return verdict

    def notes(self, account: str, path: str, items: list[Item]) -> Iterator[Json]:
        """The notes of one folder get one verdict, unless they are marked or a rule looks at titles or ids."""
        names = (effect_name(self._store.kind, verb) for verb in self._verbs)
        is_by_note = any(key in ("title", "id") for name in names for key in self._view.rules.keys_matched(name))
        usual, verdicts = self._note(self._imagined(account, path)), dict[object, Json]()
        for item in items:
            kind = item.id if is_by_note else (item.hidden, item.locked)
            if kind not in verdicts:
                verdict = self._note(item)
                verdicts[kind] = {**verdict, "differs": verdict != usual}
            yield verdicts[kind]

    def _imagined(self, account: str, folder: str) -> Item:
        hidden = self._store.hides(Version(folder, _ANY_TITLE, f"{_ANY_TITLE}.md", ""))
        return Item(self._store.name, account, "", _ANY_TITLE, folder, 0, "", hidden=hidden)

    def _note(self, item: Item) -> Json:
        if item.hidden or item.locked or not self._view.sees(item):
            return {"level": "private" if item.hidden else "locked" if item.locked else "none", "can": {}}
        can = {verb: self._action(verb, item) for verb in self._verbs}
        if can["read"] == "ask":  # whether an edit fits tells what the note says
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
