"""When each line of a note came. The dates go from one parse to the next; a line that is removed leaves no trace."""

from bisect import bisect_right
from collections import defaultdict, deque
from itertools import accumulate, groupby

from notegate._formats.parsed import Document, Passage


def set_line_dates(document: Document, earlier: Document | None, modified: float) -> None:
    """A line that the earlier text lacks is dated by the note's time of change."""
    document.first_seen = earlier.first_seen if earlier else modified
    if earlier:
        known, lines = defaultdict[str, deque[float]](deque), earlier.text.split("\n")
        for line, time in zip(lines, earlier.line_dates or [0] * len(lines), strict=True):
            known[_plain(line)].append(time)
        found = (known.get(_plain(line)) for line in document.text.split("\n"))
        document.line_dates = [times.popleft() if times else modified for times in found]


def _plain(line: str) -> str:
    return line.strip("\ufeff\r \t")


def passages_since(document: Document, since: float) -> list[Passage]:
    """Runs of new lines, which may have blank ones between them."""
    lines, passages = document.text.split("\n"), []
    dates = document.line_dates or [0] * len(lines)
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    filled = (number for number, line in enumerate(lines) if _plain(line))
    for is_new, run in groupby(filled, lambda number: (dates[number] or document.first_seen) >= since):
        if is_new:
            numbers = list(run)
            above = bisect_right(document.outline, starts[numbers[0]], key=lambda section: section[0])
            text = document.text[starts[numbers[0]] : starts[numbers[-1] + 1]].lstrip("\ufeff").rstrip()
            passages.append(Passage(numbers[0] + 1, text, document.outline[above - 1][1] if above else None))
    return passages
