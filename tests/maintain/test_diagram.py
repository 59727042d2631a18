"""Diagrams, from Mermaid as models really write it."""

import pytest

from support import snapshot

NOTE = {"Work/Rain.md": "---\nshelf: key\n---\n# Rain\nIt rains.\n## Later\nIt floods."}


def drawn(gate, vault, **arguments):
    (written,) = gate.generate_diagram("Work/Rain.md", **arguments).unwrap().written
    return (vault / written.path).read_text().partition("```mermaid\n")[2].removesuffix("\n```\n").splitlines()


def test_a_flowchart_is_rewritten_so_that_it_renders(with_model, model, vault):
    model.replies = [
        "Here it is:\n```mermaid\n%%{init: {}}%%\ngraph lr;\n subgraph Sky\n"
        " a[Rain (heavy)] -- falls --> end2{Wet?}\n end\n"
        ' end2 -->|"say "yes""| b(<img src=x>) & c((Dry)); c -.-> a\n click a "https://e.example"\n```\nEnjoy!'
    ]
    assert [line.strip() for line in drawn(with_model(NOTE), vault)] == [
        "flowchart LR",
        'n1["Rain (heavy)"]',
        'n2{"Wet?"}',
        'n3["#60;img src=x#62;"]',
        'n4["Dry"]',
        'n1 -->|"falls"| n2',
        'n2 -->|"say #34;yes"| n3',
        'n2 -->|"say #34;yes"| n4',
        "n4 -.-> n1",
    ]
    assert (vault / "Work/Rain diagram.md").read_text().startswith("Drawn from [[Work/Rain|Rain]].")
    assert "shelf" not in model.requests[0].prompt


def test_a_mindmap_gets_one_root(with_model, model, vault):
    model.replies = ["mindmap\nroot((Rain))\n\tFloods (bad)\n\t\t- Fields\nStray"]
    assert drawn(with_model(NOTE), vault, type="mindmap", section="Later") == [
        "mindmap",
        '  n1["Rain"]',
        '    n2["Floods (bad)"]',
        '      n3["Fields"]',
        '    n4["Stray"]',
    ]
    assert "It rains" not in model.requests[0].prompt


@pytest.mark.parametrize(
    "reply",
    ["I cannot draw.", "```mermaid\nflowchart TD\nA --> B", "flowchart TD\nA --> B\nB -->", "flowchart TD\nA[Alone]"],
)
def test_what_is_no_diagram_is_neither_saved_nor_reused(with_model, model, vault, reply):
    gate = with_model(NOTE)
    model.replies = [reply, "flowchart TD\nA --> B"]
    assert gate.generate_diagram("Work/Rain.md").code == "unavailable"
    assert list(snapshot(vault)) == ["Work/Rain.md"]
    assert gate.generate_diagram("Work/Rain.md").ok


def test_nothing_is_paid_for_that_could_not_be_used(with_model, model):
    gate = with_model({**NOTE, "Long.md": "word " * 100, "Empty.md": "", ".aiignore": "Private/"})
    assert gate.generate_diagram("Long.md", max_characters=200).code == "too_large"
    assert gate.generate_diagram("Empty.md").code == "bad_argument"
    assert gate.generate_diagram("Long.md", to_folder="Private").code == "rejected"
    assert gate.restrict(allow="NotesRead").generate_diagram("Long.md").code == "rejected"
    assert model.requests == []
