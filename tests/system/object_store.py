"""A real S3 server on loopback, and a relay before it that counts bytes and causes faults."""

import http.client
import http.server
import os
import re
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.message import Message
from pathlib import Path

from jobs import wait_until

KEY_ID = "AKIATESTKEYID"
SECRET = "test/secret+key"  # noqa: S105


class Rclone:
    """Each folder of `root` is a bucket. It checks signatures, unless it is public."""

    def __init__(
        self, root: Path, *options: str, public: bool = False, host: str = "127.0.0.1"
    ) -> None:
        self.root = root
        root.mkdir(exist_ok=True)
        log = root.with_suffix(".log")
        words = ["rclone", "serve", "s3", str(root), "--addr", f"{host}:0", *options]
        words += ["--config", "", "--dir-cache-time", "0", "--cache-dir", f"{root}.cache"]
        words += [] if public else ["--auth-key", f"{KEY_ID},{SECRET}"]
        with log.open("w") as out:
            self.process = subprocess.Popen(
                words, stderr=out, env={"PATH": os.environ["PATH"], "HOME": str(root.parent)}
            )
        started = re.compile(rf"://{re.escape(host)}:(\d+)\D")
        wait_until(lambda: started.search(log.read_text()) or self.process.poll() is not None)
        self.port = int(started.findall(log.read_text())[0])

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    port: int  # the client's, which tells its connections apart
    sent: int = 0  # bytes of the answer's body


@dataclass
class Answer:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    cut: int | None = None  # the connection is closed after so many bytes of the body


def refusal(status: int, code: str, **headers: str) -> Answer:
    body = f"<Error><Code>{code}</Code><Message>{KEY_ID}</Message></Error>"
    return Answer(status, body.encode(), {k.replace("_", "-"): v for k, v in headers.items()})


# It is given a request, and a function that has the real server answer that.
Fault = Callable[[Request, Callable[[], Answer]], Answer]


class Relay(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, upstream: int) -> None:
        super().__init__(("127.0.0.1", 0), Relaying)
        self.upstream = upstream
        self.requests: list[Request] = []
        self.fault: Fault = lambda _, forward: forward()
        self.closing = threading.Event()  # a fault that is to stay silent waits for this

    @property
    def sent(self) -> int:
        return sum(request.sent for request in self.requests)

    def handle_error(self, request: object, client_address: object) -> None:
        """weir hangs up on answers that it no longer wants."""


class Relaying(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Relay

    def forward(self, request: Request, body: bytes) -> Answer:
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        try:
            upstream.request(request.method, request.target, body, dict(request.headers.items()))
            got = upstream.getresponse()
            own = ("transfer-encoding", "connection")
            headers = {k.title(): v for k, v in got.getheaders() if k.lower() not in own}
            status = 206 if "Content-Range" in headers else got.status  # rclone says 200
            return Answer(status, got.read(), headers)
        finally:
            upstream.close()

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, self.client_address[1])
        self.server.requests.append(request)
        answer = self.server.fault(request, lambda: self.forward(request, body))
        request.sent = len(answer.body[: answer.cut])
        self.send_response_only(answer.status)
        for name, value in ({"Content-Length": str(len(answer.body))} | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body[: answer.cut])
        if answer.cut is not None:
            self.connection.shutdown(socket.SHUT_RDWR)
            self.close_connection = True

    do_HEAD = do_PUT = do_POST = do_DELETE = do_GET  # noqa: N815


@contextmanager
def relaying(upstream: int) -> Iterator[Relay]:
    with Relay(upstream) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.closing.set()
            relay.shutdown()
