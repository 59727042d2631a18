"""Which file a link means, by Obsidian's rules, and how to spell a link to a file."""

import posixpath
import re
from collections.abc import Iterable

from notegate._base.names import fold, leaf, parent
from notegate._formats.markdown.links import destination
from notegate._formats.markdown.page import Link

_BREAKS_DOUBLE_QUOTES = re.compile(r'["\\\x00-\x1f]')


def link_name(target: str) -> str:
    """What a link and every file it could mean have in common."""
    return fold(leaf(target)).removesuffix(".md")


class Resolver:
    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = {}
        self._by_path: dict[str, list[str]] = {}
        self._resolved: dict[tuple[str, str], str | None] = {}
        self._respelt: dict[tuple[str, ...], bytes | None] = {}
        self._folded: dict[str, str] = {}
        self.add(paths)

    def add(self, paths: Iterable[str]) -> None:
        """Before any link is resolved that could mean one of them."""
        for path in dict.fromkeys(paths):
            folded = self._folded[path] = fold(path)
            self._by_path.setdefault(folded, []).append(path)
            self._by_name.setdefault(fold(leaf(path)), []).append(path)

    def resolve(self, target: str, source: str) -> str | None:
        """Letter case is ignored, `.md` is optional, and an alias is no address.

        Where several files fit, an exact path wins, then a file under the linking note's folder, then the shortest.
        """
        key = (target, source.rpartition("/")[0])
        if key not in self._resolved:
            self._resolved[key] = self._resolve(*key)
        return self._resolved[key]

    def _resolve(self, target: str, source_folder: str) -> str | None:
        if "." not in leaf(target) or fold(leaf(target)) not in self._by_name:
            target += ".md"
        wanted = fold(target)
        candidates = self._by_name.get(leaf(wanted), [])
        if len(candidates) == 1 and "/" not in wanted:
            return candidates[0]
        folder, folded = fold(source_folder), self._folded
        anchored = wanted.startswith("/")
        if wanted.startswith(("./", "../")):
            wanted = posixpath.normpath(posixpath.join("/", folder, wanted))
        wanted = wanted.lstrip("/")
        fitting = self._by_path.get(wanted, [])
        if not fitting and not anchored:
            # Like Obsidian, this compares text, not folder names: `[[work/Plan]]` can reach Homework/Plan.md.
            # A file right beside the note is the shortest that can lie under its folder.
            beside = None if "/" in wanted else self._by_path.get(f"{folder}/{wanted}")
            fitting = beside or [path for path in candidates if folded[path].endswith(wanted)]
        return min(
            fitting,
            key=lambda path: (not folded[path].startswith(folder), len(path), leaf(path) != leaf(target), path),
            default=None,
        )

    def respell(self, link: Link, old_source: str, old_path: str, source: str, path: str) -> bytes | None:
        """`link` rewritten in its own style to reach `path` from `source`, or None if no spelling does."""
        key = (link.target, link.syntax, link.quote, parent(old_source), old_path, parent(source), path)
        if key not in self._respelt:
            self._respelt[key] = self._respell(link, old_source, old_path, source, path)
        return self._respelt[key]

    def _respell(self, link: Link, old_source: str, old_path: str, source: str, path: str) -> bytes | None:
        if link.syntax == "path":
            return None if _BREAKS_DOUBLE_QUOTES.search(path) else path.encode()
        relative = posixpath.relpath("/" + path, "/" + posixpath.dirname(source))
        dotted = relative if relative.startswith("../") else "./" + relative
        written = fold(link.target).removesuffix(".md")
        old_stem = fold(old_path).removesuffix(".md")
        if written.startswith(("./", "../")):
            spellings = [dotted]
        elif written.startswith("/"):
            spellings = ["/" + path]
        elif written == old_stem and "/" in written:
            spellings = [path]
        elif link.syntax != "wiki" and posixpath.join(fold(posixpath.dirname(old_source)), written) == old_stem:
            spellings = [relative]  # other Markdown readers follow only true relative paths
        else:
            spellings = [_shortest_first(path)[min(written.count("/"), path.count("/"))]]
        return self.spell(link, spellings, source, path)

    def spell(self, link: Link, spellings: list[str], source: str, path: str) -> bytes | None:
        """The first of these spellings, or else any other, with which `link` reaches `path` from `source`."""
        for spelling in [*spellings, path, "/" + path, *_shortest_first(path)]:
            bare = spelling[:-3] if spelling.lower().endswith(".md") else spelling
            for target in (spelling,) if link.target.lower().endswith(".md") else (bare, spelling):
                if self.resolve(target, source) == path and (text := _escaped(link, target)):
                    return text.encode()
        return None


def _shortest_first(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[depth:]) for depth in reversed(range(len(parts)))]


def _escaped(link: Link, target: str) -> str | None:
    if link.syntax == "wiki":
        if re.search(r"[#|\r\n]|\[\[|\]\]", target):
            return None
    else:
        target = destination(target, link.syntax)
    if link.quote in ('"', "both"):  # the second is in a base's 'text'
        return None if _BREAKS_DOUBLE_QUOTES.search(target) or (link.quote == "both" and "'" in target) else target
    return target.replace("'", "''") if link.quote == "'" else target
