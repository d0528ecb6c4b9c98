"""The two servers of a benchmark, started for one invocation or kept up for many."""

import json
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.harness.clickhouse import ClickHouse, ClickHouseServer
from tests.harness.mysql import MySQL
from tests.harness.mysql_server import MySQLServer
from tests.harness.paths import CACHE
from tests.harness.waiting import wait_for

from . import orders

_KEPT_RIG = CACHE / "bench-rig.json"
_MYSQL_OPTIONS = (
    "--innodb-buffer-pool-size=3G",
    "--innodb-redo-log-capacity=2G",
    "--innodb-flush-log-at-trx-commit=0",
)
_QUIET_WINDOW_SECONDS = 0.5
_QUIET_CPU_SECONDS = 0.03


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Rig:
    mysql_port: int
    mysql_pid: int
    native_port: int
    http_port: int
    clickhouse_pid: int
    folder: str

    def source(self, database: str = orders.DATABASE) -> MySQL:
        return MySQL(self.mysql_port, database)

    def target(self, database: str = "system") -> ClickHouse:
        return ClickHouse(self.native_port, self.http_port, database)

    @property
    def native_file(self) -> Path:
        return Path(self.folder) / "orders.native"

    def server_cpu_seconds(self) -> tuple[float, float]:
        return _cpu_seconds(self.mysql_pid), _cpu_seconds(self.clickhouse_pid)

    def wait_until_quiet(self) -> None:
        """No run should pay for the merges, purges or dirty pages of the one before."""

        def quiet() -> bool:
            os.sync()
            before = sum(self.server_cpu_seconds())
            time.sleep(_QUIET_WINDOW_SECONDS)
            idle = sum(self.server_cpu_seconds()) - before <= _QUIET_CPU_SECONDS
            return idle and not self.target().value("SELECT count() FROM merges")

        wait_for("the servers to fall quiet", quiet, seconds=600)


@contextmanager
def _new_rig() -> Iterator[Rig]:
    with MySQLServer("mysql9", *_MYSQL_OPTIONS) as mysql, ClickHouseServer() as clickhouse:
        rig = Rig(
            mysql.port,
            mysql.process.pid,
            clickhouse.client.native_port,
            clickhouse.client.http_port,
            clickhouse.process.pid,
            str(mysql.folder),
        )
        orders.load(rig.source().recreate(), rig.target(), rig.native_file)
        yield rig


def _kept_rig() -> Rig | None:
    with suppress(FileNotFoundError):
        rig = Rig(**json.loads(_KEPT_RIG.read_text()))
        if Path(f"/proc/{rig.mysql_pid}/cwd").readlink().parent == Path(rig.folder).resolve():
            return rig
    return None


@contextmanager
def open_rig() -> Iterator[Rig]:
    if kept := _kept_rig():
        yield kept
    else:
        with _new_rig() as rig:
            yield rig


def serve() -> None:
    """Keeps a rig up for other invocations to find, until interrupted."""
    with _new_rig() as rig:
        _KEPT_RIG.write_text(json.dumps(vars(rig)))
        try:
            print(f"SOURCE='{rig.source().url(ssl_mode='disabled')}'")
            print(f"TARGET='{rig.target('scratch').url()}'")
            print(f"TARGET_HTTP='{rig.target('scratch').url('http')}'")
            print("# Ready. make bench uses these servers until Ctrl-C.", flush=True)
            signal.pause()
        finally:
            _KEPT_RIG.unlink()
