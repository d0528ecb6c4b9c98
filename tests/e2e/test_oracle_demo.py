"""`make demo-oracle`."""

import sys

import pytest

from tests.harness.paths import ROOT
from tests.harness.process import Process


# The fixture skips it where a real server is used or a program is missing.
@pytest.mark.usefixtures("simulated")
def test_the_demo_ships_an_order_and_says_that_it_is_simulated():
    with Process([sys.executable, "-m", "demo.oracle"], cwd=ROOT) as demo:
        played = demo.expect(0).stdout
    assert "stand-in" in played
    assert "│ PENDING" in played
    last_table = played.rpartition("clickhouse>")[2]
    assert "SHIPPED" in last_table
    assert "PAID" not in last_table
    assert "The source's rows are the same." in last_table
