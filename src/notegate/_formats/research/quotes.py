"""Is a quote really in a source? Typesetting is forgiven; a changed word, number or sign is not."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal

from msgspec import Struct

from notegate._base.names import normalized

# Not NFKC, which would also make 10² the same as 102. Ligatures are undone by folding the case.
_PLAIN = {
    **dict.fromkeys('"‘’‚‛“”„‟«»‹›`´ʼ', "'"),
    **dict.fromkeys("‐‑‒–−\u00ad", "-"),
    **dict.fromkeys("—―", " - "),
    **dict.fromkeys("\u200b\u2060\ufeff\ufffe", ""),
    "…": "...",
}
_TYPESET = re.compile(f"[{''.join(_PLAIN)}]")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # scripts with no spaces between words
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_HYPHENATION = re.compile(rf"-(?<={_LETTER}-) ?(?={_LETTER})")
# A space counts where it parts two words or two numbers.
_IDLE_SPACE = re.compile(rf" (?!(?<={_LETTER} ){_LETTER}|(?<=\d )\d|(?<=\d[.,] )\d)")
_REPEATED = re.compile(r"(['-])(?: ?\1)+")
_UNIT = re.compile(r"(?<=\d) ?([mMpP][A-Za-z]{1,2}\b)")  # mM, mm and Mm; mg and Mg
_WORD = re.compile(f"{_LETTER}*")
_IN_NUMBER = re.compile(r"(?<=\d)[.,]?\d|(?<=\d[.,])\d")
_SIGNED = re.compile(r"(?<=[-−])(?<!\d.)\d")
_REVERSING_PREFIX = re.compile(r"ab?|anti|de|[dm]is|i[lmnr]|non|un|hyper|hypo|over|under|pre|post|fe|wo", re.IGNORECASE)
_REVERSING_SUFFIX = re.compile(r"n?['’]t\b|not\b|less", re.IGNORECASE)
_EDGE_LINES = 5
_TERM = re.compile(rf"{_LETTER}{{3,}}|\d+|[{_UNSPACED}]")
_NEAR = 55.0  # of 100
_LONGEST_COMPARED = 500
_PAGES_COMPARED = 12


class QuoteMatch(Struct, frozen=True):
    match: Literal["exact", "normalized", "none"]
    page: int | None = None  # where the quote begins, counted from 1


def find_quote(pages: list[str], quote: str, page: int | None = None) -> QuoteMatch:
    """The quote's first page, an exact match before a normalized one. With `page`, it must be on that page."""
    quote = quote.strip()
    wanted = _canonical(quote).removesuffix("-")  # it may stop where a line did
    if not any(character.isalnum() for character in wanted):
        return QuoteMatch("none")

    @cache
    def is_word(letters: str) -> bool:
        return any(map(re.compile(rf"\b{letters}\b", re.IGNORECASE).search, pages))

    indexes = [index for index in range(len(pages)) if page in (None, index + 1)]
    for index in indexes:
        if _holds(pages[index], quote, is_word):
            return QuoteMatch("exact", index + 1)
    for index in indexes:
        if _holds(_canonical(pages[index]), wanted, is_word):
            return QuoteMatch("normalized", index + 1)
    running = _running_lines(pages)
    for index in range(len(pages) - 1):
        if page in (None, index + 1, index + 2):
            for before, after in _page_breaks(pages[index], pages[index + 1], running, reach=4 * len(quote) + 100):
                if _holds(_canonical(f"{before}\n{after}"), wanted, is_word) and not any(
                    wanted in _canonical(side) for side in (before, after)
                ):
                    return QuoteMatch("normalized", index + 1)
    return QuoteMatch("none")


def find_parts(pages: list[str], parts: list[str], page: int | None = None) -> int | None:
    """The first page of a quote with omissions. Its parts must come in order, there or on the next page."""
    if len(parts) == 1:
        return find_quote(pages, parts[0], page).page
    for number in [page] if page else range(1, len(pages) + 1):
        if not (first := find_quote(pages, parts[0], number).page):
            continue
        near = pages[first - 1 : first + 1]
        text, position = _canonical("\n".join(near)), 0
        for part in parts:
            # One that runs over the page break has heads and feet in it, and so no place in `text`.
            if position >= 0 and (wanted := _canonical(part)) in text:
                position = text.find(wanted, position)
        if position >= 0 and all(any(find_quote(pages, part, n).page for n in (first, first + 1)) for part in parts):
            return first
    return None


class Passage(Struct, frozen=True):
    text: str
    page: int


def nearest_passage(pages: list[str], quote: str) -> Passage | None:
    """The source's own words that are most like a quote that failed. None if nothing comes close."""
    from rapidfuzz import fuzz

    wanted = " ".join(quote.split())[:_LONGEST_COMPARED].lower()
    words = set(_TERM.findall(wanted))
    # Aligning is slow, so only the pages that have most of its words are tried.
    shared = [len(words.intersection(_TERM.findall(page.lower()))) for page in pages]
    best, score = None, _NEAR
    for index in sorted(range(len(pages)), key=lambda index: -shared[index])[:_PAGES_COMPARED]:
        text = " ".join(pages[index].split())
        found = fuzz.partial_ratio_alignment(wanted, text.replace("İ", "I").lower(), score_cutoff=score)
        if found and found.score > score and len(text) > len(wanted) / 2:
            start, end = text.rfind(" ", 0, found.dest_start + 1) + 1, f"{text} ".find(" ", found.dest_end - 1)
            start, end = max(start, found.dest_start - 30), min(end, found.dest_end + 30)
            best, score = Passage(text[start:end], index + 1), found.score
    return best


def fold(text: str) -> str:
    """With one form for each letter, quotation mark and dash."""
    return _TYPESET.sub(lambda found: _PLAIN[found[0]], normalized("NFC", text)).casefold()


def _canonical(text: str) -> str:
    parts = _UNIT.split(text)
    text = "".join(part if index % 2 else fold(part) for index, part in enumerate(parts))
    text = _REPEATED.sub(lambda found: " - " if found[1] == "-" else "'", text)
    return _IDLE_SPACE.sub("", _HYPHENATION.sub("", " ".join(text.split())))


def _holds(text: str, quote: str, is_word: Callable[[str], bool]) -> bool:
    start = -1
    while (start := text.find(quote, start + 1)) >= 0:
        if not _misleads(text, start, start + len(quote), is_word):
            return True
    return False


def _misleads(text: str, start: int, end: int, is_word: Callable[[str], bool]) -> bool:
    """Whether the ends cut a number or make another word: 5% from 2.5%, safe from unsafe, can from cannot."""
    if _IN_NUMBER.match(text, start) or _IN_NUMBER.match(text, end) or _SIGNED.match(text, start):
        return True
    if text[end - 1].isalpha() and _REVERSING_SUFFIX.match(text, end):
        return True
    lost = _letters_at(text[max(start - 30, 0) : start][::-1], 0)[::-1]
    kept = _letters_at(text, start)
    if not (lost and kept):
        return False
    return bool(_REVERSING_PREFIX.fullmatch(lost)) or (len(kept) > 1 and is_word(kept))


def _letters_at(text: str, start: int) -> str:
    return found[0] if (found := _WORD.match(text, start)) else ""


def _shape(line: str) -> str:
    return re.sub(r"[\d\s]+", "", line)


def _running_lines(pages: list[str]) -> set[str]:
    """Heads and feet: short lines that recur at the edges of pages, apart from their numbers."""
    counts: Counter[str] = Counter()
    for page in pages:
        lines = page.strip().split("\n")
        counts.update({_shape(line) for line in lines[:_EDGE_LINES] + lines[-_EDGE_LINES:] if len(line) < 400})
    return {shape for shape, count in counts.items() if count > 1} | {""}


def _page_breaks(first: str, second: str, running: set[str], reach: int) -> Iterator[tuple[str, str]]:
    """The text on each side of a page break, with and without the heads and feet between."""
    ending, beginning = first.strip().split("\n"), second.strip().split("\n")
    feet, heads = _leading(ending[::-1], running), _leading(beginning, running)
    for foot in dict.fromkeys((feet, 0)):
        for head in dict.fromkeys((heads, 0)):
            yield "\n".join(ending[: len(ending) - foot])[-reach:], "\n".join(beginning[head:])[:reach]


def _leading(lines: list[str], running: set[str]) -> int:
    edge = lines[:_EDGE_LINES]
    return next((count for count, line in enumerate(edge) if _shape(line) not in running), len(edge))
