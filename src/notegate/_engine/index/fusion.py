"""One order from a ranking by words and a ranking by meaning."""

from collections.abc import Container

from notegate._engine.index.ranking import Ranking
from notegate._engine.index.snapshot import Match

DEPTH = 100  # each ranking is scaled between its first score and the one at this depth, whatever the page asked for
UNRELATED = 0.1  # the cosine that texts with nothing in common reach
_FAINT = 1e-3  # keeps the order of what lies deeper
_FOREIGN, _NATIVE = 0.5, 0.9  # shares of a query that the model knows
_SHORT = 2.0  # passages
_WITH_A_DATE = 0.5  # a model makes little of dates and symbols


def fuse(
    by_words: Ranking, by_meaning: list[Match], embedded: Container[int], familiarity: float, passages_each: float
) -> list[Match]:
    """The sum of the scaled scores. Words count for less where even the best document has few of them."""
    words, meaning = _scaled(by_words.matches, 0), _scaled(by_meaning, UNRELATED)
    trust = trust_in_meaning(familiarity, passages_each)
    trust *= _WITH_A_DATE if any(word.term.field == "signs" for word in by_words.words) else 1
    keys = [] if by_words.required else [match.key for match in by_meaning]
    spans = {match.key: match.span for match in by_meaning}
    fused = []
    for key in dict.fromkeys([*keys, *(match.key for match in by_words.matches)]):
        worded = words.get(key, 0) * by_words.confidence**0.5
        meant = trust * (meaning.get(key, 0) if key in embedded else worded)  # to wait for vectors is no fault
        # A sure match of words shows those words; otherwise the snippet comes from the passage nearest in meaning.
        span = None if by_words.required or worded >= max(meant, 0.5) else spans.get(key)
        fused.append(Match(key, worded * (1 + _FAINT) + meant, span))
    return sorted(fused, key=lambda match: (-match.score, match.key))


def trust_in_meaning(familiarity: float, passages_each: float) -> float:
    """Little if the model does not know the query's language. And less among long notes, where some passage of
    nearly every note comes close to any question, and where words count all through a note."""
    known = min(max((familiarity - _FOREIGN) / (_NATIVE - _FOREIGN), 0), 1)
    return max(known * min(_SHORT / passages_each, 1), _FAINT)


def _scaled(matches: list[Match], lowest: float) -> dict[int, float]:
    if not matches:
        return {}
    best = matches[0].score
    floor = matches[DEPTH - 1].score if len(matches) >= DEPTH and matches[DEPTH - 1].score < best else lowest
    return {m.key: max(m.score - floor, 0) / (best - floor) + _FAINT * m.score / best for m in matches}
