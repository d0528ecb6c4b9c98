"""One test's Oracle schema, target database and runs of Tailrace."""

import threading
from dataclasses import replace

from tests.e2e.route import Route
from tests.harness.oracle import Oracle, client_environment, quote_name
from tests.harness.oracle_compare import differences
from tests.oracle_sim import Operation

MINING = r"SQL_REDO.* FROM V\$LOGMNR_CONTENTS"
SIMPLE_TABLE = "CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(200))"


class OracleRoute(Route):
    """`source` is the schema's owner. The job takes all of its tables unless `options` say."""

    def __init__(self, server, schema, target, folder, stack):
        self.server, self.schema, self.target = server, schema, target
        self.source = stack.enter_context(server.schema(schema))
        self.admin = stack.enter_context(Oracle(server.admin))
        self.source_url, self.target_url = self.url(), target.url()
        self.options = {}
        self.environment = dict(client_environment())
        self.folder = folder
        self.runs = []
        self._stack = stack

    def url(self, login=None, address=None, **options):
        return (login or self.server.reader).url(address, poll_interval="50ms", **options)

    def _job(self):
        if not self.options:
            return [*super()._job(), "--table", f"{self.schema}.*"]
        self.options.setdefault("tables", [f"{self.schema}.*"])
        return super()._job()

    def launch(self, *arguments, env=None, **how):
        return super().launch(*arguments, env=self.environment | (env or {}), **how)

    # The source

    def create(self, script=SIMPLE_TABLE):
        """Runs the script, and has all columns logged in the tables that it makes."""
        before = set(self.source.tables())
        self.source.run(script)
        self.log_all_columns(*set(self.source.tables()) - before)

    def log_all_columns(self, *tables):
        for table in sorted(tables):
            self.source.run(
                f"ALTER TABLE {quote_name(table)} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS"
            )

    def insert(self, *keys, table="t"):
        self.source.insert(table, [(key, f"row {key}") for key in keys])

    def use_new_login(self, grants):
        """Points the job at a new local user with these privileges."""
        login = replace(self.server.admin, user=f"{self.schema}_TAILRACE", password="Secret_1")
        self.admin.run(f"CREATE USER {login.user} IDENTIFIED BY {login.password}")
        self._stack.callback(self.admin.run, f"DROP USER {login.user}")
        self.admin.run(f"GRANT {grants} TO {login.user}")
        self.source_url = self.url(login)
        return login

    def differences(self, *tables, **how):
        tables = tables or self.source.tables()
        assert tables
        found = (differences(self.source, self.target, table, **how) for table in tables)
        return "\n".join(filter(None, found))

    def ids(self):
        return [key for (key,) in self.rows("id")]

    def restart_scn(self):
        """Where mining would begin again."""
        position = self._poll_status()["position"]
        return int(position.split()[0].removeprefix("scn="))

    # The simulator

    @property
    def database(self):
        return self.server.database

    def inner_session(self, thread=1, service=None):
        """A session of the simulator itself, which has more to set than a client's."""
        login = self.source.login
        return self.database.connect(
            login.user, login.password, service or login.service, thread=thread
        )

    def commit_redo(self, operation, text, **columns):
        """Makes up a transaction with one change to the table T, whose rows stay as they are."""
        xid, row = (99, 9, 9), "AAAR7QAAFAAAACGAA8"
        table = f"{self.schema}.T"
        self.database.append_redo(operation, text, xid=xid, table=table, ROW_ID=row, **columns)
        self.database.append_redo(Operation.COMMIT, "commit", xid=xid)

    def outdate_redo(self):
        """Turns all redo so far into `COL n`, as DDL that the job has yet to reach would."""
        with self.database.lock:
            for container in self.database.containers:
                for table in container.tables():
                    table.version += 1

    def on_next(self, pattern, action, **when):
        return self.database.on_next(pattern, action, user=self.server.reader.user, **when)

    def fail_next(self, pattern, code, **when):
        return self.database.fail_next(pattern, code, user=self.server.reader.user, **when)

    def hang_next(self, pattern, *, spare=0):
        """Hangs all but the first few such statements. Returns events: one has hung; go on."""
        hung, released = threading.Event(), threading.Event()
        spared = threading.Semaphore(spare)

        def hang():
            if not spared.acquire(blocking=False):
                hung.set()
                self.server.listener.hang(released)

        self.on_next(pattern, hang, times=10**9)
        return hung, released

    def wait_for_passes(self, sync, count=2):
        """With two, one has begun and ended since the call."""
        passes = self.on_next(MINING, lambda: None, times=count)
        self.wait(sync, "LogMiner to be read", lambda: passes.fired == count)
