"""Only what was committed arrives, and all of it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.mysql import numbers
from tests.harness.waiting import wait_for

XA_OUTCOMES = [("COMMIT", [(1,), (2,)]), ("ROLLBACK", [(2,)])]


@pytest.fixture
def table(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY)")


def prepare_xa(route, name, key):
    session = route.session()
    session.run(
        f"XA START '{name}'; INSERT INTO t VALUES ({key}); XA END '{name}'; XA PREPARE '{name}'"
    )
    return session


@pytest.mark.parametrize(("outcome", "rows"), XA_OUTCOMES)
def test_b04_a_prepared_xa_transaction_waits_for_its_outcome(route, table, outcome, rows):
    route.catch_up()
    prepared = prepare_xa(route, "p", 1)
    route.through_log("INSERT INTO t VALUES (2)")
    assert route.rows() == [(2,)]
    route.through_log(lambda: prepared.run(f"XA {outcome} 'p'"))
    assert route.rows() == rows


@pytest.mark.parametrize(("outcome", "rows"), XA_OUTCOMES)
def test_an_xa_transaction_prepared_before_the_first_start_is_not_lost(route, table, outcome, rows):
    prepared = prepare_xa(route, "p", 1)
    route.source.run("FLUSH BINARY LOGS; INSERT INTO t VALUES (2)")
    route.through_log(lambda: prepared.run(f"XA {outcome} 'p'"), may_rebuild=True)
    assert route.rows() == rows


def test_interleaved_xa_transactions_each_get_their_own_outcome(route, table):
    def change():
        first, second, third = (prepare_xa(route, f"x{key}", key) for key in (1, 2, 3))
        third.run("XA COMMIT 'x3'")
        second.run("XA ROLLBACK 'x2'")
        first.run("XA COMMIT 'x1'")
        first.run("XA START 'o'; UPDATE t SET id = 4 WHERE id = 3; XA END 'o'")
        first.run("XA COMMIT 'o' ONE PHASE")

    route.through_log(change)
    assert route.rows() == [(1,), (4,)]


def test_rows_rolled_back_to_a_savepoint_do_not_arrive(route, table):
    # Beside a table that cannot roll back, MariaDB logs the undone rows and the rollback too.
    engine, marker = ("MyISAM", "ROLLBACK TO") if route.is_mariadb else ("InnoDB", "SAVEPOINT")
    route.source.run(f"CREATE TABLE plain (id INT PRIMARY KEY) ENGINE = {engine}")
    route.source.run("FLUSH BINARY LOGS")
    route.through_log(
        """BEGIN;
           INSERT INTO t VALUES (1); SAVEPOINT `first one`;
           INSERT INTO t VALUES (2); SAVEPOINT second;
           INSERT INTO plain VALUES (1); INSERT INTO t VALUES (3); DELETE FROM t WHERE id = 1;
           ROLLBACK TO second;
           INSERT INTO t VALUES (4);
           ROLLBACK TO `FIRST ONE`;
           INSERT INTO t VALUES (5);
           COMMIT;
           BEGIN; INSERT INTO t VALUES (6); INSERT INTO plain VALUES (2); ROLLBACK"""
    )
    events = route.source.rows("SHOW BINLOG EVENTS IN %s", route.binlogs()[-1])
    assert any(event[5].startswith(marker) for event in events)
    assert route.rows() == [(1,), (5,)]
    route.assert_equal()


def test_a_transaction_open_during_the_copy_arrives_when_it_commits(route, table):
    session = route.session()
    session.run("BEGIN; INSERT INTO t VALUES (1)")
    route.catch_up()
    assert route.rows() == []
    route.through_log(lambda: session.run("COMMIT"))
    assert route.rows() == [(1,)]


def hold_commits_after_logging(route):
    """Returns the statement that makes the next commit wait between the binlog and InnoDB."""
    if not route.is_mariadb:
        route.set_global("sync_binlog", 1)
        route.set_global("binlog_group_commit_sync_delay", 1_000_000)
        return "DO 0"
    route.set_global("rpl_semi_sync_master_wait_point", "AFTER_SYNC")
    route.set_global("rpl_semi_sync_master_timeout", 1000)
    route.set_global("rpl_semi_sync_master_enabled", 1)
    return ";".join(f"SET GLOBAL rpl_semi_sync_master_enabled = {state}" for state in (0, 1))


def test_a_transaction_logged_but_not_yet_visible_at_the_start_is_not_lost(route, table):
    hold_next_commit = hold_commits_after_logging(route)
    writer, done = route.session(), threading.Event()
    first_sizes = {}

    def write():
        while not done.is_set():
            writer.run(f"{hold_next_commit}; INSERT INTO t SELECT COUNT(*) FROM t")

    def log_is_ahead():
        """The binlog has grown since the visible rows last did."""
        size = route.source.rows("SHOW BINARY LOGS")[-1][1]
        return size > first_sizes.setdefault(route.source.value("SELECT COUNT(*) FROM t"), size)

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            wait_for("a commit to be logged", lambda: log_is_ahead() or writing.done())
            sync = route.follow()
        finally:
            done.set()
        writing.result()
    route.wait_until_equal(sync)


@pytest.mark.sources("mysql9")
def test_one_transaction_of_3_million_rows_passes_in_56_mb(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, v BIGINT, note VARCHAR(99))")
    run = route.through_log(
        f"INSERT INTO t SELECT n, n * 7, SHA2(n, 256) FROM {numbers(3_000_000)} ORDER BY n",
        measured=True,
        seconds=300,
    )
    right = "countIf(v = id * 7 AND note = lower(hex(SHA256(toString(id)))))"
    assert route.rows(f"count(), max(id), {right}") == [(3_000_000,) * 3]
    assert run.cost.peak_megabytes <= 56
