import shutil

import pytest
from support.hospital import assert_same, enhanced, noise, one_exam, save

import hepar
from hepar.errors import InputError
from hepar.io.listing import inspect

SERIES = {"SeriesInstanceUID": "1.2.3.4"}
MARKS = {
    "acquisition": lambda phase, k: {"AcquisitionNumber": phase + 1},
    "three acquisitions each": lambda phase, k: {"AcquisitionNumber": 3 * phase + k // 2},
    "an acquisition a slice": lambda phase, k: {"AcquisitionNumber": 6 * phase + 6 - k},
    "temporal position": lambda phase, k: {"TemporalPositionIdentifier": phase + 1},
    "stack": lambda phase, k: {"StackID": str(phase + 1)},
    "time": lambda phase, k: {"AcquisitionTime": f"120{phase}00"},
    "sweeps": lambda phase, k: {"InstanceNumber": 6 * phase + 6 - k},
    "to and fro": lambda phase, k: {"InstanceNumber": 6 * phase + (5 - k if phase % 2 else k)},
    "interleaved": lambda phase, k: {"InstanceNumber": 3 * k + phase},
    "cine": lambda phase, k: {"AcquisitionNumber": k // 3, "InstanceNumber": 3 * phase + k % 3},
}


@pytest.mark.parametrize("marks", MARKS)
def test_phases_under_one_uid_are_told_apart(tmp_path, marks):
    volumes = [noise(seed=phase) for phase in range(3)]
    for phase, volume in enumerate(volumes):
        images = one_exam(volume, **SERIES)
        for k, image in enumerate(images):
            image.update(MARKS[marks](phase, k))
        save(images, tmp_path, prefix="CAB"[phase])
    assert [found.phase for found in inspect(tmp_path)] == [1, 2, 3]
    for series, volume in enumerate(volumes, 1):
        assert_same(hepar.load(tmp_path, series), volume)


@pytest.mark.parametrize("start_mm", [0.7, 4.0])
def test_phases_over_different_stretches_are_not_mixed(tmp_path, start_mm):
    first, second = noise(6), noise(9, start_mm=start_mm, seed=1)
    save(one_exam(first, AcquisitionNumber=1, **SERIES), tmp_path, "A")
    save(one_exam(second, AcquisitionNumber=2, **SERIES), tmp_path, "B")
    assert_same(hepar.load(tmp_path, 1), first)
    assert_same(hepar.load(tmp_path, 2), second)


def test_phases_in_one_enhanced_file(tmp_path):
    images = one_exam(noise(seed=0)) + one_exam(noise(seed=1))
    save([enhanced(images)], tmp_path)
    assert_same(hepar.load(tmp_path, 2), noise(seed=1))


def test_repeats_that_nothing_tells_apart_are_refused(tmp_path):
    save(one_exam(noise(seed=0), **SERIES) + one_exam(noise(seed=1), **SERIES), tmp_path)
    with pytest.raises(InputError, match="positions repeat"):
        hepar.load(tmp_path)


@pytest.mark.parametrize("shared_planes", [0, 1])
def test_one_volume_can_span_acquisitions(tmp_path, shared_planes):
    first = one_exam(noise(), AcquisitionNumber=1, **SERIES)[: 3 + shared_planes]
    save(first + one_exam(noise(), AcquisitionNumber=2, **SERIES)[3:], tmp_path)
    assert len(inspect(tmp_path)) == 1
    assert_same(hepar.load(tmp_path), noise())


def test_copies_are_dropped_even_if_cut_short(tmp_path):
    save(one_exam(noise()), tmp_path / "b")
    shutil.copytree(tmp_path / "b", tmp_path / "a")
    for name, lost in (("IM2", 20), ("IM3", 300)):
        (tmp_path / "a" / name).write_bytes((tmp_path / "b" / name).read_bytes()[:-lost])
    assert len(inspect(tmp_path)) == 1
    assert_same(hepar.load(tmp_path), noise())


def test_one_uid_for_all_images_drops_none(tmp_path):
    save(one_exam(noise(), SOPInstanceUID="1.2"), tmp_path)
    assert_same(hepar.load(tmp_path), noise())


def test_a_reference_picture_within_the_series_is_left_out(tmp_path):
    picture = one_exam(noise(1), ImageOrientationPatient=[1, 0, 0, 0, 0, -1], **SERIES)
    save(one_exam(noise(), **SERIES) + picture, tmp_path)
    assert [found.images for found in inspect(tmp_path)] == [6]


@pytest.mark.parametrize(
    "other",
    [
        {"PatientID": "B"},
        {"PatientName": "Müller^B", "SpecificCharacterSet": "ISO_IR 192"},
        {"StudyInstanceUID": "1.2.9"},
        {"PatientID": "B", "Modality": "MR"},
    ],
)
def test_patients_and_exams_are_never_mixed_or_guessed(tmp_path, other):
    second = one_exam(noise(start_mm=12), **SERIES | other)
    save(one_exam(noise(), **SERIES) + second, tmp_path)
    with pytest.raises(InputError, match="several patients or exams"):
        hepar.load(tmp_path)
    assert not any(found.default for found in inspect(tmp_path))
    assert hepar.load(tmp_path, 1).shape[2] == 6


def test_series_without_uids_are_told_apart_by_folder(tmp_path):
    for seed in range(2):
        images = one_exam(noise(seed=seed), SeriesInstanceUID="", StudyInstanceUID="")
        save(images, tmp_path / str(seed))
    assert_same(hepar.load(tmp_path, 2), noise(seed=1))


def test_numbers_follow_the_headers_and_not_the_names(tmp_path):
    for name, number in (("a", 10), ("b", 2), ("c", 3)):
        save(one_exam(noise(), SeriesNumber=number), tmp_path / name)
    assert [(v.series, v.series_number) for v in inspect(tmp_path)] == [(1, 2), (2, 3), (3, 10)]
