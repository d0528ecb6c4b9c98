"""Sixteen ways in which other tools have lost or spoiled Oracle's changes."""

import pytest

from tests.e2e.oracle_route import MINING
from tests.e2e.route import by_table
from tests.oracle_sim import Operation


@pytest.fixture
def route(simulated):
    simulated.create()
    return simulated


def changes(route):
    return route.states("changes")["T"]


def stop_unrebuilt(route, sync, generations):
    route.wait_until_equal(sync)
    sync.stop()
    assert route.states("generation") == generations


def test_01_redo_that_reaches_the_log_late_arrives_once(route):
    sync = route.follow()
    generations = route.states("generation")
    late = route.inner_session()
    late.hold_redo()
    late.execute("INSERT INTO t VALUES (1, 'late')")
    route.insert(2)
    route.wait_until_equal(sync)
    route.wait_for_passes(sync)
    late.commit()
    stop_unrebuilt(route, sync, generations)
    assert (route.ids(), changes(route)) == ([1, 2], 2)


def test_02_logs_that_switch_between_listing_and_mining_are_all_mined(route):
    def fill_two_logs():
        session = route.inner_session()
        for key in (1, 2):
            session.execute(f"INSERT INTO t VALUES ({key}, 'switched')")
            session.commit()
            route.database.switch_log()

    sync = route.follow()
    generations = route.states("generation")
    route.on_next("START_LOGMNR", fill_two_logs)
    route.wait(sync, "both rows", lambda: route.ids() == [1, 2])
    stop_unrebuilt(route, sync, generations)
    assert changes(route) == 2


@pytest.mark.parametrize(("rows", "after"), [(10, 4), (2500, 2200)])
def test_03_a_log_overwritten_in_mid_fetch_loses_and_doubles_nothing(route, rows, after):
    log = route.database.threads[1].current.sequence
    overwritten = []

    def write_then_arm():
        route.insert(*range(rows))
        overwrite = lambda: route.database.overwrite_log(log)  # noqa: E731
        overwritten.append(route.on_next(MINING, overwrite, after_rows=after))

    run = route.through_log(write_then_arm)
    assert overwritten[0].fired == 1
    route.assert_equal()
    assert by_table(run, "changes") == {"T": rows}


@pytest.mark.parametrize("restarts", [False, True])
def test_04_a_transaction_open_at_the_snapshot_arrives_whole(route, restarts):
    session = route.session()
    session.run("INSERT INTO t VALUES (1, 'before')")
    route.database.switch_log()
    sync = route.follow()
    generations = route.states("generation")
    session.run("INSERT INTO t VALUES (2, 'after')")
    route.database.switch_log()
    route.wait_for_passes(sync, 3)
    if restarts:
        sync.stop()
        sync = route.follow()
    assert route.ids() == []
    session.run("COMMIT")
    stop_unrebuilt(route, sync, generations)
    assert route.ids() == [1, 2]


def test_05_the_second_commit_at_one_scn_arrives_and_the_first_is_not_repeated(route):
    route.catch_up()
    first, second = route.inner_session(), route.inner_session()
    first.execute("INSERT INTO t VALUES (1, 'first')")
    second.execute("INSERT INTO t VALUES (2, 'second')")
    scn = route.database.commit_together(first, second)
    thread = route.database.threads[1]
    unwritten = thread.current.records.pop()
    assert (unwritten.scn, thread.current.records[-1].scn) == (scn, scn)
    route.catch_up()
    assert route.ids() == [1]
    thread.write(unwritten)
    run = route.catch_up("--json")
    assert (route.ids(), changes(route)) == ([1, 2], 2)
    assert by_table(run, "generation") == {"T": 1}


def test_06_a_change_older_than_the_checkpoint_arrives_with_its_commit(oracle):
    oracle.create()
    slow = oracle.session()
    oracle.through_log(lambda: (slow.run("INSERT INTO t VALUES (1, 'slow')"), oracle.insert(2)))
    assert oracle.ids() == [2]
    oracle.through_log(lambda: slow.run("COMMIT"))
    assert (oracle.ids(), changes(oracle)) == ([1, 2], 2)


def test_07_a_lob_row_undone_by_a_savepoint_does_not_arrive(oracle):
    oracle.create("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, c CLOB)")
    run = oracle.through_log(
        "INSERT INTO t VALUES (1, 'kept'); SAVEPOINT s; INSERT INTO t VALUES (2, 'undone');"
        " ROLLBACK TO s"
    )
    assert oracle.rows() == [(1, "kept")]
    assert oracle.target.column("SELECT DISTINCT id FROM t") == [1]
    assert by_table(run, "changes") == {"T": 1}


@pytest.mark.parametrize("undo", ["ROLLBACK", "ROLLBACK TO s"])
def test_08_a_rollback_with_a_partial_xid_cancels_its_rows(route, undo):
    route.database.partial_xids = True
    route.through_log(f"SAVEPOINT s; INSERT INTO t VALUES (1, 'undone'); {undo}")
    undone = route.database.scn
    route.through_log(lambda: (route.database.switch_log(), route.insert(2)))
    assert route.ids() == [2]
    assert route.restart_scn() >= undone


def test_09_a_phantom_transaction_does_not_pin_the_checkpoint(route):
    route.through_log(lambda: (route.database.phantom_start(), route.insert(1)))
    log = route.database.switch_log()
    route.through_log(lambda: route.insert(2))
    assert route.restart_scn() >= route.database.log(log).next_scn
    route.database.delete_log(log)
    run = route.through_log(lambda: route.insert(3))
    assert (route.ids(), by_table(run, "generation")) == ([1, 2, 3], {"T": 1})


def test_10_two_rac_threads_with_the_same_sequence_are_both_mined(simulate):
    def write_on_both():
        for thread in (1, 2):
            session = route.inner_session(thread)
            session.execute(f"INSERT INTO t VALUES ({thread}, 'rac')")
            session.commit()
            route.database.overwrite_log(1, thread)

    route = simulate(threads=2)
    route.create()
    route.through_log(write_on_both)
    assert route.ids() == [1, 2]


def test_11_bars_and_quotes_inside_strings_are_data(oracle):
    oracle.create("CREATE TABLE t (k VARCHAR2(30) PRIMARY KEY, a VARCHAR2(30), b VARCHAR2(30))")
    oracle.through_log(
        """INSERT INTO t VALUES ('a||b', 'Bob''s', 'x'' || ''y');
           INSERT INTO t VALUES ('Bob''s', 'a||b', ''' and "B" = ''');
           INSERT INTO t VALUES ('gone||''', 'NULL', '), (');
           UPDATE t SET a = 'c||d''' WHERE k = 'a||b'; DELETE FROM t WHERE a = 'NULL'"""
    )
    assert oracle.rows() == [("Bob's", "a||b", "' and \"B\" = '"), ("a||b", "c||d'", "x' || 'y")]


@pytest.mark.parametrize("value", ["x'', y", "j''ai", "x'', \"N\" = ''7", "two '''' quotes"])
def test_12_undoubled_quotes_in_an_extended_string_never_give_a_wrong_value(simulate, value):
    route = simulate(max_string_size="EXTENDED")
    route.database.undoubled_quotes = True
    route.create(
        """CREATE TABLE t (id NUMBER(9) PRIMARY KEY, c VARCHAR2(8000), n NUMBER(9));
           INSERT INTO t VALUES (1, 'plain', 1)"""
    )
    route.through_log(
        f"UPDATE t SET c = '{value}'; INSERT INTO t VALUES (2, '{value}', 2)", may_rebuild=True
    )
    exact = value.replace("''", "'")
    assert route.rows() == [(1, exact, 1), (2, exact, 2)]


def test_13_unistr_text_arrives_decoded(oracle):
    oracle.create("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v NVARCHAR2(2000))")
    oracle.through_log(
        r"""INSERT INTO t VALUES (1, UNISTR('caf\00E9') || UNISTR('\D83D\DE00'));
            INSERT INTO t VALUES (2, RPAD(UNISTR('\00E9'), 1500, UNISTR('\00E9')))"""
    )
    assert oracle.rows() == [(1, "café😀"), (2, "é" * 1500)]


def test_14_a_number_without_a_leading_zero_is_the_same_as_from_the_copy(oracle):
    oracle.create(
        """CREATE TABLE t (id NUMBER(9) PRIMARY KEY, n NUMBER, s NUMBER);
           INSERT INTO t VALUES (1, 0.15, -0.15)"""
    )
    oracle.options["tables"] = [{"name": f"{oracle.schema}.T", "types": {"S": "String"}}]
    oracle.through_log("INSERT INTO t VALUES (2, 0.15, -0.15)")
    assert oracle.rows() == [(1, "0.15", "-0.15"), (2, "0.15", "-0.15")]


def test_15_a_table_alias_is_understood(route):
    route.database.table_alias = True
    route.insert(1, 2, 3)
    route.through_log("UPDATE t SET v = 'new' WHERE id = 1; DELETE FROM t WHERE id = 2")
    assert route.rows() == [(1, "new"), (3, "row 3")]


def test_15_an_update_without_where_is_reported_and_changes_no_row(route):
    route.insert(1, 2)
    route.catch_up()
    route.commit_redo(Operation.UPDATE, """update "SALES"."T" a set a."V" = '1';""")
    run = route.catch_up()
    assert "lacks the value of column id" in run.stderr
    assert route.rows() == [(1, "row 1"), (2, "row 2")]


@pytest.mark.parametrize(("policy", "landed"), [("null", None), ("clamp", "1900-01-01")])
def test_16_year_zero_falls_under_the_unfit_policy_as_in_the_copy(simulated, policy, landed):
    route = simulated
    route.options["tables"] = [{"name": "SALES.T", "types": {"D": "Date32"}, "unfit": policy}]
    route.create(
        """CREATE TABLE t (id NUMBER(9) PRIMARY KEY, d DATE);
           INSERT INTO t VALUES (1, DATE '0001-01-02')"""
    )
    text = (
        """insert into "SALES"."T"("ID","D") values"""
        " ('2',TO_DATE('0000-01-02 00:00:00', 'YYYY-MM-DD HH24:MI:SS'))"
    )
    route.through_log(lambda: route.commit_redo(Operation.INSERT, text))
    assert route.rows() == [(1, landed), (2, landed)]
    assert route.states("unfit") == {"T": 2}
