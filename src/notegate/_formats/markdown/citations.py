"""Citations in a note: Pandoc's syntax and our own links, and the quoted words beside them."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from notegate._formats.markdown.links import WIKILINK

_LINK = re.compile(rb"(?:\[[^\[\]]{0,3000}\]\(<?)?notegate://cite/([\w-]+)(?:\?([\w=&;-]*))?(?:>?\))?")
# Links, addresses, HTML, and the labels of Pandoc's example lists.
_NO_CITATIONS = re.compile(
    rb"(?:\[@[^\[\]\n]*+)?\]\([^()\n]*+\)|(?:://|\bwww\.)[^\s\]]*|<[a-z][^<>\n]*+>|^ *\(@[\w-]*\) ", re.MULTILINE
)
_GROUP = re.compile(rb"\[(?:[^\[\]\n]|\n(?![ \t>]*\r?\n)){1,2000}+\]")
_AT = re.compile(rb"@(?<![\w\\@/]@)(?<!\w\.@)")
_KEY = re.compile(r"\{([^{}\s]+)\}|(\w+(?:(?:[:.#$%&+?<>~/-]|[:/]/+)\w+)*)")
_LOCATOR = re.compile(
    r"(?:,|\s?\[|\{)?[\s>{]*(?:(?:pp?\.?|pages?)[\s>]*|(?<=,)\s*|(?<=, ))(\d{1,9})(?:\s?[-–]+\s?(\d{1,9}))?\b"
)
_LONGEST_KEY = 400
_SINGLE_END = r"(?:'|’)(?![\w\xc3-\xdf])"  # before a letter it is an apostrophe
_QUOTED = re.compile(
    '(?<![0-9])"(?=\\S)([^"]{1,5000}+)"|„((?:(?!“|”).){1,5000}+)(?:“|”)|“((?:(?!“|”).){1,5000}+)”'
    '|(?:“|(?<![0-9])"(?=\\S))((?:(?!“|”|").){1,5000}+)(?:”|")'  # one straight mark and one curly
    "|«((?:(?!«|»).){1,5000}+)»|»(?=\\S)((?:(?!«|»).){1,5000}+)«|「((?:(?!「|」).){1,5000}+)」"
    rf"|(?:‘|(?<![^\s(\[*_>|])')(?!\s|\d\ds)((?:(?!{_SINGLE_END}|‘|[\s(\[*_>|]').){{1,5000}}+){_SINGLE_END}".encode(),
    re.DOTALL,
)
# Between paragraphs, list items, headings and the cells of a table.
_BREAK = re.compile(rb"\n[ \t>]*\r?(?=\n)|\n(?=[ \t>]*(?:[-*+#]+|\d+[.)]) )|(?<!\\)\|")
_SENTENCE_END = re.compile(rb"(?<!\bal)(?<!\bp)(?<!\bpp)(?<!\bcf)(?<!\.[ge])(?<!\b[A-Z])[.!?][)*_]*\s")
_BLOCK_QUOTE = re.compile(rb"(?:^ {0,3}>.*\n?)+", re.MULTILINE)
_QUOTE_CALLOUT = re.compile(rb"\A[ >]*\[!(?:quote|cite)\].*\n", re.IGNORECASE)
_SIGNATURE = re.compile(r"\n[ \t>]*(?:—|–|--).*\Z".encode())  # — Lee (2020)
_INTRODUCES = re.compile(rb"[^.!?\n]*:[*_]*\s*")
_TABLE_ROW = re.compile(rb"^[ >]*\|.*", re.MULTILINE)
_FOOTNOTE = re.compile(rb"\[\^([^\[\]\s]{1,100})\]")
_LABELLED = re.compile(r"\[\[(?:[^\[\]|]*+\|)?([^\[\]]*+)\]\]|\[([^\[\]]*+)\]\([^()]*+\)")
_ATTRIBUTION = re.compile(r"[\s>(*_—–-]*")
_FURTHEST = 200  # bytes between a quotation and its citation
_MOST_BESIDE = 8  # citations on each side
_LEAST_WORDS = 3  # fewer are mostly a term in quotation marks, unless the citation follows at once


class Citation(NamedTuple):
    source: str  # "@key", or an id
    start: int  # with its brackets or label
    end: int
    written: str
    is_bare: bool = False  # `@name` outside brackets, which may also be a person's handle
    anchor: str = ""
    pages: tuple[int, ...] = ()  # the first and the last


class Quotation(NamedTuple):
    text: str
    start: int
    cited: list[Citation]  # the nearest first


Between = Callable[[int, int], list[Citation]]  # the citations that start in a span


def find_citations(prose: bytes) -> list[Citation]:
    found = list(_links(prose)) if b"notegate://" in prose else []
    return sorted([*found, *(_keys(prose) if b"@" in prose else ())], key=lambda citation: citation.start)


def _links(prose: bytes) -> Iterator[Citation]:
    for link in _LINK.finditer(prose):
        query = dict(re.findall(r"(\w+)=([\w-]*)", (link[2] or b"").decode()))
        page = query.get("page")
        pages = () if page is None else (int(page) if re.fullmatch(r"\d{1,9}", page) else 0,)
        written = "notegate://cite/" + prose[link.start(1) : max(link.end(1), link.end(2))].decode()
        yield Citation(link[1].decode(), *link.span(), written, False, query.get("anchor", ""), pages)


def _keys(prose: bytes) -> Iterator[Citation]:
    # Most notes have an `@` in one or two paragraphs at most, and only those are looked at.
    start = 0
    while at := _AT.search(prose, start):
        start = max(prose.rfind(b"\n\n", start, at.start()), start)
        end = blank if (blank := prose.find(b"\n\n", at.end())) >= 0 else len(prose)
        for found in _keys_in(prose[start:end]):
            yield found._replace(start=start + found.start, end=start + found.end)
        start = end


def _keys_in(prose: bytes) -> Iterator[Citation]:
    for pattern in (WIKILINK, _NO_CITATIONS):
        prose = pattern.sub(lambda found: bytes(len(found[0])), prose)
    groups = [group.span() for group in _GROUP.finditer(prose)]
    for at in _AT.finditer(prose):
        before = prose[max(at.start() - 4, 0) : at.start()].decode(errors="ignore")
        after = prose[at.end() : at.end() + _LONGEST_KEY].decode(errors="replace")
        if before[-1:].isalnum() or not (key := _KEY.match(after)):
            continue
        index = bisect_left(groups, (at.start(), 0)) - 1
        group = groups[index] if index >= 0 and at.start() < groups[index][1] else None
        locator = _LOCATOR.match(after, key.end())
        if locator and not (group or locator[0].lstrip().startswith("[")):
            locator = None
        end = at.end() + len(after[: locator.end() + 1 if locator else key.end()].encode())
        pages = tuple(int(number) for number in locator.groups() if number) if locator else ()
        yield Citation(f"@{key[1] or key[2]}", *(group or (at.start(), end)), f"@{key[0]}", not group, "", pages)


def find_quotations(
    data: bytes, prose: bytes, citations: list[Citation], footnotes: list[tuple[int, int]]
) -> Iterator[Quotation]:
    """Words in quotation marks with the citations of their sentence or table row, and block quotes with theirs."""
    at_marks = _at_footnote_marks(prose, _finder(citations), footnotes)
    between = _finder(sorted([*citations, *at_marks], key=lambda citation: citation.start))
    for block in _BLOCK_QUOTE.finditer(prose):
        yield from _block_quote(data, prose, block, between)
    edges = [0, *(found.end() for found in _BREAK.finditer(prose)), len(prose)]
    of_rows = _cited_by_rows(prose, edges, between)
    for start, end in pairwise(edges):
        for quoted in _QUOTED.finditer(prose, start, end) if between(start, end) or start in of_rows else ():
            text = _plain(data[slice(*quoted.span(quoted.lastindex or 0))])
            is_short = len(text.split()) < _LEAST_WORDS and len(text) < 20
            near = between(max(start, quoted.start() - 5 * _FURTHEST), quoted.start())[-_MOST_BESIDE:]
            near += between(quoted.start(), min(end, quoted.end() + _FURTHEST))[:_MOST_BESIDE]
            if cited := _beside(prose, quoted, near, is_short=is_short) or (not is_short and of_rows.get(start)):
                yield Quotation(text, quoted.start(), cited)


def _finder(citations: list[Citation]) -> Between:
    starts = [citation.start for citation in citations]
    return lambda start, end: citations[bisect_left(starts, start) : bisect_left(starts, end)]


def _at_footnote_marks(prose: bytes, between: Between, footnotes: list[tuple[int, int]]) -> Iterator[Citation]:
    """A footnote's citations, as if they stood where its mark does."""
    labels = ((_FOOTNOTE.search(prose, *span), between(*span)) for span in footnotes)
    cited = {label[1].lower(): (label.start(), citations[:_MOST_BESIDE]) for label, citations in labels if label}
    for mark in _FOOTNOTE.finditer(prose) if cited else ():
        defined_at, citations = cited.get(mark[1].lower(), (0, []))
        if mark.start() != defined_at:
            yield from (citation._replace(start=mark.start(), end=mark.end()) for citation in citations)


def _cited_by_rows(prose: bytes, edges: list[int], between: Between) -> dict[int, list[Citation]]:
    """For each table cell that cites nothing, by its start: what the cells of its row that quote nothing cite."""
    found: dict[int, list[Citation]] = {}
    for row in _TABLE_ROW.finditer(prose):
        cells = list(pairwise(edges[bisect_left(edges, row.start()) : bisect_left(edges, row.end() + 1)]))
        if cited := [
            each for cell in cells if between(*cell) and not _QUOTED.search(prose, *cell) for each in between(*cell)
        ]:
            found |= {start: cited[:_MOST_BESIDE] for start, end in cells if not between(start, end)}
    return found


def _block_quote(data: bytes, prose: bytes, block: re.Match[bytes], between: Between) -> Iterator[Quotation]:
    if cited := _attribution(prose, block, between(block.start(), block.end() + 10)):
        end = cited[0].start
    else:  # @lee2020 writes:
        before = [] if between(*block.span()) else between(block.start() - _FURTHEST, block.start())
        cited, end = [each for each in before if _INTRODUCES.fullmatch(prose, each.end, block.start())], block.end()
    if not cited:
        return
    text = _plain(_SIGNATURE.sub(b"", _QUOTE_CALLOUT.sub(b"", data[block.start() : end]))).rstrip(" (—–-")
    words = text.encode()
    # With a quotation at either end, the rest is the writer's own words.
    is_framed = any(quoted.start() == 0 or quoted.end() >= len(words) - 1 for quoted in _QUOTED.finditer(words))
    if whole := _QUOTED.fullmatch(words):
        if end == block.end() or _BREAK.search(prose, block.start(), end):  # or it is found as any other quotation
            yield Quotation(whole[whole.lastindex or 0].decode(), block.start(), cited)
    elif text and not text.startswith("[!") and not is_framed:
        yield Quotation(text, block.start(), cited)


def _attribution(prose: bytes, block: re.Match[bytes], near: list[Citation]) -> list[Citation]:
    """The citation that ends a block quote, or stands alone below it."""
    last = [citation for citation in near if citation.start == near[-1].start]
    if not last or prose[last[0].end : last[0].end + _FURTHEST].partition(b"\n")[0].strip(b" \t\r.)*_"):
        return []
    is_at_end = last[0].end >= block.start() + len(block[0].rstrip(b" \t\r\n.)*_>"))
    gap = prose[block.end() : last[0].start].decode(errors="replace")
    return last if is_at_end and _ATTRIBUTION.fullmatch(gap) else []


def _beside(prose: bytes, quoted: re.Match[bytes], near: list[Citation], *, is_short: bool) -> list[Citation]:
    """A citation that holds the quotation or follows it at once is the only one meant."""
    ends_sentence = quoted[quoted.lastindex or 0].endswith((b".", b"!", b"?"))
    direct, loose = [], []
    for citation in near:
        follows = citation.start >= quoted.end()
        gap = prose[quoted.end() : citation.start] if follows else prose[citation.end : quoted.start()]
        is_in_next_sentence = follows and ends_sentence and gap.lstrip()[:1].isupper()
        if citation.end > quoted.start() and not gap.strip(b" \t\r\n>(*_.,-" + "—–".encode()):
            direct.append(citation)
        elif not (is_short or len(gap) > _FURTHEST or is_in_next_sentence or _SENTENCE_END.search(gap)):
            loose.append((len(gap), citation))
    return direct or [citation for _, citation in sorted(loose)]


def _plain(source: bytes) -> str:
    text = re.sub(r"(?m)^[ \t]*>[ \t>]*|\\(?=[^\w\s])", "", source.decode(errors="replace"))
    text = _LABELLED.sub(r"\1\2", text)
    return " ".join(re.sub(r"(?<!\w)(\*{1,3}|_{1,3}|==|`)(?=\S)([^*_=`]{1,2000})\1", r"\2", text).split())
