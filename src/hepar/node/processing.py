"""From a complete series to result files, and the judgement of whether it is all there."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

from hepar.cpus import available_cpus
from hepar.errors import InputError
from hepar.io.dicom.files import Export
from hepar.io.dicom.reader import read_stack
from hepar.io.dicom.source import DicomSource
from hepar.io.dicom.survey import survey
from hepar.node.config import Config
from hepar.node.layout import sync_folder
from hepar.node.privacy import describe
from hepar.node.spool import Job, Spool
from hepar.result import Result
from hepar.volume import Volume

IMAGES_MISSING = "images_missing"
_SEND_AGAIN = "Send the whole series again."


class _NothingToSend(Exception):
    """A series that gives no result, through no fault."""


class Processor:
    def __init__(self, config: Config, segmenter: Callable[[Volume], Result]) -> None:
        self._config = config
        self._segmenter = segmenter

    def work(self, spool: Spool) -> bool:
        """Segment one complete series. False if there is none."""
        if (job := spool.next_to_process()) is None:
            return False
        try:
            self._process(job, spool)
        except _NothingToSend as reason:
            spool.nothing_to_send(job, str(reason))
        except Exception as error:
            cause = describe(error, job.folder.images.glob("*.dcm"))
            spool.failed(job, cause.replace(str(job.folder.images), "The series"))
        return True

    def _process(self, job: Job, spool: Spool) -> None:
        for stale in job.folder.results.iterdir():
            stale.unlink()
        here, emptied = job.folder.image_names(), job.folder.emptied_names()
        if here < emptied:
            raise _NothingToSend(f"It repeats part of a finished series. {_SEND_AGAIN}")
        result = self._segmenter(self._read(job))
        if result.status == "no_liver":
            raise _NothingToSend("No liver was found.")
        gaps = has_gaps(cast(DicomSource, result.scan.source))
        partial, gone = gaps or "cut_off" in result.flags, len(emptied - here)
        if partial and gone:
            raise InputError(
                f"These images came after {gone} others had left the spool, and hold only part "
                f"of the liver. {_SEND_AGAIN}"
            )
        if gaps or gone:
            result = replace(result, flags=[*result.flags, IMAGES_MISSING])
        for kind in self._config.outputs:
            if not job.void:
                result.save(job.folder.results / f"liver.{kind}.dcm", roi=self._config.roi)
        sync_folder(job.folder.results)
        spool.segmented(job, _summary(result), partial)

    def _read(self, job: Job) -> Volume:
        with Export(job.folder.images) as export:
            found = survey(export)
            if (stack := found.default) is None:
                raise InputError("Its images name several patients. Correct them at the sender.")
            if stack.unfit:
                raise _NothingToSend(f"It is {stack.unfit}.")
            threads = self._config.threads or available_cpus()
            return read_stack(export, stack, (), len(found.stacks), threads)


def has_gaps(source: DicomSource) -> bool:
    """Whether images seem to be missing between the first and the last.

    Positions cannot show that every second image is yet to come; instance numbers can.
    """
    numbers = {plane.header.get("InstanceNumber") for plane in source.planes}
    if len(numbers) < len(source.planes) or not all(isinstance(n, int) for n in numbers):
        return source.resampled
    # The phases of one series may take turns in its numbering.
    strides = {1, source.volumes_found}
    return all(max(numbers) - min(numbers) != stride * (len(numbers) - 1) for stride in strides)


def _summary(result: Result) -> str:
    source = cast(DicomSource, result.scan.source)
    verdict = f"review: {', '.join(result.flags)}" if result.flags else "ok"
    choice = f" Took volume {source.series} of {source.volumes_found}."
    return f"Liver {result.volume_ml:.0f} mL ({verdict}).{choice * (source.volumes_found > 1)}"
