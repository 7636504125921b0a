import secrets
import subprocess


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder):
    git(folder, "commit", "--allow-empty", "-m", secrets.token_hex(4))
    return git(folder, "rev-parse", "HEAD")
