"""A front for a loopback registry that does what Debian's cannot: bearer tokens, and outages."""

import base64
import http.client
import json
import threading
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WRITE_TOKEN = "dummy-token-that-may-write"
READ_TOKEN = "dummy-token-that-may-read"


@dataclass
class Gateway:
    host: str = ""
    # Called with each request's method and path. From the first true answer on, it is gone.
    goes_away_at: Callable[[str, str], bool] = lambda method, path: False
    is_gone: bool = False
    requests: list[tuple[str, str]] = field(default_factory=list)


class _Handler(BaseHTTPRequestHandler):
    """Like GHCR, it gives a bearer token to any known login, and checks its rights on use."""

    def _serve(self):
        gateway = self.server.gateway
        gateway.requests.append((self.command, self.path))
        gateway.is_gone |= gateway.goes_away_at(self.command, self.path)
        if gateway.is_gone:
            return
        body = self._read_body()
        scheme, _, credential = self.headers.get("Authorization", "").partition(" ")
        if self.path.startswith("/token"):
            self._grant(base64.b64decode(credential).decode().partition(":")[2])
        elif scheme != "Bearer":
            challenge = f'Bearer realm="http://{gateway.host}/token",service="tests"'
            self._answer(401, [("WWW-Authenticate", challenge)])
        elif credential != WRITE_TOKEN and self.command not in ("GET", "HEAD"):
            self._answer(403)
        else:
            self._forward(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815

    def _grant(self, password):
        if self.command != "GET":
            self._answer(404)
        elif password in (WRITE_TOKEN, READ_TOKEN):
            self._answer(200, body=json.dumps({"token": password}).encode())
        else:
            self._answer(403)

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _forward(self, body):
        registry = self.server.registry
        headers = {
            name: self.headers[name] for name in ("Host", "Content-Type") if name in self.headers
        }
        headers["Accept"] = ", ".join(self.headers.get_all("Accept", ()))
        if registry.login:
            basic = base64.b64encode(":".join(registry.login).encode()).decode()
            headers["Authorization"] = f"Basic {basic}"
        connection = http.client.HTTPConnection(registry.host)
        try:
            connection.request(self.command, self.path, body, headers)
            answer = connection.getresponse()
            self._answer(answer.status, answer.getheaders(), answer.read())
        finally:
            connection.close()

    def _answer(self, status, headers=(), body=b""):
        self.send_response_only(status)
        for name, value in headers:
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle_one_request(self):
        # Engines try TLS first, and wait for an answer to what is no line of HTTP.
        if not self.rfile.peek(1).startswith(b"\x16"):
            super().handle_one_request()
        else:
            self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")

    def log_message(self, *_):
        pass


@contextmanager
def serve_gateway(registry=None):
    """With no registry behind it, it can only refuse."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.registry = registry
        server.gateway = Gateway(f"127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server.gateway
        finally:
            server.shutdown()
