"""A short stretch of a document as plain text."""

import html
import re

import pyromark

LENGTH = 240
LEAD = 60  # the most that comes before the match
_REACH = 500  # of Markdown read on either side, so that a link with a long address is read whole
_HERE = "\ue000"
_OPTIONS = pyromark.Options.ENABLE_WIKILINKS | pyromark.Options.ENABLE_STRIKETHROUGH | pyromark.Options.ENABLE_TASKLISTS
_as_html = pyromark.Markdown(options=_OPTIONS).html
_TAG = re.compile(r"<(?:/?[a-zA-Z][^<>]*(?:>|\Z))")
_BREAK = re.compile(r"<(?:br|/t[dh]|/div|/p|/li)\b")
# What the parser leaves: Obsidian's own marks, a table's bars, and the halves of what the stretch cut through.
_LEFT_OVER = re.compile(
    r"\[[!^][\w-]+\][+:-]?|==(?<! ==)|==(?! )|\^(?<= \^)[\w-]+ *$|\|(?: *:?-+:? *\|)*|\]\([^ ]*|\[\[|\]\]|\*\*",
    re.MULTILINE,
)


def excerpt(text: str, anchor: int, floor: int, ceiling: int, is_markdown: bool) -> str:
    """What is around `anchor`, from the start of its line if that is near."""
    reach = max(anchor - _REACH, floor)
    start = max(text.rfind("\n", reach, anchor) + 1, text.rfind("\r", reach, anchor) + 1, reach)
    end = min(anchor + _REACH, ceiling)
    before, after = text[start:anchor], text[anchor:end]
    if len(after.strip()) < LEAD and end < ceiling:  # a long comment was here
        after = text[anchor:ceiling].lstrip()[:_REACH]
    if is_markdown and text.count("```", floor, anchor) % 2:
        after = after.partition("```")[0]
    elif is_markdown:
        plain = _plain(before + _HERE + after if before.strip() else after)
        before, _, after = plain.rpartition(_HERE)
    whole = " ".join(f"{before}{_HERE}{after}".split())
    at = whole.rindex(_HERE)
    whole, first = whole.replace(_HERE, ""), 0
    if at > LEAD:
        first = max(whole.find(" ", at - LEAD, at) + 1, at - LEAD)
    last = first + LENGTH
    if last < len(whole):
        last = max(whole.rfind(" ", last - 20, last), last - 20)
    shown = whole[first:last].strip()
    goes_on = last < len(whole) or (end < ceiling and not shown.endswith("."))
    return shown and f"{'…' if first else ''}{shown}{'…' if goes_on else ''}"


def _plain(markdown: str) -> str:
    # An indented line is part of a list more often than it is code.
    page = _as_html("\n".join(map(str.lstrip, markdown.splitlines())))
    return html.unescape(_LEFT_OVER.sub("", _TAG.sub("", _BREAK.sub(" <p", page))))
