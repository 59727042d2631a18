"""Planning what must follow a change of names, beyond the links to a file: queries, and links to headings."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from notegate._base.names import ROOT, fold, leaf, lineage
from notegate._formats.markdown.canvas import Replacement, in_text_cards, is_canvas
from notegate._formats.markdown.edits import splice
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.references import in_queries
from notegate._formats.markdown.resolver import Resolver, link_name
from notegate._formats.markdown.subpaths import may_differ
from notegate._formats.masks.masking import has_same_passages
from notegate._stores.items import Item, Sees
from notegate._stores.steps import Plan
from notegate._stores.vault.links import LinkIndex
from notegate._stores.vault.planner import Planner
from notegate._stores.vault.relink import linking_text
from notegate._stores.vault.scan import is_note
from notegate._stores.vault.step import VaultStep

if TYPE_CHECKING:
    from notegate._formats.bases.renaming import BaseRename


class Queries(NamedTuple):
    """One change of names, for queries in every language."""

    kind: str  # tag, property, path or name
    renamed: Callable[[str], str]
    bases: "BaseRename"

    def follow(self, links: LinkIndex, item: Item, data: bytes) -> bytes:
        """Of a note, a canvas or a base. Raises CannotRename for a base that cannot be parsed."""
        in_file = partial(in_text_cards, edit=self._in_card) if is_canvas(item.path or "") else self.bases.in_base
        rewrite, masked = self._in_markdown if is_note(item.path or "") else in_file, links.masked(item, data)
        in_sight = masked.restored(rewrite(masked.text)).data
        if not masked.masks or rewrite == self.bases.in_base:
            return in_sight
        # Masked queries follow only if nothing shows it: a question or a refusal would tell what a passage holds.
        whole = links.masked(item, rewrite(data))
        is_unseen = whole.text == links.masked(item, in_sight).text and has_same_passages(masked, whole)
        return whole.data if is_unseen else in_sight

    def _in_markdown(self, text: bytes) -> bytes:
        return self.bases.in_blocks(in_queries(text, self.kind, self.renamed))

    def _in_card(self, text: bytes) -> list[Replacement]:
        old, new = text.split(b"\n"), self._in_markdown(text).split(b"\n")
        starts = accumulate((len(line) + 1 for line in old), initial=0)
        return [(at, at + len(was), now) for at, was, now in zip(starts, old, new, strict=False) if was != now]


class References:
    """It adds its repairs to a plan that is not drafted yet."""

    def __init__(self, planner: Planner, links: LinkIndex, plan: Plan[VaultStep], sees: Sees) -> None:
        self._planner, self._links, self._plan, self._sees = planner, links, plan, sees
        self._index = {step.id: number for number, step in enumerate(plan.steps)}
        moved = (step for step in plan.steps if step.moves and not step.latest.trashed)
        self._moves = {step.versions[0].place: step.latest.place for step in moved}

    def follow_paths(self) -> None:
        """And the names of files, in queries and bases."""
        folder = next((old[:-1] for old in self._moves if old.endswith("/")), None)  # the outermost comes first
        moves = {folder: self._moves[folder + "/"][:-1]} if folder else dict(self._moves)
        titles = self._new_titles(moves) if not folder else {}
        for old in [old for old in moves if old.endswith(".md")]:
            # Without its extension, a path may mean a folder; and without a slash, Tasks finds it in other paths too.
            if old[:-3] in self._links.files.listing.folders:
                del moves[old]
            elif "/" in old:
                moves[old[:-3]] = moves[old][:-3]
        folded, names = {fold(old): new for old, new in moves.items()}, set(map(link_name, [*moves, *titles]))

        stems = {name.removesuffix(".md") for name in names}

        def new_path(written: str) -> str:
            above = next((one for one in lineage(written.strip("/") or ROOT) if fold(one) in folded), None)
            return written.replace(above, folded[fold(above)], 1) if above else written

        def new_title(written: str) -> str:
            return titles.get(fold(written), written)

        def repaired(item: Item, data: bytes) -> bytes:
            text = fold(data.decode(errors="replace"))
            if any(stem in text for stem in stems):
                from notegate._formats.bases.renaming import of_name, of_path
                from notegate._formats.markdown.renaming import CannotRename

                try:
                    data = Queries("path", new_path, of_path(new_path)).follow(self._links, item, data)
                    data = Queries("name", new_title, of_name(new_title)).follow(self._links, item, data)
                except CannotRename:
                    shown = fold(self._links.masked(item, data).text.decode(errors="replace"))
                    self._plan.stale_files += [item] if self._sees(item) and any(n in shown for n in stems) else []
            return data

        links = self._links
        notes = links.referring_into(folder) if folder else links.referrers(names)
        for item in (*notes, *links.attached.ending(".base"), *links.attached.ending(".canvas")) if names else ():
            self._amend(item, partial(repaired, item))

    def _new_titles(self, moves: dict[str, str]) -> dict[str, str]:
        """By the old ones, with and without `.md`. One that another file has too may mean that file."""
        titles: dict[str, str] = {}
        for old, new in moves.items():
            name = {link_name(old)}
            bearers = {*self._links.bearers(name), *self._links.attached.named(name)}
            if leaf(old) != leaf(new) and not any(self._sees(self._item_at(one)) for one in bearers - {old}):
                titles |= {fold(leaf(old).removesuffix(end)): leaf(new).removesuffix(end) for end in ("", ".md")}
        return titles

    def _item_at(self, path: str) -> Item:
        return next(iter(self._links.files.at(path)), None) or self._links.attached.item(path)

    def follow_headings(self, may_tell: Sees) -> None:
        """A heading changes with the link or tag in it. `may_tell` says whose headings the caller may learn of."""
        for step in list(self._plan.steps):
            old, new = (self._plan.blobs.get(version.content, b"") for version in (step.versions[0], step.latest))
            if (
                step.has_item
                and step.rewrites
                and may_differ(old, new)
                and may_tell(note := step.item(step.versions[0]))
            ):
                before, after = (Page(self._links.masked(note, text).text) for text in (old, new))
                pairs = enumerate(zip(before.headings, after.headings, strict=False))
                if headings := {index: now.text for index, (was, now) in pairs if was.text != now.text}:
                    self._follow(self._links.files.items.by_id[note.id], before, headings)

    def _follow(self, note: Item, page: Page, headings: dict[int, str]) -> None:
        from notegate._formats.markdown.renaming import SubpathRename

        rename, path = SubpathRename(page, headings, {}), self._moves.get(note.path or "", note.path or "")
        resolver = Resolver([path, *(self._moves.get(one, one) for one in self._links.bearers([link_name(path)]))])

        def repaired(linker: Item, data: bytes) -> bytes:
            source = self._moves.get(linker.path or "", linker.path or "")

            def reaches(target: str) -> bool:
                return (resolver.resolve(target, source) if target else source) == path

            return splice(data, rename.in_links(data, Page(data).all_links, reaches)) if b"#" in data else data

        for linker in dict.fromkeys([note, *self._links.linkers([link_name(note.path or "")])]):
            self._amend(linker, partial(repaired, linker))

    def _amend(self, item: Item, rewrite: Callable[[bytes], bytes]) -> None:
        plan, old = self._plan, linking_text(self._links, item)
        step = plan.steps[self._index[item.id]] if item.id in self._index else None
        text = plan.blobs[step.latest.content] if step and step.rewrites else old
        if (step and step.latest.trashed) or (new := rewrite(text)) == text:
            return
        if not self._sees(item):
            plan.owner_notices.append(f"{item.path}: it keeps an old name")
        elif step:
            texts = zip(step.versions, (old, new), strict=True)
            before, after = (structs.replace(version, content=plan.keep(data)) for version, data in texts)
            plan.steps[self._index[item.id]] = structs.replace(step, before=before, after=after)
        else:
            self._index[item.id] = len(plan.steps)
            self._planner.add(plan, item, texts=(old, new))
