"""Following a log into PostgreSQL."""

import pytest

from tests.e2e.route import by_table
from tests.harness.mysql import numbers

pytestmark = [pytest.mark.into_postgres, pytest.mark.sources("mariadb")]


def test_m10_keys_that_change_swap_and_come_back(route):
    route.source.run(
        """CREATE TABLE t (id INT PRIMARY KEY, v INT); CREATE TABLE named (k CHAR(9) PRIMARY KEY);
           CREATE TABLE exact (k VARCHAR(9) COLLATE utf8mb4_nopad_bin PRIMARY KEY);
           INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4); INSERT INTO named VALUES ('abc')"""
    )
    route.through_log(
        """UPDATE t SET id = id + 1 ORDER BY id DESC;
           BEGIN; UPDATE t SET id = 0 WHERE id = 2; UPDATE t SET id = 2 WHERE id = 3;
           UPDATE t SET id = 3 WHERE id = 0; COMMIT;
           DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (4, 40);
           INSERT INTO t VALUES (9, 9); UPDATE t SET v = 0 WHERE id = 9; DELETE FROM t WHERE id = 9;
           BEGIN; DELETE FROM t; ROLLBACK;
           UPDATE named SET k = 'ABC'; INSERT INTO exact VALUES ('a'), ('A'), ('a '), ('á');
           DELETE FROM exact WHERE k = 'a'"""
    )
    route.assert_equal()


@pytest.fixture
def seating(route):
    """The user's table has a unique index, and a column that the source lacks."""
    route.source.run(
        """CREATE TABLE t (id INT PRIMARY KEY, seat INT NOT NULL UNIQUE, v INT);
           INSERT INTO t VALUES (1, 10, 0), (2, 20, 0), (3, 30, 0), (4, 40, 0)"""
    )
    route.target.run(
        """CREATE TABLE t (id integer PRIMARY KEY, seat integer NOT NULL UNIQUE, v integer,
                           note text DEFAULT 'new')"""
    )
    route.catch_up()
    route.target.run("UPDATE t SET note = 'of ' || id")


def test_a_users_own_columns_outlast_an_update_but_not_a_change_of_key(route, seating):
    route.through_log(
        """UPDATE t SET v = 1 WHERE id = 1; UPDATE t SET id = 7 WHERE id = 3;
           DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (6, 40, 0)"""
    )
    route.assert_equal()
    assert dict(route.rows("id, note")) == {1: "of 1", 2: "of 2", 6: "new", 7: "new"}


def test_unique_values_swap_places_and_a_users_own_columns_stay(route, seating):
    route.through_log(
        """BEGIN; UPDATE t SET seat = 0 WHERE id = 1; UPDATE t SET seat = 10 WHERE id = 2;
           UPDATE t SET seat = 20 WHERE id = 1; UPDATE t SET v = 1 WHERE id = 3; COMMIT"""
    )
    route.assert_equal()
    assert dict(route.rows("id, note")) == {key: f"of {key}" for key in (1, 2, 3, 4)}


def test_a_users_foreign_keys_hold_whatever_the_order_of_the_tables(route):
    schema = """CREATE TABLE b_parent (id INT PRIMARY KEY, v INT);
                CREATE TABLE a_child (id INT PRIMARY KEY, parent INT REFERENCES b_parent (id));
                CREATE TABLE c_child (id INT PRIMARY KEY, parent INT REFERENCES b_parent (id))"""
    route.source.run(
        f"""{schema}; INSERT INTO b_parent VALUES (1, 0), (2, 0);
            INSERT INTO a_child VALUES (1, 1), (2, 2); INSERT INTO c_child VALUES (1, 1)"""
    )
    route.target.run(schema)
    route.through_log(
        """BEGIN; INSERT INTO b_parent VALUES (3, 0); UPDATE a_child SET parent = 3 WHERE id = 1;
           UPDATE c_child SET parent = 3; DELETE FROM b_parent WHERE id = 1;
           UPDATE b_parent SET v = 1; COMMIT"""
    )
    route.assert_equal()


def test_a_users_table_may_be_partitioned_and_have_types_and_generators_of_its_own(route, deliver):
    route.target.run(
        """CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN price AS numeric(6, 2);
           CREATE TABLE t (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, feeling mood,
               cost price, flag boolean, code uuid, body jsonb, opens time, letters char(3),
               twice numeric GENERATED ALWAYS AS (cost * 2) STORED) PARTITION BY RANGE (id);
           CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
           CREATE TABLE high PARTITION OF t DEFAULT"""
    )
    code = "123e4567-e89b-12d3-a456-426614174000"
    deliver(
        """CREATE TABLE t (id INT PRIMARY KEY, feeling ENUM('glad', 'sad'), cost DECIMAL(5,1),
               flag BOOLEAN, code CHAR(36), body JSON, opens TIME, letters VARCHAR(3))""",
        f"""INSERT INTO t VALUES (5, 'glad', 1.5, TRUE, '{code}', '{{"a":1}}', '09:30', 'ab');
            INSERT INTO t (id) VALUES (6); UPDATE t SET id = 60 WHERE id = 6""",
    )
    assert route.rows("low::text", "low") == [
        (f'(5,glad,1.50,t,{code},"{{""a"": 1}}",09:30:00,"ab ",3.00)',)
    ]
    assert route.rows("id", "high") == [(60,)]


@pytest.mark.parametrize("image", ["MINIMAL", "NOBLOB"])
def test_partial_row_images_leave_the_other_columns(route, image):
    route.source.run(
        f"""CREATE TABLE t (id INT PRIMARY KEY, a INT NOT NULL DEFAULT 5, b INT, body TEXT);
            INSERT INTO t SELECT n, n, n, REPEAT(SHA2(n, 256), 200) FROM {numbers(5)}"""
    )
    route.through_log(
        f"""SET binlog_row_image = {image};
            UPDATE t SET a = -1 WHERE id < 3; UPDATE t SET b = NULL WHERE id IN (2, 3);
            UPDATE t SET id = 40 WHERE id = 4; UPDATE t SET a = 0 WHERE id = 40;
            DELETE FROM t WHERE id = 5; INSERT INTO t (id) VALUES (5), (6);
            UPDATE t SET body = 'new' WHERE id = 6"""
    )
    route.assert_equal()


def test_truncate_and_ddl_take_their_places_among_the_changes(route):
    names = ("emptied", "altered", "dropped")
    for name in names:
        route.source.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, v INT)")
    sync = route.follow()
    generations = route.states("generation")
    route.source.run(";".join(f"INSERT INTO {name} VALUES (1, 1)" for name in names))
    route.source.run(
        """TRUNCATE emptied; INSERT INTO emptied VALUES (2, 2);
           ALTER TABLE altered DROP v, ADD w TEXT DEFAULT 'w'; INSERT INTO altered VALUES (2, 'x');
           DROP TABLE dropped"""
    )
    route.wait_until_equal(sync)
    sync.stop()
    assert route.target.column_types("altered") == {"id": "integer", "w": "text"}
    assert route.rows(table="dropped") == [(1, 1)]
    assert route.states("generation")["emptied"] == generations["emptied"]


def test_a_made_table_with_a_view_gains_the_sources_new_column(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    route.catch_up()
    route.target.run("CREATE VIEW seen AS SELECT id FROM t")
    route.through_log(
        "ALTER TABLE t ADD w INT NOT NULL DEFAULT 7; INSERT INTO t VALUES (2, 2)", may_rebuild=True
    )
    route.assert_equal()
    assert route.rows(table="seen") == [(1,), (2,)]


def test_sync_takes_over_a_copy(route):
    route.create_padded_table(100)
    route.copy()
    route.source.run("DELETE FROM t WHERE id > 90")
    route.through_log("UPDATE t SET v = -1 WHERE id < 5")
    route.assert_equal()


def test_changes_during_the_first_copy_arrive(route):
    """At both ends of the table, so in ranges that have been read and in others that have not."""
    route.create_padded_table(10_000)
    route.source.run("ALTER TABLE t ADD day DATE NOT NULL DEFAULT '2024-01-02'")
    line = route.relay_source(bytes_per_second=300_000)
    sync = route.start("sync", "--chunk-rows", 500, "--threads", 2)
    route.wait(sync, "some rows to be saved", lambda: route.states("rows_copied").get("t"))
    route.source.run(
        """SET sql_mode = ''; UPDATE t SET day = '0000-00-00' WHERE id = 1;
           DELETE FROM t WHERE id IN (2, 9998); UPDATE t SET id = 2 WHERE id = 9997;
           UPDATE t SET id = 9998 WHERE id = 3; INSERT INTO t (id, v) VALUES (0, 0), (20000, 0);
           SET binlog_row_image = MINIMAL; UPDATE t SET v = -1 WHERE id IN (4, 9996)"""
    )
    assert route.states("phase") == {"t": "loading"}
    line.reply_bytes_per_second = None
    route.wait_until_equal(sync)
    sync.stop()


def test_a_table_that_is_set_aside_holds_up_no_other_and_is_rebuilt_once_mended(route):
    for name in ("refusing", "unfit", "sound"):
        route.source.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, v TEXT)")
    route.target.run("CREATE TABLE refusing (id integer PRIMARY KEY, v text CHECK (v <> 'bad'))")
    run = route.through_log(
        r"""BEGIN; INSERT INTO refusing VALUES (1, 'bad'); INSERT INTO sound VALUES (1, 'a');
            INSERT INTO unfit VALUES (1, 'a\0'); COMMIT; INSERT INTO sound VALUES (2, 'b')""",
        code=1,
        may_rebuild=True,
    )
    assert by_table(run, "phase") == {
        "refusing": "set_aside",
        "unfit": "set_aside",
        "sound": "live",
    }
    route.assert_equal("sound")
    route.source.run("UPDATE refusing SET v = 'good'; UPDATE unfit SET v = 'good'")
    route.catch_up()
    route.assert_equal()


def test_a_transaction_larger_than_memory_appears_at_once(route):
    rows = 60_000
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, pad TEXT); CREATE TABLE mark LIKE t")
    route.options["memory"] = "16MB"
    sync = route.follow()
    route.source.run(
        f"""BEGIN; INSERT INTO mark VALUES (1, '');
            INSERT INTO t SELECT n, REPEAT('x', 400) FROM {numbers(rows)};
            DELETE FROM t WHERE id = 1; COMMIT"""
    )
    counts = "SELECT (SELECT count(*) FROM mark), (SELECT count(*) FROM t)"
    first = route.wait(sync, "any rows", lambda: set(route.target.rows(counts)) - {(0, 0)})
    assert first == {(1, rows - 1)}
    sync.stop()


def test_oracles_changes_arrive_with_keys_that_shift_and_lobs_that_stay(oracle):
    oracle.create("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v NUMBER, c CLOB)")
    oracle.source.insert("t", [(key, key, f"text {key} " * 900) for key in range(1, 6)])
    for changes in (
        "UPDATE t SET id = id + 1; UPDATE t SET v = v / 3 WHERE id < 4; DELETE FROM t WHERE id = 6",
        "UPDATE t SET id = 7 - id",
        "TRUNCATE TABLE t; INSERT INTO t VALUES (1, NULL, EMPTY_CLOB())",
    ):
        oracle.through_log(changes)
        oracle.assert_equal()


def test_a_statement_inside_a_transaction_does_not_part_it(route):
    for table in ("a", "b", "c"):
        route.source.run(f"CREATE TABLE {table} (id INT PRIMARY KEY)")
        route.target.run(
            f"CREATE TABLE {table} (id int PRIMARY KEY, tx int8 DEFAULT txid_current())"
        )
    route.source.run("INSERT INTO b VALUES (1); SET binlog_format = MIXED")
    route.through_log(
        """BEGIN; INSERT INTO a SELECT LENGTH(UUID()); UPDATE b SET id = 2;
           INSERT INTO c SELECT LENGTH(UUID()); COMMIT""",
        may_rebuild=True,
    )
    route.assert_equal()
    assert route.states("generation") == {"a": 1, "b": 2, "c": 1}
    assert route.target.value("SELECT a.tx = c.tx FROM a, c")
