"""Standing permissions: the rules that "always" writes into a profile's policy."""

import re
from typing import Any

from msgspec import structs

from notegate._base.errors import NotegateError
from notegate._engine.gate.effects import PAYLOAD_KEYS, Effect
from notegate._engine.gate.policy import Policy, Rule, decide, rules_for
from notegate._engine.gate.presets import literal_glob
from notegate._engine.gate.profiles import Profile
from notegate._fronts.console.owner import Input, Json, Owner
from notegate._fronts.console.wording import permission

# What a permission is tied to. No preset matches on any of these but the folder, which tells the two apart.
_SCOPE = ("store", "account", "folder", "provider", "model", "host", "path", "language")
_ORIGIN = ("store", "account")


def granting(policy: Policy, effects: list[Effect]) -> tuple[Policy, list[str]] | None:
    """The policy with a rule for each effect that it asks about, and those rules in words. None if none would do."""
    granted = []
    for effect in effects:
        if decide(policy, effect).action == "ask":
            policy, match = _with_rule(policy, effect)
            granted.append(_in_words(effect.name, match))
        if decide(policy, effect).action != "approve":
            return None
    return policy, granted


def _with_rule(policy: Policy, effect: Effect) -> tuple[Policy, dict[str, str]]:
    """The new rule stands directly before the rule that asked, and fits no more than that one does.

    So it turns only questions into approvals: whatever was rejected is rejected still.
    """
    payload = {"origin": effect.name.rpartition("::")[0], **effect.payload}
    rules = rules_for(policy, effect.name)
    position = next((n for n, rule in enumerate(rules) if _fits(rule, payload)), len(rules))
    asked_by = rules[position].match if position < len(rules) else {}
    is_outside = "folder" not in PAYLOAD_KEYS[effect.name]
    keys = [key for key in _SCOPE if not (is_outside and key in _ORIGIN)]
    fixed = {key: payload[key] for key in (*keys, *asked_by) if payload.get(key)}
    match = {key: literal_glob(value) for key, value in fixed.items()}
    if "path" in match and "path" not in asked_by:
        match["path"] = literal_glob(fixed.pop("path").rpartition("/")[0]) + "/*"
    source = policy.to_json()
    own = list(source.get(effect.name, []))
    # An effect's own rules are tried before those under "*", so the ones that the new rule would jump are repeated.
    jumped = [rule for rule in rules[len(own) : position] if _may_meet(rule, effect.name, fixed)]
    repeated = [{"match": rule.match, "action": rule.action.replace("ask", "propagate")} for rule in jumped]
    source[effect.name] = [*own[:position], *repeated, {"match": match, "action": "approve"}, *own[position:]]
    return Policy(source, policy.name), match


def _fits(rule: Rule, payload: dict[str, str]) -> bool:
    return all(fits(payload.get(key, "")) for key, fits in rule.tests.items())


def _may_meet(rule: Rule, effect_name: str, fixed: dict[str, str]) -> bool:
    """Whether some effect with these values could fit the rule."""
    possible = (*PAYLOAD_KEYS[effect_name], "origin")
    return all(fits(fixed[key]) if key in fixed else key in possible for key, fits in rule.tests.items())


def _in_words(effect_name: str, match: dict[str, Any]) -> str:
    return permission(effect_name, {key: re.sub(r"\\(.)", r"\1", str(glob)) for key, glob in match.items()})


def permissions_in(profile: Profile) -> list[Json]:
    return [
        {"effect": effect, "match": rule["match"], "words": _in_words(effect, rule["match"])}
        for effect, rules in (profile.policy or {}).items()
        if effect in PAYLOAD_KEYS
        for rule in rules
        if rule["action"] == "approve" and rule.get("match", {}).keys() & set(_SCOPE) - {"folder", "account"}
    ]


class Withdraw(Input):
    profile: str
    effect: str
    match: dict[str, str | bool]


def withdraw(owner: Owner, given: Withdraw) -> Json:
    with owner.editing:
        profile = owner.project.profiles.get(given.profile)
        source = profile.parsed_policy(given.profile).to_json()
        rules, unwanted = source.get(given.effect, []), {"match": given.match, "action": "approve"}
        if given.effect not in PAYLOAD_KEYS or unwanted not in rules:
            raise NotegateError("not_found", "That permission is gone already.", "Reload the page.")
        source[given.effect] = [rule for rule in rules if rule != unwanted]
        owner.project.profiles.save(given.profile, structs.replace(profile, policy=source))
    return {}
