"""ClickHouse as a source, into another database of the same server."""

import itertools
import json

import pytest

from tests.e2e.route import Route, by_table
from tests.harness.clickhouse import quote_name

both_protocols = pytest.mark.parametrize("scheme", ["clickhouse", "http"])
_numbers = itertools.count(1)

LENIENT = {"allow_suspicious_low_cardinality_types": 1}


class ClickHouseRoute(Route):
    def __init__(self, server, folder, stack):
        name = f"from_clickhouse_{next(_numbers)}"
        self.source = server.client.using(name).recreate()
        self.target = server.client.using(f"{name}_copy").recreate()
        self.source_url, self.target_url = self.source.url(), self.target.url()
        self.options, self.runs = {}, []
        self.folder, self._stack = folder, stack
        stack.callback(self.source.drop)
        stack.callback(self.target.drop)
        stack.callback(lambda: [run.check_sound() for run in self.runs])

    def fill(self, columns, engine, rows, table="t", **settings):
        name = quote_name(table)
        self.source.run(f"CREATE TABLE {name} ({columns}) ENGINE = {engine}", **LENIENT, **settings)
        self.source.run(f"INSERT INTO {name} {rows}", optimize_on_insert=0)

    def assert_same_bytes(self, table="t", order="id"):
        sql = f"SELECT * FROM {quote_name(table)} ORDER BY {order} FORMAT RowBinary"
        assert self.target.run(sql) == self.source.run(sql)
        assert self.target.column_types(table) == self.source.column_types(table)

    def assert_same_ids(self, table="t", final=""):
        sql = f"SELECT count(), sum(cityHash64(id)) FROM {table}"
        assert self.target.rows(sql) == self.source.rows(f"{sql} {final}"), table


@pytest.fixture
def route(shared_clickhouse, stack, tmp_path):
    return ClickHouseRoute(shared_clickhouse, tmp_path, stack)


def reads(run, table="t"):
    """The statements that read rows, from the log of a run with `debug`."""
    lines = run.stderr.splitlines()
    return [line for line in lines if "SELECT `id`" in line and f".`{table}`" in line]


def integers():
    for bits in (8, 16, 32, 64, 128, 256):
        yield f"Int{bits}", [f"'{-(2 ** (bits - 1))}'", f"'{2 ** (bits - 1) - 1}'", "0"]
        yield f"UInt{bits}", ["0", f"'{2**bits - 1}'", f"'{2 ** (bits - 1)}'"]


def decimals():
    for precision, scale in ((9, 2), (18, 18), (38, 0), (76, 38)):
        most = f"{'9' * (precision - scale) or 0}.{'9' * scale}".rstrip(".")
        yield f"Decimal({precision}, {scale})", [f"'-{most}'", f"'{most}'", "0"]


# Three values of each type.
SCALARS = {
    **dict(integers()),
    **dict(decimals()),
    "Float32": ["-3.4028235e38", "1e-45", "nan"],
    "Float64": ["-0.", "1.7976931348623157e308", "-inf"],
    "Bool": ["true", "false", "true"],
    "String": ["''", r"'a\0\t\n\\\'\"é😀null'", "unhex('FFFE')"],
    "FixedString(4)": ["''", "'ab'", "unhex('00FF0203')"],
    "Date": ["'1970-01-01'", "'2149-06-06'", "'2024-02-29'"],
    "Date32": ["'1900-01-01'", "'2299-12-31'", "'1969-12-31'"],
    "DateTime": ["0", "4294967295", "1"],
    "DateTime('Europe/Berlin')": ["1729989000", "1729992600", "0"],
    "DateTime64(3, 'Asia/Tokyo')": ["'1900-01-02 00:00:00.001'", "'2299-12-31 23:59:59.999'", "0"],
    "DateTime64(9)": ["'1969-12-31 23:59:59.999999999'", "'2262-04-11 23:47:16.854775807'", "0"],
    "UUID": [
        f"'{digits}-1111-2222-3344-556677889900'" for digits in ("0" * 8, "f" * 8, "01abcdef")
    ],
    r"Enum8('' = -128, 'it\'s, (x)' = 127, 'é' = 1)": ["-128", "127", "1"],
    "Enum16('low' = -32768, 'high' = 32767)": ["'low'", "'high'", "'low'"],
    "IPv4": ["'0.0.0.0'", "'255.255.255.255'", "'10.1.2.3'"],
    "IPv6": ["'::'", "'::ffff:10.1.2.3'", "'ffff:1:2:3:4:5:6:ffff'"],
    "LowCardinality(String)": ["''", "'a'", "'a'"],
}

COMPOSITES = {
    "LowCardinality(Nullable(String))": ["NULL", "''", "'a'"],
    "LowCardinality(Int16)": ["-1", "0", "1"],
    "SimpleAggregateFunction(max, Nullable(UInt8))": ["NULL", "0", "255"],
    "SimpleAggregateFunction(groupArrayArray, Array(Int8))": ["[]", "[1]", "[2, 3]"],
    "Array(Array(Nullable(Int8)))": ["[]", "[[]]", "[[1, NULL], [], [2]]"],
    "Array(LowCardinality(Nullable(String)))": ["[NULL]", "['null', '']", "[]"],
    "Map(LowCardinality(String), Array(UInt64))": [
        "map()",
        "map('a', [1], 'a', [])",
        "map('', [])",
    ],
    "Map(Array(String), Map(Int8, Bool))": [
        "map()",
        "map(['\"'], map(-1, true))",
        "map([], map())",
    ],
    "Tuple(Int8, Nullable(String))": ["(1, NULL)", "(2, '')", "(3, 'x')"],
    'Tuple(`a "b"` Date, c Tuple(d LowCardinality(String)))': ["(1, tuple('x'))"] * 3,
    "Array(Tuple(k String, v Float64))": ["[]", "[('a', 0.1)]", "[('', 5e-324), ('b', inf)]"],
    "Nested(k String, v Int32)": ["[]", "[('a', 1)]", "[('b', 2), ('c', 3)]"],
}


def fill_with_types(route, table, types):
    columns = ", ".join(f"c{index} {name}" for index, name in enumerate(types))
    selects = (
        f"SELECT {row}, "
        + ", ".join(f"CAST({three[row]} AS {name})" for name, three in types.items())
        for row in range(3)
    )
    route.source.run(
        f"CREATE TABLE {table} (id Int8, {columns}) ENGINE = MergeTree ORDER BY id",
        flatten_nested=0,
        **LENIENT,
    )
    for select in selects:
        route.source.run(f"INSERT INTO {table} {select}", **LENIENT)


@pytest.mark.parametrize(
    ("scheme", "compress"),
    [("clickhouse", "none"), ("clickhouse", "lz4"), ("http", "none"), ("http", "lz4")],
)
def test_every_type_keeps_its_extreme_values_and_its_name(route, scheme, compress):
    typed = {name: [f"CAST({v} AS {name})" for v in three] for name, three in SCALARS.items()}
    plain = {name: three for name, three in typed.items() if "LowCardinality" not in name}
    tables = {
        "scalars": SCALARS,
        "composites": COMPOSITES,
        "nullables": {f"Nullable({name})": ["NULL", *three[1:]] for name, three in plain.items()},
        "arrays": {
            f"Array(Nullable({name}))": ["[]", f"[{', '.join(three)}]", f"[NULL, {three[1]}]"]
            for name, three in plain.items()
        },
    }
    for table, types in tables.items():
        fill_with_types(route, table, types)
    route.source_url = route.source.url(scheme, compress=compress)
    route.target_url = route.target.url(scheme)
    route.copy()
    route.copy("--table", "composites")  # into a table modelled on the first
    for table in tables:
        route.assert_same_bytes(table)


def test_other_types_arrive_as_their_text(route):
    route.fill(
        "id Int8, p Point, v Variant(Int8, String), j JSON, a Array(Dynamic), e Enum8('\\0' = 1)",
        "MergeTree ORDER BY id",
        "VALUES (1, (1.5, 2), NULL, '{\"a\": \"b\"}', [], 1), (2, (0, 0), 'x', '{}', ['y'], 1)",
    )
    assert "p, v, j, a, e: the values arrive as their text" in route.run("plan").stdout
    route.copy()
    assert route.target.rows("SELECT * FROM t ORDER BY id") == [
        (1, "(1.5,2)", None, '{"a":"b"}', "[]", "\0"),
        (2, "(0,0)", "x", "{}", "['y']", "\0"),
    ]


def test_s01_wide_integers_are_exact_or_stop_the_table(route):
    route.fill(
        "a UInt16, b UInt64, c UInt256",
        "MergeTree ORDER BY a",
        "VALUES (65535, 18446744073709551615, bitNot(toUInt256(0)))",
    )
    route.options = {"types": {"a": "Int32", "b": "Decimal(20, 0)", "c": "Int256"}}
    assert f"{2**256 - 1} of column c does not fit" in route.copy(code=1).stderr
    route.options["types"]["c"] = "String"
    route.copy()
    assert route.target.rows("SELECT * FROM t") == [(65535, str(2**64 - 1), str(2**256 - 1))]


def test_s02_nested_columns_keep_their_dots_and_composites_are_json_as_text(route):
    route.fill(
        "id Int32, n Nested(k String, v Int32), l LowCardinality(Nullable(String)),"
        " m Map(String, Array(Int8))",
        "MergeTree ORDER BY id",
        "VALUES (1, ['a'], [2], NULL, {'x': [1]}), (2, [], [], '', {})",
    )
    route.copy()
    route.assert_same_bytes()
    route.options = {"types": {"n.k": "String", "m": "String"}}
    route.copy()
    texts = route.target.rows("SELECT `n.k`, m FROM t ORDER BY id")
    assert [[json.loads(text) for text in row] for row in texts] == [[["a"], {"x": [1]}], [[], {}]]


def test_s03_strings_keep_any_bytes(route):
    route.fill(
        "id Int32, s String, f FixedString(4)",
        "MergeTree ORDER BY id",
        r"VALUES (1, 'a\0b', 'ab'), (2, unhex('FFFE'), unhex('00010203'))",
    )
    route.copy()
    assert route.target.rows("SELECT hex(s), hex(f) FROM t ORDER BY id") == [
        ("610062", "61620000"),
        ("FFFE", "00010203"),
    ]


@both_protocols
@pytest.mark.parametrize("compress", ["none", "lz4"])
def test_s04_an_error_in_mid_result_fails_the_table(route, scheme, compress):
    route.source.run(
        "CREATE VIEW t AS SELECT number AS id, throwIf(number = 800000) AS v FROM numbers(900000)"
    )
    relay = route.relay(
        route.source.native_port if scheme == "clickhouse" else route.source.http_port
    )
    route.source_url = route.source.url(scheme, port=relay.port, compress=compress)
    assert "(code 395)" in route.copy("--table", "t", code=1).stderr
    assert relay.reply_bytes > 1_000_000
    assert "t" not in route.target.tables()


@both_protocols
def test_tls_with_a_private_authority(route, certificates, scheme):
    route.fill("id UInt64", "MergeTree ORDER BY id", "SELECT * FROM numbers(100000)")
    native = scheme == "clickhouse"
    port = route.relay(
        route.source.native_port if native else route.source.http_port, certificates
    ).port
    scheme = scheme if native else "https"
    route.source_url = route.source.url(scheme, port=port, secure="true")
    assert "certificate" in route.copy(code=2).stderr
    route.source_url = route.source.url(scheme, port=port, ca_cert=certificates.authority)
    route.copy()
    route.assert_same_ids()


@both_protocols
def test_a_read_only_login_is_enough(route, scheme):
    route.fill("id UInt64", "MergeTree ORDER BY id", "SELECT * FROM numbers(1000)")
    route.source_url = route.source.url(scheme, user="reader")
    route.options = {"chunk_rows": 300}
    route.copy()
    route.assert_same_ids()


def test_a_profile_cannot_shorten_the_result(route):
    route.fill("id UInt64", "MergeTree ORDER BY id", "SELECT * FROM numbers(1000)")
    route.source_url = route.source.url(user="limited")
    route.copy()
    route.assert_same_ids()


def test_replacing_and_collapsing_tables_are_read_with_final(route):
    engines = {
        "replacing": "ReplacingMergeTree(v) PARTITION BY v",
        "collapsing": "CollapsingMergeTree(sign)",
        "versioned": "VersionedCollapsingMergeTree(sign, v)",
        "plain": "MergeTree",
    }
    for table, engine in engines.items():
        rows = "SELECT number, 1, 1 FROM numbers(1000)"
        route.fill("id Int32, v UInt8, sign Int8", f"{engine} ORDER BY id", rows, table)
        route.source.run(f"SYSTEM STOP MERGES {table}")
        route.source.run(f"INSERT INTO {table} SELECT number, 1, -1 FROM numbers(600)")
        route.source.run(f"INSERT INTO {table} SELECT number, 2, 1 FROM numbers(100)")
    route.options = {"chunk_rows": 400}
    route.copy()
    counts = {t: route.target.rows(f"SELECT count(), countIf(v = 2) FROM {t}")[0] for t in engines}
    assert counts == {
        "replacing": (1000, 100),
        "collapsing": (500, 100),
        "versioned": (500, 100),
        "plain": (1700, 100),
    }
    assert set(
        route.target.column(
            "SELECT engine FROM system.tables WHERE database = database() AND name NOT LIKE '\\_%'"
        )
    ) == {"MergeTree"}


def test_a_table_that_a_job_made_keeps_its_key_and_loses_its_tombstones(route):
    route.fill(
        "id Int32, v String, _sign UInt8, _version UInt64",
        "ReplacingMergeTree(_version, _sign) ORDER BY id COMMENT 'Made by Tailrace job other'",
        "VALUES (1, 'old', 0, 1), (1, 'new', 0, 2), (2, 'gone', 0, 1), (2, '', 1, 2)",
    )
    route.copy()
    assert route.rows() == [(1, "new")]


def test_a_declared_key_may_be_nullable_in_the_source(route):
    route.fill("id Nullable(Int8), a Array(Int8)", "Memory", "VALUES (1, [2])")
    route.options = {"key": ["id"]}
    route.copy()
    assert route.rows() == [(1, [2])]


# Name: the column `k`, its value for a row `id`, the table's layout, and whether it can be cut.
LAYOUTS = {
    "repeats": ("Int8", "id % 7 - 3", "ORDER BY k", True),
    "one_value": ("LowCardinality(String)", "''", "ORDER BY (k, intHash32(id))", True),
    "bytes": ("String", "char(id % 256, 0, 39, 92)", "ORDER BY (k, id)", True),
    "padded": ("FixedString(3)", "char(id % 9)", "ORDER BY k", True),
    "autumn": ("DateTime('Europe/Berlin')", "1729987200 + id * 2", "ORDER BY k", True),
    "ticks": ("DateTime64(6)", "id / 7 - 100", "ORDER BY (toDate32(k), k)", True),
    "wide": ("Decimal(76, 3)", "id * 1e50", "ORDER BY k", True),
    "labels": ("Enum8('z' = 0, 'a' = 1, 'm' = 2)", "id % 3", "ORDER BY k", True),
    "uuids": ("UUID", "generateUUIDv4()", "ORDER BY k", True),
    "descending": ("Int32", "id", "ORDER BY k DESC", True),
    "nulls_second": ("Nullable(Int8)", "nullIf(id % 3, 0)", "ORDER BY (id % 5, k)", True),
    "nulls_first": ("Nullable(Int8)", "nullIf(id % 3, 0)", "ORDER BY (k, id)", False),
    "nans": ("Float64", "if(id % 3, id, nan)", "PARTITION BY id % 4 ORDER BY k", True),
    "unsorted": ("Int8", "0", "ORDER BY tuple()", False),
}


def test_ranges_neither_lose_nor_double_a_row(route):
    settings = "allow_nullable_key = 1, allow_experimental_reverse_key = 1, index_granularity = 64"
    for table, (kind, value, layout, _) in LAYOUTS.items():
        rows = f"SELECT number AS id, {value} FROM numbers(4000)"
        route.fill(f"id UInt64, k {kind}", f"MergeTree {layout} SETTINGS {settings}", rows, table)
    route.source_url = route.source.url(debug="true")
    route.options = {"chunk_rows": 900}
    run = route.copy("--threads", 3)
    for table, (*_, is_cut) in LAYOUTS.items():
        route.assert_same_ids(table)
        assert (len(reads(run, table)) > 2) == is_cut, table


def slow_copy(route, scheme="clickhouse"):
    """Returns once a part of `t` has been read."""
    rows = "SELECT number, number % 1000, randomString(40) FROM numbers(60000)"
    route.fill("id UInt64, k UInt16, pad String", "MergeTree ORDER BY k", f"{rows} LIMIT 1")
    route.source.run("SYSTEM STOP MERGES t")
    route.source.run(
        f"INSERT INTO t {rows} WHERE number > 0", max_block_size=9000, min_insert_block_size_rows=1
    )
    relay = route.relay(
        route.source.native_port if scheme == "clickhouse" else route.source.http_port
    )
    relay.reply_bytes_per_second = 200_000
    route.source_url = route.source.url(scheme, port=relay.port)
    route.options |= {"chunk_rows": 5000}
    copy = route.start("copy", "--threads", 2)
    route.wait(copy, "some ranges", lambda: relay.reply_bytes > 600_000)
    return copy, relay


def test_parts_may_merge_between_ranges(route):
    copy, relay = slow_copy(route)
    route.source.run("SYSTEM START MERGES t")
    route.source.run("OPTIMIZE TABLE t FINAL")
    relay.reply_bytes_per_second = None
    copy.expect()
    route.assert_same_ids()


@both_protocols
def test_a_broken_connection_loses_and_doubles_nothing(route, scheme):
    copy, relay = slow_copy(route, scheme)
    relay.cut()
    relay.reply_bytes_per_second = None
    copy.expect()
    route.assert_same_ids()


@pytest.mark.parametrize("options", [{}, {"key": ["id"]}], ids=["keyless", "keyed"])
def test_a_killed_copy_ends_equal_when_run_again(route, options):
    route.options = dict(options)
    copy, relay = slow_copy(route)
    copy.kill()
    relay.reply_bytes_per_second = None
    assert "t" not in route.target.tables()
    route.copy()
    sql = "SELECT count(), sum(cityHash64(id, k, pad)) FROM t"
    assert route.target.rows(sql, final=1) == route.source.rows(sql)


def test_a_column_dropped_between_ranges_starts_the_table_again(route):
    copy, relay = slow_copy(route)
    route.source.run("ALTER TABLE t DROP COLUMN pad", alter_sync=0)
    relay.reply_bytes_per_second = None
    copy.expect()
    route.assert_same_bytes()


@pytest.mark.parametrize(("scheme", "order"), [("clickhouse", "id"), ("http", "tuple()")])
def test_three_million_rows_are_copied_in_bounded_memory(route, scheme, order):
    rows = "SELECT number, repeat('x', 60), [number] FROM numbers(3000000)"
    route.fill("id UInt64, pad String, a Array(UInt32)", f"MergeTree ORDER BY {order}", rows)
    route.source_url = route.source.url(scheme)
    assert route.copy("--threads", 2, measured=True).cost.peak_megabytes < 56
    route.assert_same_ids()


def test_hostile_names(route):
    table, key, other = "a`b\\'; DROP TABLE t --", "k, `(x)' %s", "select.é\n"
    route.fill(
        f"{quote_name(key)} Int32, {quote_name(other)} LowCardinality(String)",
        f"MergeTree ORDER BY {quote_name(key)}",
        "SELECT number, toString(number) FROM numbers(100)",
        table,
    )
    route.options = {"chunk_rows": 30}
    route.copy()
    route.assert_same_bytes(table, quote_name(key))


def test_computed_columns_are_stored_and_views_are_read_only_when_named(route):
    route.fill(
        "id Int8, m Int16 MATERIALIZED id * 2, a String ALIAS toString(id), e Int8 EPHEMERAL",
        "MergeTree ORDER BY id",
        "VALUES (4)",
    )
    route.source.run("CREATE VIEW v AS SELECT id + 1 AS next FROM t")
    route.source.run("CREATE MATERIALIZED VIEW mv ENGINE = Memory AS SELECT id FROM t")
    assert by_table(route.copy("--json"), "rows_copied") == {"t": 1}
    assert route.target.rows("SELECT * FROM t") == [(4, 8, "4")]
    route.copy("--table", "v")
    assert route.target.rows("SELECT * FROM v") == [(5,)]


def test_without_a_log_plan_is_for_a_copy_and_sync_is_refused(route):
    route.fill("id Int8", "Memory", "VALUES (1)")
    assert "tailrace copy" in route.run("plan").stdout
    assert "ClickHouse has no log of changes" in route.run("sync", code=2).stderr
    assert route.target.tables() == []
    route.source_url = route.source.using("absent").url()
    assert "no database absent" in route.copy(code=2).stderr


@both_protocols
def test_a_query_is_a_source_with_its_own_types(route, scheme):
    route.fill("id Int8, k LowCardinality(String)", "Memory", "VALUES (1, 'a'), (2, 'a')")
    query = "SELECT k, sum(id), groupArray(id) AS ids, NULL AS nothing FROM t GROUP BY k -- note"
    route.source_url = route.source.url(scheme)
    route.options = {"tables": [{"name": "totals", "query": query}]}
    route.copy()
    assert route.target.rows("SELECT * FROM totals") == [("a", 3, [1, 2], None)]
    assert route.target.column_types("totals") == {
        "k": "LowCardinality(String)",
        "sum(id)": "Int64",
        "ids": "Array(Int8)",
        "nothing": "Nullable(String)",
    }


# A cursor's type, and its value for a row `id`.
CURSORS = {
    "small": ("UInt8", "id"),
    "wide": ("Int256", "toInt256('100000000000000000000000000') + id"),
    "money": (
        "Nullable(Decimal(30, 2))",
        "toDecimal128('1234567890123456789.01', 2) + nullIf(id, 3)",
    ),
    "day": ("Date", "id"),
    "second": ("DateTime('Europe/Berlin')", "1729987200 + id * 600"),
    "tick": (
        "DateTime64(9, 'Asia/Tokyo')",
        "fromUnixTimestamp64Nano(toInt64(1729987200123456789 + id))",
    ),
}


def test_a_cursor_of_any_type_takes_each_row_once(route):
    def rows(value, first):
        return f"SELECT number AS id, {value} FROM numbers({first}, 10)"

    for table, (kind, value) in CURSORS.items():
        route.fill(f"id UInt8, c {kind}", "MergeTree ORDER BY id", rows(value, 0), table)
    route.options = {"cursor": "c", "limit": 6, "chunk_rows": 4}
    route.copy()
    assert route.target.column("SELECT id FROM second ORDER BY id") == list(range(6))
    for table, (_, value) in CURSORS.items():
        route.source.run(f"INSERT INTO {table} {rows(value, 10)}")
    del route.options["limit"]
    route.copy()
    for table in CURSORS:
        route.assert_same_bytes(table)
