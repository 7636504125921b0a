"""The demo: facts that change, a Japanese paraphrase, isolation, an erasure with its receipt, and SQL."""

import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from daicho.api.client import Client

app = typer.Typer()

_NOTES = [
    "CI runs on Jenkins.",
    "The staging database is PostgreSQL 14.",
    "請求書の締め日は毎月20日です。",
    "Tickets 4127 and 4133 are the same bug.",
    "tickets 4127 and 4133 are the same bug",
    "Maybe the cache is to blame.",
]
_CHANGES = ["We switched CI from Jenkins to Buildkite.", "The staging database is PostgreSQL 16."]
_SESSION = "chat-17"
_SAID = "I have a cat named Figo."
_QUERY = "SELECT state, content FROM memories ORDER BY created_at"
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
    """Show what Daicho does, in a temporary folder."""
    import logging
    import shutil
    import sys

    import daicho

    logging.basicConfig(level=logging.WARNING, format="  (%(message)s)")
    with tempfile.TemporaryDirectory(prefix="daicho-demo-") as folder:
        embedded: dict[str, Any] = {"kafka": "", "keystore": ""}
        with daicho.open(folder, "support", **embedded) as memory, daicho.open(folder, "sales") as stranger:
            print("1. An agent of the identity `support` takes notes. A repeat and a guess are not stored.")
            _remember(memory, _NOTES)

            print("\n2. Two facts change. The agent gives no key, and Daicho calls no LLM.")
            _remember(memory, _CHANGES)
            _ask(memory, "What does CI run on?")
            _ask(memory, "Which database does staging use?", limit=2)

            print("\n3. A Japanese question (When is payment due?) shares no word with its answer.")
            _ask(memory, "支払いの期限はいつ？")
            if (status := memory.status()).embedder is None or status.problems:
                print("  This step needs the embedder, which is turned off or could not be loaded.")

            print("\n4. Only `support` can recall its memories.")
            _ask(memory, "Which tickets are the same bug?")
            _ask(stranger, "Which tickets are the same bug?")

            print("\n5. A user mentions something in a chat, and later asks for that chat to be erased.")
            _erase_a_chat(memory)

            print("\n6. What remains is a table, which you can query with SQL.")
            print(f"  {_QUERY}")
            for state, content in memory.tables("memories").sql(_QUERY).fetchall():
                print(f"    {state:<10} {content}")
    beside = Path(sys.executable).with_name("daicho")
    print(_NEXT.format(daicho="daicho" if shutil.which("daicho") or not beside.exists() else beside))


def _remember(memory: "Client", notes: list[str]) -> None:
    for content in notes:
        print(f"  {memory.remember(content).status:<10} {content}")


def _ask(memory: "Client", question: str, limit: int = 1) -> None:
    identity = _settled(memory)
    print(f"  {identity} asks: {question}")
    hits = memory.recall(question, limit=limit, min_relevance=0.5).hits  # without the weak hits
    for line in [hit.content + ("  (may be outdated)" if hit.outdated else "") for hit in hits] or ["(nothing)"]:
        print(f"    -> {line}")


def _erase_a_chat(memory: "Client") -> None:
    memory.ingest(_SESSION, [{"role": "user", "content": _SAID}])
    print(f"  user says: {_SAID}")
    _ask(memory, "What is the cat named?")
    erased = memory.erase(session_id=_SESSION, now=True)
    print("  erased     " + ", ".join(f"{kind}: {count}" for kind, count in erased.counts.items()))
    [receipt] = memory.erasures().erasures
    done = f"completed {receipt.completed_at:%Y-%m-%d %H:%M:%S} UTC" if receipt.completed_at else "not complete yet"
    print(f"  receipt    {receipt.id}, {done}")
    _ask(memory, "What is the cat named?")


def _settled(memory: "Client") -> str:
    """Waits for the vectors and the extraction, unless something is failing. Returns the client's identity."""
    has_told = False
    while not ((status := memory.status()).idle or status.problems):
        if not has_told and any(step.startswith("fetching") for step in status.loading.values()):
            print("  (Downloading the model. This happens only once.)")
            has_told = True
        time.sleep(0.1)
    return status.identity
