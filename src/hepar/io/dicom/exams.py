"""The exams under a folder or in a zip, each readable later without another search."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hepar.errors import refusing_unreadable
from hepar.io.dicom.choosing import best_for_liver
from hepar.io.dicom.files import Export, Member
from hepar.io.dicom.grouping import Stack, find_stacks
from hepar.io.dicom.headers import Contents, printable, read_headers
from hepar.io.dicom.images import Visit
from hepar.io.dicom.phases import grouped
from hepar.io.dicom.survey import SCANNER_MODALITIES, not_ct


@dataclass(frozen=True, eq=False, kw_only=True)
class Exam:
    """One study of one patient. It holds no pixels or open files, so it can go to a worker."""

    path: Path
    """The folder, zip or file that was searched."""
    visit: Visit
    """`patient_id`, `patient_name`, `study_date` and `study_uid`; any may be empty."""
    members: tuple[Member, ...]
    """The files of its best volume, or of the exam if it has none: `name` and `size_bytes`."""
    files: tuple[Path, ...]
    """The files on disk that hold `members`."""
    best: Stack | None = None
    volumes_found: int = 0
    refusal: str | None = None
    """Why there is no volume."""

    @property
    def folder(self) -> str:
        """The deepest folder that holds all `members`, from `path`; "" for the top."""
        return posixpath.commonpath([member.folder.lstrip("/") for member in self.members])

    @property
    def series_uid(self) -> str:
        return self.best.traits.series_uid if self.best else ""


def find_exams(path: Path) -> list[Exam]:
    """The exams in a folder of any size, a zip or a file, in a stable order, from headers alone.

    An exam without a CT volume, such as MR, is listed too, with a `refusal`. Files that are
    not DICOM are passed over, and so are zips within a folder.
    """
    with refusing_unreadable(path), Export(path) as export:
        contents = read_headers(export, export.members(limited=False))
    stacks = find_stacks(contents)
    exams = []
    for volumes in grouped(stacks, lambda stack: stack.traits.visit.key):
        best = best_for_liver(volumes)
        members = [image.member for image in best.images]
        exams.append(_exam(export, best.traits.visit, members, best, len(volumes)))
    return exams + list(_exams_without_volume(export, contents, stacks))


def _exams_without_volume(
    export: Export, contents: Contents, stacks: list[Stack]
) -> Iterator[Exam]:
    with_ct = {stack.traits.visit.key for stack in stacks}
    scanned = [file for file in contents.skipped if file.traits.modality in SCANNER_MODALITIES]
    for files in grouped(scanned, lambda file: file.traits.visit.key):
        if files[0].traits.visit.key not in with_ct:
            members = [file.member for file in files]
            yield _exam(export, files[0].traits.visit, members, refusal=not_ct("The exam", files))
    folders = {image.member.folder for image in contents.images}
    lost = [
        file for file in contents.damaged if file.is_dicom and file.member.folder not in folders
    ]
    for damaged in grouped(lost, lambda file: file.member.folder):
        refusal = f"{printable(damaged[0].member.name)} {damaged[0].cause}. Export it again."
        yield _exam(export, Visit(), [file.member for file in damaged], refusal=refusal)


def _exam(
    export: Export,
    visit: Visit,
    members: Sequence[Member],
    best: Stack | None = None,
    volumes_found: int = 0,
    refusal: str | None = None,
) -> Exam:
    distinct = tuple(sorted(set(members)))
    return Exam(
        path=export.path,
        visit=visit,
        members=distinct,
        files=tuple(dict.fromkeys(map(export.on_disk, distinct))),
        best=best,
        volumes_found=volumes_found,
        refusal=refusal,
    )
