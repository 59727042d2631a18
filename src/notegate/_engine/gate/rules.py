"""Everything that binds one caller, and the decision that follows for an effect."""

from notegate._engine.gate.brake import Limits
from notegate._engine.gate.caller import Caller, PolicyText, innermost, require_nested
from notegate._engine.gate.effects import COUNTERPARTS, REACHING, Effect, NotesWrite, toolset_of
from notegate._engine.gate.policy import (
    STRICTNESS,
    Decision,
    Policy,
    decide,
    load_json,
    may_ever_approve,
    proposes,
    rules_for,
)
from notegate._engine.gate.profiles import Profile

_MOST_REMEMBERED = 50_000


class Rules:
    def __init__(self, caller: Caller, profile: Profile) -> None:
        self.caller = caller
        self.profile = profile
        own = caller.narrowed(allow=profile.allow, toolsets=profile.toolsets)
        self.toolsets = own.toolsets
        self.folders = (*Caller(caller.route).narrowed(folder=profile.folder).folders, *caller.folders)
        require_nested(self.folders)
        self.folder = innermost(self.folders)
        self._allow = own.allow
        self.policies = [_parsed(text) for text in (caller.own_policy, *caller.policies) if text]
        self._given = tuple(self.policies)
        self.limits = profile.limits
        # `own_policy` stands in for the default policy, never for one that a named profile spells out.
        if caller.own_policy is None or (caller.profile is not None and profile.policy is not None):
            self.policies.insert(0, profile.parsed_policy(caller.name))
            if self.limits is None and (caller.uses_tools or caller.route in ("mcp", "bridge")):
                self.limits = Limits()
        self.proposes = not caller.owner and (caller.drafts or any(map(proposes, self.policies)))
        self._keys: dict[str, tuple[str, ...]] = {}
        self._decisions: dict[tuple[str, ...], Decision] = {}

    def keys_matched(self, effect: str) -> tuple[str, ...]:
        """The payload keys that can make a difference."""
        if effect not in self._keys:
            names = (effect, *COUNTERPARTS.get(effect, ["std::notes::edit"] if effect in REACHING else []))
            rules = (rule for policy in self.policies for name in names for rule in rules_for(policy, name))
            self._keys[effect] = tuple({key for rule in rules for key in rule.match})
        return self._keys[effect]

    def decide(self, effect: Effect) -> Decision:
        question = (effect.name, *(effect.payload.get(key, "") for key in self.keys_matched(effect.name)))
        if question not in self._decisions:
            if len(self._decisions) > _MOST_REMEMBERED:
                self._decisions.clear()
            self._decisions[question] = self._outright(effect.name) or max(
                (decide(policy, effect) for policy in self.policies), key=lambda decision: STRICTNESS[decision.action]
            )
        return self._decisions[question]

    def only_profile_asks(self, effect: Effect, question: Decision) -> bool:
        """Whether nothing but the profile's stored policy is behind this question."""
        return question == self.decide(effect) and all(decide(p, effect).action == "approve" for p in self._given)

    def may_ever_approve(self, effect: str) -> bool:
        if outright := self._outright(effect):
            return outright.action == "approve"
        return all(may_ever_approve(policy, effect) for policy in self.policies)

    def may_use(self, any_of: tuple[str, ...], all_of: tuple[str, ...]) -> bool:
        """Whether an operation with these effects could ever succeed."""
        return (not any_of or any(map(self.may_ever_approve, any_of))) and all(map(self.may_ever_approve, all_of))

    def explain(self, name: str, payload: dict[str, str]) -> dict[str, object]:
        """For the owner, who tries a policy out."""
        return {"effect": name, "payload": payload, **self.decide(Effect(name, payload))._asdict()}

    def _outright(self, effect: str) -> Decision | None:
        toolset = toolset_of(effect)
        if self.caller.owner:
            return Decision("approve", "the owner's own command")
        if toolset and self.toolsets is not None and toolset not in self.toolsets:
            return Decision("reject", f"the {toolset} toolset is off")
        # What reaches further than the note is part of a write, and so of every set that has one.
        wanted = NotesWrite if effect in REACHING else {effect}
        if toolset and self._allow is not None and self._allow.isdisjoint(wanted):
            return Decision("reject", "outside the allowed capability set")
        return None


def _parsed(text: PolicyText) -> Policy:
    return Policy(load_json(text.json, text.name), text.name)
