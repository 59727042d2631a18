"""What one caller can see of the stores at one moment."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, is_within, nfc
from notegate._engine.gate.effects import Effect, effect_name, file_effect
from notegate._engine.gate.policy import Action
from notegate._engine.gate.rules import Rules
from notegate._stores.interface import Store
from notegate._stores.items import Item, place_of
from notegate._stores.steps import Step

_SAME_IN_A_FOLDER = {"account", "store", "folder", "origin"}


class View:
    """Ask it only about stores whose lock is held."""

    def __init__(self, rules: Rules, stores: Mapping[str, Store[Any]], folders: Iterable[str] = ()) -> None:
        """`folders` confine further, for one call."""
        self.rules = rules
        self._stores = stores
        self._folders = (*rules.folders, *folders)
        self._real_folders: dict[str, list[str]] = {}
        self._verdicts: dict[tuple[str, str, str, str, bool], Action] = {}

    def confinement(self, store: str) -> str:
        """The confining folder as this store spells it, or "" if there is none."""
        return max(self._confining(store), key=lambda folder: len(folder.strip("/")), default="")

    def _confining(self, store: str) -> list[str]:
        if store not in self._real_folders:
            self._real_folders[store] = [self._stores[store].locate_folder(folder).path for folder in self._folders]
        return self._real_folders[store]

    def contains(self, store: str, folder: str) -> bool:
        return not self._folders or all(is_within(nfc(folder), nfc(limit)) for limit in self._confining(store))

    def require_inside(self, store: str, folder: str) -> None:
        if not self.contains(store, folder):
            hint = f"Stay in {self.confinement(store)!r} or below it."
            raise NotegateError("rejected", "The destination is outside the folder that confines this call.", hint)

    def sees(self, item: Item) -> bool:
        """False for what must answer exactly as if it did not exist."""
        if self.rules.caller.owner:
            return True
        if item.hidden or item.store not in self._stores:
            return False
        if not item.folder or item.strayed:
            # Nobody knows which folder it was trashed from, and it may have been one that a rule protects.
            effects = (self.effect(verb, item).name for verb in ("read", "list"))
            by_folder = any("folder" in self.rules.keys_matched(effect) for effect in effects)
            return not by_folder and self.contains(item.store, ROOT)
        return self.contains(item.store, item.folder)

    def effect(self, verb: str, item: Item, **more: str) -> Effect:
        folder = item.folder or ROOT
        payload = {"account": item.account, "store": item.store, "folder": folder, "title": item.title}
        name = file_effect(verb) if item.is_file else effect_name(self._stores[item.store].kind, verb)
        return Effect(name, {**payload, "id": item.id, **more})

    def verdict(self, verb: str, item: Item, **more: str) -> Action:
        place = (verb, item.store, item.account, item.folder, item.is_file)
        if place in self._verdicts:
            return self._verdicts[place]
        effect = self.effect(verb, item, **more)
        action = self.rules.decide(effect).action
        if _SAME_IN_A_FOLDER.issuperset(self.rules.keys_matched(effect.name)):
            self._verdicts[place] = action
        return action

    def shows(self, verb: str, item: Item, **more: str) -> bool:
        """Whether a row belongs in a list or search."""
        return self.sees(item) and self.verdict(verb, item, **more) != "reject"

    def select(self, items: Iterable[Item], verb: str, *actions: Action) -> list[Item]:
        """Those that are seen and get one of these verdicts. Neighbours in one folder are judged together."""
        chosen: list[Item] = []
        for place, run in groupby(items, place_of):
            group = list(run)
            if self.sees(group[0]):  # which is the same for them all
                action = self.verdict(verb, group[0])
                if (verb, *place[:4]) not in self._verdicts:
                    chosen += [item for item in group if self.verdict(verb, item) in actions]
                elif action in actions:
                    chosen += group
        return chosen

    def may_name(self, item: Item) -> bool:
        return self.sees(item) and self.verdict("list", item) == "approve"

    def sees_step(self, step: Step) -> bool:
        """Whether the note is visible now, and was in visible places before and after the step."""
        if self.rules.caller.owner:
            return True
        store = self._stores.get(step.store)
        item = store.items.by_id.get(step.id) if store else None
        if store is None or (step.has_item and not (item and self.sees(item))):
            return False
        return all(not store.hides(version) and self.sees(step.item(version)) for version in step.versions)
