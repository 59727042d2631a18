"""A web page as text and metadata."""

import re
from collections.abc import Callable

from msgspec import Struct

from notegate._base.errors import NotegateError, clip
from notegate._formats.research.metadata import Metadata

_ACCEPT = "text/html,application/xhtml+xml,application/pdf;q=0.9,*/*;q=0.5"


class WebPage(Struct, frozen=True):
    metadata: Metadata
    text: str = ""
    pdf: bytes | None = None  # where the address led to a PDF; there is no text then


def fetch_page(url: str, may_fetch: Callable[[str], bool], allow_private: bool, seconds: float = 30) -> WebPage:
    from w3lib.encoding import html_to_unicode

    from notegate._engine.web.download import download
    from notegate._engine.web.html import read_html

    answer = download(url, _ACCEPT, may_fetch, allow_private, seconds)
    if answer.is_pdf:
        return WebPage(Metadata(url=answer.url), pdf=answer.body)
    kind = (answer.content_type or "text/html").partition(";")[0].strip().lower()
    if not re.match(r"text/|application/(?:xhtml\+xml|json|xml)", kind):
        raise NotegateError(
            "unsupported",
            f"The address leads to {clip(kind, 80)}, not to a page or a PDF.",
            "Add it as a dataset or reference, which is not fetched.",
        )
    _, content = html_to_unicode(answer.content_type, answer.body)
    if "html" not in kind:
        return WebPage(Metadata(url=answer.url), content.replace("\r\n", "\n"))
    return WebPage(*read_html(content, answer.url))
