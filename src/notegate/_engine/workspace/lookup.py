"""From what a caller typed to a note or source that the caller may see."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from notegate._base.change import Outdated
from notegate._base.errors import NotegateError, quoted
from notegate._base.names import TRASH
from notegate._engine.call import Call
from notegate._engine.workspace.addresses import addressed, way_to
from notegate._formats.markdown.addresses import address_in
from notegate._stores.interface import Kind
from notegate._stores.items import Item

_MISSING = {"notes": ("note", "search or list_notes"), "sources": ("source", "search or list_sources")}


def _store_names(call: Call, reference: str, kinds: Sequence[Kind]) -> list[str]:
    return [name for kind in kinds for name in call.store_names(kind) if call.stores[name].accepts(reference)]


def candidates(call: Call, reference: str, kinds: Sequence[Kind]) -> Iterator[Item]:
    """All that the reference may mean, visible or not, the best fit first."""
    for name in _store_names(call, reference, kinds):
        yield from call.store(name).find(reference)
    if "notes" in kinds:
        yield from addressed(call, reference, call.view)


def open_item(call: Call, reference: str, verb: str, kinds: Sequence[Kind], *, trashed: bool | None) -> Item:
    if verb in ("move", "delete") and (address := address_in(reference)) and address.subpath:
        message = f"The id names a section, but this would {verb} the whole note."
        raise NotegateError("bad_argument", message, "Leave out the part after #, or use edit_note.")
    item = _visible(call, reference, verb, kinds)
    if item is None:
        # Where a policy shuts a folder, guessing at paths must not tell which of them exist.
        for name in _store_names(call, reference, kinds):
            if (imagined := call.store(name).placeholder(reference)) and _is_shut(call, imagined, verb):
                call.require(verb, imagined)
        noun, way = _MISSING[kinds[0]]
        way = f'list_notes with the folder "{TRASH}"' if trashed else way
        meant = way_to(call, reference) if kinds[0] == "notes" and not trashed else ""
        raise NotegateError("not_found", f"There is no such {noun}.", f"{meant}Find its id with {way}.")
    if item.locked:
        name = quoted(item.title) if call.view.may_name(item) else "The note"
        raise NotegateError("locked", f"{name} is locked with a password.", "Only the owner can remove the lock.")
    # A rejection comes before any other complaint, which could tell something about the note.
    call.require(verb, item)
    if trashed is not None and item.trashed != trashed:
        if trashed:
            raise NotegateError("conflict", f"The note is not in {TRASH}.", "There is nothing to restore.")
        problem = "; deleting it again would be permanent" if verb == "delete" else ""
        raise NotegateError("conflict", f"The note is in {TRASH}{problem}.", "restore_note brings it back.")
    return item


def _visible(call: Call, reference: str, verb: str, kinds: Sequence[Kind]) -> Item | None:
    unseen = None
    for item in candidates(call, reference, kinds):
        if item.unreadable and item.hidden and call.view.shows(verb, structs.replace(item, hidden=False)):
            call.store(item.store).fetch(item)  # only its text tells whether it is private
            raise Outdated
        if not call.view.sees(item):
            unseen = unseen or item
        elif item.trashed or not call.in_trash:
            # Answer not_found for a guessed name here too, or the rejection would reveal that it exists.
            is_guess = reference != item.id and _is_shut(call, item, verb)
            if not is_guess:
                return item
    if unseen:
        rule = ".aiignore or ai: false" if unseen.hidden else "outside the confining folder"
        call.checkpoint.log(call.view.effect(verb, unseen), "hide", rule)
    return None


def _is_shut(call: Call, item: Item, verb: str) -> bool:
    return call.view.sees(item) and call.view.verdict("list", item) == call.view.verdict(verb, item) == "reject"


def current(call: Call, item: Item) -> Item:
    """The store's own item for one that an operation holds, which may be stale or made up."""
    found = call.store(item.store).items.by_id.get(item.id)
    if found is None or not call.own_view.sees(found) or found.locked:
        raise NotegateError("not_found", "It is no longer there.", "Look it up again.")
    return found
