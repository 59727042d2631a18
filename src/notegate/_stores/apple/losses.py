"""What rewriting a note's body would destroy. Scripting has no other way to change a note."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby

from notegate._stores.accepted_losses import kinds_of
from notegate._stores.apple.richtext import HEADINGS, LISTS, OBJECT, Line, Look, attachments_of, text_of, visible
from notegate._stores.apple.script import NoteState

_NOUNS = {"file": "attachment"}
_HEADINGS, _DASHES, _INDENTS = "heading styles", "dashes of lists", "indentation"
_UNSEEN = "block quotes and highlighting (if any)"


def loss_of(note: NoteState, shown: list[Line], stored: list[Line] | None, written_links: int | None) -> str:
    """Such as "checklist, 2 tags", or "" if nothing is lost.

    `shown` is the body as scripting shows it. `stored` is the database's copy, if that is up to date.
    `written_links` counts the links of a body that Notegate wrote and nobody has touched since.
    """
    objects = attachments_of(shown if stored is None else stored)
    counts = Counter(_NOUNS.get(found.kind, found.kind) for found in objects)
    lines = [line for line in (shown if stored is None else stored) if line.text.strip()]
    present = {}
    if written_links is None:
        # The first line stays the title whatever its style.
        below_title = lines[1:] if lines and lines[0].style == "title" else lines
        present[_HEADINGS] = any(line.style in HEADINGS for line in below_title)
        present[_DASHES] = any(line.style == "dash" for line in lines)
    if stored is not None:
        present["checklist"] = any(line.style == "checklist" for line in stored)
        present["block quote"] = any(line.quote for line in stored)
        present["highlighting"] = bool(_stretches(stored, lambda look: look.highlight))
        present[_INDENTS] = any(line.indent and line.style not in LISTS for line in lines)
        counts["link"] += labelled_links(stored)
    elif written_links is not None:
        counts["link"] += written_links
    else:
        present["list (which may be a checklist)"] = any(line.style in LISTS for line in shown)
        underlined = _stretches(shown, lambda look: look.underline and not look.link)
        present["underlined text (which may be a link)"] = bool(underlined)
        present[_UNSEEN] = True
    counts["attachment"] += max((note.attachments or 0) - len(objects), 0)
    present["tags or attachments"] = note.text.count(OBJECT) > max(len(objects), note.attachments or 0)
    present["attachments (if any: Notes could not count them)"] = note.attachments is None
    present["text that scripting does not show"] = visible(text_of(shown)) != visible(note.text)
    counted = [noun if count == 1 else f"{count} {noun}s" for noun, count in counts.items() if count]
    return ", ".join([*counted, *(words for words, is_present in present.items() if is_present)])


def content_in(loss: str) -> str:
    """The part of a loss that is more than a look, and so rules out an undo."""
    looks = (_HEADINGS, _DASHES, _INDENTS, _UNSEEN)
    return ", ".join(words for kind, words in kinds_of(loss).items() if kind not in looks)


def labelled_links(lines: list[Line]) -> int:
    """A link whose text is its address survives as that text."""
    links = _stretches(lines, lambda look: look.link)
    return sum(_bare(text) != _bare(str(address)) for address, text in links)


def _bare(address: str) -> str:
    return address.strip().removeprefix("mailto:").removeprefix("https://").removeprefix("http://").rstrip("/")


def _stretches(lines: list[Line], quality: Callable[[Look], object]) -> list[tuple[object, str]]:
    groups = (group for line in lines for group in groupby(line.spans, lambda span: quality(span.look)))
    return [(value, "".join(span.text for span in spans)) for value, spans in groups if value]
