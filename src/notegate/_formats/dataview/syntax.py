"""From the text of a query to its tree."""

import re
from functools import cache
from typing import Any

from lark import Lark, Tree, UnexpectedInput

from notegate._formats.bases.syntax import MAX_LENGTH, Expression

_LETTER = r"A-Za-z\u00aa-\u1fff\u200d\u2070-\u2fff\u3001-\U0010ffff"  # of any script, and emoji
_NAME = rf"[{_LETTER}][0-9_\-{_LETTER}]*"
_END = r"(?![\w-])"
_DAY_NAME = "now|today|tomorrow|yesterday|[se]o[wmy]|(start|end)-of-(week|month|year)"
_GRAMMAR = rf"""
query: KIND [WITHOUT_ID] columns [_FROM source] _clause*
columns: (column ("," column)*)?
column: expression [AS (NAME | STRING)]
_clause: where | sort | group | flatten | limit
where: _WHERE expression
sort: _SORT order ("," order)*
order: expression [DIRECTION]
group: _GROUP_BY column
flatten: _FLATTEN column
limit: _LIMIT expression

?source: origin | source LOGIC origin -> both
?origin: STRING -> folder | TAG -> tag | LINK -> incoming | _OUTGOING LINK ")" -> outgoing
    | ("-" | "!") origin -> without | "(" source ")"

?expression: logic | PARAMETERS expression -> function
?logic: comparison | logic LOGIC comparison -> binary
?comparison: sum | comparison COMPARES sum -> binary
?sum: product | sum PLUS product -> binary
?product: unary | product TIMES unary -> binary
?unary: postfix | "!" unary -> negation
?postfix: atom | postfix "." NAME -> field | postfix "[" expression "]" -> index | postfix "(" items ")" -> call
?atom: (NUMBER | STRING | LINK | DATE | DURATION) -> literal | NAME -> name | "[" items "]" -> array
    | "{{" (pair ("," pair)*)? "}}" -> object | "(" expression ")"
items: (expression ("," expression)*)?
pair: (NAME | STRING) ":" expression

KIND: /(table|list|task|calendar){_END}/i
WITHOUT_ID.2: /without\s+id{_END}/i
_FROM.2: /from{_END}/i
_WHERE.2: /where{_END}/i
_SORT.2: /sort(?=\s)/i
_GROUP_BY.2: /group\s+by{_END}/i
_FLATTEN.2: /flatten{_END}/i
_LIMIT.2: /limit{_END}/i
_OUTGOING: /outgoing\(/i
AS: /as{_END}/i
DIRECTION: /(asc|desc)(ending)?{_END}/i
LOGIC: /(and|or){_END}|[&|]/i
COMPARES: /[<>!]?=|[<>]/
PLUS: /[+-]/
TIMES: /[*%]|\/(?!\/)/
PARAMETERS.2: /\(\s*({_NAME}(\s*,\s*{_NAME})*\s*)?\)\s*=>/
DATE.2: /date\(\s*([0-9]{{4}}-[0-9][^()\s,]*|{_DAY_NAME})\s*\)/
DURATION.2: /dur\(\s*-?[0-9][0-9.]*\s*[a-z][0-9a-z.,\s-]*\)/
LINK.2: /!?\[\[[^\[\]]*\]\]/
TAG: /#[0-9_\/\-{_LETTER}]+/
NAME: /{_NAME}/
NUMBER: /-?[0-9]+(\.[0-9]+)?/
STRING: /"([^"\\]|\\.)*"/s
%ignore /\s+|\/\/[^\n]*/
"""
_USAGE = 'An example: TABLE rating FROM #book WHERE status = "read" SORT rating DESC. Text needs double quotes.'


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start=["query", "expression"], parser="lalr", propagate_positions=True)


def parse(query: Expression, start: str = "query") -> Tree[Any]:
    text = query.text
    if len(text) > MAX_LENGTH:
        raise query.error(0, f"it is longer than {MAX_LENGTH:,} characters", "Shorten it.", "too_large")
    try:
        return _parser().parse(text, start)
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", None) == "$END":
            raise query.error(len(text), "the query ends too soon", _USAGE) from None
        at = error.pos_in_stream or 0
        if unsupported := re.match(r"csv\(|dv\.|\$=", text[at:]):
            what = "csv()" if unsupported[0] == "csv(" else "JavaScript"
            raise query.error(at, f"{what} is not supported", _USAGE, "unsupported") from None
        raise query.error(at, f"{text[at:].split()[0][:20]!r} is not expected here", _USAGE) from None
