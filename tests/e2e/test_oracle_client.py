"""Oracle's own python-oracledb, in thick mode, against the stand-in client library."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal

import oracledb
import pytest

from tests.e2e.oracle_grammar import check_grammar
from tests.harness.oracle import Oracle
from tests.harness.server import free_port

VALUES = [
    (
        "NUMBER",
        "-1234567890123456789012345678.9012345678",
        Decimal("-1234567890123456789012345678.9012345678"),
    ),
    ("NUMBER(18)", "-999999999999999900", -999999999999999900),
    ("NUMBER(3,3)", ".015", Decimal("0.015")),
    ("BINARY_FLOAT", "1.5", 1.5),
    ("BINARY_DOUBLE", "BINARY_DOUBLE_INFINITY", float("inf")),
    (
        "DATE",
        "TO_DATE('2026-02-28 13:45:59', 'YYYY-MM-DD HH24:MI:SS')",
        datetime(2026, 2, 28, 13, 45, 59),
    ),
    (
        "TIMESTAMP(6)",
        "TIMESTAMP '2026-03-29 01:30:00.123456'",
        datetime(2026, 3, 29, 1, 30, 0, 123456),
    ),
    ("INTERVAL YEAR TO MONTH", "INTERVAL '-3-6' YEAR TO MONTH", oracledb.IntervalYM(-3, -6)),
    ("INTERVAL DAY TO SECOND", "INTERVAL '5 04:03:02.5' DAY TO SECOND", timedelta(5, 14582.5)),
    ("CHAR(4)", "'é'", "é  "),
    ("NVARCHAR2(4)", r"UNISTR('\D83D\DE00')", "😀"),
    ("VARCHAR2(4)", "''", None),
    ("RAW(4)", "HEXTORAW('00ff00')", b"\0\xff\0"),
    ("CLOB", "'a😀é'", "a😀é"),
    ("CLOB", "EMPTY_CLOB()", ""),
    ("BLOB", "HEXTORAW('0001')", b"\0\1"),
]


def error_of(action):
    with pytest.raises(oracledb.Error) as raised:
        action()
    return str(raised.value)


def cursor_with(route, kind, *size):
    cursor = route.source.connection.cursor()
    cursor.outputtypehandler = lambda _cursor, _column: cursor.var(
        kind, *size, arraysize=cursor.arraysize
    )
    return cursor


def test_python_oracledb_fetches_the_values_that_were_stored(oracle):
    columns = ", ".join(f"c{place} {kind}" for place, (kind, _, _) in enumerate(VALUES))
    literals = ", ".join(literal for _, literal, _ in VALUES)
    oracle.source.run(f"CREATE TABLE t ({columns}); INSERT INTO t VALUES ({literals})")
    assert oracle.source.rows("SELECT * FROM t") == [tuple(value for _, _, value in VALUES)]
    rowid = oracle.source.value("SELECT ROWID FROM t")
    assert oracle.source.value("SELECT COUNT(*) FROM t WHERE ROWID = CHARTOROWID(:1)", rowid) == 1


def test_numbers_keep_their_value_through_binds_and_native_fetches(oracle):
    for number in (0, 1, -1, 100, -100, 2**63 - 1, Decimal("-0.1828"), Decimal("1e-40")):
        assert oracle.source.value("SELECT :1 FROM DUAL", number) == number
    with cursor_with(oracle, oracledb.DB_TYPE_BINARY_DOUBLE) as cursor:
        assert cursor.execute("SELECT -1.25 FROM DUAL").fetchall() == [(-1.25,)]


def test_a_lob_fetched_inline_comes_in_pieces_and_is_null_when_empty(oracle):
    text = "é1" * 70_000
    oracle.source.run("CREATE TABLE t (id NUMBER, c CLOB); INSERT INTO t VALUES (1, EMPTY_CLOB())")
    oracle.source.run("INSERT INTO t VALUES (2, :1)", text)
    with cursor_with(oracle, oracledb.DB_TYPE_LONG) as cursor:
        assert cursor.execute("SELECT c FROM t ORDER BY id").fetchall() == [(None,), (text,)]


def test_a_buffer_that_is_too_small_is_an_error(oracle):
    with cursor_with(oracle, oracledb.DB_TYPE_VARCHAR, 2) as cursor:
        assert "1406" in error_of(cursor.execute("SELECT RPAD('x', 99, 'x') FROM DUAL").fetchall)


def test_a_date_fetched_as_text_follows_the_sessions_format(oracle):
    with cursor_with(oracle, oracledb.DB_TYPE_VARCHAR, 40) as cursor:
        assert cursor.execute("SELECT DATE '2025-06-15' FROM DUAL").fetchall() == [("15-JUN-25",)]
        cursor.execute("ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY/MM'")
        assert cursor.execute("SELECT DATE '2025-06-15' FROM DUAL").fetchall() == [("2025/06",)]


def test_an_error_in_mid_fetch_follows_the_earlier_arrays(simulated):
    simulated.create()
    simulated.insert(*range(250))
    simulated.database.fail_next("FROM t", 1555, after_rows=150)
    with simulated.source.connection.cursor() as cursor:
        assert len(cursor.execute("SELECT id FROM t").fetchmany(100)) == 100
        assert "ORA-01555" in error_of(cursor.fetchall)
    assert len(simulated.source.rows("SELECT id FROM t")) == 250


def test_a_call_that_hangs_can_be_broken_or_time_out(simulated):
    hung = threading.Event()

    def hang():
        hung.set()
        simulated.server.listener.hang(threading.Event())

    simulated.database.on_next("SELECT 7", hang, times=2)
    source = simulated.source
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: hung.wait() and source.connection.cancel())
        assert "ORA-01013" in error_of(lambda: source.rows("SELECT 7 FROM DUAL"))
    source.connection.call_timeout = 1000
    assert "ORA-03156" in error_of(lambda: source.rows("SELECT 7 FROM DUAL"))
    source.connection.call_timeout = 0
    assert source.value("SELECT 7 FROM DUAL") == 7


def test_a_cut_connection_is_dead(simulated):
    connection = simulated.source.connection
    connection.ping()
    simulated.server.listener.stop()
    assert "ORA-03113" in error_of(connection.ping)
    assert not connection.is_healthy()


def test_a_refused_login_says_why(simulated):
    for change, code in [
        ({"port": free_port()}, "ORA-12541"),
        ({"service": "ELSEWHERE"}, "ORA-12514"),
        ({"password": "wrong"}, "ORA-01017"),
    ]:
        assert code in error_of(Oracle(replace(simulated.server.admin, **change)).tables)


@pytest.mark.parametrize("sql", ["SELECT a FROM t WHERE (a = 1", "ALTER SESSION FORGET EVERYTHING"])
def test_the_grammar_check_refuses_faulty_sql(sql):
    with pytest.raises(AssertionError):
        check_grammar([sql])
