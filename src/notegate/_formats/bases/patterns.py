"""Regular expressions, as JavaScript writes them, with bounds on their size and time."""

import re
from collections.abc import Iterator
from typing import Any

import regex

from notegate._base.errors import NotegateError
from notegate._formats.bases.limits import Limits
from notegate._formats.bases.values import Mismatch, Regex

_SECONDS = 0.5
_MAX_LENGTH = 2000
_MAX_UNROLLED = 20_000
_FLAGS = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL, "g": 0, "u": 0}
_PIECE = re.compile(r"\\[pPu]\{[^{}]*\}|\\.|\[(?:[^\]\\]|\\.)*\]|\{(\d+)(?:,\d*)?\}|\(\?(?![:=!<])|.", re.DOTALL)
_REFERENCE = re.compile(r"\$(\$|&|[0-9]{1,2}|<\w+>)")
_WORD, _BREAKS = "0-9A-Z_a-z", r"\n\r\u2028\u2029"
_SETS = {"d": "0-9", "w": _WORD, "s": rf"{_BREAKS}\t\v\f \xa0\u1680\u2000-\u200a\u202f\u205f\u3000\ufeff"}
# What JavaScript means by these, in a class too.
_ESCAPES = {rf"\{name}": f"[{members}]" for name, members in _SETS.items()}
_ESCAPES |= {rf"\{name.upper()}": f"[^{members}]" for name, members in _SETS.items()}
_OUTSIDE_CLASSES = {
    r"\b": f"(?(?<=[{_WORD}])(?![{_WORD}])|(?=[{_WORD}]))",
    r"\B": f"(?(?<=[{_WORD}])(?=[{_WORD}])|(?![{_WORD}]))",
    r"\k": r"\g",
    "{": r"\{",  # the library would take `{d}` for a request to match roughly
    "[]": "(?!)",
    "[^]": "(?s:.)",
}
_IN_CLASS = re.compile(r"\\u\{\w+\}|\\.|[\[&|~]|(?<=-)-", re.DOTALL)  # the library has its own meanings for these
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def compile_regex(written: str) -> Regex:
    source, _, flags = written[1:].rpartition("/")
    if unknown := set(flags) - _FLAGS.keys():
        raise Mismatch(f"there is no flag {min(unknown)!r}", f"The flags are {', '.join(_FLAGS)}.")
    _require_small(source)
    options = regex.VERSION1 + sum(_FLAGS[flag] for flag in set(flags))
    try:
        source = _translated(source if "u" in flags else _in_halves(source), flags)
        return Regex(written, regex.compile(source, options), "g" in flags, "u" in flags)
    except (regex.error, RecursionError, ValueError) as error:
        raise Mismatch(f"the regular expression is wrong ({error})", "Put \\ before a sign meant as text.") from None


def _in_halves(text: str) -> str:
    """Without the flag u, JavaScript takes most emoji for two characters."""

    def halves(found: re.Match[str]) -> str:
        high, low = divmod(ord(found[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return text if text.isascii() else _ASTRAL.sub(halves, text)


def _rejoined(text: str) -> str:
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _translated(source: str, flags: str) -> str:
    meanings = _OUTSIDE_CLASSES | ({} if "s" in flags else {".": f"[^{_BREAKS}]"})
    meanings |= {} if "m" in flags else {"$": r"\Z"}
    if "u" in flags and re.search(r"\\u[dD][89a-fA-F]", source):
        raise Mismatch("half of an emoji, such as \\ud83d, is not supported with the flag u", "Write the emoji itself.")

    def member(found: re.Match[str]) -> str:
        if len(written := found[0]) == 1:
            return "\\" + written
        if (written[1] in "pP" or written[1:3] == "u{") and "u" not in flags:
            raise Mismatch(f"in JavaScript, {written} needs the flag u", "Add it; in Dataview, list the letters.")
        if written[1] in "aAGhKLmMNRUXzZ":
            raise Mismatch(f"JavaScript has no {written}", "Use ^ and $ for the ends of the text.")
        return rf"\U{written[3:-1]:0>8}" if written[1:3] == "u{" else _ESCAPES.get(written, written)

    def piece(found: re.Match[str]) -> str:
        if (written := found[0]) in meanings or written[0] not in "[\\":
            return meanings.get(written, written)
        return member(found) if written[0] == "\\" and written[1:] else written[0] + _IN_CLASS.sub(member, written[1:])

    return "(?-f)" + _PIECE.sub(piece, source)  # in any letter case, ß is still not ss


def _require_small(source: str) -> None:
    """Compiling writes out `x{1000}` a thousand times, and no timeout covers that."""
    sizes, last = [0], 0
    for piece in _PIECE.finditer(source):
        if piece[0] == "(?":
            raise Mismatch("JavaScript has no such group", "Put flags after the last slash, as in /plan/i.")
        if piece[0] == "(":
            sizes.append(0)
            continue
        if piece[1]:
            sizes[-1] -= last
            last *= int(piece[1][:9]) + 1
        else:
            last = sizes.pop() if piece[0] == ")" and len(sizes) > 1 else 1
        sizes[-1] += last
        if sizes[-1] > _MAX_UNROLLED or len(source) > _MAX_LENGTH:
            raise NotegateError("too_large", "A regular expression is too long, or repeats too much.", "Simplify it.")


def matches(limits: Limits, pattern: Regex, text: str) -> Iterator[Any]:
    """Their places are in their `string`, which may have emoji in halves."""
    try:
        limits.step(500)
        for match in pattern.pattern.finditer(text if pattern.is_unicode else _in_halves(text), timeout=_SECONDS):
            limits.step()
            yield match
    except (TimeoutError, MemoryError):
        hint = "Avoid a repetition inside another, as in (a+)+."
        raise NotegateError("too_large", "A regular expression takes too long.", hint) from None


def replace(limits: Limits, text: str, pattern: Regex, replacement: str) -> str:
    parts, position, size = [], 0, 0
    template = _REFERENCE.split(replacement)
    for match in matches(limits, pattern, text):
        text = match.string
        parts.append(text[position : match.start()])
        limits.step(len(template))
        for index, piece in enumerate(template):
            parts.append(_referred(match, piece) if index % 2 else piece)
            limits.require_fitting(size := size + len(parts[-1]) + 1)
        position = match.end()
        if not pattern.is_global:
            break
    return _rejoined("".join(parts) + text[position:])


def _referred(match: Any, name: str) -> str:
    if name in "$&":
        return "$" if name == "$" else str(match[0])
    try:
        return match[(int(name) or -1) if name.isdigit() else name[1:-1]] or ""
    except IndexError:
        return "$" + name


def split(limits: Limits, text: str, pattern: Regex) -> list[str]:
    parts, position, size = [], 0, 0
    for match in matches(limits, pattern, text):
        if match.start() < len(text := match.string) and match.end() > position:
            parts += [text[position : match.start()], *(groups := match.groups(""))]
            limits.require_fitting(size := size + sum(map(len, groups)) + len(groups))
            position = match.end()
    return list(map(_rejoined, [*parts, text[position:]]))
