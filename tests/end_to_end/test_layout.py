"""The shape of the source, and of what is installed from it."""

import ast
import os
import re
import shutil
import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from tests import ROOT
from tests.support.nodes import environment

LINKED = ["api", "processors", "producers", "projections", "schemas"]
ROWS = [
    ["errors", "settings", "schemas"],
    ["ledger"],
    ["auth"],
    ["text", "models"],
    ["projections"],
    ["producers"],
    ["processors"],
    ["api"],
]


def row_of(name):
    return next((number for number, row in enumerate(ROWS) if name in row), len(ROWS))


def source_files():
    for folder, folders, files in os.walk(ROOT / "daicho", followlinks=True):
        folders[:] = [name for name in folders if name != "__pycache__"]
        yield from (Path(folder, name) for name in files)


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names)


def test_the_top_level_folders_are_linked_into_the_package():
    """Without the links, mypy would check almost nothing and report success."""
    assert [(ROOT / "daicho" / name).readlink() for name in LINKED] == [Path("..", name) for name in LINKED]


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, such as Debian 12's, matches those wrongly. An atomic group does the same job."""
    possessive = re.compile(r"(?<!\\)\)([*+?]|\{[\d,]+\})\+")
    assert [path.name for path in source_files() if path.suffix == ".py" and possessive.search(path.read_text())] == []


def test_a_row_imports_only_from_the_rows_above_it():
    upward = []
    for path in (path for path in source_files() if path.suffix == ".py"):
        own = row_of(path.relative_to(ROOT / "daicho").parts[0].removesuffix(".py"))
        for name in imports_of(path):
            top, _, rest = name.partition(".")
            if top in [*LINKED, "", "tests", "dev", "benchmarks"] or (
                top == "daicho" and row_of(rest.split(".")[0]) > own
            ):
                upward.append(f"{path.relative_to(ROOT)} imports {name}")
    assert upward == []


def test_no_modules_import_one_another_in_a_circle():
    files = [path for path in source_files() if path.suffix == ".py"]
    modules = {".".join(p.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): p for p in files}
    needs = {
        module: {name if name in modules else name.rpartition(".")[0] for name in imports_of(path)} - {module}
        for module, path in modules.items()
    }
    assert set(TopologicalSorter(needs).static_order()) >= set(modules)


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the files that a clone would have."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ["daicho", *LINKED]:
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "copy"],
    ):
        run("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(checkout, tmp_path_factory):
    """Built in a clone that has plain files in place of the links, as is usual on Windows."""
    folder = tmp_path_factory.mktemp("dist")
    run("git", "clone", "--config", "core.symlinks=false", checkout, folder / "clone")
    assert (folder / "clone" / "daicho" / "api").is_file()
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, folder / "clone")
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_module_and_data_file_under_one_name(wheel):
    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert held == {path.relative_to(ROOT).as_posix() for path in source_files()}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_runs_the_demo_beside_a_users_own_api_and_schemas(origin, checkout, wheel, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    packages = next((tmp_path / "env" / "lib").glob("python*/site-packages"))
    source = wheel if origin == "wheel" else f"git+{checkout.as_uri()}"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        packages,
        source,
    )
    # The dependencies are borrowed. A plain path does not run the hook through which this checkout is installed.
    (packages / "dependencies.pth").write_text(str(Path(pytest.__file__).parents[1]))
    for name in ("api", "schemas"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('the user\\'s own package was imported')")
    python = tmp_path / "env" / "bin" / "python"

    assert run(python, "-c", "import daicho; print(daicho.__file__)", cwd=tmp_path).startswith(str(packages))
    story = run(python, "-m", "daicho", "demo", cwd=tmp_path, env=environment())
    assert "-> Tickets 4127 and 4133 are the same bug." in story
    assert "receipt    era_" in story
