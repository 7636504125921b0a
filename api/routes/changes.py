"""The change feed."""

from functools import partial
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from daicho.api.dependencies import Anyone, Node
from daicho.api.middleware import bearer_token
from daicho.api.shared_looks import SharedLooks
from daicho.api.throttle import Throttle
from daicho.errors import Unavailable
from daicho.schemas.wire.changes import ChangePage, ChangesRequest

router = APIRouter(prefix="/v1", tags=["changes"])


@router.get("/changes")
async def list_changes(
    request: Annotated[ChangesRequest, Query()], caller: Anyone, node: Node, http: Request
) -> ChangePage:
    """What was stored, changed, hidden or erased after the cursor, in order: ids only, and no content."""
    if not request.wait:
        return await run_in_threadpool(lambda: node.changes.poll(caller, request).read())
    # A long poll holds no thread between its looks, and for those it uses a few that only long polls share.
    throttle: Throttle = http.app.state.throttle
    looks: SharedLooks = http.app.state.looks
    in_thread = partial(anyio.to_thread.run_sync, limiter=throttle.poll_threads)
    deadline = anyio.current_time() + request.wait
    with throttle.waiting(http.state.caller), anyio.move_on_after(request.wait + node.settings.ledger_timeout):
        poll = await in_thread(node.changes.poll, caller, request)
        page = await in_thread(poll.read)
        while not (page.changes or page.more) and (left := deadline - anyio.current_time()) > 0:
            await anyio.sleep(min(left, throttle.poll_pause))
            if http.app.state.stopping.is_set() or await http.is_disconnected():
                break
            if looks.take_turn(poll.seen):
                page = await in_thread(poll.read)
                looks.note(poll.seen)
            if page.changes:
                await in_thread(node.authenticator.authenticate, bearer_token(http.headers))  # it may have been revoked
        return page
    raise Unavailable("the change feed did not answer in time; it is safe to retry")
