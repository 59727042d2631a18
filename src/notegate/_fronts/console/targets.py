"""Where the links of one note lead. Nothing here is fetched: the page only makes links of them."""

import re
from functools import cached_property
from typing import Any, cast
from urllib.parse import unquote

from notegate._base.names import nfc
from notegate._formats.markdown.citations import Citation, find_citations
from notegate._formats.markdown.resolver import Resolver
from notegate._stores.apple.store import AppleStore
from notegate._stores.interface import Store
from notegate._stores.items import Item
from notegate._stores.vault.store import VaultStore

IMAGE_TYPES = {
    **{name: f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "avif", "bmp")},
    "jpg": "image/jpeg",
    "svg": "image/svg+xml",  # as an image, it can neither run a script nor load anything
}
_WEB = re.compile(r"https?://|mailto:", re.IGNORECASE)


def cited(citation: Citation) -> dict[str, str]:
    page = str(citation.pages[0]) if citation.pages else ""
    return {"view": "source", "id": citation.source, "page": page, "anchor": citation.anchor}


class Targets:
    """Use it under the store's lock."""

    def __init__(self, store: Store[Any], note: Item) -> None:
        self._store = store
        self._note = note

    @cached_property
    def _notes(self) -> dict[str, str]:
        return {item.path: item.id for item in self._store.items.by_id.values() if item.path and not item.trashed}

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver([*self._notes, *cast(VaultStore, self._store).files.listing.attachments])

    def resolve(self, target: str, is_wikilink: bool) -> dict[str, str] | None:
        if _WEB.match(target):
            return {"url": target}
        if not is_wikilink and target.startswith(("notegate://", "[")):
            return next(map(cited, find_citations(target.encode())), None)
        if isinstance(self._store, AppleStore):
            linked = self._store.link_graph(lambda item: True).resolve(target, "")
            return {"view": "note", "id": linked.id} if linked else None
        # In a table, the bar before a wikilink's label is escaped.
        name, _, subpath = nfc(target.rstrip("\\") if is_wikilink else unquote(target)).partition("#")
        path = self._resolver.resolve(name.strip(), self._note.path or "") if name.strip() else self._note.path
        if path is None:
            return None
        if path in self._notes:
            return {"view": "note", "id": self._notes[path], "subpath": subpath.strip()}
        return {"image": path} if path.rpartition(".")[2].lower() in IMAGE_TYPES else {"file": path}
