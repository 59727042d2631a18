"""What a change does to one note or source. Each store has its own kind of step. These are a stored format."""

from collections.abc import Callable
from typing import ClassVar, Generic, Self, TypeVar

from msgspec import Struct, field, structs

from notegate._base.change import content_hash
from notegate._base.merge import unified_diff
from notegate._stores.items import Item, Kind

Blobs = Callable[[str], bytes]  # the bytes for a content hash


class Version(Struct, frozen=True, omit_defaults=True):
    """One state of a note or source."""

    folder: str  # for something trashed, the folder it came from
    title: str
    place: str  # the store's own address, such as a vault path
    content: str  # hash of the bytes; the journal keeps them when a step changes them
    trashed: bool = False
    private: bool = False  # its own text hides it


class Step(Struct, frozen=True, omit_defaults=True, tag_field="store"):
    """`before` is None when the step creates something."""

    store: ClassVar[str]
    kind: ClassVar[Kind] = "note"
    account: str
    id: str
    before: Version | None
    after: Version | None

    @property
    def latest(self) -> Version:
        version = self.after or self.before
        assert version is not None
        return version

    @property
    def versions(self) -> list[Version]:
        return [version for version in (self.before, self.after) if version]

    @property
    def shifts_masks(self) -> bool:
        """Whether an agent added, dropped or reordered masks. With a right guess, the bytes may stay the same."""
        return False

    @property
    def rewrites(self) -> bool:
        return bool(self.before and self.after and (self.before.content != self.after.content or self.shifts_masks))

    @property
    def moves(self) -> bool:
        return bool(self.before and self.after and self.before.place != self.after.place)

    @property
    def has_item(self) -> bool:
        """False for a canvas or a folder, which the store does not list among its items."""
        return True

    @property
    def is_repair(self) -> bool:
        """Whether the new text only keeps links working after a move."""
        return False

    @property
    def makes_folders(self) -> bool:
        return False

    @property
    def loss(self) -> str:
        """What the step destroys for good, in words."""
        return ""

    @property
    def blob_keys(self) -> set[str]:
        """The content hashes whose bytes are needed to make or undo the step."""
        return {version.content for version in self.versions}

    def item(self, version: Version) -> Item:
        """One version, in the shape that the gate judges."""
        names = (self.store, self.account, self.id, version.title, version.folder)
        return Item(*names, 0, version.content, trashed=version.trashed, kind=self.kind)

    def then(self, later: Self) -> Self:
        """One step that does what this one and a later one on the same subject do."""
        return structs.replace(later, before=self.before)

    def texts(self, blobs: Blobs) -> tuple[bytes, bytes]:
        """Before and after, as a person would read them. Both are empty if the text stays the same."""
        if not (self.rewrites or self.before is None):
            return b"", b""
        return blobs(self.before.content) if self.before else b"", blobs(self.latest.content)

    def diff(self, blobs: Blobs) -> str:
        old, new = (version.place if version else "/dev/null" for version in (self.before, self.after))
        diff = f"rename from {old}\nrename to {new}\n" if self.moves else ""
        if self.rewrites or self.before is None:
            diff += unified_diff(*self.texts(blobs), old, new)
        return diff


S = TypeVar("S", bound=Step)


class Plan(Struct, Generic[S]):
    """The steps that a store would take for one request. The first is on the subject of the request."""

    steps: list[S] = field(default_factory=list)
    blobs: dict[str, bytes] = field(default_factory=dict)
    owner_notices: list[str] = field(default_factory=list)  # about hidden notes, so never for the caller
    unrepaired: list[Item] = field(default_factory=list)  # notes with a link that no spelling can keep working
    stale_files: list[Item] = field(default_factory=list)  # bases and canvases with such a link
    # By id, for each text that was planned with placeholders: why the owner must be asked about its masks, if at all.
    mask_questions: dict[str, list[str]] = field(default_factory=dict)
    renumbers: bool = False  # the note's placeholders, so that the writer's own copy of the text is stale

    def keep(self, data: bytes) -> str:
        digest = content_hash(data)
        self.blobs[digest] = data
        return digest


class Outcome(Struct, Generic[S]):
    """What a store reports of the steps that it has made."""

    steps: list[S]  # in the planned order, and as made: a store may learn an id or a revision only now
    conflict_copies: list[str] = field(default_factory=list)
    blobs: dict[str, bytes] = field(default_factory=dict)  # the bytes of a revision learnt only now
