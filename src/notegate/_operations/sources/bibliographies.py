"""Importing a bibliography, or Zotero's library."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from notegate._base.errors import clip
from notegate._engine.operation import PATHS, Result, WriteArguments, operation
from notegate._engine.paging import fitting
from notegate._engine.workspace import Workspace
from notegate._operations.sources.adding import Folder, Path

if TYPE_CHECKING:
    from notegate._operations.sources.importer import Importer

_UPDATING = ("sources::edit", "sources::read", "sources::move")
_KEYS = "better-bibtex.sqlite"


class ImportBibliography(WriteArguments):
    path: Path
    folder: Folder | None = None
    update: Annotated[bool, Meta(description="Correct sources whose entries have changed")] = False


class Remark(Result):
    where: str
    reason: str


class Imported(Result):
    imported: int
    skipped: list[Remark]
    existing: int = 0  # entries that were in the library already
    attached: int = 0  # PDFs, which jobs now copy and read
    warnings: list[Remark] = []  # about entries that were imported
    unlisted: int = 0  # skipped entries and warnings that did not fit an MCP reply
    updated: int = 0


@operation("sources::create", needs=("files::import",), may_raise=_UPDATING, input_tags=PATHS)
def import_bibliography(workspace: Workspace, args: ImportBibliography) -> Imported:
    """Import a BibTeX, RIS, CSL-JSON, MEDLINE, EndNote XML, CSV or Better BibTeX JSON file, with the PDFs that it
    points to. Importing it again adds nothing; look-alikes are kept for find_duplicates."""
    from notegate._formats.research.bibliography import MAX_BYTES, read_bibliography
    from notegate._operations.sources.importer import Importer

    file, folder = workspace.sources.file(args.path), workspace.sources.locate(args.folder)
    with file.open(MAX_BYTES) as stream, workspace.unlocked():
        bibliography = read_bibliography(stream.read(MAX_BYTES), file.name)
    importer = Importer(workspace, file, folder, update=args.update)
    importer.run(bibliography)
    return Imported(**_outcome(importer, workspace.budget))


class ImportZotero(WriteArguments):
    path: Annotated[Path, Meta(description="Zotero's data folder, or its zotero.sqlite")]
    folder: Folder | None = None


class ZoteroImported(Result):
    imported: int
    updated: int
    anchors: int  # highlights that are new or have changed
    skipped: list[Remark]
    existing: int = 0
    attached: int = 0
    warnings: list[Remark] = []
    unlisted: int = 0


@operation("sources::create", needs=("files::import",), may_raise=_UPDATING, input_tags=PATHS)
def import_zotero(workspace: Workspace, args: ImportZotero) -> ZoteroImported:
    """Import a Zotero library with its collections, notes, PDFs and highlights. Run again, it brings in what has
    changed and keeps edits made here."""
    from notegate._formats.research.bibliography.zotero import (
        MAX_BYTES,
        SIDE_FILES,
        find_base_folder,
        read_cite_keys,
        read_zotero,
    )
    from notegate._operations.sources.importer import Importer

    is_database = args.path.lower().endswith((".sqlite", ".bak"))
    file = workspace.sources.file(args.path if is_database else f"{args.path}/zotero.sqlite")
    folder = workspace.sources.locate(args.folder)
    with ExitStack() as stack:
        streams = {"": stack.enter_context(file.open(MAX_BYTES))}
        for part, name in ({side: file.origin.path.name + side for side in SIDE_FILES} | {"keys": _KEYS}).items():
            other = workspace.sources.file(name, beside=file)
            if not other.is_rejected() and (origin := other.if_present(MAX_BYTES)):
                streams[part] = stack.enter_context(origin.open(MAX_BYTES))
        with workspace.unlocked():
            keys = read_cite_keys(streams.pop("keys"), _KEYS) if "keys" in streams else {}
            bibliography = read_zotero(streams, file.name, keys, find_base_folder(file.origin.path.parent))
    importer = Importer(workspace, file, folder, update=True)
    importer.run(bibliography)
    return ZoteroImported(anchors=importer.anchors, **_outcome(importer, workspace.budget))


def _outcome(importer: "Importer", budget: int | None) -> dict[str, Any]:
    skipped, warnings = (
        fitting([Remark(each.where, clip(each.reason, 500)) for each in remarks], budget and budget // 3)
        for remarks in (importer.skipped, importer.warnings)
    )
    return {
        "imported": len(importer.added),
        "updated": len(importer.updated),
        "existing": importer.existing,
        "attached": importer.attached,
        "skipped": skipped,
        "warnings": warnings,
        "unlisted": len(importer.skipped) + len(importer.warnings) - len(skipped) - len(warnings),
    }
