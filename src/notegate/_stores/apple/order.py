"""What the script is to do to one note, and what must still be true when it does."""

from typing import Any

from msgspec import structs

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, TRASH, join
from notegate._stores.apple import editing
from notegate._stores.apple.from_html import lines_of_html
from notegate._stores.apple.library import Account, Place, Tree, is_trash_name, path_of
from notegate._stores.apple.mirror import revision_of
from notegate._stores.apple.script import NoteState
from notegate._stores.apple.step import Order
from notegate._stores.apple.to_html import html_of
from notegate._stores.items import Item
from notegate._stores.steps import Version

CLOCK_SLACK = 2


class Subject:
    """A note that is about to be changed. `note` is None for one that an earlier step of the change creates."""

    def __init__(self, before: Version, order: Order, tree: Tree, place: Place, note: NoteState | None) -> None:
        self.order, self.tree, self.place, self.note = order, tree, place, note
        self.before = self.after = placed(before)
        self.lines = lines_of_html(note.html) if note else []

    @classmethod
    def of(cls, item: Item, note: NoteState, tree: Tree, place: Place) -> "Subject":
        version = Version(item.folder, item.title, "", revision_of(note.text), item.trashed)
        expected = {"id": note.id, "folder": note.folder, "title": note.title, "modified": note.modified}
        return cls(version, Order(place.account.id, [_checked(place)], expected), tree, place, note)

    def go_to(self, path: str) -> None:
        """Within its account: between accounts Notes copies a note, and the id is lost."""
        folder = aim(self.order, self.tree, self.place.account, path)
        if self.note and self.order.to and self.order.to["id"] == self.place.id and not self.order.folders:
            self.order.to = None
        self.order.delete = False
        self.after = structs.replace(self.after, folder=folder, trashed=False)

    def go_to_trash(self) -> None:
        if self.note is None:
            raise NotegateError("unsupported", "One batch cannot create and delete an Apple note.", "Leave both out.")
        if "/ICNote/" not in self.note.id or self.note.shared is not False:
            message = f"A shared note, or one in a mail account, may not go to {TRASH}, and would be gone for good."
            raise NotegateError("unsupported", message, "Delete it in Notes, or move it to another folder.")
        if self.tree.could_be_trash(self.place):
            # Deleting from the trash is permanent, so the note goes by way of the default folder.
            aim(self.order, self.tree, self.place.account, ROOT)
        self.order.delete = True
        self.after = structs.replace(self.after, trashed=True)


def shape_of(note: NoteState) -> str:
    """Equal for two bodies that look the same, however Notes has spelt their HTML."""
    return content_hash(html_of(lines_of_html(note.html)).encode())


def aim(order: Order, tree: Tree, account: Account, path: str) -> str:
    """Make a folder the destination, and return its path in its real spelling."""
    place, missing = tree.nearest(account, path)
    if path == ROOT:
        if account.default_folder not in tree.places:
            raise NotegateError("unavailable", "Notes could not say which folder is the default.", "Name a folder.")
        place = tree.places[account.default_folder]
    elif not place.names and is_trash_name(missing[0]):
        raise NotegateError("bad_argument", f"{missing[0]!r} is a name of {TRASH}.", "Choose another folder.")
    if any(name != editing.clean_title(name) for name in missing):
        hint = "Leave out line breaks, and spaces at either end or in a row."
        raise NotegateError("bad_argument", f"{path!r} cannot be a folder's name.", hint)
    order.places = [*order.places, _checked(place)]
    order.to = {"id": place.id, "isAccount": not place.names, "make": missing}
    order.folders = missing
    return path_of(place, missing)


def _checked(place: Place) -> dict[str, Any]:
    return {"id": place.id, "account": place.account.id, "names": place.names}


def placed(version: Version) -> Version:
    """With the address that diffs show, and by which a move is told from an edit."""
    return structs.replace(version, place=join(TRASH if version.trashed else version.folder, version.title))
