"""`copy`'s strategies, kept copies, queries, the user's DDL, pacing and lists of targets."""

import re

import pytest

from tests.e2e.route import by_table

pytestmark = pytest.mark.sources("mariadb")
PLAIN = "(id Int32, v Nullable(String)) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY v IS NULL"


@pytest.fixture
def table(route):
    route.source.run(
        "CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9)); INSERT INTO t VALUES (1, 'a'), (2, 'b')"
    )


def rows(route, table="t"):
    return route.target.rows(f"SELECT * FROM {table} ORDER BY ALL")


def tables(route):
    return [name for name in route.target.tables() if name != "_tailrace_state"]


def change(route):
    route.source.run("DELETE FROM t WHERE id = 1; UPDATE t SET v = 'B'; INSERT t VALUES (3, 'c')")


def test_upsert_keeps_rows_that_the_source_has_lost(route, table):
    route.copy("--strategy", "upsert")
    change(route)
    assert "upsert" in route.run("plan", "--for", "copy", "--strategy", "upsert").stdout
    route.copy("--strategy", "upsert")
    assert route.rows() == [(1, "a"), (2, "B"), (3, "c")]
    assert tables(route) == ["t"]


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("upsert", [(1, "a"), (2, "B"), (3, "c"), (9, "own")]),
        ("append", [(1, "a"), (2, "B"), (2, "b"), (2, "own"), (3, "c"), (9, "own")]),
        ("truncate", [(2, "B"), (3, "c")]),
    ],
)
def test_a_users_plain_table_stays_the_same_table(route, table, strategy, expected):
    route.target.run(f"CREATE TABLE t {PLAIN}")
    route.target.run("INSERT INTO t VALUES (2, 'own'), (9, 'own')")
    identity = "SELECT uuid FROM system.tables WHERE database = currentDatabase() AND name = 't'"
    before = route.target.value(identity)
    route.copy("--strategy", strategy)
    change(route)
    route.copy("--strategy", strategy)
    assert rows(route) == expected
    assert (route.target.value(identity), tables(route)) == (before, ["t"])


def test_upsert_removes_a_row_from_the_partition_that_it_has_left(route, table):
    route.target.run(
        "CREATE TABLE t (id Int32, v String) ENGINE = ReplacingMergeTree PARTITION BY v ORDER BY id"
    )
    route.copy("--strategy", "upsert")
    change(route)
    route.copy("--strategy", "upsert")
    assert rows(route) == [(1, "a"), (2, "B"), (3, "c")]


def test_leave_to_add_is_no_leave_to_replace(route, table):
    route.target.run(f"CREATE TABLE t {PLAIN}")
    route.target.run("INSERT INTO t VALUES (9, 'own')")
    route.copy("--strategy", "append")
    assert "did not make it" in route.copy(code=2).stderr
    assert "did not make it" in route.catch_up("--strategy", "upsert", code=2).stderr
    assert len(rows(route)) == 3


def test_appended_rows_reach_materialized_views(route, table):
    route.target.run(f"CREATE TABLE t {PLAIN}")
    route.target.run("CREATE TABLE seen (id Int32) ENGINE = MergeTree ORDER BY id")
    route.target.run("CREATE MATERIALIZED VIEW feed TO seen AS SELECT id FROM t")
    route.copy("--strategy", "append")
    assert rows(route, "seen") == [(1,), (2,)]


def test_upsert_needs_a_key(route):
    route.source.run("CREATE TABLE t (id INT)")
    assert "needs a key" in route.copy("--strategy", "upsert", code=2).stderr


def test_a_new_source_column_is_not_dropped_silently_by_upsert(route, table):
    route.copy("--strategy", "upsert")
    route.source.run("ALTER TABLE t ADD extra INT")
    assert "no stored column extra" in route.copy("--strategy", "upsert", code=2).stderr


def test_a_zero_date_widens_the_table_that_is_added_to(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, d DATE NOT NULL)")
    route.source.run("INSERT INTO t VALUES (1, '2024-01-02')")
    route.copy("--strategy", "upsert")
    route.source.run("SET sql_mode = ''; INSERT INTO t VALUES (2, '0000-00-00')")
    route.copy("--strategy", "upsert")
    assert route.rows() == [(1, "2024-01-02"), (2, None)]


@pytest.mark.parametrize("strategy", ["replace", "upsert", "append", "truncate"])
def test_a_failed_run_leaves_the_live_table_and_nothing_else(route, table, strategy):
    route.copy("--strategy", strategy)
    change(route)
    failed = route.copy("--strategy", strategy, "--min-rows", 3, "--keep", 1, code=1)
    assert "brought 2 rows" in failed.stderr
    assert (route.rows(), tables(route)) == ([(1, "a"), (2, "b")], ["t"])


@pytest.mark.parametrize("strategy", ["replace", "upsert"])
def test_keep_holds_the_newest_dated_copies(route, strategy):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0)")
    for run in range(5):
        route.source.run(f"UPDATE t SET v = {run}")
        route.copy("--strategy", strategy, "--keep", 2)
    live, *kept = tables(route)
    assert all(re.fullmatch(r"t_old_\d{8}_\d{6}", name) for name in kept)
    assert [route.rows("v", name) for name in [*kept, live]] == [[(2,)], [(3,)], [(4,)]]


@pytest.mark.parametrize(
    ("strategy", "statement", "expected"),
    [
        ("append", "MOVE PARTITION ID '1'", [(1, "a"), (2, "b"), (2, "own")]),
        ("append", "RENAME TABLE", [(1, "a"), (2, "b"), (2, "own")]),
        ("upsert", "`t` SELECT", [(1, "a"), (2, "b")]),
        ("truncate", "`t` SELECT", [(1, "a"), (2, "b")]),
    ],
)
def test_publishing_that_is_cut_short_adds_each_row_once(
    route, table, strategy, statement, expected
):
    route.target.run(f"CREATE TABLE t {PLAIN}")
    route.target.run("INSERT INTO t VALUES (2, 'own')")
    line = route.relay(route.target.http_port)
    route.target_url = route.target.url("http", port=line.port)
    line.answer_once(statement.encode(), b"")
    route.copy("--strategy", strategy, "--keep", 1)
    assert line.has_answered
    assert (rows(route), rows(route, "t_old")) == (expected, [(2, "own")])
    assert tables(route) == ["t", "t_old"]


@pytest.mark.sources("mariadb", "mysql8", "mysql9")
def test_a_querys_types_are_discovered(route):
    route.source.run(
        "CREATE TABLE o (id BIGINT UNSIGNED PRIMARY KEY, day DATE NOT NULL, total DECIMAL(9,2),"
        " name VARCHAR(9) CHARSET latin1, raw BLOB, at DATETIME(3), kind ENUM('x', 'y'));"
        " INSERT INTO o VALUES (18446744073709551615, '2024-01-02', 9999999.99, '€', x'ff',"
        " '2024-01-02 03:04:05.678', 'y'), (1, '2024-01-02', 0.02, NULL, NULL, NULL, NULL)"
    )
    route.options = {
        "tables": [
            {"name": "o", "query": "SELECT * FROM o WHERE id > 1 -- all but one"},
            {
                "name": "daily",
                "key": ["day"],
                "query": "WITH w AS (SELECT * FROM o) SELECT day, SUM(total) AS `the sum`,"
                " COUNT(*) AS n, 1 AS one, NULL AS nothing, 0.5e0 AS half FROM w GROUP BY day;\n",
            },
        ]
    }
    route.copy()
    assert route.target.rows("SELECT id, total, name, hex(raw), toString(at), kind FROM o") == [
        (2**64 - 1, "9999999.99", "€", "FF", "2024-01-02 03:04:05.678", "y")
    ]
    day = "2024-01-02"
    assert route.rows(table="daily") == [(day, "10000000.01", 2, 1, None, 0.5)]


def test_a_query_is_refused_with_its_place(route, table):
    route.options = {"tables": [{"name": "q", "query": "SELECT nope FROM t"}]}
    assert re.search(r"yaml:3: the query of q: .*nope", route.copy(code=2).stderr)
    route.options = {"tables": [{"name": "q", "query": "SELECT id FROM t"}]}
    assert "has no log" in route.catch_up(code=2).stderr
    route.options = {"query": "SELECT 1"}
    assert "cannot be a default" in route.copy(code=2).stderr
    assert route.target.tables() == []


@pytest.mark.parametrize("strategy", ["replace", "truncate"])
@pytest.mark.parametrize("columns", ["v AS label, id AS code", "id, UPPER(v) loud"])
def test_the_users_ddl_takes_columns_by_name_or_else_by_position(route, table, columns, strategy):
    create = "CREATE TABLE {table} (code Int64, label String) ENGINE = MergeTree ORDER BY code"
    query = f"SELECT {columns} FROM t"
    route.options = {
        "strategy": strategy,
        "tables": [{"name": "q", "query": query, "create": create}],
    }
    assert "code Int64" in route.run("plan", "--for", "copy").stdout
    route.copy()
    change(route)
    route.copy()
    assert rows(route, "q") == ([(2, "B"), (3, "c")] if "AS" in columns else [(2, "B"), (3, "C")])


def test_the_users_ddl_serves_a_sync_and_is_checked(route, table):
    create = "CREATE TABLE {table} (id Int64, %s _sign UInt8, _version UInt64)"
    create += " ENGINE = ReplacingMergeTree(_version, _sign) ORDER BY id"
    route.options = {"create": create % ""}
    assert "no stored column v" in route.catch_up(code=1).stderr
    route.options = {"create": create % "v String,"}
    route.through_log(lambda: change(route))
    assert route.rows() == [(2, "B"), (3, "c")]


@pytest.mark.parametrize("protocol", ["clickhouse", "http"])
def test_before_and_after_run_once_around_a_good_run(route, table, protocol):
    route.target_url = route.target.url(protocol)
    route.options = {
        "before": [
            "CREATE TABLE IF NOT EXISTS log (n UInt64, step String) ENGINE = MergeTree ORDER BY n",
            "INSERT INTO log SELECT count(), 'before' FROM log",
        ],
        "after": "INSERT INTO log SELECT (SELECT count() FROM log), toString(count()) FROM t",
    }
    route.run("plan")
    route.copy()
    route.copy("--min-rows", 9, code=1)
    assert rows(route, "log") == [(0, "before"), (1, "2"), (2, "before")]


def test_a_failed_after_is_all_that_the_next_run_repeats(route, table):
    route.options = {"strategy": "append", "after": "INSERT INTO log SELECT count() FROM t"}
    route.target.run(f"CREATE TABLE t {PLAIN}")
    assert "statement 1 of `after`" in route.copy(code=1).stderr
    route.target.run("CREATE TABLE log (n UInt64) ENGINE = MergeTree ORDER BY n")
    route.copy()
    assert rows(route, "log") == [(2,)]


@pytest.mark.parametrize(
    ("flags", "inserts"),
    [(["--batch-rows", 300], 4), (["--chunk-rows", 250, "--pause", "1ms"], 4)],
)
def test_writes_are_as_small_as_asked(route, flags, inserts):
    route.create_padded_table(1000)
    log = route.copy(*flags, "--verbose").stderr
    assert len(re.findall(r"INSERT INTO \S+_t` ", log)) == inserts
    route.assert_equal()


def test_a_limit_on_the_rate_holds_a_copy_back_and_loses_nothing(route):
    route.create_padded_table(3000)
    slow = route.start("copy", "--max-rows-per-second", 1)
    route.wait_for_phase(slow, "t", "loading")
    slow.stop(code=1)
    assert "t" not in tables(route)
    route.copy("--max-rows-per-second", 5000)
    route.assert_equal()


def test_a_target_that_fails_does_not_stop_the_others(route, table):
    second = route.target.using(route.target.database + "_second").recreate()
    second.run(f"CREATE TABLE t {PLAIN}")
    second.run("INSERT INTO t VALUES (9, 'own')")
    route.options = {"target": [second.url(), route.target_url]}
    result = route.copy("--json", code=1).json
    assert [target["ok"] for target in result["targets"]] == [False, True]
    route.assert_equal()
    route.copy("--strategy", "replace")
    assert second.rows("SELECT * FROM t ORDER BY id") == [(1, "a"), (2, "b")]
    assert "takes one target" in route.catch_up(code=2).stderr
    second.drop()


def test_rows_are_counted_for_the_run_alone(route, table):
    route.copy("--strategy", "append")
    assert by_table(route.copy("--strategy", "append", "--json"), "rows_copied") == {"t": 2}
