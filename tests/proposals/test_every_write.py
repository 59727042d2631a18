"""Whatever an agent can do to a vault, it can draft."""

import json

import pytest

from notegate import Notegate, NotesWrite, Policy
from support import APPROVE_ALL, run_cli, snapshot, write_files

CARD = {"id": "1", "type": "file", "file": "Work/Plan.md", "x": 0, "y": 0, "width": 9, "height": 9}
FILES = {
    "Work/Plan.md": "---\ndue: 1\n---\n# Steps\n- [ ] dig #yard\n![[map.png]]\n",
    "Work/Deep/More.md": "[[Plan#Steps]] #yard\n",
    "Work/map.png": "picture",
    "Home.md": "[[Work/Plan]] [map](Work/map.png)\n",
    "Board.canvas": json.dumps({"nodes": [CARD], "edges": []}),
    "All.base": "views:\n  - type: table\n    name: All\n",
}
BASE = "views:\n  - type: table\n    name: Other\n"
FOLDER = ("rename", {"what": "folder", "old": "Work", "new": "Done/Job"})
JOBS = {
    "folder": [FOLDER],
    "folder, then edits": [FOLDER, ("append_to_note", {"id": "Done/Job/Plan.md", "body": "[[More]]"})],
    "folder twice": [FOLDER, ("rename", {"what": "folder", "old": "Done/Job", "new": "Done/Last"})],
    "new note, then folder": [("create_note", {"title": "New", "body": "x", "folder": "Work"}), FOLDER],
    "file": [("rename", {"what": "file", "old": "Work/map.png", "new": "Maps/yard.png"})],
    "tag": [("rename", {"what": "tag", "old": "yard", "new": "garden"})],
    "property": [("rename", {"what": "property", "old": "due", "new": "when"})],
    "heading": [("rename", {"what": "heading", "id": "Work/Plan.md", "old": "Steps", "new": "Jobs"})],
    "note on a canvas": [("move_note", {"id": "Work/Plan.md", "title": "Scheme"})],
    "merge": [("merge_notes", {"keep": "Home.md", "drop": "Work/Plan.md"})],
    "section": [("extract_section", {"id": "Work/Plan.md", "section": "Steps", "title": "Steps"})],
    "new base": [("write_file", {"path": "Views/New.base", "text": BASE})],
    "new base, moved": [
        ("write_file", {"path": "New.base", "text": BASE}),
        ("rename", {"what": "file", "old": "New.base", "new": "Newer.base"}),
    ],
    "changed base": [("write_file", {"path": "All.base", "text": BASE})],
    "changed canvas": [("write_file", {"path": "Board.canvas", "text": json.dumps({"nodes": [{**CARD, "x": 5}]})})],
    "attachment": [("attach_file", {"id": "Home.md", "path": None})],
    "task": [("set_task", {"id": "Work/Plan.md", "line": 5, "text": "dig #yard", "status": "x"})],
}


def work(gate, job, outside):
    results = []
    for name, args in JOBS[job]:
        if name == "write_file" and (there := gate.call("read_file", {"path": args["path"]})).ok:
            args = {**args, "revision": there.unwrap()["revision"]}
        args = {**args, "path": str(outside)} if name == "attach_file" else args
        if not (result := gate.call(name, args)).ok:
            request = gate._dispatcher.project.approvals.get(result.error.approval_id).request
            hunks = [hunk.id for _, own in gate._dispatcher.review_question(request).groups for hunk in own]
            gate._dispatcher.approve_and_apply(request.id, "the owner", hunks=hunks)
            result = gate.call(name, args)
        results.append(
            {key: value for key, value in result.unwrap().items() if key not in ("id", "changeId", "modified")}
        )
    return results


def tree(root):
    return snapshot(root), {path.relative_to(root) for path in root.rglob("*") if path.is_dir()}


@pytest.mark.parametrize("job", JOBS)
def test_an_approved_question_equals_the_direct_write_and_gives_its_result(tmp_path, job):
    outside, outcomes = tmp_path / "photo.png", []
    outside.write_bytes(b"\x89PNG\r\n\x1a\nphoto")
    asking = {name: [{"action": "ask"}] for name in (*NotesWrite, "std::files::import")} | APPROVE_ALL
    for vault, policy in ((tmp_path / "a/vault", APPROVE_ALL), (tmp_path / "b/vault", asking)):
        write_files(vault, FILES)
        with Notegate.open(vault=vault, policy=policy) as gate:
            results = work(gate, job, outside)
            outcomes.append((results, tree(vault), [row.operation for row in gate.history().unwrap().changes]))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("job", JOBS)
def test_an_accepted_draft_equals_the_direct_write_and_is_undone(tmp_path, job):
    outside = tmp_path / "photo.png"
    outside.write_bytes(b"\x89PNG\r\n\x1a\nphoto")
    direct, drafted = tmp_path / "direct", tmp_path / "drafted"
    review = {**Policy.preset("review").to_json(), "std::files::import": [{"action": "approve"}]}
    for vault, policy in ((direct, APPROVE_ALL), (drafted, review)):
        write_files(vault, FILES)
        before = tree(vault)
        with Notegate.open(vault=vault, policy=policy) as gate:
            work(gate, job, outside)
            proposal = gate.status().unwrap().proposal
    assert tree(drafted) == before != tree(direct)
    shown = run_cli("proposals", "show", proposal.id, "--vault", drafted)
    assert shown.returncode == 0 and "cannot be accepted" not in shown.stdout, shown
    assert job != "changed canvas" or '"x"' in shown.stdout
    accepted = run_cli("proposals", "accept", proposal.id, "--vault", drafted, "--json")
    assert accepted.returncode == 0, accepted
    assert tree(drafted) == tree(direct)
    assert run_cli("undo", json.loads(accepted.stdout)["result"]["changeId"], "--vault", drafted).returncode == 0
    assert {path: data for path, data in snapshot(drafted).items() if not path.startswith(".trash")} == before[0]
