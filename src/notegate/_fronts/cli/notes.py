"""Short commands for notes."""

from collections.abc import Callable, Iterator

from notegate._base.errors import did_you_mean
from notegate._base.names import TRASH, join
from notegate._fronts.cli.asking import has_notes, say
from notegate._fronts.cli.naming import NOTE_HELP, call_on_note, folder_names, is_folder
from notegate._fronts.cli.parser import Parser
from notegate._fronts.cli.shell import Json, Shell, UsageError, read_input, table, way_back


def place(row: Json) -> str:
    return str(row["path"] if "path" in row and row["folder"] != TRASH else join(row["folder"], row["title"]))


def search_command(parser: Parser) -> None:
    parser.add_argument("query", nargs="+")
    parser.add_argument("--scope", choices=["all", "notes", "sources"])
    parser.add_argument("--tag")
    parser.add_argument("--mode", choices=["keyword", "semantic", "hybrid", "literal", "regex"])
    parser.add_argument("--where", metavar="EXPRESSION", help="as for `query`")
    parser.add_argument("--within", action="append", metavar="ID", help="only this note or source; may be repeated")
    parser.add_argument("--passages", type=int, metavar="N", help="the most hits in one note or source")
    parser.add_argument("-n", "--limit", type=int)
    parser.set_defaults(run=_search)


def _search(shell: Shell) -> None:
    def lines(result: Json) -> Iterator[str]:
        yield from result.get("relaxed", ())
        for hit in result["hits"]:
            within = f" › {hit['section']}" if "section" in hit else f", page {hit['page']}" if "page" in hit else ""
            within += f", line {hit['line']}" if "line" in hit else ""
            yield f"{place(hit)}{within}  [{hit['id']}]"
            if hit.get("snippet"):
                yield f"    {hit['snippet']}"
        if not result["hits"]:
            hint = "" if has_notes(shell) else " No notes are set up; `notegate init` does that."
            yield f"Nothing found.{hint}"
        if "unreadable" in result:
            yield f"Left out: {result['unreadable']:,} notes that cannot be read now. `notegate doctor` names them."

    if not "".join(shell.options.query).strip():
        raise UsageError("There is nothing to search for.", "Give some words or a question.")
    given = shell.given("scope", "tag", "mode", "limit", "where", "within", "passages")
    shell.show(shell.call("search", {"query": " ".join(shell.options.query), **given}), lines)


def ls_command(parser: Parser) -> None:
    parser.add_argument("within", nargs="?", metavar="FOLDER")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--tag", help="only notes with this tag")
    kind.add_argument("--folders", action="store_true", help="list folders instead")
    kind.add_argument("--tags", action="store_true", help="list tags instead")
    parser.set_defaults(run=_ls)


def _ls(shell: Shell) -> None:
    options = shell.options
    key = "folders" if options.folders else "tags" if options.tags else "notes"
    tagged = {"tag": options.tag} if options.tag else {}
    rows = shell.all_pages(f"list_{key}", {"folder": options.within, **tagged}, key)
    if not rows and not options.json:
        within = options.within or shell.open()[0].project.rules_for(shell.open()[1]).folder
        if within and not is_folder(shell, within):
            say(f"There is no folder {within!r}. {did_you_mean(within, folder_names(shell))}".rstrip())
    if key == "notes":
        shell.show({key: rows}, lambda _: table((row["id"], row["modified"][:10], place(row)) for row in rows))
    else:
        shell.show({key: rows}, lambda _: table((row["noteCount"], row.get("path") or row["name"]) for row in rows))


def cat_command(parser: Parser) -> None:
    parser.add_argument("note", help=NOTE_HELP)
    parser.add_argument("--section", help="a heading, a path such as A/B, or ^block-id")
    parser.add_argument("--format", choices=["markdown", "text", "outline"])
    parser.set_defaults(run=_cat)


def _cat(shell: Shell) -> None:
    note = call_on_note(shell, "read_note", shell.given("section", "format"))
    shell.show_text(note, note["body"], note.get("warning"))


def links_command(parser: Parser) -> None:
    parser.add_argument("note", help=NOTE_HELP)
    parser.add_argument("--direction", choices=["out", "in", "both"])
    parser.add_argument("--hops", type=int)
    parser.set_defaults(run=_links)


def _links(shell: Shell) -> None:
    def lines(result: Json) -> Iterator[str]:
        linked = [(row["direction"], row["id"], place(row)) for row in [*result["notes"], *result.get("sources", [])]]
        yield from table([*linked, *(("broken", "", target) for target in result["unresolved"])])
        if "nextCursor" in result:
            yield "There are more; `notegate call note_links` pages through them."

    shell.show(call_on_note(shell, "note_links", {**shell.given("direction", "hops"), "limit": 1000}), lines)


def add_write_options(parser: Parser, run: Callable[[Shell], object]) -> None:
    parser.set_defaults(run=run)
    parser.add_argument("--dry-run", action="store_true", help="show the diff and change nothing")
    parser.add_argument("--idempotency-key", metavar="KEY", help="a repeat with the same key changes nothing")


def write(shell: Shell, done: str | Callable[[Json], str], operation: str, arguments: Json) -> None:
    """`done` is what was done to the note or source that comes back, or makes that line from the result."""

    def lines(result: Json) -> Iterator[str]:
        if result.get("dryRun"):
            yield result["diff"].rstrip("\n") or "Nothing would change."
        elif callable(done):
            yield done(result)
        else:
            yield f"{done} {place(result)}  [{result['id']}]"
            if result.get("repairedNotes") or result.get("brokenNotes"):
                yield f"Links repaired in {result['repairedNotes']} notes, left broken in {result['brokenNotes']}."
        if "warning" in result:
            yield result["warning"]
        yield from (f"Another program's text was kept in {copy}" for copy in result.get("conflictCopies", []))
        if not result.get("dryRun"):
            yield way_back(result)

    common = {"dryRun": shell.options.dry_run, "idempotencyKey": shell.options.idempotency_key}
    send = call_on_note if getattr(shell.options, "note", None) is not None else Shell.call
    shell.show(send(shell, operation, {**arguments, **common}), lines)


def _body(text: str | None) -> str:
    return read_input("-") if text == "-" else text or ""


def new_command(parser: Parser) -> None:
    parser.add_argument("title", help="Title, or Folder/Title; without a folder, where new notes usually go")
    parser.add_argument("body", nargs="?", help="Markdown, or - for standard input")
    parser.add_argument("--store", choices=["vault", "apple"])
    parser.add_argument("--template", metavar="NAME", help="begin with this template")
    add_write_options(parser, run=_new)


def _new(shell: Shell) -> None:
    options = shell.options
    folder, slash, title = ("", "", options.title) if options.folder else options.title.rpartition("/")
    note = {"title": title, "body": _body(options.body), "folder": folder or slash, "store": options.store}
    write(shell, "Created", "create_note", {**note, "template": options.template})


def append_command(parser: Parser) -> None:
    parser.add_argument("note", help=NOTE_HELP)
    parser.add_argument("body", help="Markdown, or - for standard input")
    parser.add_argument("--section")
    parser.add_argument("--position", choices=["end", "start", "beforeSubsections"])
    parser.add_argument("--create-section", action="store_true", help="make the section if it is missing")
    add_write_options(parser, run=_append)


def _append(shell: Shell) -> None:
    options = shell.options
    where = {"section": options.section, "position": options.position, "createSection": options.create_section}
    write(shell, "Added to", "append_to_note", {"body": _body(options.body), **where})


def mv_command(parser: Parser) -> None:
    parser.add_argument("note", help=NOTE_HELP)
    parser.add_argument("target", help="a folder (a new one ends in /), a new title, or Folder/Title")
    parser.add_argument("--accept-broken-links", action="store_true")
    add_write_options(parser, run=_mv)


def _mv(shell: Shell) -> None:
    options = shell.options
    folder, slash, title = (options.target + ("/" if is_folder(shell, options.target) else "")).rpartition("/")
    target = {"toFolder": folder or slash, "title": title, "acceptBrokenLinks": options.accept_broken_links}
    write(shell, "Moved to", "move_note", target)


def rm_command(parser: Parser) -> None:
    parser.add_argument("note", help=NOTE_HELP)
    add_write_options(parser, run=lambda shell: write(shell, "Moved to", "delete_note", {}))


def undelete_command(parser: Parser) -> None:
    parser.add_argument("note", help='its title, its former path, or an id from `notegate ls "Recently Deleted"`')
    add_write_options(parser, run=lambda shell: write(shell, "Restored", "restore_note", {}))
