"""What the log cannot express as rows: TRUNCATE, DDL, statements and cascades."""

import pytest

from tests.e2e.route import by_table

CASCADE = """
    CREATE TABLE parent (id INT PRIMARY KEY);
    CREATE TABLE child (id INT PRIMARY KEY, p INT,
        CONSTRAINT child_follows_parent FOREIGN KEY (p) REFERENCES parent (id) ON DELETE CASCADE);
    INSERT INTO parent VALUES (1), (2); INSERT INTO child VALUES (7, 1), (8, 2)"""

REBUILDS = {
    "column_added": "ALTER TABLE t ADD c INT NOT NULL DEFAULT 7; INSERT INTO t VALUES (4, 40, 8)",
    "column_dropped": "UPDATE t SET a = 0; ALTER TABLE t DROP a; INSERT INTO t VALUES (5)",
    "name_reused": "ALTER TABLE t RENAME COLUMN a TO b, ADD a INT; INSERT INTO t VALUES (4, 20, 3)",
    "type_changed": "/* note */ ALTER TABLE `t` MODIFY a VARCHAR(9); INSERT INTO t VALUES (4, 'x')",
    "swapped_with_a_shadow": """
        CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho ADD c INT DEFAULT 4;
        INSERT INTO _t_gho (id, a) SELECT id, a FROM t;
        RENAME TABLE t TO _t_del, _t_gho TO t; DROP TABLE _t_del;
        INSERT INTO t VALUES (4, 40, 5)""",
    "dropped_and_made_again": """
        DROP TABLE t; CREATE TABLE t (id BIGINT PRIMARY KEY, z TEXT);
        INSERT INTO t VALUES (9, 'z')""",
    "statement_format": """
        SET SESSION binlog_format = STATEMENT;
        UPDATE t SET a = a + 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4, 40)""",
}


@pytest.fixture
def tables(route):
    route.source.run(
        """CREATE TABLE t (id INT PRIMARY KEY, a INT);
           INSERT INTO t VALUES (1, 10), (2, 20), (3, 30);
           CREATE TABLE bystander (id INT PRIMARY KEY); INSERT INTO bystander VALUES (1)"""
    )


def row_generations(route):
    return route.rows("DISTINCT bitShiftRight(_version, 44)")


@pytest.mark.parametrize("change", REBUILDS)
def test_a_change_that_rows_cannot_express_rebuilds_that_table_alone(route, tables, change):
    route.options["tables"] = ["t", "bystander"]
    before = by_table(route.catch_up("--json"), "generation")
    route.source.run(
        f"{REBUILDS[change]}; SET binlog_format = ROW; INSERT INTO bystander VALUES (2)"
    )
    after = by_table(route.catch_up("--json"), "generation")
    route.assert_equal()
    assert [*route.target.column_types("t")] == [
        *route.source.column_types("t"),
        "_sign",
        "_version",
    ]
    assert after["t"] > before["t"]
    assert after["bystander"] == before["bystander"]
    assert row_generations(route) == [(after["t"],)]


def test_a_statement_that_fires_a_trigger_does_not_lose_the_triggers_rows(route, tables):
    route.source.run(
        "CREATE TRIGGER noted AFTER INSERT ON t FOR EACH ROW INSERT INTO bystander VALUES (NEW.id)"
    )
    route.through_log(
        "SET binlog_format = STATEMENT; INSERT INTO t VALUES (4, 40)", may_rebuild=True
    )
    route.assert_equal()


def test_a_dropped_partition_takes_its_rows_along(route):
    route.source.run(
        """CREATE TABLE t (id INT PRIMARY KEY)
           PARTITION BY LIST (id) (PARTITION a VALUES IN (1, 2), PARTITION b VALUES IN (3))"""
    )
    route.through_log(
        """INSERT INTO t VALUES (1); TRUNCATE t; INSERT INTO t VALUES (2), (3);
           ALTER TABLE t DROP PARTITION b""",
        may_rebuild=True,
    )
    assert route.rows() == [(2,)]


@pytest.mark.sources("mariadb")
def test_readers_keep_the_old_copy_and_other_tables_flow_during_a_rebuild(route):
    route.create_padded_table(30_000)
    route.source.run("CREATE TABLE bystander (id INT PRIMARY KEY)")
    line = route.relay_source()
    sync = route.follow("--threads", 2)
    line.reply_bytes_per_second = 30_000
    route.source.run("ALTER TABLE t ADD c INT DEFAULT 5")
    route.wait_for_phase(sync, "t", "loading")
    route.source.run("INSERT INTO bystander VALUES (1); DELETE FROM t WHERE id IN (1, 30000)")
    route.wait_until_equal(sync, "bystander")
    assert route.rows("count()") == [(30_000,)]
    assert "c" not in route.target.column_types("t")
    line.reply_bytes_per_second = None
    route.wait_until_equal(sync)


def test_ddl_in_the_middle_of_a_copy_restarts_it(route):
    route.create_padded_table(20_000)
    line = route.relay_source(bytes_per_second=300_000)
    sync = route.start("sync", "--chunk-rows", 500, "--threads", 2)
    route.wait(sync, "the copy to be under way", lambda: line.reply_bytes > 500_000)
    route.source.run("ALTER TABLE t DROP v, ADD c INT DEFAULT 5 FIRST; UPDATE t SET c = 6 LIMIT 9")
    line.reply_bytes_per_second = None
    route.wait_until_equal(sync)


def test_truncate_empties_the_table_without_a_rebuild(route, tables):
    route.through_log(
        f"""INSERT INTO t VALUES (4, 40); TRUNCATE t; INSERT INTO t VALUES (5, 50);
            USE mysql; truncate table `{route.source.database}`.`t`; USE {route.source.database};
            INSERT INTO t VALUES (1, 11)"""
    )
    assert route.rows() == [(1, 11)]
    assert row_generations(route) == [(route.states("generation")["t"],)]
    route.assert_equal()


def test_a_dropped_source_table_keeps_its_target_data(route, tables):
    run = route.through_log("DROP TABLE t; INSERT INTO bystander VALUES (2)")
    assert by_table(run, "phase") == {"t": "dropped", "bystander": "live"}
    assert route.rows() == [(1, 10), (2, 20), (3, 30)]
    route.assert_equal("bystander")


def test_a_table_created_during_a_sync_is_picked_up_if_it_matches(route, tables):
    sync = route.follow("--exclude", "tmp_*")
    route.source.run(
        """CREATE TABLE tmp_scratch (id INT PRIMARY KEY); INSERT INTO tmp_scratch VALUES (1);
           CREATE TABLE late (id INT PRIMARY KEY); INSERT INTO late VALUES (1);
           CREATE TABLE selected (PRIMARY KEY (id)) SELECT * FROM t"""
    )
    route.wait_until_equal(sync, "late", "selected")
    assert "tmp_scratch" not in route.target.tables()


def test_t02_a_key_is_never_nullable_and_a_nullable_one_is_no_key(route, tables):
    sync = route.follow()
    route.source.run(
        """CREATE TABLE u (a INT UNIQUE, v INT); INSERT INTO u VALUES (NULL, 1), (NULL, 2);
           CREATE TABLE keyed (a INT, PRIMARY KEY (a)); INSERT INTO keyed VALUES (1)"""
    )
    route.wait_until_equal(sync, "keyed")
    assert route.target.column_types("keyed")["a"] == "Int32"
    route.wait_for_phase(sync, "u", "set_aside")
    assert "key" in route.states("reason")["u"]


def test_t02_a_copy_keeps_both_rows_under_a_nullable_unique_key(route):
    route.source.run(
        "CREATE TABLE u (a INT UNIQUE, v INT); INSERT INTO u VALUES (NULL, 1), (NULL, 2)"
    )
    route.copy()
    route.assert_equal()


def assert_sync_refuses(route, table, reason):
    refusal = route.catch_up(code=2)
    assert table in refusal.stderr
    assert reason in refusal.stderr
    findings = route.run("plan", "--json", code=2).json["findings"]
    (problem,) = (finding for finding in findings if finding["level"] == "problem")
    assert problem["table"] == table
    assert reason in problem["message"]
    assert route.target.tables() == []
    route.run("plan", "--for", "copy")
    route.copy()
    route.assert_equal()


def test_sync_refuses_a_keyless_table_by_name(route, tables):
    route.source.run("CREATE TABLE loose_rows (a INT); INSERT INTO loose_rows VALUES (1), (1)")
    assert_sync_refuses(route, "loose_rows", "key")


@pytest.mark.sources("mariadb", "mysql8")
def test_b08_sync_refuses_a_cascade_that_the_server_does_not_log(route):
    route.source.run(CASCADE)
    assert_sync_refuses(route, "child", "child_follows_parent")


@pytest.mark.sources("mysql9")
def test_b08_a_cascade_that_the_server_logs_is_followed(route):
    route.source.run(CASCADE)
    route.through_log("DELETE FROM parent WHERE id = 1")
    assert route.rows(table="child") == [(8, 2)]


@pytest.mark.sources("mysql9")
def test_a_statement_on_a_cascades_parent_rebuilds_the_child(route):
    route.source.run(CASCADE)
    route.through_log(
        "SET binlog_format = STATEMENT; DELETE FROM parent WHERE id = 1", may_rebuild=True
    )
    assert route.rows(table="child") == [(8, 2)]
    route.assert_equal()


@pytest.mark.sources("mariadb")
def test_statements_add_no_phantom_tables(route, tables):
    route.through_log(
        """SET binlog_format = STATEMENT;
           UPDATE t AS alias JOIN bystander b ON b.id = alias.id SET alias.a = ABS(-5);
           INSERT INTO t (id, a) SELECT id + 10, 1 FROM bystander ON DUPLICATE KEY UPDATE a = 2;
           DELETE gone FROM t gone WHERE gone.id = 2;
           CREATE TEMPORARY TABLE scratch (id INT); INSERT INTO scratch VALUES (1)""",
        may_rebuild=True,
    )
    assert route.states("phase") == {"t": "live", "bystander": "live"}
    route.assert_equal("t", "bystander")


@pytest.mark.sources("mariadb", "mysql8")
def test_truncating_a_temporary_table_of_the_same_name_keeps_the_rows(route, tables):
    session = route.session()
    session.run("SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t (id INT)")
    # In a run of its own, so that no rebuild for another statement mends the damage.
    route.through_log(lambda: session.run("TRUNCATE t"), may_rebuild=True)
    assert route.rows() == [(1, 10), (2, 20), (3, 30)]
