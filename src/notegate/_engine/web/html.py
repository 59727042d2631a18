"""The main text of an HTML page, and what its head says of it."""

import re
import warnings
from collections import defaultdict

from notegate._formats.research.bylines import person
from notegate._formats.research.identifiers import normal_doi
from notegate._formats.research.metadata import Metadata

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # about trafilatura's own downloader, which is not used
    import trafilatura


def read_html(html: str, url: str) -> tuple[Metadata, str]:
    tree = trafilatura.load_html(html if "<html" in html[:2000].lower() else f"<html>{html}</html>")
    if tree is None:
        return Metadata(url=url), ""
    tags: dict[str, list[str]] = defaultdict(list)
    for tag in tree.iter("meta"):
        if content := " ".join(tag.get("content", "").split()):
            tags[tag.get("name", "").lower()].append(content)

    def first(*names: str) -> str:
        return next((tags[name][0] for name in names if tags[name]), "")

    # Publishers describe an article in citation_* tags, which outrank what is guessed from the page.
    guessed = trafilatura.extract_metadata(tree, extensive=False)
    names = tags["citation_author"] or tags["dc.creator"] or (guessed.author or "").split(";")
    year = re.search(r"\d{4}", first("citation_publication_date", "citation_date", "dc.date") or guessed.date or "")
    journal = first("citation_journal_title")
    metadata = Metadata(
        title=first("citation_title", "dc.title") or guessed.title or "",
        authors=[person(name) for name in names if name.strip()],
        year=int(year[0]) if year else None,
        venue=journal or first("citation_conference_title") or guessed.sitename or "",
        doi=normal_doi(first("citation_doi", "prism.doi", "dc.identifier")),
        url=url,
        entry_type="article" if journal else "online",
    )
    # On a short page trafilatura falls back to all the text there is.
    for menu in list(tree.iter("nav", "footer")):
        menu.drop_tree()
    return metadata, trafilatura.extract(tree, include_comments=False) or trafilatura.html2txt(tree)
