"""Every operation. All front ends are generated from it."""

import importlib
import pkgutil
from collections.abc import Collection
from functools import cache

import notegate._operations
from notegate._base.errors import NotegateError, did_you_mean
from notegate._engine.operation import Operation, Tier


@cache
def _declared_in(module: str) -> dict[str, Operation]:
    return {item.name: item for item in vars(importlib.import_module(module)).values() if isinstance(item, Operation)}


@cache
def _modules() -> list[str]:
    """The everyday ones first, so that a call seldom has to import those of the library or the owner's runs."""
    package = notegate._operations
    names = (module.name for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."))
    return sorted(names, key=lambda name: (name.count("."), ".maintain." in name))


@cache
def operations() -> dict[str, Operation]:
    found = {name: item for module in _modules() for name, item in _declared_in(module).items()}
    return dict(sorted(found.items()))


def find_operation(name: str, tiers: Collection[Tier]) -> Operation:
    operation = next((found[name] for found in map(_declared_in, _modules()) if name in found), None)
    if operation is None or operation.tier not in tiers:
        names = [other.name for other in operations().values() if other.tier in tiers]
        hint = did_you_mean(name, names) or f"The operations are {', '.join(names)}."
        raise NotegateError("bad_argument", f"There is no operation {name!r}.", hint.strip())
    return operation
