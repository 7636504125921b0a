"""Runs a page's snippets as a reader would: in order, in one shell, in a folder of their own."""

import itertools
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from dev.process import free_port
from tests import ROOT
from tests.support.nodes import environment

PAGES = [str(path.relative_to(ROOT)) for path in sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])]


def snippets_of(page):
    """Each fenced block, as (language, text)."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def commands_of(page):
    """The blocks that a reader runs, less those of `make` targets, which are how the tests themselves are run."""
    return [each for each in snippets_of(page) if each[0] in ("sh", "python") and not each[1].startswith("make ")]


def not_printed(page, printed):
    """The lines that a page shows directly under its commands, and that they did not print."""
    text = (ROOT / page).read_text(encoding="utf-8")
    shown = "".join(re.findall(r"^```\n\n```text\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    printed = _steady(printed)
    return [line for line in shown.splitlines() if any(part not in printed for part in _steady(line).split("…"))]


def _steady(text):
    """Without what changes from run to run: paths, ids, numbers, and the padding round them."""
    return re.sub(r" +", " ", re.sub(r"(?<!\S)/\S+|[0-9a-f]{8,}|\d[\d.,]*", "0", text))


def variables_of(home, **settings):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return environment(**settings) | {"HOME": str(home), "PATH": path}


def run(snippets, folder, replacing=(), **settings):
    """What they print. Python blocks that follow each other share a program, and the ports become free ones.

    `replacing` maps the page's stand-ins, such as a database's URL, to the test's own.
    """
    script = ""
    for language, group in itertools.groupby(snippets, key=lambda snippet: snippet[0]):
        text = "".join(text for _, text in group)
        script += f"python -c {shlex.quote(text)}\n" if language == "python" else text
    ports = {"8420": str(free_port()), "8421": str(free_port())}
    script = re.sub(r"\b842[01]\b", lambda port: ports[port[0]], script)
    for stand_in, real in dict(replacing).items():
        assert stand_in in script
        script = script.replace(stand_in, real)
    variables = variables_of(folder, port=ports["8420"], **settings)
    output = folder / "snippets.log"
    with output.open("w") as log:
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        shell = subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log, start_new_session=True)
    try:
        assert shell.wait() == 0, output.read_text()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)  # the nodes that the page left running
    return output.read_text()
