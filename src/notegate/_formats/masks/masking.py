"""Putting placeholders in the place of a text's masks, and the passages back into a text that an agent has written."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

from msgspec import Struct, structs

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError
from notegate._base.names import fold
from notegate._formats.markdown.canvas import is_canvas, texts_in
from notegate._formats.markdown.edits import Append, Edit, SetTask, apply_edit
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.splicing import splice
from notegate._formats.masks import markers
from notegate._formats.media import image_type, is_pdf

Form = Literal["markdown", "canvas", "lines", "binary"]  # in Apple Notes, each line is a paragraph
OPENING = "((masked-"
PLACEHOLDER = re.compile(rb"\(\(masked-[a-z]{1,12}-\d{1,9}-[0-9a-f]{4}\)\)")
DROPS = "it would remove a masked passage"
HIDES = "it would mask text from every agent"
_LINK_TARGET = re.compile(rb"\[\[[^\[\]\r\n]*+\]\]|\]\((?:[^()\r\n]|\([^()\r\n]*+\))*+\)|\]: .*")
_WORD = re.compile(rb"[\w\x80-\xff]+")
# Made-up values for each kind of secret: one that is masked only after a clear label, and one that looks like a secret.
_STAND_INS = {
    "password": (b"plainword", b"Xk39vq2Lm7"),
    "pin": (b"4821",) * 2,
    "key": (b"a1b2c3d4e5f6a7b8c9d0",) * 2,
    "phrase": (b" ".join([b"zoo"] * 12),) * 2,
    "token": (b"hf_" + b"a1b2" * 8,) * 2,
    "card": (b"4" + b"1" * 15,) * 2,
}
SECRETS = frozenset(_STAND_INS)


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
    if path[-3:].lower() != ".md" and (b"\0" in data or is_pdf(data) or image_type(data)):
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

    def apply(self, data: bytes, name: str, form: Form = "markdown") -> "Masked":
        return Masked(self, data, name, form, self.masks(data, name, form))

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
            data = mask(markers.tagged(Page(data), self.tag, by_line=form == "lines"), "private")
        if self.comments:
            data = mask(markers.comments(Page(data)), "comment")
        if OPENING.encode() in data:
            data = mask((match.span() for match in PLACEHOLDER.finditer(data)), "text")
        if self.secrets:
            from notegate._formats.masks.secrets import find_secrets

            secrets = joined(Mask(*secret) for secret in find_secrets(data))
            found += (one for one in secrets if release_key(name, data[one.start : one.end]) not in self.released)
        return joined(found)


NO_MASKS = Masking(is_on=False)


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
        self.passages = {
            f"{OPENING}{kind}-{number}".encode() + self._ending: Passage(data[start:end], kind)
            for number, (start, end, kind) in enumerate(masks, 1)
        }
        self.text = splice(data, [(*mask[:2], shown) for mask, shown in zip(masks, self.passages, strict=True)])

    @cached_property
    def revision(self) -> str:
        """Without the note's mark, since Apple Notes gives a new note its id only afterwards."""
        return content_hash(self.text.replace(self._ending, b"))") if self.masks else self.text)

    def covers(self, offset: int) -> bool:
        index = bisect_right(self.masks, (offset + 1,))
        return index > 0 and offset < self.masks[index - 1].end

    def restored(self, written: bytes, carried: Mapping[bytes, Passage] | None = None) -> Restored:
        """The true text for one that was written with placeholders. `carried` are those of another note.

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
        # Whether a secret stays masked is first tried with made-up values, so the answer tells nothing of the real one.
        for strength in (0, 1) if any(passages[name].kind in SECRETS for name in used) else ():
            made_up = {n: _STAND_INS[p.kind][strength] if p.kind in SECRETS else p.text for n, p in passages.items()}
            was, now = (self._held(text, made_up, exactly=True)[1] for text in (self.text, written))
            _require_masked(name for name in used if name in was - now and passages[name].kind in SECRETS)
        data, held, others = self._held(written, {name: passage.text for name, passage in passages.items()})
        _require_masked(name for name in used if name not in held)
        words = set(_WORD.findall(self.text)) if others else set()
        # A new secret or comment of the agent's own takes nothing out of sight.
        hides = any(m.kind == "private" or words.issuperset(_WORD.findall(data[m.start : m.end])) for m in others)
        return Restored(data, [why for why, is_so in ((DROPS, self.passages.keys() - used), (HIDES, hides)) if is_so])

    def edited(self, edit: Edit) -> tuple[Restored, bool]:
        """Also whether the placeholders that were written have other numbers from now on."""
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
        if not self.masks:
            return result, False
        names = list(self._masking.apply(result.data, self._name, self._form).passages)
        return result, PLACEHOLDER.findall(written) != names

    def _held(
        self, text: bytes, values: dict[bytes, bytes], *, exactly: bool = False
    ) -> tuple[bytes, set[bytes], list[Mask]]:
        """The text with these values, the placeholders that are masked in it, and the masks that are new or larger."""
        places, shift = {}, 0
        for found in PLACEHOLDER.finditer(text):
            places[found[0]] = (found.start() + shift, found.start() + shift + len(values[found[0]]))
            shift += len(values[found[0]]) - len(found[0])
        data = PLACEHOLDER.sub(lambda found: values[found[0]], text)
        masks, spans, held = self._masking.masks(data, self._name, self._form), set(places.values()), set()
        for name, (start, end) in places.items():
            index = bisect_right(masks, (start + 1,)) - 1
            if index >= 0 and (masks[index][:2] == (start, end) or (masks[index].end >= end and not exactly)):
                held.add(name)
        return data, held, [mask for mask in masks if mask[:2] not in spans]


def _require_masked(exposed: Iterable[bytes]) -> None:
    if name := next(iter(exposed), None):
        hint = "Leave it after its label or on its own line, as you read it, and outside code."
        raise NotegateError("rejected", f"After this change, {name.decode()} would not be masked any more.", hint)


def questions_about(pairs: list[list[Masked]], *, is_reviewed: bool) -> list[str]:
    """Of texts before and after a change that Notegate itself has worked out, such as a rename or an undo.

    Raises if something that was masked would be in sight. The repair of a link in a passage counts as no change.
    What the owner has reviewed may replace a passage by new text, which can have some of its words by chance.
    """
    sides = [[pair[side] for pair in pairs] for side in (0, 1)]
    old, new = (
        Counter(_LINK_TARGET.sub(b"", passage.text) for text in side for passage in text.passages.values())
        for side in sides
    )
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


def _words(texts: Iterable[bytes]) -> Counter[bytes]:
    return Counter(word for text in texts for word in _WORD.findall(PLACEHOLDER.sub(b" ", text)))
