"""Series of every posture to export from, and the outside programs that check the exports."""

import subprocess

import numpy as np
import pydicom
from pydicom.uid import EnhancedCTImageStorage

import hepar
from hepar.findings import ExportOptions, Findings
from hepar.io.dicom.items import item
from hepar.outputs import write_findings
from hepar.volume import Volume
from support.programs import program
from support.series import ct_images, save_images

EVEN = ("supine", "prone", "feet_first", "tilted", "oblique", "enhanced")
LAYOUTS = (*EVEN, "uneven")
LIVER_HU = 123


def run_tool(name, *words):
    """What an outside program prints."""
    done = subprocess.run([program(name), *map(str, words)], capture_output=True, errors="replace")
    return done.stdout + done.stderr


def dciodvfy_errors(path, iod):
    lines = run_tool("dciodvfy", path).splitlines()
    assert iod in lines
    return [line for line in lines if line.startswith("Error")]


def shape_mask():
    """A lopsided mask with a hole, an island in the hole, a stray voxel and empty slices."""
    i, j, k = np.indices((45, 38, 14))
    mask = ((i - 16) / 15) ** 2 + ((j - 21) / 13) ** 2 + ((k - 5.5) / 4.2) ** 2 < 1
    mask[10:17, 17:24, 4:7] = False
    mask[13, 20, 5] = mask[40, 3, 12] = mask[:3, 20:23, 5] = True
    return mask.astype(np.uint8)


def make_series(folder, layout="supine", **tags):
    """Save a series whose liver, `shape_mask`, is all at `LIVER_HU`. Returns its images."""
    affine = np.diag([-1.5, -1.25, 2.5, 1])
    affine[:3, 3] = 31.7, 118.3, -1203.25
    if layout == "prone":
        affine[:, :2] *= -1
    elif layout == "feet_first":
        affine[:, [0, 2]] *= -1
    elif layout in ("tilted", "oblique"):
        turn = np.array([[1, 0, 0], [0, 0.96, -0.28], [0, 0.28, 0.96]])
        columns = slice(0, 2 if layout == "tilted" else 3)
        affine[:3, columns] = turn @ affine[:3, columns]
    position = {"prone": "HFP", "feet_first": "FFS"}.get(layout, "HFS")
    scan = Volume(np.where(shape_mask(), LIVER_HU, -900), affine)
    images = ct_images(scan, PatientPosition=position, **tags)
    if layout == "uneven":
        steps_mm = [0, 2.5, 2.5, 2.5, 5, 2.5, 2.5, 4, 4, 4, 4, 4, 4, 4]
        for image, z_mm in zip(images, np.cumsum(steps_mm), strict=True):
            image.ImagePositionPatient[2] = z_mm - 1203.25
    save_images([_enhanced(images)] if layout == "enhanced" else images, folder)
    return images


def _enhanced(images):
    """One file with the images as frames, out of order."""
    images = images[1::2] + images[::2]
    whole = pydicom.Dataset()
    whole.update(images[0])
    whole.file_meta = images[0].file_meta
    shared = {
        "PlaneOrientationSequence": ("ImageOrientationPatient",),
        "PixelMeasuresSequence": ("PixelSpacing", "SliceThickness"),
        "PixelValueTransformationSequence": ("RescaleSlope", "RescaleIntercept"),
    }
    groups = {g: [item(**{k: whole.pop(k).value for k in keys})] for g, keys in shared.items()}
    del whole.ImagePositionPatient
    whole.update(
        item(
            SOPClassUID=EnhancedCTImageStorage,
            NumberOfFrames=len(images),
            SharedFunctionalGroupsSequence=[item(**groups)],
            PerFrameFunctionalGroupsSequence=[
                item(PlanePositionSequence=[item(ImagePositionPatient=i.ImagePositionPatient)])
                for i in images
            ],
        )
    )
    whole.add_new("PixelData", "OW", b"".join(image.PixelData for image in images))
    return whole


def findings_of(folder, method="cascade", **fields):
    """What a perfect method would find in a series from `make_series`."""
    scan = hepar.load(folder)
    mask = Volume((scan.array > (LIVER_HU - 900) / 2).astype(np.uint8), scan.affine, scan.source)
    return Findings(scan=scan, mask=mask, method=method, **fields)


def export(findings, path, **options):
    write_findings(findings, path, ExportOptions(**options))
    return pydicom.dcmread(path)


def referenced_position(folder, reference):
    """ImagePositionPatient of the image or frame that `reference` points at, from its file."""
    image = pydicom.dcmread(folder / f"{reference.ReferencedSOPInstanceUID}.dcm")
    assert reference.ReferencedSOPClassUID == image.SOPClassUID
    if "NumberOfFrames" in image:
        groups = image.PerFrameFunctionalGroupsSequence[reference.ReferencedFrameNumber - 1]
        image = groups.PlanePositionSequence[0]
    return np.array(image.ImagePositionPatient, float)


def image_at(images, position):
    (image,) = [i for i in images if np.abs(i.ImagePositionPatient - position).max() < 1e-4]
    return image


def liver_on(image, findings):
    """The liver that an export should show on `image`, in (row, column)."""
    if not findings.scan.source.resampled:
        return image.pixel_array == LIVER_HU + 1024
    grid = findings.mask.grid
    slices_mm = grid.affine[2, 3] + grid.affine[2, 2] * np.arange(grid.shape[2])
    return findings.mask.array[..., np.abs(slices_mm - image.ImagePositionPatient[2]).argmin()].T
