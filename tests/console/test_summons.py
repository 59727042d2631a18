"""An owner with no terminal: the server brings the console up, and Chromium plays their browser."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import mcp_types as types
import psutil
import pytest
from mcp import StdioServerParameters
from mcp.client.stdio import stdio_client
from playwright.sync_api import expect

from support import NOTEGATE, snapshot, wait_for, write_files
from support.mcp import connected

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the real browser would open")


class Desktop:
    """Its browser writes down who gave it which link, and prints the link, as real ones may."""

    def __init__(self, folder, vault):
        self.log, self._launches, self._vault = folder / "server.log", folder / "launches", vault
        self._launches.touch()
        self.program = folder / "browser"
        self.program.write_text(f'#!/bin/sh\necho $PPID "$1" >>{self._launches}\necho "$1"\necho "$1" >&2\n')
        self.program.chmod(0o755)

    def links(self):
        return self._launches.read_text().split()[1::2]

    def consoles(self):
        return set(map(int, self._launches.read_text().split()[::2]))

    @contextmanager
    def agent(self, *flags, has_screen=True, **settings):
        screen = {"BROWSER": str(self.program) if has_screen else "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}
        arguments = [*NOTEGATE[1:], "--vault", str(self._vault), "mcp", *flags]
        server = StdioServerParameters(command=NOTEGATE[0], args=arguments, env={**os.environ, **screen})
        with self.log.open("a") as log, connected(stdio_client(server, log), **settings) as client:
            yield client


@pytest.fixture
def desktop(tmp_path, vault):
    write_files(vault, {"a.md": "first", "b.md": "second", "c.md": "third"})
    yield (desktop := Desktop(tmp_path, vault))
    for pid in desktop.consoles():
        with suppress(psutil.NoSuchProcess):
            psutil.Process(pid).kill()


def test_the_console_opens_once_for_all_servers_and_again_after_its_tab_is_closed(desktop, page, vault, home):
    with desktop.agent("--console") as one, desktop.agent("--console") as two, ThreadPoolExecutor() as pool:
        calls = [pool.submit(agent.error, "delete_note", id=path) for agent, path in ((one, "a.md"), (two, "b.md"))]
        page.goto(wait_for(desktop.links)[0])
        errors = [call.result() for call in calls] + [one.error("delete_note", id="c.md")]
        assert all(e.startswith("approval_required") and "tab named Notegate" in e and "repeat" in e for e in errors)
        expect(page).to_have_title("(3) Notegate")
        page.get_by_role("article").filter(has_text="first").get_by_role("button", name="Approve once").click()
        expect(page).to_have_title("(2) Notegate")
        one.result("delete_note", id="a.md")
        assert not (vault / "a.md").exists() and len(desktop.links()) == 1
        token = page.evaluate("sessionStorage.token")

        context = page.context
        page.close()
        page = context.new_page()
        page.goto(desktop.links()[0])
        expect(page.get_by_text("This page is locked")).to_be_visible()  # that link is used up
        page.close()

        def ask_until_it_opens():  # the console learns of the closed tab a moment later
            wait_for(lambda: two.error("delete_note", id="b.md") and len(desktop.links()) > 1)

        call = pool.submit(ask_until_it_opens)
        page = context.new_page()
        page.goto(wait_for(lambda: desktop.links()[1:])[0])
        call.result()
        expect(page).to_have_title("(2) Notegate")
    assert (len(desktop.links()), len(desktop.consoles())) == (2, 1)
    reachable = "".join([*errors, desktop.log.read_text(), str(snapshot(home))])
    assert not any(secret in reachable for secret in [token, *(link.partition("=")[2] for link in desktop.links())])
    assert token not in str(desktop.links()) and "127.0.0.1" not in "".join(errors)


def test_the_browsers_command_line_never_holds_the_lasting_link(desktop, page, vault):
    command, environment = (
        [*NOTEGATE, "--vault", vault, "--json", "ui"],
        {**os.environ, "BROWSER": str(desktop.program)},
    )
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as console:
        try:
            token = json.loads(console.stdout.readline())["result"]["url"].rpartition("=")[2]
            (link,) = wait_for(desktop.links)
            assert token not in link
            with page.expect_response(lambda reply: "/api/pulse" in reply.url and reply.ok):
                page.goto(link)
        finally:
            console.kill()


def test_a_console_that_the_owner_started_is_used(desktop, start_console, page, monkeypatch):
    monkeypatch.setenv("BROWSER", str(desktop.program))
    console = start_console()
    with desktop.agent("--console") as agent:
        assert "notegate approvals approve" in agent.error("delete_note", id="a.md")  # it has --no-browser
        page.goto(console.link)
        wait_for(lambda: "tab named Notegate" in agent.error("delete_note", id="a.md"))
    assert not desktop.links()


@pytest.mark.parametrize(("flags", "has_screen"), [([], True), (["--console"], False)])
def test_without_the_flag_or_a_screen_the_owner_is_sent_to_the_terminal(desktop, flags, has_screen):
    with desktop.agent(*flags, has_screen=has_screen) as agent:
        assert "notegate approvals approve" in agent.error("delete_note", id="a.md")
    assert not desktop.links()


def test_a_browser_that_fails_is_not_promised_to_the_agent(desktop):
    desktop.program.write_text(desktop.program.read_text() + "exit 1\n")
    with desktop.agent("--console") as agent:
        wait_for(lambda: "notegate approvals approve" in agent.error("delete_note", id="a.md"))
    assert desktop.links()


def test_a_client_that_declines_unasked_gets_the_console_the_second_time(desktop, page):
    with (
        desktop.agent("--console", on_question=lambda params: types.ElicitResult(action="decline")) as agent,
        ThreadPoolExecutor() as pool,
    ):
        assert "unless the owner saw no question" in agent.error("delete_note", id="a.md")
        assert not desktop.links()
        call = pool.submit(agent.error, "delete_note", id="a.md")
        page.goto(wait_for(desktop.links)[0])
        assert "tab named Notegate" in call.result()


def test_the_screen_is_found_when_the_client_does_not_pass_it_on():
    server = "from notegate._fronts.console.summons import *; print(desktop_environment()['WAYLAND_DISPLAY'])"
    client = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {server!r}], env={{}})"
    done = subprocess.run([sys.executable, "-c", client], env={"WAYLAND_DISPLAY": "ours"}, capture_output=True)
    assert done.stdout == b"ours\n"
