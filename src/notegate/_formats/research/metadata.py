"""What is known about a work, with or without paths on its owner's disk. These structs are a stored format."""

import re

from msgspec import Struct, structs

# BibDesk's fields hold a path in Base64. A repeated field has a number after its name.
_FILE_FIELD = re.compile(r"(?:files?|pdf|local-?(?:url|file)|bdsk-file|attachments?|ris-l[124])(?:-\d+)?")
_WEB_LINKS = re.compile(r"(?:(?:https?|ftp)://[^\s;]++[\s;]*+)++", re.IGNORECASE)
_FILE_LINK = re.compile(r"file:[/\\]|[a-z]:\\|/(?:Users|home)/", re.IGNORECASE)
MORE_AUTHORS = "x-more-authors"  # a field that marks the list of authors as cut short


class Author(Struct, frozen=True):
    family: str  # the whole name, for an organisation
    given: str = ""


class Metadata(Struct, frozen=True, omit_defaults=True):
    """Values are plain Unicode text, not LaTeX."""

    title: str = ""
    authors: list[Author] = []
    year: int | None = None
    venue: str = ""
    doi: str = ""  # bare, without a resolver in front
    url: str = ""
    cite_key: str = ""
    tags: list[str] = []
    entry_type: str = ""  # as BibLaTeX names it: article, book, incollection
    fields: dict[str, str] = {}  # all else (volume, pages, abstract), kept so that an export loses nothing


def is_local(link: str) -> bool:
    return bool(_FILE_LINK.match(link))


def without_local_paths(work: Metadata) -> Metadata:
    fields = {name: kept for name, text in work.fields.items() if (kept := _without_paths(name, text))}
    return structs.replace(work, url="" if is_local(work.url) else work.url, fields=fields)


def _without_paths(name: str, text: str) -> str:
    is_path = (lambda line: not _WEB_LINKS.fullmatch(line)) if _FILE_FIELD.fullmatch(name) else is_local
    return "\n".join(line for line in text.split("\n") if not is_path(line))
