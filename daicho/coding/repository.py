"""What git says of the repository that holds a folder. Without git, or outside one, there is none."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_COMMIT = re.compile(r"[0-9a-f]{4,64}")
_REMOTE = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?([^/:@]+)(?::\d+(?=/))?[:/]/*([^?#]+)")
_LONGEST_NAME = 195
_MOST_FILES = 200


@dataclass(frozen=True)
class Repository:
    """`home` is the main work tree, which is `root` unless this is a linked one."""

    root: Path
    home: Path

    @staticmethod
    def holding(folder: Path) -> "Repository | None":
        places = _git(folder, "rev-parse", "--show-toplevel", "--git-common-dir").split("\n")
        if len(places) != 2:
            return None
        common = (folder / places[1]).resolve()
        return Repository(Path(places[0]), common.parent if common.name == ".git" else common)

    def domain(self) -> str:
        """Its origin's host and path, which every clone shares; with no origin, its own path."""
        origin = _git(self.root, "config", "--get", "remote.origin.url").removeprefix("file://")
        if not origin.startswith(".") and (remote := _REMOTE.match(origin)):
            name = f"{remote[1].lower()}/{remote[2]}"
        else:
            name = str((self.home / origin).resolve())
        return "repo:" + name.rstrip("/").removesuffix(".git").rstrip("/")[-_LONGEST_NAME:]

    def worktrees(self) -> list[Path]:
        """This one, and the others that are on disk."""
        lines = _git(self.root, "worktree", "list", "--porcelain").split("\n")
        others = (Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))
        return list(dict.fromkeys([self.root, *(path for path in others if (path / ".git").exists())]))

    def exclude_file(self) -> Path:
        """The patterns that git ignores in this clone alone."""
        return (self.root / _git(self.root, "rev-parse", "--git-path", "info/exclude")).resolve()

    def staged(self, path: Path) -> bytes:
        """The file as `git restore` would write it, or nothing if git does not have it."""
        return _output(self.root, "cat-file", "--filters", f":{path.relative_to(self.root).as_posix()}")

    def commit(self) -> str | None:
        return _git(self.root, "rev-parse", "--quiet", "--verify", "HEAD") or None

    def branch(self) -> str | None:
        return _git(self.root, "symbolic-ref", "--quiet", "--short", "HEAD") or None

    def line_of_work(self) -> str:
        """What its handoffs are kept under: the branch, or `HEAD`, as git says, when none is checked out."""
        return self.branch() or "HEAD"

    def facts(self) -> dict[str, Any]:
        """The fields of a handoff that git can give."""
        return {"commit": self.commit(), "branch": self.line_of_work(), "uncommitted": self.uncommitted()}

    def uncommitted(self) -> list[str]:
        entries = _git(self.root, "status", "--porcelain", "--no-renames", "-z").split("\0")
        files = [entry[3:] for entry in entries if entry]
        if len(files) > _MOST_FILES:
            files[_MOST_FILES:] = [f"and {len(files) - _MOST_FILES} more"]
        return files

    def drift(self, handed_at: str | None) -> str | None:
        """A warning, if HEAD is not the commit of the handoff. That is stored text, so git gets it only as a hash."""
        head, then = self.commit(), (handed_at or "").strip().lower()
        if not head or not then or (_COMMIT.fullmatch(then) and head.startswith(then)):
            return None
        if not _COMMIT.fullmatch(then):
            return f"Drift can't be checked: the last handoff's commit is not a hash. HEAD is {head[:12]}."
        counts = _git(self.root, "rev-list", "--left-right", "--count", f"{then}...HEAD", "--").split()
        if len(counts) == 2:
            behind, ahead = map(int, counts)
            moves = [f"{n} commit{'s' * (n > 1)} {way}" for n, way in ((ahead, "ahead"), (behind, "behind")) if n]
            detail = f"{' and '.join(moves)}; see `git log --oneline {then[:12]}...HEAD`"
        else:
            detail = "and this clone does not have the handoff's commit"
        return f"Drift: the repository has moved since the last handoff, at {then[:12]}. HEAD is {head[:12]}, {detail}."


def _git(folder: Path, *arguments: str) -> str:
    return _output(folder, *arguments).decode(errors="replace").rstrip("\n")


def _output(folder: Path, *arguments: str) -> bytes:
    """What git prints, or nothing if it fails."""
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return b""
    return done.stdout if done.returncode == 0 else b""
