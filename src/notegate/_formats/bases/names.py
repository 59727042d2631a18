"""What a name in an expression stands for, and what was meant by one that stands for nothing."""

import difflib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from notegate._base.errors import NotegateError, did_you_mean
from notegate._base.names import fold
from notegate._formats.bases.context import Context, Row
from notegate._formats.bases.fields import FIELDS, ROW_FIELDS, property_of, typed_property
from notegate._formats.bases.syntax import Expression

Evaluate = Callable[[Row], Any]
_SLIP = 0.8  # the likeness from which an unknown name is taken for a slip of the pen
KEYWORDS = ("true", "false", "null", "this", "file", "note", "formula")


def unknown(expression: Expression, at: int, what: str, name: str, known: Iterable[str]) -> NotegateError:
    known = list(known)
    choices = f"There are: {', '.join(known[:60])}." if known else "There are none."
    return expression.error(at, f"there is no {what} {name[:60]!r}", did_you_mean(name, known) + choices)


def spelled(name: str) -> str:
    return name if name.isidentifier() else f'note["{name}"]'


class Names:
    def __init__(self, context: Context, subject: str | None) -> None:
        """`subject` is `task`, `link` or `source`, in a table of those."""
        self._context = context
        self.subject = subject
        self.warnings: list[str] = []

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in sorted(self._context.vault.property_names()):
            spellings.setdefault(fold(name), []).append(name)
        return spellings

    def is_property(self, name: str) -> bool:
        return fold(name) in self._spellings

    def property(self, name: str) -> Evaluate:
        spellings = self._spellings.get(fold(name), [name])
        if len(spellings) > 1:
            return lambda row: self._context.limits.reused(property_of(row.file, name))
        only, reused = spellings[0], self._context.limits.reused

        def value(row: Row) -> Any:
            found = row.file.properties.get(only)
            return found if found is None or found is True else typed_property(row.file, only, reused(found))

        return value

    def check(self, expression: Expression, at: int, name: str, *, is_quoted: bool = False) -> None:
        """A property that no note has is null, unless it looks like a slip."""
        if self.is_property(name) or expression.is_stored:
            return
        meant = self._meant(name, expression.text[at:])
        if meant and not is_quoted:
            hint = f'Did you mean {meant}? If not, write note["{name[:60]}"].'
            raise expression.error(at, f"no note has the property {name[:60]!r}", hint)
        self.warnings.append(f"No note has the property {name[:60]!r}." + (f" Did you mean {meant}?" if meant else ""))

    def _meant(self, name: str, rest: str) -> str | None:
        properties = {folded: spelled(names[0]) for folded, names in self._spellings.items()}
        if longer := [known for known in properties if fold(rest).startswith(known) and len(known) > len(name)]:
            return properties[max(longer, key=len)]  # `due-date` reads as a subtraction
        known = {word: word for word in KEYWORDS} | {fold(field): f"file.{field}" for field in FIELDS["file"]}
        if self.subject:
            known |= {fold(field): f"{self.subject}.{field}" for field in ROW_FIELDS[self.subject]}
            known[self.subject] = self.subject
        known |= properties
        close = difflib.get_close_matches(fold(name)[:200], known, 1, _SLIP)
        return known[close[0]] if close else None
