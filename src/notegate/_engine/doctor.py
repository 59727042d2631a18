"""Health checks for the owner. Each is a function that yields findings."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from notegate._base.change import Outdated
from notegate._base.errors import NotegateError
from notegate._engine.gate.policy import mistakes, rules_for
from notegate._engine.gate.reading.status import Examination
from notegate._engine.privacy.alerts import faulty_files
from notegate._engine.privacy.checks import examine_privacy
from notegate._engine.privacy.other_stores import OtherStores
from notegate._formats.markdown import frontmatter
from notegate._stores.vault.planner import is_utf8

_LARGE_BYTES = 5 * 2**20
_LONGEST_WRITE_SECONDS = 60


class Finding(Struct, frozen=True):
    check: str
    level: Literal["problem", "notice"]
    where: str
    message: str
    remedy: str


def unreadable_notes(exam: Examination) -> Iterator[Finding]:
    check = "unreadable-notes"
    for path, why in sorted(exam.vault.files.listing.skipped.items()) if exam.vault else ():
        if exam.may_list(path):
            name = path.encode(errors="surrogateescape").decode(errors="backslashreplace")
            remedy = "Rename it, correct its permissions, or put the real file in its place."
            yield Finding(check, "notice" if "symbolic" in why else "problem", name, f"Left out: {why}.", remedy)
    for path, text in exam.texts():
        if isinstance(text, NotegateError):
            yield Finding(check, "problem", path, text.message, text.hint)
        elif not is_utf8(text):
            yield Finding(check, "problem", path, "It is not UTF-8, so edits are refused.", "Save it as UTF-8.")
        elif not text.strip():
            yield Finding(check, "notice", path, "It is empty.", "If it should not be, check your sync client.")
        elif len(text) > _LARGE_BYTES:
            message = f"It is large ({len(text) / 2**20:.0f} MB), so reads and edits are slow."
            yield Finding(check, "notice", path, message, "Split it into several notes.")


def invalid_yaml(exam: Examination) -> Iterator[Finding]:
    for path, text in exam.texts():
        try:
            frontmatter.parse(text if isinstance(text, bytes) else b"")
        except frontmatter.InvalidFrontMatter as error:
            remedy = "Correct the front matter; until then its properties cannot be read or set."
            yield Finding("invalid-yaml", "problem", path, f"The front matter is not valid: {error}.", remedy)


def duplicate_ids(exam: Examination) -> Iterator[Finding]:
    facts = exam.vault.parses.of(exam.notes) if exam.vault else {}
    holders = defaultdict(list)
    for item in exam.notes:
        if (value := facts[item.id].properties.get("id")) not in (None, ""):
            holders[str(value)].append(item.path or "")
    for value, (first, *copies) in holders.items():
        for path in copies:
            remedy = "Notegate keeps its own ids and tells them apart; change one if another program needs it."
            yield Finding("duplicate-ids", "notice", path, f"It has the same `id` ({value}) as {first}.", remedy)


def broken_links(exam: Examination) -> Iterator[Finding]:
    if exam.vault:
        # A link to a hidden note is not broken.
        graph = exam.vault.link_graph(lambda item: True)
        for item in exam.notes:
            if targets := graph.outgoing(item).unresolved:
                message = f"These links lead nowhere: {', '.join(targets)}."
                remedy = "Create the note or correct the link."
                yield Finding("broken-links", "notice", item.path or "", message, remedy)


def damaged_index(exam: Examination) -> Iterator[Finding]:
    corpus = exam.project.corpus
    with corpus.index.exclusive():
        is_intact = corpus.index.is_intact() and exam.project.parses.is_intact()
    if not is_intact:
        corpus.discard()
        exam.project.parses.erase()
        with suppress(Outdated):
            exam.project.catch_up(None)
        yield Finding("damaged-index", "notice", "index", "The search index was damaged.", "None: it is rebuilt.")


def unfinished_changes(exam: Examination) -> Iterator[Finding]:
    for _, change in exam.project.journal.unfinished():
        if time.time() - change.time > _LONGEST_WRITE_SECONDS and exam.sees_step(change.steps[0]):
            message = f"{change.operation} was interrupted, and can be neither finished nor taken back."
            remedy = "Make its files readable and writable; the next call then settles it."
            yield Finding("unfinished-changes", "problem", change.steps[0].latest.place, message, remedy)


def policy_mistakes(exam: Examination) -> Iterator[Finding]:
    check, policies = "policy-mistakes", {policy.name: policy for policy in exam.rules.policies}
    for name in exam.project.profiles.names():
        try:
            policy = exam.project.profiles.get(name).parsed_policy(name)
            policies[policy.name] = policy
        except NotegateError as error:
            yield Finding(check, "problem", f"profile {name}", error.message, error.hint)
    folders = sorted(exam.vault.files.listing.folders) if exam.vault and not exam.project.config.apple else []
    for name, policy in policies.items():
        for mistake in mistakes(policy):
            yield Finding(check, "notice", name, mistake + ".", "Reorder, correct or remove the rule.")
        effects = (effect for effect in policy.to_json() if effect.startswith("std::notes::") or effect == "*")
        for rule in {rule.label: rule for effect in effects for rule in rules_for(policy, effect)}.values():
            if folders and "folder" in rule.tests and not any(map(rule.tests["folder"], folders)):
                message = f"{rule.label} names the folder {rule.match['folder']!r}, which fits none in the vault."
                yield Finding(check, "notice", name, message, "Check the spelling; folders are full paths.")
    for alert in faulty_files(exam.vault.files) if exam.vault else ():
        yield Finding(check, alert.level, alert.where, alert.message, alert.advice)


def privacy(exam: Examination) -> Iterator[Finding]:
    """It names hidden notes, so a caller who is confined like an agent is told nothing."""
    if not exam.rules.caller.is_narrowed:
        in_vault = examine_privacy(exam.vault, exam.notes) if exam.vault else []
        for alert in in_vault + OtherStores(exam.project).alerts():
            yield Finding("privacy", alert.level, alert.where, alert.message, alert.advice)


CHECKS: tuple[Callable[[Examination], Iterator[Finding]], ...] = (
    unreadable_notes,
    invalid_yaml,
    duplicate_ids,
    broken_links,
    damaged_index,
    unfinished_changes,
    policy_mistakes,
    privacy,
)
