"""What all throwaway servers share: a folder, free ports and a life cycle."""

import random
import shutil
import signal
import socket
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

from .process import Command, Process
from .waiting import wait_for

HOST = "127.0.0.1"


def free_port() -> int:
    """Below the kernel's ephemeral range, so that no client takes it during a restart."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        return port


class Server(ABC):
    """Runs inside a `with` block, and keeps its ports and data across restarts."""

    folder: Path
    process: Process

    @abstractmethod
    def _initialize(self) -> None: ...

    @abstractmethod
    def _command(self) -> Command: ...

    @abstractmethod
    def _answers(self) -> bool: ...

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="tailrace-"))
        try:
            self._initialize()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if hasattr(self, "process"):
            self.kill()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        self.process = Process(self._command(), cwd=self.folder)

        def ready() -> bool:
            self.process.check_running()
            return self._answers()

        wait_for(f"{type(self).__name__} to answer", ready)

    def stop(self) -> None:
        self.process.send(signal.SIGTERM)
        self.process.wait()

    def kill(self) -> None:
        self.process.kill()

    def restart(self) -> None:
        self.stop()
        self.start()
