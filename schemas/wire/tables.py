"""The state tables."""

from typing import Literal, get_args

from pydantic import Field

from daicho.schemas.wire.identities import ManyIdentitiesRequest

TableName = Literal["memories", "messages", "sessions", "documents", "events", "recalls"]
TableFormat = Literal["parquet", "arrow"]

TABLES: tuple[TableName, ...] = get_args(TableName)
FOR_OWNERS: tuple[TableName, ...] = ("events", "recalls")
MEDIA_TYPES: dict[TableFormat, str] = {
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.stream",
}


class TableRequest(ManyIdentitiesRequest):
    format: TableFormat = Field("parquet", description="`arrow` is Arrow's IPC stream format")
