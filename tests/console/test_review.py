"""Reviewing proposals, and taking work back, in the browser."""

import time

from playwright.sync_api import expect

from support import APPROVE_ALL, snapshot, write_files
from support.browser import go, press, visit

PLAN = "Sow the early beans in March.\n\n\n\n\n\n\n\nWater daily.\n"
A_DAY_LATER = """() => {
    const now = Date.now;
    globalThis.Date = class extends Date {
        static now = () => now() + 86_400_000;
        constructor(time = Date.now()) { super(time); }
    };
}"""


def test_a_proposal_from_first_write_to_undo_while_the_owner_edits(page, open_console, open_gate, vault):
    console = open_console({"Plan.md": PLAN, "Bed.md": "bed", "Map.md": "See [[Bed]].", "Old.md": "Stale words"})
    console.set_profile("helper", "review")
    gate, before = open_gate(profile="helper"), snapshot(vault)
    page.goto(console.link)
    gate.edit_note("Plan.md", "early beans in March", "late beans in April").unwrap()
    gate.move_note("Bed.md", title="Border").unwrap()
    gate.delete_note("Old.md").unwrap()
    assert snapshot(vault) == before
    write_files(vault, {"Plan.md": (owners := PLAN.replace("daily", "weekly"))})

    expect(page.get_by_role("heading", name="helper proposes changes to 4 files")).to_be_visible()
    page.get_by_role("link", name="Review").click()
    edit, move, delete = (page.get_by_role("article", name=name) for name in ("Plan.md", "Border.md", "Old.md"))
    expect(edit.locator("ins mark")).to_have_text(["late", "April."])
    expect(move.get_by_role("heading")).to_have_text("Bed.md → Border.md")
    expect(delete.locator("del")).to_have_text("Stale words")
    move.get_by_text("Links repaired in 1 file").click()
    expect(move.locator("ins")).to_have_text("See [[Border]].")
    delete.get_by_role("checkbox").uncheck()
    press(page, "Accept 3 of 4")
    press(page, "Yes, accept")
    expect(page.get_by_role("article")).to_have_count(1)
    assert (vault / "Plan.md").read_text() == owners.replace("early", "late").replace("March", "April")
    assert (vault / "Map.md").read_text() == "See [[Border]]."

    press(page, "Reject…")
    page.get_by_label("Tell the agent why").fill("I still need it")
    press(page, "Yes, reject")
    expect(page.get_by_text("This proposal is closed")).to_be_visible()
    assert "I still need it" in repr(gate.status().unwrap())
    go(page, "Activity")
    rejection = page.get_by_role("listitem").first
    expect(rejection).to_contain_text("You rejected helper's request to delete 'Old'")
    expect(rejection).to_contain_text("I still need it")
    press(page.get_by_role("listitem").filter(has_text="helper"), "Undo")
    expect(page.get_by_text("Undone: helper")).to_be_visible()
    assert snapshot(vault) == {**before, "Plan.md": owners.encode()}


def test_a_remote_image_is_pointed_out_and_its_host_can_be_trusted(page, open_console, open_gate):
    console = open_console({"Plan.md": PLAN})
    console.set_profile("helper", "review")
    console.set_profile("writer", "inbox")
    image, writer = "![](https://far.example/a.png)", open_gate(profile="writer")
    proposal = open_gate(profile="helper").append_to_note("Plan.md", image).unwrap().proposal_id
    assert not writer.create_note("One", image, folder="Inbox").ok
    page.goto(console.link)
    expect(page.get_by_text("would load something from far.example")).to_be_visible()
    press(page, "Always allow…")
    expect(page.locator("dialog")).to_contain_text("that loads from far.example in Inbox")
    press(page, "Yes, always allow")
    expect(page.get_by_text("Allowed from now on")).to_be_visible()
    assert writer.create_note("Two", image, folder="Inbox").ok
    assert writer.create_note("Three", image.replace("far", "other"), folder="Inbox").code == "approval_required"
    visit(page, console, f"proposal?id={proposal}")
    expect(page.locator("article")).to_contain_text("Take care: the text would load something from far.example")


def test_500_notes_by_keyboard_without_an_overlap_or_an_unseen_addition(page, open_console, open_gate, vault):
    paths = [f"{number:03}.md" for number in range(500)]
    console = open_console(dict.fromkeys(paths, "old\n"))
    console.set_profile("helper", "review")
    gate = open_gate(profile="helper")
    steps = [{"op": "edit_note", "args": {"id": path, "old": "old", "new": "new"}} for path in paths]
    proposal = gate.call("batch", {"steps": steps}).unwrap().proposal_id
    write_files(vault, {"002.md": "mine\n"})
    visit(page, console, f"proposal?id={proposal}")
    expect(page.locator("article").nth(2)).to_contain_text("cannot be accepted just now")
    for key in "jjxa":
        page.keyboard.press(key)
    gate.create_note("Unseen", "text").unwrap()
    page.keyboard.press("Tab"), page.keyboard.press("Enter")
    expect(page.get_by_text("has added to the proposal")).to_be_visible()
    expect(page.locator("article")).to_have_count(501)
    page.keyboard.press("a"), page.keyboard.press("Tab"), page.keyboard.press("Enter")
    expect(page.locator("article")).to_have_count(2)
    assert [(vault / path).read_text() for path in paths[:4]] == ["new\n", "old\n", "mine\n", "new\n"]


def test_undo_stays_under_the_pointer_and_redo_is_named(page, open_console, open_gate, vault):
    gate = open_gate({"A.md": "a", "B.md": "b"})
    gate.append_to_note("A.md", "more").unwrap()
    visit(page, open_console(), "activity")
    page.get_by_role("button", name="Undo").hover()
    gate.append_to_note("B.md", "more").unwrap()
    expect(page.get_by_role("button", name="There is new activity")).to_be_visible()
    page.mouse.down(), page.mouse.up()
    expect(page.locator("#toast")).to_contain_text("Undone: Unnamed agent added to A")
    assert (vault / "A.md").read_text() == "a" and "more" in (vault / "B.md").read_text()
    press(page, "Redo")
    expect(page.get_by_role("listitem").first).to_contain_text("You redid a change to A")


def test_a_run_is_previewed_and_undone_as_one(page, open_console, open_gate, vault, monkeypatch):
    gate, now = open_gate({"A.md": "a\n"}), time.time
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: now() - 3600)
        gate.append_to_note("A.md", "an earlier run").unwrap()
    before = (vault / "A.md").read_text()
    gate.undo(gate.append_to_note("A.md", "a slip").unwrap().change_id).unwrap()
    for number in range(4):
        gate.append_to_note("A.md", f"line {number}").unwrap()
    visit(page, open_console(), "activity")
    expect(page.get_by_role("heading", level=3)).to_have_text("Unnamed agent made 6 changes to 1 file")
    press(page, "Show 2 earlier changes")
    expect(page.get_by_role("listitem")).to_have_count(7)
    press(page, "Undo this run")
    expect(page.locator("dialog del").filter(has_text="line")).to_have_count(4)
    assert "line 3" in (vault / "A.md").read_text()
    press(page, "Yes, undo")
    expect(page.get_by_role("listitem").first).to_contain_text("You undid 4 changes")
    assert (vault / "A.md").read_text() == before


def test_dates_and_filters_follow(page, open_console, open_gate):
    console, gate = open_console(), open_gate()
    gate.create_note("Beans", "text").unwrap(), gate.create_note("Peas", "text").unwrap()
    visit(page, console, "activity")
    page.get_by_label("Title of a note").fill("bean")
    expect(page.get_by_role("listitem")).to_contain_text(["created Beans"])
    expect(page.get_by_role("listitem")).to_have_count(1)
    page.evaluate(A_DAY_LATER)
    expect(page.get_by_role("heading", name="Yesterday")).to_be_visible()
    console.set_profile("newcomer")
    expect(page.get_by_role("radio", name="newcomer")).to_be_attached()
    page.get_by_label("Day").fill("2020-01-01")
    expect(page.get_by_text("Nothing here")).to_be_visible()
    page.get_by_label("Day").fill(time.strftime("%Y-%m-%d", time.localtime(console.api("activity")["rows"][0]["time"])))
    expect(page.get_by_role("listitem")).not_to_have_count(0)


def test_activity_points_out_remote_addresses_also_in_the_folded_part_of_a_run(page, open_console, open_gate):
    console, gate = open_console({"A.md": "a\n"}), open_gate(policy=APPROVE_ALL)
    for text in ("![](https://one.example/a.png)", "b", "c", "d", "![](https://two.example/a.png)"):
        gate.append_to_note("A.md", text).unwrap()
    page.goto(console.link)
    go(page, "Activity")
    expect(page.locator(".timeline .notice.red")).to_contain_text(["from two.example", "from one.example"])
