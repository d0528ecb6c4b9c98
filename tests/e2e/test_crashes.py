"""Random changes go on while Tailrace and the servers are killed. The tables must end equal."""

import random
import time

import pytest

from tests.e2e.workload import Workload
from tests.harness.waiting import wait_for

FLAGS = ("--chunk-rows", 500, "--threads", 2)


def counter(route):
    return route.rows("v", "counter")[0][0]


def wait_for_commits(workload, count):
    goal = workload.commits + count
    wait_for("the workload to commit", lambda: workload.commits >= goal)


def kill_during_the_copy(route, moments):
    line = route.relay_source(bytes_per_second=400_000)
    phases = []
    for _ in range(4):
        with route.start("sync", *FLAGS) as sync:
            mark = line.reply_bytes + moments.randrange(200_000, 900_000)
            route.wait(sync, "more rows to be read", lambda at=mark: line.reply_bytes > at)
        phases += route.states("phase").values()
    assert "loading" in phases
    line.reply_bytes_per_second = None


def kill_while_following(route, moments):
    """Meanwhile a reader must never see the counter go back."""
    seen = [counter(route)]
    for _ in range(8):
        with route.start("sync", *FLAGS, *moments.choice([(), ("--flush-interval", 0)])) as sync:
            end = time.monotonic() + moments.uniform(0.1, 1.8)
            while time.monotonic() < end:
                seen.append(counter(route))
                time.sleep(0.02)
            sync.check_running()
    assert seen == sorted(seen)


@pytest.mark.parametrize(("scheme", "seed"), [("clickhouse", 1), ("http", 2)])
def test_kill_9_at_random_moments_loses_nothing(route, scheme, seed):
    route.target_url = route.target.url(scheme)
    moments = random.Random(seed)
    with Workload(route, seed) as workload:
        kill_during_the_copy(route, moments)
        route.follow(*FLAGS).kill()
        generations = route.states("generation")
        kill_while_following(route, moments)
        wait_for_commits(workload, 50)
    route.catch_up(*FLAGS)
    route.assert_equal()
    assert route.states("generation") == generations


def check_restarts(route, server):
    """The server is killed during the copy, then stopped and killed while the log is followed."""

    def outage(end):
        said = sync.stderr.count("waiting for")
        end()
        route.wait(sync, "word of the outage", lambda: sync.stderr.count("waiting for") > said)
        server.start()
        route.source.close()
        wait_for_commits(workload, 50)

    line = route.relay_source(bytes_per_second=400_000)
    with Workload(route, seed=3) as workload:
        sync = route.start("sync", *FLAGS)
        route.wait(sync, "the copy to be under way", lambda: line.reply_bytes > 1_000_000)
        outage(server.kill)
        line.reply_bytes_per_second = None
        route.wait_until_live(sync)
        generations = route.states("generation")
        for end in (server.stop, server.kill):
            outage(end)
            level = route.source.value("SELECT v FROM counter")
            route.wait(sync, "changes to flow again", lambda at=level: counter(route) >= at)
    route.wait_until_equal(sync)
    sync.stop()
    assert route.states("generation") == generations


def test_restarts_of_the_source_lose_nothing(make_route, own_source):
    route = make_route(source=own_source())
    check_restarts(route, route.source_server)


@pytest.mark.sources("mariadb")
@pytest.mark.parametrize("scheme", ["clickhouse", "http"])
def test_restarts_of_the_target_lose_nothing(make_route, own_clickhouse, scheme):
    route = make_route(target=own_clickhouse)
    route.target_url = route.target.url(scheme)
    check_restarts(route, own_clickhouse)


@pytest.mark.sources("mariadb")
def test_kill_9_among_truncates_and_rebuilds_loses_nothing(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY)")
    route.catch_up()
    moments = random.Random(4)
    for turn in range(12):
        barrier = f"ALTER TABLE t ADD c{turn} INT DEFAULT {turn}" if turn % 2 else "TRUNCATE t"
        route.source.run(
            f"INSERT INTO t (id) VALUES ({turn}); {barrier};"
            f" INSERT INTO t (id) VALUES (100 + {turn})"
        )
        with route.start("sync"):
            time.sleep(moments.uniform(0.03, 0.5))
        if turn % 3 == 2:
            route.catch_up()
            route.assert_equal()
