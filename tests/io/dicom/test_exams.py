import copy

import pytest
from support.hospital import assert_same, noise, one_exam, save, zipped

from hepar.batch.scan import Scan
from hepar.io.dicom.exams import find_exams


@pytest.fixture
def tree(tmp_path):
    root = tmp_path / "tree"
    save(one_exam(noise(seed=0), PatientID="A", SeriesDescription="Plain"), root / "a/plain")
    save(one_exam(noise(seed=1), PatientID="A", SeriesDescription="Portal"), root / "a/portal")
    save(one_exam(noise(seed=2), PatientID="B"), root / "b")
    save(one_exam(noise(), PatientID="C", Modality="MR"), root / "c")
    for path in save(one_exam(noise(), PatientID="D"), root / "d"):
        path.write_bytes(path.read_bytes()[:300])
    return root


@pytest.mark.parametrize("packed", [False, True])
def test_each_exam_reads_its_best_volume_or_says_why_not(tree, packed):
    exams = copy.deepcopy(find_exams(zipped(tree) if packed else tree))
    assert [exam.folder for exam in exams] == ["a/portal", "b", "c", "d"]
    assert [exam.volumes_found for exam in exams] == [2, 1, 0, 0]
    assert len(exams[0].files) == (1 if packed else 6)
    for seed, exam in enumerate(exams[:2], 1):
        scan = Scan(name="", stem="", path=exam.path, members=exam.members)
        assert_same(scan.load(threads=1), noise(seed=seed))
    assert "only MR" in exams[2].refusal and "cut short" in exams[3].refusal
