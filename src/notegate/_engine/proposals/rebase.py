"""Planning a proposal's steps again, on top of whatever the owner has done to the notes since."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from notegate._base.errors import NotegateError
from notegate._base.names import fold
from notegate._engine.changeset import ChangeSet, by_store
from notegate._stores.interface import Store
from notegate._stores.items import Sees
from notegate._stores.steps import Plan, Step


class Group(NamedTuple):
    """Steps that depend on each other, and so are accepted together."""

    drafted: list[str]  # the ids of the steps in the proposal
    steps: list[Step]  # as they would apply now; as drafted if there is a conflict
    plan: Plan[Any] | None
    conflict: str | None = None


def groups_of(changes: ChangeSet) -> list[list[Step]]:
    """A move goes with its link repairs, and a note that takes a path goes with the one that leaves it."""
    leaders = {step_id: step_id for step_id in changes.by_id}

    def leader(step_id: str) -> str:
        while leaders[step_id] != step_id:
            leaders[step_id] = leaders[leaders[step_id]]  # a shorter way for next time
            step_id = leaders[step_id]
        return step_id

    leaving = {(s.store, fold(s.before.place)): s.id for s in changes.steps if s.before and s.moves}
    successions = ([leaving.get((step.store, fold(step.latest.place)), ""), step.id] for step in changes.steps)
    for tie in (*changes.ties, *successions):
        if len(tied := [step_id for step_id in tie if step_id in leaders]) > 1:
            leaders.update(dict.fromkeys([leader(step_id) for step_id in tied], leader(tied[0])))
    grouped: dict[str, list[Step]] = {}
    for step in changes.steps:
        grouped.setdefault(leader(step.id), []).append(step)
    return list(grouped.values())


def rebase(changes: ChangeSet, open_store: Callable[[str], Store[Any]], sees: Sees) -> Iterator[Group]:
    """Each group is planned as the store is when it is asked for. A note that is hidden by now is left out."""
    # Deletions go first: a link repair for another group would look like an edit of the note, which stops its deletion.
    for group in sorted(groups_of(changes), key=lambda steps: not any(step.latest.trashed for step in steps)):
        for name, drafted in by_store(group).items():
            store, ids = open_store(name), [step.id for step in drafted]
            steps = [step for step in drafted if not _is_hidden(store, step)]
            # A repair is pointless once the note that was moved has left the proposal.
            if len(steps) < len(drafted) and not any(step.moves for step in steps):
                steps = [step for step in steps if not step.is_repair]
            if steps and _depends_on_hidden_step(steps, drafted):
                yield Group(ids, steps, None, "It depends on a note or file that is private now.")
                continue
            try:
                plan = store.plan_redo(steps, changes.blobs.__getitem__, sees) if steps else Plan()
            except NotegateError as error:
                yield Group(ids, steps, None, error.message)
            else:
                yield Group(ids, plan.steps, plan)


def _depends_on_hidden_step(steps: list[Step], drafted: list[Step]) -> bool:
    """Half a merge would copy hidden text, or delete what was not copied. Half a move would leave links to nowhere."""
    kept = {step.id for step in steps}
    lost = [step for step in drafted if step.id not in kept and (step.moves or not step.is_repair)]
    return bool(lost) and (any(step.moves for step in lost) or any(step.latest.trashed for step in steps))


def _is_hidden(store: Store[Any], step: Step) -> bool:
    item = store.items.by_id.get(step.id)
    return bool(item and item.hidden and not item.unreadable) or any(map(store.hides, step.versions))


class OpenProposal:
    """A profile's open proposal, as one call of that profile sees it and adds to it."""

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
