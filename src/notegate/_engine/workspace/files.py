"""Reading the vault's attachments, canvases and bases."""

import time
from typing import TYPE_CHECKING, NamedTuple, cast

from msgspec import structs

from notegate._base.errors import NotegateError
from notegate._base.files import created_at
from notegate._base.names import clean_folder, join, leaf, parent
from notegate._engine.call import Call
from notegate._engine.workspace.folders import locate
from notegate._stores.items import Item

if TYPE_CHECKING:
    from notegate._stores.vault.store import VaultStore

_LARGEST_IMAGE = 3_750_000  # 5 MB in base64


class File(NamedTuple):
    item: Item  # its `path` is its id, and its `title` has the extension
    size: int
    created: float
    modified: float


def vault_of(call: Call) -> "VaultStore":
    return cast("VaultStore", call.store("vault"))


def as_file(item: Item) -> Item:
    return structs.replace(item, is_file=True)


class Files:
    def __init__(self, call: Call) -> None:
        self._call = call

    def listed(self, *, ask: bool = False) -> list[File]:
        """Those in the `folder` argument that may be read. With `ask`, approval is requested if none may be."""
        call = self._call
        if "vault" not in call.stores:
            return []
        items = [item for item in map(as_file, vault_of(call).attachments()) if call.view.shows("read", item)]
        if ask and items and not any(map(call.may_read, items)):
            call.ask_to_read_files(items[0])
        return [self.described(item) for item in items if call.may_read(item)]

    def canvases(self) -> list[Item]:
        """Those in the `folder` argument, whether or not they may be read."""
        return [
            file for file in map(as_file, vault_of(self._call).attached.ending(".canvas")) if self._call.view.sees(file)
        ]

    def pages(self, canvas: Item) -> list[tuple[None, str]]:
        """For a search by line: the text as `read` gives it. Nothing if it is damaged."""
        try:
            return [(None, self.read(canvas).decode("utf-8-sig"))]
        except NotegateError:
            return []

    def described(self, file: Item) -> File:
        vault, path = vault_of(self._call), file.path or ""
        status, drafted = vault.attached.status(path), vault.files.previewed.get(path)
        created = created_at(vault.files.root / path, status) if status else time.time()
        if status is None or drafted is not None:
            return File(file, len(drafted or b""), created, time.time())
        return File(file, status.st_size, created, status.st_mtime)

    def find(self, reference: str, *, exact: bool = False) -> Item | None:
        """By its path, or by its name as a link at the top of the vault would. No effect is raised."""
        from notegate._formats.markdown.resolver import Resolver, link_name

        call, attached, path = self._call, vault_of(self._call).attached, file_path(reference)
        named = (as_file(attached.item(twin)) for twin in attached.named([link_name(path)]))
        seen = {file.path or "": file for file in named if call.view.sees(file) and not self._is_shut(file)}
        found = next((twin for twin in attached.at(path) if twin in seen), None)
        return seen.get(found or (not exact and "/" not in path and Resolver(seen).resolve(path, "")) or "")

    def _is_shut(self, file: Item) -> bool:
        """Its name must not be found by guessing."""
        view = self._call.view
        return view.verdict("read", file) == view.verdict("list", structs.replace(file, is_file=False)) == "reject"

    def open(self, reference: str, verb: str = "read") -> Item:
        """Look a file up in order to `read` or `write` it."""
        call, file = self._call, self.find(reference)
        if file is None:
            if call.view.sees(imagined := self.imagined(reference)) and self._is_shut(imagined):
                call.require("read", imagined)
            raise NotegateError("not_found", "There is no such file.", 'Find its path with query(of="files").')
        call.require(verb, file)
        return file

    def imagined(self, reference: str, *, is_new: bool = False) -> Item:
        """What a file at this path would look like to the gate, whether or not there is one.

        For a new one the write is judged at once, since the errors of planning tell which names are taken.
        """
        from notegate._stores.vault.filenames import portable_name

        call, path = self._call, file_path(reference)
        folder = locate(call, "vault", parent(path))
        path = join(folder.path, portable_name(leaf(path)) if is_new else leaf(path))
        file = Item("vault", folder.account, path, leaf(path), folder.path, 0, "", path, is_file=True)
        if is_new:
            call.own_view.require_inside("vault", file.folder)
            if call.own_view.verdict("write", file) == "reject":
                call.require("write", file)
        return file

    def read(self, file: Item) -> bytes:
        """A canvas comes without the cards of what the caller does not see."""
        from notegate._formats.markdown.canvas import Canvas, is_canvas

        call, attached, path = self._call, vault_of(self._call).attached, file.path or ""
        if path not in attached.at(path) or not call.own_view.sees(file := as_file(attached.item(path))):
            raise NotegateError("not_found", "It is no longer there.", "Look it up again.")
        call.require("read", file)
        data = attached.read(path)
        return Canvas(data).showing(self.shows_card) if is_canvas(path) else data

    def pdf(self, data: bytes, page: int | None) -> tuple[int, str | bytes]:
        from notegate._engine.workspace.pdfs import read_pdf

        return read_pdf(self._call, data, page)

    def require_room_for_image(self, size: int) -> None:
        if self._call.budget is not None and self._call.step:
            raise NotegateError("bad_argument", "A batch cannot carry an image.", "Make this call by itself.")
        if self._call.budget is not None and size > _LARGEST_IMAGE:
            message = f"The image has {size / 1e6:.1f} MB, and a model takes at most {_LARGEST_IMAGE / 1e6} MB."
            raise NotegateError("too_large", message, "Ask the owner for a smaller copy.")

    def shows_card(self, path: str) -> bool:
        """A card of a file that is gone is shown, unless the file would be hidden if it were there."""
        view = self._call.own_view
        return all(view.shows("list", item) for item in vault_of(self._call).behind_card(path))


def file_path(reference: str) -> str:
    """Without the brackets of a link such as `![[photo.png|300]]`."""
    name = reference.strip().removeprefix("!")
    if name.startswith("[[") and name.endswith("]]"):
        reference = name[2:-2].partition("|")[0].partition("#")[0].strip()
    return clean_folder(reference)
