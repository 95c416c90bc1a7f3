"""A server that follows a script, as a stand-in for the APIs in `wire_formats.py`.

It runs inside the container, on the image's own Python, so it uses only the standard library.

As a program: mock_provider.py ADDRESS PORT LOG SCRIPT. SCRIPT is a `Script` as JSON, and each
generation request becomes a line of JSON in the file LOG.
"""

import json
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from urllib.parse import parse_qs, urlsplit

from imagekit.verify.turn.wire_formats import (
    CREDENTIAL_HEADERS,
    PROTOCOLS_BY_PATH_END,
    Call,
    Json,
    count_tool_results,
    offered_tools,
    server_sent_event,
)

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Script:
    """What the mock says: each of `calls` in turn, or else `edit` once, and then `reply`."""

    reply: str
    # Each has a `name` and `arguments`.
    calls: Sequence[Json] = ()
    edit: str | None = None
    # A word of `edit`. A conversation that holds it has had that reply already.
    edit_marker: str = ""


@dataclass(frozen=True)
class Exchange:
    """One generation request, and what the mock made of it."""

    protocol: str
    credentials: list[str]
    offered: list[str]
    # The name of the tool that the mock asked for, if it asked for one.
    called: str | None
    body: str


def choose_answer(script: Script, request: Json) -> str | Call:
    """The request alone decides, so a retry or a side request, as for a title, uses up no call."""
    done, offered = count_tool_results(request), offered_tools(request)
    if done < len(script.calls) and (name := script.calls[done]["name"]) in offered:
        # Mistral's clients accept only ids of nine letters and digits.
        return Call(f"call{done:05}", name, script.calls[done]["arguments"], offered[name])
    if script.edit and script.edit_marker not in json.dumps(request):
        return script.edit
    return script.reply


class MockProvider(ThreadingHTTPServer):
    """Follows `script`, and passes each exchange to `record` before it responds."""

    def __init__(
        self,
        script: Script,
        record: Callable[[Exchange], None],
        port: int = 0,
        *,
        address: str = LOOPBACK,
    ) -> None:
        self.script, self.record = script, record
        super().__init__((address, port), _Handler)

    def server_bind(self) -> None:
        # HTTPServer's own version looks the host's name up, which may wait for a network.
        TCPServer.server_bind(self)

    @property
    def url(self) -> str:
        return "http://{}:{}".format(*self.server_address)


@contextmanager
def serving(script: Script, record: Callable[[Exchange], None]) -> Iterator[str]:
    """Runs a mock provider in the background, and gives its URL."""
    with MockProvider(script, record) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield mock.url
        finally:
            mock.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: MockProvider

    def do_GET(self) -> None:
        # 426 makes codex drop from WebSocket to plain HTTP without retrying.
        self.respond(426 if "upgrade" in self.headers else 404, "{}")

    def do_POST(self) -> None:
        path, body = urlsplit(self.path).path, self.read_body().decode(errors="replace")
        end = next((end for end in PROTOCOLS_BY_PATH_END if path.endswith(end)), None)
        if not end:
            return self.respond(404, "{}")
        protocol, respond_in_protocol = PROTOCOLS_BY_PATH_END[end]
        try:
            request = json.loads(body)
            answer = choose_answer(self.server.script, request)
        except (ValueError, AttributeError, KeyError, TypeError) as error:
            # A client gives up at a 400, where it would retry a dropped connection.
            message = f"The mock provider cannot read this request: {error!r}"
            return self.respond(400, json.dumps({"error": {"message": message}}))
        offered = list(offered_tools(request))
        called = answer.name if isinstance(answer, Call) else None
        self.server.record(Exchange(protocol, self.credentials(), offered, called, body))

        whole, events = respond_in_protocol(request.get("model", ""), answer)
        if request.get("stream") or end == ":streamGenerateContent":
            return self.respond(200, "".join(map(server_sent_event, events)), "text/event-stream")
        return self.respond(200, json.dumps(whole))

    def read_body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def credentials(self) -> list[str]:
        sent = [value for name in CREDENTIAL_HEADERS for value in self.headers.get_all(name, ())]
        # Gemini also takes its key in the address.
        sent += parse_qs(urlsplit(self.path).query).get("key", ())
        return sorted({value.removeprefix("Bearer").strip() for value in sent} - {""})

    def respond(self, status: int, text: str, content_type: str = "application/json") -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """The recorded exchanges replace the access log."""


def main(address: str, port: str, log: str, script_as_json: str) -> None:
    lock = threading.Lock()

    def append_to_log(exchange: Exchange) -> None:
        with lock, Path(log).open("a") as file:
            print(json.dumps(asdict(exchange)), file=file)

    script = Script(**json.loads(script_as_json))
    with MockProvider(script, append_to_log, int(port), address=address) as server:
        # The log appears once the port is open, so a caller can wait for it.
        Path(log).touch()
        server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
