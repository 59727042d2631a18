"""The parts of a source that a search treats apart from its text."""

from notegate._stores.sources.records import Citation, Source

REMARKS = ("annotation", "note", "comment", "review")  # fields of a bibliography entry
_OPENING = 40  # characters by which an entry of a reference list is found in the text
_GAP = 600  # what lies between two entries this close is a page's header, or an entry that was not found


def annotations_of(source: Source) -> list[tuple[str, str]]:
    fields = source.known.fields
    anchors = [(str(a.page), " — ".join(filter(None, (a.note, a.quote)))) for a in source.anchors]
    return [pair for pair in (*anchors, *(("", fields.get(name, "")) for name in REMARKS)) if pair[1]]


def reference_spans(text: str, citations: list[Citation]) -> list[tuple[int, int]]:
    flat = text.replace("\n", " ")
    found = ((flat.rfind(citation.text[:_OPENING]), len(citation.text)) for citation in citations)
    spans: list[tuple[int, int]] = []
    for start, length in sorted(pair for pair in found if pair[0] >= 0):
        end = flat.find(" ", start + length) % (len(flat) + 1)  # the end of the text if there is no space
        if spans and start < spans[-1][1] + _GAP:
            start, earlier_end = spans.pop()
            end = max(end, earlier_end)
        spans.append((start, end))
    return spans
