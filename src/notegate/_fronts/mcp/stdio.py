"""MCP over standard input and output."""

import gc
import sys
import threading

from notegate._engine.dispatcher import Dispatcher
from notegate._engine.gate.caller import Caller

_CATCH_UP_SECONDS = 1.0
_HEAD_START_SECONDS = 0.9
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def _return_freed_memory() -> None:
    """glibc learns from the first indexing to keep large blocks, which then stay with the server for good."""
    if sys.platform == "linux":
        import ctypes

        if hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
            libc.mallopt(_M_MMAP_THRESHOLD, 900_000)  # tantivy takes a megabyte at a time
            libc.mallopt(_M_TRIM_THRESHOLD, 2_000_000)
            libc.malloc_trim(0)


def serve_stdio(dispatcher: Dispatcher, caller: Caller, *, opens_console: bool) -> None:
    def keep_fresh() -> None:
        try:
            dispatcher.catch_up(caller.stores)
        finally:
            caught_up.set()
            imported.wait()
            gc.freeze()
            gc.enable()
            _return_freed_memory()
        while not dispatcher.closing.wait(_CATCH_UP_SECONDS):
            dispatcher.catch_up(caller.stores)

    _return_freed_memory()
    gc.disable()  # nearly all that start-up builds is kept, so looking for garbage in it is wasted
    caught_up, imported = threading.Event(), threading.Event()
    threading.Thread(target=keep_fresh, name="notegate-index", daemon=True).start()
    # Importing the SDK holds the interpreter for a second, which other cores can use once indexing is under way.
    caught_up.wait(_HEAD_START_SECONDS)
    import anyio
    from mcp.server.stdio import stdio_server

    from notegate._fronts.mcp.server import build_server

    imported.set()

    async def serve() -> None:
        server = build_server(dispatcher, lambda: caller, opens_console=opens_console)
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())

    anyio.run(serve)
