"""Ready-made policies."""

import re
from typing import Any

from notegate._base.errors import NotegateError, did_you_mean
from notegate._base.names import ROOT, clean_folder
from notegate._engine.gate.effects import Notes, NotesRead, Sources, SourcesRead

PRESETS = {
    "default": "Read and make undoable changes; ask before deletes, scripts, imports, the web and models.",
    "read-only": "Read everything, change nothing.",
    "one-folder": "As the default, but in one folder only.",
    "inbox": "Read everything, write only in one folder.",
    "ask-first": "Ask before everything.",
    "review": "Read everything, and draft changes that you review and accept together.",
}
_READS = sorted(NotesRead | SourcesRead)
_WRITES = sorted((Notes | Sources).difference(_READS))
_OUTSIDE = ("std::files::import", "std::net::fetch", "std::provider::call")
NAMED_BY_WRITING_PRESETS = {"std::notes::create", "std::notes::edit", "std::sources::edit", *_OUTSIDE}


def preset_rules(name: str, folder: str | None = None) -> dict[str, Any]:
    if name not in PRESETS:
        hint = f"{did_you_mean(name, PRESETS)}The presets are {', '.join(PRESETS)}."
        raise NotegateError("bad_argument", f"{name!r} is not a preset.", hint)
    if name == "ask-first":
        return {"*": [_rule("propagate")]}
    reads = {effect: [_rule("approve")] for effect in _READS}
    if name == "read-only":
        return {**reads, "*": [_rule("reject")]}
    if name == "review":
        return {**reads, **{effect: [_rule("propose")] for effect in _WRITES}, "*": [_rule("propagate")]}
    if name == "one-folder" and folder is None:
        raise NotegateError("bad_argument", "The one-folder preset needs a folder.", "Name it, as in --folder Work.")
    inside = None if name == "default" else folder_glob(folder or "Inbox")
    writes = {effect: [_rule("propagate" if effect.endswith("delete") else "approve", inside)] for effect in _WRITES}
    outside = {effect: [_rule("propagate")] for effect in _OUTSIDE}
    if name == "default":
        return {**reads, **writes, **outside}
    if name == "one-folder":
        # A call that names no folder matches no glob, so it reaches the last rule; its rows are then judged one by one.
        reads = {effect: [_rule("approve", inside), _rule("reject", "**"), _rule("approve")] for effect in _READS}
    return {**reads, **writes, **outside, "*": [_rule("reject")]}


def literal_glob(text: str) -> str:
    """A glob that fits this text alone."""
    return re.sub(r"([\\*?\[\]{},])", r"\\\1", text)


def folder_glob(folder: str) -> str:
    """A glob that fits this folder and everything below it."""
    path = clean_folder(folder)
    return "**" if path == ROOT else literal_glob(path) + "/**"


def _rule(action: str, folder: str | None = None) -> dict[str, Any]:
    return {"action": action} if folder is None else {"match": {"folder": folder}, "action": action}
