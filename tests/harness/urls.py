"""Connection URLs for loopback servers."""

from urllib.parse import quote, urlencode

from .server import HOST


def loopback_url(
    scheme: str, user: str, password: str, port: int, database: str, options: dict[str, object]
) -> str:
    login = f"{user}:{quote(password, safe='')}" if password else user
    query = "?" + urlencode(options, safe="/", quote_via=quote) if options else ""
    return f"{scheme}://{login}@{HOST}:{port}/{quote(database, safe='')}{query}"
