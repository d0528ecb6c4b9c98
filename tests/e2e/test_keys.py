"""Tables are split into ranges by any key, and changes to any key reach the right row."""

import re

import pytest

from tests.e2e.route import by_table
from tests.harness.mysql import numbers

ROWS = 200
BACKWARD_LABELS = ", ".join(f"'label {number}'" for number in range(40, 0, -1))
MIXED_CASE = "CONCAT(ELT(1 + n % 8, 'a', 'B', 'é', 'Z', '_', '''', '\\\\', ' '), n)"

# The key's columns and index, and their values in row n.
SHAPES = {
    "dense": ("k INT, PRIMARY KEY (k)", "n"),
    "sparse": ("k BIGINT, PRIMARY KEY (k)", "(n - 128) * 72057594037927936"),
    "skewed": ("k BIGINT, PRIMARY KEY (k)", "IF(n % 50 = 0, n * 10000000000000000, n)"),
    "unsigned": ("k BIGINT UNSIGNED, PRIMARY KEY (k)", "18446744073709551615 - (n - 1)"),
    "composite": ("a INT, b VARCHAR(9), c INT, PRIMARY KEY (a, b, c)", "n % 2, n % 11, n"),
    "reordered": ("a INT, b INT, PRIMARY KEY (b, a)", "n, n % 3"),
    "descending": ("a INT, b INT, PRIMARY KEY (a DESC, b)", "n % 3, n"),
    "text": ("k VARCHAR(20) COLLATE utf8mb4_unicode_ci, PRIMARY KEY (k)", MIXED_CASE),
    "latin1": ("k CHAR(20) COLLATE latin1_german2_ci, PRIMARY KEY (k)", MIXED_CASE),
    "prefix": ("k TEXT, PRIMARY KEY (k(8))", "CONCAT(n, ' and a tail beyond the prefix')"),
    "binary": ("k BINARY(16), PRIMARY KEY (k)", "LEFT(UNHEX(SHA2(n, 256)), 2 + n % 15)"),
    "varbinary": ("k VARBINARY(300), PRIMARY KEY (k)", "REPEAT(IF(n % 2, x'00', x'ff'), n)"),
    "enum": (f"e ENUM({BACKWARD_LABELS}), k INT, PRIMARY KEY (e, k)", "1 + n % 40, n"),
    "set": ("s SET('z', 'y', 'x', 'w', 'd', 'c', 'b', 'a'), PRIMARY KEY (s)", "n"),
    "bit": ("k BIT(64), PRIMARY KEY (k)", "n << 56"),
    "decimal": ("k DECIMAL(40,20), PRIMARY KEY (k)", "1000000000 + n * 0.00000000000000000001"),
    "float": ("k FLOAT, PRIMARY KEY (k)", "n / 7e0"),
    "moment": ("k TIMESTAMP(6), PRIMARY KEY (k)", "'2024-03-31' + INTERVAL n MICROSECOND"),
    "span": ("k TIME(1), PRIMARY KEY (k)", "SEC_TO_TIME((n - 100) * 10000.5)"),
    "unique_not_null": ("k INT NOT NULL, UNIQUE (k)", "n"),
}
MARIADB_SHAPES = {
    "uuid": ("k UUID, PRIMARY KEY (k)", "INSERT(INSERT(MD5(n), 13, 1, '1'), 17, 1, 'a')"),
    "inet6": ("k INET6, PRIMARY KEY (k)", "UNHEX(MD5(n))"),
}


@pytest.fixture
def shapes(route):
    shapes = SHAPES | (MARIADB_SHAPES if route.is_mariadb else {})
    for name, (key, values) in shapes.items():
        route.source.run(
            f"CREATE TABLE by_{name} (origin INT NOT NULL, {key});"
            f" INSERT INTO by_{name} SELECT n, {values} FROM {numbers(ROWS)};"
            f" ANALYZE TABLE by_{name}"
        )
    return shapes


def test_small_chunks_cover_each_row_once_whatever_the_key(route, shapes):
    run = route.copy("--chunk-rows", 17, "--json")
    route.assert_equal()
    assert by_table(run, "rows_copied") == {f"by_{name}": ROWS for name in shapes}


def test_changes_find_their_row_whatever_the_key(route, shapes):
    def change():
        for name in shapes:
            route.source.run(
                f"""UPDATE by_{name} SET origin = -origin WHERE origin % 3 = 0;
                    DELETE FROM by_{name} WHERE origin % 5 = 0"""
            )

    route.through_log(change)
    route.assert_equal()


def test_a_changed_key_deletes_the_old_row(route):
    route.source.run(
        """CREATE TABLE t (a INT, b VARCHAR(9), v INT, PRIMARY KEY (a, b));
           INSERT INTO t VALUES (1, 'x', 10), (2, 'x', 20), (3, 'x', 30)"""
    )
    route.through_log(
        "UPDATE t SET a = a + 1 ORDER BY a DESC; UPDATE t SET b = 'y' WHERE a = 3;"
        " UPDATE t SET a = 9 WHERE a = 4; UPDATE t SET a = 4 WHERE a = 9"
    )
    assert route.rows() == [(2, "x", 10), (3, "y", 20), (4, "x", 30)]


def test_a_copy_reads_in_ranges_and_takes_no_locks(route):
    route.create_padded_table(2000, "ranged")
    route.set_global("log_output", "TABLE")
    route.source.run("TRUNCATE mysql.general_log")
    route.set_global("general_log", 1)
    route.catch_up("--chunk-rows", 100)
    statements = route.source.column(
        "SELECT CONVERT(argument USING utf8mb4) FROM mysql.general_log"
        " WHERE command_type IN ('Query', 'Execute') AND thread_id <> CONNECTION_ID()"
    )
    locking = re.compile(r"LOCK TABLE|FLUSH TABLES|FOR (UPDATE|SHARE)|SHARE MODE", re.IGNORECASE)
    assert [sql for sql in statements if locking.search(sql)] == []
    assert len([sql for sql in statements if "ranged" in sql and "pad" in sql]) >= 15
    route.assert_equal()


def test_a_keyless_table_is_copied_with_its_duplicates(route):
    route.source.run(
        """CREATE TABLE t (a INT, b TEXT);
           INSERT INTO t VALUES (4, NULL), (4, NULL), (4, NULL), (5, 'k')"""
    )
    route.copy("--chunk-rows", 2)
    route.target.run("OPTIMIZE TABLE t FINAL")
    route.assert_equal()
    assert "MergeTree ORDER BY tuple()" in route.target.value("SHOW CREATE t").replace("\n", " ")


@pytest.mark.sources("mariadb")
def test_the_job_can_name_the_key_of_a_keyless_table(route, deliver):
    route.options["tables"] = [{"name": "t", "key": ["code"]}]
    deliver(
        "CREATE TABLE t (code VARCHAR(9) NOT NULL, v INT); INSERT INTO t VALUES ('a', 1), ('b', 2)",
        "UPDATE t SET v = 3 WHERE code = 'a'; UPDATE t SET code = 'c' WHERE code = 'b'",
    )
    assert route.rows() == [("a", 3), ("c", 2)]


UNENFORCED_KEY_CHANGES = {
    "shifted": "UPDATE t SET id = id + 1",
    "swapped": "UPDATE t SET id = 3 - id WHERE id < 3",
    "inserted_then_deleted": "INSERT INTO t VALUES (2, 99); DELETE FROM t WHERE v = 20",
    "duplicate_taken_back": "INSERT INTO t VALUES (2, 99); DELETE FROM t WHERE v = 99",
    "came_and_went": "INSERT INTO t VALUES (7, 70); DELETE FROM t WHERE id = 7",
}


@pytest.mark.sources("mariadb")
@pytest.mark.parametrize("change", UNENFORCED_KEY_CHANGES)
def test_a_key_that_no_index_enforces_may_be_shared_for_a_moment(route, change):
    route.options["tables"] = [{"name": "t", "key": ["id"]}]
    route.source.run(
        "CREATE TABLE t (id INT NOT NULL, v INT); INSERT INTO t VALUES (1, 10), (2, 20), (3, 30)"
    )
    route.through_log(UNENFORCED_KEY_CHANGES[change])
    route.assert_equal()
