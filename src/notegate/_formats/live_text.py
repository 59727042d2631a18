"""What a file of a vault would make Obsidian or a plugin run, or load without a click.

Markdown is turned into HTML first, so that every spelling of an image or a fence comes out the same. Where Obsidian
may read a text in another way than our parser does, both readings count. All of it takes linear time.
"""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from html import unescape
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

import pyromark

from notegate._formats.markdown import frontmatter
from notegate._formats.markdown.inline_fields import fields_in, unquoted
from notegate._formats.markdown.layout import OPTIONS
from notegate._formats.markdown.page import Page
from notegate._formats.markdown.splicing import splice

_UNKNOWN = ""  # the host of an address that is put together only when the note is shown
_MOST_NESTED = 6
_MOST_HOSTS = 10  # that are named for one expression

_SCRIPT_BLOCKS = r"dataviewjs|datacore[jt]sx?|js-engine(?:-debug)?|meta-bind-js-view"
# Other plugins name theirs in such ways. `js`, `jsx` and `nodejs` are only highlighted.
_LIKE_A_SCRIPT_BLOCK = r"(?:run|exec|eval|jsx)-.*|.+-(?:jsx?|run|exec|eval)|(?:custom|run)js|chartsview|code-button"
_MARKDOWN_BLOCKS = re.compile(r"ad-.*|col|col-md|columns|tabs|meta-bind-embed")  # plugins show their text as a note
_IMAGE_PROPERTY = re.compile(
    r"(?i:image|img|banner|thumb|poster|avatar|photo|picture|portrait|background|artwork|screenshot|favicon)"
    r"|(?<![a-zA-Z])(?i:hero\b|wallpaper|backdrop|foto|bild\b|portada)"
    r"|(?<![a-zA-Z])(?i:cover(?!age)|icon|logo|pic\b)|Cover(?!age)|Icon|Logo"  # but not `discovery`
)
_IMAGE_FILE = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|avif|svg|bmp)(?:[?#]|\Z)")
# A value that stops inside an image or a tag. A query can join it with the rest, and with private words.
_PIECE = re.compile(
    r"(?i)(?:\A|\])\(\s*+[^\s()]*+\Z|\A\]?\((?:https?:|//)\S*+\Z|!\[[^\[\]]*+\]?\Z|\A<\Z"
    r"|<(?:img?|iframe|video|audio|source|embed|object|link|script|style)\b[^<>]*+\Z"
)
_OPEN_TAG = re.compile(r"(?i)<(?:[a-z][^<>]*+)?\Z")
_MAY_BE_LIVE = re.compile(r"[<!`~&\t]|    ")
_NOT_MARKDOWN = re.compile(r"\[\[[^\[\]\n]*+\]\]|%%[^%\n]*+%%")  # in Obsidian, a backtick in these opens no code
_FIELD_OR_TASK = re.compile(r"(?:::|\[.\] )(.*)")
_DYNAMIC_TAG = re.compile(r"<%[-_]?\s*+[*~]?\+")
_TASKS_SCRIPT = re.compile(r"by\s++function|\{\{(?![\w. ]*+\}\})", re.I)  # a placeholder can be an expression
_DATAVIEW_TOKEN = re.compile(r'\[\[[^\[\]]*+\]\]|//.*|"((?:[^"\\]|\\[\s\S])*+)"?')
_JOINS_TEXT = re.compile(r'\+(?!\s*+(?:\d|dur\(|"[^\["]))')  # not a sum, nor with a text that opens no link
_RESHAPES_TEXT = re.compile(r"(?i)(?:replace|substring|split|join|sum|reduce|truncate|pad\w{4,5}|format)\s*+\(")
_NAMES_A_RESULT = re.compile(r"(?i)\b(?:flatten|group)\b|=>")
_LINK_AFTER_FIELD = re.compile(r'[^"\s]\s*+\+\s*+(?:"\[|elink\b)')  # the field may end in `!`
_HANDLER = re.compile(r"on(?!line$|going$)[a-z]{3,}")  # not `only` or `once`
_BASES_BUILDER = re.compile(r"\b(?:image|html)\s*+\(", re.I)

_TAG = re.compile(r"""<(/?[a-z][^\s/>]*+)((?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+)>?""", re.I | re.ASCII)
# Most tags run and load nothing. Passing over them inside the pattern is many times faster than in a loop.
_PLAIN_TAG = re.compile(
    r"<(?!/?(?:[^\s/<>]*:)?(?:code|script))(?:/?[a-z][^=<>]*+>"  # without a value
    r'|(?:a href="[^"<]*+"|[a-z][a-z0-9]*+)(?: title="[^"<]*+"| class="[\w -]*+")*+>)',
    re.I | re.ASCII,
)
_TEXT_AND_TAG = re.compile(rf"((?:[^<]++|{_PLAIN_TAG.pattern}|<(?!/?[a-z]))*+)({_TAG.pattern})?", re.I | re.ASCII)
_VALUE = r"""\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+))"""
_ATTRIBUTE = re.compile(rf"([^\s/=]++)(?:{_VALUE})?", re.ASCII)
_LOADING = "src|srcset|imagesrcset|poster|background|data|href|style|content|to|from|values|base"
_LOADING_ANYWHERE = re.compile(rf"\b(?:{_LOADING})(?={_VALUE.replace('>]', '>=]')})", re.I | re.ASCII)
_SCRIPT_END = re.compile(r"</(?:\w++:)?script[\s/>]", re.I | re.ASCII)
_STYLE = re.compile(r"<(?:\w++:)?style\b(.*?)(?:</style|\Z)", re.I | re.S)
_CSS_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,6})\s?|(.))", re.I | re.S)
# What CommonMark leaves as text and Obsidian may still show, such as an address with a space.
_LOOSE_IMAGE = re.compile(r"!\[(?:\[|(?:[^\[\]]|\[[^\[\]]*+\])*+\]\(\s*+(?:&lt;|<)?)([^()\[\]\n]*+)")
_MAY_OPEN_IMAGE = re.compile(r"![\[<]")
# A browser takes a backslash for a slash, and needs neither after `https:`.
_START = r"(?:(?:https?|ftp|wss?):[/\\]*+|file:[/\\]{2}(?:[/\\]{2})?|[/\\]{2,9})"
_HOST = re.compile(_START + r"([^/\\?#]++)", re.I)
_ADDRESS_START = re.compile(rf"(?<![\w:/\\.%+-]){_START}", re.I)
_CONTROLS = dict.fromkeys(range(32))

BlockUse = Literal["runs", "shows"]


class Live(NamedTuple):
    kind: Literal["script", "remote", "property"]  # the last is an address that loads only if the vault shows it
    detail: str  # the language, the host, or the property's name
    text: str  # the whole code or address, so that any change to it shows


class Keywords(NamedTuple):
    """Dataview's settings can rename these. The usual ones count as well."""

    block: str = "dataviewjs"
    inline_script: str = "$="
    inline_query: str = "="
    use_of: Callable[[str], BlockUse | None] = lambda language: None  # by a plugin that is not known here


def live_parts(path: str, data: bytes, keywords: Keywords) -> Counter[Live]:
    """The extension says how the bytes are read."""
    scanner, extension = _Scanner(keywords), posixpath.splitext(path)[1].lower()
    readers: dict[str, Callable[[str], Iterator[Live]]]
    readers = {".md": scanner.note, ".canvas": scanner.canvas, ".base": _base, ".css": _css}
    readers |= dict.fromkeys((".svg", ".html", ".htm", ".xhtml", ".xml"), scanner.html)
    readers |= dict.fromkeys((".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx"), _program)
    if extension not in readers:
        return Counter()
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", errors="replace")
    return Counter(readers[extension](re.sub(r"\r\n?", "\n", text).replace("\0", "")))


def as_loaded(part: Live) -> Live:
    return _address(part.text)[0] if part.kind == "property" else part


def words_shown_as_images(path: str, data: bytes, keywords: Keywords) -> set[str]:
    """The words of those queries, scripts and views that can show a property as an image."""
    parts = live_parts(path, data, keywords)
    texts = [part.text for part in parts if part.kind == "remote" and part.detail == _UNKNOWN and part.text != "image"]
    texts = [text if _BASES_BUILDER.search(text) or text.startswith("{") else _worked_on(text) for text in texts]
    texts += [part.text for part in parts if part.kind == "script" and re.search(r"!\[|img", part.text)]
    if Live("remote", _UNKNOWN, "image") in parts:
        texts += re.findall(r"\bimage:(.*)", data.decode(errors="replace"))
    return set(re.findall(r"\w+", " ".join(texts).lower()))


def _worked_on(query: str) -> str:
    """The fields that a Dataview query joins or gives to a function, without those that it only lists or filters by."""
    code = re.sub(r'\["([^"]*+)"\]', r".\1", query)
    code = _DATAVIEW_TOKEN.sub('""', code)
    if not _NAMES_A_RESULT.search(code):
        shown = re.split(r"(?i)\s(?:from|where|sort)\s++(?![+,)])", code)[0]
        code = " ".join(column for column in _columns(shown) if "+" in column or "(" in column)
    return re.sub(r"(?i)\b(?:\w++\(|file\.\w++|as\s++\w++)", " ", code)


def image_settings(settings: Any) -> set[str]:
    """The words that a plugin's settings have under a name such as `bannerField`."""
    return {word for _, value, is_image in _strings(settings) if is_image for word in re.findall(r"\w+", value.lower())}


def without_scripts(text: str) -> str:
    """Markdown whose code is shown and not run."""
    blocks = f"{_SCRIPT_BLOCKS}|tasks" if _TASKS_SCRIPT.search(text) else _SCRIPT_BLOCKS
    text = re.sub(rf"(```|~~~)[ \t]*+(?:{blocks})", r"\1js", text, flags=re.I)
    return re.sub(r"(`\s*+\$)=", r"\1 =", text).replace("<%", "< %")


class _Scanner(NamedTuple):
    keywords: Keywords
    depth: int = 0  # of Markdown inside a code block
    has_pieces: bool = False  # whether a field of the note holds a piece of an image

    def note(self, text: str) -> Iterator[Live]:
        """What is outside comments is given twice, so that taking it out of a comment adds to the count."""
        data = text.encode(errors="replace")
        found = self._readings(data)
        comments = Page(data).comments
        uncommented = self._readings(splice(data, [(*span, b"") for span in comments])) if comments else found
        return (found + uncommented).elements()

    def _readings(self, data: bytes) -> Counter[Live]:
        text, body = data.decode(), data[frontmatter.body_start(data) :].decode()
        inline = (field for line in body.split("\n") for field in fields_in(line)) if "::" in body else ()
        fields = [*_properties(data), *_strings([{field.name: unquoted(field.value)} for field in inline])]
        scanner = self._replace(has_pieces=_may_spell_an_image([value for _, value, _ in fields]))
        usual = Counter(scanner._markdown(body, OPTIONS)) + Counter(self._values(fields))
        plain = _NOT_MARKDOWN.sub(lambda match: match[0].replace("`", "'"), text)
        other = Counter(self._markdown(plain, pyromark.Options.ENABLE_FOOTNOTES))
        # Dataview and Tasks show a field's value or a task by itself, without the code marks around its line.
        alone = Counter(part for line in _FIELD_OR_TASK.findall(body) for part in self._markdown(line.strip(), OPTIONS))
        # Templater reads the file itself, and its dynamic tags also from the text as it is shown.
        shown = unescape(re.sub(r"\\(?=[<%>*+~_-])", "", text))
        dynamic = Counter(tag for tag in _templater(shown) if _DYNAMIC_TAG.search(tag.text))
        return usual | other | alone | Counter(_templater(text)) | dynamic

    def _markdown(self, text: str, options: pyromark.Options) -> Iterator[Live]:
        if _MAY_BE_LIVE.search(text):
            # Once rendered, an escaped image would look like one that only Obsidian shows.
            yield from self.html(pyromark.html(text.replace("!\\[", "!\ufdd0"), options=options))

    def _values(self, fields: list[tuple[str, str, bool]]) -> Iterator[Live]:
        """Dataview shows a value as Markdown. Cards and banners load one that names an image."""
        for name, value, is_image in fields:
            yield from self._markdown(value.encode(errors="replace").decode(), OPTIONS)
            if is_image:
                yield from _address(value) or _addresses_in(value)
            elif _PIECE.search(value):
                yield from _expression(value)
            else:
                for part in _address(value):
                    yield part if _IMAGE_FILE.search(value) else Live("property", name, part.text)
            if name.startswith("tq_"):  # Tasks adds these to each query of the note
                yield from _tasks(value)
            if name == "excalidraw-onload-script":
                yield Live("script", "excalidraw", value)

    def canvas(self, text: str) -> Iterator[Live]:
        try:
            canvas = json.loads(text.strip() or "{}")
            strings = list(_strings(canvas))
        except (ValueError, RecursionError):
            strings = []
            yield Live("remote", _UNKNOWN, text)
        for name, value, _ in strings:
            if name == "text":
                yield from self.note(value.replace("\r", "\n"))
            elif name in ("url", "file", "background"):
                # A link card may name a site without `https://`.
                yield from 2 * (_address(value) or (_address("//" + value) if name == "url" else []))

    def html(self, html: str) -> Iterator[Live]:
        opened: list[tuple[str, int]] = []  # the classes of each open `<code>`, and where its text starts
        prose, is_tangled, script_end = [], False, 0
        for match in _TEXT_AND_TAG.finditer(html):
            text, tag, name, rest = match.groups()
            prose.append("" if opened else text)
            if not tag:
                break
            name, (tag_start, position) = name.lower().rpartition(":")[2], match.span(2)
            attributes = [(key.lower(), unescape("".join(value))) for key, *value in _ATTRIBUTE.findall(rest)]
            yield from _element(name, attributes)
            is_tangled = is_tangled or "<" in rest
            if name == "script" and position > script_end:
                closing = _SCRIPT_END.search(html, position)
                script_end = closing.start() if closing else len(html)
                yield Live("script", "html", html[tag_start:script_end])
            elif name == "code" and len(opened) == _MOST_NESTED:
                yield Live("script", "html", html)
                return
            elif name == "code":
                opened.append((" ".join(value for key, value in attributes if key == "class"), position))
            elif name == "/code" and opened:
                classes, start = opened.pop()
                yield from self._code(classes, html[start:tag_start])
        for classes, start in opened:
            yield from self._code(classes, html[start:])
        for style in _STYLE.findall(html):
            yield from _css(unescape(style))
        prose = [_PLAIN_TAG.sub("", text) for text in prose] if _MAY_OPEN_IMAGE.search(html) else []
        for address in _LOOSE_IMAGE.findall("".join(prose)):
            yield from _address(unescape(address))
        if is_tangled:  # a browser may see tags where we saw the value of an attribute
            yield from _loaded_anywhere(html)

    def _code(self, classes: str, html: str) -> Iterator[Live]:
        code, keywords = unescape(_TAG.sub("", html)).strip(), self.keywords
        languages = re.findall(r"language-([^\s{:,]*)", classes.lower())
        for language in languages[:1]:
            is_script = re.fullmatch(f"{_SCRIPT_BLOCKS}|{_LIKE_A_SCRIPT_BLOCK}", language)
            if is_script or language == keywords.block.lower() or languages[1:] or "language-jsx:" in classes:
                yield Live("script", language, code)
            elif language == "dataview":
                yield from _dataview(code, self.has_pieces)
            elif language in _QUERY_BLOCKS:
                yield from _QUERY_BLOCKS[language](code)
            elif self.depth == _MOST_NESTED:
                yield Live("script", language, code)
            elif language == "mermaid":
                yield from self._replace(depth=_MOST_NESTED).html(re.sub(r"\bimg\s*+:", "<img src=", code))
            elif _MARKDOWN_BLOCKS.fullmatch(language):
                yield from self._replace(depth=self.depth + 1)._markdown(code, OPTIONS)
            elif use := keywords.use_of(language):
                yield from [Live("script", language, code)] if use == "runs" else _addresses_in(code)
        # Dataview looks for these in code blocks too.
        if any(code.startswith(prefix) and code != prefix for prefix in ("$=", keywords.inline_script)):
            yield Live("script", "dataviewjs", code)
        elif any(_begins_query(code, prefix) for prefix in ("=", keywords.inline_query)):
            yield from _dataview(code, self.has_pieces)


def _may_spell_an_image(values: list[str]) -> bool:
    """Once they are joined, although each may look harmless, as `Wow!` and a link do."""
    has_link = any(value.startswith("[") and not value.endswith("]]") for value in values)
    return any(_PIECE.search(value) or _OPEN_TAG.search(value) or (has_link and value[-1:] == "!") for value in values)


def _begins_query(code: str, prefix: str) -> bool:
    """No expression begins with a second sign, as `=== Results ===` does."""
    return code.startswith(prefix) and not code.startswith(("=", ">"), len(prefix))


def _properties(data: bytes) -> Iterator[tuple[str, str, bool]]:
    try:
        return _strings(frontmatter.parse(data))
    except frontmatter.InvalidFrontMatter:  # Obsidian may still make sense of it
        lines = data[: frontmatter.body_start(data)].decode().splitlines()
        return _strings([{name: value.strip(" \"'")} for name, _, value in (line.partition(":") for line in lines)])


def _strings(value: Any, name: str = "", is_image: bool = False) -> Iterator[tuple[str, str, bool]]:
    """Each text in some JSON, with its key, and whether a key above it names an image."""
    if isinstance(value, str):
        yield name, value, is_image
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name, is_image)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, key.lower(), is_image or _names_an_image(key))


def _names_an_image(key: str) -> bool:
    return bool(_IMAGE_PROPERTY.search(key)) and not re.search(r"(?i)(?:credit|attribution|licen[cs]e)s?$", key)


def _program(text: str) -> Iterator[Live]:
    yield Live("script", "javascript", text)


def _templater(text: str) -> Iterator[Live]:
    end = 0
    while (start := text.find("<%", end)) >= 0 and (end := text.find("%>", start + 2)) >= 0:
        yield Live("script", "templater", text[start : end + 2])


def _tasks(query: str) -> Iterator[Live]:
    lines = re.sub(r"\\[ \t]*+\n", " ", query).split("\n")  # a backslash continues the line
    return (Live("script", "tasks", line.strip()) for line in lines if _TASKS_SCRIPT.search(line))


def _dataview(query: str, has_pieces: bool) -> Iterator[Live]:
    """Its results are shown as Markdown, so its strings and fields can be joined into an image, a tag or more code."""
    strings = "".join(literals := _DATAVIEW_TOKEN.findall(query))
    if ("$" in strings and ("`" in strings or "<" in strings)) or re.search(_SCRIPT_BLOCKS, strings, re.I):
        yield Live("script", "dataview", query)
    code = _DATAVIEW_TOKEN.sub(_outline, query)
    is_joined = ("+" in code or _RESHAPES_TEXT.search(code)) and (has_pieces or _may_join_an_image(code, literals))
    if is_joined or re.search(r"(?i)!\[|<[a-z]|`", strings) or re.search(r"(?i)\bembed\s*+\(", code):
        yield from _expression(query)


def _outline(token: re.Match[str]) -> str:
    """A string keeps only what matters at its ends. A link is a field like any other."""
    if not token[0].startswith('"'):
        return "link" if token[0].startswith("[[") else ""
    start = "[" if token[1].startswith("[") else "x" * bool(token[1])
    return f'"{start}{"!" * token[1].endswith("!")}"'


def _may_join_an_image(code: str, literals: list[str]) -> bool:
    strings = "".join(literals)
    ends_address = any(re.match(r"[^\s()]*+\)", literal) for literal in literals)
    if "<" in strings or (ends_address and strings.count(")") > strings.count("(")):  # which a field has begun
        return True
    if _RESHAPES_TEXT.search(code):
        replaces_by_field = code.count("replace(") > len(re.findall(r',\s*+"[^"]*+"\s*+,\s*+"[^"]*+"\s*+\)', code))
        if "!" in strings or replaces_by_field:
            return True
    # Only a `!` at the end of a string can come to stand before a link, and only if something is joined to it.
    places = [code] if _NAMES_A_RESULT.search(code) else [column.partition('!"')[2] for column in _columns(code)]
    if '!"' in code and any(map(_JOINS_TEXT.search, places)):
        return True
    return bool(_LINK_AFTER_FIELD.search(code)) and ("](" in strings or "elink" in code)


def _columns(code: str) -> Iterator[str]:
    start = depth = 0
    for mark in re.finditer(r'"[^"]*+"|[()\[\],]', code):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if mark[0] == "," and depth == 0:
            yield code[start : mark.start()]
            start = mark.end()
    yield code[start:]


def _base(text: str) -> Iterator[Live]:
    try:
        base = frontmatter.parse_yaml(text.encode(errors="replace"))
    except frontmatter.InvalidFrontMatter:
        yield from _expression(text) if re.search(r"image|html|\\", text, re.I) else ()
        return
    builders = set()
    for name, value, _ in _strings(base):
        if _BASES_BUILDER.search(value) or (name == "image" and "formula" in value):
            builders.add(value)
        # A card's cover from a property such as `cover` is judged in its note. Any other may be renamed freely.
        elif name == "image" and value and not value.startswith("file.") and not _names_an_image(value):
            builders.add("image")
    if any("formula" in builder for builder in builders):
        builders.add(json.dumps(base.get("formulas"), sort_keys=True))
    for builder in sorted(builders):
        yield from _expression(builder)


def _card(text: str) -> Iterator[Live]:
    """A link's preview. Only its `url` waits for a click."""
    return iter(_addresses_in(re.sub(r"(?m)^url:.*", "", text)) if _IMAGE_PROPERTY.search(text) else ())


def _button(text: str) -> Iterator[Live]:
    if re.search(r"\b(?:inline)?js\b|\\", text, re.I):  # YAML can spell a word with escapes
        yield Live("script", "meta-bind-button", text)


_QUERY_BLOCKS = {"tasks": _tasks, "base": _base}
_QUERY_BLOCKS |= {"cardlink": _card, "embed": _card, "meta-bind-button": _button}


def _expression(text: str) -> Iterator[Live]:
    """A host that it spells out need not be the only one that it reaches."""
    for host in dict.fromkeys([*(part.detail for part in _addresses_in(text)[:_MOST_HOSTS]), _UNKNOWN]):
        yield Live("remote", host, text)


def _element(name: str, attributes: list[tuple[str, str]]) -> Iterator[Live]:
    for key, value in attributes:
        key = key.rpartition(":")[2]
        is_page = name in ("iframe", "frame", "object", "embed") and key in ("src", "data")
        scheme = value.translate(_CONTROLS).strip().lower().partition(":")[0]
        if key == "srcdoc" or (_HANDLER.fullmatch(key) and value) or (is_page and scheme in ("javascript", "data")):
            yield Live("script", "html", value)
            yield from _addresses_in(value)
        elif key in ("src", "poster", "background", "data", "href"):
            if not (key == "href" and name in ("a", "area")):  # those need a click
                yield from _address(value)
        elif key in ("srcset", "imagesrcset"):
            yield from _addresses_in(value)
        elif re.fullmatch(_LOADING, key) or (key not in ("alt", "title") and "(" in value):
            yield from _css(value)


def _loaded_anywhere(html: str) -> Iterator[Live]:
    for value in _LOADING_ANYWHERE.findall(html):
        yield from _css(unescape("".join(value)))


def _css(text: str) -> Iterator[Live]:
    plain = _CSS_ESCAPE.sub(lambda match: match[2] or chr(min(int(match[1], 16), 0xD7FF)), text)
    return iter(_addresses_in(plain) or _addresses_in(text))


def _addresses_in(text: str) -> list[Live]:
    """Each reaches to the next one, since there is no telling where it ends."""
    text = text.translate(dict.fromkeys(b"\t\n\r"))
    starts = [match.start() for match in _ADDRESS_START.finditer(text)]
    pieces = (text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False))
    return [part for piece in pieces for part in _address(piece)]


def _address(written: str) -> list[Live]:
    """Empty unless it leads to another machine."""
    address = written.translate(_CONTROLS).strip()
    if not (match := _HOST.match(address) or _HOST.match(unquote(address).strip())):
        return []
    name = re.match(r"\[[\w:.]*\]|[\w.\-\u0080-\U0010ffff]*", unquote(match[1].rpartition("@")[2]).lower())
    return [Live("remote", name[0][-253:] if name and name[0] else _UNKNOWN, address)]
