"""From what a caller typed, such as an id, a wikilink or a day, to something that the caller may see."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import structs

from notegate._base.change import Outdated
from notegate._base.errors import NotegateError, quoted
from notegate._base.names import TRASH, clean_folder, fold, is_within, leaf, normalized
from notegate._engine.gate.call import Call
from notegate._engine.gate.reading.listing import facts_of
from notegate._engine.gate.reading.periodic import PeriodicNote
from notegate._formats.markdown.addresses import Address, address_in
from notegate._formats.markdown.frontmatter import text_values
from notegate._formats.markdown.resolver import Resolver, link_name
from notegate._formats.periods import period_in
from notegate._stores.items import Item, Kind, Sees, StoreFolder

_MISSING = {"note": "search or list_notes", "source": "search or list_sources"}
VAULT = "vault"
_OBSIDIAN_ID = re.compile(r"[0-9a-f]{16}")
_OTHER_FILE = re.compile(r"\.(png|jpe?g|gif|webp|svg|bmp|avif|pdf|canvas|base|txt|csv|json|html|mp[34]|m4a)\Z", re.I)
_SUGGESTED = 8
_LEAST_LIKENESS = 85


def _store_names(call: Call, reference: str, kinds: Sequence[Kind]) -> list[str]:
    return [name for kind in kinds for name in call.stores.names(kind) if call.stores.all[name].accepts(reference)]


def candidates(call: Call, reference: str, kinds: Sequence[Kind]) -> Iterator[Item]:
    """All that the reference may mean, visible or not, the best fit first."""
    for name in _store_names(call, reference, kinds):
        yield from call.stores[name].find(reference)
    if "note" in kinds:
        yield from addressed(call, reference, call.view.finds)


def open_item(call: Call, reference: str, verb: str, kinds: Sequence[Kind], *, trashed: bool | None) -> Item:
    if verb in ("move", "delete") and (address := address_in(reference)) and address.subpath:
        message = f"The id names a section, but this would {verb} the whole note."
        raise NotegateError("bad_argument", message, "Leave out the part after #, or use edit_note.")
    item = _visible(call, reference, verb, kinds)
    if item is None and verb == "read" and kinds[0] == "note":
        item = _called(call, reference)
    if item is None:
        # Where a policy shuts a folder, guessing at paths must not tell which of them exist.
        for name in _store_names(call, reference, kinds):
            if (placeholder := call.stores[name].placeholder(reference)) and _is_shut(call, placeholder, verb):
                call.require(verb, placeholder)
        noun, way = kinds[0], _MISSING[kinds[0]]
        way = f'list_notes with the folder "{TRASH}"' if trashed else way
        meant = way_to(call, reference) if kinds[0] == "note" and not trashed else ""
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
        if item.unreadable and item.hidden and call.view.finds(structs.replace(item, hidden=False), verb):
            call.stores[item.store].fetch(item)  # only its text tells whether it is private
            raise Outdated
        if not call.view.finds(item):
            unseen = unseen or item
        elif item.trashed or not call.view.in_trash:
            # Answer not_found for a guessed name here too, or the rejection would reveal that it exists.
            is_guess = reference != item.id and _is_shut(call, item, verb)
            if not is_guess:
                return item
    if unseen:
        rule = ".aiignore or ai: false" if unseen.hidden else "outside the confining folder"
        call.checkpoint.log(call.view.effect(verb, unseen), "hide", rule)
    return None


def _called(call: Call, name: str) -> Item | None:
    """The one note with this title, or else with this alias. Only reading takes such a name, as it may be mistaken."""
    notes, wanted = _nameable_notes(call), fold(name.strip())
    called = [item for item in notes if fold(item.title) == wanted.removesuffix(".md")]
    if not called and "/" not in name:
        facts = facts_of(call, [item for item in notes if item.store == VAULT])
        aliases = {key: text_values(one.properties, "aliases", "alias") for key, one in facts.items() if one.properties}
        called = [item for item in notes if wanted in map(fold, aliases.get(item.id, ()))]
    return called[0] if len(called) == 1 else None


def _nameable_notes(call: Call) -> list[Item]:
    """Of the vault, and of the stores that the call has used already: another might start an application."""
    stores = (call.stores[name] for name in call.stores.names("note") if name == VAULT or name in call.stores.touched)
    listed = (item for store in stores for item in call.view.select(store.items.by_place(), "list", "approve"))
    return [item for item in listed if not item.trashed]


def _is_shut(call: Call, item: Item, verb: str) -> bool:
    return call.view.finds(item) and call.view.verdict("list", item) == call.view.verdict(verb, item) == "reject"


def current(call: Call, item: Item) -> Item:
    """The store's own item for one that an operation holds, which may be stale or made up."""
    found = call.stores[item.store].items.by_id.get(item.id)
    if found is None or not call.view.sees(found) or found.locked:
        raise NotegateError("not_found", "It is no longer there.", "Look it up again.")
    return found


def addressed(call: Call, reference: str, sees: Sees) -> list[Item]:
    if VAULT not in call.stores:
        return []
    if period := period_in(reference):
        return PeriodicNote(call, period).find()
    address = address_in(reference)
    return linked(call, _target(call, address), sees) if address else []


def _target(call: Call, address: Address) -> str:
    """Empty if the address is of another vault."""
    root = call.stores.vault.files.root
    if address.is_on_disk:
        path = Path(address.target)
        return "/" + path.relative_to(root).as_posix() if path.is_relative_to(root) else ""
    is_ours = fold(address.vault) in ("", fold(root.name)) or _OBSIDIAN_ID.fullmatch(address.vault)
    return address.target if is_ours else ""


def linked(call: Call, target: str, sees: Sees) -> list[Item]:
    """What a link at the top of the vault would lead to, if only what the caller may list existed."""
    notes = namesakes(call, leaf(target), sees)
    path = Resolver(notes).resolve(target, "") if target else None
    return [notes[path]] if path else []


def namesakes(call: Call, name: str, sees: Sees) -> dict[str, Item]:
    """By path, the notes that the caller may list and that a link with this name could mean."""
    bearers = (item for item in call.stores.vault.named(link_name(name)) if item.kind == "note")
    return {item.path or "": item for item in bearers if sees(item) and call.view.verdict("list", item) != "reject"}


def way_to(call: Call, reference: str) -> str:
    """A hint for a reference that finds no note, or nothing. It names only notes that the caller may list."""
    if VAULT in call.stores and period_in(reference):
        return "append_to_note makes a period's note. "
    address = address_in(reference)
    name = leaf((address.target if address else reference).replace("\\", "/"))
    if _OTHER_FILE.search(name):
        return "A file that is no note is read with read_file. "
    meant = _alike(name[:300], _nameable_notes(call))
    listed = " or ".join(sorted(quoted(item.path or item.id) for item in meant)[:_SUGGESTED])
    return f"Did you mean {listed}? " if meant else ""


def _alike(name: str, notes: list[Item]) -> list[Item]:
    from rapidfuzz import fuzz, process

    titles, wanted = [_letters(item.title) for item in notes], _letters(link_name(name))
    best = process.extractOne(wanted, sorted(titles), scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS)
    return [item for item, title in zip(notes, titles, strict=True) if best and title == best[0]]


def _letters(title: str) -> str:
    """Without what is easily typed another way: case, accents, quotes, dashes and spaces."""
    return re.sub(r"[\W_]+", "", normalized("NFKD", fold(title))) or title


def locate(call: Call, store: str, folder: str) -> StoreFolder:
    """A folder to put notes in, in its real spelling. A hidden one answers as a missing one does."""
    path = clean_folder(folder)
    if is_within(fold(path), fold(TRASH)):
        hint = "Use delete_note, or another folder."
        raise NotegateError("bad_argument", f"Notes cannot be put in {TRASH}.", hint)
    return call.stores[store].locate_folder(path)
