"""Values that other replication tools have been reported to get wrong."""

import struct

import pytest

from tests.e2e.route import by_table


def test_m01_unsigned_integers_keep_their_range(route, deliver):
    deliver(
        """CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, m MEDIUMINT UNSIGNED,
                           z SMALLINT ZEROFILL)""",
        "INSERT INTO t VALUES (18446744073709551615, 16777215, 65535)",
    )
    assert route.rows() == [(18446744073709551615, 16777215, 65535)]
    assert route.target.column_types("t")["id"] == "UInt64"


@pytest.mark.parametrize("metadata", ["MINIMAL", "FULL"])
def test_m02_enum_and_set_arrive_as_labels(route, deliver, metadata):
    route.set_global("binlog_row_metadata", metadata)
    deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, e ENUM('2', '1', 'x,y'), s SET('r', 'w', 'x'))",
        """INSERT INTO t VALUES (1, '1', 'x,r'), (3, 'x,y', 'w');
           SET sql_mode = ''; INSERT INTO t VALUES (2, 'nope', '')""",
    )
    assert route.rows() == [(1, "1", "r,x"), (2, "", ""), (3, "x,y", "w")]


def test_m03_bit_columns_keep_their_byte_order(route, deliver):
    deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, a BIT(12), b BIT(64))",
        "INSERT INTO t VALUES (1, 0x0A01, 0x8000000000000001), (2, 1, 2)",
    )
    assert route.rows() == [(1, 2561, 9223372036854775809), (2, 1, 2)]


def test_m04_json_is_spelled_as_the_server_spells_it(route, deliver):
    # MariaDB's JSON is text, and cannot hold bytes.
    opaque = "'00ff'" if route.is_mariadb else "x'00ff'"
    deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, j JSON, n INT)",
        f"""INSERT INTO t VALUES (1, JSON_OBJECT('f', 2e20, 'd', CAST(7.10 AS DECIMAL(5,2)),
                                     't', TIMESTAMP'2020-02-03 04:05:06', 'b', {opaque}), 0);
            UPDATE t SET n = 1""",
    )
    assert route.rows() == [(1, route.source.value("SELECT CAST(j AS CHAR) FROM t"), 1)]


def test_m05_zero_dates_become_null_and_are_counted(route, deliver):
    run = deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, d DATE NOT NULL, ts TIMESTAMP NULL, dt DATETIME(3))",
        """SET sql_mode = '';
           INSERT INTO t VALUES (1, '0000-00-00', 0, 0),
                                (2, '2019-07-00', NULL, '2019-00-05 10:00:00'),
                                (3, '1970-01-01', NULL, '1970-01-01')""",
        may_rebuild=True,
    )
    assert route.rows() == [
        (1, None, None, None),
        (2, None, None, None),
        (3, "1970-01-01", None, "1970-01-01 00:00:00.000"),
    ]
    assert route.target.column_types("t")["d"] == "Nullable(Date32)"
    assert by_table(run, "zero_dates") == {"t": 5}


def test_m06_negative_times_are_exact(route, deliver):
    deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, a TIME(1), b TIME(4), c TIME(6))",
        "INSERT INTO t VALUES (1, '-00:00:00.3', '-05:06:07.0008', '-838:59:58.999999')",
    )
    assert route.rows() == [(1, "-00:00:00.3", "-05:06:07.0008", "-838:59:58.999999")]


def test_m07_timestamps_do_not_depend_on_any_zone(route, deliver):
    route.set_global("time_zone", "+09:00")
    deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, ts TIMESTAMP NULL, dt DATETIME)",
        """SET time_zone = '+09:00';
           INSERT INTO t VALUES (1, '2024-05-01 09:00:00', '2024-05-01 09:00:00')""",
        env={"TZ": "PST8"},
    )
    assert route.rows() == [(1, "2024-05-01 00:00:00", "2024-05-01 09:00:00")]


def test_m08_column_character_sets_become_utf8(route, deliver):
    deliver(
        """CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(9) CHARSET latin1, b TEXT CHARSET gbk,
                           c CHAR(2) CHARSET ucs2, e ENUM('é') CHARSET latin1)""",
        "INSERT INTO t VALUES (1, '€ñ', '山水', 'Ω', 'é')",
    )
    assert route.rows() == [(1, "€ñ", "山水", "Ω", "é")]


def test_m09_geometry_keeps_shape_srid_and_axis_order(route, deliver):
    deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, g GEOMETRY)",
        """INSERT INTO t VALUES (1, ST_GeomFromText('POINT(10 50)', 4326)),
                                (2, ST_GeomFromText('GEOMETRYCOLLECTION EMPTY'))""",
    )
    # MySQL reads SRID 4326 latitude first, and stores it longitude first.
    axes = (10, 50) if route.is_mariadb else (50, 10)
    assert route.rows("id, lower(hex(g))") == [
        (1, struct.pack("<IBIdd", 4326, 1, 1, *axes).hex()),
        (2, struct.pack("<IBII", 0, 1, 7, 0).hex()),
    ]


def test_m10_a_change_of_case_is_a_change_of_key(route, deliver):
    route.options["chunk_rows"] = 2
    deliver(
        """CREATE TABLE t (k VARCHAR(4) COLLATE utf8mb4_general_ci PRIMARY KEY);
           INSERT INTO t VALUES ('a'), ('B'), ('c'), ('D'), ('e')""",
        "UPDATE t SET k = 'C' WHERE k = 'c'",
    )
    assert route.rows() == [("B",), ("C",), ("D",), ("a",), ("e",)]


def test_m10_case_insensitive_keys_change_in_the_middle_of_a_copy(route):
    route.source.run(
        "CREATE TABLE t (k VARCHAR(4) COLLATE utf8mb4_general_ci PRIMARY KEY, pad MEDIUMTEXT)"
    )
    route.source.insert("t", [(key, key * 100_000) for key in "aBcDeFgHiJkLmNoPqRsTuVwXyZ"])
    line = route.relay_source(bytes_per_second=200_000)
    sync = route.start("sync", "--chunk-rows", 2, "--threads", 2)
    route.wait(sync, "the copy to be under way", lambda: line.reply_bytes > 500_000)
    route.source.run("UPDATE t SET k = UPPER(k) WHERE k IN ('a', 'c', 'm', 'y')")
    line.reply_bytes_per_second = None
    route.wait_until_equal(sync)
    assert "".join(key for (key,) in route.rows("k")) == "ABCDFHJLMNPRTVXYZegikoqsuw"
