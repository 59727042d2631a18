"""What a style needs to print a work, taken from the fields that CSL has no variable for or reads in another way."""

import re
from typing import Any

from notegate._formats.research.bibliography.record import Record
from notegate._formats.research.metadata import MORE_AUTHORS

# By `entrysubtype`, which says more than BibLaTeX's type.
SUBTYPES = {
    **{name: f"article-{name}" for name in ("magazine", "newspaper")},
    **{name: name for name in ("bill", "hearing", "interview", "map")},
    **dict.fromkeys(["podcast", "radiobroadcast", "tvbroadcast"], "broadcast"),
    **dict.fromkeys(["email", "instantmessage"], "personal_communication"),
    "blogpost": "post-weblog",
    "forumpost": "post",
    "preprint": "article",
    "presentation": "speech",
}
_PARTS = ("chapter", "paper-conference", "entry-encyclopedia")
# A variable that has no value takes the first of these fields.
_STAND_INS = {
    "number": "eid articleno article-number art_number ris-c7 endnote-custom7",
    "container-title": "maintitle zotero-reporter zotero-code",
    "collection-title": "zotero-seriestitle",
    "collection-number": "zotero-seriesnumber",
    "event-title": "zotero-meetingname",
    "event-place": "venue",
    "original-title": "origtitle",
    "original-publisher": "origpublisher",
    "original-publisher-place": "origlocation",
    "status": "pubstate zotero-status",
    **{name: f"zotero-{name}" for name in ("authority", "medium", "section")},
}
# BibLaTeX's keys for words.
_WORDS = {
    "phdthesis": "PhD thesis",
    "mathesis": "Master’s thesis",
    "mastersthesis": "Master’s thesis",
    "techreport": "technical report",
    "resreport": "research report",
    "inpress": "in press",
    "inpreparation": "in preparation",
    "newseries": "new series",
    "oldseries": "old series",
    **{
        key + code: f"{country} {words}".strip()
        for key, words in (("patent", "patent"), ("patreq", "patent request"))
        for code, country in {
            "": "",
            "de": "German",
            "eu": "European",
            "fr": "French",
            "uk": "British",
            "us": "U.S.",
        }.items()
    },
}
_ENGLISH = re.compile(r"(?i)eng|(?:u[sk])?english|american|british|canadian|australian|newzealand")
_EPRINTS = {
    "arxiv": "arxiv.org/abs/",
    "jstor": "www.jstor.org/stable/",
    "pubmed": "www.ncbi.nlm.nih.gov/pubmed/",
    "googlebooks": "books.google.com?id=",
    "hdl": "hdl.handle.net/",
}


def _circa(date: str) -> dict[str, bool]:
    return {"circa": True} if re.search(r"[~%]$|^c(?:a|irca)?\b", date) else {}


def for_styles(item: dict[str, Any], entry_type: str, record: Record, year: int | None) -> dict[str, Any]:
    """The variables to set in the item; an empty one is to be removed. `record` has the fields that it lacks."""
    new: dict[str, Any] = {
        variable: next(filter(None, map(record.get, names.split())), None)
        for variable, names in _STAND_INS.items()
        if variable not in item
    }
    kind = new["type"] = SUBTYPES.get(record.get("entrysubtype", ""), item["type"])
    if kind == "manuscript" and "event-title" in item:
        new["type"] = "speech"
    if kind == "periodical" and "issuetitle" in record and "container-title" not in item:
        new |= {"title": record["issuetitle"], "container-title": item.get("title")}
    if kind == "book" and "booktitle" in record and "title" not in item:
        new["title"] = record["booktitle"]
    venue = "main" if new.get("container-title") == record.get("maintitle", "") else "book"
    for variable, prefix in (("title", ""), ("container-title", venue), ("container-title", "journal")):
        for part, mark in (("subtitle", ": "), ("titleaddon", ". ")):
            if prefix + part in record and (text := new.get(variable) or item.get(variable)):
                new[variable] = text + (" " if text[-1] in ":?!." else mark) + record[prefix + part]
    if "maintitle" in record and "container-title" in item and kind in _PARTS:  # it is in one volume of a set
        whole = ": ".join(filter(None, (record["maintitle"], record.get("mainsubtitle"))))
        new |= {"volume-title": new.get("container-title") or item["container-title"], "container-title": whole}
    if "part" in record and "volume" in item:
        new["volume"] = f"{item['volume']}.{record['part']}"
    if kind.startswith("article-") and (series := item.get("collection-title", "")):
        ending = "th" if series[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(series[-1], "th")
        new["collection-title"] = f"{series}{ending} series" if series.isdigit() else _WORDS.get(series, series)
    if kind in ("book", "thesis") and "container-title" not in item and item.get("page", "").isdigit():
        new |= {"number-of-pages": item.get("number-of-pages") or item["page"], "page": None}  # its length
    if "address" in record:  # then `location` is where the conference was
        new |= {"publisher-place": record["address"], "event-place": item.get("publisher-place")}
    if "page" in item:  # an article's number is printed only for want of pages
        new.pop("number", None)
    if (
        "container-title" in item
        and kind in ("document", "pamphlet")
        and not item.keys() & {"publisher", "page", "volume"}
    ):
        new |= {"publisher": item["container-title"], "container-title": None}  # BibTeX's `howpublished`
    if bodies := list(filter(None, (record.get("institution"), record.get("organization"), item.get("publisher")))):
        new["publisher"] = "; ".join(dict.fromkeys(bodies))
    if "issue" in item and not kind.startswith(("article-", "periodical")):
        is_in_series = kind in ("book", *_PARTS) and entry_type != "manual"
        new |= {"collection-number" if is_in_series else "number": item["issue"], "issue": None}
    elif "issue" in record:
        new["issue"] = ", ".join(filter(None, (item.get("issue"), record["issue"])))
    new["genre"] = item.get("genre") or (entry_type if entry_type in ("phdthesis", "mastersthesis") else None)
    date = item.get("issued", {}).get("raw") or record.get("year", "")
    if (span := re.fullmatch(r"(\d{4}) ?[-–/]+ ?(\d{4})", date)) and span[1] < span[2]:
        new["issued"] = {"date-parts": [[int(span[1])], [int(span[2])]]}
    elif year and ("raw" in item.get("issued", {}) or _circa(date)):
        new["issued"] = {"date-parts": [[year]]} | _circa(date)
    elif re.fullmatch(r"[^\d]{5,}", date):  # such as "in press"
        new |= {"issued": None, "status": date}
    original = item.get("original-date", {}).get("raw") or record.get("origyear", "")
    if found := re.fullmatch(r"(-?\d{4})[~%]?", original):  # ISO 8601 has a year 0, which is 1 BC
        new["original-date"] = {"date-parts": [[int(found[1]) - found[1].startswith("-")]]} | _circa(original)
    new |= {name: _WORDS[new[name]] for name in ("genre", "status") if new.get(name) in _WORDS}
    # Styles give English titles their capitals, and leave others alone.
    language = record.get("langid") or record.get("hyphenation") or item.get("language", "")
    new["language"] = "en" if _ENGLISH.fullmatch(language) else language or None
    if "URL" not in item and "eprint" in record:
        site = _EPRINTS.get((record.get("eprinttype") or record.get("archiveprefix", "")).lower())
        new["URL"] = site and f"https://{site}{record['eprint']}"
    authors = [  # "R. L. (Roy Lavon)" has two initials
        name | {"given": re.sub(r" \(.*\)", "", name["given"])} if "given" in name else name
        for name in item.get("author", ())
    ]
    if authors and MORE_AUTHORS in record:
        authors.append({"literal": "others"})  # Pandoc's mark for "et al."
    role = "director" if record.get("authortype") == "director" else "author"
    return new | {"author": None} | {role: authors or None}
