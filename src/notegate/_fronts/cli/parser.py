"""The list of commands, and the options that they all share."""

import argparse
import importlib
import sys

import notegate

TYPE_CHECKING = False  # importing `typing` would slow the start
if TYPE_CHECKING:
    from collections.abc import Callable, Container
    from typing import NoReturn

# Name: its module in this package, which has `NAME_command(parser)`, and its line in the help.
COMMANDS = {
    "search": ("notes", "find passages in notes and sources"),
    "query": ("query", "print a table of notes, tasks, links or sources, or a view of a base"),
    "ls": ("notes", "list notes, folders or tags"),
    "cat": ("notes", "print a note, or one section of it"),
    "links": ("notes", "list a note's links and backlinks"),
    "new": ("notes", "create a note"),
    "append": ("notes", "add to a note"),
    "edit": ("files", "replace text in a note"),
    "set": ("files", "change a note's properties"),
    "task": ("files", "tick or reopen a task"),
    "mv": ("notes", "rename or move a note, and repair the links to it"),
    "rename": ("files", "rename a tag, property, heading, folder or file, and repair what refers to it"),
    "merge": ("files", "make one note of two"),
    "attach": ("files", "copy a file into the vault, and embed it in a note"),
    "file": ("files", "print an attachment, canvas or base, or write a canvas or base"),
    "rm": ("notes", "move a note to Recently Deleted"),
    "undelete": ("notes", "bring a deleted note back"),
    "source": ("sources", "add, list, tag, import and export research sources"),
    "apple": ("apple", "export Apple Notes as a Markdown vault"),
    "init": ("init", "find your notes and choose what agents may do"),
    "connect": ("connect", "add Notegate to an MCP client"),
    "run": ("copies", "run an agent in a sandbox, on a copy of the notes; its changes become a proposal"),
    "checkout": ("copies", "write what a profile may read as an ordinary folder"),
    "checkin": ("copies", "turn what changed in such a folder into a proposal"),
    "ui": ("serving", "open the console in a browser"),
    "log": ("activity", "show changes, or the gate's decisions"),
    "undo": ("activity", "take back a change, or one agent's whole run"),
    "approvals": ("approvals", "list and answer open questions"),
    "proposals": ("proposals", "review, accept or reject what agents have drafted"),
    "private": ("private", "list what is hidden and why, hide more, or release it"),
    "policy": ("policies", "check a policy, explain a decision, or print a preset"),
    "profile": ("profiles", "store what one agent may do"),
    "status": ("settings", "show the project's state"),
    "config": ("settings", "show or change the project's settings"),
    "projects": ("settings", "list the projects"),
    "doctor": ("doctor", "find problems, each with its remedy"),
    "index": ("index", "build the search index, and with --semantic the vectors"),
    "backup": ("backup", "write the project's durable state to one file"),
    "restore": ("backup", "bring a project's state back from a backup"),
    "repair": ("backup", "replace a damaged database with the copy that Notegate keeps"),
    "export": ("export", "write a contract that programs can discover"),
    "provider": ("providers", "manage the profiles of language models"),
    "maintain": ("maintain", "run an operation that only the owner may"),
    "notemd": ("export", "discover what the Notemd plugin for Obsidian offers"),
    "completion": ("completion", "print a script for shell completion"),
    "call": ("maintain", "call any operation with JSON"),
    "mcp": ("serving", "serve MCP over standard input and output"),
    "serve": ("serving", "be the project's host: writer, watcher and bridge folder"),
    "service": ("service", "start the host at login"),
    "demo": ("demo", "watch an MCP client search, write and be refused in a sample vault"),
}

# Flag: the name of its value, if it takes one, and its line in the help.
_SHARED_OPTIONS = {
    "--project": ("NAME", "a project that exists already"),
    "--vault": ("DIR", "a folder of Markdown notes; needs no set-up"),
    "--apple": (None, "Apple Notes"),
    "--apple-db": ("FILE", "an Apple Notes database, for reading on any system"),
    "--profile": ("NAME", "act under a stored profile; other options only narrow it"),
    "--policy": ("FILE", "a policy file, instead of the default policy"),
    "--folder": ("F", "confine to this folder and those below it"),
    "--allow": ("SET", "NotesRead, NotesWrite, Notes, SourcesRead, SourcesWrite or Sources; several with commas"),
    "--toolsets": ("LIST", "notes, sources, or both"),
    "--require-host": (None, "fail unless `notegate serve` is running"),
    "--yes": (None, "answer questions with yes; a rejection still stands"),
    "--json": (None, "print JSON"),
}
_NARROWING = ("profile", "policy", "folder", "allow", "toolsets")


class Misuse(SystemExit):
    """Exit status 2, with what was wrong, for a caller who wants it as JSON."""

    def __init__(self, message: str, prog: str) -> None:
        super().__init__(2)
        self.error = {"code": "bad_argument", "message": message, "hint": f"See `{prog} --help`."}


class _Reporting(argparse.ArgumentParser):
    def error(self, message: str) -> "NoReturn":
        self.print_usage(sys.stderr)
        print(f"{self.prog}: error: {message}", file=sys.stderr)
        raise Misuse(message, self.prog)


class Parser(_Reporting):
    def __init__(self, prog: str, description: str | None = None, **settings: object) -> None:
        epilog = "`notegate --help` lists the options that every command takes."
        super().__init__(prog=prog, description=description, epilog=epilog, allow_abbrev=False)
        self._add_parser: Callable[..., Parser] | None = None

    def action(self, name: str, summary: str, run: "Callable[..., object]") -> "Parser":
        """Add a word that follows the command. One must be given, unless the command has a `run` of its own."""
        if self._add_parser is None:
            self._add_parser = self.add_subparsers(metavar="ACTION", required=not self.get_default("run")).add_parser
        action = self._add_parser(name, help=summary, description=summary)
        action.set_defaults(run=run)
        return action


class _Once(argparse.Action):
    """A wrapper script's `--folder Work` must not be undone by a second `--folder` after it."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, value: object, flag: str | None = None
    ) -> None:
        if getattr(options, self.dest) not in (None, value):
            parser.error(f"{self.option_strings[0]} is given twice")
        setattr(options, self.dest, value)


def shared_parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<11}{summary}" for name, (_, summary) in COMMANDS.items())
    parser = _Reporting(
        prog="notegate",
        usage="notegate [options] COMMAND ...",
        description=f"{notegate.__doc__}\n\ncommands:\n{listing}",
        epilog="Options work before or after the command. Exit: 0 done, 1 refused or failed, 2 usage, 75 try again.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
        allow_abbrev=False,
    )
    add_shared_options(parser)
    parser.add_argument("--version", action="version", version=f"notegate {notegate.__version__}")
    return parser


def add_shared_options(parser: argparse.ArgumentParser, without: "Container[str]" = ()) -> None:
    for flag, (value, text) in _SHARED_OPTIONS.items():
        if flag in without:
            continue
        if value:
            parser.add_argument(flag, metavar=value, action=_Once, help=text)
        else:
            parser.add_argument(flag, action="store_true", help=text)


def add_arguments(name: str, parser: Parser) -> Parser:
    """Give the parser the arguments of this command, which imports its module."""
    getattr(importlib.import_module(f"notegate._fronts.cli.{COMMANDS[name][0]}"), f"{name}_command")(parser)
    return parser


def narrowing(options: argparse.Namespace) -> list[str]:
    """Which of the options that narrow a caller were given."""
    return [f"--{name}" for name in _NARROWING if getattr(options, name) is not None]


def parse_shared_options(argv: list[str]) -> tuple[argparse.Namespace, str, list[str]]:
    """The shared options wherever they stand, the command's name, and the rest."""
    parser = shared_parser()
    end = argv.index("--") if "--" in argv else len(argv)
    options, rest = parser.parse_known_args(argv[:end])
    if rest[:1] == ["help"] and rest[1:]:
        rest = [*rest[1:], "--help"]
    if not rest or rest[0] in ("-h", "--help", "help"):
        parser.print_help(sys.stdout if rest else sys.stderr)
        parser.exit(0 if rest else 2)
    if rest[0] not in COMMANDS:
        from notegate._base.errors import did_you_mean

        kind, known = ("an option", [*_SHARED_OPTIONS, "--version"]) if rest[0][:1] == "-" else ("a command", COMMANDS)
        parser.error(f"{rest[0]!r} is not {kind}. {did_you_mean(rest[0], known)}See `notegate --help`.")
    options.command = rest[0]
    return options, rest[0], rest[1:] + argv[end:]
