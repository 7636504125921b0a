"""The TypeScript client, packed, installed outside the checkout, compiled against and run on a real node."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests import ROOT
from tests.end_to_end.manual.snippets import snippets_of
from tests.support.nodes import Running
from tests.support.servers import missing

SOURCE = ROOT / "clients" / "typescript"
TOOLS = SOURCE / "node_modules"


def run(*command, cwd, **variables):
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A user's project with the tarball installed, and the client's tests and the manual's example compiled."""
    if not (shutil.which("npm") and TOOLS.exists()):
        missing("Node.js and the TypeScript client's build tools (make test-tools)")
    folder = tmp_path_factory.mktemp("typescript")
    run("npm", "pack", "--pack-destination", folder, cwd=SOURCE, PYTHON=sys.executable)
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--offline", "--no-audit", "--no-fund", *folder.glob("*.tgz"), cwd=folder)
    shutil.copy(SOURCE / "test" / "client.test.ts", folder)
    (folder / "example.ts").write_text("".join(text for kind, text in snippets_of("docs/users.md") if kind == "ts"))
    options = ["--strict", "--module", "nodenext", "--target", "es2022", "--typeRoots", TOOLS / "@types"]
    run(TOOLS / ".bin" / "tsc", *options, "client.test.ts", "example.ts", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    """The variables of a backend that is set up as the manual says."""
    node = Running(tmp_path_factory.mktemp("node") / "data")
    operator = node.client("ops", "operator")
    operator.grant_prefix("shop", "user:", role="owner")
    operator.grant("shop", "support-team")
    yield {"DAICHO_URL": node.url, "DAICHO_KEY": node.key("shop", requires_identity=True)}
    node.close()


def test_the_clients_own_tests_pass(project, backend):
    assert "# fail 0" in run("node", "--test", "--test-reporter=tap", "client.test.js", cwd=project, **backend)


def test_the_manuals_example_runs(project, backend):
    printed = run("node", "example.js", cwd=project, **backend)
    assert "[user:7] Ken's order ships to Osaka." in printed
    assert "user:7 MemoryStored mem_" in printed


def test_the_package_has_the_projects_version_and_its_lock_file_no_url():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert json.loads((SOURCE / "package.json").read_text())["version"] == version
    assert "://" not in (SOURCE / "package-lock.json").read_text()
