"""Random ids. They say nothing of what they name, so they may stand in clear text."""

import re
import secrets

_ID = re.compile(r"[a-z]{3,4}_[0-9a-f]{12,32}")


def new_id(prefix: str) -> str:
    """A fresh id such as `mem_3f9c…`, with 96 random bits."""
    return f"{prefix}_{secrets.token_hex(12)}"


def is_id(text: str) -> bool:
    """Whether a caller's text has the form of an id, and so may stand in an event or a query."""
    return _ID.fullmatch(text) is not None
