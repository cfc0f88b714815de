import hashlib
import json
import zipfile

import pytest

import hepar
from hepar.errors import ModelError
from hepar.methods.cascade.method import PACKAGED_MODEL


def altered(tmp_path, parts=None, **fields):
    with zipfile.ZipFile(PACKAGED_MODEL) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["model.json"] = json.dumps(json.loads(members["model.json"]) | fields)
    with zipfile.ZipFile(tmp_path / "m.hepar", "w") as archive:
        for name, content in (members | (parts or {})).items():
            archive.writestr(name, content)
    return tmp_path / "m.hepar"


def test_the_hash_is_that_of_the_file(segmenter):
    assert segmenter.model == hashlib.sha256(PACKAGED_MODEL.read_bytes()).hexdigest()
    assert PACKAGED_MODEL.stat().st_size < 10e6


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "Upgrade hepar"),
        ({"method": "other"}, "a model for other"),
        ({"settings": {"fine_spacing_mm": [0, 1, 1]}}, "damaged"),
        ({"settings": None}, "damaged"),
        ({"parts": {"fine.onnx": b"junk"}}, "cannot load"),
        ({"parts": {"model.json": b"[]"}}, "not a hepar model"),
    ],
)
def test_refuses_a_wrong_model(tmp_path, change, cause):
    with pytest.raises(ModelError, match=cause):
        hepar.Segmenter(model=altered(tmp_path, **change))


def test_refuses_other_files(scan_file, tmp_path):
    with pytest.raises(ModelError, match="not a hepar model"):
        hepar.Segmenter(model=scan_file)
    with pytest.raises(ModelError, match="Cannot read"):
        hepar.Segmenter(model=tmp_path / "missing")
