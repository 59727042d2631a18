"""Gives a draft the masked links as they are by now. A conflict over their repair would tell where they lead."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import structs

from notegate._base.errors import NotegateError
from notegate._engine.changeset import ChangeSet
from notegate._engine.proposals.links import LINK, as_link, masked_lines, replaced, target_of, without_targets
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.resolver import Resolver, link_name
from notegate._formats.masks.masking import SEALED_LINE
from notegate._stores.steps import Plan, Step, Version

if TYPE_CHECKING:
    from notegate._stores.vault.store import VaultStore

# A link is known by its line, its number in that, and the name that it has. Another note may spell it otherwise.
_Key = tuple[bytes, int, str]


def follow_masked_links(changes: ChangeSet, vault: "VaultStore") -> None:
    """Whether it does must not depend on what the agent has written, which may be a guess at a passage."""
    notes, texts = vault.items.by_id, Plan[Step]()
    steps = [s for s in changes.steps if s.store == "vault" and s.has_item and (s.rewrites or not s.before)]

    def sealed(step: Step, version: Version | None) -> bytes:
        return vault.masked(step.item(version), changes.blobs[version.content]).sealed if version else b""

    def holding(step: Step, version: Version | None, lines: list[bytes]) -> Version | None:
        text = replaced(SEALED_LINE, lines, sealed(step, version))
        return version and structs.replace(version, content=texts.keep(text))

    now: dict[str, list[bytes]] = {}  # the masked lines of each note in which only their links are new
    for step in steps:
        if (note := notes.get(step.id)) and step.before and note.revision != step.before.content and not note.hidden:
            with suppress(NotegateError):
                olds = masked_lines(sealed(step, step.before))
                news = masked_lines(vault.masked(note, vault.linking_text(note)).sealed) if olds else []
                if olds != news and list(map(without_targets, olds)) == list(map(without_targets, news)):
                    now[step.id] = news
    if not now:
        return
    repairs: dict[tuple[str, _Key], dict[bytes, bytes]] = defaultdict(dict)  # by note, the new link for each old one
    names: dict[_Key, _Key] = {}
    origins: dict[_Key, str] = {}  # the note that a link leaves
    drafted = {step.id: masked_lines(sealed(step, step.latest)) for step in steps}
    touched = {link_name(s.before.place): s.id for s in changes.steps if s.store == "vault" and s.before}
    graph = vault.link_graph(lambda item: not item.hidden)
    for step in steps:
        olds = masked_lines(sealed(step, step.before))
        for (key, old), (name, new) in zip(_links(olds), _links(now.get(step.id, olds)), strict=True):
            if repairs[step.id, key].setdefault(old, new) != new or names.setdefault(key, name) != name:
                return  # links that look alike have gone different ways, so the conflict stays
            if old != new and (meant := touched.get(key[2]) if target_of(old) else step.id):
                file = graph.resolve(target_of(new), notes[step.id].path or "")
                if not (file and file.id == meant and _parts(old)[::2] == _parts(new)[::2]):
                    return  # the owner has rewritten a link that the draft may have repaired too
        had, has = (Counter(key for key, _ in _links(lines)) for lines in (olds, drafted[step.id]))
        origins |= dict.fromkeys(had if step.latest.trashed else had - has, step.id) if step.id in now else {}

    def followed(step: Step, key: _Key, link: bytes) -> bytes:
        origin = step.id if (step.id, key) in repairs else origins.get(key, "")
        if origin not in now:
            return link
        own = repairs[origin, key]
        alike = [old for old in (link, *own) if old in own and _parts(old)[::2] == _parts(link)[::2]]
        old = (alike or list(own))[0]
        if (new := own[old]) == old:
            return link
        start, _, end = _parts(new if alike else link)  # the draft may have renamed the heading that it names
        place = notes[step.id].path if step.id in notes and not step.moves else step.latest.place
        return start + _spelt(vault, new, notes[origin].path or "", place or "") + end

    for step in steps:
        lines = [replaced(LINK, [followed(step, *one) for one in _links([line])], line) for line in drafted[step.id]]
        if step.id in now or lines != drafted[step.id]:
            before = holding(step, step.before, now[step.id]) if step.id in now else step.before
            changes.by_id[step.id] = structs.replace(step, before=before, after=holding(step, step.after, lines))
    changes.blobs |= texts.blobs


def _links(lines: list[bytes]) -> Iterator[tuple[_Key, bytes]]:
    for line in lines:
        rest = without_targets(line)
        yield from (((rest, n, link_name(target_of(link))), link) for n, link in enumerate(LINK.findall(line)))


def _parts(link: bytes) -> tuple[bytes, bytes, bytes]:
    """What comes before its target, the target, and the rest."""
    whole = as_link(link)
    start, end = next(((one.start, one.end) for one in Page(whole).links), (len(whole), len(whole)))
    return whole[len(whole) - len(link) : start], whole[start:end], whole[end:]


def _spelt(vault: "VaultStore", link: bytes, origin: str, place: str) -> bytes:
    """The target that leads from `place` to where the link leads from `origin`."""
    graph, target = vault.link_graph(lambda item: not item.hidden), target_of(link)
    if not (target and (file := graph.resolve(target, origin))) or graph.resolve(target, place) == file:
        return _parts(link)[1]
    path = file.path or ""
    resolver = Resolver({path, *(item.path or "" for item in vault.named(link_name(path)) if not item.hidden)})
    return resolver.respell(Page(as_link(link)).links[0], origin, path, place, path) or _parts(link)[1]
