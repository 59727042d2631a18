"""Where a `dataview` or `tasks` block names a tag, a path, a note or a property, so that a rename can follow."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from lark import Token, Tree

from notegate._formats.bases.syntax import Expression
from notegate._formats.dataview.syntax import parse

_TASKS_FILTER = re.compile(
    r"(?:^[ \t]*+|(?P<opening>[(\[{\"]))(?P<word>tags?|path|folder|root|filename) "
    r"(?:includes?|do(?:es)? not include) +#?"
    r"(?P<name>.+?)(?(opening)(?=[)\]}\"]++ *+(?:\r?$|AND|OR|XOR))|(?=[ \t]*+\r?$))",
    re.MULTILINE | re.IGNORECASE,
)


class Place(NamedTuple):
    """In characters, without `#`, quotes or brackets. A path is a folder's or a note's; a link is only its target."""

    kind: Literal["tag", "path", "link", "property"]
    start: int
    end: int


def in_tasks(text: str) -> Iterator[Place]:
    for found in _TASKS_FILTER.finditer(text):
        word = found["word"].lower()
        yield Place("tag" if word.startswith("tag") else "link" if word == "filename" else "path", *found.span("name"))


def in_dataview(text: str) -> Iterator[Place]:
    """In no order. It raises NotegateError if the query cannot be parsed."""
    nodes = list(parse(Expression(text, "the query")).iter_subtrees())
    own = {str(node.children[2]).strip('"') for node in nodes if node.data == "column" and node.children[2]}
    own.update(name for n in nodes if n.data == "function" for name in re.findall(r"[\w-]+", str(n.children[0])))
    own |= {"file", "this", "row", "rows", "true", "false", "null"}
    called = {id(node.children[0]) for node in nodes if node.data == "call"}
    for node in nodes:
        first, last = (node.children[0], node.children[-1]) if node.children else (None, None)
        is_of_note = isinstance(first, Tree) and first.children[-1:] in (["this"], ["row"], ["rows"], ["frontmatter"])
        if node.data == "index" and is_of_note and isinstance(last, Tree) and last.data == "literal":
            last = last.children[0]
        if not isinstance(last, Token):
            continue
        start, end = last.start_pos or 0, last.end_pos or 0
        if last.type == "LINK":
            start += last.index("[[") + 2
            yield Place("link", start, start + len(re.split(r"\\?\||#|\]\]", text[start:end])[0]))
        elif last.type == "TAG" or (node.data == "literal" and last.startswith('"#')):
            yield Place("tag", start + last.index("#") + 1, end - last.endswith('"'))
        elif node.data == "folder" or (node.data == "index" and last.type == "STRING"):
            yield Place("path" if node.data == "folder" else "property", start + 1, end - 1)
        elif (
            is_of_note if node.data == "field" else node.data == "name" and id(node) not in called
        ) and last not in own:
            yield Place("property", start, end)
