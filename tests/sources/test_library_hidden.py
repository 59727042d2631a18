"""Hidden means hidden: a library with hidden sources answers as the same library without them."""

import json
import re
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notegate import Notegate
from support import APPROVE_ALL, write_files
from support.library import add_pdf, bib_entry, import_text, sources_of, write_ignore_file
from support.pdfs import paper

TITLES = ["Caches that forget gracefully over time", "Queues under a sudden heavy load", "Plain"]
CITING = paper("The Citing Paper", references=[f"Lovelace A. {t}. 2021. doi:10.1000/{n}" for n, t in enumerate(TITLES)])
IGNORED = "private/\nhushed*\n"

works = st.lists(st.integers(0, 2), min_size=1, max_size=3, unique=True)


def entries(numbers, key="k{}", **fields):
    return "".join(bib_entry(key.format(n), TITLES[n], doi=f"10.1000/{n}", **fields) for n in numbers)


@pytest.fixture(scope="module")
def seed(tmp_path_factory):
    """A project with one PDF, so that each example need not extract it."""
    root = tmp_path_factory.mktemp("seed")
    write_files(root, {"vault/Work/n.md": "[@k0] [@k1] [@k2] [@hushed0] [@hushed1] [@hushed2]"})
    with Notegate.open(vault=root / "vault", home=root / "home", policy=APPROVE_ALL) as gate:
        add_pdf(gate, root, CITING, folder="Work/Sub")
    return root


def answers(gate, scratch, references):
    def reads():
        for folder in (None, "Work", "Work/Private", "work/private/deep", "Recently Deleted"):
            yield from (tool(folder=folder) for tool in (gate.list_sources, gate.find_duplicates, gate.history))
            yield gate.export_bibliography("bibtex", folder=folder)
        yield from (gate.search(query) for query in ("hushed", "caches", "queues load"))
        yield from (gate.list_sources(tag="hushed"), gate.status(), gate.note_links("Work/n.md", hops=2))
        for name in references:
            tools = (gate.get_source, gate.get_source_text, gate.get_source_references, gate.list_source_anchors)
            yield from (tool(name) for tool in (*tools, gate.note_links, gate.history, gate.undo, gate.job_status))
            yield from (gate.verify_quote(name, "findings"), gate.export_bibliography("ris", [name]))

    yield from reads()
    yield from (gate.update_anchor(name, note="x") for name in references)
    yield from (gate.set_source_tags(name, ["x"]) for name in references)
    yield gate.edit_source_metadata("lovelace2021citing", {"citeKey": "k2"})
    yield gate.add_source_ref(title="Again", url="10.1000/0", fetch=False)
    yield import_text(gate, scratch, entries(range(3), keywords="hushed"), folder="Work/New")
    yield from (gate.create_source_folder("Work/Private"), gate.delete_source_folder("Work/Private"))
    yield from (gate.rename_source_folder("Work/Sub", "Work/Moved"), gate.delete_source_folder("Work/Moved/Empty"))
    listing = gate.list_sources().unwrap()
    yield listing.folders, sorted((source.folder, source.cite_key) for source in listing.sources)


def comparable(answer, known):
    text = re.sub(r'"(score|time|bridgePath|modified)": ("[^"]*"|[\d.]+)', "", json.dumps(answer))
    return re.sub(r"\b[scj][0-9a-f]{16}\b", lambda found: found[0] if found[0] in known else "new", text)


@settings(max_examples=6)
@given(works, works, st.sampled_from(["folder", "key", "confinement"]))
def test_every_answer_is_as_if_hidden_sources_did_not_exist(seed, tmp_path_factory, shown, hidden, how):
    root = tmp_path_factory.mktemp("worlds")
    shutil.copytree(seed / "home", root / "with")

    def opened(world):
        return Notegate.open(vault=seed / "vault", home=root / world, policy=APPROVE_ALL)

    with opened("with") as gate:
        import_text(gate, root, entries(shown), folder="Work")
        gate.create_source_folder("Work/Sub/Empty").unwrap()
        visible = [source.id for source in sources_of(gate)]
    shutil.copytree(root / "with", root / "without")
    with opened("with") as gate:
        folder = {"folder": "Work/Private/Deep", "key": "Work/Sub/Empty", "confinement": "Home"}[how]
        text = entries(hidden, "hushed{}" if how == "key" else "k{}", keywords="hushed", volume=1, year=2022)
        # Confined, or it would take these for corrections of the sources that are shown.
        # From the owner's own file: importing that very file again skips what is hidden.
        references = [import_text(gate.restrict(folder=folder), root / "owner", text).change_id]
        secrets = [source.id for source in sources_of(gate, tag="hushed")]
        references += [*secrets, gate.create_anchor(secrets[0], page=1).unwrap().id]
        gate.search("hushed").unwrap()
        if len(secrets) > 1:
            references.append(gate.delete_source(secrets[1]).unwrap().job_id)
    references += [*visible, "k0", "k1", "k2", "hushed0", "hushed1"]
    worlds = []
    for world in ("with", "without"):
        write_ignore_file(root / world, IGNORED)
        with opened(world) as gate:
            caller = gate.restrict(folder="Work") if how == "confinement" else gate
            worlds.append([comparable(answer, visible) for answer in answers(caller, root, references)])
    for with_hidden, without in zip(*worlds, strict=True):
        assert with_hidden == without


@pytest.mark.parametrize(
    "pattern", ["Work/", "work/SUB", "\ufeff*.pdf\r\n", "The Citing*", "lovelace2021citing", "/Work/**"]
)
def test_a_hidden_pdf_is_gone_and_adding_it_again_tells_nothing(seed, tmp_path, pattern):
    shutil.copytree(seed / "home", tmp_path / "copy")
    write_ignore_file(tmp_path / "copy", pattern)
    write_files(tmp_path, {"other.txt": CITING})
    with Notegate.open(vault=seed / "vault", home=tmp_path / "copy", policy=APPROVE_ALL) as gate:
        assert sources_of(gate) == gate.search("findings").unwrap().hits == []
        again = gate.add_source_pdf(str(tmp_path / "other.txt")).unwrap()
        assert (again.existing, again.title, again.extraction) == (None, "other", "pending")


def test_renaming_a_folder_does_not_lift_a_mark(open_gate, home):
    gate = open_gate(policy=APPROVE_ALL)
    secret = gate.add_source_ref(title="Secret", folder="Work/Shut").unwrap()
    write_ignore_file(home, "/Work/Shut/")
    gate.rename_source_folder("Work", "Job").unwrap()
    assert gate.list_sources().unwrap() == {"sources": [], "folders": ["Job"]}
    assert gate.add_source_ref(title="x", folder="work/shut").code == "rejected"
    write_ignore_file(home, "")
    assert gate.get_source(secret.id).unwrap().folder == "Work/Shut"
