"""The handle that a Python program holds."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

from msgspec import structs

from notegate._base.errors import NotegateError, names_need_utf8
from notegate._base.names import TRASH
from notegate._engine.dispatcher import Approver, Dispatcher
from notegate._engine.gate.caller import BRIDGE_PROFILE, Caller
from notegate._engine.gate.policy import Policy
from notegate._engine.gate.rules import Rules
from notegate._engine.home import StrPath
from notegate._engine.operation import Operation, Tier
from notegate._engine.project import Entitlement
from notegate._fronts.api.results import Failure, Success, result_of
from notegate._fronts.api.tools import Tool, make_tool
from notegate._fronts.opening import Options, open_project
from notegate._operations.catalogue import find_operation, operations

_TIERS: tuple[Tier, ...] = ("public", "maintainer")
PolicySource = Policy | Mapping[str, Any] | StrPath
Names = str | Iterable[str]


class Notegate:
    """A project as one caller may use it. Every operation is a method; each returns `Success` or `Failure`."""

    def __init__(self, dispatcher: Dispatcher, caller: Caller, approver: Approver | None, *, is_root: bool) -> None:
        """Use `Notegate.open`."""
        self._dispatcher = dispatcher
        self._caller = caller
        self._approver = approver
        self._closers: list[Callable[[], None]] = [dispatcher.close] if is_root else []
        self._is_root = is_root
        self.tools = Tools(self)

    @classmethod
    def open(
        cls,
        project: str | None = None,
        *,
        vault: StrPath | None = None,
        apple: bool = False,
        apple_db: StrPath | None = None,
        profile: str | None = None,
        policy: PolicySource | None = None,
        folder: str | None = None,
        allow: Names | None = None,
        toolsets: Names | None = None,
        approver: Approver | None = None,
        entitlement: Entitlement | None = None,
        require_host: bool = False,
        home: StrPath | None = None,
    ) -> Self:
        """Find or make a project. The arguments are the command line's options; a faulty one raises `NotegateError`.

        `approver` gets an `ApprovalRequest` and answers True, False, or None to leave the question to the owner.
        `entitlement` is asked before every write, and answers True, or False or a reason to refuse.
        """
        # Another encoding misspells a folder, which `.aiignore` then misses. ASCII fails at such a name.
        encoding, paths = sys.getfilesystemencoding(), f"{home} {vault} {apple_db}"
        if encoding != "utf-8" and not (encoding == "ascii" and paths.isascii()):
            raise names_need_utf8()
        options = Options(
            home=home,
            project=project,
            vault=vault,
            apple=apple,
            apple_db=apple_db,
            profile=profile,
            policy=_policy(policy),
            folder=folder,
            allow=_names(allow),
            toolsets=_names(toolsets),
            require_host=require_host,
        )
        dispatcher, caller = open_project(options, "python", long_lived=True, entitlement=entitlement)
        dispatcher.jobs.wake()
        return cls(dispatcher, caller, approver, is_root=True)

    def restrict(
        self,
        *,
        allow: Names | None = None,
        folder: str | None = None,
        policy: PolicySource | None = None,
        toolsets: Names | None = None,
    ) -> Self:
        """A handle that can do no more than this one, and only what these allow as well."""
        caller = self._caller.narrowed(
            policy=_policy(policy), folder=folder, allow=_names(allow), toolsets=_names(toolsets)
        )
        return type(self)(self._dispatcher, caller, self._approver, is_root=False)

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> Success | Failure:
        """Call an operation by name, with its arguments as in JSON."""
        try:
            return self._send(find_operation(operation, _TIERS), {} if arguments is None else arguments, None)
        except NotegateError as error:
            return Failure(error)

    def serve(self) -> None:
        """Be the project's host, as `notegate serve` is, in the background until this handle closes."""
        from notegate._fronts.bridge.host import Host

        if not self._is_root:
            raise NotegateError("rejected", "A restricted handle cannot be the host.", "Use the one from `open`.")
        host = Host(self._dispatcher, self._caller.serving("bridge", BRIDGE_PROFILE))
        host.start()
        self._closers.append(host.stop)

    def _send(self, operation: Operation, arguments: Mapping[str, Any], folder: str | None) -> Success | Failure:
        try:
            caller = self._caller.narrowed(folder=None if folder == TRASH else folder)
        except NotegateError as error:
            return Failure(error)
        return result_of(operation, self._dispatcher.call(caller, operation.name, arguments, self._approver))

    def __getattr__(self, name: str) -> Tool:
        method = self.__dict__[name] = make_tool(_operation(name, _TIERS), self._send, name, {})
        return method

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name, operation in operations().items() if operation.tier in _TIERS)]

    def close(self) -> None:
        """Closing a restricted handle leaves the one it came from open."""
        while self._closers:
            self._closers.pop()()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Tools:
    """The public operations as functions for an agent. Iterating gives those that the policy could approve."""

    def __init__(self, handle: Notegate) -> None:
        self._handle = handle

    def _rules(self) -> Rules:
        return self._handle._dispatcher.project.rules_for(self._handle._caller)

    def __getattr__(self, name: str) -> Tool:
        operation = _operation(name, ("public",))
        is_confined = self._rules().folder is not None and "folder" in operation.arguments.__struct_fields__
        agent = self._handle.restrict()
        agent._caller = structs.replace(agent._caller, uses_tools=True)
        return make_tool(operation, agent._send, name, {"folder": None} if is_confined else {})

    def __dir__(self) -> list[str]:
        rules = self._rules()
        return [name for name, op in operations().items() if op.tier == "public" and op.is_usable_under(rules)]

    def __iter__(self) -> Iterator[Tool]:
        return (getattr(self, name) for name in dir(self))


def _operation(name: str, tiers: tuple[Tier, ...]) -> Operation:
    try:
        return find_operation(name, tiers)
    except NotegateError as error:
        raise AttributeError(f"{error.message} {error.hint}") from None


def _policy(source: PolicySource | None) -> Policy | None:
    if source is None or isinstance(source, Policy):
        return source
    return Policy(source) if isinstance(source, Mapping) else Policy.load(source)


def _names(names: Names | None) -> list[str] | None:
    """One name, or any nesting such as `[NotesRead, SourcesRead]`."""
    if names is None:
        return None
    return [names] if isinstance(names, str) else [name for item in names for name in _names(item) or []]
