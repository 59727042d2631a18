"""Reading and writing the files of a vault that are no notes."""

import math
from base64 import b64encode
from typing import Annotated

from msgspec import Meta, structs

from notegate._base.change import content_hash
from notegate._base.errors import NotegateError
from notegate._engine.operation import CONTENT, PATHS, Arguments, Result, WriteArguments, operation
from notegate._engine.paging import page_of_text, start_of_page, weight
from notegate._engine.workspace import Workspace
from notegate._formats.media import image_type, is_pdf, text_type
from notegate._operations.shapes import Id, Name, Note, note_of


class ReadFile(Arguments):
    path: Id
    page: Annotated[int, Meta(ge=1, description="Only this page of a PDF")] | None = None
    folder: Name | None = None
    cursor: str | None = None


class FileContent(Result):
    path: str
    mime_type: str
    revision: str
    text: str | None = None
    data: str | None = None  # an image in base64; over MCP it comes as image content instead
    page: int | None = None
    page_count: int | None = None
    next_cursor: str | None = None


@operation("files::read", output_tags=CONTENT)
def read_file(workspace: Workspace, args: ReadFile) -> FileContent:
    """Read an image, PDF, canvas, base or text file of the vault, by its path or name."""
    if workspace.reader.files.find(args.path) is None and workspace.reader.find(args.path):
        raise NotegateError("bad_argument", "That is a note.", "Use read_note.")
    file = workspace.reader.files.open(args.path)
    data = workspace.reader.files.read(file)
    found = FileContent(file.path or "", image_type(data) or text_type(file.title), content_hash(data))
    if is_pdf(data):
        found.mime_type, found.page = "application/pdf", args.page
        found.page_count, content = workspace.reader.files.pdf(data, args.page)
        if isinstance(content, bytes):  # a scan
            found.mime_type, found.page = "image/png", args.page or 1
    elif args.page not in (None, 1):
        raise NotegateError("bad_argument", "Only a PDF has pages.", "For more of a long text, pass `cursor`.")
    else:
        content = data if image_type(data) else _text(data)
    if isinstance(content, bytes):
        workspace.reader.files.require_room_for_image(len(content))
        found.data = b64encode(content).decode()
        return found
    budget = workspace.budget and workspace.budget - weight(found)
    found.text, found.next_cursor = page_of_text(content, found.revision, args.cursor, budget)
    start = start_of_page(args.cursor, found.revision)
    workspace.reader.mark_read(file, found.revision, start, start + len(found.text) if found.next_cursor else math.inf)
    return found


def _text(data: bytes) -> str:
    try:
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    message = "The file is neither UTF-8 text, a PDF, nor a PNG, JPEG, GIF or WebP image."
    raise NotegateError("unsupported", message, "If it is text, save it as UTF-8.")


class WriteFile(WriteArguments):
    path: Id
    text: str
    revision: Annotated[Name, Meta(description="From read_file; needed to replace a file")] | None = None
    folder: Name | None = None


class WrittenFile(Result):
    path: str
    revision: str


@operation("files::write", may_raise=("files::read",), input_tags=CONTENT)
def write_file(workspace: Workspace, args: WriteFile) -> WrittenFile:
    """Create or replace a .canvas (JSON Canvas) or .base (YAML) file. The text is checked first."""
    file, revision = workspace.draft.files.write(args.path, args.text, args.revision)
    return WrittenFile(file.path or "", revision)


class AttachFile(WriteArguments):
    id: Id
    path: Annotated[Id, Meta(description="The file on this computer")]
    section: Name | None = None
    folder: Name | None = None


class Attached(Note, kw_only=True):
    attachment: str  # its path in the vault


@operation(
    "notes::append",
    needs=("files::write", "files::import"),
    may_raise=("notes::read", "files::read"),
    input_tags=PATHS,
)
def attach_file(workspace: Workspace, args: AttachFile) -> Attached:
    """Copy a file to where the vault keeps attachments, and embed it at the end of a note or section."""
    note, path = workspace.draft.files.attach(workspace.reader.open(args.id, "append"), args.path, args.section)
    return Attached(**structs.asdict(note_of(note)), attachment=path)
