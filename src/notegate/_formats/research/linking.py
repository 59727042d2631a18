"""Linking the entries of a paper's reference list to the sources in the library."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping

from rapidfuzz import fuzz

from notegate._formats.research.fingerprint import Fingerprint, fingerprint, name_words
from notegate._formats.research.identifiers import arxiv_id, names_one_version, normal_doi
from notegate._formats.research.metadata import Metadata
from notegate._formats.research.words import words

_LONGEST_ENTRY = 3000
_MOST_PER_KEY = 50
# From this many letters a title identifies a work without its authors, and may have a typing error.
_LONG_TITLE = 35
_PUNCTUATION = re.compile(r"""([.,;:?!"“”«»„()\[\]–—]|\s[-‘']|[’'](?=\s|$))""")
_FULL_STOPS = frozenset('.?!"”“»()[]')


class _Entry:
    """An entry's words, run together as titles are, and where its punctuation lets a title begin and end."""

    def __init__(self, text: str, doi: str | None, year: int | None) -> None:
        text = text[:_LONGEST_ENTRY]
        self.doi, self.arxiv = normal_doi(doi or text), arxiv_id(text)
        self.names = name_words(text)
        self.words: list[str] = []
        self.marks: defaultdict[int, str] = defaultdict(str, {0: "."})  # by how many letters precede them
        letters = 0
        for index, piece in enumerate(_PUNCTUATION.split(text)):
            if index % 2:
                self.marks[letters] += piece.strip()
                continue
            for word in words(piece):
                self.words.append(word)
                letters += len(word)
                if _is_year(word):  # "Smith J 2010 A title"
                    self.marks[letters] += ","
        self.marks[letters] += "."
        self.letters = "".join(self.words)
        self.years = {int(word) for word in self.words if _is_year(word)} | ({year} if year else set())

    def ending_of(self, title: str) -> str:
        """The punctuation after the title, if the entry has it between two marks; otherwise it is part of another."""
        start = self.letters.find(title) if title else -1
        while start >= 0:
            if start in self.marks and start + len(title) in self.marks:
                return self.marks[start + len(title)]
            start = self.letters.find(title, start + 1)
        return ""

    def has_unpunctuated(self, work: Fingerprint) -> bool:
        """Some styles print "Smith JA Jones B The title J Chem 1999 12 345", with nothing between the parts."""
        start = self.letters.find(work.title) if len(work.title) >= _LONG_TITLE else -1
        is_bare = start > 0 and not any(0 < mark <= start for mark in self.marks)
        return is_bare and f" {' '.join(work.title_words)} " in f" {' '.join(self.words)} "

    def has_misspelt(self, work: Fingerprint) -> bool:
        found = len(work.title) >= _LONG_TITLE and fuzz.partial_ratio_alignment(
            work.title, self.letters, score_cutoff=95
        )
        if not found or not {word for word in work.title_words if word.isdigit()} <= set(self.words):
            return False
        starts = [mark for mark in self.marks if abs(mark - found.dest_start) <= 3]
        ends = [mark for mark in self.marks if abs(mark - found.dest_end) <= 3]
        return any(
            fuzz.ratio(work.title, title := self.letters[start:end], score_cutoff=97)
            # A letter more at the end is "II" for "I".
            and not (title.startswith(work.title) or work.title.startswith(title))
            for start in starts
            for end in ends
        )


def _is_year(word: str) -> bool:
    return len(word) == 4 and word.isdigit() and "1500" <= word < "2100"


class ReferenceLinker:
    """An index of the library. An entry is compared only with the sources with which it shares a rare key."""

    def __init__(self, works: Mapping[str, Metadata]) -> None:
        self._ids = list(works)
        self._prints = [fingerprint(work) for work in works.values()]
        frequency = Counter(pair for work in self._prints for pair in itertools.pairwise(work.title_words))
        self._index: defaultdict[Hashable, list[int]] = defaultdict(list)
        for position, work in enumerate(self._prints):
            for key in set(_keys(work, frequency)):
                self._index[key].append(position)

    def link(self, text: str, doi: str | None = None, year: int | None = None) -> str | None:
        """The source that the entry cites. Of two copies of one work, the first."""
        entry = _Entry(text, doi, year)
        numbers = [word.lstrip("0") for word in entry.words if word.isdigit()][:40]
        keys: Iterable[Hashable] = itertools.chain(
            (entry.doi, entry.arxiv),
            itertools.pairwise(entry.words),
            itertools.product(entry.names, entry.years),
            itertools.combinations(numbers, 2),
        )
        candidates = {position for key in keys for position in self._index.get(key, [])[:_MOST_PER_KEY]}
        shares_doi = len(self._index.get(entry.doi, [])) > 1
        scores = {position: _score(self._prints[position], entry, shares_doi) for position in sorted(candidates)}
        best = max(scores, key=scores.__getitem__, default=None)
        return self._ids[best] if best is not None and scores[best] else None


def _keys(work: Fingerprint, frequency: Counter[tuple[str, str]]) -> Iterator[Hashable]:
    yield from filter(None, (work.doi, work.arxiv))
    pairs = list(itertools.pairwise(work.title_words))
    third = len(pairs) // 3 + 1  # keys from all over the title, so that no one slip spoils them all
    yield from (min(pairs[start : start + third], key=frequency.__getitem__) for start in range(0, len(pairs), third))
    if work.families:
        yield from ((name, work.year) for name in work.families[0])
    if work.volume and work.pages:
        yield work.volume, str(work.pages[0])


def _score(work: Fingerprint, entry: _Entry, shares_doi: bool) -> float:
    """How well the work fits the entry; 0 unless it is safe to link them."""
    ending = entry.ending_of(work.title)
    same_year = work.year in entry.years
    has_author = bool(work.families and work.families[0] & entry.names)
    details = same_year + has_author + (min(len(work.title), 200) / 100 if ending else 0)
    if work.arxiv and work.arxiv == entry.arxiv:
        return 10 + details
    if work.doi and work.doi == entry.doi:
        # A chapter may carry the DOI of its book, and so do the chapters that the library lacks.
        is_this_part = ending or entry.has_misspelt(work) or not (shares_doi or work.kind == "chapter")
        return 10 + details if is_this_part or (has_author and _has_place(work, entry)) else 0
    if names_one_version(work.doi) and names_one_version(entry.doi):
        return 0
    years_apart = min((abs(work.year - year) for year in entry.years), default=0) if work.year else 0
    if years_apart > (0 if work.kind == "book" else 3 if work.is_preprint or entry.arxiv else 1):
        return 0
    if work.families and not has_author:
        return 0
    if _FULL_STOPS & set(ending) or (ending and ":" not in ending and has_author):
        is_safe = len(work.title) >= _LONG_TITLE or (has_author and (same_year or len(work.title_words) > 2))
        # A PDF whose authors could not be read still has a title that few others have.
        is_safe = is_safe or (len(work.title_words) > 3 and not work.families)
        return 5 + details if is_safe and not _is_only_the_container(work, entry) else 0
    if has_author and (entry.has_misspelt(work) or (same_year and entry.has_unpunctuated(work))):
        return 3 + details + min(len(work.title), 200) / 200
    # One side has a subtitle that the other lacks.
    shortened = ending or (len(work.main_title) >= 15 and _FULL_STOPS & set(entry.ending_of(work.main_title)))
    if (
        has_author
        and same_year
        and (_has_place(work, entry) or (shortened and not _is_only_the_container(work, entry)))
    ):
        return 1 + details
    return 0


def _has_place(work: Fingerprint, entry: _Entry) -> bool:
    """Volume, then first page, which is all that a physics journal prints of a reference."""
    if not (work.volume and work.pages and work.pages[0] > 1):
        return False
    numbers = [word.lstrip("0") for word in entry.words if word.isdigit()]
    return any(
        number == work.volume and str(work.pages[0]) in numbers[index + 1 : index + 4]
        for index, number in enumerate(numbers)
    )


def _is_only_the_container(work: Fingerprint, entry: _Entry) -> bool:
    """Whether the entry cites a chapter "in" this work."""
    return bool(entry.ending_of("in" + work.main_title)) or (
        work.kind == "book" and bool(re.search(rf"in[a-z]{{0,80}}ed(?:itor)?s?{work.main_title}", entry.letters))
    )
