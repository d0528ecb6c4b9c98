"""Serves a simulated database to the stand-in client library in tests/oci, over loopback TCP."""

import re
import select
import socket
import struct
import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from tests.oracle_sim import Database, oci_types
from tests.oracle_sim.errors import FATAL_TO_SESSION, OraError, ora
from tests.oracle_sim.values import Result

OPEN_CURSORS = 300
_SERVICE = re.compile(r"\(\s*(?:SERVICE_NAME|SID)\s*=\s*\"?([^\s\")]+)", re.IGNORECASE)
_EASY_SERVICE = re.compile(r"(?:\w+://|//)?[^/]*/?([^:/?]*)")

Fields = list[bytes | None]


@dataclass(frozen=True)
class Logon:
    descriptor: str
    user: str


class Listener:
    """`logons` holds every attempt, failed ones too."""

    def __init__(self, database: Database, port: int) -> None:
        self.database = database
        self.port = port
        self.logons: list[Logon] = []
        self.crashes: list[str] = []
        self._lines: dict[threading.Thread, _Line] = {}

    def start(self) -> None:
        self._socket = socket.create_server(("127.0.0.1", self.port))
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def stop(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._accepting.join()
        self._socket.close()
        for thread, line in self._lines.items():
            with suppress(OSError):
                line.socket.shutdown(socket.SHUT_RDWR)
            thread.join()
        self._lines.clear()

    def hang(self, until: threading.Event) -> None:
        """An action for `Database.on_next`. It also ends if the client breaks the call or goes."""
        self._lines[threading.current_thread()].hang(until)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                line = _Line(self, self._socket.accept()[0])
                thread = threading.Thread(target=self._serve, args=[line], daemon=True)
                self._lines[thread] = line
                thread.start()

    def _serve(self, line: "_Line") -> None:
        with line.socket, suppress(OSError, EOFError):
            line.serve()


class _Line:
    """One connection. connection.c describes the messages."""

    def __init__(self, listener: Listener, connection: socket.socket) -> None:
        self.socket = connection
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._listener = listener
        self._cursors: dict[int, Result] = {}

    def serve(self) -> None:
        try:
            while True:
                request = self._receive()
                if request and self._answer(request) in FATAL_TO_SESSION:
                    return
        finally:
            if hasattr(self, "_session"):
                self._session.close()

    def hang(self, until: threading.Event) -> None:
        while not until.is_set():
            if select.select([self.socket], [], [], 0.02)[0]:
                if not (request := self._receive()):
                    raise ora(1013)
                self._answer(request)

    def _read(self, size: int) -> bytes:
        data = self.socket.recv(size, socket.MSG_WAITALL) if size else b""
        if len(data) < size:
            raise EOFError
        return data

    def _receive(self) -> Fields:
        (count,) = struct.unpack("I", self._read(4))
        lengths = (struct.unpack("i", self._read(4))[0] for _ in range(count))
        return [None if length < 0 else self._read(length) for length in lengths]

    def _send(self, fields: Sequence[object]) -> None:
        parts = []
        for item in fields:
            if item is None:
                parts.append(b"\xff\xff\xff\xff")
            else:
                data = item if isinstance(item, bytes) else str(item).encode(errors="replace")
                parts += [struct.pack("i", len(data)), data]
        body = b"".join(parts)
        self.socket.sendall(struct.pack("I", len(body)) + body)

    def _answer(self, request: Fields) -> int:
        verb, arguments = _text(request[0]), request[1:]
        if verb == "close":
            self._cursors.pop(_number(arguments[0]), None)
            return 0
        reply: list[object] = []
        code, message = 0, ""
        try:
            if verb == "logon":
                reply = self._log_on(*map(_text, arguments))
            elif verb == "execute":
                reply = self._execute(arguments)
            elif verb == "fetch":
                self._fetch(reply, *map(_number, arguments))
            elif verb == "commit":
                self._session.commit()
            elif verb == "rollback":
                self._session.rollback()
            else:
                self._session.execute("SELECT 1 FROM DUAL")
        except OraError as error:
            code, message = error.code, error.message
        except (OSError, EOFError):
            raise
        except Exception as error:
            self._listener.crashes.append(traceback.format_exc())
            code, message = 600, f"the simulator failed: {error!r}"
        # This error is the client's word for a connection that ended without an answer.
        if code != 3113:
            self._send([code, message, *reply])
        return code

    def _log_on(self, descriptor: str, user: str, password: str) -> list[object]:
        self._listener.logons.append(Logon(descriptor, user.upper()))
        named = _SERVICE.search(descriptor) or _EASY_SERVICE.match(descriptor)
        database = self._listener.database
        self._session = database.connect(user, password, named[1] if named else "")
        major, minor = map(int, database.version.split(".")[:2])
        return [major << 24 | minor << 16, f"Simulated Oracle Database {database.version}"]

    def _execute(self, arguments: Fields) -> list[object]:
        number, sql, commit = _number(arguments[0]), _text(arguments[1]), _number(arguments[2])
        binds = {
            _text(arguments[at]): oci_types.bound(_number(arguments[at + 1]), arguments[at + 2])
            for at in range(3, len(arguments), 3)
        }
        self._cursors.pop(number, None)
        if len(self._cursors) >= OPEN_CURSORS:
            raise OraError(1000, "maximum open cursors exceeded")
        result = self._session.execute(sql, _by_name_or_position(binds))
        if commit:
            self._session.commit()
        self._cursors[number] = result
        columns = [item for column in result.columns for item in oci_types.described(column)]
        return [0 if columns else result.rowcount, *columns]

    def _fetch(self, cells: list[object], number: int, count: int, *defines: int) -> None:
        """Adds to `cells`, so that the rows before an error are delivered with it."""
        if (cursor := self._cursors.get(number)) is None:
            raise OraError(1002, "fetch out of sequence")
        encoders = [
            oci_types.encoder(column, define, self._session.to_text)
            for column, define in zip(cursor.columns, defines, strict=True)
        ]
        try:
            for _, row in zip(range(count), cursor.rows, strict=False):
                pairs = zip(encoders, row, strict=True)
                cells += [None if value is None else encode(value) for encode, value in pairs]
        except OraError:
            del self._cursors[number]
            raise


def _text(item: bytes | None) -> str:
    return (item or b"").decode("utf-8", "surrogateescape")


def _number(item: bytes | None) -> int:
    return int(_text(item))


def _by_name_or_position(binds: dict[str, object]) -> dict[str, object] | list[object]:
    if any(name.startswith(":") for name in binds):
        return {name.lstrip(":"): value for name, value in binds.items()}
    if set(binds) != {str(position + 1) for position in range(len(binds))}:
        raise ora(1008)
    return [binds[name] for name in sorted(binds, key=int)]
