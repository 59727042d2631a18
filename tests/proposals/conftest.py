import pytest

from notegate import Policy
from notegate._engine.gate.profiles import Profile
from support import APPROVE_ALL


class Reviewing:
    """An agent that proposes, and the owner's answers as the command line and the console send them."""

    def __init__(self, open_gate, files):
        self.owner = open_gate(files, policy=APPROVE_ALL)
        self.dispatcher = self.owner._dispatcher
        self.dispatcher.project.profiles.save("bot", Profile(Policy.preset("review").to_json()))
        self.bot = open_gate(profile="bot")

    @property
    def id(self):
        proposal = self.dispatcher.project.proposals.of("bot")
        return proposal and proposal.id

    def hunks(self):
        return [hunk for _, hunks in self.dispatcher.review(self.id).groups for hunk in hunks]

    def hunk(self, words):
        (found,) = [hunk for hunk in self.hunks() if words.encode() in hunk.new or words == hunk.kind]
        return found

    def accept(self, **choices):
        return self.dispatcher.accept(self.id, **choices)


@pytest.fixture
def reviewing(open_gate):
    return lambda files: Reviewing(open_gate, files)
