"""A new store is its package and one line of the registry."""

import pytest

from notegate import Notegate
from notegate._stores.registry import STORES, Registered
from store_contract import NoteStoreContract
from support import APPROVE_ALL, rule


@pytest.fixture
def gate(monkeypatch):
    monkeypatch.setitem(
        STORES, "memory", Registered("engine.memory_store:MemoryStore", "engine.memory_store:MemoryStep")
    )
    with Notegate.open(policy=APPROVE_ALL) as opened:
        yield opened


class TestMemoryStore(NoteStoreContract):
    default_folder = "/"


def test_it_is_searched_and_queried_through_the_gate(gate):
    plan = gate.create_note("Plan", "---\nrating: 7\n---\n- [ ] feed the quokka #animal\n[[Log]]", "Home").unwrap()
    log = gate.create_note("Log", "---\nrating: 9\n---\nA quokka came.", "Work").unwrap()
    assert {hit.id for hit in gate.search("quokka").unwrap().hits} == {plan.id, log.id}
    assert [(hit.id, hit.line) for hit in gate.search("quokka came", mode="literal").unwrap().hits] == [(log.id, 4)]
    assert gate.query(where="rating > 6", select=["rating"], sort=["rating desc"]).unwrap().rows == [[9], [7]]
    assert gate.query(of="tasks", select=["task.text"]).unwrap().rows == [["feed the quokka #animal"]]
    assert [note.id for note in gate.note_links(log.id, direction="in").unwrap().notes] == [plan.id]
    agent = gate.restrict(policy={"*": [rule("reject", folder="Work"), rule("approve")]})
    assert [hit.id for hit in agent.search("quokka").unwrap().hits] == [plan.id]
    assert agent.query(select=["rating"]).unwrap().rows == [[7]]
    assert agent.read_note(log.id).code == "rejected"
