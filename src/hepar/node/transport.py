"""What both directions share: the application entity, socket settings and TLS."""

import socket
import ssl

from pynetdicom import AE

from hepar.errors import InputError
from hepar.node.config import ClientTls, ServerTls

SILENCE_S = 60
"""A peer that says nothing for this long is dropped."""
_CONNECT_S = 10


def entity(title: str) -> AE:
    ae = AE(title)
    ae.connection_timeout = _CONNECT_S
    ae.dimse_timeout = ae.network_timeout = SILENCE_S
    return ae


def tune(connection: socket.socket) -> None:
    """Bound every wait, even inside a message, and send short answers at once."""
    connection.settimeout(SILENCE_S)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def tls_context(tls: ServerTls | ClientTls) -> ssl.SSLContext:
    """TLS 1.2 or later. A server with no `ca` asks for no certificate; a client always does."""
    serving = isinstance(tls, ServerTls)
    table = "tls" if serving else "destination.tls"
    if tls.key and not tls.certificate:
        raise InputError(f"{table}.key needs {table}.certificate. Add it.")
    try:
        purpose = ssl.Purpose.CLIENT_AUTH if serving else ssl.Purpose.SERVER_AUTH
        context = ssl.create_default_context(purpose, cafile=tls.ca)
        if tls.certificate:
            # The empty password keeps OpenSSL from prompting for one.
            context.load_cert_chain(tls.certificate, tls.key, password="")
    except OSError as error:
        files = ", ".join(str(path) for path in (tls.certificate, tls.key, tls.ca) if path)
        raise InputError(
            f"Cannot load [{table}] from {files}: {error.strerror}. "
            "Give PEM files, and the certificate's own key with no password."
        ) from error
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    if tls.ca:
        context.verify_mode = ssl.CERT_REQUIRED
    return context
