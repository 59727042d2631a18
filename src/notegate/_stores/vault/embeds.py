"""Which files are private because only hidden notes and masked passages embed them or link to them."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import TYPE_CHECKING

from notegate._base.database import Database
from notegate._formats.markdown.canvas import canvas_links, is_canvas
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.resolver import Resolver, link_name
from notegate._formats.masks.masking import OPENING
from notegate._stores.interface import Parses
from notegate._stores.items import Item
from notegate._stores.steps import Blobs
from notegate._stores.vault.files import VaultFiles
from notegate._stores.vault.identity import resemble
from notegate._stores.vault.scan import is_note
from notegate._stores.vault.step import VaultStep

if TYPE_CHECKING:
    from notegate._stores.vault.attachments import Attachments

Mention = tuple[str, str, str]  # a link's target, and the path and id of the file that has it
# A private file's path, and the id of a file that was given its name through Notegate.
AgentWrittenLink = tuple[str, str]

_FEW_STEPS = 20  # their links are found sooner than those of all hidden notes
_MIGRATIONS = ["CREATE TABLE vault_seals (path TEXT NOT NULL, source TEXT NOT NULL, PRIMARY KEY (path, source))"]


class AgentWrittenLinks:
    def __init__(self, database: Database) -> None:
        database.migrate("vault-seals", _MIGRATIONS)
        self._database = database

    def of(self, path: str) -> list[str]:
        return [source for (source,) in self._database.rows("SELECT source FROM vault_seals WHERE path = ?", path)]

    def add(self, links: set[AgentWrittenLink]) -> None:
        if links:
            with self._database.transaction():
                self._database.run_many("INSERT OR IGNORE INTO vault_seals VALUES (?, ?)", links)


class Embeds:
    """A link that an agent writes must not make a private file public. So such a link is recorded, and never counts."""

    def __init__(
        self, files: VaultFiles, facts: Parses, attached: "Attachments", linkers: Callable[[set[str]], list[Item]]
    ) -> None:
        self._files = files
        self._facts = facts
        self._attached = attached
        self._linkers = linkers
        self._in_canvases: dict[bool, dict[str, list[Mention]]] = {}
        self._generation = 0
        self._hidden_links: dict[str, list[Mention]] = {}  # by id
        self._in_hidden_notes: dict[str, list[Mention]] = {}
        self._private: dict[str, bool] = {}
        self.stored_agent_links: Callable[[str], Iterable[str]] = lambda path: ()
        self.drafted_agent_links: set[AgentWrittenLink] = set()
        files.held_by_embeds = self.held

    def forget(self) -> None:
        self._in_canvases, self._private = {}, {}

    def is_private(self, path: str) -> bool:
        name, embedded = link_name(path), self._files.privacy.memory.embedded
        hidden, hold = self._hidden_mentions(name), embedded.get(path)
        if not (hidden or hold):
            return False
        if path not in self._private:
            self._private[path] = True  # for two files that are copies of each other
            # A copy is as private as its original, and a card as the embedded canvas that it is on.
            original = hold.source if hold and (hold.reason == "copy" or hold.source in embedded) else None
            is_held = self.is_private(original) if original and original in self._files.listing.attachments else hold
            resolver = Resolver({path, *self._attached.named([name])})
            drafted = (source for file, source in self.drafted_agent_links if file == path)
            by_agents, mentions = {*self.stored_agent_links(path), *drafted}, self._open_mentions(name)
            by_agents |= self._copies_of(by_agents, among={source for _, _, source in mentions})

            def reach(mentions: Iterable[Mention]) -> bool:
                return any(resolver.resolve(target, source) == path for target, source, _ in mentions)

            self._private[path] = bool(is_held or (by_agents and hidden) or reach(hidden)) and not reach(
                mention for mention in mentions if mention[2] not in by_agents
            )
        return self._private[path]

    def _copies_of(self, ids: set[str], among: set[str]) -> set[str]:
        """An agent's link is still the agent's after the owner has duplicated its note."""
        records = self._files.identities.by_id
        originals, others = ([records[i] for i in some if i in records] for some in (ids, among - ids))
        return {other.id for other in others if any(resemble(other, original, max) for original in originals)}

    def held(self) -> list[str]:
        """The private files that no hidden note links to any more. The owner can release them."""
        embedded = self._files.privacy.memory.embedded
        return [path for path in embedded if not self._hidden_mentions(link_name(path)) and self.is_private(path)]

    def agent_links_in(self, steps: list[VaultStep], blobs: Blobs) -> set[AgentWrittenLink]:
        """Ask before the steps are taken. A file that takes a private one's name could draw its links away, too."""
        if not self._files.listing.attachments:
            return set()
        embedded = self._files.privacy.memory.embedded
        if len(steps) > _FEW_STEPS and not (embedded or self._of_hidden_notes() or self._of_canvases(hidden=True)):
            return set()
        links = set()
        for step in steps:
            place, is_restored = step.latest.place, bool(step.before and step.before.trashed)
            if step.latest.trashed or is_restored or not (step.moves or step.details.edited):
                continue
            names, source = {link_name(place)}, step.id if step.has_item else place
            if is_note(place) or is_canvas(place):
                names.update(map(link_name, self._targets(step, blobs)))
            links |= {(path, source) for path in self._attached.named(names) if self.is_private(path)}
        return links

    def _targets(self, step: VaultStep, blobs: Blobs) -> Iterable[str]:
        if step.rewrites or step.before is None:
            data = blobs(step.latest.content)
            return (link.target for link in (Page(data).links if step.has_item else canvas_links(data)))
        if note := self._files.items.by_id.get(step.id):
            return self._facts.of([note])[note.id].links
        return (link.target for link in canvas_links(self._attached.text(step.before.place)))

    def _hidden_mentions(self, name: str) -> list[Mention]:
        return self._of_hidden_notes().get(name, []) + self._of_canvases(hidden=True).get(name, [])

    def _open_mentions(self, name: str) -> list[Mention]:
        notes = self._of_notes(note for note in self._linkers({name}) if not note.hidden).get(name, [])
        # A canvas that a hidden note links to may itself be private, so it makes nothing public.
        embedded = self._files.privacy.memory.embedded
        cards = [card for card in self._of_canvases(hidden=False).get(name, []) if card[1] not in embedded]
        return notes + [card for card in cards if not self._hidden_mentions(link_name(card[1]))]

    def _of_hidden_notes(self) -> dict[str, list[Mention]]:
        """And of the masked passages of all others."""
        items = self._files.items
        changed = set(items.changed_since(self._generation))
        notes = list(filter(None, map(items.by_id.get, changed)))
        if len(notes) > _FEW_STEPS:
            notes = list({*self._facts.holding(notes, [OPENING]), *(note for note in notes if note.hidden)})
        links = {}
        for note, facts in zip(notes, self._facts.of(notes).values() if notes else (), strict=True):
            if targets := [*(facts.links if note.hidden else ()), *(facts.masks.links if facts.masks else ())]:
                links[note.id] = [(target, note.path or "", note.id) for target in targets]
        if links or not changed.isdisjoint(self._hidden_links):
            self._hidden_links = {i: known for i, known in self._hidden_links.items() if i not in changed} | links
            self._in_hidden_notes = _by_name(chain.from_iterable(self._hidden_links.values()))
        self._generation = items.generation
        return self._in_hidden_notes

    def _of_notes(self, notes: Iterable[Item]) -> dict[str, list[Mention]]:
        facts = self._facts.of(notes := list(notes))
        return _by_name((target, note.path or "", note.id) for note in notes for target in facts[note.id].links)

    def _of_canvases(self, *, hidden: bool) -> dict[str, list[Mention]]:
        if hidden not in self._in_canvases:
            links: dict[bool, list[Mention]] = {True: [], False: []}
            for path in self._attached.paths(".canvas"):
                canvas = self._attached.masking.apply(self._attached.text(path), path, "canvas")
                is_hidden = self._files.rules.hides_file(path)
                for link in canvas_links(canvas.data):
                    links[is_hidden or canvas.covers(link.start)].append((link.target, path, path))
            self._in_canvases = {is_hidden: _by_name(found) for is_hidden, found in links.items()}
        return self._in_canvases[hidden]


def _by_name(mentions: Iterable[Mention]) -> dict[str, list[Mention]]:
    found: dict[str, list[Mention]] = {}
    for mention in mentions:
        if "." in (name := link_name(mention[0])):  # a link to anything but a note has its extension
            found.setdefault(name, []).append(mention)
    return found
