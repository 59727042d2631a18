"""`query`: a table for a person, JSON for a program, or CSV for a spreadsheet."""

import csv
import io
import json
import sys
from collections.abc import Iterator
from typing import Any, get_args

from notegate._base.errors import counted
from notegate._formats.bases.request import MOST_ROWS, Of
from notegate._fronts.cli.parser import Parser
from notegate._fronts.cli.shell import Json, Shell, UsageError, harmless, table

_FORMULA_SIGNS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def query_command(parser: Parser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("condition", nargs="?", metavar="WHERE", help="""such as 'rating > 6 && file.hasTag("book")'""")
    where.add_argument("--where", metavar="WHERE", help="the same")
    parser.add_argument("--of", choices=get_args(Of), help="what a row is; by default a note")
    parser.add_argument("--select", action="append", metavar="EXPRESSION", help="a column; repeat it for more")
    parser.add_argument("--sort", action="append", metavar="EXPRESSION", help="such as 'rating desc'; may be repeated")
    parser.add_argument("--group-by", metavar="EXPRESSION", help="count the rows that have each value")
    parser.add_argument("--summary", action="append", metavar="COLUMN=HOW", help="such as price=Sum; may be repeated")
    parser.add_argument("--dataview", metavar="QUERY", help="run a TABLE, LIST or TASK query of the Dataview plugin")
    parser.add_argument("--tasks", action="append", metavar="LINE", help="a line of a Tasks query; repeat it for more")
    parser.add_argument("--base", metavar="FILE", help="run a .base file of the vault")
    parser.add_argument("--view", metavar="NAME", help="one of its views; by default the first")
    parser.add_argument("--this", metavar="NOTE", help="the note that `this` means")
    parser.add_argument("-n", "--limit", type=int, help="at most this many rows")
    layout = parser.add_mutually_exclusive_group()
    layout.add_argument("--format", choices=["table", "json", "csv"])
    layout.add_argument("--csv", action="store_const", const="csv", dest="format", help="the same as --format csv")
    parser.set_defaults(run=_query)


def _query(shell: Shell) -> None:
    options = shell.options
    if options.json and options.format not in (None, "json"):
        raise UsageError(f"--json and the format {options.format} do not go together.", "Choose one.")
    options.json = options.json or options.format == "json"
    given = {name: getattr(options, name) for name in ("of", "select", "sort", "base", "view", "this", "dataview")}
    given |= {"where": options.condition or options.where, "groupBy": options.group_by}
    given |= {"tasks": options.tasks and "\n".join(options.tasks)}
    given |= {"summaries": options.summary and dict(one.partition("=")[::2] for one in options.summary)}
    result = _all_rows(shell, given, sys.maxsize if options.limit is None else options.limit)
    if options.format == "csv":
        _print_csv(result)
    else:
        shell.show(result, _lines)
    if not options.json:
        left_out = [
            f"Left out, since reading it needs approval: some of {name}." for name in result.get("needsApproval", ())
        ]
        if "unreadable" in result:
            left_out.append(f"Left out: {result['unreadable']:,} notes that cannot be read now.")
        for remark in filter(None, [result.get("warning"), *left_out]):
            print(harmless(remark), file=sys.stderr)


def _all_rows(shell: Shell, given: Json, limit: int) -> Json:
    result = shell.call("query", {**given, "limit": min(limit, MOST_ROWS)})
    while "nextCursor" in result and (wanted := limit - len(result["rows"])) > 0:
        page = shell.call("query", {**given, "limit": min(wanted, MOST_ROWS), "cursor": result.pop("nextCursor")})
        result |= {**page, "rows": result["rows"] + page["rows"]}
    return result


def _text(cell: Any) -> str:
    if isinstance(cell, list):
        return ", ".join(map(_text, cell))
    return "" if cell is None else cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)


def _lines(result: Json) -> Iterator[str]:
    heads = [result.get("displayNames", {}).get(column, column) for column in result["columns"]]
    yield from table([heads, *(list(map(_text, row)) for row in result["rows"])])
    shown, total = len(result["rows"]), result["total"]
    yield f"\n{shown:,} of {counted(total, 'row')}" if shown < total else f"\n{counted(total, 'row')}"
    for column, value in result.get("summaries", {}).items():
        yield f"Summary of {column}: {_text(value)}"
        for group in result.get("groups", ()):
            yield f"  {_text(group['value']) or '(none)'}: {_text(group['summaries'][column])}"


def _inert(cell: Any) -> str:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    text = _text(cell)
    is_formula = text.lstrip().startswith(_FORMULA_SIGNS) or text.startswith(("\t", "\r"))
    return "'" + text if is_formula and not isinstance(cell, int | float) else text


def _print_csv(result: Json) -> None:
    written = io.StringIO()
    csv.writer(written).writerows(map(_inert, row) for row in (result["columns"], *result["rows"]))
    text = harmless(written.getvalue()) if sys.stdout.isatty() else written.getvalue()
    sys.stdout.buffer.write(text.encode())  # as bytes, or Windows would double each line's end
