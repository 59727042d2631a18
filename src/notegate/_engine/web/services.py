"""Metadata for a DOI or an arXiv id, from the services that register them."""

import os
import re
from collections.abc import Callable
from urllib.parse import quote

from notegate._base.errors import NotegateError, clip
from notegate._engine.web.addresses import target_of
from notegate._formats.research.identifiers import arxiv_id, normal_doi
from notegate._formats.research.metadata import Metadata

_CSL_JSON = "application/vnd.citationstyles.csl+json"
_SECONDS = 20
_ATOM = "application/atom+xml"


def first_host(url_or_identifier: str) -> str:
    """The host that `fetch_page` asks first for an http(s) address, or `look_up` for a bare DOI or arXiv id."""
    if re.match(r"\s*[a-z]+://", url_or_identifier, re.IGNORECASE):
        return target_of(url_or_identifier).host
    return target_of(_query(url_or_identifier)[0]).host


def look_up(identifier: str, may_fetch: Callable[[str], bool], allow_private: bool) -> Metadata:
    from notegate._engine.web.download import download
    from notegate._engine.web.pacing import ARXIV_GAP
    from notegate._engine.web.records import from_atom, from_csl

    url, accept = _query(identifier)
    body = download(url, accept, may_fetch, allow_private, _SECONDS, ARXIV_GAP if accept == _ATOM else 0).body
    return from_csl(body, normal_doi(identifier)) if accept == _CSL_JSON else from_atom(body, arxiv_id(identifier))


def _query(identifier: str) -> tuple[str, str]:
    if doi := normal_doi(identifier):
        resolver = os.environ.get("NOTEGATE_DOI_URL") or "https://doi.org"
        return f"{resolver.rstrip('/')}/{quote(doi)}", _CSL_JSON
    if number := arxiv_id(identifier):
        service = os.environ.get("NOTEGATE_ARXIV_URL") or "https://export.arxiv.org/api/query"
        return f"{service}?id_list={quote(number)}", _ATOM
    raise NotegateError(
        "bad_argument",
        f"{clip(identifier, 200)!r} is not a web address, a DOI or an arXiv id.",
        "Give one like https://example.org/page, 10.1000/xyz123 or arXiv:1706.03762.",
    )
