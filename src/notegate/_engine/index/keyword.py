"""The tantivy index on disk, shared by every process of a project."""

import errno
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import msgspec
import tantivy
from tantivy import Query

from notegate._base.busy import is_busy, remove_file, retry_while_busy
from notegate._base.files import ProcessLock
from notegate._engine.index.analysis import Analysis
from notegate._engine.index.parses import FORMAT, of_older_formats
from notegate._engine.index.scope import Filing
from notegate._engine.index.snapshot import PROSE, TEXT_FIELDS, Snapshot
from notegate._formats.masks.masking import OPENING
from notegate._formats.parsed import Document

_LOCK_WAIT_SECONDS = 2.0
_WRITER_HEAP = 24_000_000
_FIRST_BATCH, _LARGEST_BATCH = 3_000_000, 8_000_000  # characters
_FEW_CHARACTERS = 100_000
_SYSTEM_ERROR = re.compile(r"(?:os error|Os \{ code:) (\d+)")  # the two ways in which Rust prints one
_EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE)


class DamagedIndex(Exception):
    pass


@contextmanager
def reporting_damage() -> Iterator[None]:
    """tantivy reports a damaged file as ValueError, or as a Rust panic, which is no Exception.

    It reports a busy file or a full disk as ValueError too. Those become OSError, so that the index is kept.
    """
    try:
        yield
    except ValueError as error:
        if found := _SYSTEM_ERROR.search(str(error)):
            number = int(found[1])
            cause = OSError(number, os.strerror(number), None, number)  # Windows takes the last as its own code
            if is_busy(cause) or cause.errno in _EXHAUSTED:
                raise cause from error
        raise DamagedIndex from error
    except BaseException as error:
        if type(error).__name__ == "PanicException":
            raise DamagedIndex from error
        raise


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("key", indexed=True, fast=True)
    for name in ("id", "trace", "store", "place", "tag", "name", "every", "signs"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in (*TEXT_FIELDS, "annotations"):
        builder.add_text_field(name, tokenizer_name="words", index_option="position" if name in PROSE else "freq")
    return builder.build()


class KeywordIndex:
    def __init__(self, folder: Path, language: str) -> None:
        self._shared = self._path = folder / f"keyword-{FORMAT}-{language}"
        self._lock = ProcessLock(folder.with_name("index.lock"))
        self._private: tempfile.TemporaryDirectory[str] | None = None
        self._schema = _schema()
        self.analysis = Analysis(language)
        self._commit: bytes | None = None
        self.snapshot = Snapshot(tantivy.Index(self._schema))

    def reload(self) -> bool:
        """See what any process has committed. False if that is what the snapshot holds already."""
        commit = self._last_commit()
        if commit == self._commit:
            return False
        self.snapshot = Snapshot(tantivy.Index(self._schema)) if commit is None else retry_while_busy(self._open)
        self._commit = commit
        return True

    @reporting_damage()
    def _open(self) -> Snapshot:
        return Snapshot(tantivy.Index(self._schema, str(self._path)))

    def _last_commit(self) -> bytes | None:
        try:
            return retry_while_busy((self._path / "meta.json").read_bytes)
        except FileNotFoundError:
            return None

    def keys(self, store: str, ids: Collection[str] | None) -> set[int]:
        """The keys filed under these ids, or all of the store's keys."""
        query = Query.term_query(self._schema, "store", store, "basic")
        if ids is not None:
            query = query.and_must_match(Query.term_set_query(self._schema, "id", list(ids)))
        return self.snapshot.keys(query)

    def keys_beside_deleted(self) -> list[int]:
        """Of the documents in those segments that also hold deleted ones."""
        segments = msgspec.json.decode(self._commit or b'{"segments": []}')["segments"]
        return self.snapshot.keys_in({number for number, segment in enumerate(segments) if segment["deletes"]})

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """The right to update. If another process keeps it, work on a private copy rather than wait or go stale."""
        if self._lock.acquire(0 if self._private else _LOCK_WAIT_SECONDS):
            self._drop_private_copy()
            try:
                yield
            finally:
                self._lock.release()
            return
        if self._private is None:
            self._private = tempfile.TemporaryDirectory(prefix="notegate-index-", ignore_cleanup_errors=True)
            self._path = Path(self._private.name, "index")
            try:
                shutil.copytree(self._shared, self._path)
            except OSError:
                self.erase()
        yield

    def update(self, remove: Collection[int], add: Iterable[tuple[Filing, Document]]) -> None:
        self._path.mkdir(parents=True, exist_ok=True)
        other_languages = set(self._shared.parent.glob(f"keyword-{FORMAT}-*")) - {self._shared}
        for unused in (*of_older_formats(self._shared.parent, r"keyword-(\d+)-.*"), *other_languages):
            shutil.rmtree(unused, ignore_errors=True)
        # A writer that met a busy file is of no more use, so a new one takes over what it had not committed.
        remaining = iter(add)
        uncommitted: dict[int, tuple[Filing, Document]] = {}
        retry_while_busy(lambda: self._write(remove, remaining, uncommitted))
        self._commit = self._last_commit()

    @reporting_damage()
    def _write(
        self,
        remove: Collection[int],
        add: Iterator[tuple[Filing, Document]],
        uncommitted: dict[int, tuple[Filing, Document]],
    ) -> None:
        # Opened afresh: tantivy's list of files to clean up is read once, and other processes add to it.
        index = tantivy.Index(self._schema, str(self._path))
        index.config_reader("manual")
        index.register_tokenizer("words", self.analysis.stemmed)
        writer = index.writer(_WRITER_HEAP, 1)
        try:
            writer.garbage_collect_files()  # a failed commit leaves files whose names this one would use again
            if keys := [*remove, *uncommitted]:
                writer.delete_documents_by_query(Query.term_set_query(self._schema, "key", keys))
            added, commit_at = 0, _FIRST_BATCH
            vocabulary = self.snapshot.known_vocabulary
            for filing, document in chain(list(uncommitted.values()), add):
                uncommitted[filing.key] = filing, document
                try:
                    writer.add_document(self._fields(filing, document))
                except ValueError:
                    writer.commit()  # the error said only that tantivy's thread has died; this one says why
                    raise
                # tantivy queues thousands of documents in memory, and only a commit waits for it to catch up.
                if (added := added + len(document.text)) > commit_at:
                    writer.commit()
                    uncommitted.clear()
                    commit_at = added + min(max(added // 2, _FIRST_BATCH), _LARGEST_BATCH)
            writer.commit()
        finally:
            writer.wait_merging_threads()
        # Listing every word again would cost more than a small commit does.
        if vocabulary is not None and added < _FEW_CHARACTERS:
            texts = (text for _, document in uncommitted.values() for text in self.analysis.texts(document)["body"])
            vocabulary = vocabulary.including(self.analysis.stemmed.analyze(" ".join(texts)))
        else:
            vocabulary = None
        self.snapshot = Snapshot(index, vocabulary)

    def _fields(self, filing: Filing, document: Document) -> tantivy.Document:
        fields = tantivy.Document()
        fields.add_unsigned("key", filing.key)
        fields.add_text("id", filing.id)
        # See `Snapshot.has_traces`. An earlier version of a note with masks may have what is masked now.
        fields.add_text("trace", str(filing.key) if OPENING in document.text else filing.id)
        fields.add_text("store", filing.store)
        fields.add_text("place", filing.place)
        fields.add_text("every", "document")
        for level in document.tag_levels:
            fields.add_text("tag", level)
        for name in (document.title, *document.aliases):
            fields.add_text("name", self.analysis.name(name))
        for field, texts in self.analysis.texts(document).items():
            for text in filter(None, texts):
                fields.add_text(field, text)
        for sign in self.analysis.signs(document):
            fields.add_text("signs", sign)
        return fields

    def is_intact(self) -> bool:
        """Check every file against the checksum in its footer, which tantivy itself does not do when it reads."""
        try:
            if self._last_commit() is not None:
                retry_while_busy(self._open)
            for path in self._path.glob("[0-9a-f]" * 32 + ".*"):
                data = retry_while_busy(path.read_bytes)
                content = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
                if msgspec.json.decode(data[content:-8])["crc"] != zlib.crc32(data[:content]):
                    return False
        except OSError as error:
            if is_busy(error):
                raise
            return False
        except (DamagedIndex, msgspec.DecodeError, KeyError, TypeError):
            return False
        return True

    def erase(self) -> None:
        self.snapshot, self._commit = Snapshot(tantivy.Index(self._schema)), None
        shutil.rmtree(self._path, ignore_errors=True)
        remove_file(self._path / "meta.json")  # other files may stay behind, but this one would name missing ones

    def close(self) -> None:
        self.snapshot.close()
        self._drop_private_copy()

    def _drop_private_copy(self) -> None:
        if self._private is not None:
            self._private.cleanup()
        self._private, self._path = None, self._shared
