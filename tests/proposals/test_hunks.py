"""Taking part of a proposal, around whatever the owner has done meanwhile."""

import json

import pytest

from notegate import NotegateError
from support import run_cli, snapshot, write_files

ESSAY = "".join(f"Paragraph {name} has teh typo.\n\n" for name in ("one", "two", "three"))


def notes(vault):
    return {path: data.decode() for path, data in snapshot(vault).items() if not path.startswith(".trash")}


def move_a_line(review):
    review.bot.append_to_note("House.md", "- [ ] call the plumber (soon)").unwrap()
    review.bot.edit_note("Inbox.md", "- call the plumber\n", "").unwrap()
    review.bot.append_to_note("Inbox.md", "- sort the post").unwrap()


HOUSE = {"House.md": "# House\n", "Inbox.md": "- call the plumber\n- buy milk\n"}


def test_paragraphs_are_taken_left_and_reworded_at_the_command_line(reviewing, vault):
    review = reviewing({"Essay.md": ESSAY})
    for name in ("one", "two", "three"):
        review.bot.edit_note("Essay.md", f"{name} has teh", f"{name} has the").unwrap()
    one, two, three = json.loads(run_cli("--json", "proposals", "show", review.id).stdout)["result"]["hunks"]
    assert one["path"] == "Essay.md" and "+Paragraph one has the typo." in one["diff"]
    choices = ["--skip", two["id"], "--reword", three["id"], "Mine.", "--reason", "Not two. password: hunter2xyz"]
    assert run_cli("proposals", "accept", review.id, *choices).returncode == 0
    assert notes(vault)["Essay.md"] == "Paragraph one has the typo.\n\nParagraph two has teh typo.\n\nMine.\n\n"
    (told,) = review.bot.status().unwrap()["decided"]
    assert [(row["outcome"], row.get("reworded")) for row in told["intents"]] == [
        ("left out", None),
        ("reworded", ["Mine."]),
        ("accepted", None),
    ]
    assert told["reason"].startswith("Not two.") and "hunter2xyz" not in told["reason"]
    assert [hunk.id for hunk in review.hunks()] == [two["id"]]


def test_a_rewording_does_not_tell_masked_text(reviewing):
    review = reviewing({"A.md": "a\n"})
    review.bot.append_to_note("A.md", "draft").unwrap()
    review.accept(reword={review.hunk("draft").id: "Mine <private>hushed</private>"})
    assert "hushed" not in repr(status := review.bot.status().unwrap()) and "reworded" in repr(status)


@pytest.mark.parametrize("cause", ["conflict", "skip"])
def test_moved_text_arrives_or_stays(reviewing, vault, cause):
    move_a_line(review := reviewing(HOUSE))
    write_files(vault, {"House.md": (house := "# House\nMine\n" if cause == "conflict" else "# House\n")})
    result = review.accept(skip=[review.hunk("plumber").id] if cause == "skip" else [])
    assert notes(vault) == {"House.md": house, "Inbox.md": HOUSE["Inbox.md"] + "- sort the post\n"}
    assert "Text moves from Inbox.md to House.md" in " ".join(result["held"])


def test_a_link_needs_its_note_or_heading_and_not_the_reverse(reviewing, vault):
    review = reviewing({"Home.md": "home\n", "Plan.md": "plan\n"})
    review.bot.create_note("New", "new", "/").unwrap()
    review.bot.append_to_note("Plan.md", "## Steps").unwrap()
    review.bot.append_to_note("Home.md", "[[New]] [[Plan#Steps]]").unwrap()
    assert {hunk.path for hunk in review.hunk("[[New]]").needs} == {"New.md", "Plan.md"}
    assert review.accept(only=["New"])["open"] == ["Plan.md", "Home.md"]
    assert review.accept(only=["Home"])["open"] == [] and "## Steps" in notes(vault)["Plan.md"]


def test_a_tag_rename_is_replayed_and_ties_nothing(reviewing, vault):
    review = reviewing({f"{number}.md": "a #old\n" for number in range(4)})
    review.bot.rename("tag", "old", "new").unwrap()
    (vault / "0.md").unlink()
    write_files(vault, {"1.md": "quite other #old\n", "Late.md": "#old\n"})
    ((intent, _),) = review.dispatcher.review(review.id).groups
    assert str(intent) == "rename the tag 'old' to “new”, in 5 notes"
    result = review.accept(skip=["2.md"])
    assert notes(vault) == {"1.md": "quite other #new\n", "2.md": "a #old\n", "3.md": "a #new\n", "Late.md": "#new\n"}
    assert result["held"] == ["0.md was deleted meanwhile."]


def test_a_later_write_replaces_only_what_no_longer_fits_and_both_are_told(reviewing, vault):
    review = reviewing({"A.md": "a\n", "Log.md": "[[A]]\n"})
    review.bot.create_note("Essay", "On [[A]].", "/").unwrap()
    review.bot.move_note("A.md", title="Z").unwrap()
    review.bot.append_to_note("Log.md", "first").unwrap()
    write_files(vault, {"Log.md": "[[A]]\nmine\n"})
    assert "Log.md no longer fitted" in review.bot.append_to_note("Log.md", "second").unwrap()["warning"]
    assert review.dispatcher.review(review.id).notices[0].startswith("Log.md")
    assert review.accept()["open"] == []
    assert notes(vault) == {"Z.md": "a\n", "Essay.md": "On [[Z]].", "Log.md": "[[Z]]\nmine\nsecond\n"}


def test_an_answer_covers_no_more_than_was_shown(reviewing, vault):
    review = reviewing({"A.md": "a\n"})
    review.bot.move_note("A.md", title="Z").unwrap()
    review.hunks()
    write_files(vault, {"Late.md": "[[A]]\n"})
    with pytest.raises(NotegateError, match="notes have changed"):
        review.accept()
    assert review.hunk("[[Z]]").path == "Late.md"
    review.bot.create_note("Unseen", "text", "/").unwrap()
    for answer in (review.dispatcher.accept, review.dispatcher.reject):
        with pytest.raises(NotegateError, match="has added"):
            answer(review.id)
    assert notes(vault) == {"A.md": "a\n", "Late.md": "[[A]]\n"}


@pytest.mark.parametrize(
    ("owners", "result"),
    [
        ("- [ ] pay rent\n", None),
        ("- [ ] take the dog out. Then rest.\n", None),
        ("- [ ] take pills. Then walk.\r\n", "- [x] take pills. Then walk.\r\n"),
        ("- [ ] take pills. Then rest.\r\na\nb\n", "- [x] take pills. Then rest.\r\na\nb\n"),
        ("# Top\n- [ ] take pills. Then rest.", "# Top\n- [x] take pills. Then rest.\n"),
    ],
)
def test_an_edit_lands_only_on_the_words_that_it_was_made_for(reviewing, vault, owners, result):
    review = reviewing({"A.md": "- [ ] take pills. Then rest.\n"})
    review.bot.edit_note("A.md", "[ ]", "[x]").unwrap()
    write_files(vault, {"A.md": owners.encode()})
    if result:
        review.accept()
    else:
        assert review.hunk("[x]").conflict == "A.md was edited meanwhile, in the same place."
    assert notes(vault)["A.md"] == (result or owners)


def test_a_block_is_not_split_from_what_closes_it(reviewing):
    review = reviewing({"A.md": "a\n\nb\n"})
    review.bot.append_to_note("A.md", "one\n\n```\nx\n\ny\n```\n\ntwo").unwrap()
    assert [hunk.new.strip() for hunk in review.hunks()] == [b"one", b"```\nx\n\ny\n```", b"two"]


MERGING = {
    "Keep.md": "keep\n",
    "Drop.md": "drop\n",
    "Map.md": "[[Drop]]\n",
    "Work/Plan.md": "plan\n",
    "Old.md": "old\n",
}


def test_a_merge_follows_a_rename_an_edit_and_a_new_link(reviewing, vault):
    review = reviewing(MERGING)
    review.bot.merge_notes("Keep.md", "Drop.md").unwrap()
    review.owner.move_note("Keep.md", title="Kept").unwrap()
    write_files(vault, {"Drop.md": "drop\nmore\n", "Late.md": "[[Drop]]\n"})
    assert review.accept()["open"] == []
    after = notes(vault)
    assert after["Map.md"] == after["Late.md"] == "[[Kept]]\n" and "more" in after["Kept.md"] and "Drop.md" not in after


def test_what_the_owner_trashed_or_moved_is_a_conflict_that_names_it(reviewing, vault):
    review = reviewing(MERGING)
    review.bot.merge_notes("Keep.md", "Drop.md").unwrap()
    review.bot.delete_note("Old.md").unwrap()
    review.bot.create_note("New", "new", "Work").unwrap()
    review.bot.append_to_note("Work/Plan.md", "followed").unwrap()
    review.owner.delete_note("Keep.md").unwrap()
    review.owner.move_note("Old.md", "Spared").unwrap()
    review.owner.rename("folder", "Work", "Job").unwrap()
    before = notes(vault)
    held = " ".join(review.accept()["held"])
    assert all(words in held for words in ("Keep.md was deleted", "Old.md was moved to Spared/Old.md"))
    assert notes(vault) == {**before, "Job/Plan.md": "plan\nfollowed\n", "Job/New.md": "new"}
    assert not (vault / "Work").exists()


def test_a_folder_rename_takes_along_a_note_that_came_later(reviewing, vault):
    review = reviewing({"Work/A.md": "a\n"})
    review.bot.rename("folder", "Work", "Job").unwrap()
    write_files(vault, {"Work/Late.md": "late\n"})
    review.accept()
    assert notes(vault) == {"Job/A.md": "a\n", "Job/Late.md": "late\n"} and not (vault / "Work").exists()


def test_canvases_attachments_and_sources_are_taken_in_part(reviewing, vault):
    card = {"id": "1", "type": "file", "file": "map.png", "x": 0, "y": 0, "width": 9, "height": 9}
    review = reviewing({"Board.canvas": json.dumps({"nodes": [card]}), "map.png": "x", "A.md": "![[map.png]]\n"})
    review.bot.rename("file", "map.png", "yard.png").unwrap()
    for title in ("Tides", "Frost"):
        review.bot.add_source_ref(title=title).unwrap()
    before = snapshot(vault)
    assert set(review.accept(skip=["Board.canvas", "Frost"])["open"]) == {"Board.canvas", "yard.png", "A.md", "Frost"}
    assert snapshot(vault) == before and [one.title for one in review.owner.list_sources().unwrap().sources] == [
        "Tides"
    ]
    review.accept(only=["yard.png"])
    assert "yard.png" in notes(vault)["Board.canvas"] and notes(vault)["A.md"] == "![[yard.png]]\n"


def test_an_agent_withdraws_a_note_with_what_needs_it_or_everything(reviewing, vault):
    move_a_line(review := reviewing(HOUSE))
    assert review.bot.call("withdraw", {"ids": ["Nowhere.md"]}).code == "not_found"
    assert review.bot.call("withdraw", {"dryRun": True}).ok and len(review.hunks()) == 3
    assert review.bot.call("withdraw", {"ids": ["House.md"]}).unwrap()["withdrawn"] == ["House.md", "Inbox.md"]
    assert review.bot.read_note("Inbox.md").unwrap().body == HOUSE["Inbox.md"] + "- sort the post\n"
    assert "House.md: the agent withdrew a change" in review.dispatcher.review(review.id).notices
    assert review.bot.batch([{"op": "withdraw"}]).ok and review.id is None and notes(vault) == HOUSE


def test_status_says_that_an_accepted_proposal_was_undone_and_names_the_open_one(reviewing):
    review = reviewing({"A.md": "a\n"})
    review.bot.append_to_note("A.md", "b").unwrap()
    review.owner.undo(review.accept()["changeId"]).unwrap()
    review.bot.append_to_note("A.md", "c").unwrap()
    printed = run_cli("--profile", "bot", "status").stdout
    assert " undone" in printed and f"{review.id} is open" in printed


def test_the_owners_own_template_is_not_pointed_out(reviewing):
    script = "```dataviewjs\ndv.list([1])\n```\n"
    review = reviewing({"Templates/T.md": script, ".obsidian/templates.json": '{"folder": "Templates"}'})
    review.bot.call("create_note", {"title": "Filled", "template": "T", "folder": "/"}).unwrap()
    review.bot.create_note("Written", script, "/").unwrap()
    assert [bool(hunk.warnings) for hunk in review.hunks()] == [False, True]


def test_a_new_folder_does_not_depend_on_the_first_note_in_it(reviewing, vault):
    review = reviewing({})
    for title in ("One", "Two"):
        review.bot.create_note(title, title, "New/Deep").unwrap()
    review.bot.call("withdraw", {"ids": ["New/Deep/One.md"]}).unwrap()
    review.accept()
    assert notes(vault) == {"New/Deep/Two.md": "Two"}


def test_the_owners_new_link_is_repaired_in_a_note_that_the_agent_then_writes_to(reviewing, vault):
    review = reviewing({"A.md": "a\n"})
    review.bot.move_note("A.md", title="Z").unwrap()
    write_files(vault, {"Late.md": "[[A]]\n"})
    review.bot.append_to_note("Late.md", "more").unwrap()
    review.accept()
    assert notes(vault)["Late.md"] == "[[Z]]\nmore\n"


@pytest.mark.parametrize(
    ("leaves", "arrives", "is_tied"),
    [
        ("- call the plumber about the leak", "- [ ] Leaking tap: phone a plumber", True),
        ("We agreed to move the launch to March.", "Decided: launch moves to March (agreed by all).", True),
        ("- milk", "- buy milk", True),
        ("明天给水管工打电话", "打电话给水管工", True),
        ("- call the plumber", "- call the dentist", False),
        ("We agreed to move the launch to March.", "The launch party needs a cake.", False),
    ],
)
def test_text_that_is_reworded_as_it_moves_arrives_or_stays(reviewing, leaves, arrives, is_tied):
    review = reviewing({"Inbox.md": f"# Inbox\n{leaves}\n", "House.md": "# House\n"})
    review.bot.edit_note("Inbox.md", f"{leaves}\n", "").unwrap()
    review.bot.append_to_note("House.md", arrives).unwrap()
    assert ("House.md" in review.accept(only=["Inbox"])["accepted"]) == is_tied


def test_a_link_that_would_break_is_shown_first(reviewing):
    canvas = json.dumps({"nodes": [{"id": "1", "type": "file", "file": "B.md"}]})
    review = reviewing({"A.md": "[[#Plan]]\n\n## Plan\n", "B.md": "b\n", "C.md": "c\n", "D.canvas": canvas})
    review.bot.edit_note("A.md", "## Plan", "## Other").unwrap()
    review.bot.delete_note("B.md").unwrap()
    assert review.hunk("Other").warnings == ["It breaks the links to it in A.md."]
    review.owner.append_to_note("C.md", "[[B]]").unwrap()
    with pytest.raises(NotegateError, match="changed since"):
        review.accept()
    assert review.hunk("deleted").warnings == ["It breaks the links to it in C.md, D.canvas."]
    assert review.accept()["open"] == []


def test_the_first_line_after_a_bom_is_shown_under_its_own_intent(reviewing):
    review = reviewing({"A.md": "\ufeffone teh\r\n\r\ntwo\r\n".encode()})
    review.bot.edit_note("A.md", "teh", "the").unwrap()
    review.bot.append_to_note("A.md", "more").unwrap()
    assert [intent.verb for intent, _ in review.dispatcher.review(review.id).groups] == ["edit", "append"]


def test_the_log_points_out_remote_addresses_and_an_undo_says_all_that_it_undid(reviewing, vault):
    review = reviewing({"A.md": "a\n", "B.md": "b\n"})
    review.owner.append_to_note("A.md", "![](https://one.example/a.png)").unwrap()
    review.bot.append_to_note("A.md", "![](https://two.example/a.png)").unwrap()
    review.bot.append_to_note("B.md", "more").unwrap()
    change = review.accept()["changeId"]
    accepted, direct = json.loads(run_cli("--json", "log").stdout)["result"]["changes"]
    assert "from two.example" in accepted["notices"][0] and "from one.example" in direct["notices"][0]
    assert run_cli("undo", change).stdout.startswith("Undid the change to 2 files: add to")
