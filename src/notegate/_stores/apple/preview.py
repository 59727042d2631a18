"""Planned steps that the next step builds on. Notes itself knows nothing of them yet."""

from msgspec import structs

from notegate._stores.apple.step import AppleStep
from notegate._stores.items import Item, Items
from notegate._stores.steps import Plan


class Preview:
    def __init__(self, items: Items) -> None:
        self._items = items
        self._real: dict[str, Item | None] = {}
        self.steps: dict[str, AppleStep] = {}  # the latest for each note
        self.blobs: dict[str, bytes] = {}

    def new_id(self) -> str:
        """Stands in for the id that Notes will give a new note."""
        return f"x-coredata://new/{len(self.steps) + 1}"

    def add(self, plan: Plan[AppleStep]) -> None:
        self.blobs |= plan.blobs
        for step in plan.steps:
            real = self._real.setdefault(step.id, self._items.by_id.get(step.id))
            self.steps[step.id] = step
            self._items.put(step.id, structs.replace(step.item(step.latest), modified=real.modified if real else 0))

    def end(self) -> None:
        for note_id, item in self._real.items():
            self._items.put(note_id, item)
        self._real, self.steps, self.blobs = {}, {}, {}
