"""Notes gives a new id to a duplicate, and to a note that is moved to another account. Both keep their title."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from notegate._base.names import leaf
from notegate._stores.privacy import Remembered, Thing


def copies_of_private_notes(
    new: list[Thing], memory: Mapping[str, Remembered], lines_of: Callable[[str], set[str] | None]
) -> dict[str, str]:
    """By id, the path of each one's original. `lines_of` gives None for a note that is gone or locked."""
    originals = defaultdict(list)
    for note_id, known in memory.items() if new else ():
        if known.is_private and known.is_present and known.folder_id:
            originals[leaf(known.paths[0])].append(note_id)

    def are_alike(ours: set[str] | None, theirs: set[str] | None) -> bool:
        return ours is None or theirs is None or 2 * len(ours & theirs) >= max(min(len(ours), len(theirs)), 1)

    return {
        thing.id: memory[original].paths[0]
        for thing in new
        for original in originals[leaf(thing.paths[0])]
        if original != thing.id and are_alike(lines_of(thing.id), lines_of(original))
    }
