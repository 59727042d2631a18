"""`completion`: a script for bash, zsh or fish, made from the commands' own parsers."""

import argparse
from typing import Any

from notegate._engine.gate.effects import TOOLSETS
from notegate._fronts.cli.parser import COMMANDS, Parser, add_arguments, add_shared_options
from notegate._fronts.cli.shell import Shell
from notegate._operations.catalogue import operations

_SETS = [toolset.title() + kind for toolset in TOOLSETS for kind in ("", "Read", "Write")]
_INSTALLING = (
    'bash: add `eval "$(notegate completion bash)"` to ~/.bashrc. '
    'zsh: add `eval "$(notegate completion zsh)"` to ~/.zshrc, after compinit. '
    "fish: run `notegate completion fish > ~/.config/fish/completions/notegate.fish`."
)


def completion_command(parser: Parser) -> None:
    parser.epilog = _INSTALLING
    parser.add_argument("shell", choices=["bash", "zsh", "fish"])
    parser.set_defaults(run=_completion)


def _completion(shell: Shell) -> None:
    import shtab

    public = [name for name, operation in operations().items() if operation.tier == "public"]
    suggestions = {"allow": _SETS, "toolsets": TOOLSETS, "operation": public}
    flags: dict[Parser, list[str]] = {}

    class Completing(Parser):
        """Marks each argument with what to offer for it."""

        def add_argument(self, *names: Any, **settings: Any) -> argparse.Action:
            action = super().add_argument(*names, **settings)
            flags.setdefault(self, []).extend(action.option_strings)
            action.help = action.help and action.help.replace("`", "")  # a shell might run what is between them
            action.choices = action.choices or suggestions.get(action.dest)
            if action.metavar == "DIR":
                vars(action)["complete"] = shtab.DIRECTORY
            elif {str(action.metavar).lower(), action.dest} & {"file", "items"}:
                vars(action)["complete"] = shtab.FILE
            elif not action.option_strings and not action.choices and shell.options.shell == "zsh":
                # With nothing at all to offer for an argument, zsh would list an option and not insert it.
                vars(action)["complete"] = {"zsh": "()"}
            return action

        def add_mutually_exclusive_group(self, **settings: Any) -> Any:
            return self

    top = Completing("notegate")
    top.add_argument("--version", action="store_true", help="print the version")
    commands = top.add_subparsers()
    for name, (_, summary) in COMMANDS.items():
        add_arguments(name, commands.add_parser(name, help=summary))
    for parser, own in flags.items():
        add_shared_options(parser, without=own)  # they work after the command too
    script = shtab.complete(top, shell.options.shell)
    shell.show({"script": script}, lambda _: [script])
