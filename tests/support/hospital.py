"""Small CT series in the forms that hospitals export."""

import copy
import zipfile

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from hepar.volume import LPS_TO_RAS, Volume
from support.series import ct_images

ENCODERS = {
    uid.JPEGLosslessSV1: lambda pixels: imagecodecs.jpeg8_encode(
        pixels.view(np.uint16), lossless=True, predictor=1, bitspersample=16
    ),
    uid.JPEGLSLossless: lambda pixels: imagecodecs.jpegls_encode(pixels.view(np.uint16)),
    uid.JPEG2000Lossless: lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k"),
    uid.HTJ2KLossless: lambda pixels: imagecodecs.htj2k_encode(pixels, reversible=True),
}
SYNTAXES = (
    *ENCODERS,
    uid.RLELossless,
    uid.DeflatedExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRLittleEndian,
)


def noise(slices=6, step_mm=2.0, start_mm=0.0, seed=0):
    """An axial volume of 12 columns and 10 rows, with values of either sign when stored."""
    array = np.random.default_rng(seed).integers(-1500, 1500, (12, 10, slices), dtype=np.int16)
    lps = np.diag([0.7, 0.9, step_mm, 1.0])
    lps[:3, 3] = -5, 8, start_mm
    return Volume(array, LPS_TO_RAS @ lps)


def one_exam(volume, **tags):
    """`ct_images`, always of the same study."""
    return ct_images(volume, **{"StudyInstanceUID": "1.2.3"} | tags)


def save(images, folder, prefix="IM"):
    """Write `images` under numbered names without a suffix, and give their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{prefix}{number}" for number in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save_as(path, enforce_file_format=True)
    return paths


def zipped(folder, compression=zipfile.ZIP_DEFLATED):
    path = folder.with_suffix(".zip")
    with zipfile.ZipFile(path, "w", compression) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder))
    return path


def encoded(image, syntax):
    if syntax == uid.RLELossless:
        image.compress(syntax, encoding_plugin="pydicom", generate_instance_uid=False)
    elif syntax in ENCODERS:
        frames = image.pixel_array.reshape(-1, image.Rows, image.Columns)
        image.PixelData = encapsulate([bytes(ENCODERS[syntax](frame)) for frame in frames])
        image["PixelData"].VR = "OB"
    image.file_meta.TransferSyntaxUID = syntax
    return image


def enhanced(images, shared=("PixelMeasuresSequence", "PlaneOrientationSequence")):
    """The slices as the frames of one Enhanced CT, in their order."""
    macros = {
        "PixelMeasuresSequence": ("PixelSpacing", "SliceThickness"),
        "PlaneOrientationSequence": ("ImageOrientationPatient",),
        "PlanePositionSequence": ("ImagePositionPatient",),
        "PixelValueTransformationSequence": ("RescaleSlope", "RescaleIntercept"),
    }

    def groups(image, names):
        item = Dataset()
        for name in names:
            setattr(item, name, [Dataset({image[key].tag: image[key] for key in macros[name]})])
        return item

    whole = copy.deepcopy(images[0])
    for keywords in macros.values():
        for keyword in keywords:
            del whole[keyword]
    whole.SOPClassUID = uid.EnhancedCTImageStorage
    whole.NumberOfFrames = len(images)
    whole.SharedFunctionalGroupsSequence = [groups(images[0], shared)]
    whole.PerFrameFunctionalGroupsSequence = [groups(i, macros.keys() - shared) for i in images]
    whole.PixelData = b"".join(image.PixelData for image in images)
    return whole


def assert_same(read, expected):
    np.testing.assert_array_equal(read.array, expected.array)
    np.testing.assert_allclose(read.affine, expected.affine, atol=1e-4)
