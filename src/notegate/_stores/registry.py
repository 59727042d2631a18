"""Every kind of store. A new one is its package and one line here."""

import operator
from functools import cache, reduce
from pkgutil import resolve_name
from types import GenericAlias
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, get_args, get_origin

from msgspec import Struct, defstruct

from notegate._base.errors import NotegateError

if TYPE_CHECKING:
    from notegate._stores.interface import Opening, Store

T = TypeVar("T", bound=Struct)


class Registered(NamedTuple):
    """Its classes are given by name, so that a store which is not in use is not imported."""

    store: str
    step: str
    setting: str = ""  # that turns it on; without one it is always there
    missing: str = ""  # what to do if it is not


def _ours(package: str, prefix: str, *more: str) -> Registered:
    return Registered(
        f"{__package__}.{package}.store:{prefix}Store", f"{__package__}.{package}.step:{prefix}Step", *more
    )


# A change is made in this order, so a store whose steps cannot always be taken back comes after those that can.
STORES = {
    "vault": _ours("vault", "Vault", "vault", "Pass --vault DIR, or run `notegate init`."),
    "apple": _ours("apple", "Apple", "apple", "Start Notegate with --apple."),
    "sources": _ours("sources", "Source"),
}


def open_stores(opening: "Opening") -> dict[str, "Store[Any]"]:
    """Opening is cheap; `refresh` does the work."""
    wanted = (pair for pair in STORES.items() if not pair[1].setting or getattr(opening.settings, pair[1].setting))
    return {name: resolve_name(registered.store)(opening) for name, registered in wanted}


def missing_store(name: str | None) -> NotegateError:
    """Without a name: there is no store of notes at all."""
    name = name or next(iter(STORES))
    hint = STORES[name].missing if name in STORES else ""
    return NotegateError("unsupported", f"This project has no {name} store.", hint or "`status` lists its stores.")


def with_known_steps(stored: type[T], field: str) -> type[T]:
    """The type by which a stored change is decoded. Its `field`, a list or dict of steps, takes those of any store."""
    widened: type[T] = _widened(stored, field, tuple(registered.step for registered in STORES.values()))
    return widened


@cache
def _widened(stored: Any, field: str, steps: tuple[str, ...]) -> Any:
    declared, any_step = stored.__annotations__[field], reduce(operator.or_, map(resolve_name, steps))
    shape = GenericAlias(get_origin(declared), (*get_args(declared)[:-1], any_step))
    return defstruct(stored.__name__, [(field, shape)], bases=(stored,))
