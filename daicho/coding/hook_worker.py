"""The process that does a hook's work with the node. It reads its orders, prints one line of JSON, and tidies up."""

import json
import sys
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from daicho.api.client.endpoint import Endpoint, RemoteEndpoint
from daicho.coding.briefing import fetch_brief
from daicho.coding.hook import Event, Options, domain_of, failure, for_the_model
from daicho.coding.repository import Repository
from daicho.coding.set_up import lacks_server
from daicho.runtime.local import LocalEndpoint

_MOST_CHARACTERS = 10_000
"""Claude Code shows the model only the first 2 KB of a hook's context that is longer, counted in UTF-16."""
_NO_TOOLS = "daicho: this worktree is newer than the set-up and has no tools: run `daicho claude-code install` again"


def main() -> None:
    with ExitStack() as opened:
        try:
            event_fields, option_fields = json.load(sys.stdin)
            event, options = Event(**event_fields), Options(**option_fields)
            endpoint = opened.enter_context(closing(_endpoint(options)))
            work = _brief if event.name == "SessionStart" else _ingest
            reply = work(event, options, endpoint, None if options.data else options.identity)
        except Exception as error:
            reply = failure(error)
        with suppress(BrokenPipeError):
            print(json.dumps(reply), flush=True)


def _endpoint(options: Options) -> Endpoint:
    if options.data:
        return LocalEndpoint(options.data, options.identity or "", "agent", {})
    return RemoteEndpoint.named(options.url, options.key)


def _brief(event: Event, options: Options, endpoint: Endpoint, identity: str | None) -> dict[str, Any]:
    domains = [options.domain] if options.domain else []
    repository, budget = Repository.holding(Path(event.folder)), options.max_tokens
    warning = {"systemMessage": _NO_TOOLS} if repository and lacks_server(repository) else {}
    while True:
        brief = fetch_brief(endpoint, identity, repository, domains, budget)
        guide = f"This is your briefing from Daicho. Give its tools the domain {json.dumps(brief.domains[0])}."
        text = "\n".join(filter(None, [guide, brief.reply["context"], brief.drift]))
        if (length := len(text.encode("utf-16-le")) // 2) <= _MOST_CHARACTERS or not brief.reply["tokens"]:
            return for_the_model(event, text) | warning
        budget = int(0.97 * brief.reply["tokens"] * _MOST_CHARACTERS / length)


def _ingest(event: Event, options: Options, endpoint: Endpoint, identity: str | None) -> dict[str, Any]:
    """Just as `daicho import` would, so that neither doubles the other. The user hears of what was not kept as said."""
    from daicho.api.client import Client
    from daicho.producers.importing.readers.claude_code import transcript_messages
    from daicho.producers.importing.readers.sources import Source
    from daicho.producers.importing.report import Report
    from daicho.producers.importing.sender import Sender

    transcript = Path(event.transcript).expanduser()
    if not transcript.is_file() or not (messages := transcript_messages(transcript)):
        return {}  # a session in which nothing was said
    report = Report()
    client = Client(endpoint, identity)
    sender = Sender(client, Source.of_file(transcript, "utf-8"), report, domain_of(event, options), extract=True)
    for message in messages:
        sender.add(message)
    sender.flush()
    masked = report.reasons.get("masked", Counter()).total()
    if not (masked or report.refused or report.held or report.bad):
        return {}
    return {"systemMessage": f"daicho: this session's messages: {'; '.join(report.summary())}"}


if __name__ == "__main__":
    main()
