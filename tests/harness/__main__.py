"""Starts throwaway servers, prints their URLs and waits for Ctrl-C."""

import argparse
import signal
from contextlib import ExitStack, suppress

from .certificates import Certificates
from .clickhouse import ClickHouseServer
from .mysql_server import KINDS, MySQLServer
from .postgres_server import PostgresServer
from .process import exit_cleanly_on_sigterm
from .relay import Relay

DATABASE = "shop"


def start_clickhouse(stack: ExitStack) -> None:
    server = stack.enter_context(ClickHouseServer())
    target = server.client.using(DATABASE).recreate()
    tls = Certificates(server.folder / "tls")
    native = stack.enter_context(Relay(target.native_port, tls))
    https = stack.enter_context(Relay(target.http_port, tls))
    print(f"CLICKHOUSE='{target.url()}'")
    print(f"CLICKHOUSE_HTTP='{target.url('http')}'")
    print(f"CLICKHOUSE_TLS='{target.url(port=native.port, secure='true', ca_cert=tls.authority)}'")
    print(f"CLICKHOUSE_HTTPS='{target.url('https', port=https.port, ca_cert=tls.authority)}'")


def start_mysql(stack: ExitStack, kind: str) -> None:
    server = stack.enter_context(MySQLServer(kind))
    print(f"{kind.upper()}='{server.client(DATABASE).recreate().url()}'")


def start_postgres(stack: ExitStack) -> None:
    server = stack.enter_context(PostgresServer())
    print(f"POSTGRES='{server.client.using(DATABASE).recreate().url()}'")


def main() -> None:
    known = ("clickhouse", "postgres", *KINDS)
    parser = argparse.ArgumentParser(prog="python -m tests.harness", description=__doc__)
    parser.add_argument("servers", nargs="*", help=f"any of {', '.join(known)}")
    chosen = parser.parse_args().servers or ["clickhouse", "mariadb"]
    if unknown := set(chosen) - set(known):
        parser.error(f"unknown server: {', '.join(unknown)}")
    exit_cleanly_on_sigterm()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        for kind in chosen:
            if kind == "clickhouse":
                start_clickhouse(stack)
            elif kind == "postgres":
                start_postgres(stack)
            else:
                start_mysql(stack, kind)
        print("# Ready. Ctrl-C stops the servers and removes their data.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
