"""`approvals`: the owner answers what agents could not ask."""

from collections.abc import Iterator

import msgspec

from notegate._base.clock import iso
from notegate._base.errors import NotegateError
from notegate._engine.gate.approvals import ApprovalRequest
from notegate._fronts.cli.parser import Parser, narrowing
from notegate._fronts.cli.proposals import add_choices, choices, show_review
from notegate._fronts.cli.shell import Json, Shell, UsageError, way_back
from notegate._stores.accepted_losses import AcceptedLosses, kinds_in


def approvals_command(parser: Parser) -> None:
    parser.epilog = "`lift` takes back an unused approval, a kind of loss, or a rejection, which otherwise lasts a day."
    parser.add_argument("action", nargs="?", choices=["list", "show", "approve", "reject", "lift"], default="list")
    parser.add_argument("id", nargs="?")
    parser.add_argument("--always", action="store_true", help="with approve: accept its kinds of loss from now on")
    add_choices(parser)
    parser.set_defaults(run=_approvals)


def _row(request: ApprovalRequest) -> Json:
    return {**msgspec.to_builtins(request), "askedAt": iso(request.asked_at), "summary": str(request)}


def _line(request: ApprovalRequest) -> str:
    return f"{request.id}  {request.profile} via {request.route}: {request}"


def _approvals(shell: Shell) -> None:
    options, approvals = shell.options, shell.owners_project().approvals
    losses = AcceptedLosses(shell.owners_project().database)
    if options.action == "list":
        pending = [request for request in approvals.pending() if options.profile in (None, request.profile)]
        answered = [one for one in approvals.answered() if options.profile in (None, one.request.profile)]

        def lines(_: Json) -> Iterator[str]:
            yield from map(_line, pending)
            yield "Answer with `notegate approvals show|approve|reject ID`." if pending else "No open questions."
            yield from (f"{answer.state.capitalize()}: {_line(answer.request)}" for answer in answered)
            yield from (f'Always accepted: the loss of "{kind}"' for kind in losses.kinds())

        return shell.show({"approvals": list(map(_row, pending)), "acceptedLosses": losses.kinds()}, lines)
    if options.id is None:
        raise UsageError(f"`approvals {options.action}` needs an id.", "`notegate approvals` lists them.")
    if options.action == "show":
        request = approvals.get(options.id).request
        # A review names private notes, and decides what the owner's answer covers.
        if not narrowing(options) and (review := shell.open()[0].review_question(request)):
            return show_review(shell, review, _row(request), _line(request))
        return shell.show(_row(request), lambda _: [_line(request), request.diff.rstrip("\n")])
    if options.action in ("approve", "lift") and options.profile is not None:
        raise NotegateError("rejected", "A profile cannot approve its own calls.", "The owner leaves out --profile.")
    if options.action == "lift" and losses.withdraw(options.id):
        return shell.show({"acceptedLosses": losses.kinds()}, lambda _: ["Lifted; that loss now asks again."])
    if options.action == "lift":
        request = approvals.get(options.id).request
        approvals.discard(request.id)
        return shell.show(_row(request), lambda _: [f"Lifted; the same call now asks again: {request}."])
    if options.action == "reject":
        request = approvals.answer(options.id, approve=False, by="the owner")
        return shell.show({**_row(request), "approved": False}, lambda _: [f"Rejected: {request}."])
    request = approvals.get(options.id).request
    kinds = kinds_in(effect.payload for effect in request.effects) if options.always else []
    if options.always and not kinds:
        raise UsageError("--always is for a loss in Apple Notes, and this question names none.", "Leave it out.")
    result = shell.open()[0].approve_and_apply(options.id, "the owner", **choices(options))
    losses.accept(kinds)
    outcome = "The same call now goes through once." if result is None else way_back(result)
    part = " in part" if options.only or options.skip else ""
    shown = {**_row(request), "approved": True, "result": result}
    return shell.show(shown, lambda _: [f"Approved{part}: {request}.", outcome])
