"""Servers are shared by the tests of one pytest process. Each test has databases of its own."""

import itertools
import os
import secrets
from contextlib import ExitStack
from functools import cache

import pytest

pytest.register_assert_rewrite(
    "tests.e2e.route", "tests.e2e.oracle_route", "tests.e2e.oracle_grammar"
)

from tests.e2e.mysql_route import MySQLTarget, MySQLToMySQL, OracleToMySQL  # noqa: E402
from tests.e2e.oracle_grammar import check_grammar  # noqa: E402
from tests.e2e.oracle_route import OracleRoute  # noqa: E402
from tests.e2e.route import ClickHouseToPostgres, IntoPostgres, MySQLToPostgres, Route  # noqa: E402
from tests.harness.certificates import Certificates  # noqa: E402
from tests.harness.clickhouse import ClickHouseServer  # noqa: E402
from tests.harness.mysql_server import KINDS, MySQLServer  # noqa: E402
from tests.harness.oracle import REAL_ORACLE  # noqa: E402
from tests.harness.oracle_server import RealOracle, SimulatedOracle  # noqa: E402
from tests.harness.paths import NotInstalledError  # noqa: E402
from tests.harness.postgres_server import PostgresServer  # noqa: E402

_database_numbers = itertools.count(1)


class OracleToPostgres(IntoPostgres, OracleRoute):
    pass


ROUTES = {
    "clickhouse": (Route, OracleRoute),
    "postgres": (MySQLToPostgres, OracleToPostgres),
    "mysql": (MySQLToMySQL, OracleToMySQL),
}


def pytest_configure(config):
    config.addinivalue_line("markers", "into_mysql: lead routes to a server of the source's kind")
    config.addinivalue_line("markers", "into_postgres: lead routes there, not to ClickHouse")


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("sources")
        metafunc.parametrize("kind", marker.args if marker else KINDS)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A missing server skips a test. Under CI only missing sample data may."""
    report = yield
    if os.environ.get("CI") == "true":
        if report.skipped and "sample_database" not in item.fixturenames:
            report.outcome, report.longrepr = "failed", f"skipped under CI: {report.longrepr}"
    elif call.excinfo and call.excinfo.errisinstance(NotInstalledError):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1] + 1, str(call.excinfo.value))
    return report


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="session")
def shared_clickhouse():
    with ClickHouseServer() as server:
        yield server


@pytest.fixture(scope="session")
def shared_postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def into(request):
    marked = (name for name in ROUTES if request.node.get_closest_marker(f"into_{name}"))
    return next(marked, "clickhouse")


@pytest.fixture
def shared_target(request, into):
    if into != "mysql":
        return request.getfixturevalue(f"shared_{into}")
    return MySQLTarget(request.getfixturevalue("shared_source")(request.getfixturevalue("kind")))


@pytest.fixture(scope="session")
def shared_source(certificates):
    """Like a default installation, MySQL offers TLS and MariaDB does not."""
    with ExitStack() as stack:

        @cache
        def server(kind):
            tls = None if kind == "mariadb" else certificates
            return stack.enter_context(MySQLServer(kind, tls=tls))

        yield server


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def own_source(kind, stack):
    """Starts a source server that the test may stop or set up in its own way."""
    return lambda *options, **how: stack.enter_context(MySQLServer(kind, *options, **how))


@pytest.fixture
def own_clickhouse(stack):
    return stack.enter_context(ClickHouseServer())


def _check_runs(route):
    for run in route.runs:
        print(run.describe())
    for run in route.runs:
        run.check_sound()


def _drop_source(route):
    with route.source.using("mysql") as admin:
        for *_, transaction in admin.rows("XA RECOVER"):
            admin.run("XA ROLLBACK %s", transaction)
    route.source.drop()


@pytest.fixture
def make_route(kind, shared_source, shared_target, into, stack, tmp_path):
    def make(source=None, target=None):
        resources = ExitStack()
        route = ROUTES[into][0](
            source or shared_source(kind),
            target or shared_target,
            f"db{next(_database_numbers)}",
            tmp_path,
            resources,
        )
        if not source:
            stack.callback(_drop_source, route)
        if not target:
            stack.callback(route.target.drop)
        stack.callback(_check_runs, route)
        stack.enter_context(resources)
        return route

    return make


@pytest.fixture
def route(make_route):
    return make_route()


@pytest.fixture(params=["copy", "log"])
def deliver(request, route):
    """Creates tables, then brings their rows to the target by the copy or by the log."""

    def run(schema, changes, *, may_rebuild=False, **how):
        route.apply(schema)
        if request.param == "copy":
            return route.through_copy(changes, **how)
        return route.through_log(changes, may_rebuild=may_rebuild, **how)

    return run


@pytest.fixture
def clickhouse_to_postgres(shared_clickhouse, shared_postgres, stack, tmp_path):
    source, target = (
        server.client.using(f"db{next(_database_numbers)}").recreate()
        for server in (shared_clickhouse, shared_postgres)
    )
    stack.callback(source.drop)
    stack.callback(target.drop)
    resources = ExitStack()
    route = ClickHouseToPostgres(source, target, tmp_path, resources)
    stack.callback(_check_runs, route)
    stack.enter_context(resources)
    return route


@pytest.fixture
def make_oracle_route(shared_target, into, stack, tmp_path):
    def make(server, schema):
        resources = ExitStack()
        target = shared_target.client.using(f"db{next(_database_numbers)}").recreate()
        stack.callback(target.drop)
        route = ROUTES[into][1](server, schema, target, tmp_path, resources)
        stack.callback(_check_runs, route)
        stack.enter_context(resources)
        return route

    return make


@pytest.fixture
def simulate(make_oracle_route, stack):
    """Makes a route from a simulated Oracle with these options, and checks all SQL sent to it."""
    if REAL_ORACLE:
        pytest.skip("this test needs the simulated Oracle")

    def make(**options):
        server = stack.enter_context(SimulatedOracle(**options))
        stack.callback(lambda: check_grammar(server.readers_statements()))
        return make_oracle_route(server, "SALES")

    return make


@pytest.fixture
def simulated(simulate):
    """A route from a database without containers, which the test can make misbehave."""
    return simulate()


@pytest.fixture
def oracle(request, make_oracle_route):
    """A route from a PDB: of the real server if one is named, and else of a simulated one."""
    if REAL_ORACLE:
        return make_oracle_route(RealOracle(), f"TAILRACE_{secrets.token_hex(6).upper()}")
    return request.getfixturevalue("simulate")(cdb=True)
