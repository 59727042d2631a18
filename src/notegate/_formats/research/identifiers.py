"""DOIs and arXiv ids, however they are spelt."""

import re
from unicodedata import normalize
from urllib.parse import unquote

_DOI = re.compile(r"(?<![\d.])10\.\d{4,9}(?:\.\d+)*/[^\s\"]+|(?<=doi\.)10\.\d{4,9}/[^\s\"]+")
_SHORT_DOI = re.compile(r"(?:doi:\s*|(?:https?://)?(?:dx\.)?doi\.org/)?(10/[a-z0-9]+)")
_IN_ADDRESS = re.compile(r"(?:://|doi\.org/|www\.)\S*$")
_LATEX_ESCAPE = re.compile(r"\{\\{1,2}([_%&#$])\}|\\{1,2}([_%&#$])")
# What typesetting does to a DOI: dashes for hyphens, and invisible places to break the line.
_TYPESET = str.maketrans(dict.fromkeys("‐‑‒–—−", "-") | dict.fromkeys("\xad\u200b\u200c\u200d\u2060", ""))
_OPENERS = {")": "(", "]": "[", "}": "{", ">": "<"}
_LONGEST_DOI = 300
# Short DOIs, then arXiv, SSRN, Research Square, Preprints.org, OSF and its archives, and bioRxiv.
_SECOND_NAME = re.compile(r"10/|10\.(?:48550|2139|21203|20944|3121\d|3123\d)/|10\.1101/\d")

_ARXIV_NUMBER = r"(\d\d(?:0[1-9]|1[0-2])\.\d{4,5}|[a-z]+(?:-[a-z]+)?(?:\.[a-z]{2})?/\d{7})(?:v\d+)?(?!\d)"
_BARE_ARXIV = re.compile(_ARXIV_NUMBER)
_NAMED_ARXIV = re.compile(r"(?:arxiv(?:\.org/(?:abs|pdf|html)/|[:. ]{0,3})|corr,? ?(?:vol\. )?abs/)" + _ARXIV_NUMBER)


def normal_doi(text: str) -> str:
    """The first DOI in the text, bare and in lower case, or ""."""
    text = normalize("NFKC", _LATEX_ESCAPE.sub(r"\1\2", text)).translate(_TYPESET).strip().lower()
    if short := _SHORT_DOI.fullmatch(text):
        return short[1]
    text = re.sub(r"(10\.\d{4,9})%2f", r"\1/", text)
    found = _DOI.search(text)
    if not found:
        return ""
    doi = found[0][:_LONGEST_DOI]
    if _IN_ADDRESS.search(text[max(found.start() - 200, 0) : found.start()]):
        doi = unquote(re.split(r"[?&]|#(?=.)", doi)[0]).lower()
    # Punctuation and unmatched brackets at the end belong to the sentence around it.
    while doi[-1] in ".,;:'’”" or (doi[-1] in _OPENERS and doi.count(doi[-1]) > doi.count(_OPENERS[doi[-1]])):
        doi = doi[:-1]
    return doi if doi.partition("/")[2] else ""


def arxiv_id(text: str) -> str:
    """The arXiv id that the text is, or names, without its version; or ""."""
    text = text.strip().lower()
    found = _BARE_ARXIV.fullmatch(text) or _NAMED_ARXIV.search(text)
    return re.sub(r"\.[a-z]{2}/", "/", found[1]) if found else ""


def names_one_version(doi: str) -> bool:
    """Whether a work with another DOI must be another publication. A short DOI or a preprint's is a second name."""
    return bool(doi) and not _SECOND_NAME.match(doi)
