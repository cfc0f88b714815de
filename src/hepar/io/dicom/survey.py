"""What an export holds, from its headers, and the refusals that follow from that."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hepar.errors import InputError
from hepar.io.dicom.choosing import best_for_liver
from hepar.io.dicom.files import Export
from hepar.io.dicom.grouping import Stack, find_stacks
from hepar.io.dicom.headers import Contents, printable, read_headers
from hepar.io.dicom.images import Skipped
from hepar.io.formats import volume_ending

SCANNER_MODALITIES = {"CT", "MR", "PT", "NM", "US", "CR", "DX", "MG", "XA"}
_MOST_LISTED = 8


@dataclass(frozen=True, eq=False)
class Survey:
    path: Path
    contents: Contents
    stacks: list[Stack]
    """Never empty."""

    @property
    def default(self) -> Stack | None:
        """The best volume for the liver, or None if there are several patients or exams."""
        visit = self.stacks[0].traits.visit
        others = {
            file.traits.visit.patient_id
            for file in self.contents.skipped
            if file.traits.modality in SCANNER_MODALITIES
        }
        exams = {stack.traits.visit.key for stack in self.stacks}
        if len(exams) > 1 or others - {visit.patient_id, ""}:
            return None
        return best_for_liver(self.stacks)

    def holding(self, images: Collection[str]) -> int | None:
        """The number of the volume with most of the SOP instances `images`, if any has one."""
        counts = [sum(i.sop_instance_uid in images for i in stack.images) for stack in self.stacks]
        most = [s for s, count in zip(self.stacks, counts, strict=True) if count == max(counts) > 0]
        return best_for_liver(most).series if most else None

    def choose(self, series: int | None) -> Stack:
        """The volume with the number `series`, or else the default."""
        count = len(self.stacks)
        if series is not None and not 1 <= series <= count:
            held = "one volume, series 1" if count == 1 else f"series 1 to {count}"
            raise InputError(
                f"{self.path} holds {held}, and no series {series}. See hepar inspect."
            )
        stack = self.default if series is None else self.stacks[series - 1]
        if stack is None:
            listed = [_list_entry(stack) for stack in self.stacks[:_MOST_LISTED]]
            listed += [f"{count - len(listed)} more in hepar inspect"] * (count > len(listed))
            raise InputError(
                f"{self.path} holds several patients or exams. Name one volume with --series, or "
                f"use hepar batch.\n{'; '.join(listed)}"
            )
        return stack


def survey(export: Export) -> Survey:
    """Read every header. An export without a CT volume is refused, with what it holds instead."""
    contents = read_headers(export, export.members())
    stacks = find_stacks(contents)
    if not stacks:
        raise InputError(_why_no_volume(export, contents))
    return Survey(export.path, contents, stacks)


def not_ct(name: object, files: Sequence[Skipped]) -> str:
    """The refusal of DICOM files among which there is no CT slice."""
    kinds = Counter(file.kind for file in files).most_common(4)
    held = ", ".join(f"{kind} ({count} file{'s' * (count > 1)})" for kind, count in kinds)
    return f"{name} holds no CT volume, only {held}. Give a CT series."


def _list_entry(stack: Stack) -> str:
    visit = stack.traits.visit
    patient = visit.patient_id or visit.patient_name or "unnamed"
    return (
        f"{stack.series}: patient {patient}, {visit.study_date or 'no date'}, {stack.description}"
    )


def _why_no_volume(export: Export, contents: Contents) -> str:
    path = export.path
    for file in contents.damaged:
        if file.is_dicom or file.cause.startswith("cannot"):
            return f"{path}: {printable(file.member.name)} {file.cause}. Copy or export it again."
    if contents.skipped:
        return not_ct(path, contents.skipped)
    if not export.is_folder and not export.is_zip:
        return (
            f"{path} is not DICOM or a zip, and its name is not that of a NIfTI, NRRD or "
            "MetaImage file. Give a CT scan in one of these formats."
        )
    names = [PurePosixPath(printable(file.member.name)) for file in contents.damaged]
    scans = [name for name in names if volume_ending(Path(name)) or name.suffix.lower() == ".zip"]
    if not scans:
        return f"{path} holds no DICOM files. Give the folder or zip of a CT series."
    first = "Unpack it and give" if export.is_zip else "Give"
    if len(scans) == 1:
        return f"{path} holds no DICOM files, but {scans[0]}. {first} that file."
    return (
        f"{path} holds no DICOM files, but {len(scans)} others such as {scans[0]}. "
        f"{first} one of them, or run hepar batch on the folder."
    )
