#!/usr/bin/python3
"""Stands in for a host application such as chartr. Usage: spawner -addr HOST:PORT

GET /api/health answers, and GET /spawn/NAME runs `NAME --version` from PATH.
"""

import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/api/health" and not Path("/tmp/unwell").exists():
            self.answer({"uid": os.getuid()})
        elif self.path.startswith("/spawn/"):
            command = [self.path.removeprefix("/spawn/"), "--version"]
            agent = subprocess.run(command, capture_output=True, text=True)
            self.answer({"status": agent.returncode, "printed": agent.stdout.strip()})
        else:
            self.send_error(503)

    def answer(self, value):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


if __name__ == "__main__":
    host, _, port = sys.argv[sys.argv.index("-addr") + 1].rpartition(":")
    HTTPServer((host, int(port)), Handler).serve_forever()
