"""By which operations each part of a note can leave. A new route fails here until it is written down."""

import json
import re
from collections import defaultdict

from catalogue.running import answers, examples
from catalogue.worlds import MARKED_WORK, MARKER

PLANTED = set(re.findall(rf"{MARKER}([a-z]+)", str(MARKED_WORK)))
NEVER = {"hidden", "passage", "password"}
BODY = {"citation", "code", "comment", "fence", "field", "heading", "label", "prose", "tag", "target", "task"}
PROPERTIES = {"alias", "key", "value"}
ROUTES = {
    "read_note": BODY | PROPERTIES,
    "batch": BODY,
    "search": BODY - {"comment", "target"},
    "query": PROPERTIES | {"field", "heading", "label", "tag", "target", "task"},
    "recent_changes": BODY | PROPERTIES | {"yaml"},
    "list_tags": {"tag"},
    "overview": {"key", "tag"},
    "note_links": {"citation", "target"},
    "check_citations": {"citation"},
    "export_bibliography": {"citation"},
    "inspect_retrieval": BODY,
    "a model's prompt": BODY,
    # A write shows its diff, and names the links that it could not repair.
    "create_note": BODY | PROPERTIES,
    "edit_note": BODY | PROPERTIES,
    "merge_notes": BODY | PROPERTIES,
    "set_properties": PROPERTIES,
    "rename": PROPERTIES | {"heading"},
    "move_note": {"heading"},
    "extract_section": {"heading"},
    # An error lists what there is to choose from.
    "append_to_note (error)": {"heading"},
    "extract_section (error)": {"heading"},
    "read_note (error)": {"heading"},
    "set_task (error)": {"task"},
}


def test_each_part_of_a_note_leaves_by_the_known_routes_only(worlds, model):
    requests = len(model.requests)
    given = answers(worlds("marked"), model, examples("reads") + examples("writes"))
    texts = [(call.op if answer.ok else f"{call.op} (error)", json.dumps(answer)) for call, answer in given]
    found = defaultdict(set)
    for route, text in [*texts, ("a model's prompt", str(model.requests[requests:]))]:
        for part in PLANTED:
            if MARKER + part in text:
                found[route].add(part)
    assert set().union(*found.values()) == PLANTED - NEVER
    assert found == ROUTES
