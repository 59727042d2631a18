"""The console in a real Chromium, beside real agents."""

import re

import pytest
from playwright.sync_api import expect

from apple.conftest import mac  # noqa: F401
from apple.standin import line
from support import call_cli, rule, run_cli, snapshot
from support.browser import go, press
from support.mcp import agent
from support.pdfs import Text, make_pdf

SHOPPING = "- twine\r\n- canes\r\n"
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'


def test_an_agent_asks_the_owner_approves_the_agent_deletes_and_the_owner_undoes(page, start_console, vault):
    console = start_console({"Home/Shopping.md": SHOPPING})
    run_cli("--vault", vault, "profile", "set", "claude-desktop")
    before = snapshot(vault)
    page.goto(console.link)
    expect(page.get_by_text("Nothing is waiting for you")).to_be_visible()

    with agent("--vault", vault, "--profile", "claude-desktop") as claude:
        assert claude.error("delete_note", id="Home/Shopping.md").startswith("approval_required")
        card = page.get_by_role("article")
        expect(card.get_by_role("heading").first).to_have_text("Claude Desktop wants to delete Shopping in Home")
        expect(card).to_contain_text("twine")
        expect(page).to_have_title("(1) Notegate")
        press(card, "Approve once")
        expect(card).to_contain_text("Approved once. It is done.")
        assert not (vault / "Home/Shopping.md").exists()

        done = snapshot(vault)
        assert claude.result("delete_note", id="Home/Shopping.md")["changeId"]
        assert snapshot(vault) == done
        go(page, "Activity")

        row = page.get_by_role("listitem").filter(has_text="Claude Desktop deleted Shopping")
        press(row, "Undo")
        expect(row).to_contain_text("Undone")
        expect(page.get_by_role("listitem").first).to_contain_text("You brought back Shopping")
        assert snapshot(vault) == before
        assert claude.result("read_note", id="Home/Shopping.md")["body"] == SHOPPING
        assert claude.error("delete_note", id="Home/Shopping.md").startswith("approval_required")


def test_always_and_taking_it_back_by_keyboard_alone(page, open_console, open_gate):
    gate = open_gate({"Home/A.md": "a", "Home/B.md": "b", "Home/C.md": "c"})
    gate.delete_note("Home/A.md")
    page.goto(open_console().link)

    def reach_and_press(name):
        expect(page.get_by_text(name, exact=True).first).to_be_visible()
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {name}")

    reach_and_press("Always allow…")
    expect(page.get_by_role("listitem")).to_have_text("delete notes in Home")
    reach_and_press("Yes, always allow")
    expect(page.get_by_role("article")).to_contain_text("Allowed from now on")
    gate.delete_note("Home/A.md").unwrap()
    gate.delete_note("Home/B.md").unwrap()

    reach_and_press("Access")
    reach_and_press("Take back")
    expect(page.get_by_text("Always allowed")).to_be_hidden()
    assert gate.delete_note("Home/C.md").error.code == "approval_required"


def test_a_diff_is_shown_and_a_rejection_appears_in_the_activity(page, open_console, vault, policy_file):
    console = open_console({"Plan.md": "Sow in March.\n-- signed\n"})
    options = ["--vault", vault, "--policy", policy_file({"*": [rule("ask")]})]
    edit = {"op": "edit_note", "id": "Plan.md", "old": "March.\n-- signed", "new": "April.\n++ signed"}
    call_cli(*options, **edit)
    page.goto(console.link)
    expect(page.locator("del")).to_have_text(["Sow in March.", "-- signed"])
    expect(page.locator("ins")).to_have_text(["Sow in April.", "++ signed"])
    expect(page.locator("ins mark")).to_have_text(["April.", "++"])
    expect(page.get_by_role("article")).to_contain_text("started with a policy of its own")
    expect(page.get_by_role("button", name="Always")).to_have_count(0)
    press(page, "Reject")
    expect(page.get_by_role("article")).to_contain_text("Rejected")
    assert call_cli(*options, **edit)["error"]["code"] == "rejected"
    go(page, "Activity")
    rows = [
        re.compile("was not allowed to edit Plan.*You said no"),
        "You rejected Unnamed agent's request to edit Plan",
    ]
    expect(page.get_by_role("listitem")).to_contain_text(rows)


def test_a_double_click_answers_one_question_and_undoes_once(page, open_console, open_gate, vault):
    gate = open_gate({"A.md": "a", "B.md": "b"})
    gate.delete_note("A.md"), gate.delete_note("B.md")
    console = open_console()
    page.goto(console.link)
    expect(page.get_by_role("button", name="Approve once")).to_have_count(2)
    page.get_by_role("button", name="Approve once").first.dblclick(delay=100)
    go(page, "Activity")
    page.get_by_role("button", name="Undo").dblclick(delay=300)
    expect(page.get_by_role("listitem").filter(has_text="deleted A")).to_contain_text("Undone")
    assert len(console.api("pulse")["questions"]) == 1
    assert len(console.api("activity", show="changes")["rows"]) == 2
    assert (vault / "A.md").read_text() == "a"


def test_text_stays_text_in_every_view(page, open_console, open_gate):
    gate = open_gate({"Trap.md": f"# {MARKUP}\nzebra {MARKUP} [[<b>x]] \u202egpj.exe\n"})
    open_gate(approver=lambda request: True).append_to_note("Trap.md", MARKUP).unwrap()
    gate.delete_note("Trap.md")
    page.goto(open_console().link)

    def shows_it_as_text():
        expect(page.get_by_role("main")).to_contain_text(MARKUP)
        assert page.locator("main :is(img, script, b)").count() == 0
        # A note's own paragraphs keep their direction marks, as in Obsidian. Nothing around them does.
        in_prose = "".join(page.locator(".prose").all_text_contents()).count("\u202e")
        assert page.get_by_role("main").text_content().count("\u202e") == in_prose

    shows_it_as_text()
    go(page, "Activity")
    press(page, "Details")
    shows_it_as_text()
    page.keyboard.press("/")
    page.get_by_role("searchbox").fill("zebra")
    shows_it_as_text()
    page.get_by_role("link", name="Trap").click()
    expect(page.locator(".missing")).to_contain_text("<b>x")
    shows_it_as_text()
    assert page.title() == "(1) Notegate"


def test_search_leads_to_a_note_and_along_its_links(page, open_console):
    files = {"Bed.md": "## Spring\nSow tomatoes. [[Compost]]", "Compost.md": "Turn it.", "Soup.md": "See [[Bed]]."}
    page.goto(open_console(files).link)
    go(page, "Search")
    page.get_by_role("searchbox").fill("tomatoes")
    expect(page.get_by_text("1 result")).to_be_visible()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".prose mark")).to_have_text("tomatoes")
    expect(page.get_by_role("list", name="Notes that link here")).to_have_text("Soup")
    page.get_by_role("list", name="Links from this note").get_by_role("link", name="Compost").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Compost")
    page.go_back(), page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("tomatoes")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_tree_shows_each_folders_access_at_any_width(page, open_console, vault, width, scheme):
    console = open_console({"Inbox/A.md": "", f"Work/{'long' * 40}.md": "", "Diary/C.md": "", ".aiignore": "Diary/"})
    run_cli("--vault", vault, "profile", "set", "helper", "--preset", "inbox")
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto(console.link)
    go(page, "Access")
    page.get_by_role("button", name="Work 1 note").click()
    expect(page.locator(".pill")).to_have_text(["Read only", "Private", "Read and change", "Read only", "Read only"])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 128) == (scheme == "dark")


def test_the_page_needs_its_link_and_says_when_the_console_stops(page, start_console):
    console = start_console()
    page.goto(console.origin)
    expect(page.get_by_text("This page is locked")).to_be_visible()
    page.goto(console.link)
    expect(page.get_by_role("heading", name="Approvals")).to_be_visible()
    assert console.token not in page.url
    second = page.context.new_page()
    second.goto(console.origin + "/#/activity")
    expect(second.get_by_role("heading", name="Activity")).to_be_visible()
    console.process.terminate()
    assert console.process.wait(30) == 0
    expect(second.get_by_text("The console has stopped")).to_be_visible()


def test_a_pdf_page_shows_its_anchor_where_the_quote_is(page, open_console, vault, tmp_path):
    second = [Text("Nothing of note.", y=100), Text("Frost kills tomato seedlings.", x=306, y=396)]
    (tmp_path / "frost.pdf").write_bytes(make_pdf(["A first page about gardens.", second]))
    source = call_cli("--vault", vault, "--yes", op="add_source_pdf", path=str(tmp_path / "frost.pdf"))["result"]
    call_cli("--vault", vault, op="create_anchor", id=source["id"], quote="Frost kills tomato", note="Wait for May")
    page.goto(open_console().link)
    go(page, "Search")
    page.get_by_role("searchbox").fill("gardens")
    page.locator(".hit").click()
    expect(page.get_by_role("img", name="Page 1")).to_be_visible()
    expect(page.locator(".highlight.chosen")).to_have_count(1)
    press(page, "Wait for May")
    expect(picture := page.get_by_role("img", name="Page 2")).to_be_visible()
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
    sheet, mark = picture.bounding_box(), page.locator(".highlight").bounding_box()
    assert (mark["x"] - sheet["x"]) / sheet["width"] == pytest.approx(0.5, abs=0.01)
    assert (mark["y"] + mark["height"] - sheet["y"]) / sheet["height"] == pytest.approx(0.5, abs=0.01)
    page.get_by_label("Zoom").select_option("200")
    assert picture.bounding_box()["width"] == pytest.approx(2 * sheet["width"], abs=2)
    expect(page.locator(".highlight")).to_be_in_viewport()
    go(page, "Activity")
    press(page.get_by_role("listitem").first, "Details")
    expect(page.locator("ins")).to_contain_text('anchor: page 2, "Frost kills tomato", Wait for May')


def test_an_edit_that_destroys_a_checklist_can_be_accepted_for_good(page, open_console, mac):  # noqa: F811
    note = mac.add_note("Packing", line("Tent", style="checklist"))
    mac.save_database()
    console = open_console(vault=None, apple=True)
    append = {"op": "append_to_note", "id": note, "body": "Stove"}
    refusal = call_cli("--apple", **append)["error"]
    assert refusal["code"] == "lossy"
    page.goto(console.link)
    expect(page.get_by_role("article")).to_contain_text("This would destroy the note's checklist.")
    press(page, "Always allow…")
    expect(page.get_by_role("dialog")).to_contain_text("checklist")
    press(page, "Yes, always accept")
    expect(page.get_by_role("article")).to_contain_text("Accepted from now on")
    assert "Stove" in mac.text(note)
    assert call_cli("--apple", **append)["ok"]
    assert mac.text(note).count("Stove") == 1
    page.get_by_text("Answered", exact=True).click()
    press(page.get_by_role("listitem").filter(has_text="may lose: checklist"), "Withdraw")
    expect(page.get_by_text("No longer in force")).to_be_visible()
    assert console.api("answered")["losses"] == []
