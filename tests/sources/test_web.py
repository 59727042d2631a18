"""Fetching and look-ups, against servers on loopback."""

import gzip
import shutil
import ssl
import subprocess
import sys
import time

import pytest

from notegate._base.errors import NotegateError
from notegate._engine.web import fetch_page, first_host, look_up
from notegate._engine.web.addresses import is_public
from notegate._formats.research.metadata import Author
from support import need
from support.pdfs import make_pdf
from support.web import WebServer

TEXT = "Caches trade memory for time, and every cache needs a rule for what to forget. " * 5


@pytest.fixture
def web(monkeypatch):
    with WebServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def anywhere(host):
    return True


def refusal(work, *arguments, **settings):
    with pytest.raises(NotegateError) as raised:
        work(*arguments, **settings)
    return raised.value


def test_a_page_gives_its_main_text_and_citation_tags(web):
    tags = {"title": "On Caches", "author": "van Dam, Ada", "doi": "doi:10.1000/ABC", "publication_date": "2019/03/01"}
    head = "".join(f'<meta name="citation_{name}" content="{value}">' for name, value in tags.items())
    page = fetch_page(web.article("/a", "Site | Caches", TEXT, head), anywhere, True)
    assert TEXT.strip() in page.text
    assert "Cookie" not in page.text and "Subscribe" not in page.text
    found = page.metadata
    assert (found.title, found.authors, found.year) == ("On Caches", [Author("van Dam", "Ada")], 2019)
    assert found.doi == "10.1000/abc"


def test_a_short_page_keeps_its_text_without_its_menus(web):
    page = fetch_page(web.article("/a", "Notice", "Closed today."), anywhere, True)
    assert (page.metadata.title, page.text) == ("Notice", "Notice\nClosed today.")


@pytest.mark.parametrize(
    ("content_type", "head", "encoding"),
    [
        ("text/html", "", "utf-8-sig"),
        ("text/html", "", "utf-16"),
        ("text/html; charset=ISO-8859-1", "", "cp1252"),
        ("text/html", "<meta charset='windows-1252'>", "cp1252"),
        ("text/html", "<meta charset='iso-8859-1'>", "cp1252"),
        ("text/html; charset=nonsense", "", "utf-8"),
    ],
)
def test_encodings(web, content_type, head, encoding):
    body = f"<html><head>{head}</head><body><p>“Café” {TEXT}</p></body></html>".encode(encoding)
    assert fetch_page(web.serve("/a", body, content_type), anywhere, True).text.startswith("“Café” Caches")


def test_other_kinds_of_answer(web):
    pdf = make_pdf(["Hello"])
    assert fetch_page(web.serve("/p", pdf, "application/octet-stream"), anywhere, True).pdf == pdf
    packed = web.serve("/t", gzip.compress(b"a\r\nb"), "text/plain", headers={"Content-Encoding": "gzip"})
    assert fetch_page(packed, anywhere, True).text == "a\nb"
    assert fetch_page(web.serve("/e", ""), anywhere, True).text == ""
    assert refusal(fetch_page, web.serve("/z", b"PK", "application/zip"), anywhere, True).code == "unsupported"


@pytest.mark.parametrize(("status", "code"), [(404, "not_found"), (403, "unsupported"), (429, "unavailable")])
def test_an_error_page_is_not_saved(web, status, code):
    assert refusal(fetch_page, web.serve("/a", TEXT, status=status), anywhere, True).code == code


def test_each_host_of_a_redirect_is_asked_for_before_it_is_reached(web):
    web.article("/é", "End", TEXT)
    start = web.redirect("/start", web.url("/é".encode().decode("latin-1"), "LOCALHOST"))
    error = refusal(fetch_page, start, lambda host: host == "127.0.0.1", True)
    assert (error.code, web.requests) == ("rejected", [("127.0.0.1", "/start")])
    assert "localhost" in error.message
    assert fetch_page(start, anywhere, True).metadata.title == "End"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_refused_under_any_name(web, host):
    error = refusal(fetch_page, web.url("/a", host), anywhere, False)
    assert (error.code, web.requests) == ("rejected", [])


def test_which_addresses_are_public():
    private = (
        "0.0.0.0 10.1.2.3 100.64.0.1 169.254.1.1 172.16.0.1 192.0.0.8 192.168.1.1 224.0.0.1 :: ::1 fe80::1 fd00::1"
    )
    wrapped = "::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: ff02::1 fec0::1"
    assert not any(map(is_public, f"{private} {wrapped}".split()))
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"]))


def test_a_host_has_one_spelling(monkeypatch):
    monkeypatch.delenv("NOTEGATE_DOI_URL", raising=False)
    monkeypatch.delenv("NOTEGATE_ARXIV_URL", raising=False)
    hosts = {
        " HTTPS://Example.ORG.:8443/a#b": "example.org",
        "https://bücher.example/": "xn--bcher-kva.example",
        "http://0x7f.1/": "127.0.0.1",
        "doi:10.1000/x": "doi.org",
        "arXiv:1706.03762v2": "export.arxiv.org",
    }
    assert {address: first_host(address) for address in hosts} == hosts
    for address in ["file:///notes", "ftp://example.org", "http://", "http://a@example.org", "http://a b/", "words"]:
        assert refusal(first_host, address).code == "bad_argument"


def test_limits(web):
    assert "redirects" in refusal(fetch_page, web.redirect("/loop", "/loop"), anywhere, True).message
    assert refusal(fetch_page, web.redirect("/file", "file:///notes"), anywhere, True).code == "bad_argument"
    bomb = web.serve("/big", gzip.compress(bytes(11 * 2**20)), headers={"Content-Encoding": "gzip"})
    assert refusal(fetch_page, bomb, anywhere, True).code == "too_large"
    cut = web.serve("/cut", TEXT, headers={"Content-Length": 9999})
    assert refusal(fetch_page, cut, anywhere, True).code == "unavailable"

    def drip(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        for _ in range(2000):
            request.wfile.write(b"x")
            time.sleep(0.01)

    web.routes["/drip"] = drip
    assert refusal(fetch_page, web.url("/drip"), anywhere, True, seconds=0.3).code == "timeout"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the system's trust store cannot be set for one test")
def test_https_checks_the_certificate_and_its_name(tmp_path, monkeypatch):
    need(shutil.which("openssl"), "openssl")
    request = (
        "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=DNS:localhost"
    )
    subprocess.run(["openssl", *request.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with WebServer(context) as web:
        by_number, by_name = web.article("/a", "Secure", TEXT), web.url("/a", "localhost")
        assert "certificate" in refusal(fetch_page, by_name, anywhere, True).message
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert fetch_page(by_name, anywhere, True).metadata.title == "Secure"
        assert "certificate" in refusal(fetch_page, by_number, anywhere, True).message


def test_a_doi_is_looked_up_through_its_resolver(web):
    extras = {"volume": "7", "ISSN": ["1234-5678", "8765-4321"], "subtitle": ["A Survey"], "reference": [{"key": "1"}]}
    web.doi("10.1000/a<b>#1", "<i>E. coli</i> &amp; caches", abstract="<jats:p>Short.</jats:p>", **extras)
    asked = []
    found = look_up("DOI:10.1000/A<B>#1", lambda host: asked.append(host) or True, True)
    assert asked == ["127.0.0.1", "localhost"]
    assert (found.title, found.authors) == ("E. coli & caches: A Survey", [Author("Lovelace", "Ada")])
    assert (found.year, found.venue, found.entry_type) == (2021, "Journal of Tests", "article")
    assert found.fields == {"volume": "7", "issn": "1234-5678", "abstract": "Short.", "month": "5", "day": "3"}


def test_an_arxiv_id_is_looked_up(web):
    web.arxiv("hep-th/9901001", "Strings\n  and Knots", ["Ludwig van der Waal"], 1999, doi="10.1000/X")
    found = look_up("arXiv:hep-th/9901001v3", anywhere, True)
    assert (found.title, found.authors) == ("Strings and Knots", [Author("van der Waal", "Ludwig")])
    assert (found.year, found.doi, found.fields["eprint"]) == (1999, "10.1000/x", "hep-th/9901001")


def test_look_ups_that_fail(web):
    assert refusal(look_up, "10.1000/unknown", anywhere, True).code == "not_found"
    assert refusal(look_up, "2101.00001", anywhere, True).code == "not_found"
    web.article("/doi/10.1000/landing", "A landing page", TEXT)
    assert refusal(look_up, "10.1000/landing", anywhere, True).code == "unsupported"
    web.serve("/api/query", "Rate exceeded.", "text/plain")
    assert refusal(look_up, "2101.00001", anywhere, True).code == "unavailable"
