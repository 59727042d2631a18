"""The console leads with what was asked, and lets the owner answer exactly that."""

import pytest
from playwright.sync_api import expect

from notegate import Policy
from notegate._engine.gate.brake import Limits
from notegate._engine.gate.profiles import Profile
from support import APPROVE_ALL, snapshot, write_files
from support.browser import go, press, visit
from support.mcp import agent

LONG = "".join(f"Paragraph {number} has teh typo.\n\n" for number in range(30))
TIDY = {"Long.md": LONG, "Keep.md": "keep\n", "Drop.md": "drop\n", "Map.md": "[[Drop]]\n", "Old.md": "old\n"}
TAGGED = {f"T/{number}.md": "#yard\n" for number in range(3)}


def step(op, **args):
    return {"op": op, "args": args}


RENAME, MERGE = (
    step("rename", what="tag", old="yard", new="garden"),
    step("merge_notes", keep="Keep.md", drop="Drop.md"),
)


@pytest.fixture
def as_agent(open_gate):
    def opened(console, preset):
        console.set_profile(preset, preset)
        return open_gate(profile=preset)

    return opened


def test_a_tidy_is_taken_by_intent_and_by_paragraph(page, open_console, as_agent, vault):
    gate = as_agent(console := open_console(TIDY | TAGGED), "review")
    fixes = [
        step("edit_note", id="Long.md", old=f" {number} has teh", new=f" {number} has the") for number in range(11)
    ]
    steps = [RENAME, MERGE, step("delete_note", id="Old.md"), *fixes]
    visit(page, console, f"proposal?id={gate.batch(steps, title='Spring tidy').unwrap().proposal_id}")
    intents = ["rename the tag yard to “garden”, in 3 notes", "merge Drop into “Keep”", "delete Old", "edit Long"]
    expect(page.locator(".intent")).to_contain_text(intents)
    expect(page.get_by_text("The agent calls this Spring tidy")).to_be_visible()
    expect(page.get_by_text("Half a merge").first).to_be_visible()
    for key in "jjx":
        page.keyboard.press(key)
    page.get_by_role("article", name="Old.md").get_by_role("checkbox").uncheck()
    page.get_by_label("Include Long.md, line 21").uncheck()
    press(page.locator(".hunk").filter(has_text="Paragraph 0 has the"), "Reword…")
    page.get_by_label("Your wording").fill("Mine.")
    press(page, "Use my wording")
    page.reload()
    press(page, "Accept 15 of 18")
    press(page, "Yes, accept")
    expect(page.locator(".intent")).to_have_count(3)
    text = (vault / "Long.md").read_text()
    assert text.startswith("Mine.\n\nParagraph 1 has the") and text.count("has the") == 9 and "10 has teh" in text
    assert sorted((vault / path).read_text() for path in TAGGED) == ["#garden\n", "#garden\n", "#yard\n"]
    assert (vault / "Old.md").exists() and not (vault / "Drop.md").exists()
    press(page, "Reject…")
    press(page, "Yes, reject")
    expect(page.get_by_text("Rejected the rest. What you accepted earlier stays.")).to_be_visible()
    go(page, "Activity")
    page.get_by_label("Title of a note").fill("garden")
    expect(page.get_by_role("listitem").last).to_contain_text("review renamed the tag yard to “garden”")
    expect(page.get_by_role("listitem").last).to_contain_text("also merged 'Drop' into “Keep”")


def test_accepting_stops_and_shows_what_the_owner_changed_meanwhile(page, open_console, as_agent, open_gate, vault):
    gate = as_agent(console := open_console(TIDY | {"Work/Plan.md": "plan"}), "review")
    steps = [MERGE, step("delete_note", id="Old.md"), step("create_note", title="New", body="new", folder="Work")]
    visit(
        page,
        console,
        f"proposal?id={gate.batch([*steps, step('append_to_note', id='Long.md', body='x')]).unwrap().proposal_id}",
    )
    press(page, "Accept all")
    owner = open_gate(policy=APPROVE_ALL)
    owner.delete_note("Keep.md"), owner.move_note("Old.md", "Spared"), owner.rename("folder", "Work", "Job")
    before = snapshot(vault)
    press(page, "Yes, accept")
    expect(page.get_by_text("Nothing was accepted.")).to_be_visible()
    expect(page.get_by_role("article")).to_contain_text(
        ["Keep.md was deleted", "moved to Spared/Old.md", "create New in Job"]
    )
    expect(page.get_by_role("button", name="Accept 2 of 6")).to_be_visible()
    assert snapshot(vault) == before


def test_forty_requests_in_thirteen_folders_take_two_clicks_and_one_row(page, open_console, open_gate, vault):
    paths = [f"F{number % 13}/{number}.md" for number in range(42)]
    gate, console = open_gate(dict.fromkeys(paths, "text")), open_console()
    gate.delete_note(paths[0]), gate.delete_note(paths[1])
    page.goto(console.link)
    press(page.get_by_role("article").first, "Reject")
    press(page.get_by_role("article").last, "Reject")
    for path in paths[2:]:
        gate.delete_note(path)
    expect(page.get_by_role("heading", name="40 requests from")).to_be_visible()
    page.get_by_role("button", name="Approve all…").last.click()
    press(page.get_by_role("dialog"), "Approve all")
    expect(page.get_by_text("Approved 40 of 40 requests.")).to_be_visible(timeout=60_000)
    assert [path for path in paths if (vault / path).exists()] == paths[:2]
    answers = [row for row in console.api("activity", inRuns=True)["rows"] if row["kind"] == "answer"]
    assert [(row["answer"], row["times"]) for row in answers] == [("approved", 40), ("rejected", 2)]


def test_ticked_requests_are_named_in_full_and_cancel_stops(page, open_console, open_gate, vault):
    gate, held = open_gate({f"{number}.md": "text" for number in range(17)}), []
    for start in (0, 8):
        gate.batch([step("delete_note", id=f"{number}.md") for number in range(start, start + 8)])
    gate.delete_note("16.md")
    page.goto(open_console().link)
    for number in (0, 1):
        page.get_by_role("article").nth(number).get_by_label("Tick:").check()
    press(page, "Approve 2 ticked…")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_count(16)
    page.route("**/api/answer", lambda route: held.append(route))
    press(page.get_by_role("dialog"), "Approve ticked")
    press(page, "Cancel")
    held[0].continue_()
    expect(page.get_by_text("Approved 1 of 2 requests. 1 still waiting.")).to_be_visible()
    assert len(list(vault.glob("*.md"))) == 9


def test_requests_have_their_own_verbs_and_a_summary_says_what_failed(page, open_console, as_agent, open_gate, vault):
    console = open_console(TAGGED | {"A.md": "a", "B.md": "b", "Props.md": "---\nkind: seed\n---\n"})
    careful = as_agent(console, "ask-first")
    careful.call(RENAME["op"], RENAME["args"])
    careful.edit_note("A.md", "a", "x"), careful.edit_note("B.md", "b", "y")
    console.project.profiles.save("braked", Profile(APPROVE_ALL, limits=Limits(0, 0)))
    braked = open_gate(profile="braked")
    braked.delete_note("Props.md"), braked.create_note("New", "fresh words", "/"), braked.move_note("A.md", "Far")
    page.goto(console.link)
    headings = [
        "rename the tag yard to “garden”, in 3 notes",
        "edit A",
        "edit B",
        "delete Props",
        "create New",
        "move A",
    ]
    expect(page.locator("article > h2")).to_contain_text(headings)
    expect(page.locator("del").filter(has_text="kind: seed")).to_be_visible()
    expect(page.locator("ins").filter(has_text="fresh words")).to_be_visible()
    write_files(vault, {"B.md": "mine"})
    page.get_by_role("button", name="Approve all…").first.click()
    press(page.get_by_role("dialog"), "Approve all")
    expect(page.get_by_role("status").filter(has_text="Approved 2 of 3")).to_contain_text("edit B")
    assert [row["times"] for row in console.api("activity")["rows"] if row["kind"] == "answer"] == [2]


def test_a_run_is_undone_around_a_note_that_the_owner_typed_in(page, open_console, open_gate, vault):
    gate = open_gate({"A.md": "a\n", "B.md": "b\n"})
    gate.append_to_note("A.md", "more"), gate.append_to_note("B.md", "other")
    write_files(vault, {"A.md": "a\nmy own\n"})
    visit(page, open_console(), "activity")
    press(page, "Undo this run")
    expect(page.locator("dialog .notice")).to_contain_text("A.md")
    press(page, "Yes, undo the rest")
    expect(page.locator("#toast")).to_contain_text("except in 1 note")
    assert snapshot(vault) == {"A.md": b"a\nmy own\n", "B.md": b"b\n"}


def test_access_names_real_folders_and_true_rules_and_raises_no_false_alarm(page, open_console, vault):
    console, held = open_console({"References/A.md": "a", "Diary/B.md": "b", ".aiignore": "/Diary/\n"}), []
    console.set_profile("kept")
    console.project.profiles.save("reader", Profile(Policy.preset("default").to_json(), allow=["NotesRead"]))
    visit(page, console, "access?profile=kept")
    press(page, "Choose rules…")
    page.get_by_label("Keep it to the folder").fill("references")
    press(page, "Save")
    expect(page.get_by_text("Kept to the folder References")).to_be_visible()
    page.route("**/api/access", lambda route: held.append(route), times=1)
    page.get_by_text("reader", exact=True).click()
    expect(page.get_by_text("Looking through your notes…")).to_be_visible()
    expect(page.get_by_role("button", name="Choose rules…")).to_have_count(0)
    held[0].continue_()
    expect(page.get_by_role("heading", name="Read only")).to_be_visible()
    page.get_by_role("button", name="Release…").first.click()
    press(page, "Yes, release it")
    expect(page.locator("#toast")).to_contain_text("Released.")
    assert console.api("privacy")["alerts"] == []
    with agent("--vault", vault, "--profile", "kept") as client:
        assert (
            client.result("create_note", title="N", body="n", folder="References/Sub")["path"] == "References/Sub/N.md"
        )
        assert "is outside" in client.error("create_note", title="N", body="n", folder="Diary")


def test_500_waiting_requests_are_listed_and_the_next_is_refused(open_console, open_gate):
    gate, console = open_gate({f"{number}.md": "text" for number in range(501)}), open_console()
    codes = [gate.delete_note(f"{number}.md").code for number in range(501)]
    assert codes == ["approval_required"] * 500 + ["too_large"]
    last = console.api("pulse")["questions"][499]
    assert console.api("approval", id=last)["phrases"][0]["subject"] == "499"
    assert console.api("answer", id=last, answer="once")["isDone"]
