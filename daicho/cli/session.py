"""What most commands share: the options that say which node to call, and printing its replies."""

import inspect
import json
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from daicho.errors import Misconfigured

if TYPE_CHECKING:
    from pydantic import BaseModel

    from daicho.api.client import Client
    from daicho.api.client.endpoint import Endpoint

DEFAULT_DATA = "daicho-data"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

Domain = Annotated[str | None, typer.Option(help="The domain; `general` if not given.")]
Domains = Annotated[list[str] | None, typer.Option(help="A domain to read, or `*` for all. May be repeated.")]
Attributes = Annotated[str | None, typer.Option(help="A JSON object.")]
Prefix = Annotated[str | None, typer.Option(help="Cover every identity whose name starts with this.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")]


@dataclass
class Session:
    """One run of a command. With `data` it works on a directory, whether or not a node runs there."""

    data: Annotated[Path | None, typer.Option(help="A data directory. [env: DAICHO_DATA]")] = None
    identity: Annotated[str | None, typer.Option(help="Whose memory. [env: DAICHO_IDENTITY]")] = None
    url: Annotated[str | None, typer.Option(help="A node's URL, in place of --data. [env: DAICHO_URL]")] = None
    key: Annotated[str | None, typer.Option(help="The API key for --url. [env: DAICHO_KEY]")] = None
    as_json: Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")] = False

    def __post_init__(self) -> None:
        if self.data and self.url:
            raise typer.BadParameter("give --data or --url, not both")
        # A key in the environment names no place, so a directory that is named there comes first.
        only_a_key = os.environ.get("DAICHO_KEY") and not os.environ.get("DAICHO_DATA")
        remote = self.url or self.key or os.environ.get("DAICHO_URL") or only_a_key
        self.names_a_place = bool(self.data or remote or os.environ.get("DAICHO_DATA"))
        if not self.data and not remote:
            self.data = Path(os.environ.get("DAICHO_DATA") or DEFAULT_DATA)
        self.identity = self.identity or os.environ.get("DAICHO_IDENTITY") or None

    @cached_property
    def client(self) -> "Client":
        """A client of the identity's memory."""
        self.require_identity()
        return self._connect()

    @cached_property
    def endpoint(self) -> "Endpoint":
        """The identity's node, with no more than an agent's role on a data directory. This loads none of the client."""
        self.require_identity()
        if self.data and self.identity:
            from daicho.runtime.local import LocalEndpoint

            return LocalEndpoint(self.data, self.identity, "agent", {})
        from daicho.api.client.endpoint import RemoteEndpoint

        return RemoteEndpoint.named(self.url, self.key)

    @property
    def named_identity(self) -> str | None:
        """The identity that requests to `endpoint` must name, since the key is another's."""
        return None if self.data else self.identity

    def require_identity(self) -> None:
        if self.data and not self.identity:
            raise typer.BadParameter("say whose memory, with --identity NAME; or give --url and --key")

    @cached_property
    def operator(self) -> "Client":
        """A client for work on the node itself. It needs no identity, and never starts a ledger by mistake."""
        if self.data and not (self.data.expanduser() / "node.lock").exists() and not (self.data / "ledger").exists():
            raise Misconfigured(f"{self.data} is not a data directory: check --data")
        return self._connect()

    def covering(self, prefix: str | None) -> "Client":
        """A client for a command that takes `--prefix` in place of an identity."""
        if prefix is None:
            return self.client
        if self.identity not in (None, os.environ.get("DAICHO_IDENTITY")):
            raise typer.BadParameter("give --identity or --prefix, not both")
        self.identity = None
        return self.operator

    def show(self, reply: "BaseModel", *lines: str) -> None:
        """Print the reply as JSON if that was asked for, and otherwise the lines."""
        if self.as_json:
            print(reply.model_dump_json())
        elif lines:
            say("\n".join(lines))

    def close(self) -> None:
        for name in ("client", "operator", "endpoint"):
            if name in vars(self):
                getattr(self, name).close()

    def _connect(self) -> "Client":
        from daicho.runtime import connecting

        if self.data:
            return connecting.open(self.data, self.identity or "operator", role="operator")
        return connecting.connect(self.url, self.key, identity=self.identity, timeout=None)


def with_session(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the fields of `Session` to a command's options. The command gets the session as its first argument."""
    shared = [each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(Session).parameters.values()]
    own = list(inspect.signature(command).parameters.values())[1:]

    @wraps(command)
    def run(**arguments: Any) -> None:
        session = Session(**{each.name: arguments.pop(each.name) for each in shared})
        try:
            command(session, **arguments)
        finally:
            session.close()

    setattr(run, "__signature__", inspect.Signature(own + shared))  # noqa: B010
    run.__annotations__ = {each.name: each.annotation for each in own + shared}
    return run


def say(text: str, *, err: bool = False) -> None:
    """Print text that may be a user's, with nothing in it that a terminal would obey."""
    print(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")), file=sys.stderr if err else None)


def json_object(text: str | None, option: str = "--attributes") -> dict[str, Any] | None:
    try:
        value = None if text is None else json.loads(text)
    except (ValueError, RecursionError):
        value = text
    if value is not None and not isinstance(value, dict):
        raise typer.BadParameter('it must be a JSON object, such as {"rule": "disk-full"}', param_hint=option)
    return value
