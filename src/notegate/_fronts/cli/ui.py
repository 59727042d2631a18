"""`ui`: the owner's console, in a browser."""

import signal
import sys
import threading
from contextlib import suppress

from notegate._fronts.cli.parser import Parser, narrowing
from notegate._fronts.cli.shell import Shell, UsageError


def ui_command(parser: Parser) -> None:
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1; by default a free one")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--no-browser", action="store_true", help="only print the link")
    instead.add_argument("--on-demand", action="store_true", help="as `mcp --console` starts it: no link, ends if idle")
    parser.set_defaults(run=_ui)


def _ui(shell: Shell) -> None:
    from notegate._fronts.console.attendant import Attendant
    from notegate._fronts.console.owner import Owner
    from notegate._fronts.console.server import ConsoleServer
    from notegate._fronts.console.summons import Summonses

    if given := narrowing(shell.options):
        raise UsageError("The console is the owner's, and shows everything.", f"Leave out {given[0]}.")
    if not 0 <= shell.options.port < 2**16:
        raise UsageError(f"There is no port {shell.options.port}.", "Give one up to 65535, or leave out --port.")
    options, (dispatcher, caller) = shell.options, shell.open("console", long_lived=True, narrowed=False)
    summonses = Summonses(dispatcher.project)
    # It waits, because a server that looks for a console takes the lock for a moment.
    if options.on_demand and not summonses.lock.acquire(wait=1):
        return
    server = ConsoleServer(Owner(dispatcher, caller), options.port)
    attendant = Attendant(server, summonses, may_open=not options.no_browser, on_demand=options.on_demand)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        if not options.on_demand:
            summonses.lock.acquire()
            _print_link(shell, server.link)
            if not options.no_browser:
                attendant.open_browser(server.single_use_link())
        threading.Thread(target=attendant.run, name="notegate-attendant", daemon=True).start()
        server.run()


def _print_link(shell: Shell, link: str) -> None:
    lines = ["The console is at", f"  {link}", "Never give this link to an agent. Ctrl-C stops the console."]
    shell.show({"url": link}, lambda _: lines)
    sys.stdout.flush()
