"""A URL's password is never stored or shown, and its query is never shown."""

import base64
import http.server
import os
import subprocess
import threading
from pathlib import Path

import pytest
from jobs import wait_until
from notebooks import install_kernel, started_kernel

PASSWORD, TOKEN = "opensesame", "tk7731"


class Guarded(http.server.BaseHTTPRequestHandler):
    """Answers with the user and the password that it was given, in capitals."""

    def do_GET(self):
        given = base64.b64decode(self.headers.get("Authorization", "Basic ")[6:])
        self.send_response(404 if "none" in self.path else 200)
        self.end_headers()
        self.wfile.write(b"who\n" + given.upper() + b"\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Guarded) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def said(*arguments):
    done = subprocess.run(
        ["weir", *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    return done.stdout + done.stderr


def is_stored(folder, secret):
    return any(secret.encode() in p.read_bytes() for p in folder.parent.rglob("*") if p.is_file())


SPELLS = [
    'open "http://ann:{password}@{host}/{file}?t={token}"',
    "open http://ann:{password}@{host}/{file}?t={token}",
    "open 'HTTP://ann:a {password}@{host}/{file}?t={token}'",
    "open http://ann:'a {password}'@{host}/{file}?'t={token}'",
    "http://{password}@{host}/{file}?{token}",
    "n1 +[http://ann:{password}@{host}/{file}?t={token} ]",
    "e'curl -fsS \"http://ann:{password}@{host}/{file}?t={token}\"'",
    'n1 | select link = "postgres://ann:{password}@db/{file}?key={token}" | count',
]


@pytest.mark.parametrize("spell", SPELLS)
def test_no_secret_is_shown_and_no_password_is_stored(spell, host, folder):
    good, bad = (
        spell.format(password=PASSWORD, token=TOKEN, host=host, file=file)
        for file in ("a.csv", "none.csv")
    )
    assert not said("-c", f"web = {good}\ndef fetch = {good}\nagain = fetch\n.refresh again")
    cells = [".streams", f".explain {good}", ".explain fetch", ".refresh web", "fetch", bad]
    cells += [f"{good} | select (", f"def gone = {bad}\ngone", ".export e.weir", ".export e.ipynb"]
    if "select" not in spell:
        cells.append(f".stages {good}")
    shown = "".join(said("-c", cell) for cell in cells) + said("--complete", "we")
    assert PASSWORD not in shown
    assert TOKEN not in shown
    assert "web = " in Path("e.weir").read_text()
    assert not is_stored(folder, PASSWORD)


def test_a_definition_never_runs_without_its_password(host):
    said("-c", f"web = open http://ann:{PASSWORD}@{host}/a.csv\ndef fetch = http://a:b@{host}/")
    for cell in (".refresh web", "fetch"):
        assert "password" in said("-c", cell)
    assert said("web") == f"who\nANN:{PASSWORD.upper()}\n"


def test_definitions_that_differ_only_by_password_keep_their_own(host):
    defs = f"def one = open http://a:1@{host}/a.csv\ndef two = open http://a:2@{host}/a.csv\n"
    assert said("-c", defs + "one\ntwo") == "who\nA:1\nwho\nA:2\n"


def test_a_childs_message_and_a_misused_option_hide_secrets():
    url = f"https://ann:{PASSWORD}@example.invalid/?t={TOKEN}"
    assert said("-c", f"e'echo {url} >&2'").endswith("https://ann:*@example.invalid/?*\n")
    for arguments in (["-f", url], ["--threads", url], [f"--from={url}"]):
        assert PASSWORD not in said(*arguments)


def test_a_value_that_a_message_cuts_short_hides_its_password():
    message = said("-c", f'n1 | select "https://ann:{PASSWORD * 9}@host/" + 1')
    assert "not a number" in message
    assert PASSWORD not in message


def test_no_command_line_holds_a_password():
    held, asked = threading.Event(), threading.Event()

    class Slow(Guarded):
        def do_GET(self):
            asked.set()
            held.wait()
            super().do_GET()

    with http.server.HTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://ann:{PASSWORD}@127.0.0.1:{server.server_port}/a.csv?t={TOKEN}"
        with subprocess.Popen(["weir", "open", url], env=os.environ | {"no_proxy": "*"}) as weir:
            wait_until(asked.is_set)
            tasks = Path(f"/proc/{weir.pid}/task").glob("*/children")
            pids = [weir.pid, *(pid for task in tasks for pid in task.read_text().split())]
            lines = "".join(Path(f"/proc/{pid}/cmdline").read_text() for pid in pids)
            held.set()
    assert weir.returncode == 0
    assert "a.csv" in lines
    assert PASSWORD not in lines
    assert TOKEN not in lines


@pytest.mark.parametrize("spell", ["n1 Cdebian[{} ]", "n1 | mapreduce [r1] [{} ] --reducers 2"])
def test_a_spell_for_another_process_may_hold_no_password(spell, host):
    assert "password would appear" in said("-c", spell.format(f"http://a:{PASSWORD}@{host}/"))


def test_the_kernel_tells_of_a_name_and_of_its_history_with_no_password(host, folder, monkeypatch):
    install_kernel(monkeypatch, folder.parent)
    with started_kernel() as kernel:
        assert kernel.run(f"web = open http://ann:{PASSWORD}@{host}/a.csv?t={TOKEN}")[0]
        told = kernel.reply(kernel.client.inspect("web", 2))["data"]["text/plain"]
        offered = kernel.reply(kernel.client.complete("we", 2))
        history = kernel.reply(kernel.client.history(hist_access_type="tail", n=1))
    assert f"http://ann:*@{host}/a.csv?*" in told
    assert TOKEN not in str(offered)
    assert f"http://ann:*@{host}/a.csv?t={TOKEN}" in str(history)
