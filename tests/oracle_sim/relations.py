"""Finds what a name in FROM stands for, subject to the user's privileges."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from tests.oracle_sim import dictionary, dynamic_views, logminer_contents, queries
from tests.oracle_sim.errors import ora
from tests.oracle_sim.grammar import Node, only, parse
from tests.oracle_sim.scopes import Field, Scope, Statement
from tests.oracle_sim.system_views import SystemView
from tests.oracle_sim.tables import Snapshot, Table, View
from tests.oracle_sim.values import Row

SYSTEM_VIEWS: dict[str, SystemView] = {
    **dictionary.VIEWS,
    **dynamic_views.VIEWS,
    "V$LOGMNR_CONTENTS": logminer_contents.VIEW,
}


@dataclass
class Relation:
    """`rows` is told the values wanted at some positions, and may leave out rows that differ."""

    fields: list[Field]
    rows: Callable[[dict[int, Any]], Iterable[Row]]
    correlated: bool = False


def resolve(node: Node, scope: Scope) -> Relation:
    statement = scope.statement
    if node.args.get("alias"):
        only(node.args["alias"], "this")
        if not node.args["alias"].this.args.get("quoted"):
            raise ora(933, f"{node.alias} is a reserved word")
    if node.key == "subquery":
        only(node, "this", "alias")
        return _inline(node.this, [], scope, scope.named_queries)
    if node.key != "table" or node.this.key != "identifier":
        raise ora(3001, f"{node.key} in FROM")
    only(node, "this", "db", "alias", "version", "partition")
    if not node.db and (named := scope.named_queries.get(node.name)):
        others = {name: each for name, each in scope.named_queries.items() if each is not named}
        return _inline(named.this, named.alias_column_names, scope, others)
    container, owner = statement.session.container, node.db or statement.schema
    found = container.objects.get((owner, node.name))
    if found and container.may(statement.user, "SELECT", found):
        if isinstance(found, View):
            return view_relation(found, statement)
        return _table(container.table(owner, node.name), node, statement)
    if node.db in ("", "SYS"):
        only(node, "this", "db", "alias")
        return _system_view(node.name, bool(node.db), statement)
    raise ora(942, f"{owner}.{node.name}")


def _inline(node: Node, names: list[str], scope: Scope, named: dict[str, Node]) -> Relation:
    # It sees the enclosing queries, but not its neighbours in FROM.
    between = Scope(scope.statement, scope.parent, named_queries=named)
    query = queries.compile_query(node, scope.statement, between)
    scope.correlated |= query.correlated
    if names and len(names) != len(query.columns):
        raise ora(1789)
    names = names or [column.name for column in query.columns]
    fields = [Field("", c.named(name)) for c, name in zip(query.columns, names, strict=True)]

    def rows(_: dict[int, Any]) -> Iterator[Row]:
        return query.rows()

    return Relation(fields, rows, query.correlated)


def view_relation(view: View, statement: Statement) -> Relation:
    as_owner = replace(statement, schema=view.owner, user=view.owner)
    return _inline(parse(view.text), view.column_names, Scope(as_owner), {})


def _system_view(name: str, qualified: bool, statement: Statement) -> Relation:
    session = statement.session
    # V$X is a public synonym of SYS.V_$X.
    view = SYSTEM_VIEWS.get(name.replace("V_$", "V$"))
    if not view or ("V$" in name if qualified else "V_$" in name):
        raise ora(942, name)
    guarded = "$" in name or name.startswith("DBA_")
    if guarded and name != "V$VERSION" and not session.container.may_read(statement.user, name):
        raise ora(942, name)
    # Read now, so that all the views of one statement show one moment.
    rows = view.rows(session)
    return Relation([Field("", column) for column in view.columns], lambda _: rows)


def table_fields(table: Table, qualifier: str = "") -> list[Field]:
    return [Field(qualifier, column, 0, hidden) for column, hidden in table.layout()]


def _table(table: Table, node: Node, statement: Statement) -> Relation:
    database, snapshot = statement.session.database, statement.snapshot
    version = node.args.get("version")
    if version:
        snapshot = _flashback(table, version, statement)
    segments = None
    if partition := node.args.get("partition"):
        segments = {table.partition(each.name).data_object_id for each in partition.expressions}
    fields, scan = table_fields(table), table.scanner(snapshot)

    def rows(fixed: dict[int, Any]) -> Iterator[Row]:
        for row in scan(fixed):
            if version and snapshot.scn < database.oldest_undo_scn:
                raise ora(1555)
            if segments is None or row[0].data_object in segments:
                yield row

    return Relation(fields, rows)


def _flashback(table: Table, version: Node, statement: Statement) -> Snapshot:
    database = statement.session.database
    if (version.name, version.args["kind"]) != ("SCN", "AS OF"):
        raise ora(3001, "flashback by anything but AS OF SCN")
    if not statement.session.container.may(statement.user, "FLASHBACK", table):
        raise ora(1031)
    scn = queries.integer_of(version.expression, statement) or 0
    if scn < table.definition_scn and scn <= database.scn:
        raise ora(1466 if scn >= database.first_scn else 8181)
    age = database.time_of(scn).instant() - table.last_ddl.instant()
    if abs(age) < database.ddl_blur_seconds * 10**9:
        raise ora(1466)
    return Snapshot(scn, None, 0)
