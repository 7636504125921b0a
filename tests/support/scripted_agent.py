"""A loopback server that plays an agent's model in Anthropic's protocol, and keeps every request that it gets.

Each request that offers tools gets the next step: a `Use` of a tool, or a text. Then the model only says "Done."
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from secrets import token_hex


@dataclass
class Use:
    """`tokens` is the size of the prompt that the reply reports."""

    name: str
    input: dict = field(default_factory=dict)
    tokens: int = 1000


class ScriptedAgent:
    def __init__(self, *steps):
        self.requests = []
        self._steps = list(steps)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.agent = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def tool_results(self):
        """The text of each tool's result, as the model got it."""
        results = {block["tool_use_id"]: _text(block) for block in _blocks(self.requests) if "tool_use_id" in block}
        return list(results.values())

    def received(self, first=None):
        """All the text of the messages in the `first` so many requests, or in all."""
        return "\n".join(dict.fromkeys(map(_text, _blocks(self.requests[:first]))))

    def reply_to(self, request):
        step = "Done."
        if request.get("tools") or request.get("thread"):  # a thread keeps the tools of its first request
            self.requests.append(request)
            step = self._steps.pop(0) if self._steps else step
        uses = isinstance(step, Use)
        use = uses and {"type": "tool_use", "id": f"toolu_{token_hex(8)}", "name": step.name, "input": step.input}
        return {
            "id": f"msg_{token_hex(8)}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [use or {"type": "text", "text": step}],
            "stop_reason": "tool_use" if uses else "end_turn",
            "usage": {"input_tokens": step.tokens if uses else 1000, "output_tokens": 10},
        }


def _blocks(requests):
    return [block for request in requests for each in request["messages"] for block in _as_blocks(each["content"])]


def _as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(block):
    return block.get("text") or "\n".join(map(_text, _as_blocks(block.get("content", []))))


def _events(message):
    [block] = message["content"]
    if block["type"] == "text":
        start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        start, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    events = {
        "message_start": {"message": message | {"content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": start},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]},
        "message_stop": {},
    }
    return "".join(f"event: {name}\ndata: {json.dumps({'type': name} | data)}\n\n" for name, data in events.items())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.partition("?")[0].endswith("/v1/messages"):
            return self.send_error(404)
        message, streams = self.server.agent.reply_to(request), request.get("stream")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
        self.end_headers()
        return self.wfile.write((_events(message) if streams else json.dumps(message)).encode())

    def log_message(self, *_):
        pass
