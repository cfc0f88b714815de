"""Reading one CT volume from a DICOM folder, zip or file."""

from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from hepar.cpus import available_cpus
from hepar.errors import InputError
from hepar.io.dicom.files import Export, Member
from hepar.io.dicom.geometry import even_slices
from hepar.io.dicom.grouping import Stack
from hepar.io.dicom.headers import Contents
from hepar.io.dicom.pixels import read_planes
from hepar.io.dicom.source import DicomSource, Plane
from hepar.io.dicom.survey import survey
from hepar.limits import check_shape, check_space
from hepar.volume import Volume


def read(
    path: Path, series: int | None = None, threads: int | None = None, images: Collection[str] = ()
) -> Volume:
    """Volume `series`, or the one with most of the SOP instances `images`, or the exam's best.

    Its array is indexed (column, row, slice): int16 if the values are whole, else float32.
    """
    with Export(path) as export:
        found = survey(export)
        stack = found.choose(found.holding(images) if series is None else series)
        return read_stack(export, stack, _protected(found.contents), len(found.stacks), threads)


def read_stack(
    export: Export, stack: Stack, protected: Iterable[Member], found: int, threads: int | None
) -> Volume:
    """Decode one of `found` volumes. No output may replace the `protected` files."""
    name = f"{export.path}, series {stack.series}," if found > 1 else str(export.path)
    layout = stack.layout
    if stack.unreadable:
        other = ", or choose another with --series" if found > 1 else ""
        raise InputError(
            f"{name} cannot be read: {stack.unreadable}. Export the whole series again{other}."
        )
    check_shape(name, (*layout.grid.shape[:2], max(layout.grid.shape[2], len(stack.images))))
    check_space(name, layout.grid)
    array, headers = read_planes(export, stack.images, threads or available_cpus())
    planes = tuple(
        Plane(i.traits.sop_class_uid, i.sop_instance_uid, i.frame, np.array(i.position_lps), header)
        for i, header in zip(stack.images, headers, strict=True)
    )
    source = DicomSource(
        path=export.path,
        files=() if export.is_zip else tuple(map(export.on_disk, sorted(set(protected)))),
        series_uid=stack.traits.series_uid,
        study_date=stack.traits.visit.study_date,
        planes=planes,
        resampled=layout.resampled,
        series=stack.series,
        description=stack.description,
        volumes_found=found,
        refusal=stack.unfit and f"{name} is {stack.unfit}. {_remedy(export, stack)}",
    )
    array = even_slices(array, layout) if layout.resampled else array
    return Volume(array.T, layout.grid.affine, source)


def _remedy(export: Export, stack: Stack) -> str:
    if len(stack.images) > 1:
        return "Give the CT series that it was made from."
    if export.is_folder or export.is_zip:
        return "Give the whole series."
    return "Give the folder that holds the whole series."


def _protected(contents: Contents) -> list[Member]:
    """Every DICOM file but hepar's own earlier outputs, which a repeated run replaces."""
    return [
        *(image.member for image in contents.images),
        *(file.member for file in contents.skipped if not file.made_by_hepar),
        *(file.member for file in contents.damaged if file.is_dicom),
    ]
