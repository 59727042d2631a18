import random

import pytest
from msgspec.structs import replace

from notegate._formats.research.duplicates import find_groups
from notegate._formats.research.duplicates.candidates import candidate_pairs
from notegate._formats.research.fingerprint import fingerprint
from notegate._formats.research.metadata import Author, Metadata
from support import every_row

PAPER = Metadata(
    title="Modelling cache behaviour in older men: a randomised trial",
    authors=[Author("Müller", "Anna"), Author("van Dam", "Piet")],
    year=2020,
    venue="Journal of the American Caching Society",
    entry_type="article",
)
PRINTED = replace(PAPER, doi="10.1000/one", fields={"volume": "12", "number": "3", "pages": "1204-1222"})


def groups(*works):
    return [[int(each) for each in group.ids] for group in find_groups({str(n): w for n, w in enumerate(works)})]


@pytest.mark.parametrize(
    "change",
    [
        {"title": "MODELLING CACHE BEHAVIOUR IN OLDER MEN - A RANDOMISED TRIAL. [Review] [33 refs]"},
        {"title": "Modeling cache behavior in older men: a randomized trial"},
        {"title": "Modelling cache behaviour in older men"},
        {"authors": [Author("Mueller", "A.")]},
        {"authors": [Author("Anna", "Müller"), Author("Piet", "van Dam")]},
        {"venue": "J. Am. Cach. Soc."},
        {"venue": "JACS"},
        {"year": 2019},
        {"year": 2019, "fields": {"edition": "2019/12/01"}},
        {"year": 2018, "venue": "arXiv preprint", "doi": "10.48550/arxiv.1801.00001"},
        {"authors": [], "year": None, "venue": "", "entry_type": ""},
        {"title": "", "authors": [], "venue": "", "doi": "10.1000/ONE"},
        {"title": "Cache-Verhalten älterer Männer", "fields": {"volume": "12", "pages": "1204-22"}},
    ],
    ids=str,
)
def test_another_record_of_one_work_is_found(change):
    assert groups(PRINTED, replace(PAPER, **change)) == [[0, 1]]


@pytest.mark.parametrize(
    "change",
    [
        {"title": "Modelling cache behaviour in older women: a randomised trial"},
        {"title": "Modelling cache behaviour in older men: a randomised trial, part II"},
        {"title": "Erratum: " + PAPER.title},
        {"authors": [Author("Okafor", "Chidi")]},
        {"venue": "Proceedings of the Workshop on Memory", "entry_type": "inproceedings"},
        {"venue": "", "entry_type": "phdthesis"},
        {"year": 2015},
        {"doi": "10.1000/two"},
        {"fields": {"volume": "12", "number": "5", "pages": "S44"}},
    ],
    ids=str,
)
def test_a_look_alike_is_not_a_duplicate(change):
    assert groups(PRINTED, replace(PAPER, **change)) == []


def test_a_column_that_begins_every_issue_is_not_a_duplicate():
    column = replace(PAPER, title="Editorial introduction")
    issues = [replace(column, fields={"volume": "1", "number": number, "pages": "5-6"}) for number in "121"]
    assert groups(*issues) == [[0, 2]]


def test_a_sparse_record_does_not_unite_two_works():
    talk = replace(PAPER, venue="Workshop on Memory", year=2016)
    assert groups(PRINTED, talk, Metadata(title=PAPER.title)) in ([[0, 2]], [[1, 2]])


def test_chapters_and_editions_are_not_duplicates_but_a_second_copy_is(open_gate, tmp_path):
    (tmp_path / "books.bib").write_text("""
@incollection{one, author = {A. Lee}, title = {Caching in theory}, booktitle = {Caches},
  year = 2020, doi = {10.1000/b}}
@incollection{two, author = {A. Lee}, title = {Caching in practice}, booktitle = {Caches},
  year = 2020, doi = {10.1000/b}}
@book{whole, author = {A. Lee}, title = {Caches}, year = 2020, doi = {10.1000/b}}
@book{first, author = {B. Kim}, title = {The complete theory of page replacement}, year = 2001}
@book{second, author = {B. Kim}, title = {The complete theory of page replacement}, year = 2002, edition = {Second}}
@misc{third, author = {B. Kim}, title = {The complete theory of page replacement (3rd ed.)}, year = 2002}
@book{copy, author = {Kim, Bo}, title = {The Complete Theory of Page Replacement}, year = 2002, edition = 2}
""")
    gate = open_gate(approver=lambda request: True)
    assert gate.import_bibliography(str(tmp_path / "books.bib")).unwrap().imported == 7
    keys = {source.id: source.cite_key for source in every_row(gate.list_sources, "sources")}
    (group,) = gate.find_duplicates().unwrap().groups
    assert {keys[each] for each in group.ids} == {"second", "copy"}
    assert group.reason == "same title, authors and year"


def test_comparisons_grow_with_the_library_not_with_its_square():
    chance = random.Random(0)
    titles = (" ".join(chance.choices(["cache", "page", "web", "fast", "model"], k=9)) for _ in range(2000))
    prints = [fingerprint(replace(PAPER, title=title)) for title in titles]
    assert sum(1 for _ in candidate_pairs(prints)) < 100 * len(prints)
    assert groups(*[PRINTED] * 300) == [list(range(300))]


def test_a_groups_abstracts_on_one_page_are_two_works():
    first = replace(PRINTED, fields={"volume": "12", "number": "3", "pages": "S44"})
    second = replace(first, title=first.title.replace("older men", "obese children"), authors=first.authors[::-1])
    assert groups(first, second) == []
    assert groups(first, replace(first, authors=second.authors)) == [[0, 1]]
