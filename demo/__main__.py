"""Syncs a small shop from a throwaway MariaDB into a throwaway ClickHouse."""

import sys
from pathlib import Path

from tests.harness.clickhouse import ClickHouse, ClickHouseServer
from tests.harness.mysql import MySQL
from tests.harness.mysql_server import MySQLServer

from .stage import Stage, perform, say

FIRST_ORDERS = "SELECT id, status, total FROM orders{final} WHERE id <= 5 ORDER BY id"
TOTALS = "SELECT count(*), sum(customer_id), sum(total) FROM orders{final}"


class Demo(Stage):
    def __init__(self, source: MySQL, target: ClickHouse) -> None:
        super().__init__([source.url(), target.url()], target)
        self.source = source

    def change(self, *statements: str) -> None:
        for sql in statements:
            print(f"mariadb> {sql}")
            self.source.run(sql)

    def show(self, sql: str) -> None:
        super().show(sql.format(final=" FINAL"))

    def agrees(self, query: str) -> bool:
        wanted = self.source.rows(query.format(final=""))
        found = self.target.run(
            query.format(final=" FINAL"), output_format_decimal_trailing_zeros=1
        ).decode()
        return found.splitlines() == ["\t".join(map(str, row)) for row in wanted]

    def play(self) -> None:
        say("Create the tables in ClickHouse and copy the rows")
        self.run("sync", "--until-caught-up")
        self.show(FIRST_ORDERS)

        say("Follow the binlog, and change some rows")
        with self.start("sync", "--quiet") as sync:
            self.change(
                "UPDATE orders SET status = 'returned', total = 0 WHERE id = 1",
                "DELETE FROM orders WHERE id = 2",
                "UPDATE orders SET id = 0 WHERE id = 5",
            )
            self.wait_until_visible(sync, lambda: self.agrees(FIRST_ORDERS))
            self.show(FIRST_ORDERS)

            say("Kill Tailrace with kill -9 as 100,000 rows change, then start it again")
            self.change("UPDATE orders SET total = total + 1 WHERE id > 900000")
            sync.kill()
        self.change("DELETE FROM orders WHERE id % 1000 = 7")
        self.run("sync", "--until-caught-up")
        self.show(TOTALS)
        if not self.agrees(TOTALS):
            sys.exit("MariaDB's totals differ.")
        print("MariaDB's totals are the same.")

        say("See how the job stands")
        self.run("status")


def main() -> None:
    say("Start MariaDB and ClickHouse, and make a shop with a million orders")
    with MySQLServer("mariadb") as mariadb, ClickHouseServer() as clickhouse:
        source = mariadb.client("shop").recreate()
        source.run(Path(__file__).with_name("shop.sql").read_text())
        Demo(source, clickhouse.client.using("shop")).play()


if __name__ == "__main__":
    perform(main)
