"""Incremental copies lose nothing and double nothing, with a key or without."""

import random

import pytest

from tests.e2e.route import by_table

pytestmark = pytest.mark.sources("mariadb")
KEYS = pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["keyed", "keyless"])


def copied(route, *flags):
    return by_table(route.copy("--json", *flags), "rows_copied")["t"]


def ids(route):
    engine = route.target.value("SHOW CREATE TABLE t")
    return route.target.column(f"SELECT id FROM t {'FINAL' * ('Replacing' in engine)} ORDER BY id")


@KEYS
def test_i01_late_commits_ties_and_nulls_arrive_once(route, key):
    route.source.run(
        f"CREATE TABLE t (id INT {key}, u DATETIME); INSERT INTO t VALUES"
        " (1, '2024-01-01 10:00:00'), (2, '2024-01-01 12:00:00'), (3, NULL)"
    )
    late = route.session()
    late.run("BEGIN; INSERT INTO t VALUES (4, '2024-01-01 11:55:00')")
    assert copied(route, "--cursor", "u") == 3
    late.run("COMMIT")
    route.source.run("INSERT INTO t VALUES (5, '2024-01-01 12:00:00'), (6, NULL)")
    assert copied(route, "--cursor", "u") == 5
    assert copied(route, "--cursor", "u", "--lookback", "0") == 4
    assert ids(route) == [1, 2, 3, 4, 5, 6]


@KEYS
def test_i02_rows_that_a_run_does_not_read_stay(route, key):
    route.source.run(
        f"CREATE TABLE t (id INT {key}, u DATE); INSERT INTO t VALUES (1, '2024-01-01')"
    )
    for number in (2, 3, 4):
        route.copy("--cursor", "u")
        route.source.run(f"DELETE FROM t WHERE id < {number - 1}")
        route.source.run(f"INSERT INTO t VALUES ({number}, '2024-0{number}-01')")
    assert copied(route, "--cursor", "u") == 2
    assert ids(route) == [1, 2, 3, 4]


def test_limit_goes_on_from_start_after_by_the_key(route):
    route.create_padded_table(30)
    flags = "--start-after", 5, "--limit", 10
    for last in (15, 25, 30, 30):
        route.copy(*flags)
        assert ids(route) == list(range(6, last + 1))


def test_truncate_with_a_limit_takes_the_same_rows_each_time(route):
    route.create_padded_table(30)
    for _ in range(2):
        route.copy("--limit", 4, "--strategy", "truncate")
        assert ids(route) == [1, 2, 3, 4]


def test_append_leaves_the_users_rows_and_doubles_none(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (5000), (6000)")
    route.target.run("CREATE TABLE t ENGINE = MergeTree ORDER BY id AS SELECT toInt32(7) AS id")
    for _ in range(2):
        route.copy("--cursor", "id", "--strategy", "append")
    assert ids(route) == [7, 5000, 6000]


@pytest.mark.parametrize("own", ["NULL", "4500", "9000"])
def test_a_users_rows_in_the_span_are_not_deleted(route, own):
    route.source.run("CREATE TABLE t (id INT); INSERT INTO t VALUES (5000), (6000)")
    route.target.run(
        f"CREATE TABLE t (id Nullable(Int32)) ENGINE = MergeTree ORDER BY () AS SELECT {own}"
    )
    before = ids(route)
    assert "start_after" in route.copy("--cursor", "id", "--strategy", "upsert", code=1).stderr
    assert ids(route) == before


@pytest.mark.parametrize("strategy", ["upsert", "append"])
def test_a_forgotten_cursor_neither_doubles_rows_nor_loses_older_ones(route, strategy):
    flags = "--cursor", "c", "--strategy", strategy
    route.source.run("CREATE TABLE t (id INT, c INT); INSERT INTO t VALUES (1, 10), (3, NULL)")
    route.copy(*flags)
    route.source.run("DELETE FROM t WHERE id = 1")
    for expected in ([1, 3], [1, 2, 3], [1, 2, 2, 3]):
        route.run("reset")
        route.copy(*flags)
        assert ids(route) == expected
        route.source.run("INSERT INTO t VALUES (2, 20)")


def test_append_with_a_key_keeps_rows_whose_cursor_is_a_zero_date(route):
    route.source.run(
        """SET sql_mode = ''; CREATE TABLE t (id INT PRIMARY KEY, c DATE NOT NULL);
           INSERT INTO t VALUES (1, '0000-00-00'), (2, '2024-01-01')"""
    )
    route.target.run("CREATE TABLE t (id Int32, c Nullable(Date)) ENGINE = MergeTree ORDER BY id")
    for _ in range(2):
        route.copy("--cursor", "c", "--strategy", "append")
        assert ids(route) == [1, 2]


@pytest.mark.parametrize("upset", ["reset", "drop", "empty", "other cursor"])
def test_a_cursor_is_forgotten_with_what_it_stood_for(route, upset):
    route.source.run("CREATE TABLE t (id INT, n INT); INSERT INTO t VALUES (1, 9000), (5000, 1)")
    route.copy("--cursor", "id")
    assert copied(route, "--cursor", "id") == 1
    if upset == "reset":
        route.run("reset")
    elif upset != "other cursor":
        route.target.run("DROP TABLE t" if upset == "drop" else "TRUNCATE TABLE t")
    assert copied(route, "--cursor", "n" if upset == "other cursor" else "id") == 2
    assert ids(route) == [1, 5000]


@pytest.mark.sources("mariadb", "mysql9")
@pytest.mark.parametrize(
    ("column", "value", "lookback"),
    [
        ("BIGINT UNSIGNED", "18446744073709551000 + {}", "3"),
        ("DECIMAL(30,20)", "-1 + {} * 0.00000000000000000001", "0.00000000000000000003"),
        (
            "TIMESTAMP(6) NULL",
            "TIMESTAMP '2024-03-31 01:00:00' + INTERVAL {}000 MICROSECOND",
            "3ms",
        ),
        ("DATE NOT NULL", "IF({0} % 7, DATE '2024-02-20' + INTERVAL {0} DAY, '2024-02-00')", "3d"),
    ],
    ids=["unsigned", "decimal", "timestamp", "zero dates"],
)
def test_random_arrivals_without_a_key_end_equal(route, column, value, lookback):
    chance = random.Random(5)
    route.source.run(f"CREATE TABLE t (id INT, c {column})")
    flags = "--cursor", "c", "--lookback", lookback
    for step in range(4):
        values = [value.format(3 + step * 4 + chance.randint(-3, 3)) for _ in range(12)]
        rows = ", ".join(f"({chance.randint(0, 3)}, {cursor})" for cursor in values)
        route.source.run(f"SET sql_mode = ''; INSERT INTO t VALUES {rows}")
        route.copy(*flags, *(["--limit", 7] if step % 2 else []))
    assert copied(route, *flags) < 48
    assert ids(route) == route.source.column("SELECT id FROM t ORDER BY id")


def test_a_query_takes_a_cursor(route):
    route.create_padded_table(20)
    query = "SELECT id AS id, v FROM t WHERE id % 2 = 0"
    route.options = {"tables": [{"name": "t", "query": query, "cursor": "id", "limit": 6}]}
    route.copy()
    route.copy()
    assert ids(route) == list(range(2, 21, 2))


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--cursor", "nope"], "names the column nope"),
        (["--cursor", "name"], "name is neither"),
        (["--limit", 5], "needs a cursor"),
        (["--cursor", "at", "--start-after", "1' OR '1"], "is no value of the cursor at"),
        (["--cursor", "id", "--start-after", "1; --"], "is no value of the cursor id"),
        (["--cursor", "id", "--lookback", "5m"], "does not suit the cursor id"),
        (["--cursor", "at", "--lookback", "5"], "does not suit the cursor at"),
        (["--cursor", "at", "--unfit", "clamp"], "`unfit` could change"),
    ],
)
def test_a_bad_cursor_is_refused(route, flags, complaint):
    route.source.run("CREATE TABLE t (id INT, name TEXT, at DATETIME)")
    assert complaint in route.copy(*flags, code=2).stderr
