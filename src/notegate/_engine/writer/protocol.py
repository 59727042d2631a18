"""Making a change that is in the journal exactly once, whenever the process may die. Under the write lock."""

import sqlite3
from collections.abc import Callable, Collection
from contextlib import ExitStack, nullcontext, suppress
from typing import Any

from msgspec import structs

from notegate._base.errors import NotegateError, explain, listing, quoted
from notegate._engine.changeset import by_store
from notegate._engine.project import Project
from notegate._engine.writer.journal import Change, State
from notegate._stores.interface import Store
from notegate._stores.steps import Blobs, Outcome

_NAMED = 10


def _parts(project: Project, steps: list[Any]) -> list[tuple[Store[Any], list[Any]]]:
    """In the project's order of stores, which puts one that cannot be reverted safely after those that can."""
    grouped = by_store(steps)
    return [(store, grouped[name]) for name, store in project.stores.items() if name in grouped]


def carry_out(project: Project, change: Change, blobs: Blobs, claim: Callable[[], bool] | None) -> dict[str, Any]:
    """Returns the change's result. The locks of its stores are held, unless they are in the database."""
    with project.lease.changing() if change.steps[1:] else nullcontext():
        return _carry_out(project, change, blobs, claim)


def _carry_out(project: Project, change: Change, blobs: Blobs, claim: Callable[[], bool] | None) -> dict[str, Any]:
    state: State = "staging"
    parts = _parts(project, change.steps)
    try:
        for store, steps in parts:
            store.stage(change.id, steps, blobs)
        if claim is not None and not claim():
            raise withdrawn()
        project.state.require_intact()
        project.journal.mark(change.id, "applying")
        state = "applying"
        outcomes = [store.apply(change.id, steps, blobs) for store, steps in parts]
    except Exception as error:
        try:
            outcomes = _was_applied(project, change, state)
            remains = None if outcomes else _take_back(project, change, state)
        except (OSError, sqlite3.Error, NotegateError):
            raise error from None  # it stays in the journal as unfinished, for the next writer
        if not outcomes:
            raise _with_remains(error, remains) if remains else error from None
    made = _as_made(project, change, outcomes)
    # The change is on disk and in the journal. If the disk has just filled up, recovery does the rest.
    with suppress(sqlite3.OperationalError):
        _finish(project, made, outcomes, blobs)
    return made.result


def withdrawn() -> NotegateError:
    return NotegateError("timeout", "The command was withdrawn or expired. Nothing was changed.", "Send it again.")


def recover(project: Project, stores: Collection[str] | None) -> list[tuple[Change, Exception]]:
    """Finish or take back what a dead writer left, in these stores or in all.

    Returns what cannot be settled yet, and why. It holds up only changes to the same notes.
    """
    stuck: list[tuple[Change, Exception]] = []
    for state, change in project.journal.unfinished():
        names = {step.store for step in change.steps}
        if names <= project.stores.keys() and (stores is None or not names.isdisjoint(stores)):
            try:
                _recover_one(project, change, state)
            except (OSError, NotegateError) as error:
                stuck.append((change, error))
    return stuck


def _recover_one(project: Project, change: Change, state: State) -> None:
    with project.lease.changing(), ExitStack() as locks:
        for store, _ in _parts(project, change.steps):
            locks.enter_context(store.lock)
            store.prepare_recovery()
        if outcomes := _was_applied(project, change, state):
            _finish(project, _as_made(project, change, outcomes), outcomes, project.journal.blob)
        else:
            _take_back(project, change, state)


def _was_applied(project: Project, change: Change, state: State) -> list[Outcome[Any]]:
    """The outcomes of an interrupted change if it got through in every store. Otherwise none."""
    outcomes = []
    for store, steps in _parts(project, change.steps) if state == "applying" else ():
        if (outcome := store.was_applied(change.id, steps, project.journal.blob)) is None:
            return []
        outcomes.append(outcome)
    return outcomes


def _take_back(project: Project, change: Change, state: State) -> Change | None:
    """Usually it leaves no trace. Steps that cannot be taken back safely become a change of their own."""
    parts, journal, left = _parts(project, change.steps), project.journal, []
    if state != "staging":
        journal.mark(change.id, "reverting")
        left = [store.revert(change.id, steps, journal.blob) for store, steps in reversed(parts)]
    if kept := [step for outcome in left for step in outcome.steps]:
        ids = [step.id for step in kept]
        remains = structs.replace(change, steps=kept, subjects=ids, undoes=None, also_undoes=[], result={})
        with project.database.transaction():
            _drop(project, change)
            journal.begin(remains, {key: journal.blob(key) for key in _kept_blobs(project, kept)}, [])
            _finish(project, remains, left, journal.blob)
    elif state != "staging":
        journal.mark(change.id, "staging")  # from here on, the staged files no longer tell what happened
    for store, steps in parts:
        store.discard(change.id, steps)
    if not kept:
        _drop(project, change)
    return remains if kept else None


def _kept_blobs(project: Project, steps: list[Any]) -> list[str]:
    return [key for step in steps for key in step.blob_keys if project.journal.texts.has(key)]


def _drop(project: Project, change: Change) -> None:
    with project.database.transaction():
        project.journal.drop(change.id)
        project.jobs.drop(change.id)
        project.brake.drop(change.id)


def _with_remains(cause: Exception, remains: Change) -> NotegateError:
    titles = listing([quoted(step.latest.title) for step in remains.steps], _NAMED)
    changed = NotegateError("conflict", "Another program changed a note meanwhile.", "")
    error = explain(cause) if isinstance(cause, NotegateError | OSError) else changed
    message = f"{error.message} These changes could not be taken back, and remain: {titles}."
    reported = NotegateError(error.code, message, f"They are change {remains.id}. {error.hint}".strip())
    reported.subject = error.subject
    return reported


def _as_made(project: Project, change: Change, outcomes: list[Outcome[Any]]) -> Change:
    """With the ids, titles and revisions that a store learnt only by making the change."""
    planned = [step for _, steps in _parts(project, change.steps) for step in steps]
    made = dict(zip((step.id for step in planned), (s for outcome in outcomes for s in outcome.steps), strict=True))
    learnt = {step.id: made[step.id] for step in planned if made[step.id] is not step}
    texts = {key: data for outcome in outcomes for key, data in outcome.blobs.items()}

    def corrected(row: dict[str, Any]) -> dict[str, Any]:
        step = learnt.get(row.get("id", ""))
        known = {"id": step.id, "title": step.latest.title} if step else {}
        if step and (text := texts.get(step.latest.content)) is not None:
            known["revision"] = project.stores[step.store].masked(step.item(step.latest), text).revision
        return {key: known.get(key, value) for key, value in row.items()}

    result = corrected(change.result)
    if "results" in result:
        result["results"] = list(map(corrected, result["results"]))
    if copies := [path for outcome in outcomes for path in outcome.conflict_copies]:
        result["conflictCopies"] = copies
    steps, subjects = [made[step.id] for step in change.steps], [made[old].id for old in change.subjects]
    return structs.replace(change, steps=steps, subjects=subjects, result=result)


def _finish(project: Project, change: Change, outcomes: list[Outcome[Any]], blobs: Blobs) -> None:
    with project.database.transaction():
        for store, steps in _parts(project, change.steps):
            store.record(steps, blobs)
        project.journal.finish(change, {key: data for outcome in outcomes for key, data in outcome.blobs.items()})
        project.jobs.release(change.id)
        if change.accepts:
            project.proposals.take(*change.accepts, change.id)
        for approval_id in change.approvals:
            project.approvals.discard(approval_id)
