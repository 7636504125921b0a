"""A LangGraph store. Each item is a document, so it is versioned, screened and searchable."""

import asyncio
import json
import operator
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from langgraph.store import base

from daicho.api.adapters.collection import Collection
from daicho.api.adapters.held import HeldWarning, OnHeld, checked_choice, is_held
from daicho.api.client import Client
from daicho.errors import Conflict, DaichoError
from daicho.schemas.wire.documents import Document, DocumentPut
from daicho.schemas.words import DEFAULT_DOMAIN

COLLECTION = "langgraph"
_MOST_HITS = 1000
_REFRESH_AFTER = 0.05  # of an item's time to live; a refresh is a write, so not every read makes one
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class NotStored(DaichoError):
    """The gate refused an item, or holds it for its owner's consent. `reply` has the verdict and its reasons."""

    def __init__(self, reply: DocumentPut) -> None:
        how = " in full: its sensitive sentences need consent" if reply.document else f": {reply.status}"
        super().__init__(f"the item was not stored{how} ({', '.join(reply.reasons)})")
        self.reply = reply


class MaskedWarning(UserWarning):
    """An item was stored with parts of it masked."""


class DaichoStore(base.BaseStore):
    """As in LangGraph's own stores, the reads of a batch don't see its writes.

    An item that is held for consent, whole or in part, raises `NotStored`, or with `on_held="warn"` warns.
    """

    supports_ttl = True

    def __init__(
        self,
        client: Client,
        *,
        domain: str = DEFAULT_DOMAIN,
        ttl: base.TTLConfig | None = None,
        on_held: OnHeld = "raise",
    ) -> None:
        self._on_held = checked_choice(on_held)
        self.ttl_config = ttl
        self._client = client
        self._domain = domain
        self._items = Collection(client, COLLECTION, domain)

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        ops = list(ops)
        results = [None if isinstance(op, base.PutOp) else self._read(op) for op in ops]
        refusals = []
        for op in {(op.namespace, op.key): op for op in ops if isinstance(op, base.PutOp)}.values():
            try:
                self._put(op)
            except NotStored as refusal:
                refusals.append(refusal)
        if refusals:
            raise refusals[0]
        return results

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: base.GetOp | base.SearchOp | base.ListNamespacesOp) -> base.Result:
        if isinstance(op, base.SearchOp):
            return self._search(op)
        if isinstance(op, base.ListNamespacesOp):
            return self._namespaces(op)
        document = self._items.named(_name(op.namespace, op.key))
        return base.Item(**self._opened(document, op.refresh_ttl)) if document else None

    def _put(self, op: base.PutOp) -> None:
        name = _name(op.namespace, op.key)
        if op.value is None:
            if document := self._items.named(name):
                self._client.delete_document(document.id)
            return
        texts = (
            _texts(op.value)
            if op.index is None
            else (t for p in op.index or () for t in base.get_text_at_path(op.value, p))
        )
        # `under` lets a recall be narrowed to a namespace prefix.
        under = {_prefix(op.namespace[:depth]): True for depth in range(len(op.namespace) + 1)}
        attributes = {"value": dict(op.value), "under": under, "ttl": op.ttl, "indexed": op.index is not False}
        reply = self._write(name, "\n".join(texts), attributes)
        if is_held(reply) and self._on_held == "warn":
            warnings.warn(HeldWarning(reply), stacklevel=4)
        elif is_held(reply) or reply.document is None:
            raise NotStored(reply)
        elif reply.reasons:
            warnings.warn(
                f"item {reply.document.id} was stored with {', '.join(reply.reasons)}", MaskedWarning, stacklevel=4
            )

    def _write(self, name: str, text: str, attributes: dict[str, Any], if_version: int | None = None) -> DocumentPut:
        return self._client.put_document(
            COLLECTION,
            name,
            text,
            attributes=attributes,
            domain=self._domain,
            expires_at=datetime.now(UTC) + timedelta(minutes=attributes["ttl"]) if attributes["ttl"] else None,
            searchable=attributes["indexed"],
            if_version=if_version,
        )

    def _search(self, op: base.SearchOp) -> list[base.SearchItem]:
        """With a query, the items that recall finds come first, and the rest follow with no score."""
        prefix, scores = _prefix(op.namespace_prefix), dict[str, float]()
        found: Iterable[Document] = (
            d for d in self._items.starting(prefix) if _meets(d.attributes["value"], op.filter or {})
        )
        if op.query and op.query.strip():
            limit = _MOST_HITS if op.filter else max(1, min(op.offset + op.limit, _MOST_HITS))
            within = {"under": {prefix: True}}
            hits = self._client.recall(op.query, domain=self._domain, attributes=within, limit=limit, max_tokens=0).hits
            scores = {hit.id: hit.score for hit in hits}
            found = sorted(found, key=lambda document: (document.id not in scores, -scores.get(document.id, 0)))
        page = list(islice(found, op.offset, op.offset + op.limit))
        return [base.SearchItem(**self._opened(each, op.refresh_ttl), score=scores.get(each.id)) for each in page]

    def _namespaces(self, op: base.ListNamespacesOp) -> list[tuple[str, ...]]:
        namespaces = {tuple(json.loads(document.name)[:-1]) for document in self._items.starting("")}
        wanted = (each for each in namespaces if all(_fits(each, condition) for condition in op.match_conditions or ()))
        return sorted({each[: op.max_depth] for each in wanted})[op.offset : op.offset + op.limit]

    def _opened(self, document: Document, refresh_ttl: bool) -> dict[str, Any]:
        """The fields of an item that is being read."""
        ttl, attributes = document.attributes["ttl"], document.attributes
        if refresh_ttl and ttl and datetime.now(UTC) - document.updated_at > timedelta(minutes=ttl * _REFRESH_AFTER):
            with suppress(Conflict):  # someone has just written it, which refreshed it
                self._write(document.name, document.content, attributes, document.version)
        *namespace, key = json.loads(document.name)
        times = {"created_at": document.created_at, "updated_at": document.updated_at}
        return {"namespace": tuple(namespace), "key": key, "value": attributes["value"], **times}


def _name(namespace: tuple[str, ...], key: str) -> str:
    return json.dumps([*namespace, key], ensure_ascii=False)


def _prefix(namespace: tuple[str, ...]) -> str:
    """How the names under a namespace start. It ends after a whole label, so `a` does not match `ab`."""
    return _name(namespace, "").removesuffix('""]')


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for child in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(child)


def _fits(namespace: tuple[str, ...], condition: base.MatchCondition) -> bool:
    length = len(condition.path)
    if length > len(namespace):
        return False
    labels = namespace[:length] if condition.match_type == "prefix" else namespace[len(namespace) - length :]
    return all(wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=True))


def _meets(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_meets, value, wanted))
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    return isinstance(value, dict) and all(_meets(value.get(name), part) for name, part in wanted.items())


def _compares(value: Any, name: str, operand: Any) -> bool:
    """Numbers compare as numbers, and other text, such as a date, as text. What can't be compared does not match."""
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERINGS:
        raise ValueError(f"a filter's operator must be one of $eq, $ne, {', '.join(_ORDERINGS)}")
    try:
        return bool(_ORDERINGS[name](float(value), float(operand)))
    except (TypeError, ValueError):
        return isinstance(value, str) and isinstance(operand, str) and _ORDERINGS[name](value, operand)
