"""The library's PDFs, each stored once under its content hash."""

import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from notegate._base.busy import is_busy
from notegate._base.errors import NotegateError
from notegate._base.files import draft_in, put_in_place, sync_folder

MAX_PDF_BYTES = 512 * 2**20
_CHUNK = 2**20


def hash_of_pdf(stream: BinaryIO, copy: BinaryIO | None = None) -> str:
    digest, chunk = hashlib.sha256(), stream.read(_CHUNK)
    if b"%PDF-" not in chunk[:1024]:  # readers allow this much before the header
        hint = "For BibTeX, RIS or CSL-JSON use import_bibliography."
        raise NotegateError("unsupported", "The file is not a PDF." if chunk else "The file is empty.", hint)
    while chunk:
        digest.update(chunk)
        if copy is not None:
            copy.write(chunk)
        chunk = stream.read(_CHUNK)
    return digest.hexdigest()


class Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, digest: str) -> Path:
        return self._folder / f"{digest}.pdf"

    def add(self, stream: BinaryIO) -> str:
        if not self._folder.is_dir():
            self._folder.mkdir(parents=True, exist_ok=True)
            for parent in self._folder.parents[:2]:
                sync_folder(parent)
        with draft_in(self._folder) as draft:
            with draft.open("xb") as copy:
                digest = hash_of_pdf(stream, copy)
            try:
                put_in_place(draft, self.path(digest))
            except OSError as error:
                # A reader may have the same content open, and then nothing needs replacing.
                if not (is_busy(error) and self.path(digest).exists()):
                    raise
        os.utime(self.path(digest))
        return digest

    def keep_only(self, digests: Collection[str], before: float) -> None:
        """A newer file may be one that a job has just copied."""
        for path in self._folder.glob("*"):
            with suppress(OSError):
                if path.stem not in digests and path.stat().st_mtime < before:
                    path.unlink()
