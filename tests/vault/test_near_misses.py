"""A mark or an `.aiignore` that is nearly right hides, or the owner is told."""

import json
import random
import shutil
import subprocess

from support import APPROVE_ALL, every_row, need, run_cli, write_files

MARKED = [
    "---\nmeta:\n  ai: false\n---\n",
    "---\nai:\u00a0false\n---\n",
    "---\nai\u00a0: false\n---\n",
    "---\nai: “false”\n---\n",
    "---\n‘ai’: ‘false’\r\n---\r\n",
    "---\nai：false\n---\n",
    "---\nai:: false\n---\n",
    "# Title\n\nai:: false\n",
    "A day [ai:: false] like any other\n",
    "<<<<<<< HEAD\n---\nai: false\n---\n=======\n---\nb: 1\n---\n>>>>>>> theirs\n",
    "<<<<<<< HEAD\n---\nb: 1\n---\nOurs, in prose.\n=======\n---\nai: false\n---\n>>>>>>> theirs\n",
    "---\ntags: [a]\n---\n---\nai: false\n---\n",
    "---\ntags: [a]\n---\n\n---\nb: 1\nai: no\n---\n",
    "# Title\n---\nai: false\n---\n",
    "+++\nai = false\n+++\n",
    "--\ntags:\n  - a\nai: false\n---\n",
    "ai: false\n\nNo fences.\n",
    "---\nb: 1\n---\nai: false\n",
    "---\nmeta: {b: 1, ai: false}\n---\n",
    "# Title\n%% ai: false %%\n",
    "* **ai**:: false\n",
    *(
        f"---\n{line}\n---\n"
        for line in ["ai: flase", "AI: Never", "ai: private", 'ai: "fasle" # mine', "ai: [a, hide]"]
    ),
    *(f"---\n{line}\n---\n" for line in ["ai: don't share", "private: ture", "privte: yes", "no-ai: true", "llm: no"]),
    *(f"---\nai: {value}\n---\n" for value in ["do-not-read", "keep_out", "restricted", "nver", "hiden", "❌"]),
    *(f"---\nai: {value}\n---\n" for value in ["f", "flasee", "falsee", "noo", "none", "off-limits", "no thanks"]),
    *(f"---\nprivate: {value}\n---\n" for value in ["always", "x", "[x]", "T", "very", "yep"]),
    *(f"---\n{line}\n---\n" for line in ["agent: no", "claude: false", "aiignore: true", "ai: opt-out", "privé: oui"]),
    *(f"---\n{line}\n---\n" for line in ["ai-read: false", "private: only me", "classification: confidential"]),
    "---\nvisibility: Private\n---\n",
    "---\nvisibility: hidden\n---\n",
    *(f"---\n{line}\n---\n" for line in ["status: private", "Status:\n  - Confidential", "ai: {read: false}"]),
    *(f"---\nAI:\n  model: a\n  {line}\n---\n" for line in ["access: none", "Exclude: true"]),
    "---\nbroken: [\nprivate: true\n---\n",
    "# Title\nprivate:: true\n",
]
UNMARKED = [
    "Write ai: false to hide a note, or ai:: false.\n",
    "---\nb: 1\n---\nThe mark is\nai: false\n",
    "```yaml\n---\nai: false\n---\n```\n",
    "```\nai:: false\n```\n`[ai:: false]`\n",
    "Example:\n\n    ---\n    ai: false\n    ---\n",
    "---\ntitle: why ai: false hides\nopenai: false\nai: true\n---\n",
    "Above\n\n---\nSome say that\nai: false\nis enough.\n\n---\n",
    "ai: no idea yet\n",
    *(f"---\n{line}\n---\n" for line in ["agent: none", "agents: 0", "llm: none", "agent: No Name", "secret: sauce"]),
    *(f"---\nprivate: {value}\n---\n" for value in ["f", "flase", "nope", "public", "kim@home.example", "555 1234"]),
    "Example:\n\nai: false\n",
    *(f"---\n{line}\n---\n" for line in ["status: private beta", "hidden: true", "ai: {generated: false}"]),
    *(f"---\nphone:{value}\n---\n" for value in ["\n  private: mobile", " {work: desk, private: mobile}"]),
    *(f"---\n{line}\n---\n" for line in ["private: false", "private: on request", "ai-generated: false", "private:"]),
    *(f"---\n{line}\n---\n" for line in ["tags: [privateer, not/private]", "title: private", "tags: a # not private"]),
    "A private word: true. `#private`, [[Note#private]], #private-equity and https://host/#private\n",
    "```\n#private\n```\n",
    "tags:: [[private equity]], private school\n\n```\ntags:: private\n```\n",
    "---\nnotes:\n  ai: no idea yet\n---\n",
]

WELL_MARKED = [
    *(f"---\n{line}\n---\n" for line in ["ai: false", "Private: True", "tags: [a, private]", "tags: #private"]),
    "\ufeff---\r\ntags:\r\n  - a\r\n  - '#Private/health'\r\n---\r\n",
    "---\nbroken: [\ntags: private\n---\n",
    "Text\n\n#daily #PRIVATE\n",
    "title:: Old\rtags:: private\r\r- four",
    *("tags:: private\r\n- one", "type:: a\nTags:: b, #private\n- two", "- type:: c\n  tags:: [[private]]\n- three"),
]


def listed(gate):
    return {note.path for note in every_row(gate.list_notes, "notes", limit=1000)}


def findings(vault):
    found = json.loads(run_cli("--vault", vault, "doctor", "--json").stdout)["result"]["findings"]
    return {finding["where"]: finding for finding in found if finding["check"] == "privacy"}


def test_a_mark_that_is_nearly_right_hides_and_the_same_words_in_prose_or_code_do_not(open_gate, vault):
    marked = {f"marked {number}.md": text for number, text in enumerate(MARKED)}
    unmarked = {f"open {number}.md": text for number, text in enumerate(UNMARKED)}
    clean = {f"clean {number}.md": text for number, text in enumerate(WELL_MARKED)}
    assert listed(open_gate({**marked, **unmarked, **clean})) == unmarked.keys()
    assert findings(vault).keys() == marked.keys()
    mistakes = json.loads(run_cli("--vault", vault, "private", "--json").stdout)["result"]["mistakes"]
    assert {mistake["where"] for mistake in mistakes} == marked.keys()


def test_doctor_names_a_value_of_ai_that_says_neither_yes_nor_no(open_gate, vault):
    unclear = {"model.md": "gpt-4", "word.md": "private-gpt", "unknown.md": "N/A", "list.md": "[true, summary]"}
    unclear |= {"subject.md": "no-code tools", "errors.md": "false positives", "quick.md": "flash"}
    clear = {"yes.md": "true", "word yes.md": "Yes", "empty.md": ""}
    notes = {path: f"---\nAI: {value}\n---\n{path}\n" for path, value in {**unclear, **clear}.items()}
    assert listed(open_gate(notes)) == notes.keys()
    found = findings(vault)
    assert found.keys() == unclear.keys()
    assert found["model.md"]["message"] == "It says `ai: gpt-4`, which does not hide it from agents."


def test_the_private_tag_is_a_setting_that_counts_at_once(open_gate, vault):
    gate = open_gate({"a.md": "word\n#private", "b.md": "word\n#Geheim/x", "c.md": "---\nprivate: true\n---\n"})
    assert listed(gate) == {"b.md"}
    for tag, paths in [("#geheim", {"a.md"}), ("null", {"a.md", "b.md"}), ("private", {"b.md"})]:
        assert run_cli("--vault", vault, "config", "privateTag", tag).returncode == 0
        assert listed(gate) == {hit.path for hit in gate.search("word").unwrap().hits} == paths


def test_no_agent_lifts_a_mark_or_sets_one_unasked(open_gate, vault):
    notes = {"Hidden.md": "#private #work\n", "Open.md": "---\ndraft: true\n---\n#work\n\n`#private`\n"}
    gate = open_gate(notes, policy=APPROVE_ALL)
    for name, arguments in [
        ("rename", {"what": "tag", "old": "work", "new": "private"}),
        ("rename", {"what": "property", "old": "draft", "new": "private"}),
        ("set_properties", {"id": "Open.md", "set": {"private": True}}),
        ("append_to_note", {"id": "Open.md", "body": "more #private/x"}),
        ("edit_note", {"id": "Open.md", "old": "`#private`", "new": "#private"}),
    ]:
        assert gate.call(name, arguments).code == "approval_required", name
    gate.call("rename", {"what": "tag", "old": "private", "new": "open"})
    assert {path: (vault / path).read_text() for path in notes} == notes
    # The owner's tag is inside a code block that the agent opened, so taking that back would set it.
    opened = gate.edit_note("Open.md", old="#work", new="```\n#work").unwrap()
    write_files(vault, {"Open.md": (vault / "Open.md").read_text() + "\n#private\n"})
    assert gate.call("undo", {"changeId": opened.change_id}).code == "approval_required"
    write_files(vault, {"Open.md": (vault / "Open.md").read_text().replace("```\n#work", "```\n#work\n```")})
    assert not gate.call("undo", {"changeId": opened.change_id}).ok and listed(gate) == set()


def test_a_line_or_a_file_that_plainly_means_to_hide_hides(open_gate, vault):
    lines = ["Diary", '"Tax returns"', "Health/ # medical", " Therapy/", "- Love/", "[[Will]]", "Privtae/", "Dremas.md"]
    lines += ["/HR/", "Debts, Bank", "#Tagged/", "Scans.md", "#Off/", "Wealth/", "Archive 2023/"]
    folders = ["Tax returns", "Health", "Therapy", "Love", "Private", "Work/HR", "Bank", "#Tagged", "Scans"]
    hidden = ["Diary.md", "Will.md", "Dreams.md", "Debts.md", *(f"{folder}/n.md" for folder in folders)]
    files = {f"{n}/{name}": "n.md" for n, name in enumerate([".aiignore.txt", "aiignore", ".ai-ignore", ".aignore"])}
    hidden += [*(f"{n}/n.md" for n in range(4)), "Both.md"]
    shown = {"Off/n.md", "Archive 2024/n.md", "Work/n.md", "Diary of work.md", "5/n.md"}
    files |= {".aiignore": "\n".join(lines), ".aiignore.txt": "Both.md\n!Diary.md", "5/.aiignore.bak": "n.md"}
    files["list.txt"] = "!*"
    gate = open_gate({**files, **{path: path for path in (*hidden, *shown)}}, policy=APPROVE_ALL)
    assert listed(gate) == shown
    assert gate.call("rename", {"what": "file", "old": "list.txt", "new": "aiignore.txt"}).code == "rejected"
    write_files(vault, {".aiignore": "\n".join(line for line in lines if line != "Privtae/"), "Therapy/b.md": "b"})
    assert listed(gate) == shown | {"Private/n.md"}


def test_an_ignore_file_counts_as_an_editor_named_and_saved_it(open_gate, vault):
    text_edit = (
        "{\\rtf1\\ansi\\ansicpg1252\\cocoartf2761\n{\\fonttbl\\f0\\fswiss\\fcharset0 Helvetica;}\n"
        "{\\*\\expandedcolortbl;;}\n\\pard\\tx566\n\n\\f0\\fs24 \\cf0 a.md\\\n\\'c4rzte/\\\n\\uc0\\u1103 .md}"
    )
    word_pad = (
        "{\\rtf1\\ansi{\\fonttbl{\\f0\\fnil Calibri;}}\r\n{\\*\\generator Riched20}\\viewkind4\\uc1 \r\n"
        "\\pard\\f0\\lang9 a.md\\par\r\n\\'c4rzte/\\par\r\n\\u1103?.md\\par\r\n}\r\n\0"
    )
    names = ["_aiignore", "ai-ignore.txt", "AI ignore.txt", "dot.aiignore", "..aiignore", "_aiignore.txt"]
    files = {".aiignore.rtf": text_edit, "aiignore.rtf": word_pad} | dict.fromkeys(names, "a.md\nÄrzte/\nя.md")
    gate = open_gate({"First.md": "first"})
    listed(gate)
    for number, (name, text) in enumerate(files.items()):
        notes = {f"{number}/{path}": f"{number}{path}" for path in ("a.md", "Ärzte/n.md", "я.md", "open.md")}
        write_files(vault, {f"{number}/{name}": text, **notes})
    assert listed(gate) == {"First.md", *(f"{number}/open.md" for number in range(len(files)))}
    assert not gate.call("read_file", {"path": "2/_aiignore"}).ok


def test_doctor_and_a_servers_start_name_each_line_that_is_not_quite_right(vault):
    meanings = {
        "Diary": "/Diary.md",
        " Private/": "/Private/",
        "Private/  # mine": "/Private/",
        '"Tax Returns"': "/Tax Returns/",
        "#Off/": "/Off/",
        "Tax\u00a0Returns/": "/Tax Returns/",
        "- Private": "/Private/",
        "Privtae/": "/Private/",
        "/HR/": "/Work/HR/",
        "/home/kim/vault/Work/HR": "/Work/HR/",
        "Private, Secret": "/Private/` and `/Secret/",
        "#Tagged/": "/#Tagged/",
        "#Other": "/Other.md",
        "[[Diary]]": "/Diary.md",
        "!Inbox/": "/!Inbox/",
        "Gone/": None,
    }
    notes = [
        "Diary.md",
        "Other.md",
        *(f"{name}/n.md" for name in ("Off", "Private", "Tax Returns", "Secret", "Work/HR", "#Tagged", "!Inbox", "Ok")),
    ]
    text = "\n".join([*meanings, "# Private", "Ok/", "!*.pdf", ".obsidian/", ""])
    write_files(vault, {**dict.fromkeys(notes, "x"), ".aiignore": text, "Work/.aiignore.txt": "HR/"})
    found = {where: finding for where, finding in findings(vault).items() if ".aiignore" in where}
    assert found.pop("Work/.aiignore.txt")["level"] == "problem" and len(found) == len(meanings)
    for number, meant in enumerate(meanings.values(), 1):
        message = found[f".aiignore, line {number}"]["message"]
        assert message.endswith(f"It probably means `{meant}`." if meant else "hides nothing.")
    started = run_cli("--vault", vault, "mcp")
    assert all(finding["message"] in started.stderr for finding in found.values()) and not started.stdout
    assert "Warning" not in started.stderr


def test_patterns_mean_what_they_mean_to_git(open_gate, vault):
    need(shutil.which("git"), "git")
    notes = [f"{folder}{name}.md" for folder in ("", "a/", "a/b/", "a/b/a/", "b/", "c.md/") for name in ("x", "ab")]
    globs = ["*", "*/", "*.md", "a", "a/", "/a", "a/*", "a/**", "a/**/", "**/b", "a/b/", "a/**/x.md", "x.md", "/*"]
    globs += ["/*/", "*/x.md", "?.md", "[ab]*", "b/*.md", "**", "**/"]
    dice = random.Random(1)
    drawn = ([dice.choice(["", "!"]) + dice.choice(globs) for _ in range(dice.randint(2, 5))] for _ in range(80))
    cases = [["*", "!*/", "!*.md"], ["*", "!*/", "!x.md"], ["/*", "!/a/", "a/b  "], *drawn]
    files = {f"{number}/.aiignore": "\n".join(lines) for number, lines in enumerate(cases)}
    paths = [f"{number}/{note}" for number in range(len(cases)) for note in notes]
    for_git = {name.replace(".ai", ".git"): text for name, text in files.items()}
    gate = open_gate({**files, **for_git, **dict.fromkeys(paths, "")})
    subprocess.run(["git", "init", "-q"], cwd=vault, check=True)
    command = ["git", "-c", "core.excludesFile=", "check-ignore", "--stdin"]
    ignored = subprocess.run(command, cwd=vault, input="\n".join(paths).encode(), capture_output=True).stdout
    assert listed(gate) == set(paths) - set(ignored.decode().split())


def test_a_line_with_a_wildcard_or_a_slip_inside_it_hides_later_notes_too(open_gate, vault):
    lines = ["**/Passwords", "People/*/Notes", "Pay*2024", 'Work/"Tax x"', '"A b"/*', "Health/ (medical)", "*.pdf"]
    gate = open_gate({".aiignore": "\n".join(lines), "First.md": "first"})
    assert listed(gate) == {"First.md"}
    hidden = ["X/Passwords.md", "People/Al/Notes.md", "Pay in 2024.md", "Work/Tax x/n.md", "A b/n.md", "Health/n.md"]
    shown = {"First.md", "People/Notes.md", "Pay in 2025.md", "Work/n.md", "paper.pdf.md"}
    write_files(vault, {path: path for path in (*hidden, *shown)})
    assert listed(gate) == shown


def test_a_line_hides_in_the_notations_that_people_know_from_elsewhere(open_gate):
    meanings = {
        "- [ ] Debts": "Debts/n.md",
        "[My will](Will.md)": "Will.md",
        "[[Dreams#May]]": "Dreams.md",
        "obsidian://open?vault=vault&file=Love%2FCaf%C3%A9": "Love/Café.md",
        "Work/{Pay,Reviews}.md": "Work/Reviews.md",
        "path:Therapy": "Therapy/n.md",
        "Work > HR": "Work/HR/n.md",
        "Tax\\2024\\*.md": "Tax/2024/n.md",
        "Bank (all of it)": "Bank/n.md",
        '"Kids/", "Pets/"': "Pets/n.md",
        "Journal/": "📓 Journal/n.md",
        "Finance": "Areas/03 - Finance/n.md",
        "Resume": "Résumé.md",
    }
    shown = {"Work/Plan.md", "Tax/2023/n.md", "2024 Finance.md", "Work Journal/n.md", "02 Old/n.md"}
    notes = {path: path for path in (*meanings.values(), *shown)}
    assert listed(open_gate({**notes, ".aiignore": "\n".join([*meanings, "01 Old/"])})) == shown


def test_a_line_that_fits_nothing_hides_the_names_in_it_and_no_others(open_gate, vault):
    meanings = {
        "Ants/ Bees/": ["Ants/n.md", "Bees/n.md"],
        "/Cats/ /Old dogs/": ["Cats/n.md", "Old dogs/n.md"],
        ".obsidian/ Eels.md Frogs.md": ["Eels.md", "Frogs.md"],
        "Geese Hares": ["Geese/n.md", "Hares.md"],
        "Please hide my Ibis folder and Blue jays": ["Ibis/n.md", "Blue jays.md"],
        "- [[Koi]] | [[Larks]] # moles, newts": ["Koi.md", "Larks.md"],
        "^Owls/.*": ["Owls/n.md"],
        "/^(Pigs|Quails)\\//": ["Pigs/n.md", "Quails/n.md"],
        "^Rats \\d+$": ["Rats 12.md"],
        ".*seals.*": ["Work/Grey Seals.md"],
        "Toads/.*": ["Toads/n.md"],
        "Urchins.+": ["Urchins/n.md"],
        "Voles\\": ["Voles/n.md"],
        "wild-yaks": ["Wild yaks/n.md"],
        "Yellow wagtails.txt": ["Yellow wagtails.md"],
        "Zerba - all of it": ["Zebra.md"],
    }
    idle = [
        "Old Work/",
        "Work Moles/",
        "*.log",
        ".*",
        "[z-a]",
        "!",
        "Work/*.pdf",
        "^(",
        "Logo?",
        "**/.*",
        "Work in 2019",
    ]
    shown = {"Work/n.md", "Work/Owls/n.md", "Moles/n.md", "Newts.md", "Log.md", "Rats 12 b.md", "Dogs.md"}
    notes = {path: path for paths in (shown, *meanings.values()) for path in paths}
    gate = open_gate({**notes, ".aiignore": "\n".join([*meanings, "*.csv *.txt", *idle])})
    assert listed(gate) == shown
    write_files(vault, {"Bees/later.md": "b", "Rats 13.md": "r", "later.txt": "t"})
    assert listed(gate) == shown and not gate.call("read_file", {"path": "later.txt"}).ok
    found = findings(vault)
    for number in range(1, len(meanings) + 2):
        assert "is not quite right" in found[f".aiignore, line {number}"]["message"]


def test_lines_from_a_template_hide_nothing_that_is_only_named_alike(open_gate):
    lines = ["Journal/", "/Movies/", "books.db", "todo.txt", "Daily Journal", "Icon", "Personal Notes"]
    names = ["Journal.md", "Movies.md", "Books.md", "todo-txt.md", "ion.md", "personal-os.md"]
    shown = {"Daily/n.md", *(f"Topics/{name}" for name in names)}
    assert listed(open_gate({**{path: path for path in shown}, ".aiignore": "\n".join(lines)})) == shown


def test_a_misspelt_line_hides_a_folder_that_the_owner_makes_later_but_not_an_agents(open_gate, vault):
    lines = "Helth/\nFinance/\nTherpay/\nScnas/\nTaxs/\nWork/\n"
    gate = open_gate({".aiignore": lines, "Misc/a.md": "bills", "Work/w.md": "w"}, policy=APPROVE_ALL)
    gate.create_note("Own", "text", "Therapy").unwrap()
    write_files(vault, {"Health/b.md": "b", "Scans/c.txt": "c", "Therapy/d.md": "d", "Works/e.md": "e"})
    (vault / "Misc").replace(vault / "03 Finance")
    (vault / "Taxes").mkdir()
    shown = {"Therapy/Own.md", "Therapy/d.md", "Works/e.md"}
    assert listed(gate) == shown and not gate.call("read_file", {"path": "Scans/c.txt"}).ok
    write_files(vault, {"Taxes/2025/f.md": "f", "Health/g.md": "g"})
    assert listed(gate) == shown
    write_files(vault, {".aiignore": lines.replace("Helth/", "")})
    assert listed(gate) == shown | {"Health/b.md", "Health/g.md"}
