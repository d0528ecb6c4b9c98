"""Choosing and reading Oracle's logs: containers, RAC, holes, errors and the checkpoint."""

import re
from dataclasses import replace

import pytest

from tests.e2e.oracle_route import MINING, SIMPLE_TABLE
from tests.e2e.route import by_table
from tests.harness.oracle import Oracle


@pytest.fixture
def route(simulated):
    simulated.create()
    return simulated


@pytest.fixture
def rac(simulate):
    route = simulate(threads=2)
    route.create()
    return route


def commit_on(route, thread, statement):
    session = route.inner_session(thread)
    session.execute(statement)
    session.commit()


def across_logs(route):
    for key in (1, 2, 3):
        route.insert(key)
        route.database.overwrite_log(route.database.switch_log())
    route.insert(4)


@pytest.mark.parametrize("shape", ["non_cdb", "root", "root_service", "pdb", "local_user"])
def test_each_shape_of_database_is_mined_across_logs(simulate, shape):
    route = simulate(cdb=shape != "non_cdb")
    route.create()
    user = route.server.reader.user
    if shape == "root_service":
        route.source_url = route.url(replace(route.server.reader, service="ORCL"), pdb="pdb1")
    elif shape == "pdb":
        route.source_url = route.url(mine_in="pdb")
    elif shape == "local_user":
        user = route.use_new_login(
            "CREATE SESSION, LOGMINING, SELECT_CATALOG_ROLE, EXECUTE_CATALOG_ROLE, SELECT ANY TABLE"
        ).user
    route.through_log(lambda: across_logs(route))
    assert route.ids() == [1, 2, 3, 4]
    adds_files = any("ADD_LOGFILE" in sql for sql in route.database.statements[user])
    assert adds_files == (shape not in ("pdb", "local_user"))


def test_one_xid_in_two_pdbs_is_two_transactions(simulate, stack):
    route = simulate(cdb=True, pdbs=["PDB1", "PDB2"])
    route.create()
    neighbour = stack.enter_context(Oracle(replace(route.server.admin, service="PDB2")))
    neighbour.run(
        f'CREATE USER sales IDENTIFIED BY "{route.source.login.password}";'
        f" GRANT CONNECT, RESOURCE TO sales; {SIMPLE_TABLE.replace(' t ', ' sales.t ')}"
    )

    def write(key, ending_here, ending_there):
        here, there = route.inner_session(), route.inner_session(service="PDB2")
        here.next_xid = there.next_xid = (30, 1, 700 + key)
        here.execute(f"INSERT INTO t VALUES ({key}, 'here')")
        there.execute(f"INSERT INTO t VALUES ({key + 10}, 'there')")
        there.execute(ending_there)
        here.execute(ending_here)

    route.through_log(lambda: (write(1, "COMMIT", "ROLLBACK"), write(2, "ROLLBACK", "COMMIT")))
    assert route.rows() == [(1, "here")]


def test_rac_commits_apply_in_scn_order_when_one_thread_is_slow(rac):
    rac.insert(1)
    sync = rac.follow()
    generations = rac.states("generation")
    rac.database.stall_thread(2)
    commit_on(rac, 2, "UPDATE t SET v = 'first'")
    commit_on(rac, 2, "INSERT INTO t VALUES (2, 'slow')")
    commit_on(rac, 1, "UPDATE t SET v = 'second' WHERE id = 1")
    looks = rac.on_next(r"V\$THREAD", lambda: None, times=4)
    rac.wait(sync, "the threads to be looked at", lambda: looks.fired == 4)
    rac.database.resume_thread(2)
    rac.wait_until_equal(sync)
    assert rac.rows() == [(1, "second"), (2, "slow")]
    assert rac.states("generation") == generations


def test_rac_threads_can_close_open_and_be_added(rac):
    def close_one():
        commit_on(rac, 2, "INSERT INTO t VALUES (1, 'before closing')")
        rac.database.close_thread(2)
        rac.insert(2)

    def open_two():
        rac.database.open_thread(2)
        commit_on(rac, 2, "INSERT INTO t VALUES (3, 'opened')")
        commit_on(rac, rac.database.add_thread(), "INSERT INTO t VALUES (4, 'added')")

    rac.through_log(close_one)
    assert rac.ids() == [1, 2]
    rac.through_log(open_two)
    assert rac.ids() == [1, 2, 3, 4]


@pytest.mark.parametrize("missing", [1, 2], ids=["first_log", "middle_log"])
def test_a_hole_in_one_rac_thread_is_waited_for_and_never_passed(rac, missing):
    before = by_table(rac.catch_up("--json"), "generation")
    for sequence in (1, 2):
        commit_on(rac, 2, f"INSERT INTO t VALUES ({sequence}, 'thread 2')")
        rac.database.switch_log(2)
    rac.insert(3)
    rac.database.hide_log(missing, 2)
    looks = rac.on_next(r"V\$ARCHIVED_LOG.*UNION|UNION.*V\$ARCHIVED_LOG", lambda: None, times=3)
    sync = rac.start("sync")
    rac.wait(sync, "the hole to be seen", lambda: looks.fired == 3 or 3 in rac.ids())
    # Only a rebuild may bring the later row while the hole is there.
    assert 3 not in rac.ids() or rac.states("generation") != before
    rac.database.hide_log(missing, 2, hidden=False)
    rac.wait_until_equal(sync)
    assert missing == 1 or rac.states("generation") == before


def test_logs_that_are_not_archived_yet_or_archived_twice_are_mined_once(route):
    def write():
        route.database.add_archive_destination()
        route.database.add_archive_destination(standby=True)
        across_logs(route)
        route.database.pause_archiver()
        for key in (5, 6):
            route.database.switch_log()
            route.insert(key)

    assert by_table(route.through_log(write), "changes") == {"T": 6}
    route.assert_equal()


@pytest.mark.parametrize("loss", ["deleted_log", "resetlogs"])
def test_redo_that_is_gone_is_named_and_the_table_rebuilt(route, loss):
    route.insert(1, 2)
    before = by_table(route.catch_up("--json"), "generation")
    route.source.run("DELETE FROM t WHERE id = 1")
    if loss == "resetlogs":
        route.database.resetlogs()
    else:
        route.database.delete_log(1)
    run = route.catch_up("--json")
    assert re.search("deleted|no longer|restored", run.stderr)
    assert by_table(run, "generation")["T"] > before["T"]
    assert route.ids() == [2]


def test_a_log_file_removed_behind_oracles_back_stops_the_job_until_it_is_restored(route):
    run = route.through_log(lambda: (route.insert(1), route.database.remove_log_file(1)), code=1)
    assert "ORA-01284" in run.stderr
    route.database.log(1).removed = False
    route.through_log(lambda: route.insert(2))
    assert route.ids() == [1, 2]


def test_missing_scn_stops_the_job_each_time(route):
    route.catch_up()
    route.database.missing_scn()
    route.insert(1)
    for _ in range(2):
        assert "MISSING_SCN" in route.catch_up(code=1).stderr
    assert route.ids() == []


def test_the_checkpoint_moves_while_the_tables_are_idle(route):
    route.options["tables"] = ["SALES.T"]
    route.create("CREATE TABLE other (id NUMBER(9) PRIMARY KEY, v VARCHAR2(20))")
    sync = route.follow()
    generations = route.states("generation")
    route.session().run("INSERT INTO other VALUES (1, 'never ends')")
    log = route.database.switch_log()
    past = route.database.advance_scn(5_000_000)
    route.wait(sync, "the checkpoint to move", lambda: route.restart_scn() >= past)
    sync.kill()
    route.database.delete_log(log)
    route.insert(1)
    assert by_table(route.catch_up("--json"), "generation") == generations
    assert route.ids() == [1]


@pytest.mark.parametrize("code", [310, 1291, 4036, 600, 1013, 3113, 28])
def test_an_error_in_mid_fetch_is_never_the_end_of_the_rows(route, code):
    route.catch_up()
    for key in range(20):
        route.insert(key)
    failure = route.fail_next(MINING, code, after_rows=9, times=2)
    run = route.catch_up("--json")
    assert failure.fired == 2
    assert (by_table(run, "changes"), by_table(run, "generation")) == ({"T": 20}, {"T": 1})
    route.assert_equal()


def test_an_outage_of_the_server_is_waited_out(route):
    sync = route.follow()
    generations = route.states("generation")
    route.server.listener.stop()
    route.source.close()
    commit_on(route, 1, "INSERT INTO t VALUES (1, 'during the outage')")
    route.wait(sync, "word of the outage", lambda: "waiting for" in sync.stderr)
    route.server.listener.start()
    route.wait_until_equal(sync)
    assert (route.ids(), route.states("generation")) == ([1], generations)


def test_sigterm_breaks_a_mining_query_that_hangs(route):
    sync = route.follow()
    hung, _ = route.hang_next(MINING)
    route.wait(sync, "the query to hang", hung.is_set)
    assert sync.stop().code == 0


def test_a_pdb_that_was_flashed_back_is_copied_again(simulate):
    route = simulate(cdb=True)
    route.create()
    before = by_table(route.catch_up("--json"), "generation")
    route.database.containers[1].resetlogs_scns.append(route.database.advance_scn())
    again = route.catch_up("--json")
    assert "flashed back" in again.stderr
    after = by_table(again, "generation")
    assert after != before
    assert by_table(route.catch_up("--json"), "generation") == after


def test_a_transaction_across_a_switch_is_mined_from_its_start_and_arrives_once(route):
    def write():
        session = route.inner_session()
        for key in (1, 2, 3, 4):
            session.execute(f"INSERT INTO t VALUES ({key}, 'long')")
            route.insert(key + 10)
            route.database.switch_log()
        session.commit()

    assert by_table(route.through_log(write), "changes") == {"T": 8}
    statements = route.database.statements[route.server.reader.user]
    assert any(sql.count("ADD_LOGFILE") == 2 for sql in statements)
