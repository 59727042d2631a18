"""What this vault's own plugins, bases and queries make of a code block or a property."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError
from notegate._formats.live_text import BlockUse, Keywords, image_settings, words_shown_as_images
from notegate._formats.markdown.inline_fields import twin_name

if TYPE_CHECKING:
    from notegate._stores.vault.store import VaultStore

_REGISTERS = re.compile(rb"""registerMarkdownCodeBlockProcessor\(\s*+(?:["'`]([\w-]++)|(?:[\w$]++\.)*+([\w$]++))""")
# Bundlers add `Function("return this")` to many a plugin that runs nothing.
_EVALUATES = re.compile(rb"""\beval\(|(?:\b|Async)Function\((?!["'`]return this|\))|child_process""")
_QUERY_SIGNS = ("``dataview", "~~dataview", "`=", "`$=", "``base", "~~base")
_WITHOUT_QUERIES: set[str] = set()  # hashes of texts, since a hidden note is in no index and would be read each time


class Displays:
    """For one change. Nothing is looked up until a text has such a block or property."""

    def __init__(self, vault: "VaultStore") -> None:
        self._vault = vault
        saved = {}
        with suppress(NotegateError):  # then Dataview cannot read them either
            saved = vault.settings.read("plugins/dataview/data.json")
        names = zip(("dataviewJsKeyword", "inlineJsQueryPrefix", "inlineQueryPrefix"), Keywords(), strict=False)
        block, script, query = (str(saved.get(name) or "").strip() or str(usual) for name, usual in names)
        self.keywords = Keywords(block, script, query, lambda language: self._blocks.get(language))

    @cached_property
    def _plugins(self) -> list[Path]:
        with suppress(NotegateError):
            return self._vault.settings.plugin_folders()
        return []

    @cached_property
    def _blocks(self) -> dict[str, BlockUse]:
        blocks: dict[str, BlockUse] = {}
        for program in (folder / "main.js" for folder in self._plugins):
            with suppress(OSError):
                blocks |= _blocks_of(program, program.stat().st_mtime_ns)
        return blocks

    def shows_as_image(self, name: str) -> bool:
        """Whether a property of this name would be loaded."""
        return set(re.findall(r"\w+", twin_name(name))) <= self._image_words

    @cached_property
    def _image_words(self) -> set[str]:
        words = {word for path, text in self._views() for word in words_shown_as_images(path, text, self.keywords)}
        for folder in self._plugins:
            with suppress(NotegateError):
                words |= image_settings(self._vault.settings.read(f"plugins/{folder.name}/data.json"))
        return words

    def _views(self) -> Iterator[tuple[str, bytes]]:
        """Hidden ones too, since Obsidian shows those all the same."""
        vault = self._vault
        readable = (note for note in vault.items.by_id.values() if not (note.trashed or note.unreadable))
        notes = [note for note in readable if note.revision not in _WITHOUT_QUERIES]
        paths = [note.path or "" for note in vault.parses.holding(notes, _QUERY_SIGNS)]
        for path in (*paths, *vault.attached.paths(".canvas"), *vault.attached.paths(".base")):
            text = vault.attached.text(path)
            if path.lower().endswith(".base") or any(sign.encode() in text for sign in _QUERY_SIGNS):
                yield path, text
            else:
                _WITHOUT_QUERIES.add(content_hash(text))


@lru_cache(256)
def _blocks_of(program: Path, _modified: int) -> dict[str, BlockUse]:
    """The languages that a plugin takes over. Which of them it runs cannot be told apart."""
    code, languages = program.read_bytes(), list[bytes]()
    for literal, variable in set(_REGISTERS.findall(code)):
        given = rb"""%b(?<![\w$]%b)\s*+[=:]\s*+["'`]([\w-]++)""" % (re.escape(variable), re.escape(variable))
        languages += [literal] if literal else re.findall(given, code)
    use: BlockUse = "runs" if languages and _EVALUATES.search(code) else "shows"
    return {language.decode().lower(): use for language in languages}
