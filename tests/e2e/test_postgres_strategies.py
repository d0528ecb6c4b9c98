"""`copy`'s strategies into PostgreSQL, and what they leave of a table's surroundings."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from tests.e2e.route import by_table

pytestmark = [pytest.mark.into_postgres, pytest.mark.sources("mariadb")]
BEFORE, AFTER = [(1, "a"), (2, "b")], [(2, "B"), (3, "c")]


@pytest.fixture
def table(route):
    route.source.run(
        "CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9)); INSERT INTO t VALUES (1, 'a'), (2, 'b')"
    )


def tables(route):
    return [name for name in route.target.tables() if name != "_tailrace_state"]


def change(route):
    route.source.run("DELETE FROM t WHERE id = 1; UPDATE t SET v = 'B'; INSERT t VALUES (3, 'c')")


def test_replace_keeps_the_earlier_copy_and_follows_the_sources_columns(route, table):
    route.copy()
    change(route)
    route.source.run("ALTER TABLE t ADD extra INT DEFAULT 7")
    route.copy()
    route.assert_equal()
    assert (tables(route), route.rows(table="t_old")) == (["t", "t_old"], BEFORE)
    assert route.target.primary_key("t") == ["id"]


@pytest.mark.parametrize(
    ("strategy", "key", "expected"),
    [
        ("replace", "PRIMARY KEY", AFTER),
        ("truncate", "PRIMARY KEY", AFTER),
        ("upsert", "PRIMARY KEY", [(1, "a"), *AFTER, (9, "own")]),
        ("upsert", "", [(1, "a"), *AFTER, (9, "own")]),
        ("append", "", [(1, "a"), (2, "B"), (2, "b"), (2, "own"), (3, "c"), (9, "own")]),
    ],
)
def test_a_users_table_stays_the_same_table(route, table, strategy, key, expected):
    route.target.run(
        f"""CREATE TABLE t ("V" varchar(20), origin text DEFAULT 'default', "Id" bigint {key});
            INSERT INTO t ("Id", "V") VALUES (2, 'own'), (9, 'own')"""
    )
    identity = route.target.identity("t")
    assert "strategy" in route.copy(code=2).stderr
    route.copy("--strategy", strategy, "--keep", 0)
    change(route)
    route.copy("--strategy", strategy, "--keep", 0)
    assert route.rows('"Id", "V", origin') == [(*row, "default") for row in expected]
    assert (route.target.identity("t"), tables(route)) == (identity, ["t"])


def test_replace_leaves_whatever_a_made_table_has_gained_working(route):
    """A table for each, so that none shelters another."""
    gains = {
        "viewed": "CREATE VIEW seen AS SELECT * FROM viewed",
        "granted": "GRANT SELECT ON granted TO pg_monitor",
        "indexed": "CREATE INDEX by_v ON indexed (v)",
        "watched": """CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql
                          AS 'BEGIN NEW.v = upper(NEW.v); RETURN NEW; END';
                      CREATE TRIGGER shout BEFORE INSERT ON watched
                          FOR EACH ROW EXECUTE FUNCTION shout()""",
        "parent": """CREATE TABLE child (id integer REFERENCES parent ON DELETE CASCADE);
                     INSERT INTO child VALUES (2)""",
        "referring": """CREATE TABLE known AS SELECT generate_series(1, 3) AS id;
                        ALTER TABLE known ADD PRIMARY KEY (id);
                        ALTER TABLE referring ADD FOREIGN KEY (id) REFERENCES known""",
    }
    for name in gains:
        route.source.run(f"CREATE TABLE {name} (id INT PRIMARY KEY, v VARCHAR(9))")
        route.source.insert(name, BEFORE)
    route.copy()
    route.target.run(";".join(gains.values()))
    identities = {name: route.target.identity(name) for name in gains}
    for name in gains:
        route.source.run(f"DELETE FROM {name}")
        route.source.insert(name, [(2, "B"), (3, "C")])
    route.copy()
    route.assert_equal()
    assert {name: route.target.identity(name) for name in gains} == identities
    assert route.rows(table="seen") == [(2, "B"), (3, "C")]
    assert route.rows(table="child") == [(2,)]
    assert route.target.value("SELECT has_table_privilege('pg_monitor', 'granted', 'SELECT')")
    assert route.target.value("INSERT INTO watched VALUES (4, 'd') RETURNING v") == "D"
    assert route.target.column("SELECT tablename FROM pg_indexes WHERE indexname = 'by_v'") == [
        "indexed"
    ]
    assert route.target.value("SELECT count(*) FROM pg_constraint WHERE contype = 'f'") == 2


def test_a_reader_never_finds_a_table_missing_or_partly_loaded(route):
    """One table is swapped and the other, for its view, refilled."""
    rows, names = 5000, ("swapped", "refilled")
    for name in names:
        route.create_padded_table(rows, name)
        route.source.run(f"UPDATE {name} SET v = 0")
    route.copy()
    route.target.run("CREATE VIEW seen AS SELECT * FROM refilled")
    done = threading.Event()

    def poll(name):
        with route.target.session() as reader:
            seen = set()
            while not done.wait(0.002):
                seen.update(reader.rows(f"SELECT count(*), min(v), max(v) FROM {name}"))
            return seen

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(poll, name) for name in ("swapped", "seen")]
        try:
            for version in (1, 2, 3):
                route.source.run(";".join(f"UPDATE {name} SET v = {version}" for name in names))
                route.copy("--chunk-rows", 1000)
        finally:
            done.set()
    for reader in readers:
        assert len(reader.result()) > 1
        assert reader.result() <= {(rows, version, version) for version in range(4)}
    route.assert_equal()


@pytest.mark.parametrize("strategy", ["replace", "upsert", "append", "truncate"])
def test_a_failed_run_leaves_the_live_table_and_nothing_else(route, table, strategy):
    route.target.run("CREATE TABLE t (id integer, v text CHECK (v <> 'c'))")
    route.copy("--strategy", strategy, "--keep", 0)
    change(route)
    failed = route.copy("--strategy", strategy, "--min-rows", 3, code=1)
    assert "brought 2 rows" in failed.stderr
    assert "t_v_check" in route.copy("--strategy", strategy, code=1).stderr
    assert (route.rows(), tables(route)) == (BEFORE, ["t"])
    route.source.run("UPDATE t SET v = 'mended' WHERE id = 3")
    route.copy("--strategy", strategy)
    assert (3, "mended") in route.rows()


@pytest.mark.parametrize("strategy", ["replace", "upsert"])
def test_keep_holds_the_newest_dated_copies(route, strategy):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0)")
    for run in range(4):
        route.source.run(f"UPDATE t SET v = {run}")
        route.copy("--strategy", strategy, "--keep", 2)
    live, *kept = tables(route)
    assert all(re.fullmatch(r"t_old_\d{8}_\d{6}", name) for name in kept)
    assert [route.rows("v", name) for name in [*kept, live]] == [[(1,)], [(2,)], [(3,)]]


def test_a_killed_copy_is_resumed_and_doubles_nothing(route):
    route.create_padded_table(10_000)
    line = route.relay_source(bytes_per_second=500_000)
    flags = "--strategy", "append", "--chunk-rows", 500, "--threads", 2
    with route.start("copy", *flags) as copy:
        route.wait(copy, "some rows to be saved", lambda: route.states("rows_copied").get("t"))
    line.reply_bytes_per_second = None
    route.copy(*flags)
    route.assert_equal()
    assert tables(route) == ["t"]


def test_cursors_bring_late_commits_ties_and_nulls_once(route):
    names = {"keyed": "PRIMARY KEY", "keyless": ""}
    late = route.session()
    for name, key in names.items():
        route.source.run(
            f"CREATE TABLE {name} (id INT {key}, u TIMESTAMP NULL); INSERT INTO {name} VALUES"
            " (1, '2024-01-01 10:00:00'), (2, '2024-01-01 12:00:00'), (3, NULL)"
        )
    late.run("BEGIN;" + ";".join(f"INSERT {n} VALUES (4, '2024-01-01 11:55:00')" for n in names))
    route.copy("--cursor", "u")
    late.run("COMMIT")
    for name in names:
        route.source.run(f"INSERT INTO {name} VALUES (5, '2024-01-01 12:00:00'), (6, NULL)")
    for _ in range(2):
        run = route.copy("--cursor", "u", "--json")
        assert by_table(run, "rows_copied") == dict.fromkeys(names, 5)
        route.assert_equal()


def test_limit_goes_on_from_start_after_and_again_once_the_table_is_emptied(route):
    route.create_padded_table(20)
    for last in (15, 20, 15):
        route.copy("--start-after", 5, "--limit", 10)
        assert route.rows("id") == [(key,) for key in range(6, last + 1)]
        if last == 20:
            route.target.run("TRUNCATE t")


def test_queries_the_users_ddl_and_statements_around_a_run(route, table):
    create = "CREATE TABLE {table} (code bigint PRIMARY KEY, label varchar(5) CHECK (label <> ''))"
    route.options = {
        "before": [
            "CREATE TABLE IF NOT EXISTS log (n serial, step text)",
            "INSERT INTO log (step) VALUES ('before')",
        ],
        "after": "INSERT INTO log (step) SELECT string_agg(label, '' ORDER BY code) FROM named",
        "tables": [
            {"name": "totals", "query": "SELECT COUNT(*) AS n, SUM(id) / 2 AS `Half` FROM t"},
            {"name": "named", "query": "SELECT v AS label, id AS code FROM t", "create": create},
            {"name": "placed", "query": "SELECT id, UPPER(v) AS loud FROM t", "create": create},
        ],
    }
    assert "code bigint" in route.run("plan", "--for", "copy").stdout
    assert route.target.tables() == []
    route.copy()
    change(route)
    route.copy()
    assert route.rows('n, "Half"', "totals") == [(2, Decimal("2.5"))]
    assert route.rows(table="named") == AFTER
    assert route.rows(table="placed") == [(2, "B"), (3, "C")]
    assert route.rows(table="log") == [(1, "before"), (2, "ab"), (3, "before"), (4, "Bc")]


def test_a_list_of_targets_may_mix_kinds(route, table, shared_clickhouse, stack):
    warehouse = shared_clickhouse.client.using(route.target.database).recreate()
    stack.callback(warehouse.drop)
    route.target.run("CREATE TABLE t (id integer, v text); INSERT INTO t VALUES (9, 'own')")
    route.options = {"target": [route.target_url, warehouse.url()]}
    result = route.copy("--json", code=1).json
    assert [target["ok"] for target in result["targets"]] == [False, True]
    change(route)
    route.copy("--strategy", "replace")
    assert route.rows() == warehouse.rows("SELECT id, v FROM t FINAL ORDER BY id") == AFTER


def test_a_users_rows_in_a_cursors_span_are_not_deleted(route):
    route.source.run("CREATE TABLE t (id INT); INSERT INTO t VALUES (1), (2), (3)")
    route.target.run("CREATE TABLE t (id integer); INSERT INTO t VALUES (1), (2)")
    flags = "--cursor", "id", "--strategy", "upsert"
    assert "start_after" in route.copy(*flags, code=1).stderr
    for _ in range(2):
        route.copy(*flags, "--start-after", 2)
    route.assert_equal()


def test_replace_spares_a_table_that_inherits(route, table):
    route.copy()
    route.target.run("CREATE TABLE archive () INHERITS (t); INSERT INTO archive VALUES (9, 'old')")
    change(route)
    route.copy("--keep", 0)
    assert route.rows() == [*AFTER, (9, "old")]


def test_a_query_matches_by_position_on_later_runs_too(route, table):
    create = "CREATE TABLE {table} (number integer, label text)"
    entry = {"name": "t", "query": "SELECT id, v FROM t", "create": create, "strategy": "truncate"}
    route.options = {"tables": [entry]}
    route.copy()
    change(route)
    route.copy()
    assert route.rows("number, label") == AFTER


def test_an_interrupted_copy_does_not_outlive_its_strategy(route):
    route.create_padded_table(8000)
    flags = "--chunk-rows", 500
    route.copy()
    route.source.run("DELETE FROM t WHERE id = 1")
    line = route.relay_source(bytes_per_second=300_000)
    with route.start("copy", *flags, "--strategy", "truncate") as doomed:
        route.wait(
            doomed, "ranges to be saved", lambda: 0 < route.states("rows_copied")["t"] < 7999
        )
    line.reply_bytes_per_second = None
    route.copy(*flags, "--strategy", "upsert")
    assert route.target.value("SELECT count(*) FROM t") == 8000
