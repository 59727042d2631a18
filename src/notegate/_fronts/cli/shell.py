"""What a command is given: the open project, and ways to call, print and ask."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from notegate._base.errors import RETRYABLE, NotegateError, explain
from notegate._engine.arguments import MAX_REQUEST_BYTES, request_too_large
from notegate._engine.dispatcher import Dispatcher
from notegate._engine.envelope import unwrapped
from notegate._engine.gate.approvals import ApprovalRequest
from notegate._engine.gate.caller import Caller, Route
from notegate._engine.gate.policy import Policy
from notegate._engine.home import Home, Selection
from notegate._engine.project import Project
from notegate._engine.workspace import Workspace
from notegate._fronts.opening import Options, open_project
from notegate._stores.accepted_losses import AcceptedLosses, kinds_in

T = TypeVar("T")
Json = dict[str, Any]
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")
_DIFF_LINES_SHOWN = 60


class UsageError(NotegateError):
    def __init__(self, message: str, hint: str) -> None:
        super().__init__("bad_argument", message, hint)


class Shell:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self._opened: tuple[Dispatcher, Caller] | None = None

    def open(
        self, route: Route = "cli", *, long_lived: bool = False, narrowed: bool = True
    ) -> tuple[Dispatcher, Caller]:
        """Unless `narrowed`, options such as --profile and --folder are the command's own business."""
        if self._opened is None:
            given = self.options
            options = Options(project=given.project, vault=given.vault, apple=given.apple, apple_db=given.apple_db)
            options.require_host, options.yes = given.require_host, given.yes
            if narrowed:
                options.profile, options.folder = given.profile, given.folder
                options.policy = None if given.policy is None else Policy.load(given.policy)
                options.allow, options.toolsets = (None if v is None else [v] for v in (given.allow, given.toolsets))
            earlier = Home().projects() if given.apple or given.apple_db else {}
            self._opened = open_project(options, route, long_lived=long_lived)
            project = self._opened[0].project
            if project.folder in earlier and not earlier[project.folder].apple:
                _announce_apple_notes(project)
            project.show_progress = route == "cli" and not long_lived and sys.stderr.isatty()
        return self._opened

    def selection(self) -> Selection:
        """Without opening the project, which may be damaged."""
        return Home().select(**self.given("project", "vault", "apple", "apple_db"))

    def owners_project(self) -> Project:
        return self.open(narrowed=False)[0].project

    def act_as_owner(self) -> None:
        dispatcher, caller = self.open(narrowed=False)
        self._opened = (dispatcher, msgspec.structs.replace(caller, owner=True))

    def read_without_masks(self) -> None:
        """Unless the command is run as an agent would be, with a profile or a policy."""
        dispatcher, caller = self.open()
        self._opened = (
            dispatcher,
            msgspec.structs.replace(caller, exports=not (caller.profile or caller.own_policy or caller.policies)),
        )

    def call(self, operation: str, arguments: object, internally_as: Caller | None = None) -> Json:
        dispatcher, caller = self.open()
        for_good: list[str] = []
        is_terminal = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
        approver = partial(_ask_at_terminal, for_good=for_good) if is_terminal else None
        envelope = dispatcher.call(
            internally_as or caller, operation, arguments, approver, internal=bool(internally_as)
        )
        result = unwrapped(envelope)
        if for_good:
            AcceptedLosses(dispatcher.project.database).accept(for_good)
        return result

    def look(self, work: Callable[[Workspace], T]) -> T:
        dispatcher, caller = self.open()
        return dispatcher.look(caller, work)

    def given(self, *names: str) -> Json:
        """These options, as arguments of the same names."""
        return {name: getattr(self.options, name) for name in names}

    def all_pages(self, operation: str, arguments: Json, key: str) -> list[Json]:
        rows, cursor = [], None
        while True:
            page = self.call(operation, {**arguments, "limit": 1000, "cursor": cursor})
            rows += page[key]
            if not (cursor := page.get("nextCursor")):
                return rows

    def show(self, result: Any, lines: Callable[[Any], Iterable[str]]) -> None:
        """Print the envelope with --json, and otherwise lines for a person."""
        if self.options.json:
            print_json({"ok": True, "result": result})
        else:
            for line in lines(result):
                print(harmless(line))

    def show_text(self, result: Json, text: str, warning: str | None = None) -> None:
        """A pipe gets the text exactly."""
        self.show(result, lambda _: ())
        if not self.options.json:
            sys.stdout.write(harmless(text) if sys.stdout.isatty() else text)
            if warning:
                print(harmless(warning), file=sys.stderr)

    def show_error(self, error: NotegateError, prefix: str = "") -> None:
        if self.options.json:
            print_json({"ok": False, "error": error.to_json()})
        else:
            print(harmless(f"{prefix}{error.message}\n{error.hint}"), file=sys.stderr)

    def close(self) -> None:
        if self._opened is not None:
            self._opened[0].close()

    def finish_jobs(self) -> None:
        """With no host, a command that ends must do its own jobs first."""
        if self._opened is not None and not self._opened[0].project.long_lived:
            sys.stdout.flush()
            self._opened[0].jobs.finish()


def _announce_apple_notes(project: Project) -> None:
    """One command with --apple is enough to add them for good, which the owner must not learn from an agent."""
    way_back = f"notegate --project {project.config.project_id} config apple false"
    message = f"Apple Notes is now part of the project {project.config.name}, and its connected apps can reach it."
    print(harmless(f"{message}\nTo take it out again: {way_back}"), file=sys.stderr)


def run_command(options: argparse.Namespace) -> int:
    shell = Shell(options)
    try:
        status = options.run(shell)
        shell.finish_jobs()
        sys.stdout.flush()
        return status or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 0
    except Exception as raised:
        from notegate._fronts.copies.relay import inside_a_sandbox

        error = inside_a_sandbox(options.command) or explain(raised)
        shell.show_error(error, f"{error.code}: ")
        return 2 if isinstance(error, UsageError) else 75 if error.code in RETRYABLE else 1
    finally:
        shell.close()


def way_back(result: Json) -> str:
    """What to tell a person after a write."""
    if "proposalId" in result:
        return f"Nothing has changed yet. To review it: notegate proposals show {result['proposalId']}"
    return f"To take it back: notegate undo {result['changeId']}" if "changeId" in result else "Nothing changed."


def print_json(value: object, *, pretty: bool = False) -> None:
    text = msgspec.json.encode(value)
    print((msgspec.json.format(text) if pretty else text).decode())


def harmless(text: str) -> str:
    """A note must not be able to steer the terminal, or disguise a question."""
    return _CONTROL.sub("\ufffd", text)


def table(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    cells = [[" ".join(str(cell).split()) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 48) for column in zip(*cells, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def read_input(source: str) -> str:
    """A file's text, or standard input for `-`."""
    try:
        with nullcontext(sys.stdin.buffer) if source == "-" else Path(source).expanduser().open("rb") as stream:
            data = stream.read(MAX_REQUEST_BYTES + 1)
        if len(data) > MAX_REQUEST_BYTES:
            raise request_too_large()
        return data.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {source}: {error.strerror}.", "Check the path.") from None
    except UnicodeDecodeError:
        raise UsageError("The input is not UTF-8.", "Save it as UTF-8.") from None


def add_input_options(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--input", metavar="JSON", help="the arguments")
    source.add_argument("--input-file", metavar="FILE", help="a file that holds them, or - for standard input")


def json_input(options: argparse.Namespace) -> Any:
    text = options.input if options.input_file is None else read_input(options.input_file)
    try:
        return {} if text is None else msgspec.json.decode(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The input is not valid JSON: {error}.", 'Pass an object, such as {"id": "…"}.') from None


def _ask_at_terminal(request: ApprovalRequest, for_good: list[str]) -> bool:
    """`for_good` gets the kinds of loss that the owner does not want to be asked about again."""
    kinds = kinds_in(effect.payload for effect in request.effects)
    choices = "[y/N, or a to accept these kinds of loss always]" if kinds else "[y/N]"
    lines = request.diff.splitlines()
    more = [f"… and {len(lines) - _DIFF_LINES_SHOWN} more lines"] if len(lines) > _DIFF_LINES_SHOWN else []
    question = "\n".join([*lines[:_DIFF_LINES_SHOWN], *more, f"{request}. Allow? {choices} "])
    print(harmless(question), end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline().strip().lower()
    if kinds and answer in ("a", "always"):
        for_good += kinds
        return True
    return answer in ("y", "yes")
