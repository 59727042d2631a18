"""Notes of days, weeks, months, quarters and years, and the templates that they are made from."""

import json
import os
from datetime import date, datetime, timedelta

import pytest

from notegate._base.app_folders import app_settings
from support import APPROVE_ALL, run_cli, snapshot, write_files


def plugins(**settings):
    files = {f".obsidian/plugins/{name.replace('_', '-')}/data.json": json.dumps(s) for name, s in settings.items()}
    return {**files, ".obsidian/community-plugins.json": json.dumps([name.replace("_", "-") for name in settings])}


def periodic(kind, pattern, **more):
    return plugins(periodic_notes={kind: {"enabled": True, "folder": "J", "format": pattern, "template": "T"}}, **more)


SETS = {"calendarSets": [{"id": "a"}, {"id": "b", "day": {"enabled": True, "folder": "J"}}], "activeCalendarSet": "b"}
GERMAN = {"localeOverride": "de"}
AFRIKAANS = {"localeOverride": "af"}
SWITCHED = ["20260309 Monday", "20260310 Tuesday", "20260316 Montag"]
MONDAYS, SUNDAYS = {"weekStart": "monday"}, {"weekStart": "sunday"}


@pytest.fixture(autouse=True)
def system_without_a_language(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


def made_on(vault, name, day=date(2020, 6, 1), text=""):
    """A note that the owner made on that day."""
    write_files(vault, {f"J/{name}.md": text})
    os.utime(vault / f"J/{name}.md", (datetime(day.year, day.month, day.day, 12).timestamp(),) * 2)


@pytest.mark.parametrize(
    ("settings", "there", "reference", "expected"),
    [
        (periodic("daily", "YYYY-MM-DD_dddd"), ["2026-03-16_星期一"], "daily:2026-03-16", "2026-03-16_星期一"),
        (periodic("daily", "YYYY-MM-DD_dddd"), ["2026-03-16_星期一"], "daily:2026-03-17", "2026-03-17_星期二"),
        (periodic("daily", "D. MMMM YYYY"), ["16. März 2026", "16. Mai 2026"], "daily:2026-05-16", "16. Mai 2026"),
        (periodic("daily", "D MMMM YYYY"), ["16 марта 2026"], "daily:2026-04-16", "16 апреля 2026"),
        (periodic("daily", "YYYY-MM-DD ddd"), ["2026-03-16 lun."], "daily:2026-03-16", "2026-03-16 lun."),
        (periodic("daily", "YYYY-MM-DD dddd"), ["2026-03-16 Xyzzy"], "daily:2026-03-16", None),
        (periodic("daily", "YYYY-MM-DD dd"), ["2026-03-15 do"], "daily:2026-03-15", "2026-03-15 do"),
        (periodic("daily", "ddd YYYYMMDD"), ["ndz 20260315", "czw 20260312"], "daily:2026-03-22", "ndz 20260322"),
        (periodic("daily", "ddd YYYYMMDD"), ["ndz 20260315"], "daily:2026-03-15", "ndz 20260315"),
        (periodic("daily", "Do MMMM YYYY"), ["16. März 2026"], "daily:2026-03-18", "18. März 2026"),
        (periodic("daily", "D MMMM YYYY"), ["30 April 2026"], "daily:2026-05-01", "1 May 2026"),
        (periodic("monthly", "MMM YYYY"), ["Jan 2026", "Budget 2026"], "monthly:2026-02-01", "Feb 2026"),
        (periodic("daily", "D MMMM YYYY"), ["29 April 2026"], "daily:2026-04-30", "30 April 2026"),
        (periodic("daily", "D MMMM YYYY"), ["1 April 2026", "2 März 2026"], "daily:2026-05-01", "1 Mai 2026"),
        (periodic("daily", "D MMMM YYYY", calendar=GERMAN), ["1 April 2026"], "daily:2026-05-01", "1 Mai 2026"),
        (periodic("daily", "D MMMM YYYY", calendar=GERMAN), [], "daily:2026-05-01", "1 Mai 2026"),
        (periodic("daily", "YYYYMMDD dddd"), ["20260316 mandag"], "daily:2026-03-17", "20260317 tirsdag"),
        (periodic("daily", "YYYYMMDD dddd"), ["20260318 onsdag"], "daily:2026-03-21", None),  # lørdag, or lördag?
        (periodic("daily", "YYYYMMDD dddd"), SWITCHED, "daily:2026-03-17", "20260317 Dienstag"),
        (periodic("daily", "YYYYMMDD dd"), ["20260316 Mo", "20260317 Di"], "daily:2026-03-18", "20260318 Mi"),
        (periodic("daily", "Do MMMM YYYY"), ["28 février 2026"], "daily:2026-03-01", "1er mars 2026"),
        (periodic("daily", "LL"), ["16 mars 2026"], "daily:2026-03-16", "16 mars 2026"),
        (periodic("daily", "L"), ["16.03.2026"], "daily:2026-03-18", "18.03.2026"),
        (periodic("daily", "ll"), [], "daily:2026-03-08", "Mar 8, 2026"),
        (periodic("daily", "MMMM/YYYY-MM-DD"), ["März/2026-03-16"], "daily:2026-03-18", "März/2026-03-18"),
        (periodic("daily", "YYYY-MM-DD ddd"), ["2026-03-16 lun."], "daily:2026-03-18", None),  # French, or Spanish?
        (periodic("daily", "YYYY-MM-DD ddd"), ["2026-03-15 dim."], "daily:2026-03-18", "2026-03-18 mer."),
        (periodic("daily", "YYYYMMDD dddd"), ["20260316 maanantai"], "daily:2026-03-17", "20260317 tiistai"),
        (periodic("daily", "YYYYMMDD ddd"), ["20260320 Παρ"], "daily:2026-03-21", "20260321 Σαβ"),
        (periodic("daily", "YYYYMMDD ddd"), ["20260320 Παρ"], "daily:2026-03-22", "20260322 Κυρ"),
        (periodic("daily", "YYYYMMDD ddd"), ["20260314 Σαβ", "20260320 Παρ"], "daily:2026-03-21", "20260321 Σαβ"),
        (periodic("daily", "YYYYMMDD ddd"), ["20260315 CN"], "daily:2026-03-16", "20260316 T2"),
        (periodic("daily", "YYYYMMDD ddd", calendar={"localeOverride": "sv"}), [], "daily:2026-03-19", None),  # tors?
        (periodic("daily", "YYYYMMDD ddd"), ["20260312 tor", "20260314 lör"], "daily:2026-03-19", "20260319 tor"),
        (periodic("daily", "YYYYMMDD dddd"), ["20260315 nedelja"], "daily:2026-03-16", None),  # Serbian, or Slovene?
        (periodic("daily", "YYYYMMDD ddd"), ["20260316 T2"], "daily:2026-03-16", "20260316 T2"),
        (periodic("daily", "YYYYMMDD dddd"), ["20260316 จันทร์"], "daily:2026-03-16", "20260316 จันทร์"),
        (periodic("daily", "D MMM YYYY"), ["1 srp. 2026"], "daily:2026-08-01", "1 kol. 2026"),
        (periodic("daily", "D MMMM YYYY"), ["1 listopada 2026"], "daily:2026-11-01", None),  # Croatian, or Polish?
        (periodic("daily", "D MMM YYYY"), ["1 srp. 2026", "1 kol. 2026"], "daily:2026-07-01", "1 srp. 2026"),
        (periodic("daily", "D MMM YYYY"), ["1 srp. 2026", "1 kol. 2026"], "daily:2026-08-01", "1 kol. 2026"),
        (periodic("daily", "D MMM YYYY"), ["1 srp 2026", "1 zář 2026"], "daily:2026-08-01", "1 srp 2026"),
        (periodic("daily", "YYYYMMDD ddd"), ["20260317 Mar"], "daily:2026-03-18", None),  # Romanian, or Filipino?
        (periodic("daily", "YYYYMMDD ddd", calendar=AFRIKAANS), ["20260314 Sat"], "daily:2026-03-15", "20260315 Son"),
        (periodic("daily", ""), ["२०२६-०३-१५"], "daily:2026-03-16", "२०२६-०३-१६"),
        (periodic("daily", "D MMMM YYYY"), ["௧௬ மார்ச் ௨௦௨௬"], "daily:2026-03-16", "௧௬ மார்ச் ௨௦௨௬"),
        (periodic("daily", "DD-MMM-YYYY"), ["31-ene-2026"], "daily:2026-04-01", "01-abr-2026"),
        (periodic("daily", "D MMM YYYY"), ["06 mar. 2026"], "daily:2026-03-06", "06 mar. 2026"),
        (periodic("daily", "YYMMDD dddd"), ["260315 Sunday", "260316 Trip"], "daily:2026-03-16", "260316 Monday"),
        (periodic("daily", "MMMM D"), ["März 1"], "daily:2026-03-02", "März 2"),
        (periodic("daily", "YYYY/MM/DD"), ["2025/03/16"], "daily:2026-03-16", "2026/03/16"),
        (periodic("daily", "gggg-ww-ddd"), ["2026-11-So.", "2026-11-Mi."], "daily:2026-03-16", "2026-12-Mo."),
        (plugins(periodic_notes=SETS), ["old/2026-03-16"], "daily:2026-03-16", "old/2026-03-16"),
        (plugins(periodic_notes=SETS), ["a/2026-03-16", "b/2026-03-16"], "daily:2026-03-16", None),
        (periodic("weekly", ""), ["2026-W11", "2026-W12"], "weekly:2026-03-18", "2026-W12"),
        (periodic("weekly", ""), ["2026-W11"], "weekly:2026-03-15", None),  # a Sunday
        (periodic("weekly", ""), ["2027-W01"], "weekly:2027-02-10", None),  # W06 by ISO, and W07 in America
        (periodic("weekly", "", calendar={"localeOverride": "uk"}), ["2027-W04"], "weekly:2027-01-27", None),
        (periodic("daily", "ddd YYYYMMDD"), ["ثلاثاء 20260922"], "daily:2026-09-23", None),  # the regions differ
        (periodic("weekly", "", calendar=MONDAYS), ["2026-W11"], "weekly:2026-03-15", "2026-W11"),
        (periodic("weekly", "", calendar=SUNDAYS), ["2026-W11"], "weekly:2026-03-15", "2026-W12"),
        (periodic("weekly", "", calendar={"localeOverride": "de"}), [], "weekly:2027-01-03", "2026-W53"),
        (periodic("weekly", ""), ["2026-W53"], "weekly:2027-01-06", "2027-W01"),
        (periodic("weekly", "YYYY-[W]WW"), [], "weekly:2025-12-29", "2026-W01"),
        (periodic("weekly", "[Week of] YYYY-MM-DD"), ["Week of 2026-03-07"], "weekly:2026-03-16", "Week of 2026-03-14"),
        (plugins(calendar={"weeklyNoteFolder": "J", **MONDAYS}), [], "weekly:2026-03-22", "2026-W12"),
        (periodic("monthly", "YYYY-MM MMMM"), ["2026-01 janvier"], "monthly:2026-08-31", "2026-08 août"),
        (periodic("quarterly", ""), [], "quarterly:2026-06-30", "2026-Q2"),
        (periodic("yearly", ""), [], "yearly:last", str(date.today().year - 1)),
    ],
)
def test_a_periods_note_is_found_or_made_once(open_gate, vault, settings, there, reference, expected):
    for name in there:
        made_on(vault, name)
    gate = open_gate(settings, policy=APPROVE_ALL)
    before, result = snapshot(vault), gate.append_to_note(reference, "a")
    if expected is None:
        assert result.code == "conflict" and snapshot(vault) == before
    else:
        assert result.unwrap().path == gate.read_note(reference).unwrap().path == f"J/{expected}.md"


@pytest.mark.parametrize(("made", "expected"), [(date(2020, 12, 28), "2020-W01"), (date(2020, 1, 2), "2021-W01")])
def test_the_last_week_of_a_year_may_have_the_name_of_its_first(open_gate, vault, made, expected):
    made_on(vault, "2020-W01", made)
    gate = open_gate(periodic("weekly", "YYYY-[W]ww", calendar={"localeOverride": "en"}), policy=APPROVE_ALL)
    assert gate.append_to_note("weekly:2020-12-30", "a").unwrap().path == f"J/{expected}.md"


def test_a_name_that_may_only_look_english_gets_a_warning(open_gate):
    gate = open_gate(periodic("daily", "YYYYMMDD ddd") | {"J/20260314 Sat.md": "", "T.md": ""}, policy=APPROVE_ALL)
    first, second = (gate.append_to_note(f"daily:2026-03-{day}", "a").unwrap() for day in (16, 17))
    assert (first.path, second.path) == ("J/20260316 Mon.md", "J/20260317 Tue.md")
    assert "20260316 Maa" in first.warning and not second.warning


@pytest.mark.parametrize(
    ("system", "settings", "there", "reference", "expected"),
    [
        ("en_US.UTF-8", periodic("weekly", ""), "2027-W02", "weekly:2027-01-12", "2027-W03"),
        ("en_GB.UTF-8", periodic("weekly", "", calendar={}), "2027-W02", "weekly:2027-01-12", "2027-W02"),
        ("de_DE.UTF-8", periodic("weekly", "", calendar={}), "2027-W01", "weekly:2027-01-12", "2027-W02"),
        ("de_DE.UTF-8", periodic("weekly", ""), "2027-W01", "weekly:2027-01-12", None),  # the app may be in English
        ("pt_BR.UTF-8", periodic("weekly", "", calendar={}), "2027-W02", "weekly:2027-01-12", None),
        ("en_GB.UTF-8", periodic("weekly", "", calendar=SUNDAYS), "2027-W01", "weekly:2027-01-12", "2027-W02"),
        ("de_DE.UTF-8", {}, "2027-W02", "weekly:2027-01-12", None),  # it was named by hand, in either way
        ("de_DE.UTF-8", periodic("monthly", "MMMM YYYY"), "April 2026", "monthly:2026-05-01", None),
        ("de_AT.UTF-8", periodic("monthly", "MMMM YYYY"), "März 2026", "monthly:2027-01-01", "Jänner 2027"),
        ("de_DE.UTF-8", periodic("monthly", "MMMM YYYY"), "March 2026", "monthly:2026-05-01", "May 2026"),
    ],
)
def test_the_systems_language_counts(open_gate, vault, monkeypatch, system, settings, there, reference, expected):
    monkeypatch.setenv("LC_ALL", system)
    made_on(vault, there)
    result = open_gate(settings, policy=APPROVE_ALL).append_to_note(reference, "a")
    assert result.unwrap().path == f"J/{expected}.md" if expected else "config locale" in result.hint


def test_the_owner_says_which_locale_counts(open_gate, vault):
    files = periodic("weekly", "") | {"J/2027-W01.md": "", "T.md": "{{date:dddd}}", "U.md": "<% tp.date.now('L') %>"}
    open_gate(files)
    assert run_cli("config", "locale", "german").returncode != 0
    run_cli("config", "locale", "de-DE")
    gate = open_gate(policy=APPROVE_ALL)
    assert gate.read_note("weekly:2027-01-06").unwrap().path == "J/2027-W01.md"
    assert (vault / gate.append_to_note("weekly:2027-01-12", "a").unwrap().path).read_text().startswith("Montag")
    assert (vault / gate.create_note("x", template="U").unwrap().path).read_text().strip() == f"{date.today():%d.%m.%Y}"


def test_the_owner_says_which_version_of_a_locale_counts(open_gate, vault):
    for name in ("2027-W04", "2027-W05"):
        made_on(vault, name)
    open_gate(periodic("weekly", ""))
    run_cli("config", "locale", "uk")
    assert "locale uk@2.31.0` or `uk@2.29.4" in open_gate().read_note("weekly:2027-01-27").hint
    for locale, name in (("uk@2.29.4", "2027-W05"), ("uk@2.31.0", "2027-W04")):
        run_cli("config", "locale", locale)
        assert open_gate().read_note("weekly:2027-01-27").unwrap().title == name


def days(first, count=7):
    return " ".join(f"[[{first + timedelta(n)}]]" for n in range(count))


MONDAY = date(2021, 1, 11)  # of W02 by ISO, and of W03 in America


@pytest.mark.parametrize(
    ("system", "count", "note", "expected"),
    [
        ("C", 3, lambda monday: (monday, ""), None),  # on time by ISO, or a week late in America
        ("C", 3, lambda monday: (monday - timedelta(7), ""), None),
        ("C", 3, lambda monday: (date(2020, 1, 1), f"Written on {monday}"), None),
        ("C", 1, lambda monday: (date(2020, 1, 1), f"# {monday} to {monday + timedelta(6)}"), "2021-W05"),
        ("C", 1, lambda monday: (monday, days(monday - timedelta(8))), "2021-W06"),
        ("C", 1, lambda monday: (date(2020, 1, 1), days(monday)), "2021-W05"),
        ("C", 3, lambda monday: (date(2020, 1, 1), days(monday - timedelta(15))), "2021-W07"),  # as in Kuwait
        ("en_US", 3, lambda monday: (monday - timedelta(14), ""), "2021-W06"),  # made ahead, and not in Kuwait
        ("en_US", 3, lambda monday: (MONDAY, ""), "2021-W06"),  # all were copied on one day
        ("en_US", 3, lambda monday: (date(2020, 1, 1), f"- [ ] due {monday}\n```tasks\ndue {monday}\n```"), "2021-W06"),
        ("en_US", 3, lambda monday: (monday, ""), None),
        ("en_US", 1, lambda monday: (monday, ""), "2021-W06"),
        ("de_DE", 3, lambda monday: (monday, days(monday)), "2021-W05"),
        ("de_DE", 3, lambda monday: (monday - timedelta(7), ""), None),  # made ahead, or Obsidian is in English
        ("de_DE", 3, lambda monday: (monday, days(monday - timedelta(8))), "2021-W06"),
    ],
)
def test_the_notes_days_tell_how_weeks_are_counted(open_gate, vault, monkeypatch, system, count, note, expected):
    monkeypatch.setenv("LC_ALL", system)
    for n in range(count):
        made_on(vault, f"2021-W0{n + 2}", *note(MONDAY + timedelta(weeks=n)))
    result = open_gate(periodic("weekly", ""), policy=APPROVE_ALL).append_to_note("weekly:2021-02-03", "a")
    assert result.unwrap().title == expected if expected else "config locale" in result.hint


@pytest.mark.parametrize(
    ("system", "note", "expected"),
    [
        ("en_US", lambda monday: (monday, ""), "2021-W05"),
        ("en_US", lambda monday: (monday + timedelta(7), ""), None),
        ("en_US", lambda monday: (monday, days(monday + timedelta(6))), "2021-W04"),
        ("en_US", lambda monday: (date(2021, 2, 2), ""), "2021-W05"),  # all were copied in the week after the last
        ("en_US", lambda monday: (monday + timedelta(6), ""), None),  # its last day, or its first
        (
            "en_US",
            lambda monday: (monday + timedelta(5), f"{monday + timedelta(6)} to {monday + timedelta(12)}"),
            "2021-W04",
        ),
    ],
)
def test_a_week_may_have_the_iso_number_of_its_sunday(open_gate, vault, monkeypatch, system, note, expected):
    monkeypatch.setenv("LC_ALL", system)
    for n in range(3):
        made_on(vault, f"2021-W0{n + 2}", *note(MONDAY + timedelta(weeks=n)))
    result = open_gate(periodic("weekly", "GGGG-[W]WW"), policy=APPROVE_ALL).append_to_note("weekly:2021-02-03", "a")
    assert result.unwrap().title == expected if expected else "begin on Monday" in result.hint


@pytest.mark.parametrize(("made", "listed"), [(0, 7), (-1, 5)])
def test_days_that_fit_two_ways_of_counting_settle_nothing(open_gate, vault, made, listed):
    for week in (50, 51, 52):
        monday = date.fromisocalendar(2020, week, 1)
        text = " ".join(f"[[{monday + timedelta(n)}]]" for n in range(listed))
        made_on(vault, f"2020-W{week}", monday + timedelta(made), text)
    gate = open_gate(periodic("weekly", ""), policy=APPROVE_ALL)
    assert gate.read_note("weekly:2020-12-23").unwrap().title == "2020-W52"
    assert "config locale" in gate.append_to_note("weekly:2020-12-31", "a").hint


def test_weekly_notes_that_an_agent_makes_late_change_no_count(open_gate, vault):
    for n in range(4):
        gate, day = open_gate(periodic("weekly", ""), policy=APPROVE_ALL), MONDAY + timedelta(weeks=n)
        assert gate.append_to_note(f"weekly:{day}", "a").unwrap().title == f"2021-W0{n + 3}"
        made_on(vault, f"2021-W0{n + 3}", day + timedelta(7))


def test_a_hidden_notes_days_tell_nothing(open_gate, vault):
    made_on(vault, "2021-W02", MONDAY, f"---\nai: false\n---\n{days(MONDAY)}")
    assert open_gate(periodic("weekly", "")).append_to_note("weekly:2021-02-03", "a").unwrap().title == "2021-W06"


def test_the_daily_notes_language_tells_how_weeks_are_counted(open_gate):
    files = periodic("weekly", "") | {".obsidian/daily-notes.json": '{"format": "YYMMDD dddd"}', "270111 Montag.md": ""}
    assert open_gate(files).append_to_note("weekly:2027-02-03", "a").unwrap().title == "2027-W05"


@pytest.mark.parametrize(
    ("language", "name"), [("de", "05 Mai"), ("zh", "05 五月"), ("en", "06 April"), (5, "06 April")]
)
def test_obsidians_own_language_counts(open_gate, vault, language, name):
    gate = open_gate(periodic("weekly", "") | {"T.md": "{{date+3M:MMMM}}"}, policy=APPROVE_ALL)
    saved = {"vaults": {"a": {"path": str(vault)}}, "language": language}
    write_files(app_settings(), {"obsidian/obsidian.json": json.dumps(saved)})
    note = gate.read_note(gate.append_to_note("weekly:2027-02-03", "a").unwrap().id).unwrap()
    assert f"{note.title} {note.body.split()[0]}" == f"2027-W{name}"


def test_a_renamed_folder_gets_no_second_note(open_gate):
    gate = open_gate(periodic("daily", "") | {"J/2026-03-16.md": "x"}, policy=APPROVE_ALL)
    gate.rename("folder", "J", "Journal").unwrap()
    assert "Journal/2026-03-16.md" in gate.append_to_note("daily:2026-03-16", "a").message


def test_a_hidden_note_raises_no_doubt(open_gate):
    files = {"J/a/2026-03-16.md": "x", "J/b/2026-03-16.md": "---\nai: false\n---\n"}
    assert open_gate(plugins(periodic_notes=SETS) | files).read_note("daily:2026-03-16").unwrap().body == "x"


def test_a_weekly_template_knows_its_days(open_gate):
    template = "{{date}} {{date-1w}} {{sunday:MM-DD}} {{date+1q:MMM}} "
    template += "<% tp.date.weekday('D', 0, tp.file.title, 'gggg-[W]ww') %>"
    gate = open_gate({**periodic("weekly", "", calendar=MONDAYS), "T.md": template}, policy=APPROVE_ALL)
    gate.append_to_note("weekly:2026-03-18", "a").unwrap()
    assert gate.read_note("2026-W12").unwrap().body == "2026-W12 2026-W11 03-22 Jun 16\na\n"


def test_templaters_plain_expressions_are_filled_and_its_code_is_left_out(open_gate):
    template = """<%* await tp.file.move("x") -%>
---
about: <% tp.file.title %>
near: [[<% tp.date.yesterday() %>]] | [[<%tp.date.tomorrow("YYYY")%>]]
mood: <% tp.system.prompt("Mood?") %>
---
<% tp.date.now("D MMM", "P-1M", "2026-03-31", "YYYY-MM-DD") %>, <% tp.file.folder() %><% tp.file.cursor(1) %>
<% moment("2026-03-16").subtract(1, 'days').format("dddd") %> <%_ tp.date.now("YYYY", 0, tp.file.title, "YYYY") %>
"""
    files = {**plugins(templater_obsidian={"templates_folder": "Forms"}), "Forms/T.md": template, "T.md": "other"}
    gate = open_gate(files)
    made = gate.create_note("[a], 'b'", folder="x/y", template="T", properties={"rating": 7}).unwrap()
    note, today = gate.read_note(made.id).unwrap(), date.today()
    near = f"[[{today - timedelta(1)}]] | [[{(today + timedelta(1)).year}]]"
    assert note.properties == {"about": "[a], 'b'", "near": near, "mood": None, "rating": 7}
    assert note.body.endswith("---\n28 Feb, y\nSunday\n") and "<%" not in note.body
    assert all(code in made.warning for code in ("tp.file.move", "tp.system.prompt", 'now("YYYY", 0'))


@pytest.mark.parametrize(
    ("template", "text", "left_out"),
    [
        ("a\n<%* if (x) { -%>\nOff\n<%* } else { -%>\nWork <% tp.file.title %>\n<%* } -%>\nz", "a\nz", "Off"),
        ("<%* xs.forEach(x => { %>1<%* if (x) { %>2<%* } %>3<%* }) %>a<%* for (;;) { %>4<%* } %>z", "az", "%>3"),
        ("<%* a = '{'; b.split(/{/) // {\n%>kept<%* c = `}` + \"}\" %>", "kept", "split"),
        ("<%* if (x) { y() } %>kept<%* if (x) { %> too", "kept too", "y()"),
        ('---\ntype: template\n---\n<%* tR = "" -%>\nnote', "note", None),
        ("<% day = moment(tp.file.title, 'YYYY-MM-DD').startOf('isoWeek').format('MM-DD') %>", "02-16", None),
        ("<% moment(tp.file.title).endOf('month').format('MM-DD HH:mm') %>", "02-28 23:59", None),
        ("<% moment('Call 2026-02-18 Wed', 'YYYY-MM-D').clone().isoWeekday(7).format('MM-DD') %>", "02-22", None),
        ("<% window.moment(tp.file.title).endOf('quarter').weekday(0).format('MM-DD') %>", "03-29", None),
        ("<% moment('2027-W01').format('MM-DD') %> <% tp.date.now('MM-DD', -1, '2027-03') %>", "01-04 02-28", None),
    ],
)
def test_text_that_templaters_code_would_choose_is_left_out(open_gate, template, text, left_out):
    gate = open_gate({"T.md": template}, policy=APPROVE_ALL)
    made = gate.create_note("2026-02-18", template="T").unwrap()
    assert gate.read_note(made.id).unwrap().body.strip() == text
    assert left_out in made.warning if left_out else not made.warning


def test_invalid_front_matter_is_never_written(open_gate):
    gate = open_gate({"T.md": "---\na: 1\n b: [\n---\n", "n.md": "---\na: 1\n---\n"})
    assert gate.create_note("x", template="T").code == "bad_argument"
    assert gate.create_note("x", "---\na: b: c\n---\n").code == "bad_argument"
    assert gate.edit_note("n.md", "1", "b: c").code == "bad_argument"
    assert gate.edit_note("T.md", "1", "2").ok


def test_the_owner_says_which_settings_folder_counts(open_gate, vault):
    open_gate({".obsidian/daily-notes.json": '{"folder": "Old"}', ".desk/daily-notes.json": '{"folder": "New"}'})
    write_files(vault, {".desk/app.json": "{}", ".obsidian/app.json": "{}"})
    assert "configFolder" in open_gate().overview().unwrap().warning
    run_cli("config", "configFolder", ".desk")
    assert open_gate().append_to_note("daily:2026-03-16", "a").unwrap().path == "New/2026-03-16.md"


@pytest.mark.parametrize(("mode", "text"), [("folder", "2026-03-16\na"), ("none", "a")])
def test_templaters_folder_template_stands_in_for_a_periodic_one(open_gate, mode, text):
    listed = [{"folder": "/", "template": "Any.md"}, {"folder": "J", "template": "Day.md"}]
    files = plugins(templater_obsidian={"trigger_on_file_creation_mode": mode, "folder_templates": listed})
    files |= {".obsidian/daily-notes.json": '{"folder": "J/Days"}', "Any.md": "any", "Day.md": "<% tp.file.title %>"}
    gate = open_gate(files, policy=APPROVE_ALL)
    gate.append_to_note("daily:2026-03-16", "a").unwrap()
    assert gate.read_note("daily:2026-03-16").unwrap().body.split() == text.split()


@pytest.mark.parametrize(
    ("saved", "folder", "body", "text"),
    [
        ({}, "People/Old", None, "# Ann"),
        ({}, "People", "own", "own"),
        ({}, "Other", None, ""),
        ({"folder_templates": [{"folder": "E\u0301te\u0301", "template": "T.md"}]}, "Été", None, "# Ann"),
        ({"trigger_on_file_creation": False}, "People", None, ""),
        ({"ignore_folders_on_creation": [{"folder": "People/Old"}]}, "People/Old", None, ""),
        ({"trigger_on_file_creation_mode": "regex"}, "Other", None, "# Ann"),
        ({"trigger_on_file_creation_mode": "regex"}, "People", None, ""),
    ],
)
def test_an_empty_new_note_gets_templaters_template_for_its_place(open_gate, vault, saved, folder, body, text):
    listed = {"folder_templates": [{"folder": "People", "template": "T.md"}]}
    listed["file_templates"] = [{"regex": "(", "template": "T.md"}, {"regex": "^Other/A", "template": "T.md"}]
    gate = open_gate(plugins(templater_obsidian=listed | saved) | {"T.md": "# <% tp.file.title %>"})
    assert (vault / gate.create_note("Ann", body, folder).unwrap().path).read_text().strip() == text


def test_a_setting_that_should_be_a_list_and_is_not_counts_as_empty(open_gate):
    files = plugins(periodic_notes={"calendarSets": 5}, templater_obsidian={"folder_templates": True})
    assert open_gate(files, policy=APPROVE_ALL).append_to_note("daily:2026-03-16", "a").unwrap().path == "2026-03-16.md"
