"""The routes into PostgreSQL. A tool that leaves the key out has it built within its time."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tests.harness.paths import TAILRACE_RELEASE
from tests.harness.postgres import Postgres
from tests.harness.postgres_server import PostgresServer
from tests.harness.process import Command, Process
from tests.harness.waiting import wait_for

from . import backlogs, orders, tools
from .trials import CPU, RSS, RUN_LIMIT_SECONDS, WALL, Sample, Samples, Trials, failure

_SETTINGS = ("--shared_buffers=2GB", "--max_wal_size=8GB", "--dynamic_shared_memory_type=posix")
_COLUMNS = ", ".join(f"{column.name} {column.postgres_type}" for column in orders.COLUMNS)
_ADD_KEY = "ALTER TABLE orders ADD PRIMARY KEY (id)"


class _RoomyServer(PostgresServer):
    def _command(self) -> Command:
        return [*super()._command(), *_SETTINGS]


@contextmanager
def _server() -> Iterator[Postgres]:
    with _RoomyServer() as server, server.client as admin:
        yield admin


def _psql(target: Postgres, sql: str) -> str:
    return shlex.join(["psql", "--no-psqlrc", "--quiet", "--command", sql, target.url()])


def _then_key(script: str, target: Postgres) -> Command:
    return ["bash", "-o", "pipefail", "-c", f"{script} && {_psql(target, _ADD_KEY)}"]


def _time(trials: Trials, command: Command, target: Postgres, wanted: orders.Fingerprint) -> Sample:
    vacuums = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'autovacuum worker'"
    wait_for("vacuum to end", lambda: not target.value(vacuums), seconds=600)
    target.run("CHECKPOINT")
    trials.rig.wait_until_quiet()
    with Process(command, measured=True) as process:
        process.wait(RUN_LIMIT_SECONDS)
    cost = process.cost
    figures = {WALL: cost.wall_seconds, CPU: cost.cpu_seconds, RSS: cost.peak_megabytes}
    sample = failure(process) if process.code else Sample(figures, wanted.mismatch_in(target))
    target.drop()
    return sample


def _copies(trials: Trials, peer: str, command: Callable[[str, Postgres], Command]) -> Samples:
    wanted = orders.Fingerprint(trials.rig.source())
    with _server() as admin:

        def run(tool: str, _number: int) -> Sample:
            target = admin.using("copied").recreate()
            return _time(trials, command(tool, target), target, wanted)

        return trials.interleave(trials.entrants("tailrace", peer), run)


def from_mysql(trials: Trials) -> Samples:
    source = trials.rig.source()

    def command(tool: str, target: Postgres) -> Command:
        if tool == "tailrace":
            return tools.tailrace("copy", source, target)
        return _then_key(shlex.join(map(str, tools.apitap(source, target, table="orders"))), target)

    return _copies(trials, "apitap", command)


def from_clickhouse(trials: Trials) -> Samples:
    source = trials.rig.target("source").recreate()
    source.run(f"CREATE TABLE orders ({orders.CLICKHOUSE_COLUMNS}) ENGINE = MergeTree ORDER BY id")
    load = tools.curl(source, "&query=INSERT+INTO+orders+FORMAT+Native", "-X", "POST", "-T")
    Process([*load[:-1], trials.rig.native_file, load[-1]]).expect(0, RUN_LIMIT_SECONDS)
    job = trials.rig.native_file.with_name("keyed.yaml")

    def command(tool: str, target: Postgres) -> Command:
        if tool == "tailrace":
            job.write_text(f"source: {source.url()}\ntarget: {target.url()}\nkey: [id]\n")
            return [TAILRACE_RELEASE, "copy", job]
        target.run(f"CREATE TABLE orders ({_COLUMNS})")
        read = shlex.join(tools.curl(source, "", "--data-binary", "SELECT * FROM orders"))
        return _then_key(f"{read} | {_psql(target, 'COPY orders FROM STDIN')}", target)

    samples = _copies(trials, "pipe", command)
    source.drop()
    return samples


def catch_up(trials: Trials) -> Samples:
    source = backlogs.synced_source(trials, backlogs.SYNCED_ROWS)
    entrants = trials.entrants("tailrace", "apitap")
    with _server() as admin:

        def target_of(tool: str, number: int) -> Postgres:
            return admin.using(f"backlog_{tool}_{number}")

        for tool in filter(tools.is_installed, entrants):
            for number in range(trials.runs):
                with target_of(tool, number).recreate() as target:
                    Process(tools.catch_up(tool, source, target)).expect(0, RUN_LIMIT_SECONDS)
                    target.run("VACUUM ANALYZE")
        backlogs.commit_in_hundreds(source)
        wanted = orders.Fingerprint(source)

        def run(tool: str, number: int) -> Sample:
            target = target_of(tool, number)
            return _time(trials, tools.catch_up(tool, source, target), target, wanted)

        return trials.interleave(entrants, run)
