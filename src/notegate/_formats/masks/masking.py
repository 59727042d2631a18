"""Putting placeholders in the place of a text's masks, and the passages back into a text that an agent has written."""

import os
import re
from bisect import bisect_left, bisect_right
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from msgspec import Struct, structs

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError
from notegate._base.names import fold
from notegate._base.recent_texts import for_recent_texts
from notegate._formats.markdown.canvas import is_canvas, texts_in
from notegate._formats.markdown.edits import Append, Edit, SetTask, apply_edit
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.splicing import splice
from notegate._formats.masks import markers
from notegate._formats.masks.stand_ins import STAND_INS
from notegate._formats.media import image_type, is_media, is_pdf, is_valid_utf8

Form = Literal["markdown", "canvas", "lines", "binary"]  # in Apple Notes, each line is a paragraph
OPENING = "((masked-"
PLACEHOLDER = re.compile(rb"\(\(masked-[a-z]{1,12}-\d{1,9}-[0-9a-f]{4}\)\)")
DROPS = "it would remove a masked passage"
HIDES = "it would mask text from every agent"
_LINK_TARGET = re.compile(rb"\[\[[^\[\]\r\n]*+\]\]|\]\((?:[^()\r\n]|\([^()\r\n]*+\))*+\)|\]: .*")
_QUERY = re.compile(
    rb"(?sm)^[ \t>]*+(`{3}|~{3})[`~ \t]*+(?:dataview|tasks|query|base)\b.*?^[ \t>]*+\1|`=[^\r\n]*`"
    rb"""|\s(?:src|href|poster)=(?:"[^"<>]*+"|'[^'<>]*+'|[^\s<>]++)"""
)
_WORD = re.compile(rb"[\w\x80-\xff]+")
SECRETS = frozenset(STAND_INS)
_REACH = 400  # bytes of a line that can decide whether a value in it is a secret
_MOST_KNOWN = 10_000
_SEALABLE = re.compile(rb"(?i)(</?private>)|\S(?:(?!</?private>)[^\r\n])*+")  # markers stay, to keep a pair together
_SEAL = b"sealed" + os.urandom(8).hex().encode()
_SEALED_LINE = re.compile(_SEAL + rb"([0-9a-f]+)_")


class Mask(NamedTuple):
    start: int
    end: int
    kind: str  # `private`, `comment`, a kind of secret, or `text` for what only looks like a placeholder


class Passage(NamedTuple):
    text: bytes
    kind: str


class Restored(NamedTuple):
    data: bytes
    questions: list[str]  # why the owner must be asked


def form_of(path: str, data: bytes) -> Form:
    """Text stays text though it has a stray NUL, or begins as a picture does."""
    looks_binary = path[-3:].lower() != ".md" and (b"\0" in data or is_pdf(data) or image_type(data))
    if looks_binary and (is_media(path) or not is_valid_utf8(data)):
        return "binary"
    return "canvas" if is_canvas(path) else "markdown"


def release_key(name: str, passage: bytes) -> str:
    return content_hash(name.encode() + b"\n" + passage)[:16]


class Masking(Struct, frozen=True, dict=True):
    """A project's settings for masks. `name` is always the id of the note or file."""

    tag: str = ""
    secrets: bool = False
    comments: bool = False
    released: frozenset[str] = frozenset()
    is_on: bool = True  # it is off for the owner

    @classmethod
    def of(cls, settings: Any) -> "Masking":
        tag = fold(settings.private_tag or "").strip("#/ ")
        return cls(tag, settings.mask_secrets, settings.mask_comments, frozenset(settings.released_masks))

    @cached_property
    def version(self) -> str:
        return content_hash(repr((self.tag, self.secrets, self.comments, sorted(self.released))).encode())[:8]

    @cached_property
    def of_markers(self) -> "Masking":
        return structs.replace(self, secrets=False)

    def apply(self, data: bytes, name: str, form: Form = "markdown") -> "Masked":
        return Masked(self, data, name, form, self.masks(data, name, form))

    def remembered(self, data: bytes, name: str, form: Form) -> list[Mask]:
        """One write asks for the masks of each text several times. Only their places are kept."""
        if (masks := self._known.get(key := (name, form, content_hash(data)))) is None:
            if len(self._known) > _MOST_KNOWN:
                self._known.clear()
            masks = self._known[key] = self.masks(data, name, form)
        return masks

    @cached_property
    def _known(self) -> dict[tuple[str, str, str], list[Mask]]:
        return {}

    def masks(self, data: bytes, name: str, form: Form) -> list[Mask]:
        """In order, and apart."""
        if form == "binary" or not self.is_on:
            return []
        if form == "canvas":
            cards = ((self.masks(text, name, "markdown"), in_file) for text, in_file in texts_in(data))
            return [Mask(in_file(start), in_file(end), kind) for masks, in_file in cards for start, end, kind in masks]
        # Each round looks at the text without what is masked already, so a passage has no say in what is outside it.
        lowered, found = data.lower(), list[Mask]()

        def mask(spans: Iterable[tuple[int, int]], kind: str) -> bytes:
            new = joined(Mask(*span, kind) for span in spans)
            found.extend(new)
            return splice(data, [(start, end, b"." * (end - start)) for start, end, _ in new])

        if has_word := b"private" in lowered:  # most notes need no closer look
            data = mask(markers.elements(data), "private")
        if (has_word or b"secret" in lowered) and b"[!" in data:
            data = mask(markers.callouts(Page(data)), "private")
        if self.tag and b"#" + (self.tag.encode() if self.tag.isascii() else b"") in lowered:
            data = mask(_tagged(data, self.tag, by_line=form == "lines"), "private")
        if self.comments:
            data = mask(markers.comments(Page(data)), "comment")
        if OPENING.encode() in data:
            data = mask((match.span() for match in PLACEHOLDER.finditer(data)), "text")
        if self.secrets:
            secrets = _secrets_around(found, data)
            found += (one for one in secrets if release_key(name, data[one.start : one.end]) not in self.released)
        return joined(found)


NO_MASKS = Masking(is_on=False)


@for_recent_texts
def _tagged(data: bytes, tag: str, *, by_line: bool) -> tuple[tuple[int, int], ...]:
    return tuple(markers.tagged(Page(data), tag, by_line=by_line))


def _secrets_around(masks: list[Mask], data: bytes) -> list[Mask]:
    """Each mask counts as one sign, or its length would decide whether a label reaches a value."""
    from notegate._formats.masks.secrets import find_secrets

    if not masks:
        return joined(Mask(*secret) for secret in secrets) if (secrets := find_secrets(data)) else []
    masks = joined(masks)
    left_out = [0, *accumulate(end - start - 1 for start, end, _ in masks)]
    places = [mask.start - before for mask, before in zip(masks, left_out, strict=False)]
    return joined(
        Mask(start + left_out[bisect_left(places, start)], end + left_out[bisect_left(places, end)], kind)
        for start, end, kind in find_secrets(splice(data, [(start, end, b".") for start, end, _ in masks]))
    )


def joined(masks: Iterable[Mask]) -> list[Mask]:
    """Masks that overlap become one, of the kind of the first."""
    result: list[Mask] = []
    for mask in sorted(masks, key=lambda mask: mask.start):
        if result and mask.start < result[-1].end:
            result[-1] = result[-1]._replace(end=max(result[-1].end, mask.end))
        else:
            result.append(mask)
    return result


class Masked:
    """One text as agents see it. A placeholder has its kind, its number in the note, and a mark of the note's own."""

    def __init__(self, masking: Masking, data: bytes, name: str, form: Form, masks: list[Mask]) -> None:
        self._masking, self._name, self._form = masking, name, form
        self.data, self.masks = data, masks
        self._ending = b"-%s))" % content_hash(name.encode())[:4].encode() if masks else b""
        passages = (Passage(data[start:end], kind) for start, end, kind in masks)
        self.passages = dict(zip(self._placeholders(masks), passages, strict=True)) if masks else {}
        self.text = splice(data, [(*mask[:2], shown) for mask, shown in zip(masks, self.passages, strict=True)])

    def _placeholders(self, masks: list[Mask]) -> list[bytes]:
        return [f"{OPENING}{mask.kind}-{number}".encode() + self._ending for number, mask in enumerate(masks, 1)]

    @property
    def sealed(self) -> bytes:
        """For merging: each line of a passage is one word, which equals nothing in sight. See `unsealed`."""

        def seal(passage: bytes) -> bytes:
            return _SEALABLE.sub(lambda line: line[1] or _SEAL + line[0].hex().encode() + b"_", passage)

        return splice(self.data, [(start, end, seal(self.data[start:end])) for start, end, _ in self.masks])

    @cached_property
    def revision(self) -> str:
        """Without the note's mark, since Apple Notes gives a new note its id only afterwards."""
        return content_hash(self.text.replace(self._ending, b"))") if self.masks else self.text)

    @cached_property
    def contents(self) -> list[bytes]:
        return [passage.text for passage in self.passages.values()]

    def holding(self, contents: list[bytes]) -> bytes:
        """The true text with other passages."""
        return splice(self.data, [(*mask[:2], text) for mask, text in zip(self.masks, contents, strict=True)])

    def index_at(self, start: int, end: int) -> int | None:
        """That of a mask which hides some of these bytes, or the one at `start` if there are none."""
        index = bisect_right(self.masks, (max(end, start + 1),)) - 1
        return index if index >= 0 and start < self.masks[index].end else None

    def covers(self, offset: int) -> bool:
        return self.index_at(offset, offset) is not None

    def restored(
        self, written: bytes, carried: Mapping[bytes, Passage] | None = None, masks: list[Mask] | None = None
    ) -> Restored:
        """The true text for one that was written with placeholders. `carried` are those of another note.

        `masks` are those of the result, if they depend on more than its text.
        It goes by places, and never compares what was written with a passage: that would confirm a guess.
        """
        if written == self.text or not self._masking.is_on:
            return Restored(self.data if written == self.text else written, [])
        passages = {**(carried or {}), **self.passages}
        used = Counter(PLACEHOLDER.findall(written))
        if stray := next((name for name, count in used.items() if count > 1 or name not in passages), None):
            fault = "is there more than once" if stray in passages else "does not belong to this note"
            hint = "A placeholder stands once, in its own note, as you last read it. For its value, ask the owner."
            raise NotegateError("bad_argument", f"The placeholder {stray.decode()} {fault}.", hint)
        self._require_like_places(written, passages)
        data, places = _filled(written, {name: passage.text for name, passage in passages.items()})
        masks = self._masking.remembered(data, self._name, self._form) if masks is None else masks
        for name, (start, end) in places.items():
            index = bisect_right(masks, (start + 1,)) - 1
            if index < 0 or masks[index].end < end:
                raise _uncovered(name)
        spans = set(places.values())
        others = [mask for mask in masks if mask[:2] not in spans]
        words = set(_WORD.findall(self.text)) if others else set()
        own = splice(data, [(start, end, b" " * (end - start)) for start, end in spans]) if others else b""
        # A new secret or comment of the agent's own takes nothing out of sight.
        hides = any(m.kind == "private" or words.issuperset(_WORD.findall(own[m.start : m.end])) for m in others)
        questions = [why for why, is_so in ((DROPS, self.passages.keys() - used), (HIDES, hides)) if is_so]
        return Restored(data, questions)

    def shifts(self, written: bytes, data: bytes, masks: list[Mask] | None = None) -> bool:
        """Whether masks were added, dropped or reordered, so that placeholders have other numbers from now on."""
        if not self.masks:
            return False
        masks = self._masking.remembered(data, self._name, self._form) if masks is None else masks
        return not list(self.passages) == PLACEHOLDER.findall(written) == self._placeholders(masks)

    def _require_like_places(self, written: bytes, passages: Mapping[bytes, Passage]) -> None:
        """Whether each secret stays masked is tried with stand-ins, so the answer tells nothing of the real one."""
        kinds = {name: passage.kind for name, passage in passages.items()}
        if not (secrets := {name for name in self.passages if kinds[name] in SECRETS}):
            return
        was, now = (_surroundings(text, self._form) for text in (self.text, written))
        secrets &= was.keys() & now.keys()
        # What is far from a value decides only whether plain words count, so two values will do for the whole text.
        trials = [((self.text, written), secrets, self._form, 2)]
        for name in sorted(secrets):
            (old_above, old_line), (above, line) = was[name], now[name]
            if line != old_line or (above != old_above and not _WORD.search(line.replace(name, b""))):
                trials.append(((old_above + old_line, above + line), {name}, "markdown", len(STAND_INS[kinds[name]])))
        for (old, new), names, form, rounds in trials:
            for number in range(rounds):
                doubtful = names - self._held(new, form, passages, number)
                if lost := doubtful and doubtful & self._held(old, form, passages, number):
                    raise _uncovered(min(lost))

    def _held(self, text: bytes, form: Form, passages: Mapping[bytes, Passage], number: int) -> set[bytes]:
        """The placeholders that are masked exactly, as their kind, when each secret is its stand-in of that number."""
        values = {name: passages[name].text for name in PLACEHOLDER.findall(text)}
        for name in values:
            if stand_ins := STAND_INS.get(passages[name].kind):
                values[name] = stand_ins[number % len(stand_ins)].encode()
        data, places = _filled(text, values)
        masks = set(self._masking.masks(data, self._name, form))
        return {name for name, place in places.items() if (*place, passages[name].kind) in masks}

    def edited(self, edit: Edit) -> tuple[Restored, bool]:
        """Also whether it `shifts` masks."""
        written, again = apply_edit(self.text, edit), dict[bytes, Passage]()
        if isinstance(edit, SetTask):  # the next copy of a repeating task has its passages too, with their markers
            for name in [name for name, count in Counter(PLACEHOLDER.findall(written)).items() if count == 2]:
                again[twin := name.replace(b"-", b"-next", 1)] = self.passages[name]
                written = written.replace(name, twin, 1)
        result = self.restored(written, again)
        if isinstance(edit, Append) and HIDES in result.questions:  # it may only have run on from a masked paragraph
            gapped = f"{edit.body.rstrip()}\n\n" if edit.position == "start" else f"\n{edit.body}"
            apart = self.restored(apply_edit(self.text, structs.replace(edit, body=gapped)))
            result = result if apart.questions else apart
        return result, self.shifts(written, result.data)


def _surroundings(text: bytes, form: Form) -> dict[bytes, tuple[bytes, bytes]]:
    """For each placeholder, what is above it (the head of its block, and three lines with text) and its line."""
    lines = (b"\n\n".join(card for card, _ in texts_in(text)) if form == "canvas" else text).splitlines()
    found, first, near = dict[bytes, tuple[bytes, bytes]](), 0, deque[int](maxlen=3)
    for number, line in enumerate(lines):
        if not line.strip():
            first = number + 1
            continue
        if OPENING.encode() in line:
            kept = [*sorted({n for n in (first, first + 1, *near) if n < number}), number]
            rows = [b"\n" * (n > 0 and not lines[n - 1].strip()) + lines[n][:_REACH] * (n < number) for n in kept]
            above = b"\n".join(rows).lstrip(b"\n")
            for name in PLACEHOLDER.finditer(line):
                found[name[0]] = above, line[max(name.start() - _REACH, 0) : name.end() + _REACH]
        near.append(number)
    return found


def _filled(text: bytes, values: Mapping[bytes, bytes]) -> tuple[bytes, dict[bytes, tuple[int, int]]]:
    """The text with these values for its placeholders, and where each then stands."""
    places, shift = {}, 0
    for found in PLACEHOLDER.finditer(text):
        places[found[0]] = (found.start() + shift, found.start() + shift + len(values[found[0]]))
        shift += len(values[found[0]]) - len(found[0])
    return PLACEHOLDER.sub(lambda found: values[found[0]], text), places


def _uncovered(name: bytes) -> NotegateError:
    hint = "Leave it after its label or on its own line, as you read it, and outside code."
    return NotegateError("rejected", f"After this change, {name.decode()} would not be masked any more.", hint)


def unsealed(text: bytes) -> bytes:
    return _SEALED_LINE.sub(lambda found: bytes.fromhex(found[1].decode()), text)


def blinded(sealed: Iterable[bytes]) -> bytes:
    """The lines of a sealed text, in which all passages are alike."""
    return re.sub(rb"(?i)(?:</?private>|%s[0-9a-f]+_)+" % _SEAL, b"_masked_", b"".join(sealed))


def apart_from_links(passage: bytes) -> bytes:
    """Without the links, queries and HTML addresses in it, which a rename may rewrite."""
    unescaped = passage.replace(rb"\n", b"\n").replace(rb"\"", b'"')  # as a canvas has line ends and quotes
    return _LINK_TARGET.sub(b"", _QUERY.sub(b"``", unescaped))


def questions_about(pairs: list[list[Masked]], *, is_reviewed: bool) -> list[str]:
    """Of texts before and after a change that Notegate itself has worked out, such as a rename or an undo.

    Raises if something that was masked would be in sight. A repaired link or query in a passage is no change.
    What the owner has reviewed may replace a passage by new text, which can have some of its words by chance.
    """
    sides = [[pair[side] for pair in pairs] for side in (0, 1)]
    old, new = (without_links(passage for text in side for passage in text.passages.values()) for side in sides)
    if old == new:
        return []
    hidden, shown = _words(old.elements()), _words(text.text for text in sides[0])
    will_hide, will_show = _words(new.elements()), _words(text.text for text in sides[1])
    lost = hidden - will_hide
    del lost[b"private"]
    if 2 * (lost & (will_show - shown)).total() >= (max(lost.total(), 1) if is_reviewed else 1):
        raise NotegateError("rejected", "This change would uncover masked text.", "Ask the owner to make it.")
    found = ((DROPS, lost), (HIDES, (will_hide - hidden) & (shown - will_show)))
    return [why for why, words in found if words]


def without_links(passages: Iterable[Passage]) -> Counter[bytes]:
    return Counter(apart_from_links(passage.text) for passage in passages)


def _words(texts: Iterable[bytes]) -> Counter[bytes]:
    return Counter(word for text in texts for word in _WORD.findall(PLACEHOLDER.sub(b" ", text)))
