"""Operations as plain functions, which agent frameworks can inspect."""

import inspect
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cache
from typing import Annotated, Any, Protocol, cast, get_args, get_origin

import msgspec
from msgspec.structs import FieldInfo

from notegate._base.errors import NotegateError, did_you_mean
from notegate._engine.operation import Operation, WriteArguments
from notegate._engine.schemas import Schema
from notegate._engine.tool_schemas import PLACEHOLDER, from_tool_call, tool_schema
from notegate._fronts.api.results import Failure, Success

Send = Callable[[Operation, dict[str, Any], str | None], Success | Failure]  # JSON arguments, and a confining folder


class Tool(Protocol):
    __name__: str

    def __call__(self, *args: Any, **kwargs: Any) -> Success | Failure: ...

    def partial(self, **locked: Any) -> "Tool":
        """The tool with these arguments fixed and gone from its signature."""

    def rename(self, name: str) -> "Tool": ...

    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments, under their Python names."""


@cache
def _fields_of(operation: Operation) -> dict[str, FieldInfo]:
    fields = sorted(
        msgspec.structs.fields(operation.arguments), key=lambda f: f.name in WriteArguments.__struct_fields__
    )
    return {field.name: field for field in fields}


@cache
def _schemas_of(operation: Operation) -> dict[str, Schema]:
    return dict(tool_schema(operation)["properties"])


def make_tool(operation: Operation, send: Send, name: str, locked: dict[str, Any]) -> Tool:
    """A locked `folder` of None is one that the handle supplies."""
    every = _fields_of(operation)
    fields = {key: field for key, field in every.items() if key not in locked}

    def tool(*args: Any, **kwargs: Any) -> Success | Failure:
        kwargs.pop(PLACEHOLDER, None)
        given = dict(zip(fields, args, strict=False))
        if len(args) > len(fields) or not given.keys().isdisjoint(kwargs):
            return Failure(_wrong(f"{name} got too many arguments, or one twice.", "", fields))
        if wrong := [key for key in kwargs if key not in fields]:
            problem = f"`{wrong[0]}` is locked." if wrong[0] in locked else f"{name} has no argument {wrong[0]!r}."
            return Failure(_wrong(problem, wrong[0], fields))
        values = {every[key].encode_name: value for key, value in {**given, **kwargs, **locked}.items()}
        return send(operation, from_tool_call(operation, values), locked.get("folder"))

    def partial(**more: Any) -> Tool:
        if wrong := [key for key in more if key not in fields]:
            raise _wrong(f"{name} has no argument {wrong[0]!r} left to lock.", wrong[0], fields)
        if "folder" in more and not (isinstance(more["folder"], str) and more["folder"].strip()):
            raise NotegateError("bad_argument", "The folder to lock is empty.", "Name a folder, or / for the top.")
        return make_tool(operation, send, name, {**locked, **more})

    def schema() -> dict[str, Any]:
        plain = tool_schema(operation, [every[key].encode_name for key in locked])
        names = {field.encode_name: key for key, field in fields.items()}
        plain["properties"] = {names.get(key, key): value for key, value in plain["properties"].items()}
        return {**plain, "required": [names[key] for key in plain.get("required", [])]}

    parameters = list(_parameters(operation, fields))
    tool.__name__ = tool.__qualname__ = name
    tool.__doc__ = _docstring(operation, fields)
    tool.__annotations__ = {**{p.name: p.annotation for p in parameters}, "return": dict[str, Any]}
    tool.__dict__.update(
        __signature__=inspect.Signature(parameters, return_annotation=dict[str, Any]),
        partial=partial,
        rename=lambda new_name: make_tool(operation, send, new_name, locked),
        schema=schema,
    )
    return cast(Tool, tool)


def _wrong(problem: str, word: str, fields: dict[str, FieldInfo]) -> NotegateError:
    return NotegateError(
        "bad_argument", problem, f"{did_you_mean(word, fields)}It takes: {', '.join(fields) or 'nothing'}."
    )


def _parameters(operation: Operation, fields: dict[str, FieldInfo]) -> Iterator[inspect.Parameter]:
    if not fields:
        yield inspect.Parameter(PLACEHOLDER, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=bool)
    kind: Any = inspect.Parameter.POSITIONAL_OR_KEYWORD
    follows_optional = False
    for name, field in fields.items():
        if (field.required and follows_optional) or name in WriteArguments.__struct_fields__:
            kind = inspect.Parameter.KEYWORD_ONLY
        follows_optional |= not field.required
        has_factory = field.default_factory is not msgspec.NODEFAULT
        default = inspect.Parameter.empty if field.required else None if has_factory else field.default
        annotation = _plain(field.type)
        if _holds_object(annotation):
            annotation = Annotated[str, _ShownAs(_schemas_of(operation)[field.encode_name])]
            annotation = annotation | None if default is None else annotation
        yield inspect.Parameter(
            name, kind, default=default, annotation=annotation | None if has_factory else annotation
        )


def _holds_object(annotation: Any) -> bool:
    return get_origin(annotation) is dict or any(map(_holds_object, get_args(annotation)))


class _ShownAs:
    """Marks an argument that holds objects, and so is typed as JSON text.

    Frameworks built on Pydantic ask these methods instead: they show the tool's own schema, and let real objects pass.
    """

    def __init__(self, schema: Schema) -> None:
        self._schema = schema

    def __get_pydantic_core_schema__(self, source: object, handler: object) -> Schema:
        return {"type": "any"}

    def __get_pydantic_json_schema__(self, core_schema: object, handler: object) -> Schema:
        return deepcopy(self._schema)


def _plain(annotation: Any) -> Any:
    """Without msgspec's own marks and structs, which other libraries do not know."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _plain(arguments[0])
    if origin in (list, dict):
        return origin[tuple(map(_plain, arguments))]
    if type(None) in arguments or msgspec.UnsetType in arguments:
        union: Any = type(None)
        for option in reversed(arguments):
            union = union if option in (type(None), msgspec.UnsetType) else _plain(option) | union
        return union
    return dict[str, Any] if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct) else annotation


def _docstring(operation: Operation, fields: dict[str, FieldInfo]) -> str:
    schemas, text = _schemas_of(operation), operation.description
    for name, field in fields.items():
        text = text.replace(f"`{field.encode_name}`", f"`{name}`")
    notes = {name: schemas[field.encode_name].get("description") for name, field in fields.items()}
    lines = "".join(f"\n    {name}: {note}" for name, note in notes.items() if note)
    return f"{text}\n\nArgs:{lines}" if lines else text
