"""Running stored jobs, in whichever process gets to them first. The jobs of one subject run in order."""

import logging
import math
import os
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import structs

from notegate._base.errors import NotegateError, explain
from notegate._base.files import ProcessLock
from notegate._engine.jobs.context import Interrupted, JobContext
from notegate._engine.jobs.table import REREAD, Job
from notegate._engine.project import Project
from notegate._engine.writer.writer import Writer

_MOST_ATTEMPTS = 10  # a job that takes its process down with it must not do so for ever
_MOST_AT_ONCE = 4
_POLL_SECONDS = 0.05
_OWN_JOBS_SECONDS = 5.0  # how long a command waits for another process to do the jobs that it added
_OTHER_JOBS_SECONDS = 1.0  # for how long a command that added none starts those that others left


class JobRunner:
    def __init__(self, project: Project, writer: Writer) -> None:
        self._project = project
        self._writer = writer
        self._lock = ProcessLock(project.folder / "jobs.lock")
        self._starting = threading.Lock()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._wait_until = self._start_until = self._reread_until = math.inf

    def _is_due(self) -> bool:
        lease = self._project.lease
        if self._stopping.is_set() or time.monotonic() > self._start_until:
            return False
        if all(job.kind == REREAD and time.monotonic() > self._reread_until for job in self._project.jobs.waiting(2)):
            return False
        return lease.is_host or not lease.host_is_running()

    def wake(self) -> None:
        """Run any waiting jobs in the background."""
        with self._starting:
            if self._thread is None and self._is_due():
                self._thread = threading.Thread(target=self._run, name="notegate-jobs", daemon=True)
                self._thread.start()

    def finish(self) -> None:
        """Wait for the jobs that fall to this process, which is about to end. A search must not inherit an import."""
        now, has_own = time.monotonic(), self._project.jobs.has_added
        self._wait_until = now + _OWN_JOBS_SECONDS * has_own
        self._reread_until = now + _OTHER_JOBS_SECONDS
        self._start_until = math.inf if has_own else self._reread_until
        self.wake()
        if thread := self._thread:
            thread.join()

    def _run(self) -> None:
        try:
            while True:
                with self._starting:
                    if not self._is_due():
                        self._thread = None
                        return
                if self._lock.acquire(wait=_POLL_SECONDS):
                    self._run_waiting()
                elif time.monotonic() > self._wait_until:
                    self._thread = None
                    return
        except Exception:
            logging.getLogger("notegate").exception("Jobs stopped; the next call starts them again")
            self._thread = None

    def _run_waiting(self) -> None:
        context = JobContext(self._project, self._writing, self._stopping)
        ended: queue.SimpleQueue[tuple[str, Exception | None]] = queue.SimpleQueue()
        lanes = max(min(os.cpu_count() or 1, _MOST_AT_ONCE), 2)
        busy: set[str] = set()

        def run(job: Job) -> None:
            try:
                self._run_one(context, job)
            except Exception as error:
                ended.put((job.subject, error))
            else:
                ended.put((job.subject, None))

        try:
            with context.cleanup:
                while (is_due := self._is_due()) or busy:
                    job = self._project.jobs.next_waiting(busy) if is_due else None
                    if job and (len(busy) < lanes or job.urgent):
                        busy.add(job.subject)
                        threading.Thread(target=run, args=(job,), name="notegate-job", daemon=True).start()
                        continue
                    with suppress(queue.Empty):
                        subject, error = ended.get(timeout=_POLL_SECONDS)
                        busy.remove(subject)
                        if error:
                            raise error
        finally:
            for _ in busy:
                ended.get()
            self._lock.release()

    def _run_one(self, context: JobContext, job: Job) -> None:
        from notegate._engine.jobs.extraction import JOB_KINDS  # slow to import, and most processes run no job

        jobs = self._project.jobs
        try:
            if job.attempts >= _MOST_ATTEMPTS or job.kind not in JOB_KINDS:
                raise NotegateError("internal", "The job cannot be finished.", "Run `notegate doctor`.")
            jobs.save(structs.replace(job, attempts=job.attempts + 1))
            job = structs.replace(job, state="completed", result=JOB_KINDS[job.kind](context, job))
        except Interrupted:
            pass
        except Exception as error:
            job = structs.replace(job, state="failed", error=explain(error).to_json())
        jobs.save(job)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        while True:
            with self._writer.turn() as ours:
                if ours:
                    yield
                    return
            if self._stopping.wait(0.01) or self._project.lease.host_is_running():
                raise Interrupted

    def stop(self) -> None:
        self._stopping.set()
        if thread := self._thread:
            thread.join()
