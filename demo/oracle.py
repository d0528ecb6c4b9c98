"""Follows an orders table from a simulated Oracle into a throwaway ClickHouse."""

import sys
from urllib.parse import quote

from tests.harness.clickhouse import ClickHouse, ClickHouseServer
from tests.harness.oracle import Oracle, client_environment
from tests.harness.oracle_compare import differences
from tests.harness.oracle_server import SimulatedOracle

from .stage import Stage, perform, say

CAVEAT = (
    "This is not Oracle. Tailrace and ODPI-C are real, and talk to a stand-in client library\n"
    "with a simulated database behind it. No timing here says anything about a real server."
)
ORDERS = "SELECT id, customer_id, amount, status FROM orders FINAL ORDER BY id"


class Demo(Stage):
    def __init__(self, server: SimulatedOracle, source: Oracle, target: ClickHouse) -> None:
        reader = server.reader
        url = f"oracle://{quote(reader.user.lower())}:${{ORACLE_PASSWORD}}@{reader.address}"
        env = {"ORACLE_PASSWORD": reader.password, **client_environment()}
        super().__init__([url, target.url(), "--table", "SALES.ORDERS"], target, env)
        self.source = source

    def change(self, *statements: str) -> None:
        for sql in statements:
            print(f"oracle> {sql}")
            self.source.run(sql)

    def agrees(self) -> bool:
        return not differences(self.source, self.target, "ORDERS")

    def play(self) -> None:
        self.change(
            "CREATE TABLE orders (id NUMBER PRIMARY KEY, customer_id NUMBER,"
            " amount NUMBER(10,2), status VARCHAR2(20))",
            "INSERT INTO orders VALUES (1, 17, 64.50, 'DELIVERED')",
            "INSERT INTO orders VALUES (2, 23, 310.25, 'PAID')",
            "COMMIT",
        )

        say("Ask what is lacking, and put it right")
        self.run("plan", code=2)
        self.change("ALTER TABLE sales.orders ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS")

        say("Create the table in ClickHouse and copy the rows")
        self.run("sync", "--until-caught-up")
        self.show(ORDERS)

        say("Follow the redo as an order is placed and then shipped")
        with self.start("sync", "--quiet") as sync:
            for change in (
                "INSERT INTO orders VALUES (3, 17, 89.99, 'PENDING')",
                "UPDATE orders SET status = 'SHIPPED' WHERE id = 3",
            ):
                self.change(change, "COMMIT")
                self.wait_until_visible(sync, self.agrees)
                self.show(ORDERS)

            say("Kill Tailrace with kill -9 in the middle of a transaction, then start it again")
            self.change("DELETE FROM orders WHERE id = 2")
            sync.kill()
        self.change(
            "SAVEPOINT doubt", "UPDATE orders SET amount = 0", "ROLLBACK TO doubt", "COMMIT"
        )
        self.run("sync", "--until-caught-up")
        self.show(ORDERS)
        if not self.agrees():
            sys.exit("The source's rows differ.")
        print("The source's rows are the same.")


def main() -> None:
    say("Start a simulated Oracle and a real ClickHouse, and make an orders table")
    print(CAVEAT)
    with (
        SimulatedOracle(cdb=True) as server,
        server.schema("SALES") as owner,
        owner.session() as source,
        ClickHouseServer() as clickhouse,
    ):
        Demo(server, source, clickhouse.client.using("sales")).play()


if __name__ == "__main__":
    perform(main)
