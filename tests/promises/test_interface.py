"""A program written against a release keeps working: the snapshots may only grow."""

import pytest

from dev.promises.interface import SNAPSHOTS, promised


@pytest.mark.parametrize("snapshot", SNAPSHOTS)
def test_all_that_was_promised_still_holds_and_all_that_is_new_is_promised(snapshot):
    present = set(SNAPSHOTS[snapshot]())

    assert sorted(promised(snapshot) - present) == [], "these promises are broken"
    assert sorted(present - promised(snapshot)) == [], "run `make promises` to add these"
