"""Where a work was published, from its running heads, its citation line and what the file says of itself."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from msgspec import structs

from notegate._formats.research.metadata import Metadata
from notegate._formats.research.pdf.layout import follows
from notegate._formats.research.pdf.meetings import LIST_END, named_in_full, named_in_short
from notegate._formats.research.pdf.prose import Paragraph
from notegate._formats.research.structure import letters

_YEAR = r"(?:19|20)\d\d"
_VOLUME = r"(?P<volume>\d{1,4}(?: ?[A-Da-d](?=[,:] ))?)(?: ?\((?P<number>[\d–-]{1,5})\))?"
_AGU_ARTICLE = r"e\d{4}[A-Z]{2}\d{6}"
_PAGES = rf"(?P<pages>{_AGU_ARTICLE}|[A-Za-z]{{0,4}}\d{{1,8}}(?: ?[–—−-] ?[A-Za-z]?\d{{1,6}})?)(?!\d|[./]\d)"
_LOCATORS = [
    re.compile(pattern)
    for pattern in (
        rf"(?<![\d:])(?!{_YEAR})(?P<volume>\d{{1,4}}):(?P<number>\d\d?(?:-\d\d?)?), (?=[A-Z]?\d+[–-][A-Z]?\d){_PAGES}",
        rf"\(?{_YEAR}\)?(?: [A-Z][a-z]{{2}}(?: \d\d?)?)?[,;.]? ?[A-F]?{_VOLUME} ?[:,] ?"
        rf"(?:(?:No\. )?\d+, pp\. |\d+ ?\((?=e))?{_PAGES}",
        rf"(?<!\d){_VOLUME} \({_YEAR}\),? {_PAGES}",
        r"\b(?:(?i:vol(?:ume|\.))|Vol|VOL|Jg\.|v\.(?= ?\d+, n)) ?(?P<volume>\d{1,4}(?:[A-D]\b)?|[CLXVI]{2,8}\b)"
        r"(?:(?:[,|•/ ]+(?i:(?:special )?issue|no?\.?|number|heft) ?| ?\((?=\d\d?\)))(?P<number>\d+)\)?)?"
        rf"(?:(?:.{{0,20}}?(?:Article(?: ID)?|pp?\.|[Pp]ages) "
        rf"|[,| ]+(?!{_YEAR})(?=\d+[–-]\d+\b(?![/-]|,? [A-Z][a-z]+ {_YEAR}))){_PAGES})?",  # not the days of a month
        rf"(?<![\d(:/-])(?<!\d\.)(?!{_YEAR}){_VOLUME} ?(?::|(?<=\)),? (?:{_YEAR}, )?(?:pp\. )?|(?<=\)),"
        rf"|,(?= \S+ [(\[]{_YEAR}| \d+[–-]\d+, | \d+, (?:[A-Z][a-z]+ \d\d?, )?{_YEAR}| {_AGU_ARTICLE}))"
        rf" ?(?!{_YEAR}(?![–\d-])){_PAGES}",
        rf"(?<![\d–—-]){_VOLUME} \({_YEAR}\)",  # not the last of some pages
        r"(?<= )(?P<volume>\d{1,3}) ?\((?P<number>\d\d?)\)$",
        r"(?P<volume>)(?:\b(?i:vol)\. ?[X?]|\bxxx \()",  # a proof has no number yet
    )
]
_WORD = r"(?:(?:[ld][’'])?[A-ZÀ-Þ][\w’'&-]*\.?:?|[a-z]{1,3}[A-Z]\w+|[a-z]{2,5}\.|npj)"
_LINK = r"(?:of|and|in|for|on|the|with|through|to|at|d[aeiou]|de[lrs]|l[ae]s?|e[nt]?|y|für|zur|und|open|&|-|–)"
_NAME = re.compile(
    rf"(?<![\w/.@-])(?:(?=[A-ZÀ-Þ]|[a-z]{{1,3}}[A-Z]|npj){_WORD}"
    rf"(?:(?: |, (?=and |AND ))(?:{_LINK} ){{0,2}}{_WORD}){{0,11}}"
    r"|(?:Revue|Revista|Rivista|Annales|Acta|Cahiers)(?: [\w’']+){1,6})$"
)
_NOISE = re.compile(
    r"(?:https?:|www\.)\S*|\S+\.(?:org|com)\b\S*|(?i:doi):? ?(?:10\.\S+)?|\b10\.\d{4,9}/\S+|[®™]"
    # Publishers' logos, which are often text. Some of these names in normal case begin a journal's.
    r"|\b(?:(?i:elsevier|routledge|taylor (?:&|and) francis(?: group)?|mdpi|hindawi|dovepress|de gruyter|cell ?press"
    r"|sciencedirect|(?:(?:bmc )?part of )?springer ?(?:nature|open|link)|nature (?:portfolio|research)|iop publishing"
    r"|wiley(?! inter)(?: online library)?|sage(?! open)(?: journals)?)"
    r"|Springer|frontiers(?! in)|OXFORD(?! [A-Z]{2}))\b"
    r"|(?:[Pp]age )?\b(?<!\. )\d+ ?(?:of|/) ?\d+|^.{0,60}\bet al\b\.?"
    r"|\b(?:Periodicals|Liss|Sons), (?:Inc|Ltd)\."  # the end of Wiley's name, right before the journal's
    r"|\bCite This:|^In:|^[A-Z]\d[\dA-Z–-]+ "  # a label before the name, or a supplement's pages
    r"|(?<= )[u兩](?= )"  # some fonts give these for a bar
    r"|\b(?i:applications? note|original (?:article|paper)|research (?:article|paper))\b"
    r"|\b\d\d?:\d\d:\d\d\b|(?:(?<=\d, \d{4}, )|(?<=-\d\d-\d\d ))\d\d:\d\d\b"  # the time of day
    r"|.*\b(?i:downloaded|accessed)\b.*"
)
_MONTH = re.compile(
    r"\b(?:(?:jan|febr)uary|march|april|may|june|july|august|(?:septem|octo|novem|decem)ber"
    r"|(?:jan|feb|mar|apr|ju[nl]|aug|sept?|oct|nov|dec|spring|summer|autumn|fall|winter)(?=\.? \d))\b",
    re.IGNORECASE,
)
_DATE_AT_END = re.compile(rf"(?:[\W\d]|{_MONTH.pattern}|\bvol(?:ume)?\b)+$", re.IGNORECASE)
_NOT_A_NAME = re.compile(
    r"(?i:^(?:page|vol|volume|no|fig|figure|table|chapter|section|received|accepted|published|copyright|issn|arxiv)\b"
    r"|^(?:\w+ )?(?:article|paper|access|report|issue|week|lecture|notes)$"
    r"|^(?:number|reports|letters|reviews?|communications|proceedings)$|^\w+:$"
    r"|\b(?:ltd|inc|press|publishing|manuscript|draft|preprint|submitted|latex class)\b)"
)
_PERIODICAL = re.compile(
    r"\b(?:journal|transactions|annals|letters|reviews?|reports|bulletin|frontiers|plos|bmc|acta|archives|advances"
    r"|communications|nature|proceedings|revista|revue|zeitschrift)\b",
    re.IGNORECASE,
)
_OWNER = re.compile(r"\b(?:univ|institut|society|association|academy|authors?\b|ISSN)", re.IGNORECASE)
_COPYRIGHT = re.compile(
    rf"(?:©|Copyright) ?{_YEAR},? [A-Za-z ]*(?:Society|Association|Institute|Academy)\b"
    r"(?: (?:of|for)(?: (?!Vol)[A-Za-z]++(?!\.))+)?"
)
_SPACED = re.compile(r"(?<!\S)(?:[A-Z](?: [A-Z]){2,}|\d(?: \d){2,})(?!\S)")
_IN_ADDRESS = re.compile(r"10\.\d+/([a-z]+)|(?<![@\w])([a-z]+)\.(?:org|com)")
_CITE = re.compile(
    r"(?:how to |please |to )?cite (?:this|as)|citation\b|ACM Reference Format|(?:pour )?citer cet|c[oó]mo citar",
    re.IGNORECASE,
)
# A note on an author's own copy. With any other word it may speak of another work, such as an earlier version.
_THIS_WORK = (
    r"This(?: (?:is|was|has|been|will|to|be|an?|the|of|that|one|identical|corresponds|author\S*|final|accepted"
    r"|originally|version|pre-?print|post-?print|manuscript|paper|article|work|copy|vignette)){1,14}?"
)
_APPEARS = re.compile(
    rf"(?:^[\W\d]{{0,3}}|(?<=\. ))(?:{_THIS_WORK} (?:published|included|appear(?:s|ed)?) in"
    rf"|(?:{_THIS_WORK} )?(?:(?:to appear|to be published|appear(?:s|ed|ing)|forthcoming) in"
    r"|presented at(?=[^,]{0,80}(?:\d\d|conference|workshop|symposium|meeting|congress))"  # not at a seminar
    r"|accepted (?:for (?:publication|presentation) (?:in|at|by)|at|to)|published as a \w+ paper at)"
    r"|published in(?=:| (?:the )?proc| (?:\w+ ){0,3}journal)|as appears in"
    r"|(?:journal|appears)(?=:)):? (?:(?-i:the) )?",
    re.IGNORECASE,
)
# What follows these words is about another work, or a place that has not taken this one.
_OTHER_WORK = re.compile(
    r"\b(?:(?:preliminary|earlier|previous|short(?:er)?|abridged|extended|expanded) versions?|submitted to|under review"
    r"|(?:comment(?:ary)? on|(?:reply|response|erratum|correction|addendum) to))\b.*",
    re.IGNORECASE,
)
_FIRST_NAME = re.compile(rf"{_WORD}(?: (?:{_LINK} ){{0,2}}{_WORD}){{0,11}}(?:{LIST_END})?(?: ?(?:[’']\d\d|{_YEAR})\b)?")
_SENTENCE_END = re.compile(rf"(?<=[a-z]{{5}})\. (?![A-Z][a-z]{{0,5}}\.)|\. (?=[A-Z][a-z]+ (?!{_LINK} )[a-z]+\b)")
_EDITORS = re.compile(r"\b(?:eds?\.|editors?\b)|\(eds?\)", re.IGNORECASE)
_UNDER_NAME = re.compile(rf"Vol|(?:[A-Z][a-z]+ )?{_YEAR}[;,] ?(?:\d|Vol)")
_YEAR_ALONE = re.compile(rf"(?<![\w–—/-])(?<!© ){_YEAR}(?![\w–—/-]|\.\d)")
_THESIS = re.compile(r"\b(?:thesis|dissertation)\b.{0,80}\b(?:submitted|presented|degree)\b", re.IGNORECASE | re.DOTALL)


def with_publication(work: Metadata, pages: list[list[Paragraph]], first: int, embedded: dict[str, str]) -> Metadata:
    """`first` is the title's page. `embedded` has the file's Subject, and its PRISM values by their names."""
    notes = list(_notes(pages[first]))
    statements = list(_statements(pages, first, embedded.get("Subject", ""), notes))
    # A bare name in a head could be a short title. A journal's is also in its DOI or its address.
    addresses = {"".join(found) for text, _ in statements for found in _IN_ADDRESS.findall(text.lower())}
    names: Counter[str] = Counter()
    places: dict[str, dict[str, str]] = {}
    years: dict[str, int] = {}
    on_front = {paragraph.text for paragraph in pages[first]}
    for (text, weight), times in Counter(statements).items():
        rest = _OTHER_WORK.sub("", _without_authors(_without_title(text, work.title), work))
        for name, place in _named(rest, work, is_on_front=text in on_front):
            is_stated = place or (weight > 1 and _PERIODICAL.search(name)) or weight > 2
            names[name] += times * weight * (3 if place else 1) if is_stated or letters(name) in addresses else 0
            in_brackets = re.findall(rf"\(({_YEAR})\)", text)  # a citation may have its year before the title
            if place and (dated := place.pop("year", None) or next(iter(in_brackets), None)):
                years.setdefault(name, int(dated))
            if len(place) > len(places.get(name, ())):
                places[name] = place
    venue = embedded.get("publicationName") or max(+names, key=names.__getitem__, default="")
    spellings = [name for name in names if _abbreviates(name, venue) or _abbreviates(venue, name)]
    fields = max((places.get(name, {}) for name in spellings), key=len, default={})
    fields = {key: embedded[key] for key in ("volume", "number") if embedded.get(key)} | fields
    venue = max([venue, *spellings], key=lambda name: (len(letters(name)), not name.isupper(), name[:1].isupper()))
    logo, _, words = venue.partition(" ")
    venue = words if logo == "".join(re.findall(r"\b[A-Z]", words)) else venue  # such as JSS, for its three words
    fields = {key: value for key, value in fields.items() if venue and value}
    kind, front = "article" if venue else "", " ".join(p.text for page in pages[: first + 1] for p in page)
    # A conference's template puts its name into the file of every preprint, so only a printed one counts.
    printed = (
        text for text, _ in statements if text != embedded.get("Subject") or letters(text)[-20:] in letters(front)
    )
    texts = (text for text in (*notes, *printed) if letters(text) not in letters(work.title))
    meeting, span = named_in_full(_OTHER_WORK.sub("", _without_title(text, work.title)) for text in texts)
    if meeting and "volume" not in fields:
        venue, kind, fields = meeting, "inproceedings", span
    elif not fields and len(front) < 1500 and _THESIS.search(front):
        venue, kind = "", "thesis"
    elif not venue and (venue := named_in_short(line.text for p in pages[first] for line in p.lines)):
        kind = "inproceedings"
    elif not venue and (venue := next(filter(None, (_name_at_start(note, work) for note in notes)), "")):
        kind = "inproceedings" if venue[-2:].isdigit() else "article"
    if "pages" in fields:
        fields["pages"] = re.sub(r" ?[–—−-] ?", "-", fields["pages"])
    # The volume's year counts, not that of an earlier copy online.
    year = next((years[name] for name in spellings if name in years and "volume" in fields), work.year)
    return structs.replace(work, venue=venue, entry_type=kind, year=year, fields=work.fields | fields)


def _statements(pages: list[list[Paragraph]], first: int, subject: str, notes: list[str]) -> Iterator[tuple[str, int]]:
    """Texts that may name the journal, each with how far it can be trusted."""
    if len(subject) < 200:
        yield subject, 3 if "10." in subject else 1
    lines = [line.text for page in pages[: first + 1] for paragraph in page for line in paragraph.lines]
    for line, following in pairwise(lines if any(line.startswith("Stable URL") for line in lines) else ()):
        if line.startswith("Source: ") or following.startswith("Published by: "):  # on JSTOR's cover sheet
            yield line.removeprefix("Source: "), 3
    yield from ((note, 1) for note in notes)
    front = [p for p in pages[first] if not p.lines[0].running]
    for at, paragraph in enumerate(front):
        if _CITE.match(paragraph.text):
            yield " ".join(p.text for p in front[at : at + 6])[:700], 2
        elif len(paragraph.text) < 200 and (at < 5 or at > len(front) - 5 or "10." in paragraph.text):
            is_placed = at and _UNDER_NAME.match(paragraph.text)
            yield f"{_name_above(front[:at])[-100:]} {paragraph.text}" if is_placed else paragraph.text, 1
    for page in pages[first : first + 3]:
        running = [p for p in page if p.lines[0].running]
        for at, paragraph in enumerate(running):
            wraps = at and (len(above := running[at - 1].text) > 90 or above.endswith((" on", " of", " for", " and")))
            yield (f"{running[at - 1].text} {paragraph.text}" if wraps else paragraph.text)[:500], 2


def _name_above(above: list[Paragraph]) -> str:
    """The last paragraph. In a narrow margin a journal's name takes several lines, each a paragraph of its own."""
    for start in range(len(above) - 1, max(len(above) - 5, -1), -1):
        lines = [line for paragraph in above[start:] for line in paragraph.lines]
        is_block = all(line.size == last.size and follows(line, last, 1.5) for last, line in pairwise(lines))
        if is_block and _PERIODICAL.search(above[start].text):
            return " ".join(paragraph.text for paragraph in above[start:])
    return above[-1].text


def _notes(page: list[Paragraph]) -> Iterator[str]:
    """What follows words such as "To appear in"."""
    for at, paragraph in enumerate(page):
        for found in _APPEARS.finditer(paragraph.text):
            note, last = paragraph.text[found.end() :], paragraph.lines[-1]
            for below in page[at + 1 : at + 3]:  # centred lines are paragraphs of their own
                if not note.endswith(".") and below.lines[0].size == last.size and follows(below.lines[0], last, 1.5):
                    note, last = f"{note} {below.text}".strip(), below.lines[-1]
            yield note[:300]


def _name_at_start(note: str, work: Metadata) -> str:
    sentence = _SENTENCE_END.split(_MONTH.sub("|", note))[0]
    found = _FIRST_NAME.match(sentence)
    if not found or _EDITORS.search(note):  # a book's editors may come before its title
        return ""
    # A name ends its clause, unlike "Europe in 1990" or "ICML 2020 Workshop".
    if re.match(r" (?!proc|conf)[^\W\d]", sentence[found.end() :]) and not _is_titled(found[0]):
        return ""
    name = found[0].rstrip(":") if found[0][0].isalpha() and not found[0].islower() else ""
    name = name if name.count(".") > 1 else name.removesuffix(".")
    return name if _is_journal(name, work) and (_is_titled(name) or not _OWNER.search(name)) else ""


def _without_authors(text: str, work: Metadata) -> str:
    """A head may begin with one or two family names, where more have "et al.". A middle name may be part of one."""
    names = ((author.given.rpartition(" ")[2], author.family) for author in work.authors[:3])
    families = " (?:and|&) ".join(f"(?:{re.escape(middle)} )?{re.escape(family)}" for middle, family in names)
    return re.sub(rf"^{families} (?=[A-Z])", "", text) if families else text


def _without_title(text: str, title: str) -> str:
    """A citation line has the journal right after the title."""
    before, found, after = text.lower().rpartition(title[-30:].lower()) if len(title) > 15 else ("", "", "")
    return text[len(text) - len(after) :].lstrip(".?, ") if found and before else text


def _named(text: str, work: Metadata, *, is_on_front: bool) -> Iterator[tuple[str, dict[str, str]]]:
    """Each name in the text that could be a journal's, with the volume and pages that go with it."""
    text, place = _NOISE.sub("|", _without_owner(_SPACED.sub(_closed_up, text))), {}
    locators = filter(None, (locator.search(text) for locator in _LOCATORS))
    for found in sorted(locators, key=lambda found: found.start("volume")):
        place = {key: value for key, value in found.groupdict().items() if value is not None}
        if name := _name_at_end(text[: found.start()][-150:], work, has_city=found[0].startswith("v.")):
            yield name, place | _year_beside(found)
            return
    parts = (part.strip(" .") for part in re.split(r"[|,•/]|\b\w?\d[\d–-]*\b", _MONTH.sub("|", text[:200])))
    names = [part for part in parts if _NAME.fullmatch(part) and _is_journal(part, work)]
    # A name after the volume is the journal's on the title's page. On later ones it may be a short title.
    for name in names:
        is_other = len(names) > 1 or _OWNER.search(name) or name.lower() in work.title.lower()
        yield name, place if is_on_front and not is_other else {}


def _year_beside(locator: re.Match[str]) -> dict[str, str]:
    """Among the volume and pages, or right before or after them."""
    start, end = locator.span()
    numbers = {locator.start(name) for name, value in locator.groupdict().items() if value}
    for found in _YEAR_ALONE.finditer(locator.string):
        gap = locator.string[found.end() : start] + locator.string[end : found.start()]
        if found.start() not in numbers and not re.search(r"[^\W\d]{2}|©", _MONTH.sub("", gap)) and len(gap) < 25:
            return {"year": found[0]}
    return {}


def _closed_up(spaced: re.Match[str]) -> str:
    """From "N A T U R E". Where the words of a longer name end is not known."""
    return spaced[0].replace(" ", "") if len(spaced[0]) < 18 else "|"


def _without_owner(text: str) -> str:
    """A name after "© 2019" is the publisher's, unless a journal holds its own copyright."""
    return _COPYRIGHT.sub(lambda found: found[0] if _PERIODICAL.search(found[0]) else "", text)


def _name_at_end(text: str, work: Metadata, *, has_city: bool) -> str:
    """Brazil's standard, which writes "v. 31", has the city after the name."""
    text = re.sub(r" \([^()\d]*,[^()\d]*\)", "", text)  # the publisher and its cities
    text = re.sub(r"(?i)(?<=nature reviews) \|", "", text)  # this bar is inside the name
    before = _DATE_AT_END.sub("", text)
    before += "." * text.startswith(".", len(before))
    if not (found := _NAME.search(before)) or not _is_journal(name := found[0], work):
        return ""
    # A comma may be part of the name, as in "Soil, Air and Water", or set off its city. A bar sets off its section.
    lead = before[: found.start()]
    if " " not in name and (listed := re.search(r"(?:^|(?<=\. ))(?:[A-Z][a-z]+, ){2}$", lead)):  # "Soil, Air, Water"
        name = listed[0] + name
    elif lead.endswith((", ", " | ")) and (first := _NAME.search(lead[:-2].rstrip())) and _is_journal(first[0], work):
        is_list = lead.endswith(", ") and re.search(" (?:and|&) ", name, re.IGNORECASE)
        if is_list and "." not in first[0] and not _PERIODICAL.search(name):
            name = before[first.start() :]
        elif (has_city or (" " in first[0] and _is_titled(first[0]))) and not _is_titled(name):
            name = first[0]
    # The name in full may stand right above its abbreviation.
    halves = ((name[: space.start()], name[space.end() :]) for space in re.finditer(" ", name))
    name = next((full for full, short in halves if "." in short and _abbreviates(short, full)), name)
    return name if name.count(".") > 1 else name.removesuffix(".")


def _is_titled(name: str) -> bool:
    """Whether a word such as "Journal", or an abbreviation, shows it to be a periodical's."""
    return bool(_PERIODICAL.search(name) or re.search(r"[a-z]{2}\. ", name))


def _is_journal(name: str, work: Metadata) -> bool:
    if len(name) < 3 or _NOT_A_NAME.search(name) or _MONTH.fullmatch(name):
        return False
    words = set(name.lower().replace(".", " ").split())
    return bool(_PERIODICAL.search(name)) or not any(author.family.lower() in words for author in work.authors)


def _abbreviates(short: str, full: str) -> bool:
    ours, theirs = (
        [word for word in re.findall(r"\w+", name.lower()) if not re.fullmatch(_LINK, word)] for name in (short, full)
    )
    return len(ours) == len(theirs) > 0 and all(map(str.startswith, theirs, ours))
