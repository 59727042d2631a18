"""What each writing system needs before its words can be compared. It goes by the letters, so no setting is needed."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from notegate._base.names import normalized

CJK = "\u1100-\u11ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
STEMMED_BY_SCRIPT = ("arabic", "greek", "russian", "tamil")
_UNSPACED = (
    "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1050-\u108f\u1780-\u17d3"  # Thai, Lao, Burmese, Khmer
)
_LETTER = r"[^\x00-\x7f\u2010-\u205f\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]"
_OUTSIDE_ASCII = re.compile(f"{_LETTER}{_LETTER}*")  # found three times sooner than with `+`
_WITH_THE_REST = re.compile(f"{_LETTER}(?:{_LETTER}|[a-z])*")
_SCRIPT = re.compile(
    f"(?P<cjk>[{CJK}]+)|(?P<unspaced>[{_UNSPACED}]+)|(?P<russian>[\u0400-\u052f]+)|(?P<greek>[α-ω]+)"
    "|(?P<arabic>[\u0621-\u064a\u066e-\u06d3]+)|(?P<tamil>[\u0b80-\u0bff]+)|(?P<indic>[\u0900-\u0963\u0971-\u0df3]+)"
)
# Accents, vowel points, and what only joins, stretches or steers letters.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed"
    "\u093c\u09bc\u0a3c\xad\u200b-\u200f\u2060\ufeff\ufe00-\ufe0f]"
)
_ACCENTED = re.compile("[\xc0-\u024f\u0370-\u03ff\u1e00-\u1fff]+")
# Letters that people type for one another.
_ALIKE = str.maketrans("ёѐѝґςأإآٱىیېےئؤکةۀہھךםןףץँॉऑʼ", "ееигσاااايييييوكههههכמנפצंाआ'")
_NASAL = re.compile("[ङञणनम]्(?=[क-घच-झट-ढत-धप-भ])")  # हिन्दी is also written हिंदी
_HINDI_PLURAL = re.compile("(?:(?<=[िु])य?|(?<=ा))(?:[एओ]ं|(?<=य)[ाो]ं)$")  # those with a letter: नदियों, माताएं
# Larkey, Ballesteros and Connell's "light10", which finds more than a full stemmer does.
_ARABIC = re.compile("(?:و(?=...))?(?:(?:[بكف]?ال|لل)(?=..))?(..+?)ي?ه?(?:يه)?(?:ين)?(?:ون)?(?:ات)?(?:ان)?(?:ها)?")
_STAND_INS = 0xA000  # Yi syllables


def _analyzer(step: Filter) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(step).build()


_ascii = _analyzer(Filter.ascii_fold()).analyze
_words = TextAnalyzerBuilder(Tokenizer.simple()).build().analyze
_STEMMERS = {language: _analyzer(Filter.stemmer(language)).analyze for language in ("greek", "russian", "tamil")}


def _remembering_words(change: Callable[[str], str]) -> Callable[[str], str]:
    """Words recur, but in a script without spaces a run of letters can be a whole paragraph."""
    remembered = lru_cache(2**15)(change)
    return lambda run: remembered(run) if len(run) < 32 else change(run)


def has_other_letters(text: str) -> bool:
    return not text.isascii() and _OUTSIDE_ASCII.search(text) is not None


def as_tokens(text: str) -> str:
    """Text in which a plain word tokenizer finds what should be compared."""
    return text if text.isascii() else _with_runs_changed(text, _OUTSIDE_ASCII, _as_tokens)


def folded_in_place(text: str) -> str:
    """In lower case and folded, with every word still where it was."""
    lowered = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    return _with_runs_changed(lowered, _WITH_THE_REST, _in_place)


def _with_runs_changed(text: str, runs: re.Pattern[str], change: Callable[[str], str]) -> str:
    """Python knows whether a line is all ASCII without looking at it."""
    lines = [text] if text.isascii() else text.split("\n")
    return "\n".join([line if line.isascii() else runs.sub(lambda run: change(run[0]), line) for line in lines])


def with_marks(token: str) -> str:
    """A token as it is spelt in folded text."""
    return token.translate(_marks())


@_remembering_words
def _in_place(run: str) -> str:
    return folded(run)[: len(run)].ljust(len(run))


def folded(text: str) -> str:
    """One spelling for all that people take to be the same."""
    text = normalized("NFKC", text.replace("™", " ")).lower()
    text = text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")  # NFKC splits this vowel in two
    text = _ACCENTED.sub(lambda run: "".join(_ascii(normalized("NFD", run[0]))), text)
    text = _NASAL.sub("ं", _OPTIONAL.sub("", text).translate(_ALIKE))
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)


@_remembering_words
def _as_tokens(run: str) -> str:
    return _SCRIPT.sub(_in_its_script, folded(run)).translate(_stand_ins())


def _in_its_script(found: re.Match[str]) -> str:
    run, script = found[0], found.lastgroup
    if script == "cjk":
        return f" {' '.join(run)} "
    if script == "unspaced":  # no word ends are marked, so every three characters in a row stand in for a word
        return f" {' '.join(run[at : at + 3] for at in range(max(len(run) - 2, 1)))} "
    if script == "arabic":
        return f" {light[1] if (light := _ARABIC.fullmatch(run)) else run} "
    if script == "indic":  # most endings are vowel signs
        stem = _HINDI_PLURAL.sub("", run)
        while stem and not stem[-1].isalpha():
            stem = stem[:-1]
        return stem if sum(map(str.isalpha, stem)) > 1 else run
    return "".join(_STEMMERS[script or ""](run)) or run


@cache
def _stand_ins() -> dict[int, int]:
    """tantivy cuts a word at a virama or a tone mark, so a letter takes the place of each."""
    marks = (code for code in range(0x700, 0x1B80) if unicodedata.category(chr(code))[0] == "M")
    return {mark: _STAND_INS + n for n, mark in enumerate(mark for mark in marks if not _words(chr(mark)))}


@cache
def _marks() -> dict[int, int]:
    return {letter: mark for mark, letter in _stand_ins().items()}
