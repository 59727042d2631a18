import os
import shutil
import sys
import unicodedata
from types import SimpleNamespace

import pytest

from notegate import Notegate
from notegate._stores.vault import scan
from store_contract import NoteStoreContract
from support import APPROVE_ALL, every_row, run_cli, snapshot, write_files

# Enough notes for a handle to rely on file events instead of listing the vault.
MANY = {f"Filler/{number}.md": f"filler {number}" for number in range(220)}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's freedom in file names")


class TestVault(NoteStoreContract):
    default_folder = "/"

    @pytest.fixture
    def gate(self, open_gate):
        return open_gate(policy=APPROVE_ALL)


def paths(rows):
    return sorted(row.path for row in rows)


@pytest.mark.parametrize("name", ["hub", "kepano"])
def test_every_note_of_a_real_vault_reads_back_exactly(real_vault, name):
    root = real_vault(name)
    before, times = snapshot(root), {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    expected = {path: data for path, data in before.items() if path.endswith(".md") and "/." not in f"/{path}"}
    with Notegate.open(vault=root) as gate:
        notes = every_row(gate.list_notes, "notes", limit=1000)
        assert len({note.id for note in notes}) == len(notes)
        steps = [{"op": "read_note", "args": {"id": note.id}} for note in notes]
        batches = (gate.batch(steps[start : start + 1000]).unwrap() for start in range(0, len(steps), 1000))
        bodies = {read["path"]: read["body"].encode() for batch in batches for read in batch.results}
        masked = {path for path, data in expected.items() if bodies.get(path) != data}
        assert len(masked) <= 0.002 * len(expected) and all(b"((masked-" in bodies[path] for path in masked)
        assert gate.search("obsidian").unwrap().hits
        assert gate.list_tags().unwrap().tags
        assert gate.note_links(notes[0].id).ok
    assert snapshot(root) == before
    assert {path: path.stat().st_mtime_ns for path in root.rglob("*")} == times


@pytest.mark.parametrize("title", ["a/b", "a:b", "..", "../../up", ".hidden", "x" * 300, "東" * 300, "CON", "a\\b?"])
def test_any_title_gets_a_portable_name_inside_its_folder(open_gate, vault, title):
    gate = open_gate()
    notes = [gate.create_note(title, body, "Inbox").unwrap() for body in ("one", "two")]
    assert snapshot(vault) == {notes[0].path: b"one", notes[1].path: b"two"}
    for note in notes:
        folder, name = note.path.split("/")
        assert folder == "Inbox" and name[0] != "." and name != "CON.md" and len(name.encode()) <= 255
        assert not set(name) & set('\\:*?"<>|')


@linux_only
def test_similar_names_stay_distinct_and_either_unicode_form_finds_a_note(open_gate):
    composed, decomposed = (unicodedata.normalize(form, "é") for form in ("NFC", "NFD"))
    files = {"my file.md": "1", "my-file.md": "2", f"{composed}.md": "3", f"{decomposed}.md": "4"}
    gate = open_gate({**files, f"caf{decomposed}.md": "5"})
    assert {path: gate.read_note(path).unwrap().body for path in files} == files
    assert gate.read_note(f"caf{composed}.md").unwrap().body == "5"
    assert len(gate.search(f"caf{composed}").unwrap().hits) == 1


@pytest.mark.parametrize(
    ("modified", "changed", "is_settled"),
    [(5, 99.5, True), (5, 99.99, False), (99, 5.5, False), (5.5, 99, False), (99.5, 99.5, True), (500, 99.99, False)],
)
def test_a_file_is_read_again_if_either_of_its_times_is_in_this_tick(vault, monkeypatch, modified, changed, is_settled):
    monkeypatch.setattr(scan, "time", SimpleNamespace(time=lambda: 100))
    monkeypatch.setattr(scan, "signature", lambda *_: 1)
    status = SimpleNamespace(st_mtime_ns=int(modified * 10**9), st_ctime_ns=int(changed * 10**9))
    assert (scan.settled_signature(status, vault) != scan.UNSETTLED) == is_settled


@pytest.mark.parametrize("others", [{}, MANY], ids=["listed", "watched"])
def test_outside_changes_show_at_once_and_ids_survive(open_gate, vault, others):
    gate = open_gate({"a.md": "wombat\nline two\nline three\n", "b.md": "bilby", **others})
    for _ in range(2):
        note_id = gate.search("wombat").unwrap().hits[0].id
    stamp = (vault / "a.md").stat().st_mtime_ns
    (vault / "a.md").write_bytes(b"numbat\nline two\nline three\n")
    os.utime(vault / "a.md", ns=(stamp, stamp))  # the same size and time
    assert gate.search("wombat").unwrap().hits == []
    assert [hit.id for hit in gate.search("numbat").unwrap().hits] == [note_id]
    (vault / "New").mkdir()
    (vault / "a.md").rename(vault / "New/renamed.md")
    assert gate.read_note(note_id).unwrap().path == "New/renamed.md"
    write_files(vault, {"New/c.md": "quoll"})
    (vault / "b.md").unlink()
    assert paths(gate.search("quoll bilby numbat").unwrap().hits) == ["New/c.md", "New/renamed.md"]
    assert gate.read_note("b.md").code == "not_found"


def test_an_id_survives_a_rename_and_an_edit_while_nothing_runs(vault):
    write_files(vault, {"a.md": "one\ntwo\nthree\nfour\n"})
    with Notegate.open(vault=vault) as gate:
        note_id = gate.read_note("a.md").unwrap().id
    (vault / "a.md").rename(vault / "b.md")
    with open(vault / "b.md", "a") as file:
        file.write("five\n")
    with Notegate.open(vault=vault) as gate:
        assert gate.read_note(note_id).unwrap().path == "b.md"


def test_a_copy_gets_its_own_id(open_gate, vault):
    gate = open_gate({"z.md": "---\nid: 42\n---\ntext"})
    original = gate.read_note("z.md").unwrap().id
    shutil.copy2(vault / "z.md", vault / "a.md")
    assert gate.read_note("z.md").unwrap().id == original != gate.read_note("a.md").unwrap().id
    assert "same `id`" in run_cli("--vault", vault, "doctor").stdout


@pytest.mark.parametrize("how", ["unmounted", "emptied"])
def test_ids_and_history_survive_the_vaults_absence(open_gate, vault, tmp_path, how):
    gate = open_gate({"a.md": "alpha", "Work/b.md": "beta", "empty.md": "", **MANY})
    change = gate.append_to_note("a.md", "more").unwrap()
    before = gate.list_notes(limit=1000).unwrap()
    shutil.copytree(vault, tmp_path / "away")
    for child in vault.iterdir():
        shutil.rmtree(child) if child.is_dir() else child.unlink()
    if how == "emptied":
        assert gate.list_notes().unwrap().notes == gate.search("alpha").unwrap().hits == []
    else:
        vault.rmdir()
        assert gate.list_notes().code == gate.create_note("x", "y").code == "unavailable"
        assert not vault.exists() and not gate.status().unwrap().writable
    shutil.copytree(tmp_path / "away", vault, dirs_exist_ok=True)
    assert gate.list_notes(limit=1000).unwrap() == before
    gate.undo(change.change_id).unwrap()
    assert (vault / "a.md").read_bytes() == b"alpha"


@linux_only
def test_damaged_notes_spoil_nothing_and_doctor_names_each(open_gate, vault):
    files = {
        "yaml.md": "---\na: [1\n---\nkoala",
        "latin.md": b"caf\xe9 koala",
        os.fsdecode(b"name\xff.md"): "koala",
        "empty.md": "",
        "huge.md": "lorem ipsum dolor\n" * 1_200_000 + "koala",
        "good.md": "koala [[nowhere]]",
    }
    gate = open_gate(files)
    before = snapshot(vault)
    assert paths(gate.search("koala").unwrap().hits) == ["good.md", "huge.md", "latin.md", "yaml.md"]
    assert gate.read_note("empty.md").unwrap().body == ""
    assert "UTF-8" in gate.read_note("latin.md").unwrap().warning
    assert gate.append_to_note("latin.md", "é").code == gate.set_properties("yaml.md", {"b": 1}).code == "unsupported"
    assert snapshot(vault) == before
    doctor = run_cli("--vault", vault, "doctor")
    assert doctor.returncode == 1
    for name in ("yaml.md", "latin.md", "name\\xff.md", "empty.md", "huge.md", "nowhere"):
        assert name in doctor.stdout


def test_sections_by_heading_path_and_block(open_gate):
    text = "# A\nintro\n## B\none\n```\n## C\n```\n# D\n## B\ntwo ^key\n\n## C\nreal\n"
    gate = open_gate({"n.md": text})

    def section(name):
        return gate.read_note("n.md", section=name).unwrap().body

    assert section("A/B") == "## B\none\n```\n## C\n```\n"
    assert section("c") == "## C\nreal\n"
    assert section("^key") == "two ^key\n"
    ambiguous = gate.read_note("n.md", section="B")
    assert ambiguous.code == "bad_argument" and "A/B, D/B" in ambiguous.message
    assert gate.read_note("n.md", section="E").code == "not_found"


def test_tags_nest_and_code_holds_none(open_gate):
    gate = open_gate(
        {
            "a.md": "---\ntags: [Project/Alpha]\nstatus: done\nyear: 2024\n---\n#idea #2024 `#code` a#b",
            "b.md": "---\ntags: project, other\n---\n```\n#fenced [[a]]\n```\nAn\xa0#Idea.",
        }
    )
    counts = {tag.name.lower(): tag.note_count for tag in gate.list_tags().unwrap().tags}
    assert counts == {"project": 2, "project/alpha": 1, "idea": 2, "other": 1}
    assert paths(gate.list_notes(tag="#project").unwrap().notes) == ["a.md", "b.md"]
    assert paths(gate.list_notes(tag="project/alpha").unwrap().notes) == ["a.md"]
    assert paths(gate.list_notes(properties={"Status": "done", "year": "2024"}).unwrap().notes) == ["a.md"]
    assert gate.note_links("a.md").unwrap().notes == []


def test_links_resolve_as_in_obsidian(open_gate):
    start = "---\nup: '[[Top]]'\n---\n[[plan#H|x]] ![[Deep#^b]] [y](../My%20Dir/Far.md) [[Gone]] ![[p.png]] [[nick]]"
    files = dict.fromkeys(["Work/Plan.md", "Old/Plan.md", "A/B/Deep.md", "Top.md", "p.png", "Second.md"], "")
    files |= {"Work/Start.md": start, "My Dir/Far.md": "---\naliases: [nick]\n---\n[[Second]] [[Start]]"}
    gate = open_gate(files)
    links = gate.note_links("Work/Start.md").unwrap()
    directions = {note.path: note.direction for note in links.notes}
    assert directions == {"Work/Plan.md": "out", "A/B/Deep.md": "out", "Top.md": "out", "My Dir/Far.md": "both"}
    assert links.unresolved == ["Deep#^b", "Gone", "nick", "plan#H"]
    assert paths(gate.note_links("Work/Start.md", direction="in").unwrap().notes) == ["My Dir/Far.md"]
    assert [note.path for note in gate.note_links("Work/Start.md", hops=2).unwrap().notes if note.hops == 2] == [
        "Second.md"
    ]


def test_paging_neither_skips_nor_repeats_while_notes_come_and_go(open_gate, vault):
    gate = open_gate({f"{letter}.md": "" for letter in "abcde"})
    first = gate.list_notes(limit=2).unwrap()
    (vault / "a.md").unlink()
    rest = gate.list_notes(cursor=first.next_cursor).unwrap()
    assert [note.title for note in first.notes + rest.notes] == list("abcde")
    assert gate.list_notes(cursor="nonsense").code == gate.list_notes(limit=1001).code == "bad_argument"


def test_dot_folders_do_not_exist(open_gate, vault):
    gate = open_gate({".obsidian/x.md": "secret", "a.md": ""})
    assert gate.read_note(".obsidian/x.md").code == gate.read_note("../vault/a.md").code == "not_found"
    assert gate.create_note("x", "y", ".obsidian").code == gate.create_note("x", "y", "../out").code == "bad_argument"
    assert [folder.path for folder in gate.list_folders().unwrap().folders] == ["/"]
