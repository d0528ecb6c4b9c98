"""Statements about sessions, transactions, users, privileges and the database as a whole."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from tests.oracle_sim import formats, relations, values
from tests.oracle_sim.containers import SYSTEM_PRIVILEGES, Container, User
from tests.oracle_sim.errors import ora
from tests.oracle_sim.lexer import END, Reader

if TYPE_CHECKING:
    from tests.oracle_sim.session import Session

LOGGING_LEVELS = "ALL", "PRIMARY KEY", "UNIQUE", "FOREIGN KEY"
_MASKS = {
    "NLS_DATE_FORMAT": ("date_format", "DATE"),
    "NLS_TIMESTAMP_FORMAT": ("timestamp_format", "TIMESTAMP"),
    "NLS_TIMESTAMP_TZ_FORMAT": ("timestamp_tz_format", values.TIMESTAMP_TZ),
}
# Settings that can have only the value that is simulated.
_FIXED = {
    "NLS_CALENDAR": ("GREGORIAN",),
    "NLS_LANGUAGE": ("AMERICAN", "ENGLISH"),
    "NLS_DATE_LANGUAGE": ("AMERICAN", "ENGLISH"),
    "NLS_TERRITORY": ("AMERICA",),
    "NLS_SORT": ("BINARY",),
    "NLS_COMP": ("BINARY",),
    "NLS_LENGTH_SEMANTICS": ("BYTE",),
}


def run(reader: Reader, session: Session) -> bool:
    """False if the statement is none of these."""
    phrase = reader.accept(*_STATEMENTS)
    if not phrase:
        return False
    if phrase.split()[0] in ("CREATE", "DROP", "GRANT", "REVOKE") or phrase == "ALTER USER":
        session.commit()
    _STATEMENTS[phrase](reader, session)
    reader.finish()
    return True


def _commit(reader: Reader, session: Session) -> None:
    reader.accept("WORK")
    reader.finish()
    session.commit()


def _rollback(reader: Reader, session: Session) -> None:
    reader.accept("WORK")
    if reader.accept("TO SAVEPOINT", "TO"):
        session.begin().rollback_to(reader.name())
    else:
        reader.finish()
        session.rollback()


def _savepoint(reader: Reader, session: Session) -> None:
    transaction = session.begin()
    transaction.savepoints[reader.name()] = len(transaction.changes)


def _set_constraints(reader: Reader, session: Session) -> None:
    session.begin().all_deferred = reader.expect("DEFERRED", "IMMEDIATE") == "DEFERRED"


def _alter_session(reader: Reader, session: Session) -> None:
    while reader.peek() is not END:
        name = reader.name()
        reader.expect("=")
        value = reader.string() if reader.peek().kind == "string" else reader.name()
        if name in _MASKS:
            attribute, kind = _MASKS[name]
            formats.elements(value, kind)
            session.nls = replace(session.nls, **{attribute: value})  # type: ignore[arg-type]
        elif name == "NLS_NUMERIC_CHARACTERS" and len(value) == 2:
            session.nls = replace(session.nls, numeric_characters=value)
        elif name == "TIME_ZONE":
            zone = (
                session.database.dbtimezone if value == "DBTIMEZONE" else formats.parse_zone(value)
            )
            session.nls = replace(session.nls, zone=zone)
        elif name == "CURRENT_SCHEMA":
            if value not in session.container.users:
                raise ora(1435)
            session.schema = value
        elif name == "CONTAINER":
            _enter(value.upper(), session)
        elif value.upper() not in _FIXED.get(name, ()):
            raise ora(2248, f"{name} = {value}")


def _enter(name: str, session: Session) -> None:
    if not session.database.cdb:
        raise ora(65090)
    target = next((each for each in session.database.containers if each.name == name), None)
    if not target:
        raise ora(65011, name)
    target.require(session.user, "SET CONTAINER")
    if not session.container.users[session.user].common:
        raise ora(1031)
    session.container, session.schema = target, session.user


def _alter_system(reader: Reader, session: Session) -> None:
    database = session.database
    session.container.require(session.user, "ALTER SYSTEM")
    action = reader.expect("SWITCH LOGFILE", "ARCHIVE LOG CURRENT")
    if session.container is not database.root:
        raise ora(65040)
    for thread in database.threads.values():
        if not thread.closed_scn and (thread.number == session.thread or "ARCHIVE" in action):
            database.switch_log(thread.number)


def logging_levels(reader: Reader) -> list[str]:
    """Reads "(ALL, PRIMARY KEY) COLUMNS"."""
    levels = reader.bracketed(lambda: reader.expect(*LOGGING_LEVELS))
    reader.expect("COLUMNS")
    return levels


def _alter_database(reader: Reader, session: Session) -> None:
    session.container.require(session.user, "ALTER DATABASE")
    if phrase := reader.accept("FORCE LOGGING", "NO FORCE LOGGING"):
        session.database.force_logging = phrase == "FORCE LOGGING"
        return
    adding = reader.expect("ADD", "DROP") == "ADD"
    reader.expect("SUPPLEMENTAL LOG DATA")
    levels = set(logging_levels(reader)) if reader.sees("(") else {"MIN"}
    present = session.container.supplemental
    session.container.supplemental = present | levels if adding else present - levels


def _reach(reader: Reader, session: Session, default_all: bool = False) -> list[Container]:
    """The containers that a closing "CONTAINER = ALL" or "CONTAINER = CURRENT" names."""
    database = session.database
    phrase = reader.accept("CONTAINER = ALL", "CONTAINER = CURRENT")
    if not (phrase.endswith("ALL") or default_all):
        return [session.container]
    if not database.cdb or session.container is not database.root:
        raise ora(65040 if database.cdb else 65090)
    return database.containers


def _account_options(reader: Reader, user: User) -> None:
    while reader.peek() is not END and not reader.sees("CONTAINER"):
        if reader.accept("IDENTIFIED BY"):
            token = reader.take()
            user.password, user.expired = reader.sql[token.start : token.end].strip('"'), False
        elif phrase := reader.accept("ACCOUNT LOCK", "ACCOUNT UNLOCK"):
            user.locked = phrase == "ACCOUNT LOCK"
        elif reader.accept("PASSWORD EXPIRE"):
            user.expired = True
        else:
            reader.expect("DEFAULT TABLESPACE", "TEMPORARY TABLESPACE", "QUOTA UNLIMITED ON")
            reader.name()


def _create_user(reader: Reader, session: Session) -> None:
    database, container = session.database, session.container
    container.require(session.user, "CREATE USER")
    name = reader.name()
    common = database.cdb and container is database.root
    if database.cdb and common != name.startswith("C##"):
        raise ora(65096)
    if name in container.users or name in container.roles:
        raise ora(1920, name)
    user = User(name, "", next(database.serial_numbers), common=common)
    _account_options(reader, user)
    for each in _reach(reader, session, default_all=common):
        each.users[name] = user


def _user(reader: Reader, session: Session, privilege: str) -> User:
    session.container.require(session.user, privilege)
    name = reader.name()
    if name not in session.container.users:
        raise ora(1918, name)
    return session.container.users[name]


def _alter_user(reader: Reader, session: Session) -> None:
    _account_options(reader, _user(reader, session, "ALTER USER"))
    _reach(reader, session)


def _drop_user(reader: Reader, session: Session) -> None:
    user = _user(reader, session, "DROP USER")
    reader.accept("CASCADE")
    for container in _reach(reader, session, default_all=user.common):
        for table in container.tables():
            table.purged |= table.owner == user.name
        container.objects = {k: each for k, each in container.objects.items() if k[0] != user.name}
        container.grants.pop(user.name, None)
        del container.users[user.name]
    session.database.ddl_count += 1


def _create_role(reader: Reader, session: Session) -> None:
    session.container.require(session.user, "CREATE ROLE")
    name = reader.name()
    for container in _reach(reader, session):
        container.roles.add(name)


def _grant(reader: Reader, session: Session, revoke: bool = False) -> None:
    container = session.container
    rights = reader.several(lambda: reader.text_until(",", "ON", "TO", "FROM"))
    rights = [" ".join(right.upper().split()).removesuffix(" PRIVILEGES") for right in rights]
    target = None
    if reader.accept("ON"):
        owner, name = reader.qualified("")
        target = container.objects.get((owner or session.schema, name))
        if not target:
            rights = [f"{right} ON {_system_object(owner, name)}" for right in rights]
    elif unknown := set(rights) - SYSTEM_PRIVILEGES - container.roles:
        raise ora(990, *unknown)
    reader.expect("FROM" if revoke else "TO")
    grantees = reader.several(lambda: reader.accept("PUBLIC") or reader.name())
    containers = _reach(reader, session)
    if not target or target.owner != session.user:
        container.require(session.user, "GRANT ANY PRIVILEGE")
    for grantee in grantees:
        if any(grantee not in each.users and grantee not in each.roles for each in containers):
            raise ora(1917, grantee)
        if target:
            pairs = {(grantee, right) for right in rights}
            target.grants = target.grants - pairs if revoke else target.grants | pairs
            continue
        for each in containers:
            held = each.grants.get(grantee, set())
            each.grants[grantee] = held - set(rights) if revoke else held | set(rights)


def _system_object(owner: str, name: str) -> str:
    if "V$" in name:
        raise ora(2030)
    views = {view.replace("V$", "V_$") for view in relations.SYSTEM_VIEWS}
    if owner not in ("", "SYS") or name not in {*views, "DBMS_LOGMNR", "DBMS_LOGMNR_D"}:
        raise ora(942, name)
    return name


_STATEMENTS: dict[str, Callable[[Reader, Session], None]] = {
    "COMMIT": _commit,
    "ROLLBACK": _rollback,
    "SAVEPOINT": _savepoint,
    "SET CONSTRAINTS ALL": _set_constraints,
    "ALTER SESSION SET": _alter_session,
    "ALTER SYSTEM": _alter_system,
    "ALTER DATABASE": _alter_database,
    "ALTER PLUGGABLE DATABASE": _alter_database,
    "CREATE USER": _create_user,
    "ALTER USER": _alter_user,
    "DROP USER": _drop_user,
    "CREATE ROLE": _create_role,
    "GRANT": _grant,
    "REVOKE": partial(_grant, revoke=True),
}
