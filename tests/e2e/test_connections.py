"""Protocols, compression, TLS, logins and lost connections."""

import pytest

from tests.e2e.route import PADDED_ROW_BYTES
from tests.harness.certificates import Certificates
from tests.harness.server import free_port

pytestmark = pytest.mark.sources("mariadb")
every_source = pytest.mark.sources("mariadb", "mysql8", "mysql9")
both_protocols = pytest.mark.parametrize("scheme", ["clickhouse", "http"])
LEAST_GRANTS = "SELECT, REPLICATION SLAVE, REPLICATION CLIENT"


@pytest.fixture(scope="module")
def strangers(tmp_path_factory):
    """From another authority, and for another host."""
    return Certificates(tmp_path_factory.mktemp("strangers"), valid_for="DNS:elsewhere.invalid")


def check_copy_and_log(route, rows=100):
    route.create_padded_table(rows)
    route.through_log("UPDATE t SET v = -1 WHERE id % 2 = 0; DELETE FROM t WHERE id % 9 = 0")
    route.assert_equal()


def relay_target(route, scheme, tls=None, **options):
    native = scheme == "clickhouse"
    relay = route.relay(route.target.native_port if native else route.target.http_port, tls)
    if tls and native:
        options["secure"] = "true"
    elif tls:
        scheme = "https"
    route.target_url = route.target.url(scheme, port=relay.port, **options)
    return relay


@both_protocols
@pytest.mark.parametrize("compress", ["none", "lz4", "zstd"])
def test_each_protocol_and_compression_carries_copy_and_log(route, scheme, compress):
    relay = relay_target(route, scheme, compress=compress)
    rows = 20_000
    check_copy_and_log(route, rows)
    assert (relay.request_bytes < rows * PADDED_ROW_BYTES) == (compress != "none")


@both_protocols
@pytest.mark.parametrize("trust", ["path", "pem_text", "skip_verify"])
def test_clickhouse_over_tls(route, certificates, scheme, trust):
    options = {
        "path": {"ca_cert": certificates.authority},
        "pem_text": {"ca_cert": certificates.authority.read_text()},
        "skip_verify": {"skip_verify": "true"},
    }
    relay_target(route, scheme, certificates, **options[trust])
    check_copy_and_log(route)


@both_protocols
@pytest.mark.parametrize("fault", ["unknown_authority", "another_host"])
def test_a_doubtful_clickhouse_certificate_is_refused(
    route, certificates, strangers, scheme, fault
):
    route.create_padded_table(1)
    shown = certificates if fault == "unknown_authority" else strangers
    relay = relay_target(route, scheme, shown, ca_cert=strangers.authority)
    assert "certificate" in route.copy(code=2).stderr
    assert relay.request_bytes == 0


def test_tls_that_was_asked_for_is_never_dropped(route):
    route.create_padded_table(1)

    def plain_port():
        """A TLS greeting ends chDB, so a relay refuses it in the server's stead."""
        relay = route.relay(route.target.http_port)
        relay.answer_once(b"\x16\x03", b"HTTP/1.1 400 Bad Request\r\n\r\n")
        return relay.port

    for urls in [
        (route.source.url(ssl_mode="required"), route.target_url),
        (route.source_url, route.target.url(port=plain_port(), secure="true", skip_verify="true")),
        (route.source_url, route.target.url("https", port=plain_port(), skip_verify="true")),
    ]:
        stderr = route.launch("copy", *urls).expect(2).stderr
        assert "TLS" in stderr or "SSL" in stderr
    assert route.target.tables() == []


@pytest.fixture
def tls_route(make_route, own_source, kind, certificates):
    return make_route(own_source(tls=certificates) if kind == "mariadb" else None)


@every_source
@pytest.mark.parametrize("mode", ["preferred", "required", "verify_ca", "verify_identity"])
def test_mysql_over_tls(tls_route, certificates, mode):
    route = tls_route
    user = route.create_login(LEAST_GRANTS, "password")
    route.source.run(f"ALTER USER {user}@'%' REQUIRE SSL")
    route.source_url = route.source.url(user=user, password="password", ssl_mode="disabled")
    route.copy(code=2)
    trust = {"ssl_ca": certificates.authority} if mode.startswith("verify") else {}
    route.source_url = route.source.url(user=user, password="password", ssl_mode=mode, **trust)
    check_copy_and_log(route)


def test_mysql_certificates_are_checked_as_far_as_the_mode_says(
    make_route, own_source, certificates, strangers
):
    route = make_route(own_source(tls=strangers))
    route.create_padded_table(1)
    for mode, trusted, code in [
        ("verify_ca", certificates, 2),
        ("verify_identity", strangers, 2),
        ("verify_ca", strangers, 0),
    ]:
        route.source_url = route.source.url(ssl_mode=mode, ssl_ca=trusted.authority)
        route.copy(code=code)
    route.assert_equal()


@pytest.mark.sources("mysql8", "mysql9")
@pytest.mark.parametrize("mode", ["disabled", "required"])
def test_caching_sha2_password_works_with_a_cold_cache(route, mode):
    user = route.create_login(LEAST_GRANTS, "pass word")
    plugin = route.source.value("SELECT plugin FROM mysql.user WHERE user = %s", user)
    assert plugin == "caching_sha2_password"
    route.source_url = route.source.url(user=user, password="pass word", ssl_mode=mode)
    check_copy_and_log(route)


@every_source
def test_a_login_that_can_only_read_and_replicate_is_enough(route):
    route.create_login(LEAST_GRANTS, "password")
    route.source_url = route.source_url.replace(
        "mysql:", "mariadb:" if route.is_mariadb else "mysql:"
    )
    check_copy_and_log(route)
    route.through_log("ALTER TABLE t ADD c INT DEFAULT 3", may_rebuild=True)
    route.assert_equal()
    route.copy()
    route.assert_equal()


def test_a_server_that_is_down_at_the_start_is_named(route):
    route.create_padded_table(1)
    port = free_port()
    for urls in [
        (route.source.url(port=port), route.target_url),
        (route.source_url, route.target.url(port=port)),
        (route.source_url, route.target.url("http", port=port)),
    ]:
        assert str(port) in route.launch("sync", *urls).expect(2).stderr


@both_protocols
@pytest.mark.parametrize("side", ["source", "target"])
def test_a_copy_survives_cut_connections(route, scheme, side):
    route.create_padded_table(20_000)
    route.source.run("CREATE TABLE keyless SELECT v, pad FROM t")
    lines = {"source": route.relay_source(500_000), "target": relay_target(route, scheme)}
    copy = route.start("copy", "--chunk-rows", 1000, "--threads", 2)
    for mark in (1_000_000, 3_000_000):
        route.wait(copy, "more rows to be read", lambda at=mark: lines["source"].reply_bytes > at)
        lines[side].cut()
    lines["source"].reply_bytes_per_second = None
    copy.expect(0)
    route.assert_equal()


def test_sigterm_ends_a_sync_that_is_waiting_for_its_source(route):
    route.create_padded_table(1)
    line = route.relay_source()
    sync = route.follow()
    line.server_port = free_port()
    line.cut()
    route.wait(sync, "the job to say that it waits", lambda: "waiting for" in sync.stderr)
    sync.stop()
