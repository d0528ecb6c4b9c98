"""Copying from Oracle: ranges, lost snapshots, interruptions, and the HR sample schema."""

import time

import pytest

from tests.e2e.route import by_table
from tests.harness.paths import ROOT
from tests.oracle_sim.samples import script_statements

ROWS = 3000
IN_RANGES = ("--chunk-rows", 300, "--threads", 2)
READING = r'SELECT "ID", "V" FROM'
FIRST_RANGE = f"{READING}(?!.*ROWID >=)"
HR = ROOT.parent / "shared/data/oracle/sample-schemas/hr"
TABLES = {
    "heap": "CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(200))",
    "index_organized": "CREATE TABLE t (id NUMBER(9), v VARCHAR2(200), PRIMARY KEY (v, id))"
    " ORGANIZATION INDEX",
    "partitioned": "CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(200)) PARTITION BY RANGE"
    " (id) (PARTITION a VALUES LESS THAN (1000), PARTITION b VALUES LESS THAN (MAXVALUE))",
    "keyless": "CREATE TABLE t (id NUMBER(9), v VARCHAR2(200))",
}


def fill(route, shape="heap"):
    route.create(TABLES[shape])
    route.source.insert("t", [(key, f"{key % 7}".ljust(200, "x")) for key in range(ROWS)])


def count_readings(route, pattern=""):
    return route.on_next(f"{READING}.*{pattern}", lambda: None, times=ROWS)


@pytest.mark.parametrize("shape", TABLES)
def test_a_table_is_copied_in_ranges_with_each_row_once(oracle, shape):
    fill(oracle, shape)
    assert by_table(oracle.copy("--json", *IN_RANGES), "rows_copied") == {"T": ROWS}
    oracle.assert_equal()


@pytest.mark.parametrize(("shape", "bound"), [("heap", "ROWID >="), ("index_organized", '"V" >')])
def test_ranges_are_by_rowid_or_by_key_and_as_of_an_scn(simulated, shape, bound):
    fill(simulated, shape)
    ranges = count_readings(simulated, f"AS OF SCN.*{bound}")
    simulated.catch_up(*IN_RANGES)
    simulated.assert_equal()
    assert ranges.fired >= 3


def test_a_keyless_table_keeps_its_duplicates_and_is_one_snapshot(simulated):
    def change():
        session = simulated.inner_session()
        session.execute("UPDATE t SET v = 'changed during the copy'")
        session.commit()

    fill(simulated, "keyless")
    simulated.source.run("INSERT INTO t SELECT * FROM t WHERE id < 5")
    changed = simulated.on_next(READING, change, after_rows=10)
    simulated.copy(*IN_RANGES)
    assert changed.fired == 1
    assert simulated.target.rows("SELECT count(), countIf(v LIKE 'ch%') FROM t") == [(ROWS + 5, 0)]


@pytest.mark.parametrize(
    ("verb", "shape"),
    [("copy", "heap"), ("copy", "keyless"), ("catch_up", "heap"), ("catch_up", "index_organized")],
)
def test_ora_01555_in_mid_range_costs_a_retry_and_no_row(simulated, verb, shape):
    fill(simulated, shape)
    expiry = simulated.on_next(READING, simulated.database.expire_undo, after_rows=100, times=2)
    getattr(simulated, verb)(*IN_RANGES)
    assert expiry.fired == 2
    simulated.assert_equal()


def test_a_copy_just_after_ddl_gets_past_ora_01466(simulated):
    fill(simulated)
    simulated.database.ddl_blur_seconds = 2
    simulated.source.run("ALTER TABLE t ADD (c NUMBER(9) DEFAULT 1)")
    simulated.copy(*IN_RANGES)
    simulated.assert_equal()


@pytest.mark.parametrize(
    "verb", [("copy",), ("sync", "--until-caught-up")], ids=lambda verb: verb[0]
)
def test_a_killed_copy_goes_on_at_its_unfinished_ranges(simulated, verb):
    fill(simulated)
    # An insert takes further ranges for two seconds, so the first range must outlast that.
    simulated.on_next(FIRST_RANGE, lambda: time.sleep(2.1))
    _, released = simulated.hang_next(f"{READING}.*ROWID >=")
    with simulated.start(*verb, *IN_RANGES) as first:
        simulated.wait(first, "saved ranges", lambda: simulated.states("rows_copied").get("T"))
    released.set()
    starts = simulated.on_next(FIRST_RANGE, lambda: None)
    if verb[0] == "sync":
        simulated.source.run("UPDATE t SET v = 'meanwhile' WHERE MOD(id, 100) = 0")
    simulated.run(*verb, *IN_RANGES)
    simulated.assert_equal()
    assert starts.fired == 0


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM t WHERE MOD(id, 3) = 0; INSERT INTO t SELECT -id, v FROM t",
        "ALTER TABLE t MOVE",
        "ALTER TABLE t ADD (c NUMBER(9) DEFAULT 5)",
        "TRUNCATE TABLE t; INSERT INTO t VALUES (1, 'after')",
    ],
    ids=["rows", "move", "column", "truncate"],
)
def test_a_change_in_the_middle_of_a_syncs_copy_arrives(simulated, change):
    fill(simulated)
    hung, released = simulated.hang_next(READING, spare=3)
    sync = simulated.start("sync", *IN_RANGES)
    simulated.wait(sync, "the copy to be under way", hung.is_set)
    simulated.source.run(change)
    released.set()
    simulated.wait_until_live(sync)
    simulated.wait_until_equal(sync)


def test_a_login_that_may_only_select_can_copy(oracle):
    fill(oracle)
    login = oracle.use_new_login("CREATE SESSION")
    oracle.source.run(f"GRANT SELECT ON t TO {login.user}")
    oracle.copy(*IN_RANGES)
    oracle.assert_equal()


@pytest.fixture
def sample_database(oracle):
    """Creates the HR schema's tables, and returns a function that fills them."""

    def fill_tables():
        for statement in script_statements((HR / "hr_populate.sql").read_text()):
            if not statement.startswith("ALTER TABLE"):
                oracle.source.run(statement)

    if not HR.is_dir():
        pytest.skip(f"the HR schema is not in {HR}")
    for statement in script_statements((HR / "hr_create.sql").read_text()):
        oracle.source.run(statement)
    # The script does this among its inserts, where it would cost a rebuild.
    oracle.source.run("ALTER TABLE departments DISABLE CONSTRAINT dept_mgr_fk")
    oracle.log_all_columns(*oracle.source.tables())
    return fill_tables


@pytest.mark.parametrize("way", ["through_copy", "through_log"])
def test_the_hr_schema_arrives_equal_in_every_cell(oracle, sample_database, way):
    run = getattr(oracle, way)(sample_database)
    oracle.assert_equal()
    assert len(run.json["tables"]) == 7
    assert oracle.rows("count()", "employees") == [(107,)]


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""], ids=["keyed", "keyless"])
@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("NUMBER", "{} * 600.5"),
        ("DATE", "DATE '2024-01-01' + {}"),
        ("TIMESTAMP(0)", "DATE '2024-01-01' + {}"),
        ("TIMESTAMP WITH TIME ZONE", "TIMESTAMP '2024-01-0{} 00:00:00.5 +05:30'"),
    ],
    ids=["number", "date", "timestamp", "zoned"],
)
def test_a_cursor_takes_only_what_is_new(oracle, column, value, key):
    oracle.source.run(f"CREATE TABLE t (id NUMBER(9) {key}, c {column})")
    for number in range(1, 7):
        oracle.source.run(f"INSERT INTO t VALUES ({number}, {value.format(number)})")
    oracle.copy("--cursor", "c", "--limit", 4)
    assert oracle.target.value("SELECT count() FROM t") == 4
    again = oracle.copy("--cursor", "c", "--json").json
    assert again["tables"][0]["rows_copied"] == (4 if column == "NUMBER" else 3)
    final = "FINAL" if key else ""
    assert oracle.target.column(f"SELECT id FROM t {final} ORDER BY id") == [1, 2, 3, 4, 5, 6]


def test_a_query_is_copied_with_the_types_of_its_result(oracle):
    oracle.source.run(
        "CREATE TABLE t (id NUMBER(9), price NUMBER(6,2), note CLOB, at TIMESTAMP(3));"
        " INSERT INTO t VALUES (1, 2.5, 'tab\there', TIMESTAMP '2024-01-02 03:04:05.678')"
    )
    query = f'SELECT id, price / 8 AS "Share", note, at FROM {oracle.schema}.t'
    oracle.options = {"tables": [{"name": "report", "query": query}]}
    oracle.copy()
    assert oracle.target.rows("SELECT id, toString(Share), note, toString(at) FROM report") == [
        (1, "0.3125", "tab\there", "2024-01-02 03:04:05.678")
    ]
