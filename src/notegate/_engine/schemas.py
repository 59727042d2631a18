"""JSON Schemas in the plain form that every client takes: inlined, typed, and without nullable unions."""

from collections.abc import Collection
from functools import cache
from typing import Any

import msgspec

from notegate._engine.operation import Operation, WriteArguments, Written

Schema = dict[str, Any]
_COMMON = tuple(WriteArguments.__struct_encode_fields__)


def input_schema(operation: Operation, without: Collection[str] = ()) -> Schema:
    """`without` names the arguments that are locked, as they are spelt in JSON."""
    schema = _schema_of(operation.arguments, nullable=False)
    names = sorted((name for name in schema["properties"] if name not in without), key=lambda name: name in _COMMON)
    schema["properties"] = {name: schema["properties"][name] for name in names}
    if required := [name for name in schema.pop("required", []) if name not in without]:
        schema["required"] = required
    return schema


def result_schema(operation: Operation) -> Schema:
    schema = _schema_of(operation.result, nullable=True)
    if operation.plans:
        schema["properties"] = {**_schema_of(Written, nullable=False)["properties"], **schema["properties"]}
    return schema


@cache
def argument_schemas(arguments: type) -> dict[str, Schema]:
    """Shared between callers, so not to be changed."""
    return dict(_schema_of(arguments, nullable=False)["properties"])


def _schema_of(struct: type, *, nullable: bool) -> Schema:
    """A copy of the caller's own."""
    return msgspec.json.decode(_encoded_schema(struct, nullable=nullable), type=dict[str, Any])


@cache
def _encoded_schema(struct: type, *, nullable: bool) -> bytes:
    (root,), definitions = msgspec.json.schema_components([struct], ref_template="{name}")

    def plain(schema: Schema, *, keep_null: bool) -> Schema:
        schema = dict(schema)
        if "$ref" in schema:
            # A struct's docstring is for those who read the code.
            target = {key: value for key, value in definitions[schema.pop("$ref")].items() if key != "description"}
            schema = {**target, **schema}
        schema.pop("title", None)
        if schema.get("default", 0) is None or schema.get("default") in ([], {}) or schema.get("default") is False:
            del schema["default"]
        if "anyOf" in schema:
            options = [plain(o, keep_null=False) for o in schema.pop("anyOf") if keep_null or o != {"type": "null"}]
            schema = {**options[0], **schema} if len(options) == 1 else {"anyOf": options, **schema}
        if "enum" in schema and all(isinstance(value, str) for value in schema["enum"]):
            schema.setdefault("type", "string")
        if "properties" in schema:
            required = schema.get("required", []) if nullable else []  # an optional field is left out, never null
            fields = schema["properties"].items()
            schema["properties"] = {name: plain(field, keep_null=name in required) for name, field in fields}
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                schema[key] = plain(schema[key], keep_null=nullable)
        return schema

    return msgspec.json.encode(plain(root, keep_null=False))
