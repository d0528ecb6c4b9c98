"""Strategies, logs and crashes with MySQL or MariaDB as the target."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.mysql_route import MySQLTarget
from tests.e2e.route import by_table
from tests.e2e.test_crashes import FLAGS, counter
from tests.e2e.test_postgres_crashes import check_kills_part_no_transaction
from tests.e2e.workload import Workload

pytestmark = [pytest.mark.into_mysql, pytest.mark.sources("mariadb", "mysql9")]
BEFORE, AFTER = [(1, "a"), (2, "b")], [(2, "B"), (3, "c")]


@pytest.fixture
def table(route):
    route.source.run(
        "CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9)); INSERT INTO t VALUES (1, 'a'), (2, 'b')"
    )


def tables(route):
    return sorted(name for name in route.target.tables() if name != "_tailrace_state")


def change(route):
    route.source.run("DELETE FROM t WHERE id = 1; UPDATE t SET v = 'B'; INSERT t VALUES (3, 'c')")


@pytest.mark.sources("mariadb", "mysql8", "mysql9")
def test_replace_makes_the_database_and_keeps_the_earlier_copy_and_views(route, table):
    route.target.drop()
    assert "will be created" in route.run("plan").stdout
    route.copy()
    route.target.run("CREATE VIEW seen AS SELECT * FROM t")
    change(route)
    route.copy()
    assert (route.rows(table="seen"), route.rows(table="t_old")) == (AFTER, BEFORE)
    assert tables(route) == ["t", "t_old"]


@pytest.mark.parametrize(
    ("strategy", "key", "expected"),
    [
        ("replace", "PRIMARY KEY", AFTER),
        ("upsert", "PRIMARY KEY", [(1, "a"), *AFTER, (9, "own")]),
        ("upsert", "", [(1, "a"), *AFTER, (9, "own")]),
        ("append", "", [(1, "a"), (2, "B"), (2, "b"), (2, "own"), (3, "c"), (9, "own")]),
    ],
)
def test_a_users_table_keeps_its_definition(route, table, strategy, key, expected):
    route.target.run(
        f"""CREATE TABLE t (V TEXT, origin VARCHAR(9) DEFAULT 'default', Id BIGINT {key});
            INSERT INTO t (Id, V) VALUES (2, 'own'), (9, 'own')"""
    )
    assert "strategy" in route.copy(code=2).stderr
    route.copy("--strategy", strategy)
    change(route)
    route.copy("--strategy", strategy)
    assert sorted(route.rows("id, v, origin")) == [(*row, "default") for row in expected]
    assert tables(route) == ["t", "t_old"][: 1 + (strategy == "replace")]


@pytest.mark.parametrize(
    ("gain", "sign"),
    [
        ("CREATE INDEX by_v ON t (v)", "SHOW INDEX FROM t WHERE key_name = 'by_v'"),
        ("CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW SET @a = 1", "SHOW TRIGGERS"),
        (
            """CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE);
               INSERT INTO child VALUES (2)""",
            """SELECT 1 FROM child, information_schema.referential_constraints
               WHERE constraint_schema = DATABASE() AND referenced_table_name = 't'""",
        ),
    ],
    ids=["index", "trigger", "foreign key"],
)
def test_a_made_table_keeps_what_it_has_gained_and_follows_the_source(route, table, gain, sign):
    route.copy()
    route.target.run(gain)
    route.source.run(
        "ALTER TABLE t MODIFY v VARCHAR(20), ADD w INT DEFAULT 7; UPDATE t SET v = REPEAT('v', 20)"
    )
    route.copy("--keep", 0)
    route.assert_equal()
    assert route.target.rows(sign)


def test_a_failed_run_leaves_the_live_table(route, table):
    route.target.run("CREATE TABLE t (id INT PRIMARY KEY, v TEXT, CHECK (id <> 3))")
    route.copy("--keep", 0)
    change(route)
    route.copy("--keep", 0, code=1)
    assert (route.rows(), tables(route)) == (BEFORE, ["t"])


@pytest.mark.parametrize(
    ("definition", "complaint"),
    [
        ("(k VARCHAR(9) PRIMARY KEY)", "takes different texts for equal"),
        ("(k VARBINARY(9) PRIMARY KEY) ENGINE = MyISAM", "ENGINE = InnoDB"),
        ("(k VARBINARY(9) PRIMARY KEY, more INT NOT NULL)", "needs a value"),
        ("(k INT PRIMARY KEY)", "takes different texts for equal"),
        ("(k VARBINARY(9))", "no unique index"),
    ],
)
def test_a_table_that_could_go_wrong_is_refused(route, definition, complaint):
    route.source.run("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY)")
    route.target.run(f"CREATE TABLE t {definition}")
    assert complaint in route.catch_up(code=2).stderr


def test_a_cursor_without_a_key_doubles_nothing(route):
    route.source.run("SET sql_mode = ''; CREATE TABLE t (id INT, c DATE)")
    for month in (1, 2, 3):
        route.source.run(
            f"INSERT t VALUES (1, '2024-0{month}-01'), (2, NULL), (3, '2020-0{month}-00')"
        )
        route.copy("--cursor", "c")
        route.assert_equal()


def test_a_query_the_users_ddl_and_hooks(route, table):
    create = "CREATE TABLE {table} (number INT, label TEXT, KEY (number)) COMMENT 'Mine'"
    route.options = {
        "tables": [{"name": "t", "query": "SELECT id, v FROM t", "create": create}],
        "before": "CREATE TABLE IF NOT EXISTS runs (n INT)",
        "after": ["ANALYZE TABLE t", "INSERT INTO runs SELECT COUNT(*) FROM t"],
    }
    route.copy()
    change(route)
    route.copy()
    assert route.rows("number, label") == AFTER
    assert (route.rows(table="t_old"), route.rows(table="runs")) == (BEFORE, [(2,), (2,)])


def test_a_reader_never_finds_the_table_missing_or_partly_loaded(route):
    route.create_padded_table(3000)
    route.copy()
    done = threading.Event()

    def poll():
        with route.target.session() as reader:
            return {reader.value("SELECT COUNT(*) FROM t") for _ in iter(done.is_set, True)}

    with ThreadPoolExecutor(1) as pool:
        counts = pool.submit(poll)
        try:
            for strategy in ("replace", "truncate", "replace"):
                route.copy("--strategy", strategy, *FLAGS)
        finally:
            done.set()
    assert counts.result() == {3000}


@pytest.mark.sources("mariadb", "mysql8", "mysql9")
@pytest.mark.parametrize("unique", ["", "UNIQUE"])
def test_keys_change_and_unique_values_swap(route, unique):
    route.source.run(
        """CREATE TABLE t (id INT PRIMARY KEY, seat INT NOT NULL UNIQUE);
           INSERT INTO t VALUES (0, 5), (1, 10), (2, 20), (3, 30), (4, 40)"""
    )
    route.target.run(f"CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, seat INT {unique})")
    route.through_log(
        """BEGIN; UPDATE t SET seat = 0 WHERE id = 1; UPDATE t SET seat = 10 WHERE id = 2;
           UPDATE t SET seat = 20 WHERE id = 1; COMMIT; UPDATE t SET id = 7 WHERE id = 3;
           DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (6, 40)"""
    )
    route.assert_equal()


def test_a_sync_follows_ddl_and_holds_its_job(route, table):
    with route.follow() as sync:
        assert "another process" in route.run("sync", code=2).stderr
        for statement in ("ALTER TABLE t ADD w INT DEFAULT 7", "TRUNCATE t"):
            route.source.run(f"{statement}; INSERT INTO t (id) VALUES (8)")
            route.wait(sync, "the new column", lambda: "w" in route.target.column_types("t"))
            route.wait_until_equal(sync)
        sync.stop()
    assert by_table(route.run("status", "--json"), "phase") == {"t": "live"}
    assert tables(route) == ["t"]


def test_kill_9_loses_nothing_and_never_shows_half_a_transaction(route):
    route.set_global("local_infile", 1)
    check_kills_part_no_transaction(route)


def test_the_documented_grants_are_enough(route, table):
    user = route.target.database
    route.target.run(
        f"""CREATE USER {user}; GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX,
            TRIGGER ON {user}.* TO {user}"""
    )
    route.target_url = route.target.url(user=user)
    route.copy()
    route.target.run("CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW SET @a = 1")
    route.through_log(lambda: change(route))
    route.assert_equal()
    assert route.target.rows("SHOW TRIGGERS")


def test_a_crash_of_the_target_loses_nothing(make_route, own_source):
    server = own_source()
    route = make_route(target=MySQLTarget(server))
    with Workload(route, seed=6):
        sync = route.follow(*FLAGS)
        generations = route.states("generation")
        server.kill()
        route.wait(sync, "word of the outage", lambda: "waiting for" in sync.stderr)
        server.start()
        route.target.close()
        level = route.source.value("SELECT v FROM counter")
        route.wait(sync, "changes to flow again", lambda: counter(route) > level)
    route.wait_until_equal(sync)
    assert route.states("generation") == generations


def test_a_unique_index_that_comes_later_overwrites_no_row(route, table):
    with route.follow() as sync:
        route.source.run("INSERT INTO t VALUES (3, 'c')")
        route.wait_until_equal(sync)
        route.target.run("CREATE UNIQUE INDEX by_v ON t (v)")
        route.source.run("INSERT INTO t VALUES (9, 'a')")
        route.wait(sync, "the table to be set aside", lambda: "set aside" in sync.stderr)
    assert route.rows() == [*BEFORE, (3, "c")]


def test_hooks_obey_foreign_keys_and_leave_the_session_as_it_was(route, table):
    route.target.run(
        """CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (1);
           CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE);
           INSERT INTO child VALUES (1)"""
    )
    route.options = {"before": ["DELETE FROM parent", "USE mysql", "SET autocommit = 0"]}
    route.copy()
    assert (route.rows(table="child"), route.states("phase")) == ([], {"t": "copied"})
