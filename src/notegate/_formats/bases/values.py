"""The values of the language, and how they are read from properties and written as text or JSON.

Null, booleans, numbers, strings, lists and objects are Python's own.
"""

import math
import re
import unicodedata
from datetime import datetime
from itertools import repeat
from typing import Any
from urllib.parse import unquote

from msgspec import Struct

from notegate._base.errors import clip
from notegate._base.names import fold, leaf, nfc, normalized
from notegate._formats.bases.dates import Day, Duration, in_words, iso, parse_date
from notegate._formats.parsed import Facts

_WIKILINK = re.compile(r"!?\[\[((?:(?!\]\]).)+)\]\]")
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]*)\]\((?![a-zA-Z][\w+.-]*:)<?([^<>()]+)>?\)")
_TRAILING_ZERO = re.compile(r"-?(?:0|[1-9][0-9]{0,17})\.[0-9]{1,17}0")
_NUMBER = re.compile(r"\s*[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?\s*", re.ASCII)
_DIGITS = re.compile(r"[0-9]+")
_ACCENTS = re.compile("(?<=[a-zα-ω])[\u0300-\u036f]+")  # in Cyrillic, a mark makes another letter
_SIGNS = " _-–—,;:!?.'‘’\"“”()[]{}@*/\\&#%`^+<=>|~$"  # in the order of a dictionary, where all come before digits
_RANKED = {ord(sign): n for n, sign in enumerate(_SIGNS, 1)} | str.maketrans({"ø": "o", "ł": "l", "æ": "ae", "œ": "oe"})
_OTHER_SIGN = re.compile(r"[^\w\0-\x7f]")


class Mismatch(Exception):
    """A value is not of the kind that an operator or function needs."""

    def __init__(self, problem: str, hint: str = "") -> None:
        self.problem = problem
        self.hint = hint


class File(Struct, eq=False, gc=False):
    """A note, another file or a source, all of which the caller may read."""

    id: str
    address: str  # what a link to it resolves to: its path, or its id if it is not in the vault
    title: str
    folder: str
    properties: dict[str, Any]  # as JSON
    tags: list[str]
    is_in_vault: bool = True
    facts: Facts = Facts()

    @property
    def path(self) -> str:
        return self.address if self.is_in_vault else f"{self.folder}/{self.title}".lstrip("/")


class Link(Struct, eq=False, gc=False):
    target: str
    source: str = ""  # the address of the note that holds it
    subpath: str = ""  # with its `#`
    label: str = ""
    address: str | None = None  # where it leads, if that is known already
    is_embed: bool = False
    is_mention: bool = False  # one of a note's links, and not the value of a property

    @property
    def written(self) -> str:
        if self.target.startswith(("http://", "https://")):
            return f"[{self.label}]({self.target}{self.subpath})" if self.label else self.target + self.subpath
        return f"[[{self.target}{self.subpath}{'|' + self.label if self.label else ''}]]"


class Regex(Struct, eq=False):
    written: str
    pattern: Any
    is_global: bool
    is_unicode: bool


class Tag(str):
    """It equals a string in any letter case, with or without `#`."""


class Named(str):
    """A string with other spellings that it equals too, such as a cite key and its source's id."""

    spellings: tuple[str, ...] = ()


class Priority(str):
    """It sorts and compares by how urgent it is."""


class Person(dict[str, str]):
    """An author: `family` and `given`. It equals the family name, and the whole name."""


class Numeral(float):
    """A property such as `19.90`. It counts as a number but prints as typed, since it may be a version."""

    written: str


KINDS: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    **dict.fromkeys((int, float, Numeral), "number"),
    **dict.fromkeys((str, Tag, Named, Priority), "string"),
    **dict.fromkeys((datetime, Day), "date"),
    **dict.fromkeys((dict, Person), "object"),
    Duration: "duration",
    list: "list",
    Link: "link",
    File: "file",
    Regex: "regex",
}
_PRIORITIES = ("lowest", "low", "medium", "high", "highest")
_RANKS = {"boolean": 0, "number": 1, "duration": 1, "date": 2}


def kind_of(value: Any) -> str:
    return KINDS[type(value)]


def described(value: Any) -> str:
    return "null" if value is None else f"the {kind_of(value)} {clip(text_of(value), 40)!r}"


def link_of(text: str, source: str = "") -> Link:
    """From `Name#Heading|label`, with or without its brackets."""
    inner, _, label = (match[1] if (match := _WIKILINK.fullmatch(text)) else text).partition("|")
    target, mark, subpath = inner.removesuffix("\\").partition("#")
    return Link(nfc(target.strip()), source, mark + subpath, label)


def links_in(file: File, lines: range | None = None) -> list[Link]:
    """One for each time that it is written."""
    mentions = (one for one in file.facts.mentions() if lines is None or one.line in lines)
    return [Link(one.target, file.address, one.subpath, one.label, None, one.is_embed, True) for one in mentions]


def link_to(file: File, label: str = "") -> Link:
    return Link(file.path.removesuffix(".md") if file.is_in_vault else file.title, "", "", label, file.address)


def typed(value: Any, source: str) -> Any:
    """A property's value, with its links and dates recognised."""
    if type(value) is str:
        first = value[:1]
        if first in "[!":
            if _WIKILINK.fullmatch(value):
                return link_of(value, source)
            if match := _MARKDOWN_LINK.fullmatch(value):
                return link_of(f"{unquote(match[2])}|{match[1]}", source)
        elif first in "0123456789-":
            if _TRAILING_ZERO.fullmatch(value):
                numeral = Numeral(value)
                numeral.written = value
                return numeral
            return parse_date(value) or value
        return value
    if type(value) is list:
        return list(map(typed, value, repeat(source)))
    return {name: typed(item, source) for name, item in value.items()} if type(value) is dict else value


def tags_of(value: Any) -> Any:
    """The property `tags`, which people also write as `a, b`."""
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    return [Tag(item) if isinstance(item, str) else item for item in value] if isinstance(value, list) else value


def tag_key(tag: str) -> str:
    return fold(tag).strip(" #/")


def is_truthy(value: Any) -> bool:
    """As in Obsidian, an empty list is false."""
    return bool(value) and value == value


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def items_of(value: Any) -> list[Any]:
    return value if type(value) is list else [] if value is None else [value]


def number_of(value: Any) -> float:
    if isinstance(value, int | float):
        return value
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return float(value)
    raise Mismatch(f"{described(value)} is not a number")


def date_of(value: Any) -> datetime:
    if isinstance(value, datetime):
        return value
    text = leaf(value.target) if isinstance(value, Link) else value  # as a link to a daily note
    if isinstance(text, str) and (moment := parse_date(text.strip())):
        return moment
    raise Mismatch(f"{described(value)} is not a date", 'Write date("2026-03-16"), or now() - "7d".')


def urgency(value: Any) -> int:
    if (name := text_of(value).lower()) not in _PRIORITIES:
        raise Mismatch(f"{described(value)} is not a priority", f"They are: {', '.join(_PRIORITIES)}.")
    return _PRIORITIES.index(name)


def text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Person):
        return f"{value['given']} {value['family']}".strip()
    if isinstance(value, list):
        return ", ".join(map(text_of, value))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {text_of(item)}" for name, item in value.items()) + "}"
    if isinstance(value, File):
        return value.path
    if isinstance(value, Duration) and math.isfinite(value):
        return in_words(value)
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(plain(value))


def plain(value: Any) -> Any:
    """As JSON: dates in ISO form, and links and files as `[[Name]]`."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Link | Regex | Numeral):
        return value.written
    if isinstance(value, float):
        is_whole = value.is_integer() and abs(value) < 2**63
        return int(value) if is_whole else float(value) if math.isfinite(value) else None
    if isinstance(value, list):
        return list(map(plain, value))
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, datetime):
        return iso(value)
    return link_to(value).written if isinstance(value, File) else value


def sort_key(value: Any) -> tuple[int, Any]:
    """Numbers, then dates, then text without case or accents, with `2` before `10`. A list goes by its items."""
    kind = KINDS[type(value)]
    if kind in _RANKS and value == value:
        return _RANKS[kind], value
    if type(value) is Priority:
        return 1, _PRIORITIES.index(value) if value in _PRIORITIES else -1
    if kind == "list":
        return (4, list(map(sort_key, value))) if len(value) != 1 else sort_key(value[0])
    text = value.label or leaf(value.target) if kind == "link" else value.title if kind == "file" else text_of(value)
    letters = _DIGITS.sub(_padded, collated(text))
    return 3, letters if text.isascii() else letters + "\0" + fold(text)


def collated(text: str) -> str:
    """Without case or accents, and with punctuation, then emoji, before digits and letters."""
    if text.isascii():
        return text.lower().translate(_RANKED)
    text = nfc(_ACCENTS.sub("", normalized("NFD", fold(text)))).translate(_RANKED)
    return _OTHER_SIGN.sub(lambda sign: sign[0] if unicodedata.category(sign[0])[0] == "M" else "/" + sign[0], text)


def _padded(digits: re.Match[str]) -> str:
    """Its length comes first, in a way that sorts where a digit would."""
    number = digits[0].lstrip("0")
    return f"0{chr(min(len(number), 1000))}{number}"
