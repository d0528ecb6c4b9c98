"""The jobs in examples/, each run twice with changes in between."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.sources("mariadb")


def run(route, name):
    urls = {"SOURCE": route.source_url, "TARGET": route.target_url}
    route.launch("copy", EXAMPLES / name, env=urls).expect(0)


def test_jetshifts_job_goes_on_where_it_stopped(route):
    route.create_padded_table(600, "users")
    run(route, "jetshift.yaml")
    assert route.rows("count(), max(id)", "users") == [(500, 500)]
    route.source.run("INSERT INTO users VALUES (601, 0, '')")
    run(route, "jetshift.yaml")
    route.assert_equal()


def test_cloudquerys_job_adds_to_one_table_and_replaces_the_others(clickhouse_to_postgres):
    route = clickhouse_to_postgres
    for table in ("test_table", "other"):
        route.source.run(f"CREATE TABLE {table} (id Int8, created_at Date) ENGINE = Memory")
        route.source.run(f"INSERT INTO {table} VALUES (1, '2024-01-01'), (2, '2024-02-01')")
    run(route, "cloudquery.yaml")
    for table in ("test_table", "other"):
        route.source.run(f"TRUNCATE TABLE {table}")
        route.source.run(f"INSERT INTO {table} VALUES (2, '2024-02-01'), (3, '2024-02-01')")
    run(route, "cloudquery.yaml")
    assert route.rows("id", "test_table") == [(1,), (2,), (3,)]
    route.assert_equal("other")


@pytest.mark.into_mysql
def test_oracle_to_mysqls_mirrors_swap_or_accumulate(kind, simulated):
    oracle = simulated
    oracle.create("CREATE TABLE ps_term_tbl (strm NUMBER(4) PRIMARY KEY, descr VARCHAR2(30))")
    before, after = [(1, "Fall"), (2, "Spring")], [(2, "Late\tspring"), (3, "Summer")]
    for rows in (before, after):
        oracle.source.run("DELETE FROM ps_term_tbl")
        oracle.source.insert("ps_term_tbl", rows)
        run(oracle, "oracle-to-mysql.yaml")
    assert oracle.rows(table="terms") == after
    assert oracle.rows(table="all_terms") == [before[0], *after]
    assert oracle.rows(table="terms_old") == oracle.rows(table="all_terms_old") == before
