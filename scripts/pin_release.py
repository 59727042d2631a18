"""Record projects as a release leaves them on disk, and its answers, for tests/release.

    PYTHONPATH=CLONE_OF_THE_RELEASE/src python scripts/pin_release.py NAME [PART...]

This writes tests/release/NAME.tar.xz, with every part in `PARTS` or those named.
It needs Linux and Node.js. A recording stands for what users have on their disks: never remake it with later code.
"""

import itertools
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

from filelock import FileLock

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))
from apple.standin import Mac  # noqa: E402
from notegate import Notegate  # noqa: E402
from support import APPROVE_ALL, NOTEGATE, run_cli, snapshot, wait_for, write_files  # noqa: E402
from support.dying import forker  # noqa: E402
from support.library import bib_entry, ended  # noqa: E402
from support.pdfs import paper  # noqa: E402

# A project stores its vault's path, so this one must say nothing about who made the recording.
ROOT = Path("/tmp/notegate-release")
FIRST = {
    "Plan.md": "---\nstate: draft # mine\ntags: [garden]\n---\n# Beds\nSow the quinoa.\n# Tools\nA hoe.\n",
    "Index.md": "[[Plan]], [[Plan#Beds|beds]] and [the plan](Plan.md)\n",
    "Board.canvas": '{"nodes": [{"id": "1", "type": "file", "file": "Plan.md"}], "edges": []}',
    "Windows.md": "\ufeffone\r\ntwo\r\n",
    "Book.md": "Preface.\n# One\nFirst chapter.\n# Two\nSecond chapter.\n",
    "Old/Receipt.md": "paid\n",
    "Old/Ticket.md": "row 4\n",
    "Doomed.md": "the owner agreed\n",
    "Undecided.md": "the owner has not answered\n",
    "Careful.md": "a draft\n",
    "Mail.md": "mail\n",
    "Marked.md": "---\nai: false\n---\nhushed\n",
    "Private/Diary.md": "hushed\n",
    ".aiignore": "Private/\n",
}
QUOTE = "Quinoa thrives in thin soil"
INPUTS = {
    "soil.pdf": paper("Crops of Thin Soil", pages=[f"{QUOTE} at any height."], references=["A. Lee. Rain. 2020."]),
    "late.pdf": paper("Read After the Upgrade"),
    "library.bib": bib_entry("rain", "Rain", abstract="It falls.") + bib_entry("wind", "Wind"),
}


def begin(scene, files):
    """Every scene is made in the same place, and then put aside."""
    shutil.rmtree(ROOT / "live", ignore_errors=True)
    write_files(ROOT / "live/vault", files)
    print(scene)
    return ROOT / "live/vault"


def keep(scene, facts):
    disposable = shutil.ignore_patterns("index", "*.lock", "*-shm", "bin", "writer.json")
    shutil.copytree(ROOT / "live", ROOT / "scenes" / scene, ignore=disposable)
    write_files(ROOT / "scenes" / scene, {"facts.json": json.dumps(facts, indent=1)})


def project():
    (folder,) = (ROOT / "live/home/projects").iterdir()
    return folder


def cli(*arguments):
    done = run_cli("--json", *arguments)
    assert done.returncode == 0, done
    return json.loads(done.stdout)["result"]


def keep_for_good(*store):
    cli(*store, "config", "retentionDays", 100_000)


def change_notes(gate):
    made = gate.create_note("Seeds", "Quinoa, for the [[Plan]].", "Garden/Spring").unwrap()
    gate.append_to_note("Plan.md", "And oats.", section="Beds").unwrap()
    gate.edit_note("Windows.md", old="two", new="three").unwrap()
    gate.set_properties("Plan.md", {"state": "final", "beds": 3}).unwrap()
    gate.move_note("Plan.md", "Garden", "Year plan").unwrap()
    gate.restore_note(gate.delete_note("Old/Ticket.md").unwrap().id).unwrap()
    gate.delete_note("Old/Receipt.md").unwrap()
    gate.undo(gate.append_to_note(made.id, "A mistake.").unwrap().change_id).unwrap()
    undone = gate.undo(gate.move_note(made.id, title="Seed list").unwrap().change_id).unwrap()
    gate.undo(undone.change_id).unwrap()
    gate.split_note_by_chapters("Book.md").unwrap()


def change_sources(gate):
    soil = gate.add_source_pdf("soil.pdf", "Reading").unwrap()
    ended(gate, soil.job_id)
    gate.import_bibliography("library.bib", "Weather").unwrap()
    gate.edit_source_metadata(soil.id, {"citeKey": "soil", "venue": "Field Notes"}).unwrap()
    gate.set_source_tags(soil.id, add=["crops", "soil"]).unwrap()
    anchor = gate.create_anchor(soil.id, quote=QUOTE).unwrap()
    gate.update_anchor(anchor.id, note="For the beds").unwrap()
    gate.delete_anchor(gate.create_anchor(soil.id, page=2).unwrap().id).unwrap()
    gate.append_to_note("Index.md", f"[Soil]({anchor.link}) and [@rain]").unwrap()
    for path in ("Shelf", "Spare"):
        gate.create_source_folder(path).unwrap()
    gate.move_source(soil.id, "Shelf/Top").unwrap()
    gate.rename_source_folder("Shelf", "Case").unwrap()
    gate.delete_source_folder("Spare").unwrap()
    gate.merge_sources("rain", gate.add_source_ref(title="Rain, again").unwrap().id).unwrap()
    gate.undo(gate.set_source_tags("rain", add=["wrong"]).unwrap().change_id).unwrap()
    deletion = gate.delete_source("wind").unwrap()
    ended(gate, deletion.job_id)
    return [soil.job_id, deletion.job_id]


def answers(gate, calls):
    return [{"op": op, "args": args, "answer": gate.call(op, args)} for op, args in calls]


def reads_of(gate, jobs):
    notes = [note.id for folder in (None, "Recently Deleted") for note in gate.list_notes(folder).unwrap().notes]
    sources = [source.id for source in gate.list_sources().unwrap().sources]
    on_source = ("get_source", "get_source_text", "get_source_references", "list_source_anchors", "history")
    return [
        *((op, {}) for op in ("list_notes", "list_folders", "list_tags", "list_sources", "history", "batch_status")),
        *((op, {"folder": "Recently Deleted"}) for op in ("list_notes", "list_sources")),
        *((op, {"id": note}) for note in notes for op in ("read_note", "note_links", "history")),
        *((op, {"id": source}) for source in sources for op in (*on_source, "note_links")),
        *(("read_note", {"id": path}) for path in ("Marked.md", "Private/Diary.md")),
        *(("job_status", {"jobID": job}) for job in jobs),
        *(("search", {"query": word}) for word in ("oats", "height", "hushed")),
        ("verify_quote", {"id": "soil", "quote": QUOTE}),
        ("export_bibliography", {"format": "bibtex"}),
    ]


def ask(vault, profile, op, args, *, approve):
    with Notegate.open(vault=vault, profile=profile) as gate:
        question = gate.call(op, args).error.approval_id
    if approve:
        cli("--vault", vault, "approvals", "approve", question)
    return {"id": question, "profile": profile, "op": op, "args": args}


def queue_a_command(vault):
    """Its sender dies while another process has the lock."""
    arguments = {"id": "Mail.md", "body": "from the queue"}
    with FileLock(project() / "writer.lock"):
        command = [*NOTEGATE, "--vault", vault, "call", "append_to_note", "--input-file", "-"]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as sender:
            sender.stdin.write(json.dumps(arguments).encode())
            sender.stdin.close()
            wait_for(lambda: list(project().glob("queue/inbox/*.json")))
            sender.kill()


def whole_project():
    vault = begin("whole", FIRST)
    keep_for_good("--vault", vault)
    cli("--vault", vault, "profile", "set", "careful", "--preset", "ask-first")
    cli("--vault", vault, "profile", "set", "gardener", "--preset", "read-only", "--folder", "Garden")
    facts = {"first": FIRST, "token": cli("--vault", vault, "profile", "token", "gardener")["token"]}
    with Notegate.open(vault=vault, policy=APPROVE_ALL) as gate:
        change_notes(gate)
        jobs = change_sources(gate)
        repeated = {"id": "Mail.md", "body": "only once", "idempotencyKey": "first"}
        (facts["repeated"],) = answers(gate, [("append_to_note", repeated)])
        status = gate.status().unwrap()
    command = {"op": "append_to_note", "projectID": status.project_id, "args": {"id": "Mail.md", "body": "answered"}}
    bridge = Path(status.bridge_path)
    with Notegate.open(vault=vault) as gate:
        gate.serve()
        write_files(bridge, {"draft": json.dumps(command)})
        (bridge / "draft").replace(bridge / "commands/inbox/answered.json")
        wait_for((result := bridge / "commands/results/answered.json").exists)
    facts["bridged"] = {"command": command, "answer": json.loads(result.read_bytes())}
    result.unlink()
    with FileLock(project() / "jobs.lock"):  # so that the last job stays waiting
        with Notegate.open(vault=vault, policy=APPROVE_ALL) as gate:
            facts["waiting"] = gate.add_source_pdf("late.pdf").unwrap()
            facts["answers"] = answers(gate, reads_of(gate, [*jobs, facts["waiting"].job_id]))
        edit = {"id": "Careful.md", "old": "draft", "new": "letter"}
        facts["approved"] = [
            ask(vault, None, "delete_note", {"id": "Doomed.md"}, approve=True),
            ask(vault, "careful", "edit_note", edit, approve=True),
        ]
        facts["open"] = ask(vault, None, "delete_note", {"id": "Undecided.md"}, approve=False)
        commands = (["approvals"], ["profile", "list"], ["profile", "show", "gardener"], ["log"])
        facts["printed"] = [{"command": words, "result": cli("--vault", vault, *words)} for words in commands]
        cli("--vault", vault, "backup", ROOT / "live/backup.zip")
        keep("whole", facts)

        queue_a_command(vault)
        waiting = {**command, "args": {"id": "Mail.md", "body": "from the bridge"}}
        write_files(bridge, {"commands/inbox/waiting.json": json.dumps(waiting)})
        keep("commands", {"bridged": facts["bridged"]})


def stage_of(vault):
    """What tells one half-done write from another."""
    with closing(sqlite3.connect(f"file:{project() / 'state.db'}?mode=ro", uri=True)) as database:
        states = [state for (state,) in database.execute("SELECT state FROM changes WHERE state != 'done'")]
    files = {**snapshot(vault), **snapshot(project() / "library")}
    return states, sorted((re.sub("[0-9a-f]{16}", "", path), data) for path, data in files.items())


def half_done(dies, op, args):
    """One scene for each different state in which a kill leaves the write."""
    files, seen = {name: FIRST[name] for name in ("Plan.md", "Index.md", "Board.canvas")}, []
    vault = begin(op, files)
    keep_for_good("--vault", vault)
    with Notegate.open(vault=vault) as gate:
        gate.list_notes().unwrap()
    shutil.copytree(ROOT / "live", seed := ROOT / f"seed-{op}")
    for step in itertools.count(1):
        shutil.rmtree(ROOT / "live")
        shutil.copytree(seed, ROOT / "live")
        with FileLock(project() / "jobs.lock"):
            if not dies(step, ROOT / "live/home", vault, op, args):
                return
            if not (stage := stage_of(vault))[0] or stage in seen:
                continue
            seen.append(stage)
            keep(scene := f"killed-{op}-{len(seen)}", {})
            with Notegate.open(vault=vault, policy=APPROVE_ALL) as gate:
                facts = {"answers": answers(gate, [(read, {}) for read in ("list_notes", "list_sources", "history")])}
        facts |= {"first": files, "recovered": {path: data.decode() for path, data in snapshot(vault).items()}}
        write_files(ROOT / "scenes" / scene, {"facts.json": json.dumps(facts, indent=1)})


def apple_notes():
    begin("apple", {})
    mac = Mac(ROOT / "live/mac", shutil.which("node"))
    os.environ |= {"HOME": str(ROOT / "live/mac"), "PATH": f"{mac.programs}{os.pathsep}{os.environ['PATH']}"}
    mac.add_folder("Work")
    notes = [mac.add_note(title, "first words") for title in ("Edited", "Moved", "Deleted", "Restored")]
    first = {note: [mac.get(note)["folder"], mac.text(note)] for note in notes}
    keep_for_good("--apple")
    with Notegate.open(apple=True, policy=APPROVE_ALL) as gate:
        made = gate.create_note("Made", "by an agent").unwrap()
        gate.append_to_note(notes[0], "more").unwrap()
        gate.edit_note(notes[0], old="first", new="second").unwrap()
        gate.move_note(notes[1], "Work").unwrap()
        gate.delete_note(notes[2]).unwrap()
        gate.restore_note(gate.delete_note(notes[3]).unwrap().id).unwrap()
        reads = [("list_notes", {}), ("history", {}), *(("read_note", {"id": note}) for note in (made.id, notes[0]))]
        facts = {"first": first, "made": made.id, "answers": answers(gate, reads)}
    keep("apple", facts)


def killed_writes():
    with forker() as dies:
        half_done(dies, "move_note", {"id": "Plan.md", "toFolder": "Garden", "title": "Year plan"})
        half_done(dies, "add_source_pdf", {"path": str(ROOT / "soil.pdf")})


def under_review():
    """An open proposal, limits of `none`, and notes that only the project's memory keeps private."""
    private = {
        "Private/Diary.md": "hushed diary\n![[scan.txt]]\n",
        "Private/scan.txt": "hushed scan\n",
        "Salary.md": "hushed salary\n",
        "Letters/Draft.md": "hushed letter\nwith a second line\nand a third one\n",
        ".aiignore": "Private/\nLetters/\n/Salary.md\n",
    }
    vault = begin("reviewed", FIRST | private)
    keep_for_good("--vault", vault)
    cli("init", "--vault", vault, "--yes")
    cli("profile", "set", "default", "--emptied-per-hour", "none")
    cli("profile", "set", "free", "--changed-per-hour", "none", "--emptied-per-hour", "none")
    cli("profile", "set", "drafter", "--preset", "review")
    cli("ls")
    (vault / "Private").rename(vault / "Journal")
    (vault / "Salary.md").rename(vault / "Pay.md")
    shutil.copy(vault / "Letters/Draft.md", vault / "Sent.md")
    facts = {"first": {path: data.decode() for path, data in snapshot(vault).items()}}
    with Notegate.open(vault=vault, policy=APPROVE_ALL) as gate:
        gate.batch(
            [{"op": "append_to_note", "args": {"id": path, "body": "more"}} for path in ("Mail", "Book")]
        ).unwrap()
        gate.delete_note("Old/Receipt.md").unwrap()
        with Notegate.open(vault=vault, profile="drafter") as drafter:
            drafter.create_note("Seeds", "Quinoa, for the [[Plan]].", "Garden").unwrap()
            drafter.edit_note("Windows.md", old="two", new="three").unwrap()
            drafter.move_note("Plan.md", "Garden", "Year plan").unwrap()
            facts["proposal"] = drafter.delete_note("Doomed.md").unwrap().proposal_id
        notes = [note.id for note in gate.list_notes().unwrap().notes]
        reads = [(op, {}) for op in ("list_notes", "list_folders", "list_tags", "history")]
        facts["answers"] = answers(gate, [*reads, *(("read_note", {"id": note}) for note in notes)])
    facts["open"] = ask(vault, None, "delete_note", {"id": "Undecided.md"}, approve=False)
    keep("reviewed", facts)
    cli("proposals", "accept", facts["proposal"])
    facts["accepted"] = {path: data.decode() for path, data in snapshot(vault).items()}
    write_files(ROOT / "scenes/reviewed", {"facts.json": json.dumps(facts, indent=1)})


def asking():
    """Questions that wait, one that was applied before its caller was told, a rejection, and a proposal."""
    vault = begin("asking", FIRST)
    keep_for_good("--vault", vault)
    for name, preset in (("careful", "ask-first"), ("drafter", "review")):
        cli("--vault", vault, "profile", "set", name, "--preset", preset)
    steps = [{"op": "append_to_note", "args": {"id": path, "body": "more"}} for path in ("Mail.md", "Careful.md")]
    facts = {
        "applied": ask(vault, "careful", "append_to_note", {"id": "Book.md", "body": "once"}, approve=True),
        "batch": ask(vault, "careful", "batch", {"steps": steps}, approve=False),
        "read": ask(vault, "careful", "read_note", {"id": "Plan.md"}, approve=False),
        "rejected": ask(vault, None, "delete_note", {"id": "Doomed.md"}, approve=False),
    }
    cli("--vault", vault, "approvals", "reject", facts["rejected"]["id"])
    with Notegate.open(vault=vault, profile="drafter") as drafter:
        facts["proposal"] = drafter.create_note("Seeds", "Quinoa.", "Garden").unwrap().proposal_id
    keep("asking", facts)


PARTS = {
    "whole": whole_project,
    "killed": killed_writes,
    "reviewed": under_review,
    "asking": asking,
    "apple": apple_notes,
}


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(name, *parts):
    ROOT.mkdir()
    try:
        write_files(ROOT, INPUTS)
        os.chdir(ROOT)
        os.environ["NOTEGATE_HOME"] = str(ROOT / "live/home")
        for part in parts or PARTS:
            PARTS[part]()
        with tarfile.open(TESTS / f"release/{name}.tar.xz", "w:xz") as archive:
            for scene in sorted((ROOT / "scenes").iterdir()):
                archive.add(scene, scene.name, filter=anonymous)
    finally:
        shutil.rmtree(ROOT)


if __name__ == "__main__":
    main(*sys.argv[1:])
