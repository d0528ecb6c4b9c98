"""Values that PostgreSQL would refuse, round or cut."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from tests.e2e.route import by_table

pytestmark = [pytest.mark.into_postgres, pytest.mark.sources("mariadb")]

# By table: the source's type, the user's type if there is one, the value, and words that name it.
CASES = {
    "nul": ("TEXT", None, r"'ab\0cd'", "ab"),
    "impossible": ("DATE", None, "'2019-02-31'", "2019-02-31"),
    "lengthy": ("TEXT", "varchar(3)", "'éééé'", "éééé"),
    "large": ("INT", "smallint", "32768", "32768"),
    "wide": ("DECIMAL(9,2)", "numeric(4,2)", "-100", "-100"),
    "fine": ("DECIMAL(9,3)", "numeric(4,2)", "1.231", "1.231"),
    "brief": ("DATETIME(3)", "timestamp(0)", "'2024-01-02 03:04:05.4'", "03:04:05.4"),
    "absent": ("INT", "integer NOT NULL", "NULL", "NULL"),
}


def deliver_cases(route, deliver, tables, **how):
    schema, changes = [], ["SET sql_mode = 'ALLOW_INVALID_DATES'"]
    for table in tables:
        source_type, users_type, value, _ = CASES[table]
        schema.append(f"CREATE TABLE {table} (id INT PRIMARY KEY, misfit {source_type})")
        changes.append(f"INSERT INTO {table} VALUES (4711, {value})")
        if users_type:
            route.target.run(f"CREATE TABLE {table} (id integer PRIMARY KEY, misfit {users_type})")
    schema.append("CREATE TABLE bystander (id INT PRIMARY KEY, v VARCHAR(9))")
    changes.append("INSERT INTO bystander VALUES (1, 'ééé')")
    route.target.run("CREATE TABLE bystander (id smallint PRIMARY KEY, v varchar(3) NOT NULL)")
    run = deliver(";".join(schema), ";".join(changes), **how)
    route.assert_equal("bystander")
    return run


def test_an_unfit_value_sets_its_table_aside_and_is_named(route, deliver):
    run = deliver_cases(route, deliver, CASES, code=1)
    reasons = route.states("reason")
    for table, (*_, shown) in CASES.items():
        assert by_table(run, "phase")[table] == "set_aside"
        for word in ("4711", "misfit", shown):
            assert word in reasons[table]
        assert table not in route.target.tables() or route.rows(table=table) == []


def test_null_takes_the_place_of_unfit_values_where_it_may(route, deliver):
    route.options["unfit"] = "null"
    run = deliver_cases(route, deliver, CASES, code=1)
    assert by_table(run, "phase")["absent"] == "set_aside"
    for table in CASES.keys() - {"absent"}:
        assert (route.rows(table=table), by_table(run, "unfit")[table]) == ([(4711, None)], 1)


def test_clamp_takes_the_nearest_value_that_fits(route, deliver):
    nearest = {
        "lengthy": "ééé",
        "large": 32767,
        "wide": Decimal("-99.99"),
        "fine": Decimal("1.23"),
        "brief": datetime(2024, 1, 2, 3, 4, 5),
    }
    route.options["unfit"] = "clamp"
    run = deliver_cases(route, deliver, nearest)
    assert {table: route.rows("misfit", table)[0][0] for table in nearest} == nearest
    assert by_table(run, "unfit") == dict.fromkeys(nearest, 1) | {"bystander": 0}


@pytest.mark.parametrize("policy", ["null", "clamp"])
def test_no_policy_is_applied_to_a_key(route, policy):
    route.options["unfit"] = policy
    run = route.through_copy(
        r"CREATE TABLE t (k VARCHAR(9) PRIMARY KEY); INSERT INTO t VALUES ('a\0b')", code=1
    )
    assert by_table(run, "phase") == {"t": "set_aside"}


def test_m05_a_zero_date_is_null_and_makes_its_column_nullable(route, deliver):
    deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, d DATE NOT NULL, at DATETIME NOT NULL,"
        " sound DATE NOT NULL)",
        """SET sql_mode = ''; INSERT INTO t VALUES (1, '2024-01-02', '0000-00-00', '2024-01-02'),
           (2, '2019-07-00', '2024-01-02', '2024-01-02')""",
    )
    assert route.rows("id, d, at") == [(1, date(2024, 1, 2), None), (2, None, datetime(2024, 1, 2))]
    assert route.target.required_columns("t") == ["id", "sound"]


def test_s03_raw_bytes_stop_a_table_or_are_counted_or_arrive_as_bytea(clickhouse_to_postgres):
    route = clickhouse_to_postgres
    route.source.run("CREATE TABLE t (id Int32, s String, f FixedString(4)) ORDER BY id")
    route.source.run(
        r"INSERT INTO t VALUES (1, 'a\0b', 'ab'), (2, unhex('FFFE'), unhex('00010203')),"
        " (3, unhex('EDA080'), ''), (4, 'é', '')"
    )
    assert "unfit" in route.copy(code=1).stderr
    assert by_table(route.copy("--json", "--unfit", "clamp"), "unfit") == {"t": 3}
    route.assert_equal(columns=["id", "f"])
    route.options["tables"] = [{"name": "t", "types": {"s": "bytea"}}]
    route.copy()
    route.assert_equal()


def test_nanoseconds_are_dropped_only_on_request(oracle):
    oracle.create(
        """CREATE TABLE t (id NUMBER(9) PRIMARY KEY, seen TIMESTAMP(9));
           INSERT INTO t VALUES (4711, TIMESTAMP '2026-03-29 01:30:00.123456001')"""
    )
    stopped = oracle.copy(code=1)
    assert "4711" in stopped.stderr
    assert "00.123456001" in stopped.stderr
    oracle.copy("--unfit", "clamp")
    assert oracle.rows() == [(4711, datetime(2026, 3, 29, 1, 30, 0, 123456))]


def test_json_and_arrays_with_what_postgresql_cannot_hold_are_unfit(clickhouse_to_postgres):
    route = clickhouse_to_postgres
    cases = {
        "listed": ("Array(String)", r"['a\0']"),
        "mapped": ("Map(String, String)", r"map('k', 'a\0')"),
        "raw": ("Tuple(s String)", "tuple(unhex('FF'))"),
        "brief": ("Array(DateTime64(9))", "['2024-01-01 00:00:00.000000001']"),
    }
    for table, (kind, value) in cases.items():
        route.source.run(f"CREATE TABLE {table} (id Int32, misfit {kind}) ORDER BY id")
        route.source.run(f"INSERT INTO {table} SELECT 1, {value}")
    reasons = by_table(route.copy("--json", code=1), "reason")
    assert all("misfit" in reasons[table] for table in cases), reasons
    assert by_table(route.copy("--json", "--unfit", "clamp"), "unfit") == dict.fromkeys(cases, 1)


@pytest.mark.parametrize(
    ("source_type", "value", "column"),
    [
        ("Array(String)", "['too long']", "varchar(5)[]"),
        ("String", "'too long'", "outer_code"),
        ("Array(Decimal(9, 3))", "[1.234]", "numeric(9, 2)[]"),
        ("Array(DateTime64(3))", "['2024-01-01 00:00:00.5']", "timestamptz(0)[]"),
    ],
)
def test_no_array_or_domain_cuts_a_value_silently(
    clickhouse_to_postgres, source_type, value, column
):
    route = clickhouse_to_postgres
    route.source.run(f"CREATE TABLE t (v {source_type}) ENGINE = Memory")
    route.source.run(f"INSERT INTO t VALUES ({value})")
    route.target.run(
        f"""CREATE DOMAIN code AS varchar(5); CREATE DOMAIN outer_code AS code;
            CREATE TABLE t (v {column})"""
    )
    route.copy(code=1 if "long" in value else 2)
    assert route.target.rows("SELECT FROM t") == []
