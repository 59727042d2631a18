"""The console's HTTP server: who may ask, and which function answers."""

import secrets
import socket
import threading
import time
from collections.abc import Callable
from importlib.resources import files
from typing import Any, get_type_hints

import anyio
import anyio.to_thread
import msgspec
import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from notegate._base.errors import Code, NotegateError
from notegate._engine.envelope import enveloped, failure
from notegate._fronts.console.owner import Json, Owner
from notegate._fronts.console.routes import ROUTES

_LOOPBACK = "127.0.0.1"
_MAX_BODY_BYTES = 10_000_000  # accepting part of a proposal names up to 20,000 files
_TICKET_SECONDS = 120
# Not `mimetypes`: on Windows it reads the registry, where scripts are often listed as plain text.
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_USE_THE_LINK = "Open the link that `notegate ui` printed."


class ConsoleServer:
    def __init__(self, owner: Owner, port: int) -> None:
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise NotegateError("unavailable", f"Cannot use port {port}: {error}.", "Leave out --port.") from None
        port = self._socket.getsockname()[1]
        self._owner = owner
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (_LOOPBACK, "localhost")}
        self._token = secrets.token_urlsafe(32)
        self._files = {f"/{file.name}": file for file in (files(__package__) / "static").iterdir() if file.is_file()}
        self._files["/"] = self._files.pop("/index.html")
        # A browser sends no fragment to any server. A cookie would go to every other port of this address.
        self.address = f"http://{_LOOPBACK}:{port}/"
        self.link = f"{self.address}#token={self._token}"
        self._tickets: dict[str, float] = {}  # each with the time at which it expires
        self._pages = 0
        config = uvicorn.Config(
            self, interface="asgi3", lifespan="off", ws="none", log_level="warning", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)

    @property
    def has_page(self) -> bool:
        return self._pages > 0

    def single_use_link(self) -> str:
        """For a browser that Notegate opens: its command line, which others can read, holds nothing lasting."""
        ticket = secrets.token_urlsafe(32)
        self._tickets[f"Bearer {ticket}"] = time.monotonic() + _TICKET_SECONDS
        return f"{self.address}#ticket={ticket}"

    def stop(self) -> None:
        self._server.should_exit = True

    def run(self) -> None:
        """Until the process is told to stop."""
        threading.Thread(target=self._owner.warm_up, name="notegate-index", daemon=True).start()
        self._server.run([self._socket])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive))
        except ClientDisconnect:
            return
        response.headers.update(_HEADERS)
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        host, path = request.headers.get("host", ""), request.scope["path"]
        if host not in self._hosts or request.headers.get("origin") not in (None, f"http://{host}"):
            return _refusal(403, "rejected", "The request did not come from the console's own page.")
        if request.method == "GET" and (file := self._files.get(path)):
            return Response(file.read_bytes(), media_type=_MEDIA_TYPES.get(file.name.rpartition(".")[2]))
        authorization = request.headers.get("authorization", "")
        if path == "/api/enter" and self._tickets.pop(authorization, 0) > time.monotonic():
            return _json({"ok": True, "result": {"token": self._token}})
        if not secrets.compare_digest(authorization.encode(), self._bearer):
            return _refusal(401, "rejected", "The request lacks this console's token.")
        if request.method == "POST" and path == "/api/presence":
            return await self._count_page(request)
        if request.method != "POST" or path not in ROUTES:
            return _refusal(404, "not_found", "The console has no such page.")
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MAX_BODY_BYTES:
                return _refusal(413, "too_large", "The request is too large.")
        return _json(await anyio.to_thread.run_sync(enveloped, lambda: self._run(ROUTES[path], body)))

    async def _count_page(self, request: Request) -> Response:
        """A page keeps this request open while it lives. Its pulse would not do: hidden tabs hardly run timers."""
        self._pages += 1
        try:
            while not self._server.should_exit:
                with anyio.move_on_after(0.2):
                    if (await request.receive())["type"] == "http.disconnect":
                        break
        finally:
            self._pages -= 1
        return _json({"ok": True, "result": {}})

    @property
    def _bearer(self) -> bytes:
        return f"Bearer {self._token}".encode()

    def _run(self, route: Callable[[Owner, Any], Json], body: bytearray) -> Json:
        try:
            given = msgspec.json.decode(body, type=get_type_hints(route)["given"])
        except (ValueError, RecursionError) as error:
            raise NotegateError("bad_argument", f"The request is not valid: {error}.", "Reload the page.") from None
        return route(self._owner, given)


def _json(envelope: Json, status: int = 200) -> Response:
    return Response(msgspec.json.encode(envelope), status, media_type="application/json")


def _refusal(status: int, code: Code, message: str) -> Response:
    return _json(failure(NotegateError(code, message, _USE_THE_LINK)), status)
