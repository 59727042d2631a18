"""Accounts, folders, search and the two ways of reading."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from apple.standin import attached, line
from apple.standin.notestore import identifier_of
from support import rule, run_cli, snapshot, write_files


def places(gate, **arguments):
    return {(note.account, note.folder, note.title) for note in gate.list_notes(**arguments).unwrap().notes}


def test_folders_nest_repeat_and_belong_to_accounts(gate, mac, settle):
    local = mac.add_account("On My Mac")["id"]
    work, home = mac.add_folder("Work"), mac.add_folder("Home", local)
    first = mac.add_note("A", folder=mac.add_folder("Q3", work))
    mac.add_note("B", folder=mac.add_folder("Q3", home), repeated=True)
    mac.add_note("C", folder=mac.add_folder("Work", local))
    mac.add_note("D", folder=mac.add_folder("Work/Secret"))
    mac.add_folder("Deleted long ago", work, ghost=True)
    mac.add_folder("Smart", smart=[first])
    settle()
    in_work = {("iCloud", "Work/Q3", "A"), ("On My Mac", "Work", "C")}
    assert places(gate) == {*in_work, ("On My Mac", "Home/Q3", "B"), ("iCloud", "Work∕Secret", "D")}
    assert places(gate, folder="work") == in_work
    counts = {(folder.account, folder.path): folder.note_count for folder in gate.list_folders().unwrap().folders}
    assert (counts["iCloud", "Work"], counts["On My Mac", "Work"], len(counts)) == (0, 1, 8)
    made = [gate.create_note("New", "x", folder).unwrap() for folder in ("home/q3/Deep", "Work", "/")]
    expected = [("On My Mac", "Home/Q3/Deep"), ("iCloud", "Work"), ("iCloud", "Notes")]
    assert [(note.account, note.folder) for note in made] == expected
    moved = gate.move_note(first, to_folder="Home").unwrap()
    assert (moved.id, moved.account) == (first, "iCloud")


def test_the_effect_says_whether_a_folder_is_made(open_apple, mac, settle):
    settle()
    mac.add_folder("Just made")
    gate = open_apple(policy={"std::notes::create": [rule("approve", folderCreated="false"), rule("reject")]})
    assert (gate.create_note("x", "x", "Just made").ok, gate.create_note("x", "x", "New").code) == (True, "rejected")


def test_lists_that_a_sync_reorders_are_read_again(gate, mac):
    notes = {mac.add_note("Open"): False, mac.add_note("Shut", locked=True): True}
    mac.fault("get notes.passwordProtected", times=1, reorder=True)
    assert {note.id: note.password_protected for note in gate.list_notes().unwrap().notes} == notes


def test_apple_events_do_not_grow_with_the_notes(open_apple, mac, tmp_path):
    def events(name):
        gate, before = open_apple(home=tmp_path / name), mac.state["events"]
        assert gate.list_notes().unwrap().notes
        assert [hit.title for hit in gate.search("word7").unwrap().hits][:1] == ["Note 7"]
        return mac.state["events"] - before

    mac.add_notes((f"Note {number}", f"word{number}") for number in range(20))
    few = events("few")
    mac.add_notes((f"Note {number}", f"other{number}") for number in range(20, 5000))
    assert events("many") == few


def test_a_change_in_the_same_second_is_found(gate, mac):
    note = gate.create_note("Log", "quokka").unwrap()
    assert gate.search("quokka").unwrap().hits
    gate.edit_note(note.id, old="quokka", new="numbat").unwrap()
    assert [hit.snippet for hit in gate.search("numbat quokka").unwrap().hits] == ["numbat"]


def test_a_write_is_read_at_once_by_any_process_and_the_database_takes_over_later(open_apple, gate, mac):
    mac.save_database()
    note, other = gate.create_note("Fresh", "quokka", "New").unwrap(), open_apple()
    assert other.read_note(note.id).unwrap().revision == note.revision
    assert [hit.id for hit in other.search("quokka").unwrap().hits] == [note.id]
    mac.save_database()
    runs = mac.state["runs"]
    assert other.read_note(note.id).unwrap().revision == note.revision
    assert [hit.id for hit in other.search("quokka").unwrap().hits] == [note.id]
    assert mac.state["runs"] == runs


def test_localised_names_do_not_change_while_the_database_lags(gate, mac):
    note = mac.add_note("Plan")
    mac.save_database()
    mac.change(mac.icloud["id"], name="Auf meinem Mac")
    mac.change(mac.icloud["defaultFolder"], name="Notizen")
    gate.append_to_note(note, "more").unwrap()
    assert places(gate) == {("iCloud", "Notes", "Plan")}


def test_an_unknown_schema_falls_back_to_scripting_and_says_so(gate, mac):
    note = mac.add_note("Plan", "first")
    mac.save_database()
    with closing(sqlite3.connect(mac.database)) as connection:
        connection.execute("ALTER TABLE ZICCLOUDSYNCINGOBJECT RENAME ZTITLE1 TO ZTITLE9")
    content = gate.read_note(note).unwrap()
    assert (content.body, "Scripting is used instead" in content.warning) == ("Plan\nfirst", True)


def test_one_search_covers_the_vault_and_notes(open_apple, mac, vault):
    write_files(vault, {"Zoo.md": "quokka"})
    mac.add_note("Trip", line("Day 1", style="heading"), "a quokka", line(attached("tag", label="#travel")))
    mac.save_database()
    gate = open_apple(vault=vault)
    assert {hit.title for hit in gate.search("quokka").unwrap().hits} == {"Zoo", "Trip"}
    (hit,) = gate.search("quokka", tag="travel").unwrap().hits
    assert (
        gate.read_note(hit.id, section=hit.section, format="markdown").unwrap().body == "## Day 1\na quokka\n#travel\n"
    )


def test_links_between_notes_are_followed_and_exported(open_apple, gate, mac, tmp_path):
    target = mac.add_note("a: b", folder=mac.add_folder("..", mac.add_account("On My Mac")["id"]))
    address = f"applenotes:note/{identifier_of(target)}?ownerIdentifier=x"
    source = mac.add_note("Source", line(attached("link", label="there", url=address)))
    mac.add_notes([("Twin",), ("Twin",)])
    mac.save_database()
    assert [note.id for note in gate.note_links(target).unwrap().notes] == [source]
    assert open_apple(folder="Notes").note_links(source).unwrap().notes == []
    assert run_cli("apple", "export", tmp_path / "out").returncode == 0
    files = snapshot(tmp_path / "out")
    assert set(files) == {
        "On My Mac/．．/a - b.md",
        *(f"iCloud/Notes/{name}.md" for name in ("Source", "Twin", "Twin 2")),
    }
    exported = open_apple(apple=False, vault=tmp_path / "out")
    assert [note.title for note in exported.note_links("iCloud/Notes/Source.md").unwrap().notes] == ["a - b"]


def test_export_by_scripting_is_confined(mac, tmp_path):
    mac.add_note("Outside")
    mac.add_note("Inside", "text", folder=mac.add_folder("Work"))
    done = run_cli("--folder", "Work", "apple", "export", tmp_path / "out")
    assert snapshot(tmp_path / "out") == {"Work/Inside.md": b"# Inside\ntext\n"}
    assert ("Outside" in done.stdout, "Read by scripting" in done.stdout) == (False, True)


def test_doctor_checks_both_permissions_and_tries_every_operation(mac):
    def doctor(*options):
        done = run_cli("doctor", "--apple", "--json", *options)
        result = json.loads(done.stdout)["result"]
        return done.returncode, [(finding["level"], finding["where"]) for finding in result["findings"]], result

    status, findings, result = doctor("--try-operations")
    assert (status, findings, result["checks"][-1]) == (0, [("notice", "Full Disk Access")], "apple-tidy-up")
    assert [note["folder"] for note in mac.state["notes"]] == [mac.icloud["trash"]]
    mac.save_database()
    mac.fault("make note", ignore=True)
    assert doctor("--try-operations")[:2] == (1, [("problem", "Notegate check")])
    mac.fault(".", error=-1743)
    assert doctor()[:2] == (1, [("problem", "Automation")])


@pytest.mark.parametrize("mistake", ["notes.tags()", "notes.byId('x').plaintext = 'y'", "folders.whose({})"])
def test_the_model_rejects_what_the_dictionary_lacks(mac, mistake):
    source = f"function run() {{ Application('Notes').{mistake}; }}"
    done = subprocess.run([mac.programs / "osascript", "-l", "JavaScript", "-e", source], capture_output=True)
    assert done.returncode == 1


def test_without_the_database_an_answer_about_tags_says_that_they_are_unknown(gate, mac):
    mac.add_note("Plan")

    def warnings():
        answers = gate.list_notes(tag="a"), gate.list_tags(), gate.search("plan", tag="a"), gate.query(of="tasks")
        return ["Full Disk Access" in answer.unwrap().get("warning", "") for answer in answers]

    assert all(warnings()) and "warning" not in gate.query().unwrap()
    mac.save_database()
    assert not any(warnings())
