"""Effects, changes and rules in the words of someone who has never seen a policy file."""

from msgspec import Struct, structs

from notegate._base.errors import clip
from notegate._base.names import ROOT
from notegate._engine.gate.approvals import ApprovalRequest
from notegate._engine.gate.effects import REACHING_VERBS, READING, Effect, noun_of, toolset_of
from notegate._engine.writer.journal import Change
from notegate._stores.steps import Step

_LONGEST_NAME = 200
_VERBS = {
    **REACHING_VERBS,
    "append": "add to",
    "list": "look through",
    "restore": "bring back",
    "import": "import the file",
    "fetch": "download from",
    "call": "send text to the language model",
}
_OF_MANY = {"import": "import files", "fetch": "download", "call": "send text to a language model"}
_CONDITIONS = {
    "title": "titled “{}”",
    "query": "for “{}”",
    "id": "with the id {}",
    "path": "at {}",
    "provider": "of {}",
    "model": "named {}",
    "host": "from {}",
    "language": "({})",
}
_HOSTS = {"call": "at {}", "remote": "that loads from {}"}
_REASONS = {
    ".aiignore": "It is marked private.",
    "outside the confining folder": "It is outside this agent's folder.",
    "outside the allowed capability set": "This agent was not given that ability.",
    "toolset is off": "This agent was not given that ability.",
    "rejected by": "You said no.",
    "changed after the approval": "It had changed since you approved.",
    "it would escape": "Moving it would have got around a rule.",
    "; approved by": "You approved it.",
    "answered by --yes": "The program was started with --yes.",
    "the owner's own": "",
}


class Phrase(Struct, frozen=True):
    """Such as: delete, Shopping list, in Home. The page sets the subject apart, so no title can pose as our words."""

    verb: str
    subject: str = ""
    place: str = ""
    note: str | None = None  # the subject's id, if it is a note
    source: str | None = None


def _verb(effect_name: str) -> str:
    return effect_name.rpartition("::")[2]


def _place_name(folder: str) -> str:
    return "the top folder" if folder == ROOT else clip(folder, _LONGEST_NAME)


def phrase_of_effect(effect: Effect) -> Phrase:
    verb, payload, toolset = _verb(effect.name), effect.payload, toolset_of(effect.name)
    words = _VERBS.get(verb, verb)
    place = f"in {_place_name(payload['folder'])}" if payload.get("folder") else ""
    if toolset is None:
        return Phrase(words, payload.get("path") or payload.get("model") or payload.get("host", ""))
    if payload.get("query"):
        return Phrase(f"search your {toolset} for", clip(payload["query"], _LONGEST_NAME), place)
    is_folder = payload.get("title", "") in ("", payload.get("folder", "").rstrip("/") + "/")  # its title is its path
    if is_folder and toolset == "sources" and verb not in READING:
        return Phrase(f"{words} the source folder", _place_name(payload.get("folder", "")))
    if not payload.get("title"):
        return Phrase(f"{words} your {noun_of(effect.name)}", "", place)
    title, target = clip(payload["title"], _LONGEST_NAME), payload.get("id") or None
    if toolset == "sources":
        return Phrase(f"{'add' if verb == 'create' else words} the source", title, place, source=target)
    if noun_of(effect.name) == "files":
        return Phrase(f"{words} the file", title, place)
    return Phrase(words, title, place, note=target)


def phrases_of_effects(effects: list[Effect]) -> list[Phrase]:
    """A move raises one effect for where the note is and one for where it goes, which make one phrase here."""
    phrases: list[Phrase] = []
    stops: dict[str, tuple[int, Effect]] = {}
    for effect in effects:
        if _verb(effect.name) != "move" or (target := effect.payload.get("id", "")) not in stops:
            if _verb(effect.name) == "move":
                stops[effect.payload.get("id", "")] = (len(phrases), effect)
            phrases.append(phrase_of_effect(effect))
            continue
        position, origin = stops[target]
        first = phrase_of_effect(origin)
        route = _route(*((e.payload.get("folder", ""), e.payload.get("title", "")) for e in (origin, effect)))
        phrases[position] = Phrase(first.verb, first.subject, route or first.place, first.note, first.source)
    return list(dict.fromkeys(phrases))


def phrases_of_request(request: ApprovalRequest) -> list[Phrase]:
    """The first is the heading. To the gate a merge is an edit and a delete, and it may ask about only one of them."""
    phrases = phrases_of_effects(request.effects)
    dropped = next((phrase for phrase in phrases if phrase.verb.startswith("delete")), None)
    if request.operation.startswith("merge_") and dropped:
        merge = structs.replace(dropped, verb=dropped.verb.replace("delete", "merge"), place="into another")
        return [merge, *(phrase for phrase in phrases if phrase is not dropped)]
    return phrases


def _route(start: tuple[str, str], end: tuple[str, str]) -> str:
    """Between two places, each a folder and a title."""
    moved = f"from {_place_name(start[0])} to {_place_name(end[0])}" if start[0] != end[0] else ""
    renamed = f"{'as' if moved else 'to'} “{clip(end[1], _LONGEST_NAME)}”" if start[1] != end[1] else ""
    return f"{moved} {renamed}".strip()


def phrase_of_step(step: Step, operation: str) -> Phrase:
    before, after = step.before, step.after
    if not step.has_item and step.store == "sources":
        old, new = (_place_name(version.folder) if version else "" for version in (before, after))
        verb = "renamed" if old and new else "deleted" if old else "created"
        return Phrase(f"{verb} the source folder", old or new, f"to “{new}”" if old and new else "")
    title, place = step.latest.title, f"in {_place_name(step.latest.folder or ROOT)}"
    if before is None:
        verb = "added" if step.store == "sources" else "created"
    elif after is None or (after.trashed and not before.trashed):
        verb = "deleted"
    elif before.trashed and not after.trashed:
        verb = "brought back"
    elif route := _route((before.folder, before.title), (after.folder, after.title)):
        verb, title, place = "renamed" if before.folder == after.folder else "moved", before.title, route
    else:
        verb = {"append_to_note": "added to", "undo": "undid a change to"}.get(operation, "edited")
    if step.store == "sources":
        return Phrase(f"{verb} the source", clip(title, _LONGEST_NAME), place, source=step.id)
    return Phrase(verb, clip(title, _LONGEST_NAME), place, note=step.id if step.has_item else None)


def phrase_of_change(change: Change, step: Step, undo_depth: int) -> Phrase:
    phrase = phrase_of_step(step, change.operation)
    is_redo = undo_depth > 0 and undo_depth % 2 == 0
    if change.also_undoes:
        return Phrase(f"{'redid' if is_redo else 'undid'} {1 + len(change.also_undoes):,} changes")
    if is_redo:
        place = f"in {_place_name(step.latest.folder or ROOT)}"
        return structs.replace(phrase, verb="redid a change to", place=place)
    return phrase


def permission(effect_name: str, values: dict[str, str]) -> str:
    """What a rule with these literal values allows, such as: delete notes in Home."""
    verb, toolset = _verb(effect_name), toolset_of(effect_name)
    words = [_OF_MANY[verb] if toolset is None else f"{_VERBS.get(verb, verb)} {noun_of(effect_name)}"]
    for key, pattern in _CONDITIONS.items():
        if key == "path" and values.get(key, "").endswith("/*"):
            words.append(f"directly in {values[key][:-2] or '/'}")
        elif key in values:
            words.append((_HOSTS.get(verb, pattern) if key == "host" else pattern).format(values[key]))
    if "folder" in values:
        words.append(f"in {_place_name(values['folder'])}")
    elif toolset:
        words.append("in every folder")
    return " ".join(words) + (" (Apple Notes)" if values.get("store") == "apple" else "")


def reason(action: str, rule: str) -> str:
    known = next((words for sign, words in _REASONS.items() if sign in rule), None)
    return known if known is not None else f"Its rules {'allow' if action == 'approve' else 'do not allow'} this."
