"""Building the datasets that the writers nest."""

from typing import Any

from pydicom import DataElement, Dataset
from pydicom.config import IGNORE
from pydicom.datadict import dictionary_VR

type Code = tuple[str, str, str]
"""The value, the coding scheme and the meaning."""

LIVER: Code = ("10200004", "SCT", "Liver")
ANATOMICAL_STRUCTURE: Code = ("91723000", "SCT", "Anatomical Structure")


def item(**values: Any) -> Dataset:
    """A dataset of `values` by keyword. Those copied from a scan stay as they are, valid or not."""
    dataset = Dataset()
    for keyword, value in values.items():
        dataset.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=IGNORE))
    return dataset


def coded(code: Code) -> list[Dataset]:
    """The value of a code sequence."""
    return [item(CodeValue=code[0], CodingSchemeDesignator=code[1], CodeMeaning=code[2])]


def decimals(*values: float) -> list[str]:
    """Decimal strings, within DICOM's 16 characters."""
    return [f"{round(value, 10) + 0.0:.10g}" for value in values]
