"""Who is calling, and what narrows them."""

import json
from collections.abc import Iterable
from typing import Any, Literal

from msgspec import Struct, structs

from notegate._base.errors import NotegateError
from notegate._base.names import clean_folder, fold, is_within
from notegate._engine.gate.effects import COMPACT, parse_allow, parse_toolsets
from notegate._engine.gate.policy import Policy

Route = Literal["cli", "python", "mcp", "bridge", "console"]
DEFAULT_PROFILE = "default"
BRIDGE_PROFILE = "bridge"


class PolicyText(Struct, frozen=True):
    """A policy in a form that can be compared, hashed and sent to the writer."""

    name: str
    json: bytes

    @classmethod
    def of(cls, policy: Policy) -> "PolicyText":
        return cls(policy.name, json.dumps(policy.to_json(), default=str).encode())


class Caller(Struct, frozen=True):
    """Travels with a command to whichever process is the writer."""

    route: Route
    profile: str | None = None  # read afresh for every call, so an edit takes effect at once
    own_policy: PolicyText | None = None  # stands in for the default policy
    policies: tuple[PolicyText, ...] = ()  # each must agree as well
    folders: tuple[str, ...] = ()  # each confines
    allow: frozenset[str] | None = None
    toolsets: frozenset[str] | None = None
    stores: frozenset[str] | None = None
    assume_yes: bool = False
    needs_host: bool = False
    uses_tools: bool = False  # an agent that calls `gate.tools`, and not the program that holds the handle
    owner: bool = False  # the owner's own commands: no policy, and nothing is hidden
    working_folder: str | None = None  # what a relative file path starts from
    drafts: bool = False  # a working copy: every write that is not rejected waits in the proposal
    sandboxed: bool = False  # the MCP client is the agent's to control, so no form there can speak for the owner
    exports: bool = False  # the owner's export: the policy binds it, but notes are read without masks

    @property
    def name(self) -> str:
        return "owner" if self.owner else self.profile or DEFAULT_PROFILE

    @property
    def is_narrowed(self) -> bool:
        limits = (self.profile, self.own_policy, self.allow, self.toolsets)
        return bool(self.policies or self.folders) or any(limit is not None for limit in limits)

    def serving(self, route: Route, profile: str) -> "Caller":
        """Someone whom this caller serves as the host: bound by their own profile, and narrowed by the host's flags."""
        return structs.replace(self, route=route, profile=profile, assume_yes=False, working_folder=None)

    def narrowed(
        self,
        *,
        policy: Policy | None = None,
        folder: str | None = None,
        allow: Iterable[str] | None = None,
        toolsets: Iterable[str] | None = None,
    ) -> "Caller":
        changes: dict[str, Any] = {}
        if policy is not None:
            changes["policies"] = (*self.policies, PolicyText.of(policy))
        if folder is not None:
            if not folder.strip():
                raise NotegateError("bad_argument", "The folder is empty.", "Name a folder, or / for the top.")
            changes["folders"] = (*self.folders, clean_folder(folder))
            require_nested(changes["folders"])
        if allow is not None:
            changes["allow"] = both(self.allow, parse_allow(allow))
        if toolsets is not None:
            named = parse_toolsets(toolsets)
            listing = {COMPACT} & (named | (self.toolsets or set()))  # it restricts nothing, so either side may ask
            changes["toolsets"] = (both(self.toolsets, named) or frozenset()) | listing
        return structs.replace(self, **changes)


def both(first: frozenset[str] | None, second: frozenset[str] | None) -> frozenset[str] | None:
    """What two restrictions leave, where None is no restriction."""
    return second if first is None else first if second is None else first & second


def require_nested(folders: tuple[str, ...]) -> None:
    deepest = fold(innermost(folders) or "")
    if not all(is_within(deepest, fold(folder)) for folder in folders):
        raise NotegateError(
            "bad_argument",
            f"{folders[-1]!r} is outside the folder that this caller is confined to.",
            f"Use {innermost(folders[:-1])!r} or a folder below it.",
        )


def innermost(folders: tuple[str, ...]) -> str | None:
    return max(folders, key=lambda folder: len(folder.strip("/")), default=None)
