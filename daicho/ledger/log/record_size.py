"""The size limit that both logs apply, so that an embedded ledger can always move to Kafka."""

from collections.abc import Sequence

from daicho.errors import TooLarge
from daicho.ledger.log import MAX_RECORD_BYTES


def check_sizes(records: Sequence[tuple[str, bytes]]) -> None:
    """Refuse the whole batch, before any of it is written, if one record is too large."""
    for _, value in records:
        if len(value) > MAX_RECORD_BYTES:
            raise TooLarge(f"a record of {len(value):,} bytes is over the ledger's limit of {MAX_RECORD_BYTES:,}")
