"""`copy`: replacing tables, and going on after an interruption."""

import random
import time

import pytest

from tests.e2e.route import PADDED_ROW_BYTES, by_table

pytestmark = pytest.mark.sources("mariadb")
ROWS = 40_000


@pytest.fixture
def table(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")


def own_tables(route):
    return [name for name in route.target.tables() if name != "_tailrace_state"]


def start_slow_copy(route, line, saved_rows):
    line.reply_bytes_per_second = 500_000
    copy = route.start("copy", "--chunk-rows", 1000, "--threads", 2)
    route.wait(
        copy,
        "progress to be saved",
        lambda: (
            route.states("phase").get("t") == "loading"
            and route.states("rows_copied")["t"] >= saved_rows
        ),
    )
    return copy


def test_a_second_copy_replaces_the_table_and_keeps_one_earlier(route, table):
    route.copy()
    assert own_tables(route) == ["t"]
    for key in (2, 3):
        route.source.run(f"UPDATE t SET id = {key}")
        route.copy()
        assert route.rows() == [(key,)]
        assert route.rows(table="t_old") == [(key - 1,)]
    assert own_tables(route) == ["t", "t_old"]


def test_keep_0_leaves_no_earlier_copy(route, table):
    route.copy("--keep", 0)
    route.source.run("ALTER TABLE t ADD c INT DEFAULT 4")
    route.copy("--keep", 0)
    assert route.rows() == [(1, 4)]
    assert own_tables(route) == ["t"]


def test_an_emptied_source_table_empties_the_target(route, table):
    route.copy()
    route.source.run("DELETE FROM t")
    route.copy()
    assert route.rows() == []


def test_a_users_table_with_the_name_of_a_kept_copy_is_not_destroyed(route, table):
    route.copy()
    route.target.run("CREATE TABLE t_old ENGINE = MergeTree ORDER BY mine AS SELECT 42 AS mine")
    second = route.start("copy").wait()
    assert "t_old" in second.stderr
    assert route.target.rows("SELECT * FROM t_old") == [(42,)]
    route.assert_equal()


def test_readers_keep_the_whole_old_table_until_the_swap(route):
    route.create_padded_table(ROWS)
    line = route.relay_source()
    route.copy()
    route.source.run("UPDATE t SET v = -1")
    copy = start_slow_copy(route, line, saved_rows=1)
    line.reply_bytes_per_second = None
    seen = set(route.rows("count(), countIf(v = -1)"))
    while copy.running:
        seen.update(route.rows("count(), countIf(v = -1)"))
    copy.expect(0)
    assert seen - {(ROWS, ROWS)} == {(ROWS, 0)}
    route.assert_equal()


@pytest.mark.sources("mariadb", "mysql9")
@pytest.mark.parametrize("ending", ["sigkill", "sigterm"])
def test_an_interrupted_copy_reads_only_the_unfinished_ranges(route, ending):
    route.create_padded_table(ROWS)
    line = route.relay_source()
    copy = start_slow_copy(route, line, saved_rows=ROWS // 3)
    if ending == "sigterm":
        copy.stop(code=1)
    else:
        copy.kill()
    line.reply_bytes_per_second, line.reply_bytes = None, 0
    resumed = route.copy("--chunk-rows", 1000, "--json")
    route.assert_equal()
    assert line.reply_bytes < 0.85 * ROWS * PADDED_ROW_BYTES
    assert by_table(resumed, "phase") == {"t": "copied"}


def test_copies_killed_at_random_moments_end_equal(route):
    route.create_padded_table(ROWS)
    route.source.run("CREATE TABLE keyless SELECT v, pad FROM t")
    line = route.relay_source(bytes_per_second=4_000_000)
    generator = random.Random(1)
    for _ in range(8):
        with route.start("copy", "--chunk-rows", 1000, "--threads", 2):
            time.sleep(generator.uniform(0.05, 2))
    line.reply_bytes_per_second = None
    route.copy()
    route.assert_equal()
    assert set(own_tables(route)) <= {"t", "t_old", "keyless", "keyless_old"}


def test_sync_takes_over_the_tables_of_an_earlier_copy(route, table):
    route.copy()
    route.source.run("UPDATE t SET id = 2")
    route.through_log("INSERT INTO t VALUES (3)")
    assert route.rows() == [(2,), (3,)]


def test_a_missing_target_database_is_created(route, table):
    route.target.drop()
    route.copy()
    route.assert_equal()
