"""A `.base` file, and the table that one of its views asks for."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import Struct

from notegate._base.errors import NotegateError, did_you_mean
from notegate._base.names import fold
from notegate._formats.bases.syntax import Expression, Node, parse
from notegate._formats.markdown.frontmatter import InvalidFrontMatter, parse_yaml

_FENCED = re.compile(
    r"^ {0,3}(`{3,}+|~{3,}+)(?P<kind>[^`\n]*)\n(?P<text>.*?)(?:^ {0,3}\1|\Z)", re.MULTILINE | re.DOTALL
)
_MOST_COLUMNS = 200
_MOST_BLOCKS = 100
_MOST_VIEWS = 100


class Junction(NamedTuple):
    word: str  # and, or, not
    filters: list["Filter"]


Filter = Expression | Junction


class Column(NamedTuple):
    name: str
    expression: Expression
    is_descending: bool = False


class View(Struct):
    """What a table is made of. A query without a base starts from an empty one."""

    formulas: dict[str, Expression] = {}
    filters: list[Filter] = []
    columns: list[Column] = []
    sort: list[Column] = []
    group: Column | None = None
    group_order: list[Any] | None = None  # if given, only these groups are shown
    limit: int | None = None
    summaries: list[tuple[Column, str]] = []
    own_summaries: dict[str, Expression] = {}
    view_names: list[str] = []
    display_names: dict[Expression, str] = {}  # by a column's expression


def base_blocks(markdown: str) -> list[re.Match[str]]:
    """Other fences are matched too, so that an example inside one is passed over."""
    return [block for block in _FENCED.finditer(markdown) if block["kind"].strip() == "base"][:_MOST_BLOCKS]


def base_block(markdown: str, view: str | None) -> str | None:
    """Of the bases that a note holds as code blocks, the first that has this view, or else the first."""
    blocks = [block["text"] for block in base_blocks(markdown)]
    for block in blocks if view else ():
        with suppress(NotegateError):
            read_view(block, view)
            return block
    return blocks[0] if blocks else None


def _wrong(problem: str) -> NotegateError:
    return NotegateError("bad_argument", f"The base cannot be used: {problem}.", "Correct the file.")


def _part(owner: dict[str, Any], key: str, kind: type) -> Any:
    value = owner.get(key)
    if not isinstance(value, kind | None):
        raise _wrong(f"`{key}` must be a {'list' if kind is list else 'mapping'}")
    return value or kind()


def _expression(value: Any, origin: str) -> Expression:
    if isinstance(value, list | dict):
        raise _wrong(f"{origin} must be text, so put it in quotes")
    return Expression((value if isinstance(value, str) else json.dumps(value)).strip() or "null", origin, True)


def _filter(value: Any) -> Filter:
    if isinstance(value, list):
        return Junction("and", [_filter(item) for item in value if item not in (None, "")])
    if not isinstance(value, dict):
        return _expression(value, "a filter of the base")
    if stray := [word for word in value if fold(word) not in ("and", "or", "not")]:
        raise _wrong(f"a filter is text in quotes, or `and`, `or` or `not` over a list, but one has {stray[0][:80]!r}")
    listed = {fold(word): items if isinstance(items, list) else [items] for word, items in value.items()}
    parts = (
        Junction(word, [_filter(item) for item in items if item not in (None, "")]) for word, items in listed.items()
    )
    return Junction("and", [part for part in parts if part.filters])


def _column(value: Any) -> Column:
    """A view names properties. Their names may hold spaces, and are no expressions."""
    fields = value if isinstance(value, dict) else {"property": value}
    name = fields.get("property", fields.get("column"))  # the first release of Bases wrote `column`
    if not isinstance(name, str | int):
        raise _wrong("a column, sort or group names no property")
    root, dot, rest = str(name).partition(".")
    if not dot or root not in ("file", "formula", "note"):
        root, rest = "note", str(name)
    expression = Expression(f"{root}[{json.dumps(rest, ensure_ascii=False)}]", "a column of the base", True)
    return Column(str(name), expression, fold(str(fields.get("direction"))).startswith("desc"))


def read_view(text: str, name: str | None) -> View:
    """The view of this name, or else the first."""
    try:
        base = parse_yaml(text.encode())
    except InvalidFrontMatter as error:
        raise _wrong(f"it is not valid YAML: {error}") from None
    views = _part(base, "views", list) or [{}]
    if not all(isinstance(view, dict) for view in views):
        raise _wrong("each of its `views` must be a mapping")
    names = [str(view.get("name") or "") for view in views]
    fitting = sorted(
        (i for i, known in enumerate(names) if fold(known) == fold(name or known)), key=lambda i: names[i] != name
    )
    if not fitting:
        hint = did_you_mean(name or "", names) + f"Its views are: {', '.join(names)}."
        raise NotegateError("bad_argument", f"The base has no view {name!r}.", hint)
    view, properties = views[fitting[0]], base.get("properties")
    if (limit := view.get("limit")) is not None and not (str(limit).isascii() and str(limit)[:18].isdigit()):
        raise _wrong("`limit` must be a whole number")
    if (
        max(len(_part(view, key, kind)) for key, kind in (("order", list), ("sort", list), ("summaries", dict)))
        > _MOST_COLUMNS
    ):
        raise _wrong(f"a view may have at most {_MOST_COLUMNS} columns")
    return View(
        formulas={
            key: _expression(value, f"the formula {key!r}") for key, value in _part(base, "formulas", dict).items()
        },
        filters=[_filter(owner["filters"]) for owner in (base, view) if owner.get("filters")],
        columns=list(map(_column, _part(view, "order", list))),
        sort=list(map(_column, _part(view, "sort", list))),
        group=_column(view["groupBy"]) if view.get("groupBy") else None,
        group_order=None if view.get("groupOrder") is None else _part(view, "groupOrder", list),
        limit=int(str(limit or 0)[:18]) or None,
        summaries=[(_column(key), str(summary)) for key, summary in _part(view, "summaries", dict).items() if summary],
        own_summaries={
            key: _expression(value, f"the summary {key!r}") for key, value in _part(base, "summaries", dict).items()
        },
        view_names=names,
        display_names={
            _column(key).expression: str(shown["displayName"])
            for key, shown in (properties.items() if isinstance(properties, dict) else ())
            if isinstance(shown, dict) and shown.get("displayName")
        },
    )


def require_valid(text: str) -> None:
    """Its layout and the syntax of its expressions. Names are not checked, since a plugin may add functions."""
    names = dict.fromkeys(read_view(text, None).view_names)
    if len(names) * len(text) > _MOST_VIEWS * 100_000 or len(names) > _MOST_VIEWS:
        raise NotegateError("too_large", f"The base has more than {_MOST_VIEWS} views, or is too long.", "Split it.")
    expressions: set[Expression] = set()
    for view in (read_view(text, name) for name in names):
        expressions.update(view.formulas.values(), view.own_summaries.values(), _within(view.filters))
    for expression in sorted(expressions):
        _require_known_to_app(expression, parse(expression))


def _require_known_to_app(expression: Expression, tree: Node) -> None:
    """A query may use these forms, but Obsidian would not open a base that has them."""
    for node in (nodes := [tree]):
        nodes += node.parts
        first, last = node.parts[0] if node.parts else node, node.parts[-1] if node.parts else node
        is_on_number = first.kind == "constant" and type(first.value) in (int, float)
        if node.kind == "object":
            raise expression.error(node.at, "Obsidian has no object literals", "Use a list, or if().")
        if node.kind == "method" and is_on_number and ")" not in expression.text[first.end : node.at]:
            raise expression.error(node.at, "Obsidian has no method directly on a number", "Write (5).abs().")
        if (node.kind, node.value, last.kind, last.value) == ("binary", "*", "call", "duration"):
            raise expression.error(node.at, "Obsidian wants the duration first", 'Write duration("1d") * 2.')


def _within(filters: Iterable[Filter]) -> Iterator[Expression]:
    for one in filters:
        yield from _within(one.filters) if isinstance(one, Junction) else [one]
