"""No tool shows a model an object without declared properties, and both spellings of such an argument work."""

import json

from pydantic_ai import Agent, Tool
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from support import APPROVE_ALL, write_files
from support.mcp import agent


def has_open_object(schema):
    if isinstance(schema, dict):
        is_open = schema.get("type") == "object" and not schema.get("properties")
        return is_open or has_open_object(list(schema.values()))
    return isinstance(schema, list) and any(map(has_open_object, schema))


def test_over_mcp(vault):
    write_files(vault, {"n.md": "x"})
    with agent("--vault", vault, "--toolsets", "notes,sources") as client:
        assert [name for name, tool in client.tools().items() if has_open_object(tool.input_schema)] == []
        client.result("set_properties", id="n.md", set={"a": 1})
        client.result("set_properties", id="n.md", set='{"b": "[2]"}')
        assert client.error("set_properties", id="n.md", set="words").startswith("bad_argument")
        assert client.result("status", unused=True)["noteCount"] == 1
        assert client.result("list_notes", properties={"a": 1, "b": "[2]"})["notes"]


def test_in_python_and_in_a_framework_that_reads_signatures(open_gate, vault):
    gate = open_gate({"n.md": "x"}, policy=APPROVE_ALL)
    for tool in gate.tools:
        assert not has_open_object([tool.schema(), Tool(tool).tool_def.parameters_json_schema]), tool.__name__
    replies = [
        ToolCallPart("set_properties", {"id": "n.md", "set": {"a": 1}}),
        ToolCallPart("set_properties", {"id": "n.md", "set": '{"b": 2}'}),
        TextPart("Done."),
    ]
    model = FunctionModel(lambda messages, info: ModelResponse([replies.pop(0)]))
    Agent(model, tools=[gate.tools.set_properties]).run_sync("Set them.")
    assert (vault / "n.md").read_text() == "---\na: 1\nb: 2\n---\nx"
    assert gate.tools.status(unused=True).ok


def test_an_object_inside_a_list_may_be_text_too(open_gate):
    profile = {"name": "local", "api": "openai", "baseUrl": "http://localhost:1/v1", "model": "tiny"}
    gate = open_gate()
    gate.import_provider_profiles([json.dumps(profile)]).unwrap()
    assert "tiny" in json.dumps(gate.export_provider_profiles_redacted())
