"""Throwaway MariaDB and MySQL servers, with their default replication settings."""

import getpass
from pathlib import Path

import pymysql

from .certificates import Certificates
from .mysql import MySQL
from .paths import CACHE, require
from .process import Command, Process
from .server import HOST, Server, free_port
from .waiting import wait_for

_FROM_CONDA = "make installs it from conda-forge when micromamba is on the PATH"
_PROGRAMS = {
    "mariadb": (Path("/usr/sbin/mariadbd"), "install Debian's mariadb-server-core"),
    "mysql8": (CACHE / "mysql-8.0/bin/mysqld", _FROM_CONDA),  # GTIDs are off
    "mysql9": (CACHE / "mysql-9.6/bin/mysqld", _FROM_CONDA),  # GTIDs are on
}
KINDS = tuple(_PROGRAMS)


class MySQLServer(Server):
    def __init__(self, kind: str, *options: str, tls: Certificates | None = None) -> None:
        self.kind = kind
        self.is_mariadb = kind == "mariadb"
        self.port = free_port()
        self._program = require(*_PROGRAMS[kind])
        self._options = list(options)
        if tls:
            self._options += [f"--ssl-cert={tls.certificate}", f"--ssl-key={tls.key}"]

    def client(self, database: str = "mysql") -> MySQL:
        return MySQL(self.port, database)

    def _storage_options(self) -> list[str]:
        return ["--no-defaults", f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]

    def _initialize(self) -> None:
        command: Command = [self._program, *self._storage_options(), "--initialize-insecure"]
        if self.is_mariadb:
            command = [
                "mariadb-install-db",
                *self._storage_options(),
                "--auth-root-authentication-method=normal",
                "--skip-test-db",
                "--skip-name-resolve",
            ]
        Process([*command, "--innodb-flush-log-at-trx-commit=0"]).expect(0)

    def _command(self) -> Command:
        flavour = ["--binlog-format=ROW", "--log-slave-updates"]
        if not self.is_mariadb:
            flavour = ["--mysqlx=0"]
        return [
            self._program,
            *self._storage_options(),
            *flavour,
            f"--user={getpass.getuser()}",
            f"--bind-address={HOST}",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
            f"--secure-file-priv={self.folder}",
            f"--server-id={self.port}",
            "--log-bin=binlog",
            "--relay-log=relay",
            "--max-allowed-packet=256M",
            # Written at each commit but not synced: that survives kill -9, if not a power cut.
            "--innodb-flush-log-at-trx-commit=2",
            "--sync-binlog=0",
            "--innodb-doublewrite=0",
            *self._options,
        ]

    def _answers(self) -> bool:
        try:
            self.client().connect().close()
        except pymysql.OperationalError:
            return False
        return True

    def replicate_from(self, primary: "MySQLServer") -> None:
        statements = (
            "CHANGE MASTER TO MASTER_HOST = %s, MASTER_PORT = %s, MASTER_USER = 'root',"
            " MASTER_USE_GTID = slave_pos; START SLAVE"
            if self.is_mariadb
            else "CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_PORT = %s,"
            " SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1; START REPLICA"
        )
        with self.client() as admin:
            admin.run(statements, HOST, primary.port)

    def wait_until_level_with(self, primary: "MySQLServer") -> None:
        written, wait = "@@gtid_executed", "WAIT_FOR_EXECUTED_GTID_SET"
        if self.is_mariadb:
            written, wait = "@@gtid_binlog_pos", "MASTER_GTID_WAIT"
        with primary.client() as ahead, self.client() as behind:
            position = ahead.value(f"SELECT {written}")
            wait_for("the replica", lambda: behind.value(f"SELECT {wait}(%s, 1)", position) == 0)

    def promote(self) -> None:
        with self.client() as admin:
            admin.run("STOP REPLICA; RESET REPLICA ALL")
