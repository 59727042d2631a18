"""The command line. Only the chosen command's module is imported, to keep the start quick."""

import atexit
import gc
import io
import os
import sys

from notegate._fronts.cli.parser import COMMANDS, Misuse, Parser, add_arguments, parse_shared_options


def main(argv: list[str] | None = None) -> int:
    if argv is None:
        _restart_in_utf8_mode()
        # Nearly all that a command builds is kept to its end, so looking for garbage often, or at the exit, is wasted.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    words, name = sys.argv[1:] if argv is None else argv, None
    try:
        options, name, rest = parse_shared_options(words)
        add_arguments(name, Parser(prog=f"notegate {name}", description=COMMANDS[name][1])).parse_args(rest, options)
    except Misuse as misuse:
        if "--json" in words or name == "call":
            import json

            print(json.dumps({"ok": False, "error": misuse.error}))
        raise

    from notegate._fronts.cli.shell import run_command

    return run_command(options)


def _restart_in_utf8_mode() -> None:
    """File names are UTF-8 whatever the locale says, or a line of `.aiignore` would miss its folder."""
    if sys.getfilesystemencoding() != "utf-8" and os.environ.get("PYTHONUTF8") != "1" and os.name == "posix":
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], {**os.environ, "PYTHONUTF8": "1"})
