"""Transactions in Oracle's redo: what is rolled back, what is interleaved, and where to start."""

import pytest

from tests.e2e.route import by_table


def test_inserts_updates_and_deletes_flow_while_sync_runs(oracle):
    oracle.create()
    oracle.insert(1, 2, 3)
    sync = oracle.follow()
    oracle.source.run("UPDATE t SET v = NULL WHERE id = 1; DELETE FROM t WHERE id = 2")
    oracle.insert(4)
    oracle.wait_until_equal(sync)
    sync.stop()
    assert oracle.rows() == [(1, None), (3, "row 3"), (4, "row 4")]


UNDOING = """
    INSERT INTO t VALUES (10, 'kept'); SAVEPOINT a;
    UPDATE t SET v = 'first' WHERE id IN (1, 10); DELETE FROM t WHERE id = 2; SAVEPOINT b;
    INSERT INTO t VALUES (2, 'again'); UPDATE t SET id = 30 WHERE id = 3; ROLLBACK TO b;
    UPDATE t SET v = 'second' WHERE id = 1; ROLLBACK TO a;
    UPDATE t SET v = 'kept' WHERE id = 3"""
AFTER_UNDOING = [(1, "row 1"), (2, "row 2"), (3, "kept"), (10, "kept")]


@pytest.mark.parametrize("kind_of_v", ["VARCHAR2(20)", "CLOB"])
def test_what_savepoints_undo_does_not_arrive(oracle, kind_of_v):
    oracle.create(f"CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v {kind_of_v})")
    oracle.insert(1, 2, 3)
    oracle.through_log(UNDOING)
    assert oracle.rows() == AFTER_UNDOING


@pytest.mark.parametrize(
    "quirk", ["partial_xids", "zero_rollback_rs_ids", "empty_undo_text", "iot_placeholder_rowids"]
)
def test_rollbacks_hold_under_each_quirk_of_the_redo(simulated, quirk):
    def undo():
        simulated.source.run("DELETE FROM t; ROLLBACK")
        simulated.source.run(UNDOING)

    setattr(simulated.database, quirk, True)
    organization = "ORGANIZATION INDEX" if quirk.startswith("iot") else ""
    simulated.create(f"CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(20)) {organization}")
    simulated.insert(1, 2, 3)
    simulated.through_log(undo, may_rebuild=bool(organization))
    assert simulated.rows() == AFTER_UNDOING


def test_the_rows_of_a_failed_statement_do_not_arrive(oracle):
    def fail_half_way():
        session = oracle.session()
        session.run("INSERT INTO t VALUES (13, 'kept')")
        with pytest.raises(Exception, match="ORA-00001"):
            session.run("INSERT INTO t SELECT id + 10, v FROM t WHERE id < 10 ORDER BY id")
        session.run("COMMIT")

    oracle.create()
    oracle.insert(1, 2, 3)
    oracle.through_log(fail_half_way)
    assert oracle.ids() == [1, 2, 3, 13]


@pytest.mark.parametrize("new_key", ["id + 1", "id - 1", "6 - id"])
def test_keys_can_pass_through_each_other_in_one_statement(oracle, new_key):
    oracle.create()
    oracle.insert(1, 2, 3, 4, 5)
    oracle.through_log(f"UPDATE t SET id = {new_key}")
    oracle.assert_equal()


def test_a_row_that_moves_between_partitions_stays_one_row(oracle):
    oracle.create(
        """CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(20)) PARTITION BY RANGE (id)
           (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (MAXVALUE))
           ENABLE ROW MOVEMENT"""
    )
    oracle.insert(1, 2, 11)
    oracle.through_log("UPDATE t SET id = 12 WHERE id = 1; UPDATE t SET v = 'x' WHERE id > 10")
    assert oracle.rows() == [(2, "row 2"), (11, "x"), (12, "x")]


def test_rows_of_an_array_insert_that_share_an_address_all_arrive(simulated):
    simulated.database.array_inserts = True
    simulated.create()
    simulated.insert(*range(300))
    simulated.through_log("INSERT INTO t SELECT id + 1000, v FROM t")
    simulated.assert_equal()


def test_a_transaction_larger_than_memory_arrives_without_its_undone_part(oracle):
    def write():
        session = oracle.session()
        session.insert("t", [(key, f"{key}".ljust(2000, "x")) for key in range(3000)])
        session.run("SAVEPOINT s; DELETE FROM t WHERE id < 1500; ROLLBACK TO s")
        session.run("DELETE FROM t WHERE id < 10; COMMIT")

    oracle.options["memory"] = "1MB"
    oracle.create("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(2000))")
    oracle.through_log(write)
    oracle.assert_equal()


def test_logging_of_the_key_alone_still_gives_whole_rows(oracle):
    oracle.source.run(
        """CREATE TABLE t (id NUMBER(9) PRIMARY KEY, a NUMBER(9), b VARCHAR2(9));
           ALTER TABLE t ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS;
           INSERT INTO t VALUES (1, 1, 'one'); INSERT INTO t VALUES (2, 2, 'two')"""
    )
    assert "(ALL) COLUMNS" in oracle.run("plan").stdout
    oracle.through_log("UPDATE t SET a = 7 WHERE id = 1; UPDATE t SET id = 3 WHERE id = 2")
    assert oracle.rows() == [(1, 7, "one"), (3, 2, "two")]


def test_no_copy_starts_at_an_scn_and_takes_open_transactions_whole(oracle):
    oracle.create()
    oracle.insert(1)
    session = oracle.session()
    session.run("INSERT INTO t VALUES (2, 'open at the SCN')")
    scn = oracle.source.current_scn() + 1
    oracle.insert(3)
    session.run("COMMIT")
    oracle.catch_up("--no-copy", "--from", scn)
    assert oracle.ids() == [2, 3]
    oracle.insert(4)
    oracle.catch_up("--no-copy", "--from", scn)
    assert oracle.ids() == [2, 3, 4]


def test_no_copy_from_now_takes_only_what_commits_later(oracle):
    oracle.create()
    oracle.insert(1)
    session = oracle.session()
    session.run("INSERT INTO t VALUES (2, 'open at the start')")
    oracle.catch_up("--no-copy", "--from", "now")
    session.run("COMMIT")
    oracle.catch_up("--no-copy", "--from", "now")
    assert oracle.ids() == [2]


def test_an_scn_that_is_malformed_ahead_or_deleted_is_refused(simulated):
    simulated.create()
    deleted = simulated.database.scn
    simulated.database.delete_log(1)
    for scn, word in [("12x", "not an SCN"), (2**50, "ahead"), (deleted, "no longer")]:
        assert word in simulated.catch_up("--no-copy", "--from", scn, code=2).stderr


def test_an_open_transaction_whose_start_is_deleted_is_named(simulated):
    simulated.create()
    session = simulated.inner_session()
    session.execute("INSERT INTO t VALUES (1, 'long ago')")
    simulated.database.delete_log(1)
    run = simulated.start("sync", "--until-caught-up").wait()
    assert run.code in (1, 2)
    assert ".".join(map(str, session.transaction.xid)) in run.stderr
    session.commit()
    simulated.catch_up()
    simulated.assert_equal()


def test_a_start_scn_that_reads_zero_is_read_again(simulated):
    simulated.create()
    session = simulated.session()
    session.run("INSERT INTO t VALUES (1, 'open')")
    simulated.database.switch_log()
    simulated.database.zero_start_scn_reads = 3
    run = simulated.through_log(lambda: session.run("COMMIT"))
    assert (simulated.ids(), by_table(run, "changes")) == ([1], {"T": 1})


def test_a_commit_at_the_very_scn_of_the_start_is_not_lost(simulated):
    simulated.database.current_scn_advances = False
    simulated.create()
    simulated.insert(1)
    simulated.through_log(lambda: simulated.insert(2))
    simulated.through_log(lambda: simulated.insert(3))
    assert simulated.ids() == [1, 2, 3]


def test_a_large_lob_write_that_is_undone_leaves_the_earlier_value(oracle):
    def write():
        session = oracle.session()
        session.run("INSERT INTO t VALUES (2, 'small'); SAVEPOINT s")
        session.run("UPDATE t SET c = :1", "large " * 9000)
        session.run("INSERT INTO t VALUES (3, :1)", "large " * 9000)
        session.run("ROLLBACK TO s; COMMIT")

    oracle.create("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, c CLOB)")
    oracle.insert(1)
    oracle.through_log(write)
    assert oracle.rows() == [(1, "row 1"), (2, "small")]


def test_a_deferred_key_can_be_held_twice_within_a_transaction(oracle):
    oracle.create(
        "CREATE TABLE t (id NUMBER(9) PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, v VARCHAR2(20))"
    )
    oracle.insert(1)
    oracle.through_log("INSERT INTO t VALUES (1, 'new'); DELETE FROM t WHERE v = 'row 1'")
    assert oracle.rows() == [(1, "new")]


def test_a_unique_index_or_an_identity_column_serves_as_the_key(oracle):
    oracle.create(
        """CREATE TABLE t (id NUMBER(9) NOT NULL, v VARCHAR2(20)); CREATE UNIQUE INDEX i ON t (id);
           CREATE TABLE u (id NUMBER(9) GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v NUMBER(9))"""
    )
    oracle.insert(1, 2)
    oracle.through_log("UPDATE t SET id = 3 WHERE id = 1; INSERT INTO u (v) SELECT id FROM t")
    oracle.assert_equal()
