"""Loads Oracle's own HR sample schema from its SQL*Plus scripts."""

import re
from collections.abc import Iterator
from pathlib import Path

from tests.oracle_sim.session import Session

_SQLPLUS_COMMAND = re.compile(r"\s*(REM|SET|PROMPT|--|$)", re.IGNORECASE)


def script_statements(script: str) -> Iterator[str]:
    """A statement ends at a semicolon that closes a line, and a block at a lone slash."""
    pending = ""
    for line in script.splitlines():
        if not pending and _SQLPLUS_COMMAND.match(line):
            continue
        block = pending.upper().startswith(("BEGIN", "DECLARE"))
        if block and line.strip() == "/":
            yield pending
            pending = ""
            continue
        pending += line + "\n"
        if not block and line.rstrip().endswith(";") and pending.count("'") % 2 == 0:
            yield pending.rstrip().removesuffix(";")
            pending = ""


def load_hr(admin: Session, sample_schemas: Path, owner: str = "HR") -> None:
    """Creates the owner, if need be, with seven tables and their rows."""
    if owner not in admin.container.users:
        admin.execute(f'CREATE USER "{owner}" IDENTIFIED BY hr')
        admin.execute(f'GRANT CONNECT, RESOURCE, CREATE VIEW TO "{owner}"')
    schema, admin.schema = admin.schema, owner
    try:
        for script in "hr_create.sql", "hr_populate.sql":
            for statement in script_statements((sample_schemas / "hr" / script).read_text("utf-8")):
                admin.execute(statement)
    finally:
        admin.schema = schema
