import json
import os
import plistlib
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from notegate import NotesRead, Policy
from notegate._engine.writer.isolation import Isolation
from support import ENDURANCE, NOTEGATE, call_cli, load, need, run_cli, snapshot, wait_for, write_files

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def test_ten_appends_at_once_are_all_on_disk(vault):
    write_files(vault, {"n.md": ""})
    with ThreadPoolExecutor(10) as pool:
        replies = list(
            pool.map(lambda n: call_cli("--vault", vault, op="append_to_note", id="n.md", body=str(n)), range(10))
        )
    assert all(reply["ok"] for reply in replies), replies
    assert sorted((vault / "n.md").read_text().split()) == list("0123456789")


@pytest.mark.timeout(600)
def test_eight_processes_make_500_writes_each_while_the_lock_changes_hands(vault, tmp_path, start_host):
    load.prepare(vault)
    logs = [tmp_path / f"{number}.log" for number in range(8)]
    each = int(500 * ENDURANCE)
    writers = [load.start_writer(vault, f"w{number}", each, log) for number, log in enumerate(logs)]
    for lines, stop in [(each, "kill"), (3 * each, "terminate"), (5 * each, "kill")]:
        wait_for(lambda lines=lines: time.sleep(0.2) or sum(log.read_bytes().count(b"\n") for log in logs) > lines, 200)
        host = start_host()
        time.sleep(1)
        getattr(host.process, stop)()
        host.process.wait()
    assert [writer.wait() for writer in writers] == [0] * 8
    assert load.check(vault, logs) == {"acknowledged": 8 * each, "faults": []}


@pytest.mark.parametrize("rewrites", [False, True], ids=["appending", "saving by rename"])
def test_another_programs_lines_and_ours_all_survive(open_gate, vault, rewrites):
    gate, stop, theirs = open_gate({"n.md": "ANCHOR\n"}), threading.Event(), []

    def other_program():
        while not stop.wait(0.005):
            theirs.append(f"theirs{len(theirs)}")
            try:
                if rewrites:  # it may overwrite our edit, as editors do; we must never overwrite its own
                    (vault / ".save").write_bytes("".join(f"{line}\n" for line in ["ANCHOR", *theirs]).encode())
                    os.replace(vault / ".save", vault / "n.md")
                else:
                    with open(vault / "n.md", "ab") as file:
                        file.write(f"{theirs[-1]}\n".encode())
            except PermissionError:  # Windows, while we have the note open
                theirs.pop()
                (vault / ".save").unlink(missing_ok=True)

    thread = threading.Thread(target=other_program)
    thread.start()
    replies = {f"ours{n}": gate.edit_note("n.md", "ANCHOR", f"ours{n}\nANCHOR") for n in range(10)}
    stop.set()
    thread.join()
    assert {reply.code for reply in replies.values() if not reply} <= {"conflict"}
    copies = [copy for reply in replies.values() if reply for copy in reply.value.conflict_copies or []]
    assert set(snapshot(vault)) == {"n.md", *copies}
    assert set(theirs) <= {line for data in snapshot(vault).values() for line in data.decode().split()}
    ours = {line for line in (vault / "n.md").read_text().split() if line.startswith("ours")}
    assert rewrites or ours == {line for line, reply in replies.items() if reply}


@posix_only
def test_a_disk_that_takes_no_more_gives_a_clear_error_and_leaves_the_note(open_gate, vault):
    import resource

    open_gate({"n.md": "a" * 900_000}).status().unwrap()
    limited = run_cli(
        *("--vault", vault, "append", "n.md", "-"),
        stdin="b" * 200_000,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000)),
    )
    assert "The disk is full" in limited.stderr and snapshot(vault) == {"n.md": b"a" * 900_000}
    assert call_cli("--vault", vault, op="history")["result"]["changes"] == []


def test_the_host_writes_under_each_callers_own_restrictions(open_gate, vault, start_host):
    gate = open_gate({"Work/a.md": "", "Home/b.md": ""}, require_host=True, approver=lambda request: True)
    assert gate.append_to_note("Work/a.md", "early").code == "app_not_running"
    assert "app_not_running" in gate.status().unwrap().reason
    host = start_host("--yes")
    assert gate.status().unwrap().writable and gate.status().unwrap().host_running
    assert gate.restrict(allow=NotesRead).append_to_note("Work/a.md", "x").code == "rejected"
    assert gate.restrict(policy=Policy.preset("read-only")).append_to_note("Work/a.md", "x").code == "rejected"
    assert gate.restrict(folder="Work").append_to_note("Home/b.md", "x").code == "not_found"
    assert open_gate().delete_note("Home/b.md").code == "approval_required"
    assert gate.delete_note("Home/b.md").ok
    second = run_cli("--vault", vault, "serve")
    assert second.returncode == 1 and f"Process {host.process.pid} " in second.stderr
    host.kill()
    assert gate.append_to_note("Work/a.md", "late").code == "app_not_running"
    assert snapshot(vault) == {"Work/a.md": b"", ".trash/b.md": b""}


@posix_only
def test_with_a_frozen_host_reads_work_and_an_abandoned_write_never_runs(open_gate, vault, start_host):
    gate, host = open_gate({"n.md": "quokka #tag\n"}), start_host()
    gate.append_to_note("n.md", "one").unwrap()
    host.process.send_signal(signal.SIGSTOP)
    assert gate.append_to_note("n.md", "abandoned").code == "timeout"
    write_files(vault, {"new.md": "quokka [[n]]"})
    assert len(gate.search("quokka").unwrap().hits) == 2
    for read in (gate.list_notes, gate.list_folders, gate.list_tags, gate.history):
        assert read().ok
    assert gate.read_note("n.md").ok and gate.note_links("n.md").unwrap().notes
    assert "does not answer" in gate.status().unwrap().reason
    host.process.send_signal(signal.SIGCONT)
    wait_for(lambda: gate.append_to_note("n.md", "two"))
    assert (vault / "n.md").read_bytes() == b"quokka #tag\none\ntwo\n"


@posix_only
def test_a_command_whose_sender_died_never_runs(open_gate, vault, home, start_host):
    gate, host = open_gate({"n.md": ""}), start_host()
    script = "import notegate; g = notegate.Notegate.open(); print(g.status().ok); g.append_to_note('n.md', input())"
    with subprocess.Popen(
        [NOTEGATE[0], "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as sender:
        sender.stdout.readline()
        host.process.send_signal(signal.SIGSTOP)
        sender.stdin.write(b"abandoned\n")
        (command,) = wait_for(lambda: list(home.glob("projects/*/queue/inbox/*.json")))
        sender.kill()
    os.utime(command, (time.time() - 4,) * 2)  # a sender that lived would have touched it since
    host.process.send_signal(signal.SIGCONT)
    wait_for(lambda: gate.append_to_note("n.md", "next"))
    assert (vault / "n.md").read_bytes() == b"next\n"


def test_entitlement_is_checked_on_every_write(open_gate, vault):
    verdicts = [True]
    application, other = open_gate({"n.md": ""}, entitlement=lambda: verdicts[0]), open_gate()
    application.serve()
    assert other.append_to_note("n.md", "one").ok
    verdicts[0] = "The trial has ended."
    for gate in (application, other):
        refusal = gate.append_to_note("n.md", "x")
        assert (refusal.code, refusal.message) == ("not_entitled", "The trial has ended.") and gate.read_note("n.md").ok
    assert "trial" in application.status().unwrap().reason
    verdicts[0] = True
    assert run_cli("--vault", vault, "config", "readOnly", "true").returncode == 0
    assert other.append_to_note("n.md", "x").code == "not_entitled" and not other.status().unwrap().writable
    assert snapshot(vault) == {"n.md": b"one\n"}


def test_service_files(vault, tmp_path, home):
    def install(manager):
        environment = {**os.environ, "HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "XDG_CONFIG_HOME": ""}
        done = run_cli("--vault", vault, "--json", "service", "install", "--manager", manager, env=environment)
        return json.loads(done.stdout)["result"]["path"]

    with open(install("launchd"), "rb") as file:
        agent = plistlib.load(file)
    assert (agent["ProcessType"], agent["EnvironmentVariables"]) == ("Interactive", {"NOTEGATE_HOME": str(home)})
    assert agent["MaterializeDatalessFiles"] is True
    with subprocess.Popen(agent["ProgramArguments"], stdout=subprocess.PIPE, text=True) as host:
        first_line = host.stdout.readline()
        host.terminate()
    assert first_line.startswith("Serving vault.")
    unit = install("systemd")
    if sys.platform == "linux":
        need(shutil.which("systemd-analyze"), "systemd-analyze")
        checked = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
        assert (checked.returncode, [line for line in checked.stderr.splitlines() if "notegate" in line]) == (0, [])


SLOW_MOVE = """
import sys, time, notegate
gate = notegate.Notegate.open()
sys.setprofile(lambda frame, event, _: event == "call" and frame.f_code.co_name == "_rename_with" and time.sleep(0.05))
gate.move_note("Old.md", title="New").unwrap()
"""


STOPPING_MOVE = """
import os, signal, sys, notegate
gate, swaps = notegate.Notegate.open(), iter(range(99))
def stop(frame, event, _):
    if event == "call" and frame.f_code.co_name == "_rename_with" and next(swaps) == 2:
        os.kill(os.getpid(), signal.SIGSTOP)
sys.setprofile(stop)
gate.move_note("Old.md", title="New").unwrap()
"""


@posix_only
def test_a_read_says_so_while_a_move_stands_still_half_way(open_gate, vault):
    gate = open_gate({"Old.md": "target", **{f"{number}.md": f"{number} [[Old]]" for number in range(4)}})
    moved = gate.read_note("Old.md").unwrap().id
    with subprocess.Popen([NOTEGATE[0], "-c", STOPPING_MOVE]) as mover:
        try:
            os.waitpid(mover.pid, os.WUNTRACED)
            codes = [gate.note_links(moved, direction="in").code for _ in range(2)]  # the second begins 3 s into it
        finally:
            mover.send_signal(signal.SIGCONT)
    assert codes == ["timeout", "timeout"] and len(gate.note_links(moved, direction="in").unwrap().notes) == 4


def test_a_read_that_move_after_move_overlaps_says_so(open_gate, monkeypatch):
    gate, mover = open_gate({"0.md": "target", "a.md": "[[0]]"}), open_gate()
    moved, names, verify = gate.read_note("0.md").unwrap().id, iter(range(1, 99)), Isolation.verify

    def overlapped(isolation, stores):
        with monkeypatch.context() as patch:
            patch.setattr(Isolation, "verify", verify)
            mover.move_note(moved, title=str(next(names))).unwrap()
        verify(isolation, stores)

    monkeypatch.setattr(Isolation, "verify", overlapped)
    assert gate.note_links(moved, direction="in").code == "timeout"


def test_a_read_never_sees_half_of_another_process_s_move(open_gate, vault):
    gate = open_gate({"Old.md": "target", **{f"{number}.md": f"{number} [[Old]]" for number in range(4)}})
    moved, seen = gate.read_note("Old.md").unwrap().id, set()
    with subprocess.Popen([NOTEGATE[0], "-c", SLOW_MOVE]) as mover:
        while mover.poll() is None:
            seen.add(len(gate.note_links(moved, direction="in").unwrap().notes))
    assert (vault / "0.md").read_text() == "0 [[New]]"
    assert seen == {4}
