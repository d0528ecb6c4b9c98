"""The benchmark's table: its seeded rows, and sums that tell whether a copy of it is right."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from tests.harness.clickhouse import ClickHouse, ClickHouseError
from tests.harness.mysql import MySQL
from tests.harness.postgres import Postgres

DATABASE = "bench"
ROWS = 3_000_000


@dataclass(frozen=True)
class Column:
    name: str
    mysql_type: str
    clickhouse_type: str
    value: str  # a ClickHouse expression, in which {r} is a random UInt64

    @property
    def postgres_type(self) -> str:
        bare = self.mysql_type.replace("PRIMARY KEY", "NOT NULL")
        return bare.replace("DATETIME", "TIMESTAMP").replace("DOUBLE", "FLOAT8")


_WORDS = (
    "please leave parcel at the back door ring twice gift wrap fragile call before delivery "
    "second floor office closed on friday neighbour accepts invoice by mail no plastic urgent"
)
_NOTE = (
    f"substring(arrayStringConcat(arrayMap(i -> {_WORDS.split()}"
    f"[1 + cityHash64({{r}}, i) % {len(_WORDS.split())}], range(28)), ' '), 1, 20 + {{r}} % 61)"
)
COLUMNS = (
    Column("id", "BIGINT PRIMARY KEY", "Int64", "number + 1"),
    Column("customer_id", "BIGINT NOT NULL", "Int64", "1 + {r} % 500000"),
    Column("product_id", "INT NOT NULL", "Int32", "1 + {r} % 20000"),
    Column("quantity", "SMALLINT NOT NULL", "Int16", "1 + {r} % 10"),
    Column("warehouse", "SMALLINT NOT NULL", "Int16", "1 + {r} % 40"),
    Column(
        "amount", "DECIMAL(12,2) NOT NULL", "Decimal(12,2)", "toDecimal64({r} % 500000, 2) / 100"
    ),
    Column("discount", "DECIMAL(4,2) NOT NULL", "Decimal(4,2)", "toDecimal64({r} % 50, 2) / 100"),
    Column("weight", "DOUBLE NOT NULL", "Float64", "{r} % 1000000000 / 1e7"),
    Column(
        "status",
        "VARCHAR(16) NOT NULL",
        "String",
        "['new', 'paid', 'packed', 'shipped', 'delivered', 'returned'][1 + {r} % 6]",
    ),
    Column(
        "country",
        "CHAR(2) NOT NULL",
        "String",
        "['US', 'DE', 'FR', 'GB', 'JP', 'BR', 'IN', 'CA', 'ES', 'NL'][1 + {r} % 10]",
    ),
    Column(
        "email", "VARCHAR(64) NOT NULL", "String", "concat('user', {r} % 999983, '@example.com')"
    ),
    Column("note", "VARCHAR(100)", "Nullable(String)", f"if({{r}} % 4 = 0, NULL, {_NOTE})"),
    Column("ship_date", "DATE NOT NULL", "Date32", "toDate('2022-01-01') + {r} % 1400"),
    Column(
        "created_at",
        "DATETIME NOT NULL",
        "DateTime64(0, 'UTC')",
        "toDateTime(1640995200 + {r} % 120000000, 'UTC')",
    ),
    Column(
        "updated_at",
        "DATETIME(6) NOT NULL",
        "DateTime64(6, 'UTC')",
        "fromUnixTimestamp64Micro(toInt64(1640995200000000 + {r} % 120000000000000), 'UTC')",
    ),
)
MYSQL_COLUMNS = ", ".join(f"{column.name} {column.mysql_type}" for column in COLUMNS)
CLICKHOUSE_COLUMNS = ", ".join(f"{column.name} {column.clickhouse_type}" for column in COLUMNS)


def load(source: MySQL, clickhouse: ClickHouse, native_file: Path) -> None:
    """Fills the source's `orders`, and writes the same rows as a Native file for the floor."""
    values = ", ".join(
        f"CAST({column.value.format(r=f'cityHash64(number, {seed})')} AS {column.clickhouse_type})"
        f" AS {column.name}"
        for seed, column in enumerate(COLUMNS)
    )
    rows = f"SELECT {values} FROM numbers({ROWS}) ORDER BY id"
    native_file.write_bytes(clickhouse.run(f"{rows} FORMAT Native"))
    text_file = native_file.with_suffix(".tsv")
    text_file.write_bytes(clickhouse.run(f"{rows} FORMAT TSV"))
    source.run(f"SET sql_log_bin = 0; CREATE TABLE orders ({MYSQL_COLUMNS})")
    source.run("LOAD DATA INFILE %s INTO TABLE orders; ANALYZE TABLE orders", str(text_file))
    text_file.unlink()


def _terms(column: Column) -> tuple[str, str, str]:
    """A whole number for each cell, in the SQL of MySQL, ClickHouse and PostgreSQL."""
    name, kind = column.name, column.mysql_type
    if "CHAR" in kind:  # the one hash that all three have
        return (
            f"CAST(CONV(LEFT(SHA2({name}, 256), 7), 16, 10) AS SIGNED)",
            f"intDiv(reinterpretAsUInt32(reverse(left(SHA256({name}), 4))), 16)",
            f"('x' || left(encode(sha256(convert_to({name}, 'UTF8')), 'hex'), 7))::bit(28)::int",
        )
    if "DATE" in kind:
        return (
            f"TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {name})",
            f"toUnixTimestamp64Micro(toDateTime64({name}, 6, 'UTC'))",
            f"extract(epoch FROM {name}) * 1000000",
        )
    if "DECIMAL" in kind:
        return f"{name} * 100", f"toDecimal128({name}, 2) * 100", f"{name} * 100"
    if "DOUBLE" in kind:
        rounded = f"round({name} * 1e7)"
        return f"CAST({rounded} AS SIGNED)", rounded, rounded
    return name, name, name


class Fingerprint:
    """The row count and each column's sum, weighted by id so that misplaced values show."""

    _WEIGHT = "(1 + id % 97)"

    def __init__(self, source: MySQL, rows: str = "orders") -> None:
        sums = ", ".join(f"SUM({_terms(column)[0]} * {self._WEIGHT})" for column in COLUMNS)
        (self._wanted,) = source.rows(f"SELECT COUNT(*), {sums} FROM {rows}")

    def mismatch(self, target: ClickHouse, rows: str = "orders") -> str:
        """Names what differs in the target. Empty when nothing does."""
        sums = ", ".join(
            f"toString(sum(toInt128({_terms(column)[1]}) * {self._WEIGHT}))" for column in COLUMNS
        )
        try:
            (found,) = target.rows(f"SELECT count(), {sums} FROM {rows}", final=1)
        except ClickHouseError as error:
            return str(error)[:160]
        return self._compare(found)

    def mismatch_in(self, target: Postgres) -> str:
        sums = ", ".join(f"sum(({_terms(c)[2]})::numeric * {self._WEIGHT})" for c in COLUMNS)
        return self._compare(target.rows(f"SELECT count(*), {sums} FROM orders")[0])

    def mismatch_with(self, other: "Fingerprint") -> str:
        return self._compare(other._wanted)

    def _compare(self, found: tuple[Any, ...]) -> str:
        if found[0] != self._wanted[0]:
            return f"{found[0]:,} rows, not {self._wanted[0]:,}"
        wrong = [
            column.name
            for column, wanted, got in zip(COLUMNS, self._wanted[1:], found[1:], strict=True)
            if got is None or Decimal(got) != wanted
        ]
        return f"wrong {', '.join(wrong)}" if wrong else ""
