"""A seeded stream of random transactions, written from a thread."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pymysql

from tests.harness.mysql import numbers

ROWS = 15_000
_DUPLICATE_KEY = 1062


class Workload:
    """Runs inside a `with` block, and carries on when the server comes back from a restart."""

    def __init__(self, route, seed):
        self.commits = 0
        self._session = route.session()
        self._random = random.Random(seed)
        self._done = threading.Event()
        route.create_padded_table(ROWS, "by_number")
        route.source.run(
            f"""CREATE TABLE by_text (region VARCHAR(9), id INT, v INT NOT NULL, pad TEXT,
                                      PRIMARY KEY (region, id));
                INSERT INTO by_text SELECT ELT(1 + n % 3, 'east', 'North', 'west'), n, 0, NULL
                FROM {numbers(ROWS)};
                CREATE TABLE counter (id INT PRIMARY KEY, v INT NOT NULL);
                INSERT INTO counter VALUES (1, 0)"""
        )

    def __enter__(self):
        self._pool = ThreadPoolExecutor()
        self._writing = self._pool.submit(self._write)
        return self

    def __exit__(self, *_):
        self._done.set()
        self._pool.shutdown()
        self._writing.result()

    def _statement(self):
        pick = self._random
        key, other = pick.randrange(ROWS + 2000), pick.randrange(ROWS + 2000)
        value = pick.randrange(1 << 30)
        pad = pick.choice(["NULL", "''", f"REPEAT('é', {value % 200})"])
        region = pick.choice(["'east'", "'North'", "'west'", "'EAST'"])
        table, new_key, scope = pick.choice(
            [("by_number", key, ""), ("by_text", f"{region}, {key}", f"region = {region} AND ")]
        )
        near = f"{scope}id BETWEEN {key} AND {key + pick.choice([0, 2, 20])}"
        return pick.choice(
            [
                f"INSERT INTO {table} VALUES ({new_key}, {value}, {pad})",
                f"REPLACE INTO {table} VALUES ({new_key}, {value}, {pad})",
                f"UPDATE {table} SET v = {value}, pad = {pad} WHERE {near}",
                f"UPDATE {table} SET v = v + 1 WHERE {near}",
                f"UPDATE IGNORE {table} SET id = id + {other - key} WHERE {near}",
                f"UPDATE IGNORE by_text SET region = {region} WHERE id = {key}"
                " AND region IN ('east', 'North', 'west')",
                f"DELETE FROM {table} WHERE {scope}id BETWEEN {key} AND {key + 1}",
            ]
        )

    def _transaction(self):
        statements = [self._statement() for _ in range(self._random.randint(1, 8))]
        if self._random.random() < 0.2:
            statements.insert(self._random.randrange(len(statements)), "SAVEPOINT part")
            statements += ["ROLLBACK TO part", self._statement()]
        ending = "ROLLBACK" if self._random.random() < 0.15 else "COMMIT"
        for statement in ["BEGIN", *statements, "UPDATE counter SET v = v + 1", ending]:
            try:
                self._session.run(statement)
            except pymysql.IntegrityError as error:
                if error.args[0] != _DUPLICATE_KEY:
                    raise
        self.commits += ending == "COMMIT"

    def _write(self):
        while not self._done.wait(0.004):
            try:
                self._transaction()
            except (pymysql.OperationalError, pymysql.InterfaceError):
                self._session.close()
                time.sleep(0.1)
