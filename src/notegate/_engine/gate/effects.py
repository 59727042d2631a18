"""The effects that operations raise, and the capability sets that group them."""

from collections.abc import Iterable

from msgspec import Struct

from notegate._base.errors import NotegateError, clip, did_you_mean, quoted

_EVERYWHERE = ("account", "store")
_OF_ONE = (*_EVERYWHERE, "folder", "title", "id")

# What a rule for each effect may match on. A row of a list or search is judged with its own title and id.
PAYLOAD_KEYS: dict[str, tuple[str, ...]] = {
    **{f"std::notes::{verb}": _OF_ONE for verb in ("read", "list", "append", "edit", "move", "delete", "restore")},
    "std::notes::search": (*_OF_ONE, "query"),
    "std::notes::create": (*_EVERYWHERE, "folder", "title", "folderCreated"),
    **{f"std::sources::{verb}": _OF_ONE for verb in ("read", "list", "edit", "move", "delete")},
    "std::sources::search": (*_OF_ONE, "query"),
    "std::sources::create": (*_OF_ONE, "folderCreated"),
    **{f"std::files::{verb}": _OF_ONE for verb in ("read", "write")},
    "std::files::import": (*_EVERYWHERE, "path"),
    "std::net::fetch": (*_EVERYWHERE, "host"),
    "std::provider::call": (*_EVERYWHERE, "provider", "model", "host"),
}
# Where a policy has no rule of its own for a file, the file is no more open than a note in its place would be.
COUNTERPARTS = {
    "std::files::read": ("std::notes::read", "std::notes::list"),
    "std::files::write": ("std::notes::create", "std::notes::edit", "std::notes::move"),
}
TOOLSETS = ("notes", "sources")
COMPACT = "compact"  # permits what the others do, but lists fewer tools
READING = ("read", "search", "list")


class Effect(Struct, frozen=True):
    name: str
    payload: dict[str, str]

    def describe(self) -> str:
        """For the owner: it may name what the caller cannot list."""
        verb, payload = self.name.rpartition("::")[2], self.payload
        subject = next((payload[key] for key in ("title", "query", "path", "host") if payload.get(key)), "")
        words = [verb, quoted(clip(subject, 200)) if subject else noun_of(self.name)]
        if payload.get("folder"):
            words.append(f"in {payload['folder']!r}")
        if payload.get("loss"):
            words.append(f"and lose its {payload['loss']}")
        return " ".join(filter(None, words))


def effect_name(namespace: str, verb: str) -> str:
    return f"std::{namespace}::{verb}"


def file_effect(verb: str) -> str:
    return effect_name("files", "read" if verb in READING else "write")


def toolset_of(name: str) -> str | None:
    namespace = "notes" if name in COUNTERPARTS else name.split("::")[1]
    return namespace if namespace in TOOLSETS else None


def noun_of(name: str) -> str:
    """What the effect is about: notes, sources or files."""
    return name.split("::")[1] if toolset_of(name) else ""


def _effects(toolset: str, *, reading: bool) -> frozenset[str]:
    names = (name for name in PAYLOAD_KEYS if toolset_of(name) == toolset)
    return frozenset(name for name in names if name.endswith(READING) == reading)


NotesRead = _effects("notes", reading=True)
NotesWrite = _effects("notes", reading=False)
Notes = NotesRead | NotesWrite
SourcesRead = _effects("sources", reading=True)
SourcesWrite = _effects("sources", reading=False)
Sources = SourcesRead | SourcesWrite

_SETS = {
    "NotesRead": NotesRead,
    "NotesWrite": NotesWrite,
    "Notes": Notes,
    "SourcesRead": SourcesRead,
    "SourcesWrite": SourcesWrite,
    "Sources": Sources,
}


def parse_allow(names: Iterable[str]) -> frozenset[str]:
    """The effects in some capability sets; single effects and `a,b` lists are accepted too."""
    known = {**{name: frozenset([name]) for name in PAYLOAD_KEYS}, **_SETS}
    folded = {name.lower(): effects for name, effects in known.items()}
    allowed: frozenset[str] = frozenset()
    for name in (part.strip() for listed in names for part in listed.split(",")):
        if name.lower() not in folded:
            hint = f"{did_you_mean(name, known)}The sets are {', '.join(_SETS)}."
            raise NotegateError("bad_argument", f"{name!r} is not a capability set.", hint)
        allowed |= folded[name.lower()]
    return allowed


def parse_toolsets(names: Iterable[str]) -> frozenset[str]:
    toolsets = frozenset(part.strip().lower() for listed in names for part in listed.split(","))
    if unknown := toolsets.difference(TOOLSETS, [COMPACT]):
        raise NotegateError(
            "bad_argument", f"{min(unknown)!r} is not a toolset.", "Use notes, sources, both, or compact."
        )
    return toolsets.union(TOOLSETS) if toolsets == {COMPACT} else toolsets
