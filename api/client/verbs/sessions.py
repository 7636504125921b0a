"""The clients' verbs for conversations."""

from collections.abc import Sequence

from daicho.api.client.calls import Call, given, segment, verb
from daicho.schemas.wire.sessions import Conversation, MessagePage, SessionChanged, SessionPage


class SessionVerbs:
    @verb
    def sessions(
        self,
        *,
        domain: str | Sequence[str] | None = None,
        state: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        after: str | None = None,
    ) -> Call[SessionPage]:
        """A page of the conversations, newest first. Pass its `cursor` for the next."""
        return Call("GET", "/v1/sessions", SessionPage, given(locals()))

    @verb
    def messages(
        self,
        session_id: str | None = None,
        *,
        domain: str | Sequence[str] | None = None,
        state: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        after: str | None = None,
        contains: str | None = None,
        newest_first: bool | None = None,
    ) -> Call[MessagePage]:
        """A page of one conversation's messages, or of all, in order. Pass its `cursor` for the next."""
        return Call("GET", "/v1/messages", MessagePage, given(locals()))

    @verb
    def conversation(self, id: str, *, forgotten: bool | None = None, limit: int | None = None) -> Call[Conversation]:
        """The page of a conversation that has the message with this id."""
        return Call("GET", f"/v1/messages/{segment(id)}/conversation", Conversation, given(locals(), "id"))

    @verb
    def forget_session(self, session_id: str, *, domain: str | None = None) -> Call[SessionChanged]:
        """Hide a conversation and the memories that were extracted from it. `restore_session` undoes it."""
        return Call("DELETE", "/v1/sessions", SessionChanged, given(locals()))

    @verb
    def restore_session(self, session_id: str, *, domain: str | None = None) -> Call[SessionChanged]:
        """Bring back a conversation that was forgotten."""
        return Call("POST", "/v1/sessions/restore", SessionChanged, given(locals()))
