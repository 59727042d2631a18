"""A rewrite that may lose something asks, and the owner can answer once for that kind of loss."""

import json
from contextlib import closing

from apple.standin import attached, line
from console.conftest import ThreadedConsole
from support import run_cli

HEADING = line("Day 1", style="heading")


def test_what_cannot_be_seen_or_kept_asks(open_apple, mac):
    gate = open_apple(strict=True)
    plain = mac.add_note("Plain", "text")
    styled = {
        "heading styles": mac.add_note("Trip", HEADING),
        "indentation": mac.add_note("Poem", line("verse", indent=1)),
        "dashes": mac.add_note("List", line("milk", style="dash")),
    }
    assert "block quotes and highlighting" in gate.append_to_note(plain, "more").error.message
    mac.save_database()
    for words, note in styled.items():
        assert words in gate.append_to_note(note, "more").error.message
    assert mac.state["writes"] == []
    gate.append_to_note(plain, "## Ours").unwrap()
    gate.append_to_note(plain, "more").unwrap()


def test_an_answer_for_good_covers_its_kind_alone_and_can_be_taken_back(open_apple, mac):
    gate = open_apple(strict=True)
    first, second, third = mac.add_notes([("Trip", HEADING)] * 3)
    tagged = mac.add_note("Tagged", HEADING, line(attached("tag", label="#travel")))
    mac.save_database()
    asked = gate.append_to_note(first, "more").error
    assert run_cli("approvals", "approve", asked.approval_id, "--always").returncode == 0
    assert mac.text(first).endswith("more")
    gate.undo(gate.append_to_note(second, "more").unwrap().change_id).unwrap()
    assert mac.text(second) == "Trip\nDay 1"
    assert gate.append_to_note(tagged, "more").error.message == "This would destroy the note's tag."
    lifted = json.loads(run_cli("--json", "approvals", "lift", "heading styles").stdout)
    assert lifted["result"] == {"acceptedLosses": []} and gate.append_to_note(third, "more").code == "lossy"


def test_the_console_accepts_a_kind_of_loss_and_withdraws_it(open_apple, mac):
    gate = open_apple(strict=True)
    first, second = mac.add_notes([("Trip", HEADING)] * 2)
    mac.save_database()
    asked = gate.append_to_note(first, "more").error.approval_id
    with closing(ThreadedConsole(gate)) as console:
        assert console.api("approval", id=asked)["always"] == ["heading styles"]
        assert console.api("answer", id=asked, answer="always")["isDone"]
        assert console.api("answered") == {"rows": [], "losses": ["heading styles"]}
        assert gate.append_to_note(second, "more", dry_run=True).ok
        console.api("discard", id="heading styles")
    assert gate.append_to_note(second, "more").code == "lossy"
