import json
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest

from support import NOTEGATE, call_cli, every_row, rule, run_cli, wait_for, write_files

NOTES = {
    "Garage.md": "The mechanic replaced the brake pads and the clutch.",
    "Kitchen.md": "Knead the dough, let it rise, and bake the loaf.",
    "Bakery.md": "Croissants and sourdough come out of the oven at dawn.",
    "Mixed.md": "# Money\nThe mortgage rate went up again.\n\n# Pets\n## Vet\nOur puppy got his vaccinations.\n",
    "Ticket.md": "Reference ZX4471 was closed.",
}


def titles(gate, query, **arguments):
    return [hit.title for hit in gate.search(query, **arguments).unwrap().hits]


def embedded(gate):
    wait_for(lambda: gate.search("anything").unwrap().embedded == 1)
    return gate


def saved_vectors(home):
    """Each with its row number, which changes if it is saved again."""
    for path in home.glob("projects/*/index/vectors-*.db"):
        with closing(sqlite3.connect(path)) as database, suppress(sqlite3.OperationalError):
            return set(database.execute("SELECT rowid, digest FROM vectors"))
    return set()


def many_notes(count):
    return {f"n{number}.md": f"Entry {number}. " + "The tide came in slowly. " * 30 for number in range(count)}


def test_until_the_owner_asks_there_is_no_model_and_words_still_work(open_gate, configure, home):
    gate = open_gate(NOTES)
    for name in (None, "Xenova/all-MiniLM-L6-v2"):
        configure(semanticModel=name)
        found = gate.search("clutch").unwrap()
        assert (found.mode, found.embedded, found.hits[0].title) == ("keyword", 0, "Garage")
        assert gate.search("clutch", mode="hybrid").code == gate.search("x", mode="semantic").code == "unsupported"
    assert not (home / "models").exists()


def test_each_mode_finds_what_it_is_for(open_semantic):
    gate = embedded(open_semantic(NOTES))
    assert titles(gate, "automobile repair", mode="keyword") == []
    assert titles(gate, "automobile repair", mode="semantic")[0] == titles(gate, "automobile repair")[0] == "Garage"
    assert titles(gate, "ZX4471")[0] == "Ticket"
    assert titles(gate, "automobile repair at dawn")[:2] == ["Garage", "Bakery"]  # one stray word does not win
    assert titles(gate, '"bake the loaf"') == ["Kitchen"]
    modes = [gate.search("bread", mode=mode).unwrap().mode for mode in (None, "keyword", "semantic")]
    assert modes == ["hybrid", "keyword", "semantic"]
    assert [hit.title for hit in every_row(gate.search, "hits", query="bread", limit=1)] == titles(gate, "bread")


def test_a_hit_by_meaning_gives_its_section_and_a_snippet_only_where_reading_is_approved(open_semantic):
    gate = embedded(open_semantic(NOTES))
    blind = gate.restrict(policy={"std::notes::read": [rule("ask")], "*": [rule("approve")]})
    for mode in ("semantic", "hybrid"):
        hit = gate.search("dog immunisation", mode=mode).unwrap().hits[0]
        assert (hit.title, hit.section) == ("Mixed", "Vet") and "puppy" in hit.snippet
        hit = blind.search("dog immunisation", mode=mode).unwrap().hits[0]
        assert (hit.title, hit.section, hit.snippet) == ("Mixed", None, None)


def test_related_notes_go_by_meaning(open_semantic):
    related = embedded(open_semantic(NOTES)).related_notes("Kitchen.md").unwrap()
    assert (related.mode, related.notes[0].title) == ("semantic", "Bakery")


def test_old_text_never_answers_and_only_what_changed_is_embedded_again(open_semantic, vault, home):
    gate = embedded(open_semantic(NOTES))
    before = saved_vectors(home)
    write_files(vault, {"Mixed.md": NOTES["Mixed.md"].replace("Our puppy got his vaccinations", "Saturn has rings")})
    gate.move_note("Garage.md", to_folder="Elsewhere").unwrap()
    assert "puppy" not in str(gate.search("dog immunisation", mode="semantic").unwrap())
    assert titles(embedded(gate), "planets", mode="semantic")[0] == "Mixed"
    assert len(saved_vectors(home) - before) == 1


def test_the_gate_filters_before_the_cut_off(open_semantic):
    files = {f"Loud/{number}.md": "Baking bread." for number in range(110)}
    gate = embedded(open_semantic({**files, "Quiet/n.md": NOTES["Bakery.md"] + " #rare"}))
    policy = {"*": [rule("reject", folder="Loud"), rule("approve")]}
    for mode in ("semantic", "hybrid"):
        for caller, more in [(gate, {"folder": "Quiet"}), (gate, {"tag": "rare"}), (gate.restrict(policy=policy), {})]:
            assert titles(caller, "baking bread", mode=mode, limit=1, **more) == ["n"]


def test_hidden_notes_are_not_embedded_and_change_no_answer(open_semantic, tmp_path, home):
    shown = {f"Work/{name}": text for name, text in NOTES.items()}
    hidden = {"Work/a.md": "---\nai: false\n---\nRye bread", "Work/Private/b.md": "Car repair", ".aiignore": "Private/"}
    outside = {"Home/c.md": "Bread, bread and puppies"}
    answers = []
    for world, files in [("with", shown | hidden | outside), ("without", shown)]:
        gate = embedded(open_semantic(files, tmp_path / world)).restrict(folder="Work")
        if world == "with":
            assert len(saved_vectors(home)) == len(NOTES) + 2  # Mixed has two passages, and c is only out of view
        results = [gate.search(q, mode=mode).unwrap() for q in ("bread", "car dog") for mode in ("semantic", "hybrid")]
        related = gate.related_notes("Work/Kitchen.md").unwrap().notes
        answers.append((results, [(note.title, note.score) for note in related]))
    assert answers[0] == answers[1]


def test_the_embedded_share_counts_only_what_the_caller_may_find(open_semantic, vault):
    gate = embedded(open_semantic({"Work/a.md": "bread"}))
    write_files(vault, {"Home/b.md": "tide", "Home/c.md": "moon", "Home/d.md": "sand"})
    assert gate.search("x", mode="keyword").unwrap().embedded == 0.25
    assert gate.search("x", mode="keyword", folder="Work").unwrap().embedded == 1


def test_a_host_embeds_with_no_search_to_prompt_it(open_gate, configure, model, start_host, vault, home):
    open_gate(NOTES)
    configure(semanticModel=str(model))
    host = start_host()
    wait_for(lambda: len(saved_vectors(home)) == 6)
    assert host.call("create_note", title="Sky", body="Saturn has rings")["ok"]
    wait_for(lambda: len(saved_vectors(home)) == 7)


def test_the_vectors_of_a_note_that_is_hidden_leave_the_files(open_gate, configure, model, start_host, vault, home):
    open_gate({"Garage.md": NOTES["Garage.md"]})
    configure(semanticModel=str(model))
    start_host()
    ((_, digest),) = wait_for(lambda: saved_vectors(home))
    write_files(vault, {"Garage.md": "---\nai: false\n---\n" + NOTES["Garage.md"]})

    def is_gone():
        with suppress(FileNotFoundError):  # SQLite's own files come and go
            return not any(digest in file.read_bytes() for file in home.glob("projects/*/index/vectors-*"))

    wait_for(is_gone)


def test_embedding_resumes_after_a_kill(open_gate, configure, model, vault, home):
    open_gate(many_notes(70))
    configure(semanticModel=str(model))
    with subprocess.Popen([*NOTEGATE, "--vault", vault, "index", "--semantic"]) as first:
        wait_for(lambda: len(saved_vectors(home)) >= 5)
        first.kill()
    before = saved_vectors(home)
    assert len(before) < 70
    assert json.loads(run_cli("--vault", vault, "--json", "index", "--semantic").stdout)["result"]["embedded"] == 70
    assert before < saved_vectors(home)


@pytest.mark.parametrize("damage", ["deleted", "garbage", "altered"])
def test_damaged_vectors_are_made_again(open_semantic, home, damage):
    embedded(open_semantic(NOTES)).close()
    (path,) = home.glob("projects/*/index/vectors-*.db")
    if damage == "altered":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE vectors SET vector = zeroblob(384)")
    else:
        path.unlink() if damage == "deleted" else path.write_bytes(b"garbage" * 999)
    gate = open_semantic({})
    wait_for(lambda: titles(gate, "automobile repair")[:1] == ["Garage"])


def test_the_index_folder_may_vanish_under_a_running_handle(open_semantic, vault, home):
    gate = embedded(open_semantic(NOTES))
    shutil.rmtree(next(home.glob("projects/*/index")))
    write_files(vault, {"Sky.md": "Saturn has rings"})
    assert [titles(embedded(gate), query)[0] for query in ("planets", "automobile repair")] == ["Sky", "Garage"]


def test_a_folder_that_holds_no_model_is_refused(open_gate, configure, model, vault, tmp_path):
    open_gate(NOTES)
    write_files(tmp_path, {"model/model.onnx": "no network", "model/tokenizer.json": "{}"})
    for folder in ("missing", "model"):
        configure(semanticModel=str(tmp_path / folder))
        assert run_cli("--vault", vault, "index", "--semantic").stderr.startswith("bad_argument")
        assert call_cli("--vault", vault, op="search", query="clutch")["result"]["mode"] == "keyword"


def test_a_note_as_other_systems_save_it_is_embedded_alike(open_semantic, home):
    text = "---\nkind: x\n---\n# Pets\n## Vet\nOur puppy\ngot his shots.\n\n# Money\nRates rose.\n"
    embedded(open_semantic({"A/n.md": text, "B/n.md": "\ufeff" + text.replace("\n", "\r\n")}))
    assert len(saved_vectors(home)) == 2
