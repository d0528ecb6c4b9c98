"""One test's source database, target database and runs of Tailrace."""

import json

from tests.harness import postgres_compare
from tests.harness.compare import differences
from tests.harness.mysql import numbers
from tests.harness.relay import Relay
from tests.harness.tailrace import Tailrace
from tests.harness.waiting import DEADLINE_SECONDS, wait_for

PADDED_ROW_BYTES = 200


class Route:
    """Passes the two URLs to each run, or a job file once `options` holds anything."""

    def __init__(self, source_server, target_server, database, folder, stack):
        self.source_server, self.target_server = source_server, target_server
        self.is_mariadb = source_server.is_mariadb
        self.source = stack.enter_context(source_server.client(database).recreate())
        self.target = target_server.client.using(database).recreate()
        self.source_url, self.target_url = self.source.url(), self.target.url()
        self.options = {}
        self.folder = folder
        self.runs = []
        self._stack = stack

    # The source

    def session(self):
        return self._stack.enter_context(self.source.session())

    def set_global(self, name, value):
        """Until the test ends."""
        earlier = self.source.value(f"SELECT @@GLOBAL.{name}")

        def restore():
            with self.source.using("mysql") as admin:
                admin.run(f"SET GLOBAL {name} = %s", earlier)

        self._stack.callback(restore)
        self.source.run(f"SET GLOBAL {name} = %s", value)

    def create_login(self, grants, password=""):
        """Points the job at a new login with these privileges on every database."""
        user = self.source.database
        self.source.run(f"CREATE USER {user}@'%%' IDENTIFIED BY %s", password)
        self.source.run(f"GRANT {grants} ON *.* TO {user}@'%'")
        self.source_url = self.source.url(user=user, password=password)
        return user

    def create_padded_table(self, rows, table="t"):
        self.source.run(
            f"CREATE TABLE {table} (id INT PRIMARY KEY, v INT NOT NULL, pad VARCHAR(255));"
            f" INSERT INTO {table} SELECT n, n % 7, RPAD(n, {PADDED_ROW_BYTES}, SHA2(n, 256))"
            f" FROM {numbers(rows)} ORDER BY n; ANALYZE TABLE {table}"
        )

    def binlogs(self):
        return self.source.column("SHOW BINARY LOGS")

    def logged_event_types(self):
        """Of the newest binlog file."""
        return [row[2] for row in self.source.rows("SHOW BINLOG EVENTS IN %s", self.binlogs()[-1])]

    # The lines between

    def relay(self, port, tls=None):
        return self._stack.enter_context(Relay(port, tls))

    def relay_source(self, bytes_per_second=None):
        """A slow line makes a copy last long enough to be interrupted."""
        relay = self.relay(self.source.port)
        relay.reply_bytes_per_second = bytes_per_second
        self.source_url = self.source.url(port=relay.port)
        return relay

    # Runs

    def launch(self, *arguments, **how):
        self.runs.append(Tailrace(*arguments, cwd=self.folder, **how))
        return self._stack.enter_context(self.runs[-1])

    def _job(self):
        if not self.options:
            return [self.source_url, self.target_url]
        job = {"source": self.source_url, "target": self.target_url, **self.options}
        text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in job.items())
        path = self.folder / f"{self.source.database}.yaml"
        # A run that has just started may be reading the file.
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
        return [path]

    def start(self, verb, *flags, **how):
        return self.launch(verb, *self._job(), *flags, **how)

    def run(self, verb, *flags, code=0, seconds=DEADLINE_SECONDS, **how):
        return self.start(verb, *flags, **how).expect(code, seconds)

    def copy(self, *flags, **how):
        return self.run("copy", *flags, **how)

    def catch_up(self, *flags, **how):
        return self.run("sync", "--until-caught-up", *flags, **how)

    def follow(self, *flags):
        """Starts `sync`, and returns once it runs with every table live."""
        sync = self.start("sync", *flags)
        self.wait_until_live(sync)
        return sync

    # The state

    def _poll_status(self):
        """Before a job's first save, `status` may have nothing to report."""
        with Tailrace("status", *self._job(), "--json", cwd=self.folder) as status:
            status.wait().check_sound()
            return status.json if status.stdout else {"running": False, "tables": []}

    def states(self, field):
        return {table["name"]: table[field] for table in self._poll_status()["tables"]}

    # Waiting and checking

    def wait(self, process, what, probe):
        """Fails at once if the process ends first."""

        def alive_and_done():
            process.check_running()
            return probe()

        return wait_for(what, alive_and_done)

    def wait_until_live(self, sync):
        def live():
            status = self._poll_status()
            return status["running"] and {table["phase"] for table in status["tables"]} == {"live"}

        self.wait(sync, "every table to be live", live)

    def wait_for_phase(self, sync, table, phase):
        self.wait(sync, f"{table} to be {phase}", lambda: self.states("phase").get(table) == phase)

    def differences(self, *tables, **how):
        tables = tables or self.source.tables()
        assert tables
        found = (differences(self.source, self.target, table, **how) for table in tables)
        return "\n".join(filter(None, found))

    def assert_equal(self, *tables, **how):
        if found := self.differences(*tables, **how):
            raise AssertionError(found)

    def wait_until_equal(self, sync, *tables):
        try:
            self.wait(sync, "equal tables", lambda: not self.differences(*tables))
        except TimeoutError as timeout:
            raise AssertionError(f"{timeout}\n{self.differences(*tables)}") from None

    def rows(self, columns="*", table="t"):
        shown = "* EXCEPT (_sign, _version)" if columns == "*" else columns
        return self.target.rows(f"SELECT {shown} FROM {table} FINAL ORDER BY ALL")

    def apply(self, changes):
        """`changes` is SQL for the source, or a function that makes them."""
        if callable(changes):
            changes()
        else:
            self.source.run(changes)

    def through_copy(self, changes, **how):
        self.apply(changes)
        return self.copy("--json", **how)

    def through_log(self, changes, *, may_rebuild=False, **how):
        """A rebuild would hide a fault in reading the log, so there must be none."""
        before = by_table(self.catch_up("--json"), "generation")
        self.apply(changes)
        run = self.catch_up("--json", **how)
        assert may_rebuild or by_table(run, "generation") == before, run.stderr
        return run


class IntoPostgres:
    """Mixed into a route, reads its target as PostgreSQL."""

    def differences(self, *tables, **how):
        tables = tables or self.source.tables()
        assert tables
        found = (postgres_compare.differences(self.source, self.target, t, **how) for t in tables)
        return "\n".join(filter(None, found))

    def rows(self, columns="*", table="t"):
        return self.target.rows(f"SELECT * FROM (SELECT {columns} FROM {table}) r ORDER BY r")


class MySQLToPostgres(IntoPostgres, Route):
    pass


class ClickHouseToPostgres(IntoPostgres, Route):
    def __init__(self, source, target, folder, stack):
        self.source, self.target = source, target
        self.source_url, self.target_url = source.url(), target.url()
        self.options = {}
        self.folder = folder
        self.runs = []
        self._stack = stack


def by_table(run, field):
    return {table["name"]: table[field] for table in run.json["tables"]}
