"""When each line of a note came. The dates go from one parse to the next; a line that is removed leaves no trace."""

import time
from bisect import bisect_right
from collections import defaultdict, deque
from itertools import accumulate, groupby
from typing import NamedTuple

from notegate._formats.masks.masking import PLACEHOLDER
from notegate._formats.parsed import Document, Passage


class Changes(NamedTuple):
    passages: list[Passage]
    is_whole: bool  # nothing earlier is known of the note
    may_be_older: bool  # it was last seen without one of them before the time that was asked for


def set_line_dates(document: Document, earlier: Document | None, modified: float, unchanged_at: float) -> None:
    """A line that the earlier text lacks came between the last look at that text and the note's time of change."""
    document.parsed_at = time.time()
    modified = min(modified, document.parsed_at)  # a sync can bring the time of a clock that runs ahead
    document.first_seen = min(earlier.first_seen, modified) if earlier else modified
    if not earlier:
        return
    old, new = _keys(earlier), _keys(document)
    dates, unused = dict[int, tuple[float, float]](), dict(enumerate(earlier.line_dates or [(0, 0)] * len(old)))
    # Of lines that read the same, the old one is that which has its old neighbours, or else its old heading.
    for size in (4, 3, 2, 1):
        places = defaultdict[tuple[str, ...], deque[int]](deque)
        for number in unused:
            places[old[number][:size]].append(number)
        for number, key in enumerate(new):
            if number not in dates and (same := places.get(key[:size])):
                dates[number] = unused.pop(same.popleft())
    span = (min(max(earlier.parsed_at, unchanged_at), modified), modified)
    document.line_dates = [dates.get(number, span) for number in range(len(new))]


def _keys(document: Document) -> list[tuple[str, ...]]:
    """Each line with its heading and its neighbours. A new mask above it changes the number of a placeholder."""
    lines = [_plain(line) for line in PLACEHOLDER.sub(b"(())", document.text.encode()).decode().split("\n")]
    heading = ""
    headings = [heading := line if line.startswith(("# ", "##")) else heading for line in lines]
    return list(zip(lines, headings, ["", *lines], [*lines[1:], ""], strict=False))


def _plain(line: str) -> str:
    return line.strip("\ufeff\r \t")


def changes_since(document: Document, since: float) -> Changes:
    """Its passages are runs of new lines, which may have blank ones between them."""
    lines, passages, may_be_older = document.text.split("\n"), [], False
    dates = document.line_dates or [(0, 0)] * len(lines)
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    filled = (number for number, line in enumerate(lines) if _plain(line))
    for is_new, run in groupby(filled, lambda number: (dates[number][1] or document.first_seen) >= since):
        if is_new:
            numbers = list(run)
            above = bisect_right(document.outline, starts[numbers[0]], key=lambda section: section[0])
            text = document.text[starts[numbers[0]] : starts[numbers[-1] + 1]].lstrip("\ufeff").rstrip()
            passages.append(Passage(numbers[0] + 1, text, document.outline[above - 1][1] if above else None))
            may_be_older |= any(0 < dates[number][0] < since for number in numbers)
    return Changes(passages, document.first_seen >= since, may_be_older)
