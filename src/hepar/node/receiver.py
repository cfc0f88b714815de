"""The listening side: C-ECHO, and C-STORE into the spool."""

import logging
import re
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from socketserver import BaseServer
from typing import Any

from pydicom import Dataset, dcmread, uid
from pynetdicom import AE, AllStoragePresentationContexts, Association, evt
from pynetdicom.transport import RequestHandler, ThreadedAssociationServer

from hepar.errors import InputError
from hepar.node.config import Config
from hepar.node.privacy import describe
from hepar.node.spool import Spool
from hepar.node.transport import entity, tls_context, tune

log = logging.getLogger(__name__)

VERIFICATION = "1.2.840.10008.1.1"
CT_CLASSES = (
    uid.CTImageStorage,
    uid.EnhancedCTImageStorage,
    uid.LegacyConvertedEnhancedCTImageStorage,
)
# In order of preference: lossy ones last, so that no sender is asked to degrade an image.
SYNTAXES = [
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.JPEG2000MCLossless,
    uid.RLELossless,
    uid.ExplicitVRBigEndian,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.HTJ2K,
    uid.JPEG2000MC,
    uid.JPEGExtended12Bit,
    uid.JPEGBaseline8Bit,
]
MAX_ASSOCIATIONS = 32
MAX_INSTANCE_BYTES = 4 * 10**9
_MAX_PDU_BYTES = 2**20
_UID = re.compile(r"[0-9.]{1,64}")
SUCCESS, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000


@contextmanager
def listening(config: Config, spool: Spool) -> Iterator[None]:
    """Take associations, each in its own thread, until the block ends."""
    ae = _storage_entity(config)
    context = tls_context(config.tls) if config.tls else None
    try:
        server = ae.make_server(
            (config.host, config.port),
            server_class=ThreadedAssociationServer,
            request_handler=partial(_Connection, spool, context),
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {config.host}:{config.port}: {error.strerror}. Change host or port."
        ) from error
    server.daemon_threads = True
    server.socket.listen(MAX_ASSOCIATIONS)  # type: ignore[union-attr]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = ":".join(map(str, server.server_address[:2]))
    log.info("Listening on %s as %s%s.", address, config.ae_title, " with TLS" if context else "")
    try:
        yield
    finally:
        BaseServer.shutdown(server)
        server.server_close()
        for association in server.active_associations:
            association.abort(block=False)


def _storage_entity(config: Config) -> AE:
    ae = entity(config.ae_title)
    ae.require_calling_aet = list(config.callers)
    ae.require_called_aet = True
    ae.maximum_associations = MAX_ASSOCIATIONS
    ae.maximum_pdu_size = _MAX_PDU_BYTES
    ae.add_supported_context(VERIFICATION)
    # A sender of whole studies counts a refused class as a failure, so all are taken.
    for context in AllStoragePresentationContexts:
        ae.add_supported_context(str(context.abstract_syntax), SYNTAXES)
    return ae


class _Connection(RequestHandler):
    """Shakes hands in its own thread. In the listener's, one silent caller would block all."""

    def __init__(self, spool: Spool, context: ssl.SSLContext | None, *arguments: Any) -> None:
        self._spool, self._context = spool, context
        super().__init__(*arguments)

    def handle(self) -> None:
        try:
            tune(self.request)
            if self._context:
                self.request = self._context.wrap_socket(self.request, server_side=True)
        except OSError as error:
            log.warning("No connection with %s: %s", self.client_address[0], error)
            self.request.close()
            return
        super().handle()

    def _create_association(self) -> Association:
        association = super()._create_association()
        caller = _Caller(association, self._spool)
        association.bind(evt.EVT_C_STORE, caller.store)
        association.bind(evt.EVT_DATA_RECV, caller.count)
        association.bind(evt.EVT_REJECTED, caller.rejected)
        return association


@dataclass(eq=False)
class _Caller:
    """One association: a `Sender` to the spool."""

    association: Association
    spool: Spool
    pending_bytes: int = 0
    last_remark: str = ""

    @property
    def title(self) -> str:
        return self.association.requestor.ae_title

    @property
    def is_open(self) -> bool:
        return self.association.is_established and self.association.is_alive()

    def store(self, event: evt.Event) -> int:
        """The C-STORE status, which pynetdicom sends only after this returns."""
        if self.pending_bytes > MAX_INSTANCE_BYTES:
            return OUT_OF_RESOURCES
        self.pending_bytes = 0
        try:
            content = event.encoded_dataset()
            header = dcmread(BytesIO(content), stop_before_pixels=True)
            wanted = event.context.abstract_syntax in CT_CLASSES and _is_cross_section(header)
            uids = _uids(header) if wanted else None
        except Exception as error:
            self._remark(logging.ERROR, f"sent an image that was refused. {describe(error)}")
            return CANNOT_UNDERSTAND
        if uids is None:
            self._remark(logging.INFO, "sent objects that are not CT slices; they are not kept.")
            return SUCCESS
        try:
            self.spool.store(uids, content, self)
        except Exception as error:
            self._remark(logging.ERROR, f"sent an image that was refused. {describe(error)}")
            return OUT_OF_RESOURCES
        return SUCCESS

    def count(self, event: evt.Event) -> None:
        """An instance is gathered in memory, so end one that grows past the limit."""
        self.pending_bytes += len(event.data)
        if self.pending_bytes > MAX_INSTANCE_BYTES:
            self._remark(logging.ERROR, f"sent one object of over {MAX_INSTANCE_BYTES:,} bytes.")
            self.association.dul.socket.socket.shutdown(socket.SHUT_RDWR)  # type: ignore[union-attr]

    def rejected(self, _: evt.Event) -> None:
        reason = self.association.acceptor.primitive.reason_str  # type: ignore[union-attr]
        address = self.association.requestor.address
        self._remark(logging.WARNING, f"at {address} was rejected: {reason}.")

    def _remark(self, level: int, text: str) -> None:
        """Log once what is true of a run of images."""
        if text != self.last_remark:
            log.log(level, "%s %s", self.title, text)
        self.last_remark = text


def _is_cross_section(header: Dataset) -> bool:
    """False for localizers, and for dose screens and summaries that are stored as CT images."""
    kinds = str(header.get("ImageType", "")).upper()
    placed = header.get("ImageOrientationPatient") or "PerFrameFunctionalGroupsSequence" in header
    picture = header.get("SamplesPerPixel") == 3 or (not placed and "DERIVED" in kinds)
    return not picture and "LOCALIZER" not in kinds


def _uids(header: Dataset) -> tuple[str, str, str]:
    keywords = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
    for keyword in keywords:
        if not _UID.fullmatch(str(header.get(keyword, ""))):
            raise InputError(f"Its {keyword} is missing or is not a UID.")
    study, series, instance = (str(header[keyword].value) for keyword in keywords)
    return study, series, instance
