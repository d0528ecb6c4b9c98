"""A non-CDB, the root or a PDB: its objects, its users and who may do what."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tests.oracle_sim.errors import ora
from tests.oracle_sim.tables import SchemaObject, Table

_ON_ANY_TABLE = "SELECT", "READ", "INSERT", "UPDATE", "DELETE", "FLASHBACK", "ALTER", "DROP"
SYSTEM_PRIVILEGES = {
    *(f"{verb} ANY TABLE" for verb in (*_ON_ANY_TABLE, "CREATE", "LOCK", "COMMENT")),
    *(f"CREATE {kind}" for kind in ("SESSION", "TABLE", "VIEW", "SEQUENCE", "USER", "ROLE")),
    *(f"ALTER {kind}" for kind in ("SESSION", "DATABASE", "SYSTEM", "USER")),
    *("SET CONTAINER", "LOGMINING", "SELECT ANY TRANSACTION", "SELECT ANY DICTIONARY"),
    *("UNLIMITED TABLESPACE", "GRANT ANY PRIVILEGE", "DROP USER"),
}
_ROLES = {
    "PUBLIC": set(),
    "CONNECT": {"CREATE SESSION", "SET CONTAINER"},
    "RESOURCE": {"CREATE TABLE", "CREATE SEQUENCE"},
    "SELECT_CATALOG_ROLE": set(),
    "EXECUTE_CATALOG_ROLE": set(),
    "DBA": SYSTEM_PRIVILEGES | {"SELECT_CATALOG_ROLE", "EXECUTE_CATALOG_ROLE"},
}


@dataclass
class User:
    """A common user is one object, shared by all containers."""

    name: str
    password: str
    id: int
    oracle_maintained: bool = False
    common: bool = False
    locked: bool = False
    expired: bool = False


@dataclass(eq=False)
class Container:
    name: str
    id: int
    users: dict[str, User] = field(default_factory=dict)
    objects: dict[tuple[str, str], SchemaObject] = field(default_factory=dict)
    sequences: dict[tuple[str, str], Iterator[int]] = field(default_factory=dict)
    roles: set[str] = field(default_factory=lambda: set(_ROLES))
    # By user or role: roles, system privileges, and rights on SYS's objects as "SELECT ON V_$LOG".
    grants: dict[str, set[str]] = field(
        default_factory=lambda: {role: set(held) for role, held in _ROLES.items()}
    )
    # Database-wide supplemental logging: any of MIN, PRIMARY KEY, UNIQUE, FOREIGN KEY and ALL.
    supplemental: set[str] = field(default_factory=set)
    # When a PDB was opened with RESETLOGS of its own, as after a flashback.
    resetlogs_scns: list[int] = field(default_factory=list)

    def tables(self) -> list[Table]:
        return [each for each in self.objects.values() if isinstance(each, Table)]

    def table(self, owner: str, name: str) -> Table:
        found = self.objects.get((owner, name))
        if not isinstance(found, Table):
            raise ora(942, f"{owner}.{name}")
        return found

    def held_by(self, user: str) -> set[str]:
        """The user's own name, and all that is granted to it directly or through roles."""
        held, pending = set(), [user, "PUBLIC"]
        while pending:
            name = pending.pop()
            if name not in held:
                held.add(name)
                pending += self.grants.get(name, ())
        return held

    def require(self, user: str, privilege: str) -> None:
        if privilege not in self.held_by(user):
            raise ora(1031, privilege)

    def may(self, user: str, verb: str, target: SchemaObject) -> bool:
        if user == target.owner:
            return True
        held, verbs = self.held_by(user), (verb, "READ") if verb == "SELECT" else (verb,)
        return any(f"{each} ANY TABLE" in held for each in verbs) or any(
            grantee in held and granted in (*verbs, "ALL") for grantee, granted in target.grants
        )

    def may_see(self, user: str, target: SchemaObject) -> bool:
        return any(
            self.may(user, verb, target) for verb in ("SELECT", "INSERT", "UPDATE", "DELETE")
        )

    def demand(self, user: str, verb: str, target: SchemaObject) -> None:
        if not self.may(user, verb, target):
            raise ora(1031 if self.may_see(user, target) else 942)

    def may_read(self, user: str, system_view: str) -> bool:
        grant = f"SELECT ON {system_view.replace('V$', 'V_$')}"
        return bool(self.held_by(user) & {"SELECT_CATALOG_ROLE", "SELECT ANY DICTIONARY", grant})
