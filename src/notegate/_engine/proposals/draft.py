"""A profile's open proposal, as one call of that profile sees it and adds to it."""

from typing import Any

from notegate._engine.changeset import ChangeSet
from notegate._engine.proposals.rebase import groups_of, rebase
from notegate._stores.interface import Store
from notegate._stores.steps import Plan


class Draft:
    def __init__(self, stored: ChangeSet) -> None:
        self.stored = stored
        self._shown = ChangeSet()
        self._rebased: set[str] = set()  # steps that `_shown` stands for; one that it lacks has left the proposal
        self.conflicts: list[str] = []  # steps that no longer fit. The profile sees those notes as they really are

    def show(self, store: Store[Any]) -> None:
        """Have the store preview its part, until `end_preview`."""
        own = self.stored.only({step.id for step in self.stored.steps if step.store == store.name})
        # Links that the owner has written since are repaired only when the proposal is accepted.
        for group in rebase(own, lambda _: store, lambda item: False):
            if group.plan is None:
                self.conflicts += group.drafted
                continue
            self._rebased.update(group.drafted)
            if group.steps:
                store.preview(group.plan)
                self._shown.by_id |= {step.id: step for step in group.steps}
                self._shown.blobs |= group.plan.blobs

    def extended(self, later: ChangeSet) -> ChangeSet:
        """With steps that were planned on top of it. One of them replaces a group that it finds in conflict."""
        stale = later.by_id.keys() & self.stored.by_id.keys() - self._shown.by_id.keys()
        gone = {s.id for group in groups_of(self.stored) if any(s.id in stale for s in group) for s in group}
        gone = (gone - self._rebased) | (self._rebased - self._shown.by_id.keys())
        whole = self.stored.only(self.stored.by_id.keys() - gone)
        whole.by_id |= self._shown.by_id
        whole.blobs |= self._shown.blobs
        whole.add(Plan(later.steps, later.blobs, later.owner_notices), tied=False)
        whole.subjects |= later.subjects
        whole.ties += later.ties
        whole.jobs += later.jobs
        whole.undoes += later.undoes
        whole.title = later.title or whole.title
        # What was drafted and then taken back needs no review.
        void = (s for s in whole.steps if s.before == s.after or (s.before is None and s.latest.trashed))
        return whole.only(whole.by_id.keys() - {step.id for step in void})
