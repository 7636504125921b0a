import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants

from daicho.errors import Unavailable
from daicho.models.onnx.source import Source
from daicho.models.progress import ignore


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A hub's mirror that answers with the status that the file is named after, and with a notice for the user."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(int(self.path[-3:]))
            self.send_header("X-HF-Warning", f"{tmp_path.name}; Set a token to get higher rate limits.")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        yield Source("some/model", ignore)
        server.shutdown()


def test_a_mirrors_plain_404_means_that_the_model_has_no_such_file(mirror):
    assert mirror.find("404") is None
    with pytest.raises(Unavailable, match="cannot be downloaded"):
        mirror.find("403")


def test_the_hubs_notices_are_not_logged(mirror, caplog):
    """They would reach standard error, where `daicho mcp` prints nothing in normal use."""
    mirror.find("404")
    assert "rate limits" not in caplog.text
