"""How an operation is declared."""

from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from notegate._base.errors import NotegateError
from notegate._engine.gate.effects import toolset_of
from notegate._engine.gate.rules import Rules

# `maintainer` is out of reach over MCP and the bridge. `internal` is reached only from another operation.
Tier = Literal["public", "maintainer", "internal"]
# Tags, by which a contract says what an input or a result holds.
CONTENT = ("contains-note-content",)
PATHS = ("contains-local-paths",)


class Arguments(Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    """The base of every input. A field named `folder` confines the call."""


class Nothing(Arguments):
    pass


class WriteArguments(Arguments, kw_only=True):
    """An operation that takes these runs in the writer, and what it drafts is committed."""

    idempotency_key: Annotated[str, Meta(max_length=200)] | None = None
    dry_run: bool = False

    def only_reads(self) -> bool:
        return False


class Result(Struct, rename="camel", omit_defaults=True):
    """The base of every result."""


class Written(Result):
    """What the writer adds to the result of every write."""

    change_id: str | None = None
    proposal_id: str | None = None  # in place of a change's, if the write waits for the owner's review
    warning: str | None = None
    revision: str | None = None
    conflict_copies: list[str] | None = None
    dry_run: bool = False
    diff: str | None = None
    diff_truncated: bool = False
    added: int | None = None  # characters
    removed: int | None = None


class Operation(Struct, frozen=True):
    name: str
    version: int
    description: str
    arguments: type[Arguments]
    result: type[Struct]
    run: Callable[[Any, Any], Any]
    plans: bool  # takes WriteArguments
    writes: bool  # plans, or submits operations that do
    effects: tuple[str, ...]  # it is of use if any of these can be approved
    needs: tuple[str, ...]  # and all of these
    may_raise: tuple[str, ...]
    toolsets: tuple[str, ...]
    tier: Tier
    input_tags: tuple[str, ...]
    output_tags: tuple[str, ...]
    over_mcp: bool  # whether the tool list has it
    is_the_engines: bool  # it takes the call itself, in place of a workspace

    @property
    def all_effects(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.effects, *self.needs, *self.may_raise)))

    def is_in(self, toolsets: frozenset[str] | None) -> bool:
        return toolsets is None or not toolsets.isdisjoint(self.toolsets)

    def require_in(self, toolsets: frozenset[str] | None) -> None:
        if not self.is_in(toolsets):
            hint = f"The owner can turn on the {self.toolsets[0]} toolset."
            raise NotegateError("rejected", f"{self.name} is not in this caller's toolsets.", hint)

    def is_write(self, args: Arguments) -> bool:
        return isinstance(args, WriteArguments) and not args.only_reads()

    def is_usable_under(self, rules: Rules) -> bool:
        return self.is_in(rules.toolsets) and rules.may_use(self.effects, self.needs)


Catalogue = Callable[[str, Collection[Tier]], Operation]  # finds one by name, among these tiers


def operation(
    *effects: str,
    needs: tuple[str, ...] = (),
    may_raise: tuple[str, ...] = (),
    toolsets: tuple[str, ...] | None = None,
    tier: Tier = "public",
    version: int = 1,
    writes: bool = False,
    input_tags: tuple[str, ...] = (),
    output_tags: tuple[str, ...] = (),
    over_mcp: bool = True,
) -> Callable[[Callable[[Any, Any], Any]], Operation]:
    """Declare `def name(workspace: Workspace, args: SomeArguments) -> SomeResult`.

    Effects are named without `std::`. The toolsets follow from them unless given. The docstring is what agents read.
    """

    def full(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(f"std::{name}" for name in names)

    def declare(run: Callable[[Any, Any], Any]) -> Operation:
        plans = issubclass(run.__annotations__["args"], WriteArguments)
        return Operation(
            name=run.__name__,
            version=version,
            description=" ".join((run.__doc__ or "").split()),
            arguments=run.__annotations__["args"],
            result=run.__annotations__["return"],
            run=run,
            plans=plans,
            writes=plans or writes,
            effects=full(effects),
            needs=full(needs),
            may_raise=full(may_raise),
            toolsets=toolsets or tuple(dict.fromkeys(filter(None, map(toolset_of, full(effects))))),
            tier=tier,
            input_tags=input_tags,
            output_tags=output_tags,
            over_mcp=over_mcp and tier == "public",
            is_the_engines="call" in run.__annotations__,
        )

    return declare
