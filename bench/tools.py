"""How each tool is called. All run with their defaults, and without TLS."""

from pathlib import Path

from tests.harness.clickhouse import ClickHouse
from tests.harness.mysql import MySQL
from tests.harness.paths import CACHE, TAILRACE_RELEASE
from tests.harness.postgres import Postgres
from tests.harness.process import Command
from tests.harness.server import HOST

NAMES = ("floor", "tailrace", "apitap", "quickhouse", "mysql()", "sling", "pipe")
Target = ClickHouse | Postgres | MySQL
_PEERS = CACHE / "peers"
_PYTHON = _PEERS / "bin/python"


def _peer_file(pattern: str) -> Path | None:
    return next(_PEERS.glob(f"lib/python*/site-packages/{pattern}"), None)


def _sling_program() -> Path | None:
    return _peer_file("sling_linux_amd64/bin/sling-linux-amd64")


def is_installed(tool: str) -> bool:
    """After a comma, the name may go on to a variant of the tool."""
    match tool.partition(",")[0]:
        case "tailrace":
            return TAILRACE_RELEASE.exists()
        case "sling":
            return _sling_program() is not None
        case "apitap" | "quickhouse":
            return _peer_file(tool) is not None
    return True


def current_rows(tool: str) -> str:
    """Where a tool that follows the log shows the table's present state."""
    return "orders__current" if tool == "apitap" else "orders"


def _url(target: Target, port: int | None = None) -> str:
    return target.url(ssl_mode="disabled") if isinstance(target, MySQL) else target.url(port=port)


def tailrace(verb: str, source: MySQL, target: Target, *flags: str) -> Command:
    return [TAILRACE_RELEASE, verb, source.url(ssl_mode="disabled"), _url(target), *flags]


def apitap(source: MySQL, target: Target, *, forever: bool = False, **options: object) -> Command:
    port = target.http_port if isinstance(target, ClickHouse) else None
    urls = source.url(ssl_mode="disabled"), _url(target, port)
    loop = "while True: " if forever else ""
    return [_PYTHON, "-c", f"import apitap\n{loop}apitap.transfer(*{urls}, **{options})"]


def apitap_log(source: MySQL, target: Target, *, forever: bool = False) -> Command:
    faster = {"changelog": True} if isinstance(target, ClickHouse) else {}
    return apitap(source, target, forever=forever, table="orders", mode="log_based", **faster)


def catch_up(tool: str, source: MySQL, target: Target) -> Command:
    if tool == "apitap":
        return apitap_log(source, target)
    return tailrace("sync", source, target, "--until-caught-up")


def quickhouse(source: MySQL, target: ClickHouse) -> Command:
    program = (
        "from quickhouse import ClickHouse, MySQL, sync\n"
        f"sync(MySQL({source.url()!r}),"
        f" ClickHouse('http://{HOST}:{target.http_port}', database={target.database!r}),"
        " source_table='orders', dest_table='orders', mode='full', key=['id'])"
    )
    return [_PYTHON, "-c", program]


def sling(source: MySQL, target: ClickHouse, home: str) -> Command:
    return [
        *("env", "SLING_DISABLE_TELEMETRY=true", f"HOME={home}", str(_sling_program()), "run"),
        *("--src-conn", source.url(), "--src-stream", f"{source.database}.orders"),
        *("--tgt-conn", target.url(), "--tgt-object", f"{target.database}.orders"),
        *("--mode", "full-refresh"),
    ]


def curl(target: ClickHouse, query_string: str, *arguments: str) -> list[str]:
    url = f"http://{HOST}:{target.http_port}/query?database={target.database}{query_string}"
    return ["curl", "--no-progress-meter", "--fail-with-body", "--noproxy", HOST, *arguments, url]


def mysql_function(source: MySQL, target: ClickHouse) -> Command:
    table = f"mysql('{HOST}:{source.port}', '{source.database}', 'orders', 'root', '')"
    sql = f"CREATE TABLE orders ENGINE = MergeTree ORDER BY id AS SELECT * FROM {table}"
    return curl(target, "", "--data-binary", sql)
