"""A process that is killed at one chosen step of its work on disk.

    python dying.py < one JSON line for each run: {"step", "home", "vault", "op", "args", "bridge"}

Each run is a fork, so that hundreds cost little. It prints true if the run was killed, and false if it got through.
A step is the moment just before or after a call that changes a file or commits to the database.
"""

import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from notegate import Notegate

CHANGING = {"fsync", "rename", "unlink", "mkdir", "rmdir", "commit", "write"}
WRAPPERS = {"_rename_with", "Journal.mark"}  # these reach the disk by other calls


def killer(remaining):
    def count(frame, event, function):
        nonlocal remaining
        if event.startswith("c_"):
            is_step = function.__name__ in CHANGING or function is os.replace  # texts and structs have a `replace` too
        else:
            is_step = frame.f_code.co_qualname in WRAPPERS
        if is_step and (remaining := remaining - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    return count


def run(step, home, vault, op, args, bridge):
    gate = Notegate.open(vault=vault, home=home, approver=lambda request: True)
    if bridge:  # the command is in the inbox already
        threading.setprofile(killer(step))
        gate.serve()
        while not Path(bridge).exists():
            time.sleep(0.002)
    else:
        sys.setprofile(killer(step))
        gate.call(op, args).unwrap()


@contextmanager
def forker():
    """Gives `dies`, which makes a call in a process that is killed at that step. False if the call has fewer steps."""
    command = [sys.executable, "-P", __file__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def dies(step, home, vault, op=None, args=None, bridge=None):
            order = {"step": step, "home": home, "vault": vault, "op": op, "args": args, "bridge": bridge}
            print(json.dumps(order, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield dies


if __name__ == "__main__":
    import filelock, watchfiles, yaml  # noqa: E401, F401, I001 (loaded once, for every fork)

    # What a first call loads and compiles would otherwise take most of each fork's time.
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as notes:
        Path(notes, "a.md").write_text("---\nn: 1\n---\n[[a]] #tag\n")
        with Notegate.open(vault=notes, home=scratch, approver=lambda request: True) as warm:
            warm.export_capability_manifest().unwrap()
            warm.append_to_note("a.md", "more").unwrap()
            warm.undo(warm.move_note("a.md", title="b").unwrap().change_id).unwrap()
            warm.list_sources().unwrap()
    gc.freeze()
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            run(**json.loads(line))
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(json.dumps({0: False, -signal.SIGKILL: True}[code]), flush=True)
