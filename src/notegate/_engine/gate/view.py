"""What one caller can see of the stores at one moment."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from msgspec import structs

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, TRASH, clean_folder, fold, is_within, nfc
from notegate._engine.gate.caller import require_nested
from notegate._engine.gate.effects import Effect, effect_on
from notegate._engine.gate.policy import STRICTNESS, Action
from notegate._engine.gate.rules import Rules
from notegate._stores.interface import Store
from notegate._stores.items import Item, Sees, place_of
from notegate._stores.steps import Step

_SAME_IN_A_FOLDER = {"account", "store", "folder", "origin"}


class View:
    """A caller *sees* what its rules let it know of. A call *finds* those of them that are in its `folder` argument.

    Ask it only about stores whose lock is held.
    """

    def __init__(self, rules: Rules, stores: Mapping[str, Store[Any]]) -> None:
        self.rules = rules
        self.in_trash = False  # the `folder` argument names the trash
        self._stores = stores
        self._scope = rules.folders
        self._real_folders: dict[tuple[str, str], str] = {}
        self._verdicts: dict[tuple[str, ...], Action] = {}

    def narrow(self, *arguments: str | None) -> None:
        """To the `folder` argument of the call, and of its step if it is a batch."""
        named = [clean_folder(folder) for folder in arguments if folder is not None]
        folders = [folder for folder in named if fold(folder) != fold(TRASH)]
        self.in_trash, self._scope = len(folders) < len(named), (*self.rules.folders, *folders)
        require_nested(self._scope)

    def confinement(self, store: str) -> str:
        """The folder in which the call finds things, as this store spells it, or "" if there is none."""
        real = (self._real(store, folder) for folder in self._scope)
        return max(real, key=lambda folder: len(folder.strip("/")), default="")

    def _real(self, store: str, folder: str) -> str:
        if (store, folder) not in self._real_folders:
            self._real_folders[store, folder] = self._stores[store].locate_folder(folder).path
        return self._real_folders[store, folder]

    def _is_in(self, limits: tuple[str, ...], store: str, folder: str) -> bool:
        return not limits or all(is_within(nfc(folder), nfc(self._real(store, limit))) for limit in limits)

    def contains(self, store: str, folder: str) -> bool:
        return self._is_in(self._scope, store, folder)

    def require_inside(self, store: str, folder: str, *, of_argument: bool = False) -> None:
        """A change may reach past the `folder` argument, unless that says where something new is to go."""
        if not self._is_in(limits := self._scope if of_argument else self.rules.folders, store, folder):
            hint = f"Stay in {self._real(store, max(limits, key=len))!r} or below it."
            raise NotegateError("rejected", "The destination is outside the folder that confines this call.", hint)

    def sees(self, item: Item) -> bool:
        """False for what must answer exactly as if it did not exist."""
        return self.rules.caller.owner or self._is_seen(item, self.rules.folders)

    def finds(self, item: Item, verb: str | None = None, **more: str) -> bool:
        """With a `verb`: whether it is a row of that list or search."""
        is_seen = self.rules.caller.owner or self._is_seen(item, self._scope)
        return is_seen and (verb is None or self.verdict(verb, item, **more) != "reject")

    def _is_seen(self, item: Item, limits: tuple[str, ...]) -> bool:
        if item.hidden or item.store not in self._stores:
            return False
        if not item.folder or item.strayed:
            # Nobody knows which folder it was trashed from, and it may have been one that a rule protects.
            effects = (effect_on(item.kind, verb) for verb in ("read", "list"))
            by_folder = any("folder" in self.rules.keys_matched(effect) for effect in effects)
            return not by_folder and self._is_in(limits, item.store, ROOT)
        return self._is_in(limits, item.store, item.folder)

    def shows(self, verb: str, item: Item) -> bool:
        return self.sees(item) and self.verdict(verb, item) != "reject"

    def may_name(self, item: Item) -> bool:
        return self.sees(item) and self.verdict("list", item) == "approve"

    def effect(self, verb: str, item: Item, **more: str) -> Effect:
        payload = {"account": item.account, "store": item.store, "folder": item.folder or ROOT, "title": item.title}
        return Effect(effect_on(item.kind, verb), {**payload, "id": item.id, **more})

    def verdict(self, verb: str, item: Item, **more: str) -> Action:
        place = (verb, item.store, item.account, item.folder, item.kind)
        if place in self._verdicts:
            return self._verdicts[place]
        effect = self.effect(verb, item, **more)
        action = self.rules.decide(effect).action
        if _SAME_IN_A_FOLDER.issuperset(self.rules.keys_matched(effect.name)):
            self._verdicts[place] = action
        return action

    def effect_on_store(self, verb: str, store: Store[Any], **more: str) -> Effect:
        """For the account that the policy is most open to."""
        payload = {"store": store.name, "folder": self.confinement(store.name), **more}
        effects = (Effect(effect_on(store.kind, verb), {"account": name, **payload}) for name in store.accounts)
        return min(effects, key=lambda effect: STRICTNESS[self.rules.decide(effect).action])

    def verdict_on_store(self, verb: str, store: Store[Any], **more: str) -> Action:
        return self.rules.decide(self.effect_on_store(verb, store, **more)).action

    def select(self, items: Iterable[Item], verb: str, *actions: Action, **more: str) -> list[Item]:
        """Those that are found and get one of these verdicts. Neighbours in one folder are judged together."""
        chosen: list[Item] = []
        for place, run in groupby(items, place_of):
            group = list(run)
            if self.finds(group[0]):  # which is the same for them all
                action = self.verdict(verb, group[0], **more)
                if (verb, *place[:4]) not in self._verdicts:
                    chosen += [item for item in group if self.verdict(verb, item, **more) in actions]
                elif action in actions:
                    chosen += group
        return chosen

    def rows(self, store: Store[Any]) -> list[Item]:
        """The items that belong in a list, trashed or not."""
        return self.select(store.items.by_place(), "list", "approve", "ask")

    def count_unreadable(self, store: Store[Any]) -> int:
        """Of the notes that a list would name if their text could be checked."""
        items = (structs.replace(item, hidden=False) for item in store.unreadable() if not item.trashed)
        return len(self.select(items, "list", "approve"))

    def sees_step(self, step: Step, sees: Sees | None = None) -> bool:
        """Whether the note is visible now, and was in visible places before and after the step."""
        if self.rules.caller.owner:
            return True
        store, sees = self._stores.get(step.store), sees or self.sees
        item = store.items.by_id.get(step.id) if store else None
        if store is None or (step.has_item and not (item and sees(item))):
            return False
        return all(not store.hides(version) and sees(step.item(version)) for version in step.versions)
