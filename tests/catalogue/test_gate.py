"""No operation, present or future, gets past the gate."""

import itertools

import pytest

from catalogue.running import answers, catalogue, examples, rehearsals, send
from support import rule

KINDS = ["reads", "writes", "batched reads", "batched writes"]
CODES = {"reject": "rejected", "ask": "approval_required"}


def looking_effects():
    effects = {effect for row in catalogue().values() for effect in row["effects"]}
    return [effect for effect in effects if effect.endswith(("::read", "::list", "::search"))]


@pytest.mark.parametrize("kind", ["writes", "batched writes"])
@pytest.mark.parametrize("may_look", [False, True], ids=["nothing approved", "reads approved"])
@pytest.mark.parametrize("action", CODES)
def test_a_policy_that_rejects_or_asks_stops_every_write(worlds, model, action, may_look, kind):
    policy = {**{effect: [rule("approve")] for effect in looking_effects() if may_look}, "*": [rule(action)]}
    # Provider profiles are the owner's settings, which no effect stands for.
    chosen = [example for example in examples(kind) if example.op != "import_provider_profiles"]
    faults, requests = [], len(model.requests)
    with worlds("plain") as world:
        before = world.state()
        for example in chosen:
            *_, answer = (send(world, model, call, policy) for call in rehearsals(example))
            # What the caller may not list can answer as missing.
            stopped = {CODES[action], *["not_found"] * (action == "reject" and not may_look)}
            # A maintainer's run reports what it left out, and does not fail.
            is_empty_run = answer.ok and [] in (answer.value.get("written"), answer.value.get("undone"))
            if not (example.fails or example.idle or is_empty_run) and (answer.ok or answer.code not in stopped):
                faults.append(f"{example}: {answer}")
            if world.state() != before:
                faults.append(f"{example} changed something")
                world.reset()
    assert not faults, "\n".join(faults)
    assert len(model.requests) == requests


def differences(first, second, salted, where=""):
    """`salted` names the ids whose revision is random, as it is of a source that holds a PDF or an anchor."""
    if isinstance(first, dict) and isinstance(second, dict) and first.get("ok") == second.get("ok"):
        is_salted = first.get("id") in salted
        # BM25 weighs a note's length against the whole index, so scores may differ in their last digits.
        keys = sorted({*first, *second} - {"score", *["revision"] * is_salted})
        return [line for key in keys for line in differences(first.get(key), second.get(key), salted, f"{where}.{key}")]
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return [line for pair in zip(first, second, strict=True) for line in differences(*pair, salted, f"{where}[]")]
    return [] if first == second else [f"    {where}: {first!r:.300} or {second!r:.300}"]


def assert_alike(first_world, first, second_world, second, salted):
    assert any(answer.ok for _, answer in first)
    leaks = []
    for (call, one), (_, other) in zip(first, second, strict=True):
        if found := differences(first_world.comparable(one), second_world.comparable(other), salted):
            leaks += [str(call), *found]
    if leaks:
        pytest.fail("\n".join(["These answers differ:", *leaks]), pytrace=False)


@pytest.mark.parametrize("kind", KINDS)
def test_hidden_notes_and_sources_and_masked_text_make_no_difference(worlds, model, plain_answers, kind):
    hidden = answers(worlds("hidden"), model, examples(kind))
    salted = ["<s>", "<h>", "<open>", "<islands>", "<anchor>"]
    assert_alike(worlds("plain"), plain_answers(kind), worlds("hidden"), hidden, salted)


@pytest.mark.parametrize(
    ("action", "where", "kind"),
    [*itertools.product(CODES, ["in Work"], KINDS), *itertools.product(["ask"], ["everywhere"], KINDS[:2])],
)
def test_text_that_the_caller_may_not_read_makes_no_difference(worlds, model, action, where, kind):
    # The threat model names one leak: the rankings of an approved search.
    closed = [effect for effect in looking_effects() if not effect.endswith("::list")]
    closing = rule(action) if where == "everywhere" else rule(action, folder="Work/**")
    policy = {**{effect: [closing, rule("approve")] for effect in closed}, "*": [rule("approve")]}
    chosen = examples(kind)
    # Both get the same guess at a revision, which is right in one of them.
    plain, other = worlds("plain"), worlds("other")
    other.ids["revision"] = plain.ids["revision"]
    found = [answers(world, model, chosen, policy) for world in (plain, other)]
    assert_alike(plain, found[0], other, found[1], salted=["<s>", "<open>"])


def test_the_worlds_do_differ_for_a_caller_who_may_read(worlds, model, plain_answers):
    plain, other = worlds("plain"), worlds("other")
    pairs = zip(plain_answers("reads"), answers(other, model, examples("reads")), strict=True)
    telling = {call.op for (call, one), (_, two) in pairs if plain.comparable(one) != other.comparable(two)}
    assert telling >= {"read_note", "list_notes", "list_tags", "note_links", "get_source", "list_source_anchors"}
