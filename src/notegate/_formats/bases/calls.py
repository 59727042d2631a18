"""Applying operators and functions to the values of a row.

A value of the wrong kind, such as `due: someday`, gives null for its row. A place where every value was of the wrong
kind is a mistake in the expression.
"""

import inspect
import math
import operator
from collections.abc import Callable
from itertools import repeat
from typing import Any

from notegate._base.errors import clip, did_you_mean
from notegate._formats.bases.context import Context, Row
from notegate._formats.bases.functions import METHODS, ON_ANYTHING, Function
from notegate._formats.bases.names import Evaluate
from notegate._formats.bases.syntax import Expression
from notegate._formats.bases.values import KINDS, Mismatch, described, number_of, text_of

_AS_TEXT = ("link", "date", "number", "file")  # these have the methods of their text too
_FAILURES = (Mismatch, ArithmeticError, ValueError, OSError)  # the others come from dates and numbers out of range


class Site:
    """One operator or call in an expression."""

    def __init__(self, expression: Expression, at: int) -> None:
        self.expression = expression
        self.at = at
        self.has_worked = False
        self.failure: tuple[Mismatch, str] | None = None  # the first, with the path of its row

    def _fail(self, error: Exception, row: Row) -> None:
        if self.failure is None:
            mismatch = error if isinstance(error, Mismatch) else Mismatch("a date or number is out of range")
            self.failure = (mismatch.with_traceback(None), row.file.path)

    def of_two(
        self,
        function: Function,
        context: Context,
        left: Evaluate,
        right: Evaluate,
        with_null: Callable[[Any, Any], Any] | None = None,
    ) -> Evaluate:
        """`function` is never given null."""

        def apply(row: Row) -> Any:
            first, second = left(row), right(row)
            if first is None or second is None:
                return with_null and with_null(first, second)
            try:
                result = function(context, first, second)
            except _FAILURES as error:
                self._fail(error, row)
                return None
            self.has_worked = True
            return result

        return apply

    def of_many(self, function: Function, context: Context, arguments: list[Evaluate]) -> Evaluate:
        built = context.limits.built

        def apply(row: Row) -> Any:
            values = list(map(operator.call, arguments, repeat(row)))
            try:
                result = function(context, *values)
            except _FAILURES as error:
                self._fail(error, row)
                return None
            if result is None:
                return None
            self.has_worked = True
            return result if type(result) is bool else built(result)

        return apply


class Sites(list[Site]):
    def add(self, expression: Expression, at: int) -> Site:
        self.append(Site(expression, at))
        return self[-1]

    def review(self) -> list[str]:
        """Raises a mistake, and returns warnings."""
        warnings = []
        for site in self:
            if site.failure:
                mismatch, path = site.failure
                problem = f"{mismatch.problem} (first for {clip(path, 200)})"
                if not site.has_worked and not site.expression.is_stored:
                    raise site.expression.error(site.at, problem, mismatch.hint or "Check the type with isType().")
                warnings.append(f"Some rows gave null in {site.expression.place(site.at)}: {problem}.")
        return warnings


def arity(function: Function, implied: int) -> tuple[int, float]:
    count = function.__code__.co_argcount - implied
    most = math.inf if function.__code__.co_flags & inspect.CO_VARARGS else count
    return count - len(function.__defaults__ or ()), most


def methods_named(name: str) -> dict[str, Function]:
    if name in ON_ANYTHING:
        return dict.fromkeys(KINDS.values(), ON_ANYTHING[name])
    return {kind: methods[name] for kind, methods in METHODS.items() if name in methods}


def method_caller(name: str) -> Function:
    by_kind = methods_named(name)

    def call(context: Context, owner: Any, *arguments: Any) -> Any:
        kind = KINDS[type(owner)]
        if method := by_kind.get(kind):
            return method(context, owner, *arguments)
        if kind == "null":
            return None
        if kind in _AS_TEXT and "string" in by_kind:
            return by_kind["string"](context, text_of(owner), *arguments)
        if kind == "string" and "number" in by_kind:
            return by_kind["number"](context, number_of(owner), *arguments)
        hint = did_you_mean(name, METHODS.get(kind, ())) + f"{name}() is for a {' or '.join(by_kind)}."
        raise Mismatch(f"{described(owner)} has no method {name}", hint)

    return call


def once(evaluate: Callable[[Any], Any]) -> Callable[[Any], Any]:
    known: list[Any] = []

    def remembering(row: Any) -> Any:
        if not known:
            known.append(evaluate(row))
        return known[0]

    return remembering


def once_a_row(evaluate: Evaluate) -> Evaluate:
    last: list[Any] = [None, None]

    def remembering(row: Row) -> Any:
        if last[0] is not row:
            last[:] = row, evaluate(row)
        return last[1]

    return remembering
