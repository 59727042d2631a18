"""Editing, filing, merging, importing and undoing."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notegate import Notegate
from support import APPROVE_ALL, data_path, rule, wait_for, write_files
from support.library import add_pdf, bib_entry, import_text, sources_of
from support.pdfs import paper


@pytest.fixture
def gate(open_gate):
    return open_gate(policy=APPROVE_ALL)


def added(gate, title="A work", **arguments):
    return gate.add_source_ref(title=title, fetch=False, **arguments).unwrap()


def test_one_doi_or_address_is_one_source(gate):
    spellings = ["10.1000/ab_c", "https://doi.org/10.1000/AB_C", "doi:10.1000/Ab_c", "dx.doi.org/10.1000%2Fab_c"]
    assert len({added(gate, url=url, folder=f"F{n}").id for n, url in enumerate(spellings)}) == 1
    assert len({added(gate, url=url).id for url in ("https://Example.org/a", "example.org/a/")}) == 1
    assert len({added(gate, url=url).id for url in ("arXiv:1706.03762v2", "https://arxiv.org/abs/1706.03762")}) == 1
    assert sorted((source.kind, source.doi) for source in sources_of(gate)) == [
        ("reference", ""),
        ("reference", "10.1000/ab_c"),
        ("webLink", ""),
    ]
    assert gate.add_source_ref().code == "bad_argument"


def test_metadata_is_checked_and_a_former_key_keeps_resolving(gate):
    source, other = added(gate), added(gate, "Another")
    authors = ["van Doe, Jo", "Ann B. Roe", {"family": "ACME"}, "Al van Dam", "World Health Organization"]
    fields = {"authors": authors, "year": "2017", "doi": "https://doi.org/10.1000/X", "citeKey": "new", "volume": 4}
    edited = gate.edit_source_metadata(source.id, fields).unwrap()
    assert [tuple(author.values()) for author in edited.authors] == [
        ("van Doe", "Jo"),
        ("Roe", "Ann B."),
        ("ACME", ""),
        ("van Dam", "Al"),
        ("World Health Organization", ""),
    ]
    assert (edited.year, edited.doi) == (2017, "10.1000/x")
    assert gate.get_source(source.cite_key).unwrap().fields == {"volume": "4"}
    assert gate.edit_source_metadata(other.id, {"citeKey": "NEW"}).code == "conflict"
    for wrong in [{}, {"titel": "x"}, {"title": " "}, {"year": "soon"}, {"doi": "x"}, {"authors": "x"}, {"kind": []}]:
        assert gate.edit_source_metadata(source.id, wrong).code == "bad_argument", wrong


def test_undo_keeps_later_changes_to_other_fields(gate):
    source = added(gate)
    tagging = gate.set_source_tags(source.id, ["#ML/Caching", "ml/caching", "to read"]).unwrap()
    assert tagging.tags == ["ML/Caching", "to read"] and len(sources_of(gate, tag="ml")) == 1
    first = gate.edit_source_metadata(source.id, {"year": 2001}).unwrap()
    gate.set_source_tags(source.id, ["later"]).unwrap()
    gate.edit_source_metadata(source.id, {"year": 2002}).unwrap()
    gate.undo(tagging.change_id).unwrap()
    assert gate.undo(first.change_id).code == "conflict"
    assert [(row.tags, row.year) for row in sources_of(gate)] == [(["later"], 2002)]
    assert "\n+year: 1999\n" in gate.edit_source_metadata(source.id, {"year": 1999}, dry_run=True).unwrap().diff


def state(gate):
    listing = gate.list_sources().unwrap()
    rows = [{**row, "tags": sorted(row.tags), **gate.list_source_anchors(row.id).unwrap()} for row in listing.sources]
    return rows, listing.folders


folders = st.sampled_from(["A", "a/B", "A/b/C", "D"])
keys = st.sampled_from(["k0", "k1", "k2"])
writes = st.one_of(
    st.tuples(st.just(name), st.fixed_dictionaries(arguments))
    for name, arguments in {
        "add_source_ref": {"title": keys, "folder": folders},
        "set_source_tags": {"id": keys, "add": st.lists(keys, max_size=2), "remove": st.lists(keys, max_size=1)},
        "edit_source_metadata": {"id": keys, "fields": st.dictionaries(st.sampled_from(["title", "note"]), keys)},
        "create_anchor": {"id": keys, "page": st.integers(1, 3)},
        "move_source": {"id": keys, "toFolder": folders},
        "delete_source": {"id": keys},
        "merge_sources": {"keep": keys, "drop": keys},
        "create_source_folder": {"path": folders},
        "rename_source_folder": {"path": folders, "toPath": folders},
        "delete_source_folder": {"path": folders},
    }.items()
)


@settings(max_examples=25)
@given(st.lists(writes, min_size=6, max_size=12))
def test_any_run_can_be_undone_and_redone(tmp_path_factory, run):
    scratch = tmp_path_factory.mktemp("run")
    with Notegate.open(home=scratch / "home", policy=APPROVE_ALL) as gate:
        import_text(gate, scratch, "".join(bib_entry(f"k{n}", f"Work {n}") for n in range(3)), folder="A/B")
        states, changes = [state(gate)], []
        for name, arguments in run:
            if result := gate.call(name, arguments):
                changes.append(result.value.change_id)
                states.append(state(gate))
            else:
                assert result.code in ("not_found", "conflict", "bad_argument") and state(gate) == states[-1]
        undos = []
        for change_id, earlier in zip(changes[::-1], states[-2::-1], strict=True):
            undos.append(gate.undo(change_id).unwrap().change_id)
            assert state(gate) == earlier
        for change_id, later in zip(undos[::-1], states[1:], strict=True):
            gate.undo(change_id).unwrap()
            assert state(gate) == later


def test_folders(gate):
    source = added(gate, folder="Work/Old")
    gate.create_source_folder("work/old/Empty").unwrap()
    assert gate.delete_source_folder("Work/Old").code == "conflict"
    assert gate.rename_source_folder("Work", "work/In").code == "bad_argument"
    gate.rename_source_folder("work/old", "Archive/2020").unwrap()
    gate.rename_source_folder("Archive", "ARCHIVE").unwrap()
    assert gate.list_sources().unwrap().folders == ["ARCHIVE", "ARCHIVE/2020", "ARCHIVE/2020/Empty", "Work"]
    assert gate.get_source(source.id, folder="archive").unwrap().folder == "ARCHIVE/2020"
    assert gate.get_source(source.id, folder="Work").code == "not_found"
    assert gate.restrict(folder="Archive").move_source(source.id, "Work").code == "rejected"
    assert gate.move_source(source.id, "Recently Deleted").code == "bad_argument"


def test_no_move_or_merge_escapes_a_rule(gate):
    shut, other = added(gate, folder="Work/Shut"), added(gate, "Open")
    agent = gate.restrict(
        policy={"std::sources::read": [rule("reject", folder="Work/Shut"), rule("approve")], **APPROVE_ALL}
    )
    attempts = [
        agent.move_source(shut.id, "/"),
        agent.rename_source_folder("Work", "Job"),
        agent.merge_sources(other.id, shut.id),
        agent.export_bibliography("ris", [shut.id]),
    ]
    assert {attempt.code for attempt in attempts} == {"rejected"}
    assert "A work" not in agent.export_bibliography("ris").unwrap().text


def test_a_merge_asks_keeps_everything_and_can_be_undone(open_gate, gate, tmp_path):
    title = "Caches That Forget Gracefully"
    import_text(gate, tmp_path, bib_entry("kept", title, keywords="one", journal="Memory"))
    keep, drop = gate.get_source("kept").unwrap(), add_pdf(gate, tmp_path, paper(title, doi="10.1234/x"))
    gate.set_source_tags(drop.id, ["two"]).unwrap()
    anchor = gate.create_anchor(drop.id, "Some findings").unwrap()
    for name, body in {"a": "[@kept]", "b": f"[@{drop.cite_key}]", "c": f"[x]({anchor.link})"}.items():
        gate.create_note(name, body).unwrap()
    (group,) = gate.find_duplicates().unwrap().groups
    assert group.ids == [drop.id, keep.id] and group.reason
    before = state(gate)
    assert open_gate().merge_sources(keep.id, drop.id).code == "approval_required"
    merged = gate.merge_sources(keep.id, drop.id).unwrap()
    assert (merged.kind, merged.tags, merged.doi, merged.venue) == ("pdf", ["one", "two"], "10.1234/x", "Memory")
    assert {gate.get_source(name).unwrap().id for name in (drop.id, drop.cite_key, "kept")} == {keep.id}
    assert [note.title for note in gate.note_links(keep.id).unwrap().notes] == ["a", "b", "c"]
    assert [row.id for row in gate.list_source_anchors(keep.id).unwrap().anchors] == [anchor.id]
    assert [hit.id for hit in gate.search("findings", "sources").unwrap().hits] == [keep.id]
    assert gate.add_source_pdf(str(tmp_path / "paper.pdf")).unwrap().id == keep.id
    assert gate.merge_sources(keep.id, drop.id).code == "bad_argument"
    gate.undo(merged.change_id).unwrap()
    assert state(gate) == before


def test_chapters_and_editions_are_not_duplicates(gate, tmp_path):
    book = {"doi": "10.1000/book", "booktitle": "A Handbook"}
    entries = [bib_entry(f"c{n}", t, "incollection", **book) for n, t in enumerate(["On Caches", "On Queues"])]
    entries += [bib_entry(f"e{n}", "Sorting and Searching", "book", edition=n, year=1970 + 9 * n) for n in (1, 2)]
    assert import_text(gate, tmp_path, "".join(entries)).imported == 4
    assert not added(gate, "On Stacks", url="10.1000/book").existing
    assert gate.find_duplicates().unwrap().groups == []


def test_an_import_reports_what_it_leaves_and_adds_nothing_twice(gate, tmp_path):
    write_files(tmp_path, {"files/7/a b.pdf": paper("Guessed From The Page", pages=["A quokka."])})
    text = (
        bib_entry("k", "First", file="Full Text:files/7/a b.pdf:application/pdf", keywords="x, y", custom="kept")
        + bib_entry("k", "Second", file="gone.pdf")
        + bib_entry("ka", "R\\&D of {BERT}", doi="10.1000/a_b%c")
        + bib_entry("", "Twin") * 2
        + "@article{empty,}\n"
    )
    result = import_text(gate, tmp_path, text, folder="In")
    assert (result.imported, result.attached) == (5, 1)
    assert [row.where for row in result.skipped] == [f"line {text.count(chr(10))}"]
    assert [row.where for row in result.warnings] == ["line 9", "line 9"]
    assert [gate.get_source(key).unwrap().title for key in ("k", "kb")] == ["First", "Second"]
    wait_for(lambda: gate.search("quokka").unwrap().hits)
    first = gate.get_source("k").unwrap()
    assert (first.title, first.tags, first.fields["custom"]) == ("First", ["x", "y"], "kept")
    gate.edit_source_metadata("kb", {"title": "Corrected"}).unwrap()
    gate.merge_sources(*gate.find_duplicates().unwrap().groups[0].ids).unwrap()
    before = state(gate)
    assert import_text(gate, tmp_path, text, folder="Elsewhere").existing == 5
    for format in ("bibtex", "biblatex", "ris", "csl-json"):
        assert import_text(gate, tmp_path, gate.export_bibliography(format).unwrap().text).existing == 4
    assert state(gate) == before
    gate.undo(result.change_id).unwrap()
    assert state(gate) == ([], [])


def test_many_entries_with_one_key_each_get_their_own(gate, tmp_path):
    import_text(gate, tmp_path, "".join(bib_entry("k", f"Work {n}") for n in range(60)))
    assert len({source.cite_key for source in sources_of(gate)}) == 60


def test_a_real_export_goes_in_and_out(gate):
    path = str(data_path("bib", "zotero-bbt-biblatex.bib"))
    result = gate.import_bibliography(path).unwrap()
    assert result.imported > 10 and result.skipped == []
    assert len(json.loads(gate.export_bibliography("csl-json").unwrap().text)) == result.imported
    assert gate.import_bibliography(path).unwrap().existing == result.imported


def test_a_deleted_source_and_its_file_go_after_the_retention_time(gate, tmp_path, home, monkeypatch):
    gone, merged = (add_pdf(gate, tmp_path, paper(title)) for title in ("Soon Gone", "Merged Away"))
    keep = added(gate)
    gate.merge_sources(keep.id, merged.id).unwrap()
    gate.delete_source(gone.id).unwrap()
    assert [row.id for row in sources_of(gate, folder="Recently Deleted")] == [gone.id]
    for later in (time.time() + 16 * 86400, time.time() + 31 * 86400):
        monkeypatch.setattr(time, "time", lambda later=later: later)
        gate.status().unwrap()
    assert sources_of(gate, folder="Recently Deleted") == [] and len(list(home.rglob("*.pdf"))) == 1
    assert gate.verify_quote(merged.id, "Some findings").unwrap().match == "exact"
