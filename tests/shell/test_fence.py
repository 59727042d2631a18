"""`connect` closes the notes to a client's own tools."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

from notegate._fronts.setup.connection import Handshake
from support import need, snapshot, write_files

QUIET_CODEX = """check_for_update_on_startup = false # mine

[analytics]
enabled = false

[features]
plugins = false
apps = false
"""


pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the rules are checked with POSIX paths")


@pytest.fixture
def tmp_path():
    """The clients' sandboxes have a /dev of their own, and need a short path for their sockets."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder).resolve()


@pytest.fixture(autouse=True)
def project(notegate, vault, monkeypatch):
    monkeypatch.setattr("notegate._fronts.setup.connection.shake_hands", lambda entry: Handshake([], None))
    write_files(vault, {"Plan.md": "walrus"})
    notegate("init", "--vault", vault, "--yes")


@pytest.fixture
def odd_vault(tmp_path):
    """Its name looks like a pattern, and both vaults are in a git repository."""
    write_files(tmp_path, {".git/old": "walrus"})
    write_files(folder := tmp_path / "Notes [old] (1) {a,b}", {"Sub/Plan.md": "walrus", ".trash/Old.md": "walrus"})
    return folder


def direct_access(notegate):
    return {one["where"]: one["message"] for one in notegate("doctor")["findings"] if one["check"] == "direct-access"}


def without_network(user, *command):
    """A real client's sandbox, which calls no model."""
    need(shutil.which(command[0]), command[0])
    (work := user / "work").mkdir(exist_ok=True)
    bare = ["env", "-i", f"HOME={user}", f"PATH={os.environ['PATH']}"]
    isolated = ["unshare", "-n" if os.getuid() == 0 else "-rn", *bare, *map(str, command)]
    return subprocess.run(isolated, cwd=work, capture_output=True, text=True, timeout=60, stdin=subprocess.DEVNULL)


def test_codex_sandbox_obeys_the_rules(notegate, user, vault, odd_vault, home, bubblewrap):
    write_files(user, {".codex/config.toml": QUIET_CODEX})
    script = f"cat {vault}/Plan.md {home}/projects/*/config.json; echo x > {vault}/New.md; echo ran | tee here"
    assert "walrus" in without_network(user, "codex", "sandbox", "--", "sh", "-c", f"cat {vault}/Plan.md").stdout
    assert notegate("connect", "codex")["fence"]["reachesNotes"] is False
    assert "pattern" in notegate("connect", "codex", "--vault", odd_vault)["fence"]["why"]
    script = f"cat '{odd_vault}/Sub/Plan.md' '{odd_vault}/.trash/Old.md' {vault.parent}/.git/old; {script}"
    assert without_network(user, "codex", "sandbox", "--", "sh", "-c", script).stdout == "ran\n"
    assert snapshot(vault) == {"Plan.md": b"walrus"} and (user / "work/here").exists()


def test_claude_codes_sandbox_closes_the_same_paths(notegate, user, vault, odd_vault, home, tmp_path, bubblewrap):
    for folder in (vault, odd_vault):
        notegate("connect", "claude-code", "--sandbox", "--vault", folder)
    rules = " ".join(json.loads((user / ".claude/settings.json").read_text())["permissions"]["deny"])
    read, edit = (re.findall(rf"{tool}\(/(/.*?)/\*\*\)", rules) for tool in ("Read", "Edit"))
    files = {"denyRead": read, "denyWrite": edit, "allowWrite": [str(tmp_path)]}
    settings = {"filesystem": files, "network": {"allowedDomains": [], "deniedDomains": []}}
    write_files(tmp_path, {"srt.json": json.dumps(settings), "open.txt": "ran\n"})
    script = f"cat {vault}/Plan.md {home}/projects/*/config.json {tmp_path}/open.txt; echo x > {vault}/New.md"
    script = f"cat '{odd_vault}/Sub/Plan.md' {tmp_path}/.git/old; {script}"
    assert without_network(user, "srt", "--settings", tmp_path / "srt.json", "-c", script).stdout == "ran\n"
    assert snapshot(vault) == {"Plan.md": b"walrus"}


def test_the_sandbox_is_only_offered_and_removal_leaves_what_the_owner_wrote(notegate, user, vault, home):
    own = {"permissions": {"deny": ["Bash(rm *)", f"Read(/{vault}/**)"]}, "sandbox": {"enabled": False}}
    write_files(user, {".claude/settings.json": json.dumps(own)})
    file = user / ".claude/settings.json"
    fence = notegate("connect", "claude-code")["fence"]
    assert fence["reachesNotes"] and "--sandbox" in fence["remedy"] and "grep" in direct_access(notegate)["Claude Code"]
    added = [f"Read(/{home}/**)", f"Edit(/{home}/**)", f"Edit(/{vault}/**)"]
    assert json.loads(file.read_text()) == own | {"permissions": {"deny": own["permissions"]["deny"] + added}}
    notegate("connect", "claude-code", "--sandbox")
    before = snapshot(user)
    notegate("connect", "claude-code")
    assert snapshot(user) == before and "cannot reach" in direct_access(notegate)["Claude Code"]
    file.write_text(file.read_text().replace('"Bash(rm *)"', '"Bash(rm *)", "Bash(dd *)"'))
    notegate("connect", "claude-code", "--remove")
    own["permissions"]["deny"].insert(1, "Bash(dd *)")
    assert json.loads(file.read_text()) == own and direct_access(notegate) == {}


def test_the_state_stays_closed_until_the_last_project_is_removed(notegate, user, vault, home, tmp_path):
    write_files(other := tmp_path / "Notes [old]", {"A.md": "a"})
    for folder in (vault, other):
        notegate("connect", "claude-code", "--vault", folder)
    notegate("connect", "claude-code", "--vault", vault, "--remove")
    rules = json.loads((user / ".claude/settings.json").read_text())["permissions"]["deny"]
    assert rules[::2] == [f"Read(/{home}/**)", f"Read(/{tmp_path}/Notes ?old?/**)"]
    notegate("connect", "claude-code", "--vault", other, "--no-fence")
    assert json.loads((user / ".claude/settings.json").read_text()) == {}


@pytest.mark.parametrize(
    ("own", "profile", "extends", "needs_asking"),
    [
        (QUIET_CODEX, "notegate", ":workspace", False),
        ('model = "a"\n[features]\napps = false\n', "notegate", ":workspace", False),
        ("# mine\n[features]\napps = false\n", "notegate", ":workspace", False),
        ('model = "a"\n\n# why\n[features]\napps = false\n', "notegate", ":workspace", False),
        ('default_permissions = ":read-only"\n', "notegate", ":read-only", False),
        ('default_permissions = "mine"\n\n[permissions.mine.filesystem]\n"/a" = "read" # why\n', "mine", None, False),
        ('sandbox_mode = "read-only"\n', "notegate", ":read-only", True),
        ('default_permissions = ":danger-full-access"\n', "notegate", ":workspace", True),
    ],
)
def test_codex_keeps_the_owners_own_limits(notegate, user, vault, own, profile, extends, needs_asking):
    write_files(user, {".codex/config.toml": own})
    file = user / ".codex/config.toml"
    fence = notegate("connect", "codex")["fence"]
    assert fence["reachesNotes"] == needs_asking != (str(vault) in fence["closed"])
    if needs_asking:
        assert "permissions" not in tomllib.loads(file.read_text())
        assert not notegate("connect", "codex", "--sandbox")["fence"]["reachesNotes"]
    settings = tomllib.loads(file.read_text())
    rules = settings["permissions"][settings["default_permissions"]]
    assert (settings["default_permissions"], rules.get("extends")) == (profile, extends)
    assert rules["filesystem"][str(vault)] == "deny" and "sandbox_mode" not in settings
    notegate("connect", "codex", "--remove")
    assert file.read_text() == own


def test_codex_is_not_called_closed_where_its_sandbox_stays_open(notegate, user, vault, odd_vault):
    own = f'default_permissions = "mine"\n[permissions.mine.filesystem]\n"{vault}/Inbox" = "write"\n'
    write_files(user, {".codex/config.toml": own})
    assert "`permissions.mine.filesystem` lets commands in" in notegate("connect", "codex")["fence"]["why"]
    write_files(odd_vault, {f"{number}.txt": "" for number in range(1000)})  # too many for a pattern, on Linux
    fence = notegate("connect", "codex", "--vault", odd_vault)["fence"]
    assert fence["reachesNotes"] and (str(odd_vault) in fence["closed"]) == (sys.platform != "linux")


def test_the_owner_is_told_what_the_sandbox_leaves_open_and_what_it_costs(notegate, tmp_path):
    assert "`git`" not in notegate("connect", "codex")["fence"]["why"]
    write_files(tmp_path, {".git/old": "walrus"})
    notegate("checkout", tmp_path / "theirs")
    notegate("--profile", "codex", "checkout", tmp_path / "own")
    why = notegate("connect", "codex")["fence"]["why"]
    assert f"`git` does not work in {tmp_path}," in why and why.endswith(f"delete them: {tmp_path}/theirs.")
    assert direct_access(notegate)["Codex"] == why


def test_cursor_is_closed_as_far_as_it_can_be(notegate, user, vault):
    write_files(vault, {".cursorignore": "drafts/"})
    assert "terminal commands are not" in notegate("connect", "cursor")["fence"]["why"]
    assert f"Write({vault}/**)" in json.loads((user / ".cursor/cli-config.json").read_text())["permissions"]["deny"]
    assert (vault / ".cursorignore").read_text().splitlines()[::2] == ["drafts/", "*"]
    notegate("connect", "cursor", "--sandbox", fails="bad_argument")
    notegate("connect", "cursor", "--remove")
    assert (vault / ".cursorignore").read_text() == "drafts/"


@pytest.mark.parametrize(
    "rules",
    [
        '[\r\n      // never\r\n      "Bash(rm *)", // why\r\n    ]',
        '[\r\n      "Bash(rm *)" // why\r\n    ]',
        '["Bash(rm *)", /* both */ "Bash(dd *)"]',
    ],
)
def test_the_owners_rules_keep_their_comments_and_layout(notegate, user, vault, odd_vault, rules):
    own = f'\ufeff{{\r\n  "permissions": {{\r\n    "deny": {rules}\r\n  }}\r\n}}\r\n'.encode()
    write_files(user, {".claude/settings.json": own})
    for folder in (vault, odd_vault):
        assert notegate("connect", "claude-code", "--vault", folder)["fence"]["closed"]
    before = snapshot(user)
    notegate("connect", "claude-code", "--vault", vault)
    assert snapshot(user) == before
    for folder in (vault, odd_vault):
        notegate("connect", "claude-code", "--vault", folder, "--remove")
    assert (user / ".claude/settings.json").read_bytes() == own


def test_doctor_knows_of_every_connection_and_each_has_its_own_rules(notegate, user, vault, monkeypatch):
    own = {"permissions": {"deny": [f"Read(/{vault}/**)"]}}
    write_files(user, {".claude/settings.json": json.dumps(own)})
    notegate("connect", "vscode", "--config", user / "work/.mcp.json")
    notegate("connect", "cursor", "--config", user / "work/.cursor/mcp.json", "--no-fence")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user / "job"))
    notegate("connect", "claude-code")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    notegate("connect", "claude-code", "--remove")
    assert json.loads((user / ".claude/settings.json").read_text()) == own
    assert direct_access(notegate).keys() == {"VS Code", "Cursor", f"Claude Code ({user}/job/settings.json)"}


def test_a_gap_that_opens_later_is_reported(notegate, user, vault):
    notegate("connect", "claude-code", "--sandbox")
    backup = notegate("backup")["path"]
    assert f"do not close {backup}" in direct_access(notegate)["Claude Code"]
    assert not notegate("connect", "claude-code")["fence"]["reachesNotes"]
    settings = json.loads((file := user / ".claude/settings.json").read_text())
    for gap in ({"allowRead": [f"{vault}/Sub"]}, {"allowWrite": [f"/{vault}"]}, {"disabled": True}):
        settings["sandbox"]["filesystem"] = gap
        file.write_text(json.dumps(settings))
        assert f"{min(gap)}` lets commands in" in direct_access(notegate)["Claude Code"]


def test_cursorignore_is_understood_after_the_owner_has_saved_it(notegate, vault):
    notegate("connect", "cursor")
    file = vault / ".cursorignore"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert "terminal commands are not" in direct_access(notegate)["Cursor"]
    file.write_bytes(file.read_bytes() + b"!Plan.md\r\n")
    assert "does not close every note" in direct_access(notegate)["Cursor"]
    assert "terminal commands are not" in notegate("connect", "cursor")["fence"]["why"]
    notegate("connect", "cursor", "--remove")
    assert file.read_bytes() == b"!Plan.md\r\n"


@pytest.mark.parametrize("broken", ['{"permissions": ', '{"permissions": {"deny": "all"}}', "[]"])
def test_settings_that_cannot_take_the_rules_are_left_alone_and_reported(notegate, user, broken):
    write_files(user, {".claude/settings.json": broken})
    fence = notegate("connect", "claude-code")["fence"]
    assert fence["problem"] and fence["reachesNotes"] and "can still" in direct_access(notegate)["Claude Code"]
    assert (user / ".claude/settings.json").read_text() == broken
