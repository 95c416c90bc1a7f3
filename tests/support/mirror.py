"""A loopback mirror and proxy that asks for a password, and fetches from the real source."""

import base64
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

PASSWORD = "dummy-mirror-password"
_AUTHORIZATION = "Basic " + base64.b64encode(f"builder:{PASSWORD}".encode()).decode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if _AUTHORIZATION not in (
            self.headers["Authorization"],
            self.headers["Proxy-Authorization"],
        ):
            return self.answer(401, {"WWW-Authenticate": 'Basic realm="mirror"'})
        # A proxy is asked for a whole address, and a mirror for a path.
        routes = [
            (start, to)
            for start, to in self.server.routes.items()
            if self.path.startswith(f"{start}/")
        ]
        if not routes:
            return self.answer(404, {})
        start, source = routes[0]
        self.server.served.add(start)
        accept = {"Accept": self.headers["Accept"] or "*/*"}
        reply = requests.get(source + self.path.removeprefix(start), headers=accept, timeout=120)
        kind, body = reply.headers.get("Content-Type", ""), reply.content
        if "json" in kind:
            body = body.replace(source.encode(), f"http://{self.headers['Host']}{start}".encode())
        return self.answer(reply.status_code, {"Content-Type": kind}, body)

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """`served` is the record."""


@contextmanager
def serve_mirror(routes):
    """`routes` maps the start of a request to its source. `served` gets each one used."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.routes, server.served = routes, set()
        server.url = f"http://builder:{PASSWORD}@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def refusing_host():
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"
