"""Which files a caller may import."""

import os
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, BinaryIO, cast

from msgspec import structs

from notegate._base.errors import NotegateError
from notegate._base.names import ROOT, fold
from notegate._engine.gate.call import Call
from notegate._engine.gate.effects import Effect
from notegate._engine.gate.policy import rejects_by_name
from notegate._engine.gate.view import View
from notegate._stores.ignore import IgnoreRules, read_ignore_file
from notegate._stores.sources.library import ACCOUNT, STORE
from notegate._stores.sources.origin import Origin, no_such_file
from notegate._stores.vault.scan import IGNORE_FILE, is_note

if TYPE_CHECKING:
    from notegate._stores.vault.store import VaultStore

_STAGING = "staging"


class Importable:
    """A path as a caller named it. Whether it exists or is hidden makes no difference until it is opened."""

    origin: Origin

    def __init__(self, call: Call, path: str, beside: "Importable | None" = None) -> None:
        """A relative path starts from the folder of `beside`, or else from the working folder or the vault."""
        if "\0" in path or not path.strip():
            raise NotegateError("bad_argument", f"{path!r} is not a path.", "Give the path of a file.")
        self._call = call
        base = beside.origin.path.parent if beside else None
        if call.caller.route == "bridge":
            self.origin = self._staged(path, base)
            self._typed = self.origin.path
            return
        typed = Path(base or call.caller.working_folder or "", os.path.expanduser(path))
        if beside is None and not (typed.is_absolute() and os.path.lexists(typed)):
            typed = self._in_vault(path) or typed
        if not typed.is_absolute():
            raise NotegateError("bad_argument", "The path is relative.", "Give it in full.")
        self._typed = Path(os.path.abspath(typed))
        real = Path(os.path.realpath(typed))
        staging = call.project.bridge_folder / _STAGING
        if self._typed.is_relative_to(staging) or real.is_relative_to(staging):
            self.origin = self._staged(str(self._typed if self._typed.is_relative_to(staging) else real), None)
        else:
            self.origin = Origin(real.anchor, list(real.parts[1:]))

    def _in_vault(self, path: str) -> Path | None:
        """The file with this path in the vault, as other operations name it. One that is closed counts as missing."""
        vault, parts = cast("VaultStore | None", self._call.stores.all.get("vault")), path.replace("\\", "/").split("/")
        if vault is None:
            return None
        inside = tuple(part for part in parts if part not in ("", "."))
        with self._call.stores.briefly(vault.lock):
            return vault.files.root.joinpath(*inside) if self._is_open_in(vault, inside) else None

    def _staged(self, path: str, base: Path | None) -> Origin:
        root = self._call.project.bridge_folder
        start = base or (root if PurePosixPath(path).parts[:1] == (_STAGING,) else root / _STAGING)
        full = Path(os.path.normpath(start / path))
        if not full.is_relative_to(root / _STAGING):
            hint = "Copy the file there, and name it as staging/NAME."
            raise NotegateError("rejected", "A bridge command can only import a file in staging/.", hint)
        return Origin(str(root), list(full.relative_to(root).parts), is_staged=True)

    @property
    def name(self) -> str:
        return _printable(self._typed.name)

    def place_in(self, vault: Path) -> str | None:
        """Its path in the vault, if it is there."""
        return "/".join(_below(vault, self.origin.path) or ()) or None

    def _effects(self) -> list[Effect]:
        """Of the file itself, then of the path as typed if a rule rejects that."""
        real, typed = (
            Effect("std::files::import", {"account": ACCOUNT, "store": STORE, "path": _printable(path.as_posix())})
            for path in (self.origin.path, self._typed)
        )
        return [real, typed] if real != typed and self._call.rules.decide(typed).action == "reject" else [real]

    def is_rejected(self) -> bool:
        for effect in self._effects():
            if (decision := self._call.rules.decide(effect)).action == "reject":
                self._call.checkpoint.log(effect, *decision)
                return True
        return False

    def open(self, limit: int) -> BinaryIO:
        """Raises the effect. A file that is closed to the caller fails as a missing one does."""
        self._require()
        return self._admit().open(limit)

    def if_present(self, limit: int) -> Origin | None:
        """For a job to read later. The effect is raised only if there is such a file, and it is not rejected."""
        if not os.path.lexists(self.origin.path):  # as most are in a file from another machine
            return None
        try:
            self._admit().open(limit).close()
        except NotegateError:
            return None
        self._require()
        return self.origin

    def _require(self) -> None:
        for effect in self._effects():
            # Where a link leads is not for the caller to learn.
            self._call.checkpoint.require(effect, nameable=self._typed == self.origin.path)

    def _admit(self) -> Origin:
        project, path = self._call.project, self.origin.path
        if _printable(str(path)) != str(path):
            raise NotegateError("unsupported", "The file's name is not valid UTF-8.", "Rename it.")
        if self.origin.is_staged:
            return self.origin
        if _below(project.home, path) is not None:
            self._refuse("Notegate's own folder")
        vault = cast("VaultStore | None", project.stores.get("vault"))
        inside = _below(vault.files.root, path) if vault else None
        if vault and inside:
            with self._call.stores.briefly(vault.lock):
                is_open = self._is_open_in(vault, inside)
        else:
            is_open = _is_open_elsewhere(path)
        if not (is_open or self._call.caller.owner):
            self._refuse(".aiignore, ai: false or the policy for notes")
        return self.origin

    def _is_open_in(self, vault: "VaultStore", parts: tuple[str, ...]) -> bool:
        call = self._call
        if vault.name not in call.stores.touched:
            vault.refresh()
        # The call's `folder` is one of the library's; only the caller's own confinement binds in the vault.
        view, path = View(call.rules, call.project.stores), "/".join(parts)
        if is_note(path):
            items = vault.files.at(path) if "vault" in call.stores.names() else []
            return bool(items) and all(
                view.sees(item) and not item.trashed and view.verdict("read", item) == "approve" for item in items
            )
        # On a disk that ignores case, the typed spelling may not be the one that a rule names.
        known = vault.files.listing.attachments
        spellings = [path] if path in known else [other for other in known if fold(other) == fold(path)]
        items = [vault.attached.item(spelling) for spelling in spellings if not spelling.startswith(".")]
        by_folder = "folder" in call.rules.keys_matched("std::notes::read")
        # Approving the import is enough, unless a rule speaks of reading files or of this folder.
        reads = [view.effect("read", item) for item in items]
        if any(rejects_by_name(policy, read) for policy in call.rules.policies for read in reads):
            return False
        as_notes = (structs.replace(item, kind="note") for item in items)
        is_shut = by_folder and any(view.verdict("read", note) == "reject" for note in as_notes)
        return bool(items) and all(map(view.sees, items)) and not is_shut

    def _refuse(self, rule: str) -> None:
        self._call.checkpoint.log(self._effects()[0], "hide", rule)
        raise no_such_file()


def _is_open_elsewhere(path: Path) -> bool:
    """The file may be in another project's vault. Its notes are not ours to judge, and its `.aiignore` holds."""
    folders = {"/".join(above.parts[1:]) or ROOT: above / IGNORE_FILE for above in path.parents}
    rules = IgnoreRules({name: read_ignore_file(file) for name, file in folders.items() if os.path.lexists(file)})
    return not is_note(path.name) and not rules.hides_file("/".join(path.parts[1:]))


def _below(root: Path, path: Path) -> tuple[str, ...] | None:
    """The rest of `path` if it lies in `root`, however either is spelt."""
    for above in path.parents:
        with suppress(OSError):
            if os.path.samefile(above, root):
                return path.relative_to(above).parts
    return None


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
