"""A ClickHouse client over HTTP, and a throwaway server."""

import http.client
import json
import sys
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

from .paths import CACHE, require
from .process import Command, Process
from .server import HOST, Server, free_port
from .urls import loopback_url

# `default` has no password. This login's has the characters that URLs and headers trip over.
GUARDED_USER = "loader"
GUARDED_PASSWORD = "s3cr@t:/?#%+ word"
# Logins without a password, and their settings.
PROFILES = {"default": "", "reader": "<readonly>1</readonly>", "limited": "<limit>10</limit>"}


class ClickHouseError(Exception):
    pass


def quote_name(name: str) -> str:
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


@dataclass(frozen=True)
class ClickHouse:
    """One database of a server."""

    native_port: int
    http_port: int
    database: str = "system"

    def url(
        self,
        scheme: str = "clickhouse",
        *,
        user: str = "default",
        password: str = "",
        port: int | None = None,
        **options: object,
    ) -> str:
        port = port or (self.native_port if scheme == "clickhouse" else self.http_port)
        return loopback_url(scheme, user, password, port, self.database, options)

    def using(self, database: str) -> Self:
        return replace(self, database=database)

    def recreate(self) -> Self:
        self.drop()
        self.using("system").run(f"CREATE DATABASE {quote_name(self.database)}")
        return self

    def drop(self) -> None:
        self.using("system").run(f"DROP DATABASE IF EXISTS {quote_name(self.database)} SYNC")

    def run(self, sql: str, **settings: object) -> bytes:
        # Waiting for the query's end keeps an error from hiding behind status 200.
        settings = {"database": self.database, "wait_end_of_query": 1, "async_insert": 0} | settings
        with closing(http.client.HTTPConnection(HOST, self.http_port, timeout=600)) as connection:
            connection.request("POST", "/?" + urlencode(settings), sql.encode())
            response = connection.getresponse()
            body = response.read()
        if response.status != 200:
            raise ClickHouseError(f"{body.decode(errors='replace').strip()}\nin: {sql[:500]}")
        return body

    def rows(self, sql: str, **settings: object) -> list[tuple[Any, ...]]:
        """Integers and floats come as numbers; decimals, dates and times as text."""
        body = self.run(
            sql,
            default_format="JSONCompactEachRow",
            output_format_json_quote_64bit_integers=0,
            output_format_json_quote_decimals=1,
            **settings,
        )
        return [tuple(json.loads(line)) for line in body.splitlines()]

    def column(self, sql: str) -> list[Any]:
        return [value for (value,) in self.rows(sql)]

    def value(self, sql: str) -> Any:
        (value,) = self.column(sql)
        return value

    def tables(self) -> list[str]:
        return self.column("SHOW TABLES")

    def column_types(self, table: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self.rows(f"DESCRIBE {quote_name(table)}")}


class ClickHouseServer(Server):
    def __init__(self) -> None:
        self._library = require(CACHE / "chdb/libchdb.so", "make installs it through npm")
        self.client = ClickHouse(free_port(), free_port())

    def _initialize(self) -> None:
        shim = Path(__file__).with_name("forgive_resets.c")
        Process(["cc", "-shared", "-fPIC", "-O2", "-o", self.folder / "shim.so", shim]).expect()
        networks = f"<networks><ip>{HOST}</ip></networks>"
        access = f"{networks}<profile>default</profile>"
        profiles = "".join(f"<{name}>{text}</{name}>" for name, text in PROFILES.items())
        logins = "".join(
            f"<{name}><password/>{networks}<profile>{name}</profile></{name}>" for name in PROFILES
        )
        (self.folder / "users.xml").write_text(
            f"<clickhouse><profiles>{profiles}</profiles><users>{logins}"
            f"<{GUARDED_USER}><password>{GUARDED_PASSWORD}</password>{access}</{GUARDED_USER}>"
            "</users></clickhouse>"
        )
        (self.folder / "config.xml").write_text(
            f"<clickhouse><users_config>{self.folder}/users.xml</users_config></clickhouse>"
        )

    def _command(self) -> Command:
        stay_alive = "SELECT sleep(1) FROM system.numbers SETTINGS max_block_size=1 FORMAT Null"
        return [
            "env",
            f"LD_PRELOAD={self.folder}/shim.so",
            sys.executable,
            "-P",
            Path(__file__).with_name("chdb_launcher.py"),
            self._library,
            f"--config-file={self.folder}/config.xml",
            f"--path={self.folder}/data",
            f"--listen_host={HOST}",
            f"--http_port={self.client.http_port}",
            f"--tcp_port={self.client.native_port}",
            f"--query=SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP; {stay_alive}",
        ]

    def _answers(self) -> bool:
        try:
            self.client.run("SELECT 1")
        except (OSError, ClickHouseError):
            return False
        return True
