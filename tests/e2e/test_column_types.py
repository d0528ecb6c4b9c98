"""Every column type at its extremes, by the copy and by the log."""

import pytest

from tests.harness.mysql import numbers

ALL_BYTES = f"x'{bytes(range(256)).hex()}'"


def integers():
    for name, bits, width in [
        ("TINYINT", 8, 8),
        ("SMALLINT", 16, 16),
        ("MEDIUMINT", 24, 32),
        ("INT", 32, 32),
        ("BIGINT", 64, 64),
    ]:
        half = 1 << (bits - 1)
        yield name, f"Int{width}", [-half, -1, 0, 1, half - 1]
        yield f"{name} UNSIGNED", f"UInt{width}", [0, half - 1, half, 2 * half - 1]
    yield "TINYINT(1)", "Int8", [-128, 0, 1, 2, 127]
    yield "INT(6) ZEROFILL", "UInt32", [0, 42, 4294967295]
    yield "YEAR", "UInt16", [0, 1901, 2000, 2155]
    for bits in (1, 7, 8, 9, 33, 63, 64):
        yield f"BIT({bits})", "UInt64", [0, 1, 1 << (bits - 1), (1 << bits) - 1]


def fractions():
    yield "FLOAT", "Float32", [0, 0.1, 16777215, "1.17549435e-38", "1e-45", "-3.40282346e38"]
    yield "DOUBLE", "Float64", [0, 0.1, "5e-324", "1.7976931348623157e308", "-2.2250738585e-308"]
    yield "FLOAT(7,2)", "Float32", [-99999.99, 0.1]
    yield "DOUBLE(15,5) UNSIGNED", "Float64", [0, 9999999999.99999]
    # Both sides of each width in ClickHouse, and of MySQL's groups of nine digits.
    for precision, scale in [
        *((1, 0), (1, 1), (9, 0), (9, 9), (10, 1), (12, 2), (18, 0), (18, 9), (19, 10), (27, 13)),
        *((30, 30), (38, 0), (38, 19), (39, 5), (50, 25), (65, 0), (65, 30)),
    ]:
        whole = precision - scale
        largest = f"0{'9' * whole}.{'9' * scale}"
        smallest = f"0.{'1'.rjust(scale, '0')}" if scale else "1"
        digits = "1234567890" * 7
        mixed = f"0{digits[:whole]}.{digits[:scale]}"
        values = [f"'{sign}{size}'" for size in (largest, smallest, mixed) for sign in ("", "-")]
        yield f"DECIMAL({precision},{scale})", f"Decimal({precision}, {scale})", [0, *values]
    yield "DECIMAL(8,3) ZEROFILL", "Decimal(8, 3)", [0, 1.5, 99999.999]


def times():
    def quoted(*texts):
        return [f"'{text}'" for text in texts]

    yield "DATE", "Date32", quoted("1900-01-01", "1969-12-31", "2000-02-29", "2299-12-31")
    for digits in range(7):
        nines, one = (f".{'9' * digits}", f".{'1'.rjust(digits, '0')}") if digits else ("", "")
        moment = f"DateTime64({digits}, 'UTC')"
        yield (
            f"DATETIME({digits})",
            moment,
            quoted(
                f"1000-01-01 00:00:00{one}",
                f"1969-12-31 23:59:59{nines}",
                "1970-01-01 00:00:00",
                f"2024-02-29 12:34:56{one}",
                f"9999-12-31 23:59:59{nines}",
            ),
        )
        yield (
            f"TIMESTAMP({digits})",
            moment,
            quoted(f"1970-01-01 00:00:01{one}", f"2038-01-19 03:14:07{nines}"),
        )
        spans = ("838:59:59", f"838:59:58{nines}", f"00:00:00{one}", f"00:00:01{nines}", "24:00:00")
        yield f"TIME({digits})", "String", quoted(*spans, *(f"-{span}" for span in spans))


def strings():
    texts = ["''", "' '", "'a  '", r"'\0\t\n\\\''", "'é山😀'"]
    yield "CHAR(0)", "String", ["''"]
    yield "CHAR(10)", "String", texts
    yield "CHAR(255)", "String", [*texts, "REPEAT('😀', 255)"]
    for charset in ("latin1", "ucs2", "utf16", "utf16le", "utf32"):
        yield f"CHAR(70) CHARSET {charset}", "String", ["''", "' é  '", "REPEAT('†', 70)"]
    yield "VARCHAR(63)", "String", [*texts, "REPEAT('😀', 63)"]
    yield "VARCHAR(64)", "String", [*texts, "REPEAT('😀', 64)"]
    yield "VARCHAR(8000)", "String", [*texts, "REPEAT('😀', 8000)"]
    yield "VARCHAR(10) COLLATE utf8mb4_bin", "String", texts
    yield "BINARY(4)", "String", ["''", "x'00'", "x'6100'", "'a '", "x'ffffffff'"]
    yield "BINARY(255)", "String", ["''", f"LEFT({ALL_BYTES}, 255)"]
    yield "VARBINARY(255)", "String", ["''", "x'0000'", f"RIGHT({ALL_BYTES}, 255)"]
    yield "VARBINARY(256)", "String", ["''", ALL_BYTES]
    for size, length in [("TINY", 255), ("", 65535), ("MEDIUM", 70000), ("LONG", 70000)]:
        yield f"{size}TEXT", "String", [*texts, f"REPEAT('x', {length})"]
        yield f"{size}BLOB", "String", ["''", f"RPAD({ALL_BYTES}, {length}, {ALL_BYTES})"]


def choices():
    def labels(count):
        return ", ".join(f"'label {number}'" for number in range(1, count + 1))

    label = "LowCardinality(String)"
    awkward = r"'it''s', 'back\\slash', 'a)b(', '\"', 'é山', 'line\nbreak', 'NULL', ' lead'"
    yield f"ENUM('', 'a,b', {awkward})", label, list(range(1, 11))
    yield f"ENUM({labels(255)})", label, [1, 128, 255]
    yield f"ENUM({labels(300)})", label, list(range(1, 301))
    yield f"SET({awkward})", "String", [0, 1, 170, 255]
    for count in (9, 17, 25, 33, 64):
        yield f"SET({labels(count)})", "String", [0, 1, 1 << (count - 1), (1 << count) - 1]


def documents_and_shapes():
    yield "JSON", "String", ["'null'", "'{}'", "'[]'", "'\"\"'", '\'{"b": [1, 2.5], "a": "é"}\'']
    for kind, coordinates in {
        "POINT": "1 2",
        "LINESTRING": "0 0, 1.5 -1",
        "POLYGON": "(0 0, 4 0, 4 4, 0 0)",
        "MULTIPOINT": "0 0, 1 1",
        "MULTILINESTRING": "(0 0, 1 1), (2 2, 3 3)",
        "MULTIPOLYGON": "((0 0, 4 0, 4 4, 0 0))",
        "GEOMETRYCOLLECTION": "POINT(1 2), LINESTRING(0 0, 1 1)",
    }.items():
        yield kind, "String", [f"ST_GeomFromText('{kind}({coordinates})')"]


def mariadb_types():
    uuids = [
        "00000000-0000-0000-0000-000000000000",
        "123e4567-e89b-12d3-a456-426614174000",
        "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb00",
        "018f6b1e-7c3a-7def-8123-456789abcdef",
        "ffffffff-ffff-ffff-ffff-ffffffffffff",
    ]
    yield "UUID", "UUID", [f"'{uuid}'" for uuid in uuids]
    yield "INET4", "String", ["'0.0.0.0'", "'192.0.2.0'", "'255.255.255.255'"]
    addresses = ["::", "::1", "2001:db8::", "::ffff:192.0.2.1", "::192.0.2.1", "1:0:2:3:4:5:6:7"]
    yield "INET6", "String", [f"'{address}'" for address in [*addresses, "1:0:0:2:0:0:0:3"]]
    for kind in ("VARCHAR(5000)", "TEXT", "BLOB"):
        yield f"{kind} COMPRESSED", "String", ["''", "'short'", "REPEAT('é squeezed', 400)"]


def vectors():
    yield "VECTOR(3)", "String", ["TO_VECTOR('[1.5, -2, 0]')", "TO_VECTOR('[3e38]')"]


def nullable(target_type):
    if target_type == "LowCardinality(String)":
        return "LowCardinality(Nullable(String))"
    return f"Nullable({target_type})"


def check_family(route, deliver, family):
    """A table for each type. The last column shows a value that was read at the wrong length."""
    cases = dict(enumerate(family()))
    schema, changes = [], []
    for number, (source_type, _, values) in cases.items():
        schema.append(
            f"CREATE TABLE t{number} (id INT PRIMARY KEY, required {source_type} NOT NULL,"
            f" optional {source_type} NULL, last INT NOT NULL)"
        )
        pairs = [(values[0], "NULL"), *((value, value) for value in values)]
        rows = ", ".join(f"({key}, {a}, {b}, {key})" for key, (a, b) in enumerate(pairs))
        changes.append(f"INSERT INTO t{number} VALUES {rows}")
        changes.append(f"UPDATE t{number} SET last = -1 WHERE id % 2 = 1")
    deliver(";".join(schema), ";".join(changes))
    for number, (source_type, target_type, _) in cases.items():
        assert route.differences(f"t{number}") == "", source_type
        types = route.target.column_types(f"t{number}")
        assert (types["required"], types["optional"]) == (target_type, nullable(target_type))


@pytest.mark.parametrize(
    "family", [integers, fractions, times, strings, choices, documents_and_shapes]
)
def test_types_arrive_exact_at_their_extremes(route, deliver, family):
    check_family(route, deliver, family)


@pytest.mark.sources("mariadb")
def test_types_that_only_mariadb_has_arrive_exact(route, deliver):
    check_family(route, deliver, mariadb_types)


@pytest.mark.sources("mariadb")
def test_times_in_mariadbs_older_storage_format_arrive_exact(route, deliver):
    route.set_global("mysql56_temporal_format", 0)
    check_family(route, deliver, times)


@pytest.mark.sources("mysql9")
def test_vectors_arrive_as_their_bytes(route, deliver):
    check_family(route, deliver, vectors)


def test_enum_labels_beyond_the_catalogs_character_set_arrive_exact(route, deliver):
    # information_schema shows these labels as question marks.
    deliver(
        """CREATE TABLE t (id INT PRIMARY KEY, e ENUM('😀', '😢', '?'), s SET('🍎', 'b', '🍐'))
           COLLATE utf8mb4_bin""",
        "INSERT INTO t VALUES (1, 1, 7), (2, 2, 4), (3, 3, 2)",
        may_rebuild=True,
    )
    assert route.rows() == [(1, "😀", "🍎,b,🍐"), (2, "😢", "🍐"), (3, "?", "b")]


def test_a_row_larger_than_one_protocol_packet_arrives_whole(route, deliver):
    deliver(
        "CREATE TABLE t (id INT PRIMARY KEY, b LONGBLOB, last INT)",
        f"INSERT INTO t VALUES (1, REPEAT({ALL_BYTES}, 70000), 1), (2, 'small', 2)",
    )
    wanted = route.source.rows("SELECT id, LENGTH(b), CRC32(b), last FROM t ORDER BY id")
    assert route.rows("id, length(b), CRC32(b), last") == wanted


def test_nulls_stay_in_their_columns_of_a_wide_table(route, deliver):
    width = 300
    columns = ", ".join(f"c{number} INT" for number in range(width))
    values = ", ".join(f"IF((n + {number}) % n = 0, NULL, {number})" for number in range(width))
    deliver(
        f"CREATE TABLE t (id INT PRIMARY KEY, {columns})",
        f"INSERT INTO t SELECT n, {values} FROM {numbers(20)}",
    )
    route.assert_equal()


def test_generated_and_invisible_columns_arrive(route, deliver):
    deliver(
        """CREATE TABLE t (id INT PRIMARY KEY, a INT, twice INT AS (a * 2) VIRTUAL,
                           hidden INT DEFAULT 9 INVISIBLE, successor INT AS (a + 1) STORED)""",
        "INSERT INTO t (id, a) VALUES (1, 1), (2, NULL); UPDATE t SET a = 5 WHERE id = 1",
    )
    assert route.rows() == [(1, 5, 10, 9, 6), (2, None, None, 9, None)]


def test_a_column_that_the_server_adds_for_an_index_is_passed_over(route, deliver):
    index = "UNIQUE (body)" if route.is_mariadb else "INDEX ((LENGTH(body)))"
    deliver(
        f"CREATE TABLE t (id INT PRIMARY KEY, body TEXT, {index})",
        "INSERT INTO t VALUES (1, 'one'), (2, 'two'); UPDATE t SET body = 'three' WHERE id = 2",
    )
    assert route.rows() == [(1, "one"), (2, "three")]


def test_names_that_need_quoting_arrive(route, deliver):
    table = "`order items; ``é'\\?`"
    deliver(
        f"CREATE TABLE {table} (`select` INT PRIMARY KEY, `a``b` INT,"
        " `c\\'d` INT, `山 {x}?` TEXT)",
        f"INSERT INTO {table} VALUES (1, 2, 3, 'four')",
    )
    route.assert_equal()
