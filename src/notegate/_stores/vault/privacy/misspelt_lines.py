"""Lines of an `.aiignore` that fit nothing in the vault, and the paths that they plainly mean."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from unicodedata import normalize
from urllib.parse import unquote

from notegate._base.names import ROOT, fold, is_within, leaf
from notegate._stores.ignore import IgnoreRules, Pattern, corrected, is_above, line_for
from notegate._stores.vault.privacy.tracing import Look
from notegate._stores.vault.scan import Listing

_MOST_LINES = 300


class Paths:
    """Those below one `.aiignore`, as it names them."""

    def __init__(self, listing: Listing, notes: Collection[str], folder: str) -> None:
        self._folders = listing.folders
        self.prefix = "" if folder == ROOT else folder + "/"
        every = (*listing.folders, *notes, *listing.attachments)
        inside = (path for path in every if path != folder and is_within(path, folder) and path[0] != ".")
        self._real = {fold(path[len(self.prefix) :]): path for path in sorted(inside, key=len)}
        self._named = defaultdict(list)
        for relative in self._real:
            for name in dict.fromkeys([leaf(relative), leaf(relative).rpartition(".")[0]]):
                self._named[name].append(relative)

    def fitting(self, pattern: Pattern) -> Iterator[str]:
        return (path for relative, path in self._real.items() if pattern.fits(relative, path in self._folders))

    def line_for(self, path: str) -> str:
        return line_for(path[len(self.prefix) :], is_folder=path in self._folders)

    def meant_by(self, line: str, vault_name: str) -> list[str]:
        """For a line that fits nothing."""
        name = fold(unquote(corrected(line)[0]))
        name = re.sub(r"^\d+\.\s+|^obsidian:.*file=|^(?:path|file|folder):", "", name)
        name = re.sub(r"[\\/]+| [>›] ", "/", name).strip()
        return (
            self._ending(name)
            or self._ending(f"/{name}".partition(f"/{fold(vault_name)}/")[2])  # a path from above the vault
            or [path for part in re.split(r'"?[,;]\s*"?', name) for path in self._ending(part) or self._alike(part)]
            or self._ending(re.sub(r" \(.*\)$|/(?:\*\.md|\.+)$", "", name))  # a remark, or "all that is in it"
            or self._decorated(name)
        )

    def _ending(self, name: str) -> list[str]:
        """With or without its extension, in any folder."""
        wanted = name.rstrip("/*").lstrip("/").removesuffix(".md")
        named = self._named.get(leaf(wanted), []) if wanted else []
        spellings = ((path, (f"/{path}", f"/{path}".rpartition(".")[0])) for path in named)
        return [self._real[path] for path, both in spellings if any(one.endswith(f"/{wanted}") for one in both)]

    def _decorated(self, name: str) -> list[str]:
        """But for accents, and the emoji or number by which a folder is sorted: `📓 Journal`, `03 Finance`."""
        wanted = _undecorated(name.rstrip("/*").lstrip("/").removesuffix(".md"), is_folder=False)
        if wanted[:1].isalpha():
            plain = ((path, _undecorated(relative, path in self._folders)) for relative, path in self._real.items())
            return [path for path, other in plain if f"/{other.removesuffix('.md')}".endswith(f"/{wanted}")]
        return []

    def _alike(self, name: str) -> list[str]:
        """But for a typing error. `2023` and `2024`, or `Health` and `Wealth`, are other names."""
        above, _, last = name.rstrip("/*").removesuffix(".md").rpartition("/")
        start, digits = last[:1], re.findall(r"\d+", last)
        names = [other for other in self._named if other[:1] == start and re.findall(r"\d+", other) == digits]
        close = get_close_matches(last, names, 1, 0.8) if last and "*" not in last else []
        paths = (path for other in close for path in self._ending(f"{above}/{other}"))
        return [path for path in paths if path in self._folders or not name.endswith(("/", "*"))]


def _undecorated(path: str, is_folder: bool) -> str:
    plain = re.sub(r"[^\w/.]+", " ", re.sub(r"[\u0300-\u036f]", "", normalize("NFD", path)))
    plain = re.sub(r"(?<![^/])[\d. _]++(?=[^/]" + (")" if is_folder else "+/)"), "", plain)
    return "/".join(part.strip() for part in plain.split("/"))


def hiding_lines(ignore: IgnoreRules) -> Iterator[tuple[str, list[tuple[int, str, list[Pattern]]]]]:
    """Each folder of the vault that has a file, with the number, text and patterns of its lines that could hide."""
    for folder, text in sorted(ignore.files.items()):
        if text and not is_above(folder) and folder not in ignore.faulty:
            # Dot files are no part of a vault, so a line for one is harmless.
            lines = enumerate(text.splitlines()[:_MOST_LINES], 1)
            hiding = [pattern for pattern in ignore.patterns[folder] if pattern.hides]
            kept = ((number, line) for number, line in lines if not re.match(r"\s*$|/?\.\w", line))
            yield folder, [(number, line, [p for p in hiding if p.number == number]) for number, line in kept]


def is_comment_or_exception(line: str) -> bool:
    return line.lstrip().startswith(("#", "!"))


def held_for_misspelt_lines(
    look: Look, notes: Collection[str], earlier: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """Each path to hold, with its line. `earlier` has the ignore files as they were."""
    for folder, lines in hiding_lines(look.ignore):
        paths, known = Paths(look.listing, notes, folder), set(earlier.get(folder, "").splitlines())
        for _, line, patterns in lines:
            if not (line in known or is_comment_or_exception(line) or any(any(paths.fitting(p)) for p in patterns)):
                yield from ((path, line) for path in paths.meant_by(line, look.root.name))
