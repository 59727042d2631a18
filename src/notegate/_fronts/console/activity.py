"""What agents did: changes from the journal and decisions from the log, as one timeline."""

import heapq
import math
import time
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, takewhile
from typing import Annotated, Literal, cast

from msgspec import Meta

from notegate._base.errors import NotegateError, counted, listing
from notegate._base.names import fold
from notegate._engine.changeset import diff_of
from notegate._engine.gate.decisions import Logged
from notegate._engine.gate.effects import READING, Effect
from notegate._engine.intents import Intent, intent_of
from notegate._engine.proposals.review import PROPOSAL
from notegate._engine.writer.journal import Change, Journal
from notegate._fronts.console.diffs import LONGEST_DIFF, rows_of
from notegate._fronts.console.owner import ById, Input, Json, Owner
from notegate._fronts.console.wording import Phrase, phrase_of_change, phrase_of_effect, reason

_PAGE = 40
_SHOWN_OF_A_RUN = 4
_MOST_STEPS_SHOWN = 200
_PAUSE_SECONDS = 600
_LONGEST_RUN = 1000


def pulse(owner: Owner, given: Input) -> Json:
    """Asked every second, so it takes no lock and loads nothing large."""
    project = owner.project
    # Every call that the gate judges, a write too, makes the newest log longer.
    log = max((project.folder / "decisions").glob("*.jsonl"), default=None)
    return {
        "project": project.config.name,
        "readOnly": project.config.read_only,
        "profiles": project.profiles.names(),
        "questions": project.approvals.pending_ids(),
        "proposals": project.proposals.open(),
        "stamp": f"{log.name}:{log.stat().st_size}" if log else "",
    }


class Timeline(Input):
    profile: str | None = None
    show: Literal["notable", "changes", "refusals", "reads"] = "notable"
    note: str = ""  # words of a title
    since: float = 0
    before: float = math.inf
    until: float = math.inf  # unlike `before`, which pages, it cuts a run short
    in_runs: bool = False

    def names(self, title: str) -> bool:
        return all(word in fold(title) for word in fold(self.note).split())


def timeline(owner: Owner, given: Timeline) -> Json:
    changes = list(islice(_changes(owner, given), _PAGE + 1)) if given.show in ("notable", "changes") else []
    # With a page full of changes, no older decision can be on it.
    since = changes[-1]["time"] if len(changes) > _PAGE else given.since
    decisions = _decisions(owner, given, since) if given.show != "changes" else iter(())
    merged = heapq.merge(changes, decisions, key=lambda row: -row["time"])
    rows = list(islice(merged, _PAGE + 1))
    return {"rows": rows[:_PAGE], "next": math.nextafter(rows[-1]["time"], math.inf) if len(rows) > _PAGE else None}


def _changes(owner: Owner, given: Timeline) -> Iterator[Json]:
    journal = owner.project.journal

    def named(change: Change) -> Intent | None:
        """What it was for, or else what it did to a note with that title."""
        asked = (i for i in change.asked_for() if given.names(f"{i.name} {i.to} {i.title}"))
        steps = (step for step in change.steps if any(given.names(version.title) for version in step.versions))
        return next(chain(asked, (intent_of([step], ()) for step in steps)), None)

    recent = takewhile(lambda change: change.time >= given.since, journal.newest_first())
    wanted = (c for c in recent if c.time < given.until and given.profile in (None, c.profile) and named(c))
    for run in in_runs(wanted) if given.in_runs else ([change] for change in wanted):
        if run[0].time < given.before:
            yield _run_row(journal, run) if len(run) > 1 else _change_row(journal, run[0], named(run[0]))


def _change_row(journal: Journal, change: Change, intent: Intent | None = None) -> Json:
    undo, intents = journal.get(journal.undone_by(change.id) or ""), change.asked_for()
    intent = intent or intents[0]
    also = [] if change.also_undoes else [str(other.words(past=True)) for other in intents if other != intent]
    return {
        "kind": "change",
        "id": change.id,
        "time": change.time,
        "profile": change.profile,
        "phrase": phrase_of_change(change, intent, _undo_depth(journal, change)),
        "title": intent.title,
        "also": listing(also, _SHOWN_OF_A_RUN, separator="; "),
        "wasProposed": bool(change.accepts),
        "repaired": len({step.id for step in change.steps} - {i for one in intents for i in one.ids}),
        "undoneBy": undo and undo.id,
        "undoneWithOthers": bool(undo and undo.also_undoes),
        "notices": change.owner_notices,
    }


def _undo_depth(journal: Journal, change: Change) -> int:
    """1 for an undo, 2 for the undo of that, and so on."""
    depth, earlier = 0, cast(Change | None, change)
    while earlier and earlier.undoes:
        depth, earlier = depth + 1, journal.get(earlier.undoes)
    return depth


def _run_row(journal: Journal, run: list[Change]) -> Json:
    return {
        "kind": "run",
        "id": f"run:{run[-1].id}",
        "time": run[0].time,
        "began": run[-1].time,
        "profile": run[0].profile,
        "ids": [change.id for change in run],
        "inForce": [change.id for change in journal.in_force(run)],
        "touched": len({step.id for change in run for step in change.steps}),
        "changes": [_change_row(journal, change) for change in run[:_SHOWN_OF_A_RUN]],
        "earlierNotices": list(dict.fromkeys(one for change in run[_SHOWN_OF_A_RUN:] for one in change.owner_notices)),
    }


class Changes(Input):
    ids: list[str]


def changes(owner: Owner, given: Changes) -> Json:
    journal = owner.project.journal
    return {"rows": [_change_row(journal, change) for change in filter(None, map(journal.get, given.ids))]}


def _decisions(owner: Owner, given: Timeline, since: float) -> Iterator[Json]:
    def is_wanted(decision: Logged) -> bool:
        names = decision.payload.get("intents") or decision.payload.get("title", "")
        if decision.time >= min(given.before, given.until) or not given.names(names):
            return False
        if decision.profile == "owner":
            asker = _asker(decision)
            return given.show == "notable" and asker is not None and given.profile in (None, "owner", asker)
        if given.profile not in (None, decision.profile):
            return False
        if given.show == "reads":
            return decision.action == "approve" and decision.effect.endswith(READING)
        return decision.action in ("reject", "hide")

    def kind_of(one: Logged) -> tuple[object, ...]:
        """An agent that is stuck repeats one call many times, and the owner answers many requests in one go."""
        is_answer = _asker(one) and one.effect != PROPOSAL
        return (
            one.profile,
            one.action,
            one.rule,
            time.localtime(one.time)[:3] if is_answer else (one.effect, one.payload),
        )

    logged = filter(is_wanted, owner.project.decisions.newest_first(since))
    for _, group in groupby(logged, kind_of):
        decision, *repeats = group
        asker, is_approved = _asker(decision), decision.action == "approve"
        yield {
            "kind": "answer" if asker else "read" if is_approved else "refusal",
            "id": f"{decision.time}:{decision.effect}",
            "time": decision.time,
            "profile": asker or decision.profile,
            "phrase": _phrase(decision),
            "answer": "approved" if is_approved else "rejected",
            "times": 1 + len(repeats),
            "requests": [_phrase(one) for one in (decision, *repeats)] if asker and repeats else [],
            "reason": reason(decision.action, decision.rule),
            "rule": decision.rule,
            "told": decision.payload.get("reason") if decision.effect == PROPOSAL else None,
        }


def _phrase(decision: Logged) -> Phrase:
    if intents := (said := decision.payload).get("intents"):
        return Phrase(said["verb"], said["subject"], said["rest"]) if "verb" in said else Phrase(intents)
    if decision.effect != PROPOSAL:
        return phrase_of_effect(Effect(decision.effect, decision.payload))
    count = int(decision.payload["count"])
    return Phrase(f"change {counted(count, 'file')}")


def _asker(decision: Logged) -> str | None:
    """If this is an answer of the owner's, the profile that asked."""
    is_answer = decision.profile == "owner" and decision.rule.startswith("answered by ")
    return decision.rule.rpartition(", for ")[2] if is_answer else None


def change_details(owner: Owner, given: ById) -> Json:
    journal = owner.project.journal
    change = journal.get(given.id)
    if change is None:
        raise NotegateError("not_found", "That change is no longer kept.", "Reload the page.")
    diff = diff_of(change.steps[:_MOST_STEPS_SHOWN], journal.blob)
    return {
        "diff": rows_of(diff),
        "isCut": len(diff) > LONGEST_DIFF or len(change.steps) > _MOST_STEPS_SHOWN,
        "details": {
            "operation": change.operation,
            "route": change.route,
            **({"title": change.title} if change.title else {}),
            "allowed by": "\n".join(change.rules),
        },
    }


def undo(owner: Owner, given: ById) -> Json:
    return owner.call("undo", changeId=given.id)


def in_runs(changes: Iterable[Change]) -> Iterator[list[Change]]:
    """Both newest first. Each of the owner's changes stands alone."""
    waiting: list[list[Change]] = []
    latest: dict[str, list[Change]] = {}
    for change in changes:
        while waiting and not _may_take(waiting[0], change.time):
            yield waiting.pop(0)
        if (run := latest.get(change.profile)) and _may_take(run, change.time):
            run.append(change)
        else:
            latest[change.profile] = [change]
            waiting.append(latest[change.profile])
    yield from waiting


def _may_take(run: list[Change], when: float) -> bool:
    return run[0].profile != "owner" and len(run) < _LONGEST_RUN and run[-1].time - when <= _PAUSE_SECONDS


class UndoRun(Input):
    ids: Annotated[list[str], Meta(min_length=1)]  # those that the owner saw, newest first
    preview: bool = False
    keeps: list[str] | None = None  # what the preview said would be kept


def undo_run(owner: Owner, given: UndoRun) -> Json:
    result = owner.call("undo_changes", changeIds=given.ids, keeps=given.keeps, dryRun=given.preview)
    diff = result.get("diff") or ""
    return {
        "diff": rows_of(diff),
        "isCut": len(diff) > LONGEST_DIFF,
        "kept": result["kept"],
        "warning": result.get("warning"),
    }
