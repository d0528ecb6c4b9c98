"""Values that the target's type cannot hold."""

import pytest

from tests.e2e.route import by_table

SCHEMA = """CREATE TABLE events (id INT PRIMARY KEY, happened DATE);
            CREATE TABLE bystander (id INT PRIMARY KEY)"""
OUT_OF_RANGE = """
    INSERT INTO events VALUES (4711, '1500-06-07'), (1, '2020-01-01'), (2, '9999-12-31');
    INSERT INTO bystander VALUES (1)"""
OLD_KEYS = (
    "CREATE TABLE t (d DATE PRIMARY KEY, x DATETIME(6))",
    "INSERT INTO t VALUES ('1500-01-01', '1000-01-01'),"
    " ('1600-01-01', '9999-12-31 23:59:59.999999')",
)


@pytest.mark.parametrize("value", ["1500-06-07", "2019-02-31"])
def test_an_unfit_value_sets_its_table_aside_and_is_named(route, deliver, value):
    run = deliver(
        SCHEMA,
        f"""SET sql_mode = 'ALLOW_INVALID_DATES';
            INSERT INTO events VALUES (4711, '{value}'); INSERT INTO bystander VALUES (1)""",
        code=1,
    )
    for word in ("events", "4711", "happened", value, "unfit"):
        assert word in run.stderr
    assert run.json["ok"] is False
    assert by_table(run, "phase")["events"] == "set_aside"
    assert value in route.states("reason")["events"]
    route.assert_equal("bystander")


@pytest.mark.sources("mariadb")
def test_a_running_sync_goes_on_and_the_next_run_rebuilds_the_mended_table(route):
    route.source.run(SCHEMA)
    sync = route.follow()
    route.source.run(OUT_OF_RANGE)
    route.wait_for_phase(sync, "events", "set_aside")
    route.source.run("UPDATE events SET happened = '2001-01-01'; INSERT INTO bystander VALUES (2)")
    route.wait_until_equal(sync, "bystander")
    sync.kill()
    route.catch_up()
    route.assert_equal()


@pytest.mark.sources("mariadb")
@pytest.mark.parametrize(
    ("policy", "late", "early"), [("null", None, None), ("clamp", "2299-12-31", "1900-01-01")]
)
def test_a_policy_replaces_unfit_values_and_counts_them(route, deliver, policy, late, early):
    route.options["unfit"] = policy
    run = deliver(SCHEMA, OUT_OF_RANGE)
    assert route.rows(table="events") == [(1, "2020-01-01"), (2, late), (4711, early)]
    assert by_table(run, "unfit") == {"events": 2, "bystander": 0}


@pytest.mark.sources("mariadb")
def test_another_type_is_a_remedy_for_a_table_set_aside(route):
    route.source.run(SCHEMA)
    route.through_log(OUT_OF_RANGE, code=1)
    route.options["tables"] = [{"name": "events", "types": {"happened": "String"}}, "bystander"]
    route.catch_up()
    route.assert_equal()


@pytest.mark.sources("mariadb")
def test_a_copy_that_meets_an_unfit_value_leaves_the_earlier_table(route):
    route.source.run(f"{SCHEMA}; INSERT INTO events VALUES (7, '2007-07-07')")
    route.copy()
    route.through_copy(OUT_OF_RANGE, code=1)
    assert route.rows(table="events") == [(7, "2007-07-07")]


@pytest.mark.parametrize("policy", ["stop", "null", "clamp"])
def test_t01_no_policy_is_applied_to_a_key(route, deliver, policy):
    route.options["unfit"] = policy
    run = deliver(*OLD_KEYS, code=1)
    assert "1500-01-01" in run.stderr
    assert by_table(run, "phase") == {"t": "set_aside"}


def test_t01_dates_outside_the_targets_range_are_exact_as_text(route, deliver):
    route.options["tables"] = [{"name": "t", "types": {"d": "String"}}]
    deliver(*OLD_KEYS)
    assert route.rows() == [
        ("1500-01-01", "1000-01-01 00:00:00.000000"),
        ("1600-01-01", "9999-12-31 23:59:59.999999"),
    ]
