"""Whether two records agree on one thing: True, False, or None when they do not tell."""

import re
from enum import IntEnum

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel, Prefix

from notegate._formats.research.fingerprint import Fingerprint
from notegate._formats.research.words import STOP_WORDS, words

_VENUE_FILLER = STOP_WORDS | {"proceedings", "proc", "annual", "st", "nd", "rd", "th"}
_OPPOSITES = re.compile(r"(?:un|in|non|anti|dis|a|ab|wo|fe|im|ir)(.+)")


class Titles(IntEnum):
    DIFFERENT = 0
    RELATED = 1  # most words are shared, as they also are by two papers of a series
    SHORTENED = 2  # one lacks the subtitle, or is cut off
    MISSPELT = 3
    SAME = 4


def titles(a: Fingerprint, b: Fingerprint) -> Titles:
    if not (a.title and b.title):
        return Titles.DIFFERENT
    if a.title == b.title:
        return Titles.SAME
    short, long = (a, b) if len(a.title) < len(b.title) else (b, a)
    likeness = fuzz.ratio(a.title, b.title, score_cutoff=80)
    if likeness and _differ_only_in_spelling(a, b):
        return Titles.MISSPELT
    if a.numbers - b.numbers and b.numbers - a.numbers:
        return Titles.DIFFERENT
    is_start = long.title.startswith(short.title)
    if is_start and (short.title == long.main_title or len(short.title) >= 60) and not _is_sequel(short, long):
        return Titles.SHORTENED
    if len(short.title) >= 40 and long.title == long.main_title + short.title:  # under a heading
        return Titles.SHORTENED
    if likeness or (len(short.title) >= 15 and fuzz.partial_ratio(short.title, long.title, score_cutoff=92)):
        return Titles.RELATED
    return Titles.RELATED if a.main_title == b.main_title and len(a.main_title) >= 25 else Titles.DIFFERENT


def _is_sequel(short: Fingerprint, long: Fingerprint) -> bool:
    rest = long.title[len(short.title) :]
    return long.numbers != short.numbers and (len(rest) < 5 or rest.startswith(("part", "vol", "ii")))


def _differ_only_in_spelling(a: Fingerprint, b: Fingerprint) -> bool:
    """Typing errors, British spelling and small words may differ. Another word or number makes another title."""
    if a.numbers != b.numbers:
        return False
    stretches = [["", ""]]
    for change in Indel.opcodes(a.title_words, b.title_words):
        if change.tag == "equal":
            stretches.append(["", ""])
        else:
            stretches[-1][0] += _telling(a.title_words[change.src_start : change.src_end])
            stretches[-1][1] += _telling(b.title_words[change.dest_start : change.dest_end])
    return all(_is_respelling(*sorted(stretch, key=len)) for stretch in stretches)


def _telling(title_words: tuple[str, ...]) -> str:
    return "".join(word for word in title_words if word not in STOP_WORDS)


def _is_respelling(short: str, long: str) -> bool:
    if short == long:
        return True
    if (negated := _OPPOSITES.fullmatch(long)) and negated[1] == short:
        return False
    return len(long) > 3 and Indel.distance(short, long) <= (1 if len(long) < 5 else 2 if len(long) < 14 else 3)


def authors(a: Fingerprint, b: Fingerprint) -> bool | None:
    if not (a.families and b.families):
        return None
    if len(a.families) == 1 and a.families == b.families and a.initials and b.initials and not a.initials & b.initials:
        return False  # namesakes
    if _is_among(a.families[0], b) and _is_among(b.families[0], a):
        return True
    shares = [
        sum(_is_among(family, other) for family in one.families) / len(one.families) for one, other in ((a, b), (b, a))
    ]
    return max(shares) > 0.5


def reordered(a: Fingerprint, b: Fingerprint) -> bool:
    """Whether an author has another place in the other list."""
    return any(not ours & theirs and ours in b.families for ours, theirs in zip(a.families, b.families, strict=False))


def _is_among(family: frozenset[str], work: Fingerprint) -> bool:
    return bool(family & work.name_words) or any(
        fuzz.ratio(word, other, score_cutoff=80) for word in family if len(word) > 3 for other in work.name_words
    )


def venues(a: Fingerprint, b: Fingerprint) -> bool | None:
    """One that is part of the other's name does not tell: Cancer is not Cancer Cytopathology, but may stand for it."""
    if not (a.venue and b.venue):
        return None
    if a.venue.lower() == b.venue.lower():
        return True
    shares = [_coverage(*sorted((x, y), key=_letters)) for x in _venue_names(a.venue) for y in _venue_names(b.venue)]
    best = max(shares, default=0.5)
    return True if best > 0.7 else None if best else False


def _letters(name: list[str]) -> int:
    return sum(map(len, name))


def _venue_names(venue: str) -> list[list[str]]:
    """The whole name, and what precedes a subtitle, a translation or a place."""
    spellings = dict.fromkeys((venue, re.split(r"[:=(\[,/;]| - ", venue)[0]))
    names = ([word for word in words(text) if word.isalpha() and word not in _VENUE_FILLER] for text in spellings)
    return [name for name in names if name]


def _coverage(short: list[str], long: list[str]) -> float:
    """The share of the long name's words whose beginnings spell the short one: "J Am Chem Soc", "JACS", "NeurIPS"."""
    letters = "".join(short)
    if fuzz.ratio(letters, "".join(long), score_cutoff=93):
        return 1
    words_used = {0: 0}  # by how many letters they spell
    for word in long:
        for spelt, used in list(words_used.items()):
            lengths = list(range(1, Prefix.similarity(word, letters[spelt:]) + 1))
            # A contraction such as "Natl" ends with the word's last letter.
            if len(lengths) > 1 and letters[spelt + len(lengths) :].startswith(word[-1]):
                lengths.append(len(lengths) + 1)
            for length in lengths:
                words_used[spelt + length] = max(words_used.get(spelt + length, 0), used + 1)
    return words_used.get(len(letters), 0) / len(long)


def pages(a: Fingerprint, b: Fingerprint) -> bool | None:
    if not (a.pages and b.pages):
        return None
    if a.pages[0] == b.pages[0]:
        return True
    # Pages from 1 are those of an article online, which may have others in print. Overlapping ones are a slip.
    return None if 1 in (a.pages[0], b.pages[0]) or (a.pages[0] <= b.pages[1] and b.pages[0] <= a.pages[1]) else False


def values(a: object, b: object) -> bool | None:
    return a == b if a and b else None
