"""The catalogue as MCP tools, and envelopes as their results."""

from typing import Any

import mcp_types as types
import msgspec

from notegate._base.errors import NotegateError
from notegate._engine.envelope import Envelope
from notegate._engine.gate.effects import COMPACT
from notegate._engine.gate.rules import Rules
from notegate._engine.operation import Operation
from notegate._engine.paging import weight
from notegate._engine.tool_schemas import from_tool_call, tool_schema
from notegate._operations.catalogue import operations

_LONGEST_REPLY = 39_700  # leaves room for the protocol's own framing within 40,000
_COMPACT = (
    "search", "query", "read_note", "read_notes", "read_file", "note_links", "create_note", "append_to_note",
    "edit_note", "set_properties", "set_task", "move_note", "rename", "delete_note", "get_source_text", "status",
    "overview", "undo", "batch", "describe",
)  # fmt: skip
_REMOVES = ("delete", "edit", "move")


def tools_for(rules: Rules) -> list[types.Tool]:
    locked = ["folder"] if rules.folder else []
    usable = {name: op for name, op in operations().items() if op.over_mcp and op.is_usable_under(rules)}
    if rules.toolsets is not None and COMPACT not in rules.toolsets:
        return [_tool(op, locked) for name, op in usable.items() if name != "describe"]
    # Even a caller who may write nothing needs `batch` here, to reach the reads that are not listed.
    batch, others = _tool(operations()["batch"], locked), [name for name in usable if name not in _COMPACT]
    if "batch" not in usable:
        batch.annotations = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
    batch.description = (
        f"{batch.description} Any tool can be a step, and so can these (see describe): {', '.join(others)}."
    )
    return [*(_tool(op, locked) for name, op in usable.items() if name in _COMPACT and name != "batch"), batch]


def _tool(operation: Operation, locked: list[str]) -> types.Tool:
    schema = tool_schema(operation, () if operation.name == "create_note" else locked)  # it may use a subfolder
    for field in schema["properties"].values():
        # No model comes near these bounds, and every character of the list is paid for in each conversation.
        for bound in ("minLength", "maxLength", "minimum"):
            field.pop(bound, None)
    effects = operation.all_effects
    hints = types.ToolAnnotations(
        read_only_hint=not operation.writes,
        destructive_hint=any(effect.endswith(_REMOVES) for effect in effects) if operation.writes else None,
        open_world_hint="std::net::fetch" in effects,
    )
    return types.Tool(
        name=operation.name,
        title=operation.name.replace("_", " ").capitalize(),
        description=operation.description,
        input_schema=schema,
        annotations=hints,
    )


def tool_arguments(params: types.CallToolRequestParams) -> dict[str, Any]:
    operation, given = operations().get(params.name), params.arguments or {}
    return from_tool_call(operation, given) if operation else given


def tool_result(envelope: Envelope) -> types.CallToolResult:
    if not envelope["ok"]:
        return tool_error(NotegateError.from_json(envelope["error"]))
    result = envelope["result"]
    if "data" in result and str(result.get("mimeType")).startswith("image/"):
        # No structured form: some clients show only that, and the model would never see the image.
        about = msgspec.json.encode({key: value for key, value in result.items() if key != "data"}).decode()
        image = types.ImageContent(data=result["data"], mime_type=result["mimeType"])
        return types.CallToolResult(content=[image, types.TextContent(text=about)])
    if weight(result) > _LONGEST_REPLY:
        done = f" The change {result['changeId']} was made." if "changeId" in result else ""
        return tool_error(NotegateError("too_large", f"The result does not fit in a reply.{done}", "Ask for less."))
    text = types.TextContent(text=msgspec.json.encode(result).decode())
    return types.CallToolResult(content=[text], structured_content=result)


def tool_error(error: NotegateError) -> types.CallToolResult:
    # Text only: some clients check a structured error against the result's schema, and lose the message.
    return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
