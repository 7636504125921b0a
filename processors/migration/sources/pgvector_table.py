"""Holds a mapping of columns against PostgreSQL's catalogue, so that a mistake shows before any row moves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from psycopg.sql import NULL, SQL, Composable, Identifier

from daicho.errors import Invalid
from daicho.schemas.wire.migration import SourceRequest

Run = Callable[..., list[Any]]

_TABLE = SQL("""
SELECT c.oid::bigint, n.nspname, c.relname,
    (SELECT bool_and(has_table_privilege(c.oid, need)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) need)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p')
    AND (n.nspname || '.' || c.relname = $1 OR (c.relname = $1 AND pg_table_is_visible(c.oid)))
""")
_COLUMNS = SQL("""
SELECT a.attname, format_type(a.atttypid, a.atttypmod), t.typname, t.typcategory::text, n.nspname, a.atttypmod,
    a.attnotnull, a.atthasdef OR a.attidentity != '',
    EXISTS (
        SELECT FROM pg_index i WHERE i.indrelid = a.attrelid AND i.indisunique AND i.indnkeyatts = 1
            AND i.indkey[0] = a.attnum AND i.indpred IS NULL
    )
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid JOIN pg_namespace n ON n.oid = t.typnamespace
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
""")


class _Column(NamedTuple):
    name: str
    type: str
    base_type: str
    category: str
    type_schema: str
    modifier: int
    not_null: bool
    has_default: bool
    unique: bool


class Field(NamedTuple):
    """A column, or one key of a JSON column."""

    column: str
    key: str | None
    type: str
    is_number: bool = False

    @property
    def text(self) -> Composable:
        if self.type.startswith("character("):  # only a cast drops its padding
            return SQL("{}::text").format(Identifier(self.column))
        if self.key is None:
            return SQL("(to_jsonb({}) #>> '{{}}')").format(Identifier(self.column))
        return SQL("({} ->> {})").format(Identifier(self.column), self.key)


@dataclass(frozen=True)
class Table:
    oid: int
    name: Identifier
    id: Identifier
    id_type: str
    needs_id: bool
    vector_name: str
    dimensions: int | None
    extension_schema: Identifier
    content: Field
    identity: Field | None
    domain: Field | None
    time: Field | None
    attributes: str | None

    @property
    def vector(self) -> Identifier:
        return Identifier(self.vector_name)

    @property
    def fields(self) -> list[Field | None]:
        return [self.content, self.identity, self.domain, self.time]

    @property
    def selection(self) -> Composable:
        """The id, the fields and the attributes."""
        texts = [field.text if field else NULL for field in self.fields]
        attributes = Identifier(self.attributes) if self.attributes else NULL
        return SQL(", ").join([SQL("{}::text").format(self.id), *texts, attributes])

    @property
    def keys_taken(self) -> set[str | None]:
        """The keys of the attributes' column that are fields, and so not attributes."""
        return {field.key for field in self.fields if field and field.column == self.attributes}


def describe(mapping: SourceRequest, run: Run) -> Table:
    found = run(_TABLE, mapping.table)
    if not found:
        raise Invalid("table: the database has no such table; write its name as it is stored, with no quotes")
    oid, schema, name, permitted = found[0]
    if not permitted:
        raise Invalid("table: dual write needs SELECT, INSERT, UPDATE and DELETE on it")
    columns = {each[0]: _Column(*each) for each in run(_COLUMNS, oid)}

    def column(option: str, *types: str, named: str | None = None) -> _Column:
        one = columns.get(named or getattr(mapping, option))
        if one is None:
            raise Invalid(f"{option}: the table has no such column; it has {', '.join(columns)}")
        if types and one.base_type not in types:
            raise Invalid(f"{option}: {one.name} is of type {one.type}, not {' or '.join(types)}")
        return one

    def field(option: str) -> Field:
        given: str = getattr(mapping, option)
        if given in columns or "." not in given:
            one = column(option)
            return Field(one.name, None, one.type, one.category == "N")
        named, _, key = given.partition(".")
        return Field(column(option, "json", "jsonb", named=named).name, key, "text")

    id, vector = column("id_column"), column("vector_column", "vector", "halfvec")
    if not (id.unique and id.not_null):
        raise Invalid(f"id_column: {id.name} must be the primary key, or else unique and not null")
    if not (id.has_default or id.base_type in ("uuid", "text", "varchar")):
        raise Invalid(f"id_column: dual write can't choose a new {id.type}, so {id.name} needs a default")
    table = Table(
        oid=oid,
        name=Identifier(schema, name),
        id=Identifier(id.name),
        id_type=id.type,
        needs_id=not id.has_default,
        vector_name=vector.name,
        dimensions=vector.modifier if vector.modifier > 0 else None,
        extension_schema=Identifier(vector.type_schema),
        content=field("content_column"),
        identity=field("identity_column") if mapping.identity_column else None,
        domain=field("domain_column") if mapping.domain_column else None,
        time=field("time_column") if mapping.time_column else None,
        attributes=column("attributes_column", "json", "jsonb").name if mapping.attributes_column else None,
    )
    written = {id.name, vector.name, table.attributes, *(each.column for each in table.fields if each)}
    if unfilled := [c.name for c in columns.values() if c.not_null and not c.has_default and c.name not in written]:
        raise Invalid(f"table: dual write has no value for {', '.join(unfilled)}; map each, or give it a default")
    return table
