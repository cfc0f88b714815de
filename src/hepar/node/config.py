"""The node's TOML file. Each dataclass is a table, and its fields are the keys."""

import re
from dataclasses import dataclass
from pathlib import Path

from hepar.errors import InputError
from hepar.io.toml import among, between, read_toml
from hepar.methods import DEFAULT_METHOD, METHODS

_TITLE = re.compile(r"[ -\[\]-~]{1,16}")
"""An application entity (AE) title."""


@dataclass(frozen=True, kw_only=True)
class ServerTls:
    certificate: Path
    key: Path | None = None
    ca: Path | None = None
    """With it, a caller must show a certificate that one of these signed."""


@dataclass(frozen=True, kw_only=True)
class ClientTls:
    ca: Path | None = None
    """Who signed the destination's certificate; by default, the system's authorities."""
    certificate: Path | None = None
    key: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Destination:
    ae_title: str
    host: str
    port: int = between(1, 65535)
    retries: int = between(0, 10_000, 30)
    retry_seconds: float = between(0.01, 600, 5.0)
    tls: ClientTls | None = None


@dataclass(frozen=True, kw_only=True)
class Config:
    ae_title: str = "HEPAR"
    host: str = "127.0.0.1"
    port: int = between(0, 65535, 11112)
    callers: tuple[str, ...]
    spool: Path
    spool_limit_gb: float = between(1e-6, 1e6, 20.0)
    quiet_seconds: float = between(0, 86_400, 30.0)
    hold_minutes: float = between(0, 10_080, 15.0)
    outputs: tuple[str, ...] = among(("rtstruct", "seg", "sr"), ("rtstruct",))
    roi: str = "Liver"
    method: str = among(tuple(METHODS), DEFAULT_METHOD)
    model: Path | None = None
    threads: int | None = between(1, 1024, None)
    device: str = among(("cpu", "cuda"), "cpu")
    destination: Destination
    tls: ServerTls | None = None

    def __post_init__(self) -> None:
        if len(self.roi) > 64 or "\\" in self.roi or not self.roi.isprintable():
            raise InputError("Expected up to 64 characters and no backslash for roi.")
        target = self.destination
        for title in (self.ae_title, *self.callers, target.ae_title):
            if not _TITLE.fullmatch(title):
                raise InputError(
                    "Expected up to 16 ASCII characters and no backslash for an AE title, got "
                    f"{title!r}."
                )
        local = target.host in (self.host, "localhost", "127.0.0.1", "::1")
        if local and target.port == self.port:
            raise InputError("The destination is this node itself. Give it the PACS's address.")


def read_config(path: Path) -> Config:
    """The settings in `path`. Paths in it count from its folder."""
    return read_toml(path, Config)
