"""The marks that hide a note from every agent: `ai: false`, `private: true`, a tag, and near misses of them."""

import re
from typing import Any

from notegate._base.names import fold
from notegate._formats.markdown.frontmatter import BOM, MAX_BYTES, locate, parse_or_empty, text_values
from notegate._formats.markdown.page import Page

MARKS_VERSION = 1  # raise it whenever more counts as a mark, so that unchanged notes are looked at again
_NO, _YES = ("false", "no", "off", "0"), ("true", "yes", "on", "1")


def _with_typos(word: str) -> str:
    """A pattern for the word with one letter left out, doubled, or swapped with the next."""
    cuts = [(word[:index], word[index], word[index + 1 :]) for index in range(len(word))]
    return "|".join(f"{a}{letter}{{0,2}}{b}|{a}{b[:1]}{letter}{b[1:]}" for a, letter, b in cuts)


# Every note of a vault is searched with these two, before anything is parsed. The first is for the front matter.
_NAMES_A_MARK = re.compile(
    rb"ai(?![a-z])|aiign|llm|agent|claude|gpt|mcp|notegate|not.?share|priv|p[riv]{2,4}a|rr?ivate"
    rb"|confiden|secret|sensit|hidden"
)
# Colons are few: one after `ai` or `private`, or one after a space or quote that has a fitting value.
_MAY_BE_MARKED = re.compile(
    rb""":(?<=[eEiI \t"'*\x80-\xbf]:)(?:(?<=[aA][iI]:)|(?<=(?i:vate):)"""
    rb"""|(?<![a-zA-Z]:):?[ \t"'\x80-\xff]*(?i:false|no|off|never|private|true|yes)\b)"""
)
# The others are seldom needed, so they are not compiled at every start.
_QUOTES = "[*\"'‘’‚“”„«»\u200b\u200e\u200f\u2060\ufeff]"  # and bold, and characters that nobody sees
_SPACE = r"[^\S\n]*+"
_VALUE_END = r"(?![\w-]|[ .]+\w)"  # `ai: private-gpt` and `private: on request` are no marks
_PRIVATE = f"{_with_typos('private')}|privé|privado|confidential|secret|sensitive"
# `no thanks` and `off-limits` refuse; `no-code tools` and `false positives` are subjects.
_NO_SUBJECT = (
    r"(?! (?:code|idea|name|positive|negative|the shelf)|\. ?\d"
    r"|-(?!access|ai|llm|read|shar|index|limit|way|thank|go)\w)"
)
_REFUSES = (
    rf"(?:(?:false|no|off)\b{_NO_SUBJECT}"
    r"|(?:never(?!.ending)|dont|do[-_ ]not|(?:keep|opt|hands)[-_ ]?(?:out|off)"
    r"|not[-_ ](?:allowed|ok|okay|shared|visible|for[-_ ](?:ai|you|agents?|llms?)))(?:[-_ ]\w+)*\b"
    rf"|(?:{'|'.join(map(_with_typos, ('false', 'never', 'hidden', 'private')))}|f[alse]*|fa\wse|fal\we|false?\w"
    r"|confidential|hide|no+|nope|deny|denied|forbid(?:den)?|(?:disallow|restrict|prohibit)(?:ed)?"
    rf"|(?:exclude|ignore)d?|nein|falsch|non|faux|nee|nej|não|нет|[❌✗✘🚫⛔🔒]|n(?!/)){_VALUE_END})"
)
# These refuse only after `ai`, since `agent: none` and `agents: 0` are facts about the note's subject.
_MAY_REFUSE = rf"(?:none|0|x|personal|secret|sensitive|skip|block(?:ed)?|disabled?){_VALUE_END}"
_AFFIRMS = rf"(?:{_with_typos('true')}|t[rue]*|yes(?: please)?|always|on|y|x|1|ja|oui|s[ií]|[✅✔✓☑🔒]){_VALUE_END}"
# After `private`, any one word that does not deny it. An address or a number is a contact's.
_DENIES = r"n[oö]\w*|f\w*|un\w+|n|off|never|null|nil|nein|nee|nej|não|нет|public|open|shared?|maybe|disabled|tbd"
_ANY_WORD = rf"(?!(?:{_DENIES})\b)(?:only me|just me|[^\W\d]++)(?![@:/]){_VALUE_END}"
_AI = r"ai|(?:allow|use|share[-_ ]?with)[-_ ]?ai|ai[-_ ]?(?:access|allow(?:ed)?|visible|read|index|share|enabled)"
_BARS_AI = r"is[-_ ]?private|(?:no|(?:hide|exclude)(?:[-_ ]?from)?)[-_ ]?ai|ai[-_ ]?(?:ignore|exclude|hide|hidden)"


def _mark(separator: str, after_private: str = _ANY_WORD) -> str:
    forms = {
        f"{_AI}|llms?|agents?|claude|chatgpt|mcp|notegate": _REFUSES,
        _AI: _MAY_REFUSE,
        f"{_PRIVATE}|{_BARS_AI}|do[-_ ]?not[-_ ]?share": _AFFIRMS,
        f"private|confidential|{_BARS_AI}": after_private,
        "visibility|privacy|access|classification": f"(?:{_PRIVATE}|hidden){_VALUE_END}",
        "status": rf"(?:private|confidential){_VALUE_END}",
    }
    return "(?:" + "|".join(f"(?:{key}){_SPACE}{separator}{_SPACE}{value}" for key, value in forms.items()) + ")"


_MARK = _mark("(?:::?|[=：])")
_INNER_MARK = _mark("(?:::?|[=：])", _AFFIRMS)  # under `phone`, `private: mobile` is a contact's
_PROPERTY = (
    rf"(?m)^{_MARK}|^{_SPACE}(?:- +)?{_INNER_MARK}{_SPACE}(?:[,.;]{_SPACE})?(?:#.*)?$"
    rf"|^[^{{\n]*+\{{(?:.*[,{{])? *+{_INNER_MARK} *[,}}]"
)
_FIELD = _mark("::") + _SPACE  # as Dataview writes a property in the text
_INLINE_FIELD = rf"(?m)^{_SPACE}(?:[->] +|%% *)?{_FIELD}(?:%%{_SPACE})?$|\[{_FIELD}\]|\({_FIELD}\)"
_COMMENT = rf"(?m)^{_SPACE}(?:%%|<!--){_SPACE}{_MARK}{_SPACE}(?:%%|-->){_SPACE}$"
# Among the note's first lines, with a fence that is missing, mistyped or closed too early.
_UNFENCED = rf"\A(?:(?!{_MARK})(?:\w?-+\w? *\n+|[\w-]+:(?: .*)?\n| +- .*\n))*+{_MARK}{_SPACE}(?=\n|\Z)"
_FENCE = rf"(?m)^{_SPACE}(?:-{{3,}}|\+\+\+|[—–]-?){_SPACE}$"
_PROPERTY_LINE = r"\s*$|[\s#-]|[^:=]{1,80}[:=：]|[<=>|]{7}"
_CONFLICT_MARKER = r"\A\s*<{7}.*\n"
_TAGS_PROPERTY = r"(?m)^[ \t]*tags?[ \t]*:(.*(?:\n[ \t]*-[ #].*)*)"
_TAGS_FIELD = r"(?im)(?:^|\A- (?:[^\s:]+::.*\n +)*)tags?::(.*)"  # Dataview's, or a Logseq page's
_MOST_PLACES_TRIED = 50


def is_private(data: bytes, tag: str | None) -> bool:
    """`tag` is the setting `privateTag`."""
    data = _from_first_character(data)
    return _has_mark(data[:MAX_BYTES]) or has_private_tag(data, tag)


def _has_mark(head: bytes) -> bool:
    block = locate(head) if head.startswith(b"---") else None
    in_front = bool(block and _NAMES_A_MARK.search(head[: block.end].lower()))
    if in_front and _has_property(parse_or_empty(head)):
        return True
    is_odd = block is None and head.startswith((b"---", b"+++"))
    return bool(in_front or is_odd or _MAY_BE_MARKED.search(head)) and _is_nearly_marked(head)


def _has_property(properties: dict[str, Any]) -> bool:
    for name, inner in list(properties.items()):
        if str(name).lower() == "ai" and isinstance(inner, dict):  # `ai: {read: false}` is `ai-read: false`
            properties = properties | {f"ai-{key}": value for key, value in inner.items()}
    lines = (f"{name}: {value}" for name in map(str.lower, properties) for value in text_values(properties, name))
    return any(re.fullmatch(_MARK, line.lower()) for line in lines)


def is_well_marked(data: bytes) -> bool:
    """Whether the note says `ai: false` or `private: true`, as any program reads it."""
    properties = parse_or_empty(data)
    marks = (("ai", _NO), ("private", _YES))
    return any(value.lower() in values for name, values in marks for value in text_values(properties, name))


def unclear_value(properties: dict[str, Any]) -> str | None:
    """A value of `ai` that says neither yes nor no, such as `maybe` or `gpt-4`."""
    return next((mark for mark in text_values(properties, "ai") if mark.lower() not in _NO + _YES), None)


def has_private_tag(data: bytes, tag: str | None) -> bool:
    """The tag or one nested under it, such as `private/health`, in any letter case."""
    if not (tag := fold(tag or "").strip("#/ ")):
        return False
    text, wanted = data.lower() if tag.isascii() else fold(data.decode(errors="replace")).encode(), tag.encode()
    if wanted not in text:
        return False
    block = locate(text)
    is_listed = b"tags::" in text or b"tag::" in text or (block and wanted in text[: block.end])
    if b"#" + wanted not in text and not is_listed:
        return False
    page = Page(data)
    return _tags_whole_note(page, tag)


def _tags_whole_note(page: Page, tag: str) -> bool:
    """In the properties, or on a line that holds only tags."""
    # Also as typed, since YAML takes `tags: #private` for a comment, and the rest of it may be broken.
    front = fold(page.data[: page.body_start].decode(errors="replace")).replace("\r", "")
    typed = re.sub(r"#\s.*", "", "\n".join(re.findall(_TAGS_PROPERTY, front)))
    listed = " ".join(text_values(page.properties, "tags", "tag"))
    prose = re.sub(r"\r\n?", "\n", page.prose.decode(errors="replace"))
    lines = re.findall(r"(?m)^[ \t]*(?:#[^\s#]+[ \t]*)+$", prose)
    fields = re.findall(r"#[^\s,#\[]+|[^,#\[\]]+", ",".join(re.findall(_TAGS_FIELD, prose)))  # a tag may have spaces
    words = re.split(r"[\s,;#\[\]\"'‘’“”]+", " ".join([typed, listed, *lines]))
    return _is_among(tag, words + [one.strip('#" \t') for one in fields])


def _is_among(tag: str, tags: list[str]) -> bool:
    return any(f"{fold(other)}/".startswith(f"{tag}/") for other in tags)


def _from_first_character(data: bytes) -> bytes:
    if b"\0" in data[:8]:  # UTF-16 or UTF-32
        data = data.replace(b"\0", b"").lstrip(b"\xff\xfe")
    return data.removeprefix(BOM).lstrip()


def _is_nearly_marked(head: bytes) -> bool:
    text = re.sub(_QUOTES, "", head.decode(errors="replace").lower()).replace("\r\n", "\n").replace("\r", "\n")
    if not re.search(_MARK, text):
        return False
    text = re.sub(_CONFLICT_MARKER, "", text)
    fences = list(re.finditer(_FENCE, text))
    places = [found.end() - 1 for form in (_UNFENCED, _COMMENT, _INLINE_FIELD) for found in re.finditer(form, text)]
    for opening, closing in zip(fences, [*fences[1:], None], strict=False):
        block = text[opening.end() : closing.start() if closing else None]
        if not (mark := re.search(_PROPERTY, block)):
            continue
        if opening is fences[0] and not text[: opening.start()].strip():
            return True  # front matter, perhaps broken or never closed
        if closing and all(re.match(_PROPERTY_LINE, line) for line in block.split("\n")):
            places.append(opening.end() + mark.end() - 1)
    page = Page(text.encode())
    return any(not page.in_code(len(text[:place].encode())) for place in places[:_MOST_PLACES_TRIED])
