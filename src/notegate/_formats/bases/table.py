"""Filtering, sorting, grouping and summarising rows."""

import json
import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from typing import Any

from notegate._base.errors import NotegateError
from notegate._base.names import fold
from notegate._formats.bases.base_file import Column, Filter, Junction, View
from notegate._formats.bases.compiler import Compiler
from notegate._formats.bases.context import Context, Row
from notegate._formats.bases.names import Evaluate, unknown
from notegate._formats.bases.operators import equals, identity
from notegate._formats.bases.request import Request
from notegate._formats.bases.syntax import Expression
from notegate._formats.bases.values import File, is_empty, is_truthy, items_of, plain, sort_key, text_of, typed

_DIRECTION = re.compile(r"(?<=\s)(asc|desc)(?:ending)?$", re.IGNORECASE)
_ROW_COST = 20
_ROWS_PER_STEP = 25
_NUMBERS = 'values.filter(value.isType("number") || value.isType("duration"))'
_DATES = 'values.filter(value.isType("date"))'
_BUILT_IN = {
    "Average": "values.mean()",
    "Min": f"{_NUMBERS}.min()",
    "Max": f"{_NUMBERS}.max()",
    "Sum": "values.sum() || 0",
    "Range": f"if({_DATES}, {_DATES}.max() - {_DATES}.min(), {_NUMBERS}.max() - {_NUMBERS}.min())",
    "Median": "values.median()",
    "Stddev": "values.stddev()",
    "Earliest": f"{_DATES}.min()",
    "Latest": f"{_DATES}.max()",
    "Checked": 'values.reduce(acc + (value.isType("boolean") && value), 0)',
    "Unchecked": 'values.reduce(acc + (value.isType("boolean") && !value), 0)',
    "Empty": "values.reduce(acc + value.isEmpty(), 0)",
    "Filled": "values.reduce(acc + !value.isEmpty(), 0)",
    "Unique": "values.filter(!value.isEmpty()).unique().length",
}


class Table:
    def __init__(self, context: Context, subject: str | None, view: View, request: Request) -> None:
        self._context = context
        self._view = view
        self._compiler = compiler = Compiler(context, subject, view.formulas)
        where = [Expression(request.where, "`where`")] if request.where else []
        self._holds = self._filter(Junction("and", [*view.filters, *where]))
        self._group = compiler.compile(view.group.expression) if view.group else None
        self._values: list[Any] = [None]  # of the column that is being summarised
        asked = [(self._column(text, "`summaries`"), name) for text, name in request.summaries.items()]
        self._summaries = [
            (column, self._cell(column), compiler.compile(summary_named(view, column, name), {"values": self._values}))
            for column, name in asked or view.summaries
        ]
        self.display_names: dict[str, str] = {}
        self._asked_sort = [self._sorting(text, f"`sort` {n}") for n, text in enumerate(request.sort, 1)]
        self._count_by = None
        if request.group_by:
            self._count_by = self._cell(self._column(request.group_by, "`groupBy`"))
            self.columns = [request.group_by, "count"]
            if request.select:
                compiler.names.warnings.append("With `groupBy`, a row is a value and a count; `select` is not used.")
        else:
            columns = [self._column(text, f"`select` {n}") for n, text in enumerate(request.select, 1)]
            usual = ["file.path", "task.line", "task.text"] if subject == "task" else ["file.path"]
            columns = columns or view.columns or [self._column(text, "`select`") for text in usual]
            if view.group and not request.select and view.group.expression not in (c.expression for c in columns):
                columns = [*columns, view.group]
            self.columns = [column.name for column in columns]
            self.display_names = {c.name: shown for c in columns if (shown := view.display_names.get(c.expression))}
            self._cells = list(map(self._cell, columns))
        self._sort = self._order([*filter(None, [view.group]), *view.sort])
        self._resort = [] if request.group_by else self._order(self._asked_sort)

    def _column(self, text: str, origin: str) -> Column:
        """The name of a property is enough, even if it holds a space or a hyphen."""
        is_name = not text.isidentifier() and "." not in text and self._compiler.names.is_property(text)
        return Column(text, Expression(f"note[{json.dumps(text)}]" if is_name else text, origin))

    def _sorting(self, text: str, origin: str) -> Column:
        direction = _DIRECTION.search(text := text.strip())
        column = self._column(text[: direction.start()].strip() if direction else text, origin)
        return column._replace(is_descending=bool(direction and direction[1].lower() == "desc"))

    def _cell(self, column: Column) -> Evaluate:
        return self._compiler.compile(column.expression)

    def _order(self, columns: list[Column]) -> list[tuple[Evaluate, bool]]:
        return [(self._cell(column), column.is_descending) for column in columns]

    def _filter(self, given: Filter) -> Evaluate:
        if isinstance(given, Expression):
            return self._compiler.compile(given)
        parts = list(map(self._filter, given.filters))
        if not parts:
            return lambda row: True
        if given.word == "and":
            return parts[0] if len(parts) == 1 else lambda row: all(is_truthy(part(row)) for part in parts)
        return lambda row: any(is_truthy(part(row)) for part in parts) == (given.word == "or")

    def _each(self, rows: Iterable[Row], evaluate: Evaluate) -> Iterator[tuple[Row, Any]]:
        step = self._context.limits.step
        for row in rows:
            step(_ROW_COST)
            yield row, evaluate(row)

    def matching(self, rows: Iterable[Row]) -> list[Row]:
        holds, limits, waiting, found = self._holds, self._context.limits, iter(rows), list[Row]()
        while some := list(islice(waiting, _ROWS_PER_STEP)):
            limits.allow_for(len(some))
            limits.step(len(some) * _ROW_COST)
            found += [row for row in some if (value := holds(row)) and value == value]
        return found

    def rows(self, candidates: Iterable[Row]) -> list[Row]:
        """Those that the table has, in its order. Where nothing else decides, they stay as they came."""
        rows = self.matching(candidates)
        rows = self._sorted(rows, self._sort)
        if self._group and (order := self._view.group_order) is not None:
            grouped, listed = list(self._each(rows, self._group)), typed(order, "")
            self._context.limits.step(len(rows) * len(listed))
            rows = list(dict.fromkeys(row for one in listed for row, value in grouped if self._is_in(value, one)))
        return self._sorted(rows[: self._view.limit], self._resort)

    def _is_in(self, value: Any, group: Any) -> bool:
        self._context.limits.step()
        return is_empty(value) if group is None else equals(self._context, value, group)

    def _sorted(self, rows: list[Row], order: list[tuple[Evaluate, bool]]) -> list[Row]:
        for evaluate, is_descending in reversed(order):
            rows = self._by_value(self._each(rows, evaluate), is_descending)
        return rows

    def _by_value(self, pairs: Iterable[tuple[Any, Any]], is_descending: bool) -> list[Any]:
        """The first of each pair, ordered by the second. What is empty comes last in either direction."""
        filled, empty = [], []
        for item, value in pairs:
            if is_empty(value):
                empty.append(item)
            else:
                filled.append((item, sort_key(self._context.limits.built(value))))
        filled.sort(key=lambda pair: pair[1], reverse=is_descending)
        return [item for item, _ in filled] + empty

    def cells(self, row: Row) -> list[Any]:
        self._context.limits.step(_ROW_COST * len(self._cells))
        return [plain(cell(row)) for cell in self._cells]

    def texts(self, row: Row) -> list[str]:
        """The cells as Obsidian prints them."""
        self._context.limits.step(_ROW_COST * len(self._cells))
        return [text_of(cell(row)) for cell in self._cells]

    def counts(self, rows: list[Row]) -> list[list[Any]]:
        return [[plain(value), count] for value, count, _ in self._counted(rows)]

    def _counted(self, rows: list[Row]) -> list[Any]:
        """Each value with the number of its rows and those, the most frequent first. A list counts for each item."""
        assert self._count_by
        groups: dict[Hashable, tuple[Any, list[Row]]] = {}
        for row, value in self._each(rows, self._count_by):
            items = items_of(None if is_empty(value) else value) or [None]
            for key, item in {identity(self._context, item): item for item in items}.items():
                groups.setdefault(key, (item, []))[1].append(row)
        ordered = self._by_value((((value, len(own), own), value) for value, own in groups.values()), False)
        ordered.sort(key=lambda group: -group[1])
        for column in reversed(self._asked_sort):
            if column.name not in (*self.columns, "value"):
                hint = f'Sort by "count" or {self.columns[0]!r}.'
                raise NotegateError("bad_argument", f"Groups cannot be sorted by {column.name!r}.", hint)
            ordered = self._by_value(((g, g[column.name == "count"]) for g in ordered), column.is_descending)
        return ordered

    def summaries(self, rows: list[Row]) -> dict[str, Any]:
        found, nobody = {}, Row(File("", "the summary", "", "", {}, []))
        for column, cell, summary in self._summaries:
            self._values[0] = [value for _, value in self._each(rows, cell)]
            found[column.name] = plain(summary(nobody))
        return found

    def groups(self, rows: list[Row]) -> Iterator[dict[str, Any]]:
        """The summaries of each group, if there are both."""
        groups: dict[Hashable, tuple[Any, list[Row]]] = {}
        if self._summaries and self._count_by:
            groups = {n: (value, own) for n, (value, _, own) in enumerate(self._counted(rows))}
        elif self._summaries and self._group:
            for row, value in self._each(rows, self._group):
                value = None if is_empty(value) else value
                groups.setdefault(identity(self._context, items_of(value)), (value, []))[1].append(row)
        for value, own in groups.values():
            yield {"value": plain(value), "count": len(own), "summaries": self.summaries(own)}

    def review(self) -> list[str]:
        """After all else. Raises a mistake that only the rows could show, and returns warnings."""
        return list(dict.fromkeys([*self._compiler.names.warnings, *self._compiler.sites.review()]))


def summary_named(view: View, column: Column, name: str) -> Expression:
    if name in view.own_summaries:
        return view.own_summaries[name]
    origin = f"the summary of {column.name}"
    if text := {fold(known): text for known, text in _BUILT_IN.items()}.get(fold(name)):
        return Expression(text, origin, True)
    if re.search(r"\bvalues\b", name):
        return Expression(name, origin)
    raise unknown(Expression(name, origin), 0, "summary", name, [*view.own_summaries, *_BUILT_IN])
