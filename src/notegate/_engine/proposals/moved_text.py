"""Ties the removal of text to its arrival somewhere else, so that no partial accept loses it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import sqrt

from notegate._base.names import fold
from notegate._base.paragraphs import SENTENCE
from notegate._engine.proposals.hunk import Hunk
from notegate._formats.markdown.frontmatter import body_start

_LINK = re.compile(rb"\[\[[^\[\]\n]*\]\]|\]\([^\n)]*\)")
_WIKILINK = re.compile(rb"\[\[(?:[^\[\]\n|]*/)?([^\[\]\n|]*)(?:\|[^\[\]\n]*)?\]\]")
_LINE_START = re.compile(rb"^[\s>]*(?:(?:[-*+]|\d+[.)]) +(?:\[.\] )?)?")
_TAG = re.compile(rb"(?<!\S)#[^\s#]+")
_NEW_VALUE = re.compile(rb"([\w-]+::? )\S*\s*")
_PROPERTY = re.compile(r"^[ \t]*(?:- +|([\w -]+)::? +)(.+)", re.MULTILINE)
_ADDRESS = re.compile(r"\w+://[^\s)>\]]+")
_STEM = re.compile(r"[\u3040-\u9fff]|\d+(?:[-:./]\d+)*|\b\w{4}")  # short words say little, and endings change
_COMMON = "about also been could from have into should that them then there they this were what when which will with"
_COMMON_STEMS = set(_STEM.findall(_COMMON))
_MOST_CANDIDATES = 50
_LEAST_COSINE = 0.4
_MOST_HEIRS = 2  # a value that more notes gain is a convention of the vault


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", fold(text)))


def _lines(hunk: Hunk, text: bytes) -> list[bytes]:
    """What many notes have in common, their properties and headings, is left out of a whole note."""
    if hunk.edit:
        return text.splitlines()
    return [line for line in text[body_start(text) :].splitlines() if not line.startswith(b"#")]


def _sentences(line: bytes) -> list[str]:
    """Only their words. Links and tags may be renamed on the way, so they count only where they stand alone."""
    line = _LINE_START.sub(b"", line)
    line = plain if (plain := _TAG.sub(b"", _LINK.sub(b"", line))).strip() else line
    return list(filter(None, (_words(part.decode(errors="replace")) for part in SENTENCE.findall(line))))


def _stems(text: bytes) -> set[str]:
    """A web address is one. So is a link, since two notes' names and folders share words by convention."""
    names = {fold(name.decode(errors="replace")) for name in _WIKILINK.findall(text)}
    folded = fold(_WIKILINK.sub(b" ", text).decode(errors="replace"))
    addresses = {address.rstrip(".,/") for address in _ADDRESS.findall(folded)}
    return (
        addresses.union((name if " " in name else name[:4] for name in names), _STEM.findall(_ADDRESS.sub("", folded)))
        - _COMMON_STEMS
    )


def _values(text: bytes) -> set[str]:
    """Of properties and inline fields, however a list is written. One short word means little without its name."""
    values = set()
    for name, value in _PROPERTY.findall(_WIKILINK.sub(rb"[[\1]]", text).decode(errors="replace")):
        is_list = value.startswith("[") or not name
        for words in filter(None, map(_words, value.split(",") if is_list else [value])):
            values.add(words if is_list or len(words) > len("false") else f"{_words(name)} {words}")
    return values


class _Arrivals:
    """The text that hunks add."""

    def __init__(self, hunks: list[Hunk]) -> None:
        self.added: dict[Hunk, str] = {}
        self._by_sentence: dict[str, list[Hunk]] = defaultdict(list)
        self._by_word: dict[str, list[Hunk]] = defaultdict(list)
        self._by_value: dict[str, list[Hunk]] = defaultdict(list)
        self._by_stem: dict[str, list[tuple[Hunk, set[str]]]] = defaultdict(list)  # with the new stems around it
        for hunk in hunks:
            old, had = {one for line in _lines(hunk, hunk.old) for one in _sentences(line)}, _stems(hunk.old)
            fresh = [one for line in _lines(hunk, hunk.new) for one in _sentences(line) if one not in old]
            self.added[hunk] = f" {' '.join(fresh)} "
            values = _values(hunk.new) - _values(hunk.old)
            for index, keys in (
                (self._by_sentence, fresh),
                (self._by_word, self.added[hunk].split()),
                (self._by_value, values),
            ):
                for key in set(keys):
                    index[key].append(hunk)
            for passage in dict.fromkeys([*hunk.new.splitlines(), *re.split(rb"\n\s*\n", hunk.new.strip())]):
                for stem in (gained := _stems(passage) - had):
                    self._by_stem[stem].append((hunk, gained))

    def of_sentence(self, sentence: str) -> list[Hunk]:
        """It may have arrived with more words around it."""
        if (found := self._by_sentence[sentence][:_MOST_CANDIDATES]) or " " not in sentence:
            return found
        rarest = min((self._by_word[word] for word in sentence.split()), key=len)
        return [hunk for hunk in rarest[:_MOST_CANDIDATES] if f" {sentence} " in self.added[hunk]]

    def of_value(self, value: str) -> list[Hunk]:
        found = self._by_value[value] or self.of_sentence(value)
        return found if len(found) <= _MOST_HEIRS else []

    def of_stems(self, stems: set[str], *, one_is_enough: bool = False) -> Iterator[Hunk]:
        """In other words. A long passage has a few of any text's stems by chance, so it must gain most of these."""
        for stem in sorted(stems):
            for hunk, gained in self._by_stem[stem][:_MOST_CANDIDATES]:
                shared = len(stems & gained)
                is_alike = shared > 1 and shared / sqrt(len(stems) * len(gained)) >= _LEAST_COSINE
                is_within = shared >= max(len(stems) * 2 / 3, 3) or (
                    shared == len(stems) and (shared > 1 or one_is_enough)
                )
                if is_alike or is_within or "://" in stem:
                    yield hunk


def _destinations(hunk: Hunk, arrivals: _Arrivals) -> Iterable[Hunk]:
    if (name := _NEW_VALUE.fullmatch(hunk.old)) and hunk.new.startswith(name[1]):
        return
    new = {sentence for line in _lines(hunk, hunk.new) for sentence in _sentences(line)}
    kept = _stems(hunk.new)
    for line in _lines(hunk, hunk.old):
        gone = [one for one in _sentences(line) if one not in new and f" {one} " not in arrivals.added[hunk]]
        found = {sentence: arrivals.of_sentence(sentence) for sentence in gone}
        stems, is_plain = _stems(line) - kept, not (kept or _WIKILINK.search(line))
        for sentence, hunks in found.items():
            yield from hunks or arrivals.of_stems(_stems(sentence.encode()) & stems, one_is_enough=is_plain)
        if not all(found.values()):  # a whole line has its links, and its sentences may have been joined
            yield from arrivals.of_stems(stems, one_is_enough=not (kept or _stems(_WIKILINK.sub(b"", line))))
    # A list item is a value too, but outside the properties it has been looked for as a sentence.
    properties = hunk.old if hunk.edit else hunk.old[: body_start(hunk.old)]
    heirs = [arrivals.of_value(value) for value in sorted(_values(properties) - _values(hunk.new))]
    shares = Counter(heir.step.id for some in heirs for heir in some)
    for some in filter(None, heirs):  # a note that has only one of them has it by chance, if another has more
        most = max(shares[heir.step.id] for heir in some)
        yield from (heir for heir in some if shares[heir.step.id] == most)


def tie_moved_text(hunks: list[Hunk], *, mutual: bool = True) -> None:
    if not any(hunk.old for hunk in hunks) or not any(hunk.new for hunk in hunks):
        return
    arrivals = _Arrivals(hunks)
    for hunk in hunks:
        for other in _destinations(hunk, arrivals):
            # A note whose text was copied can still be spared.
            hunk.need(other, f"Text moves from {hunk.path} to {other.path}.", mutual=mutual and hunk.kind != "deleted")


def point_out_possible_moves(hunks: list[Hunk]) -> None:
    """Words cannot tell a translation from an unrelated text, but an agent moves text with two calls in a row."""
    unexplained: dict[int, list[Hunk]] = defaultdict(list)
    for hunk in (hunk for hunk in hunks if hunk.new.strip() and not hunk.old.strip()):
        for number in () if any(other.old for other in hunk.needed_by) else hunk.intents:
            unexplained[number].append(hunk)
    for hunk in (hunk for hunk in hunks if hunk.old.strip() and not hunk.new.strip() and not hunk.needs):
        beside = (other for number in hunk.intents for step in (-1, 1) for other in unexplained[number + step])
        if other := next((other for other in beside if other.step.id != hunk.step.id), None):
            hunk.warnings.append(f"Its text arrives nowhere, unless what {other.path} gains says it in other words.")
