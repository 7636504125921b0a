"""A loopback server that speaks both model protocols and gives the replies, or faults, that a test scripts.

    with ScriptedLlm() as server:
        server.script("Facts", Http(429), {"memories": []})   # by the reply's class name; the last one repeats
        node = open_node(**server.settings())

A step is a dict (sent as the model's JSON), a Text, an Http, a Hang, or a function from the Call to one of those.
"""

import json
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 11, 7

# What a model that has nothing to say would reply, so that a test scripts only what it is about.
QUIET = {
    "Facts": {"memories": []},
    "Details": {"memories": []},
    "Lessons": {"lessons": []},
    "Comparisons": {"verdicts": []},
    "Sensitivity": {"health": 0, "address": 0, "finance": 0},
    "QueryAnalysis": {"keywords": [], "hypothetical": ""},
    "CitedAnswer": {"known": False, "answer": "", "sources": []},
}


@dataclass
class Text:
    """The model's text exactly as given."""

    text: str
    cut_off: bool = False


@dataclass
class Http:
    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""


@dataclass
class Hang:
    """No answer until `until` is set or the server stops; then the step `then`, or a dropped connection."""

    until: threading.Event = field(default_factory=threading.Event)
    then: object = None


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def anthropic(self):
        return self.path.partition("?")[0].endswith("/messages")

    @property
    def schema(self):
        if in_prompt := self.instructions.partition("must fit this schema: ")[2]:
            return json.loads(in_prompt)
        if self.anthropic:
            return self.body["output_config"]["format"]["schema"]
        return self.body["response_format"]["json_schema"]["schema"]

    @property
    def shape(self):
        return self.schema["title"].lstrip("_")

    @property
    def instructions(self):
        return self.body["system"] if self.anthropic else self.body["messages"][0]["content"]

    @property
    def data(self):
        return self.body["messages"][-1]["content"]


class ScriptedLlm:
    def __init__(self):
        self.calls = []
        self.most_at_once = 0
        self._in_flight = 0
        self._steps = defaultdict(list)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.scripted = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def settings(self, roles=("small", "large"), provider="openai"):
        """Keyword arguments for `Settings` that point the given roles here."""
        values = {"model": "scripted", "url": self.url, "provider": provider}
        return {f"llm_{role}_{name}": value for role in roles for name, value in values.items()}

    def script(self, shape, *steps):
        with self._lock:
            self._steps[shape] = list(steps)

    def calls_for(self, shape):
        return [call for call in self.calls if call.shape == shape]

    def respond(self, call):
        with self._lock:
            self.calls.append(call)
            self._in_flight += 1
            self.most_at_once = max(self.most_at_once, self._in_flight)
            steps = self._steps[call.shape] or [QUIET.get(call.shape, Http(501))]
            step = steps.pop(0) if len(steps) > 1 else steps[0]
        try:
            return self._play(step, call)
        finally:
            with self._lock:
                self._in_flight -= 1

    def _play(self, step, call):
        if callable(step):
            return self._play(step(call), call)
        if isinstance(step, Hang):
            while not (step.until.wait(0.01) or self._stopping.is_set()):
                pass
            return self._play(step.then, call)
        if isinstance(step, dict):
            step = Text(json.dumps(step))
        if isinstance(step, Text):
            return Http(200, body=json.dumps(_anthropic(step) if call.anthropic else _openai(step)).encode())
        return step


def _openai(reply):
    message = {"role": "assistant", "content": reply.text}
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if reply.cut_off else "stop"}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
    }


def _anthropic(reply):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [{"type": "text", "text": reply.text}],
        "stop_reason": "max_tokens" if reply.cut_off else "end_turn",
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.scripted.respond(Call(self.path, headers, body))
        if response is None:
            return
        try:
            self.send_response(response.status)
            sent = {"Content-Type": "application/json", "Content-Length": len(response.body), **response.headers}
            for name, value in sent.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(response.body)
        except ConnectionError:
            pass  # the client gave up, as some tests intend

    def log_message(self, *_):
        pass
