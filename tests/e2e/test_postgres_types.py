"""Every source's types at their extremes, exact and in their natural PostgreSQL types."""

import re
from decimal import Decimal

import pytest

from tests.e2e import test_clickhouse_source as clickhouse_types
from tests.e2e import test_column_types as mysql_types
from tests.e2e import test_oracle_types as oracle_types
from tests.e2e.test_sample_databases import sample_database  # noqa: F401
from tests.harness.postgres_compare import differences

pytestmark = [pytest.mark.into_postgres, pytest.mark.sources("mariadb")]

# By a pattern for the start of a ClickHouse type. The first that matches holds.
NATURAL_TYPES = {
    r"U?Int8|Int16": "smallint",
    r"UInt16|Int32": "integer",
    r"UInt32|Int64": "bigint",
    r"UInt64": "numeric(20,0)",
    r"U?Int128": "numeric(39,0)",
    r"U?Int256": "numeric(78,0)",
    r"Decimal\((\d+), (\d+)": r"numeric(\1,\2)",
    r"Float32": "real",
    r"Float64": "double precision",
    r"Bool": "boolean",
    r"DateTime64\(9": "timestamptz(6)",
    r"DateTime64\((\d)": r"timestamptz(\1)",
    r"DateTime": "timestamptz(0)",
    r"Date": "date",
    r"UUID": "uuid",
    r"IPv": "inet",
    r"FixedString": "bytea",
    r"String|Enum|LowCardinality\(String": "text",
}
# Where the ClickHouse type does not tell, by a pattern for the start of the source's.
MYSQL_TYPES = {
    r"DATETIME\((\d)": r"timestamp(\1)",
    r"TIME\(": "interval",
    r"\w*(BINARY|BLOB|POINT|LINESTRING|POLYGON|GEOMETRY)": "bytea",
}
ORACLE_TYPES = {
    r"(NUMBER|FLOAT)$": "numeric",
    r"DATE": "timestamp(0)",
    r"TIMESTAMP\(9": "timestamp(6)",
    r"TIMESTAMP\((\d)\)$": r"timestamp(\1)",
    r"INTERVAL": "interval",
    r"RAW|BLOB": "bytea",
}


def look_up(name, types):
    matches = ((re.match(pattern, name), template) for pattern, template in types.items())
    return next((match.expand(template) for match, template in matches if match), None)


def natural_type(in_clickhouse, source_type="", exceptions=None):
    return look_up(source_type, exceptions or {}) or look_up(in_clickhouse, NATURAL_TYPES)


def mysql_cases():
    """PostgreSQL's text has no NUL, and its dates reach further than ClickHouse's."""
    for family in (
        mysql_types.integers,
        mysql_types.fractions,
        mysql_types.times,
        mysql_types.strings,
        mysql_types.choices,
        mysql_types.documents_and_shapes,
        mysql_types.mariadb_types,
    ):
        for kind, in_clickhouse, values in family():
            literals = [str(value).replace(r"\0", r"\r") for value in values]
            yield kind, natural_type(in_clickhouse, kind, MYSQL_TYPES), literals
    yield "DATE", "date", ["'0001-01-01'", "'1582-10-10'", "'1999-12-31'", "'9999-12-31'"]
    yield "TEXT", "text", [r"'\\N'", r"'\n\\.\n'", "'NULL'", r"'\\x00'", "'\"{a,b}\"'", "'$1 %s'"]


def test_mariadbs_types_arrive_exact(route, deliver):
    """Each value is inserted, and some are updated. Narrow types share a table."""
    cases = list(mysql_cases())
    tables = {f"t{start}": cases[start : start + 12] for start in range(0, len(cases), 12)}
    schema, changes = [], []
    for table, group in tables.items():
        columns = ", ".join(f"c{place} {kind} NULL" for place, (kind, *_) in enumerate(group))
        schema.append(f"CREATE TABLE {table} (id INT PRIMARY KEY, {columns}, last INT NOT NULL)")
        rows = []
        for row in range(1 + max(len(values) for *_, values in group)):
            cells = (values[row] if row < len(values) else "NULL" for *_, values in group)
            rows.append(f"({row}, {', '.join(cells)}, {row})")
        changes.append(f"INSERT INTO {table} VALUES {', '.join(rows)}")
        changes.append(f"UPDATE {table} SET last = -1 WHERE id % 2 = 1")
    deliver(";".join(schema), ";".join(changes))
    route.assert_equal()
    for table, group in tables.items():
        _, *landed, _ = route.target.column_types(table).values()
        kinds = [kind for kind, *_ in group]
        assert list(zip(kinds, landed, strict=True)) == [case[:2] for case in group]
        assert route.target.required_columns(table) == ["id", "last"]
        assert route.target.primary_key(table) == ["id"]


@pytest.mark.sources("mysql9")
def test_mysqls_json_arrives_as_jsonb_also_in_parts(route):
    documents = ["null", "[]", '""', r'{"b": [18446744073709551615, 2.5], "é\t": "\"\\\n😀"}', None]
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, j JSON)")
    route.source.insert("t", enumerate(documents))
    route.through_log(
        """INSERT INTO t SELECT id + 10, j FROM t; SET binlog_row_value_options = PARTIAL_JSON;
           UPDATE t SET j = JSON_REPLACE(j, '$.b[1]', 7) WHERE id = 3"""
    )
    route.assert_equal()
    assert route.target.column_types("t") == {"id": "integer", "j": "jsonb"}


def test_keys_of_every_kind_find_their_rows(route):
    keys = {
        "BIGINT UNSIGNED": "18446744073709551615",
        "DECIMAL(30,10)": "-1.5",
        "DOUBLE": "0.1",
        "DATETIME(6)": "'1000-01-01 00:00:00.000001'",
        "TIMESTAMP(3)": "'2024-03-31 02:30:00.5'",
        "TIME(1)": "'-838:59:58.9'",
        "VARBINARY(9)": "x'00ff5c'",
        "VARCHAR(9)": r"'\t\\''é'",
        "ENUM('x', 'y')": "'y'",
        "UUID": "'123e4567-e89b-12d3-a456-426614174000'",
    }
    names = [f"k{place}" for place in range(len(keys))]
    columns = ", ".join(map("{} {}".format, names, keys))
    key = ", ".join(keys.values())
    route.source.run(
        f"""CREATE TABLE t ({columns}, id INT, v INT, PRIMARY KEY (id, {", ".join(names)}));
            INSERT INTO t VALUES ({key}, 1, 0), ({key}, 2, 0), ({key}, 3, 0)"""
    )
    route.through_log(
        "UPDATE t SET v = 1; DELETE FROM t WHERE id = 2; UPDATE t SET k1 = 7 WHERE id = 3"
    )
    route.assert_equal()
    assert route.target.primary_key("t") == ["id", *names]


def test_names_that_need_quoting_arrive(route, deliver):
    table = '`Order "items"; ``é\'\\?.$1`'
    deliver(
        f"""CREATE TABLE {table} (`select` INT PRIMARY KEY, `a"b` INT, `c\\'d` INT,
                                  `山 {{table}} $$ %s` TEXT, MixedCase INT);
            CREATE TABLE {"n" * 62}a (id INT PRIMARY KEY);
            CREATE TABLE {"n" * 62}b (id INT PRIMARY KEY)""",
        f"""INSERT INTO {table} VALUES (1, 2, 3, 'four', 5), (6, 7, 8, 'nine', 10);
            UPDATE {table} SET `select` = 0, `a"b` = 0 WHERE `select` = 6;
            INSERT INTO {"n" * 62}a VALUES (1); INSERT INTO {"n" * 62}b VALUES (2)""",
    )
    route.assert_equal()
    assert set(route.target.tables()) == {"_tailrace_state", *route.source.tables()}


def test_names_that_postgresql_would_cut_to_the_same_are_never_merged(route):
    """It keeps 63 bytes of a name."""
    stem = "é" * 32
    route.source.run(
        f"""CREATE TABLE {stem}a (id INT PRIMARY KEY); INSERT INTO {stem}a VALUES (1);
            CREATE TABLE {stem}b (id INT PRIMARY KEY); INSERT INTO {stem}b VALUES (2)"""
    )
    assert stem in route.copy(code=2).stderr
    assert route.target.tables() == []


@pytest.mark.parametrize("sample_database", ["sakila"], indirect=True)
def test_sakila_is_copied_equal_in_every_cell(route, sample_database):  # noqa: F811
    route.source_url = sample_database.url()
    route.copy()
    for table in sample_database.tables():
        assert differences(sample_database, route.target, table) == ""


def test_the_comparison_notices_each_changed_cell(route):
    changes = {
        "DECIMAL(30,20)": ("1", "{} + 1e-20"),
        "DOUBLE": ("0.3", "0.1::float8 + 0.2::float8"),
        "DATETIME(6)": ("'2024-01-01'", "{} + '1 microsecond'"),
        "TIME(6)": ("'-24:00:00'", "{} + '1 microsecond'"),
        "TEXT": ("'a'", "'a '"),
        "BLOB": ("''", "NULL"),
    }
    columns = ", ".join(f"c{place} {kind}" for place, kind in enumerate(changes))
    values = ", ".join(value for value, _ in changes.values())
    route.through_copy(f"CREATE TABLE t (id INT, {columns}); INSERT INTO t VALUES (1, {values})")
    route.assert_equal()
    for place, (_, change) in enumerate(changes.values()):
        route.target.run(f"UPDATE t SET c{place} = {change.format(f'c{place}')}")
        assert f"c{place}: source" in route.differences()


@pytest.mark.parametrize("way", ["through_copy", "through_log"])
def test_oracles_types_arrive_exact(oracle, way):
    def fill():
        for table, types in oracle_types.FAMILIES.items():
            for row in range(max(map(len, types.values()))):
                cells = ", ".join([*values, *["NULL"] * 9][row] for _, *values in types.values())
                fitting = cells.replace("CHR(0)", "CHR(9)").replace(".000000001", ".000001")
                oracle.source.run(f"INSERT INTO {table} VALUES ({row}, NULL, {fitting})")
            oracle.source.run(f"UPDATE {table} SET touched = 'y' WHERE id < 2")
            oracle.source.run(f"UPDATE {table} SET id = id + 1")
        oracle.source.run(
            "INSERT INTO unbounded VALUES (1e125); INSERT INTO unbounded VALUES (-1e-130)"
        )

    oracle_types.create_tables(oracle)
    oracle.create("CREATE TABLE unbounded (n NUMBER PRIMARY KEY)")
    getattr(oracle, way)(fill)
    oracle.assert_equal()
    for table, types in oracle_types.FAMILIES.items():
        landed = list(oracle.target.column_types(table).values())[2:]
        wanted = {kind: natural_type(case[0], kind, ORACLE_TYPES) for kind, case in types.items()}
        assert dict(zip(types, landed, strict=True)) == wanted


def test_s01_clickhouses_scalars_and_their_arrays_arrive_exact(clickhouse_to_postgres):
    route = clickhouse_to_postgres
    scalars = clickhouse_types.SCALARS | {
        "String": ["''", r"'a\t\n\\\'\"é😀{,}'", "'NULL'"],
        "DateTime64(9)": ["'1969-12-31 23:59:59.999999'", "'2262-04-11 23:47:16.854775'", "0"],
    }
    arrays = {
        f"Array({kind})": [f"[CAST({value} AS {kind})]" for value in values]
        for kind, values in scalars.items()
    }
    clickhouse_types.fill_with_types(route, "scalars", scalars)
    clickhouse_types.fill_with_types(route, "arrays", arrays)
    route.copy()
    route.assert_equal("scalars")
    wanted = [natural_type(kind) for kind in scalars]
    assert list(route.target.column_types("scalars").values())[1:] == wanted
    assert list(route.target.column_types("arrays").values())[1:] == [f"{k}[]" for k in wanted]
    columns = [f"c{place}" for place in range(len(scalars))]
    assert route.rows(", ".join(f"{c}::text" for c in columns), "arrays") == route.rows(
        ", ".join(f"ARRAY[{c}]::text" for c in columns), "scalars"
    )
    assert route.target.primary_key("scalars") == []


def test_s02_clickhouses_nested_values_arrive_as_arrays_and_jsonb(clickhouse_to_postgres):
    route = clickhouse_to_postgres
    route.source.run(
        """CREATE TABLE t (id Int32, n Nested(k String, v Int32),
               l LowCardinality(Nullable(String)), m Map(String, Array(UInt64)),
               pair Tuple(a Int8, b Nullable(String)), gaps Array(Nullable(Decimal(9, 2))),
               deep Array(Array(Int8))) ENGINE = MergeTree ORDER BY id"""
    )
    route.source.run(
        r"""INSERT INTO t VALUES
            (1, ['a', 'NULL', ''], [2, 3, 4], NULL, {'x"\n': [18446744073709551615]}, (1, NULL),
             [NULL, -0.5], [[1], [], [2, 3]]),
            (2, [], [], '', {}, (2, '\\é'), [], [])"""
    )
    route.copy()
    assert route.target.column_types("t") == {
        "id": "integer",
        "n.k": "text[]",
        "n.v": "integer[]",
        "l": "text",
        "m": "jsonb",
        "pair": "jsonb",
        "gaps": "numeric(9,2)[]",
        "deep": "jsonb",
    }
    route.assert_equal()
    assert route.rows('id, "n.k", l, m, gaps') == [
        (1, ["a", "NULL", ""], None, {'x"\n': [2**64 - 1]}, [None, Decimal("-0.5")]),
        (2, [], "", {}, []),
    ]
