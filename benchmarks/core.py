"""Start-up, search and write times on the hub vault."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from support import NOTEGATE, QUERIES, StdioClient, median_ms, milliseconds, report, unpack_hub

WRITES = 100
EDITS = 1000
BACKLINKS = 3000


def found(client, word):
    if not client.call("search", query=word)["structuredContent"]["hits"]:
        raise RuntimeError(f"{word} was not found")


def cold_start(command):
    """The seconds until search has answered, and until tags, links and tasks have too."""
    started = time.perf_counter()
    with StdioClient(command) as client:
        found(client, "plantedmarker")
        first = time.perf_counter() - started
        client.call("list_tags")
        client.call("query", of="links", limit=5)
        client.call("note_links", id="zz planted.md")
        client.call("query", of="tasks", limit=5)
        return first, time.perf_counter() - started


def through_folder(facts, name, op, args):
    bridge = Path(facts["bridgePath"])
    (bridge / "draft").write_text(json.dumps({"op": op, "projectID": facts["projectID"], "args": args}))
    (bridge / "draft").replace(bridge / f"commands/inbox/{name}.json")
    result = bridge / f"commands/results/{name}.json"
    while not result.exists():
        time.sleep(0.0005)
    envelope = json.loads(result.read_bytes())
    if not envelope["ok"] or envelope["result"].get("hits") == []:
        raise RuntimeError(envelope)


def plain_notes(vault, count):
    """Notes of the hub that a line can be added to, outside any code block or comment."""
    paths = (path for path in sorted(vault.rglob("*.md")) if "/." not in "/" + path.relative_to(vault).as_posix())
    chosen = [path for path in paths if (data := path.read_bytes()).count(b"```") == data.count(b"%%") % 2 == 0][:count]
    if len(chosen) < count:
        raise RuntimeError(f"the vault has only {len(chosen)} such notes")
    return chosen


def add_line(paths, line):
    for path in paths:
        path.write_bytes(path.read_bytes() + f"\n\n{line}\n".encode())


def timed_change(command, paths, old, new, tool, /, **arguments):
    """The seconds for one call to a warm server, which must turn `old` into `new` in these files and do no more."""
    expected = [path.read_bytes().replace(old.encode(), new.encode()) for path in paths]
    with StdioClient([*command, "mcp"]) as client:
        found(client, "plantedmarker")
        seconds = milliseconds(client.call, tool, **arguments) / 1000
    if wrong := [path for path, data in zip(paths, expected, strict=True) if path.read_bytes() != data]:
        raise RuntimeError(f"{tool} left {len(wrong)} notes wrong, such as {wrong[0]}")
    return seconds


def large_batch(command, vault):
    unbraked = [*command, "profile", "set", "default", "--changed-per-hour", "none", "--emptied-per-hour", "none"]
    subprocess.run(unbraked, capture_output=True, check=True)
    add_line(paths := plain_notes(vault, EDITS), "plantedbefore")
    edit = {"old": "plantedbefore", "new": "plantedafter"}
    steps = [{"op": "edit_note", "args": {"id": path.relative_to(vault).as_posix(), **edit}} for path in paths]
    return timed_change(command, paths, edit["old"], edit["new"], "batch", steps=steps)


def large_rename(command, vault):
    (vault / "zz popular.md").write_text("popular\n")
    add_line(paths := plain_notes(vault, BACKLINKS), "[[zz popular]]")
    move = {"id": "zz popular.md", "title": "zz renamed"}
    seconds = timed_change(command, paths, "[[zz popular]]", "[[zz renamed]]", "move_note", **move)
    if (vault / "zz popular.md").exists() or not (vault / "zz renamed.md").exists():
        raise RuntimeError("the note was not renamed")
    return seconds


def main(scratch):
    vault = unpack_hub(scratch)
    (vault / "zz planted.md").write_text("plantedmarker\n")
    command = [*NOTEGATE, "--vault", str(vault)]
    cold = []
    for run in range(3):
        os.environ["NOTEGATE_HOME"] = str(Path(scratch, f"home{run}"))
        cold.append(cold_start([*command, "mcp"]))
    first, every = map(statistics.median, zip(*cold, strict=True))
    helps = median_ms(lambda _: subprocess.run([*NOTEGATE, "--help"], capture_output=True, check=True), range(15))
    with StdioClient([*command, "mcp"]) as client:
        for query in QUERIES:
            client.call("search", query=query)
        warm = median_ms(lambda query: client.call("search", query=query), QUERIES * 5)

        def write(number):
            client.call("append_to_note", id="zz planted.md", body=f"direct{number}")

        alone = median_ms(write, range(WRITES))
        searched = median_ms(
            lambda number: (write(number), found(client, f"direct{number}")), range(WRITES, 2 * WRITES)
        )
    with subprocess.Popen([*command, "--json", "serve"], stdout=subprocess.PIPE) as host:
        try:
            facts = json.loads(host.stdout.readline())["result"]

            def bridged(number):
                through_folder(
                    facts, f"w{number}", "append_to_note", {"id": "zz planted.md", "body": f"bridged{number}"}
                )
                through_folder(facts, f"s{number}", "search", {"query": f"bridged{number}"})

            folder = median_ms(bridged, range(WRITES))
        finally:
            host.terminate()
    batch, rename = large_batch(command, vault), large_rename(command, vault)
    with open(Path(scratch, "probe"), "wb", buffering=0) as probe:
        sync = statistics.median(milliseconds(lambda: (probe.write(b"x"), os.fsync(probe))) for _ in range(50))
    report(
        [
            ("Launch with no index to the first search result", f"{first:.1f} s", "6 s"),
            ("The same, until tags, links and tasks have answered too", f"{every:.1f} s", ""),
            ("Warm MCP search with snippets", f"{warm:.1f} ms", "10 ms"),
            ("`notegate --help`", f"{helps:.0f} ms", "100 ms"),
            ("Durable append over MCP", f"{alone:.1f} ms", ""),
            ("The same, and a search that finds it", f"{searched:.1f} ms", "25 ms"),
            ("Both through the bridge folder", f"{folder:.1f} ms", "50 ms"),
            (f"A batch of {EDITS:,} edits over MCP", f"{batch:.1f} s", "3 s"),
            (f"A rename with {BACKLINKS:,} backlinks", f"{rename:.1f} s", "3 s"),
            ("One fsync on this disk, for scale", f"{sync:.2f} ms", ""),
        ]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
