"""Planning steps again that were drafted earlier, around whatever has changed in the vault since."""

from msgspec import structs

from notegate._base.errors import NotegateError, quoted
from notegate._base.names import fold
from notegate._stores.items import Sees
from notegate._stores.steps import Blobs, Plan
from notegate._stores.vault.files import VaultFiles
from notegate._stores.vault.planner import Planner
from notegate._stores.vault.step import VaultStep


def plan_redo(files: VaultFiles, planner: Planner, steps: list[VaultStep], blobs: Blobs, sees: Sees) -> Plan[VaultStep]:
    """To redo a step is to undo its opposite, which merges around later edits and repairs links written since."""
    for step in steps:
        item = files.items.by_id.get(step.id)
        if item and step.before and step.latest.trashed and item.revision != step.before.content:
            raise _conflict(f"{quoted(item.title)} was edited after its deletion was proposed.")
    made = {folder for step in steps for folder in step.details.folders}
    opposites = [_opposite(s) for s in steps if s.before and not (s.details.directory and s.before.folder in made)]
    plan = planner.undo(opposites, blobs, sees) if opposites else Plan[VaultStep]()
    shown = {step.id: [plan.keep(blobs(key)) for key in step.details.shown] for step in steps if step.details.shown}
    plan.steps = [step.with_details(shown=shown[step.id]) if step.id in shown else step for step in plan.steps]
    vacated = {fold(step.before.place) for step in plan.steps if step.before and step.moves}
    for step in (step for step in steps if step.before is None):
        place = step.latest.place
        if step.id in files.identities.by_id or (planner.is_taken(place) and fold(place) not in vacated):
            raise _conflict(f"There is a file at {place} by now.")
        plan.blobs |= {key: blobs(key) for key in step.blob_keys}
        plan.steps.append(step.with_details(folders=files.missing_folders(place)))
    return plan


def _opposite(step: VaultStep) -> VaultStep:
    opposite = structs.replace(step, before=step.after, after=step.before)
    return opposite.with_details(folders=step.details.tidy, tidy=step.details.folders, newly_linked=[])


def _conflict(message: str) -> NotegateError:
    return NotegateError("conflict", message, "Reject the proposal, or ask the agent to redo that part.")
