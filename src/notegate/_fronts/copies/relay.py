"""MCP from inside a sandbox. There `notegate mcp` passes its bytes, over a socket, to a server that runs outside."""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

from notegate._base.errors import NotegateError
from notegate._engine.home import Home

SOCKET = "mcp.sock"
_CHUNK = 2**16


def runs_folder(home: Home) -> Path:
    """Beside the state, because `connect` closes the state itself to the agent's file tools."""
    return home.path.with_name(home.path.name + "-copies")


@contextmanager
def relaying(folder: Path, names: set[str], server: list[str]) -> Iterator[None]:
    """A client says only which notes it means, by one of their `names`. All else about the server is fixed outside."""

    def serve(connection: socket.socket) -> None:
        with suppress(OSError), connection, connection.makefile("rb", buffering=0) as line:
            is_meant = os.fsdecode(line.readline(_CHUNK)).lower() in {f"{name.lower()}\n" for name in ("", *names)}
            connection.sendall(b"y" if is_meant else b"n")
            if is_meant:
                ends = connection.fileno()
                subprocess.call(server, stdin=ends, stdout=ends, stderr=subprocess.DEVNULL, process_group=0)

    def listen() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()

    with socket.socket(socket.AF_UNIX) as listener:
        (folder / SOCKET).unlink(missing_ok=True)
        with chdir(folder):  # a socket's whole path may have only about 100 bytes
            listener.bind(SOCKET)
        listener.listen()
        threading.Thread(target=listen, name="notegate-relay", daemon=True).start()
        yield
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)  # which ends the wait for a client


def way_out() -> socket.socket | None:
    """A connection, if this process is inside `notegate run`: there the state is closed."""
    for run in () if os.path.isdir((home := Home()).projects_folder) else runs_folder(home).glob("*"):
        with suppress(OSError, AttributeError), socket.socket(socket.AF_UNIX) as connection, chdir(run):
            connection.connect(SOCKET)
            return connection.dup()
    return None


def inside_a_sandbox(command: str) -> NotegateError | None:
    """The true cause, if a command has failed in there."""
    hint = "Work on the files of the copy, or through a connected server. The owner reviews the result afterwards."
    error = NotegateError("rejected", "Inside `notegate run`, the real notes and Notegate's state are closed.", hint)
    return error if command != "mcp" and way_out() else None


def pass_on(connection: socket.socket, notes: str) -> None:
    def send() -> None:
        with suppress(OSError):
            while data := os.read(0, _CHUNK):
                connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)

    with connection:
        connection.sendall(os.fsencode(notes) + b"\n")
        if connection.recv(1) != b"y":
            raise NotegateError(
                "rejected", "This sandbox was started for other notes.", "Use their own `notegate run`."
            )
        threading.Thread(target=send, name="notegate-relay", daemon=True).start()
        while data := connection.recv(_CHUNK):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
