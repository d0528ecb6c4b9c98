"""A TCP relay before a loopback server: a TLS front, a slow line or a broken one."""

import asyncio
import ssl
import threading
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress
from typing import Self

from .certificates import Certificates
from .server import HOST, free_port

_READ_BYTES = 1 << 16


async def _read_until_silent(reader: StreamReader) -> None:
    with suppress(TimeoutError):
        while await asyncio.wait_for(reader.read(_READ_BYTES), 0.5):
            pass


class Relay:
    """Listens on `port` inside a `with` block. Its public fields may be changed at any time."""

    def __init__(self, server_port: int, tls: Certificates | None = None) -> None:
        self.port = free_port()
        self.server_port = server_port
        self.reply_bytes_per_second: float | None = None  # for each connection
        self.request_bytes = 0
        self.reply_bytes = 0
        self._interception: tuple[bytes, bytes] | None = None
        self._tls = None
        if tls:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(tls.certificate, tls.key)
        self._open: set[StreamWriter] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> Self:
        self._listener = self._loop.run_until_complete(
            asyncio.start_server(self._serve, HOST, self.port, ssl=self._tls)
        )
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self) -> None:
        """Drops every open connection. New ones are still accepted."""
        self._loop.call_soon_threadsafe(self._abort_connections)

    def answer_once(self, marker: bytes, reply: bytes) -> None:
        """Keeps the next request that holds `marker` from the server, and answers in its place."""
        self._interception = marker, reply

    @property
    def has_answered(self) -> bool:
        return self._interception is None

    def _abort_connections(self) -> None:
        for writer in self._open:
            writer.transport.abort()

    async def _close(self) -> None:
        self._listener.close()
        self._abort_connections()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        if others:
            await asyncio.wait(others, timeout=5)

    async def _serve(self, requests: StreamReader, client: StreamWriter) -> None:
        try:
            replies, server = await asyncio.open_connection(HOST, self.server_port)
        except OSError:
            client.close()
            return
        self._open |= {client, server}
        await asyncio.gather(
            self._pass_requests(requests, client, server), self._pass_replies(replies, client)
        )
        self._open -= {client, server}

    async def _pass_requests(
        self, requests: StreamReader, client: StreamWriter, server: StreamWriter
    ) -> None:
        with closing(server), suppress(OSError):
            while (data := await requests.read(_READ_BYTES)) and not server.is_closing():
                if self._interception and self._interception[0] in data:
                    (_, reply), self._interception = self._interception, None
                    await _read_until_silent(requests)
                    client.write(reply)
                    client.close()
                    return
                self.request_bytes += len(data)
                server.write(data)
                await server.drain()

    async def _pass_replies(self, replies: StreamReader, client: StreamWriter) -> None:
        with closing(client), suppress(OSError):
            while (data := await replies.read(_READ_BYTES)) and not client.is_closing():
                self.reply_bytes += len(data)
                client.write(data)
                await client.drain()
                if rate := self.reply_bytes_per_second:
                    await asyncio.sleep(len(data) / rate)
