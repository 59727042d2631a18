import pytest

from notegate._formats.research.pdf.document import extract
from support.library import add_pdf
from support.pdfs import Text, column, make_pdf

TITLE = Text("Measuring caches in very large networks", y=90, size=18, bold=True)
BODY = [Text("Abstract", y=200, bold=True), *column(["We measured many caches and found them warm."] * 12, y=214)]


def names(text, y=120, size=11):
    return Text(text, y=y, size=size)


def read(tmp_path, pages):
    (tmp_path / "paper.pdf").write_bytes(make_pdf(pages))
    return extract(tmp_path / "paper.pdf").metadata


@pytest.mark.parametrize(
    ("front", "overleaf"),
    [
        ([names("Ada King, Bo Roe, Cy"), names("Young and Di Fox", 146)], []),
        ([names("Ada King, Bo Roe,"), names("Cy Young and Di Fox", 134, size=10)], []),
        ([names("Ada King, Bo Roe,")], [names("Cy Young and Di Fox", 72)]),
        ([names("Ada King, Bo Roe, Cy Young, Di Fox,"), names("University of Bath", 134)], []),
        ([names("Ada King iD, Bo RoeiD, iD Cy Young and Di Fox ID 1")], []),
        ([names("Ada King[0000-0002-1825-009X], Bo Roe, Cy Young, Di Fox")], [names("Ed Poe and Jo Doe", 72)]),
    ],
    ids=["broken name", "other type", "next page", "institution", "icon", "number"],
)
def test_an_author_list_is_whole(tmp_path, front, overleaf):
    work = read(tmp_path, [[TITLE, *front, *BODY], [*overleaf, *BODY]])
    assert ", ".join(f"{each.given} {each.family}" for each in work.authors) == "Ada King, Bo Roe, Cy Young, Di Fox"
    assert "x-more-authors" not in work.fields


@pytest.mark.parametrize("team", ["zoo Development Team", "The ATLAS Collaboration", "Cache Study Research Group"])
def test_a_team_that_is_named_alone_is_the_author(tmp_path, team):
    assert [(each.family, each.given) for each in read(tmp_path, [[TITLE, names(team), *BODY]]).authors] == [(team, "")]


def test_a_list_that_may_be_cut_says_so_until_it_is_corrected(open_gate, tmp_path):
    gate = open_gate(approver=lambda request: True)
    source = add_pdf(gate, tmp_path, make_pdf([[TITLE, names("Ada King, Bo Roe,"), *BODY]])).id
    assert "authors may be cut" in gate.get_source(source).unwrap().notice
    assert "Roe, Bo and others" in gate.export_bibliography("bibtex").unwrap().text
    gate.edit_source_metadata(source, {"authors": ["Ada King", "Bo Roe", "Cy Young"]}).unwrap()
    assert gate.get_source(source).unwrap().notice is None


@pytest.mark.parametrize(
    ("head", "journal"),
    [
        ("ELSEVIER Journal of Caching 12 (2020) 45-67", "Journal of Caching"),
        ("Journal of Caching WILEY 2020;12:45-67", "Journal of Caching"),
        ("Taylor & Francis Group 2020, VOL. 12, NO. 3, 45-67", ""),
        ("Oxford Economic Papers, 2020, 72(3), 45-67", "Oxford Economic Papers"),
    ],
)
def test_a_publishers_logo_is_no_journal(tmp_path, head, journal):
    top = Text(head, y=30, size=8)
    later = [[top, *column([f"Page {letter} has words of its own."] * 9)] for letter in "abc"]
    assert read(tmp_path, [[top, TITLE, names("Ada King"), *BODY], *later]).venue == journal
