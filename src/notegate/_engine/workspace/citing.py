"""The sources that citations name. One that the caller's lists would not show is as good as missing."""

from notegate._engine.call import Call
from notegate._engine.workspace.lookup import candidates
from notegate._stores.items import Item


class Cited:
    def __init__(self, call: Call) -> None:
        self._call = call

    def source(self, reference: str) -> Item | None:
        """Anywhere in the library: the call's `folder` is that of the notes."""
        call = self._call
        item = next((e for e in candidates(call, reference, ("sources",)) if call.own_view.shows("list", e)), None)
        if item and not call.own_view.may_name(item):
            call.require("list", item)
        return item

    def is_readable(self, item: Item) -> bool:
        """At once, or with approval."""
        return self._call.own_view.verdict("read", item) != "reject"
