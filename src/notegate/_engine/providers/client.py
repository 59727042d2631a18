"""One question to a model, through its maker's SDK."""

import base64
import importlib
import queue
import re
import threading
import time
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from notegate._base.errors import Code, NotegateError, clip
from notegate._engine.providers.keys import missing_extra
from notegate._engine.providers.profiles import Provider
from notegate._engine.providers.redaction import scrubbed, secrets_in
from notegate._engine.providers.replies import text_of, tokens_read
from notegate._engine.providers.truncation import PADDING, may_be_cut, require_whole
from notegate._engine.web.pacing import retry_after

_ATTEMPTS = 3
_LONGEST_PAUSE = 30.0
_CONNECT_SECONDS = 5.0
_SHORTEST_REPLY = 16  # some servers refuse a lower limit
_NO_KEY = "none"  # given nothing, the SDKs would look for a key that is meant for another host
# Anthropic says it only in the message of an HTTP 400.
_NO_CREDIT = re.compile(r"insufficient_quota|billing_(error|hard_limit|not_active)|credit balance|API usage limits")


class Model:
    def __init__(self, provider: Provider, key: str | None) -> None:
        try:
            self._sdk: Any = importlib.import_module(provider.api)
        except ImportError:
            raise missing_extra() from None
        self._provider = provider
        self._key = key

    def complete(self, instructions: str, prompt: str) -> str:
        provider, characters = self._provider, len(instructions) + len(prompt)
        body = self._send(instructions, prompt, provider.max_tokens)
        if may_be_cut(provider, characters, tokens := tokens_read(body)):
            require_whole(provider, characters, tokens, self._count(instructions, prompt + PADDING))
        return text_of(provider, body)

    def _count(self, instructions: str, prompt: str) -> int:
        """0 if the server refuses the prompt, as one does that never cuts."""
        try:
            return tokens_read(self._send(instructions, prompt, _SHORTEST_REPLY))
        except NotegateError as error:
            if error.code not in ("bad_argument", "too_large"):
                raise
            return 0

    def _send(self, instructions: str, prompt: str, max_tokens: int) -> bytes:
        """Only a request that was turned away is repeated: one that timed out may have been charged for."""
        attempt = 1
        while True:
            try:
                return self._within_deadline(instructions, prompt, max_tokens)
            except self._sdk.APIStatusError as error:
                pause = _pause_after(error, attempt)
                if pause is None or pause > _LONGEST_PAUSE or attempt == _ATTEMPTS:
                    failure = self._refusal(error, pause)
                    break
                time.sleep(pause)
                attempt += 1
            except (queue.Empty, self._sdk.APITimeoutError):
                hint = "Try again, or raise the profile's --timeout."
                failure = NotegateError("timeout", f"{self._provider.name!r} did not answer in time.", hint)
                break
            except self._sdk.APIConnectionError:
                message = f"The connection to {self._provider.name!r} at {self._provider.host} failed."
                failure = NotegateError("unavailable", message, "Check that it is running, and its base URL.")
                break
        raise failure  # out here, so that it keeps no link to an error that holds the request's headers

    def _within_deadline(self, instructions: str, prompt: str, max_tokens: int) -> bytes:
        """The SDKs limit each read, not the whole reply, and a server may send blank lines for ever."""
        outcomes: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()

        def work() -> None:
            try:
                outcomes.put(self._request(client, instructions, prompt, max_tokens))
            except Exception as error:
                outcomes.put(error)

        with self._client() as client:
            threading.Thread(target=work, name="notegate-provider", daemon=True).start()
            outcome = outcomes.get(timeout=self._provider.timeout_seconds)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _client(self) -> Any:
        provider, url = self._provider, urlsplit(self._provider.base_url)
        # A user and password are taken out of the URL, since HTTP libraries log the URLs that they are given.
        login = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
        return (self._sdk.OpenAI if provider.api == "openai" else self._sdk.Anthropic)(
            api_key=self._key or _NO_KEY,
            base_url=f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}",
            default_query=dict(parse_qsl(url.query)),
            default_headers={"Authorization": f"Basic {login}"} if url.username else None,
            max_retries=0,
            timeout=self._sdk.Timeout(provider.timeout_seconds, connect=_CONNECT_SECONDS),
            # The notes go to the host that the gate approved: no redirect, and no proxy for a local model.
            http_client=self._sdk.DefaultHttpxClient(follow_redirects=False, trust_env=not provider.is_local),
        )

    def _request(self, client: Any, instructions: str, prompt: str, max_tokens: int) -> bytes:
        provider = self._provider
        request: dict[str, Any] = {"model": provider.model, "messages": [{"role": "user", "content": prompt}]}
        if provider.temperature is not None:
            request["extra_body"] = {"temperature": provider.temperature}
        if provider.api == "anthropic":
            reply = client.messages.with_raw_response.create(**request, system=instructions, max_tokens=max_tokens)
        else:
            request["messages"].insert(0, {"role": "system", "content": instructions})
            # OpenAI's newer models refuse the old name, and many other servers ignore the new one.
            request["max_completion_tokens" if provider.host == "api.openai.com" else "max_tokens"] = max_tokens
            reply = client.chat.completions.with_raw_response.create(**request)
        return bytes(reply.http_response.read())

    def _refusal(self, error: Any, pause: float | None) -> NotegateError:
        name, status = self._provider.name, error.status_code
        if status in (401, 403):  # these replies quote the key
            hint = f"Check its key; `notegate provider set {name!r} --key` replaces it."
            return NotegateError("permission_denied", f"{name!r} refused the key (HTTP {status}).", hint)
        code: Code
        if _is_out_of_credit(error):
            code, hint = "not_entitled", "Check the account's plan and credit."
        elif pause is not None:
            code, hint = "unavailable", f"It is busy or limits requests; try again in {max(pause, 1):.0f} s or more."
        elif status == 404 or status < 400:
            code, hint = "not_found", "Check the profile's model and base URL. Redirects are not followed."
        else:
            code, hint = "too_large" if status == 413 else "bad_argument", "Send less, or check the profile."
        secrets = [*filter(None, [self._key]), *secrets_in(self._provider.base_url)]
        said = clip(scrubbed(str(_details(error).get("message", ""))[:2000], secrets), 300)
        return NotegateError(code, f"{name!r} answered HTTP {status}{f': {said}' if said else '.'}", hint)


def _details(error: Any) -> dict[str, Any]:
    inner = error.body.get("error", error.body) if isinstance(error.body, dict) else error.body
    return inner if isinstance(inner, dict) else {"message": inner or ""}


def _is_out_of_credit(error: Any) -> bool:
    details = _details(error)
    said = " ".join(str(details.get(key, "")) for key in ("code", "type", "message"))
    return error.status_code == 402 or bool(_NO_CREDIT.search(said))


def _pause_after(error: Any, attempt: int) -> float | None:
    """None if asking again cannot help."""
    if _is_out_of_credit(error) or not (error.status_code == 429 or error.status_code >= 500):
        return None
    asked = retry_after(error.response.headers.get("retry-after", ""))
    return float(attempt) if asked is None else asked
