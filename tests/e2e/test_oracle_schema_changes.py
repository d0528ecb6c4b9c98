"""TRUNCATE, DDL, and changes that LogMiner cannot show."""

import signal

import pytest

from tests.e2e.route import by_table
from tests.oracle_sim import Operation

REBUILDS = {
    "column_added": """
        ALTER TABLE t ADD (c NUMBER(9) DEFAULT 7 NOT NULL); INSERT INTO t (id) VALUES (4)""",
    "column_dropped": "ALTER TABLE t DROP COLUMN v; INSERT INTO t VALUES (4)",
    "column_renamed": """/* note */ alter
        table "T" rename column v to w; INSERT INTO t VALUES (4, 1)""",
    "column_widened": "ALTER TABLE t MODIFY (id NUMBER(18)); INSERT INTO t VALUES (1e15, 'wide')",
    "swapped_with_a_shadow": """
        CREATE TABLE shadow (id NUMBER(9) PRIMARY KEY, w NUMBER(9));
        ALTER TABLE shadow ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;
        INSERT INTO shadow VALUES (7, 7); ALTER TABLE t RENAME TO retired; RENAME shadow TO t;
        DROP TABLE retired PURGE; INSERT INTO t VALUES (8, 8)""",
    "dropped_and_made_again": """
        DROP TABLE t PURGE; CREATE TABLE t (id NUMBER(4) PRIMARY KEY, z DATE);
        ALTER TABLE t ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS; INSERT INTO t VALUES (9, NULL)""",
}


@pytest.fixture
def route(oracle):
    oracle.create()
    oracle.create("CREATE TABLE bystander (id NUMBER(9) PRIMARY KEY, v VARCHAR2(20))")
    oracle.insert(1, 2, 3)
    return oracle


def test_truncate_empties_the_table_at_its_place_in_the_redo(route):
    route.through_log(
        "INSERT INTO t VALUES (4, 'before'); TRUNCATE TABLE t; INSERT INTO t VALUES (2, 'after')"
    )
    assert route.rows() == [(2, "after")]


@pytest.mark.parametrize("change", REBUILDS)
def test_ddl_rebuilds_that_table_alone(route, change):
    sync = route.follow()
    before = route.states("generation")
    sync.send(signal.SIGSTOP)
    route.source.run(f"UPDATE t SET v = 'older redo'; {REBUILDS[change]}")
    route.insert(1, table="bystander")
    sync.send(signal.SIGCONT)
    route.wait_until_equal(sync)
    route.wait_until_live(sync)
    sync.stop()
    after = route.states("generation")
    assert after["T"] > before["T"]
    assert after["BYSTANDER"] == before["BYSTANDER"]
    landed = [*route.target.column_types("t")][:-2]
    assert landed == [name.lower() for name in route.source.column_types("T")]


def test_ddl_while_the_job_is_stopped_rebuilds_the_table(route):
    route.through_log(
        f"UPDATE t SET v = 'older redo'; {REBUILDS['column_added']}", may_rebuild=True
    )
    route.assert_equal()


def test_ddl_by_another_user_is_traced_to_its_table(route):
    route.catch_up()
    route.admin.run(f"ALTER SESSION SET CURRENT_SCHEMA = {route.schema}; TRUNCATE TABLE t")
    route.admin.run(f"ALTER TABLE {route.schema.lower()}.bystander ADD (c DATE)")
    route.catch_up()
    route.assert_equal()


def test_updates_after_logging_is_turned_off_never_give_wrong_rows(route):
    route.catch_up()
    route.source.run(
        "ALTER TABLE t DROP SUPPLEMENTAL LOG DATA (ALL) COLUMNS; UPDATE t SET v = 'unlogged'"
    )
    route.log_all_columns("T")
    route.catch_up()
    route.assert_equal()


def test_ddl_that_changes_no_row_costs_no_rebuild(route):
    route.through_log(
        """INSERT INTO t VALUES (4, 'before'); CREATE INDEX t_v ON t (v);
           COMMENT ON TABLE t IS 'drop table t'; GRANT SELECT ON t TO PUBLIC;
           ALTER TABLE t MOVE"""
    )
    route.assert_equal()


@pytest.mark.parametrize("purge", ["", "PURGE"])
def test_a_dropped_table_keeps_its_rows_up_to_the_drop(simulated, purge):
    simulated.create()
    simulated.create("CREATE TABLE bystander (id NUMBER(9) PRIMARY KEY)")
    sync = simulated.follow()
    with simulated.database.lock:
        session = simulated.inner_session()
        session.execute("INSERT INTO t VALUES (1, 'last')")
        session.execute(f"DROP TABLE t {purge}")
    simulated.wait_for_phase(sync, "T", "dropped")
    sync.stop()
    assert simulated.rows() == [(1, "last")]
    assert not [name for name in simulated.target.tables() if "bin$" in name.lower()]


@pytest.mark.parametrize("verb", ["DROP", "TRUNCATE"])
def test_a_partition_takes_its_rows_along(oracle, verb):
    oracle.create(
        """CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(20)) PARTITION BY RANGE (id)
           (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN (20))"""
    )
    oracle.insert(1, 11)
    oracle.through_log(
        "ALTER TABLE t ADD PARTITION top VALUES LESS THAN (30); INSERT INTO t VALUES (21, 'new')"
    )
    oracle.through_log(f"ALTER TABLE t {verb} PARTITION low UPDATE INDEXES", may_rebuild=True)
    assert oracle.ids() == [11, 21]


def test_a_table_made_while_sync_runs_joins_the_job(route):
    sync = route.follow()
    route.create("CREATE TABLE newcomer (id NUMBER(9) PRIMARY KEY, v VARCHAR2(20))")
    route.insert(1, 2, table="newcomer")
    route.wait_until_equal(sync)
    route.source.run("UPDATE newcomer SET v = 'followed'")
    route.wait_until_equal(sync)
    assert route.rows(table="newcomer") == [(1, "followed"), (2, "followed")]


def test_an_unsupported_change_sets_its_table_aside(simulated):
    def change():
        simulated.commit_redo(Operation.UNSUPPORTED, "Unsupported", STATUS=2)
        simulated.insert(1, table="bystander")

    simulated.create()
    simulated.create("CREATE TABLE bystander (id NUMBER(9) PRIMARY KEY, v VARCHAR2(20))")
    run = simulated.through_log(change, code=1)
    assert by_table(run, "phase") == {"T": "set_aside", "BYSTANDER": "live"}
    assert "UNSUPPORTED" in by_table(run, "reason")["T"]
    simulated.assert_equal("BYSTANDER")


def test_odd_names_are_only_names(oracle):
    names = ["a'b; DROP TABLE t --", "SELECT", "Mixed `\\ é", "A/B$#%s :B1 ?", "COL 1"]
    for name in names:
        oracle.create(
            f'CREATE TABLE "{name}" ("WHERE" NUMBER(9) PRIMARY KEY, "{name}" VARCHAR2(9), c CLOB);'
            f" INSERT INTO \"{name}\" VALUES (1, 'copied', 'kept')"
        )
    oracle.through_log(
        ";".join(
            f"""INSERT INTO "{name}" VALUES (2, 'mined', NULL);
                UPDATE "{name}" SET "{name}" = 'x'"""
            for name in names
        )
    )
    oracle.assert_equal()
    oracle.through_log(";".join(f'TRUNCATE TABLE "{name}"' for name in names))
    oracle.assert_equal()


def test_a_staging_tables_rows_never_reach_the_table_whose_name_it_takes(simulated):
    simulated.create()
    simulated.create("CREATE TABLE stage (id NUMBER(9) PRIMARY KEY, v VARCHAR2(200))")
    simulated.options = {"tables": [f"{simulated.schema}.T"]}
    simulated.insert(1)
    simulated.catch_up()
    simulated.insert(2, table="stage")
    simulated.source.run("ALTER TABLE t RENAME TO earlier; ALTER TABLE stage RENAME TO t")
    assert "another table has taken its name" in simulated.catch_up().stderr
    assert simulated.ids() == [2]
