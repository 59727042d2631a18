"""Which hunks need each other, and why. Sharing a note, a batch or the renaming of a tag ties nothing."""

from notegate._base.names import fold
from notegate._engine.intents import Intent
from notegate._engine.proposals.hunk import Hunk
from notegate._engine.proposals.links import Links
from notegate._engine.proposals.moved_text import point_out_possible_moves, tie_moved_text


def tie(hunks: list[Hunk], intents: list[Intent], links: Links | None) -> None:
    placing = [hunk for hunk in hunks if not hunk.edit and (hunk.step.moves or hunk.kind == "created")]
    leaving = {(h.step.store, fold(h.step.versions[0].place)): h for h in placing if h.step.before}
    for hunk in placing:
        if holder := leaving.get((hunk.step.store, fold(hunk.step.latest.place))):
            hunk.need(holder, f"{hunk.path} takes a name that another file gives up.", mutual=True)
    if links:
        links.tie()
    texts = [hunk for hunk in hunks if hunk.step.store == "vault" and hunk.kind != "repaired"]
    _tie_text_in_sight(texts)
    first: dict[int, Hunk] = {}
    for hunk in hunks:
        for number in hunk.intents:
            intent = intents[number]
            is_of_sources = intent.noun.startswith("source") and intent.verb != "add"
            if is_of_sources or (intent.verb == "merge" and hunk.kind != "repaired"):
                why = "Half a merge would lose or double text." if intent.verb == "merge" else "They are one change."
                hunk.need(first.setdefault(number, hunk), why, mutual=True)
    point_out_possible_moves(texts)


def _tie_text_in_sight(hunks: list[Hunk]) -> None:
    """What an agent withdraws shows it the ties. One between its words and a passage would confirm a guess."""
    doubles = {Hunk(one.step, one.kind, *one.in_sight or (one.old, one.new), edit=one.edit): one for one in hunks}
    tie_moved_text(list(doubles))
    for double, hunk in doubles.items():
        for other, why in double.needs.items():
            hunk.need(doubles[other], why)
