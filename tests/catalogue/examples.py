"""Example calls of every operation, for the `plain` world. `<name>` is one of its ids.

Add one for each new operation, and for each argument that leads down another path.
"""

import shutil
from typing import NamedTuple

from catalogue.worlds import QUOTE

PLAN, LOG, LIST = "Work/Plan.md", "Work/Log.md", "Home/List.md"


class Example(NamedTuple):
    op: str
    args: dict
    fails: str | None = None  # the error's code when everything is approved
    idle: bool = False  # it is a write, but has nothing to change
    reply: str = "Some text."  # the model's

    def __str__(self):
        return f"{self.op} {self.args}"

    def but(self, **fields):
        return self._replace(**fields)


def call(op, /, **args):
    return Example(op, args)


def step(op, /, **args):
    return {"op": op, "args": args}


def failing(code, *examples):
    return [example.but(fails=code) for example in examples]


NOTE_WRITES = [
    call("create_note", title="New", body="[[Plan]] #animal", folder="Work"),
    call("create_note", title="Plan", body="a title that is taken", folder="Work"),
    call("create_note", title="Nowhere", body="", folder="Far/Away"),
    call("append_to_note", id=PLAN, body="more"),
    call("append_to_note", id=PLAN, body="more", section="Goals"),
    call("append_to_note", id="Work/Blank.md", body="more", idempotencyKey="once"),
    call("append_to_note", id=LIST, body="[[Plan#Goals]]"),
    call("edit_note", id=PLAN, old="Lot is 48", new="Lot is 00"),
    call("edit_note", id=PLAN, section="Steps", new="None."),
    call("edit_note", id=PLAN, new="All new.", revision="<revision>"),
    call("set_properties", id=PLAN, set={"due": "2026-03-16", "n": [1, None]}),
    call("set_properties", id=PLAN, set={"lot": 4821, "new": 1}),
    call("set_properties", id=PLAN, remove=["lot"]),
    call("set_properties", id=PLAN, set={"state": "open"}).but(idle=True),
    call("set_properties", id=PLAN, add={"tags": ["new"]}, drop={"tags": ["animal"]}),
    call("create_note", title="New", template="Plan", folder="Home"),
    call("append_to_note", id="daily:2026-03-16", body="more", section="Log", createSection=True),
    call("append_to_note", id="[[Plan#Goals]]", body="more", section="", position="start"),
    call("append_to_note", id=PLAN, body="more", position="beforeSubsections"),
    call("edit_note", id=PLAN, old="Twice.", new="Once.", all=True),
    call("edit_note", id=LIST, old="# Shop", new="# Market"),
    call("set_task", id=PLAN, line=12, text="Feed it", status="done"),
    call("set_task", id=PLAN, text="Feed", status="cancelled"),
    call("create_note", title="New", body="text", folder="Work", properties={"state": "open"}),
    call("append_to_note", id="weekly:2026-03-18", body="more"),
    call("extract_section", id=PLAN, section="Goals", title="Aims"),
    call("extract_section", id=LIST, section="Shop", title="Shop", toFolder="Far"),
    call("move_note", id=PLAN, title="Renamed"),
    call("move_note", id=PLAN, toFolder="Work/D"),
    call("move_note", id=LIST, title="Renamed"),
    call("move_note", id=LIST, toFolder="Far", title="Log", acceptBrokenLinks=True),
    call("rename", what="tag", old="animal", new="beast/small"),
    call("rename", what="property", old="state", new="status"),
    call("rename", what="heading", id=LIST, old="Shop", new="Market"),
    call("rename", what="heading", id=PLAN, old="Goals", new="Aims"),
    call("rename", what="folder", old="Home", new="H/Ut"),
    call("rename", what="file", old="Board.canvas", new="Work/Wall"),
    call("rename", what="file", old=LIST, new="Errands"),
    call("merge_notes", keep=LIST, drop="Home/Index.md"),
    call("merge_notes", keep=LIST, drop=PLAN),
    call("write_file", path="Work/New.base", text="views:\n  - type: table\n    name: All\n"),
    call("write_file", path="Work/New.canvas", text='{"nodes": []}'),
    call("attach_file", id=LIST, path="<inputs>/new.pdf", section="Shop"),
    call("delete_note", id=PLAN),
    call("delete_note", id=LIST),
    call("restore_note", id="<gone>"),
    call("withdraw").but(idle=True),
    *(call("undo", changeId=f"<{name}>") for name in ("appending", "moving", "deleting", "anchoring", "tagging")),
    *failing(
        "not_found",
        call("append_to_note", id=PLAN, body="more", section="Wishes"),
        call("append_to_note", id="Work/Marked.md", body="more"),
        call("edit_note", id="Private/Diary.md", old="quokka", new="x"),
        call("edit_note", id=PLAN, old="Lot is 49", new="Lot is 00"),
        call("set_properties", id="Work/Marked.md", remove=["ai"]),
        call("move_note", id="Private/Diary.md", toFolder="Home"),
        call("delete_note", id="Work/Late.md"),
        call("rename", what="tag", old="hushed", new="loud"),
        call("rename", what="folder", old="Only", new="Open"),
        call("rename", what="file", old="Home/scan.txt", new="mine"),
        call("merge_notes", keep=LIST, drop="Work/Marked.md"),
        call("create_note", title="New", template="Diary"),
        call("extract_section", id=PLAN, section="Wishes", title="New"),
        call("extract_section", id="Work/Marked.md", section="Goals", title="New"),
        call("undo", changeId="<hiddenChange>"),
        call("withdraw", ids=[PLAN]),
    ),
    *failing("bad_argument", call("edit_note", id=PLAN, old="Twice.", new="Once.")),
    *failing("conflict", call("set_properties", id=LOG, set={"a": 1}, revision="<revision>")),
    *failing("unsupported", call("set_properties", id="Work/Broken.md", set={"a": 1})),
]
SOURCE_WRITES = [
    call("add_source_pdf", path="<inputs>/new.pdf", folder="Work/New"),
    call("add_source_pdf", path="<inputs>/hushed.pdf"),
    call("add_source_pdf", path="<inputs>/open.pdf").but(idle=True),
    call("refresh_source", id="islands", fetch=False),
    call("add_source_ref", kind="reference", title="Another", folder="Work", fetch=False),
    call("add_source_ref", url="https://doi.org/10.1234/hushed", fetch=False),
    call("import_bibliography", path="<inputs>/new.bib", folder="Work"),
    call("import_bibliography", path="<inputs>/known.bib"),
    call("import_bibliography", path="<inputs>/corrected.bib", update=True),
    call("import_zotero", path="<inputs>/Zotero", folder="Work"),
    call("edit_source_metadata", id="rain", fields={"year": 2020, "authors": [{"family": "Lee", "given": "Ann"}]}),
    call("edit_source_metadata", id="<islands>", fields={"citeKey": "hushed"}),
    call("set_source_tags", id="rain", add=["x"], remove=["weather"]),
    call("move_source", id="islands", toFolder="Work/Shelf"),
    call("delete_source", id="islands"),
    call("merge_sources", keep="twin", drop="rain"),
    call("merge_sources", keep="islands", drop="open"),
    call("create_source_folder", path="Work/New"),
    call("rename_source_folder", path="Work/Papers", toPath="Work/Articles"),
    call("delete_source_folder", path="Work/Empty"),
    call("create_anchor", id="islands", quote=QUOTE),
    call("create_anchor", id="islands", page=3, note="The last page"),
    call("update_anchor", id="<anchor>", note="Mine"),
    call("update_anchor", id="<anchor>", quote="A second page"),
    call("delete_anchor", id="<anchor>"),
    *failing(
        "not_found",
        call("create_anchor", id="islands", quote="A numbat eats termites"),
        call("update_anchor", id="<anchor>", page=2),
        call("set_source_tags", id="hushed", add=["x"]),
        call("delete_source", id="<hiddenSource>"),
        call("merge_sources", keep="rain", drop="besidePapers"),
        call("delete_anchor", id="<hiddenAnchor>"),
        call("rename_source_folder", path="Private", toPath="Public"),
    ),
]
_FORMATTED = {"format": "text", "style": "ieee"} if shutil.which("pandoc") else {"format": "bibtex"}
READS = [
    *(call(op) for op in ("list_notes", "list_folders", "list_tags", "list_sources", "find_duplicates", "history")),
    *(call(op, folder="Work") for op in ("list_notes", "list_folders", "list_tags", "list_sources", "history")),
    *(call(op, id=PLAN) for op in ("read_note", "note_links", "related_notes")),
    *(call(op, id=LIST) for op in ("read_note", "note_links", "related_notes")),
    call("status"),
    call("read_file", path="Home/Board.canvas"),
    call("describe", op="undo"),
    call("search", query="Lot is 48", mode="literal"),
    call("search", query=r"\d{3}|hushed|\[\[", mode="regex", limit=2),
    call("read_note", id=PLAN, section="Goals", format="text"),
    call("read_note", id="[[Plan]]", format="outline"),
    call("read_notes", ids=[LIST, "obsidian://open?file=Plan", "Plan", "[[Diary]]"], maxChars=60),
    call("list_notes", tag="animal"),
    call("list_notes", tag="bank", folder="Work", limit=1),
    call("list_notes", properties={"lot": 4821}),
    call("list_notes", properties={"state": "open"}, limit=1),
    call("list_notes", folder="Recently Deleted"),
    call("note_links", id="Home/Index.md", hops=2),
    call("note_links", id=LIST, direction="in", limit=1),
    call("note_links", id="<open>"),
    call("note_links", id="<rain>"),
    call("related_notes", id="Home/Index.md"),
    call("history", id=LOG),
    call("history", id="<islands>", limit=1),
    call("search", query="quokka"),
    call("search", query="quokka", limit=1, scope="notes", tag="animal"),
    call("search", query="marsupail"),
    call("search", query='quok "hushed quokka"', passages=3),
    call("search", query="quokka", within=[LIST], passages=2),
    call("search", query="quokka", where='file.hasTag("animal")'),
    call("search", query=QUOTE, scope="sources"),
    call("search_notes", query="quokka"),
    call("list_sources", tag="weather", kind="reference"),
    *(call(op, id="islands") for op in ("get_source", "get_source_references", "list_source_anchors")),
    call("get_source", id="rain"),
    call("get_source", id="open"),
    call("get_source_text", id="islands", pages="3"),
    call("get_source_text", id="islands", section="References"),
    call("get_source_outline", id="islands"),
    call("get_source_page", id="islands", page=1),
    call("verify_quote", id="islands", quote=QUOTE),
    call("verify_quote", id="islands", quote="not in there at all"),
    call("export_bibliography", format="bibtex"),
    call("export_bibliography", format="csl-json", ids=["rain"]),
    call("export_bibliography", note=PLAN, **_FORMATTED),
    call("export_bibliography", format="ris", tag="weather"),
    call("check_citations"),
    call("check_citations", id=PLAN),
    call("overview"),
    call("overview", folder="Work"),
    call("recent_changes", since="2020-01-01"),
    call("recent_changes", since="2020-01-01", folder="Home"),
    call("read_note", id="Plan"),
    call("job_status", jobID="<job>"),
    *(call(f"export_{what}") for what in ("public_surface", "capability_manifest", "invocation_contract")),
    call("export_provider_profiles_redacted"),
    *failing(
        "not_found",
        call("read_note", id=PLAN, section="Wishes"),
        call("read_note", id="Work/Marked.md"),
        call("read_note", id="Marked"),
        call("get_source", id="hushed"),
        call("read_file", path="Private/Board.canvas"),
        call("read_file", path="Home/scan.txt"),
        call("job_status", jobID="<hiddenJob>"),
    ),
]
_FILE_FIELDS = [f"file.{name}" for name in ("path", "size", "tags", "links", "embeds", "backlinks", "properties")]
QUERIES = [
    call("query"),
    call("query", where='lot > 4000 || file.hasTag("bank") || file.hasLink("List")', sort=["state desc"], limit=1),
    call("query", of="files", select=_FILE_FIELDS),
    call("query", folder="Home", select=["file.backlinks", 'file("Plan").tags', 'link("Diary").asFile()']),
    call("query", where='file.name == "Index"', select=["file.links.map(value.asFile().properties)", "lot"]),
    call("query", where='link("Plan").linksTo(file) || /48\\d/.matches(file("Work/Plan.md").properties.lot)'),
    call("query", this=PLAN, where="this.file.hasLink(file)", select=["this.lot + 1", "state.upper()"]),
    call("query", groupBy="file.tags"),
    call("query", of="tasks", where="!task.done", select=["task.text", "task.line", "task.section"]),
    call("query", of="links", select=["file.name", "link.target", "link.resolved", "link.file"]),
    call("query", of="sources", select=["title", "source.abstract", "source.cites", "citedBy", "file.backlinks"]),
    call("query", groupBy="state", summaries={"lot": "Sum", "file.size": "Max"}),
    call("query", dataview="TABLE file.inlinks, file.outlinks.state, file.lists.text, file.size, file.tags, secret"),
    call("query", dataview='LIST [ [[Diary]].file.name, [[Plan]].lot ] FROM #animal OR [[Nowhere]] OR "Private"'),
    call("query", dataview='LIST rows.file.link FROM outgoing([[]]) OR "Home" GROUP BY state', this="Home/Index.md"),
    call("query", dataview="TASK WHERE !completed AND !secrets", folder="Work"),
    call("query", tasks="not done\n(is blocked) OR (description includes feed)\ngroup by heading"),
    call("read_note", id="Home/Dashboard.md", expand=True),
    call("read_note", id=PLAN, section="Steps", expand=True),
    call("query", base="Home/Shelf.base"),
    call("query", base="Shelf", view="Near", this=LIST),
    *failing("bad_argument", call("query", where="lots > 1"), call("query", where='state > date("2026-01-01")')),
    *failing("not_found", call("query", base="Private/Shelf.base"), call("query", this="Work/Marked.md")),
]
MAINTAINER = [
    call("import_provider_profiles", providers=[{"name": "local", "api": "openai", "baseUrl": "<url>", "model": "m"}]),
    call("export_provider_profiles"),
    call("check_provider"),
    call("generate_from_titles", folder="Home/Inbox"),
    call("generate_from_titles", folder="Work"),
    call("generate_diagram", id=PLAN).but(reply="flowchart TD\nA --> B"),
    call("research_topic", id=LIST, topic="marsupial").but(reply=f'- Small. [1] "{QUOTE}"'),
    call("inspect_retrieval", query="quokka"),
    call("split_note_by_chapters", id=PLAN),
    call("batch_status", batchId="<split>"),
    call("undo_batch", batchId="<split>"),
]
BATCHES = [
    call(
        "batch",
        title="A note, and its source",
        steps=[
            step("add_source_ref", title="Another", folder="Work", fetch=False),
            step("set_source_tags", id="$1", add=["x"]),
            step("create_note", title="New", body="[[List]]", folder="Work"),
            step("move_note", id=LIST, title="Renamed"),
            step("append_to_note", id="$3", body="more"),
        ],
    ),
    # An earlier step must not make the rest of a note the caller's own.
    call(
        "batch", steps=[step("append_to_note", id=PLAN, body="x"), step("edit_note", id="$1", section="Steps", new="")]
    ),
    call("batch", steps=[step("move_note", id=PLAN, toFolder="Work/D"), step("delete_note", id="$1")]),
    call("batch", steps=[step("read_note", id=LIST), step("list_notes", tag="animal")]),
]
EXAMPLES = [*NOTE_WRITES, *SOURCE_WRITES, *READS, *QUERIES, *MAINTAINER, *BATCHES]
