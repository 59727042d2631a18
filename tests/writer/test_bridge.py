import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client

from support import run_cli, snapshot, wait_for, write_files
from support.mcp import REVISIONS, connected

CLIENT = Path(__file__).parents[2] / "examples/bridge-client.sh"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell, signals and links")


def shell_client(host, op, wait=30, **args):
    environment = {**os.environ, "NOTEGATE_WAIT": str(wait)}
    done = subprocess.run(["sh", CLIENT, host.bridge, op, json.dumps(args)], capture_output=True, env=environment)
    return done.returncode, json.loads(done.stdout)


@posix_only
def test_the_shell_client(vault, start_host):
    host = start_host()
    status, created = shell_client(host, "create_note", title="It's 100%s", body="$(quokka) \\n")
    assert status == 0 and (vault / created["result"]["path"]).read_text() == "$(quokka) \\n"
    assert shell_client(host, "search", query="quokka")[1]["result"]["hits"][0]["id"] == created["result"]["id"]
    assert shell_client(host, "read_note", id="missing")[0] == 1
    host.process.send_signal(signal.SIGSTOP)
    status, abandoned = shell_client(host, "create_note", wait=2, title="x", body="abandoned")
    assert status == 75 and abandoned["error"]["code"] in ("timeout", "app_not_running")
    time.sleep(2.5)
    assert shell_client(host, "status")[1]["error"]["code"] == "app_not_running"
    host.process.send_signal(signal.SIGCONT)
    assert host.call("status")["result"]["noteCount"] == 1
    host.process.terminate()
    assert host.process.wait() == 0
    assert shell_client(host, "status")[1]["error"]["code"] == "app_not_running"
    assert snapshot(host.bridge / "commands/inbox") == {}


def test_commands_run_under_the_bridge_profile_whatever_they_claim(vault, start_host):
    write_files(vault, {"Work/a.md": "", "Home/b.md": ""})
    host = start_host("--yes")
    claims = {"profile": "owner", "yes": True, "policy": {"*": [{"action": "approve"}]}}
    asked = host.result(host.send("delete_note", {"id": "Work/a.md"}, **claims))["error"]
    assert asked["code"] == "approval_required"
    run_cli("--vault", vault, "approvals", "approve", asked["approvalId"])
    assert host.call("delete_note", id="Work/a.md")["ok"]
    run_cli("--vault", vault, "profile", "set", "bridge", "--folder", "Work")
    assert host.call("read_note", id="Home/b.md")["error"]["code"] == "not_found"
    assert host.result(host.send("status", projectID="other"))["error"]["code"] == "not_found"


def test_a_command_sent_again_gets_its_first_result(vault, start_host):
    write_files(vault, {"n.md": ""})
    host = start_host()
    first, again, other = (
        host.result(host.send("append_to_note", {"id": "n.md", "body": body}, "c1")) for body in "aab"
    )
    assert first == again and other["error"]["code"] == "conflict" and snapshot(vault) == {"n.md": b"a\n"}


def test_an_expired_command_does_not_run(vault, start_host):
    host = start_host()
    for expiry, ok in [("2020-01-01T00:00:00Z", False), (1e9, False), ("2999-01-01T00:00:00+02:00", True)]:
        result = host.result(host.send("create_note", {"title": "a", "body": ""}, expiresAt=expiry))
        assert result["ok"] == ok == bool(snapshot(vault))


def test_a_slip_in_the_envelope_writes_nothing(vault, start_host):
    host = start_host()
    slips = [{"expiresAt": time.time() * 1000}, {"expires_at": 1}, {"dryRun": True}]
    sent = [host.send("create_note", {"title": "a", "body": ""}, **slip) for slip in slips]
    assert {host.result(command)["error"]["code"] for command in sent} == {"bad_argument"} and not snapshot(vault)


def test_bad_commands_are_set_aside_with_a_reason_and_the_loop_goes_on(start_host):
    host = start_host()
    bad = [b'{"op": "sta', b"", b"\xff\xfe", b"[]", b'{"op": 5}', b'{"args":{"a":' + b"[" * 100_000]
    sent = [*map(host.drop, bad), host.drop(b"{}", "a b"), host.drop(b" " * (17 * 2**20))]
    (host.bridge / "commands/inbox/folder.json").mkdir()
    assert host.result(
        host.drop(b"\xef\xbb\xbf" + json.dumps({"op": "status", "projectID": host.project_id}).encode())
    )["ok"]
    codes = [host.result(command_id)["error"]["code"] for command_id in [*sent, "folder"]]
    assert codes == ["bad_argument"] * 7 + ["too_large", "bad_argument"]
    assert len(list((host.bridge / "commands/rejected").iterdir())) == 9
    beat = host.heartbeat()
    assert (beat["pid"], beat["protocol"]) == (host.process.pid, 1)
    wait_for(lambda: host.heartbeat()["timestamp"] > beat["timestamp"])


@posix_only
def test_links_in_the_folder_lead_the_host_nowhere(tmp_path, start_host):
    host, outside = start_host(), tmp_path / "outside"
    write_files(outside, {"c.json": json.dumps({"op": "status", "projectID": host.project_id}), "keep": "mine"})
    before = snapshot(outside)
    host.process.send_signal(signal.SIGSTOP)
    for name in ("commands/results", "commands/jobs", "staging", "read-models"):
        shutil.rmtree(host.bridge / name)
        (host.bridge / name).symlink_to(outside)
    (host.bridge / "link").symlink_to(outside / "keep")
    (host.bridge / "link").replace(host.bridge / "heartbeat.json")
    (host.bridge / "commands/inbox/linked.json").symlink_to(outside / "c.json")
    os.mkfifo(host.bridge / "commands/inbox/pipe.json")
    host.process.send_signal(signal.SIGCONT)
    assert [host.result(name)["error"]["code"] for name in ("linked", "pipe")] == ["bad_argument"] * 2
    host.result_path("planted").symlink_to(outside / "keep")
    host.send("status", command_id="planted")
    wait_for(lambda: not host.result_path("planted").is_symlink() and not (host.bridge / "heartbeat.json").is_symlink())
    assert snapshot(outside) == before


def test_old_files_are_cleaned_up(open_gate, monkeypatch):
    bridge = Path(open_gate().status().unwrap().bridge_path)
    old = ["commands/results/r.json", "commands/jobs/j.json", "staging/folder/f.pdf"]
    write_files(bridge, dict.fromkeys(old, "x"))
    now = time.time
    for hours, kept in [(23, True), (25, False)]:
        monkeypatch.setattr(time, "time", lambda hours=hours: now() + hours * 3600)
        with open_gate() as host:
            host.serve()
        assert [(bridge / name).exists() for name in old] == [kept] * 3


@pytest.mark.parametrize("revision", REVISIONS)
def test_mcp_over_http_takes_its_profile_from_the_token(vault, start_host, revision):
    write_files(vault, {"n.md": ""})
    run_cli("--vault", vault, "profile", "set", "reader", "--preset", "read-only")
    tokens = {
        name: run_cli("--vault", vault, "profile", "token", name).stdout.strip() for name in ("reader", "default")
    }
    host = start_host(after=["--http", "0"])
    url = host.facts["url"]

    def as_profile(name):
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {tokens[name]}"}, trust_env=False, timeout=30)
        return connected(streamable_http_client(url, http_client=http), revision)

    def status_with(**headers):
        return httpx2.post(url, json={}, headers=headers, trust_env=False).status_code

    with as_profile("reader") as reader, as_profile("default") as writer:
        assert "append_to_note" in writer.tools().keys() - reader.tools().keys()
        assert reader.error("append_to_note", id="n.md", body="x").startswith("rejected")
        writer.result("append_to_note", id="n.md", body="quokka")
        assert reader.result("search", query="quokka")["hits"]
    bearer = f"Bearer {tokens['reader']}"
    assert (status_with(), status_with(Authorization="Bearer wrong")) == (401, 401)
    assert status_with(Authorization=bearer, Origin="https://example.org") == 403
    assert status_with(Authorization=bearer, Host="example.org") == 421
    run_cli("--vault", vault, "profile", "token", "reader", "--renew")
    assert status_with(Authorization=bearer) == 401
    if sys.platform != "win32":  # where terminate kills
        host.process.terminate()
        assert host.process.wait(20) == 0 and not (host.bridge / "heartbeat.json").exists()
