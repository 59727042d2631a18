"""Notes by wikilink, by Obsidian address or by day, and what a name that finds nothing may have meant."""

import re
from datetime import date, datetime, time
from pathlib import Path

from notegate._base.errors import quoted
from notegate._base.names import clean_folder, fold, join, leaf, normalized, parent
from notegate._engine.call import Call
from notegate._engine.gate.view import View
from notegate._engine.workspace.files import vault_of
from notegate._formats.markdown.addresses import Address, address_in, day_in
from notegate._formats.markdown.resolver import Resolver, link_name
from notegate._formats.moment import format_moment
from notegate._stores.items import Item
from notegate._stores.vault.filenames import portable_title

VAULT = "vault"
_OBSIDIAN_ID = re.compile(r"[0-9a-f]{16}")
_OTHER_FILE = re.compile(r"\.(png|jpe?g|gif|webp|svg|bmp|avif|pdf|canvas|base|txt|csv|json|html|mp[34]|m4a)\Z", re.I)
_SUGGESTED = 8
_LEAST_LIKENESS = 85


def addressed(call: Call, reference: str, view: View) -> list[Item]:
    if VAULT not in call.stores:
        return []
    if day := day_in(reference):
        return [item for path in daily_paths(call, day) for item in vault_of(call).files.at(path)]
    address = address_in(reference)
    return linked(call, _target(call, address), view) if address else []


def _target(call: Call, address: Address) -> str:
    """Empty if the address is of another vault."""
    root = vault_of(call).files.root
    if address.is_on_disk:
        path = Path(address.target)
        return "/" + path.relative_to(root).as_posix() if path.is_relative_to(root) else ""
    is_ours = fold(address.vault) in ("", fold(root.name)) or _OBSIDIAN_ID.fullmatch(address.vault)
    return address.target if is_ours else ""


def linked(call: Call, target: str, view: View) -> list[Item]:
    """What a link at the top of the vault would lead to, if only what the caller may list existed."""
    notes = namesakes(call, leaf(target), view)
    path = Resolver(notes).resolve(target, "") if target else None
    return [notes[path]] if path else []


def namesakes(call: Call, name: str, view: View) -> dict[str, Item]:
    """By path, the notes that the caller may list and that a link with this name could mean."""
    titles = {link_name(name), fold(name)}
    bearers = (item for item in vault_of(call).items.by_id.values() if fold(item.title) in titles)
    return {item.path or "": item for item in bearers if not item.trashed and view.shows("list", item)}


def daily_paths(call: Call, day: date) -> list[str]:
    """Where Obsidian puts that day's note, and where Notegate does, which avoids some characters."""
    daily = vault_of(call).settings.daily_notes()
    path = clean_folder(join(daily.folder, format_moment(datetime.combine(day, time()), daily.format)))
    return [path.removesuffix(".md") + ".md", join(parent(path), portable_title(leaf(path)) + ".md")]


def way_to(call: Call, reference: str) -> str:
    """A hint for a reference that finds no note, or nothing. It names only notes that the caller may list."""
    if VAULT in call.stores and day_in(reference):
        return "append_to_note makes a day's note. "
    address = address_in(reference)
    name = leaf((address.target if address else reference).replace("\\", "/"))
    if _OTHER_FILE.search(name):
        return "A file that is no note is read with read_file. "
    stores = (call.store(store) for store in call.store_names("notes") if store == VAULT or store in call.touched)
    notes = (item for store in stores for item in call.view.select(store.items.by_place(), "list", "approve"))
    meant = _alike(name[:300], [item for item in notes if not item.trashed])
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
