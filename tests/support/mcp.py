"""The official MCP client on a real server process."""

import os
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import StdioServerParameters
from mcp.client import Client

from support.forking import Forker

REVISIONS = {"2025-11-25": "legacy", "2026-07-28": "auto"}
_FORKER = Forker("mcp.server.stdio")


class Agent:
    def __init__(self, portal, client):
        self._portal = portal
        self.client = client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def reply(self, name, /, **arguments):
        return self._portal.call(self.client.call_tool, name, arguments)

    def raw_reply(self, name, arguments, **settings):
        """One round trip, without the client's answering of questions."""
        return self._portal.call(lambda: self.client.session.call_tool(name, arguments, **settings))

    def result(self, name, /, **arguments):
        reply = self.reply(name, **arguments)
        assert not reply.is_error, reply.content[0].text
        return reply.structured_content

    def error(self, name, /, **arguments):
        reply = self.reply(name, **arguments)
        assert reply.is_error and reply.structured_content is None
        return reply.content[0].text


@contextmanager
def connected(server, revision="2026-07-28", on_question=None, modes=None):
    async def elicit(context, params):
        return on_question(params)

    callback = elicit if on_question else None
    client = Client(server, mode=REVISIONS[revision], elicitation_callback=callback, elicitation_capabilities=modes)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        assert client.protocol_version == revision
        yield Agent(portal, client)


def agent(*options, **settings):
    """`notegate OPTIONS mcp`."""
    program, *arguments = [*_FORKER.command(), *map(str, options), "mcp"]
    return connected(StdioServerParameters(command=program, args=arguments, env=dict(os.environ)), **settings)
