"""What a caller asks for. This module is light enough to import at start-up."""

import re
from typing import Literal, NamedTuple

Of = Literal["notes", "files", "tasks", "links", "sources"]
USES_FACTS = re.compile("tag|link|embed|task", re.IGNORECASE)  # which a store may be unable to tell
MOST_ROWS = 100_000  # of one page, since each page runs the query again


class Request(NamedTuple):
    """What the caller adds to a view."""

    where: str | None = None
    select: list[str] = []
    sort: list[str] = []
    group_by: str | None = None
    summaries: dict[str, str] = {}  # by column
