"""Three-way merging and diffs of text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_WORDS = re.compile(rb"\r\n|[\w\x80-\xff]+|.", re.DOTALL)
_CONTEXT_LINES = 2
_LONGEST_REWORDING = 50_000  # bytes; a longer block of changed lines counts as replaced whole
BOM = b"\xef\xbb\xbf"


class Edit(NamedTuple):
    """These lines take the place of those from `start` up to `end`."""

    start: int
    end: int
    lines: Sequence[bytes]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sides' changes to `base`, or None where they overlap. Two changes to one line merge word by word."""
    if ours in (base, theirs):
        return theirs
    for side in (side for side in (ours, theirs) if b"\n" in side):
        newline = newline_of(side)
        if with_newlines(base, newline) != base and with_newlines(side, newline) == side:  # it has converted them
            return merge(*(with_newlines(text, newline) for text in (base, ours, theirs)))
    return _merge(base, ours, theirs, by_word=False)


def newline_of(text: bytes) -> bytes:
    return b"\r\n" if 2 * text.count(b"\r\n") > text.count(b"\n") else b"\n"


def with_newlines(text: bytes, newline: bytes) -> bytes:
    return re.sub(rb"\r*\n", newline, text)


def _keeps_most_words(original: bytes, changed: bytes) -> bool:
    old, new = (set(re.findall(rb"[\w\x80-\xff]+", text)) for text in (original, changed))
    return 2 * len(old & new) >= len(old)


def _merge(base: bytes, ours: bytes, theirs: bytes, *, by_word: bool) -> bytes | None:
    old, *sides = (_WORDS.findall(text) if by_word else text.splitlines(True) for text in (base, ours, theirs))
    hunks = [(hunk, side) for side, new in enumerate(sides) for hunk in differences(old, new)]
    hunks.sort(key=lambda pair: pair[0][:2])
    merged: list[bytes] = []
    position = index = 0
    while index < len(hunks):
        start, end, _ = hunks[index][0]
        cluster = [hunks[index]]
        index += 1
        while index < len(hunks) and (hunks[index][0].start < end or hunks[index][0][:2] == (start, end)):
            cluster.append(hunks[index])
            end = max(end, hunks[index][0].end)
            index += 1
        original = b"".join(old[start:end])
        first, second = (_patched(old, start, end, [h for h, s in cluster if s == side]) for side in (0, 1))
        text: bytes | None
        if first in (original, second):
            text = second
        elif second == original:
            text = first
        elif by_word or not (_keeps_most_words(original, first) and _keeps_most_words(original, second)):
            text = None  # a line that says something else by now is not the line that the other side changed
        else:
            text = _merge(original, first, second, by_word=True)
        if text is None:
            return None
        merged += [*old[position:start], text]
        position = end
    pieces = [piece for piece in (*merged, *old[position:]) if piece]
    if not by_word:
        # One side may have taken away the final line end, where the other has added more lines.
        newline = b"\r\n" if b"\r\n" in base else b"\n"
        pieces[:-1] = [
            piece if piece.endswith((b"\n", b"\r")) or piece == BOM else piece + newline for piece in pieces[:-1]
        ]
    return b"".join(pieces)


def _patched(old: Sequence[bytes], start: int, end: int, hunks: list[Edit]) -> bytes:
    parts: list[bytes] = []
    for hunk in hunks:
        parts += [*old[start : hunk.start], *hunk.lines]
        start = hunk.end
    return b"".join([*parts, *old[start:end]])


def differences(old: Sequence[bytes], new: Sequence[bytes]) -> list[Edit]:
    from rapidfuzz.distance import Indel, Levenshtein

    # Indel aligns text best but needs a table of len(old) x len(new) bits; Levenshtein works in linear memory.
    if len(old) * len(new) < 10**9:
        matches = Indel.opcodes(old, new).as_matching_blocks()
    else:
        matches = Levenshtein.opcodes(old, new, score_hint=64).as_matching_blocks()
    hunks = []
    old_position = new_position = 0
    for match in matches:
        if (match.a, match.b) != (old_position, new_position):
            hunks.append(Edit(old_position, match.a, new[new_position : match.b]))
        old_position, new_position = match.a + match.size, match.b + match.size
    return hunks


def added_and_removed(before: bytes, after: bytes) -> tuple[int, int]:
    """In characters, counting a changed word whole."""
    from rapidfuzz.distance import Postfix, Prefix

    if not (before and after):
        return characters(after), characters(before)
    # Most edits are in one place, so first cut off the lines at both ends that are the same.
    start = before.rfind(b"\n", 0, Prefix.similarity(before, after)) + 1
    before, after = before[start:], after[start:]
    same_from = before.find(b"\n", len(before) - Postfix.similarity(before, after))
    tail = len(before) - same_from - 1 if same_from >= 0 else 0
    lines, added, removed = before[: len(before) - tail].splitlines(True), 0, 0
    for block in differences(lines, after[: len(after) - tail].splitlines(True)):
        old, new = b"".join(lines[block.start : block.end]), b"".join(block.lines)
        is_reworded = old and new and len(old) + len(new) < _LONGEST_REWORDING
        words, new_words = (_WORDS.findall(old), _WORDS.findall(new)) if is_reworded else ([old], [new])
        for hunk in differences(words, new_words):
            added += characters(b"".join(hunk.lines))
            removed += characters(b"".join(words[hunk.start : hunk.end]))
    return added, removed


def characters(text: bytes) -> int:
    return len(text) if text.isascii() else len(text.decode(errors="replace"))


def unified_diff(before: bytes, after: bytes, old_name: str, new_name: str) -> str:
    """A unified diff. Not difflib's, whose time grows with the square of a note's repeated lines."""
    old = before.splitlines(True)
    groups: list[list[Edit]] = []
    for hunk in differences(old, after.splitlines(True)):
        if groups and hunk.start - groups[-1][-1].end <= 2 * _CONTEXT_LINES:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    lines = [f"--- {old_name}\n+++ {new_name}\n".encode()]
    shift = 0
    for group in groups:
        first = position = max(group[0].start - _CONTEXT_LINES, 0)
        last = min(group[-1].end + _CONTEXT_LINES, len(old))
        growth = sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in group)
        lines.append(b"@@ -%s +%s @@\n" % (_span(first, last - first), _span(first + shift, last - first + growth)))
        for hunk in group:
            lines += _marked(b" ", old[position : hunk.start])
            lines += _marked(b"-", old[hunk.start : hunk.end]) + _marked(b"+", hunk.lines)
            position = hunk.end
        lines += _marked(b" ", old[position:last])
        shift += growth
    return b"".join(lines).decode(errors="replace")


def diff_of_edit(old: Sequence[bytes], edit: Edit) -> str:
    """One hunk of a unified diff, with a line on either side."""
    above, below = old[max(edit.start - 1, 0) : edit.start], old[edit.end : edit.end + 1]
    spans = (
        _span(edit.start - len(above), len(above) + n + len(below)) for n in (edit.end - edit.start, len(edit.lines))
    )
    parts = ((b" ", above), (b"-", old[edit.start : edit.end]), (b"+", edit.lines), (b" ", below))
    lines = (mark + line.rstrip(b"\r\n") + b"\n" for mark, part in parts for line in part)
    return (b"@@ -%s +%s @@\n" % tuple(spans) + b"".join(lines)).decode(errors="replace")


def _span(start: int, length: int) -> bytes:
    return b"%d,%d" % (start + bool(length), length)


def _marked(mark: bytes, lines: Sequence[bytes]) -> list[bytes]:
    return [mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n") for line in lines]
