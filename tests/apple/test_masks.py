"""Masks in Apple Notes."""

import json
import re

from apple.standin import attached, line
from support import run_cli


def test_an_edit_leaves_masked_text_as_it_was(gate, mac, settle, tmp_path):
    note = mac.add_note("PIN: 4821", "Wifi password: zqone77", "Open <private>zqtwo", "zqthree</private> end")
    settle()
    read = gate.read_note(note).unwrap()
    written = gate.edit_note(note, old="Open", new="Shut", dry_run=True).unwrap()
    told = [read, written, gate.edit_note(note, old="Open", new="Shut").unwrap(), gate.history(), gate.list_notes()]
    assert "zq" not in json.dumps(told) and "PIN: 4821" not in json.dumps(told)
    assert told[2].revision == gate.read_note(note).unwrap().revision != read.revision
    assert gate.edit_note(note, old="Wifi password:", new="Wifi").code == "rejected"
    assert gate.move_note(note, title="PIN: 4821").code == "approval_required"
    assert not gate.search("zqone77").unwrap().hits
    assert run_cli("apple", "export", tmp_path / "out").returncode == 0
    (exported,) = (file.read_text(encoding="utf-8") for file in (tmp_path / "out").rglob("*.md"))
    assert re.search(r"PIN: 4821\s+Wifi password: zqone77\s+Shut \W+private\W+zqtwo\s+zqthree", exported)


def test_a_tag_masks_its_passage_and_hides_the_note_while_it_cannot_be_seen(gate, mac):
    tag = attached("tag", label="#private")
    section = [line("zqheading ", tag, style="heading"), "zqbelow", line("Next", style="heading")]
    note = mac.add_note("Day", "Open", line("zqline ", tag), *section)
    mac.save_database()
    for format in ("text", "markdown"):
        body = gate.read_note(note, format=format).unwrap().body
        assert "zq" not in body and "Open" in body and "Next" in body
    assert gate.search("Open").unwrap().hits and not gate.search("zqbelow").unwrap().hits
    assert gate.edit_note(note, old="zqline", new="x").code == "unsupported"
    mac.database.unlink()
    assert gate.read_note(note).code == "not_found"
