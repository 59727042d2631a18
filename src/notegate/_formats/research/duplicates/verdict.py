"""Whether two records describe one work. Each field speaks for or against it, so one faulty field is outweighed."""

from typing import NamedTuple

from notegate._formats.research.duplicates import agreement
from notegate._formats.research.duplicates.agreement import Titles, values
from notegate._formats.research.fingerprint import Fingerprint
from notegate._formats.research.identifiers import names_one_version

_ENOUGH = 5
_GRAVE = -4
# The points for a field that agrees, and for one that differs. One that either record lacks gets none.
_POINTS = {
    "DOI": (7, -6),
    "arXiv id": (10, -6),
    "link": (5, 0),
    "authors": (2, -4),
    "year": (1, -5),
    "venue": (1, -4),
    "volume": (1, -5),
    "issue": (1, -4),
    "pages": (3, -6),
    "last page": (2, 0),
    "kind": (0, -5),
}
# For a distinctive title, for a short one, and for that of a column.
_TITLE_POINTS = {
    Titles.SAME: (5, 3, 0),
    Titles.MISSPELT: (5, 3, 0),
    Titles.SHORTENED: (4, 1, -1),
    Titles.RELATED: (-2, -2, -2),
    Titles.DIFFERENT: (-5, -5, -5),
}
_NAMED = ("DOI", "arXiv id", "link", "title", "authors", "year", "venue", "volume", "pages")
# A title of this many letters is rarely chosen twice; "Editorial" and "Machine learning" are.
_DISTINCTIVE_TITLE = 25
_YEARS_FROM_PREPRINT_TO_PRINT = 3
# Databases mix up these kinds; a thesis or a book with the title of a paper is another work.
_PAPERS = {"article", "talk", "chapter"}


class Match(NamedTuple):
    strength: int
    reason: str


def _are_two_publications(a: Fingerprint, b: Fingerprint) -> bool:
    """What no agreement outweighs."""
    year, volume = values(a.year, b.year), values(a.volume, b.volume)
    return (
        bool(a.title and b.title and a.is_about_another != b.is_about_another)
        or values(a.edition, b.edition) is False
        or ((a.edition or "1") != (b.edition or "1") and not (year or values(a.doi, b.doi)))
        or ("book" in (a.kind, b.kind) and False in (year, volume))
        # A publisher and an archive may each give one article a DOI, but neither gives it two.
        or (_dois(a, b) is False and a.doi.partition("/")[0] == b.doi.partition("/")[0])
    )


def _dois(a: Fingerprint, b: Fingerprint) -> bool | None:
    return values(a.doi, b.doi) or (False if names_one_version(a.doi) and names_one_version(b.doi) else None)


def _years(a: Fingerprint, b: Fingerprint) -> bool | None:
    """An article may be online in one year and in print in the next."""
    leeway = _YEARS_FROM_PREPRINT_TO_PRINT if a.is_preprint or b.is_preprint else 1
    return None if a.year and b.year and 0 < abs(a.year - b.year) <= leeway else values(a.year, b.year)


def _points(a: Fingerprint, b: Fingerprint, titles: Titles) -> dict[str, int]:
    agrees = {
        "DOI": _dois(a, b),
        "arXiv id": values(a.arxiv, b.arxiv),
        "link": not values(a.doi, b.doi) and values(a.url, b.url),
        "authors": agreement.authors(a, b),
        "year": _years(a, b),
        "venue": agreement.venues(a, b),
        "volume": values(a.volume, b.volume),
        "issue": values(a.issue, b.issue),
        "pages": agreement.pages(a, b),
        "kind": None if {a.kind, b.kind} <= _PAPERS else values(a.kind, b.kind),
    }
    rank = 2 if a.is_column or b.is_column else int(min(len(a.title), len(b.title)) < _DISTINCTIVE_TITLE)
    title = _TITLE_POINTS[titles][rank] if a.title and b.title else 0
    if agrees["pages"] and a.pages:
        agrees["last page"] = a.pages == b.pages and a.pages[1] > a.pages[0] + 1
        if title < 4 and (a.pages[0] == 1 or False in (agrees["volume"], agrees["issue"])):
            agrees["pages"] = agrees["last page"] = None  # each issue may begin on the same page
    if title < 0 and agrees["pages"] and a.pages and a.pages[1] <= a.pages[0] + 1 and agreement.reordered(a, b):
        # A group's conference abstracts share a page, and may share the DOI of their supplement.
        agrees |= {"pages": None, "authors": False} | {name: None for name in ("DOI", "link") if agrees[name]}
    if title < 0 and "article" not in (a.kind, b.kind):
        agrees |= {name: None for name in ("DOI", "link") if agrees[name]}  # chapters share those of their book
    elif title < 0 and agrees["DOI"] and not ((a.families or a.venue) and (b.families or b.venue)):
        title = 0  # a PDF of which only the DOI could be read
    return {"title": title} | {name: _POINTS[name][not said] for name, said in agrees.items() if said is not None}


def match(a: Fingerprint, b: Fingerprint) -> Match | None:
    titles = agreement.titles(a, b)
    shares_key = values(a.doi, b.doi) or values(a.arxiv, b.arxiv) or values(a.url, b.url) or agreement.pages(a, b)
    if (titles == Titles.DIFFERENT and not shares_key) or _are_two_publications(a, b):
        return None
    points = _points(a, b, titles)
    if (total := sum(points.values())) < _ENOUGH:
        return None
    same = [name for name in _NAMED if (titles == Titles.SAME if name == "title" else points.get(name, 0) > 0)]
    reasons = [
        "same " + " and ".join(filter(None, (", ".join(same[:-1]), same[-1]))) if same else "",
        "similar title" if Titles.DIFFERENT < titles < Titles.SAME else "",
        "one is a preprint" if a.is_preprint != b.is_preprint else "",
    ]
    return Match(total, ", ".join(filter(None, reasons)))


def contradict(a: Fingerprint, b: Fingerprint) -> bool:
    """Whether the two cannot be one work, whatever a third record says."""
    points = _points(a, b, agreement.titles(a, b)).values()
    return _are_two_publications(a, b) or (sum(points) < _ENOUGH and min(points) <= _GRAVE)
