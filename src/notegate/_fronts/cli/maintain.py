"""`call` and `maintain`: any operation, with JSON."""

import argparse
import signal
from collections.abc import Iterator

from notegate._base.errors import NotegateError
from notegate._fronts.cli.parser import Parser, narrowing
from notegate._fronts.cli.shell import (
    Json,
    Shell,
    UsageError,
    add_input_options,
    json_input,
    print_json,
    table,
)
from notegate._operations.catalogue import find_operation, operations


def maintain_command(parser: Parser) -> None:
    own = {name: op for name, op in operations().items() if op.tier == "maintainer"}
    listing = table((f"  {name}", op.description.partition(". ")[0].rstrip(".")) for name, op in own.items())
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "operations (their arguments are in docs/operations.md):\n  " + "\n  ".join(listing)
    parser.add_argument("operation", metavar="OP", choices=list(own))
    parser.add_argument("batch", nargs="?", metavar="BATCH", help="for batch_status and undo_batch")
    add_input_options(parser)
    parser.set_defaults(run=_maintain)


def _maintain(shell: Shell) -> int:
    from notegate._operations.maintain.runs import Cancelled  # `call` need not load these operations

    options = shell.options
    arguments = json_input(options)
    if options.batch is not None:
        if options.operation not in ("batch_status", "undo_batch") or arguments:
            raise UsageError(f"{options.batch!r} is not expected here.", "Pass arguments with --input or --input-file.")
        arguments = {"batchId": options.batch}
    if options.operation == "undo_batch" and not narrowing(options):
        shell.act_as_owner()  # as `notegate undo` does
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        result = shell.call(options.operation, arguments)
    except Cancelled as cancelled:
        shell.show_error(cancelled.report)
        return 130
    if options.json or "batchId" in result or "passages" in result:
        shell.show(result, _passage_lines if "passages" in result else _batch_lines)
    else:
        print_json(result, pretty=True)
    return 0


def _place(row: Json) -> str:
    return str(row.get("path") or row["title"])


def _batch_lines(report: Json) -> Iterator[str]:
    if "contents" in report:
        rows = [(file["outcome"], file["path"]) for file in (*report["chapters"], report["contents"])]
    else:
        verbs = {"written": "wrote", "undone": "undid", "failed": "failed", "skipped": "skipped"}
        rows = [
            (verb, _place(row) + (f" ({row['reason']})" if "reason" in row else ""))
            for key, verb in verbs.items()
            for row in report.get(key, [])
        ]
    yield from table(rows) if rows else ["Nothing to do."]
    if "citations" in report:
        yield f"Points kept: {len(report['citations'])}. Left out for want of a real quote: {report['unverified']}."
    if report.get("written"):
        yield f"Batch {report['batchId']} is {report['state']}. Undo: notegate maintain undo_batch {report['batchId']}"
    elif not report["batchId"]:
        yield "This was a dry run; nothing was written."


def _passage_lines(inspection: Json) -> Iterator[str]:
    yield from table(
        (f"[{number}]", f"{row['score']:.3f}", _place(row), row.get("section") or row.get("page", ""))
        for number, row in enumerate(inspection["passages"], 1)
    )
    yield f"\nWhat {inspection['task']} would send:\n\n{inspection['instructions']}\n\n{inspection['prompt']}"


def call_command(parser: Parser) -> None:
    parser.add_argument("operation", metavar="OP")
    add_input_options(parser)
    parser.set_defaults(run=_call)


def _call(shell: Shell) -> None:
    shell.options.json = True
    try:
        operation = find_operation(shell.options.operation, ["public"])
    except NotegateError as error:
        known = operations().get(shell.options.operation)
        hint = "The owner runs it with `notegate maintain`." if known and known.tier == "maintainer" else error.hint
        raise UsageError(error.message, hint) from None
    print_json({"ok": True, "result": shell.call(operation.name, json_input(shell.options))})
