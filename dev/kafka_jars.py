"""Finds Java, and fetches a Kafka broker's jars from Apache's Maven artifacts into the user's cache."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock

from dev.process import NotInstalled, StartFailed

POM = Path(__file__).with_name("pom.xml")
COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
OLDEST_JAVA = 17


@cache
def java() -> str:
    """The first Java, on PATH or under JAVA_HOME, that can run a broker."""
    home = os.environ.get("JAVA_HOME")
    for program in filter(None, (shutil.which("java"), home and shutil.which("java", path=Path(home, "bin")))):
        banner = subprocess.run([program, "-version"], capture_output=True, text=True).stderr
        if (version := re.search(r'version "(\d+)', banner)) and int(version[1]) >= OLDEST_JAVA:
            return program
    raise NotInstalled(f"Java {OLDEST_JAVA} or later, to run a Kafka broker")


def jars() -> Path:
    """The folder of jars, fetched on first use. It appears whole or not at all."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "daicho"
    folder = root / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / "kafka.lock"):
        if not folder.is_dir():
            _fetch(folder)
    return folder


def _fetch(folder: Path) -> None:
    maven = shutil.which("mvn")
    if maven is None:
        raise NotInstalled("Maven (mvn), to fetch a Kafka broker")
    print(f"Fetching Kafka with Maven into {folder}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        fetched = Path(scratch, "jars")
        command = [maven, "--batch-mode", "--quiet", "--file", str(POM), COPY, f"-DoutputDirectory={fetched}"]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if result.returncode != 0:
            raise StartFailed(f"Maven could not fetch Kafka:\n{result.stdout[-2000:]}")
        fetched.rename(folder)
