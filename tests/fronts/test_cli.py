import json
import os
import stat
import subprocess
import sys

import pytest

from notegate._fronts.cli.parser import COMMANDS
from support import run_cli, write_files


def test_a_persons_day(vault, home):
    def notegate(*arguments, **settings):
        done = run_cli(*arguments, "--vault", vault, **settings)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "Created Work/Plan.md" in notegate("new", "Plan", "-", "--folder", "Work", stdin="# Goals\nquokka #zoo\n")
    assert "+- numbat" in notegate("append", "Work/Plan", "- numbat", "--dry-run")
    notegate("append", "Work/Plan", "[[Missing]]", "--section", "Goals")
    assert notegate("cat", "Work/Plan.md") == "# Goals\nquokka #zoo\n[[Missing]]\n"
    assert "Work/Plan.md › Goals" in notegate("search", "the", "quokka")
    assert "Missing" in notegate("links", "Work/Plan.md") and "zoo" in notegate("ls", "--tags")
    notegate("mv", "Work/Plan.md", "Done/Old plan")
    removed = notegate("rm", "Done/Old plan.md", "--yes")
    assert "Old plan" in notegate("ls", "Recently Deleted") and notegate("ls") == ""
    notegate(*removed.split()[-2:])
    assert "Done/Old plan.md" in notegate("ls")
    assert "delete_note .trash/Old plan.md (undone)" in notegate("log")
    assert "+[[Missing]]" in notegate("log", "Done/Old plan.md", "--diff")
    assert "possible" in notegate("status")
    assert sys.platform == "win32" or stat.S_IMODE(home.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (["call", "status"], 0, None),
        (["call", "read_note", "--input", '{"id": "missing"}'], 1, "not_found"),
        (["call", "read_note", "--input", "{"], 2, "bad_argument"),
        (["call", "raed_note"], 2, "bad_argument"),
        (["call", "status", "--inptu", "{}"], 2, "bad_argument"),
        (["--json", "maintain", "read_note"], 2, "bad_argument"),
        (["--json", "serach"], 2, "bad_argument"),
        (["--json", "ui", "--port", "99999"], 2, "bad_argument"),
        (["--policy", "missing.json", "call", "status"], 1, "bad_argument"),
        (["--profile", "missing", "call", "status"], 1, "not_found"),
        (["call", "create_note", "--input", '{"title": "a", "body": ""}', "--require-host"], 75, "app_not_running"),
    ],
)
def test_call_prints_one_envelope_and_exits_by_its_code(vault, arguments, status, code):
    done = run_cli("--vault", vault, *arguments)
    envelope = json.loads(done.stdout)
    assert (done.returncode, envelope["ok"], envelope.get("error", {}).get("code")) == (status, not code, code)


def test_notes_and_folders_as_people_name_them(vault):
    hidden = "---\nai: false\n---\n"
    write_files(
        vault, {"A/Kyoto.md": "temples", "A/Twin.md": "", "B/Twin.md": "", "B/Kyoto.md": hidden, "Diary.md": hidden}
    )

    def notegate(*arguments):
        return run_cli("--vault", vault, "--yes", *arguments)

    assert notegate("cat", "kyoto").stdout == notegate("cat", vault / "A/Kyoto.md").stdout == "temples"
    assert "A/Twin [" in notegate("rm", "Twin").stderr and "Did you mean Kyoto?" in notegate("cat", "Kyota").stderr
    assert notegate("cat", "Diary").stderr == notegate("cat", "Diarx").stderr.replace("Diarx", "Diary")
    assert "Created Trips/Ideas.md" in notegate("new", "Trips/Ideas", "x").stdout
    assert "Moved to Trips/Kyoto.md" in notegate("mv", "Kyoto", "trips").stdout
    assert "Did you mean Trips?" in notegate("ls", "Trps").stderr
    assert "Moved to Recently Deleted/Ideas" in notegate("rm", "Ideas").stdout
    assert "delete_note" in notegate("log", "Trips/Ideas.md").stdout
    assert "Restored Trips/Ideas.md" in notegate("undelete", "Trips/Ideas").stdout
    assert "create_note" in notegate("--folder", "Trips", "log", "ideas").stdout


def test_a_command_before_set_up_leaves_no_project_in_the_way(vault):
    write_files(vault, {"n.md": "quokka"})
    assert "notegate init" in run_cli("ls").stderr and "notegate init" in run_cli("search", "quokka").stdout
    assert "notegate init" in run_cli("connect", "cursor", "--print").stderr
    run_cli("--vault", vault, "status")
    assert "n.md" in run_cli("search", "quokka").stdout
    added = run_cli("--project", "library", "call", "add_source_ref", "--input", '{"kind": "reference", "title": "A"}')
    assert added.returncode == 0 and "more than one project" in run_cli("search", "quokka").stderr


def test_usage_errors(vault):
    assert "Did you mean search?" in run_cli("serach", "x").stderr
    assert "Did you mean --vault?" in run_cli("--valt", vault, "ls").stderr
    assert "notegate maintain" in run_cli("--vault", vault, "call", "research_topic").stdout
    assert run_cli("--vault", vault, "--folder", "Work", "ls", "--folder", "/").returncode == 2


def test_a_note_cannot_steer_the_terminal(vault):
    write_files(vault, {"n.md": "quokka \x1b]0;title\x07"})
    assert "\x1b" not in run_cli("--vault", vault, "search", "quokka").stdout


def test_help_loads_nothing_heavy():
    script = "import sys, notegate._cli as c\ntry: c.main(['--help'])\nexcept SystemExit: print(*sys.modules)"
    loaded = (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.splitlines()[-1].split()
    )
    assert "argparse" in loaded and not {"msgspec", "mcp", "tantivy", "sqlite3", "yaml"} & set(loaded)


def test_an_append_loads_nothing_of_queries_or_the_library(vault):
    (vault / "a.md").write_text("a")
    words = ["--vault", str(vault), "call", "append_to_note", "--input", '{"id": "a.md", "body": "b"}']
    script = "import sys, notegate._cli as c\nassert c.main(sys.argv[1:]) == 0\nprint(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True, check=True).stdout
    assert not {"lark", "regex", "anyascii", "tantivy", "mcp"} & set(printed.splitlines()[-1].split())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    from notegate._cli import main

    with pytest.raises(SystemExit) as raised:
        main([command, "--help"])
    assert raised.value.code == 0 and f"notegate {command}" in capsys.readouterr().out


def test_the_demo_shows_a_search_an_approved_write_a_query_a_proposal_and_a_refusal():
    shown = run_cli("demo").stdout
    assert "Plant garlic" in shown and "The owner is asked" in shown and "rejected: " in shown
    assert "Vegetable bed: Mend the net" in shown and "[[Garlic bed]]" in shown and "notegate undo" in shown
    assert "rash" not in shown and "forgot" not in shown


def test_names_and_arguments_are_utf8_whatever_the_locale(vault):
    write_files(vault, {"Crème.md": "## Café\nx\n## 東京\ny\n", "Santé/n.md": "", ".aiignore": "Santé/\n"})
    plain = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    split = run_cli("--vault", vault, "maintain", "split_note_by_chapters", "--input", '{"id": "Crème.md"}', env=plain)
    assert split.returncode == 0, split.stderr
    listed = run_cli("--vault", vault, "ls", env=plain).stdout
    assert "Crème chapters/02 東京.md" in listed and "n.md" not in listed


def test_doctor_names_every_finding(vault):
    write_files(vault, {f"{number}.md": f"[[Missing {number}]]" for number in range(30)})
    assert run_cli("--vault", vault, "doctor").stdout.count("lead nowhere: Missing") == 30


def test_config_takes_only_a_vault_and_a_name_that_work(vault, tmp_path):
    write_files(vault, {"n.md": ""})
    run_cli("--vault", vault, "status")
    vault.rename(tmp_path / "moved")
    assert [run_cli("config", *pair).returncode for pair in (("vault", vault), ("name", ""))] == [2, 2]
    run_cli("config", "vault", "moved", cwd=tmp_path)
    assert "n.md" in run_cli("ls").stdout


def test_a_profile_says_which_earlier_limits_it_keeps(vault):
    run_cli("--vault", vault, "profile", "set", "default", "--folder", "Work")
    assert "with --folder Work" in run_cli("profile", "set", "default", "--preset", "read-only").stdout
    assert json.loads(run_cli("profile", "show").stdout)["folder"] == "Work"
