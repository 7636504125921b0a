"""A real PgBouncer on loopback, in transaction mode, in front of a PostgreSQL server."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from dev.process import NotInstalled, Server, free_port


class PgBouncer(Server):
    """Runs inside a `with` block. `url` leads to the database of `server_url`, over so many shared `connections`."""

    def __init__(self, server_url: str, connections: int) -> None:
        self._program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
        if self._program is None:
            raise NotInstalled("PgBouncer")
        self._folder = Path(tempfile.mkdtemp(prefix="daicho-pgbouncer-"))
        super().__init__(self._folder / "pgbouncer.log", "process up")
        server, port = urlsplit(server_url), free_port()
        self.url = server._replace(netloc=f"{server.username}:{server.password}@127.0.0.1:{port}").geturl()
        (self._folder / "users").write_text(f'"{server.username}" "{server.password}"\n')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={server.hostname} port={server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {self._folder / 'users'}\n"
            f"pool_mode = transaction\ndefault_pool_size = {connections}\n"
        )

    def launch(self) -> None:
        as_user = ["-u", "nobody"] if os.geteuid() == 0 else []  # It refuses to run as root.
        if as_user:
            shutil.chown(self._folder, "nobody")
        self._spawn([str(self._program), *as_user, str(self._folder / "pgbouncer.ini")])

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self._folder)
