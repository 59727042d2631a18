"""The time by which old data is pruned. It follows the clock, but does not trust one that has jumped."""

import os
import time
from itertools import pairwise
from pathlib import Path

import msgspec

from notegate._base.clock import DAY
from notegate._base.files import write_atomic

PRUNE_EVERY = 3600
_CONFIRMING_DAYS = 3
_USUAL_ABSENCE = 30 * DAY  # people stay away for weeks, while a wrong clock is out by hours, months or years


class RetentionClock:
    """Its file lists the last days on which Notegate ran, and was last modified when pruning last ran.

    A long gap between two of those days may be an absence or a wrong clock. Time stands still at the gap until the
    clock has run on for a whole retention period, so whatever was stored before the gap is kept at least that long.
    """

    def __init__(self, folder: Path) -> None:
        self._file = folder / "tidied"

    def is_due(self) -> bool:
        return not self._file.exists() or abs(time.time() - self._file.stat().st_mtime) >= PRUNE_EVERY

    def advance(self, retention: float) -> float:
        """Record that it is now, and return the latest time that can be trusted. Under the write lock."""
        now = time.time()
        days = [day for day in self._days() if day // DAY < now // DAY] + [now]
        while len(days) > _CONFIRMING_DAYS and now - days[1] >= retention:
            del days[0]
        write_atomic(self._file, msgspec.json.encode(days))
        os.utime(self._file, (now, now))
        longest_gap = min(retention + DAY, _USUAL_ABSENCE)
        return next((day for day, later in pairwise(days) if later - day > longest_gap), now)

    def _days(self) -> list[float]:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=list[float])
        except FileNotFoundError:
            return []
        except msgspec.DecodeError:  # version 0.1 left it empty
            return [self._file.stat().st_mtime]
