"""`edit`, `set` and `task`; `rename`, `merge`, `attach` and `file`."""

import sys
from base64 import b64decode
from collections.abc import Iterator

from notegate._formats.markdown.frontmatter import plain_value
from notegate._fronts.cli.asking import say
from notegate._fronts.cli.naming import NOTE_HELP, note_id
from notegate._fronts.cli.notes import add_write_options, write
from notegate._fronts.cli.parser import Parser
from notegate._fronts.cli.shell import Json, Shell, UsageError, read_input


def rename_command(parser: Parser) -> None:
    parser.add_argument("what", choices=["tag", "property", "heading", "folder", "file"])
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("--in", dest="note", metavar="NOTE", help=f"for a heading: {NOTE_HELP}")
    parser.add_argument("--accept-broken-links", action="store_true")
    add_write_options(parser, run=_rename)


def _rename(shell: Shell) -> None:
    def summary(result: Json) -> str:
        counts = f"{result['changed']:,} changed, {result['repairedNotes']:,} repaired"
        return f"Renamed to {options.new}: {counts}, {result['brokenNotes']:,} left as they were."

    options = shell.options
    if (options.what == "heading") != bool(options.note):
        raise UsageError("--in names the note of a heading, and is only for that.", "See `notegate rename --help`.")
    names = shell.given("what", "old", "new")
    write(shell, summary, "rename", {**names, "acceptBrokenLinks": options.accept_broken_links})


def merge_command(parser: Parser) -> None:
    parser.add_argument("keep", help=NOTE_HELP)
    parser.add_argument("drop", help="the note that is added to it, and then deleted")
    parser.add_argument("--accept-broken-links", action="store_true")
    add_write_options(parser, run=_merge)


def _merge(shell: Shell) -> None:
    notes = {name: note_id(shell, getattr(shell.options, name)) for name in ("keep", "drop")}
    write(shell, "Merged into", "merge_notes", {**notes, "acceptBrokenLinks": shell.options.accept_broken_links})


def attach_command(parser: Parser) -> None:
    parser.add_argument("note", help=NOTE_HELP)
    parser.add_argument("file")
    parser.add_argument("--section")
    add_write_options(parser, run=_attach)


def _attach(shell: Shell) -> None:
    arguments = {"path": shell.options.file, "section": shell.options.section}
    write(shell, lambda result: f"Embedded {result['attachment']} in {result['path']}", "attach_file", arguments)


def file_command(parser: Parser) -> None:
    parser.add_argument("path", help="in the vault")
    parser.add_argument("--page", type=int, help="of a PDF")
    parser.add_argument(
        "--write", metavar="FROM", help="write a canvas or base from this file, or - for standard input"
    )
    parser.add_argument("--revision", help="to replace a file: the one that --json shows")
    add_write_options(parser, run=_file)


def _file(shell: Shell) -> None:
    options = shell.options
    if options.write:
        arguments = {"path": options.path, "text": read_input(options.write), "revision": options.revision}
        write(shell, lambda result: f"Wrote {result['path']}", "write_file", arguments)
        return
    file = shell.call("read_file", {"path": options.path, "page": options.page})
    if "text" in file or options.json:
        shell.show_text(file, file.get("text", ""))
    elif sys.stdout.isatty():
        say(f"It is an image ({file['mimeType']}). To save it, end the command with > and a file name.")
    else:
        sys.stdout.buffer.write(b64decode(file["data"]))


def edit_command(parser: Parser) -> None:
    parser.add_argument("note", help=NOTE_HELP)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("--section", help="look only here")
    parser.add_argument("--all", action="store_true", help="replace every occurrence")
    add_write_options(
        parser, run=lambda shell: write(shell, "Edited", "edit_note", shell.given("old", "new", "section", "all"))
    )


def set_command(parser: Parser) -> None:
    parser.add_argument("note", help=NOTE_HELP)
    parser.add_argument("values", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--remove", action="append", default=[], metavar="NAME", help="remove a property")
    parser.add_argument("--add", action="append", default=[], metavar="NAME=ITEM", help="add to a list, such as tags")
    parser.add_argument("--drop", action="append", default=[], metavar="NAME=ITEM", help="take out of a list")
    add_write_options(parser, run=_set)


def _set(shell: Shell) -> None:
    options = shell.options
    changes: Json = {"set": dict(_pairs(options.values)), "remove": options.remove, "add": {}, "drop": {}}
    for kind in ("add", "drop"):
        for name, item in _pairs(getattr(options, kind)):
            changes[kind].setdefault(name, []).append(item)
    write(shell, "Edited", "set_properties", changes)


def _pairs(typed: list[str]) -> Iterator[tuple[str, object]]:
    for name, equals, value in (pair.partition("=") for pair in typed):
        if not equals:
            raise UsageError(f"{name!r} has no value.", "Write it as in status=done.")
        yield name.strip(), plain_value(value.strip())


def task_command(parser: Parser) -> None:
    parser.add_argument("note", help=NOTE_HELP)
    parser.add_argument("line", type=int, nargs="?", help="counted from 1")
    parser.add_argument("text", help="the task's text, or a part that tells it apart")
    parser.add_argument("--status", default="done", help="done (the default), open, or the character for the box")
    add_write_options(
        parser, run=lambda shell: write(shell, "Edited", "set_task", shell.given("line", "text", "status"))
    )
