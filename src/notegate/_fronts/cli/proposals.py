"""`proposals`: the owner reviews what agents have drafted."""

import argparse
from collections.abc import Iterator

import msgspec

from notegate._base.clock import iso
from notegate._base.errors import counted
from notegate._engine.intents import summary
from notegate._engine.proposals.hunk import Hunk
from notegate._engine.proposals.review import Review
from notegate._engine.proposals.table import Proposal
from notegate._fronts.cli.asking import require_owner
from notegate._fronts.cli.parser import Parser
from notegate._fronts.cli.shell import Json, Shell, way_back


def proposals_command(parser: Parser) -> None:
    parser.set_defaults(run=_list)
    parser.action("list", "list the open proposals", _list)
    parser.action("show", "print what it would do, hunk by hunk", _show).add_argument("id")
    accept = parser.action("accept", "make it one change, except where you have since edited the same place", _accept)
    add_choices(accept)
    for answer in (accept, parser.action("reject", "drop it", _reject)):
        answer.add_argument("id")
        answer.add_argument("--reason", default="", metavar="TEXT", help="the agent is told this")


def add_choices(parser: argparse.ArgumentParser) -> None:
    text = "only these notes, with the hunks that they need"
    parser.add_argument("--only", nargs="+", action="extend", metavar="PATH", help=text)
    text = "leave out these hunks, and those that need them"
    parser.add_argument("--skip", nargs="+", action="extend", default=[], metavar="HUNK", help=text)
    text = "write your own text in place of what a hunk adds"
    parser.add_argument("--reword", nargs=2, action="append", default=[], metavar=("HUNK", "TEXT"), help=text)


def choices(options: argparse.Namespace) -> Json:
    return {"only": options.only, "skip": options.skip, "reword": dict(options.reword)}


def _row(proposal: Proposal) -> Json:
    return {
        **msgspec.to_builtins(proposal),
        "createdAt": iso(proposal.created_at),
        "updatedAt": iso(proposal.updated_at),
    }


def _line(proposal: Proposal) -> str:
    return f"{proposal.id}  {proposal.profile} proposes {counted(proposal.count, 'change')}: {proposal.summary}".rstrip(
        ": "
    )


def _list(shell: Shell) -> None:
    proposals = [one for one in shell.owners_project().proposals.open() if shell.options.profile in (None, one.profile)]
    advice = "Answer with `notegate proposals show|accept|reject ID`." if proposals else "No open proposals."
    shell.show({"proposals": list(map(_row, proposals))}, lambda _: [*map(_line, proposals), advice])


def _show(shell: Shell) -> None:
    require_owner(shell.options)
    review = shell.open(narrowed=False)[0].review(shell.options.id)
    show_review(shell, review, _row(review.proposal), _line(review.proposal))


def show_review(shell: Shell, review: Review, row: Json, heading: str) -> None:
    groups, notices = review.groups, review.notices
    hunks = [hunk for _, own in groups for hunk in own]
    rows = [
        {
            "intent": summary([intent]),
            "hunks": [hunk.id for hunk in own],
            "paths": list(dict.fromkeys(hunk.path for hunk in own)),
            "conflict": next(filter(None, (hunk.conflict for hunk in own)), None),
            "warnings": list(dict.fromkeys(warning for hunk in own for warning in hunk.warnings)),
        }
        for intent, own in groups
    ]

    def lines(_: Json) -> Iterator[str]:
        yield heading
        yield from (f"! {notice}" for notice in notices)
        for intent, own in groups:
            yield f"\n# {summary([intent])}"
            for hunk in own:
                yield f"\nHunk {hunk.id}"
                yield from ([f"! This cannot be accepted now: {hunk.conflict}"] if hunk.conflict else [])
                yield from (f"! {warning}" for warning in hunk.warnings)
                yield from (f"Needs {other.id}: {why}" for other, why in hunk.needs.items() if not other.is_void)
                yield hunk.diff.rstrip("\n")

    parts = {"groups": rows, "hunks": list(map(_hunk_row, hunks)), "notices": notices}
    shell.show({**row, **parts, "diff": "".join(hunk.diff for hunk in hunks)}, lines)


def _hunk_row(hunk: Hunk) -> Json:
    return {
        "id": hunk.id,
        "path": hunk.path,
        "diff": hunk.diff,
        "conflict": hunk.conflict,
        "warnings": hunk.warnings,
        "needs": {other.id: why for other, why in hunk.needs.items() if not other.is_void},
    }


def _accept(shell: Shell) -> None:
    def lines(result: Json) -> Iterator[str]:
        yield f"Accepted changes to {counted(len(result['accepted']), 'file')}, as one change."
        yield from (f"Still open: {name}" for name in result["open"])
        yield from (f"Held back: {why}" for why in result.get("held", ()))
        yield way_back(result)

    require_owner(options := shell.options)
    dispatcher = shell.open(narrowed=False)[0]
    shell.show(dispatcher.accept(options.id, "cli", reason=options.reason, **choices(options)), lines)


def _reject(shell: Shell) -> None:
    require_owner(shell.options)
    shell.open(narrowed=False)[0].reject(shell.options.id, "cli", reason=shell.options.reason)
    shell.show({"rejected": shell.options.id}, lambda _: ["Rejected. What was still open has changed no file."])
