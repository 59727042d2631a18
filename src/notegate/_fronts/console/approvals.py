"""Showing the owner a question, and taking the answer."""

from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import structs

from notegate._base.errors import NotegateError, clip, listing
from notegate._base.merge import unified_diff
from notegate._engine.gate.approvals import ApprovalRequest
from notegate._engine.gate.policy import Policy, decide
from notegate._fronts.console.always import granting
from notegate._fronts.console.diffs import LONGEST_DIFF, rows_of
from notegate._fronts.console.owner import ById, Input, Json, Owner
from notegate._fronts.console.proposals import hunks_by_intent
from notegate._fronts.console.wording import phrase_of_intent, phrases_of_request
from notegate._stores.accepted_losses import AcceptedLosses, kinds_in

_BY = "the owner in the console"
_LONGEST_ARGUMENT = 2000
_MOST_PREVIEWS = 20
_MOST_BACKLINKS = 1000


def question(owner: Owner, given: ById) -> Json:
    request = owner.project.approvals.get(given.id).request
    always, only_once = [], None
    try:
        always = kinds_in(effect.payload for effect in request.effects) or _granted(owner, request)[1]
    except NotegateError as error:
        only_once = error.message
    review, phrases = owner.dispatcher.review_question(request), phrases_of_request(request)
    headed = {phrase_of_intent(intent) for intent in request.intents} if review else set()
    return {
        "id": request.id,
        "profile": request.profile,
        "askedAt": request.asked_at,
        "phrases": phrases,
        "also": [phrase for phrase in phrases[1:] if phrase not in headed],
        **(hunks_by_intent(review) if review else _as_asked(owner, request)),
        "title": request.arguments.get("title") if request.operation == "batch" else None,
        "reasons": request.reasons,
        "losses": _losses(request),
        "always": always,
        "onlyOnce": only_once,
        "details": {
            "operation": request.operation,
            "route": request.route,
            **{f"argument {name}": _as_text(value) for name, value in request.arguments.items() if value is not None},
        },
    }


def _as_asked(owner: Owner, request: ApprovalRequest) -> Json:
    """For one without hunks. The diff of a delete says only where the note goes, so its text and links are added."""
    diff, notices = request.diff, []
    for note_id in list(request.deleted)[:_MOST_PREVIEWS]:
        with suppress(NotegateError):
            note = owner.call("read_note", id=note_id)
            diff += unified_diff(note["body"].encode(), b"", note["title"], "/dev/null")
            if linking := owner.call("note_links", id=note_id, direction="in", limit=_MOST_BACKLINKS)["notes"]:
                notices.append(f"{note['title']} is linked from {listing([one['title'] for one in linking], 5)}.")
    return {"groups": [], "notices": notices, "diff": rows_of(diff), "isCut": len(diff) >= LONGEST_DIFF}


def _as_text(value: object) -> str:
    return clip(value if isinstance(value, str) else msgspec.json.encode(value).decode(), _LONGEST_ARGUMENT)


def _losses(request: ApprovalRequest) -> list[str]:
    return [effect.payload["loss"] for effect in request.effects if "loss" in effect.payload]


def _granted(owner: Owner, request: ApprovalRequest) -> tuple[Policy, list[str]]:
    """What "always" would make of the profile's policy. Raises, with the reason, if it would not work."""
    if not request.profile_decides:
        raise _only_once(
            "“Always” would have no effect here. This agent was started with a policy of its own, "
            "which the console cannot change, or it is moving something out from under a rule."
        )
    policy = owner.project.profiles.get(request.profile).parsed_policy(request.profile)
    granted = granting(policy, request.effects)
    if granted is None:
        raise _only_once("No rule can allow this for good: the agent's rules forbid it now, or cannot name it.")
    if not granted[1]:
        raise _only_once("The agent's rules have changed since it asked, and allow this already.")
    return granted


def _only_once(why: str) -> NotegateError:
    return NotegateError("unsupported", why, "Approve it once, or reject it.")


def covered(owner: Owner, given: ById) -> Json:
    """The other waiting requests that "always" would allow."""
    request = owner.project.approvals.get(given.id).request
    others = _allowed_by(owner, _granted(owner, request)[0], request)
    return {"others": [{"id": other.id, "phrase": phrases_of_request(other)[0]} for other in others]}


def _allowed_by(owner: Owner, policy: Policy, request: ApprovalRequest) -> list[ApprovalRequest]:
    return [
        other
        for other in owner.project.approvals.pending()
        if other.id != request.id and other.profile == request.profile and other.profile_decides
        if all(decide(policy, effect).action == "approve" for effect in other.effects)
    ]


class Answer(ById):
    answer: Literal["once", "always", "reject"]
    shown: list[str] = []  # for "always": the permissions that the owner read before agreeing
    hunks: list[str] = []  # exactly these, or else all
    reword: dict[str, str] = {}


def answer(owner: Owner, given: Answer) -> Json:
    with owner.editing:
        approval = owner.project.approvals.get(given.id)
        if approval.state in ("rejected", "declined"):
            raise NotegateError("rejected", "This request was rejected already.", "You can lift that under Answered.")
        if approval.state == "approved":
            raise NotegateError("conflict", "This request was approved already.", "Look under Answered or Activity.")
        if given.answer == "always" and (kinds := kinds_in(effect.payload for effect in approval.request.effects)):
            outcome = _approved(owner, given)
            AcceptedLosses(owner.project.database).accept(kinds)
            return outcome
        if given.answer == "always":
            return _always(owner, approval.request, given)
        if given.answer == "once":
            return _approved(owner, given)
        owner.project.approvals.answer(given.id, approve=False, by=_BY)
        return {}


def _approved(owner: Owner, given: Answer) -> Json:
    result = owner.dispatcher.approve_and_apply(given.id, _BY, hunks=given.hunks or None, reword=given.reword)
    return {"isDone": result is not None, "changeId": (result or {}).get("changeId")}


def _always(owner: Owner, request: ApprovalRequest, given: Answer) -> Json:
    approvals, profiles = owner.project.approvals, owner.project.profiles
    policy, permissions = _granted(owner, request)
    if permissions != given.shown:
        message = "The agent's rules changed while you were reading."
        raise NotegateError("conflict", message, "Reload the page, and look at the question again.")
    outcome = _approved(owner, given)
    profiles.save(request.profile, structs.replace(profiles.get(request.profile), policy=policy.to_json()))
    # The rule answers these now. An approval of their own would outlive the rule when it is taken back.
    settled = [other.id for other in _allowed_by(owner, policy, request)]
    for approval_id in settled + ([request.id] if not outcome["isDone"] else []):
        approvals.discard(approval_id)
    return {**outcome, "settled": settled}


def answered(owner: Owner, given: Input) -> Json:
    """Approvals that are not used yet, and rejections that still hold."""
    rows = [
        {
            "id": approval.request.id,
            "profile": approval.request.profile,
            "askedAt": approval.request.asked_at,
            "phrase": phrases_of_request(approval.request)[0],
            "state": approval.state,
            "by": approval.answered_by,
        }
        for approval in owner.project.approvals.answered()
    ]
    return {"rows": rows, "losses": AcceptedLosses(owner.project.database).kinds()}


def discard(owner: Owner, given: ById) -> Json:
    """Withdraw an approval or an accepted kind of loss, or lift a rejection."""
    with owner.editing:
        if not AcceptedLosses(owner.project.database).withdraw(given.id):
            owner.project.approvals.discard(owner.project.approvals.get(given.id).request.id)
    return {}
