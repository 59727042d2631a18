"""The abstract, under its label or in the place where one stands."""

import re

from notegate._formats.research.pdf.layout import follows
from notegate._formats.research.pdf.lines import Line
from notegate._formats.research.pdf.prose import Joiner, Paragraph

_LABEL = re.compile(
    r"(?=[A-Z]|a b )(?i:a ?b ?s ?t ?r ?a ?c ?t|s ?u ?m ?m ?a ?r ?y|résumé|resumen|resumo|zusammenfassung)"
    r"(?: ?[.:|—–-]+ ?| (?![a-z])|$)"
)
_PART = re.compile(
    r"(?=[A-Z])(?i:background|objectives?|aims?|purpose|context|design|setting|participants|patients|materials?"
    r"|methods?|methodology|results?|(?:principal )?findings|discussion|conclusions?|interpretation|significance"
    r"|(?:trial|systematic review) registration|case presentation|main \w+|interventions?)"
    r"(?:[ /][\w /]{0,25})?(?:[:.] |:?$)"
)
_INTRODUCTION = re.compile(r"(?:[1I]\W{0,3})?(?:introduction|background)$", re.IGNORECASE)
_END = re.compile(
    r"(?=[A-Z])(?i:k ?e ?y[ -]?w ?o ?r ?d ?s?\b|index terms|abbreviations:|(?:ccs|jel|pacs|msc)\b|subjects? )"
)
_TAIL = re.compile(r" (?:Key ?[Ww]ords?|KEY ?WORDS|Index Terms) ?[:—].*| (?:Copyright )?© ?\d{4}.*")
_NOTICE = re.compile(
    r"©|@|creative ?commons|open[- ]access article|all rights reserved|^(?:copyright|citation|funding|received)\b"
    r"|cite this|downloaded from|terms (?:of use|and conditions)",
    re.IGNORECASE,
)
_SMALL_WORD = re.compile(r" [a-z]{2}")
_SHORTEST = 250  # characters, without a label
_LONGEST = 6000


def find_abstract(pages: list[list[Paragraph]], title: list[Line], joiner: Joiner) -> str:
    first = title[0].page if title else 0
    flow = [p for page in pages[first : first + 3] for p in page if not p.lines[0].running and not p.lines[0].turn]
    begun = next((at for at, p in enumerate(flow) if _INTRODUCTION.match(p.text)), len(flow))
    for at, paragraph in enumerate(flow):
        label = _LABEL.match(paragraph.text)
        # A summary after the introduction is a section like any other.
        if label and (at < begun or (paragraph.text[0] in "Aa" and paragraph.lines[0].page == first)):
            if rest := paragraph.text[label.end() :]:
                return _gathered([Paragraph(rest, paragraph.lines, 0), *flow[at + 1 :]], joiner)
            under = (n for n, p in enumerate(flow) if follows(p.lines[0], paragraph.lines[-1], 4.5))
            return _gathered(flow[next(under, at + 1) :], joiner)
    for at, paragraph in enumerate(flow):
        line = paragraph.lines[0]
        is_below = title and (line.page, line.y) > (first, title[-1].y) and line.page <= first + 1
        if is_below and _is_prose(paragraph.text) and not _NOTICE.search(paragraph.text[:_SHORTEST]):
            # Without a label, only a heading after it or a type of its own tells it from the opening of the text.
            later = [p.lines[0] for p in flow[at + 1 :] if _is_prose(p.text)]
            alike = sum(abs(other.size - line.size) < 0.2 and other.font == line.font for other in later)
            is_apart = at < begun < len(flow) or (begun == len(flow) and alike < 0.3 * len(later))
            start = at
            while start and _adjoins(flow[start].lines[0], flow[start - 1].lines[-1]):
                start -= 1
            start = start if _SMALL_WORD.search(flow[start].text) and not _NOTICE.search(flow[start].text) else at
            return _gathered(flow[start:], joiner) if is_apart else ""
    return ""


def _adjoins(line: Line, above: Line) -> bool:
    return follows(line, above, 1.4) and abs(line.size - above.size) < 0.04 * line.size


def _is_prose(text: str) -> bool:
    return len(text) > _SHORTEST and len(_SMALL_WORD.findall(text)) > 0.6 * text.count(" ")


def _gathered(flow: list[Paragraph], joiner: Joiner) -> str:
    """From the first paragraph on, past the footnotes and side notes that interrupt it."""
    if not flow:
        return ""
    prose = next((p for p in flow[:3] if len(p.text) > 100 or p.text.endswith(".")), flow[0])
    size, taken = prose.lines[-1].size, flow[:1]
    for paragraph in flow[1:]:
        text, line, last = paragraph.text, paragraph.lines[0], taken[-1].lines[-1]
        is_near = follows(line, last, 3.2)
        if line.page > last.page + 1 or _INTRODUCTION.match(text) or (is_near and _END.match(text)):
            break
        is_alike = abs(paragraph.lines[-1].size - size) < 0.04 * size and not _END.match(text)
        is_open = not re.search(r"[.?!。]\W?\d*$", taken[-1].text)
        is_heading = len(text) < 60 and not text.endswith(".") and not text[0].islower()
        if part := _PART.match(text):
            is_part = is_near or (is_alike and part.end() < len(text))
            if is_part and any(_PART.match(earlier.text) for earlier in taken):
                taken.append(paragraph)
                continue
        if is_near and is_heading and (line.bold or line.size > 1.04 * size or not is_open) and text[0] != "(":
            break
        goes_on = is_open and (text[0].islower() or (line.page > last.page and _is_prose(text)))
        wraps = is_open and follows(line, last, 1.5) and not _END.match(text)  # a formula can mislead about the size
        belongs = wraps or ((is_alike or paragraph is prose) and (is_near or goes_on))
        if belongs and not _NOTICE.match(text) and not text.startswith("(Continued"):
            taken.append(paragraph)
    abstract = _TAIL.sub("", joiner.join([paragraph.text for paragraph in taken]))
    return abstract[:_LONGEST] if len(abstract) > 30 else ""
