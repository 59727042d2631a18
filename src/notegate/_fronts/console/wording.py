"""Effects, changes and rules in the words of someone who has never seen a policy file."""

from msgspec import Struct, structs

from notegate._base.errors import clip
from notegate._engine.gate.approvals import ApprovalRequest
from notegate._engine.gate.effects import REACHING_VERBS, READING, Effect, noun_of, toolset_of
from notegate._engine.intents import Intent, folder_name
from notegate._engine.writer.journal import Change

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


def phrase_of_effect(effect: Effect) -> Phrase:
    verb, payload, toolset = _verb(effect.name), effect.payload, toolset_of(effect.name)
    words = _VERBS.get(verb, verb)
    place = f"in {folder_name(payload['folder'])}" if payload.get("folder") else ""
    if toolset is None:
        return Phrase(words, payload.get("path") or payload.get("model") or payload.get("host", ""))
    if payload.get("query"):
        return Phrase(f"search your {toolset} for", clip(payload["query"], _LONGEST_NAME), place)
    is_folder = payload.get("title", "") in ("", payload.get("folder", "").rstrip("/") + "/")  # its title is its path
    if is_folder and toolset == "sources" and verb not in READING:
        return Phrase(f"{words} the source folder", folder_name(payload.get("folder", "")))
    if not payload.get("title"):
        return Phrase(f"{words} your {noun_of(effect.name)}", "", place)
    title, target = clip(payload["title"], _LONGEST_NAME), payload.get("id") or None
    if toolset == "sources":
        return Phrase(f"{'add' if verb == 'create' else words} the source", title, place, source=target)
    if noun_of(effect.name) == "files":
        return Phrase(f"{words} the file", title, place)
    return Phrase(words, title, place, note=target)


def phrase_of_intent(intent: Intent, *, past: bool = False) -> Phrase:
    is_one = intent.verb != "merge" and (past or intent.verb not in ("create", "add"))
    note, source = (intent.ids[0] if is_one and intent.noun == noun else None for noun in ("", "source"))
    return Phrase(*intent.words(past=past), note, source)


def phrases_of_request(request: ApprovalRequest) -> list[Phrase]:
    """The first is the heading."""
    phrases = (*map(phrase_of_intent, request.intents), *map(phrase_of_effect, request.further_effects()))
    return list(dict.fromkeys(phrases))


def phrase_of_change(change: Change, intent: Intent, undo_depth: int) -> Phrase:
    phrase = phrase_of_intent(intent, past=True)
    is_redo = undo_depth > 0 and undo_depth % 2 == 0
    if change.also_undoes:
        return Phrase(f"{'redid' if is_redo else 'undid'} {1 + len(change.also_undoes):,} changes")
    return structs.replace(phrase, verb=phrase.verb.replace("undid", "redid")) if is_redo else phrase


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
        words.append(f"in {folder_name(values['folder'])}")
    elif toolset:
        words.append("in every folder")
    return " ".join(words) + (" (Apple Notes)" if values.get("store") == "apple" else "")


def reason(action: str, rule: str) -> str:
    known = next((words for sign, words in _REASONS.items() if sign in rule), None)
    return known if known is not None else f"Its rules {'allow' if action == 'approve' else 'do not allow'} this."
