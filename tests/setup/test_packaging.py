import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from mcp import StdioServerParameters

from notegate._fronts.setup.clients import SKILL
from notegate._operations.catalogue import operations
from support import need, write_files
from support.mcp import connected

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture
def bundle(tmp_path):
    file = tmp_path / "notegate.mcpb"
    subprocess.run([sys.executable, SCRIPTS / "build_bundle.py", file], check=True, capture_output=True)
    return file


def test_the_mcpb_tool_unpacks_and_validates_the_bundle(bundle, user):
    need(mcpb := shutil.which("mcpb"), "mcpb (npm install --global @anthropic-ai/mcpb)")
    subprocess.run([mcpb, "unpack", bundle, user / "out"], check=True)
    subprocess.run([mcpb, "validate", user / "out/manifest.json"], check=True)
    manifest = json.loads((user / "out/manifest.json").read_text())
    assert (user / "out" / manifest["server"]["entry_point"]).exists()
    assert (user / "out/src/notegate/_fronts/setup/skills/notegate/SKILL.md").exists()


@pytest.mark.parametrize("changes", ["true", "false"])
def test_the_bundles_server_obeys_its_settings_and_the_default_profile(notegate, bundle, vault, home, user, changes):
    write_files(vault, {"Work/Plan.md": "", "Home/List.md": ""})
    notegate("init", "--vault", vault, "--preset", "one-folder", "--folder", "Work")
    with zipfile.ZipFile(bundle) as archive:
        arguments = [archive.extract("server.py", user), str(vault), "false", changes]
    with connected(
        StdioServerParameters(command=sys.executable, args=arguments, env={"NOTEGATE_HOME": str(home)})
    ) as agent:
        status = agent.result("status")
        assert (status["profile"], status["noteCount"]) == ("claude-desktop", 1)
        assert ("create_note" in agent.tools()) == (changes == "true")


def test_the_skill_is_valid_and_names_only_operations_that_exist():
    _, front, body = SKILL.read_text(encoding="utf-8").split("---\n", 2)
    facts = yaml.safe_load(front)
    assert facts["name"] == SKILL.parent.name and 0 < len(facts["description"]) <= 1024
    assert len(body.splitlines()) < 500
    named = set(re.findall(r"`([a-z]+(?:_[a-z]+)+)`", body.partition("## Errors")[0]))
    assert len(named) > 10 and named <= operations().keys()
