"""The tables that land in ClickHouse, and the ways in which an insert can go wrong there."""

import pytest

pytestmark = pytest.mark.sources("mariadb")


@pytest.fixture
def table(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0)")


def test_a_keyed_table_has_the_documented_layout(route, table):
    route.copy()
    assert " ".join(route.target.value("SHOW CREATE t").split()).startswith(
        f"CREATE TABLE {route.target.database}.t ( `id` Int32, `v` Nullable(Int32),"
        " `_sign` UInt8 DEFAULT 0, `_version` UInt64 DEFAULT 0,"
        " INDEX _version_minmax_idx _version TYPE minmax GRANULARITY 1 )"
        " ENGINE = ReplacingMergeTree(_version, _sign) ORDER BY id"
    )


def test_a_backlog_of_small_transactions_becomes_few_inserts(route, table):
    route.catch_up()
    route.target.run("SYSTEM STOP MERGES t")
    route.through_log(";".join(f"INSERT INTO t VALUES ({key}, 0)" for key in range(2, 5002)))
    route.assert_equal()
    assert route.target.value("SELECT uniqExact(_part) FROM t") <= 20


@pytest.mark.parametrize("killed", [False, True], ids=["kept_running", "killed_meanwhile"])
def test_t03_too_many_parts_means_waiting_and_no_loss(route, killed):
    def refusals():
        return route.target.value("SELECT sum(value) FROM system.errors WHERE code = 252")

    route.source.run("CREATE TABLE t (id BIGINT PRIMARY KEY)")
    route.source.insert("t", [(number << 40,) for number in range(1, 501)])
    sync = route.follow("--flush-interval", 0)
    generations, earlier = route.states("generation"), refusals()
    route.target.run("SYSTEM STOP MERGES t")
    route.target.run("ALTER TABLE t MODIFY SETTING parts_to_throw_insert = 1")
    route.source.run(";".join(f"INSERT INTO t VALUES ({key})" for key in range(5000)))
    route.wait(sync, "a refused insert and its retry", lambda: refusals() >= earlier + 2)
    assert "waiting for" in sync.stderr
    if killed:
        sync.kill()
    route.target.run("ALTER TABLE t RESET SETTING parts_to_throw_insert")
    route.target.run("SYSTEM START MERGES t")
    route.wait_until_equal(route.start("sync") if killed else sync)
    assert route.states("generation") == generations


def test_t04_insert_deduplication_does_not_eat_a_reload(route, table):
    route.target.run(
        """CREATE TABLE t (id Int32, v Nullable(Int32)) ENGINE = MergeTree ORDER BY id
           SETTINGS non_replicated_deduplication_window = 50"""
    )
    route.copy()
    route.target.run("DELETE FROM t WHERE id = 1")
    route.copy("--strategy", "replace")
    assert route.target.rows("SELECT * FROM t") == [(1, 0)]


def test_t04_insert_deduplication_does_not_eat_a_returning_row(route, table):
    route.catch_up()
    route.target.run("ALTER TABLE t MODIFY SETTING non_replicated_deduplication_window = 50")
    for removal in ("DELETE FROM t", "DELETE FROM t", "TRUNCATE t", "TRUNCATE t"):
        route.through_log(removal)
        assert route.rows() == []
        route.through_log("INSERT INTO t VALUES (1, 0)")
        assert route.rows() == [(1, 0)]


def test_t06_a_deleted_row_stays_deleted_after_merges_and_a_replay(route, table):
    route.through_log("UPDATE t SET v = 1")
    ((version,),) = route.rows("_version")
    route.through_log("DELETE FROM t")
    route.target.run("OPTIMIZE TABLE t FINAL")
    route.target.run(f"INSERT INTO t (id, v, _sign, _version) VALUES (1, 1, 0, {version})")
    assert route.rows() == []
    assert "cleanup" not in route.target.value("SHOW CREATE t")


@pytest.mark.sources("mariadb", "mysql8", "mysql9")
def test_t06_rows_deleted_during_the_copy_stay_deleted(route):
    route.create_padded_table(20_000)
    line = route.relay_source(bytes_per_second=300_000)
    sync = route.start("sync", "--chunk-rows", 5000, "--threads", 2)
    route.wait(sync, "the copy to be under way", lambda: line.reply_bytes > 300_000)
    route.source.run("DELETE FROM t WHERE id % 100 = 0")
    line.reply_bytes_per_second = None
    route.wait_until_live(sync)
    route.target.run("OPTIMIZE TABLE t FINAL")
    route.wait_until_equal(sync)


@pytest.mark.sources("mariadb", "mysql8", "mysql9")
def test_t07_versions_follow_the_log_and_not_the_clock(route, table):
    route.through_log("UPDATE t SET v = 9")
    route.through_log(
        """SET TIMESTAMP = UNIX_TIMESTAMP() - 3600;
           BEGIN; UPDATE t SET v = 1; DELETE FROM t; INSERT INTO t VALUES (1, 2); COMMIT"""
    )
    assert route.rows() == [(1, 2)]
    route.target.run("OPTIMIZE TABLE t FINAL")
    assert route.rows() == [(1, 2)]


def test_t08_an_insert_that_fails_under_status_200_is_sent_again(route, deliver):
    proxy = route.relay(route.target.http_port)
    route.target_url = route.target.url("http", port=proxy.port, compress="none")
    proxy.answer_once(
        b"lost in transit",
        b"HTTP/1.1 200 OK\r\nX-ClickHouse-Exception-Code: 209\r\n"
        b"Content-Length: 0\r\nConnection: close\r\n\r\n",
    )
    deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, v TEXT)",
        "INSERT INTO t VALUES (1, REPEAT('lost in transit', 3))",
    )
    assert proxy.has_answered
    route.assert_equal()
