"""Queries in the languages of Bases, Dataview and Tasks. It is imported only when one is made."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from notegate._base.errors import NotegateError
from notegate._engine.gate.call import Call
from notegate._engine.gate.reading.files import Files, file_path
from notegate._engine.gate.reading.lookup import open_item
from notegate._engine.gate.reading.reader import Reader
from notegate._engine.gate.reading.rows import Readable
from notegate._formats.bases.base_file import View, base_block, read_view
from notegate._formats.bases.context import Context
from notegate._formats.bases.limits import Limits
from notegate._formats.bases.request import Of, Request
from notegate._formats.bases.table import Table
from notegate._formats.bases.values import File
from notegate._stores.items import Item

_SUBJECTS = {"tasks": "task", "links": "link", "sources": "source"}


class Answer(NamedTuple):
    columns: list[str]
    total: int
    key: Callable[[int], str]  # what tells the row with this index from the others
    cells: Callable[[int], list[Any]]
    summaries: dict[str, Any]
    groups: Iterator[dict[str, Any]]
    display_names: dict[str, str]
    views: list[str]
    review: Callable[[], list[str]]  # after the cells: raises a mistake that they showed, or gives warnings
    used_clock: Callable[[], bool]  # after the cells: whether anything depended on `now`
    needs_approval: Callable[[], list[str]]  # after the cells
    unreadable: int
    texts: Callable[[int], list[str]]  # the cells as the app prints them
    layout: str = "table"  # or "list" or "task"


class Queries:
    def __init__(self, call: Call) -> None:
        self._call = call

    def run(
        self,
        of: Of | None,
        request: Request,
        base: str | View | None,
        view_name: str | None,
        this: str | None,
        now: float,
    ) -> Answer:
        """Without `of`, a base ranges over every file, and anything else over notes."""

        call = self._call
        if call.view.in_trash:
            raise NotegateError("unsupported", "Deleted notes are not queried.", "List that folder with list_notes.")
        if view_name and not base:
            raise NotegateError("bad_argument", "A view belongs to a base.", "Pass the .base file as `base`.")
        stores, left_out = call.browse("list", call.stores.of("source" if of == "sources" else "note"))
        home, view = self._view(base, view_name) if base and isinstance(base, str) else (None, base or View())
        home = self._open(this) if this else home
        # Beside sources, notes only give backlinks, so they are no reason to ask.
        notes = [name for name in call.stores.names("note") if of == "sources" and _is_open(call, name)]
        limits = Limits()  # only now, since the first look at a large vault takes longer than a query may
        readable = Readable(call, limits, [store.name for store in stores], notes, as_in_app=bool(base))
        if (kind := of or ("files" if base else "notes")) == "files":
            readable.ask_for_attachments(may_ask=of == "files" or call.checkpoint.has_questions)
        context = Context(readable, limits, now, _file_of(readable, home) if home else None)
        table = Table(context, _SUBJECTS.get(kind), view, request)
        rows = table.rows(readable.rows(kind))
        gaps = (lambda: sorted({*left_out, *readable.needs_approval}), sum(map(call.view.count_unreadable, stores)))
        of_base = (table.summaries(rows), table.groups(rows), table.display_names, view.view_names)
        rest = (*of_base, table.review, lambda: context.used_clock, *gaps, lambda n: table.texts(rows[n]))
        if request.group_by:
            counts = table.counts(rows)
            return Answer(table.columns, len(counts), lambda n: repr(counts[n][0]), counts.__getitem__, *rest)
        return Answer(table.columns, len(rows), lambda n: rows[n].key(), lambda n: table.cells(rows[n]), *rest)

    def of_plugin(self, language: str, text: str, this: str | None, now: float) -> Answer:
        """In the language `dataview` or `tasks`. Like the plugins, it sees only the vault."""
        from notegate._formats.dataview.query import Query
        from notegate._formats.task_query import TaskQuery

        readable, context = self.in_vault(this, now)
        if language == "tasks":
            query: Query | TaskQuery = TaskQuery(context, text, readable.tasks(strictly=True), readable.task_settings)
        else:
            query = Query(context, text, readable.notes)
        gaps = (lambda: sorted(readable.needs_approval)), self._call.view.count_unreadable(self._call.stores.vault)
        rest = (query.review, lambda: context.used_clock, *gaps, query.texts, query.kind)
        return Answer(query.columns, len(query.rows), query.key, query.cells, {}, iter(()), {}, [], *rest)

    def in_vault(self, this: str | None, now: float) -> tuple[Readable, Context]:
        call = self._call
        if "vault" not in call.stores or call.view.in_trash:
            raise NotegateError("unsupported", "This query needs the live notes of a vault.", "Use `where` instead.")
        call.browse("list", [call.stores.vault])
        home, limits = self._open(this) if this else None, Limits()
        readable = Readable(call, limits, ["vault"], [])
        return readable, Context(readable, limits, now, _file_of(readable, home) if home else None)

    def _open(self, reference: str) -> Item:
        call = self._call
        if "vault" in call.stores and _is_file(reference) and (file := Files(call).find(reference)):
            call.require("read", file)
            return file
        return open_item(call, reference, "read", ("note",), trashed=False)

    def _view(self, reference: str, name: str | None) -> tuple[Item, View]:
        """Of a `.base` file, or of a `base` code block in a note."""

        call, files = self._call, Files(self._call)
        inner = reference.strip().removeprefix("!").removeprefix("[[").removesuffix("]]").partition("|")[0]
        path, mark, within = inner.partition(".base#")
        if mark or (not path.lower().endswith(".base") and "vault" in call.stores and files.find(path + ".base")):
            path += ".base"
        if path.lower().endswith(".base"):
            file = files.open(path)
            return file, read_view(files.read(file).decode(errors="replace"), name or within or None)
        note = open_item(call, reference, "read", ("note",), trashed=False)
        if (text := base_block(Reader(call).text(note).body, name)) is None:
            hint = "Name a .base file, and pass the note that embeds it as `this`."
            raise NotegateError("bad_argument", "The note has no `base` code block.", hint)
        return note, read_view(text, name)


def _file_of(readable: Readable, item: Item) -> File:
    bare = File(item.id, item.path or item.id, item.title, item.folder, {}, [], item.store == "vault")
    return readable.file_at(bare.address) or bare


def _is_file(reference: str) -> bool:
    return ":" not in reference and "." in reference and not file_path(reference).lower().endswith(".md")


def _is_open(call: Call, store: str) -> bool:
    return call.stores.all[store].is_quiet and call.view.verdict_on_store("list", call.stores[store]) == "approve"


def ids_where(call: Call, where: str) -> tuple[set[str], list[str]]:
    """The notes, canvases and sources that the caller may read and for which the expression holds, and warnings.

    It raises no effect, and looks in the stores that the call has used so far. A source's fields are its properties,
    and `source.year` is null for a note.
    """

    names, limits = [name for name in call.stores.all if name in call.stores.touched], Limits()
    readable = Readable(call, limits, [], names)
    has_sources = any(call.stores.all[name].kind == "source" for name in names)
    table = Table(Context(readable, limits, time.time()), "source" if has_sources else None, View(), Request(where))
    rows = table.matching([*readable.rows("notes"), *readable.canvases(), *readable.rows("sources")])
    return {row.file.id for row in rows}, table.review()
