"""Public sample databases, which are kept outside the repository."""

import pytest

from tests.harness.compare import differences
from tests.harness.paths import ROOT
from tests.harness.process import Process
from tests.harness.server import HOST

DATA = ROOT.parent / "shared/data"
SAMPLES = {
    "sakila": (["sakila-mysql/sakila-mv-schema.sql", "sakila-mysql/sakila-mv-data.sql"], 16),
    "Chinook": (["chinook/Chinook_MySql.sql"], 11),
}


@pytest.fixture(params=SAMPLES)
def sample_database(request, route):
    if not DATA.is_dir():
        pytest.skip(f"the sample databases are not in {DATA}")
    dumps, table_count = SAMPLES[request.param]
    client = f"mariadb --no-defaults -h {HOST} -P {route.source.port} -u root"
    script = f'cat "$@" | {client} --default-character-set=utf8mb4'
    Process(["sh", "-c", script, "sh", *(DATA / dump for dump in dumps)]).expect(0)
    sample = route.source.using(request.param)
    assert len(sample.tables()) == table_count
    yield sample
    sample.drop()


def test_sample_database_is_copied_equal_in_every_cell(route, sample_database):
    route.source_url = sample_database.url()
    route.copy()
    for table in sample_database.tables():
        assert differences(sample_database, route.target, table) == ""
    copied = {table for table in route.target.tables() if not table.startswith("_tailrace")}
    assert copied == set(sample_database.tables())


def test_sample_database_arrives_by_the_log_equal_in_every_cell(route, sample_database):
    originals = {table: f"{sample_database.database}.{table}" for table in sample_database.tables()}
    # LIKE leaves out the foreign keys, whose cascades `sync` would refuse.
    route.source.run(";".join(f"CREATE TABLE {t} LIKE {full}" for t, full in originals.items()))
    route.through_log(
        ";".join(f"INSERT INTO {t} SELECT * FROM {full}" for t, full in originals.items())
    )
    route.assert_equal()
