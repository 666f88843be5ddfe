"""The package works with no other, and the bundled libcurl trusts what the system does."""

import http.server
import os
import ssl
import subprocess
import threading
from pathlib import Path

import weir

assert weir.run("open sales.csv | where qty > least | count", least=10).item() == 317
assert next(iter(weir.run("open sales.csv | freq city")))["count"] == 452

subprocess.run(
    "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out own.pem -subj /CN=own"
    " -addext subjectAltName=IP:127.0.0.1",
    shell=True,
    check=True,
    capture_output=True,
)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("own.pem", "key.pem")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
spell = f"open https://127.0.0.1:{server.server_port}/sales.csv | count"

try:
    weir.run(spell)
except weir.Error as error:
    assert "certificate" in str(error), error
else:
    raise AssertionError("an unknown certificate was trusted")

os.rename("/etc/ssl/certs", "/etc/ssl/certs.kept")
for place in ("/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/certs/ca-certificates.crt"):
    bundle = Path(place)  # as on Fedora, and then as on Debian
    bundle.parent.mkdir(parents=True)
    bundle.write_bytes(Path("own.pem").read_bytes())
    assert weir.run(spell).item() == 2000
    bundle.unlink()
os.rename("/etc/ssl/certs.kept", "/etc/ssl/certs")
