"""Writing BibTeX and BibLaTeX."""

import re

from notegate._formats.research.bibliography.attachments import FILE_FIELDS
from notegate._formats.research.bibliography.keys import distinct_keys, latex_key
from notegate._formats.research.bibliography.latex import to_latex, to_verbatim
from notegate._formats.research.bibliography.names import read_names, write_bibtex_names
from notegate._formats.research.bibliography.record import (
    KEY_FIELDS,
    MONTHS,
    NAME_FIELDS,
    OLD_NAMES,
    ROUGH_DATE,
    TYPE_FIELD,
    VERBATIM,
    Record,
    for_export,
    iso_date,
    take_date,
    venue_fields,
)
from notegate._formats.research.metadata import MORE_AUTHORS, Author, Metadata
from notegate._formats.research.words import STOP_WORDS

_BIBTEX_TYPES = frozenset(
    "article book booklet conference inbook incollection inproceedings manual mastersthesis misc phdthesis "  # noqa: SIM905
    "proceedings techreport unpublished".split()
)
_NEAREST_BIBTEX_TYPE = {
    **dict.fromkeys(["mvbook", "collection", "mvcollection", "reference", "mvreference"], "book"),
    **dict.fromkeys(["inreference", "bookinbook", "suppbook", "suppcollection"], "incollection"),
    "mvproceedings": "proceedings",
    "report": "techreport",
    "thesis": "phdthesis",
}
# Words that are commands to BibTeX or Biber, not kinds of work.
_NOT_TYPES = ("comment", "preamble", "string", "xdata", "set")


def write_bibtex(works: list[Metadata], *, biblatex: bool) -> str:
    keyed = list(zip(distinct_keys(works, latex_key), works, strict=True))
    # BibTeX refuses a crossref to a missing entry, to an earlier one, or to one with a crossref of its own.
    possible = {key for key, work in keyed if "crossref" not in work.fields}
    parents = possible & {work.fields.get("crossref", "") for work in works}
    keyed.sort(key=lambda pair: pair[0] in parents)
    return "\n".join(_entry(key, work, parents, biblatex) for key, work in keyed)


def _entry(key: str, work: Metadata, parents: set[str], biblatex: bool) -> str:
    exact_type, authors, tags, record = for_export(work)
    entry_type = _written_type(exact_type, record, biblatex)
    if entry_type != exact_type and work.entry_type:
        record[TYPE_FIELD] = exact_type
    record = _in_dialect(record, entry_type, biblatex)
    if "crossref" in record and record["crossref"] not in parents:
        record["x-crossref"] = record.pop("crossref")
    if authors and record.pop(MORE_AUTHORS, ""):
        authors.append(Author("others"))
    keywords = (to_latex(tag, keep_unicode=biblatex).replace(";", "{;}") for tag in tags)
    sources = {
        "author": write_bibtex_names(authors, keep_unicode=biblatex),
        **{name: _source(name, text, biblatex) for name, text in record.items()},
        "keywords": ", ".join(f"{{{word}}}" if "," in word else word for word in keywords),
    }
    values = {name: f"{{{source}}}" for name, source in sources.items() if source}
    if re.fullmatch(r"[1-9]|1[0-2]", record.get("month", "")):
        values["month"] = MONTHS[int(record["month"]) - 1]
    return f"@{entry_type}{{{key},\n" + "".join(f"  {name} = {value},\n" for name, value in values.items()) + "}\n"


def _written_type(entry_type: str, record: Record, biblatex: bool) -> str:
    if biblatex:
        return entry_type if entry_type.isalpha() and entry_type not in _NOT_TYPES else "misc"
    if entry_type == "thesis" and re.match(r"mathesis|master", record.get("type", ""), re.IGNORECASE):
        return "mastersthesis"
    return entry_type if entry_type in _BIBTEX_TYPES else _NEAREST_BIBTEX_TYPE.get(entry_type, "misc")


def _in_dialect(record: Record, entry_type: str, biblatex: bool) -> Record:
    """The record under the field names that the dialect's styles print."""
    names = {}
    places = [name for name in venue_fields(entry_type) if biblatex or name != "journaltitle"]
    if not record.keys() & venue_fields(entry_type)[: venue_fields(entry_type).index(places[0]) + 1]:
        names["x-venue"] = places[0]
    if not biblatex:
        names |= {new: old for old, new in OLD_NAMES.items() if old not in record}
        if not entry_type.endswith("thesis"):
            names.pop("institution", None)
    if biblatex and (date := take_date(record)):
        record["date"] = iso_date(date)
    elif not biblatex and "year" not in record and (year := re.search(r"(^-)?\d{4}", record.get("date", ""))):
        record["year"] = str(int(year[0]) - 1) if year[1] else year[0]  # ISO 8601 has a year 0, which is 1 BC
    return {names.get(name, name): text for name, text in record.items()}


def _source(name: str, text: str, keep_unicode: bool) -> str:
    if name in NAME_FIELDS:
        return write_bibtex_names(read_names(text), keep_unicode=keep_unicode)
    if name in KEY_FIELDS or name == "x-crossref":
        return ",".join(latex_key(key.strip()) for key in text.split(","))
    if name in FILE_FIELDS:
        return _file_listing(text.replace("\n", ";"))
    if VERBATIM.fullmatch(name) or ROUGH_DATE.fullmatch(text):
        return to_verbatim(text)
    if name == "title":
        return _protect_capitals(text, keep_unicode)
    source = to_latex(text, keep_unicode=keep_unicode)
    return source.replace("-", "--") if name == "pages" and "--" not in text else source


def _file_listing(text: str) -> str:
    """No style prints it, so its backslashes may stay; but it must not close its field."""
    depth = 0
    for brace in re.findall(r"[{}]", text):
        depth += 1 if brace == "{" else -1
        if depth < 0:
            break
    return to_verbatim(text) if depth or re.search(r"\\[{}]|\\$|\\[a-zA-Z]{2,}\{", text) else text


def _protect_capitals(title: str, keep_unicode: bool) -> str:
    """Styles put titles in lower case. Braces save BERT, and also Bayes where the other words have no capital."""
    pieces = re.split(r"([^\W_]+)", title)
    long_words = [word for word in pieces[3::2] if len(word) > 3 and word.lower() not in STOP_WORDS]
    sentence_case = 2 * sum(word.islower() for word in long_words) >= len(long_words)
    sources = [to_latex(piece, keep_unicode=keep_unicode) for piece in pieces]
    for index in range(1, len(pieces), 2):
        word = pieces[index]
        is_name = index > 1 and word[0].isupper() and (sentence_case or (len(word) == 1 and word != "A"))
        if is_name or word[1:] != word[1:].lower():
            sources[index] = f"{{{sources[index]}}}"
    return "".join(sources)
