"""URLs, from servers on the loopback address."""

import gzip
import http.server
import ssl
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pytest


class Handler(http.server.SimpleHTTPRequestHandler):
    """The folder's files, and some answers that a file cannot give."""

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        kind, _, rest = self.path[1:].partition("/")
        if kind == "to":
            self.answer(302, b"moved\n", Location=unquote(rest))
        elif kind == "status":
            self.answer(int(rest), b"a page\n")
        elif kind == "cut":
            self.answer(200, b'n\n1\n"23', Content_Length=99)
        elif kind == "encoded":
            self.answer(200, gzip.compress(b"n\n1\n"), Content_Encoding="gzip")
        elif kind == "as":
            encoding, _, name = rest.partition("/")
            self.answer(200, Path(name).read_bytes(), Content_Encoding=encoding)
        elif kind == "resumed" and self.headers["Range"] == "bytes=3-":
            self.answer(206, b"2\n3\n", Content_Range="bytes 3-6/7", ETag=f'"{rest}"')
        elif kind == "resumed":
            self.answer(200, b"n\n1", Content_Length=7, ETag='"same"')
        elif kind == "ranged" and self.headers["Range"]:
            body = Path(rest.partition("?")[2]).read_bytes()
            self.answer(206, body, Content_Range=f"bytes 0-{len(body) - 1}/{len(body)}")
        elif kind == "ranged":
            self.answer(200, Path(rest.partition("?")[2]).read_bytes())
        elif kind == "login":
            self.answer(200, f"{'Authorization' in self.headers}\n".encode())
        elif self.path.startswith("http:"):
            self.answer(200, b"through a proxy\n")
        elif kind == "echo":
            self.answer(200, f"{unquote(rest)!r}\n".encode())
        else:
            super().do_GET()


@contextmanager
def serving(tls=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def site(folder, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("WEIR_HTTP_RETRIES", "1")
    Path("a.csv").write_text("n\n1\n")
    with serving() as address:
        yield address


def make_certificate(folder):
    """Give a new certificate for the loopback address, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -days 1 -subj /CN=test -addext"
    words = [*make.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(words, capture_output=True, check=True)
    return certificate, key


@pytest.fixture
def secure(site, tmp_path, monkeypatch):
    """The same over TLS, with a certificate that weir is told to trust."""
    certificate, key = make_certificate(tmp_path)
    monkeypatch.setenv("CURL_CA_BUNDLE", str(certificate))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(tls) as address:
        yield address


def test_a_url_is_read_by_extension_and_shown_without_secrets(weir, site):
    Path("a.csv.gz").write_bytes(gzip.compress(b"n\n1\n"))
    done = weir("open", f"http://me:secret@{site}/a.csv.gz?token=[1]", "--source", "url")
    assert done.stdout == f"n\turl\n1\thttp://{site}/a.csv.gz\n"


def test_a_url_is_read_as_a_stage_and_as_a_row(weir, site):
    url = f"http://{site}/a.csv"
    done = weir(url, f"+[i{url}", "<", "r1]", f"http://{site}/encoded")
    assert (done.stdout, done.stderr) == ("n\n1\nn\nn\n1\n", "")


@pytest.mark.parametrize("status", [206, 300, 302, 304, 401, 404, 407, 503])
@pytest.mark.parametrize("login", ["", "me:secret@"])
def test_any_answer_but_success_is_an_error(weir, site, status, login):
    done = weir("open", f"http://{login}{site}/status/{status}", "save", "out", status=1)
    assert str(status) in done.stderr.replace(f"/status/{status}", "")
    assert not Path("out").exists()


def test_the_end_of_a_transfer_that_broke_off_is_no_row(weir, site):
    url = f"http://{site}/cut/a.csv"
    assert weir(url, "r2").stdout == "n\n1\n"
    assert weir(url, "r3", status=1).stdout == "n\n1\n"
    assert "the transfer broke off" in weir("open", url, status=1).stderr


def test_tls_needs_a_certificate_that_is_trusted(weir, secure, monkeypatch):
    url = f"https://{secure}/a.csv"
    assert weir("open", url, "to", "jsonl").stdout == '{"n":1}\n'
    assert weir(url).stdout == "n\n1\n"
    monkeypatch.delenv("CURL_CA_BUNDLE")
    Path(".curlrc").write_text("insecure\n")
    monkeypatch.setenv("CURL_HOME", ".")
    assert "certificate" in weir(url, status=1).stderr


def test_a_redirection_leads_neither_out_of_tls_nor_to_a_file(weir, site, secure, folder):
    assert weir(f"http://{site}/to/https://{secure}/a.csv").stdout == "n\n1\n"
    assert not weir(f"https://{secure}/to/http://{site}/a.csv", status=1).stdout
    assert not weir(f"http://{site}/to/file://{folder}/a.csv", status=1).stdout


@pytest.mark.parametrize("path", ["{a,b}", "[1-3]", '" -o made', '"\noutput = "made', "\\n$(x)"])
def test_a_url_is_never_a_glob_or_an_option(weir, site, path):
    assert weir("open", f"http://{site}/echo/{path}", "--format", "tsv").stdout == f"{path!r}\n"
    assert not Path("made").exists()


def test_weir_decodes_a_body_itself(weir, site):
    text = "".join(f"{n}\n" for n in range(50_000))
    Path("members").write_bytes(gzip.compress(text.encode()) * 2)
    Path("short").write_bytes(gzip.compress(text.encode())[:-500])
    assert weir(f"http://{site}/as/gzip/members").stdout == text * 2
    assert "is cut off" in weir(f"http://{site}/as/gzip/short", "wcl", status=1).stderr
    assert weir(f"http://{site}/as/UTF-8/a.csv").stdout == "n\n1\n"
    assert "encoded as br" in weir(f"http://{site}/as/br/a.csv", status=1).stderr


def test_a_transfer_is_resumed_only_while_its_etag_stays(weir, site):
    assert weir(f"http://{site}/resumed/same").stdout == "n\n12\n3\n"
    assert "changed while it was read" in weir(f"http://{site}/resumed/other", status=1).stderr


def test_a_proxy_is_used(weir, site, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", f"http://{site}")
    assert weir(f"http://{site}/a.csv").stdout == "through a proxy\n"


def test_a_password_is_not_sent_on_to_another_server(weir, site):
    assert weir(f"http://me:secret@{site}/login").stdout == "True\n"
    with serving() as other:
        assert weir(f"http://me:secret@{site}/to/http://{other}/login").stdout == "False\n"


def test_two_urls_may_differ_only_in_their_queries(weir, site):
    for n in (1, 2):
        weir("rows", f'{{"n":{n}}}', "save", f"{n}.parquet")
    urls = [f"http://{site}/ranged/x.parquet?{n}.parquet" for n in (1, 2)]
    assert weir("open", *urls).stdout == "n\n1\n2\n"
