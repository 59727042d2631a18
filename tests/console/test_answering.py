"""Answering requests in the browser: nothing gets through that the owner did not allow."""

import time

from playwright.sync_api import expect

from support import APPROVE_ALL, snapshot
from support.browser import go, press

THREE = {f"Home/{name}.md": name.lower() for name in "ABC"}


def card_of(page, text):
    return page.get_by_role("article").filter(has=page.get_by_role("heading", name=text))


def always_allow(page, card):
    press(card, "Always allow…")
    press(page, "Yes, always allow")
    expect(card).to_contain_text("Allowed from now on")


def test_always_names_the_other_requests_and_leaves_nothing_behind(page, open_console, open_gate, vault):
    gate = open_gate(THREE)
    for path in THREE:
        gate.delete_note(path)
    page.goto(open_console().link)
    press(card_of(page, "delete “A”"), "Always allow…")
    expect(page.get_by_role("dialog")).to_contain_text("also allows 2 other waiting requests")
    press(page, "Yes, always allow")
    expect(card_of(page, "delete “B”").locator(".outcome:has(.green)")).to_contain_text("Allowed by the new rule")
    go(page, "Access")
    press(page, "Take back")
    expect(page.get_by_text("Always allowed")).to_be_hidden()
    assert [gate.delete_note(f"Home/{name}.md").error.code for name in "BC"] == ["approval_required"] * 2
    assert sorted(path.name for path in (vault / "Home").iterdir()) == ["B.md", "C.md"]


def test_a_rejection_outlasts_retries_and_always_until_it_is_lifted(page, open_console, open_gate):
    gate, console = open_gate(THREE), open_console()
    gate.delete_note("Home/A.md"), gate.delete_note("Home/B.md")
    page.goto(console.link)
    press(card_of(page, "delete “A”"), "Reject")
    expect(card_of(page, "delete “A”")).to_contain_text("Rejected")
    assert [gate.delete_note("Home/A.md").error.code for _ in range(2)] == ["rejected"] * 2
    always_allow(page, card_of(page, "delete “B”"))
    assert gate.delete_note("Home/A.md").error.code == "rejected"
    assert console.api("pulse")["questions"] == []

    unused = gate.delete_note(gate.create_note("D", "d", folder="Work").unwrap().id).error.approval_id
    console.project.approvals.answer(unused, approve=True, by="the terminal")
    page.get_by_text("Answered", exact=True).click()
    press(page.get_by_role("listitem").filter(has_text="may not delete A"), "Lift")
    press(page.get_by_role("listitem").filter(has_text="may, once, delete D"), "Withdraw")
    expect(page.get_by_role("button", name="Withdraw")).to_have_count(0)
    assert console.api("answered")["rows"] == []
    gate.delete_note("Home/A.md").unwrap()


def test_a_delete_shows_what_would_go_and_spares_a_rewritten_note(page, open_console, open_gate, vault):
    front = "---\n" + "".join(f"key{number}: value\n" for number in range(12)) + "---\n"
    gate = open_gate({"Plan.md": front + "Sow in March.", "Bed.md": "[[Plan]]"})
    gate.delete_note("Plan.md")
    page.goto(open_console().link)
    card = page.get_by_role("article")
    expect(card.locator("del").last).to_have_text("Sow in March.")
    expect(card).to_contain_text("It breaks the links to it in Bed")
    (vault / "Plan.md").write_text("A week of new work.")
    press(card, "Approve once")
    expect(card).to_contain_text("Your answer changed nothing")
    expect(card.get_by_role("button", name="Approve 0 of 1")).to_be_disabled()
    press(card, "Dismiss")
    expect(card).to_contain_text("Dismissed")
    assert gate.delete_note("Plan.md").error.code == "approval_required"
    expect(page.locator("del").last).to_have_text("A week of new work.")


def test_a_request_is_approved_by_the_paragraph(page, open_console, open_gate, vault):
    gate = open_gate({"Plan.md": "one\n\ntwo\n\nthree\n", "Old.md": "old\n"})
    edits = [{"op": "edit_note", "args": {"id": "Plan.md", "old": old, "new": old.upper()}} for old in ("one", "three")]
    gate.batch(steps := [*edits, {"op": "delete_note", "args": {"id": "Old.md"}}])
    page.goto(open_console().link)
    page.get_by_label("Include: delete Old").uncheck()
    press(page.locator(".hunk").filter(has_text="THREE"), "Reword…")
    page.get_by_label("Your wording").fill("Mine.")
    press(page, "Use my wording")
    press(page, "Approve 2 of 3")
    expect(page.get_by_role("article")).to_contain_text("Approved in part")
    assert snapshot(vault) == {"Plan.md": b"ONE\n\ntwo\n\nMine.\n", "Old.md": b"old\n"}
    assert "delete 'Old' in '/': left out" in gate.batch(steps).unwrap().warning


def test_requests_about_sources_have_true_headings_and_diffs(page, open_console, open_gate):
    console = open_console()
    owner = open_gate(policy=APPROVE_ALL)
    kept, dropped = (owner.add_source_ref(title=title).unwrap().id for title in ("Frost", "Frost again"))
    owner.create_source_folder("Empty").unwrap()
    console.set_profile("careful", "ask-first")
    gate = open_gate(profile="careful")
    gate.edit_source_metadata(kept, fields={"title": 'The "Best" [sic]'})
    gate.merge_sources(kept, dropped)
    gate.delete_source_folder("Empty")
    page.goto(console.link)
    headings = ["edit the source Frost", "merge the source Frost again into “Frost”", "delete the source folder Empty"]
    expect(page.locator("article h2")).to_contain_text(headings)
    expect(page.locator("ins").first).to_have_text('title: The "Best" [sic]')


def test_what_failed_to_load_is_tried_again(page, open_console, open_gate):
    open_gate(THREE).delete_note("Home/A.md")
    for route in ("approval", "note"):
        page.route(f"**/api/{route}", lambda route: route.abort(), times=1)
    page.goto(open_console().link)
    page.get_by_role("article").get_by_role("link", name="A").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("A")


def test_similar_requests_are_answered_together_and_a_newcomer_is_not(page, open_console, open_gate, vault):
    gate, console = open_gate(THREE), open_console()
    gate.delete_note("Home/A.md"), gate.delete_note("Home/B.md")
    page.goto(console.link)
    (together := page.get_by_role("button", name="Approve all")).hover()
    place = together.bounding_box()
    gate.delete_note("Home/C.md")
    expect(page.get_by_role("article")).to_have_count(3)
    assert together.bounding_box() == place
    together.click()
    press(page.get_by_role("dialog"), "Approve all")
    expect(page.get_by_text("It is done")).to_have_count(2)
    assert [path.name for path in (vault / "Home").iterdir()] == ["C.md"]


def test_of_two_tabs_only_the_first_answer_counts(page, open_console, open_gate, vault):
    open_gate(THREE).delete_note("Home/A.md")
    console, before, second = open_console(), snapshot(vault), page.context.new_page()
    stale = console.envelope("pulse")
    second.route("**/api/pulse", lambda route: route.fulfill(json=stale))
    for tab in (page, second):
        tab.goto(console.link)
        expect(tab.get_by_role("article")).to_be_visible()
    press(page, "Reject")
    expect(page.get_by_role("article")).to_contain_text("Rejected")
    press(second, "Approve once")
    expect(second.get_by_text("This request was rejected already")).to_be_visible()
    second.unroute("**/api/pulse")
    expect(second.get_by_role("article")).to_contain_text("Rejected elsewhere")
    assert snapshot(vault) == before


def test_requests_and_answers_expire_after_a_day(open_console, open_gate, vault, monkeypatch):
    gate, console = open_gate(THREE), open_console()
    waiting, rejected = (gate.delete_note(f"Home/{name}.md").error.approval_id for name in "AB")
    console.api("answer", id=rejected, answer="reject")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 25 * 3600)
    assert console.api("pulse")["questions"] == console.api("answered")["rows"] == []
    assert console.envelope("answer", id=waiting, answer="once")["error"]["code"] == "not_found"
    assert [gate.delete_note(f"Home/{name}.md").error.code for name in "AB"] == ["approval_required"] * 2
