"""Checks keys against the changes of a statement or, for deferred ones, of a transaction."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tests.oracle_sim.containers import Container
from tests.oracle_sim.errors import ora
from tests.oracle_sim.tables import Constraint, Snapshot, Table
from tests.oracle_sim.values import Row

if TYPE_CHECKING:
    from tests.oracle_sim.transactions import Change, Transaction


def references_to(table: Table, container: Container) -> Iterator[tuple[Table, Constraint]]:
    for child in container.tables():
        for constraint in child.constraints:
            if constraint.enabled and constraint.parent and constraint.parent[0] is table:
                yield child, constraint


def rows_with(table: Table, constraint: Constraint, key: Row, own: Transaction | None) -> list[Row]:
    """The rows that have the key now. Refuses if that hangs on another open transaction."""
    found = []
    for rowid in constraint.holders.get(key, ()):
        if not (versions := table.rows.get(rowid)):
            continue
        row, writer = versions[-1].row, versions[-1].transaction
        has_key = bool(row and constraint.key(row) == key)
        if writer is not own and writer.commit_scn is None:
            committed = Snapshot(writer.database.scn, None, 0).see(versions)
            if has_key != bool(committed and constraint.key(committed) == key):
                raise ora(54, "another transaction has changed the key")
        if row and has_key:
            found.append(row)
    return found


def check_row(table: Table, constraint: Constraint, row: Row, own: Transaction | None) -> None:
    key, name = constraint.key(row), f"{table.owner}.{constraint.name}"
    if constraint.parent:
        if None not in key and not rows_with(*constraint.parent, key, own):
            raise ora(2291, name)
    elif set(key) != {None} and len(rows_with(table, constraint, key, own)) > 1:
        raise ora(1, name)


def check(changes: list[Change], own: Transaction, *, deferred: bool) -> None:
    def due(constraint: Constraint) -> bool:
        waits = constraint.initially_deferred if own.all_deferred is None else own.all_deferred
        in_turn = constraint.deferrable if deferred else not (constraint.deferrable and waits)
        return constraint.enabled and constraint.kind != "C" and in_turn

    for table in {change.table: None for change in changes}:
        keys = list(filter(due, table.constraints))
        references = [each for each in references_to(table, own.container) if due(each[1])]
        for change in changes:
            if change.table is not table:
                continue
            if row := table.rows[change.rowid][-1].row:
                for constraint in keys:
                    check_row(table, constraint, row, own)
            for child, reference in references:
                if change.old and orphans(child, reference, change.old, own):
                    raise ora(2292, f"{child.owner}.{reference.name}")


def orphans(child: Table, reference: Constraint, former: Row, own: Transaction) -> list[Row]:
    """The child's rows that have lost their parent, which was the row `former`."""
    assert reference.parent
    key = reference.parent[1].key(former)
    if None in key or rows_with(*reference.parent, key, own):
        return []
    return rows_with(child, reference, key, own)
