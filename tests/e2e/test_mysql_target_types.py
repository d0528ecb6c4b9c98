"""Every source's values arrive exact in MySQL and MariaDB, or fall under `unfit`."""

import re
from types import SimpleNamespace

import pytest

from tests.e2e import test_column_types as mysql_types
from tests.e2e import test_oracle_types as oracle_types
from tests.e2e.mysql_route import foreign_differences
from tests.e2e.route import by_table
from tests.e2e.test_clickhouse_source import SCALARS, fill_with_types
from tests.e2e.test_sample_databases import sample_database  # noqa: F401

pytestmark = [pytest.mark.into_mysql, pytest.mark.sources("mariadb", "mysql9")]
FAMILIES = (
    mysql_types.integers,
    mysql_types.fractions,
    mysql_types.times,
    mysql_types.strings,
    mysql_types.choices,
    mysql_types.documents_and_shapes,
)


@pytest.mark.parametrize("way", ["load data", "statements", "log"])
def test_mysqls_types_arrive_exact(route, way):
    cases = [(kind, values) for family in FAMILIES for kind, _, values in family()]
    cases += [
        ("TEXT", [r"'\\N'", r"'\t\n\r\0\\''\"\Z'", "'NULL'", "''", "'😀'"]),
        ("BLOB", ["x'00ff5c0a0927'", "''"]),
        ("DATETIME", ["'0000-00-00'", "'2024-02-00'", "'0001-01-01'", "'9999-12-31 23:59:59'"]),
    ]
    route.set_global("local_infile", int(way == "load data"))
    route.source.run("SET sql_mode = ''")
    changes = []
    for start in range(0, len(cases), 12):
        group = cases[start : start + 12]
        columns = ", ".join(f"c{place} {kind} NULL" for place, (kind, _) in enumerate(group))
        route.source.run(f"CREATE TABLE t{start} (id INT PRIMARY KEY, {columns}, last INT)")
        for row in range(1 + max(len(values) for _, values in group)):
            cells = (str(values[row]) if row < len(values) else "NULL" for _, values in group)
            changes.append(f"INSERT INTO t{start} VALUES ({row}, {', '.join(cells)}, 0)")
    (route.through_log if way == "log" else route.through_copy)(";".join(changes))
    route.assert_equal()


def test_keys_of_every_kind_find_their_rows_and_stay_distinct(route):
    keys = {
        "BIGINT UNSIGNED": ["18446744073709551615", "18446744073709551614"],
        "DECIMAL(30,20)": ["1.00000000000000000001", "1.00000000000000000002"],
        "DOUBLE": ["0.1", "1e300"],
        "FLOAT": ["0.1", "3.4e38"],
        "DATETIME(6)": ["'1000-01-01 00:00:00.000001'", "'1000-01-01'"],
        "TIME(1)": ["'-838:59:58.9'", "'00:00:00'"],
        "VARBINARY(9)": ["x'00ff5c'", "x'00ff5c00'"],
        "VARCHAR(700) COLLATE utf8mb4_bin": ["'a'", "'A'", "'á'"],
    }
    changes = []
    for place, (kind, values) in enumerate(keys.items()):
        route.source.run(f"CREATE TABLE t{place} (k {kind}, n INT, v INT, PRIMARY KEY (k, n))")
        rows = [f"({value}, {n}, {row})" for row, value in enumerate(values) for n in (1, 2)]
        route.source.run(f"INSERT INTO t{place} VALUES {', '.join(rows)}")
        changes += [f"DELETE FROM t{place} WHERE v = 0", f"UPDATE t{place} SET v = 9 WHERE n = 1"]
    route.through_log(";".join(changes))
    route.assert_equal()


def test_wide_tables_indexes_and_comments_fit(route):
    short = ", ".join(f"c{place} VARCHAR(30)" for place in range(150))
    route.source.run(
        f"""CREATE TABLE wide (id INT PRIMARY KEY, {short}, a VARCHAR(20000)) CHARSET latin1;
            CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(9) NOT NULL COMMENT 'it''s', body TEXT,
                UNIQUE (a), KEY (body(5), a), KEY (id)) COMMENT 'Orders';
            INSERT INTO wide (id, c149) VALUES (1, 'é')"""
    )
    for _ in range(2):
        route.copy()
    route.assert_equal()
    shown = route.target.rows("SHOW CREATE TABLE t")[0][1]
    assert shown.count("KEY `tailrace_") == 2
    for part in ("(`a`)", "(`body`(100),`a`)", "NOT NULL COMMENT 'it''s'", "COMMENT='Orders"):
        assert part in shown
    assert "t_old" not in route.target.tables()  # it was empty
    assert "wide_old" in route.target.tables()


@pytest.mark.sources("mariadb")
@pytest.mark.parametrize(
    ("source_type", "value", "column", "nearest"),
    [
        ("DECIMAL(9,3)", "1.6", "INT", "2"),
        ("INT", "-5", "MEDIUMINT UNSIGNED", "0"),
        ("DECIMAL(9,3)", "1000.001", "DECIMAL(4,1)", "999.9"),
        ("DOUBLE", "0.1", "FLOAT", "0.1"),
        ("DATETIME(3)", "'2024-01-01 10:00:00.6'", "DATETIME", "2024-01-01 10:00:00"),
        ("DATETIME", "'2024-01-01 10:00:00'", "DATE", "2024-01-01"),
        ("TIME(2)", "'10:00:00.75'", "TIME(1)", "10:00:00.7"),
        ("TEXT", "'éé  '", "VARCHAR(2)", "éé"),
        ("BLOB", "x'61ff'", "TEXT", "a\ufffd"),
        ("INT", "24", "YEAR", "1901"),
        ("TEXT", "'a '", "CHAR(4)", "a"),
        ("BLOB", "'a'", "BINARY(2)", "a\0"),
    ],
)
def test_a_value_that_the_server_would_change_is_unfit(route, source_type, value, column, nearest):
    route.source.run(f"CREATE TABLE t (v {source_type}); INSERT INTO t VALUES ({value})")
    route.target.run(f"CREATE TABLE t (v {column})")
    assert "does not fit" in route.copy(code=1).stderr
    for policy, landed in (("clamp", nearest), ("null", None)):
        assert by_table(route.copy("--unfit", policy, "--json"), "unfit") == {"t": 1}
        assert route.rows("CAST(v AS CHAR)") == [(landed,)]


@pytest.mark.parametrize("local", [0, 1])
def test_a_servers_warning_is_an_error(route, local):
    route.set_global("local_infile", local)
    route.source.run("CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('😀')")
    route.target.run("CREATE TABLE t (v TEXT CHARSET latin1)")
    assert "Incorrect string value" in route.copy(code=1).stderr
    assert route.rows() == []


def fitting(literal):
    """MySQL has no NaN or infinity, six digits for a second and thirty for a fraction."""
    literal = re.sub(r"-?BINARY_\w+|^nan$|^-inf$|^1/3$|^1e-40$|^-0\.$", "1e-30", literal)
    return re.sub(r"(:\d\d\.\d{6})\d+", r"\1", literal).replace("unhex('FFFE')", "'a '")


@pytest.mark.parametrize("way", ["through_copy", "through_log"])
def test_oracles_types_arrive_exact(kind, oracle, way):
    def fill():
        for table, types in oracle_types.FAMILIES.items():
            for row in range(max(map(len, types.values()))):
                cells = (fitting([*values, *["NULL"] * 9][row]) for _, *values in types.values())
                oracle.source.run(f"INSERT INTO {table} VALUES ({row}, NULL, {', '.join(cells)})")
            oracle.source.run(f"UPDATE {table} SET touched = 'y' WHERE id < 2")
            oracle.source.run(f"UPDATE {table} SET id = id + 1")

    oracle_types.create_tables(oracle)
    getattr(oracle, way)(fill)
    for table in oracle_types.FAMILIES:
        intervals = ("c6", "c7") if table == "times" else ()
        assert foreign_differences(oracle.source, oracle.target, table.upper(), intervals) == ""
    assert oracle.rows("id, c6, c7", "times")[:2] == [
        (1, "P12Y3M", "P5DT4H3M2.123456S"),
        (2, "P-3Y-6M", "P0DT0H0M-0.5S"),
    ]


@pytest.fixture
def from_clickhouse(route, shared_clickhouse, stack):
    source = shared_clickhouse.client.using(route.source.database).recreate()
    stack.callback(source.drop)
    route.source_url = source.url()
    return source


def test_clickhouses_scalars_arrive_exact(route, from_clickhouse):
    scalars = {name: list(map(fitting, map(str, three))) for name, three in SCALARS.items()}
    fill_with_types(SimpleNamespace(source=from_clickhouse), "t", scalars)
    route.copy()
    assert foreign_differences(from_clickhouse, route.target, "t") == ""


def test_clickhouses_keys_arrays_and_widest_numbers_arrive(route, from_clickhouse):
    source = from_clickhouse
    source.run(
        """CREATE TABLE t (k String, big UInt256, wide Int128, flag Bool, list Array(Int8),
               id UUID, fine Decimal(76, 40)) ENGINE = MergeTree ORDER BY k"""
    )
    uuid = "61f0c404-5cb3-11e7-907b-a6006ad3dba0"
    source.run(
        f"""INSERT INTO t VALUES ('a', {2**256 - 1}, {-(2**127)}, true, [1, 2], '{uuid}', 0.5),
                                 ('a ', 0, 0, false, [], '{uuid}', 0)"""
    )
    route.options = {"key": ["k"]}
    route.copy()
    first, second = route.rows()
    assert first == ("a", str(2**256 - 1), -(2**127), 1, "[1,2]", uuid, "0.5" + "0" * 39)
    assert second[0] == "a "


@pytest.mark.sources("mariadb")
@pytest.mark.parametrize("sample_database", ["sakila"], indirect=True)
def test_sakila_is_copied_equal_in_every_cell(route, sample_database):  # noqa: F811
    route.source_url = sample_database.url()
    route.copy()
    assert route.differences(source=sample_database) == ""


@pytest.mark.sources("mariadb")
@pytest.mark.parametrize(("column", "good"), [("ENUM", "é"), ("SET", "new,é")])
def test_only_a_label_itself_fits_an_enum_or_a_set(route, column, good):
    route.source.run("CREATE TABLE t (id INT, v TEXT)")
    route.source.insert("t", enumerate([good, "2", "NEW"]))
    route.target.run(f"CREATE TABLE t (id INT, v {column}('new', 'é'))")
    route.copy("--unfit", "null")
    assert route.rows() == [(0, good), (1, None), (2, None)]


@pytest.mark.sources("mariadb")
def test_a_row_over_the_packet_limit_stops_its_table(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, v LONGBLOB)")
    route.catch_up()
    route.source.run("INSERT INTO t VALUES (1, REPEAT('x', @@max_allowed_packet * 0.6))")
    assert "max_allowed_packet" in route.catch_up(code=1).stderr
