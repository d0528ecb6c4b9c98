"""`plan`, `status` and `reset`, the output of all commands, and who may run a job."""

import os
import pty
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.e2e.route import by_table
from tests.harness.waiting import wait_for

pytestmark = pytest.mark.sources("mariadb")
every_source = pytest.mark.sources("mariadb", "mysql8", "mysql9")
TABLE_FIELDS = {
    *("name", "target", "phase", "rows_copied", "changes"),
    *("unfit", "zero_dates", "generation", "reason"),
}


@pytest.fixture(autouse=True)
def _table(route):
    route.create_padded_table(1000, "orders")


def problems(plan):
    return [finding for finding in plan.json["findings"] if finding["level"] == "problem"]


def test_help_and_version_go_to_standard_output(route):
    usage = route.launch("--help").expect(0).stdout
    assert all(verb in usage for verb in ("plan", "copy", "sync", "status", "reset"))
    assert "--until-caught-up" in route.launch("sync", "--help").expect(0).stdout
    assert re.match(r"tailrace \d+\.\d+", route.launch("--version").expect(0).stdout)


def test_bad_usage_exits_2_and_changes_nothing(route):
    source, target = route.source_url, route.target_url
    for arguments, word in [
        ([], "sync"),
        (["snyc", source, target], "sync"),
        (["copy"], "tailrace"),
        (["copy", source, target, "--tabel", "orders"], "--tabel"),
        (["copy", source, target, "--threads", "0"], "threads"),
        (["copy", source, target, "--table"], "--table"),
        (["copy", source, target, "--table", "absent"], "absent"),
        (["copy", source.replace("mysql:", "mysq:"), target], "mysql"),
        (["copy", source, f"{target}?compres=lz4"], "compress"),
        (["copy", route.source.using("absent").url(), target], "absent"),
    ]:
        run = route.launch(*arguments).expect(2)
        assert word in run.stderr, arguments
        assert run.stdout == ""
    assert route.target.tables() == []


@every_source
def test_plan_shows_the_tables_and_their_ddl_and_changes_nothing(route):
    route.target.drop()
    text = route.run("plan").stdout
    assert "orders" in text
    assert "ReplacingMergeTree(_version, _sign)" in text
    plan = route.run("plan", "--json").json
    assert route.target.database not in route.target.using("system").column("SHOW DATABASES")

    assert plan.keys() >= {"job", "ok", "source", "target", "tables", "findings"}
    assert (plan["job"], plan["ok"]) == (route.source.database, True)
    (table,) = plan["tables"]
    assert (table["name"], table["target"], table["key"]) == ("orders", "orders", ["id"])
    assert 500 <= table["rows"] <= 2000
    assert table["bytes"] > 100_000
    route.target.recreate().run(table["ddl"])
    assert [*route.target.column_types("orders")] == ["id", "v", "pad", "_sign", "_version"]


@every_source
def test_plan_gives_the_sql_for_missing_grants(route):
    route.create_login("SELECT")
    route.run("plan", "--for", "copy")
    route.catch_up(code=2)
    plan = route.run("plan", "--json", code=2)
    assert plan.json["ok"] is False
    for problem in problems(plan):
        route.source.run(problem["fix"])
    route.catch_up()
    route.assert_equal()


@every_source
def test_plan_gives_the_sql_for_a_wrong_binlog_format(route):
    route.set_global("binlog_format", "STATEMENT")
    (problem,) = problems(route.run("plan", "--json", code=2))
    assert "binlog_format" in problem["fix"]
    route.run("plan", "--for", "copy")


def test_without_a_binlog_copy_works_and_sync_says_what_to_set(make_route, own_source):
    route = make_route(own_source("--skip-log-bin"))
    route.create_padded_table(10)
    assert re.search("log.bin", route.catch_up(code=2).stderr)
    route.copy()
    route.assert_equal()


def test_plan_saves_a_job_file_that_does_the_same(route):
    route.create_padded_table(10, "other")
    route.run("plan", "--table", "orders", "--name", "nightly", "--save", "saved.yaml")
    run = route.launch("copy", "saved.yaml", "--json").expect(0)
    assert run.json["job"] == "nightly"
    assert by_table(run, "phase") == {"orders": "copied"}
    route.assert_equal("orders")


def test_copy_reports_in_json(route):
    report = route.copy("--json").json
    assert (report["job"], report["ok"]) == (route.source.database, True)
    assert report["seconds"] > 0
    (table,) = report["tables"]
    assert table.keys() >= TABLE_FIELDS
    assert (table["phase"], table["rows_copied"], table["unfit"]) == ("copied", 1000, 0)


@every_source
def test_status_follows_a_jobs_life(route):
    def status():
        return route.run("status", "--json").json

    sync = route.follow()
    first = status()
    assert first.keys() >= {"job", "running", "position", "lag_seconds", "tables"}
    assert first["tables"][0].keys() >= TABLE_FIELDS
    assert first["tables"][0]["rows_copied"] == 1000
    route.source.run("UPDATE orders SET v = -1 WHERE id <= 3; DELETE FROM orders WHERE id = 4")
    route.wait(sync, "the changes to be counted", lambda: route.states("changes") == {"orders": 4})
    assert status()["position"] != first["position"]
    assert status()["lag_seconds"] >= 0
    assert re.search("orders.*live", route.run("status").stdout)
    sync.kill()
    wait_for("the job to show as stopped", lambda: status()["running"] is False)


def test_max_lag_tells_a_running_job_from_a_dead_one(route):
    sync = route.follow()
    route.run("status", "--max-lag", "5m")
    sync.kill()
    wait_for(
        "the job to count as dead", lambda: route.start("status", "--max-lag", "5m").wait().code
    )
    route.run("status", "--max-lag", "5m", code=1)


def test_schema_only_creates_empty_tables_that_a_copy_then_fills(route):
    route.copy("--schema-only")
    assert route.rows(table="orders") == []
    route.copy()
    route.assert_equal()


@every_source
def test_no_copy_from_now_brings_only_later_changes(route):
    route.catch_up("--no-copy", "--from", "now")
    route.through_log("UPDATE orders SET v = -1 WHERE id = 7")
    assert route.rows("id, v", "orders") == [(7, -1)]


@every_source
def test_no_copy_from_a_position_brings_the_changes_after_it(route):
    file, offset, *_ = route.source.rows("SHOW BINARY LOGS")[-1]
    route.source.run("UPDATE orders SET v = -1 WHERE id = 7")
    route.catch_up("--no-copy", "--from", f"{file}:{offset}")
    assert route.rows("id, v", "orders") == [(7, -1)]


@pytest.mark.sources("mariadb", "mysql8", "mysql9")
def test_no_copy_from_inside_an_event_or_a_transaction_is_refused(route):
    route.source.run("FLUSH BINARY LOGS; UPDATE orders SET v = -1 WHERE id = 7")
    file = route.binlogs()[-1]
    events = route.source.rows("SHOW BINLOG EVENTS IN %s", file)
    for offset in (5, next(event[1] for event in events if event[2] == "Table_map")):
        assert (
            "Give an offset"
            in route.catch_up("--no-copy", "--from", f"{file}:{offset}", code=2).stderr
        )
    assert route.target.tables() == []


def test_sync_refuses_a_folder_that_it_could_not_overflow_to(route):
    assert "TMPDIR" in route.catch_up(code=2, env={"TMPDIR": str(route.folder / "missing")}).stderr


def test_reset_forgets_the_position_and_keeps_the_data(route):
    before = by_table(route.catch_up("--json"), "generation")
    route.run("reset")
    route.assert_equal()
    assert not route.run("status", "--json").json["position"]
    route.source.run("SET sql_log_bin = 0; DELETE FROM orders WHERE id > 5")
    after = by_table(route.catch_up("--json"), "generation")
    route.assert_equal()
    assert after["orders"] > before["orders"]


def test_a_pipe_gets_plain_lines_and_quiet_gets_none(route):
    plain = route.copy()
    assert "orders" in plain.output
    assert not re.search("[\x1b\r]", plain.output)
    assert route.copy("--quiet").stderr == ""


def read_until_closed(terminal):
    shown = b""
    with suppress(OSError), os.fdopen(terminal, "rb", buffering=0) as screen:
        while data := screen.read(4096):
            shown += data
    return shown.decode()


def test_a_terminal_gets_live_progress(route):
    route.create_padded_table(10_000)
    route.relay_source(bytes_per_second=500_000)
    terminal, device = pty.openpty()
    copy = route.start("copy", "--threads", 2, stderr=device, env={"TERM": "xterm"})
    os.close(device)
    with ThreadPoolExecutor() as pool:
        shown = pool.submit(read_until_closed, terminal)
        copy.expect(0)
    assert "\x1b[" in shown.result()
    assert "/s" in shown.result()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["sigterm", "sigint"])
def test_a_signal_makes_sync_save_and_exit_0(route, number):
    sync = route.follow("--json")
    route.source.run("UPDATE orders SET v = -1")
    route.wait_until_equal(sync)
    sync.send(number)
    assert by_table(sync.expect(0), "changes") == {"orders": 1000}
    assert route.states("changes") == {"orders": 1000}


@pytest.mark.parametrize(
    ("scheme", "command"), [("clickhouse", "sync"), ("http", "copy"), ("clickhouse", "reset")]
)
def test_a_second_process_for_the_job_is_refused(route, scheme, command):
    route.target_url = route.target.url(scheme)
    sync = route.follow()
    assert "running" in route.run(command, code=2).stderr
    route.source.run("DELETE FROM orders WHERE id > 5")
    route.wait_until_equal(sync)
    sync.kill()
    route.through_log("DELETE FROM orders WHERE id > 2")
    route.assert_equal()


def test_jobs_with_different_tables_share_a_target_database(route):
    route.create_padded_table(10, "other")
    jobs = {
        name: route.start("sync", "--name", name, "--table", name) for name in route.source.tables()
    }
    for _ in range(2):
        for name, sync in jobs.items():
            route.source.run(f"UPDATE {name} SET v = v + 1")
            route.wait_until_equal(sync, name)
    for sync in jobs.values():
        sync.stop()


def test_a_job_leaves_the_tables_of_another_job_alone(route):
    route.copy("--name", "first")
    route.source.run("DELETE FROM orders")
    assert "orders" in route.copy("--name", "second", code=2).stderr
    assert route.rows("count()", "orders") == [(1000,)]


def test_another_source_database_under_the_same_job_name_is_refused(route, make_route):
    route.catch_up("--name", "shop")
    other = make_route()
    other.create_padded_table(1, "orders")
    route.source_url = other.source_url
    route.catch_up("--name", "shop", code=2)
    route.assert_equal()
