"""Making the vault answer as if planned steps had been taken, so that the next step can build on them."""

import time

from msgspec import structs

from notegate._base.change import Outdated, content_hash
from notegate._stores.steps import Plan
from notegate._stores.vault.attachments import Attachments
from notegate._stores.vault.files import VaultFiles
from notegate._stores.vault.identity import Record
from notegate._stores.vault.recording import origin_of, unseen_file
from notegate._stores.vault.step import VaultStep


class Preview:
    def __init__(self, files: VaultFiles, attached: Attachments) -> None:
        self._attached = attached
        self._attachments: set[str] | None = None  # the real ones
        self._files = files
        self._real: dict[str, Record | None] = {}  # by id; None for a note that only the preview has
        self._folders: set[str] = set()

    def add(self, plan: Plan[VaultStep]) -> None:
        files = self._files
        self._attached.embeds.drafted_agent_links |= self._attached.embeds.agent_links_in(
            plan.steps, plan.blobs.__getitem__
        )
        texts = {step.latest.place: self._text(step, plan) for step in plan.steps}
        self._add_attachments([step for step in plan.steps if not step.has_item])
        files.previewed |= {step.before.place: None for step in plan.steps if step.before and step.moves}
        files.previewed |= texts
        folders = {folder for step in plan.steps for folder in step.details.folders} - files.listing.folders
        files.listing.folders |= folders
        self._folders |= folders
        files.identities.remember([self._record(step) for step in plan.steps if step.has_item])

    def _add_attachments(self, steps: list[VaultStep]) -> None:
        attached, listing = self._attached, self._files.listing
        if not steps:
            return
        if self._attachments is None:
            self._attachments, listing.attachments = listing.attachments, set(listing.attachments)
        left = {step.latest.place: step.before.place for step in steps if step.before}
        origins = {place: attached.origins.pop(old, old) for place, old in left.items()}
        for old in left.values():
            attached.ids.pop(old, None)
        attached.origins |= origins
        attached.ids |= {
            step.latest.place: step.id for step in steps if not (step.details.directory and step.latest.trashed)
        }
        listing.attachments.difference_update(left.values())
        listing.attachments.update(step.latest.place for step in steps if not step.details.directory)
        attached.forget()

    def _text(self, step: VaultStep, plan: Plan[VaultStep]) -> bytes | None:
        """None for an attachment that is still read from the disk."""
        if step.latest.content in plan.blobs:
            return plan.blobs[step.latest.content]
        if not step.has_item:
            return self._files.previewed.get(step.versions[0].place)
        text = self._files.read(self._files.items.by_id[step.id])
        if content_hash(text) != step.latest.content:
            raise Outdated
        return text

    def _record(self, step: VaultStep) -> Record:
        known, after = self._files.identities.by_id.get(step.id), step.latest
        self._real.setdefault(step.id, known)
        return structs.replace(
            known or unseen_file(after),
            id=step.id,
            path=after.place,
            revision=after.content,
            private=after.private if step.rewrites or not known else known.private,
            origin=origin_of(after),
        )

    def end(self) -> None:
        files, identities = self._files, self._files.identities
        created = [note_id for note_id, record in self._real.items() if record is None]
        identities.remember([structs.replace(identities.by_id[note_id], gone_at=time.time()) for note_id in created])
        for note_id in created:  # so that its id is free again
            del identities.by_id[note_id], identities.gone[note_id]
        identities.remember(filter(None, self._real.values()))
        files.listing.folders -= self._folders
        if self._attachments is not None:
            files.listing.attachments, self._attachments = self._attachments, None
        self._attached.origins, self._attached.ids, self._attached.embeds.drafted_agent_links = {}, {}, set()
        self._attached.forget()
        files.previewed, self._real, self._folders = {}, {}, set()
