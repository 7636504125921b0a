"""An MCP server with the reference memory server's tools as the other system. Its graph is one identity's.

Each observation and each relation is a row, worded as the importer words it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pydantic import BaseModel, Field, ValidationError

from daicho.errors import Invalid, Unavailable
from daicho.processors.migration.sources.mcp_session import McpSession
from daicho.processors.migration.sources.source import Row, WriteRefused

_TOOLS = {
    *("read_graph", "search_nodes", "open_nodes", "create_entities", "add_observations"),
    *("delete_entities", "delete_observations", "delete_relations"),
}


class _Entity(BaseModel):
    name: str
    kind: str = Field(alias="entityType")
    observations: list[str]

    @property
    def title(self) -> str:
        return f"{self.name} ({self.kind})" if self.kind else self.name


class _Relation(BaseModel):
    start: str = Field(alias="from")
    kind: str = Field(alias="relationType")
    end: str = Field(alias="to")


class _Graph(BaseModel):
    entities: list[_Entity]
    relations: list[_Relation]

    def related(self) -> set[str]:
        return {name for relation in self.relations for name in (relation.start, relation.end)}


_OURS = _Entity(name="Daicho", entityType="memories", observations=[])
"""Takes the memories that are about no entity, word for word."""

_Place = _Relation | tuple[_Entity, str | None]


class McpSource:
    """`token` makes a row's key out of its text, under a secret."""

    def __init__(self, session: McpSession, identity: str, domain: str, token: Callable[..., str]) -> None:
        self.name = session.name
        self._session = session
        self._identity = identity
        self._domain = domain
        self._token = token

    def check(self) -> None:
        try:
            lacking = _TOOLS - self._session.tools()
        except Unavailable as failure:
            raise Invalid(f"{failure}: check DAICHO_MIGRATE_SOURCE") from None
        if lacking:
            raise Invalid(f"the MCP server lacks the reference memory server's tools {', '.join(sorted(lacking))}")
        self._graph("read_graph")

    def holds(self, identity: str, domain: str | None = None) -> bool:
        return identity == self._identity and domain in (None, self._domain)

    def count(self) -> int:
        return len(self._rows(self._graph("read_graph")))

    def pages(self) -> Iterator[Sequence[Row]]:
        yield [row for row, _ in self._rows(self._graph("read_graph")).values()]

    def get(self, keys: Sequence[str]) -> list[Row]:
        rows = self._rows(self._graph("read_graph"))
        return [rows[key][0] for key in keys if key in rows]

    def search(self, identity: str, domains: frozenset[str] | None, query: str, limit: int) -> list[Row]:
        """The server returns whole entities in no order, so the rows that hold the query are put first."""
        if identity != self._identity or (domains is not None and self._domain not in domains):
            return []
        asked = query.lower()
        found = self._rows(self._graph("search_nodes", query=query)).values()
        rows = [row for row, _ in found if row.attributes or asked in row.content.lower()]
        return sorted(rows, key=lambda row: asked not in row.content.lower())[:limit]

    def insert(self, row: Row) -> Row:
        """A memory that begins with the title of the entity in its attributes joins that entity."""
        entity, text = _OURS, row.content
        if isinstance(name := row.attributes.get("entity"), str):
            named = _Entity(name=name, entityType=str(row.attributes.get("entity_type", "")), observations=[])
            known = self._graph("open_nodes", names=[name]).entities
            if text.startswith(f"{named.title}: ") and all(each.kind == named.kind for each in known):
                entity, text = named, text.removeprefix(f"{named.title}: ")
        # Creating one that exists changes nothing, and adding what it has does not either.
        self._session.call("create_entities", entities=[entity.model_dump(by_alias=True) | {"observations": [text]}])
        try:
            self._session.call("add_observations", observations=[{"entityName": entity.name, "contents": [text]}])
        except WriteRefused as refusal:  # the call before it may have written
            raise Unavailable(str(refusal)) from None
        return self._observation(entity, text)

    def rewrite(self, row: Row, content: str) -> Row:
        written = self.insert(replace(row, content=content))
        if written.key != row.key:
            self.delete([row.key])
        return written

    def delete(self, keys: Sequence[str]) -> None:
        rows = self._rows(self._graph("read_graph"))
        places = [rows[key][1] for key in keys if key in rows]
        observed = [place for place in places if not isinstance(place, _Relation)]
        if relations := [place.model_dump(by_alias=True) for place in places if isinstance(place, _Relation)]:
            self._session.call("delete_relations", relations=relations)
        if deletions := [{"entityName": each.name, "observations": [text]} for each, text in observed if text]:
            self._session.call("delete_observations", deletions=deletions)
        # An entity with nothing left would come back as a memory of its name, which may be what was erased.
        touched = {entity.name for entity, _ in observed}
        touched |= {name for place in places if isinstance(place, _Relation) for name in (place.start, place.end)}
        graph = self._graph("read_graph")
        if bare := touched & {entity.name for entity in graph.entities if not entity.observations} - graph.related():
            self._session.call("delete_entities", entityNames=sorted(bare))

    def clear(self, identity: str) -> None:
        if identity == self._identity:
            graph = self._graph("read_graph")
            self._session.call(
                "delete_entities", entityNames=sorted({e.name for e in graph.entities} | graph.related())
            )

    def close(self) -> None:
        self._session.close()

    def _graph(self, tool: str, **arguments: object) -> _Graph:
        try:
            return _Graph.model_validate(self._session.call(tool, **arguments))
        except ValidationError:
            raise Invalid(f"the MCP server's {tool} did not return entities and relations") from None

    def _rows(self, graph: _Graph) -> dict[str, tuple[Row, _Place]]:
        rows: list[tuple[Row, _Place]] = []
        related = graph.related()
        for entity in graph.entities:
            rows += [(self._observation(entity, text), (entity, text)) for text in entity.observations if text]
            if not entity.observations and entity.name not in related and entity.title != _OURS.title:
                rows.append((self._observation(entity, None), (entity, None)))
        for relation in graph.relations:
            key = self._token("relation", relation.start, relation.kind, relation.end)
            content = f"{relation.start} {relation.kind.replace('_', ' ')} {relation.end}"
            attributes = {"entity": relation.start, "relation": relation.kind, "to": relation.end}
            rows.append((Row(key, self._identity, self._domain, content, attributes), relation))
        return {row.key: (row, place) for row, place in rows}

    def _observation(self, entity: _Entity, text: str | None) -> Row:
        key = self._token("observation", entity.name, text)
        if entity.name == _OURS.name and text:
            return Row(key, self._identity, self._domain, text)
        attributes = {"entity": entity.name} | ({"entity_type": entity.kind} if entity.kind else {})
        return Row(key, self._identity, self._domain, f"{entity.title}: {text}" if text else entity.title, attributes)
