"""Telling that something has changed."""

import hashlib
import threading


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class Outdated(Exception):
    """Another program changed something between the plan and the write. Nothing was written."""


class Busy(Exception):
    """The call should start again, and wait for this lock before it takes any other."""

    def __init__(self, lock: threading.RLock) -> None:
        self.lock = lock
