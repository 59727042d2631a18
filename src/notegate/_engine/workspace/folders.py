"""From a folder as a caller typed it to one of a store's."""

from notegate._base.errors import NotegateError
from notegate._base.names import TRASH, clean_folder, fold, is_within
from notegate._engine.call import Call
from notegate._stores.items import StoreFolder


def locate(call: Call, store: str, folder: str) -> StoreFolder:
    """A folder to put notes in, in its real spelling. A hidden one answers as a missing one does."""
    path = clean_folder(folder)
    if is_within(fold(path), fold(TRASH)):
        hint = "Use delete_note, or another folder."
        raise NotegateError("bad_argument", f"Notes cannot be put in {TRASH}.", hint)
    return call.store(store).locate_folder(path)
