"""Record the contract in tests/contracts/snapshot.json, unless it would break a caller of the one there."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from notegate import Notegate

Json = dict[str, Any]
SNAPSHOT = Path(__file__).resolve().parents[1] / "tests/contracts/snapshot.json"
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_UNDERSTOOD = {"type", "enum", "anyOf", "properties", "required", "items", "additionalProperties", "default"}


def current_contract() -> dict[str, Json]:
    """Each operation as the exports give it, without the prose."""
    with tempfile.TemporaryDirectory() as home, Notegate.open(home=home) as gate:
        commands = {row["id"]: row for row in gate.export_capability_manifest().unwrap()["commands"]}
        signatures = gate.export_invocation_contract().unwrap()["operations"]
    return {
        row["operationId"]: {
            **{key: _without_prose(value) for key, value in row.items() if key != "operationId"},
            **{key: commands[row["operationId"]][key] for key in ("surfaces", "toolsets")},
        }
        for row in signatures
    }


def _without_prose(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _without_prose(v) for k, v in value.items() if not (k == "description" and isinstance(v, str))}
    return [_without_prose(item) for item in value] if isinstance(value, list) else value


def breaking_changes(old: dict[str, Json], new: dict[str, Json]) -> Iterator[str]:
    # No earlier call can raise an effect that the whole catalogue did not have, so only new calls meet it.
    known = {effect for before in old.values() for effect in before["effects"]}
    for name, before in old.items():
        if (after := new.get(name)) is None:
            yield f"{name}: is gone"
            continue
        for key in ("operationVersion", "sideEffectClass"):
            if before[key] != after[key]:
                yield f"{name}: {key} is now {after[key]}"
        for key in ("surfaces", "toolsets"):
            yield from (f"{name}: {key} lost {item}" for item in before[key] if item not in after[key])
        # A policy that approved the call would now ask, and a client that filters by tags would now leave it out.
        for key in ("effects", "inputHandlingTags", "outputHandlingTags"):
            gained = (item for item in after[key] if item not in before[key] and (key != "effects" or item in known))
            yield from (f"{name}: {key} gained {item}" for item in gained)
        yield from _misfits(before["inputSchema"], after["inputSchema"], f"{name}: input", is_input=True)
        result = _without_requested_values(after["resultSchema"], before["inputSchema"], after["inputSchema"])
        yield from _misfits(result, before["resultSchema"], f"{name}: result", is_input=False)


def _without_requested_values(result: Json, old_input: Json, new_input: Json) -> Json:
    """A result may echo a new value of the argument of the same name, since no earlier program sends that value."""
    fields = dict(result.get("properties", {}))
    for name in fields.keys() & old_input.get("properties", {}).keys() & new_input.get("properties", {}).keys():
        old, new = (set(schema["properties"][name].get("enum", ())) for schema in (old_input, new_input))
        if "enum" in fields[name]:
            fields[name] = {**fields[name], "enum": [value for value in fields[name]["enum"] if value not in new - old]}
    return {**result, "properties": fields}


def _misfits(sent: Json, taken: Json, place: str, *, is_input: bool) -> Iterator[str]:
    """How a value of one schema can fail another: an old input under the new one, or a new result under the old."""
    if "anyOf" in sent or "anyOf" in taken:
        for option in sent.get("anyOf", [sent]):
            tries = [list(_misfits(option, o, place, is_input=is_input)) for o in taken.get("anyOf", [taken])]
            yield from min(tries, key=len)
        return
    if taken.get("type") not in (None, sent.get("type"), "number" if sent.get("type") == "integer" else None):
        yield f"{place} changed its type"
        return
    if "enum" in taken and ("enum" not in sent or any(value not in taken["enum"] for value in sent["enum"])):
        yield f"{place} {'takes fewer' if is_input else 'has more'} values"
    for key in taken.keys() - _UNDERSTOOD:
        if key not in sent or not _is_within(key, sent[key], taken[key]):
            yield f"{place} changed its {key}"
    if is_input and "default" in sent and sent["default"] != taken.get("default"):
        yield f"{place} changed its default"
    for field in set(taken.get("required", [])).difference(sent.get("required", [])):
        yield f"{place}.{field} {'is now required' if is_input else 'may now be absent'}"
    fields_sent, fields_taken = sent.get("properties", {}), taken.get("properties", {})
    for field in fields_sent if is_input else fields_taken:
        if field in fields_sent and field in fields_taken:
            yield from _misfits(fields_sent[field], fields_taken[field], f"{place}.{field}", is_input=is_input)
        elif not is_input or taken.get("additionalProperties") is False:
            yield f"{place}.{field} is gone"
    if taken.get("additionalProperties") is False and sent.get("additionalProperties") is not False:
        yield f"{place} takes no other fields"
    for key in ("items", "additionalProperties"):
        if isinstance(taken.get(key), dict) and sent.get(key) is not False:
            yield from _misfits(sent.get(key, {}), taken[key], f"{place}[]", is_input=is_input)


def _is_within(keyword: str, sent: Any, taken: Any) -> bool:
    if keyword in _LOWER_BOUNDS:
        return bool(sent >= taken)
    return bool(sent <= taken if keyword in _UPPER_BOUNDS else sent == taken)


def main() -> int:
    contract = current_contract()
    breaks = list(breaking_changes(json.loads(SNAPSHOT.read_bytes()) if SNAPSHOT.exists() else {}, contract))
    for line in breaks:
        print(line, file=sys.stderr)
    if breaks:
        return 1
    # One line for each part of an operation, so that a diff is short and still says where.
    blocks = (
        f' "{name}": {{\n' + ",\n".join(f'  "{key}": {json.dumps(part)}' for key, part in parts.items()) + "\n }"
        for name, parts in contract.items()
    )
    SNAPSHOT.write_bytes(("{\n" + ",\n".join(blocks) + "\n}\n").encode())
    return 0


if __name__ == "__main__":
    sys.exit(main())
