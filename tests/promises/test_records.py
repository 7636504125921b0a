"""Every record that a release could write is read the same by every later one."""

import pytest

from daicho.schemas.codec import known_schemas
from dev.promises.records import decoded, golden_records, unrecorded
from tests.promises.growth import cut_to


@pytest.mark.parametrize("golden", golden_records(), ids=lambda golden: golden["name"])
def test_golden_bytes_decode_to_their_fields(golden):
    assert cut_to(decoded(golden["name"], bytes.fromhex(golden["hex"])), golden["fields"]) == golden["fields"]


def test_every_schema_and_event_has_golden_bytes():
    assert [each["name"] for each in unrecorded()] == [], "run `make promises`"
    assert {bytes.fromhex(golden["hex"])[:10] for golden in golden_records()} == set(known_schemas())
