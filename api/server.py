"""Runs the HTTP application on a thread, so that a program can be a node and go on with its own work."""

import os
import socket
import threading
import time

import uvicorn
from starlette.types import ASGIApp

from daicho.errors import Misconfigured

_DRAIN_SECONDS = 20


def listen(host: str, port: int) -> socket.socket:
    """Take a port, or say in one line why not. Port 0 is any that is free."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise Misconfigured(
            f"can't listen on {host}:{port}: {cause.lower()}; choose another --host or --port"
        ) from None


class Server:
    def __init__(self, app: ASGIApp, listener: socket.socket) -> None:
        host, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,  # paths and queries can hold users' text
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="daicho-http", daemon=True)
        self._thread.start()
        while not self._server.started:
            if not self._thread.is_alive():
                raise Misconfigured("the HTTP server did not start; the log says why")
            time.sleep(0.005)

    def close(self) -> None:
        """Take no more requests, and let those under way finish."""
        self._server.should_exit = True
        self._thread.join()
