"""Processes that make mixed writes to one project, and the check that all of them are there exactly once.

python load.py VAULT NAME COUNT     prints one JSON line for each write that was answered
"""

import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from notegate import Notegate

SHARED = [f"Shared {number}.md" for number in range(4)]


def prepare(vault):
    vault.mkdir(exist_ok=True)
    for name in SHARED:
        (vault / name).write_bytes(b"---\nkind: shared\n---\n[[Roamer]]\nANCHOR\n")
    (vault / "Roamer.md").write_bytes(b"roamer\n")


def batch_steps(token, chance, roamer):
    first, second = chance.sample(SHARED, 2)
    steps = [
        ("append_to_note", {"id": first, "body": token}),
        ("add_source_ref", {"title": f"Source {token}", "fetch": False}),
        ("create_note", {"title": "Batched", "body": "[[Shared 0]]", "folder": f"By/{chance.randrange(9)}"}),
        ("set_source_tags", {"id": "$2", "add": [token.replace("tok", "tag", 1)]}),
        ("append_to_note", {"id": "$3", "body": token.replace("tok", "made", 1)}),
        *[("move_note", {"id": roamer, "title": f"Roamer {token[4:]}"})] * (chance.random() < 0.3),
        ("edit_note", {"id": second, "old": "ANCHOR", "new": f"{token.replace('tok', 'twin', 1)}\nANCHOR"}),
    ]
    return [{"op": op, "args": args} for op, args in steps]


def write_mixed(vault, name, count):
    """Each write leaves one token in the vault, but for a move, which leaves its change in the journal.

    A batch leaves its token in four parts: in two shared notes, in a new note, and as a source's tag.
    """
    chance = random.Random(name)
    with Notegate.open(vault=vault) as gate:
        while not (linked := gate.note_links(SHARED[0], direction="out").unwrap().notes):
            pass  # a read gives up waiting when moves never pause
        roamer = linked[0].id
        for number in range(count):
            token, note = f"tok-{name}-{number}-", chance.choice(SHARED)
            # Every new note or property slows all later writes, so in a long run they become rare.
            rate = 1 if number < 40 else 0.05
            op, args = chance.choices(
                [
                    ("append_to_note", {"id": note, "body": token}),
                    ("edit_note", {"id": note, "old": "ANCHOR", "new": f"{token}\nANCHOR"}),
                    ("set_properties", {"id": note, "set": {token: True}}),
                    (
                        "create_note",
                        {"title": f"Made {number % 50}", "body": token, "folder": f"By/{chance.randrange(9)}"},
                    ),
                    ("move_note", {"id": roamer, "title": f"Roamer {name} {number}"}),
                    ("batch", {"steps": batch_steps(token, chance, roamer)}),
                ],
                [4, 3, rate, 3 * rate, 1, 3 * rate],
            )[0]
            os.write(1, json.dumps({"token": token, "op": op, **gate.call(op, args)}).encode() + b"\n")


def start_writer(vault, name, count, log):
    with open(log, "ab") as output:
        return subprocess.Popen([sys.executable, "-P", __file__, vault, name, str(count)], stdout=output)


def check(vault, logs):
    """What is wrong, given the writers' logs."""
    answers = [json.loads(line) for log in logs for line in log.read_bytes().splitlines()]
    done = [answer for answer in answers if answer["ok"]]
    faults = [f"failed: {answer}" for answer in answers if not answer["ok"]]
    with Notegate.open(vault=vault) as gate:

        def every(tool, key):
            page = tool(limit=1000).unwrap()
            yield from page[key]
            while page.next_cursor:
                page = tool(limit=1000, cursor=page.next_cursor).unwrap()
                yield from page[key]

        notes, changes = list(every(gate.list_notes, "notes")), list(every(gate.history, "changes"))
        sources = list(every(gate.list_sources, "sources"))
        faults += [f"broken link in {name}" for name in SHARED if gate.note_links(name).unwrap().unresolved]
    files = {path: path.read_text() for path in vault.rglob("*") if path.is_file()}
    tokens = Counter(token for text in files.values() for token in re.findall(r"tok-\w+-\d+-", text))
    journal = {change["changeId"] for change in changes}
    faults += [f"lost: {a}" for a in done if a["op"] != "move_note" and a["token"] not in tokens]
    faults += [f"not in the journal: {a}" for a in done if a["result"]["changeId"] not in journal]
    faults += [f"applied twice: {token}" for token, count in tokens.items() if count > 1]
    faults += [f"torn: {name}" for name in SHARED if files[vault / name].count("\nANCHOR\n") != 1]
    faults += [f"stray: {path}" for path, text in files.items() if path.suffix != ".md" or not text]
    if not len({note["id"] for note in notes}) == len({note["path"] for note in notes}) == len(files):
        faults.append("ids and files differ")
    if len(tokens) != sum(change["operation"] != "move_note" for change in changes):
        faults.append("the journal and the files differ")
    batches = sum(change["operation"] == "batch" for change in changes)
    faults += batch_faults(batches, tokens, "\n".join(files.values()), sources)
    return {"acknowledged": len(done), "faults": faults}


def batch_faults(count, tokens, text, sources):
    """Each part of each batch in the journal is there once, and no part of any other."""
    parts = {kind: sorted(re.findall(rf"{kind}-(\w+-\d+-)", text)) for kind in ("made", "twin")}
    parts["source"] = sorted(source["title"].removeprefix("Source tok-") for source in sources)
    parts["tag"] = sorted(tag.removeprefix("tag-") for source in sources for tag in source["tags"])
    faults = [f"{len(found)} {kind} parts of {count} batches" for kind, found in parts.items() if len(found) != count]
    for name in sorted(set().union(*parts.values())):
        if f"tok-{name}" not in tokens or any(found.count(name) != 1 for found in parts.values()):
            faults.append(f"torn batch: {name}")
    return faults


def kill_under_load(scratch, kills, seed, slowness=1):
    """Keep three writers and often a host busy, and kill whoever holds the lock at random moments."""
    vault, chance, logs, running = scratch / "vault", random.Random(seed), [], {}
    prepare(vault)
    with Notegate.open(vault=vault) as gate:
        notice = Path(gate.status().unwrap().bridge_path).with_name("writer.json")
    host = None
    try:
        while kills:
            while len(running) < 3 + bool(host):
                logs.append(scratch / f"w{len(logs)}.log")
                writer = start_writer(vault, f"s{seed}w{len(logs)}", 10**6, logs[-1])
                running[writer.pid] = writer
            time.sleep(chance.uniform(0.05, 0.4) * slowness)
            holder = re.search(r'"pid":(\d+)', notice.read_text() if notice.exists() else "")
            if victim := holder and running.pop(int(holder[1]), None):
                victim.kill()
                victim.wait()
                kills -= 1
                host = None if victim is host else host
                if host is None and chance.random() < 0.4:
                    host = subprocess.Popen(
                        [sys.executable, "-m", "notegate", "--vault", vault, "serve"], stdout=subprocess.DEVNULL
                    )
                    running[host.pid] = host
        crashed = [process.args for process in running.values() if process is not host and process.poll() is not None]
    finally:
        for process in running.values():
            process.kill()
        for process in running.values():
            process.wait()
    tally = check(vault, logs)
    tally["batches"] = sum(log.read_bytes().count(b'"op": "batch", "ok": true') for log in logs)
    tally["faults"] += [f"ended by itself: {command}" for command in crashed]
    return tally


if __name__ == "__main__":
    write_mixed(sys.argv[1], sys.argv[2], int(sys.argv[3]))
