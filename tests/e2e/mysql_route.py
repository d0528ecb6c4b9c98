"""Routes that lead into MySQL or MariaDB."""

import json
from collections import Counter
from decimal import Decimal

from tests.e2e.oracle_route import OracleRoute
from tests.e2e.route import Route
from tests.harness.compare import describe_difference, mysql_cells, without_trailing_zeros
from tests.harness.mysql import quote_name
from tests.harness.oracle_compare import float_bits
from tests.harness.postgres_compare import source_cells

_READ_AS = {"bit": "CAST({} AS UNSIGNED)", "float": "CAST({} AS DOUBLE)"}


def _counted(client, table, types):
    def value(cell, kind):
        return json.dumps(json.loads(cell), sort_keys=True) if kind == "json" and cell else cell

    selected = (_READ_AS.get(kind, "{}").format(quote_name(name)) for name, kind in types.items())
    rows = client.rows(f"SELECT {', '.join(selected)} FROM {quote_name(table)}")
    return Counter(tuple(map(value, row, types.values())) for row in rows)


def _parsed(cell, landed_type):
    if cell is None:
        return None
    if landed_type in ("float", "double"):
        return float_bits(cell)
    if landed_type.endswith(("int", "decimal")):
        return Decimal({b"true": "1", b"false": "0"}.get(cell) or cell.decode())
    return without_trailing_zeros(cell) if landed_type == "datetime" else cell


def foreign_differences(source, target, table, skipped=()):
    """For a source of another kind. Columns pair up by their place."""
    pairs = zip(
        source.column_types(table).items(), target.column_types(table.lower()).items(), strict=True
    )
    own, landed = map(
        dict, zip(*(pair for pair in pairs if pair[1][0] not in skipped), strict=True)
    )
    selected = [_READ_AS.get(kind, "{}").format(name) for name, kind in landed.items()]
    sides = source_cells(source, table, own), mysql_cells(target, table.lower(), selected)
    # The widest decimals land as text.
    kinds = [
        "decimal" if "Decimal" in a else b
        for a, b in zip(own.values(), landed.values(), strict=True)
    ]
    counted = (Counter(tuple(map(_parsed, row, kinds)) for row in rows) for rows in sides)
    return describe_difference(table, list(own), *counted)


class IntoMySQL:
    def rows(self, columns="*", table="t"):
        return self.target.rows(f"SELECT {columns} FROM {table} ORDER BY 1")


class MySQLToMySQL(IntoMySQL, Route):
    def differences(self, *tables, source=None):
        source, found = source or self.source, []
        for table in tables or source.tables():
            types = source.column_types(table)
            if not self.target.column_types(table):
                return f"the target has no table {table}"
            sides = (_counted(client, table, types) for client in (source, self.target))
            found.append(describe_difference(table, list(types), *sides))
        assert found
        return "\n".join(filter(None, found))


class OracleToMySQL(IntoMySQL, OracleRoute):
    pass


class MySQLTarget:
    """Lets a server hold a route's target beside its source."""

    def __init__(self, server):
        self.server, self.client = server, self

    def using(self, database):
        return self.server.client(f"{database}_copy")
