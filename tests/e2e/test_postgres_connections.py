"""PostgreSQL's URLs, logins, databases and schemas, and one writer for each job."""

import pytest

pytestmark = [pytest.mark.into_postgres, pytest.mark.sources("mariadb")]
PASSWORD = "s3cr@t:/?#%+ word"


@pytest.fixture(autouse=True)
def _source_table(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'é')")


def test_a_missing_database_is_created_but_not_by_plan(route, stack):
    route.target = route.target.using(f'{route.target.database} "New" é')
    stack.callback(route.target.drop)
    route.target_url = route.target.url("postgresql", connect_timeout=5, sslmode="disable")
    assert "CREATE TABLE" in route.run("plan").stdout
    with route.target.using("postgres") as admin:
        assert route.target.database not in admin.column("SELECT datname FROM pg_database")
    route.copy()
    route.assert_equal()
    assert route.target.tables() == ["_tailrace_state", "t"]


def test_a_plain_login_works_in_its_current_schema_and_its_password_stays_secret(route):
    user = route.target.database
    route.target.run(
        f"""CREATE ROLE {user} LOGIN PASSWORD '{PASSWORD}';
            CREATE SCHEMA "Land ing" AUTHORIZATION {user};
            CREATE TABLE public.t (id integer); INSERT INTO public.t VALUES (9)"""
    )
    options = '-c search_path="Land\\ ing",public'
    route.target_url = route.target.url(user=user, password=f"{PASSWORD}!", options=options)
    assert "password authentication failed" in route.copy("--verbose", code=2).stderr
    route.target_url = route.target.url(user=user, password=PASSWORD)
    assert "GRANT" in route.copy("--strategy", "append", code=2).stderr
    route.target_url = route.target.url(user=user, password=PASSWORD, options=options)
    route.catch_up("--verbose")
    route.through_log("UPDATE t SET id = 2")
    assert (route.target.tables(), route.rows()) == (["t"], [(9,)])
    route.target.run('SET search_path = "Land ing"')
    route.assert_equal()
    state = route.target.column("SELECT s::text FROM _tailrace_state s")
    assert not any("s3cr" in text for text in [*state, *(run.output for run in route.runs)])


def test_tls_that_was_asked_for_is_not_dropped(route):
    route.target_url = route.target.url(sslmode="require")
    assert "SSL" in route.copy(code=2).stderr
    assert route.target.tables() == []


def test_text_keeps_its_meaning_whatever_the_databases_settings(route):
    route.target.recreate("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    route.target.run(
        f"ALTER DATABASE {route.target.database} SET standard_conforming_strings = off"
    )
    route.through_log(r"INSERT INTO t VALUES (2, 'ü\\''\n')")
    assert route.rows() == [(1, "é"), (2, "ü\\'\n")]


def test_a_second_process_for_a_job_is_refused_and_another_job_is_not(route):
    sync = route.follow("--table", "t")
    second = route.start("sync", "--table", "t")
    route.source.run("CREATE TABLE u AS SELECT * FROM t")
    route.copy("--name", "other", "--table", "u")
    second.expect(2)
    route.source.run("INSERT INTO t VALUES (2, 'after')")
    route.wait_until_equal(sync)
    sync.kill()
    route.catch_up("--table", "t")
    route.assert_equal()
