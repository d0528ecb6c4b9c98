"""What an administrator does on ClickHouse around a job: drops, views and grants."""

import pytest

from tests.e2e.route import by_table
from tests.harness.clickhouse import ClickHouseServer
from tests.harness.server import HOST

pytestmark = pytest.mark.sources("mariadb")
TABLE = "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 10), (2, 20)"
DOCUMENTED_GRANTS = "SELECT, INSERT, ALTER MODIFY COLUMN, CREATE TABLE, DROP TABLE, TRUNCATE"


@pytest.mark.parametrize("dropped", ["database", "table"])
def test_what_is_dropped_under_a_running_sync_is_made_again(route, dropped):
    route.source.run(TABLE)
    sync = route.follow()
    if dropped == "database":
        route.target.drop()
    else:
        route.target.run("DROP TABLE t SYNC")
    route.source.run("INSERT INTO t VALUES (3, 30)")
    route.wait_until_equal(sync)
    route.wait_until_live(sync)
    route.source.run("DELETE FROM t WHERE id = 1")
    route.wait_until_equal(sync)
    sync.stop()


def test_a_materialized_view_keeps_receiving_changes_after_a_rebuild(route):
    route.source.run(TABLE)
    sync = route.follow()
    route.target.run("CREATE MATERIALIZED VIEW seen ENGINE = Memory AS SELECT id FROM t")
    route.source.run("INSERT INTO t VALUES (3, 30)")
    route.wait_until_equal(sync)
    route.source.run("ALTER TABLE t ADD c INT")
    route.wait_until_equal(sync)
    route.wait_until_live(sync)
    route.source.run("INSERT INTO t VALUES (4, 40, 0)")
    route.wait_until_equal(sync)
    sync.stop()
    assert route.target.column("SELECT id FROM seen ORDER BY id") == [3, 4]


class ServerWithNarrowLogin(ClickHouseServer):
    """chDB has no CREATE USER, so the login goes into its configuration."""

    def _initialize(self):
        super()._initialize()
        users = self.folder / "users.xml"
        login = (
            f"<narrow><password/><networks><ip>{HOST}</ip></networks><profile>default</profile>"
            f"<grants><query>GRANT {DOCUMENTED_GRANTS} ON granted.*</query>"
            "<query>GRANT TABLE ENGINE ON ReplacingMergeTree</query></grants></narrow>"
        )
        users.write_text(users.read_text().replace("</users>", f"{login}</users>"))


@pytest.mark.parametrize("scheme", ["clickhouse", "http"])
def test_a_clickhouse_login_with_the_documented_grants_is_enough(make_route, stack, scheme):
    route = make_route(target=stack.enter_context(ServerWithNarrowLogin()))
    route.target_url = route.target.url(scheme, user="narrow")
    route.source.run(TABLE)
    assert "privileges" in route.start("copy").wait().stderr
    route.target = route.target.using("granted").recreate()
    route.target_url = route.target.url(scheme, user="narrow")
    route.run("plan")
    route.copy()
    route.copy()
    route.through_log("TRUNCATE t; INSERT INTO t VALUES (3, 30)")
    route.assert_equal()
    route.through_log("ALTER TABLE t ADD d DATE NOT NULL DEFAULT '2024-01-01'", may_rebuild=True)
    route.assert_equal()
    # The first zero date makes the column Nullable, which takes an ALTER.
    route.through_log("INSERT INTO t VALUES (4, 40, '0000-00-00')")
    route.assert_equal()
    assert by_table(route.run("status", "--json"), "phase") == {"t": "live"}
    sync = route.follow()
    route.run("status", "--max-lag", "5m")
    sync.stop()
    route.run("reset")
    route.assert_equal()


def test_a_table_swapped_in_under_an_idle_sync_is_noticed(route):
    route.create_padded_table(3)
    sync = route.follow()
    route.target.run("CREATE TABLE empty AS t")
    route.target.run("EXCHANGE TABLES t AND empty")
    route.wait_until_equal(sync)
    assert "replaced its target table" in sync.stderr
