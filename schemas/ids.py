"""Random ids. They say nothing of what they name, so they may stand in clear text."""

import secrets


def new_id(prefix: str) -> str:
    """A fresh id such as `mem_3f9c…`, with 96 random bits."""
    return f"{prefix}_{secrets.token_hex(12)}"
