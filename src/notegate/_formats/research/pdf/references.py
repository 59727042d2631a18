"""Finding reference lists and parting them into entries."""

import re
from itertools import pairwise

from notegate._formats.research.pdf.citations import (
    AUTHOR,
    YEAR,
    Entry,
    cited_year,
    closed,
    is_citation,
    text_of,
    trimmed,
    usual_leading,
)
from notegate._formats.research.pdf.dois import printed_dois
from notegate._formats.research.pdf.lines import Line
from notegate._formats.research.pdf.messages import Reference
from notegate._formats.research.pdf.prose import Joiner
from notegate._formats.research.pdf.unnumbered import unnumbered

# Matched without spaces, since headings are often letter-spaced.
_HEADING = re.compile(
    r"\W?(?:[\dIVX]{1,4}|[A-Z](?=\.))?[.|]?(?:(?:supplementa(?:ry|l)|selected|additional|methods?|cited|listof|notesand)?"
    r"(?:references?|bibliography)(?:(?:and|&)(?:notes|links|footnotes|recommendedreading)|cited|list)?"
    r"|(?:literature|works|sources)cited|citedliterature|literature?|literatuur|literatura|literaturverzeichnis"
    r"|r[ée]f[ée]rences(?:bibliographiques)?|bibliogra(?:phie|f[ií]a|fie)|refer[eê]ncias(?:bibliogr[aá]ficas)?"
    r"|riferimentibibliografici|referenzen|referenties|referenser|kaynaklar|piśmiennictwo|daftarpustaka"
    r"|(?:список)?литератур[аы]|参考文献|參考文獻|引用文献|참고문헌)[:.]?",
    re.IGNORECASE,
)
_LABELS = [
    re.compile(pattern)
    for pattern in (
        r"\[ ?S?(\d{1,4}) ?\]\.? ?",
        r"(\d{1,4}) ?\.(?!\d\S)[•* ]*",
        r"\(?(\d{1,4})\)\.? ?",
        r"(\d{1,4}) ?(?=[^\W\d]|[“\"‘])",
    )
]
_ANY_LABEL = re.compile(r"^[\[(]? ?(\d{1,3})(?!\d)[\]). ]*")
_LOST_AFTER = 400  # lines without the next number


def find_references(lines: list[Line], joiner: Joiner) -> tuple[list[Reference], bool]:
    """The entries of every list in the document, and whether some seem to be missing."""
    lines = [line for line in lines if not line.running and not line.turn]
    starts = [at for at, line in enumerate(lines) if len(line.text) < 60 and _is_heading(line.text)]
    lists = [_after_heading(lines[start + 1 : end]) for start, end in pairwise([*starts, len(lines)])]
    entries = [entry for found in lists for entry in found] or _bare_numbered(lines) or _bare_alphabet(lines)
    texts = [joiner.join([line.text for line in entry]) for entry in entries]
    found = [Reference(text, next(iter(printed_dois(text)), ""), cited_year(text)) for text in dict.fromkeys(texts)]
    # From the top of the heading's page, in case its columns were read in the wrong order.
    region = [line for line in lines if line.page >= lines[starts[0]].page] if starts else []
    return found, _skips_numbers(texts) or _leaves_citations(region, entries)


def _skips_numbers(texts: list[str]) -> bool:
    numbers = [int(found[1]) for text in texts if (found := _ANY_LABEL.match(text))]
    return len(numbers) == len(texts) > 0 and len(set(numbers)) < max(numbers)


def _leaves_citations(lines: list[Line], entries: list[Entry]) -> bool:
    """Whether lines in the list's type begin like entries but are in none."""
    taken = {id(line) for entry in entries for line in entry}
    left = [line for line in lines if id(line) not in taken]
    is_numbered = bool(entries and _ANY_LABEL.match(entries[0][0].text))
    starts = (
        at
        for at, line in enumerate(left)
        if (not entries or abs(line.size - entries[0][0].size) < 0.06 * line.size)
        and (not is_numbered or _ANY_LABEL.match(line.text))
        and AUTHOR.match(_ANY_LABEL.sub("", line.text))
    )
    return sum(is_citation(left[at : at + 4]) for at in starts) >= 3


def _is_heading(text: str) -> bool:
    return not text[0].islower() and bool(_HEADING.fullmatch(text.replace(" ", "")))


def _after_heading(lines: list[Line]) -> list[Entry]:
    for start, line in enumerate(lines[:8]):
        for label in _LABELS:
            if (found := label.match(line.text)) and (int(found[1]) == 1 or (start == 0 and int(found[1]) < 1000)):
                entries = _numbered(lines[start:], label)
                sample = entries[:20]
                if len(entries) > (2 if start else 0) and sum(map(is_citation, sample)) >= 0.3 * len(sample):
                    return entries
    return unnumbered(lines) if lines else []


def _bare_numbered(lines: list[Line]) -> list[Entry]:
    """Physics journals and letters print a numbered list under a rule, or under nothing."""
    best: list[Entry] = []
    firsts = [
        (start, label)
        for start, line in enumerate(lines)
        for label in (_LABELS if "1" in line.text[:3] else ())
        if (found := label.match(line.text)) and int(found[1]) == 1
    ]
    for start, label in firsts[-40:]:
        entries = _numbered(lines[start:], label, lost_after=40)
        cited = sum(bool(AUTHOR.match(label.sub("", text_of(entry), 1))) and is_citation(entry) for entry in entries)
        if len(entries) > max(len(best), 2) and cited >= 0.5 * len(entries):
            best = entries
    return best


def _bare_alphabet(lines: list[Line]) -> list[Entry]:
    """A list without heading or numbers gives itself away by its dated names in alphabetical order."""
    named = [
        at
        for at, line in enumerate(lines)
        if "," in line.text[:30] and AUTHOR.match(line.text) and YEAR.search(text_of(lines[at : at + 2]))
    ]
    for rank, start in enumerate(named[:-5]):
        initials = [lines[at].text[0] for at in named[rank : rank + 6]]
        if named[rank + 5] - start < 25 and initials == sorted(initials):
            return unnumbered(lines[start:])
    return []


def _numbered(lines: list[Line], label: re.Pattern[str], lost_after: int = _LOST_AFTER) -> list[Entry]:
    """Counting tells a label from a volume or page number that happens to begin a line."""
    size = lines[0].size
    starts: list[int] = []
    number = 0
    for at, line in enumerate(lines):
        if starts and at - starts[-1] > lost_after:
            break
        found = label.match(line.text)
        if not found and starts and abs(line.left - lines[starts[-1]].left) < 1:
            found = re.match(rf"({number + 1}) (?=[A-Z])", line.text)  # a label that lost its full stop
        if found and abs(line.size - size) < 0.15 * size:
            step = int(found[1]) - number
            if starts:
                first = lines[starts[-1]]
                indented = first.page == line.page and 1.2 * size < line.left - first.left < 6 * size
                near = at - starts[-1] < 12
                if indented or not (step == 1 or (near and step in (2, 3) and line.text[found.end() :][:1].isupper())):
                    continue
                if not (near or AUTHOR.match(line.text[found.end() :]) or is_citation(lines[at : at + 4])):
                    continue
            starts.append(at)
            number += step
    leading = usual_leading(lines[: starts[-1] + 2])
    entries = [trimmed(lines[start:end], leading) for start, end in pairwise([*starts, len(lines)])]
    entries[-1] = closed(entries[-1])
    return entries
