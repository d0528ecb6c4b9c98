"""Amid random changes, Tailrace is killed and Oracle misbehaves. The tables must end equal."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import oracledb
import pytest

from tests.e2e.oracle_route import MINING
from tests.harness.waiting import wait_for

ROWS = 900
SESSIONS = 3
FLAGS = ("--chunk-rows", 100, "--threads", 2)
TABLES = {"plain": "VARCHAR2(300)", "with_lob": "CLOB"}


class Workload:
    """Interleaves the transactions of several sessions. Each has keys of its own, so none waits."""

    def __init__(self, route, seed):
        self.commits = 0
        self._random = random.Random(seed)
        self._sessions = [route.session() for _ in range(SESSIONS)]
        self._done = threading.Event()
        for table, kind in TABLES.items():
            route.create(f"CREATE TABLE {table} (id NUMBER(9) PRIMARY KEY, n NUMBER, v {kind})")
            route.source.insert(table, [(key, 0, "x" * 250) for key in range(ROWS)])

    def __enter__(self):
        self._pool = ThreadPoolExecutor()
        self._writing = self._pool.submit(self._write)
        return self

    def __exit__(self, *_):
        self._done.set()
        self._pool.shutdown()
        self._writing.result()

    def wait_for_commits(self, count):
        goal = self.commits + count
        wait_for("the workload to commit", lambda: self.commits >= goal or self._writing.done())

    def _statement(self, owner):
        pick = self._random
        key, other = (pick.randrange(owner, ROWS + 300, SESSIONS) for _ in range(2))
        near = f"id IN ({key}, {key + SESSIONS}, {key + 2 * SESSIONS})"
        table = pick.choice(list(TABLES))
        text = pick.choice(["NULL", f"'it''s {other}'", f"RPAD('é', {1 + other % 140}, '|')"])
        return pick.choice(
            [
                f"INSERT INTO {table} VALUES ({key}, {other} / 8, {text})",
                f"UPDATE {table} SET v = {text} WHERE {near}",
                f"UPDATE {table} SET n = n + 1 WHERE {near}",
                f"UPDATE {table} SET id = {other} WHERE id = {key}",
                f"UPDATE {table} SET id = id + {SESSIONS} WHERE {near}",
                f"DELETE FROM {table} WHERE id = {key}",
            ]
        )

    def _transaction(self, owner):
        pick = self._random
        statements = [self._statement(owner) for _ in range(pick.randint(1, 6))]
        if pick.random() < 0.3:
            statements.insert(pick.randrange(len(statements)), "SAVEPOINT part")
            statements += ["ROLLBACK TO part", self._statement(owner)]
        return [*statements, "ROLLBACK" if pick.random() < 0.15 else "COMMIT"]

    def _write(self):
        pending = [[] for _ in self._sessions]
        while not self._done.wait(0.002):
            owner = self._random.randrange(SESSIONS)
            pending[owner] = pending[owner] or self._transaction(owner)
            statement = pending[owner].pop(0)
            try:
                self._sessions[owner].run(statement)
            except oracledb.IntegrityError as error:
                if "ORA-00001" not in str(error):
                    raise
            self.commits += statement == "COMMIT"
        for session in self._sessions:
            session.run("COMMIT")


def kill_while_following(route, workload, moments, misbehave):
    route.follow(*FLAGS).kill()
    generations = route.states("generation")
    for _ in range(6):
        with route.start("sync", *FLAGS, *moments.choice([(), ("--flush-interval", 0)])) as sync:
            misbehave(sync)
            workload.wait_for_commits(moments.randrange(1, 40))
            sync.check_running()
    return generations


def check_end(route, generations):
    route.catch_up(*FLAGS)
    route.assert_equal()
    assert route.states("generation") == generations


def test_kill_9_at_random_moments_loses_nothing(oracle):
    with Workload(oracle, seed=1) as workload:
        generations = kill_while_following(oracle, workload, random.Random(1), lambda _sync: None)
    check_end(oracle, generations)


@pytest.mark.parametrize(("seed", "cdb"), [(2, False), (3, True)])
def test_kill_9_among_log_switches_and_errors_in_mid_fetch_loses_nothing(simulate, seed, cdb):
    def misbehave(sync):
        code = moments.choice([310, 334, 1291, 4036, 3113])
        failure = route.fail_next(MINING, code, after_rows=moments.randrange(1, 6))
        route.wait(sync, f"ORA-{code:05d} in mid-fetch", lambda: failure.fired)
        route.wait_for_passes(sync)

    route = simulate(cdb=cdb)
    moments = random.Random(seed)
    route.database.partial_xids = route.database.zero_rollback_rs_ids = cdb
    route.database.csf_size = 150
    with Workload(route, seed) as workload:
        route.database.log_capacity = 120
        for session in route.database.sessions[::2]:
            session.hold_redo()
        for _ in range(2):
            hung, released = route.hang_next(r'SELECT "ID", "N".*ROWID', spare=2)
            with route.start("sync", *FLAGS) as sync:
                route.wait(sync, "the copy to be under way", hung.is_set)
                workload.wait_for_commits(10)
            released.set()
        assert "loading" in route.states("phase").values()
        generations = kill_while_following(route, workload, moments, misbehave)
    check_end(route, generations)
    assert len(route.database.logs()) > 10
