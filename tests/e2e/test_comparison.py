"""The other tests are only as good as the comparison, so it must notice small faults."""

import pytest

pytestmark = pytest.mark.sources("mariadb")


@pytest.mark.parametrize(
    "fault",
    [
        "UPDATE t SET f = 0.10000001",
        "UPDATE t SET d = d + 0.000000000000000000000000000001",
        "UPDATE t SET at = at + INTERVAL 1 MICROSECOND",
        "UPDATE t SET s = NULL",
        "UPDATE t SET s = ' '",
        "INSERT INTO t SELECT * FROM t",
        "DELETE FROM t",
    ],
)
def test_the_comparison_notices(route, fault):
    row = "INSERT INTO t VALUES (0.1, 1.5, '2024-01-01 00:00:10', '')"
    route.source.run(f"CREATE TABLE t (f FLOAT, d DECIMAL(65,30), at DATETIME(6), s TEXT); {row}")
    route.target.run(
        """CREATE TABLE t (f Float32, d Decimal(65, 30), at DateTime64(6, 'UTC'),
                           s Nullable(String)) ENGINE = MergeTree ORDER BY tuple()"""
    )
    route.target.run(row)
    assert route.differences() == ""
    route.source.run(fault)
    assert route.differences() != ""
