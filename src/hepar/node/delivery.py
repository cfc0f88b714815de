"""Sending a series' results to the destination."""

import ssl
from collections.abc import Iterable

from pydicom import Dataset, dcmread
from pydicom.uid import ImplicitVRLittleEndian
from pynetdicom import Association, evt

from hepar.errors import HeparError
from hepar.node.config import Config
from hepar.node.spool import Job, Spool
from hepar.node.transport import entity, tls_context, tune

# Success, its three warnings, and "duplicate SOP instance", which a redelivery may get.
_STORED = (0x0000, 0xB000, 0xB006, 0xB007, 0x0111)


class DeliveryError(HeparError):
    """A result that the destination did not take."""


class Courier:
    def __init__(self, config: Config) -> None:
        self._title = config.ae_title
        self._to = config.destination
        self._tls: tuple[ssl.SSLContext, str] | None = None
        if self._to.tls:
            self._tls = tls_context(self._to.tls), self._to.host

    def work(self, spool: Spool) -> bool:
        """Try one series that is due. False if none is."""
        if (job := spool.next_to_deliver()) is None:
            return False
        try:
            self._deliver(job, spool)
        except DeliveryError as error:
            spool.not_delivered(job, f"{self._to.ae_title} {error}")
        except Exception as error:
            cause = error.strerror if isinstance(error, OSError) else None
            spool.not_delivered(job, f"Cannot send to {self._to.host}: {cause or type(error)}.")
        else:
            spool.delivered(job)
        return True

    def _deliver(self, job: Job, spool: Spool) -> None:
        results = {path: dcmread(path) for path in sorted(job.folder.results.glob("*.dcm"))}
        if not results:
            return
        association = self._associate(results.values())
        refusals = []
        try:
            for path, result in results.items():
                if job.void:
                    return
                if refusal := _send(association, result):
                    refusals.append(refusal)
                else:
                    spool.acknowledged(job, path)
        finally:
            association.release()
        if refusals:
            raise DeliveryError(refusals[0])

    def _associate(self, results: Iterable[Dataset]) -> Association:
        ae = entity(self._title)
        for result in results:
            # An implicit VR RTSTRUCT stays so: long contours do not fit explicit VR.
            syntaxes = dict.fromkeys([result.file_meta.TransferSyntaxUID, ImplicitVRLittleEndian])
            ae.add_requested_context(result.SOPClassUID, list(syntaxes))
        association = ae.associate(
            self._to.host,
            self._to.port,
            ae_title=self._to.ae_title,
            tls_args=self._tls,
            evt_handlers=[(evt.EVT_CONN_OPEN, lambda event: tune(event.assoc.dul.socket.socket))],
        )
        if association.is_established:
            return association
        if association.is_rejected:
            raise DeliveryError(f"rejects {self._title}. Check both AE titles in its settings.")
        if association.rejected_contexts:
            raise DeliveryError("takes none of these results. Change outputs, or its settings.")
        raise DeliveryError(
            f"does not answer at {self._to.host}:{self._to.port}. Check its address and TLS."
        )


def _send(association: Association, result: Dataset) -> str | None:
    """Why the destination did not take `result`, or None. Its own comment may name the patient."""
    if result.SOPClassUID not in (each.abstract_syntax for each in association.accepted_contexts):
        return f"does not take {result.SOPClassUID.name}. Change outputs, or its settings."
    status = association.send_c_store(result).get("Status") if association.is_established else None
    if status is None:
        return f"broke off before it acknowledged the {result.Modality}."
    return None if status in _STORED else f"refused the {result.Modality}, status 0x{status:04X}."
