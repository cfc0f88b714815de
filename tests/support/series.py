"""Writing a volume as a classic DICOM CT series."""

import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

from hepar.volume import LPS_TO_RAS


def ct_images(volume, **tags):
    """One dataset for each slice `volume.array[:, :, k]`. `tags` replace the defaults."""
    lps = LPS_TO_RAS @ volume.affine
    spacing = volume.spacing_mm
    shared = {
        "SOPClassUID": CTImageStorage,
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "PatientName": "Synthetic^Phantom",
        "PatientID": "PHANTOM",
        "PatientBirthDate": "",
        "PatientSex": "O",
        "PatientPosition": "HFS",
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "FrameOfReferenceUID": generate_uid(),
        "StudyDate": "20240102",
        "StudyTime": "120000",
        "StudyID": "1",
        "SeriesNumber": 2,
        "SeriesDescription": "Synthetic abdomen",
        "ImageOrientationPatient": _decimals((lps[:3, :2] / spacing[:2]).T.ravel()),
        "PixelSpacing": _decimals(spacing[1::-1]),
        "SliceThickness": f"{spacing[2]:.3f}",
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
    }
    images = []
    for k in range(volume.shape[2]):
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        stored = np.ascontiguousarray(volume.array[:, :, k].T + 1024, np.int16)
        image.set_pixel_data(stored, "MONOCHROME2", 16)
        image.update(shared | tags)
        image.InstanceNumber = k + 1
        image.ImagePositionPatient = _decimals(lps[:3] @ [0, 0, k, 1])
        images.append(image)
    return images


def save_images(images, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for image in images:
        image.save_as(folder / f"{image.SOPInstanceUID}.dcm", enforce_file_format=True)
    return folder


def _decimals(values):
    return [f"{value:.7f}" for value in values]
