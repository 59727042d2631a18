"""Working copies of the hub vault: checking out, and checking in. POSIX only."""

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from support import NOTEGATE, milliseconds, report, unpack_hub

RUNS = 3
MOVED = 201
LINKED = "02 - Community Expansions"  # long indexes link to its notes


def measure(scratch):
    hub, copy = unpack_hub(scratch), scratch / "copy"

    def timed(*words, home="home", **expected):
        """Seconds for a whole command, whose result must have lists of the `expected` lengths."""
        environment, done = {**os.environ, "NOTEGATE_HOME": str(scratch / home)}, []
        command = [*NOTEGATE, "--json", "--vault", hub, *words]
        spent = milliseconds(lambda: done.append(subprocess.check_output(command, env=environment)))
        result = json.loads(done[0])["result"]
        if any(len(result[key]) != count for key, count in expected.items()):
            raise ValueError(f"{words[0]} gave {result}")
        return spent / 1000

    figures = {
        "`cp -r`": milliseconds(subprocess.check_call, ["cp", "-r", hub, scratch / "plain"]) / 1000,
        "Cold launch: `notegate index`": timed("index", home="other"),
        "First checkout": timed("checkout", copy),
        "Later checkout": timed("checkout", copy),
    }
    notes = sorted((copy / LINKED).rglob("*.md"))[::15]
    for note in notes[:7]:
        note.write_bytes(note.read_bytes() + b"\nOne more line.\n")
    notes[7].rename(notes[7].with_name("Renamed.md"))
    notes[8].unlink()
    (copy / "New.md").write_text("A new note.\n")
    figures["Checkin of ten changes"] = timed("checkin", copy, taken=10, refused=0)
    (copy / "Moved").mkdir()
    for note in notes[9 : 9 + MOVED]:
        note.rename(copy / "Moved" / note.name)
    figures[f"Checkin of {MOVED} moved notes"] = timed("checkin", copy, taken=MOVED, refused=0)
    return figures


def main():
    runs = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(measure(Path(folder).resolve()))
    medians = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    plain, cold, *_ = medians.values()
    targets = ["", "", f"{2 * (plain + cold):.1f}: twice those two", "2", "2", ""]
    rows = ((name, f"{seconds:.2f}", target) for (name, seconds), target in zip(medians.items(), targets, strict=True))
    report(rows, ("Measure", f"Seconds, median of {RUNS}", "At most"))


if __name__ == "__main__":
    main()
