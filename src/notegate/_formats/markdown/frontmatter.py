"""Front matter, read as JSON with every value as it was typed."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

BOM = b"\xef\xbb\xbf"
AS_ASCII = bytes(range(128)) + b"x" * 128
MAX_BYTES = 1_000_000
_MAX_DEPTH = 32
_MAX_VALUES = 200_000

# A pattern that begins with a literal is found sooner, so the look-behinds come second.
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?---[ \t]*(?:\r\n?|\n)")
_CLOSING = re.compile(rb"---(?<=[\r\n]---)[ \t]*(?:\r\n?|\n|\Z)")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,17})\.[0-9]{1,17}")
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
_VARIABLE = re.compile(r"\{\{[^{}\r\n]*\}\}")
_STAND_INS = {mark: chr(0xFDD0 + index) for index, mark in enumerate("{}[],:#")}  # no text may hold these
_GUARDED = str.maketrans(_STAND_INS)
_UNGUARDED = str.maketrans({stand_in: mark for mark, stand_in in _STAND_INS.items()})


class InvalidFrontMatter(Exception):
    pass


class Block(NamedTuple):
    """Byte offsets of the YAML between the two `---` lines, and of the text after them."""

    start: int
    end: int
    body: int


def locate(data: bytes) -> Block | None:
    opening = _OPENING.match(data)
    closing = opening and _CLOSING.search(data, opening.end())
    return Block(opening.end(), closing.start(), closing.end()) if opening and closing else None


def body_start(data: bytes) -> int:
    block = locate(data)
    return block.body if block else len(BOM) * data.startswith(BOM)


def parse(data: bytes) -> dict[str, Any]:
    """A note's properties. YAML 1.1's guesses are off: dates, `01234` and `no` stay text."""
    block = locate(data)
    return parse_yaml(data[block.start : block.end], first_line=2) if block else {}


def is_sound(data: bytes) -> bool:
    """Whether a note's front matter is valid and names no property twice."""
    try:
        if block := locate(data):
            parse_yaml(data[block.start : block.end], may_repeat=False)
    except InvalidFrontMatter:
        return False
    return True


def parse_yaml(data: bytes, first_line: int = 1, *, may_repeat: bool = True) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise InvalidFrontMatter(f"it is larger than {MAX_BYTES:,} bytes")
    import yaml

    try:
        parser: Any = yaml.CBaseLoader(guarded(data.decode(errors="replace")))
        properties = _Builder(iter(parser.get_event, None), may_repeat).document()
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + first_line}" if error.problem_mark else ""
        raise InvalidFrontMatter(f"{error.problem}{line}") from None
    except yaml.YAMLError:
        raise InvalidFrontMatter("it holds a control character") from None
    if not isinstance(properties, dict | None):
        raise InvalidFrontMatter("it is not a list of `name: value` lines")
    return properties or {}


def guarded(text: str) -> str:
    """YAML of the same length in which a template's `{{date}}` is text, and not a mapping inside a mapping."""
    return _VARIABLE.sub(lambda variable: variable[0].translate(_GUARDED), text)


def unguarded(value: str) -> str:
    return value.translate(_UNGUARDED) if _STAND_INS["{"] in value else value


def parse_or_empty(data: bytes) -> dict[str, Any]:
    try:
        return parse(data)
    except InvalidFrontMatter:
        return {}


def plain_value(text: str) -> Any:
    """What an unquoted YAML scalar means."""
    if not text or text[0] not in "-0123456789":
        return _CONSTANTS.get(text.lower(), text)
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) and repr(float(text)) == text else text  # `1.10` is not 1.1


class _Builder:
    """Builds values from YAML events, within limits that stop deep nesting and alias bombs."""

    def __init__(self, events: Iterator[Any], may_repeat: bool) -> None:
        self._may_repeat = may_repeat
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0

    def document(self) -> Any:
        values = [
            self._value(next(self._events), 0) for event in self._events if type(event).__name__ == "DocumentStartEvent"
        ]
        return values[0] if values else None

    def _value(self, event: Any, depth: int) -> Any:
        kind, values_before = type(event).__name__, self._values
        value: Any
        if depth > _MAX_DEPTH or self._values > _MAX_VALUES:
            raise InvalidFrontMatter("it is nested too deeply or expands too far")
        if kind == "AliasEvent":
            if event.anchor not in self._anchors:
                raise InvalidFrontMatter(f"*{event.anchor} refers to nothing")
            value, size = self._anchors[event.anchor]
            self._values += size
            return value
        self._values += 1
        if kind == "ScalarEvent":
            self._values += len(event.value) // 64
            text = unguarded(event.value)
            value = text if event.style or event.tag else plain_value(text)
        elif kind == "SequenceStartEvent":
            value = [self._value(item, depth + 1) for item in self._until("SequenceEndEvent")]
        else:
            value = {}
            for key in self._until("MappingEndEvent"):
                name = self._value(key, depth + 1)
                name = unguarded(key.value) if type(key).__name__ == "ScalarEvent" else str(name)
                if name in value and not self._may_repeat:
                    raise InvalidFrontMatter(f"{name} is there twice")
                value[name] = self._value(next(self._events), depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - values_before)
        return value

    def _until(self, closing: str) -> Iterator[Any]:
        while type(event := next(self._events)).__name__ != closing:
            yield event


def text_values(properties: dict[str, Any], *names: str) -> list[str]:
    """The values of list properties such as `tags`, whether typed as a list or as `a, b`."""
    found: list[str] = []
    for name, value in properties.items():
        if name.lower() in names:
            items = value if isinstance(value, list) else value.split(",") if isinstance(value, str) else [value]
            found += [str(item).strip() for item in items if isinstance(item, str | int | float)]
    return [item for item in found if item]
