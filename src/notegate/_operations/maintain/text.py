"""A model's words on their way into a note."""

import re

from notegate._formats.live_text import without_scripts
from notegate._formats.markdown.edits import splice
from notegate._formats.markdown.frontmatter import body_start
from notegate._formats.markdown.links import destination
from notegate._formats.markdown.page import Page

_WORD = re.compile(r"[^\W_]+")
_UNSPACED = "\u2e80"
_WRAPPER = re.compile(r"(`{3,})(?:markdown|md)[ \t]*\n(.*)\n\1", re.DOTALL | re.IGNORECASE)
# Obsidian loads images and HTML by itself, which would carry to a server whatever a reply put in the address.
_LOADS = re.compile(rb"(?<!!)!+(?=\[)|<(?=[A-Za-z/])(?!https?://)")
_MARKUP = re.compile(r"[\\`*_\[\]<>#$%~=|!]")


def locate(quotation: str, text: str) -> tuple[int, int] | None:
    """Where the quote's words stand in the text, in order and unbroken, whatever their case and punctuation."""
    words = _WORD.findall(quotation)
    if not words:
        return None
    # Chinese and Japanese have no spaces, so there a quote may begin or end anywhere.
    start = r"(?<![^\W_])" if words[0][0] < _UNSPACED else ""
    end = r"(?![^\W_])" if words[-1][-1] < _UNSPACED else ""
    found = re.search(start + r"[\W_]+".join(map(re.escape, words)) + end, text, re.IGNORECASE)
    return found.span() if found else None


def as_markdown(reply: str) -> str:
    """Without a fence around it or front matter, and with nothing that loads or runs when the note is opened."""
    if wrapped := _WRAPPER.fullmatch(reply):
        reply = wrapped[2]
    data = reply.strip().encode()
    while start := body_start(data):
        data = data[start:].lstrip()
    data = without_scripts(data.decode()).encode()
    page = Page(data)
    live = (match for match in _LOADS.finditer(data) if not page.in_code(match.start()))
    # An embed becomes a link, and a tag becomes text.
    return splice(data, ((*match.span(), b"&lt;" if match[0] == b"<" else b"") for match in live)).decode().strip()


def as_text(words: str) -> str:
    """One line that shows as typed."""
    return _MARKUP.sub(lambda match: "\\" + match[0], " ".join(words.split()))


def wikilink(path: str, label: str) -> str:
    """By the full path, which no other note of the same name can take over."""
    label = " ".join(re.sub(r"[\[\]|]", " ", label).split())
    if re.search(r"[#^\[\]|]", path):
        return f"[{as_text(label)}]({destination(path)})"
    target = path[:-3]
    return f"[[{target}]]" if label in (target, "") else f"[[{target}|{label}]]"
