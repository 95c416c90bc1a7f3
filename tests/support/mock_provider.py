"""A loopback stand-in for the Anthropic, OpenAI and Gemini APIs. It runs inside a container.

Usage: mock_provider.py PORT LOG REPLY

Each generation request gets REPLY, and a JSON line in LOG with its credentials and its body.
In OpenAI's Responses protocol, a prompt `RUN{command}` first gets a call of the shell tool.
"""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

CREDENTIAL_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")
LOG_LOCK = threading.Lock()

# Each protocol returns the whole response, and the same as stream events.


def anthropic_messages(request, text):
    block = {"type": "text", "text": text}
    stop = {"stop_reason": "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 1, "output_tokens": 1}
    whole = {"id": "msg_mock", "type": "message", "role": "assistant", "model": request["model"]}
    whole |= {"content": [block], "usage": usage, **stop}
    return whole, [
        {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {**block, "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_responses(request, text):
    item = {"id": "msg_mock", "type": "message", "role": "assistant", "status": "completed"}
    item["content"] = [{"type": "output_text", "text": text, "annotations": []}]
    history = json.dumps(request["input"])
    if (wanted := re.search(r"RUN\{(.*?)\}", history)) and "function_call_output" not in history:
        item = {"id": "fc_mock", "type": "function_call", "call_id": "call_mock"}
        item |= {"name": "exec_command", "arguments": json.dumps({"cmd": wanted[1]})}
    whole = {"id": "resp_mock", "object": "response", "created_at": 1, "model": request["model"]}
    whole |= {"status": "completed", "output": [item]}
    whole["usage"] = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return whole, [
        {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def openai_chat(request, text):
    message = {"role": "assistant", "content": text}
    whole = {"id": "mock", "object": "chat.completion", "created": 1, "model": request["model"]}
    whole["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
    whole["usage"] = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    chunk = {**whole, "object": "chat.completion.chunk"}
    return whole, [
        {**chunk, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        "[DONE]",
    ]


def gemini_generate(_request, text):
    content = {"role": "model", "parts": [{"text": text}]}
    whole = {"candidates": [{"index": 0, "content": content, "finishReason": "STOP"}]}
    whole["usageMetadata"] = {"promptTokenCount": 1, "candidatesTokenCount": 1}
    return whole, [whole]


PROTOCOLS_BY_PATH_END = {
    "/messages": anthropic_messages,
    "/responses": openai_responses,
    "/chat/completions": openai_chat,
    ":generateContent": gemini_generate,
    ":streamGenerateContent": gemini_generate,
}


def server_sent_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        # 426 makes codex drop from WebSocket to plain HTTP without retrying.
        self.respond(426 if "upgrade" in self.headers else 404, "{}")

    def do_POST(self):
        path = urlsplit(self.path).path
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        protocol = next((p for end, p in PROTOCOLS_BY_PATH_END.items() if path.endswith(end)), None)
        if not protocol:
            return self.respond(404, "{}")
        self.record(body)
        request = json.loads(body)
        whole, events = protocol(request, self.server.reply)
        if request.get("stream") or path.endswith(":streamGenerateContent"):
            return self.respond(200, "".join(map(server_sent_event, events)), "text/event-stream")
        return self.respond(200, json.dumps(whole))

    def record(self, body):
        sent = {self.headers[name] for name in CREDENTIAL_HEADERS if name in self.headers}
        credentials = sorted({value.removeprefix("Bearer ") for value in sent})
        with LOG_LOCK, self.server.log.open("a") as log:
            print(json.dumps({"credentials": credentials, "body": body}), file=log)

    def respond(self, status, text, content_type="application/json"):
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """LOG replaces the access log."""


if __name__ == "__main__":
    port, log, reply = sys.argv[1:]
    with ThreadingHTTPServer(("127.0.0.1", int(port)), Handler) as server:
        server.log, server.reply = Path(log), reply
        # The log appears once the port is open, which is what a test waits for.
        server.log.touch()
        server.serve_forever()
