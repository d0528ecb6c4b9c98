"""A target table that the user made is written as it stands."""

import pytest

from tests.e2e.route import by_table

pytestmark = pytest.mark.sources("mariadb")
VERSIONED = "ver UInt64, gone UInt8) ENGINE = ReplacingMergeTree(ver, gone) ORDER BY id"


@pytest.fixture(autouse=True)
def _source_table(route):
    route.source.run(
        """CREATE TABLE t (id INT PRIMARY KEY, name VARCHAR(20), amount DECIMAL(6,2), at DATETIME);
           INSERT INTO t VALUES (1, 'one', 1.5, '2024-01-02 03:04:05'), (300, 'two', -2, NULL)"""
    )


def create(route, ending=") ENGINE = MergeTree ORDER BY id", key="Int32", name="String"):
    route.target.run(
        f"CREATE TABLE t (id {key}, name {name}, amount Decimal(6, 2),"
        f" at Nullable(DateTime('UTC')), {ending}"
    )


def test_columns_match_in_any_case_and_order_and_may_be_wider(route):
    route.target.run(
        """CREATE TABLE t (Amount Decimal(20, 4), NAME LowCardinality(Nullable(String)), Id Int64,
                           At Nullable(DateTime64(3, 'UTC')), origin String DEFAULT 'mine')
           ENGINE = MergeTree ORDER BY Id"""
    )
    route.copy()
    assert route.target.rows("SELECT * FROM t ORDER BY Id") == [
        ("1.5", "one", 1, "2024-01-02 03:04:05.000", "mine"),
        ("-2", "two", 300, None, "mine"),
    ]


def test_a_table_that_holds_rows_is_left_alone_unless_the_job_names_a_strategy(route):
    create(route, ") ENGINE = MergeTree ORDER BY (name, id) COMMENT 'made by the user'")
    route.target.run("INSERT INTO t (id) VALUES (99)")
    definition = route.target.value("SHOW CREATE t")
    assert "strategy" in route.copy(code=2).stderr
    assert route.target.column("SELECT id FROM t") == [99]
    route.copy("--strategy", "replace")
    route.assert_equal()
    assert route.target.value("SHOW CREATE t") == definition


def test_a_table_that_lacks_a_column_is_refused(route):
    route.target.run("CREATE TABLE t (id Int32, name String) ENGINE = MergeTree ORDER BY id")
    assert "amount" in route.copy(code=2).stderr
    assert route.target.tables() == ["t"]


def test_a_number_too_large_for_the_users_column_is_unfit(route):
    create(route, key="Int8")
    assert "300" in route.copy(code=1).stderr
    assert set(route.target.column("SELECT id FROM t")) <= {1}


def test_null_does_not_become_the_default_of_the_users_column(route):
    create(route)
    route.source.run("UPDATE t SET name = NULL WHERE id = 300")
    assert "NULL" in route.copy(code=1).stderr
    assert 300 not in route.target.column("SELECT id FROM t")


def test_sync_fills_the_users_own_version_and_delete_columns(route):
    create(route, VERSIONED)
    definition = route.target.value("SHOW CREATE t")
    route.through_log(
        "UPDATE t SET id = 2, name = 'moved' WHERE id = 1; DELETE FROM t WHERE id = 300"
    )
    assert route.rows("id, name") == [(2, "moved")]
    route.assert_equal()
    assert route.target.value("SHOW CREATE t") == definition


def test_a_rebuild_outranks_the_versions_already_in_the_users_table(route):
    create(route, VERSIONED)
    route.target.run(
        f"INSERT INTO t (id, name, ver) VALUES (1, 'stale', {1 << 60}), (9, 'stray', 1)"
    )
    route.options["strategy"] = "replace"
    route.through_log("UPDATE t SET name = 'fresh'")
    route.assert_equal()


def test_without_a_delete_flag_a_delete_lands_as_an_op_row(route):
    create(route, "_op String, ver UInt64) ENGINE = ReplacingMergeTree(ver) ORDER BY id")
    assert "_op" in route.run("plan").stdout
    route.through_log("DELETE FROM t WHERE id = 300")
    assert route.rows("id, _op = 'delete'") == [(1, 0), (300, 1)]


def test_sync_refuses_a_table_that_cannot_hold_versions(route):
    create(route)
    assert "version" in route.catch_up(code=2).stderr
    assert route.target.tables() == ["t"]


@pytest.mark.parametrize("copied_bytes", [0, 400_000])
def test_an_empty_table_survives_kill_9_in_its_first_sync(route, copied_bytes):
    route.create_padded_table(10_000, "big")
    route.target.run(f"CREATE TABLE big (id Int32, v Int32, pad Nullable(String), {VERSIONED}")
    identity = "SELECT uuid FROM system.tables WHERE database = currentDatabase() AND name = 'big'"
    before = route.target.value(identity)
    line = route.relay_source(bytes_per_second=300_000)
    sync = route.start("sync", "--chunk-rows", 500, "--threads", 2)
    route.wait(sync, "the state", lambda: "_tailrace_state" in route.target.tables())
    route.wait(sync, "the copy", lambda: line.reply_bytes > copied_bytes)
    sync.kill()
    line.reply_bytes_per_second = None
    route.source.run("DELETE FROM big WHERE id IN (1, 10000)")
    route.catch_up("--chunk-rows", 500, "--threads", 2)
    route.assert_equal()
    assert route.target.value(identity) == before


MOVING_LAYOUTS = {
    "materialized_in_order_by": (", day Date MATERIALIZED toDate(ts)", "ORDER BY (day, id)"),
    "partition_by": ("", "PARTITION BY toYYYYMM(ts) ORDER BY id"),
}


@pytest.mark.parametrize("way", ["log", "rebuild"])
@pytest.mark.parametrize("layout", MOVING_LAYOUTS)
def test_a_row_that_moves_in_the_users_layout_leaves_no_old_row(route, layout, way):
    column, placement = MOVING_LAYOUTS[layout]
    route.source.run(
        """CREATE TABLE e (id INT PRIMARY KEY, ts DATETIME NOT NULL);
           INSERT INTO e VALUES (1, '2024-01-01'), (2, '2024-01-02'), (3, '2024-01-03')"""
    )
    route.target.run(
        f"CREATE TABLE e (id Int32, ts DateTime('UTC'){column}, ver UInt64, gone UInt8)"
        f" ENGINE = ReplacingMergeTree(ver, gone) {placement}"
    )
    route.through_log(
        f"""SET binlog_format = {"ROW" if way == "log" else "STATEMENT"};
            UPDATE e SET ts = '2024-05-05' WHERE id = 1; DELETE FROM e WHERE id = 2""",
        may_rebuild=way == "rebuild",
    )
    route.assert_equal("e")
    # Merges stay within a partition, so each must be right by itself.
    route.target.run("OPTIMIZE TABLE e FINAL")
    assert route.target.rows("SELECT id, ts FROM e WHERE NOT gone ORDER BY id") == [
        (1, "2024-05-05 00:00:00"),
        (3, "2024-01-03 00:00:00"),
    ]


def test_sync_refuses_an_order_that_a_tombstone_cannot_repeat(route):
    create(
        route,
        "loaded DateTime DEFAULT now(), ver UInt64, gone UInt8)"
        " ENGINE = ReplacingMergeTree(ver, gone) ORDER BY (id, loaded)",
    )
    assert "loaded" in route.catch_up(code=2).stderr
    assert route.target.tables() == ["t"]


def test_a_users_clone_of_the_jobs_table_is_not_taken_for_the_jobs(route):
    sync = route.follow()
    route.target.run("CREATE TABLE x AS t")
    route.target.run("INSERT INTO x (id, name) VALUES (99, 'mine')")
    route.source.run("CREATE TABLE x LIKE t; INSERT INTO x SELECT * FROM t")
    route.wait_for_phase(sync, "x", "set_aside")
    assert "strategy" in route.states("reason")["x"]
    sync.kill()
    assert "strategy" in route.copy(code=2).stderr
    assert route.rows("id, name", "x") == [(99, "mine")]


def test_after_no_copy_ddl_sets_the_table_aside_and_the_users_rows_stay(route):
    create(route, VERSIONED)
    route.target.run("INSERT INTO t (id, name) VALUES (99, 'archived')")
    flags = "--no-copy", "--from", "now", "--json"
    route.catch_up(*flags)
    route.source.run("INSERT INTO t VALUES (2, 'new', 0, NULL)")
    route.catch_up(*flags)
    route.source.run("ALTER TABLE t MODIFY name VARCHAR(30)")
    run = route.catch_up(*flags, code=1)
    assert by_table(run, "phase") == {"t": "set_aside"}
    assert "strategy" in by_table(run, "reason")["t"]
    assert route.start("sync", "--until-caught-up", *flags).wait().code in {1, 2}
    assert route.rows("id, name") == [(2, "new"), (99, "archived")]
    route.catch_up(*flags, "--strategy", "replace")
    route.assert_equal()
