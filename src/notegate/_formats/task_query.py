"""The query language of the Tasks plugin: one instruction on each line."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache, cached_property, partial
from typing import Any

from lark import Lark, UnexpectedInput

from notegate._base.errors import Code, NotegateError, clip
from notegate._base.names import fold, leaf
from notegate._formats.bases import patterns
from notegate._formats.bases.context import Context, Row
from notegate._formats.bases.fields import property_of
from notegate._formats.bases.syntax import MAX_DEPTH, MAX_LENGTH
from notegate._formats.bases.values import Mismatch, items_of, sort_key, text_of
from notegate._formats.dataview import times
from notegate._formats.markdown.task_settings import BLOCK_ID, TaskSettings
from notegate._formats.markdown.tasks import DATE_SIGNS, valid_day
from notegate._formats.moment import COUNTS, DAYS, parse_moment
from notegate._formats.recurrence import as_in_plugin

Test = Callable[[Row], Any]
_BOOLEAN = r"""
?any: all ("OR" all)*
?all: either ("AND" either)*
?either: operand ("XOR" operand)*
?operand: "NOT" operand -> negation | _OPEN any _CLOSE | _OPEN FILTER _CLOSE -> filter
_OPEN: /\{0}/
_CLOSE: /\{1}/
FILTER: /(?!NOT\b)[^\{0}\s].*?(?=\s*\{1}[\{1}\s]*($|(AND|OR|XOR)\s*(NOT\s*)?\{0}))/
%ignore /\s+/
"""
_BRACKETS = {"(": ")", "[": "]", "{": "}", '"': '"'}
_DATES = {name: name for name in DATE_SIGNS if name != "completed"} | {"done": "completed", "starts": "start"}
_DATE = f"({'|'.join(_DATES)}|happens)"
_TEXT_FILTER = re.compile(r"(?i)(\S+) (includes?|do(?:es)? not include|(regex) (?:matches|does not match)) (.+)")
_URGENCY = {"highest": 9, "high": 6, "medium": 3.9, "none": 1.95, "low": 0, "lowest": -1.8}
_TYPES = ("IN_PROGRESS", "TODO", "ON_HOLD", "DONE", "CANCELLED", "NON_TASK")
_OFFSETS = {"last": -1, "this": 0, "next": 1}
_MONTH_FORMATS = ("D MMMM", "D MMM", "MMMM D", "MMM D", "MMMM", "MMM")
_PERIOD_FORMATS = {"YYYY": "year", "YYYY-MM": "month", "YYYY-[Q]Q": "quarter", "GGGG-[W]WW": "week"}
_SPAN = re.compile(rf"(\d{{1,4}}|an?|{'|'.join(COUNTS)}) (day|week|month|year)s?(?:( ago)| from now| later)?")
_WEEKDAY = re.compile(rf"(?:(last|this|next) )?({'|'.join(day[:3] for day in DAYS).lower()})(?:(?:s|nes|rs|ur)?day)?")
_TAG = re.compile(r'(?<!\S)#[^\s!@#$%^&*(),.?":{}|<>]+')  # the plugin's own idea of one, which takes #1 too
_OPENING_MARKUP = re.compile(r"^\[\[?(?:[^\]|]*\|)?([^\]]*)\]\]?|^(\*\*?|==|__?)([^*=_]+)\2")
_ODD_DAY = re.compile(r"\d{4}-(?:00|1[3-9]|[2-9]\d|\d\d-(?:00|29|[3-9]\d))")  # it may not exist
_INVALID = "(invalid)"  # in place of such a date; it sorts before the others
_PRESETS = {
    **{f"this_{field}": f"{field} includes {{{{query.file.{field}}}}}" for field in ("folder", "root")},
    "this_file": "path includes {{query.file.path}}",
    **{f"hide_{what}": "" for what in ("date_fields", "non_date_fields", "query_elements", "everything")},
}
_USAGE = "Write one on each line, such as: not done, due before next week, tags include #work, sort by due, limit 10."


@cache
def _boolean_parser(opening: str) -> Lark:
    return Lark(_BOOLEAN.format(opening, _BRACKETS[opening]), start="any", parser="lalr")


def _wrong(line: str, problem: str, hint: str = _USAGE, code: Code = "bad_argument") -> NotegateError:
    return NotegateError(code, f"In the Tasks query, `{clip(line, 200)}`: {problem}.", hint)


def _places(path: str) -> dict[str, str]:
    folder, name = path.rpartition("/")[0] + "/", leaf(path)
    bare = {"pathWithoutExtension": path.removesuffix(".md"), "filenameWithoutExtension": name.removesuffix(".md")}
    return {"path": path, "folder": folder, "root": folder.partition("/")[0] + "/", "filename": name, **bare}


def _days(text: str, now: datetime) -> tuple[datetime, datetime] | None:
    """The first and the last day of a date or period in English."""
    today, words = datetime(now.year, now.month, now.day), text.split()
    if len(words) == 2 and all(both := [times.iso_date(word) if len(word) == 10 else None for word in words]):
        return min(filter(None, both)), max(filter(None, both))
    if relative := re.fullmatch(r"(last|this|next) (week|month|quarter|year)(?:(?<=week)end)?", text):
        return times.period(today, relative[2], _OFFSETS[relative[1]])
    for pattern, unit in _PERIOD_FORMATS.items():
        if first := parse_moment(text, pattern):
            return times.period(first, unit)
    day = _day(re.sub(r"^in |(?<=\d)(?:st|nd|rd|th)\b|[,\[\]]", "", text), today)
    return (day, day) if day else None


def _day(text: str, today: datetime) -> datetime | None:
    """As the plugin's library, chrono 2.3, has it: a week begins on Sunday, and a bare name means the nearest."""
    if span := _SPAN.fullmatch(text):
        count = span[1] if span[1].isdigit() else COUNTS.index(span[1]) + 1 if span[1] in COUNTS else 1
        return times.shifted(today, times.Duration.parse(f"{count} {span[2]}"), -1 if span[3] else 1)
    if named := _WEEKDAY.fullmatch(text):
        ahead = [day[:3].lower() for day in DAYS].index(named[2]) - today.isoweekday() % 7
        return today + timedelta(ahead + 7 * _OFFSETS[named[1]] if named[1] else (ahead + 3) % 7 - 3)
    spellings = [text, *(f"{text} {today.year + offset}" for offset in (0, 1, -1))]
    formats = ["YYYY-MM-DD", "YYYY/M/D", "M/D/YYYY", *(f"{pattern} YYYY" for pattern in _MONTH_FORMATS)]
    days = (parse_moment(spelling, pattern) for spelling in spellings for pattern in formats)
    return times.named_date(text, today) or min(filter(None, days), key=lambda day: abs(day - today), default=None)


class TaskQuery:
    kind = "task"

    def __init__(self, context: Context, text: str, tasks: list[Row], settings: TaskSettings) -> None:
        self._context, self._tasks, self._settings = context, tasks, settings
        self._orders: dict[str, list[tuple[str, bool]]] = {"sort": [], "group": []}
        self._limits: dict[bool, int] = {}  # by whether it is of each group
        self._warnings: list[str] = []
        if context.this:
            text = f"{text_of(property_of(context.this, 'TQ_extra_instructions'))}\n{text}"
        lines = list(self._lines(text))
        if "ignore global query" not in map(str.lower, lines):
            lines[:0] = self._lines(settings.global_query)
        context.limits.allow_for(len(tasks))
        for test in [self._filter(line) for line in lines if not self._is_setting(line)]:
            context.limits.step(len(tasks))
            tasks = list(filter(test, tasks))
        usual = [(name, False) for name in ("status.type", "urgency", "due", "priority", "path")]
        tasks = self._sorted([(row, {}) for row in tasks], [*self._orders["sort"], *usual])[: self._limits.get(False)]
        self.rows = self._grouped(tasks)
        self.columns = ["path", "line", "status", "text", *(name for name, _ in self._orders["group"])]

    def _lines(self, text: str, depth: int = 0) -> Iterator[str]:
        """With presets and placeholders filled in."""
        self._context.limits.step(500)
        if len(text) > MAX_LENGTH or depth > 10:
            raise _wrong(text, "it is too long, or a preset uses itself", "Shorten it.", "too_large")
        for line in re.sub(r"[ \t]*\\\r?\n[ \t]*|\{\{!.*?\}\}", " ", text).splitlines():
            if (line := line.strip()) and not line.startswith("#"):
                filled = re.sub(r"(?i)^preset +(.+)", r"{{preset.\1}}", line)
                filled = re.sub(r"\{\{ *([^{}]*?) *\}\}", lambda found: self._placeholder(found[1]), filled)
                yield from [line] if filled == line else self._lines(filled, depth + 1)

    def _placeholder(self, name: str) -> str:
        known = {f"preset.{key}": text for key, text in (_PRESETS | self._settings.presets).items()}
        if this := self._context.this:
            known |= {f"query.file.{key}": text for key, text in _places(this.address).items()}
            if asked := re.fullmatch(r"query\.file\.property\((['\"])(.+)\1\)", name):
                known[name] = text_of(property_of(this, asked[2]))
        if name not in known:
            raise _wrong(name, "there is no such preset or placeholder", "For query.file, pass a note's id as `this`.")
        return known[name]

    def _is_setting(self, line: str) -> bool:
        """Whether the line is no filter. If so, it is taken note of."""
        line = " ".join(line.lower().split())
        if re.match(r"\w+ by function\b", line):
            raise _wrong(line, "JavaScript is never run", "Use the built-in instructions.", "unsupported")
        if order := re.fullmatch(r"(sort) by (tag)s?( reverse)? ?([1-9]\d{0,3})?", line):
            self._fields[name := f"tag {order[4] or 1}"] = partial(self._tag, int(order[4] or 1))
            self._orders["sort"].append((name, bool(order[3])))
        elif order := re.fullmatch(r"(sort|group) by (\S+)( reverse)?", line):
            if order[2] not in self._fields:
                raise _wrong(line, "that field is not supported", f"There are: {', '.join(self._fields)}.")
            self._orders[order[1]].append((order[2], bool(order[3])))
        elif limit := re.fullmatch(r"limit( groups)?(?: to)? (\d{1,9})(?: tasks?)?", line):
            self._limits[bool(limit[1])] = int(limit[2])
        return bool(
            order or limit or re.fullmatch(r"(hide|show) .+|(short|full)( mode)?|explain|ignore global query", line)
        )

    @cached_property
    def _fields(self) -> dict[str, Test]:
        settings = self._settings
        return {
            **{name: partial(self._date, field) for name, field in _DATES.items()},
            **{n: (lambda r, n=n: _places(r.file.address)[n]) for n in ("path", "folder", "root", "filename")},
            **dict.fromkeys(("tag", "tags"), self._tags),
            "happens": lambda r: min(filter(None, (r.item.start, r.item.scheduled, r.item.due)), default=None),
            "description": self._description,
            "heading": lambda r: r.item.section,
            "backlink": lambda r: " > ".join(filter(None, (r.file.title, r.item.section))),
            "status": lambda r: "Done" if r.item.done else "Todo",
            "status.type": lambda r: r.item.status_type,
            "status.name": lambda r: settings.status(r.item.status).name,
            "priority": lambda r: r.item.priority if r.item.priority in _URGENCY else "none",
            "urgency": self._urgency,
            "recurrence": lambda r: as_in_plugin(r.item.recurrence or ""),
            "recurring": lambda r: "Recurring" if as_in_plugin(r.item.recurrence or "") else "Not Recurring",
            "id": lambda r: r.item.id,
        }

    def _date(self, name: str, row: Row) -> str | None:
        if (day := getattr(row.item, name)) or not _ODD_DAY.search(row.item.text):
            return day or None
        fields = self._settings.fields(row.item.text)
        return _INVALID if any(one.name == name and not valid_day(one.value) for one in fields) else None

    def _tags(self, row: Row) -> list[str]:
        return [tag for tag in _TAG.findall(row.item.text) if tag != self._settings.global_filter]

    def _tag(self, number: int, row: Row) -> str | None:
        return next(iter(self._tags(row)[number - 1 :]), None)

    def _description(self, row: Row) -> str:
        text = BLOCK_ID.sub("", row.item.text)
        for field in reversed(self._settings.fields(text)):
            text = text[: field.start].rstrip() + text[field.end :]
        return text.replace(self._settings.global_filter, "", 1).strip()

    def _urgency(self, row: Row) -> float:
        task, today = row.item, self._context.now.date()
        score = _URGENCY.get(task.priority, _URGENCY["none"])
        if task.due:
            score += 12 * (0.2 + 0.8 * (max(-14, min((today - date.fromisoformat(task.due)).days, 7)) + 14) / 21)
        score += 5 if task.scheduled and task.scheduled <= today.isoformat() else 0
        return round(score - 3 if task.start and task.start > today.isoformat() else score, 2)

    def _filter(self, line: str) -> Test:
        if opening := re.match(r'(?:NOT\s*)*([(\[{"])', line):
            try:
                return self._boolean(_boolean_parser(opening[1]).parse(line), 0)
            except UnexpectedInput:
                raise _wrong(line, "it is not understood", "Write (a) OR (b), with AND, OR, XOR or NOT.") from None
        self._is_setting(line)
        lower, fields = " ".join(line.lower().split()), self._fields
        if (found := _TEXT_FILTER.fullmatch(line)) and (field := fields.get(found[1].lower())):
            is_wanted, part = "not" not in found[2].lower(), fold(found[4])
            holds = self._matches(line, found[4]) if found[3] else lambda text: part in fold(text)
            return lambda row: any(map(holds, items_of(_or_blank(field(row))))) == is_wanted
        if (found := re.fullmatch(r"(\w+) date is invalid", lower)) and (dated := _DATES.get(found[1])):
            return lambda row: self._date(dated, row) == _INVALID
        if found := re.fullmatch(r"(has |no |is not |is |not |exclude |)(.+?)(?: date)?", lower):
            tests: dict[tuple[str, ...], dict[str, Test]] = {
                ("", "not "): {"done": lambda row: row.item.done},
                ("has ", "no "): fields | {"depends on": lambda row: row.item.depends_on},
                ("is ", "is not "): {
                    "recurring": fields["recurrence"],
                    "blocked": lambda row: not row.item.done and self._open_ids[0] & _awaited(row),
                    "blocking": lambda row: not row.item.done and row.item.id in self._open_ids[1],
                },
                ("only ", "exclude "): {"sub-items": lambda row: row.item.is_indented},
            }
            for words, known in tests.items():
                if found[1] in words and (test := known.get(found[2])):
                    return test if found[1] == words[0] else lambda row: not test(row)
        if (found := re.fullmatch(r"status\.type is( not)? (\w+)", lower)) and (kind := found[2].upper()) in _TYPES:
            is_negated = bool(found[1])
            return lambda row: (row.item.status_type == kind) != is_negated
        if found := re.fullmatch(rf"priority(?: is)?(?: (above|below|not))? ({'|'.join(_URGENCY)})", lower):
            compare = {"above": operator.gt, "below": operator.lt, "not": operator.ne}.get(found[1], operator.eq)
            level = _URGENCY[found[2]]
            return lambda row: compare(_URGENCY[fields["priority"](row)], level)
        if found := re.fullmatch(
            rf"{_DATE} (?:((?:on|in) or )?(before|after) |on |in (?=this|next|last|\d{{4}}))?(.+)", lower
        ):
            return self._dated(line, *found.groups())
        raise _wrong(line, "this instruction is not supported")

    @cached_property
    def _open_ids(self) -> tuple[set[str], set[str]]:
        """Those of the open tasks, and those that open tasks wait for."""
        rows = [row for row in self._tasks if not row.item.done]
        return {row.item.id for row in rows}, {one for row in rows for one in _awaited(row)}

    def _boolean(self, node: Any, depth: int) -> Test:
        if depth > MAX_DEPTH:
            raise _wrong("(", f"it is nested over {MAX_DEPTH} deep", "Flatten it.", "too_large")
        if node.data == "filter":
            return self._filter(str(node.children[0]))
        parts, step = [self._boolean(child, depth + 1) for child in node.children], self._context.limits.step
        count = len(parts)
        wanted = {"negation": [0], "all": [count], "any": range(1, count + 1), "either": range(1, count + 1, 2)}

        def holds(row: Row) -> bool:
            step(count)
            return sum(bool(part(row)) for part in parts) in wanted[node.data]

        return holds

    def _matches(self, line: str, written: str) -> Callable[[str], bool]:
        if not re.fullmatch(r"/.+/[a-z]*", written):
            raise _wrong(line, "the regular expression is wrong", "Write it between slashes, as in /plan/i.")
        try:
            pattern = patterns.compile_regex(written)
        except Mismatch as error:
            raise _wrong(line, error.problem, error.hint) from None
        return lambda text: any(patterns.matches(self._context.limits, pattern, text))

    def _dated(self, line: str, name: str, or_on: str | None, side: str | None, text: str) -> Test:
        days = None
        with suppress(ValueError, OverflowError):
            days = _days(text, self._context.now)
        if not days:
            raise _wrong(line, "the date is not understood", "Write 2026-03-16, today, in 3 days or next week.")
        if text.endswith("weekend"):
            self._warnings = ["As in the Tasks plugin, a weekend means its whole week. Write two dates instead."]
        first, last = (day.date().isoformat() for day in days)

        def holds(day: str | None) -> bool:
            if day is None or day == _INVALID:
                return name == "starts" and day is None
            place = "before" if day < first else "after" if day > last else None
            return place == side or (place is None and bool(or_on))

        if name == "happens":
            return lambda row: any(map(holds, (row.item.start, row.item.scheduled, row.item.due)))
        return lambda row: holds(self._date(_DATES[name], row))

    def _sorted(self, rows: list[Any], orders: list[tuple[str, bool]]) -> list[Any]:
        """Each row comes with the values of its groups."""
        for name, is_reversed in reversed(orders):
            self._context.limits.step(len(rows))
            values = [groups[name] if name in groups else self._fields[name](row) for row, groups in rows]
            is_group = bool(rows) and name in rows[0][1]
            keys = {value: _sort_key(name, value, is_group=is_group) for value in set(values)}
            order = sorted(range(len(rows)), key=[keys[value] for value in values].__getitem__, reverse=is_reversed)
            rows = [rows[n] for n in order]
        return rows

    def _grouped(self, rows: list[Any]) -> list[Any]:
        """A task with several tags is in the group of each."""
        if not (orders := self._orders["group"]):
            return rows
        for name in dict(orders):
            field = self._fields[name]
            rows = [(row, groups | {name: one}) for row, groups in rows for one in items_of(field(row)) or [None]]
        kept, counts = [], Counter[Any]()
        for row, groups in self._sorted(rows, orders):
            counts[key := tuple(groups.values())] += 1
            if counts[key] <= self._limits.get(True, len(rows)):
                kept.append((row, groups))
        return kept

    def key(self, index: int) -> str:
        return str(self.rows[index][0].key())

    def cells(self, index: int) -> list[Any]:
        row, groups = self.rows[index]
        return [row.file.address, row.item.line, row.item.status, row.item.text, *map(groups.get, self.columns[4:])]

    def texts(self, index: int) -> list[str]:
        return list(map(text_of, self.cells(index)))

    def review(self) -> list[str]:
        return self._warnings


def _or_blank(value: Any) -> Any:
    return value if isinstance(value, list) else text_of(value)


def _sort_key(name: str, value: Any, *, is_group: bool) -> Any:
    ranks = {"status.type": _TYPES, "priority": tuple(_URGENCY), "status": ("Todo", "Done")}
    if name in ranks and not (is_group and name == "status"):  # those groups go by their names
        return ranks[name].index(value) if value in ranks[name] else len(ranks[name])
    if name == "urgency":
        return (value < 0, -abs(value)) if is_group else -value  # groups go by their names, so -3 is before -1
    if name in _DATES or name == "happens":
        return not value, value
    if name == "recurring" and not is_group:
        return value != "Recurring"
    if name == "description":
        value = _OPENING_MARKUP.sub(r"\1\3", value)
    return not value and name.startswith("tag "), sort_key(value or "")  # any other missing text comes first


def _awaited(row: Row) -> set[str]:
    return set((row.item.depends_on or "").replace(",", " ").split())
