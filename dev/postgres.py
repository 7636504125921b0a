"""A real PostgreSQL server on loopback. `python -m dev.postgres` runs a throwaway one in the foreground."""

import argparse
import os
import pwd
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil  # type: ignore[import-untyped, unused-ignore]

from dev.process import NotInstalled, Server, StartFailed, free_port, is_free


def binaries() -> Path:
    """The folder of `initdb` and `postgres`: DAICHO_TEST_POSTGRES_BIN, else by PATH, else Debian's newest."""
    if chosen := os.environ.get("DAICHO_TEST_POSTGRES_BIN"):
        folders = [Path(chosen)]
    else:
        debian = Path("/usr/lib/postgresql").glob("*/bin")
        folders = sorted(debian, key=lambda folder: [int(n) for n in re.findall(r"\d+", str(folder))], reverse=True)
        if on_path := shutil.which("postgres"):
            folders.insert(0, Path(on_path).resolve().parent)
    for folder in folders:
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            return folder.absolute()
    raise NotInstalled("a PostgreSQL server (initdb and postgres on PATH, or their folder in DAICHO_TEST_POSTGRES_BIN)")


class Postgres(Server):
    """A server that runs inside a `with` block, whose data is deleted at the end. `url` names its superuser.

    With no `folder` it makes its own, because under root it runs as another user, who can't enter root's.
    `environment` is a conda environment whose server to run in place of the machine's. `host` is for a namespace.
    """

    stop_signal = signal.SIGINT  # Does not wait for clients to leave.
    kill_signal = signal.SIGQUIT  # No checkpoint, so the next start is a crash recovery; SIGKILL would leave children.

    def __init__(
        self,
        folder: Path | None = None,
        port: int | None = None,
        environment: Path | None = None,
        host: str = "127.0.0.1",
    ) -> None:
        self._host = host
        self._binaries = environment / "bin" if environment else binaries()
        self._folder = Path(tempfile.mkdtemp(prefix="daicho-postgres-", dir=folder)).absolute()
        super().__init__(self._folder / "postgres.log", "ready to accept connections")
        self._data = self._folder / "data"
        self._password = secrets.token_hex(12)
        self._run_as = _unprivileged()
        if environment and self._run_as:  # it may lie in root's home
            self._binaries = _clone(environment, self._folder / "environment") / "bin"
        self.port = port or free_port()
        self.url = f"postgresql://daicho:{self._password}@{host}:{self.port}/postgres"

    def launch(self) -> None:
        if not self._data.exists():
            self._initialise()
        settings = {
            "listen_addresses": self._host,
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 300,
            "shared_buffers": "64MB",
        }
        command = [str(self._binaries / "postgres"), "-D", str(self._data)]
        self._spawn(command + [f"--{name}={value}" for name, value in settings.items()], cwd="/", **self._run_as)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self._folder)

    def _signal(self, number: signal.Signals) -> None:
        """Each connection has a process of its own, and a pause must reach them all."""
        if self.running:
            super()._signal(number)
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(self.pid).children():
                    with suppress(psutil.NoSuchProcess):
                        child.send_signal(number)

    def _initialise(self) -> None:
        password_file = self._folder / "password"
        password_file.write_text(self._password)
        if self._run_as:
            for path in (self._folder, password_file):
                os.chown(path, self._run_as["user"], self._run_as["group"])
        command = [str(self._binaries / "initdb"), "-D", str(self._data), "--no-sync", "--locale=C", "--encoding=UTF8"]
        command += ["--username=daicho", "--auth=scram-sha-256", f"--pwfile={password_file}"]
        result = subprocess.run(command, capture_output=True, text=True, cwd="/", **self._run_as)
        if result.returncode != 0:
            raise StartFailed(f"initdb failed:\n{result.stderr[-2000:]}")
        (self._data / "pg_hba.conf").write_text("host all all samenet scram-sha-256\n")


def _clone(environment: Path, folder: Path) -> Path:
    """A plain copy won't do, because conda writes an environment's path into its programs."""
    command = ["micromamba", "create", "-y", "-q", "--offline", "-p", str(folder), "--clone", str(environment)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise StartFailed(f"micromamba could not clone {environment}:\n{result.stderr[-2000:]}")
    return folder


def _unprivileged() -> dict[str, Any]:
    """Options for `subprocess` that drop root, as which PostgreSQL refuses to run."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m dev.postgres", description="Run a throwaway PostgreSQL server.")
    parser.add_argument("--port", type=int, help="default: a free one")
    parser.add_argument("--under", type=Path, help="the folder in which to make its temporary one")
    options = parser.parse_args()
    if options.port and not is_free(options.port):
        sys.exit(f"Port {options.port} is in use: stop what listens there, or choose another with --port.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), Postgres(options.under, options.port) as server:
            print(f"PostgreSQL is listening at {server.url}\nCtrl-C stops it and deletes its data.", flush=True)
            while server.running:
                time.sleep(0.5)
            sys.exit(f"The server stopped:\n{server.log.read_text()[-2000:]}")
    except NotInstalled as error:
        sys.exit(f"Install {error}.")
    except (StartFailed, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
