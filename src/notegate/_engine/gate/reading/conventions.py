"""What the vault's own settings and plugins say about how its notes are kept."""

from notegate._engine.gate.call import Call
from notegate._engine.gate.reading.lookup import VAULT
from notegate._formats.markdown.task_settings import TaskSettings


class Conventions:
    def __init__(self, call: Call) -> None:
        self._call = call

    def task_settings(self) -> TaskSettings:
        return self._call.stores.vault.settings.tasks() if VAULT in self._call.stores else TaskSettings()
