"""Nothing is lost, exposed or done twice."""

import time
from contextlib import closing

import pytest

from apple.standin import attached, line
from notegate import Notegate
from notegate._fronts.opening import Options, open_project
from notegate._stores.apple import script
from support import APPROVE_ALL, call_cli, rule, run_cli

TRASH = "Recently Deleted"
FRAGILE = {
    "checklist": line("milk", style="checklist", ticked=True),
    "tag": line(attached("tag", label="#travel")),
    "table": line(attached("table", rows=[["a", "b"]])),
    "link": line({"text": "here", "link": "https://a.example"}),
    "attachment": line(attached("file", label="scan.pdf"), attached("image")),
}


def test_a_rewrite_that_would_destroy_something_is_lossy(gate, mac, settle):
    notes = {what: mac.add_note("Fragile", content) for what, content in FRAGILE.items()}
    settle()
    for what, note in notes.items():
        refused = gate.append_to_note(note, "more")
        assert refused.code == "lossy"
        assert what in refused.error.message
    assert gate.move_note(notes["tag"], title="Renamed").code == "lossy"
    assert mac.state["writes"] == []


def test_only_the_database_tells_bullets_from_a_checklist(gate, mac):
    note = mac.add_note("Plain", line("milk", style="bullet"), line({"text": "mind", "underline": True}))
    assert gate.append_to_note(note, "more").code == "lossy"
    mac.save_database()
    assert gate.append_to_note(note, "more", dry_run=True).ok
    # The database has yet to learn of this.
    mac.retype(note, "Plain", line("milk", style="checklist"), line({"text": "mind", "underline": True}))
    assert gate.append_to_note(note, "more").code == "lossy"


def test_a_list_that_notegate_wrote_is_known_to_be_plain_until_someone_touches_it(gate, mac):
    note = gate.create_note("List", "- milk").unwrap()
    gate.append_to_note(note.id, "- eggs [shop](https://a.example)").unwrap()
    assert "link" in gate.append_to_note(note.id, "- tea").error.message
    mac.change(note.id, modified=time.time() + 5)
    assert "checklist" in gate.append_to_note(note.id, "- tea").error.message


def test_only_the_owner_approves_a_loss_and_only_that_loss(open_apple, mac):
    note = mac.add_note("Fragile", FRAGILE["tag"])
    assert call_cli("--apple", "--yes", op="append_to_note", id=note, body="x")["error"]["code"] == "lossy"

    def approve_while_more_is_added(request):
        mac.retype(note, "Fragile", FRAGILE["tag"], FRAGILE["table"])
        return True

    assert open_apple(approver=approve_while_more_is_added).append_to_note(note, "more").code == "conflict"
    gate = open_apple(approver=lambda request: True)
    change = gate.append_to_note(note, "more").unwrap()
    assert mac.text(note).endswith("more")
    assert gate.undo(change.change_id).code == "unsupported"


def test_a_protected_note_is_locked_even_while_the_user_has_it_open(open_apple, gate, mac, settle):
    note = mac.add_note("Diary", "axolotl")
    settle()
    assert [hit.id for hit in gate.search("axolotl").unwrap().hits] == [note]
    mac.change(note, locked=True, unlocked=True)
    settle()
    assert gate.search("axolotl").unwrap().hits == []
    assert "'Diary' is locked" in gate.read_note(note).error.message
    refused = open_apple(policy={"*": [rule("reject")]}).append_to_note(note, "x")
    assert (refused.code, "Diary" in refused.error.message) == ("locked", False)


def test_the_text_from_before_a_lock_leaves_notegates_files(open_apple, gate, mac, settle, home):
    note, other = mac.add_note("Diary", "axolotl"), mac.add_note("List", "milk")
    settle()
    steps = [{"op": "append_to_note", "args": {"id": target, "body": "more"}} for target in (note, other)]
    gate.append_to_note(note, "first").unwrap()
    batch = gate.call("batch", {"steps": steps}).unwrap()
    assert open_apple(policy={"*": [rule("propagate")]}).append_to_note(note, "x").code == "approval_required"
    settle()
    assert gate.search("diary").unwrap().hits and "axolotl" in run_cli("log", "--diff").stdout
    mac.change(note, locked=True)
    settle()
    gate.list_notes().unwrap()
    log = run_cli("log", "--diff").stdout
    assert "axolotl" not in log and "milk" in log
    assert [path.name for path in home.rglob("*") if path.is_file() and b"axolotl" in path.read_bytes()] == []
    assert gate.undo(batch.change_id).ok and "more" not in gate.read_note(other).unwrap().body


def test_a_note_locked_between_the_list_and_the_read_gives_no_text(gate, mac):
    note = mac.add_note("Diary", "axolotl")
    mac.fault("get note.plaintext", times=1, change={"id": note, "locked": True, "unlocked": True})
    assert gate.read_note(note).code == "locked"


def test_a_stale_database_does_not_decide_a_write(open_apple, mac):
    private = mac.add_folder("Private")
    moved, locked = mac.add_note("Moved"), mac.add_note("Locked")
    mac.save_database()
    mac.change(moved, folder=private)
    mac.change(locked, locked=True)
    gate = open_apple(policy={"*": [rule("reject", folder="Private"), rule("approve")]})
    assert (gate.append_to_note(moved, "x").code, gate.append_to_note(locked, "x").code) == ("rejected", "locked")
    assert mac.state["writes"] == []


@pytest.mark.parametrize("meanwhile", ["moved", "renamed folder", "locked", "edited"])
def test_the_acting_script_checks_again(open_apple, mac, meanwhile):
    private, work = mac.add_folder("Private"), mac.add_folder("Work")
    note = mac.add_note("Plan", "first", folder=work)
    change, code = {
        "moved": ({"id": note, "folder": private}, "rejected"),
        "renamed folder": ({"id": work, "name": "Private"}, "rejected"),
        "locked": ({"id": note, "locked": True}, "locked"),
        "edited": ({"id": note, "lines": [line("Plan"), line("theirs")]}, None),
    }[meanwhile]
    mac.fault("get note.shared", times=1, change=change)  # the last thing that the plan asks
    result = open_apple(policy={"*": [rule("reject", folder="Private"), rule("approve")]}).append_to_note(note, "ours")
    assert (None if result.ok else result.code) == code
    assert mac.text(note) == ("Plan\nfirst" if code else "Plan\ntheirs\nours")


def test_the_trash_of_a_german_system_is_never_deleted_from(gate, mac, settle):
    mac.change(mac.icloud["trash"], name="Zuletzt gelöscht")
    mac.change(mac.icloud["defaultFolder"], name="Notizen")
    note = mac.add_note("Weg", folder=mac.icloud["trash"])
    settle()
    assert "permanent" in gate.delete_note(note).error.message
    assert gate.create_note("x", "x", "zuletzt gelöscht").code == "bad_argument"
    assert gate.restore_note(note).unwrap().folder == "Notizen"


def test_a_trash_with_an_unknown_name_is_safe_and_is_learnt(gate, mac):
    mac.change(mac.icloud["trash"], ghost=True)
    mac.add_note("Takes the number after the default folder's")
    mac.change(mac.icloud["id"], trash=(trash := mac.add_folder("Bin")))
    note = mac.add_note("Eski", folder=trash)
    gate.delete_note(note).unwrap()
    assert [each.id for each in gate.list_notes(folder=TRASH).unwrap().notes] == [note]


def test_a_deletion_that_could_be_permanent_is_refused(gate, mac):
    in_mail = mac.add_note("Mail", folder=mac.add_account("Gmail", mail=True)["defaultFolder"])
    assert gate.delete_note(in_mail).code == gate.delete_note(mac.add_note("Ours", shared=True)).code == "unsupported"


def test_a_trashed_note_is_judged_by_where_it_came_from(open_apple, gate, mac):
    ours = mac.add_note("Deleted here", folder=mac.add_folder("Private"))
    theirs = mac.add_note("Deleted in Notes", folder=mac.icloud["trash"])
    gate.delete_note(ours).unwrap()
    guarded = open_apple(policy={"*": [rule("reject", folder="Private"), rule("approve")]})
    assert guarded.list_notes(folder=TRASH).unwrap().notes == []
    assert (guarded.read_note(ours).code, guarded.read_note(theirs).code) == ("rejected", "not_found")


@pytest.mark.parametrize(
    ("event", "code"),
    [("count note.attachments", "lossy"), ("get note.container", "unavailable"), ("folder.*notes.id", "not_found")],
)
def test_what_notes_cannot_say_is_unknown(gate, mac, event, code):
    note = mac.add_note("Plan", "first")
    mac.fault(event, error=-1728)
    assert gate.append_to_note(note, "more").code == code
    assert mac.state["writes"] == []


def test_a_write_that_notes_ignores_is_no_success(gate, mac):
    note = mac.add_note("Plan", "first")
    mac.fault("set note.body", ignore=True)
    assert gate.append_to_note(note, "more").code == "unavailable"
    assert gate.history().unwrap().changes == []


def test_half_a_change_is_taken_back(gate, mac):
    note = mac.add_note("Plan", folder=(work := mac.add_folder("Work")))
    mac.fault("set note.body", error=-10000)
    assert not gate.move_note(note, to_folder="Notes", title="Renamed").ok
    assert (mac.get(note)["folder"], mac.text(note)) == (work, "Plan")


def test_undo_refuses_after_a_later_edit(gate, mac):
    note = mac.add_note("Plan", "first")
    change = gate.append_to_note(note, "second").unwrap()
    assert "+second" in run_cli("--apple", "log", "--diff").stdout
    mac.retype(note, "Plan", "first", line({"text": "second", "bold": True}))
    assert gate.undo(change.change_id).code == "conflict"


def test_undo_and_redo_of_a_rename_and_of_a_link(gate, mac):
    note = mac.add_note("Plan", "first")
    gate.undo(gate.move_note(note, to_folder="Work", title="Renamed").unwrap().change_id).unwrap()
    assert (mac.get(note)["folder"], mac.text(note)) == (mac.icloud["defaultFolder"], "Plan\nfirst")
    undone = gate.undo(gate.append_to_note(note, "[here](https://a.example)").unwrap().change_id).unwrap()
    gate.undo(undone.change_id).unwrap()
    assert mac.get(note)["lines"][-1]["runs"][0]["link"] == "https://a.example"


@pytest.mark.parametrize(("when", "operation"), [("after", "create"), ("before", "create"), ("after", "append")])
def test_a_write_that_times_out_is_not_repeated(open_apple, gate, mac, when, operation):
    note = mac.add_note("Plan")
    event = "make note" if operation == "create" else "set note.body"
    mac.fault(event, times=1, timeout=when)

    def write(handle):
        if operation == "create":
            return handle.create_note("Once", "unique", "Notes", idempotency_key="k")
        return handle.append_to_note(note, "unique", idempotency_key="k")

    failed = write(gate)
    assert failed.code == "timeout"
    assert "outcome is unknown" in failed.error.message
    assert "history" in failed.error.hint
    assert mac.state["writes"] == [event] * (when == "after")
    later = open_apple()
    assert len(later.history().unwrap().changes) == (when == "after")
    assert mac.text(write(later).unwrap().id).count("unique") == 1
    assert mac.state["writes"] == [event]


@pytest.mark.parametrize("folder", ["Work/Plans", "Work/Plans/New/Newer"])
def test_a_new_note_that_notes_cannot_name_is_found_and_made_once(gate, mac, folder):
    plans = mac.add_folder("Plans", mac.add_folder("Work"))
    twin = mac.get(mac.add_note("Once", "R&D <café>", folder=plans))
    synced = {**mac.get(mac.add_note("From the phone", folder=plans)), "id": twin["id"] + "000"}
    mac.fault("make note", dangling=True, arrives=synced)
    mac.fault("make folder", dangling=True)
    made = gate.create_note("Once", "R&D \\<café>", folder).unwrap()
    assert made.id not in (twin["id"], synced["id"]) and mac.text(made.id) == mac.text(twin["id"])
    assert mac.state["writes"].count("make note") == 1 and made.folder == folder
    gate.undo(made.change_id).unwrap()
    assert [note["id"] for note in mac.state["notes"] if note["folder"] == mac.icloud["trash"]] == [made.id]


def test_a_new_note_that_cannot_be_found_at_once_is_not_made_again(gate, mac):
    mac.add_folder("Plans", mac.add_folder("Work"))
    mac.fault("make note", dangling=True)
    mac.fault("get note.plaintext", error=-1728)
    assert "outcome is unknown" in gate.create_note("Once", "text", "Work/Plans", idempotency_key="k").message
    mac.mend()
    made = gate.create_note("Once", "text", "Work/Plans", idempotency_key="k").unwrap()
    assert [note["id"] for note in mac.state["notes"]] == [made.id]


def test_background_work_never_asks_notes(gate, mac):
    note = mac.add_note("Plan")
    mac.save_database()
    mac.fault("set note.body", times=1, timeout="after")
    assert gate.append_to_note(note, "more").code == "timeout"
    runs = mac.state["runs"]
    with closing(open_project(Options(apple=True), "mcp", long_lived=True)[0]) as server:
        server.catch_up()
    assert mac.state["runs"] == runs


def test_an_unanswered_dialog_fails_at_the_deadline(gate, mac, monkeypatch):
    assert script.DEADLINE_SECONDS == 30
    monkeypatch.setattr(script, "DEADLINE_SECONDS", 0.5)
    mac.fault(".", hang=True)
    failed = gate.list_notes()
    assert (failed.code, "asking for permission" in failed.error.hint) == ("timeout", True)


def test_each_error_number_says_what_to_do_and_names_no_note(gate, mac):
    mac.add_note("Hidden title")
    codes = {
        -1743: "permission_denied", -1728: "not_found", -1719: "unavailable", -1700: "unsupported",
        -600: "app_not_running", -10000: "unavailable", -2700: "internal", -42: "unavailable", -1712: "timeout",
    }  # fmt: skip
    with mac.changing() as state:
        state["fatal"] = -2741
    assert "compile" in gate.list_notes().error.message
    for number, code in codes.items():
        with mac.changing() as state:
            state.update(fatal=None, faults=[])
        mac.fault(".", error=number)
        error = gate.list_notes().error
        assert (error.code, f"({number})" in error.message, "Hidden" in str(error)) == (code, True, False)


def test_without_osascript_scripting_is_unsupported(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("shutil.which", lambda *arguments, **options: None)
    with Notegate.open(apple=True, policy=APPROVE_ALL) as gate:
        assert "only on macOS" in gate.create_note("x", "x").error.message
