"""`doctor`: running the health checks."""

import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from notegate._engine.doctor import CHECKS, Finding
from notegate._engine.gate.reading.status import Examination
from notegate._engine.home import Home
from notegate._fronts.cli import apple_checks
from notegate._fronts.cli.citations import citation_findings
from notegate._fronts.cli.parser import Parser
from notegate._fronts.cli.shell import Json, Shell, UsageError
from notegate._fronts.setup.fence import reach_of_clients
from notegate._fronts.setup.repair import copy_time, is_damaged
from notegate._stores.apple.store import AppleStore

_SHOWN = 20


def doctor_command(parser: Parser) -> None:
    parser.epilog = "Exits with 1 if there is a problem; notices alone exit with 0."
    parser.add_argument(
        "--all", action="store_true", help=f"at a terminal, list more than {_SHOWN} notices for each check"
    )
    parser.add_argument(
        "--try-operations",
        action="store_true",
        help=f"with --apple: take one note through every operation, in the folder {apple_checks.SCRATCH_FOLDER!r}",
    )
    parser.set_defaults(run=_doctor)


def _doctor(shell: Shell) -> int:
    if is_damaged(folder := shell.selection().folder):  # every other check needs the database
        return _report(shell, {"damaged-state": [_way_back(folder)]})
    dispatcher, caller = shell.open()
    project = dispatcher.project
    dispatcher.writer.recover()
    exam = Examination(project, project.rules_for(caller))
    checks = project.progress(list(CHECKS), "Checking")
    found = {check.__name__.replace("_", "-"): list(check(exam)) for check in checks}
    found["citations"] = citation_findings(shell)
    found["direct-access"] = [
        Finding("direct-access", "notice", client.title, reach.words, reach.remedy)
        for client, reach in reach_of_clients(Home(), folder)
    ]
    apple = project.stores.get("apple") if caller.stores is None or "apple" in caller.stores else None
    if isinstance(apple, AppleStore):
        found |= apple_checks.permissions(apple.mirror)
    if shell.options.try_operations:
        if "apple-automation" not in found:
            raise UsageError("--try-operations is a check of Notes itself.", "Pass --apple, without --apple-db.")
        if not any(finding.level == "problem" for finding in found["apple-automation"]):
            shell.act_as_owner()
            found |= apple_checks.operations(shell)
    return _report(shell, found)


def _way_back(folder: Path) -> Finding:
    remedy = "Run `notegate restore FILE` with a backup, or `notegate repair --afresh` to start without history."
    if copied := copy_time(folder):
        remedy = f"Run `notegate repair` to go back to the copy that Notegate made on {copied}."
    message = "The database of history, ids and sources is damaged or missing. Your notes are not affected."
    return Finding("damaged-state", "problem", "state.db", message, remedy)


def _report(shell: Shell, found: dict[str, list[Finding]]) -> int:
    # On a screen, thousands of broken links would bury the problems. A pipe or a file gets them all.
    most = _SHOWN if sys.stdout.isatty() and not shell.options.all else None

    def lines(_: Json) -> Iterator[str]:
        for name, findings in found.items():
            yield f"{name}: {len(findings) or 'ok'}"
            notices = [finding for finding in findings if finding.level == "notice"]
            shown = [finding for finding in findings if finding.level == "problem"] + notices[:most]
            for remedy in dict.fromkeys(finding.remedy for finding in shown):
                yield from (f"  {finding.where}: {finding.message}" for finding in shown if finding.remedy == remedy)
                yield f"    Remedy: {remedy}"
            if len(findings) > len(shown):
                yield f"  … and {len(findings) - len(shown)} more; --all lists them."

    findings = [finding for listed in found.values() for finding in listed]
    shell.show({"checks": list(found), "findings": msgspec.to_builtins(findings)}, lines)
    return int(any(finding.level == "problem" for finding in findings))
