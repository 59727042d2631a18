"""The links to headings and blocks that an edit breaks. Only notes that the caller may read are looked at."""

from notegate._base.errors import clip, listing
from notegate._engine.call import Call
from notegate._engine.workspace.addresses import namesakes
from notegate._engine.workspace.files import vault_of
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.resolver import Resolver, link_name
from notegate._formats.markdown.subpaths import Subpaths, may_differ
from notegate._stores.items import Item

_NAMED = 10


def broken_links_warning(call: Call, note: Item, before: bytes, after: bytes) -> str:
    if not (call.may_read(note) and may_differ(before, after)):
        return ""
    edited = Page(after)
    old, new = Subpaths.of(Page(before)), Subpaths.of(edited)
    if new.headings[: len(old.headings)] == old.headings and old.blocks <= new.blocks:
        return ""
    vault, view, name = vault_of(call), call.own_view, link_name(note.path or "")
    resolver = Resolver([note.path or "", *(namesakes(call, note.title, view).keys() - {note.path or ""})])
    graph = vault.link_graph(lambda item: item.id == note.id or view.shows("list", item))
    others = (e for e in graph.incoming(note) if e.id != note.id and call.may_read(e) and view.may_name(e))
    broken: dict[str, None] = {}
    for linker in (note, *others):
        source = linker.path or ""
        for link in (edited if linker is note else Page(vault.files.read(linker))).all_links:
            if link.subpath and (link_name(link.target) == name if link.target else linker is note):
                is_ours = not link.target or resolver.resolve(link.target, source) == note.path
                if is_ours and old.reaches(link.subpath) and not new.reaches(link.subpath):
                    broken[f"#{clip(link.subpath, 80)} in {'this note' if linker is note else source}"] = None
    if not broken:
        return ""
    return f"This breaks the links to {listing(broken, _NAMED)}. `rename` changes a heading and its links together."
