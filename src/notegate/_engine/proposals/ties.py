"""Which hunks need each other, and why. Sharing a note, a batch or the renaming of a tag ties nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from notegate._base.errors import listing
from notegate._base.names import fold
from notegate._base.paragraphs import SENTENCE
from notegate._engine.intents import Intent
from notegate._engine.proposals.hunk import Hunk
from notegate._formats.markdown.canvas import canvas_links, is_canvas
from notegate._formats.markdown.frontmatter import body_start
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.resolver import Resolver, link_name
from notegate._formats.markdown.subpaths import Subpaths
from notegate._stores.items import Item

if TYPE_CHECKING:
    from notegate._stores.vault.store import VaultStore

_LINK = re.compile(rb"\[\[[^\[\]\n]*\]\]|\]\([^\n)]*\)|(?<=\]:) *\S+")
_LINE_START = re.compile(rb"^[\s>]*(?:(?:[-*+]|\d+[.)]) +(?:\[.\] )?)?")
_TAG = re.compile(rb"(?<!\S)#[^\s#]+")
_PROPERTY = re.compile(rb"[\w-]+::? .*\s*")
_STEM = re.compile(r"[\u3040-\u9fff]|\d+|\b\w{4}")  # short words say little, and endings change
_NAMED = 10
_MOST_CANDIDATES = 50


def tie(hunks: list[Hunk], intents: list[Intent], vault: "VaultStore | None") -> None:
    placing = [hunk for hunk in hunks if not hunk.edit and (hunk.step.moves or hunk.kind == "created")]
    leaving = {(h.step.store, fold(h.step.versions[0].place)): h for h in placing if h.step.before}
    for hunk in placing:
        if holder := leaving.get((hunk.step.store, fold(hunk.step.latest.place))):
            hunk.need(holder, f"{hunk.path} takes a name that another file gives up.", mutual=True)
    if vault:
        in_vault = [hunk for hunk in hunks if hunk.step.store == "vault"]
        Links(in_vault, intents, vault).tie(in_vault)
        tie_moved_text([hunk for hunk in in_vault if hunk.kind != "repaired"])
    first: dict[int, Hunk] = {}
    for hunk in hunks:
        for number in hunk.intents:
            intent = intents[number]
            is_of_sources = intent.noun.startswith("source") and intent.verb != "add"
            if is_of_sources or (intent.verb == "merge" and hunk.kind != "repaired"):
                why = "Half a merge would lose or double text." if intent.verb == "merge" else "They are one change."
                hunk.need(first.setdefault(number, hunk), why, mutual=True)


def _sentences(hunk: Hunk, text: bytes) -> list[str]:
    """Only their words. What many notes have in common, their properties and headings, is left out of a whole note."""
    lines = text.splitlines()
    if not hunk.edit:
        lines = [line for line in text[body_start(text) :].splitlines() if not line.startswith(b"#")]
    # Links and tags may be renamed on the way, so they count only in a line that has nothing else.
    lines = [_LINE_START.sub(b"", line) for line in lines]
    lines = [plain if (plain := _TAG.sub(b"", _LINK.sub(b"", line))).strip() else line for line in lines]
    found = (part for line in lines for part in SENTENCE.findall(line))
    return list(filter(None, (" ".join(re.findall(r"\w+", fold(part.decode(errors="replace")))) for part in found)))


def _stems(text: bytes) -> set[str]:
    return set(_STEM.findall(fold(_LINK.sub(b"", text).decode(errors="replace"))))


def tie_moved_text(hunks: list[Hunk], *, mutual: bool = True) -> None:
    removed: dict[Hunk, set[str]] = {}
    added: dict[Hunk, str] = {}
    arrivals: dict[str, list[Hunk]] = defaultdict(list)  # by sentence, and by each of its words
    gains: dict[str, list[tuple[Hunk, set[str]]]] = defaultdict(list)  # by stem: the new stems of each line with it
    for hunk in hunks if any(hunk.old for hunk in hunks) else ():
        if _PROPERTY.fullmatch(hunk.old) and hunk.new.startswith(hunk.old.partition(b":")[0] + b":"):
            continue  # a property gets another value
        old, new = _sentences(hunk, hunk.old), _sentences(hunk, hunk.new)
        fresh = set(new) - set(old)
        added[hunk] = f" {' '.join(sentence for sentence in new if sentence in fresh)} "
        removed[hunk] = {sentence for sentence in set(old) - set(new) if f" {sentence} " not in added[hunk]}
        for key in {*(f"={sentence}" for sentence in fresh), *added[hunk].split()}:
            arrivals[key].append(hunk)
        had = _stems(hunk.old)
        for gained in (_stems(line) - had for line in hunk.new.splitlines()):
            for stem in gained:
                gains[stem].append((hunk, gained))
    for hunk, sentences in removed.items():
        kept = _stems(hunk.new) if sentences else set()
        for sentence in sorted(sentences):
            found = arrivals[f"={sentence}"][:_MOST_CANDIDATES]
            if not found and " " in sentence:  # it may have arrived with more words around it
                rarest = min((arrivals[word] for word in sentence.split()), key=len)
                found = [other for other in rarest[:_MOST_CANDIDATES] if f" {sentence} " in added[other]]
            if not found:  # or in other words: a line that gains half of its stems, and more than one by chance
                stems = set(_STEM.findall(sentence))
                least = max(len(stems) / 2, 1 if len(stems) == 1 and not kept else 2)
                lines = (line for stem in sorted(stems - kept) for line in gains[stem][:_MOST_CANDIDATES])
                found = [other for other, gained in lines if len(stems & gained - kept) >= least]
            for other in found:
                # A note whose text was copied can still be spared.
                hunk.need(
                    other, f"Text moves from {hunk.path} to {other.path}.", mutual=mutual and hunk.kind != "deleted"
                )


def _links(hunk: Hunk, text: bytes) -> set[tuple[str, str]]:
    """The target of each, and the heading or block that it names."""
    if is_canvas(hunk.path):
        return {(link.target, link.subpath) for link in canvas_links(text)} if text else set()
    if b"[" not in text:
        return set()
    # Out of its place, an indented line would be read as code.
    text = re.sub(rb"(?m)^[ \t]+", b"", text) if hunk.edit else text
    return {(link.target, link.subpath) for link in Page(text).all_links}


class Links:
    """Ties a link to the note or heading that it leads to, and says which links a hunk leaves dead."""

    def __init__(self, hunks: list[Hunk], intents: list[Intent], vault: "VaultStore") -> None:
        self._vault, self._intents = vault, intents
        self._graph = vault.link_graph(lambda item: not item.hidden)
        self._placing = {h.step.id: h for h in hunks if not h.edit and (h.step.moves or h.kind == "created")}
        self._arriving = {h.step.latest.place: h for h in self._placing.values() if h.kind != "deleted"}
        self._resolver = Resolver(self._arriving)
        self._by_name: dict[str, list[Hunk]] = defaultdict(list)  # what moves or is merged, by old and new name
        for hunk in self._placing.values():
            if hunk.kind == "moved" or self._is_merged(hunk):
                for name in {link_name(version.place) for version in hunk.step.versions}:
                    self._by_name[name].append(hunk)
        self._headings: dict[str, list[tuple[Hunk, Subpaths, Subpaths]]] = defaultdict(list)  # by note
        for hunk in hunks:
            if hunk.edit and re.search(rb"(?m)^ {0,3}#+ |\^|^[-=]+\s*$", hunk.old + b"\n" + hunk.new):
                self._headings[hunk.step.id].append((hunk, Subpaths.of(Page(hunk.old)), Subpaths.of(Page(hunk.new))))

    def _is_merged(self, hunk: Hunk) -> bool:
        """Whether it deletes a note whose links will lead to another."""
        for keep in (self._intents[n].ids[0] for n in hunk.intents if self._intents[n].verb == "merge"):
            is_there = (
                self._placing[keep].kind != "deleted" if keep in self._placing else keep in self._vault.items.by_id
            )
            if hunk.kind == "deleted" and is_there:
                return True
        return False

    def tie(self, hunks: list[Hunk]) -> None:
        for hunk in hunks:
            if hunk.kind == "deleted":
                linkers = [] if self._is_merged(hunk) else [*self._linkers(hunk), *self._canvases[hunk.step.id]]
                self._warn(hunk, [linker.path or "" for linker in linkers])
                continue
            if hunk.kind == "edited" and self.tie_repair(hunk) and all(cause.kind == "moved" for cause in hunk.needs):
                continue
            old, new = _links(hunk, hunk.old), _links(hunk, hunk.new)
            for target, subpath in sorted(new - old):
                self._tie_new_link(hunk, target, subpath)
            for target, subpath in sorted(old - new):
                for other in self._changing(self._note(hunk, target), subpath, adds=False):
                    other.need(hunk, f"{hunk.path} links to #{subpath}, which {other.path} loses.")
        for note_id, changing in self._headings.items():
            if any(old.headings or old.blocks for _, old, _ in changing):
                self._warn_of_headings(note_id, changing[0][0])

    def tie_repair(self, hunk: Hunk) -> bool:
        """Whether all that it does is change links for the sake of a move or a merge. Then the two go together."""
        if not self._by_name:
            return False
        is_repair = hunk.is_fresh or hunk.step.is_repair
        if not (is_repair or (hunk.edit and _LINK.sub(b"", hunk.old).split() == _LINK.sub(b"", hunk.new).split())):
            return False
        changed = _links(hunk, hunk.old) ^ _links(hunk, hunk.new)
        causes = [cause for target, _ in sorted(changed) for cause in self._by_name.get(link_name(target), ())]
        if changed and not causes and (own := self._placing.get(hunk.step.id)):
            causes = [own]  # a note that moves has its own relative links repaired
        if is_repair and not causes:  # a query, or a canvas, whose text is not shown
            causes = [cause for cause in self._placing.values() if set(cause.intents) & set(hunk.intents)][:1]
        for cause in causes:
            hunk.kind, hunk.intents = "repaired", cause.intents
            hunk.need(cause, f"The link in {hunk.path} follows {cause.path}.", mutual=True)
        return bool(causes)

    def _note(self, hunk: Hunk, target: str) -> str:
        """The id of what a link of this hunk leads to today."""
        item = self._graph.resolve(target, hunk.step.versions[0].place) if target else None
        return item.id if item else "" if target else hunk.step.id

    def _tie_new_link(self, hunk: Hunk, target: str, subpath: str) -> None:
        note_id = self._note(hunk, target)
        arriving = self._arriving.get(self._resolver.resolve(target, hunk.step.latest.place) or "") if target else None
        if arriving and arriving.step.id != note_id:
            hunk.need(arriving, f"{hunk.path} links to {arriving.path}, which is not there yet.")
            note_id = arriving.step.id
        elif (leaving := self._placing.get(note_id)) and leaving.kind == "deleted" and not self._is_merged(leaving):
            hunk.warnings.append(f"It links to {target}, which the proposal deletes.")
        elif not note_id:
            hunk.warnings.append(f"It links to {target}, which does not exist.")
        if hunk.edit and target.startswith(".") and (own := self._placing.get(hunk.step.id)):
            hunk.need(own, f"The link to {target} works only from the note's new place.")
        for other in self._changing(note_id, subpath, adds=True):
            hunk.need(other, f"{hunk.path} links to #{subpath}, which {other.path} does not have yet.")

    def _changing(self, note_id: str, subpath: str, *, adds: bool) -> Iterator[Hunk]:
        """The hunks that add this heading or block to a note, or else those that take it away."""
        for hunk, old, new in self._headings.get(note_id, ()) if subpath else ():
            if any((old.reaches(part), new.reaches(part)) == (not adds, adds) for part in subpath.split("#")):
                yield hunk

    def _linkers(self, hunk: Hunk) -> list[Item]:
        step = hunk.step
        linkers = self._graph.incoming(self._vault.items.by_id.get(step.id) or step.item(step.versions[0]))
        return [linker for linker in linkers if linker.id != step.id]

    @cached_property
    def _canvases(self) -> dict[str, list[Item]]:
        """By the id of what they show or link to."""
        found = defaultdict(list)
        for canvas, target in self._vault.canvas_targets():
            if item := self._graph.resolve(target, canvas.path or ""):
                found[item.id].append(canvas)
        return found

    def _warn_of_headings(self, note_id: str, of_note: Hunk) -> None:
        note, broken = self._vault.items.by_id.get(note_id), defaultdict(list)
        linkers = [*self._linkers(of_note), *filter(None, [note])]
        facts = self._vault.parses.of(linkers)
        for linker in linkers:
            for link in facts[linker.id].mentions():
                found = self._graph.resolve(link.target, linker.path or "") if link.subpath and link.target else linker
                subpath = link.subpath[1:] if found and found.id == note_id else ""
                for hunk in self._changing(note_id, subpath, adds=False):
                    if not any(other.step.id == linker.id for other in hunk.needs):
                        broken[hunk].append(linker.path or "")
        for hunk, paths in broken.items():
            self._warn(hunk, paths)

    def _warn(self, hunk: Hunk, linkers: list[str]) -> None:
        if linkers:
            hunk.warnings.append(f"It breaks the links to it in {listing(dict.fromkeys(linkers), _NAMED)}.")
