"""Passwords may hold any character, and are never shown or stored."""

from urllib.parse import quote

import pytest

from tests.harness.clickhouse import GUARDED_PASSWORD, GUARDED_USER
from tests.harness.server import free_port

pytestmark = pytest.mark.sources("mariadb")
SOURCE_PASSWORD = "hunter2@:/?#%41 ${X}'é"


@pytest.fixture(autouse=True)
def login(route):
    route.source.run("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    route.target_url = route.target.url(user=GUARDED_USER, password=GUARDED_PASSWORD)
    return route.create_login("SELECT, REPLICATION SLAVE, REPLICATION CLIENT", SOURCE_PASSWORD)


def assert_no_secret(text):
    """The passwords' beginnings read the same whether or not they are escaped."""
    assert "hunter2" not in text
    assert "s3cr" not in text


def use_placeholders(route):
    route.source_url = route.source_url.replace(quote(SOURCE_PASSWORD, safe=""), "${SOURCE_PASS}")
    route.target_url = route.target_url.replace(quote(GUARDED_PASSWORD, safe=""), "${file:./pass}")
    (route.folder / "pass").write_text(GUARDED_PASSWORD + "\n")
    return {"SOURCE_PASS": SOURCE_PASSWORD}


@pytest.mark.parametrize("options", [{}, {"threads": 1}], ids=["urls", "job_file"])
def test_secrets_come_from_variables_and_files(route, options):
    route.options = options
    route.catch_up(env=use_placeholders(route))
    route.assert_equal()


def test_an_unset_variable_and_a_missing_file_are_named(route):
    environment = use_placeholders(route)
    assert "SOURCE_PASS" in route.copy(code=2).stderr
    (route.folder / "pass").unlink()
    assert "./pass" in route.copy(code=2, env=environment).stderr


@pytest.mark.parametrize("scheme", ["clickhouse", "http"])
def test_no_command_shows_or_stores_a_password(route, scheme):
    route.target_url = route.target.url(scheme, user=GUARDED_USER, password=GUARDED_PASSWORD)
    for command in (["plan"], ["copy"], ["sync", "--until-caught-up"], ["status"]):
        assert_no_secret(route.run(*command, "--verbose").output)
        assert_no_secret(route.run(*command, "--json").output)
    assert_no_secret(route.target.run("SELECT * FROM _tailrace_state").decode(errors="replace"))
    assert_no_secret(route.run("reset", "--verbose").output)


def test_a_saved_job_holds_placeholders_and_not_their_values(route):
    environment = use_placeholders(route)
    route.run("plan", "--save", "saved.yaml", env=environment)
    assert_no_secret((route.folder / "saved.yaml").read_text())
    route.launch("copy", "saved.yaml", env=environment).expect(0)
    route.assert_equal()


def test_no_error_shows_a_password(route, login):
    source, target = route.source_url, route.target_url
    guarded = {"user": GUARDED_USER, "password": GUARDED_PASSWORD}
    for urls in [
        (route.source.url(user=login, password="hunter2-wrong"), target),
        (route.source.url(user=login, password=SOURCE_PASSWORD, port=free_port()), target),
        (source.replace("mysql:", "mysq:"), target),
        (source.replace(f":{route.source.port}", ":port"), target),
        (f"{source}?ssl-mod=disabled", target),
        (source, route.target.url("http", user=GUARDED_USER, password="s3cr-wrong")),
        (source, route.target.url("http", port=free_port(), **guarded)),
        (source, f"{route.target.url(port=free_port())}?password=s3cr-wrong"),
        (source, target, target),
        (source,),
    ]:
        assert_no_secret(route.launch("copy", *urls, "--verbose").expect(2).output)


def test_a_refused_native_login_shows_no_password(make_route, own_clickhouse):
    """On a server of its own, because chDB ends itself after refusing a native login."""
    route = make_route(target=own_clickhouse)
    route.target_url = route.target.url(user=GUARDED_USER, password="s3cr-wrong")
    output = route.copy("--verbose", code=2).output
    assert "Authentication failed" in output
    assert_no_secret(output)


def test_a_new_password_changes_nothing(route, login):
    def change():
        route.source.run(f"ALTER USER {login}@'%' IDENTIFIED BY 'other'; INSERT INTO t VALUES (2)")
        route.source_url = route.source.url(user=login, password="other")

    route.through_log(change)
    route.assert_equal()
