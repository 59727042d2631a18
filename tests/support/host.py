"""A real `notegate serve`, and a client of its bridge folder."""

import json
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path

from support import NOTEGATE, wait_for


def _read_when_there(path):
    def read():
        with suppress(FileNotFoundError, PermissionError):  # Windows refuses a file while it is being renamed
            return path.read_bytes()

    return wait_for(read)


class RunningHost:
    def __init__(self, *options, after=()):
        arguments = [*NOTEGATE, *map(str, options), "--json", "serve", *after]
        self.process = subprocess.Popen(arguments, stdout=subprocess.PIPE, encoding="utf-8")
        self.facts = json.loads(self.process.stdout.readline())["result"]
        self.bridge = Path(self.facts["bridgePath"])
        self.project_id = self.facts["projectID"]

    def drop(self, data, command_id=None):
        """Put any bytes in the inbox."""
        command_id = command_id or uuid.uuid4().hex
        draft = self.bridge / f"{uuid.uuid4().hex}.tmp"
        draft.write_bytes(data)
        draft.replace(self.bridge / "commands/inbox" / f"{command_id}.json")
        return command_id

    def send(self, op, args=None, command_id=None, **more):
        command = {"op": op, "projectID": self.project_id, "args": args or {}, **more}
        return self.drop(json.dumps(command).encode(), command_id)

    def result_path(self, command_id):
        return self.bridge / "commands/results" / f"{command_id}.json"

    def result(self, command_id):
        path = self.result_path(command_id)
        envelope = json.loads(_read_when_there(path))
        path.unlink()
        return envelope

    def heartbeat(self):
        return json.loads(_read_when_there(self.bridge / "heartbeat.json"))

    def call(self, op, /, **args):
        return self.result(self.send(op, args))

    def kill(self):
        self.process.kill()
        self.process.communicate()
