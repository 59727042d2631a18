"""Policies, in the JSON of the Agency language."""

import copy
import json
import os
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from notegate._base.errors import NotegateError, did_you_mean
from notegate._engine.gate.effects import COUNTERPARTS, PAYLOAD_KEYS, REACHING, READING, Effect, toolset_of
from notegate._engine.gate.presets import NAMED_BY_WRITING_PRESETS, preset_rules

Action = Literal["approve", "propose", "ask", "reject"]
STRICTNESS: dict[Action, int] = {"approve": 0, "propose": 1, "ask": 2, "reject": 3}

_ACTIONS: dict[str, Action] = {**{action: action for action in STRICTNESS}, "propagate": "ask"}
_OUR_NAMESPACES = tuple({name.rpartition("::")[0] + "::" for name in PAYLOAD_KEYS})
_AGENCY_KEYS = ("origin", "message")  # Agency adds these to every payload
_MAX_BYTES = 5_000_000


class Decision(NamedTuple):
    action: Action
    rule: str  # where it came from, in words


class Rule(NamedTuple):
    action: Action
    match: dict[str, str]
    tests: dict[str, Callable[[str], bool]]
    label: str


class Policy:
    """Rules that approve, reject or ask about each effect. Invalid rules raise `NotegateError`."""

    def __init__(self, rules: Mapping[str, Any], name: str = "policy") -> None:
        if not isinstance(rules, Mapping):
            raise _invalid(name, "it is not a JSON object", 'Write {"std::notes::read": [{"action": "approve"}]}.')
        self.name = name
        self._source = copy.deepcopy(dict(rules))
        self._rules = {effect: _parse(name, effect, listed) for effect, listed in rules.items() if _ours(name, effect)}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        """Read a policy file."""
        file = Path(path).expanduser()
        try:
            with file.open("rb") as stream:
                data = stream.read(_MAX_BYTES + 1)
        except OSError as error:
            raise _invalid(file.name, f"it cannot be read ({error.strerror})", "Check the path.") from None
        if len(data) > _MAX_BYTES:
            raise NotegateError("too_large", "A policy may be at most 5 MB.", "Use globs instead of single rules.")
        return cls(load_json(data, file.name), file.name)

    @classmethod
    def preset(cls, name: str, folder: str | None = None) -> "Policy":
        """`default`, `read-only`, `ask-first`, `review`, or with a folder `one-folder` or `inbox`."""
        return cls(preset_rules(name, folder), f"{name} policy")

    def to_json(self) -> dict[str, Any]:
        return copy.deepcopy(self._source)

    def __repr__(self) -> str:
        return f"Policy({self._source!r}, {self.name!r})"


def load_json(data: bytes, name: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # JSON keeps the last of two equal keys, which would silently drop rules.
        if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
            raise _invalid(name, f"{repeated[0]!r} appears twice", "Join the two entries.")
        return dict(pairs)

    try:
        return json.loads(data, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise _invalid(name, f"it is not valid JSON ({error})", "Correct the file.") from None


def rules_for(policy: Policy, effect: str) -> list[Rule]:
    return policy._rules.get(effect, []) + policy._rules.get("*", [])


def _first_that_fits(rules: list[Rule], effect: Effect) -> Rule | None:
    payload = {"origin": effect.name.rpartition("::")[0], **effect.payload}
    return next((r for r in rules if all(fits(payload.get(key, "")) for key, fits in r.tests.items())), None)


def rejects_by_name(policy: Policy, effect: Effect) -> bool:
    """By one of the effect's own rules, and not by one under "*"."""
    rule = _first_that_fits(policy._rules.get(effect.name, []), effect)
    return rule is not None and rule.action == "reject"


def decide(policy: Policy, effect: Effect) -> Decision:
    rule = _first_that_fits(rules_for(policy, effect.name), effect)
    decision = Decision(rule.action if rule else "ask", f"{policy.name}: {rule.label if rule else 'no rule matches'}")
    if decision.action == "propose" and (toolset_of(effect.name) is None or effect.name.endswith(READING)):
        decision = decision._replace(action="ask")  # only a write to notes, files or sources can wait in a draft
    if effect.name in REACHING and rule not in policy._rules.get(effect.name, ()):
        return _without_own_rule(policy, effect, rule, decision)
    if effect.name not in COUNTERPARTS or rule in policy._rules.get(effect.name, ()):
        return decision
    of_notes = (decide(policy, Effect(name, effect.payload)) for name in COUNTERPARTS[effect.name])
    return max((decision, *of_notes), key=lambda one: STRICTNESS[one.action])


def _without_own_rule(policy: Policy, effect: Effect, rule: Rule | None, decision: Decision) -> Decision:
    """For a script, a remote address or an instruction, which no preset names."""
    # In `inbox` and `one-folder`, the closing rejection is for other folders, where the write itself meets it.
    if decision.action == "reject" and rule and not rule.match and policy._rules.keys() >= NAMED_BY_WRITING_PRESETS:
        decision = Decision("ask", f"{policy.name}: no rule matches")
    edit = decide(policy, Effect("std::notes::edit", effect.payload))
    return edit if (decision.action, edit.action) == ("ask", "propose") else decision


def may_ever_approve(policy: Policy, effect: str) -> bool:
    always_in_a_folder = toolset_of(effect) is not None and not effect.endswith(READING)
    for rule in rules_for(policy, effect):
        if rule.action != "reject":
            return True
        if not rule.match or (always_in_a_folder and rule.match in ({"folder": "**"}, {"folder": "/"})):
            return False
    return True


def proposes(policy: Policy) -> bool:
    return any(rule.action == "propose" for rules in policy._rules.values() for rule in rules)


def mistakes(policy: Policy) -> list[str]:
    """What is valid and yet unlikely to be meant."""
    found = [
        f"{effect} is not Notegate's, so it is ignored" for effect in policy._source if effect not in policy._rules
    ]
    every_key = {*_AGENCY_KEYS, *(key for keys in PAYLOAD_KEYS.values() for key in keys)}
    for rules in policy._rules.values():
        for number, rule in enumerate(rules):
            if first := next((r for r in rules[:number] if r.match.items() <= rule.match.items()), None):
                found.append(f"{rule.label} never applies: {first.label} matches first")
            found += [f"{rule.label} never applies: no effect has {key!r}" for key in rule.match.keys() - every_key]
            found += [f"{rule.label} never applies: {key} is empty" for key, glob in rule.match.items() if not glob]
    return found


def _ours(name: str, effect: object) -> bool:
    if effect == "*" or effect in PAYLOAD_KEYS:
        return True
    if not isinstance(effect, str) or effect.strip().lower().startswith(_OUR_NAMESPACES) or _resembles_ours(effect):
        hint = did_you_mean(str(effect), PAYLOAD_KEYS) + 'Use "*" for every effect.'
        raise _invalid(name, f"{effect!r} is not an effect", hint)
    return False


def _resembles_ours(effect: str) -> bool:
    from rapidfuzz.distance import OSA

    spelling = effect.strip().lower()
    return any(OSA.distance(spelling, known) <= 2 or spelling == known[5:] for known in PAYLOAD_KEYS)


def _parse(name: str, effect: str, listed: object) -> list[Rule]:
    if not isinstance(listed, list | tuple):
        raise _invalid(name, f"{effect} is not a list of rules", 'Write [{"action": "approve"}].')
    return [_rule(name, effect, f"{effect} rule {number}", rule) for number, rule in enumerate(listed, 1)]


def _rule(name: str, effect: str, label: str, rule: Any) -> Rule:
    if not isinstance(rule, Mapping):
        raise _invalid(name, f"{label} is not an object", 'Write {"match": {…}, "action": "approve"}.')
    if unknown := [key for key in rule if key not in ("match", "action")]:
        raise _invalid(name, f"{label} has the unknown key {unknown[0]!r}", "A rule has `match` and `action`.")
    action, match = rule.get("action"), rule.get("match", {})
    if not isinstance(action, str) or action not in _ACTIONS:
        raise _invalid(
            name, f"{label} has the action {action!r}", "Use approve, propose, reject or propagate (or ask)."
        )
    if not isinstance(match, Mapping) or not all(isinstance(glob, str | bool) for glob in match.values()):
        raise _invalid(name, f"the match of {label} is not an object of globs", 'Write {"folder": "{Work,Home}"}.')
    globs = {key: str(glob).lower() if isinstance(glob, bool) else glob for key, glob in match.items()}
    # A rule under "*" may be meant for another program's effects, with keys of their own.
    known = PAYLOAD_KEYS.get(effect) or sorted({key for keys in PAYLOAD_KEYS.values() for key in keys})
    tests = {}
    for key, glob in globs.items():
        from notegate._engine.gate.globs import compile_glob

        suggestion = "" if key in (*known, *_AGENCY_KEYS) else did_you_mean(str(key).lower(), known)
        if key not in (*known, *_AGENCY_KEYS) and (effect != "*" or suggestion):
            raise _invalid(name, f"{label} matches the unknown key {key!r}", f"{suggestion}Use {', '.join(known)}.")
        try:
            tests[key] = compile_glob(key, glob, _ACTIONS[action])
        except ValueError as error:
            raise _invalid(name, f"{label} has an unusable glob: {error}", "Simplify it.") from None
    return Rule(_ACTIONS[action], globs, tests, label)


def _invalid(name: str, problem: str, hint: str) -> NotegateError:
    return NotegateError("bad_argument", f"Cannot use {name}: {problem}.", hint)
