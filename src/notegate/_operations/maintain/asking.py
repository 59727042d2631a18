"""Asking a model: past the gate, and never twice for a reply that a run already has."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, NamedTuple, TypeVar

import msgspec
from msgspec import Meta

from notegate._base.change import content_hash
from notegate._base.errors import clip
from notegate._engine.gate.effects import TOOLSETS
from notegate._engine.operation import Arguments, Result, operation
from notegate._engine.providers.replies import BadReply
from notegate._engine.workspace import Workspace
from notegate._operations.maintain.runs import Progress
from notegate._operations.shapes import Name
from notegate._stores.items import Item

if TYPE_CHECKING:
    from notegate._engine.providers.client import Model

T = TypeVar("T")
ProviderName = Annotated[Name, Meta(description="Needed if the project has several")]


class Prompt(NamedTuple):
    instructions: str
    text: str


class Asker:
    def __init__(self, progress: Progress, provider_name: str | None) -> None:
        self._progress = progress
        self._provider = progress.workspace.maintenance.provider(provider_name)
        self._models: dict[tuple[str, str], Model] = {}
        self.calls = 0

    def ask(self, about: Item, prompt: Prompt, parse: Callable[[str], T]) -> T:
        """`parse` raises BadReply for a reply that is of no use, which is then not kept."""
        runs, run = self._progress.runs, self._progress.run
        request = content_hash(msgspec.json.encode((about.id, prompt)))
        if (reply := runs.reply(run, request)) is None:
            reply = self._complete(about, prompt)
            runs.set_reply(run, request, reply)
        try:
            return parse(reply)
        except BadReply:
            runs.set_reply(run, request, None)
            raise

    def _complete(self, about: Item, prompt: Prompt) -> str:
        workspace, origin = self._progress.workspace, (about.store, about.account)
        if origin not in self._models:
            self._models[origin] = workspace.maintenance.model(self._provider, about)
        self.calls += 1
        with workspace.unlocked():
            return self._models[origin].complete(*prompt)


class CheckProvider(Arguments):
    provider: ProviderName | None = None


class Checked(Result):
    provider: str
    model: str
    reply: str


@operation("provider::call", toolsets=TOOLSETS, tier="maintainer")
def check_provider(workspace: Workspace, args: CheckProvider) -> Checked:
    """Ask a model for one word, to check its profile and key. No note is sent."""
    provider = workspace.maintenance.provider(args.provider)
    model = workspace.maintenance.model(provider, None)
    try:
        with workspace.unlocked():
            reply = model.complete("Answer in one word.", "Say OK.")
    finally:
        workspace.maintenance.end_run()
    return Checked(provider.name, provider.model, clip(reply, 200))
