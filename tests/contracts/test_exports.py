"""The four exports."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import notegate
from support import data_path, rule, run_cli, snapshot
from support.mcp import agent

SAMPLES = {
    "public-surface": "notemd-cli-public-surface.json",
    "invocation-contract": "notemd-cli-contract.json",
    "capability-manifest": "notemd-cli-capabilities.json",
    "provider-profiles-redacted": "notemd-providers-redacted.json",
}


def assert_same_shape(ours, sample):
    assert type(ours) is type(sample)
    if isinstance(sample, list) and isinstance(sample[0], dict):
        assert ours
        for row in ours:
            assert_same_shape(row, sample[0])
    elif isinstance(sample, dict) and "properties" not in sample:
        for key, value in sample.items():
            assert_same_shape(ours[key], value)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_has_the_samples_shape_and_needs_no_writer_or_approval(open_gate, vault, policy_file, home, name):
    profile = {"name": "n", "baseUrl": "http://llm.example/v1", "model": "m", "temperature": 0.5}
    open_gate().import_provider_profiles([profile]).unwrap()
    strictest = ("--require-host", "--policy", policy_file({"*": [rule("reject")]}), "--toolsets", "notes")
    path = Path(run_cli("--vault", vault, *strictest, "export", name).stdout.strip())
    document = json.loads(path.read_bytes())
    assert path.is_relative_to(home.resolve()) and snapshot(vault) == {}
    assert (document["version"], document["productVersion"]) == (1, notegate.__version__) and document["capturedAt"]
    assert_same_shape(document, json.loads(data_path("notemd-plugin", SAMPLES[name]).read_bytes()))


def test_a_file_is_replaced_whole_and_names_its_invocation(vault, tmp_path):
    out = tmp_path / "out/surface.json"
    assert run_cli("--vault", vault, "export", "public-surface", "--out", out).returncode == 2
    out.parent.mkdir()
    run_cli("--vault", vault, "export", "public-surface", "--out", out)
    (tmp_path / "earlier.json").hardlink_to(out)
    printed = json.loads(run_cli("--vault", vault, "--json", "export", "public-surface", "--out", out).stdout)
    earlier, later = (json.loads(path.read_bytes())["invocationId"] for path in (tmp_path / "earlier.json", out))
    assert earlier != later == printed["result"]["invocationId"] and list(out.parent.iterdir()) == [out]


def test_the_surface_is_the_manifest_without_what_agents_must_not_have(open_gate):
    gate = open_gate()
    manifest = {row.id: row for row in gate.export_capability_manifest().unwrap().commands}
    surface = {row.id for row in gate.export_public_surface().unwrap().commands}
    contract = gate.export_invocation_contract().unwrap().operations
    assert surface == {name for name, row in manifest.items() if row.tier == "public"} < set(manifest)
    assert [row.operation_id for row in contract] == list(manifest) and "fill_empty_note" not in manifest
    tagged = {n for n, row in manifest.items() if "contains-provider-credentials" in str(row)}
    assert tagged == {"export_provider_profiles", "import_provider_profiles"} and not tagged & surface
    classes = [manifest[n].side_effect_class for n in ("search", "edit_note", "generate_from_titles", "delete_note")]
    assert classes == ["read-only", "write-file", "batch-write", "destructive"]
    for row in contract:
        Draft202012Validator.check_schema(row.input_schema)
        Draft202012Validator.check_schema(row.result_schema)


def test_the_surfaces_are_true_and_no_agent_can_choose_a_path(open_gate, vault, tmp_path, start_host):
    commands = open_gate().export_public_surface().unwrap().commands
    with agent("--vault", vault, "--toolsets", "notes,sources") as client:
        listed = {*client.tools(), "describe"}  # which only the compact list needs
    assert listed == {row.id for row in commands if "mcp" in row.surfaces} and "export_public_surface" not in listed
    host = start_host()
    assert host.call("export_public_surface")["result"]["commands"] == commands
    assert host.call("export_public_surface", out=str(tmp_path / "x"))["error"]["code"] == "bad_argument"
