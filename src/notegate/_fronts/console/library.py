"""The library as a table, a source with its anchors, and one of its pages as a picture."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta

from notegate._base.names import ROOT, fold, is_within, lineage
from notegate._engine.workspace import Workspace
from notegate._formats.research.quotes import find_quote
from notegate._fronts.console.matches import passage_in
from notegate._fronts.console.owner import ById, Input, Json, Owner

_ROWS = 100
_ORDERS: dict[str, Callable[[Json], Any]] = {
    "title": lambda row: fold(row["title"]),
    "authors": lambda row: [fold(name) for name in row["authors"]],
    "year": lambda row: row["year"],
    "modified": lambda row: row["modified"],
}
_LONGEST_TEXT = 200_000


class Selection(Input):
    folder: str = ROOT
    tag: str = ""
    words: str = ""
    sort: Literal["title", "authors", "year", "modified"] = "title"
    descending: bool = False
    start: Annotated[int, Meta(ge=0)] = 0


def library(owner: Owner, given: Selection) -> Json:
    works = owner.look(lambda workspace: {i: workspace.sources.row(i).metadata for i in workspace.sources.rows()})
    everything: list[Json] = [
        {
            "id": entry.id,
            "title": entry.title,
            "authors": [author.family for author in work.authors],
            "year": work.year,
            "venue": work.venue,
            "tags": work.tags,
            "folder": entry.folder,
            "modified": entry.modified,
            "isPrivate": entry.hidden,
        }
        for entry, work in works.items()
    ]
    rows = sorted((row for row in everything if _is_wanted(row, given)), key=_ORDERS["title"])
    known = sorted((row for row in rows if row[given.sort]), key=_ORDERS[given.sort], reverse=given.descending)
    rows = known + [row for row in rows if not row[given.sort]]
    folders = Counter(above for row in everything for above in lineage(row["folder"]) if above != ROOT)
    tags = Counter(tag for row in everything for tag in row["tags"])
    return {
        "rows": rows[given.start : given.start + _ROWS],
        "found": len(rows),
        "total": len(everything),
        "folders": sorted(folders.items(), key=lambda item: fold(item[0])),
        "tags": sorted(tags.items(), key=lambda item: fold(item[0])),
    }


def _is_wanted(row: Json, given: Selection) -> bool:
    if not is_within(row["folder"], given.folder) or (given.tag and given.tag not in row["tags"]):
        return False
    text = fold(" ".join([row["title"], *row["authors"], row["venue"], str(row["year"] or "")]))
    return all(word in text for word in fold(given.words).split())


def source(owner: Owner, given: ById) -> Json:
    details = owner.call("get_source", id=given.id)
    found = owner.look(lambda workspace: workspace.sources.read(workspace.reader.open(details["id"], "read", "source")))
    return {**details, "anchors": found.anchors}


class Page(ById):
    page: Annotated[int, Meta(ge=1, le=1_000_000)]
    passage: Annotated[str, Meta(max_length=2000)] = ""  # a hit's snippet
    words: list[str] = []  # and the words that matched in it


def page(owner: Owner, given: Page) -> Json:
    """A picture with the places of its anchors or, for a source that is no PDF, the page's text."""
    return owner.look(lambda workspace: _page(workspace, given))


def _page(workspace: Workspace, given: Page) -> Json:
    item = workspace.reader.open(given.id, "read", "source")
    found, texts = workspace.sources.read(item), workspace.sources.pages(item)
    if not found.file:
        return {"text": _around("".join(texts[given.page - 1 : given.page]), given)}
    quotes = {
        anchor.id: anchor.quote
        for anchor in found.anchors
        if anchor.quote
        and (
            anchor.page == given.page
            or anchor.page == given.page - 1 == find_quote(texts, anchor.quote, given.page).page
        )
    }
    quotes |= {"match": given.passage.strip("…")} if given.passage else {}
    rendered = workspace.sources.picture(item, given.page, list(quotes.values()))
    return {
        "image": "data:image/png;base64," + b64encode(rendered.png).decode(),
        "width": rendered.width,
        "height": rendered.height,
        "highlights": dict(zip(quotes, rendered.highlights, strict=True)),
    }


def _around(text: str, given: Page) -> list[str]:
    """Before the match, the match, and after it."""
    start, end = passage_in(text, given.passage, given.words) or (0, 0)
    return [text[max(start - _LONGEST_TEXT, 0) : start], text[start:end], text[end : end + _LONGEST_TEXT]]
