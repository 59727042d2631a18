"""What every store must do. A store's tests inherit one of these, and supply `gate`, which approves everything."""

import pytest

from notegate import NotesRead, SourcesRead
from support import every_row

TRASH = "Recently Deleted"


def ids(gate, **arguments):
    return [note.id for note in every_row(gate.list_notes, "notes", **arguments)]


class StoreContract:
    """A subclass says how each thing is done in its store, as an operation and its arguments."""

    def send(self, gate, action, *arguments, **more):
        op, args = getattr(self, action)(*arguments)
        return gate.call(op, {**args, **more})

    def made(self, gate, title="Log", folder="Here", **more):
        return self.send(gate, "create", title, folder, **more).unwrap()

    def listed(self, gate, **arguments):
        tool, key = self.listing(gate)
        return [row.id for row in every_row(tool, key, **arguments)]

    def is_changed(self, gate, item_id):
        return "numbat" in str(self.send(gate, "read", item_id).unwrap())

    def test_a_list_comes_in_pages_without_gaps(self, gate):
        made = [self.made(gate, title).id for title in "ABC"]
        assert self.listed(gate, folder="Here", limit=2) == made

    def test_folder_confines(self, gate):
        item = self.made(gate, "Deep", "Plans/Q3")
        self.made(gate, "Other", "Elsewhere")
        assert self.send(gate, "read", item.id, folder="Plans").ok
        assert self.send(gate, "read", item.id, folder="Elsewhere") == self.send(gate, "read", item.id + "0")
        assert self.send(gate, "change", item.id, folder="Elsewhere").code == "not_found"
        assert self.send(gate.restrict(allow=[NotesRead, SourcesRead]), "change", item.id).code == "rejected"

    def test_a_move_keeps_the_id(self, gate):
        item = self.made(gate)
        moved = self.send(gate, "move", item.id, "There").unwrap()
        assert (moved.id, moved.folder) == (item.id, "There")
        assert (self.listed(gate, folder="Here"), self.listed(gate, folder="There")) == ([], [item.id])
        gate.undo(moved.change_id).unwrap()
        assert self.send(gate, "read", item.id).unwrap().folder == "Here"

    def test_a_deletion_is_undone(self, gate):
        item = self.made(gate, "Quokka")
        deleted = self.send(gate, "delete", item.id).unwrap()
        assert item.id in self.listed(gate, folder=TRASH) and gate.search("quokka").unwrap().hits == []
        gate.undo(deleted.change_id).unwrap()
        assert self.listed(gate, folder="Here") == [hit.id for hit in gate.search("quokka").unwrap().hits] == [item.id]

    def test_undo_takes_back_a_change_and_a_creation(self, gate):
        item = self.made(gate)
        change = self.send(gate, "change", item.id).unwrap()
        assert self.is_changed(gate, item.id)
        gate.undo(change.change_id).unwrap()
        assert not self.is_changed(gate, item.id)
        gate.undo(item.change_id).unwrap()
        assert item.id not in self.listed(gate)
        operations = [change.operation for change in gate.history(item.id).unwrap().changes]
        assert operations == ["undo", "undo", self.change("")[0], self.create("", "")[0]]

    def test_a_dry_run_changes_nothing(self, gate):
        item = self.made(gate)
        before = self.send(gate, "read", item.id)
        assert "numbat" in self.send(gate, "change", item.id, dryRun=True).unwrap().diff
        assert self.send(gate, "read", item.id) == before

    def test_an_idempotency_key_applies_once(self, gate):
        first, again = (self.made(gate, idempotencyKey="k") for _ in range(2))
        assert first == again and self.listed(gate, folder="Here") == [first.id]
        assert self.send(gate, "create", "Other", "Here", idempotencyKey="k").code == "conflict"

    def test_a_batch_builds_on_its_own_steps_and_is_undone_as_one(self, gate):
        old = self.made(gate, "Old")
        steps = [self.create("New", "Here"), self.change("$1"), self.move("$1", "There"), self.move(old.id, "There")]
        done = gate.batch([{"op": op, "args": args} for op, args in steps]).unwrap()
        new = done.results[0]["id"]
        assert self.listed(gate, folder="There") == [new, old.id] and self.is_changed(gate, new)
        gate.undo(done.change_id).unwrap()
        assert (self.listed(gate, folder="Here"), self.listed(gate, folder="There")) == ([old.id], [])


class NoteStoreContract(StoreContract):
    default_folder = "Agency Notes"

    def create(self, title, folder):
        return "create_note", {"title": title, "body": "first", "folder": folder}

    def read(self, note_id):
        return "read_note", {"id": note_id}

    def change(self, note_id):
        return "append_to_note", {"id": note_id, "body": "numbat"}

    def move(self, note_id, folder):
        return "move_note", {"id": note_id, "toFolder": folder}

    def delete(self, note_id):
        return "delete_note", {"id": note_id}

    def listing(self, gate):
        return gate.list_notes, "notes"

    def test_a_created_note_is_read_listed_and_found(self, gate):
        note = gate.create_note("Findings", "The **quokka** smiles.").unwrap()
        assert (note.title, note.folder, note.password_protected) == ("Findings", self.default_folder, False)
        assert "body" not in note
        content = gate.read_note(note.id, format="text").unwrap()
        assert "The quokka smiles." in content.body
        assert content.revision == note.revision
        assert ids(gate, folder=self.default_folder) == [note.id]
        assert [found.id for found in gate.search_notes("quokka").unwrap().notes] == [note.id]

    def test_one_title_twice_makes_two_notes(self, gate):
        first, second = (gate.create_note("Twin", body).unwrap() for body in ("alpha", "omega"))
        assert first.id != second.id
        assert "alpha" in gate.read_note(first.id).unwrap().body
        assert "omega" in gate.read_note(second.id).unwrap().body

    @pytest.mark.parametrize("text", ['-e "x" \\', "東京 café 😀", "$(id) `id` '; --"])
    def test_awkward_text_stays_text(self, gate, text):
        note = gate.create_note(text, "x" + text.replace("`", "") + "x").unwrap()
        assert text.replace("`", "") in gate.read_note(note.id).unwrap().body

    def test_append_keeps_what_was_there(self, gate):
        note = gate.create_note("Log", "first").unwrap()
        appended = gate.append_to_note(note.id, "second").unwrap()
        content = gate.read_note(note.id).unwrap()
        assert content.body.index("first") < content.body.index("second")
        assert note.revision != appended.revision == content.revision

    def test_edit_replaces_one_occurrence_and_refuses_a_stale_revision(self, gate):
        note = gate.create_note("Log", "red green").unwrap()
        gate.edit_note(note.id, old="red", new="blue", revision=note.revision).unwrap()
        assert gate.edit_note(note.id, old="green", new="pink", revision=note.revision).code == "conflict"
        assert "blue green" in gate.read_note(note.id).unwrap().body

    def test_nested_folders_are_made_and_counted(self, gate):
        deep = gate.create_note("Deep", "x", "Plans/Q3").unwrap()
        top = gate.create_note("Top", "x", "Plans").unwrap()
        counts = {folder.path: (folder.name, folder.note_count) for folder in gate.list_folders().unwrap().folders}
        assert (counts["Plans"], counts["Plans/Q3"]) == (("Plans", 1), ("Q3", 1))
        assert set(ids(gate, folder="Plans")) == {deep.id, top.id}
        assert ids(gate, folder="Plans/Q3") == [deep.id]

    def test_delete_is_never_permanent(self, gate):
        note = gate.create_note("Doomed", "numbat", "Plans").unwrap()
        assert gate.delete_note(note.id).unwrap().folder == TRASH
        assert note.id not in ids(gate)
        assert note.id in ids(gate, folder=TRASH)
        assert gate.search_notes("numbat").unwrap().notes == []
        assert gate.delete_note(note.id).code == "conflict"
        assert gate.restore_note(note.id).unwrap().folder == "Plans"
        assert "numbat" in gate.read_note(note.id).unwrap().body
