"""Where the links of one note lead. Nothing here is fetched: the page only makes links of them."""

import re
from collections.abc import Callable
from functools import cache
from urllib.parse import unquote

from notegate._base.names import nfc
from notegate._engine.workspace import Workspace
from notegate._formats.markdown.citations import Citation, find_citations
from notegate._stores.items import Item

IMAGE_TYPES = {
    **{name: f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "avif", "bmp")},
    "jpg": "image/jpeg",
    "svg": "image/svg+xml",  # as an image, it can neither run a script nor load anything
}
_WEB = re.compile(r"https?://|mailto:|zotero://(?:select|open-pdf)/|obsidian://open\?", re.IGNORECASE)


def cited(citation: Citation) -> dict[str, str]:
    page = re.split(r"[^\w]", citation.pages)[0]
    count = "printed" if citation.source.startswith("@") else "page"
    return {"view": "source", "id": citation.source, count: page, "anchor": citation.anchor}


class Targets:
    def __init__(self, note: Item, workspace: Workspace, in_obsidian: Callable[[str], str]) -> None:
        self._in_obsidian = in_obsidian
        self._note = note
        self._resolver = workspace.reader.resolver(note)
        self._source = cache(workspace.sources.cited)

    def resolve(self, target: str, is_wikilink: bool) -> dict[str, str] | None:
        if _WEB.match(target):
            return {"url": target}
        if not is_wikilink and target.startswith(("notegate://", "[")):
            citations = find_citations(target.encode())  # an `@name` that is no source's may be a person's
            return next((cited(each) for each in citations if target[0] != "[" or self._source(each.source)), None)
        # In a table, the bar before a wikilink's label is escaped.
        name, _, subpath = nfc(target.rstrip("\\") if is_wikilink else unquote(target)).partition("#")
        if (found := self._resolver(name.strip()) if name.strip() else self._note) is None:
            return None
        if found.kind == "note":
            return {"view": "note", "id": found.id, "subpath": subpath.strip()}
        path = found.path or ""
        image = {"image": path} if path.rpartition(".")[2].lower() in IMAGE_TYPES else {}
        return {**image, "url": self._in_obsidian(path)}
