"""A throwaway PostgreSQL server."""

import os
import pwd
import shutil
import signal

import psycopg

from .paths import CACHE, require
from .postgres import SUPERUSER, Postgres
from .process import Command, Process
from .server import HOST, Server, free_port

_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "fsync": "off",
    "full_page_writes": "off",
    "jit": "off",
    "shared_buffers": "32MB",
    # Files in the server's folder go with it, however it ends.
    "dynamic_shared_memory_type": "mmap",
    # Unusual, so that a client that relies on the usual ones is found out.
    "TimeZone": "Asia/Kathmandu",
    "DateStyle": "SQL, DMY",
    "IntervalStyle": "sql_standard",
}


class PostgresServer(Server):
    """The superuser needs no password, and every other login does."""

    def __init__(self) -> None:
        self._installation = require(CACHE / "postgresql-15", "make unpacks it from Debian")
        self._prefix: list[str] = []
        self.client = Postgres(free_port())

    def _hand_over_to_nobody(self) -> None:
        """PostgreSQL refuses to run as root, and others may be unable to enter root's cache."""
        nobody = pwd.getpwnam("nobody")
        self._installation = shutil.copytree(self._installation, self.folder / "usr", symlinks=True)
        os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        identity = [f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
        # A change of user clears the signal that ends a child with its parent.
        self._prefix = ["setpriv", *identity, "--pdeathsig", "QUIT"]

    def _program(self, name: str) -> Command:
        program = self._installation / "lib/postgresql/15/bin" / name
        return [*self._prefix, program, "-D", self.folder / "data"]

    def _initialize(self) -> None:
        if os.geteuid() == 0:
            self._hand_over_to_nobody()
        options = [f"--username={SUPERUSER}", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        Process([*self._program("initdb"), *options], cwd=self.folder).expect()
        (self.folder / "data/pg_hba.conf").write_text(
            f"host all {SUPERUSER} {HOST}/32 trust\nhost all all {HOST}/32 scram-sha-256\n"
        )

    def _command(self) -> Command:
        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        return [*self._program("postgres"), f"--port={self.client.port}", *settings]

    def _answers(self) -> bool:
        try:
            with self.client.session() as probe:
                probe.run("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def stop(self) -> None:
        """SIGTERM would wait for the clients to leave."""
        self.process.send(signal.SIGINT)
        self.process.wait()

    def kill(self) -> None:
        """Like a crash, but it takes the backends and the shared memory with it."""
        self.process.send(signal.SIGQUIT)
        self.process.wait()
