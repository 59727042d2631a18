"""Whatever an agent drafts, whatever the owner does meanwhile, and whichever hunks the owner takes."""

import os
import random
import re
from collections import Counter

import pytest

from notegate._engine.proposals.hunk import with_dependents
from support import snapshot

SEEDS = int(os.environ.get("NOTEGATE_SEEDS", 4))
LINK = re.compile(r"\[\[(?:[^\]]*/)?([^\]]+)\]\]")


def live(vault):
    return {path: data.decode() for path, data in snapshot(vault).items() if not path.startswith(".trash")}


def sentences(texts):
    """Each has a number of its own."""
    return Counter(found for text in texts for found in re.findall(r"Sentence \d+", text))


def dead_links(notes):
    names = {path.rpartition("/")[2][:-3] for path in notes}
    lines = (line for text in notes.values() for line in text.splitlines())
    return {next(iter(sentences([line]))) for line in lines if not names.issuperset(LINK.findall(line))}


class History:
    def __init__(self, reviewing, vault, seed):
        self.chance, self.vault, self.numbers = random.Random(seed), vault, iter(range(10**6))
        names = [f"N{next(self.numbers)}" for _ in range(5)]
        files = {f"{name}.md": "".join(self.sentence(names) + "\n\n" for _ in range(3)) for name in names}
        self.review = reviewing(files)

    def sentence(self, names):
        extra = self.chance.choice(["", " #red", f" [[{self.chance.choice(names)}]]"])
        return f"Sentence {next(self.numbers)}{extra}"

    def act(self, gate):
        """A call that cannot be made just fails."""
        notes = gate.list_notes().unwrap().notes
        if len(notes) < 2:
            return gate.create_note(f"N{next(self.numbers)}", "", "/")
        one, other = (note.path for note in self.chance.sample(notes, 2))
        new, name = self.sentence([note.title for note in notes]), f"N{next(self.numbers)}"
        line = self.chance.choice(re.findall(".+", gate.read_note(one).unwrap().body) or ["none"])
        calls = [
            lambda: gate.append_to_note(one, new),
            lambda: gate.edit_note(one, line, new),
            lambda: gate.edit_note(one, line, f"{line} and more"),
            lambda: gate.edit_note(one, f"{line}\n", "").ok and gate.append_to_note(other, line),
            lambda: gate.create_note(name, new + "\n", "/"),
            lambda: gate.move_note(one, self.chance.choice(["/", "In"]), name),
            lambda: gate.rename("tag", *self.chance.sample(["red", "blue"], 2)),
            lambda: self.chance.choice([gate.delete_note, lambda path: gate.merge_notes(other, path)])(one),
        ]
        return self.chance.choice(calls)()

    def accept_some(self):
        hunks = self.review.hunks()
        left = with_dependents(hunk for hunk in hunks if hunk.conflict or self.chance.random() < 0.25)
        if not (ticked := [hunk for hunk in hunks if hunk not in left]):
            return
        before = live(self.vault)
        change = self.review.accept(hunks=[hunk.id for hunk in ticked])["changeId"]
        after = live(self.vault)

        def shown(some, sign):
            return sentences(line for hunk in some for line in hunk.diff.splitlines() if line.startswith(sign))

        # What is applied is what was shown, so no sentence leaves unless a ticked hunk removes it.
        assert sentences(after.values()) + shown(ticked, "-") == sentences(before.values()) + shown(ticked, "+")
        # And none that the whole proposal only moves.
        lost = sentences(before.values()).keys() - sentences(after.values()).keys()
        assert not lost & (shown(hunks, "+") - shown([h for h in hunks if h.old and h.new], "-")).keys()
        assert {hunk.path for hunk in ticked if hunk.kind in ("moved", "created")} <= after.keys()
        warnings = " ".join(warning for hunk in ticked for warning in hunk.warnings)
        for sentence in dead_links(after) - dead_links(before):
            line = next(line for text in after.values() for line in text.splitlines() if sentence in sentences([line]))
            deleted = [hunk.path for hunk in ticked if hunk.kind == "deleted" and hunk.warnings]
            (target,) = LINK.findall(line)
            assert f"links to {target}, which" in warnings or any(f"{target}.md" in path for path in deleted), line
        undo = self.review.owner.undo(change).unwrap().change_id
        assert live(self.vault) == before
        self.review.owner.undo(undo).unwrap()
        assert live(self.vault) == after


@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_is_lost_or_broken_unseen(reviewing, vault, seed):
    history = History(reviewing, vault, seed)
    for _ in range(3):
        for _ in range(8):
            history.act(history.chance.choice([history.review.bot, history.review.bot, history.review.owner]))
        if history.review.id:
            history.accept_some()
