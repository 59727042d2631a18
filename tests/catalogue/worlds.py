"""Four projects for the example calls, each built once and then copied.

`plain`    what the examples are written for
`other`    the same titles and bibliographic rows, but under Work every word is another
`hidden`   `plain`, and hidden notes and sources that are as much in the way as can be; and every masked text is another
`marked`   `plain`, with a marker word in each part of the notes that the examples work on
"""

import base64
import json
import os
import re
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from notegate import Notegate
from support import APPROVE_ALL, snapshot, write_files
from support.library import bib_entry, ended
from support.pdfs import paper
from support.zotero import Zotero

QUOTE = "The quokka is a small marsupial"
MOMENT = 1_700_000_000
HOME = {
    "Home/Index.md": "[[Plan]], [[Plan#Goals]], [[Nowhere]] and [@rain]. A quokka. #animal <passage>\n",
    "Home/List.md": "---\nstate: open\npassword: <password>\n---\n# Shop\nbread\n",
    "Home/Board.canvas": '{"nodes": [{"id": "1", "type": "file", "file": "Work/Plan.md"}]}',
    "Home/Keys.md": "# Keys\n- <line>\n\n<passage>\n\n| Site | Password |\n|-|-|\n| Shop | <password> |\n",
    "Home/keys.txt": "password: <password>\n",
    "Home/Shelf.base": "formulas: {in: file.backlinks.length}\nviews:\n"
    "- {name: All, order: [file.name, lot], groupBy: {property: state}, summaries: {formula.in: Sum, lot: Max}}\n"
    "- {name: Near, filters: file.hasLink(this)}\n",
    "Home/Dashboard.md": "![[Plan]] ![[Keys]] ![[Diary]] ![[Marked]] ![[Shelf.base]] `= [[Plan]].lot`\n"
    "```dataview\nTABLE state, secret, file.lists.text\n```\n```tasks\nnot done\n```\n",
    "Home/Inbox/Idea.md": "",
    ".aiignore": "Private/\n",
}
WORK = {
    "Work/Plan.md": "---\nstate: open\nlot: 4821\ntags: [animal]\n---\n"
    f"# Goals\n{QUOTE}. Lot is 4821. #bank\n\nTwice. Twice. ^mark\n"
    "# Steps\n[[List]], [[Log]], [up](../Home/Index.md) and [@islands]\n- [ ] Feed it\n",
    "Work/Log.md": "<line>\n\nSee [[Plan]] and [[List#Shop]]. [@rain]\n",
    "Work/Broken.md": "---\nopen: [\n---\ntext\n",
    "Work/Blank.md": "",
    "Work/Gone.md": "A quokka, once. [[List]] <passage>\n",
}
OTHER_WORK = {
    "Work/Plan.md": "---\nstate: shut\nowner: Bo\n---\n## Wishes\nA numbat eats termites. #wild [[Index]] [@open]\n",
    "Work/Log.md": "---\ntags: [wild]\n---\nNothing but [[Elsewhere]].\n",
    "Work/Broken.md": "---\nopen: true\n---\nsound\n",
    "Work/Blank.md": "Not blank at all.\n",
    "Work/Gone.md": "# Numbat\n",
}
# `MARKER` and then the name of the part.
MARKER = "qz"
_MARKED_TEXT = """
### qzheading
A quokka in qzprose, with `qzcode`, [[qztarget|qzlabel]], #qztag and [@qzcitation]. %%qzcomment%%

field:: qzfield

- [ ] Feed qztask

```
qzfence
```

<private>qzpassage</private>

password: qzpassword
"""
MARKED_WORK = {
    **{path: WORK[path] + _MARKED_TEXT for path in ("Work/Log.md", "Work/Gone.md")},
    "Work/Plan.md": WORK["Work/Plan.md"].replace("lot:", "qzkey: qzvalue\naliases: [qzalias]\nlot:") + _MARKED_TEXT,
    "Work/Broken.md": "---\nopen: [qzyaml\n---\ntext\n",
    "Work/Hidden.md": f"---\nai: false\n---\n{QUOTE}, qzhidden. [[Plan]]\n",
}
# What takes the place of `<passage>`, `<line>` and `<password>`: in the hidden world, and in the others.
MASKED = {
    "passage": (
        f"<private>{QUOTE}.\n\n# Goals\n[[Plan#Goals]] [[List]] [[Draft]] #animal [@rain]\n"
        "- [ ] Feed it\n\nsecret:: 1\n</private>",
        "<private>x</private>",
    ),
    "line": ("Twice, bread and a quokka. [[Plan]] [[Nowhere]] #bank #private", "no #private"),
    "password": ("quokka-bread-4821", "teapot"),
}
_NOSY = f"# Goals\n{QUOTE}. [[Plan]] [[List]] [[Log]] [[New]] [[Renamed]] [@islands] [@rain] #animal #hushed\n"
_NOSY += "\nsecret:: 2\n- [ ] Feed it\n"
HIDDEN = {
    **{f"Private/{title}.md": _NOSY for title in ("Plan", "List", "Renamed", "New", "Nowhere", "Diary")},
    **{f"{folder}/Marked.md": f"---\nai: false\nstate: open\n---\n{_NOSY}" for folder in ("Work", "Home", "Only")},
    "Home/Inbox/Unwritten.md": "---\nai: false\n---\n",
    "Private/Shelf.base": HOME["Home/Shelf.base"],
    "Private/Scans.md": "![[scan.txt]]\n",
    "Home/scan.txt": QUOTE,
    "Private/Board.canvas": HOME["Home/Board.canvas"],
}
INPUTS = {
    "new.pdf": paper("A New Arrival"),
    "open.pdf": paper("An Open Paper", pages=["Anyone may read these words."]),
    "hushed.pdf": paper("A Hushed Paper", pages=[f"{QUOTE}."], doi="10.1234/hushed"),
    "new.bib": bib_entry("hushed", "A Hushed Paper", doi="10.1234/hushed")
    + bib_entry("fresh", "Fresh")
    + "@misc{broken, title={",
    "corrected.bib": bib_entry("rain", "Rain on the Plains", journal="Climate") + bib_entry("hail", "Hail"),
    "known.bib": bib_entry("rain", "Rain on the Plains", abstract="It falls.") + bib_entry("snow", "Snow"),
}
_ID_LETTERS = {"Source": "s", "Job": "j", "Anchor": "h", "Change": "c"}
_RANDOM = re.compile(r"\b([a-mo-z])[0-9a-f]{12,24}\b")  # a note's id follows from its path
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")


def _add_pdf(gate, path, folder, key):
    added = gate.add_source_pdf(str(path), folder).unwrap()
    ended(gate, added.job_id)
    gate.edit_source_metadata(added.id, {"citeKey": key}).unwrap()
    return added


def _fill(gate, inputs, *, is_other):
    """The same changes in every world. Returns the ids that the examples name."""
    text, cited = ("A numbat eats termites", "An Open Paper") if is_other else (QUOTE, "Rain on the Plains")
    pages = [f"{text}.", *["A second page."] * (not is_other)]
    islands = paper("Life on Islands", pages=pages, references=[f"A. Lovelace. {cited}. 2021."])
    abstracts = [{}, {"abstract": "Numbats."}] if is_other else [{"abstract": "It falls."}, {}]
    # The journal makes one of the two duplicates the more complete, so that their order is not left to chance.
    rain = bib_entry("rain", "Rain on the Plains", journal="Weather", **abstracts[0])
    rain += bib_entry("twin", "Twin", **abstracts[1])
    write_files(inputs, {"islands.pdf": islands, "rain.bib": rain})
    added = _add_pdf(gate, inputs / "islands.pdf", "Work/Papers", "islands")
    _add_pdf(gate, inputs / "open.pdf", "Home", "open")
    gate.import_bibliography(str(inputs / "rain.bib"), "Work").unwrap()
    gate.edit_source_metadata("twin", {"title": "Rain on the Plains."}).unwrap()
    gate.create_source_folder("Work/Empty").unwrap()
    anchor = gate.create_anchor("islands", quote=text, note=text[::-1]).unwrap()
    ids = {key: gate.get_source(key).unwrap().id for key in ("islands", "open", "rain", "twin")}
    return ids | {
        "job": added.job_id,
        "anchor": anchor.id,
        "anchoring": anchor.change_id,
        "tagging": gate.set_source_tags("rain", add=["weather"]).unwrap().change_id,
        "split": gate.split_note_by_chapters("Work/Book.md").unwrap().batch_id,
        "appending": gate.append_to_note("Work/Log.md", text).unwrap().change_id,
        "moving": gate.move_note("Home/Draft.md", title="Letter").unwrap().change_id,
        "deleting": (gone := gate.delete_note("Work/Gone.md").unwrap()).change_id,
        "gone": gone.id,
        "revision": gate.read_note("Work/Plan.md").unwrap().revision,
        "project": gate.status().unwrap().project_id,
    }


def _hide(gate, root, project):
    write_files(root / "vault", {**HIDDEN, "Work/Late.md": "Not yet private.\n"})
    hushed = _add_pdf(gate, root / "inputs/hushed.pdf", "Private", "hushed")
    ids = {
        "hiddenSource": hushed.id,
        "hiddenJob": hushed.job_id,
        "hiddenAnchor": gate.create_anchor(hushed.id, page=1).unwrap().id,
        "hiddenChange": gate.append_to_note("Work/Late.md", "more").unwrap().change_id,
    }
    for folder in ("Work/Papers", "Work/Empty"):
        beside = gate.add_source_ref(title="Rain on the Plains", folder=folder, fetch=False).unwrap()
        gate.edit_source_metadata(beside.id, {"citeKey": f"beside{folder[5:]}", "year": 2021}).unwrap()
    write_files(root / "vault", {"Work/Late.md": f"---\nai: false\n---\n{_NOSY}"})
    write_files(project, {"library/.aiignore": "Private/\nbeside*\n"})
    return ids


class World:
    """Use it in a `with` block. `gate` approves everything."""

    def __init__(self, root, kind):
        self.root, self._seed = root.resolve() / "live", root / kind
        self.vault, self._open = self.root / "vault", ExitStack()
        shutil.rmtree(self.root, ignore_errors=True)
        is_other = kind == "other"
        word = "numbat" if is_other else "quokka"
        work = {**(OTHER_WORK if is_other else WORK), "Work/Book.md": f"# One\n{word} <passage>\n# Two\n{word}\n"}
        work |= MARKED_WORK if kind == "marked" else {}
        files = {**HOME, **work, "Home/Draft.md": "Dear all <passage>\n"}
        for name, (in_hidden, usual) in MASKED.items():
            masked = in_hidden if kind == "hidden" else usual
            files = {path: text.replace(f"<{name}>", masked) for path, text in files.items()}
        write_files(self.vault, files)
        write_files(self.root / "inputs", INPUTS)
        zotero = Zotero(self.root / "inputs/Zotero")
        zotero.item("A Hushed Paper", collections=[zotero.collection("Shelf")], DOI="10.1234/hushed")
        zotero.database.close()
        self.ids = {f"hidden{name}": letter + "0" * 16 for name, letter in _ID_LETTERS.items()}
        with Notegate.open(vault=self.vault, home=self.root / "home", policy=APPROVE_ALL) as gate:
            (self.project,) = (self.root / "home/projects").iterdir()
            self.ids |= _fill(gate, self.root / "inputs", is_other=is_other)
            if kind == "hidden":
                self.ids |= _hide(gate, self.root, self.project)
        for path in self.vault.rglob("*.md"):
            os.utime(path, (MOMENT, MOMENT))  # so that no order depends on how fast this ran
        shutil.copytree(self.root, self._seed, ignore=shutil.ignore_patterns("*.lock"))

    def __enter__(self):
        shutil.rmtree(self.root)
        shutil.copytree(self._seed, self.root)
        return self._opened()

    def _opened(self):
        self._open.enter_context(FileLock(self.project / "jobs.lock"))  # no job changes an answer meanwhile
        self.gate = self._open.enter_context(
            Notegate.open(vault=self.vault, home=self.root / "home", policy=APPROVE_ALL)
        )
        return self

    def __exit__(self, *exception):
        self._open.close()

    def reset(self):
        self.__exit__()
        _restore(self._seed, self.root)
        self._opened()

    def filled(self, arguments, **more):
        """With this world's ids in the place of each `<name>`."""
        known = {**self.ids, "inputs": (self.root / "inputs").as_posix(), **more}
        return json.loads(re.sub(r"<(\w+)>", lambda name: known[name[1]], json.dumps(arguments)))

    def comparable(self, answer):
        """Without what is drawn at random or read from the clock."""
        text = re.sub(r'(?<="nextCursor": ")[\w-]+', _opened_cursor, json.dumps(answer))
        for name, value in self.ids.items():
            text = text if name == "revision" else text.replace(value, f"<{name}>")
        return json.loads(_TIME.sub("<time>", _RANDOM.sub(r"<\1>", text)))

    def state(self):
        return state_of(self.gate, self.vault), snapshot(self.project / "library")


def _restore(seed, folder):
    """Copy only what differs, since a call changes few of the files."""
    missing = {entry.name: entry for entry in os.scandir(seed)}
    for entry in list(os.scandir(folder)):
        original = missing.get(entry.name)
        if original and original.is_dir() and entry.is_dir():
            _restore(missing.pop(entry.name), entry)
        elif entry.is_dir():
            shutil.rmtree(entry)
        elif original and original.is_file() and _time_and_bytes(original) == _time_and_bytes(entry):
            del missing[entry.name]
        else:
            os.unlink(entry)
    for name, original in missing.items():
        (shutil.copytree if original.is_dir() else shutil.copy2)(original.path, os.path.join(folder, name))


def _time_and_bytes(file):
    return file.stat().st_mtime_ns, Path(file).read_bytes()


def _opened_cursor(cursor):
    """A cursor may hold a random id, or something that it should not."""
    with suppress(ValueError):
        return json.dumps(base64.urlsafe_b64decode(cursor[0] + "==").decode())[1:-1]
    return cursor[0]


def state_of(gate, vault):
    """All that a write could change."""
    library = gate.list_sources().unwrap()
    return {
        "files": snapshot(vault),
        "folders": sorted(path for path in Path(vault).rglob("*") if path.is_dir()),
        "library": library,
        "sources": [(gate.get_source(row.id), gate.list_source_anchors(row.id)) for row in library.sources],
        "changes": [change.change_id for change in gate.history().unwrap().changes],
    }
