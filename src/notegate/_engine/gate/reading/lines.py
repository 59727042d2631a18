"""Finding the lines that hold an exact string or fit a regular expression."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, repeat
from typing import Any, NamedTuple

from notegate._base.change import Outdated
from notegate._base.errors import NotegateError
from notegate._base.names import normalized
from notegate._engine.gate.call import Call
from notegate._engine.gate.policy import Action
from notegate._engine.gate.reading.files import Files
from notegate._stores.items import Item, Kind

_PATTERN_SECONDS = 2.0  # for the expression alone, over all the text
_LONGEST_PATTERN = 1000
_MOST_REPEATS = 10_000  # the library unrolls counted repeats when it compiles them
Span = tuple[int, int]
Matcher = Callable[[str], Span | None]


class Line(NamedTuple):
    item: Item
    page: int | None  # of a source
    number: int  # from 1, front matter included; in a source, from the top of its page
    text: str
    match: Span


class Lines:
    def __init__(self, call: Call, query: str, kind: Kind | None, store: str | None, *, is_regex: bool) -> None:
        if "\n" in query or "\r" in query:
            raise NotegateError("bad_argument", "The query has several lines.", "Search for one of them.")
        if call.view.in_trash:
            raise NotegateError("unsupported", "Deleted notes are not searched.", "List that folder with list_notes.")
        self._call = call
        self._spellings = set() if is_regex else {query, normalized("NFC", query), normalized("NFD", query)}
        self._in_text, self._in_line = _regex(query) if is_regex else (_literal(self._spellings),) * 2
        stores, self.needs_approval = call.browse("search", call.stores.of(kind, store), query=query)
        for one in stores:
            call.ask_to_read_all(one)
        enough: tuple[Action, ...] = ("approve", "ask") if call.checkpoint.has_questions else ("approve",)
        found = (call.view.select(one.items.by_place(), "search", *enough, query=query) for one in stores)
        searched = [item for items in found for item in items if not item.trashed]
        self.items = [item for item in searched if call.may_read(item) and not item.unreadable]
        if len(self.items) < len(searched):
            unapproved = {e.store for e in searched if not call.may_read(e) and call.view.verdict("read", e) == "ask"}
            self.needs_approval += sorted(unapproved)
        if any(one.name == "vault" for one in stores):
            canvases = call.view.select(call.stores.vault.attached.ending(".canvas"), "search", *enough, query=query)
            self.items += filter(call.may_read, canvases)
        self.unreadable = sum(map(call.view.count_unreadable, stores))
        self._stores = [store.name for store in stores]
        self._ids = {item.id for item in self.items}

    def among(self, items: Iterable[Item], order: Callable[[Item], Any]) -> Iterator[Line]:
        """The matching lines of some of `items`."""
        call, stores = self._call, {name: self._call.stores[name] for name in self._stores}
        found = [item for item in items if item.id in self._ids]
        if self._spellings:
            notes = (
                (store, [e for e in found if e.store == name and e.kind != "file"]) for name, store in stores.items()
            )
            files = [item for item in found if item.kind == "file"]
            found = files + [item for store, own in notes for item in store.parses.holding(own, self._spellings)]
        for (name, is_file), run in groupby(sorted(found, key=order), lambda item: (item.store, item.kind == "file")):
            store, group = stores[name], list(run)
            for item, document in zip(group, repeat(None) if is_file else store.parses.documents(group), strict=False):
                lines = self._lines(Files(call).pages(item) if is_file else document.pages() if document else [])
                for count, (page, number, line, match) in enumerate(lines):
                    if not (count or is_file or store.is_current(item)):
                        raise Outdated
                    yield Line(item, page, number, line, match)
                if not (is_file or document):
                    raise Outdated

    def _lines(self, pages: Iterable[tuple[int | None, str]]) -> Iterator[tuple[int | None, int, str, Span]]:
        for page, text in pages:
            text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
            for number, line in enumerate(text.removesuffix("\n").split("\n"), 1) if self._in_text(text) else ():
                if match := self._in_line(line):
                    yield page, number, line, match


def _literal(spellings: set[str]) -> Matcher:
    def find(text: str) -> Span | None:
        for spelling in spellings:
            if (start := text.find(spelling)) >= 0:
                return start, start + len(spelling)
        return None

    return find


def _regex(pattern: str) -> tuple[Matcher, Matcher]:
    """A quick test of a whole text, which may say yes in vain, and the test of one line."""
    import regex

    repeats = 1
    for count in regex.findall(r"\{(\d{1,9})", pattern):
        repeats *= max(int(count), 1)
    if (
        len(pattern) > _LONGEST_PATTERN
        or (repeats > _MOST_REPEATS and ")" in pattern)
        or regex.search(r"\{\d{6}", pattern)
    ):
        raise NotegateError("too_large", "The regular expression is too large.", "Shorten it, or repeat less in it.")
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, ValueError) as error:
        hint = 'For an exact string, use the mode "literal".'
        raise NotegateError("bad_argument", f"The regular expression is not valid: {error}.", hint) from None
    remaining = _PATTERN_SECONDS

    def find(text: str) -> Span | None:
        nonlocal remaining
        started = time.thread_time()
        try:
            found = compiled.search(text, timeout=max(remaining, 0.001))
        except TimeoutError:
            hint = "Avoid a repeat inside a repeat, such as (a+)+, or narrow the search with `folder`."
            raise NotegateError("too_large", "The regular expression takes too long.", hint) from None
        remaining -= time.thread_time() - started
        return found.span() if found else None

    # These see past a line's ends, so what they say of the whole text says nothing of its lines.
    looks_around = regex.search(r"\\[AZzG]|\(\?<?!|\(\?>|[*+?}]\+", pattern)
    return (lambda text: (0, 0)) if looks_around else find, find
