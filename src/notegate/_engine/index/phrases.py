"""Where a quoted phrase stands in a text. The index knows no punctuation, so it also finds one across two sentences."""

import re

_ABBREVIATIONS = "al|approx|ca|cf|co|dr|eqs?|etc|figs?|inc|jr|mrs?|ms|mt|no|pp|prof|refs?|spp?|st|vol|vs|bzw|ggf|vgl"
_STOP = re.compile(r"""(?<![^\W_])([^\W_]*+)[)\]"”’*_]*+(?:([.!?])[)\]"”’*_]*+\s|[。！？।؟])""")
_SHORTENED = re.compile(rf"[^\W\d]|{_ABBREVIATIONS}", re.IGNORECASE)
_SHORTENED_NAME = re.compile(r"\b[A-Z][a-z]*\. [A-Z][a-z]*\.")  # J. Am. Chem. Soc.
_NEW_BLOCK = re.compile(r"\n[ \t>]*+(?:\r?\n|[-*+] |#+ )")


def ends_a_sentence(text: str, start: int, end: int, is_markdown: bool) -> bool:
    """Whether one ends between these two places. In Markdown, so does each paragraph, heading and list item."""
    for stop in _STOP.finditer(text, start, end):
        if stop[2] != "." or not (_SHORTENED.fullmatch(stop[1]) or _is_in_shortened_name(text, stop)):
            return True
    return is_markdown and bool(_NEW_BLOCK.search(text, start, end))


def _is_in_shortened_name(text: str, stop: re.Match[str]) -> bool:
    before = _SHORTENED_NAME.search(text, max(text.rfind(" ", 0, max(stop.start() - 1, 0)), 0), stop.end())
    return bool(before or _SHORTENED_NAME.match(text, stop.start()))
