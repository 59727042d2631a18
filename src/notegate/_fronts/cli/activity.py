"""`log` and `undo`: the owner's view of what agents did, and the way back."""

import time
from collections.abc import Iterator
from itertools import islice

import msgspec

from notegate._base.clock import iso, parse_since
from notegate._base.errors import listing
from notegate._engine.changeset import diff_of
from notegate._engine.gate.effects import Effect
from notegate._engine.intents import summary
from notegate._engine.writer.journal import Change, Journal
from notegate._fronts.cli.naming import NOTE_HELP, call_on_note
from notegate._fronts.cli.notes import add_write_options, place, write
from notegate._fronts.cli.parser import Parser, narrowing
from notegate._fronts.cli.shell import Json, Shell, UsageError, table


def log_command(parser: Parser) -> None:
    parser.epilog = (
        "--profile shows one agent alone. With --policy, --folder or --allow, it shows what `history` would."
    )
    parser.add_argument("note", nargs="?", help=f"only changes to this note: {NOTE_HELP}")
    parser.add_argument("--since", metavar="WHEN", help="such as 1h, 2d or 2026-03-16")
    parser.add_argument("-n", "--limit", type=int, default=50)
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--diff", action="store_true", help="with each change's diff")
    kind.add_argument("--decisions", action="store_true", help="the gate's decisions instead, reads and refusals too")
    parser.set_defaults(run=_log)


def _is_narrowed(shell: Shell) -> bool:
    """Here --profile only says whose changes are meant."""
    return any(option != "--profile" for option in narrowing(shell.options))


def _local(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def _log(shell: Shell) -> None:
    options = shell.options
    since, limit = parse_since(options.since) if options.since else 0, max(options.limit, 0)
    if _is_narrowed(shell):
        if options.diff or options.decisions:
            raise UsageError("Diffs and decisions are for the owner.", "Leave out --policy, --folder and --allow.")
        note = options.note and _id_by_history(shell)
        every = shell.all_pages("history", {"id": note}, "changes") if note or not options.note else []
        rows = [row for row in every if row["time"] >= iso(since)]
        shown = ((row["changeId"], row["time"], row["profile"], row["operation"], place(row)) for row in rows[:limit])
        return shell.show({"changes": rows[:limit]}, lambda _: table(shown))
    if options.decisions:
        return _decisions(shell, since, limit)
    journal = shell.owners_project().journal
    changes = list(islice(_changes(journal, _id_of(shell, options.note), options.profile, since), limit))
    rows = [_row(journal, change, with_diff=options.diff) for change in changes]

    def lines(_: Json) -> Iterator[str]:
        for change, row in zip(changes, rows, strict=True):
            places = listing(row["places"], 1, len(change.steps))
            what = summary(change.asked_for())
            yield f"{change.id}  {_local(change.time)}  {change.profile} via {change.route}  {what}"
            yield f"    {change.operation} {places}{' (undone)' if row['undoneBy'] else ''}"
            yield from (f"    allowed by {rule}" for rule in change.rules)
            yield from (f"    ! {notice}" for notice in change.owner_notices)
            if row.get("diff"):
                yield row["diff"]
        if not changes:
            yield "No changes."

    return shell.show({"changes": rows}, lines)


def _id_of(shell: Shell, reference: str | None) -> str | None:
    shell.act_as_owner()
    if reference is None or next(shell.owners_project().journal.newest_first(reference), None):
        return reference
    return _id_by_history(shell) or reference


def _id_by_history(shell: Shell) -> str | None:
    """Of the note that was named. None if it has no changes."""
    changes = call_on_note(shell, "history", {"limit": 1})["changes"]
    return str(changes[0]["id"]) if changes else None


def _changes(journal: Journal, target: str | None, profile: str | None, since: float) -> Iterator[Change]:
    recent = (change for change in journal.newest_first(target) if change.time >= since)
    return (change for change in recent if profile in (None, change.profile))


def _row(journal: Journal, change: Change, *, with_diff: bool) -> Json:
    return {
        "changeId": change.id,
        "time": iso(change.time),
        "operation": change.operation,
        "profile": change.profile,
        "route": change.route,
        "intents": list(map(str, change.asked_for())),
        "rules": change.rules,
        **({"title": change.title} if change.title else {}),
        "ids": [step.id for step in change.steps],
        "places": [step.item(step.latest).path or step.latest.title for step in change.steps],
        "notices": change.owner_notices,
        "undoes": change.undoes,
        "undoneBy": journal.undone_by(change.id),
        **({"diff": diff_of(change.steps, journal.blob)} if with_diff else {}),
    }


def _decisions(shell: Shell, since: float, limit: int) -> None:
    recent = shell.owners_project().decisions.newest_first(since)
    decisions = list(islice((d for d in recent if shell.options.profile in (None, d.profile)), limit))
    rows = [{**msgspec.to_builtins(decision), "time": iso(decision.time)} for decision in decisions]
    shown = ((_local(d.time), d.profile, d.action, Effect(d.effect, d.payload).describe(), d.rule) for d in decisions)
    shell.show({"decisions": rows}, lambda _: table(shown))


def undo_command(parser: Parser) -> None:
    parser.epilog = "`notegate undo --profile NAME --since 1h` takes back all that one agent did in that time."
    parser.add_argument("change", nargs="?", help="a change's id from `notegate log`")
    parser.add_argument("--since", metavar="WHEN", help="every change since then, newest first")
    add_write_options(parser, run=_undo)


def _undo(shell: Shell) -> int:
    options = shell.options
    if options.since is None and narrowing(options) == ["--profile"] and (accepted := _accepted_change(shell)):
        shell.act_as_owner()  # what the owner accepted is the owner's to take back, not the agent's to propose again
        return _undo_one(shell, accepted.id, accepted)
    if (options.change is None) == (options.since is None):
        raise UsageError("Name either a change or a time.", "`notegate log` lists the changes; or pass --since 10m.")
    if options.since is None:
        if narrowing(options):
            return _undo_one(shell, options.change, None)
        shell.act_as_owner()
        return _undo_one(shell, options.change, shell.owners_project().journal.get(options.change))
    if _is_narrowed(shell):
        raise UsageError("Undoing a whole run is for the owner.", "Leave out --policy, --folder and --allow.")
    return _undo_run(shell, parse_since(options.since))


def _undo_one(shell: Shell, change_id: str, change: Change | None) -> int:
    """Only the owner is told all that the `change` was."""
    said = f"Undid the change to {len(change.steps):,} files: {summary(change.asked_for())}" if change else ""
    done = (lambda _: said) if change and change.steps[1:] else "Undid the change to"
    write(shell, done, "undo", {"changeId": change_id})
    return 0


def _accepted_change(shell: Shell) -> Change | None:
    """The proposal of this profile's that became the named change, or else the latest that is in force."""
    named, journal = shell.options.change, shell.open()[0].project.journal
    changes = filter(None, [journal.get(named)]) if named else journal.newest_first()
    accepted = (change for change in changes if change.accepts and change.profile == shell.options.profile)
    return next((change for change in accepted if named or not journal.undone_by(change.id)), None)


def _undo_run(shell: Shell, since: float) -> int:
    shell.act_as_owner()
    journal, is_dry = shell.owners_project().journal, shell.options.dry_run
    changes = journal.in_force(list(_changes(journal, None, shell.options.profile, since)))
    result = shell.call("undo_changes", {"changeIds": [change.id for change in changes], "dryRun": is_dry})
    undone, reasons = set(result["undone"]), {row["id"]: row["reason"] for row in result["kept"]}
    failed = [
        {"changeId": change.id, "code": "conflict", "message": next(filter(None, map(reasons.get, ids)), "")}
        for change in changes
        if change.id not in undone and (ids := [step.id for step in change.steps])
    ]

    def lines(_: Json) -> Iterator[str]:
        verb = "Would undo" if is_dry else "Undid"
        yield from (f"{verb} {change.id}  {summary(change.asked_for())}" for change in changes if change.id in undone)
        yield from (f"Kept  {row.get('path', row['title'])}: {row['reason']}" for row in result["kept"])
        yield from filter(None, [result.get("warning"), result.get("diff", "").rstrip("\n")])
        yield f"{verb} {len(undone)} of {len(changes)} changes."
        if failed:
            yield "Of the others, only what they did to the notes named here is kept."

    shell.show({**result, "failed": failed}, lines)
    return 1 if failed else 0
