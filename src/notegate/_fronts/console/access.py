"""What one profile can see and change, folder by folder."""

from typing import Annotated

from msgspec import Meta

from notegate._base.names import fold
from notegate._engine.gate.access import Access
from notegate._engine.home import Home
from notegate._fronts.console.always import permissions_in
from notegate._fronts.console.owner import Input, Json, Owner
from notegate._fronts.console.settings import named_folders, settings_of
from notegate._fronts.setup.fence import reach_of_clients

_PAGE = 200


class OfProfile(Input):
    profile: str


def version(owner: Owner, given: OfProfile) -> Json:
    return {"version": Access(owner.project, given.profile).version()}


def overview(owner: Owner, given: OfProfile) -> Json:
    access, profile = Access(owner.project, given.profile), owner.project.profiles.get(given.profile)
    return {
        "version": access.version(),
        "trees": list(access.trees(list(named_folders(profile)))),
        "settings": settings_of(profile),
        "permissions": permissions_in(profile),
        "outside": list(access.outside()),
        "apps": [
            {"title": client.title, "words": reach.words, "remedy": reach.remedy if reach.is_open else None}
            for client, reach in reach_of_clients(Home(owner.project.home), owner.project.folder)
        ],
    }


class InFolder(OfProfile):
    store: str
    account: str
    folder: str | None = None  # None is every folder
    words: str = ""
    start: Annotated[int, Meta(ge=0)] = 0


def folder_contents(owner: Owner, given: InFolder) -> Json:
    """Those that differ from their folder come first, since they are what the owner is looking for."""
    access = Access(owner.project, given.profile)
    judged = access.contents(given.store, given.account, given.folder, fold(given.words).split())
    judged.sort(key=lambda pair: (not pair[1]["differs"], fold(pair[0].title), pair[0].id))
    page = judged[given.start : given.start + _PAGE]
    items = [{"id": item.id, "title": item.title, "folder": item.folder, **verdict} for item, verdict in page]
    return {"items": items, "total": len(judged)}
