"""A pytest plugin that gives tests an embedder behind an endpoint of their own."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from daicho.models.embedders.loading import load_embedder
from daicho.settings.recall import RecallSettings


class Endpoint(BaseHTTPRequestHandler):
    """Gives a text the vector (its length, 1), lists the rows backwards, and lets the server spoil its reply."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body["model"]))
        self.server.texts += body["input"]
        rows = [{"index": number, "embedding": [len(text), 1]} for number, text in enumerate(body["input"])]
        status, reply = self.server.spoiled or (200, json.dumps({"data": rows[::-1]}))
        if len(rows) > self.server.most or "poison" in body["input"]:
            status, reply = 400, '{"error": {"message": "batch size is invalid"}}'
        self.send_response(status)
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()
        self.wfile.write(reply.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.seen, server.spoiled, server.most, server.retry_after = [], None, 2048, None
        server.texts = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1/"
        yield server, load_embedder(RecallSettings(embedder="openai:tiny:latest", embedder_url=url, embedder_key="k"))
        server.shutdown()
