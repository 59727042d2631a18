"""The index parses each revision once, and keeps nothing of what is hidden or deleted."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
import tantivy

from notegate._stores.vault import parsing, store
from support import APPROVE_ALL, run_cli, wait_for, write_files

NOTES = {f"Note {n}.md": f"---\nrank: {n}\n---\nplain words #tag [[Note {n + 1}]]\n- [ ] task\n" for n in range(12)}
CANVAS = '{"nodes": [{"id": "1", "type": "text", "text": "zanzibar", "x": 0, "y": 0, "width": 9, "height": 9}]}'


def is_kept(home, word):
    (folder,) = home.glob("projects/*/index")
    (keywords,) = folder.glob("keyword-*")
    in_terms = tantivy.Index.open(str(keywords)).searcher().doc_freq("body", word)  # it counts deleted documents too
    return bool(in_terms), any(word.encode() in file.read_bytes() for file in folder.glob("*.db*"))


@pytest.mark.parametrize("how", ["mark", "ignore", "delete", "remove"])
def test_the_words_of_a_note_leave_the_files_with_it(open_gate, vault, home, how):
    gate = open_gate({**NOTES, "Diary.md": "zanzibar #quixot\n"}, policy=APPROVE_ALL)
    assert gate.search("zanzibar").unwrap().hits and is_kept(home, "zanzibar") == (True, True)
    gate.edit_note("Diary.md", old="zanzibar", new="timbuktu").unwrap()
    assert gate.search("timbuktu").unwrap().hits
    {
        "mark": lambda: write_files(vault, {"Diary.md": "---\nai: false\n---\ntimbuktu #quixot\n"}),
        "ignore": lambda: write_files(vault, {".aiignore": "Diary.md\n"}),
        "delete": lambda: gate.delete_note("Diary.md").unwrap(),
        "remove": lambda: (vault / "Diary.md").unlink(),
    }[how]()
    assert len(gate.search("plain", limit=50).unwrap().hits) == len(NOTES)
    gate.note_links("Note 1.md").unwrap()  # which parses hidden notes too
    assert {is_kept(home, word) for word in ("zanzibar", "timbuktu", "quixot")} == {(False, False)}


def test_the_words_of_the_only_canvas_leave_although_it_was_hidden_between_two_runs(open_gate, vault, home):
    gate = open_gate({**NOTES, "Map.canvas": CANVAS})
    assert gate.search("zanzibar").unwrap().hits and is_kept(home, "zanzibar") == (True, True)
    gate.close()
    write_files(vault, {".aiignore": "Map.canvas\n"})
    assert open_gate().search("plain").unwrap().hits and is_kept(home, "zanzibar") == (False, False)


def test_indexing_removes_a_hidden_canvas_too(open_gate, vault, home):
    with open_gate({**NOTES, "Map.canvas": CANVAS}) as gate:
        assert gate.search("zanzibar").unwrap().hits
    write_files(vault, {".aiignore": "Map.canvas\n"})
    assert run_cli("--vault", vault, "index").returncode == 0 and is_kept(home, "zanzibar") == (False, False)


def test_the_index_of_the_former_language_goes(open_gate, vault, home):
    gate = open_gate({**NOTES, "Diary.md": "zanzibar"})
    assert gate.search("zanzibar").unwrap().hits
    assert run_cli("--vault", vault, "config", "language", "german").returncode == 0
    (vault / "Diary.md").unlink()
    assert gate.search("plain").unwrap().hits and is_kept(home, "zanzibar") == (False, False)


@pytest.mark.parametrize("text", ["---\nai: false\n---\nzanzibar", "plain <private>zanzibar</private>"])
def test_words_leave_although_another_process_was_writing_just_then(open_gate, vault, home, text):
    gate = open_gate({**NOTES, "Diary.md": "zanzibar"})
    assert gate.search("zanzibar").unwrap().hits
    with closing(sqlite3.connect(next(home.glob("projects/*/index/parses-*.db")))) as other:
        other.execute("BEGIN IMMEDIATE")
        write_files(vault, {"Diary.md": text})
        assert not gate.search("zanzibar").unwrap().hits
    wait_for(lambda: gate.search("plain").unwrap().hits and is_kept(home, "zanzibar") == (False, False), 5)


def test_a_draft_is_found_by_its_author_alone_and_is_never_written_down(open_gate, vault, home):
    other = open_gate(NOTES)
    assert run_cli("--vault", vault, "profile", "set", "bot", "--preset", "review").returncode == 0
    bot = open_gate(profile="bot")
    assert other.search("plain").unwrap().hits
    bot.append_to_note("Note 1.md", "zanzibar").unwrap()
    bot.write_file("Map.canvas", CANVAS).unwrap()
    bot.add_source_ref(title="zanzibar").unwrap()
    assert len(bot.search("zanzibar").unwrap().hits) == 3 and is_kept(home, "zanzibar") == (False, False)
    assert not other.search("zanzibar").unwrap().hits


def test_helper_processes_end_if_nobody_asks_for_their_work(open_gate, monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(parsing, "_WORTH_HELPERS", 2)
    monkeypatch.setattr(parsing, "_UNASKED_SECONDS", 0)
    gate = open_gate(NOTES)
    assert gate.list_folders().ok and len(started) == 2
    wait_for(lambda: all(helper.returncode is not None for helper in started), 5)
    assert len(gate.search("plain", limit=50).unwrap().hits) == len(NOTES)


def test_each_revision_is_parsed_once(open_gate, monkeypatch):
    parsed, parse = [], store.parsed_note
    monkeypatch.setattr(store, "parsed_note", lambda title, *rest: parsed.append(title) or parse(title, *rest))

    def ask_everything(gate):
        assert gate.list_tags().unwrap().tags and gate.search("plain").unwrap().hits[0].snippet
        assert gate.query(of="tasks").unwrap().total == gate.query(of="links").unwrap().total == len(NOTES)
        assert gate.note_links("Note 3.md").unwrap().notes and gate.search("words", mode="literal").unwrap().hits

    ask_everything(open_gate(NOTES))
    ask_everything(again := open_gate())  # as another process would
    assert len(parsed) == len(NOTES)
    again.append_to_note("Note 3.md", "more").unwrap()
    ask_everything(again)
    assert parsed[len(NOTES) :] == ["Note 3"]


def test_facts_are_the_same_when_helper_processes_parse_the_notes(open_gate, vault, tmp_path, monkeypatch):
    notes = {
        **NOTES,
        "Odd.md": "\ufeff---\ntags: [é]\nn: 007\n---\r\n# Ünï\r\n"
        "%% [[Note 1]] %%\r\n- [/] a [b](Note%202.md) due:: 2026-01-02 `[[x]]`",
        "Masked.md": "<private>[[Note 1]]</private> [@key] ![[Note 3#Top|label]]",
        "Latin.md": b"caf\xe9 [[Note 4]]",
        "Hidden.md": "---\nai: false\n---\nplain [[Note 1]]",  # parsed before anyone knew, and passed over
        "Deep/Er.md": "plain [[Odd]]",
    }

    def answers(gate):
        assert gate.search("plain").unwrap().hits
        links = gate.query(of="links", select=["file.path", "link.target", "link.line", "link.resolved"])
        tasks = gate.query(of="tasks", select=["task.text", "task.line", "task.section"])
        return links.unwrap(), tasks.unwrap(), gate.query(select=["file.tags", "n", "rank", "file.size"]).unwrap()

    expected = answers(open_gate(notes))
    monkeypatch.setattr(parsing, "_WORTH_HELPERS", 2)
    for _ in range(2):  # the second finds them stored
        assert answers(open_gate(home=tmp_path / "other")) == expected
