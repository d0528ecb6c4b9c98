"""Random changes go on while Tailrace and PostgreSQL are killed. No reader sees half of one."""

import random

import pytest

from tests.e2e.test_crashes import FLAGS, counter, kill_during_the_copy, wait_for_commits
from tests.e2e.workload import Workload
from tests.harness.postgres_server import PostgresServer

pytestmark = [pytest.mark.into_postgres, pytest.mark.sources("mariadb")]
TOTALS = "SELECT (SELECT v FROM counter), (SELECT count(*) FROM by_number), sum(v) FROM by_text"


class AuditedWorkload(Workload):
    """Notes the totals over all tables after each transaction. A reader may see no others."""

    def __init__(self, route, seed):
        super().__init__(route, seed)
        self.totals = set(self._session.rows(TOTALS))

    def _transaction(self):
        super()._transaction()
        self.totals.update(self._session.rows(TOTALS))


def check_kills_part_no_transaction(route):
    moments, seen = random.Random(5), []

    def look():
        seen.extend(route.target.rows(TOTALS))
        return seen[-1][0]

    with AuditedWorkload(route, seed=5) as workload:
        kill_during_the_copy(route, moments)
        with route.follow(*FLAGS) as sync:
            # A table that has just been copied may be ahead of the log.
            level = route.source.value("SELECT v FROM counter")
            route.wait(sync, "the log to pass the copy", lambda: counter(route) > level)
        generations = route.states("generation")
        for turn in range(8):
            with route.start("sync", *FLAGS, "--flush-interval", ("0", "100ms")[turn % 2]) as sync:
                goal = look() + moments.randrange(1, 40)
                route.wait(sync, "more transactions", lambda at=goal: look() >= at)
                # Not right after a commit, but at any point of the next.
                wait_for_commits(workload, moments.randrange(4))
            look()
    route.catch_up(*FLAGS)
    route.assert_equal()
    assert set(seen) <= workload.totals
    assert seen == sorted(seen)
    assert route.states("generation") == generations
    assert set(route.target.tables()) == {"_tailrace_state", *route.source.tables()}


def test_kill_9_loses_nothing_and_never_shows_half_a_transaction(route):
    check_kills_part_no_transaction(route)


def test_restarts_of_postgresql_lose_nothing(make_route, stack):
    """It crashes during the copy, then stops and crashes while the log is followed."""
    server = stack.enter_context(PostgresServer())
    route = make_route(target=server)

    def outage(end):
        said = sync.stderr.count("waiting for")
        end()
        route.wait(sync, "word of the outage", lambda: sync.stderr.count("waiting for") > said)
        server.start()
        route.target.close()

    line = route.relay_source(bytes_per_second=400_000)
    with Workload(route, seed=6):
        sync = route.start("sync", *FLAGS)
        route.wait(sync, "the copy to be under way", lambda: line.reply_bytes > 1_000_000)
        outage(server.kill)
        line.reply_bytes_per_second = None
        route.wait_until_live(sync)
        generations = route.states("generation")
        for end in (server.stop, server.kill):
            outage(end)
            level = route.source.value("SELECT v FROM counter")
            route.wait(sync, "changes to flow again", lambda at=level: counter(route) > at)
    route.wait_until_equal(sync)
    sync.stop()
    assert route.states("generation") == generations


@pytest.mark.parametrize("statement", ["TRUNCATE t", "ALTER TABLE t ADD c INT DEFAULT 7"])
def test_kill_9_while_waiting_for_a_readers_lock_loses_nothing(route, statement):
    """The dead run's session stays in the lock's queue, where it could still act later."""
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    route.catch_up()
    route.source.run(f"INSERT INTO t VALUES (2); {statement}; INSERT INTO t (id) VALUES (3)")
    waiting = "SELECT pid FROM pg_locks WHERE NOT granted AND relation = 't'::regclass"
    with route.target.session() as holder:
        holder.run("BEGIN; LOCK TABLE t IN SHARE MODE")
        with route.start("sync") as sync:
            route.wait(sync, "the lock to be asked for", lambda: route.target.rows(waiting))
        successor = route.start("sync", "--until-caught-up")
    successor.expect(0)
    route.assert_equal()


@pytest.mark.parametrize("verb", ["copy", "catch_up"])
def test_kill_9_between_building_the_key_and_saving_that_loses_nothing(route, verb):
    """A trigger holds up the first save that follows a new table's key."""
    route.create_padded_table(8000)
    run = getattr(route, verb)
    run(*FLAGS)
    route.source.run("ALTER TABLE t ADD c INT DEFAULT 7")
    route.target.run(
        """CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
               PERFORM pg_advisory_xact_lock_shared(1) FROM pg_tables
               WHERE hasindexes AND tablename ~ '^_tailrace_' AND tablename <> TG_TABLE_NAME;
               RETURN NULL; END $$;
           CREATE TRIGGER hold BEFORE INSERT OR UPDATE ON _tailrace_state EXECUTE FUNCTION hold();
           ALTER TABLE _tailrace_state ENABLE ALWAYS TRIGGER hold; SELECT pg_advisory_lock(1)"""
    )
    waiting = "SELECT pid FROM pg_locks WHERE NOT granted AND locktype = 'advisory' AND objid = 1"
    line = route.relay_source(bytes_per_second=300_000)
    with route.start("copy" if verb == "copy" else "sync", *FLAGS) as doomed:
        route.wait(
            doomed, "ranges to be saved", lambda: 0 < route.states("rows_copied")["t"] < 8000
        )
        line.reply_bytes_per_second = None
        route.wait(doomed, "a save to be held up", lambda: route.target.rows(waiting))
    route.target.run(f"SELECT pg_terminate_backend(pid) FROM ({waiting}) AS held")
    route.target.run("DROP FUNCTION hold CASCADE")
    run(*FLAGS)
    route.assert_equal()


def test_a_killed_copy_into_the_users_ddl_starts_afresh(route):
    """Its table has the key from the start, and would refuse a range that was read again."""
    route.create_padded_table(8000)
    create = "CREATE TABLE {table} (id integer PRIMARY KEY, v integer, pad text)"
    route.options = {"tables": [{"name": "t", "create": create}]}
    line = route.relay_source(bytes_per_second=300_000)
    with route.start("sync", *FLAGS) as doomed:
        route.wait(doomed, "ranges to be saved", lambda: route.states("rows_copied").get("t"))
    line.reply_bytes_per_second = None
    assert "its copy was interrupted" in route.catch_up(*FLAGS).stderr
    route.assert_equal()
