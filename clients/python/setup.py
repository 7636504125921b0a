"""Builds `daicho-client` from the modules of the project's own source that a client needs."""

import shutil
from pathlib import Path

from setuptools import setup

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent
MODULES = [
    "daicho/__init__.py",
    "daicho/errors.py",
    "daicho/py.typed",
    "daicho/runtime/__init__.py",
    "daicho/runtime/connecting.py",
    "api/__init__.py",
    "api/adapters/**/*.py",
    "api/client/**/*.py",
    "api/tools/**/*.py",
    "schemas/__init__.py",
    "schemas/events.py",
    "schemas/ids.py",
    "schemas/words.py",
    "schemas/wire/**/*.py",
]


def copy_source() -> None:
    for stale in ("src", "build"):
        shutil.rmtree(HERE / stale, ignore_errors=True)
    shutil.copy(PROJECT / "LICENSE", HERE)
    for pattern in MODULES:
        if not (paths := list(PROJECT.glob(pattern))):
            raise SystemExit(f"{PROJECT / pattern} is missing: build daicho-client in a whole checkout of Daicho.")
        for path in paths:
            copy = HERE / "src" / "daicho" / path.relative_to(PROJECT).as_posix().removeprefix("daicho/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)


if not (HERE / "PKG-INFO").exists():  # a source distribution holds the copies already
    copy_source()
setup()
