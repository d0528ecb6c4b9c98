"""Reaching Oracle, and what `plan` asks of its DBA."""

import re
from dataclasses import replace

import pytest

from tests.harness.oracle import Oracle
from tests.harness.oracle_server import READER_PASSWORD
from tests.harness.server import HOST, free_port


def findings(route, level, code, *flags):
    plan = route.run("plan", "--json", *flags, code=code).json
    return [finding for finding in plan["findings"] if finding["level"] == level]


def without_comments(sql):
    return re.sub(r" -- .*", "", sql)


def test_plan_shows_the_tables_and_suggests_a_narrower_type_for_a_bare_number(oracle):
    oracle.create("CREATE TABLE orders (id NUMBER PRIMARY KEY, total NUMBER(10,2))")
    plan = oracle.run("plan", "--json").json
    (table,) = plan["tables"]
    assert (table["schema"], table["name"], table["target"]) == (oracle.schema, "ORDERS", "orders")
    assert "Decimal(76, 44)" in table["ddl"]
    assert any("Int64" in f"{each['message']} {each['fix']}" for each in plan["findings"])
    assert oracle.target.tables() == []


@pytest.mark.parametrize("cdb", [False, True], ids=["non_cdb", "cdb"])
def test_the_sql_that_plan_prints_is_enough_to_sync(simulate, stack, cdb):
    route = simulate(cdb=cdb, supplemental_logging=False)
    route.source.run("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, v VARCHAR2(20))")
    login = route.use_new_login("CREATE SESSION, SELECT ANY TABLE")
    route.run("plan", "--for", "copy")
    route.catch_up(code=2)
    root = stack.enter_context(Oracle(replace(route.server.admin, service="ORCL")))
    fixes = []
    # A setting can be seen only once the view that shows it has been granted.
    while (plan := route.start("plan", "--json").wait()).code:
        for finding in plan.json["findings"]:
            if finding["level"] == "problem":
                assert finding["fix"] not in fixes
                fixes.append(finding["fix"])
                admin = root if "in the root" in finding["fix"] else route.admin
                admin.run(without_comments(finding["fix"]))
    for wanted in (f'LOGMINING TO "{login.user}"', "DATABASE ADD SUPPLEMENTAL", "(ALL) COLUMNS"):
        assert wanted in "\n".join(fixes)
    route.insert(1)
    route.through_log("UPDATE t SET v = 'mined'")
    assert route.rows() == [(1, "mined")]


def test_without_archiving_copy_works_and_sync_says_what_to_do(simulate):
    route = simulate(archivelog=False)
    route.create()
    route.insert(1)
    (problem,) = findings(route, "problem", 2)
    assert "ALTER DATABASE ARCHIVELOG" in problem["fix"]
    assert "NOARCHIVELOG" in route.catch_up(code=2).stderr
    route.copy()
    route.assert_equal()


def test_plan_warns_of_short_retention_and_of_loads_without_redo(simulate):
    route = simulate(undo_retention=60)
    route.create("CREATE TABLE t (id NUMBER(9) PRIMARY KEY) NOLOGGING")
    route.database.delete_log(1)
    warnings = " ".join(each["message"] for each in findings(route, "warning", 0))
    for word in ("undo_retention", "archived logs are deleted", "NOLOGGING"):
        assert word in warnings


def test_tables_that_cannot_be_mined_are_refused_by_name(simulate):
    route = simulate(version="23.5.0.0.0")
    reasons = {kind: f"c {kind}" for kind in ("BOOLEAN", "JSON", "VECTOR", "BFILE", "LONG")}
    for kind, column in (reasons | {"30": f"{'c' * 31} NUMBER(9)"}).items():
        route.create(f"CREATE TABLE has_{kind} (id NUMBER(9) PRIMARY KEY, {column})")
    route.create(f"CREATE TABLE {'t' * 31} (id NUMBER(9) PRIMARY KEY)")
    route.create("CREATE TABLE keyless (id NUMBER(9)); CREATE TABLE fine (id DATE PRIMARY KEY)")
    route.source.run("CREATE TABLE unlogged (id NUMBER(9) PRIMARY KEY)")
    said = {}
    for problem in findings(route, "problem", 2):
        table = problem["table"].removeprefix("SALES.")
        said[table] = said.get(table, "") + problem["message"]
    expected = {f"HAS_{kind}": kind for kind in [*reasons, "30"]}
    expected |= {"T" * 31: "30", "KEYLESS": "key", "UNLOGGED": "supplemental"}
    assert said.keys() == expected.keys()
    for table, word in expected.items():
        assert word in said[table]
    route.catch_up(code=2)
    assert route.target.tables() == []


def test_a_pattern_needs_a_schema(oracle):
    oracle.create()
    run = oracle.launch("plan", oracle.source_url, oracle.target_url, "--table", "*").expect(2)
    assert "schema" in run.output


def test_a_wrong_password_is_tried_once_and_never_shown(simulated):
    simulated.create()
    simulated.source_url = simulated.url(replace(simulated.server.reader, password="not-th1s"))
    run = simulated.run("sync", "--verbose", code=2)
    assert "ORA-01017" in run.stderr
    assert "not-th1s" not in run.output
    assert [each.user for each in simulated.server.listener.logons].count("TAILRACE") == 1


def test_a_password_changed_under_a_running_job_is_tried_once(simulated):
    simulated.create()
    sync = simulated.follow("--verbose")
    logons = simulated.server.listener.logons
    with simulated.database.lock:
        simulated.database.root.users["TAILRACE"].password = "changed"
        simulated.database.kill_sessions("TAILRACE")
        before = len(logons)
    assert "ORA-01017" in sync.expect(1).stderr
    assert READER_PASSWORD not in sync.output
    assert len(logons) == before + 1


def test_without_the_client_library_it_exits_2_and_says_what_to_install(simulated, tmp_path):
    run = simulated.run("plan", code=2, env={"LD_LIBRARY_PATH": "", "ORACLE_HOME": str(tmp_path)})
    assert "Install Oracle Instant Client" in run.output


def test_a_wrong_port_service_alias_or_container_is_explained(simulate):
    route = simulate(cdb=True)
    reader = route.server.reader
    for url, words in [
        (route.url(replace(reader, port=free_port())), "ORA-12541"),
        (route.url(replace(reader, service="ELSEWHERE")), "ORA-12514"),
        (route.url(address="NOWHERE", tns_admin=route.folder), "tnsnames.ora"),
        (route.url(replace(reader, service="ORCL")), "pdb=NAME"),
        (route.url(replace(reader, service="ORCL"), pdb="ABSENT"), "ORA-65011"),
    ]:
        route.source_url = url
        assert words in route.run("plan", code=2).output


@pytest.mark.parametrize("named_by", ["url", "environment"])
def test_an_alias_is_found_in_tnsnames_ora(simulated, named_by):
    simulated.create()
    simulated.insert(1)
    (simulated.folder / "tnsnames.ora").write_text(
        f"""SALES_DB =
              (DESCRIPTION =
                (ADDRESS = (PROTOCOL = TCP)(HOST = {HOST})(PORT = {simulated.server.reader.port}))
                (CONNECT_DATA = (SERVICE_NAME = orcl)))"""
    )
    if named_by == "url":
        simulated.source_url = simulated.url(address="SALES_DB", tns_admin=simulated.folder)
    else:
        simulated.source_url = simulated.url(address="SALES_DB")
        simulated.environment["TNS_ADMIN"] = str(simulated.folder)
    simulated.catch_up()
    simulated.assert_equal()


def descriptor_for(route, **options):
    route.source_url = route.url(**options)
    route.run("plan", "--name", "sales")
    return route.server.listener.logons[-1].descriptor


def test_tcps_a_wallet_and_a_sid_reach_the_connect_descriptor(simulated):
    simulated.create()
    assert "(PROTOCOL=TCP)" in descriptor_for(simulated)
    secure = descriptor_for(simulated, ssl="true")
    assert "(PROTOCOL=TCPS)" in secure
    assert "(SSL_SERVER_DN_MATCH=TRUE)" in secure
    wallet = simulated.folder / "my (own) wallet"
    wallet.mkdir()
    trusting = descriptor_for(simulated, wallet=wallet)
    assert "(PROTOCOL=TCPS)" in trusting
    assert f'(MY_WALLET_DIRECTORY="{wallet}")' in trusting
    address = f"{HOST}:{simulated.server.reader.port}"
    assert "(SID=ORCL)" in descriptor_for(simulated, address=address, sid="ORCL")
