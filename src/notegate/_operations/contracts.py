"""The catalogue as documents that a program can discover, in version 1 of the Notemd plugin's shapes."""

import os
import time
from typing import Any, Literal

from msgspec import structs

from notegate._base.clock import iso
from notegate._base.version import VERSION
from notegate._engine.gate.effects import REACHING, TOOLSETS, NotesWrite
from notegate._engine.operation import Nothing, Operation, Result, operation
from notegate._engine.schemas import input_schema, result_schema
from notegate._engine.workspace import Workspace
from notegate._operations.catalogue import operations

CREDENTIALS = "contains-provider-credentials"
SideEffectClass = Literal["read-only", "write-file", "batch-write", "destructive"]


class Stamped(Result):
    version: int
    product_version: str
    captured_at: str
    invocation_id: str


def stamp() -> tuple[int, str, str, str]:
    return 1, VERSION, iso(time.time()), "i" + os.urandom(12).hex()


class Capability(Result):
    id: str
    local_command_id: str
    operation_id: str
    operation_version: int
    description: str
    tier: str
    automation_level: str
    required_context: str
    side_effect_class: SideEffectClass
    surfaces: list[str]
    mapping_kind: str
    toolsets: list[str]
    effects: list[str]
    input_handling_tags: list[str]
    output_handling_tags: list[str]


class PublicCommand(Capability):
    command_example: str
    input_schema: dict[str, Any]
    result_schema: dict[str, Any]


class Signature(Result):
    operation_id: str
    operation_version: int
    side_effect_class: SideEffectClass
    effects: list[str]
    input_handling_tags: list[str]
    output_handling_tags: list[str]
    input_schema: dict[str, Any]
    result_schema: dict[str, Any]


class Manifest(Stamped):
    commands: list[Capability]


class PublicSurface(Stamped):
    commands: list[PublicCommand]


class Contract(Stamped):
    operations: list[Signature]


def _callable_operations() -> list[Operation]:
    return [op for op in operations().values() if op.tier != "internal"]


def _effects(op: Operation) -> list[str]:
    """The engine works out from the text how far a write reaches, so no operation declares that itself."""
    return [*op.all_effects, *(() if NotesWrite.isdisjoint(op.all_effects) else REACHING)]


def _side_effect_class(op: Operation) -> SideEffectClass:
    if not op.writes:
        return "read-only"
    if any(effect.endswith("::delete") for effect in op.all_effects):
        return "destructive"
    return "batch-write" if op.all_effects and not op.plans else "write-file"


def _capability(op: Operation) -> Capability:
    return Capability(
        id=op.name,
        local_command_id=op.name,
        operation_id=op.name,
        operation_version=op.version,
        description=op.description,
        tier=op.tier,
        automation_level="safe",  # in this format: it needs no open file, selection or dialog
        required_context="none",
        side_effect_class=_side_effect_class(op),
        surfaces=["cli", "python", *(["bridge"] if op.tier == "public" else []), *(["mcp"] if op.over_mcp else [])],
        mapping_kind="exact",
        toolsets=list(op.toolsets),
        effects=_effects(op),
        input_handling_tags=list(op.input_tags),
        output_handling_tags=list(op.output_tags),
    )


@operation(toolsets=TOOLSETS, over_mcp=False)
def export_capability_manifest(workspace: Workspace, args: Nothing) -> Manifest:
    """List every operation, the maintainer's too, with its effects and the routes that reach it."""
    return Manifest(*stamp(), [_capability(op) for op in _callable_operations()])


@operation(toolsets=TOOLSETS, over_mcp=False)
def export_public_surface(workspace: Workspace, args: Nothing) -> PublicSurface:
    """List the operations that an agent may be given, with their schemas."""
    commands = [
        PublicCommand(
            **structs.asdict(_capability(op)),
            command_example=f"notegate call {op.name}"
            + (" --input-file FILE" if op.arguments.__struct_fields__ else ""),
            input_schema=input_schema(op),
            result_schema=result_schema(op),
        )
        for op in _callable_operations()
        if op.tier == "public" and CREDENTIALS not in (*op.input_tags, *op.output_tags)
    ]
    return PublicSurface(*stamp(), commands)


@operation(toolsets=TOOLSETS, over_mcp=False)
def export_invocation_contract(workspace: Workspace, args: Nothing) -> Contract:
    """Give the input and result schema of every operation."""
    signatures = [
        Signature(
            operation_id=op.name,
            operation_version=op.version,
            side_effect_class=_side_effect_class(op),
            effects=_effects(op),
            input_handling_tags=list(op.input_tags),
            output_handling_tags=list(op.output_tags),
            input_schema=input_schema(op),
            result_schema=result_schema(op),
        )
        for op in _callable_operations()
    ]
    return Contract(*stamp(), signatures)
