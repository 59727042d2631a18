"""What the host publishes in the bridge folder, as the bridge's profile may see it."""

import threading
import time

import msgspec

from notegate._base.errors import RETRYABLE, NotegateError
from notegate._engine.dispatcher import Dispatcher
from notegate._engine.gate.caller import Caller
from notegate._engine.gate.library import Position
from notegate._engine.workspace import Workspace
from notegate._engine.writer.folder import GuardedFolder
from notegate._operations.sources.shapes import shape_of
from notegate._operations.status import state_of

_SOURCES = "sources.json"


class ReadModels:
    def __init__(self, dispatcher: Dispatcher, caller: Caller) -> None:
        self._dispatcher = dispatcher
        self._project = project = dispatcher.project
        self._lock = threading.Lock()
        self._caller = caller
        self._project_id = project.config.project_id
        self.jobs = GuardedFolder(project.bridge_folder, "commands", "jobs")
        self._models = GuardedFolder(project.bridge_folder, "read-models", self._project_id)
        self._jobs_published_at = 0.0
        self._job_states: dict[str, str] = {}
        self._rows: dict[str, msgspec.Raw] = {}  # each source is encoded once, so a change costs little
        self._folders: list[str] = []
        self._seen: Position | None = None  # how far the rows have followed the library
        self._written: tuple[int, ...] = ()

    def publish(self) -> None:
        """Cheap when nothing has changed."""
        with self._lock:
            try:
                self._dispatcher.look(self._caller, self._publish)
            except NotegateError as error:
                if error.code not in RETRYABLE:  # the profile is faulty, so it allows nothing; each result says so
                    self._models.remove(_SOURCES)

    def _publish(self, workspace: Workspace) -> None:
        # A job is stamped before its change commits, so each look overlaps the last.
        started = time.time()
        jobs = self._project.jobs.updated_since(self._jobs_published_at - 1)
        self._publish_sources(workspace)  # after the look at the jobs, so it reflects all that are shown as ended
        for job in jobs:
            if self._job_states.get(job.id) == job.state:
                continue
            if workspace.health.sees_job(job):
                self.jobs.write(f"{job.id}.json", msgspec.json.encode(state_of(job)) + b"\n")
            else:  # its source may have turned out to be hidden, and must not seem to be processing for ever
                self.jobs.remove(f"{job.id}.json")
        self._job_states, self._jobs_published_at = {job.id: job.state for job in jobs}, started

    def _publish_sources(self, workspace: Workspace) -> None:
        if self._catch_up(workspace):
            self._written = ()
        if not self._written or self._written != self._signature():
            model = {"projectID": self._project_id, "folders": self._folders, "sources": list(self._rows.values())}
            if (self._models.path / _SOURCES).is_dir():  # a client's, and a rename cannot replace it
                self._models.remove(_SOURCES)
            self._models.write(_SOURCES, msgspec.json.encode(model) + b"\n")
            self._written = self._signature()

    def _signature(self) -> tuple[int, ...]:
        """Tells whether a client has removed or changed the file."""
        file = self._models.list().get(_SOURCES)
        return (file.st_ino, file.st_size, file.st_mtime_ns) if file else ()

    def _catch_up(self, workspace: Workspace) -> bool:
        """Whether the model has changed."""
        if (news := workspace.sources.news(self._seen)) is None:
            return False
        if news.is_whole:
            self._rows = {}
        for source_id, source in news.sources.items():
            if source:
                self._rows[source_id] = msgspec.Raw(msgspec.json.encode(shape_of(source)))
            else:
                self._rows.pop(source_id, None)
        self._folders, self._seen = news.folders, news.position
        return True
