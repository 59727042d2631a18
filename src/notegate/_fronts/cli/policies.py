"""`policy`: checking a file, explaining a decision, and printing a preset."""

from collections.abc import Iterator

from notegate._base.errors import did_you_mean
from notegate._engine.gate.caller import Caller, PolicyText
from notegate._engine.gate.effects import PAYLOAD_KEYS, Effect
from notegate._engine.gate.policy import STRICTNESS, Policy, mistakes
from notegate._engine.gate.presets import PRESETS
from notegate._engine.gate.profiles import Profile
from notegate._engine.gate.rules import Rules
from notegate._fronts.cli.parser import Parser
from notegate._fronts.cli.shell import Json, Shell, UsageError, add_input_options, json_input, print_json, table


def policy_command(parser: Parser) -> None:
    check = parser.action("check", "validate a policy file", _check)
    check.add_argument("file", nargs="?", help="by default, the one given with --policy")
    explain = parser.action("explain", "show which rule decides a call, without making it", _explain)
    explain.add_argument("subject", metavar="OP|EFFECT", help="such as read_note, or std::notes::read")
    explain.add_argument("pairs", nargs="*", metavar="KEY=VALUE", help="arguments, or the effect's payload")
    add_input_options(explain)
    preset = parser.action("preset", "print a ready-made policy, or list them; --folder names its folder", _preset)
    preset.add_argument("name", nargs="?", choices=list(PRESETS))


def _check(shell: Shell) -> None:
    if not (file := shell.options.file or shell.options.policy):
        raise UsageError("No policy file is named.", "Run `notegate policy check FILE`.")
    warnings = mistakes(Policy.load(file))
    shell.show(
        {"valid": True, "warnings": warnings}, lambda _: [*(f"Warning: {w}." for w in warnings), "The policy is valid."]
    )


def _explain(shell: Shell) -> None:
    options = shell.options
    given = json_input(options)
    if not isinstance(given, dict) or not all("=" in pair for pair in options.pairs):
        raise UsageError("The arguments are not named.", "Give them as folder=Work, or as a JSON object.")
    given |= dict(pair.split("=", 1) for pair in options.pairs)
    if "::" in options.subject:
        decisions = [_decide_effect(shell, "std::" + options.subject.removeprefix("std::"), given)]
    else:
        dispatcher, caller = shell.open()
        logged = dispatcher.explain(caller, options.subject, given)
        decisions = [{"effect": d.effect, "payload": d.payload, "action": d.action, "rule": d.rule} for d in logged]
    action = max((row["action"] for row in decisions), key=[*STRICTNESS, "hide"].index, default="approve")

    def lines(_: Json) -> Iterator[str]:
        for row in decisions:
            yield f"{row['action']}: {Effect(row['effect'], row['payload']).describe()}"
            yield f"    {row['rule']}"
        if not decisions:
            yield "approve: the call raises no effect"

    shell.show({"action": action, "decisions": decisions}, lines)


def _decide_effect(shell: Shell, name: str, given: Json) -> Json:
    options = shell.options
    if name not in PAYLOAD_KEYS:
        raise UsageError(f"{name!r} is not an effect.", did_you_mean(name, PAYLOAD_KEYS) + "See docs/policies.md.")
    if options.policy is not None and options.profile is None:  # needs no project
        caller = Caller("cli", own_policy=PolicyText.of(Policy.load(options.policy)))
        rules = Rules(caller.narrowed(allow=options.allow and [options.allow]), Profile())
    else:
        dispatcher, caller = shell.open()
        rules = dispatcher.project.rules_for(caller)
    payload = {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in given.items()}
    if options.folder:
        payload.setdefault("folder", options.folder)
    return rules.explain(name, payload)


def _preset(shell: Shell) -> None:
    if shell.options.name is None:
        shell.show({"presets": PRESETS}, lambda _: table(PRESETS.items()))
    else:
        print_json(Policy.preset(shell.options.name, shell.options.folder).to_json(), pretty=True)
