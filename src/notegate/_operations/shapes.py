"""The shapes that several operations share."""

from typing import Annotated, Literal

from msgspec import Meta

from notegate._base.clock import iso
from notegate._base.errors import NotegateError
from notegate._base.names import TRASH
from notegate._engine.operation import Result
from notegate._formats.markdown.addresses import address_in
from notegate._stores.items import Item

StoreName = Literal["vault", "apple"]
Id = Annotated[str, Meta(min_length=1, max_length=4096)]
Name = Annotated[str, Meta(max_length=4096)]
Query = Annotated[str, Meta(min_length=1, max_length=10_000)]


class Note(Result):
    id: str
    title: str
    folder: str
    account: str
    modified: str
    password_protected: bool
    store: str
    path: str | None = None


def section_of(reference: str, section: str | None) -> str | None:
    """The `section` argument, or else the one in an id such as `[[Name#Heading]]`."""
    address = address_in(reference)
    if not (address and address.subpath):
        return section
    if section is not None:
        raise NotegateError("bad_argument", "The id names a section too.", "Name it there or in `section`, not both.")
    return f"[[#{address.subpath}]]"


def shown_folder(item: Item) -> str:
    return TRASH if item.trashed else item.folder


def note_of(item: Item) -> Note:
    folder, modified = shown_folder(item), iso(item.modified)
    return Note(item.id, item.title, folder, item.account, modified, item.locked, item.store, item.path)


def order_of(item: Item) -> tuple[str, ...]:
    return (item.folder.lower(), item.title.lower(), item.id)
