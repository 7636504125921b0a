"""The demo: one agent learns, another recalls, and a stranger finds nothing."""

import tempfile
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from daicho.api.client import Client

app = typer.Typer()

_DOMAIN = "project:support"
_CONVERSATION = [
    {"role": "user", "content": "Checkout times out again, but only for baskets with a gift card in them."},
    {"role": "assistant", "content": "Both traces stop in the gift card balance call, which has no time-out."},
    {"role": "user", "content": "請求書の締め日は毎月20日なので、それまでに直したいです。"},
]
_QUESTIONS = ["Which tickets are duplicates?", "What do we run CI on?", "請求書の締め日はいつ?"]
_NEXT = """
Now start a server and connect an agent:

  {daicho} key create --identity support     # prints a key
  {daicho} serve                             # http://127.0.0.1:8420, with its data in ./daicho-data

  import daicho
  memory = daicho.connect("http://127.0.0.1:8420", key=KEY)
  memory.remember("Tickets 4127 and 4133 are the same bug.")

Or give it to an MCP client, with no server to start:

  claude mcp add daicho -- {daicho} mcp --data ~/.daicho --identity me"""


@app.command()
def demo() -> None:
    """See it work, in a folder that is deleted afterwards."""
    import logging
    import shutil
    import sys

    import daicho

    logging.basicConfig(level=logging.WARNING, format="  (%(message)s)")
    with tempfile.TemporaryDirectory(prefix="daicho-demo-") as folder:
        embedded: dict[str, Any] = {"kafka": "", "keystore": ""}
        print("6:00  An agent of the identity `support` works on a ticket, and disconnects.")
        with daicho.open(folder, "support", **embedded) as morning:
            _learn(morning)
        shutil.rmtree(Path(folder) / "read-models")
        print("\n      Its read models are deleted. Only the ledger and the keys remain.")
        with daicho.open(folder, "support", **embedded) as later, daicho.open(folder, "sales") as stranger:
            print("\n10:00 Another connection of `support` asks:")
            _ask(later)
            print("\n10:01 The identity `sales` asks the same:")
            _ask(stranger)
    beside = Path(sys.executable).with_name("daicho")
    print(_NEXT.format(daicho="daicho" if shutil.which("daicho") or not beside.exists() else beside))


def _learn(memory: "Client") -> None:
    reply = memory.ingest("ticket-4127", _CONVERSATION, domain=_DOMAIN)
    print(f"  {'ingested':<10} {reply.accepted} messages")
    for content, key in [
        ("Tickets 4127 and 4133 are the same bug.", None),
        ("tickets 4127 and 4133 are the same bug", None),
        ("Maybe the cache is to blame.", None),
        ("CI runs on Jenkins.", "ci.provider"),
        ("CI moved to Buildkite.", "ci.provider"),
    ]:
        verdict = memory.remember(content, key=key, domain=_DOMAIN)
        print(
            f"  {verdict.status:<10} {content}" + (f"  [{verdict.reasons[0]}]" if verdict.status == "rejected" else "")
        )


def _ask(memory: "Client") -> None:
    for question in _QUESTIONS:
        hits = memory.recall(question, domain=_DOMAIN, limit=1).hits
        print(f"  {question}\n{textwrap.indent(hits[0].content if hits else '(nothing)', '      -> ')}")
