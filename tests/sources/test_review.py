"""A literature review from end to end, over MCP."""

import json
import re
import shutil

from support import APPROVE_ALL, need, wait_for
from support.library import sources_of
from support.mcp import agent
from support.pdfs import paper
from support.zotero import Zotero

FAMILIES = ["Abe", "Bose", "Cruz", "Diaz", "Eze", "Fox", "Gill", "Haas"]
QUESTIONS = {"participants enrolled": r"We enrolled[^.]*", "main limitation": r"The main limitation[^.]*"}
FILLER = "Earlier work has looked at sleep from many sides, and opinions differ.\n" * 25


def make_library(folder):
    zotero = Zotero(folder)
    for number, family in enumerate(FAMILIES, 2):
        title = f"Sleep and Memory in Cohort {family}"
        methods = f"{FILLER}We enrolled {number * 11} participants in town.\n{FILLER[:500]}"
        limits = f"{FILLER}The main limitation is a follow-up of {number} weeks."
        item = zotero.item(title, author=family, publicationTitle="Sleep")
        zotero.pdf(item, paper(title, pages=["Introduction.", FILLER, methods, FILLER, limits]))
    zotero.database.close()


def test_a_review_takes_twelve_calls_and_forty_thousand_characters(vault, tmp_path, policy_file, open_gate):
    need(shutil.which("pandoc"), "pandoc")
    make_library(tmp_path / "Zotero")
    traffic = []
    with agent("--vault", vault, "--policy", policy_file(APPROVE_ALL)) as client:

        def call(op, /, **args):
            result = client.result(op, **args)
            traffic.append(len(json.dumps([op, args, result], ensure_ascii=False)))
            return result

        assert call("import_zotero", path=str(tmp_path / "Zotero"))["attached"] == 8
        owner = open_gate()  # an agent would see `extraction` in the next call, and repeat it while that is pending
        wait_for(lambda: all(source.extraction == "complete" for source in sources_of(owner)))
        keys = dict(call("query", of="sources", select=["source.id", "source.citeKey"])["rows"])
        cells = []
        for question, answer in QUESTIONS.items():
            hits = call("search", query=question, within=list(keys), passages=1, limit=8)["hits"]
            cells += ({"id": hit["id"], "quote": re.search(answer, hit["snippet"])[0]} for hit in hits)
        anchors = call("batch", steps=[{"op": "create_anchor", "args": cell} for cell in cells])["results"]
        rows = {source: f"| @{key} |" for source, key in keys.items()}
        for cell, anchor in zip(cells, anchors, strict=True):
            rows[cell["id"]] += f' "{cell["quote"]}" [source]({anchor["link"]}) |'
        slips = f'\n\nOne "enrolled 5000 participants in space" [source]({anchors[0]["link"]}). See [@madeup2020].\n'
        body = "| Paper | Sample | Limitation |\n|---|---|---|\n" + "\n".join(rows.values()) + slips
        note = call("create_note", title="Review", body=body)["id"]
        checked = call("check_citations", id=note)
        assert (checked["checked"], [problem["kind"] for problem in checked["problems"]]) == (26, ["key", "quote"])
        call("edit_note", id=note, old=slips, new="\n")
        assert call("check_citations", id=note) == {"checked": 24, "problems": [], "verified": 16, "unchecked": []}
        references = call("export_bibliography", format="text", style="apa", note=note)["text"]
    assert [line.partition(",")[0] for line in references.splitlines()] == FAMILIES
    assert len(traffic) <= 12 and sum(traffic) <= 40_000
