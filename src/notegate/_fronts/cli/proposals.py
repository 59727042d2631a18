"""`proposals`: the owner reviews what agents have drafted."""

from collections.abc import Iterator

import msgspec

from notegate._base.clock import iso
from notegate._base.errors import counted
from notegate._engine.changeset import diff_of
from notegate._engine.proposals.review import name_of
from notegate._engine.proposals.table import Proposal
from notegate._fronts.cli.asking import require_owner
from notegate._fronts.cli.parser import Parser
from notegate._fronts.cli.shell import Json, Shell, way_back


def proposals_command(parser: Parser) -> None:
    parser.set_defaults(run=_list)
    actions = parser.add_subparsers(metavar="ACTION")
    actions.add_parser("list", help="list the open proposals")
    for name, run, text in (
        ("show", _show, "print a proposal's diff"),
        ("accept", _accept, "make it one change, except where you have since edited the same place"),
        ("reject", _reject, "drop it"),
    ):
        action = actions.add_parser(name, help=text)
        action.add_argument("id")
        action.set_defaults(run=run)
        if run is _accept:
            text = "only these notes, with the steps that they depend on"
            action.add_argument("--only", nargs="+", action="extend", metavar="PATH", help=text)
        if run is _reject:
            action.add_argument("--reason", default="", metavar="TEXT", help="the agent is told this")


def _row(proposal: Proposal) -> Json:
    return {
        **msgspec.to_builtins(proposal),
        "createdAt": iso(proposal.created_at),
        "updatedAt": iso(proposal.updated_at),
    }


def _line(proposal: Proposal) -> str:
    return f"{proposal.id}  {proposal.profile} proposes {counted(proposal.count, 'change')}"


def _list(shell: Shell) -> None:
    proposals = [one for one in shell.owners_project().proposals.open() if shell.options.profile in (None, one.profile)]
    advice = "Answer with `notegate proposals show|accept|reject ID`." if proposals else "No open proposals."
    shell.show({"proposals": list(map(_row, proposals))}, lambda _: [*map(_line, proposals), advice])


def _show(shell: Shell) -> None:
    require_owner(shell.options)
    proposal, groups, blobs, warnings = shell.open(narrowed=False)[0].review(shell.options.id)
    rows = [
        {
            "paths": list(map(name_of, group.steps)),
            "diff": diff_of(group.steps, blobs.__getitem__),
            "conflict": group.conflict,
            "warnings": words,
        }
        for group, words in zip(groups, warnings, strict=True)
    ]

    def lines(result: Json) -> Iterator[str]:
        yield _line(proposal)
        for row in result["groups"]:
            yield f"\n! This cannot be accepted now: {row['conflict']}" if row["conflict"] else ""
            yield from (f"! {warning}" for warning in row["warnings"])
            yield row["diff"].rstrip("\n")

    shell.show({**_row(proposal), "groups": rows, "diff": "".join(str(row["diff"]) for row in rows)}, lines)


def _accept(shell: Shell) -> None:
    def lines(result: Json) -> Iterator[str]:
        yield f"Accepted {len(result['accepted'])} as one change."
        yield from (f"Still open: {name}" for name in result["open"])
        yield way_back(result)

    require_owner(shell.options)
    shell.show(shell.open(narrowed=False)[0].accept(shell.options.id, shell.options.only, route="cli"), lines)


def _reject(shell: Shell) -> None:
    require_owner(shell.options)
    shell.open(narrowed=False)[0].reject(shell.options.id, shell.options.reason, route="cli")
    shell.show({"rejected": shell.options.id}, lambda _: ["Rejected. No file was changed."])
