"""Whatever the reading of a script takes for known, dash and bash must agree with."""

import pytest

from support.scripts import sweep


@pytest.mark.parametrize("first", [0, 100, 200])
def test_the_shells_agree_with_the_reading(scratch, first):
    outcomes, disagreements = sweep(range(first, first + 100), scratch.resolve())

    assert not disagreements, disagreements[0]
    assert outcomes["agrees in full"] >= 15, outcomes
    assert outcomes["agrees in full"] + outcomes["agrees where known"] >= 70, outcomes
