import random

import pytest

from notegate import Notegate
from support import ENDURANCE, every_row, rule, run_cli, snapshot

LINKS = """---
up: "[[{wiki}]]"
---
[[{lower}]] ![[{wiki}#^b]] [x]({path}) [y](../{path}#H) `[[Plan]]` [[Old/Plan]]

| a | b |
|---|---|
| [[{wiki}#H\\|x]] | 1 |
"""


def texts(vault):
    return {path: data.decode() for path, data in snapshot(vault).items()}


def test_a_rename_repairs_every_link_in_its_own_style(open_gate, vault):
    files = {
        "My Dir/Plan.md": "[up](../Top.md) [near](Near.md) ![](./p.png)\n# H\n[[Plan#H]]",
        "My Dir/Links.md": LINKS.format(wiki="Plan", lower="plan", path="My%20Dir/Plan.md"),
        "Old/Other.md": "[[Plan]]",
        **dict.fromkeys(["Old/Plan.md", "Top.md", "My Dir/Near.md", "My Dir/p.png"], ""),
    }
    gate = open_gate(files)
    moved = gate.move_note("My Dir/Plan.md", "A/B c", "New plan").unwrap()
    assert (moved.path, moved.repaired_notes) == ("A/B c/New plan.md", 1)
    after = texts(vault)
    assert after["My Dir/Links.md"] == LINKS.format(wiki="New plan", lower="New plan", path="A/B%20c/New%20plan.md")
    assert after["Old/Other.md"] == "[[Plan]]"
    links = gate.note_links(moved.id, direction="out").unwrap()
    assert (sorted(note.path for note in links.notes), links.unresolved) == (["My Dir/Near.md", "Top.md"], [])
    assert after[moved.path].startswith("[up](../../Top.md)") and after[moved.path].endswith("[[New plan#H]]")
    gate.undo(moved.change_id).unwrap()
    assert texts(vault) == files and not (vault / "A").exists()


CANVAS = r"""{
	"nodes":[
		{"id":"1","type":"file","file":"%s","subpath":"#H","x":0},
		{"id":"2","type":"file","file":"Old/Plan.md"},
		{"id":"3","type":"text","text":"\"file\":\"W/Plan.md\" \u00e9\ud83d\ude00\n[[%s|\"x\"]]\n`[[Plan]]`\t[y](%s)"}
	],
	"edges":[]
}"""


def test_a_move_repairs_the_cards_of_a_canvas_and_shows_none_of_them(open_gate, vault):
    canvas = CANVAS % ("W/Plan.md", "plan", "W/Plan.md")
    files = {"W/Plan.md": "", "Old/Plan.md": "", "W/B.canvas": canvas, "bad.canvas": '{"file": "W/Plan.md"'}
    gate = open_gate(files)
    diff = gate.move_note("W/Plan.md", "X", "Né w", dry_run=True).unwrap().diff
    assert "W/B.canvas" in diff and "Old/Plan" not in diff
    moved = gate.move_note("W/Plan.md", "X", "Né w").unwrap()
    assert texts(vault)["W/B.canvas"] == CANVAS % ("X/Né w.md", "Né w", "X/Né%20w.md")
    assert moved.repaired_notes == 1 and len(gate.list_notes().unwrap().notes) == 2
    gate.undo(moved.change_id).unwrap()
    assert texts(vault) == files


def test_undo_repairs_a_canvas_that_was_changed_or_renamed_since(open_gate, vault):
    card = '{"nodes": [{"file": "%s", "x": %d}]}'
    gate = open_gate({"t.md": "", "a.canvas": card % ("t.md", 0), "b.canvas": card % ("t.md", 0)})
    moved = gate.move_note("t.md", title="u").unwrap()
    (vault / "a.canvas").write_text(card % ("u.md", 5))
    (vault / "b.canvas").rename(vault / "c.canvas")
    gate.undo(moved.change_id).unwrap()
    assert texts(vault) == {"t.md": "", "a.canvas": card % ("t.md", 5), "c.canvas": card % ("t.md", 0)}


def test_a_canvas_is_guarded_like_a_note(open_gate, vault):
    card = '{"nodes": [{"file": "t.md"}]}'
    files = {"t.md": "", "Fixed/f.canvas": card, "secret.canvas": card, ".aiignore": "secret.*"}
    gate = open_gate(files, policy={"std::notes::edit": [rule("reject", folder="Fixed")], "*": [rule("approve")]})
    refusal = gate.move_note("t.md", title="u")
    assert refusal.code == "rejected" and "f.canvas" in refusal.message and "secret" not in refusal.message
    moved = gate.move_note("t.md", title="u", accept_broken_links=True).unwrap()
    assert (moved.repaired_notes, moved.broken_notes, moved.warning) == (0, 1, None)
    assert texts(vault)["Fixed/f.canvas"] == texts(vault)["secret.canvas"] == card


def test_a_base_whose_formula_names_the_note_is_repaired(open_gate, vault):
    base = 'filters:\n  and:\n    - categories.contains(link("%s"))\n'
    bases = {"a.base": base % "Bob's albums", "b.base": base % "Books", "secret.base": base % "Bob's albums"}
    gate = open_gate({"Bob's albums.md": "", "Books.md": "", ".aiignore": "secret.*", **bases})
    assert gate.move_note("Books.md", "IndexState").unwrap().warning is None
    assert gate.move_note("Bob's albums.md", title="Records").unwrap().warning is None
    assert texts(vault).items() >= (bases | {"a.base": base % "Records"}).items()


def test_a_base_that_may_not_be_read_is_not_named_as_stale(open_gate):
    rules = {"std::files::read": [{"action": "reject"}], "*": [{"action": "approve"}]}
    files = {"a.md": "", "y.base": 'filters: file.hasLink("a") &&\n'}
    assert "y.base" in open_gate(files).move_note("a.md", title="b", dry_run=True).unwrap().warning
    assert open_gate(policy=rules).move_note("a.md", title="b", dry_run=True).unwrap().warning is None


def test_a_link_that_the_new_name_would_capture_is_protected(open_gate, vault):
    gate = open_gate({"Far/Away/Plan.md": "", "Draft.md": "", "n.md": "[[Plan|x]] [[Draft]]"})
    moved = gate.move_note("Draft.md", title="Plan").unwrap()
    assert texts(vault)["n.md"] == "[[Far/Away/Plan|x]] [[Plan]]"
    gate.append_to_note("n.md", "later").unwrap()
    gate.undo(moved.change_id).unwrap()
    assert texts(vault)["n.md"] == "[[Plan|x]] [[Draft]]\nlater\n"


def test_the_folder_argument_does_not_keep_links_elsewhere_from_repair(open_gate, vault):
    gate = open_gate({"W/a.md": "", "O/l.md": "[[a]]"})
    moved = gate.move_note("W/a.md", title="b", folder="W").unwrap()
    assert texts(vault)["O/l.md"] == "[[b]]"
    gate.undo(moved.change_id, folder="W").unwrap()
    assert texts(vault)["O/l.md"] == "[[a]]"


def test_a_move_never_overwrites(open_gate, vault):
    gate = open_gate({"a.md": "a", "b.md": "b"})
    assert gate.move_note("a.md", title="B").code == "conflict"
    assert texts(vault) == {"a.md": "a", "b.md": "b"}


def test_a_move_may_change_only_the_case(open_gate, vault):
    gate = open_gate({"a.md": "a", "b.md": "b"})
    gate.move_note("a.md", title="A").unwrap()
    assert texts(vault) == {"A.md": "a", "b.md": "b"}


def test_a_note_that_may_not_be_edited_stops_the_move_unless_accepted(open_gate, vault):
    files = {"t.md": "", "Fixed/f.md": "[[t]]", "free.md": "[[t]]"}
    gate = open_gate(files, policy={"std::notes::edit": [rule("reject", folder="Fixed")], "*": [rule("approve")]})
    refusal = gate.move_note("t.md", title="u")
    assert refusal.code == "rejected" and "'f'" in refusal.message and texts(vault) == files
    assert gate.move_note("t.md", title="u", accept_broken_links=True).unwrap().broken_notes == 1
    assert texts(vault) == {"u.md": "", "Fixed/f.md": "[[t]]", "free.md": "[[u]]"}


def test_a_repair_that_needs_asking_is_asked(open_gate, vault):
    gate = open_gate({"t.md": "", "n.md": "[[t]]"}, policy={"std::notes::edit": [rule("ask")], "*": [rule("approve")]})
    assert gate.move_note("t.md", title="u").code == "approval_required" and (vault / "t.md").exists()


def test_a_hidden_linker_is_left_alone_and_reported_to_the_owner_only(open_gate, vault):
    gate = open_gate({"t.md": "", "Secret.md": "---\nai: false\n---\n[[t]]"})
    moved = gate.move_note("t.md", title="u").unwrap()
    assert (moved.repaired_notes, moved.broken_notes) == (0, 0)
    assert texts(vault)["Secret.md"].endswith("[[t]]") and "Secret" not in str(gate.history())
    assert "Secret.md: the link to 't'" in run_cli("--vault", vault, "log").stdout


@pytest.mark.parametrize("verb", ["read", "edit", "delete", "move"])
@pytest.mark.parametrize("match", [{"folder": "Kept"}, {"title": "n"}])
def test_a_move_cannot_take_a_note_out_from_under_a_policy(open_gate, verb, match):
    gate = open_gate(
        {"Kept/n.md": ""}, policy={f"std::notes::{verb}": [rule("reject", **match)], "*": [rule("approve")]}
    )
    assert gate.move_note("Kept/n.md", "Free", "other").code == "rejected"


def test_random_renames_among_namesakes_keep_links_and_undo_exactly(open_gate, vault):
    chance, titles, folders = random.Random(1), ["A", "B", "b c"], ["/", "X", "X/Y", "Z"]
    paths = sorted({f"{chance.choice(folders)}/{chance.choice(titles)}".lstrip("/") for _ in range(9)})
    forms = ["[[{name}]]", "[[{path}|x]]", "![[{name}#h]]", "[x](<{path}.md>)", "[[/{path}]]"]
    files = {}
    for path in paths:
        links = (chance.choice(forms).format(path=to, name=to.split("/")[-1]) for to in chance.sample(paths, 3))
        files[f"{path}.md"] = " ".join(links)
    gate = open_gate(files)
    ids = [note.id for note in gate.list_notes().unwrap().notes]

    def graph():
        return [{note.id for note in gate.note_links(note_id, "out").unwrap().notes} for note_id in ids]

    linked, earlier = graph(), []
    for _ in range(60):
        before = texts(vault)
        if moved := gate.move_note(chance.choice(ids), chance.choice(folders), chance.choice(titles)):
            earlier.append((moved.value.change_id, before))
            assert graph() == linked
    assert len(earlier) > 15
    for change_id, before in reversed(earlier):
        gate.undo(change_id).unwrap()
        assert texts(vault) == before


def test_undoing_a_rename_also_repairs_links_written_since(open_gate, vault):
    gate = open_gate({"t.md": "", "n.md": "[[t]]\n\nrest\n"})
    moved = gate.move_note("t.md", title="u").unwrap()
    gate.append_to_note("n.md", "[[u]]").unwrap()
    gate.undo(moved.change_id).unwrap()
    assert texts(vault) == {"t.md": "", "n.md": "[[t]]\n\nrest\n[[t]]\n"}


@pytest.mark.timeout(600)
def test_200_renames_in_a_real_vault_keep_every_link_and_undo_exactly(real_vault):
    root, chance = real_vault("hub"), random.Random(3)
    before = snapshot(root)
    with Notegate.open(vault=root, approver=lambda request: True) as gate:
        notes = every_row(gate.list_notes, "notes", limit=1000)

        def graph():
            asked, found = [{"id": note.id, "direction": "out", "limit": 1000} for note in notes], {}
            for start in range(0, len(asked), 1000):
                steps = [{"op": "note_links", "args": args} for args in asked[start : start + 1000]]
                for args, page in zip(asked[start:], gate.batch(steps).unwrap().results, strict=False):
                    rows = every_row(gate.note_links, "notes", **args) if page.get("nextCursor") else page["notes"]
                    found[args["id"]] = {row["id"] for row in rows}
            return found

        linked, changes = graph(), []
        targets, folders = sorted(set().union(*linked.values())), sorted({note.folder for note in notes})
        while len(changes) < 200 * ENDURANCE:
            # A third take another note's title, which is what captures links.
            title = chance.choice([None, chance.choice(notes).title, f"Renamed (é) {len(changes)} & 100%"])
            moved = gate.move_note(chance.choice(targets), chance.choice([*folders, "New/Deep er"]), title)
            assert moved.ok or moved.code == "conflict", moved
            changes += [moved.value.change_id] if moved else []
        now = graph()
        assert [note.path for note in notes if not linked[note.id] <= now[note.id]] == []
        assert sum(map(len, now.values())) - sum(map(len, linked.values())) < 10  # dead links that a new name revived
        for change_id in reversed(changes):
            gate.undo(change_id).unwrap()
    assert snapshot(root) == before
