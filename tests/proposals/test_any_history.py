"""Whatever an agent drafts, whatever the owner does meanwhile, and whichever hunks the owner takes."""

import json
import os
import random
import re
from collections import Counter

import pytest

from notegate._engine.proposals.hunk import with_dependents
from support import snapshot

SEEDS = int(os.environ.get("NOTEGATE_SEEDS", 4))
LINK = re.compile(r"\[\[([^\]#]*)#?([^\]]*)\]\]|\[(\^\w+)\](?!:)")


def live(vault):
    return {path: data.decode() for path, data in snapshot(vault).items() if not path.startswith(".trash")}


def sentences(texts):
    """Each has a number of its own, and so has each property's value."""
    return Counter(found for text in texts for found in re.findall(r"(?<=Fact )\d+", text))


def leads_to(notes, source, name):
    """As in Obsidian: the exact path, or else the note beside the link, or else the shortest path."""
    folder = source.rpartition("/")[0]
    fitting = [path for path in notes if f"/{path}".endswith(f"/{name.removesuffix('.md').lstrip('/')}.md")]
    return min(fitting, key=lambda p: (p != f"{name}.md", not p.startswith(folder), len(p), p), default=None)


def links(notes):
    """By the number of its sentence or card: the holder of each link, its words, and the note that it reaches."""
    found = {}
    for path, text in notes.items():
        if path.endswith(".canvas"):
            rows = [(card["id"], card["file"], card["subpath"][1:], "") for card in json.loads(text)["nodes"]]
        else:
            rows = [(min(sentences([line])), *link) for line in text.splitlines() for link in LINK.findall(line)]
        for key, name, heading, label in rows:
            note = leads_to(notes, path, name) if name else path
            mark = f"[{label}]:" if label else f"## {heading}\n" if heading else ""
            found[key] = (path, name, label or heading.lower(), note if note and mark in notes[note] + "\n" else None)
    return found


class History:
    def __init__(self, reviewing, vault, seed):
        self.chance, self.vault, self.numbers = random.Random(seed), vault, iter(range(1000, 10**6))
        self.headings = {f"N{next(self.numbers)}": f"H{next(self.numbers)}" for _ in range(5)}
        files, names = {}, list(self.headings)
        for name, folder in zip(names, ["", "", "In/", "In/", "Out/"], strict=True):
            lines = [self.sentence(names), f"## {self.headings[name]}", self.sentence(names), *self.footnote()]
            files[f"{folder}{name}.md"] = f"---\nkey: Fact {next(self.numbers)}\n---\n" + "\n\n".join(lines) + "\n"
        card = {"id": "card", "type": "file", "file": f"{names[0]}.md", "subpath": f"#{self.headings[names[0]]}"}
        self.review = reviewing({**files, "Board.canvas": json.dumps({"nodes": [card]})})

    def sentence(self, names):
        name, number = self.chance.choice(names), next(self.numbers)
        extra = self.chance.choice(["", " #red", f" [[{name}]]", f" [[{name}#{self.headings.get(name, 'H0')}]]"])
        return f"Fact {number} is {number}1 or {number}2{extra}"

    def footnote(self):
        label = f"[^f{next(self.numbers)}]"
        return [f"Fact {next(self.numbers)}{label}", f"{label}: Fact {next(self.numbers)}"]

    def act(self, gate):
        """A call that cannot be made just fails."""
        notes, choice = gate.list_notes().unwrap().notes, self.chance.choice
        if len(notes) < 2:
            return gate.create_note(f"N{next(self.numbers)}", "", "/")
        one, other = self.chance.sample(notes, 2)
        new, name, folder = self.sentence([note.title for note in notes]), f"N{next(self.numbers)}", other.folder
        body = gate.read_note(one.id).unwrap().body
        line, heading = (choice(re.findall(form, body, re.M) or ["none"]) for form in (r"^[F\[].+", "(?<=^## ).+"))
        reworded = re.sub(r"(Fact \d+) is (\d+) or \d+", r"Fact \2, that is, \1", line).replace("Fact", "For", 1)
        value = "".join(re.findall("(?<=key: ).+", body))
        calls = [
            lambda: gate.append_to_note(one.id, new),
            lambda: gate.append_to_note(one.id, "\n" + "\n\n".join(self.footnote())),
            lambda: gate.edit_note(one.id, line, new),
            lambda: gate.edit_note(one.id, line, f"{line} and more"),
            lambda: gate.edit_note(one.id, f"{line}\n", "").ok and gate.append_to_note(other.id, f"\n{line}"),
            lambda: " is " in line and gate.edit_note(one.id, line, "").ok and gate.append_to_note(other.id, reworded),
            lambda: gate.edit_note(one.id, f"## {heading}", f"## H{name}"),
            lambda: gate.rename("heading", heading, f"H{name}", id=one.id),
            lambda: gate.create_note(choice([name, one.title]), new + "\n", folder),
            lambda: gate.move_note(one.id, folder, name),
            lambda: gate.rename("tag", *self.chance.sample(["red", "blue"], 2)),
            lambda: gate.rename("folder", folder, f"F{name}"),
            lambda: gate.delete_note(one.id).ok and value and gate.set_properties(other.id, {name: value}),
            lambda: gate.merge_notes(other.id, one.id),
        ]
        return choice(calls)()

    def accept_some(self):
        hunks = self.review.hunks()
        left = with_dependents(hunk for hunk in hunks if hunk.conflict or self.chance.random() < 0.25)
        if not (ticked := [hunk for hunk in hunks if hunk not in left]):
            return
        before, ids = live(self.vault), self.ids()
        change = self.review.accept(hunks=[hunk.id for hunk in ticked])["changeId"]
        after = live(self.vault)

        def shown(some, sign):
            return sentences(line for hunk in some for line in hunk.diff.splitlines() if line.startswith(sign))

        # What is applied is what was shown, so no sentence leaves unless a ticked hunk removes it.
        assert sentences(after.values()) + shown(ticked, "-") == sentences(before.values()) + shown(ticked, "+")
        # And none that the whole proposal only moves.
        lost = sentences(before.values()).keys() - sentences(after.values()).keys()
        assert not lost & (shown(hunks, "+") - shown([h for h in hunks if h.old and h.new], "-")).keys()
        assert all((self.vault / hunk.path).exists() for hunk in ticked if hunk.kind in ("moved", "created"))
        self.check_links(before, ids, ticked)
        if self.review.id and not any(hunk.conflict for hunk in hunks):  # what was left out can still be taken
            assert not [hunk.conflict for hunk in self.review.hunks() if hunk.conflict]
        undo = self.review.owner.undo(change).unwrap().change_id
        assert live(self.vault) == before
        self.review.owner.undo(undo).unwrap()
        assert live(self.vault) == after

    def ids(self):
        return {note.path: note.id for note in self.review.owner.list_notes().unwrap().notes}

    def check_links(self, before, old_ids, ticked):
        """None is dead, or leads to another note, unless the owner was told."""
        warnings, was, ids = " ".join(w for hunk in ticked for w in hunk.warnings).lower(), links(before), self.ids()
        merged = {hunk.step.id for hunk in ticked if hunk.kind == "deleted" and hunk.needs}
        for key, (_, name, part, note) in links(live(self.vault)).items():
            holder, _, _, old = was.get(key, ("", "", "", "new"))
            is_kept = note and (old == "new" or not old or old_ids[old] in {ids[note], *merged})
            if old and not is_kept:
                said = [f"links to {name.lower()}, which", f"#{part} in", f"[{part}] in", holder.lower()]
                assert any(words in warnings for words in said if words), (key, name, part)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_is_lost_or_broken_unseen(reviewing, vault, seed):
    history = History(reviewing, vault, seed)
    for turn in range(3):
        for _ in range(8):
            history.act(history.chance.choice([history.review.bot] * (2 + 9 * (turn == 0)) + [history.review.owner]))
        if history.review.id:
            assert not any("was to go" in (hunk.conflict or "") for hunk in history.review.hunks())
            history.accept_some()
