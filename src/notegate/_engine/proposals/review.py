"""The owner's side of a proposal. These operations are internal, so no agent's route reaches them."""

import time
from collections.abc import Iterator
from typing import Annotated, NamedTuple

from msgspec import Meta

from notegate._base.errors import NotegateError, did_you_mean
from notegate._base.names import fold
from notegate._engine.gate.call import Call
from notegate._engine.gate.decisions import Logged
from notegate._engine.gate.drafting.steps import add_steps
from notegate._engine.gate.effects import warnings_about
from notegate._engine.gate.reach import Reach
from notegate._engine.operation import Result, WriteArguments, operation
from notegate._engine.proposals.rebase import Group, rebase
from notegate._engine.proposals.table import Proposal
from notegate._stores.steps import Step

PROPOSAL = "std::proposals::accept"  # stands for the effect in the log of decisions


class Review(NamedTuple):
    proposal: Proposal
    groups: list[Group]
    blobs: dict[str, bytes]
    warnings: list[list[str]]  # for each group, what its text would run, load or instruct


def name_of(step: Step) -> str:
    """By which the owner picks it."""
    version = step.versions[0] if step.latest.trashed else step.latest
    return step.item(version).path or version.title


def _names(step: Step) -> set[str]:
    paths = (step.item(version).path or version.title for version in step.versions)
    return {fold(name) for path in (step.id, *paths) for name in (path, path.removesuffix(".md"))}


def _groups(call: Call, proposal: Proposal) -> Iterator[Group]:
    return rebase(call.project.proposals.changes(proposal), call.stores.__getitem__, lambda item: not item.hidden)


def review(call: Call, proposal_id: str) -> Review:
    proposal = call.project.proposals.get(proposal_id)
    groups = [group for group in _groups(call, proposal) if group.steps]
    blobs = call.project.proposals.changes(proposal).blobs
    for group in groups:
        blobs |= group.plan.blobs if group.plan else {}
    # Of the steps as they would apply now, since later edits are merged into them.
    reach = Reach(call.stores.all, call.checkpoint.exempt)
    found = (warnings_about(effect for _, effect in reach.effects(group.steps, blobs)) for group in groups)
    return Review(proposal, groups, blobs, [[f"Take care: {words}." for words in warnings] for warnings in found])


class Accept(WriteArguments):
    id: str
    only: list[str] | None = None
    updated_at: float | None = None  # of the proposal that the owner was shown


class Accepted(Result):
    accepted: list[str]
    open: list[str]


@operation(toolsets=("notes", "sources"), tier="internal")
def accept_proposal(call: Call, args: Accept) -> Accepted:
    """Make one change of the groups that hold these notes, or of all that fit."""
    proposal = call.project.proposals.get(args.id)
    if args.updated_at not in (None, proposal.updated_at):
        raise NotegateError("conflict", "The agent has added to the proposal since it was shown.", "Look at it again.")
    drafted, wanted = call.project.proposals.changes(proposal), {fold(name) for name in args.only or ()}
    known = {name for step in drafted.steps for name in _names(step)}
    result, taken, conflicts = Accepted([], []), set[str](), []
    for group in _groups(call, proposal):
        names = {
            name for step in (*group.steps, *map(drafted.by_id.__getitem__, group.drafted)) for name in _names(step)
        }
        known |= names
        is_wanted = args.only is None or not group.steps or not wanted.isdisjoint(names)
        conflicts += [group.conflict] if is_wanted and group.conflict else []
        if is_wanted and group.plan:
            taken.update(group.drafted)
            if group.steps:
                add_steps(
                    call, group.plan, subjects=[step.id for step in group.steps if step.id in drafted.subjects] or None
                )
        (result.accepted if is_wanted and group.plan else result.open).extend(map(name_of, group.steps))
    if unknown := [name for name in args.only or () if fold(name) not in known]:
        hint = (
            did_you_mean(unknown[0], map(name_of, drafted.steps))
            + f"`notegate proposals show {proposal.id}` lists them."
        )
        raise NotegateError("not_found", f"The proposal does not change {unknown[0]!r}.", hint)
    if not call.changes.by_id:
        why = conflicts[0] if conflicts else "It changes nothing any more."
        raise NotegateError(
            "conflict", f"Nothing of that can be accepted. {why}", "Reject it, or ask the agent to redo it."
        )
    part, author = drafted.only(taken), call.project.proposals.author(proposal)
    call.changes.jobs, call.changes.undoes = part.jobs, part.undoes
    call.changes.title = part.title or f"Proposal {proposal.id}"
    call.changes.owner_notices += part.owner_notices
    call.accepts = (proposal.id, sorted(taken), author)
    return result


class Reject(WriteArguments):
    id: str
    reason: Annotated[str, Meta(max_length=2000)] = ""


class Rejected(Result):
    rejected: str


@operation(toolsets=("notes", "sources"), tier="internal")
def reject_proposal(call: Call, args: Reject) -> Rejected:
    """Drop a proposal. Its agent is told the reason."""
    reason = args.reason.strip()
    proposal, route = call.project.proposals.get(args.id), call.caller.route
    call.project.proposals.reject(proposal, reason)
    # An accepted one is in the journal.
    payload = {"title": f"Proposal {proposal.id}", "count": str(proposal.count), "reason": reason}
    rule = f"answered by {route}, for {proposal.profile}"
    call.project.decisions.add(
        [Logged(time.time(), "owner", route, "reject_proposal", PROPOSAL, payload, "reject", rule)]
    )
    return Rejected(args.id)
