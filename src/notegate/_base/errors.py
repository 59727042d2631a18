"""The one error type. Every failure has a code, a message and a hint that says what to do next."""

import errno
import re
import sqlite3
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, Literal

Code = Literal[
    "bad_argument",
    "not_found",
    "rejected",
    "approval_required",
    "locked",
    "conflict",
    "lossy",
    "unsupported",
    "too_large",
    "app_not_running",
    "not_entitled",
    "permission_denied",
    "unavailable",
    "timeout",
    "internal",
]

RETRYABLE: frozenset[Code] = frozenset({"app_not_running", "unavailable", "timeout"})

_MAX_MESSAGE = 4000
# What could break a line, steer a terminal or turn text around, and what is no text at all.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class NotegateError(Exception):
    """A refusal or a failure."""

    def __init__(self, code: Code, message: str, hint: str, approval_id: str | None = None) -> None:
        super().__init__(code, message, hint, approval_id)
        self.code: Code = code
        self.message = _sendable(message)
        self.hint = _sendable(hint)
        self.approval_id = approval_id
        self.step: int | None = None  # in a batch, the step that failed, counted from 1
        self.subject: str | None = None  # the id of what could not be written; never sent to the caller

    def __str__(self) -> str:
        return f"{self.code}: {self.message} {self.hint}"

    def to_json(self) -> dict[str, Any]:
        extras = {key: value for key, value in (("approvalId", self.approval_id), ("step", self.step)) if value}
        return {"code": self.code, "message": self.message, "hint": self.hint, **extras}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "NotegateError":
        error = cls(fields["code"], fields["message"], fields["hint"], fields.get("approvalId"))
        error.step = fields.get("step")
        return error

    def at_step(self, step: int) -> "NotegateError":
        """The same error, saying which step of a batch it is about."""
        return self.from_json({**self.to_json(), "message": f"Step {step}: {self.message}", "step": step})


@contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Note on a failure which note it is about, so that a batch can name the step."""
    try:
        yield
    except NotegateError as error:
        error.subject = subject
        raise


def _sendable(text: str) -> str:
    # Messages quote what callers typed, which may be huge or hold lone surrogates.
    return clip(text, _MAX_MESSAGE).encode(errors="replace").decode()


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quoted(name: str) -> str:
    """Unlike `repr`, it leaves special spaces, joiners and backslashes as they are, so the name can be copied."""
    text = CONTROL.sub(lambda control: repr(control[0])[1:-1], name)
    return f'"{text}"' if "'" in text and '"' not in text else f"'{text}'"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listing(names: Collection[str], most: int, total: int | None = None, separator: str = ", ") -> str:
    """Such as `a, b and 3 more`. Pass the `total` if there are more than these names."""
    shown = list(islice(names, most))
    rest = (len(names) if total is None else total) - len(shown)
    return separator.join(shown) + (f" and {rest:,} more" if rest else "")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence suggesting the closest known word, or nothing."""
    import difflib

    close = difflib.get_close_matches(word[:200], list(known), n=1)
    return f"Did you mean {close[0]}? " if close else ""


def damaged_state(how: str = "is damaged") -> NotegateError:
    message = f"The project's database (state.db) {how}. Your notes are not affected."
    return NotegateError("unavailable", message, "The owner can run `notegate doctor`, which offers a way back.")


def names_need_utf8() -> NotegateError:
    message = f"This Python reads file names as {sys.getfilesystemencoding()}, and Notegate needs UTF-8."
    return NotegateError("unsupported", message, "Start it with PYTHONUTF8=1.")


def explain(error: Exception) -> NotegateError:
    """Any exception as a NotegateError. It names no path, since a path may be hidden from the caller."""
    if isinstance(error, NotegateError):
        return error
    number = error.errno if isinstance(error, OSError) else None
    sqlite_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or sqlite_code == sqlite3.SQLITE_FULL:
        return NotegateError("unavailable", "The disk is full.", "Free some space, then try again.")
    if number == errno.EBUSY or getattr(error, "winerror", None) in (32, 33):  # a sharing or lock violation
        return NotegateError(
            "conflict",
            "Another program has a file open that Notegate needs.",
            "Close the file there, then try again. If no program has it open, check its permissions.",
        )
    if number in (errno.EACCES, errno.EPERM, errno.EROFS) or sqlite_code == sqlite3.SQLITE_READONLY:
        return NotegateError(
            "permission_denied",
            "The system denied access to a file or folder.",
            "Check the permissions of the vault and of NOTEGATE_HOME, and that the disk is not read-only.",
        )
    if isinstance(error, UnicodeError) and sys.getfilesystemencoding() != "utf-8":
        return names_need_utf8()
    if number == errno.ENAMETOOLONG:
        return NotegateError("bad_argument", "The path is too long for this disk.", "Use shorter names.")
    if sqlite_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return damaged_state()
    if sqlite_code == sqlite3.SQLITE_BUSY:
        return NotegateError("timeout", "Another Notegate process holds the project's database.", "Try again.")
    if isinstance(error, OSError | sqlite3.OperationalError):
        cause = error.strerror if isinstance(error, OSError) else error
        return NotegateError(
            "unavailable",
            f"A disk operation failed ({cause}).",
            "Check that the disk is connected and not full, then try again.",
        )
    import logging

    logging.getLogger("notegate").error("Unexpected failure", exc_info=error)
    return NotegateError(
        "internal",
        f"Notegate failed unexpectedly ({type(error).__name__}).",
        "Run `notegate doctor`; if it finds nothing, report the traceback on standard error as a bug.",
    )
