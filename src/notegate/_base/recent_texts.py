"""One write looks at the same text many times."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
_MOST_TEXTS, _MOST_BYTES = 8, 2**20


def for_recent_texts(work: F) -> F:
    """Keeps the last results of a function whose first argument is a text. They are shared, so not to be changed."""
    kept = lru_cache(_MOST_TEXTS)(work)

    @wraps(work)
    def remembering(data: bytes, *more: Any, **named: Any) -> Any:
        return (kept if len(data) <= _MOST_BYTES else work)(data, *more, **named)

    return cast(F, remembering)
