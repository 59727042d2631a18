"""Privacy follows a note or folder, whatever the owner's other programs do with it."""

import json
import shutil

import pytest

from notegate import Notegate
from support import APPROVE_ALL, every_row, rule, run_cli, write_files
from support.disks import made_link
from support.terminal import at_terminal

NOTES = {
    ".aiignore": "Private/\n/Work/HR/\nDiary.md\n",
    "Private/a.md": "secret a\n",
    "Private/Deep/b.md": "secret b\n",
    "Private/scan.pdf": "secret scan",
    "Work/HR/pay.md": "secret pay\n",
    "Work/plan.md": "open plan\n",
    "Diary.md": "secret diary\n",
}
MANY = {f"Many/{number}.md": f"open {number}" for number in range(210)}  # enough for a watcher


def seen(gate):
    """The paths of all notes that an agent can list, those in the trash too."""
    lists = (every_row(gate.list_notes, "notes", folder=folder, limit=1000) for folder in (None, "Recently Deleted"))
    return sorted(note.path for notes in lists for note in notes if not note.path.startswith("Many/"))


def move(vault, source, target):
    (vault / target).parent.mkdir(parents=True, exist_ok=True)
    (vault / source).replace(vault / target)


def private(vault, *arguments):
    return json.loads(run_cli("--vault", vault, "private", *arguments, "--json").stdout)


@pytest.fixture
def gate(open_gate):
    gate = open_gate(NOTES, policy=APPROVE_ALL)
    assert seen(gate) == ["Work/plan.md"]
    return gate


@pytest.mark.parametrize("how", ["renamed", "copied", "copied, then deleted", "away for a call", "made again"])
def test_a_private_folder_stays_hidden_under_another_name(gate, vault, tmp_path, open_gate, how):
    if how.startswith("copied"):
        shutil.copytree(vault / "Private", vault / "Personal")
        if "deleted" in how:
            shutil.rmtree(vault / "Private")
    else:
        move(vault, "Private", tmp_path / "away")
        if how == "away for a call":
            seen(gate)
        move(vault, tmp_path / "away", "Personal")
        if how == "made again":
            write_files(vault, {"Private/today.md": "secret today"})
    assert seen(gate) == ["Work/plan.md"]
    write_files(vault, {"Personal/new.md": "secret new", ".aiignore": "/Work/HR/\nDiary.md\n/Private/*"})
    assert seen(gate) == seen(open_gate()) == ["Work/plan.md"]
    assert "Personal" not in str(gate.list_folders().unwrap())
    assert gate.create_note("n", "x", "Personal").code == "rejected"


def test_the_owner_is_told_and_only_the_owner_can_release(gate, vault):
    move(vault, "Work", "Job")
    assert seen(gate) == ["Job/plan.md"]
    told = run_cli("--vault", vault, "doctor").stdout
    assert "Job/HR: It stays hidden, because it was private as Work/HR" in told and "means `/Job/HR/`" in told
    assert "HR" not in run_cli("--vault", vault, "--folder", "Job", "doctor").stdout
    assert private(vault, "--folder", "Job")["error"]["code"] == "rejected"
    assert private(vault, "release", "Job/HR", "--yes")["error"]["code"] == "rejected"
    at_terminal("--vault", vault, "private", "release", "Job/HR", "--yes", answers=["n"])
    assert seen(gate) == ["Job/plan.md"]
    at_terminal("--vault", vault, "private", "release", "job/hr", answers=["y"])
    assert seen(gate) == ["Job/HR/pay.md", "Job/plan.md"]
    added = private(vault, "add", "Job/plan")["result"]
    assert [(note["path"], note["why"]) for note in added["becameVisible"]] == [("Job/HR/pay.md", "you released it")]
    assert {thing["path"]: thing["notes"] for thing in added["hidden"]} == {
        "Diary.md": 1,
        "Job/plan.md": 1,
        "Private": 2,
    }
    assert seen(gate) == ["Job/HR/pay.md"]
    assert private(vault, "dismiss")["result"]["becameVisible"] == []
    move(vault, "Job/HR", "Job/People")
    assert seen(gate) == ["Job/People/pay.md"]


def test_a_private_attachment_is_followed_like_a_note(gate, vault):
    write_files(vault, {"Private/one.txt": "secret one", "Private/two.txt": "secret 2"})
    write_files(vault, {"Private/my.base": "views: []\n"})
    seen(gate)
    shutil.copy(vault / "Private/one.txt", vault / "Work/copy.txt")
    move(vault, "Private/two.txt", "Work/two.txt")
    write_files(vault, {"Work/new.txt": "open, new."})
    readable = [name for name in ("copy", "two", "new") if gate.call("read_file", {"path": f"Work/{name}.txt"}).ok]
    assert readable == ["two", "new"]
    guess = {"path": "Work/guess.base", "text": "views: []\n"}  # it must not learn that it guessed right
    assert gate.call("write_file", guess).ok
    assert gate.call("read_file", {"path": guess["path"]}).ok


def test_another_extension_gives_no_private_text_away(gate, vault):
    write_files(vault, {"Marked.md": "---\nai: false\n---\nsecret mark", "Private/list.txt": "secret list"})
    seen(gate)
    copies = {"Diary.md~": "older words", "Marked.md.orig": "older too", "a.txt": "secret a\nmore"}
    write_files(vault, {**copies, "list.md": "secret list"})
    shutil.copy(vault / "Marked.md", vault / "m.txt")
    assert {gate.call("read_file", {"path": path}).code for path in [*copies, "m.txt"]} == {"not_found"}
    assert seen(gate) == ["Work/plan.md"]


def test_a_folder_that_is_private_in_part_keeps_its_visible_notes(open_gate, vault):
    gate = open_gate({".aiignore": "/Work/*.md", "Work/a.md": "secret", "Work/Sub/b.md": "open"})
    seen(gate)
    move(vault, "Work", "Job")
    assert seen(gate) == ["Job/Sub/b.md"]


def test_deleting_a_line_removing_the_mark_or_moving_one_note_out_shares_and_is_reported(gate, vault):
    write_files(vault, {"Marked.md": "---\nai: false\n---\nmine"})
    move(vault, "Work", "Job")
    seen(gate)
    write_files(vault, {".aiignore": "Private/\nDiary.md\nJob/HR"})  # now a line hides it, so it needs no release
    seen(gate)
    write_files(vault, {".aiignore": "Private/\nDiary.md", "Marked.md": "mine"})
    move(vault, "Private/a.md", "Shared/a.md")
    assert seen(gate) == ["Job/HR/pay.md", "Job/plan.md", "Marked.md", "Shared/a.md"]
    told = run_cli("--vault", vault, "doctor").stdout
    for words in ("hides it any more): Job/HR/pay.md", "`ai: false`): Marked.md", "private folder): Shared/a.md"):
        assert words in told


def test_ordinary_work_beside_private_notes_hides_nothing(gate, vault):
    template = "# Day\n## Tasks\n## Notes\n## Mood\n"
    for files in ({"Template.md": template}, {"Private/day.md": template + "secret"}):
        write_files(vault, files)
        seen(gate)
    shutil.rmtree(vault / "Private/Deep")
    write_files(vault, {"New/day.md": template + "open", "Diary of a conflict.md": "open"})
    move(vault, "Work/plan.md", ".trash/plan.md")
    guess = gate.create_note("Guess", "secret a\n", "/").unwrap()  # or it could test what private notes say
    assert seen(gate) == [".trash/plan.md", "Diary of a conflict.md", guess.path, "New/day.md", "Template.md"]


@pytest.mark.parametrize("first_look", [True, False])
def test_conflict_copies_are_hidden_too(open_gate, vault, first_look):
    gate = open_gate({**NOTES, "Marked.md": "---\nai: false\n---\n"})
    names = [
        "Diary.sync-conflict-20260316-101500-ABCDEFG.md",
        "Diary (conflicted copy 2026-03-16).md",
        "Diary (Kim's conflicted copy 2026-03-16).md",
        "Diary (In Konflikt stehende Kopie von Kim 2026-03-16).md",
        "Diary_Kim-PC_Mar-16-1015-2026_Conflict.md",
        "Marked (Conflicted copy iPhone 202603161015).md",
        "Diary (# Name clash 2026-03-16 k3j2 #).md",
        "Diary.conflict.md",
        "Private (Selective Sync Conflict)/c.md",
    ]
    if not first_look:
        seen(gate)
        names += ["Diary 2.md", "Diary (1).md", "Diary-DESKTOP-4F2K.md", "Diary-Kims-iMac.md", "Diary - Copy (2).md"]
    write_files(vault, {name: f"other words {n}" for n, name in enumerate([*names, "Work/plan (conflict 1).md"])})
    assert seen(gate) == ["Work/plan (conflict 1).md", "Work/plan.md"]


def test_the_trash_gives_no_private_note_away(gate, vault):
    write_files(vault, {"Untitled.md": "open", "Private/Untitled.md": "secret untitled"})
    seen(gate)
    move(vault, "Untitled.md", ".trash/Untitled.md")
    assert seen(gate) == [".trash/Untitled.md", "Work/plan.md"]
    (vault / ".trash/Untitled.md").unlink()
    seen(gate)
    write_files(vault, {"Private/Untitled.md": "secret, rewritten"})
    move(vault, "Private/Untitled.md", ".trash/Untitled.md")
    move(vault, "Work/plan.md", "Private/plan.md")
    write_files(vault, {"Private/plan.md": "open plan\nsecret\n"})
    move(vault, "Private/plan.md", ".trash/plan.md")
    move(vault, "Private/a.md", ".trash/a.md")
    assert seen(gate) == []
    move(vault, "Private", "Personal")
    write_files(vault, {".aiignore": "Personal/\n/Work/HR/\nDiary.md\n"})
    assert seen(gate) == []
    assert gate.restore_note(".trash/Untitled.md").code == "not_found"


@pytest.mark.parametrize(
    "limit", [{"folder": "Work"}, {"policy": {"*": [rule("reject", folder="Home"), rule("approve")]}}]
)
def test_the_trash_gives_nothing_away_from_a_folder_that_only_the_caller_may_not_see(open_gate, vault, limit):
    owner = open_gate({f"Work/{name}.md": f"{name} 1\n{name} 2\n" for name in "abc"}, policy=APPROVE_ALL)
    gate = owner.restrict(**limit)
    assert len(seen(gate)) == 3
    move(vault, "Work/a.md", "Home/a.md")
    write_files(vault, {"Home/a.md": "a 1\na 2\nsecret"})
    for source, name in {"Home/a.md": "a.md", "Work/b.md": "secret name.md", "Work/c.md": "c.md"}.items():
        move(vault, source, f".trash/{name}")
    assert seen(gate) == seen(open_gate().restrict(**limit)) == [".trash/c.md"]
    assert gate.restore_note(".trash/a.md").code == "not_found"
    restored = owner.restore_note(".trash/a.md").unwrap()
    assert restored.path == "Work/a.md"
    move(vault, restored.path, ".trash/a.md")
    assert seen(gate) == [".trash/a.md", ".trash/c.md"]


@pytest.mark.parametrize("how", ["at once", "into a waiting folder", "slowly", "slowly, and tidied later"])
def test_a_folder_that_is_moved_note_by_note_ends_up_hidden(gate, vault, how):
    write_files(vault, {"Private/c.md": "secret c"})
    if "waiting" in how:
        (vault / "Personal/Deep").mkdir(parents=True)
    seen(gate)
    for name in ("a.md", "Deep/b.md"):
        move(vault, f"Private/{name}", f"Personal/{name}")
        assert "slowly" not in how or f"Personal/{name}" in seen(gate)  # one note out is shared
    assert "slowly" in how or seen(gate) == ["Work/plan.md"]
    move(vault, "Private/c.md", "Personal/c.md")
    if "later" in how:
        seen(gate)
    shutil.rmtree(vault / "Private")
    seen(gate)
    write_files(vault, {"Personal/new.md": "secret new"})
    assert seen(gate) == ["Work/plan.md"]


def test_notes_that_were_shared_stay_shared_when_their_old_folder_is_renamed(gate, vault):
    write_files(vault, {"Private/c.md": "secret c"})
    for name in ("a.md", "c.md"):
        seen(gate)
        move(vault, f"Private/{name}", f"Shared/{name}")
    seen(gate)
    move(vault, "Private", "Personal")
    assert seen(gate) == ["Shared/a.md", "Shared/c.md", "Work/plan.md"]


@pytest.mark.parametrize("name", [".aiignore 2", ".sync-conflict-20260316-101500-ABCDEFG.aiignore"])
def test_a_conflict_copy_stands_in_for_a_missing_ignore_file(gate, vault, name):
    move(vault, ".aiignore", name)
    assert seen(gate) == ["Work/plan.md"]
    assert "for as long as .aiignore is missing" in run_cli("--vault", vault, "doctor").stdout
    private(vault, "add", "Work/plan.md")
    assert seen(gate) == []


def test_a_placeholder_hides_for_as_long_as_it_stands(gate, vault):
    move(vault, ".aiignore", "..aiignore.icloud")
    assert seen(gate) == []
    move(vault, "Private", "Personal")
    move(vault, "Work/plan.md", "plan.md")
    assert seen(gate) == []
    move(vault, "..aiignore.icloud", ".aiignore")
    assert seen(gate) == ["plan.md"]


@pytest.mark.parametrize(("folder", "paths"), [("Private", []), ("Private/Deep", []), ("Work", ["plan.md"])])
def test_the_ignore_file_above_a_vault_counts(open_gate, vault, folder, paths):
    write_files(vault, NOTES)
    with Notegate.open(vault=vault / folder) as gate:
        assert seen(gate) == paths


@pytest.mark.parametrize("how", ["replaced", "replaced without dot files", "linked"])
def test_a_watched_vault_obeys_a_new_line_at_once(open_gate, vault, tmp_path, how):
    write_files(vault, {**NOTES, **MANY})
    if how == "linked":
        move(vault, ".aiignore", tmp_path / "rules")
        if not made_link(vault / ".aiignore", tmp_path / "rules"):
            pytest.skip("no symbolic links can be made here")
    gate = open_gate()
    assert seen(gate) == seen(gate) == ["Work/plan.md"]
    if how != "linked":
        try:
            vault.rename(tmp_path / "old")
        except PermissionError:
            pytest.skip("Windows renames no folder that is watched")
        shutil.copytree(tmp_path / "old", vault, ignore=shutil.ignore_patterns(".*") if "dot" in how else None)
    assert seen(gate) == ["Work/plan.md"]
    with (vault / ".aiignore").open("a") as file:
        file.write("plan.md\n")
    assert seen(gate) == []


def test_a_marked_note_stays_hidden_while_an_editor_saves_it(open_gate, vault):
    gate = open_gate({"Affair.md": "---\nai: false\n---\nsecret"})
    for text in ("---\nai: false\n---\nsecret", "", None, "", "---\nai: false\n---\nsecret!"):
        (vault / "Affair.md").unlink() if text is None else write_files(vault, {"Affair.md": text})
        assert seen(gate) == []


def test_a_moved_vault_names_the_command_that_keeps_its_profiles(gate, vault, tmp_path, policy_file):
    run_cli("--vault", vault, "profile", "set", "default", "--policy", policy_file({"*": [rule("reject")]}))
    gate.close()
    vault.rename(moved := tmp_path / "Notes")
    refused = run_cli("--vault", moved, "cat", "Work/plan.md")
    assert refused.returncode == 1 and f'config vault "{moved.resolve()}"' in refused.stderr
    assert run_cli("config", "vault", moved).returncode == 0
    assert run_cli("--vault", moved, "cat", "Work/plan.md").stderr.startswith("rejected")
    write_files(tmp_path, {"Other/n.md": "another vault"})
    assert run_cli("--vault", tmp_path / "Other", "cat", "n.md").returncode == 0


@pytest.mark.parametrize("how", ["another folder", "emptied"])
def test_an_empty_folder_in_the_vaults_place_takes_no_write(gate, vault, tmp_path, how):
    shutil.copytree(vault, tmp_path / "drive")
    if how == "emptied":
        for child in vault.iterdir():
            shutil.rmtree(child) if child.is_dir() else child.unlink()
    else:
        vault.rename(tmp_path / "old")
        vault.mkdir()
    assert gate.create_note("n", "x").code == gate.append_to_note("Work/plan.md", "x").code == "unavailable"
    assert not any(vault.iterdir()) and not gate.status().unwrap().writable
    shutil.copytree(tmp_path / "drive", vault, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    assert seen(gate) == ["Work/plan.md"]  # although `.aiignore` has not come back yet
    assert gate.append_to_note("Work/plan.md", "x").ok


def test_a_vault_whose_last_note_was_deleted_takes_a_new_one(open_gate, vault):
    gate = open_gate()
    (vault / gate.create_note("First", "x", "/").unwrap().path).unlink()
    assert gate.create_note("Second", "x", "/").ok


@pytest.mark.parametrize("left_out", ["nothing", ".aiignore"])
def test_a_copy_of_the_vault_hides_what_the_original_does(gate, vault, tmp_path, left_out):
    assert seen(gate) == ["Work/plan.md"]
    (vault / "Private").rename(vault / "Renamed")
    assert seen(gate) == ["Work/plan.md"]
    shutil.copytree(vault, tmp_path / "Copy", ignore=shutil.ignore_patterns(left_out))
    with Notegate.open(vault=tmp_path / "Copy") as copy:
        assert seen(copy) == ["Work/plan.md"] and copy.read_file("Renamed/scan.pdf").code == "not_found"
        assert copy.append_to_note("Work/plan.md", "more").ok
    assert (vault / "Work/plan.md").read_text() == "open plan\n"


def test_a_file_that_only_a_private_note_shows_in_html_or_by_a_faulty_link_is_private(open_gate):
    files = {"a b.txt": "one", "P&L.txt": "two", "open.txt": "three"}
    gate = open_gate({"n.md": '---\nai: false\n---\n<iframe src="a%20b.txt"></iframe>\n\n![](P%26L.txt)', **files})
    assert [name for name in files if gate.read_file(name).ok] == ["open.txt"]
