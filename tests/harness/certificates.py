"""A throwaway certificate authority and a server certificate signed by it."""

from pathlib import Path

from .process import Process
from .server import HOST


class Certificates:
    def __init__(self, folder: Path, valid_for: str = f"IP:{HOST}") -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.authority = folder / "ca.pem"
        self.certificate = folder / "server.pem"
        self.key = folder / "server.key"
        authority_key = folder / "ca.key"
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-days", "30"]
        Process(
            [
                *request,
                "-subj",
                "/CN=Throwaway CA",
                "-keyout",
                authority_key,
                "-out",
                self.authority,
            ]
        ).expect(0)
        Process(
            [
                *request,
                *("-subj", "/CN=Throwaway server", "-keyout", self.key, "-out", self.certificate),
                *("-CA", self.authority, "-CAkey", authority_key),
                *("-addext", f"subjectAltName={valid_for}"),
                *("-addext", "basicConstraints=CA:FALSE"),
            ]
        ).expect(0)
