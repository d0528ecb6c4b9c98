"""A target table that the user made is written as it stands."""

import pytest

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
