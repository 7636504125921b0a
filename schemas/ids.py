"""Random ids. They say nothing of what they name, so they may stand in clear text."""

import re
import secrets

_ID = re.compile(r"[a-z]{3,4}_[0-9a-f]{12,32}")


def new_id(prefix: str) -> str:
    """A fresh id such as `mem_3f9c…`, with 96 random bits."""
    return f"{prefix}_{secrets.token_hex(12)}"


def key_id_of(key: str) -> str:
    """The id of an API key. Any other text, such as the id itself, comes back as it is."""
    return "key_" + key.split("_")[1] if key.startswith("daicho_") else key


def is_id(text: str) -> bool:
    """Whether a caller's text has the form of an id, and so may stand in an event or a query."""
    return _ID.fullmatch(text) is not None
