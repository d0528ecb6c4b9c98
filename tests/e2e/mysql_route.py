"""Routes that lead into MySQL or MariaDB."""

import json
from collections import Counter

from tests.e2e.oracle_route import OracleRoute
from tests.e2e.route import Route
from tests.harness.compare import describe_difference
from tests.harness.mysql import quote_name

_READ_AS = {"bit": "CAST({} AS UNSIGNED)", "float": "CAST({} AS DOUBLE)"}


def _counted(client, table, types):
    def value(cell, kind):
        return json.dumps(json.loads(cell), sort_keys=True) if kind == "json" and cell else cell

    selected = (_READ_AS.get(kind, "{}").format(quote_name(name)) for name, kind in types.items())
    rows = client.rows(f"SELECT {', '.join(selected)} FROM {quote_name(table)}")
    return Counter(tuple(map(value, row, types.values())) for row in rows)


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
