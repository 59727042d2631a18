"""Bibliographies, in and out. Each format is loaded when it is first used."""

import json
import re
from typing import Literal

from notegate._base.errors import NotegateError
from notegate._formats.research.bibliography.entries import BibEntry, Bibliography, Skipped
from notegate._formats.research.bibliography.keys import make_cite_key
from notegate._formats.research.metadata import Metadata

__all__ = ["BibEntry", "Bibliography", "Format", "Skipped", "make_cite_key", "read_bibliography", "write_bibliography"]

Format = Literal["bibtex", "biblatex", "ris", "csl-json"]

MAX_BYTES = 50_000_000

# The content decides the format, since exports are often saved as .txt.
_FIRST_SIGN = re.compile(
    r"(?P<csl>\A\s*(?:\[\s*[\]{]|\{\s*\"[^\"\n]*\"\s*:))|(?P<xml>\A\s*<(?:[?]?xml|!DOCTYPE|records))"
    r"|^(?P<medline>(?:PMID|OWN\s)[-–]\s)|^[ \t]*(?:(?P<ris>TY[ \t\xa0]{1,3}[-–])|(?P<bibtex>@[ \t]*\w+\s{0,9}[{(]))",
    re.MULTILINE | re.IGNORECASE,
)


def read_bibliography(data: bytes, name: str) -> Bibliography:
    """Every entry of the file, either read or skipped with a reason. `name` is for messages."""
    text = decode(data, name)
    sign = _FIRST_SIGN.search(text)
    if sign and sign["xml"]:
        from notegate._formats.research.bibliography.endnote import read_endnote

        return read_endnote(text.lstrip(), name)
    if sign and sign["csl"] and text.lstrip().startswith("{") and re.search(r'(?<!\\)"itemType"\s*:', text):
        from notegate._formats.research.bibliography.zotero_items import read_better_bibtex

        return read_better_bibtex(text, name)
    if sign["csl"] if sign else name.lower().endswith(".json") and text.strip():
        from notegate._formats.research.bibliography.csl import read_csl

        return read_csl(text, name)
    from notegate._formats.research.bibliography.table import find_header, read_table

    above = text[: sign.start()] if sign else text
    if header := find_header(above, 1 if name.lower().endswith((".csv", ".tsv")) else 2):
        return read_table(text, header, name)
    if sign and sign["medline"]:
        from notegate._formats.research.bibliography.medline import read_medline

        return read_medline(text)
    if sign and sign["ris"]:
        from notegate._formats.research.bibliography.ris import read_ris

        return read_ris(text)
    from notegate._formats.research.bibliography.bibtex_reader import read_bibtex

    bibliography = read_bibtex(text)
    if not (sign or bibliography.entries or bibliography.skipped):
        raise NotegateError(
            "bad_argument",
            f"{name} has no BibTeX, BibLaTeX, RIS, CSL-JSON, MEDLINE or EndNote XML entry, and no CSV column `Title`.",
            "Export the library again in one of these formats.",
        )
    return bibliography


def write_bibliography(format: Format, works: list[Metadata]) -> str:
    if format == "csl-json":
        from notegate._formats.research.bibliography.csl import write_csl

        return write_csl(works)
    if format == "ris":
        from notegate._formats.research.bibliography.ris import write_ris

        return write_ris(works)
    from notegate._formats.research.bibliography.bibtex_writer import write_bibtex

    return write_bibtex(works, biblatex=format == "biblatex")


def decode(data: bytes, name: str) -> str:
    if len(data) > MAX_BYTES:
        raise NotegateError(
            "too_large", f"{name} is larger than {MAX_BYTES // 1_000_000} MB.", "Export the library in several parts."
        )
    if data.startswith(b"%PDF-"):
        raise NotegateError("bad_argument", f"{name} is a PDF, not a bibliography.", "Add it with add_source_pdf.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise NotegateError(
            "bad_argument",
            f"{name} is not UTF-8 text (line {line}).",
            "Export or save it again with the encoding UTF-8.",
        ) from None
    # Files that were joined end to end have byte-order marks in the middle; ones saved from a terminal, colours.
    return re.sub(r"[\ufeff\x00]|\x1b\[[0-9;]*m", "", text).replace("\r\n", "\n").replace("\r", "\n")
