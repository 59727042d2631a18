"""Ids that are written as Obsidian writes them: a wikilink, or an `obsidian://open` address."""

from typing import NamedTuple
from urllib.parse import unquote

from notegate._base.names import nfc
from notegate._formats.markdown.links import WIKILINK, wikilink

_OPEN = ("obsidian://open?", "obsidian://open/?")


class Address(NamedTuple):
    target: str
    subpath: str = ""
    vault: str = ""  # its name or Obsidian's id for it, if the address says
    is_on_disk: bool = False  # the target is a full path


def address_in(reference: str) -> Address | None:
    text = reference.strip()
    if match := WIKILINK.fullmatch(text.removeprefix("!").encode()):
        link = wikilink(match)
        return Address(link.target, link.subpath)
    if not text.lower().startswith(_OPEN):
        return None
    pairs = (pair.partition("=") for pair in text.partition("?")[2].split("&"))
    given = {name: nfc(unquote(value)) for name, _, value in pairs}  # a plus sign stays one
    target, _, subpath = (given.get("path") or given.get("file", "")).partition("#")
    return Address(target, subpath, given.get("vault", ""), bool(given.get("path")))
