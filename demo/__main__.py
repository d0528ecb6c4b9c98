"""Plays the demo, printing each command before its result."""

import sys
import time
from pathlib import Path

from tests.harness.clickhouse import ClickHouse, ClickHouseServer
from tests.harness.mysql import MySQL
from tests.harness.mysql_server import MySQLServer
from tests.harness.paths import TAILRACE, NotInstalledError
from tests.harness.process import Process, exit_cleanly_on_sigterm
from tests.harness.waiting import wait_for

FIRST_ORDERS = "SELECT id, status, total FROM orders{final} WHERE id <= 5 ORDER BY id"
TOTALS = "SELECT count(*), sum(customer_id), sum(total) FROM orders{final}"


def say(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n# {text}", flush=True)


class Demo:
    def __init__(self, source: MySQL, target: ClickHouse) -> None:
        self.source = source
        self.target = target

    def start(self, verb: str, *flags: str) -> Process:
        arguments = [verb, self.source.url(), self.target.url(), *flags]
        print("$ tailrace", *arguments, flush=True)
        return Process([TAILRACE, *arguments], stderr=sys.stderr.fileno())

    def run(self, verb: str, *flags: str) -> None:
        with self.start(verb, *flags) as process:
            print(process.expect(0).stdout, end="")

    def change(self, *statements: str) -> None:
        for sql in statements:
            print(f"mariadb> {sql}")
            self.source.run(sql)

    def show(self, query: str) -> None:
        sql = query.format(final=" FINAL")
        print(f"clickhouse> {sql}")
        table = self.target.run(f"{sql} FORMAT PrettyCompact", output_format_pretty_row_numbers=0)
        print(table.decode(), end="")

    def agrees(self, query: str) -> bool:
        wanted = self.source.rows(query.format(final=""))
        found = self.target.run(
            query.format(final=" FINAL"), output_format_decimal_trailing_zeros=1
        ).decode()
        return found.splitlines() == ["\t".join(map(str, row)) for row in wanted]

    def wait_until_visible(self, sync: Process, query: str) -> None:
        started = time.monotonic()
        wait_for("the change to arrive", lambda: not sync.running or self.agrees(query))
        sync.check_running()
        print(f"In ClickHouse within {1000 * (time.monotonic() - started):.0f} ms.")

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
            self.wait_until_visible(sync, FIRST_ORDERS)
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
    exit_cleanly_on_sigterm()
    say("Start MariaDB and ClickHouse, and make a shop with a million orders")
    with MySQLServer("mariadb") as mariadb, ClickHouseServer() as clickhouse:
        source = mariadb.client("shop").recreate()
        source.run(Path(__file__).with_name("shop.sql").read_text())
        Demo(source, clickhouse.client.using("shop")).play()
    say("Both servers are stopped, and their data is removed")


if __name__ == "__main__":
    try:
        main()
    except NotInstalledError as error:
        sys.exit(str(error))
