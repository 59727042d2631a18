"""A store of notes that is nothing but a dict. It shows how little a new store needs."""

from typing import ClassVar

from msgspec import structs

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError
from notegate._base.merge import merge
from notegate._base.names import ROOT, join, lineage
from notegate._formats.markdown.parsing import parse_note
from notegate._formats.markdown.plain import plain_text
from notegate._stores.interface import Content, NoteStore
from notegate._stores.items import Items, StoreFolder
from notegate._stores.steps import Plan, Step, Version

ACCOUNT = "here"


class MemoryStep(Step, frozen=True, tag="memory"):
    store: ClassVar[str] = "memory"


class MemoryStore(NoteStore[MemoryStep]):
    name = "memory"

    def __init__(self, opening):
        super().__init__(Items(), [ACCOUNT], opening)
        self._texts = {}  # by hash
        self._real = {}  # the items that a preview has replaced

    def refresh(self):
        pass

    def close(self):
        pass

    def hides(self, version):
        return False

    def find(self, reference):
        return filter(None, [self.items.by_id.get(reference)])

    def folders(self):
        homes = {above for item in self.items.by_id.values() for above in lineage(item.folder)}
        return [StoreFolder(path, ACCOUNT, path) for path in sorted({ROOT, *homes})]

    def locate_folder(self, path):
        return StoreFolder(path, ACCOUNT, path, any(folder.path == path for folder in self.folders()))

    def parse(self, item):
        return parse_note(item.title, self.masked(item, self._texts[item.revision]))

    def read(self, item, section, format, *, as_is=False):
        note = self.masked(item, self._texts[item.revision], as_is=as_is)
        return Content(plain_text(note.text) if format == "text" else note.text.decode(), note.revision)

    def plan_create(self, folder, title, body):
        plan = Plan()
        after = Version(folder.path, title, join(folder.path, title), plan.keep(body.encode()))
        plan.steps.append(MemoryStep(ACCOUNT, f"m{len(self.items.by_id)}", None, after))
        return plan

    def plan_edit(self, item, edit, revision, *, as_is=False):
        note = self.masked(item, self._texts[item.revision], as_is=as_is)
        if revision not in (None, note.revision):
            raise NotegateError("conflict", "The note has changed since that revision.", "Read it again.")
        return self._add(Plan(), item, note.edited(edit)[0].data)

    def plan_move(self, item, folder, title, sees):
        return self._add(Plan(), item, folder=folder.path, title=title or item.title)

    def plan_delete(self, item):
        return self._add(Plan(), item, trashed=True)

    def plan_restore(self, item):
        return self._add(Plan(), item, trashed=False)

    def plan_undo(self, steps, left_out, blobs, sees):
        plan = Plan()
        for step in steps:
            item, was = self.items.by_id[step.id], step.before or structs.replace(step.after, trashed=True)
            text = merge(*(self._texts[key] for key in (step.after.content, item.revision, was.content)))
            self._add(plan, item, text, folder=was.folder, title=was.title, trashed=was.trashed)
        return plan

    def _add(self, plan, item, text=None, **changes):
        old = self._texts[item.revision]
        before = Version(item.folder, item.title, join(item.folder, item.title), plan.keep(old), item.trashed)
        after = structs.replace(before, content=plan.keep(old if text is None else text), **changes)
        after = structs.replace(after, place=join(after.folder, after.title))
        plan.steps.append(MemoryStep(ACCOUNT, item.id, before, after))
        return plan

    def record(self, steps, blobs):
        for step in steps:
            text = blobs(step.after.content)
            self._texts[content_hash(text)] = text
            self.items.put(step.id, step.item(step.after))

    def preview(self, plan):
        for step in plan.steps:
            self._real.setdefault(step.id, self.items.by_id.get(step.id))
        self.record(plan.steps, plan.blobs.__getitem__)

    def end_preview(self):
        while self._real:
            self.items.put(*self._real.popitem())
