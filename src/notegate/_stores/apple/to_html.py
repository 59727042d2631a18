"""Writing lines as the HTML that Notes keeps."""

import re
from html import escape

from msgspec import structs

from notegate._stores.apple.richtext import LISTS, OBJECT, SOFT_BREAK, SUBHEADING_SIZE, Line, Span

_LIST_TAGS = {"number": "<ol>", "dash": '<ul class="Apple-dash-list">'}
_COLLAPSIBLE = re.compile(r"\t|  | " + SOFT_BREAK + "|" + SOFT_BREAK + " ")


def html_of(lines: list[Line]) -> str:
    parts: list[str] = []
    lists: list[str] = []
    for line in [*lines, None]:
        opening = _LIST_TAGS.get(line.style, "<ul>") if line and line.style in LISTS else ""
        depth = line.indent + 1 if line and opening else 0
        while len(lists) > depth or (lists and len(lists) == depth and lists[-1] != opening):
            parts.append(f"</{lists.pop()[1:3]}>")
        while len(lists) < depth:
            lists.append(opening)
            parts.append(opening)
        if line is not None:
            tag = "li" if opening else "div"
            style = f' style="{escape(line.css)}"' if line.css else ""
            parts.append(f"<{tag}{style}>{_content(line)}</{tag}>")
    return "\n".join(parts)


def _content(line: Line) -> str:
    text = line.text
    keeps_spaces = text != text.strip(" ") or _COLLAPSIBLE.search(text) is not None
    spans = line.spans
    if line.style == "code":
        spans = [structs.replace(span, look=structs.replace(span.look, code=True)) for span in spans]
    html = "".join(_span(span, keeps_spaces) for span in spans)
    if not html or text.endswith(SOFT_BREAK):
        return html + "<br>"
    if line.style == "subheading":  # an h3 would come back as plain bold, and no longer be a section
        return f'<b><span style="font-size: {SUBHEADING_SIZE}px">{html}</span></b>'
    return {"title": f"<h1>{html}</h1>", "heading": f"<h2>{html}</h2>"}.get(line.style, html)


def _span(span: Span, keeps_spaces: bool) -> str:
    if span.attachment:
        rows = ("".join(f"<td>{html_of(cell or [Line()])}</td>" for cell in row) for row in span.attachment.rows)
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        return table and f"<object><table><tbody>{table}</tbody></table></object>"
    look = span.look
    html = escape(span.text.replace(OBJECT, ""), quote=False).replace(SOFT_BREAK, "<br>")
    marks = {"tt": look.code, "strike": look.strike, "u": look.underline, "i": look.italic, "b": look.bold}
    wrappers = [
        *([("span", '<span style="white-space: pre-wrap">')] if keeps_spaces else []),
        *([("span", f'<span style="font-size: {look.size:g}px">')] if look.size else []),
        *reversed(look.tags),
        *((name, f"<{name}>") for name, is_on in marks.items() if is_on),
        *([("a", f'<a href="{escape(look.link)}">')] if look.link else []),
    ]
    for name, opening in wrappers if html else ():
        html = f"{opening}{html}</{name}>"
    return html
