"""The light distribution, built by way of its source archive, and run with nothing but its own dependencies."""

import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import distribution

import pytest
from packaging.requirements import Requirement

from tests import ROOT

LIGHT, FULL = (
    tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"] for folder in ("clients/python", ".")
)
STORY = """
import asyncio, importlib, pkgutil, sys
import daicho
from daicho.api.adapters.functions import dispatch

for module in pkgutil.walk_packages(daicho.__path__, "daicho."):
    if module.name.rpartition(".")[2] not in ("anthropic", "langgraph"):
        importlib.import_module(module.name)
with daicho.connect(*sys.argv[1:]) as memory:
    memory.remember("The kiln fires at dawn.")
    print(dispatch(memory, {"type": "tool_use", "id": "1", "name": "recall", "input": {"query": "kiln"}})["content"])
print(asyncio.run(daicho.connect_async(*sys.argv[1:]).status()).identity)
for lacking in (lambda: daicho.open("data", "me"), lambda: daicho.open_async("data", "me")):
    try:
        lacking()
    except daicho.DaichoError as error:
        print(error)
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def closure(requirements):
    """The installed distributions that these requirements bring with them."""
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield (found := distribution(requirement.name))
            yield from closure(found.requires or [])


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """What `pip install` of the wheel would leave in site-packages."""
    folder = tmp_path_factory.mktemp("light")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT / "clients" / "python")
    zipfile.ZipFile(next(folder.glob("daicho_client-*.whl"))).extractall(folder / "packages")
    for found in closure(LIGHT["dependencies"]):
        for file in (file for file in found.files if ".." not in file.parts and file.locate().exists()):
            (copy := folder / "packages" / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.locate(), copy)
    return folder / "packages"


def test_it_calls_a_node_and_says_what_to_install_for_a_data_directory(packages, node):
    printed = run(sys.executable, "-S", "-E", "-c", STORY, node.url, node.key(), cwd=packages)

    assert "The kiln fires at dawn." in printed
    assert "\nalice\n" in printed
    assert printed.count("install the full package") == 2
    assert not (packages / "data").exists()


def test_the_adapters_of_the_extras_need_nothing_more_of_the_source(packages):
    code = "import daicho.api.adapters.anthropic, daicho.api.adapters.langgraph as last; print(last.__file__)"
    assert run(sys.executable, "-c", code, cwd=packages).startswith(str(packages))


def test_it_takes_under_40_mb_with_its_dependencies(packages):
    assert sum(path.stat().st_size for path in packages.rglob("*")) < 40_000_000


def test_it_has_the_projects_version_and_requirements():
    def required(project):
        return {
            *project["dependencies"],
            *(name for extra in project["optional-dependencies"].values() for name in extra),
        }

    assert (LIGHT["version"], LIGHT["requires-python"]) == (FULL["version"], FULL["requires-python"])
    assert required(LIGHT) <= required(FULL)
