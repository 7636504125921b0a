"""Checks docker-compose.yml and the Dockerfile where no Docker engine runs: `python -m dev.compose`.

Compose resolves the file. Then its settings, commands and health checks run as plain processes, with every host name
changed to loopback, every port to a free one, and every path of an image to one in a temporary folder.
"""

import base64
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg
from psycopg import sql

import daicho
from daicho.producers.publisher import Publisher
from dev.kafka import java_command
from dev.postgres import Postgres, binaries
from dev.process import START_TIMEOUT, NotInstalled, Server, StartFailed, free_port

ROOT = Path(__file__).parent.parent
_MEMORY = "Deploys freeze on Fridays."


class Container(Server):
    """A process that is ready once its health check passes."""

    def __init__(self, log: Path, command: Sequence[str], health: Sequence[str], env: Mapping[str, str]) -> None:
        super().__init__(log, "")
        self._command, self._health, self.env = [*command], health, env

    def launch(self) -> None:
        self._spawn(self._command, env=self.env, cwd=self.log.parent)

    def wait_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while subprocess.run(self._health, env=self.env, capture_output=True).returncode:
            if not self.running or time.monotonic() > deadline:
                raise StartFailed(f"{self.log.stem} did not become healthy:\n{self.log.read_text()[-3000:]}")
            time.sleep(1)


class Rehearsal:
    def __init__(self, services: dict[str, Any], folder: Path, stack: ExitStack) -> None:
        self._services, self._folder, self._stack = services, folder, stack
        self._dockerfile = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
        self.ports = {port: str(free_port()) for port in ("5432", "9092", "9093", "19092")}

    def build(self) -> None:
        """The build stage's command, on the files that .dockerignore lets through."""
        (source := self._folder / "source").mkdir()
        for name in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(ROOT / name, source)
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        _run(["sh", "-c", self._local(self._instruction("RUN"), "image")], {**os.environ, "PATH": path})

    def postgres(self) -> None:
        """It makes the user and the database that the image's entry point would."""
        service = self._services["postgres"]
        given = service["environment"]
        server = self._stack.enter_context(Postgres(port=int(self.ports["5432"])))
        if given["POSTGRES_USER"] != urlsplit(server.url).username:
            raise StartFailed("dev/postgres.py must name the superuser as docker-compose.yml does")
        with psycopg.connect(server.url, autocommit=True) as admin:
            admin.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(given["POSTGRES_DB"])))
            admin.execute(sql.SQL("ALTER ROLE CURRENT_USER PASSWORD {}").format(given["POSTGRES_PASSWORD"]))
        _run(self._health("postgres"), {"PATH": str(binaries())})

    def kafka(self) -> Container:
        """The class that turns the variables into settings, and formats the storage, is the one that the image runs."""
        env = {"PATH": os.environ["PATH"], **self._environment("kafka")}
        (configs := self._folder / "kafka-settings").mkdir()
        (defaults := self._folder / "kafka-defaults").mkdir()
        for name in ("server.properties", "log4j2.yaml", "tools-log4j2.yaml"):
            (defaults / name).write_text("Configuration: {Loggers: {Root: {level: WARN}}}" * name.endswith("yaml"))
        folders = [f"--default-configs-dir={defaults}", f"--mounted-configs-dir={configs}"]
        _run(java_command("kafka.docker.KafkaDockerWrapper", "setup", *folders, f"--final-configs-dir={configs}"), env)
        command = java_command("kafka.Kafka", str(configs / "server.properties"))
        return self._start("kafka", command, self._health("kafka"), env)

    def node(self, name: str) -> Container:
        image = dict(self._local(pair, name).split("=", 1) for pair in self._instruction("ENV").split())
        env = {**_outside(), **image, **self._environment(name), "DAICHO_PORT": str(free_port())}
        env["DAICHO_ADVERTISED_URL"] = env["DAICHO_ADVERTISED_URL"].replace(":8420", f":{env['DAICHO_PORT']}")
        env["PATH"] = env["PATH"].replace("$PATH", os.environ["PATH"])
        command = json.loads(self._instruction("ENTRYPOINT")) + json.loads(self._instruction("CMD"))
        return self._start(name, command, json.loads(self._instruction("HEALTHCHECK").partition("CMD")[2]), env)

    def _start(self, name: str, command: Sequence[str], health: Sequence[str], env: Mapping[str, str]) -> Container:
        container = Container(self._folder / f"{name}.log", command, health, env)
        self._stack.callback(container.kill)
        container.start()
        print(f"{name} is healthy", flush=True)
        return container

    def _instruction(self, word: str) -> str:
        return str(re.findall(rf"^{word} (.+)", self._dockerfile, re.MULTILINE)[0])

    def _environment(self, name: str) -> dict[str, str]:
        given = self._services[name]["environment"]
        return {key: v if key.endswith(("KEY", "PASSWORD")) else self._local(v, name) for key, v in given.items()}

    def _health(self, name: str) -> list[str]:
        return [self._local(word, name) for word in self._services[name]["healthcheck"]["test"][1:]]

    def _local(self, text: str, service: str) -> str:
        text = re.sub(r"\b(kafka|postgres|node-\w)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(rf"\b({'|'.join(self.ports)})\b", lambda port: self.ports[port[0]], text)
        text = re.sub(r"(?<![\w/])/(source|opt)\b", lambda path: f"{self._folder}{path[0]}", text)
        return text.replace("/var/lib/", f"{self._folder}/{service}/")


def resolve(variables: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    """`docker compose config`, with these variables and no .env."""
    for compose in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(compose[0]) and subprocess.run([*compose, "version"], capture_output=True).returncode == 0:
            command = [*compose, "--env-file", os.devnull, "config", "--format", "json"]
            return subprocess.run(command, cwd=ROOT, env={**_outside(), **variables}, capture_output=True, text=True)
    raise NotInstalled("Docker Compose 2 or later; it needs no engine for this")


def _outside() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(("DAICHO_", "POSTGRES_", "PG"))}


def _run(command: Sequence[str], env: Mapping[str, str]) -> str:
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        raise StartFailed(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout.strip()


def _rehearse(rehearsal: Rehearsal) -> None:
    rehearsal.build()
    rehearsal.postgres()
    print("the package is installed, and postgres is healthy", flush=True)
    kafka = rehearsal.kafka()
    a, b, c = map(rehearsal.node, ("node-a", "node-b", "node-c"))
    key = _run(["daicho", "key", "create", "--identity", "me"], a.env)
    _run(["daicho", "inbox", "create", key], a.env)
    with daicho.connect(f"http://127.0.0.1:{b.env['DAICHO_PORT']}", key) as client:
        with Publisher(key, kafka=f"127.0.0.1:{rehearsal.ports['9092']}") as publisher:
            publisher.outcome(publisher.remember(_MEMORY), client)
        for container in (a, b, c, kafka):
            container.stop()
        for container in (kafka, a, b, c):
            container.start()
        if _MEMORY not in client.recall("When do deploys freeze?").context:
            raise StartFailed("node-b does not recall what was published before the restart")
    print("a key made on node-a published to its inbox, and node-b recalls the memory after a restart")
    print(_run(["daicho", "node", "list"], a.env))


def main() -> None:
    given = {
        "DAICHO_MASTER_KEY": base64.b64encode(os.urandom(32)).decode(),
        "POSTGRES_PASSWORD": secrets.token_hex(24),
    }
    try:
        if (resolved := resolve(given)).returncode:
            sys.exit(resolved.stderr)
        for name in given:
            if name not in resolve({other: value for other, value in given.items() if other != name}).stderr:
                sys.exit(f"docker-compose.yml starts without {name}")
        print("docker-compose.yml is valid, and is refused without either secret", flush=True)
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            _rehearse(Rehearsal(json.loads(resolved.stdout)["services"], Path(folder), stack))
    except NotInstalled as error:
        sys.exit(f"Install {error}.")
    except StartFailed as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
