"""Running a query. Its clauses work in the order in which they are written."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import zip_longest
from types import NoneType
from typing import Any

from notegate._base.errors import clip, counted, did_you_mean
from notegate._base.names import fold, nfc
from notegate._formats.bases.calls import once
from notegate._formats.bases.context import Context
from notegate._formats.bases.limits import too_large
from notegate._formats.bases.names import unknown
from notegate._formats.bases.syntax import Expression
from notegate._formats.bases.values import File, Link, Mismatch, link_to
from notegate._formats.dataview import functions, pages
from notegate._formats.dataview.pages import FILE_FIELDS, TASK_FIELDS, Record, field_of_note, own_fields, value_of
from notegate._formats.dataview.syntax import parse
from notegate._formats.dataview.times import UNITS, Duration
from notegate._formats.dataview.values import DATE_FIELDS, Values, is_truthy
from notegate._formats.markdown.inline_fields import unquoted

Evaluate = Callable[[Record], Any]
Node = Any  # of the parser's tree
_FAILURES = (Mismatch, ArithmeticError, ValueError, OSError)  # the others come from dates and numbers out of range
_CONSTANTS = {"true": True, "True": True, "false": False, "False": False, "null": None}
_NO_NOTE = Record(File("", "a group", "", "", {}, []), None, None, False)
_FILE_KINDS = {
    **dict.fromkeys(("name", "path", "folder"), "string"),
    "size": "number",
    **dict.fromkeys(("ctime", "mtime", "cday", "mday"), "date"),
    **dict.fromkeys(("tags", "etags", "aliases", "inlinks", "outlinks", "lists", "tasks"), "array"),
}
_NEVER_FAILING = {  # with the kind of their result
    **dict.fromkeys(("length", "round", "floor", "ceil", "trunc"), "number"),
    **dict.fromkeys(("string", "typeof", "join", "lower", "upper", "dateformat", "replace", "regexreplace"), "string"),
    **dict.fromkeys(("substring", "truncate"), "string"),
    **dict.fromkeys(("default", "choice", "contains", "icontains", "econtains", "startswith", "endswith"), "any"),
    **dict.fromkeys(("striptime", "localtime"), "date"),
    "split": "array",
}
_BARE_DATE = re.compile(r'"?(\d{4}-\d\d-\d\d)"?')  # a text or a subtraction
_MOST_ROWS = 500_000
_ROW_COST = 20
_ROWS_PER_STEP = 25
_OUT_OF_RANGE = Mismatch("a date or number is out of range")


class Compiler:
    """From an expression to a function of a row."""

    def __init__(self, context: Context, query: Expression, *, of_tasks: bool = False) -> None:
        self.values = Values(context)
        self.used: dict[str, None] = {}  # names, and those that the query itself gives a value
        self.given: set[str] = set()
        self.bare_date = ""  # one without `date()` that was compared with a real one
        self._context = context
        self._query = query
        self._of_tasks = of_tasks
        self._varying = 0  # counts the uses of what differs between rows

    def compile(self, node: Node) -> Evaluate:
        varying = self._varying
        try:
            evaluate: Evaluate = getattr(self, f"_{node.data}")(node, *node.children)
        except Mismatch as mismatch:
            raise self._query.error(node.meta.start_pos, mismatch.problem, mismatch.hint) from None
        return once(evaluate) if varying == self._varying and node.data != "literal" else evaluate

    def this(self, node: Node) -> File:
        if self._context.this is None:
            raise self._query.error(node.meta.start_pos, "`this` is not set", "Pass a note's id as `this`.")
        return self._context.this

    def _literal(self, node: Node, token: Any) -> Evaluate:
        inner, this = token.partition("(")[2][:-1].strip(), self._context.this
        if token.type in ("DATE", "DURATION"):
            if (value := functions.bound(self.values, token.partition("(")[0], 1)(inner)) is None:
                raise Mismatch(f"{inner!r} is no {token.type.lower()}", "Write date(2026-03-16) or dur(2 days).")
        else:
            this = self.this(node) if token.startswith(("[[]]", "[[#")) else this
            value = value_of(token.type.lower(), token, this.address if this else "")
        return lambda row: value

    def _name(self, node: Node, token: str) -> Evaluate:
        name, named = unquoted(token), self.values.named
        if name in _CONSTANTS or name == "this":
            value = Record(self.this(node)) if name == "this" else _CONSTANTS[name]
            return lambda row: value
        self._varying += 1
        if name == "row":
            return lambda row: row
        self.used[name] = None
        if self._of_tasks or name in self.given or name == "file":
            return lambda row: named(row, name)
        twins = self.values.twins.get(name, [])
        return lambda row: field_of_note(row.file, name, twins)

    def _field(self, node: Node, owner: Node, token: str) -> Evaluate:
        name, whole, member, context = unquoted(token), self.compile(owner), self.values.member, self._context
        if self.file_field(node):
            if (field := FILE_FIELDS.get(name)) is None:
                self.used[f"file.{name}"] = None
            else:
                return lambda row: field(context, row.file) if row.has_note else None
        return lambda row: member(whole(row), name)

    def _index(self, node: Node, *parts: Node) -> Evaluate:
        owner, key = map(self.compile, parts)
        return lambda row: self.values.member(owner(row), key(row))

    def _array(self, node: Node, items: Node) -> Evaluate:
        parts = list(map(self.compile, items.children))
        return lambda row: self._context.limits.built([part(row) for part in parts])

    def _object(self, node: Node, *pairs: Node) -> Evaluate:
        parts = {unquoted(pair.children[0]): self.compile(pair.children[1]) for pair in pairs if pair}
        return lambda row: self._context.limits.built({name: part(row) for name, part in parts.items()})

    def _negation(self, node: Node, operand: Node) -> Evaluate:
        value = self.compile(operand)
        return lambda row: not is_truthy(value(row))

    def _binary(self, node: Node, left: Node, sign: str, right: Node) -> Evaluate:
        first, apply, second = self.compile(left), self.values.operator(sign.lower()), self.compile(right)
        sides = (self._query.text[side.meta.start_pos : side.meta.end_pos] for side in (left, right))
        if sign[0] not in "<>=!" or not (bare := next(filter(None, map(_BARE_DATE.fullmatch, sides)), None)):
            return lambda row: apply(first(row), second(row))

        def compared(row: Record) -> Any:
            both = first(row), second(row)
            if any(isinstance(one, datetime) for one in both):
                self.bare_date = bare[1]
            return apply(*both)

        return compared

    def _function(self, node: Node, parameters: str, expression: Node) -> Evaluate:
        self.given.update(names := re.findall(r"[^\s(),=>]+", parameters))
        body, cost = self.compile(expression), node.meta.end_pos - node.meta.start_pos

        def closure(row: Record) -> Any:
            def function(*values: Any) -> Any:
                self._context.limits.step(cost)
                return body(row.with_values(dict(zip(names, values, strict=False))))

            return function

        return closure

    def _call(self, node: Node, callee: Node, items: Node) -> Evaluate:
        parts = list(map(self.compile, items.children))
        if callee.data == "name":
            if (name := str(callee.children[0])) not in functions.FUNCTIONS:
                raise unknown(self._query, node.meta.start_pos, "supported function", name, functions.FUNCTIONS)
            call = functions.bound(self.values, name, len(parts))
            if name.endswith("contains") and self.file_field(items.children[0]) == "outlinks":
                return lambda row: self._may_link(row, link := parts[1](row)) and call(parts[0](row), link)
            if (
                name == "contains"
                and self.file_field(items.children[0]) == "tags"
                and items.children[1].data == "literal"
            ):
                parts[0] = lambda row: FILE_FIELDS["etags"](self._context, row.file)  # their parents are parts of them
            if len(parts) in (1, 2):  # the usual calls, spared a list for each row
                a, b = parts[0], parts[-1]
                return (lambda row: call(a(row))) if len(parts) == 1 else lambda row: call(a(row), b(row))
            return lambda row: call(*[part(row) for part in parts])
        if callee.data != "function":
            raise Mismatch("only a function can be called", 'There are no methods: write contains(tags, "a").')
        made = self.compile(callee)
        return lambda row: made(row)(*[part(row) for part in parts])

    def file_field(self, node: Node) -> str | None:
        """`name`, of `file.name`."""
        is_of_file = node.data == "field" and node.children[0].children == ["file"] and "file" not in self.given
        return str(node.children[1]) if is_of_file else None

    def _may_link(self, row: Record, link: Any) -> bool:
        """A look at the backlinks saves resolving every link of every note."""
        note = self.values.note(link) if type(link) is Link else None
        return note is None or note is row.file or row.file in self._context.vault.backlinks(note.address)


@contextmanager
def _within_limits() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise too_large("something that is nested too deeply") from None


def inline_result(context: Context, text: str) -> str:
    """Of an inline query, such as `= this.rating`."""
    query = Expression(text, "an inline query")
    compiler, tree = Compiler(context, query), parse(query, "expression")
    try:
        with _within_limits():
            return compiler.values.text(compiler.compile(tree)(Record(compiler.this(tree))), is_shown=True)
    except _FAILURES as error:
        raise query.error(0, (error if isinstance(error, Mismatch) else _OUT_OF_RANGE).problem, "") from None


class Query:
    def __init__(self, context: Context, text: str, notes: list[File]) -> None:
        self._context, self._query = context, Expression(text, "the Dataview query")
        self._warnings: list[str] = []
        self._groups: list[str] = []  # the name of each GROUP BY so far
        self._id_name = "File"
        self._notes = notes
        kind, without_id, columns, source, *clauses = list[Node](parse(self._query).children)
        self.kind = str(kind).lower()
        self._compiler = Compiler(context, self._query, of_tasks=self.kind == "task")
        self._values = self._compiler.values
        if self.kind == "calendar":
            raise self._query.error(0, "CALENDAR is not supported", "Write TABLE in its place.", "unsupported")
        if len(columns.children) > (most := {"list": 1, "task": 0}.get(self.kind, 200)):
            raise self._query.error(columns.meta.start_pos, f"{kind} takes {counted(most, 'column')}", "Use TABLE.")
        with _within_limits():
            notes = context.vault.notes_with_tasks() if self.kind == "task" else notes
            notes = list(filter(self._source(source), notes)) if source else notes
            rows = self._tasks_in(notes) if self.kind == "task" else list(map(Record, notes))
            context.limits.allow_for(len(rows))
            for clause in clauses:
                rows = getattr(self, f"_{clause.data}")(rows, *clause.children)
            self.rows = self._tasks(rows) if self.kind == "task" else self._table(rows, columns, not without_id)

    def _tasks_in(self, notes: list[File]) -> list[Record]:
        items = ((note, self._context.vault.list_items(note)) for note in notes if note.facts.tasks)
        return [Record(note, item) for note, own in items for item in own.values() if item.status]

    # FROM

    def _source(self, node: Node) -> Callable[[File], bool]:
        first, vault = node.children[0], self._context.vault
        if node.data == "both":
            left, right = map(self._source, node.children[::2])
            is_and = node.children[1].lower() in ("and", "&")
            return lambda file: left(file) and right(file) if is_and else left(file) or right(file)
        if node.data == "without":
            inner = self._source(first)
            return lambda file: not inner(file)
        if node.data == "tag":
            wanted = f"\n{fold(first[1:])}/"
            return lambda file: bool(tags := pages.tags_in(file)) and wanted in fold("\n" + "/\n".join(tags) + "/")
        if node.data == "folder":
            path = "" if first == '"/"' else unquoted(first)  # Obsidian composes the accents that a disk may keep apart
            if not path or any(nfc(note.address).startswith(path + "/") for note in self._notes):
                return lambda file: not path or nfc(file.address).startswith(path + "/")
            if not (note := next((note for note in self._notes if nfc(note.address) in (path, path + ".md")), None)):
                hint = "FROM takes a whole path, in its letter case, with no / at either end."
                self._warnings.append(f"No note is in {clip(path, 200)!r}. {hint}")
            return lambda file: file is note
        link: Link = self._compiler._literal(node, first)(_NO_NOTE)
        if node.data == "outgoing":
            if (note := self._values.note(link)) is None:
                raise self._query.error(node.meta.start_pos, "there is no such note", "Check its name.", "not_found")
            reached = set(map(vault.resolve, (link for link in pages.outlinks(note) if link.target)))
            return lambda file: file.address in reached
        if address := vault.resolve(link):
            return set(pages.linkers(self._context, address)).__contains__
        return lambda file: (
            link.target in file.facts.links and link.target in (one.target for one in pages.outlinks(file))
        )

    # Clauses

    def _each(self, rows: list[Record], node: Node) -> list[tuple[Record, Any]]:
        """A row that fails is left out. If all fail, so does the query."""
        evaluate, pairs, first = self._compiler.compile(node), [], None
        for start in range(0, len(rows), _ROWS_PER_STEP):
            self._context.limits.step(_ROWS_PER_STEP * _ROW_COST)
            for row in rows[start : start + _ROWS_PER_STEP]:
                try:
                    pairs.append((row, evaluate(row)))
                except _FAILURES as error:
                    first = first or (error if isinstance(error, Mismatch) else _OUT_OF_RANGE, row)
        if first:
            problem = f"{first[0].problem} (first for {clip(first[1].file.address, 200)})"
            if not pairs:
                raise self._query.error(node.meta.start_pos, problem, first[0].hint or "Check it with typeof().")
            place = self._query.place(node.meta.start_pos)
            self._warnings.append(f"Left out {counted(len(rows) - len(pairs), 'row')} in {place}: {problem}.")
        return pairs

    def _heading(self, column: Node) -> str:
        _, word, name = column.children
        return unquoted(name) if word else self._query.text[column.meta.start_pos : column.meta.end_pos]

    def _where(self, rows: list[Record], condition: Node) -> list[Record]:
        return [row for row, value in self._each(rows, condition) if value and (value is True or is_truthy(value))]

    def _sort(self, rows: list[Record], *orders: Node) -> list[Record]:
        for expression, direction in (order.children for order in reversed(orders)):
            pairs = self._each(rows, expression)
            pairs.sort(key=lambda pair: self._values.key(pair[1]), reverse=str(direction).lower().startswith("desc"))
            rows = [row for row, _ in pairs]
        return rows

    def _limit(self, rows: list[Record], count: Node) -> list[Record]:
        if type(most := self._each([_NO_NOTE], count)[0][1]) not in (int, float):
            raise self._query.error(count.meta.start_pos, "LIMIT needs a number", "Write LIMIT 10.")
        return rows[: int(max(0, min(most, len(rows))))]

    def _flatten(self, rows: list[Record], column: Node) -> list[Record]:
        name, flat = self._heading(column), []
        if name == "rows" and self.kind == "task":
            raise self._query.error(column.meta.start_pos, "`rows` holds the tasks", "Choose another name with AS.")
        for row, value in self._each(rows, column.children[0]):
            flat += [row.with_values({name: item}) for item in (value if type(value) is list else [value])]
            self._context.limits.step(len(value) if type(value) is list else 1)
            if len(flat) > _MOST_ROWS:
                raise too_large(f"more than {_MOST_ROWS:,} rows")
        self._compiler.given.add(name)
        self._id_name = "File" if name == self._id_name else self._id_name
        return flat

    def _group(self, rows: list[Record], column: Node) -> list[Record]:
        name, groups = self._heading(column), dict[Any, dict[str, Any]]()
        for row, value in self._each(rows, column.children[0]):
            groups.setdefault(self._values.key(value), {name: value, "key": value, "rows": []})["rows"].append(row)
        self._groups.append(name)
        self._id_name = name
        self._compiler.given |= {name, "key", "rows"}
        return [_NO_NOTE.with_values(groups[key]) for key in sorted(groups)]

    # The result

    def _table(self, rows: list[Record], columns: Node, has_id: bool) -> list[Record]:
        self.columns = list(map(self._heading, columns.children))
        self._cells: list[Evaluate] = []
        for expression in (column.children[0] for column in columns.children):
            if self._kind_of(expression) or self._has_length(expression):
                self._each(rows[:1], expression)  # a wrong pattern fails for every row
                self._cells.append(self._compiler.compile(expression))  # it drops no row, so only a page needs it
            else:
                values = dict(self._each(rows, expression))
                rows = list(values)
                self._cells.append(values.__getitem__)
        if has_id or (self.kind == "list" and not self._cells):
            self.columns.insert(0, self._id_name)
            self._cells.insert(0, lambda row: self._values.named(row, "key") if self._groups else link_to(row.file))
        return rows

    def _has_length(self, node: Node) -> bool:
        """Whether it is `length(name)`, and every note has one. Only what is not a list needs a closer look."""
        found = re.fullmatch(r"length\((\w+)\)", self._query.text[node.meta.start_pos : node.meta.end_pos])
        if not found or self._compiler.given or self._values.twins.get(name := found[1]) != []:
            return False
        unsure = self._context.vault.field_names()[name]
        return all(type(field_of_note(note, name, [])) in (str, list, NoneType) for note in unsure)

    def _kind_of(self, node: Node) -> str | None:
        """If it can be told without any row that the expression never fails: its type, or else `any`."""
        first: Node = next(iter(node.children), None)
        if node.data in ("name", "literal"):
            return first.type.lower() if node.data == "literal" else "any"
        if field := self._compiler.file_field(node):
            kind = "any" if self._groups else _FILE_KINDS.get(field, "any")  # a group has no file
            return kind if field in FILE_FIELDS else None
        if node.data == "field":
            units = {"date": DATE_FIELDS, "duration": UNITS}.get(self._kind_of(first) or "", ())
            return "number" if node.children[1] in units else None
        if node.data == "index":
            return "any" if list(map(self._kind_of, node.children)) == ["array", "number"] else None
        if node.data == "binary" and all(kinds := [self._kind_of(part) for part in node.children[::2]]):
            if (sign := node.children[1]) not in "+-*/%":
                return "any"
            if sign == "-" and kinds == ["date", "date"]:
                return "duration"
            return "string" if sign == "+" and "string" in kinds else "number" if set(kinds) == {"number"} else None
        if node.data == "call" and first.data == "name" and (name := first.children[0]) in _NEVER_FAILING:
            if name in ("split", "regexreplace") and any(
                one.data != "literal" for one in node.children[1].children[1:]
            ):
                return None
            words, given = functions.FUNCTIONS[name][0].split(), map(self._kind_of, node.children[1].children)
            pairs = zip_longest(given, words[: len(node.children[1].children)], fillvalue="any")
            fits = all(kind and (kind in word or "any" in word) for kind, word in pairs)
            return _NEVER_FAILING[name] if fits else None
        return None

    def _tasks(self, rows: list[Record]) -> list[Record]:
        keys: dict[Record, list[Any]] = {row: [] for row in rows}
        for _ in self._groups:
            groups = ((row.bound, above) for row, above in keys.items() if row.bound)
            keys = {one: [*above, group["key"]] for group, above in groups for one in group["rows"]}
        self.columns = ["path", "line", "status", "text", *reversed(self._groups)]
        named = self._values.named
        self._cells = [lambda row: row.file.address, lambda row: named(row, "line") + 1]
        self._cells += [lambda row: named(row, "status"), lambda row: named(row, "text")]
        self._cells += [lambda row, n=n: keys[row][n] for n in range(len(self._groups))]
        return list(keys)

    def key(self, index: int) -> str:
        row = self.rows[index]
        return f"{row.file.id}:{row.item and row.item.line}" if row.has_note else self.texts(index, 1)[0]

    def cells(self, index: int) -> list[Any]:
        with _within_limits():
            return [self._values.plain(cell(self.rows[index])) for cell in self._cells]

    def texts(self, index: int, most: int | None = None) -> list[str]:
        """The cells as Dataview prints them."""
        with _within_limits():
            return [self._values.text(cell(self.rows[index]), is_shown=True) for cell in self._cells[:most]]

    def review(self) -> list[str]:
        known = {*self._values.twins, *self._compiler.given, "file", *(TASK_FIELDS if self.kind == "task" else ())}
        if self.kind == "task" and self._compiler.used.keys() - known:
            known.update(
                name for row in self._tasks_in(self._notes) if row.item for name in own_fields(row.file, row.item)
            )
        absent = [name for name in self._compiler.used if name not in known][:5]
        known.update(f"file.{name}" for name in FILE_FIELDS)
        warnings = [f"No note has the field {name[:60]!r}. {did_you_mean(name, known)}".strip() for name in absent]
        if day := self._compiler.bare_date:
            warnings.append(f"As in Dataview, {day} is no date, so days were not compared. Write date({day}).")
        if self._values.has_rounded_months:
            warnings.append(
                "As in Dataview, a duration's month counts as 30 days or 4 weeks. `select` and `where` count exactly."
            )
        if datetime in self._values.split_ties:
            warnings.append(
                "As in Dataview, times in two zones are never equal: the left one is more. Use localtime()."
            )
        if Duration in self._values.split_ties:
            warnings.append("As in Dataview, 7 days and 1 week are not equal: the left one is more. Compare `.days`.")
        return [*self._warnings, *warnings]
