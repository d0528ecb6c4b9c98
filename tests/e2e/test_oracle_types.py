"""Each type, exact and the same by the copy, by the redo and by redo without a dictionary."""

import pytest

from tests.e2e.route import by_table

NUMBERS = {
    "NUMBER(2)": ("Int8", "99", "-99", "0"),
    "NUMBER(4)": ("Int16", "9999", "-9999", "100"),
    "NUMBER(9)": ("Int32", "999999999", "-999999999", "4000"),
    "NUMBER(18)": ("Int64", "9" * 18, "-" + "9" * 18, "11000"),
    "NUMBER(19)": ("Decimal(19, 0)", "9" * 19, "-9223372036854775809", "1"),
    "NUMBER(10,2)": ("Decimal(10, 2)", "99999999.99", "-.01", "1.5"),
    "NUMBER(38,10)": ("Decimal(38, 10)", "9" * 28 + "." + "9" * 10, "-.1828", "1.7320508"),
    "NUMBER(5,-2)": ("Int32", "9999900", "-100", "0"),
    "NUMBER(2,5)": ("Decimal(5, 5)", ".00099", "-.00001", "0"),
    "INTEGER": ("Decimal(38, 0)", "9" * 38, "-" + "9" * 38, "1e20"),
    "NUMBER": ("Decimal(76, 44)", "1/3", "-1234567890123456789012345678901.2345678", "1e-40"),
    "FLOAT": ("Decimal(76, 44)", "0.1", "-1e30", "9007199254740993"),
    "BINARY_FLOAT": ("Float32", "1.5e10", "-0.1", "BINARY_FLOAT_NAN", "-BINARY_FLOAT_INFINITY"),
    "BINARY_DOUBLE": (
        "Float64",
        "1e100",
        "-0.1",
        "BINARY_DOUBLE_NAN",
        "BINARY_DOUBLE_INFINITY",
        "0",
    ),
}
TIMES = {
    "DATE": (
        "DateTime64(0, 'UTC')",
        "TO_DATE('2026-02-28 13:45:59', 'YYYY-MM-DD HH24:MI:SS')",
        "DATE '1925-06-15'",
        "DATE '2299-12-31'",
    ),
    "TIMESTAMP(0)": ("DateTime64(0, 'UTC')", "TIMESTAMP '2024-02-29 23:59:59'"),
    "TIMESTAMP(6)": (
        "DateTime64(6, 'UTC')",
        "TIMESTAMP '2026-03-29 01:30:00.123456'",
        "TIMESTAMP '1969-12-31 23:59:59.5'",
        "TIMESTAMP '2000-01-01 00:00:00'",
    ),
    "TIMESTAMP(9)": ("DateTime64(9, 'UTC')", "TIMESTAMP '2026-03-29 01:30:00.000000001'"),
    "TIMESTAMP(3) WITH TIME ZONE": (
        "DateTime64(3, 'UTC')",
        "TIMESTAMP '2026-03-29 01:30:00.5 +05:30'",
        "TIMESTAMP '2025-12-31 23:45:00 -03:30'",
        "TIMESTAMP '2025-12-31 23:45:00 -00:30'",
    ),
    "TIMESTAMP(6) WITH LOCAL TIME ZONE": (
        "DateTime64(6, 'UTC')",
        "TIMESTAMP '2026-10-25 02:30:00.25 +02:00'",
    ),
    "INTERVAL YEAR(4) TO MONTH": (
        "String",
        "INTERVAL '12-3' YEAR TO MONTH",
        "INTERVAL '-3-6' YEAR TO MONTH",
        "INTERVAL '-0-1' YEAR TO MONTH",
    ),
    "INTERVAL DAY(5) TO SECOND(6)": (
        "String",
        "INTERVAL '5 04:03:02.123456' DAY TO SECOND",
        "INTERVAL '-0 00:00:00.5' DAY TO SECOND",
        "INTERVAL '0 00:00:00' DAY TO SECOND",
        "INTERVAL '-10 20:30:40' DAY TO SECOND",
    ),
}
STRINGS = {
    "VARCHAR2(4000)": (
        "String",
        "'it''s \\ 😀'",
        "'a' || CHR(10) || CHR(0) || ' '",
        "RPAD('x', 4000, 'y')",
    ),
    "VARCHAR2(3 CHAR)": ("String", "'äöü'", "''", "' '"),
    "CHAR(6)": ("String", "'é'", "' a'"),
    "NCHAR(6)": ("String", r"UNISTR('nch\00E1r')", "N'a'"),
    "NVARCHAR2(20)": ("String", r"UNISTR('\D83D\DE00\005C''')", "N'plain'"),
    "RAW(20)": ("String", "HEXTORAW('00deadbeef00')", "HEXTORAW('27')"),
}
LOBS = {
    "CLOB": (
        "String",
        "'small ''é'''",
        "EMPTY_CLOB()",
        "TO_CLOB(RPAD('a', 4000, 'b')) || RPAD('😀', 900, 'é')",
    ),
    "NCLOB": ("String", r"UNISTR('\00E9\D83D\DE00')", "EMPTY_CLOB()"),
    "BLOB": ("String", "HEXTORAW('00ff00')", "EMPTY_BLOB()"),
    "XMLTYPE": ("String", "XMLTYPE('<a>é</a>')"),
}
FAMILIES = {"numbers": NUMBERS, "times": TIMES, "strings": STRINGS, "lobs": LOBS}
EVERY_TYPE = NUMBERS | TIMES | STRINGS | LOBS


def create_tables(route):
    for table, types in FAMILIES.items():
        columns = ", ".join(f"c{place} {kind}" for place, kind in enumerate(types))
        route.create(f"CREATE TABLE {table} (id NUMBER(9) PRIMARY KEY, touched CHAR(1), {columns})")


def fill_tables(route):
    """Each value is inserted, set by an update, and left alone by one. The last row is NULLs."""
    for table, types in FAMILIES.items():
        for row in range(max(map(len, types.values()))):
            cells = [[*values, *["NULL"] * 9][row] for _, *values in types.values()]
            settings = ", ".join(f"c{place} = {cell}" for place, cell in enumerate(cells))
            for script in (
                f"INSERT INTO {table} VALUES ({row}, NULL, {', '.join(cells)})",
                f"INSERT INTO {table} VALUES ({row + 10}, NULL, {', '.join(cells)})",
                f"UPDATE {table} SET touched = 'y' WHERE id = {row + 10}",
                f"INSERT INTO {table} (id) VALUES ({row + 20})",
                f"UPDATE {table} SET {settings} WHERE id = {row + 20}",
            ):
                route.source.run(script)


def test_every_type_is_copied_equal_into_its_own_type(oracle):
    create_tables(oracle)
    oracle.through_copy(lambda: fill_tables(oracle))
    oracle.assert_equal()
    for table, types in FAMILIES.items():
        landed = list(oracle.target.column_types(table).values())[2:-2]
        assert landed == [f"Nullable({target})" for target, *_ in types.values()]


def test_every_type_arrives_equal_by_the_redo(oracle):
    create_tables(oracle)
    oracle.through_log(lambda: fill_tables(oracle))
    oracle.assert_equal()
    intervals = oracle.target.rows("SELECT c6, c7 FROM times FINAL WHERE id < 3 ORDER BY id")
    assert intervals == [
        ("P12Y3M", "P5DT4H3M2.123456S"),
        ("P-3Y-6M", "P0DT0H0M-0.5S"),
        ("P0Y-1M", "P0DT0H0M0S"),
    ]


def test_every_type_arrives_equal_by_redo_without_a_dictionary(simulate):
    route = simulate(dbtimezone="-05:00", server_zone="+09:00")
    create_tables(route)
    route.through_log(lambda: (fill_tables(route), route.outdate_redo()))
    route.assert_equal()


def test_every_type_survives_statements_cut_into_small_pieces(simulated):
    simulated.database.csf_size = 7
    create_tables(simulated)
    simulated.through_log(lambda: fill_tables(simulated))
    simulated.assert_equal()


@pytest.mark.parametrize("charset", ["WE8MSWIN1252", "CL8MSWIN1251", "JA16SJIS"])
def test_text_without_a_dictionary_is_read_in_the_databases_character_set(simulate, charset):
    text = {"WE8MSWIN1252": "€ café", "CL8MSWIN1251": "привет", "JA16SJIS": "日本語ソ"}[charset]
    route = simulate(charset=charset)
    route.create()
    route.through_log(lambda: (route.source.insert("t", [(1, text)]), route.outdate_redo()))
    assert route.rows() == [(1, text)]


def test_hidden_and_virtual_columns_keep_the_others_in_place(simulated):
    simulated.create(
        """CREATE TABLE t (id NUMBER(9) PRIMARY KEY, gone NUMBER(9), a NUMBER(9),
                           twice NUMBER(10) GENERATED ALWAYS AS (a * 2) VIRTUAL,
                           unseen NUMBER(9) INVISIBLE, b VARCHAR2(9));
           ALTER TABLE t SET UNUSED (gone)"""
    )
    insert = "INSERT INTO t (id, a, unseen, b) VALUES ({}, 2, 3, 'b')"
    simulated.source.run(insert.format(1))
    simulated.through_log(insert.format(2))
    simulated.through_log(
        lambda: (simulated.source.run(insert.format(3)), simulated.outdate_redo())
    )
    assert simulated.rows("id, a, twice, unseen, b") == [(key, 2, 4, 3, "b") for key in (1, 2, 3)]


@pytest.mark.parametrize("way", ["through_copy", "through_log"])
@pytest.mark.parametrize("value", ["1e40", "1e-50"])
def test_a_number_that_no_decimal_holds_is_never_rounded(oracle, way, value):
    oracle.create("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, n NUMBER)")
    oracle.options["unfit"] = "stop"
    run = getattr(oracle, way)(f"INSERT INTO t VALUES (4711, {value})", code=1)
    assert by_table(run, "phase") == {"T": "set_aside"}
    assert "4711" in run.stderr
    oracle.options["tables"] = [{"name": f"{oracle.schema}.T", "types": {"N": "String"}}]
    oracle.catch_up()
    oracle.assert_equal()


def test_keys_of_every_kind_find_their_rows(oracle):
    """A LOB makes each update read its row again by key."""
    kinds = ["NUMBER", "DATE", "TIMESTAMP(9)", "CHAR(6)", "NCHAR(6)", "NVARCHAR2(20)", "RAW(20)"]
    names = ", ".join(f"k{place}" for place in range(len(kinds)))
    columns = ", ".join(f"k{place} {kind}" for place, kind in enumerate(kinds))
    key = ", ".join(EVERY_TYPE[kind][1] for kind in kinds)
    oracle.create(
        f"""CREATE TABLE t ({columns}, v NUMBER(9), c CLOB, PRIMARY KEY ({names}));
            INSERT INTO t VALUES ({key}, 1, 'kept')"""
    )
    oracle.through_log("UPDATE t SET v = 2")
    assert oracle.rows("v, c") == [(2, "kept")]
    oracle.through_log("DELETE FROM t")
    assert oracle.rows() == []


def test_lobs_survive_updates_of_other_columns_and_of_the_key(oracle):
    oracle.create(
        "CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v NUMBER(9), c CLOB, b BLOB, x XMLTYPE)"
    )
    oracle.source.run("INSERT INTO t VALUES (1, 0, :1, NULL, XMLTYPE('<a/>'))", "é😀x" * 40_000)
    oracle.source.run("UPDATE t SET b = :1", bytes(range(256)) * 600)
    for change in ("UPDATE t SET v = 1", "UPDATE t SET id = 2", "UPDATE t SET c = EMPTY_CLOB()"):
        oracle.through_log(change)
        oracle.assert_equal()
    assert oracle.rows("id, c, length(b), x") == [(2, "", 153_600, "<a/>")]
    oracle.through_log("UPDATE t SET c = NULL, b = EMPTY_BLOB(), x = XMLTYPE('<b/>')")
    assert oracle.rows("c, b, x") == [(None, "", "<b/>")]


def test_a_lob_changed_in_place_arrives_whole(simulated):
    def append():
        session = simulated.inner_session()
        session.append_lob("t", "c", "id = 1", " and its tail")
        session.commit()
        simulated.source.run("UPDATE t SET c = :1 WHERE id = 2", "large " * 9000)

    simulated.create("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, c CLOB)")
    simulated.insert(1, 2)
    simulated.through_log(append)
    assert simulated.rows() == [(1, "row 1 and its tail"), (2, "large " * 9000)]


def test_long_columns_are_copied(oracle):
    oracle.source.run(
        """CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v LONG);
           CREATE TABLE u (id NUMBER(9) PRIMARY KEY, v LONG RAW)"""
    )
    oracle.source.insert("t", [(1, "long é" * 20_000)])
    oracle.source.insert("u", [(1, b"\0\xff" * 50_000)])
    oracle.copy()
    oracle.assert_equal()


def test_a_statement_can_be_cut_at_every_byte(simulated):
    simulated.database.csf_size = 1
    simulated.create()
    simulated.through_log("INSERT INTO t VALUES (1, 'it''s é 😀'); UPDATE t SET id = 2")
    assert simulated.rows() == [(2, "it's é 😀")]
