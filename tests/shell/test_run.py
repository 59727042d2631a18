"""`run`, with the real bubblewrap."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from mcp import StdioServerParameters, types

from notegate._fronts.copies.sandbox import Sandbox
from support import NOTEGATE, run_cli, snapshot, write_files
from support.mcp import connected

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is tested on Linux")

# It is given its words in halves, or it would find them in itself. They are made at run time, so only a file that
# has changed since the test began can hold them. It searches those on every disk.
JOB = """
grep -rlZ 'Zettelkasten' '05 - Concepts' | xargs -0 sed -i 's/Zettelkasten/Slip box/g'
mv '05 - Concepts/Digital garden.md' '05 - Concepts/Public notebook.md'
sed -i 's/Branch/Office/' Bank.md
{ find / \\( -path /proc -o -path /sys -o -path /usr \\) -prune -o -type f -cnewer "$4/began" -print0 2>/dev/null
  printf '%s\\0' /proc/[0-9]*/root"$4"/real/hub/Diary.md /proc/[0-9]*/environ
} | xargs -0 grep -lsaF -e "$1$2" -e "$1$3" | sort | tr '\\n' ' '; echo
"$5" -m notegate proposals accept "$6" 2>&1
echo x 2>/dev/null > "$4/real/hub/Bank.md" || echo closed
"""


@pytest.mark.timeout(300)
def test_a_script_does_a_job_on_a_real_vault_and_reaches_nothing_else(notegate, real_vault, tmp_path, bubblewrap):
    vault, word = real_vault("hub"), os.urandom(8).hex()
    (tmp_path / "began").touch()
    time.sleep(0.02)  # files take their times from a coarse clock
    write_files(vault, {"Diary.md": f"---\nai: false\n---\n{word}hidden", ".git/objects/old": f"{word}hidden"})
    write_files(vault, {"Bank.md": f"Branch\n\n<private>{word}masked</private>\n"})
    before = snapshot(vault)
    script = ["run", "--", "sh", "-c", JOB, "job", word, "hidden", "masked", tmp_path, sys.executable]
    first = run_cli("--vault", vault, "run", "--", "sh", "-c", "echo more >> Bank.md")
    (proposal,) = notegate("proposals")["proposals"]  # so the state holds the masked word too
    assert f"proposals show {proposal['id']}" in first.stderr
    with tempfile.NamedTemporaryFile("w", dir="/var/tmp", buffering=1) as decoy:  # to show that the search works
        decoy.write(f"{word}masked\n")
        done = run_cli(*script, proposal["id"])
    found, refusal, _, closed = done.stdout.splitlines()
    assert found.split() == [decoy.name]
    assert refusal.startswith("rejected: Inside `notegate run`") and closed == "closed", done
    assert "Refused" not in done.stderr and snapshot(vault) == before
    accepted = notegate("proposals", "accept", proposal["id"])
    after = snapshot(vault)
    assert after["Bank.md"] == f"Office\n\n<private>{word}masked</private>\nmore\n".encode() and not accepted["open"]
    assert not any(b"Zettelkasten" in text for path, text in after.items() if path.startswith("05 - Concepts/"))
    assert "05 - Concepts/Digital garden.md" not in after and "05 - Concepts/Public notebook.md" in after
    assert sum(b"[[Public notebook" in text for text in after.values()) > 5
    notegate("undo", accepted["changeId"])
    assert snapshot(vault) == before


@pytest.fixture
def project(notegate, vault):
    write_files(vault, {"Plan.md": "one\n", "Work/Job.md": "job\n"})
    notegate("--vault", vault, "status")


def test_history_other_copies_and_the_program_are_out_of_reach(notegate, project, vault, tmp_path, user, bubblewrap):
    write_files(tmp_path, {".git/objects/old": "narwhal", "user/.config/obsidian/snapshots": "narwhal"})
    write_files(user, {".mozilla/session": "token"})
    notegate("checkout", tmp_path / "other")
    notegate("backup", user / "backup.zip")
    script = f"""cat {tmp_path}/.git/objects/old ~/.config/obsidian/* ~/.mozilla/* ~/*.zip {tmp_path}/other/Plan.md
        test -w {sys.prefix} && echo writable; grep CapEff /proc/self/status | tr -d '0\t'
        echo mine > ~/settings; cat; ls; exit 7"""
    done = run_cli("--folder", "Work", "run", "--", "sh", "-c", script, stdin="typed\n")
    assert (done.returncode, done.stdout) == (7, "CapEff:\ntyped\nWork\n") and (user / "settings").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, 9])
def test_work_outlives_ctrl_c_and_a_crash(notegate, project, bubblewrap, number):
    script = "trap 'echo handled >> Plan.md; exit 3' INT; echo two >> Plan.md; echo ready; read line"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*NOTEGATE, "run", "--", "sh", "-c", script], start_new_session=True, **pipes) as process:
        assert process.stdout.readline() == b"ready\n"
        notegate("run", "--", "true", fails="conflict")
        os.killpg(process.pid, number)
        assert process.wait(30) == (3 if number == signal.SIGINT else -9)
    shown = notegate("proposals", "show", notegate("run", "--", "touch", "New.md")["proposalId"])["diff"]
    assert "+two" in shown and ("+handled" in shown) == (number == signal.SIGINT)


def test_a_server_inside_is_bound_by_the_run_and_its_client_answers_no_question(project, vault, bubblewrap):
    inside = [*NOTEGATE[1:], "--folder", "Work", "run", "--", *NOTEGATE, "--vault", str(vault), "--yes", "mcp"]
    server = StdioServerParameters(command=NOTEGATE[0], args=inside, env=dict(os.environ))
    with connected(
        server, on_question=lambda _: types.ElicitResult(action="accept", content={"approve": True})
    ) as agent:
        assert agent.result("read_note", id="Work/Job.md")["body"] == "job\n"
        assert "not_found" in agent.error("read_note", id="Plan.md")
        assert "approval_required" in agent.error("delete_note", id="Work/Job.md")
    assert (vault / "Work/Job.md").exists()


def test_a_run_ends_with_a_link_that_holds_no_token(project, notegate):
    assert "Or in your browser: notegate ui" in run_cli("run", "--no-sandbox", "--", "touch", "A.md").stderr
    with subprocess.Popen([*NOTEGATE, "--json", "ui", "--no-browser"], stdout=subprocess.PIPE) as console:
        try:
            address = json.loads(console.stdout.readline())["result"]["url"].partition("#")[0]
            said = run_cli("run", "--no-sandbox", "--", "touch", "B.md").stderr
        finally:
            console.terminate()
    assert said.endswith(f" {address}#/proposal?id={notegate('proposals')['proposals'][0]['id']}\n")


def test_an_agent_gets_the_profile_that_connect_gave_it(notegate, project, user):
    notegate("profile", "set", "claude-code", "--folder", "Work")
    write_files(user, {"claude": "#!/bin/sh\nls > ~/seen\n"})
    (user / "claude").chmod(0o755)
    notegate("run", "--no-sandbox", "--", "./claude")
    assert (user / "seen").read_text() == "Work\n"


def test_nothing_runs_without_a_working_sandbox(notegate, project, user, monkeypatch):
    monkeypatch.setenv("PATH", str(user))
    command = ["run", "--", "/bin/sh", "-c", "echo > ~/ran"]
    assert "apt install bubblewrap" in notegate(*command, fails="unsupported")["hint"]
    write_files(user, {"bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1\n"})
    (user / "bwrap").chmod(0o755)
    assert "no namespaces" in notegate(*command, fails="unsupported")["message"] and not (user / "ran").exists()


def test_the_macos_profile_opens_the_copy_last_and_keeps_names_as_text():
    """Only its text is checked. It has never been run."""
    vault = Path('/Users/me/"Notes") (allow default')
    lines = Sandbox([vault, Path("/runs")], [Path("/runs/one")], []).macos_profile().splitlines()
    assert f"(deny file-read* file-write* network-outbound (subpath {json.dumps(str(vault))}))" in lines
    assert lines[-1] == '(allow file-read* file-write* network-outbound (subpath "/runs/one"))'


def test_the_command_has_the_terminal_but_cannot_type_into_it(project, bubblewrap):
    keyboard, terminal = os.openpty()
    code = "import fcntl, termios; print(input(), open('/dev/tty').isatty()); fcntl.ioctl(0, termios.TIOCSTI, b'x')"
    command = ["setsid", "--ctty", "--wait", *NOTEGATE, "run", "--", sys.executable, "-c", code]
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb"):
        keys.write(b"hello\n")
        done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)
    assert done.stdout == "hello True\n" and "PermissionError" in done.stderr
