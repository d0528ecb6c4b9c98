"""Choosing tables and columns, and what a mistake in a job file brings."""

import pytest

pytestmark = pytest.mark.sources("mariadb")

# What follows the source and target lines, the line at fault, and words that the message holds.
MISTAKES = {
    "misspelled_option": ("tabels: [orders]", 3, ["tabels", "tables"]),
    "misspelled_table_option": ("tables:\n  - name: orders\n    colums: [id]", 5, ["columns"]),
    "misspelled_choice": ("unfit: clmap", 3, ["clmap", "clamp"]),
    "misspelled_table": ("tables:\n  - customers\n  - ordres", 5, ["ordres", "orders"]),
    "misspelled_column": ("tables:\n  - {name: orders, columns: [id, totla]}", 4, ["total"]),
    "repeated_option": ("threads: 1\nthreads: 2", 4, ["threads"]),
    "word_for_a_number": ("threads: many", 3, ["threads", "many"]),
    "bad_duration": ("flush_interval: soon", 3, ["flush_interval", "soon"]),
    "bad_regular_expression": ("tables: ['/(orders/']", 3, ["(orders"]),
    "table_without_a_name": ("tables:\n  - as: other", 4, ["name"]),
    "tab_for_indentation": ("tables:\n\t- orders", 4, []),
}


@pytest.fixture(autouse=True)
def _tables(route):
    route.source.run(
        """CREATE TABLE orders (id INT PRIMARY KEY, total INT NOT NULL, secret TEXT);
           CREATE TABLE customers (id INT PRIMARY KEY, country CHAR(2) NOT NULL);
           CREATE TABLE log_2023 (id INT PRIMARY KEY); CREATE TABLE Log_2024 (id INT PRIMARY KEY);
           CREATE TABLE backlog_1 (id INT PRIMARY KEY); CREATE VIEW totals AS SELECT 1 AS id;
           INSERT INTO orders VALUES (1, 10, 'x'); INSERT INTO customers VALUES (1, 'DE')"""
    )


def write_job(route, rest="", *, start="", newline="\n"):
    path = route.folder / "shop.yaml"
    text = f"{start}source: {route.source_url}\ntarget: {route.target_url}\n{rest}\n"
    path.write_bytes(text.replace("\n", newline).encode())
    return path


def planned(route, *flags):
    return {table["name"] for table in route.run("plan", "--json", *flags).json["tables"]}


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_gives_file_line_and_suggestion(route, mistake, newline):
    text, line, words = MISTAKES[mistake]
    run = route.launch("copy", write_job(route, text, newline=newline)).expect(2)
    for word in (f"shop.yaml:{line}", *words):
        assert word in run.stderr
    assert route.target.tables() == []


def test_a_file_from_windows_with_a_byte_order_mark_works(route):
    job = write_job(route, "tables:\n  - orders", start="\ufeff", newline="\r\n")
    assert route.launch("copy", job, "--json").expect(0).json["job"] == "shop"
    route.assert_equal("orders")


@pytest.mark.parametrize(
    ("text", "word"),
    [("", "source"), ("- a list", "shop.yaml"), ("source: mysql://127.0.0.1:1/a", "target")],
)
def test_a_file_that_is_no_job_is_refused(route, text, word):
    (route.folder / "shop.yaml").write_text(text)
    assert word in route.launch("plan", "shop.yaml").expect(2).stderr


def test_a_missing_file_is_named(route):
    assert "absent.yaml" in route.launch("plan", "absent.yaml").expect(2).stderr


@pytest.mark.parametrize(
    ("flags", "tables"),
    [
        ([], {"orders", "customers", "log_2023", "Log_2024", "backlog_1"}),
        (["--table", "ORDERS", "--table", "customers"], {"orders", "customers"}),
        (["--table", "log_*"], {"log_2023", "Log_2024"}),
        (["--table", r"/log_\d+/"], {"log_2023", "Log_2024"}),
        (["--exclude", "*log*", "--exclude", "orders"], {"customers"}),
    ],
    ids=["all", "names", "glob", "regular_expression", "exclude"],
)
def test_patterns_match_whole_names_in_any_case_and_pass_over_views(route, flags, tables):
    assert planned(route, *flags) == tables


def test_the_table_flag_narrows_a_job_file(route):
    route.options = {"tables": ["orders", "log_*"], "exclude": ["*2023"]}
    assert planned(route) == {"orders", "Log_2024"}
    assert planned(route, "--table", "orders") == {"orders"}


def test_as_names_the_target_and_a_named_entry_overrides_a_pattern(route):
    route.options["tables"] = [
        {"name": "*s", "as": "{schema}_{table}"},
        {"name": "customers", "as": "dim_customers"},
    ]
    route.through_log(
        "INSERT INTO orders VALUES (2, 20, NULL); UPDATE customers SET country = 'FR'"
    )
    route.assert_equal("orders", target_table=f"{route.source.database}_orders")
    route.assert_equal("customers", target_table="dim_customers")


def test_two_tables_with_one_target_name_are_refused(route):
    route.options["tables"] = [{"name": "log_*", "as": "logs"}]
    run = route.copy(code=2)
    assert "log_2023" in run.stderr
    assert "Log_2024" in run.stderr


@pytest.mark.parametrize("choice", [{"columns": ["id", "total"]}, {"exclude_columns": ["secret"]}])
def test_columns_left_out_never_reach_the_target(route, deliver, choice):
    route.options["tables"] = [{"name": "orders", **choice}]
    deliver(
        "DELETE FROM orders", "INSERT INTO orders VALUES (2, 20, 'y'); UPDATE orders SET total = 5"
    )
    assert route.rows(table="orders") == [(2, 5)]


def test_leaving_out_a_key_column_is_refused(route):
    route.options["tables"] = [{"name": "orders", "exclude_columns": ["id"]}]
    assert "key" in route.catch_up(code=2).stderr


def test_types_overrides_a_columns_type(route):
    wanted = {"id": "UInt64", "country": "LowCardinality(String)"}
    route.options["tables"] = [{"name": "customers", "types": wanted}]
    route.through_log("INSERT INTO customers VALUES (2, 'JP')")
    assert wanted.items() <= route.target.column_types("customers").items()
    route.assert_equal("customers")


def test_a_table_added_to_the_job_is_copied_without_disturbing_the_others(route):
    route.options["tables"] = ["orders"]
    route.catch_up()
    generation = route.states("generation")["orders"]
    route.source.run("UPDATE orders SET total = 11")
    route.options["tables"] = ["orders", "customers"]
    route.catch_up()
    route.assert_equal("orders", "customers")
    assert route.states("generation")["orders"] == generation


def test_a_run_narrowed_to_one_table_loses_no_change_of_the_others(route):
    route.options["tables"] = ["orders", "customers"]
    route.catch_up()
    route.source.run("UPDATE customers SET country = 'FR'; UPDATE orders SET total = 11")
    route.catch_up("--table", "orders")
    route.catch_up()
    route.assert_equal("orders", "customers")
