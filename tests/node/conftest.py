import pytest
from support.peers import PATIENT, Pacs
from support.series import ct_images


@pytest.fixture
def images(abdomen):
    """A new series of 65 slices, whose liver spans the middle."""
    return ct_images(abdomen[0], **PATIENT)


@pytest.fixture
def pacs():
    """Not yet started, so its port refuses connections."""
    pacs = Pacs()
    yield pacs
    pacs.stop()
