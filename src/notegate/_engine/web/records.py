"""What the DOI agencies and arXiv answer."""

import html
import json
import re
from typing import Any
from xml.etree import ElementTree

import msgspec
from msgspec.structs import replace

from notegate._base.errors import NotegateError
from notegate._formats.research.bibliography.csl import read_csl
from notegate._formats.research.bylines import person
from notegate._formats.research.identifiers import normal_doi
from notegate._formats.research.metadata import Metadata

_NAMESPACES = {"": "http://www.w3.org/2005/Atom", "arxiv": "http://arxiv.org/schemas/atom"}
_BLOCK_END = re.compile(r"</jats:(?:p|title)>")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
# Agencies add much of their own (every reference, funders, counts), which has no place in a bibliography.
_VARIABLES = (
    *("type", "title", "author", "editor", "issued", "container-title", "collection-title", "publisher"),
    *("volume", "issue", "page", "article-number", "edition", "version", "language", "abstract", "ISSN", "ISBN"),
)
_SINGLE = ("title", "container-title", "collection-title", "ISSN", "ISBN")  # Crossref may give lists


def from_csl(body: bytes, doi: str) -> Metadata:
    try:
        record = msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        record = {}  # an agency that does not negotiate sends the landing page
    item = {name: record[name] for name in _VARIABLES if record.get(name)}
    item |= {name: item[name][0] for name in _SINGLE if isinstance(item.get(name), list)}
    if isinstance(title := item.get("title"), str) and isinstance(subtitles := record.get("subtitle"), list):
        item["title"] = ": ".join([title, *(str(part) for part in subtitles[:1] if str(part) not in title)])
    for name in ("title", "container-title", "abstract"):
        if isinstance(item.get(name), str):
            item[name] = " ".join(html.unescape(_TAG.sub("", _BLOCK_END.sub(" ", item[name]))).split())
    entries = read_csl(json.dumps([item]), doi).entries
    if not entries or not entries[0].metadata.title:
        raise NotegateError(
            "unsupported", f"The agency of {doi} gave no metadata for it.", "Fill it in with edit_source_metadata."
        )
    return replace(entries[0].metadata, doi=doi, cite_key="")


def from_atom(body: bytes, number: str) -> Metadata:
    try:
        entry = ElementTree.fromstring(body).find("entry", _NAMESPACES)
    except (ElementTree.ParseError, ValueError, LookupError):
        raise NotegateError("unavailable", "arXiv did not answer with a feed.", "Try again later.") from None

    def text(name: str) -> str:
        return "" if entry is None else " ".join(entry.findtext(name, "", _NAMESPACES).split())

    # arXiv reports an error as an entry too.
    if entry is None or not text("title") or "/api/errors" in text("id"):
        raise NotegateError("not_found", f"arXiv has no paper {number}.", "Check the id.")
    fields = {"eprint": number, "eprinttype": "arxiv", "abstract": text("summary"), "note": text("arxiv:journal_ref")}
    year = text("published")[:4]
    return Metadata(
        title=text("title"),
        authors=[person(name.text) for name in entry.iterfind("author/name", _NAMESPACES) if name.text],
        year=int(year) if year.isdecimal() else None,
        venue="arXiv",
        doi=normal_doi(text("arxiv:doi")),
        url=f"https://arxiv.org/abs/{number}",
        entry_type="online",
        fields={name: value for name, value in fields.items() if value},
    )
