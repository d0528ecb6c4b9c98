"""A TCP relay before a loopback server: a TLS front, a slow line or a broken one."""

import asyncio
import ssl
import threading
from contextlib import suppress
from typing import Self

from .certificates import Certificates
from .server import HOST, free_port


class Relay:
    """Listens on `port` inside a `with` block. Its public fields may be changed at any time."""

    def __init__(self, server_port: int, tls: Certificates | None = None) -> None:
        self.port = free_port()
        self.server_port = server_port
        self.reply_bytes_per_second: float | None = None  # for each connection
        self.request_bytes = 0
        self.reply_bytes = 0
        self._tls = None
        if tls:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(tls.certificate, tls.key)
        self._open: set[asyncio.StreamWriter] = set()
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

    def _abort_connections(self) -> None:
        for writer in self._open:
            writer.transport.abort()

    async def _close(self) -> None:
        self._listener.close()
        self._abort_connections()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        if others:
            await asyncio.wait(others, timeout=5)

    async def _serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        try:
            replies, server = await asyncio.open_connection(HOST, self.server_port)
        except OSError:
            client.close()
            return
        self._open |= {client, server}
        await asyncio.gather(
            self._pump(requests, server, is_reply=False), self._pump(replies, client, is_reply=True)
        )
        self._open -= {client, server}

    async def _pump(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, is_reply: bool
    ) -> None:
        with suppress(OSError):
            while (data := await reader.read(1 << 16)) and not writer.is_closing():
                writer.write(data)
                await writer.drain()
                if not is_reply:
                    self.request_bytes += len(data)
                    continue
                self.reply_bytes += len(data)
                if rate := self.reply_bytes_per_second:
                    await asyncio.sleep(len(data) / rate)
        writer.close()
