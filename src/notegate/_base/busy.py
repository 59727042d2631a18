"""Files that another program holds open. On Windows, a virus scanner or a sync client often does so for a moment."""

import errno
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
_PATIENCE_SECONDS = 1.0
# Access denied (also the answer to replacing an open file), sharing violation, lock violation, file is mapped.
# Then the three steps at which `ReplaceFileW` can meet such a file.
_WINDOWS_CODES = (5, 32, 33, 1224, 1175, 1176, 1177)


def is_busy(error: OSError) -> bool:
    if sys.platform == "win32":
        # `open` reports no Windows code, only EACCES.
        return error.winerror in _WINDOWS_CODES or error.errno in (errno.EACCES, errno.EBUSY)
    return error.errno in (errno.EBUSY, errno.EAGAIN)  # a network share's lock, or a file server's lease


def retry_while_busy(action: Callable[[], T]) -> T:
    """Repeat `action` for a moment while its file is busy. Then raise EBUSY, which callers see as `conflict`."""
    deadline, pause = None, 0.001
    while True:
        try:
            return action()
        except OSError as error:
            if not is_busy(error):
                raise
            deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
            if time.monotonic() > deadline:
                raise OSError(errno.EBUSY, "another program has it open") from error
        time.sleep(pause)
        pause = min(2 * pause, 0.05)


def replace_file(source: Path | str, target: Path | str) -> None:
    retry_while_busy(lambda: os.replace(source, target))


def remove_file(path: Path) -> None:
    """A file that is gone already is no error."""
    retry_while_busy(lambda: path.unlink(missing_ok=True))
