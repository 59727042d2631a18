"""Which function answers each request for data."""

from collections.abc import Callable
from typing import Any

from notegate._fronts.console import (
    access,
    activity,
    always,
    approvals,
    hiding,
    library,
    notes,
    proposals,
    settings,
)
from notegate._fronts.console.owner import Json, Owner

ROUTES: dict[str, Callable[[Owner, Any], Json]] = {
    "/api/pulse": activity.pulse,
    "/api/activity": activity.timeline,
    "/api/changes": activity.changes,
    "/api/change": activity.change_details,
    "/api/undo": activity.undo,
    "/api/undo-run": activity.undo_run,
    "/api/approval": approvals.question,
    "/api/covered": approvals.covered,
    "/api/answer": approvals.answer,
    "/api/answered": approvals.answered,
    "/api/discard": approvals.discard,
    "/api/proposal": proposals.proposal,
    "/api/accept": proposals.accept,
    "/api/reject": proposals.reject,
    "/api/access": access.overview,
    "/api/access-version": access.version,
    "/api/folder": access.folder_contents,
    "/api/settings": settings.save,
    "/api/withdraw": always.withdraw,
    "/api/privacy": hiding.warnings,
    "/api/hidden": hiding.hidden,
    "/api/hide": hiding.hide,
    "/api/hide-again": hiding.hide_again,
    "/api/release": hiding.release,
    "/api/dismiss": hiding.dismiss,
    "/api/search": notes.search,
    "/api/note": notes.note,
    "/api/links": notes.links,
    "/api/image": notes.image,
    "/api/library": library.library,
    "/api/source": library.source,
    "/api/page": library.page,
}
