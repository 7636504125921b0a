"""Places the five top-level folders inside the package `daicho`, so that the wheel installs one name.

The links in `daicho/` do the same for a checkout, but a build must not need them: on Windows they are plain files.
"""

from setuptools import find_packages, setup

FOLDERS = ["api", "processors", "producers", "projections", "schemas"]


def packages_of(folders: list[str]) -> list[str]:
    found = find_packages(include=[pattern for name in folders for pattern in (name, f"{name}.*")])
    if missing := [name for name in folders if name not in found]:
        raise SystemExit(f"The source is not whole: {', '.join(missing)} must lie beside setup.py.")
    return found


setup(
    packages=sorted({*packages_of(["daicho"]), *(f"daicho.{name}" for name in packages_of(FOLDERS))}),
    package_dir={"daicho": "daicho"} | {f"daicho.{name}": name for name in FOLDERS},
)
