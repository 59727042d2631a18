"""Recognising a private file under another name."""

import os
import re
import sys
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, fold, join, leaf, lineage, parent
from notegate._formats.periods import USUAL_FORMATS
from notegate._stores.vault.identity import Record, lines_of
from notegate._stores.vault.scan import is_note
from notegate._stores.vault.settings import ObsidianSettings

_CONFLICT_WORDS = ("confli", "konfli", "name clash", "конфликт", "競合", "冲突", "衝突", "충돌")
_BACKUP_ENDINGS = (".md~", ".md.")  # editors and merge tools leave `Diary.md~` and `Diary.md.orig`
_SUFFIX_START = re.compile(r" ?[(\[（]|[._-]")
_HAS_DETAILS = re.compile(r"[\d(\[（]|^\.")
# iCloud and Finder, Google Drive, Windows Explorer, git's merge tools, and OneDrive, which adds the computer's name.
_COPY_SUFFIX = re.compile(
    r"(?: [2-9]| ?\(\d{1,2}\)| copy(?: \d+)?| - Copy| \(copy\)|_(?:LOCAL|REMOTE|BASE|BACKUP)_\d+){1,3}"
    r"|-[A-Z][A-Z\d]+-[A-Z\d-]+|-.*(?:Mac|\b(?:PC|LAPTOP|DESKTOP)\b).*"
)
_FS_IOC_GETVERSION = 0x80087601
_TEMPLATE_FOLDER = re.compile(r"[\W\d_]*(?:\w+ )?(?:templates?|templater|vorlagen|modèles|plantillas|шаблоны|模板)\W*")
_OUTLINE = re.compile(rb"#+ |\[.\]|\W*$")  # a heading, a task or a rule
_PROPERTY = re.compile(rb"[\w-]+::?(?: |$)")
_PROMPT = re.compile(rb"(?:[?:]|\xef\xbc[\x9a\x9f])[*_]*$")  # `What went well?`, also with a full-width mark
# What a template fills in by itself. An answer that it asks the owner for may be a secret.
_VARIABLE = re.compile(
    rb"(?i)\{\{\s*(?:date|time|title|yesterday|tomorrow|\w+day)\b[^{}]*\}\}"
    rb"|<%[-_+\s]*(?:tp\.date\.|tp\.file\.(?:title|\w+_date)|moment\()[^%]*%>"
)
_ANY_VARIABLE = re.compile(rb"\{\{[^{}]*\}\}|<%[^%]*%>")
_ONLY_A_DATE = rb"[ -/:-@\[\]]*\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d)?[ -/:-@\[\]]*"
_TELLING_BYTES = 30  # two notes rarely share this much text by chance
_FORM_LINE_BYTES = 6  # what a short heading, task or property counts for
_EVERYDAY_NOTES = 3  # in this many private notes, a heading, task, prompt or short property is part of their form
_WORD = re.compile(r"[^\W\d_\u3040-\u9fff]+|[\u3040-\u9fff]")  # in Chinese and Japanese, a character
_PHRASE_WORDS = 4
_TELLING_PHRASES = 4
_NEIGHBOURS_READ = 200


def may_be_conflict_copies(paths: list[str]) -> list[str]:
    everything = "\0".join(paths).lower()  # one search is much quicker than thousands
    words = [word for word in _CONFLICT_WORDS if word in everything]
    words += [ending for ending in _BACKUP_ENDINGS if ending in everything]
    return sorted({path for word in words for path in paths if word in path.lower()})


def conflict_originals(path: str) -> Iterator[str]:
    """The paths of which a sync client may have made this conflict copy. Each client has its own suffix."""
    name = leaf(path)
    if not is_note(name) and (ends := [end for ending in _BACKUP_ENDINGS if (end := name.lower().find(ending)) > 0]):
        yield join(parent(path), name[: min(ends) + len(".md")])
    for start in _SUFFIX_START.finditer(name, 1):
        suffix = name[start.start() :]
        if any(word in suffix.lower() for word in _CONFLICT_WORDS) and _HAS_DETAILS.search(suffix):
            for extension in dict.fromkeys([os.path.splitext(suffix)[1], ""]):
                yield join(parent(path), name[: start.start()] + extension)


def numbered_originals(path: str) -> list[str]:
    """`Diary.md` for `Diary 2.md`. People choose such names too, so this says less than a conflict's name does."""
    stem, extension = os.path.splitext(leaf(path))
    ends = (end for end in range(1, len(stem)) if _COPY_SUFFIX.fullmatch(stem, end))
    return [join(parent(path), stem[:end] + extension) for end in ends]


def folder_identity(path: Path) -> int:
    """The same after a rename, and another for a new folder. 0 if the disk does not tell."""
    with suppress(OSError):
        inode = os.stat(path).st_ino % 2**63
        return inode and hash((inode, _generation(path))) % 2**63
    return 0


def _generation(path: Path) -> int:
    """Linux gives the inode of a deleted folder to the next one that is made, but counts how often it has."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            try:
                return int.from_bytes(fcntl.ioctl(descriptor, _FS_IOC_GETVERSION, bytes(8)), "little")
            finally:
                os.close(descriptor)
    return 0


class Templates:
    """Notes that are made from a template have its lines, and are no copies even if it is private."""

    def __init__(self, root: Path) -> None:
        settings, self._named = ObsidianSettings(root), set[str]()
        with suppress(NotegateError):
            templater = settings.read("plugins/templater-obsidian/data.json").get("templates_folder")
            periodic = (settings.periodic_notes(kind).template for kind in USUAL_FORMATS)
            places = (settings.templates().folder, *periodic, templater)
            self._named = {fold(place).strip("/").removesuffix(".md") for place in places if isinstance(place, str)}
        self._named -= {"", ROOT}
        self._are_in = cache(self._is_their_folder)

    def include(self, path: str) -> bool:
        return self._are_in(parent(path)) or (bool(self._named) and fold(path).removesuffix(".md") in self._named)

    def _is_their_folder(self, folder: str) -> bool:
        return any(above in self._named or _TEMPLATE_FOLDER.fullmatch(leaf(above)) for above in lineage(fold(folder)))


PhraseCache = dict[str, tuple[int, "array[int]"]]  # by a note's id: a hash of its own lines, and those of their phrases


class PrivateTexts:
    """Finds the private note that a text was copied from. Lines that a visible note or a template has, say nothing."""

    def __init__(
        self,
        private: list[Record],
        common: Callable[[], list[Record]],
        read: Callable[[str], bytes | None],
        is_template: Callable[[str], bool],
        held: Container[str],
        phrases: PhraseCache,
    ) -> None:
        """`held` are the ids of notes that are private as copies of others, or since they were moved."""
        self._held = held
        self._known_phrases = phrases
        self._private = private
        self._common = cache(common)
        self._read = read
        self._is_template = cache(is_template)
        self._usual: dict[str, set[int]] = {}
        self._private_lines = _lines(*private)

    @cached_property
    def _common_lines(self) -> set[int]:
        return _lines(*self._common()) | {zlib.crc32(line) for line in (b"---", b"tags:")}

    @cached_property
    def _having(self) -> dict[int, list[Record]]:
        having = defaultdict(list)
        for record in self._private:
            for line in self.own_lines(record):
                having[line].append(record)
        return having

    def own_lines(self, record: Record) -> set[int]:
        return _lines(record) - self._common_lines

    def source_of(self, file: Record, earlier: Record | None = None) -> Record | None:
        """`earlier` is the same note before this change."""
        gained = _lines(file) - _lines(earlier) if earlier else _lines(file)
        if not self._private_lines.isdisjoint(gained) and (source := self._by_lines(file, gained, earlier)):
            return source
        # A line that is edited is gained anew each time, with phrases that were shared all along.
        only_grew = earlier is None or _lines(earlier) <= _lines(file)
        is_worth_reading = self._private and only_grew and not file.private and 2 * len(gained) > len(_lines(file))
        return self._by_phrases(file, gained - self._common_lines) if is_worth_reading else None

    def _by_phrases(self, file: Record, gained: set[int]) -> Record | None:
        """For a copy in which the lines were wrapped anew, formatted, or reworded here and there."""
        phrases = _phrases(self._words(file, gained))
        if len(phrases) < _PHRASE_WORDS * _TELLING_PHRASES or len(phrases & self._all_phrases) < _TELLING_PHRASES:
            return None
        shared: dict[Record, set[int]] = defaultdict(set)
        for phrase in phrases:
            for record in self._private_phrases.get(phrase, ()):
                shared[record].add(phrase)
        for source in sorted(shared, key=lambda record: (-len(shared[record]), record.path)):
            if len(shared[source]) < _TELLING_PHRASES:
                break
            own = len(self._words(source, self.own_lines(source)))
            least = max(_TELLING_PHRASES, min(own, len(phrases)) / _PHRASE_WORDS / 3)
            if len(shared[source]) >= least and len(shared[source] - self._usual_phrases(parent(file.path))) >= least:
                return source
        return None

    def _own_phrases(self, record: Record) -> "array[int]":
        """Reading every private note for each new one would take long."""
        lines = self.own_lines(record)
        key, known = hash(frozenset(lines)), self._known_phrases.get(record.id)
        if known and known[0] == key:
            return known[1]
        texts = self._texts(record) if lines else {}
        phrases = array("q", _phrases(_words_in(texts[line] for line in texts if line in lines), step=_PHRASE_WORDS))
        if lines <= texts.keys():
            self._known_phrases[record.id] = key, phrases
        return phrases

    @cached_property
    def _all_phrases(self) -> set[int]:
        return set().union(*map(self._own_phrases, self._private))

    @cached_property
    def _private_phrases(self) -> dict[int, list[Record]]:
        having: dict[int, list[Record]] = defaultdict(list)
        for record in self._private:
            for phrase in self._own_phrases(record):
                if len(having[phrase]) < _EVERYDAY_NOTES:
                    having[phrase].append(record)
        return having

    def _usual_phrases(self, folder: str) -> set[int]:
        """Those of templates and visible neighbours. A filled-in line is no line of its template, but has its words."""
        if folder not in self._usual:
            nearest = sorted(self._common(), key=lambda r: (not self._is_template(r.path), parent(r.path) != folder))
            texts = (self._words(record, _lines(record)) for record in nearest[:_NEIGHBOURS_READ])
            self._usual[folder] = set().union(*map(_phrases, texts))
        return self._usual[folder]

    def _words(self, note: Record, lines: set[int]) -> list[str]:
        texts = self._texts(note) if lines else {}
        return _words_in(text for line, text in texts.items() if line in lines and not self._is_boilerplate(line, text))

    def _is_boilerplate(self, line: int, text: bytes) -> bool:
        """A template's line as it is filled in, or one of a form that has no template in the vault."""
        is_everyday = line in self._everyday and (_is_form_line(text) or _OUTLINE.match(text) or _PROMPT.search(text))
        return bool(is_everyday or self._filled_line.fullmatch(text))

    @cached_property
    def _everyday(self) -> set[int]:
        sketches = {record.sketch for record in self._private if record.id not in self._held}
        counts = Counter(array("I", b"".join(sketches)))
        return {line for line, count in counts.items() if count >= _EVERYDAY_NOTES}

    @cached_property
    def _filled_line(self) -> re.Pattern[bytes]:
        templates = (record for record in self._common() if self._is_template(record.path))
        texts = {text for record in templates for text in self._texts(record).values() if _ANY_VARIABLE.search(text)}
        filled = (_with_gaps(*pieces) for pieces in map(_VARIABLE.split, texts) if pieces[1:])
        left_empty = (re.escape(_ANY_VARIABLE.sub(b"", text).strip()) for text in texts)
        return re.compile(b"|".join([_ONLY_A_DATE, *filled, *left_empty]))

    def _by_lines(self, file: Record, gained: set[int], earlier: Record | None) -> Record | None:
        gained = gained - self._common_lines
        shared: dict[Record, list[int]] = defaultdict(list)
        for line in gained & self._private_lines:
            for record in self._having[line]:
                shared[record].append(line)
        texts = self._texts(file) if shared else {}
        is_edit = earlier is not None and 2 * len(gained) <= len(_lines(file))
        alike = [r for r, lines in shared.items() if self._is_copy(r, lines, texts, len(gained), is_edit=is_edit)]
        alike += [record for record in shared if _is_duplicate(file, record)]
        ranks = {r: (r.revision == file.revision, leaf(r.path) == leaf(file.path), len(shared[r])) for r in alike}
        return max(ranks, key=ranks.__getitem__, default=None)

    def _texts(self, file: Record) -> dict[int, bytes]:
        return {zlib.crc32(line): line for line in lines_of(self._read(file.path) or b"")}

    def _is_copy(
        self, source: Record, shared: list[int], texts: dict[int, bytes], gained: int, *, is_edit: bool
    ) -> bool:
        """`shared` are the source's own lines among the `gained` ones. An edit keeps most of a note as it was."""
        own = max(len(self.own_lines(source)) - source.is_marked, 1)  # a copy may lack the line with the mark
        if not texts.keys() >= set(shared):  # it cannot be read just now
            return 2 * len(shared) > min(own, gained)
        form = {line for line in shared if self._is_boilerplate(line, texts[line])}
        if not (shared := [line for line in shared if line not in form]):
            return False
        is_new, own, gained = len(texts) == gained, own - len(form), gained - len(form)
        weights = (_FORM_LINE_BYTES if _is_form_line(texts[line]) else len(texts[line]) for line in shared)
        if sum(weights) >= _TELLING_BYTES:
            return 2 * len(shared) >= min(own, gained)
        # A few words tell only if they are all of the source, or all of the note.
        if is_edit and len(shared) == 1:
            return False
        has_words = not all(_OUTLINE.match(texts[line]) for line in shared)
        if len(shared) >= own:
            return has_words or 2 * len(shared) > gained
        return has_words and is_new and 2 * len(shared) > min(own, gained)

    def shares_only_form(self, file: Record, source: Record) -> bool:
        """Whether the two have lines in common, but only short headings, tasks and properties, and common lines."""
        texts, shared = self._texts(file), _lines(file) & _lines(source)
        return bool(shared) and all(
            line in texts and _is_form_line(texts[line]) for line in shared - self._common_lines
        )


def _is_duplicate(file: Record, source: Record) -> bool:
    """The title may be all that a note adds to its template. A date is no such title."""
    title = leaf(source.path).removesuffix(".md")
    return file.revision == source.revision and leaf(file.path).startswith(title) and not re.search(r"\d\d", title)


def _words_in(lines: Iterable[bytes]) -> list[str]:
    return _WORD.findall(fold(b" ".join(lines).decode(errors="replace")))


def _phrases(words: list[str], step: int = 1) -> set[int]:
    return set(map(hash, zip(*(words[place::step] for place in range(_PHRASE_WORDS)), strict=False)))


def _with_gaps(first: bytes, *others: bytes) -> bytes:
    """A pattern for these pieces with a date or a title between them. It never goes back to try another place."""
    *middle, last = (b".{0,40}?" + re.escape(piece) for piece in others)
    # Or else `{{time}}.` would fit any short sentence.
    mostly_fixed = b"" if first.startswith(b"#") else b"(?=.{0,%d}$)" % (3 * len(first + b"".join(others)))
    return mostly_fixed + re.escape(first) + b"".join(b"(?>%b)" % piece for piece in middle) + last


def _is_form_line(text: bytes) -> bool:
    return len(text) < _TELLING_BYTES and bool(_OUTLINE.match(text) or _PROPERTY.match(text))


def _lines(*records: Record) -> set[int]:
    return set(array("I", b"".join([record.sketch for record in records])))
