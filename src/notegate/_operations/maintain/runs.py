"""A run of an owner's operation: changes that are reported, resumed and undone together. To users it is a batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from notegate._base.change import Busy, Outdated
from notegate._base.errors import NotegateError, explain, listing
from notegate._engine.operation import Arguments, Result, WriteArguments, operation
from notegate._engine.runs import Run, RunState
from notegate._engine.workspace import Workspace
from notegate._operations.shapes import Id
from notegate._stores.items import Item

_NAMED = 15
_UNDO_EFFECTS = tuple(f"notes::{verb}" for verb in ("edit", "move", "delete"))


class Cancelled(KeyboardInterrupt):
    """Ctrl-C, with what the batch had written by then."""

    def __init__(self, report: NotegateError) -> None:
        super().__init__(f"{report.message} {report.hint}")
        self.report = report


class Wrote(Result):
    id: str
    title: str
    change_id: str
    operation: str
    path: str | None = None


class Left(Result):
    id: str
    title: str
    reason: str
    path: str | None = None


class BatchReport(Result):
    batch_id: str
    operation: str
    state: RunState
    written: list[Wrote]  # the changes that are in force
    failed: list[Left]


def left(item: Item, reason: str) -> Left:
    return Left(item.id, item.title, reason, item.path)


class Progress:
    def __init__(self, workspace: Workspace, run: Run) -> None:
        self.workspace = workspace
        self.runs = workspace.maintenance.runs
        self.run = run

    def write(self, name: str, **arguments: Any) -> dict[str, Any]:
        return self.workspace.maintenance.write(self.run, name, arguments)

    def has_written(self) -> bool:
        return bool(self.workspace.maintenance.written(self.run))

    def complete(self) -> None:
        self.run = self.runs.close(self.run, "completed")

    def report(self) -> BatchReport:
        find, written = self.workspace.reader.find, []
        for change_id, name, note_id in self.workspace.maintenance.written(self.run):
            if item := find(note_id):
                written.append(Wrote(item.id, item.title, change_id, name, item.path))
        failures = ((find(note_id), why) for note_id, why in self.runs.failures(self.run).items())
        failed = [left(item, why) for item, why in failures if item]
        return BatchReport(self.run.id, self.run.operation, self.run.state, written, failed)

    def stopped_by(self, error: NotegateError) -> NotegateError:
        """The error, with what was written and how to go on or back."""
        try:
            self.workspace.maintenance.submit(
                "status", {}
            )  # any call first finishes, or takes back, an interrupted write
            names = list(dict.fromkeys(row.path or row.title for row in self.report().written))
        except (NotegateError, OSError):
            return error
        if not names:
            said = "" if "Nothing was" in str(error) else " Nothing was written."
            return NotegateError(error.code, error.message + said, error.hint, error.approval_id)
        message = f"{error.message} Batch {self.run.id} has written: {listing(names, _NAMED)}."
        if len(names) > _NAMED:
            message += " batch_status lists them all."
        way_on = f"The same call resumes it; `notegate maintain undo_batch {self.run.id}` takes it back."
        hint = f"{error.hint.removeprefix('Nothing was changed. ')} {way_on}"
        return NotegateError(error.code, message, hint.strip(), error.approval_id)


@contextmanager
def running(workspace: Workspace) -> Iterator[Progress]:
    """Begin a run, or resume the one that the same call left unfinished."""
    progress = Progress(workspace, workspace.maintenance.begin_run())
    try:
        yield progress
    except (Outdated, Busy):
        raise  # the dispatcher calls again, which resumes
    except KeyboardInterrupt:
        workspace.maintenance.end_run()
        raise Cancelled(progress.stopped_by(NotegateError("unavailable", "Cancelled.", ""))) from None
    except Exception as raised:
        error = explain(raised)
        if error.approval_id is None:  # otherwise this call goes on once the owner has answered
            workspace.maintenance.end_run()
        raise progress.stopped_by(error) from None


class OneBatch(Arguments):
    batch_id: Id | None = None


def _find(workspace: Workspace, batch_id: str | None) -> Progress:
    if (run := workspace.maintenance.runs.find(batch_id)) is None:
        raise NotegateError("not_found", "There is no such batch.", "`notegate log` shows single changes.")
    return Progress(workspace, run)


@operation("notes::list", tier="maintainer")
def batch_status(workspace: Workspace, args: OneBatch) -> BatchReport:
    """Report what a batch has written, and which notes failed. Without `batchId`, the latest that wrote."""
    workspace.reader.list("note")
    return _find(workspace, args.batch_id).report()


class UndoneBatch(Result):
    batch_id: str
    undone: list[Wrote]


@operation(*_UNDO_EFFECTS, tier="maintainer", writes=True)
def undo_batch(workspace: Workspace, args: OneBatch) -> UndoneBatch:
    """Take back all that a batch wrote, newest first. Without `batchId`, the latest that wrote."""
    progress = _find(workspace, args.batch_id)
    rows = progress.report().written[::-1]
    result = workspace.maintenance.submit("undo_changes", {"changeIds": [row.change_id for row in rows]})
    kept = {row["id"] for row in result["kept"]}
    undone = [row for row in rows if row.id not in kept]
    if kept:
        names = ", ".join(row.path or row.title for row in rows if row.id in kept)
        message = f"Undid {len(undone)} changes. These were changed later, and are kept: {names}."
        raise NotegateError("conflict", message, "Undo the later changes and call again, or edit the notes directly.")
    if not progress.has_written():
        progress.runs.close(progress.run, "undone")
    return UndoneBatch(progress.run.id, undone)


class UndoChanges(WriteArguments):
    change_ids: list[str]  # newest first
    keeps: list[str] | None = None  # the ids of what the owner was told would be kept


class UndoneChanges(Result):
    undone: list[str]  # the changes that are taken back whole
    kept: list[Left]
    warning: str | None = None


@operation(*_UNDO_EFFECTS, tier="internal")
def undo_changes(workspace: Workspace, args: UndoChanges) -> UndoneChanges:
    """Take back a run of changes as one, except in the notes that were changed later."""
    undone, kept = workspace.history.undo_run(args.change_ids)
    if args.keeps is not None and set(args.keeps) != {item.id for item, _ in kept}:
        raise NotegateError("conflict", "The notes have changed since this was shown.", "Look at it again.")
    workspace.sources.resume_extracting()
    return UndoneChanges(undone, [left(item, why) for item, why in kept], workspace.history.broken_links())
