"""Parsing a note once, for everything that the index keeps of it."""

import re
from bisect import bisect_right
from collections import Counter
from itertools import accumulate, chain, pairwise

from msgspec import msgpack

from notegate._base.names import fold
from notegate._formats.markdown.frontmatter import text_values
from notegate._formats.markdown.inline_fields import dataview_fields, located_fields, with_fields
from notegate._formats.markdown.list_items import list_items
from notegate._formats.markdown.page import Link, Page
from notegate._formats.markdown.references import may_refer, referred_to
from notegate._formats.markdown.sections import heading_paths
from notegate._formats.markdown.subpaths import Subpaths
from notegate._formats.markdown.tasks import tasks_of
from notegate._formats.masks.masking import Masked
from notegate._formats.parsed import Document, Facts, MaskFacts, Mention, Parsed

_LOOK_AROUND = 1000
_NUMERAL = re.compile(rb"[:\[,-] *+(-?(?:0\d++(?:\.\d++)?|\d++\.\d*0))(?=[\s,\]}])")
_WIKI_LABEL = re.compile(rb"\s*\\?\|(.*?)\]\]")
_MARKDOWN_LABEL = re.compile(rb"(!?)\[((?:[^\[\]]|\[[^\[\]]*+\])*+)\][(:]\s*<?\Z")


def parse_note(title: str, note: Masked) -> Parsed:
    page, masks = Page(note.text), None
    if note.masks:
        links = Page(note.data).links if any(b"[" in passage.text for passage in note.passages.values()) else []
        targets = list(dict.fromkeys(link.target for link in links if note.covers(link.start)))
        refers = any(may_refer(passage.text) for passage in note.passages.values())
        masks = MaskFacts(len(note.masks), note.revision, len(note.text), targets, refers)
    return Parsed.of(_document(title, page), _facts(page, masks))


def _document(title: str, page: Page) -> Document:
    text, offset = _decoded(page)
    return Document(
        title,
        text,
        [(offset[heading.start], name) for heading, name in zip(page.headings, _section_names(page), strict=True)],
        offset[page.body_start],
        page.aliases,
        [heading.text for heading in page.headings],
        page.tags,
        is_markdown=True,
        comments=[(offset[start], offset[end]) for start, end in page.comments],
    )


def _decoded(page: Page) -> tuple[str, dict[int, int] | range]:
    """With the offset in characters for those in bytes."""
    if page.data.isascii():
        return page.data.decode(), range(len(page.data) + 1)
    edges = chain.from_iterable(page.comments)
    cuts = sorted({0, page.body_start, *[heading.start for heading in page.headings], *edges, len(page.data)})
    pieces = [page.data[start:end].decode(errors="replace") for start, end in pairwise(cuts)]
    return "".join(pieces), dict(zip(cuts, accumulate(map(len, pieces), initial=0), strict=True))


def _section_names(page: Page) -> list[str]:
    """The shortest name by which `read_note` finds each section."""
    texts = [fold(heading.text) for heading in page.headings]
    if len(set(texts)) == len(texts):
        return [heading.text for heading in page.headings]
    counts, paths = Counter(texts), heading_paths(page.headings)
    return [
        heading.text if counts[text] == 1 else path if "/" in path else "/" + path
        for heading, text, path in zip(page.headings, texts, paths, strict=True)
    ]


def _facts(page: Page, masks: MaskFacts | None) -> Facts:
    ends = list(accumulate(map(len, page.data.splitlines(keepends=True)))) if page.all_links else []
    mentions = [_mention(page.data, link, bisect_right(ends, link.start) + 1) for link in page.all_links]
    tasks, has_fields = tuple(tasks_of(page)), b"::" in page.data
    items = list_items(page) if tasks or has_fields else {}
    fields = located_fields(page, items)
    return Facts(
        page.tags,
        page.properties,
        list(dict.fromkeys([link.target for link in page.links])),
        page.citations,
        page.mentions,
        tasks,
        msgpack.encode(mentions),
        msgpack.encode(Subpaths.of(page)),
        masks=masks,
        references=tuple(referred_to(page)),
        with_fields=with_fields(page.properties, fields) if fields else None,
        fields=dataview_fields(page, items) if has_fields else {},
        packed_items=msgpack.encode(items) if items else b"",
        numerals=[found.decode() for found in _NUMERAL.findall(page.data, 0, page.body_start)],
        old_tags=_old_tags(page),
        spelt_tags=page.spelt_tags if page.spelt_tags != page.tags else [],
        front_embeds=sum(
            one.is_embed for one, at in zip(mentions, page.all_links, strict=True) if at.start < page.body_start
        ),
    )


def _old_tags(page: Page) -> list[str]:
    listed = {name: value for name, value in page.properties.items() if name.lower() in ("tag", "tags")}
    current = {name: value for name, value in listed.items() if name.lower() == "tags" and not isinstance(value, str)}
    if current == listed:
        return []
    known = {*map(fold, page.tags_between(0, len(page.data))), *map(fold, text_values(current, "tags"))}
    return [tag for tag in page.tags if not known & {fold(tag), "#" + fold(tag)}]


def _mention(data: bytes, link: Link, line: int) -> Mention:
    if link.syntax == "wiki":
        end = link.end + link.subpath_size
        label = match[1] if (match := _WIKI_LABEL.match(data, end, end + _LOOK_AROUND)) else b""
        is_embed = data[max(link.start - 20, 0) : link.start].rstrip(b" \t").endswith(b"![[")
    else:
        match = _MARKDOWN_LABEL.search(data, max(link.start - _LOOK_AROUND, 0), link.start)
        is_embed, label = (bool(match[1]), match[2]) if match else (False, b"")
    subpath = link.subpath and "#" + link.subpath
    return Mention(link.target, subpath, line, label.decode(errors="replace").strip(), is_embed)
