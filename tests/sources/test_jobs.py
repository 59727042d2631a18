"""Jobs, and the library's writes when the writer dies."""

import json
import shutil
import sys

import psutil
import pytest
from filelock import FileLock

from notegate import Notegate
from support import APPROVE_ALL, EVERY_STATE, call_cli, wait_for, write_files
from support.dying import forker
from support.library import add_pdf, ended, sources_of
from support.pdfs import paper, slow_pdf

SLOW = slow_pdf()


def job_file(host, result):
    return json.loads((host.bridge / "commands/jobs" / f"{result['jobID']}.json").read_bytes())


def test_a_long_job_blocks_nothing_and_a_delete_drains_it(start_host, policy_file):
    host = start_host("--policy", policy_file(APPROVE_ALL))
    write_files(host.bridge / "staging", {"slow.pdf": SLOW, "quick.pdf": paper("Quickly Read")})
    slow, quick = (host.call("add_source_pdf", path=name)["result"] for name in ("slow.pdf", "quick.pdf"))
    heartbeat = host.heartbeat()
    assert host.call("create_note", title="Meanwhile", body="x")["ok"]
    wait_for(lambda: job_file(host, quick)["state"] == "completed")
    wait_for(lambda: host.heartbeat() != heartbeat)
    assert job_file(host, slow)["state"] == "processing"

    deletion = host.call("delete_source", id=slow["id"])["result"]
    wait_for(lambda: job_file(host, deletion)["state"] == "completed")
    assert job_file(host, slow)["result"] == {"extraction": "cancelled"}
    model = json.loads((host.bridge / "read-models" / host.project_id / "sources.json").read_bytes())
    assert [row["title"] for row in model["sources"]] == ["Quickly Read"]


def test_jobs_are_resumed_after_a_restart(vault, start_host, policy_file):
    host = start_host("--policy", policy_file(APPROVE_ALL))
    write_files(host.bridge / "staging", {"slow.pdf": slow_pdf(pages=15)})
    added = host.call("add_source_pdf", path="slow.pdf")["result"]
    host.kill()
    assert job_file(host, added)["state"] == "processing"
    (host.bridge / "staging/slow.pdf").unlink()
    host = start_host()
    wait_for(lambda: job_file(host, added)["state"] == "completed")
    assert call_cli("--vault", vault, op="get_source", id=added["id"])["result"]["pageCount"] == 15


def test_undoing_a_delete_takes_the_extraction_up_again(open_gate, tmp_path, home):
    gate = open_gate(policy=APPROVE_ALL)
    write_files(tmp_path, {"a.pdf": paper("Read At Last")})
    with FileLock(next((home / "projects").iterdir()) / "jobs.lock"):
        added = gate.add_source_pdf(str(tmp_path / "a.pdf")).unwrap()
        deletion = gate.delete_source(added.id).unwrap()
    ended(gate, deletion.job_id)
    assert gate.job_status(added.job_id).unwrap().result == {"extraction": "cancelled"}
    gate.undo(deletion.change_id).unwrap()
    wait_for(lambda: gate.get_source(added.id).unwrap().title == "Read At Last")


def test_pdfs_added_one_by_one_share_a_worker_that_ends_with_the_handle(vault, home, tmp_path):
    others, workers = set(psutil.Process().children()), []
    with Notegate.open(vault=vault, policy=APPROVE_ALL) as gate:
        for title in ("First", "Second"):
            add_pdf(gate, tmp_path, paper(title))
            with FileLock(next((home / "projects").iterdir()) / "jobs.lock"):  # free once the jobs have run out
                workers.append(set(psutil.Process().children()) - others)
    assert workers[0] == workers[1] != set() and set(psutil.Process().children()) <= others


def test_a_command_does_not_wait_for_another_processs_jobs(open_gate, vault, tmp_path):
    gate = open_gate(policy=APPROVE_ALL)
    write_files(tmp_path, {"slow.pdf": SLOW})
    added = gate.add_source_pdf(str(tmp_path / "slow.pdf")).unwrap()
    assert call_cli("--vault", vault, op="job_status", jobID=added.job_id)["result"]["state"] == "processing"
    assert gate.job_status(added.job_id).unwrap().state == "processing"


@pytest.mark.skipif(sys.platform != "linux", reason="needs SIGKILL, and fork after libraries are loaded")
def test_an_import_killed_at_any_step_happens_once_with_its_file_and_job(vault, home, tmp_path):
    write_files(tmp_path, {"a.pdf": paper("New")})
    op, args = "add_source_pdf", {"path": str(tmp_path / "a.pdf"), "idempotencyKey": "once"}
    with Notegate.open(vault=vault, home=tmp_path / "seed", policy=APPROVE_ALL) as gate:
        gate.create_source_folder("First").unwrap()
    outcomes = set()
    with forker() as dies:
        for step in EVERY_STATE:
            shutil.rmtree(home, ignore_errors=True)
            shutil.copytree(tmp_path / "seed", home)
            with FileLock(next((home / "projects").iterdir()) / "jobs.lock"):  # no worker is needed here
                if not dies(step, home, vault, op, args):
                    break
                with Notegate.open(vault=vault, policy=APPROVE_ALL) as gate:
                    outcomes.add((len(sources_of(gate)), len(gate.history().unwrap().changes)))
                    result = gate.call(op, args).unwrap()
                    assert (len(sources_of(gate)), len(gate.history().unwrap().changes)) == (1, 2)
                    assert gate.job_status(result.job_id).ok
                    assert [file.read_bytes() for file in home.rglob("*.pdf")] == [paper("New")]
    assert outcomes == {(0, 1), (1, 2)}
