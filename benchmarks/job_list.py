"""Everyday jobs as an agent would do them. Each checks its result against the files, without Notegate's parsers."""

import base64
import json
import os
import re
import time
from collections import Counter
from datetime import date, timedelta

import yaml

JOBS = []
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
CONCEPTS, INBOX = "05 - Concepts", "06 - Inbox"
_FRONT_MATTER = re.compile(r"---\n(.*?\n)---(?:\n|\Z)", re.DOTALL)
_NO_PROSE = re.compile(r"^[ \t]*(`{3,}).*?^[ \t]*\1|`[^`\n]+`", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"%%.*?%%|<!--.*?-->", re.DOTALL)
_LINK = re.compile(r"\[\[([^\]|#\n]*?)\\?(?:[|#][^\n]*?)?\]\]")


def job(vault):
    return lambda work: JOBS.append((vault, work))


def furnish(hub, kepano):
    """The archives have no settings, attachments, recent changes or dated tasks, so a few of each are added."""
    for number, note in enumerate(sorted(hub.rglob("*.md"))):
        os.utime(note, (time.time() - (2 if number % 300 == 0 else 90) * 86400,) * 2)
    today, cards = date.today(), [{"id": "a", "type": "text", "text": "Rent bikes"}]
    cards.append({"id": "b", "type": "file", "file": "References/Kyoto.md"})
    nodes = [{**card, "x": 0, "y": 100 * row, "width": 200, "height": 80} for row, card in enumerate(cards)]
    added = {
        ".obsidian/daily-notes.json": json.dumps({"folder": "Daily", "template": "Templates/Daily Note Template"}),
        ".obsidian/templates.json": json.dumps({"folder": "Templates"}),
        "Notes/Japan.canvas": json.dumps({"nodes": nodes, "edges": []}),
        "Notes/Errands.md": f"- [ ] Renew passport 📅 {today - timedelta(3)}\n"
        f"- [x] Book flight 📅 {today - timedelta(9)}\n"
        f"- [ ] Pack 📅 {today + timedelta(20)}\n\n![[ticket.png]]\n",
        "Attachments/ticket.png": PIXEL,
        "Daily/2026-03-16.md": "- [x] Post the parcel\n- [/] Paint the fence\n- [ ] Call the bank\n",
        "Daily/Older/2026-03-18.md": "- [x] Mend the gate\n- [-] Wash the car\n",
        "Notes/Dashboard.md": '```dataview\nLIST FROM "Notes" WHERE contains(file.name, "Err")\n```\n\n'
        "```tasks\nnot done\npath includes Errands\n```\n",
        "Notes/Garden.md": "# Beds\nDig.\n\n# Compost\nTurn it weekly.[^1]\n\n[^1]: Or so.\n",
        "Notes/Spring.md": "See [[Garden#Compost]].\n",
    }
    for path, content in added.items():
        (kepano / path).parent.mkdir(exist_ok=True)
        (kepano / path).write_bytes(content.encode() if isinstance(content, str) else content)


def notes(root, folder=""):
    paths = (path for path in sorted((root / folder).rglob("*.md")) if ".trash" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_text("utf-8") for path in paths}


def properties(text):
    """Every value is text."""
    try:
        found = (block := _FRONT_MATTER.match(text)) and yaml.load(block[1].replace("{{", ""), yaml.CBaseLoader)
    except yaml.YAMLError:
        return {}
    return found if isinstance(found, dict) else {}


def values(text, name):
    value = properties(text).get(name) or []
    return value if isinstance(value, list) else [value]


def linked(text):
    return {name_of(target.strip()) for target in _LINK.findall(_NO_PROSE.sub("", text))} - {""}


def name_of(path):
    return path.rpartition("/")[2].removesuffix(".md").lower()


def firsts(table):
    assert len(table["rows"]) == table["total"] > 0
    return [row[0] for row in table["rows"]]


@job("hub")
def what_changed_this_week(agent, root):
    table = agent("query", where='file.mtime > now() - "1 week"', select=["file.path", "file.mtime"])
    assert set(firsts(table)) == {
        path for path in notes(root) if (root / path).stat().st_mtime > time.time() - 7 * 86400
    }


@job("hub")
def open_tasks(agent, root):
    table = agent("query", of="tasks", where="!task.done && task.text", select=["task.text", "file.name", "task.line"])
    prose = (
        _COMMENT.sub("", _NO_PROSE.sub("", text)) for text in notes(root).values() if "- [" in text or "* [" in text
    )
    task = re.compile(r"^[ \t>]*[-*] \[[^xX-]\] +\S", re.MULTILINE)
    assert len(firsts(table)) == sum(len(task.findall(text)) for text in prose)
    assert all(text in notes_line(root, name, line) for text, name, line in table["rows"])


def notes_line(root, name, number):
    return next(path for path in root.rglob("*.md") if path.stem == name).read_text("utf-8").split("\n")[number - 1]


@job("hub")
def concepts_that_are_not_published(agent, root):
    table = agent("query", where=f'file.inFolder("{CONCEPTS}") && !publish')
    texts = notes(root, CONCEPTS)
    assert set(firsts(table)) == {path for path, text in texts.items() if values(text, "publish") != ["true"]}


@job("hub")
def the_largest_folders(agent, root):
    counts = Counter(path.rpartition("/")[0] for path in notes(root))
    assert agent("query", groupBy="file.folder", limit=5)["rows"] == list(map(list, counts.most_common(5)))


@job("hub")
def the_ten_longest_notes(agent, root):
    table = agent("query", select=["file.path", "file.size"], sort=["file.size desc"], limit=10)
    texts = notes(root)
    assert [path for path, _ in table["rows"]] == sorted(texts, key=lambda path: -(root / path).stat().st_size)[:10]
    # A masked passage counts as its placeholder.
    assert all(size == (root / path).stat().st_size for path, size in table["rows"] if "#private" not in texts[path])


@job("hub")
def broken_links_in_a_folder(agent, root):
    where = f'file.inFolder("{CONCEPTS}") && !link.resolved && !link.target.contains("#")'
    table = agent("query", of="links", where=where, select=["link.target", "file.name", "link.line"])
    targets = {name for text in notes(root, CONCEPTS).values() for name in linked(text)}
    assert set(map(name_of, firsts(table))) == targets - set(map(name_of, notes(root)))


@job("hub")
def what_links_to_a_note(agent, root):
    table = agent("query", where='file.hasLink("Zettelkasten")')
    assert set(firsts(table)) == {path for path, text in notes(root).items() if "zettelkasten" in linked(text)}


@job("hub")
def every_line_with_an_exact_string(agent, root):
    hits = agent("search", query="Luhmann", mode="literal", limit=100)["hits"]
    lines = ((path, *line) for path, text in notes(root).items() for line in enumerate(text.split("\n"), 1))
    assert hits and {(h["path"], h["line"]) for h in hits} == {(p, n) for p, n, line in lines if "Luhmann" in line}


@job("hub")
def read_up_on_a_topic(agent, root):
    hits = agent("search", query="what is a digital garden", limit=3)["hits"]
    read = agent("read_notes", ids=[hit["id"] for hit in hits], maxChars=6000)["notes"]
    assert f"{CONCEPTS}/Digital garden.md" in [note["path"] for note in read]
    assert all((root / note["path"]).read_text("utf-8").startswith(note["body"][:200]) for note in read)


@job("hub")
def read_one_section_of_a_long_guide(agent, root):
    outline = agent("read_note", id="[[Digital garden]]", format="outline")
    assert "What is a digital garden?" in json.dumps(outline)
    body = agent("read_note", id=outline["id"], section="What is a digital garden?")["body"]
    assert body.startswith("## What is") and body + "## Contributing" in (root / outline["path"]).read_text("utf-8")


@job("hub")
def rename_a_note_and_repair_its_links(agent, root):
    before = {path for path, text in notes(root).items() if "spaced repetition" in linked(text)}
    agent("move_note", id="[[Spaced repetition]]", title="Spaced practice")
    after = {path: linked(text) for path, text in notes(root).items()}
    assert len(before) == sum("spaced practice" in names for names in after.values()) > 0
    assert not any("spaced repetition" in names for names in after.values())


@job("hub")
def triage_the_inbox(agent, root):
    before = notes(root, INBOX)
    table = agent("query", where=f'file.inFolder("{INBOX}") && tags.contains("seedling")', select=["file.id"])
    steps = [{"op": "set_properties", "args": {"id": found, "set": {"status": "review"}}} for found in firsts(table)]
    agent("batch", steps=steps)
    for path, text in notes(root, INBOX).items():
        assert text.replace("status: review\n", "") == before[path]
        assert (values(text, "status") == ["review"]) == ("seedling" in values(text, "tags"))


@job("kepano")
def the_best_rated_books(agent, root):
    table = agent("query", where='categories.contains(link("Books")) && rating >= 7', select=["file.path", "author"])
    books = {path: text for path, text in notes(root).items() if "[[Books]]" in values(text, "categories")}
    rated = {path: text for path, text in books.items() if any(int(rating) >= 7 for rating in values(text, "rating"))}
    assert firsts(table) and table["rows"] == [[path, values(text, "author")] for path, text in rated.items()]


@job("kepano")
def what_was_created_in_a_month(agent, root):
    table = agent("query", where='created >= "2023-09-01" && created < "2023-10-01"', sort=["created"])
    days = {path: "".join(values(text, "created")) for path, text in notes(root).items()}
    assert firsts(table) == sorted((path for path in sorted(days) if days[path].startswith("2023-09")), key=days.get)


@job("kepano")
def count_the_notes_of_each_category(agent, root):
    table = agent("query", where='categories && !file.inFolder("Templates")', groupBy="categories")
    texts = (text for path, text in notes(root).items() if not path.startswith("Templates/"))
    assert dict(table["rows"]) == Counter(category for text in texts for category in values(text, "categories"))


@job("kepano")
def run_a_view_of_a_base(agent, root):
    table = agent("query", base="Books.base", view="Author", this="[[Kevin Kelly]]")
    books = {path: text for path, text in notes(root).items() if "[[Books]]" in values(text, "categories")}
    written = [name_of(path) for path, text in books.items() if "[[Kevin Kelly]]" in values(text, "author")]
    assert list(map(name_of, firsts(table))) == written


@job("kepano")
def find_the_orphans(agent, root):
    table = agent("query", where='file.backlinks.isEmpty() && file.inFolder("References")')
    targets = {name for text in notes(root).values() for name in linked(text)}
    assert firsts(table) == [path for path in notes(root, "References") if name_of(path) not in targets]


@job("kepano")
def tick_the_overdue_task(agent, root):
    before = (root / "Notes/Errands.md").read_text("utf-8")
    table = agent(
        "query", of="tasks", where="!task.done && task.due < today()", select=["file.id", "task.line", "task.text"]
    )
    ((note, line, text),) = table["rows"]
    agent("set_task", id=note, line=line, text=text, status="done")
    assert (root / "Notes/Errands.md").read_text("utf-8") == before.replace("[ ] Renew", "[x] Renew")


@job("kepano")
def add_to_the_daily_note(agent, root):
    agent("append_to_note", id="daily:today", body="- Called Ann", section="Notes")
    text = (root / f"Daily/{date.today()}.md").read_text("utf-8")
    assert values(text, "tags") == ["daily"] and "![[Daily.base]]" in text and "- Called Ann" in text


@job("kepano")
def log_a_film_from_its_template(agent, root):
    create = {"title": "Alien", "folder": "References", "template": "Movie Template"}
    rate = {"id": "$1", "set": {"rating": 7}}
    agent("batch", steps=[{"op": "create_note", "args": create}, {"op": "set_properties", "args": rate}])
    found = properties((root / "References/Alien.md").read_text("utf-8"))
    assert (found["categories"], found["rating"], found["last"]) == (["[[Movies]]"], "7", str(date.today()))


@job("kepano")
def rename_a_tag(agent, root):
    before = notes(root)
    agent("rename", what="tag", old="to-read", new="unread")
    assert notes(root) == {path: text.replace("- to-read", "- unread") for path, text in before.items()} != before


@job("kepano")
def rename_a_property(agent, root):
    before = notes(root)
    agent("rename", what="property", old="imdbId", new="imdb")
    assert notes(root) == {path: text.replace("\nimdbId:", "\nimdb:") for path, text in before.items()} != before


@job("kepano")
def look_at_an_image_in_a_note(agent, root):
    ((embeds,),) = agent("query", where='file.name == "Errands"', select=["file.embeds"])["rows"]
    agent("read_file", path=embeds[0])
    assert [base64.b64decode(part["data"]) for part in agent.content if part["type"] == "image"] == [PIXEL]


@job("kepano")
def add_a_card_to_a_canvas(agent, root):
    file = agent("read_file", path="Japan.canvas")
    canvas = json.loads(file["text"])
    canvas["nodes"].append({**canvas["nodes"][0], "id": "c", "y": 200, "text": "Buy a rail pass"})
    agent("write_file", path=file["path"], text=json.dumps(canvas), revision=file["revision"])
    cards = json.loads((root / "Notes/Japan.canvas").read_text("utf-8"))["nodes"]
    assert [card.get("text") for card in cards] == ["Rent bikes", None, "Buy a rail pass"]


@job("kepano")
def write_a_weekly_review(agent, root):
    where = 'task.statusType == "DONE" && file.name >= "2026-03-16" && file.name <= "2026-03-22"'
    done = agent("query", of="tasks", where=where)["rows"]
    agent("append_to_note", id="weekly:2026-03-18", body="\n".join(f"- {text}" for _, _, text in done))
    assert (root / "2026-W12.md").read_text("utf-8") == "- Post the parcel\n- Mend the gate\n"


@job("kepano")
def roll_tasks_over(agent, root):
    tasks = agent("query", of="tasks", where='!task.done && file.inFolder("Daily")')["rows"]
    steps = [{"op": "set_task", "args": {"id": path, "text": text, "status": "-"}} for path, _, text in tasks]
    body = "\n".join(f"- [ ] {text}" for _, _, text in tasks)
    agent("batch", steps=[*steps, {"op": "append_to_note", "args": {"id": "daily:tomorrow", "body": body}}])
    texts = notes(root, "Daily")
    assert texts["Daily/2026-03-16.md"] == "- [x] Post the parcel\n- [-] Paint the fence\n- [-] Call the bank\n"
    assert texts[f"Daily/{date.today() + timedelta(1)}.md"].endswith("- [ ] Paint the fence\n- [ ] Call the bank\n")


@job("kepano")
def read_a_dashboard(agent, root):
    body = agent("read_note", id="Dashboard", expand=True)["body"]
    assert "Errands" in body and "Pack" in body and "Book flight" not in body and "```" not in body


@job("kepano")
def split_a_note(agent, root):
    split = {"id": "[[Garden]]", "section": "Compost", "title": "Compost"}
    agent("batch", steps=[{"op": "extract_section", "args": split}])
    texts = notes(root, "Notes")
    assert texts["Notes/Compost.md"] == "# Compost\nTurn it weekly.[^1]\n\n[^1]: Or so.\n"
    assert texts["Notes/Garden.md"].split() == ["#", "Beds", "Dig.", "#", "Compost", "[[Compost]]"]
    assert texts["Notes/Spring.md"] == "See [[Compost#Compost]].\n"


@job("hub")
def what_is_new_since_monday(agent, root):
    folder = "04 - Guides, Workflows, & Courses"
    monday = time.mktime((date.today() - timedelta(date.today().weekday())).timetuple())
    path = next(path for path in notes(root, folder) if (root / path).stat().st_mtime < monday)
    with (root / path).open("a", encoding="utf-8") as note:
        note.write("\n\nThe owner has added this.\n")
    reply = agent("batch", steps=[{"op": "recent_changes", "args": {"since": "monday", "folder": folder}}])
    found = {note["path"]: note["passages"] for note in reply["results"][0]["notes"]}
    assert set(found) == {path for path in notes(root, folder) if (root / path).stat().st_mtime >= monday}
    assert [passage["text"] for passage in found[path]] == ["The owner has added this."]
