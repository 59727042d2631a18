"""The state of the project, and of a job."""

from typing import Any, Literal

from msgspec import field

from notegate._base.errors import NotegateError
from notegate._base.version import VERSION
from notegate._engine.gate.effects import TOOLSETS
from notegate._engine.jobs.table import Job
from notegate._engine.operation import PATHS, Arguments, Nothing, Result, operation
from notegate._engine.proposals.table import Decided
from notegate._engine.workspace import Workspace
from notegate._operations.shapes import Id


class StoreStatus(Result):
    store: str
    account: str | None = None
    count: int | None = None  # of what the caller may list
    problem: str | None = None
    unreadable: int = 0  # notes that cannot be read just now, such as those kept in the cloud


class OpenProposal(Result):
    id: str
    count: int  # of notes, files and sources
    conflicts: list[str] = []  # ids of those that the owner has since changed in the same place; write them again


class Status(Result, kw_only=True):
    project_id: str = field(name="projectID")
    project: str
    version: str
    profile: str
    folder: str | None = None
    stores: list[StoreStatus]
    note_count: int
    writable: bool
    reason: str | None = None
    host_running: bool
    bridge_path: str
    proposal: OpenProposal | None = None
    decided: list[Decided] = []  # the owner's latest answers to this profile's proposals, newest first


@operation(toolsets=TOOLSETS, output_tags=PATHS)
def status(workspace: Workspace, args: Nothing) -> Status:
    """Say what this project holds, whether writing is possible now, and what became of your proposals."""
    health = workspace.health
    config, stores = health.config(), health.stores()
    reason = health.why_not_writable(stores)
    return Status(
        project_id=config.project_id,
        project=config.name,
        version=VERSION,
        profile=health.profile,
        folder=workspace.folder,
        stores=[
            StoreStatus(store.name, store.account, store.count, store.problem, store.unreadable) for store in stores
        ],
        note_count=sum(store.count or 0 for store in stores if store.kind == "note"),
        writable=reason is None,
        reason=reason,
        host_running=health.host_is_running(),
        bridge_path=str(health.bridge_folder),
        proposal=OpenProposal(*proposal) if (proposal := health.proposal()) else None,
        decided=health.decisions(),
    )


class JobStatus(Arguments):
    job_id: Id = field(name="jobID")


class JobState(Result):
    job_id: str = field(name="jobID")
    kind: str
    state: Literal["processing", "completed", "failed"]
    id: str  # of what it works on
    result: dict[str, Any] | None = None
    error: dict[str, Any] | None = None


def state_of(job: Job) -> JobState:
    return JobState(job.id, job.kind, job.state, job.subject, job.result, job.error)


@operation("sources::create", "sources::delete", "sources::list")
def job_status(workspace: Workspace, args: JobStatus) -> JobState:
    """Say whether a job is processing, completed or failed."""
    job = workspace.health.job(args.job_id)
    if job is None:
        raise NotegateError("not_found", "There is no such job.", "Use the jobID that the write returned.")
    return state_of(job)
