"""The forms that changes take in the binlog."""

import re

import pytest

from tests.e2e.route import by_table
from tests.harness.mysql import numbers
from tests.harness.waiting import wait_for


@pytest.mark.parametrize("image", ["NOBLOB", "MINIMAL"])
def test_b01_partial_row_images_leave_other_columns_alone(route, image):
    route.source.run(
        """CREATE TABLE t (id INT PRIMARY KEY, n INT DEFAULT 7, b TEXT);
           INSERT INTO t VALUES (1, 0, 'keep'), (2, 0, 'moved'), (3, 0, 'gone'), (4, 0, 'nulled')"""
    )
    route.through_log(
        f"""SET SESSION binlog_row_image = {image};
            UPDATE t SET n = 1;
            UPDATE t SET id = 20 WHERE id = 2;
            DELETE FROM t WHERE id = 3;
            UPDATE t SET b = NULL WHERE id = 4;
            INSERT INTO t (id) VALUES (5)"""
    )
    assert route.rows() == [(1, 1, "keep"), (4, 1, None), (5, 7, None), (20, 1, "moved")]


def test_b02_compressed_events_arrive(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, v TEXT); FLUSH BINARY LOGS")
    if route.is_mariadb:
        route.set_global("log_bin_compress", 1)
    else:
        route.source.run("SET SESSION binlog_transaction_compression = ON")
    route.through_log(
        f"""INSERT INTO t VALUES (-1, REPEAT('t', 9000));
            TRUNCATE /* {"long enough to be compressed " * 20} */ t;
            INSERT INTO t VALUES (0, REPEAT('z', 9000));
            BEGIN;
            INSERT INTO t SELECT n, REPEAT(SHA2(n, 256), 20) FROM {numbers(3000)};
            UPDATE t SET v = CONCAT(v, 'u') WHERE id % 3 = 1;
            DELETE FROM t WHERE id % 5 = 1;
            COMMIT"""
    )
    assert re.search("compressed|payload", " ".join(route.logged_event_types()))
    route.assert_equal()


@pytest.mark.sources("mysql8", "mysql9")
@pytest.mark.parametrize("image", ["FULL", "MINIMAL"])
def test_b03_partial_json_updates_arrive(route, image):
    route.source.run(
        f"""CREATE TABLE t (id INT PRIMARY KEY, n INT, other JSON, j JSON);
            INSERT INTO t SELECT n, 0, '[1]',
                JSON_OBJECT('k', 1, 'p', REPEAT('p', 900), 'list', JSON_ARRAY(1, 'two', 3))
            FROM {numbers(4)};
            FLUSH BINARY LOGS"""
    )
    route.through_log(
        f"""SET SESSION binlog_row_value_options = PARTIAL_JSON, binlog_row_image = {image};
            UPDATE t SET n = 1, j = JSON_SET(j, '$.k', 2);
            UPDATE t SET j = JSON_REMOVE(j, '$.list[0]') WHERE id = 2;
            UPDATE t SET j = JSON_REPLACE(j, '$.list[1]', 'x'), other = '[2]' WHERE id = 3;
            UPDATE t SET id = 40, j = JSON_SET(j, '$.p', 'short') WHERE id = 4"""
    )
    assert "Update_rows_partial" in route.logged_event_types()
    route.assert_equal()


def purge_all_but_a_new_file(route):
    route.source.run("FLUSH BINARY LOGS")

    def purge():
        # The server keeps a file for as long as a reader or its own recovery may need it.
        route.source.run("PURGE BINARY LOGS TO %s", route.binlogs()[-1])
        return len(route.binlogs()) == 1

    wait_for("the purge", purge)


@pytest.mark.sources("mariadb", "mysql9")
def test_with_gtids_a_purged_file_that_held_nothing_new_costs_no_rebuild(route):
    def purge_then_write():
        purge_all_but_a_new_file(route)
        route.source.run("INSERT INTO t VALUES (2)")

    route.source.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    route.through_log(purge_then_write)
    route.through_log("INSERT INTO t VALUES (3)")
    assert route.rows() == [(1,), (2,), (3,)]


def test_b06_a_purged_binlog_is_named_and_the_table_rebuilt(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    before = by_table(route.catch_up("--json"), "generation")
    route.source.run("DELETE FROM t WHERE id = 1")
    purge_all_but_a_new_file(route)
    run = route.catch_up("--json")
    assert re.search("purged|no longer|gap", run.stderr)
    assert by_table(run, "generation")["t"] > before["t"]
    assert route.rows() == [(2,)]


@pytest.mark.sources("mysql8")
def test_b07_a_binlog_file_past_4_gib_is_read_in_bounded_memory(make_route, own_source):
    route = make_route(own_source("--innodb-redo-log-capacity=1G", "--innodb-buffer-pool-size=1G"))
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, b LONGBLOB)")
    run = route.through_log(
        f"""INSERT INTO t SELECT n, REPEAT('x', 1048576) FROM {numbers(4300)} ORDER BY n;
            INSERT INTO t VALUES (0, 'after')""",
        measured=True,
        seconds=400,
    )
    assert max(row[1] for row in route.source.rows("SHOW BINARY LOGS")) > 1 << 32
    assert run.cost.peak_megabytes <= 100
    route.through_log("UPDATE t SET b = 'newer' WHERE id = 4300")
    whole = "countIf(b = repeat('xxxx', 262144))"
    assert route.rows(f"count(), {whole}, anyIf(b, id = 4300)") == [(4301, 4299, "newer")]


def test_rotation_is_followed_live_and_across_a_stop(route):
    def write_across_files(first):
        for key in range(first, first + 3):
            route.source.run(f"INSERT INTO t VALUES ({key}); FLUSH BINARY LOGS; FLUSH BINARY LOGS")

    route.source.run("CREATE TABLE t (id INT PRIMARY KEY)")
    sync = route.follow()
    generations = route.states("generation")
    write_across_files(10)
    route.wait_until_equal(sync)
    sync.stop()
    route.through_log(lambda: write_across_files(20))
    route.assert_equal()
    assert route.states("generation") == generations


def test_checksums_can_be_turned_off_midway(route):
    def change():
        route.source.run("INSERT INTO t VALUES (1, 'with')")
        route.set_global("binlog_checksum", "NONE")
        route.source.run("INSERT INTO t VALUES (2, 'without')")

    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, v TEXT)")
    route.through_log(change)
    route.assert_equal()


def test_a_logged_copy_of_the_statement_is_not_taken_for_a_change(route):
    setting = "binlog_annotate_row_events" if route.is_mariadb else "binlog_rows_query_log_events"
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY)")
    route.through_log(f"SET SESSION {setting} = ON; INSERT INTO t VALUES (1), (2)")
    assert route.rows() == [(1,), (2,)]


@pytest.mark.sources("mysql9")
def test_tagged_gtids_are_followed_and_resumed_from(make_route, own_source):
    route = make_route(own_source())
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY)")
    for key, tag in enumerate([":blue", ":green", "", ":blue"]):
        run = route.through_log(f"SET gtid_next = 'AUTOMATIC{tag}'; INSERT INTO t VALUES ({key})")
    assert ":green:1" in route.source.value("SELECT @@gtid_executed")
    assert route.rows() == [(0,), (1,), (2,), (3,)]
    assert by_table(run, "phase") == {"t": "live"}


@pytest.mark.sources("mariadb")
def test_several_gtid_domains_are_followed_and_resumed_from(make_route, own_source):
    route = make_route(own_source())
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY)")
    for key, domain in enumerate([5, 0, 9, 5]):
        route.through_log(f"SET gtid_domain_id = {domain}; INSERT INTO t VALUES ({key})")
    assert route.rows() == [(0,), (1,), (2,), (3,)]


def test_a_table_of_the_same_name_in_another_database_is_passed_over(route, make_route):
    other = make_route().source
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    route.through_log(
        lambda: other.run(
            f"""CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (7); TRUNCATE t;
                ALTER TABLE t ADD c INT; DROP TABLE t;
                INSERT INTO {route.source.database}.t VALUES (2)"""
        )
    )
    assert route.rows() == [(1,), (2,)]


def test_statements_that_touch_rows_in_unusual_ways_arrive(route):
    route.source.run(
        """CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE, v INT);
           CREATE TABLE audit (id INT AUTO_INCREMENT PRIMARY KEY, v INT);
           CREATE TABLE plain (id INT PRIMARY KEY, v INT) ENGINE = MyISAM;
           CREATE TABLE parted (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 3;
           CREATE TRIGGER noted AFTER UPDATE ON t FOR EACH ROW INSERT INTO audit (v) VALUES (NEW.v);
           INSERT INTO t VALUES (1, 1, 0), (2, 2, 0), (3, 3, 0)"""
    )
    route.through_log(
        """REPLACE INTO t VALUES (1, 2, 5);
           INSERT INTO t VALUES (9, 3, 0) ON DUPLICATE KEY UPDATE v = 6;
           UPDATE t JOIN (SELECT 1 AS id) AS chosen USING (id) SET v = 7;
           INSERT INTO plain VALUES (1, 1), (2, 2); DELETE FROM plain WHERE id = 1;
           INSERT INTO parted VALUES (1), (2), (3); UPDATE parted SET id = 5 WHERE id = 1"""
    )
    route.assert_equal()
