"""Where a job may go on the network."""

import time

from notegate._base.errors import NotegateError, explain
from notegate._engine.gate.caller import Caller
from notegate._engine.gate.decisions import Logged
from notegate._engine.gate.effects import Effect
from notegate._engine.gate.view import View
from notegate._engine.jobs.context import JobContext
from notegate._engine.jobs.table import Job
from notegate._engine.project import Project
from notegate._formats.research.metadata import Metadata
from notegate._stores.items import Sees
from notegate._stores.sources.library import ACCOUNT, STORE


def fetch_effect(host: str) -> Effect:
    return Effect("std::net::fetch", {"account": ACCOUNT, "store": STORE, "host": host})


def listed_for(project: Project, caller: Caller) -> Sees:
    """What the lists of a job's caller would show."""
    view = View(project.rules_for(caller), project.stores)
    return lambda item: view.shows("list", item)


class Fetcher:
    def __init__(self, context: JobContext, job: Job) -> None:
        self._context = context
        self._project = context.project
        self._job = job
        self.hosts: list[str] = []  # those that it wanted
        self._was_refused = False

    def is_approved(self, doi: str) -> bool:
        """Whether the policy itself approves of a look-up, with no question asked."""
        from notegate._engine.web import first_host

        assert self._job.caller is not None
        return self._project.rules_for(self._job.caller).decide(fetch_effect(first_host(doi)))[0] == "approve"

    def may_fetch(self, host: str) -> bool:
        """A job has no one to ask. It goes where the policy approves, or where the call's question was answered."""
        caller, effect = self._job.caller, fetch_effect(host)
        assert caller is not None
        action, rule = self._project.rules_for(caller).decide(effect)
        if action == "ask" and host in self._job.arguments["hosts"]:
            action, rule = "approve", f"{rule}; approved with the call"
        elif action == "ask":
            action, answer = ("approve", "answered by --yes") if caller.assume_yes else ("reject", "no one to ask")
            rule = f"{rule}; {answer}"
        who = (caller.name, caller.route, self._job.kind)
        self._project.decisions.add([Logged(time.time(), *who, effect.name, effect.payload, action, rule)])
        self.hosts.append(host)
        self._was_refused = action != "approve"
        return not self._was_refused

    def look_up(self, identifier: str) -> Metadata:
        from notegate._engine.web import look_up

        private = self._project.config.allow_private_addresses
        return self._context.unless_stopped(lambda: look_up(identifier, self.may_fetch, private))

    def explained(self, raised: Exception, operation: str) -> NotegateError:
        error = explain(raised)
        hint = f"Repeat {operation} with `fetch` true to ask the owner, unless the policy rejects that host."
        return NotegateError(error.code, error.message, hint) if self._was_refused else error
