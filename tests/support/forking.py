"""Starts commands by forking a Python that has already made their slow imports. Linux only.

Each is a process of its own, with the test's folder, environment and pipes, and imports the rest by itself.
A test that signals a command, or needs its process id, uses NOTEGATE.
"""

import atexit
import gc
import marshal
import os
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading

NOTEGATE = [sys.executable, "-m", "notegate"]
_FOR_EVERY_COMMAND = ["notegate._fronts.cli.shell", "notegate._formats.masks.secrets", "filelock", "yaml"]
_READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ", "TMPDIR", "NOTEGATE_TESTS_ONLINE")


def _start_up_settings():
    return {name: value for name, value in os.environ.items() if name.startswith(_READ_AT_START)}


class Forker:
    def __init__(self, *modules):
        self._modules, self._settings = [*_FOR_EVERY_COMMAND, *modules], _start_up_settings()
        self._starting, self._address = threading.Lock(), None

    def command(self):
        """In the place of NOTEGATE, which it is if the test has set something that Python reads only as it starts."""
        if sys.platform != "linux" or _start_up_settings() != self._settings:
            return NOTEGATE
        with self._starting:
            self._address = self._address or self._started()
        return [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "fork_request.py"), self._address]

    def _started(self):
        folder = tempfile.mkdtemp(dir="/tmp")  # a socket's path must be short
        atexit.register(shutil.rmtree, folder)
        with socket.create_server(f"{folder}/socket", family=socket.AF_UNIX) as door:
            command = [sys.executable, "-P", __file__, str(door.fileno()), *self._modules]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            atexit.register(subprocess.Popen(command, pass_fds=[door.fileno()], cwd="/", **pipes).communicate)
        return f"{folder}/socket"


def _next_request(door):
    """Returns only in a child. The parent ends with the tests, which hold its standard input."""
    signal.signal(signal.SIGCHLD, lambda *_: os.waitpid(-1, os.WNOHANG))
    with door:
        while sys.stdin not in select.select([door, sys.stdin], [], [])[0]:
            line, _ = door.accept()
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return line
            line.close()
    os._exit(0)


def _fork_and_report(line):
    """Returns only in the child, which dies with the process that stands for it."""
    ended, alive = os.pipe()
    if not (child := os.fork()):
        return
    try:
        os.close(alive)
        if line in select.select([line, ended], [], [])[0]:
            os.kill(child, signal.SIGKILL)
        line.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    finally:
        os._exit(0)


def _serve(door):
    with _next_request(door) as line:
        for number, stream in enumerate(socket.recv_fds(line, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
        with line.makefile("rb") as request:
            sys.argv[1:], folder, environment = marshal.load(request)
        _fork_and_report(line)
    sys.stdin, sys.stdout, sys.stderr = (
        open(*how, closefd=False)  # noqa: SIM115
        for how in ((0, "r"), (1, "w"), (2, "w", 1))
    )
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    runpy.run_module("notegate", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for module in sys.argv[2:]:
        __import__(module)
    gc.freeze()
    _serve(socket.socket(fileno=int(sys.argv[1])))
