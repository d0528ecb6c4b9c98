"""The indexes and comments of the tables that a job makes in PostgreSQL."""

import random

import pytest

pytestmark = [pytest.mark.into_postgres, pytest.mark.sources("mariadb")]


def indexes(route):
    found = route.target.column(
        """SELECT pg_get_indexdef(indexrelid) FROM pg_index
           WHERE indrelid = 't'::regclass AND NOT indisprimary"""
    )
    assert not any("UNIQUE" in each for each in found)
    return sorted(each.partition(" USING ")[2] for each in found)


def comments(route):
    """The table's first line, and the second column's."""
    ((table, column),) = route.target.rows(
        "SELECT obj_description('t'::regclass, 'pg_class'), col_description('t'::regclass, 2)"
    )
    return table.splitlines()[0], column


@pytest.mark.sources("mariadb", "mysql9")
@pytest.mark.parametrize("verb", ["copy", "catch_up"])
def test_mysqls_indexes_and_comments_arrive_and_refuse_no_row(route, verb):
    route.source.run(
        r"""CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(20) COMMENT 'it''s \\ é', b DATE,
                wide VARCHAR(700), body TEXT,
                UNIQUE (a), KEY (b, a), KEY again (b, a), KEY (id), KEY (b, wide), KEY (body(10)),
                FULLTEXT (wide)) CHARSET utf8mb4 COMMENT 'orders''; --'"""
    )
    noise = "".join(map(chr, random.Random(1).choices(range(0x20000, 0x2A000), k=700)))
    route.source.run(f"INSERT INTO t VALUES (1, 'a', '2024-01-01', '{noise}', '{noise}')")
    assert "CREATE INDEX" in route.run("plan").stdout
    getattr(route, verb)()
    route.assert_equal()
    assert indexes(route) == ["btree (a)", "btree (b)", "btree (b, a)", "hash (body)"]
    assert comments(route) == ("orders'; --", "it's \\ é")


def test_the_jobs_own_indexes_follow_the_source_through_a_swap(route):
    route.source.run("CREATE TABLE t (id INT, a INT, b INT, c INT, KEY one (a, b), KEY (b, c))")
    route.copy()
    identity = route.target.identity("t")
    route.source.run("ALTER TABLE t DROP KEY one, ADD KEY (c)")
    route.copy()
    assert route.target.identity("t") != identity
    assert indexes(route) == ["btree (b, c)", "btree (c)"]


def test_a_table_that_starts_empty_has_its_indexes(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, a INT, KEY (a))")
    route.catch_up("--no-copy", "--from", "now")
    assert indexes(route) == ["btree (a)"]


def test_oracles_indexes_and_comments_arrive(oracle):
    oracle.create("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, a VARCHAR2(9), b VARCHAR2(4000))")
    for statement in (
        "CREATE INDEX by_a ON t (a, id)",
        "CREATE INDEX by_b ON t (b)",
        "COMMENT ON TABLE t IS 'Orders'",
        "COMMENT ON COLUMN t.a IS 'Code'",
    ):
        oracle.source.run(statement)
    oracle.copy()
    assert indexes(oracle) == ["btree (a, id)", "hash (b)"]
    assert comments(oracle) == ("Orders", "Code")


def test_clickhouses_comments_arrive(clickhouse_to_postgres):
    route = clickhouse_to_postgres
    route.source.run(
        "CREATE TABLE t (id Int8, a String COMMENT 'Code') ENGINE = Memory COMMENT 'Orders'"
    )
    route.copy()
    assert comments(route) == ("Orders", "Code")
