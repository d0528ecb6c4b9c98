"""A job moves to a promoted replica by GTID, and to no other server."""

import pytest

from tests.e2e.route import by_table

with_gtids = pytest.mark.sources("mariadb", "mysql9")


@pytest.fixture
def route(make_route, own_source):
    route = make_route(own_source())
    route.source.run(
        """CREATE TABLE t (id INT PRIMARY KEY, v INT); FLUSH BINARY LOGS; FLUSH BINARY LOGS;
           INSERT INTO t VALUES (1, 0)"""
    )
    return route


@pytest.fixture
def replica(route, own_source):
    server = own_source()
    server.replicate_from(route.source_server)
    return server


def promote(route, replica):
    replica.wait_until_level_with(route.source_server)
    replica.promote()


def move_to(route, server):
    route.source.close()
    route.source.port = server.port
    route.source_url = route.source.url()


@with_gtids
def test_b05_a_stopped_job_resumes_on_the_promoted_replica(route, replica):
    before = route.through_log("UPDATE t SET v = 1; UPDATE t SET v = 2")
    route.source.run("INSERT INTO t VALUES (2, 0)")
    promote(route, replica)
    route.source_server.kill()
    move_to(route, replica)
    route.source.run(
        """SET TIMESTAMP = UNIX_TIMESTAMP() - 3600;
           INSERT INTO t VALUES (3, 0); UPDATE t SET v = 3 WHERE id = 1"""
    )
    after = route.catch_up("--json")
    assert route.rows() == [(1, 3), (2, 0), (3, 0)]
    assert by_table(after, "generation") == by_table(before, "generation")
    route.through_log("DELETE FROM t WHERE id = 2")
    route.assert_equal()


@with_gtids
def test_b05_a_running_job_follows_its_address_to_the_promoted_replica(route, replica):
    address = route.relay_source()
    sync = route.follow()
    route.source.run("UPDATE t SET v = 1")
    route.wait_until_equal(sync)
    promote(route, replica)
    route.source_server.kill()
    address.server_port = replica.port
    move_to(route, replica)
    route.source.run("INSERT INTO t VALUES (2, 0); UPDATE t SET v = v + 1")
    route.wait_until_equal(sync)
    sync.stop()


@with_gtids
def test_a_replica_promoted_without_delivered_transactions_causes_a_rebuild(route, replica):
    promote(route, replica)
    route.through_log("INSERT INTO t VALUES (2, 0)")
    move_to(route, replica)
    route.source.run("INSERT INTO t VALUES (3, 0); INSERT INTO t VALUES (4, 0)")
    assert "gap" in route.catch_up().stderr
    assert route.rows() == [(1, 0), (3, 0), (4, 0)]


@with_gtids
def test_a_replica_serves_as_the_source(route, replica):
    replica.wait_until_level_with(route.source_server)
    route.source_url = replica.client(route.source.database).url()
    sync = route.follow()
    route.source.run("INSERT INTO t VALUES (2, 0); UPDATE t SET v = 1")
    route.wait_until_equal(sync)


def test_b05_an_unrelated_server_is_refused(route, own_source):
    route.catch_up()
    move_to(route, own_source())
    route.source.recreate().run(
        """CREATE TABLE t (id INT PRIMARY KEY, v INT); FLUSH BINARY LOGS; FLUSH BINARY LOGS;
           INSERT INTO t VALUES (7, 7); INSERT INTO t VALUES (8, 8); FLUSH BINARY LOGS"""
    )
    assert "reset" in route.catch_up(code=2).stderr
    assert route.rows() == [(1, 0)]
    route.run("reset")
    route.catch_up()
    assert route.rows() == [(7, 7), (8, 8)]


@with_gtids
@pytest.mark.parametrize("checkpoint", ["saved", "in_flight"])
def test_a_replica_that_is_behind_is_waited_for_and_then_followed(route, replica, checkpoint):
    address = route.relay_source()
    sync = route.follow()
    before = route.states("generation")
    replica.wait_until_level_with(route.source_server)
    with replica.client() as admin:
        # A stopped applier would count as a promotion.
        admin.run("STOP REPLICA IO_THREAD")
        route.source.run("BEGIN; UPDATE t SET v = 1; INSERT INTO t VALUES (2, 0); COMMIT")
        route.wait_until_equal(sync)
        if checkpoint == "saved":
            route.wait(sync, "a save", lambda: route.states("changes") == {"t": 2})
        address.server_port = replica.port
        address.cut()

        def says_that_it_waits():
            assert route.rows() == [(1, 1), (2, 0)], "the table went back in time"
            return "a replica that still lacks" in sync.stderr

        route.wait(sync, "the job to wait", says_that_it_waits)
        admin.run("START REPLICA IO_THREAD")
    route.source.run("INSERT INTO t VALUES (3, 0)")
    route.wait_until_equal(sync)
    sync.stop()
    assert checkpoint == "in_flight" or route.states("generation") == before
