"""Many calls as one, and telling an agent about the operations that it can use in them."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from notegate._base.errors import NotegateError
from notegate._engine.arguments import parse_arguments
from notegate._engine.gate.effects import TOOLSETS, NotesRead, NotesWrite, SourcesRead, SourcesWrite
from notegate._engine.operation import CONTENT, PATHS, Arguments, Operation, Result, WriteArguments, operation
from notegate._engine.paging import fitting, weight
from notegate._engine.schemas import input_schema, result_schema
from notegate._engine.workspace import Workspace
from notegate._operations.catalogue import find_operation
from notegate._operations.shapes import Name

_MOST_STEPS = 1000
_EARLIER = re.compile(r"\$(\d{1,9})")
_TAKE_IDS = ("id", "ids", "keep", "drop")
# What a later call needs, and whatever says that a step did less than it was asked to.
_KEPT_OF_A_WRITE = ("id", "path", "link", "jobID", "warning", "notice", "imported", "skipped", "warnings")
_SMALLEST_SHARE = 3000  # of an MCP reply, for one read


def _short(effects: frozenset[str]) -> tuple[str, ...]:
    return tuple(sorted(name.removeprefix("std::") for name in effects))


class BatchStep(Struct, forbid_unknown_fields=True):
    op: Annotated[str, Meta(max_length=200)]
    # Some clients can send an object with free keys only as JSON in a string.
    args: Annotated[Any, Meta(extra_json_schema={"type": "object"})] = None


class Batch(WriteArguments):
    steps: Annotated[list[BatchStep], Meta(min_length=1)]
    title: Annotated[str, Meta(max_length=200, description="What it is for; the owner sees this")] = ""
    folder: Name | None = None

    def only_reads(self) -> bool:
        """The first step decides. A faulty one fails either way."""
        try:
            return not find_operation(self.steps[0].op, ["public"]).writes
        except NotegateError:
            return True


class BatchResult(Result):
    results: list[dict[str, Any]]
    unlisted: int = 0  # results of writes that did not fit an MCP reply


@operation(
    *_short(NotesWrite | SourcesWrite),
    may_raise=(*_short(NotesRead | SourcesRead), "files::import", "net::fetch"),
    toolsets=TOOLSETS,
    input_tags=CONTENT + PATHS,
    output_tags=CONTENT + PATHS,
)
def batch(workspace: Workspace, args: Batch) -> BatchResult:
    """Make up to 1,000 writes as one change, whole or not at all; or many reads in one call. A step sees those before
    it, and the id "$1" means the result of the first."""
    if len(args.steps) > _MOST_STEPS:
        raise NotegateError("too_large", f"A batch may have at most {_MOST_STEPS:,} steps.", "Send it in parts.")
    only_reads, room = args.only_reads(), workspace.budget
    workspace.draft.name(" ".join(args.title.split()))
    results: list[dict[str, Any]] = []
    for number, step in enumerate(args.steps, 1):
        with workspace.step(number):
            named = _operation(step.op, only_reads=only_reads)
            given = _arguments(named, step.args, results)
            if room is not None and room <= 0:
                raise NotegateError("too_large", "The results so far fill the reply.", "Send fewer reads at once.")
            share = room and max(room // (len(args.steps) - len(results)), min(room, _SMALLEST_SHARE))
            result = msgspec.to_builtins(workspace.run(named, given, share if only_reads else room))
            if only_reads and room is not None:
                room -= weight(result) + 2
        results.append(result if only_reads else {key: result[key] for key in _KEPT_OF_A_WRITE if result.get(key)})
    if only_reads:
        return BatchResult(results)
    listed = fitting(results, room and room // (2 if args.dry_run else 1))
    return BatchResult(listed, len(results) - len(listed))


def _operation(name: str, *, only_reads: bool) -> Operation:
    found = find_operation(name, ["public"])
    if found is batch:
        raise NotegateError("bad_argument", "A batch cannot hold a batch.", "Put its steps in this one.")
    if found.writes == only_reads:
        raise NotegateError("bad_argument", "A batch holds either writes or reads, not both.", "Send two batches.")
    return found


def _arguments(named: Operation, given: Any, earlier: list[dict[str, Any]]) -> Arguments:
    try:
        given = msgspec.json.decode(given or "{}") if isinstance(given, str) else {} if given is None else given
    except (msgspec.DecodeError, RecursionError):
        raise NotegateError("bad_argument", "`args` is not a JSON object.", 'Write {"id": "…"}.') from None
    args = parse_arguments(named, given)
    if isinstance(args, WriteArguments) and (args.dry_run or args.idempotency_key):
        message = "`dryRun` and `idempotencyKey` are for the whole batch."
        raise NotegateError("bad_argument", message, "Put them beside `steps`.")
    for name in _TAKE_IDS:
        if isinstance(value := getattr(args, name, None), str | list):
            setattr(args, name, [_id(v, earlier) for v in value] if isinstance(value, list) else _id(value, earlier))
    return args


def _id(reference: str, earlier: list[dict[str, Any]]) -> str:
    if not (found := _EARLIER.fullmatch(reference)):
        return reference
    if not 1 <= int(found[1]) <= len(earlier) or "id" not in earlier[int(found[1]) - 1]:
        message = f"{reference} is not an earlier step whose result has an id."
        raise NotegateError("bad_argument", message, "Steps are counted from 1.")
    return str(earlier[int(found[1]) - 1]["id"])


class Describe(Arguments):
    op: Annotated[str, Meta(min_length=1, max_length=200)]


class Description(Result):
    op: str
    description: str
    writes: bool
    input_schema: dict[str, Any]
    result_schema: dict[str, Any]


@operation(toolsets=TOOLSETS)
def describe(workspace: Workspace, args: Describe) -> Description:
    """Give the arguments and result of any operation, so that you can use it as a step of batch."""
    found = find_operation(args.op, ["public"])
    locked = ["folder"] if workspace.folder else []
    return Description(found.name, found.description, found.writes, input_schema(found, locked), result_schema(found))
