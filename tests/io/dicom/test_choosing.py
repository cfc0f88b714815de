import pytest
from support.hospital import noise, one_exam, save

import hepar
from hepar.errors import InputError
from hepar.io.listing import inspect


def series(text="", slices=26, step_mm=5, **tags):
    return one_exam(noise(slices, step_mm), SeriesDescription=text, **tags)


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ({}, {"text": "Portal", "RescaleType": "MGML"}),
        ({}, {"text": "Portal MIP"}),
        ({"text": "Plain"}, {"text": "Chest venous", "BodyPartExamined": "ABDOMEN"}),
        ({"text": "Plain"}, {"text": "Portal", "slices": 5}),
        ({"text": "Plain"}, {"text": "Portal", "step_mm": 10}),
        ({"text": "Abd_PV_5.0"}, {"text": "Abd arterial", "ContrastBolusAgent": "Iodine"}),
        ({"ContrastBolusAgent": "Iodine"}, {"text": "Delayed", "ContrastBolusAgent": "Iodine"}),
        ({"text": "Arterial"}, {}),
        ({}, {"text": "Non-contrast"}),
        ({"ConvolutionKernel": "B30f"}, {"ConvolutionKernel": "B70f"}),
        ({}, {"ImageType": ["DERIVED", "SECONDARY"]}),
        ({"slices": 32, "step_mm": 4}, {"slices": 30}),
        ({"slices": 28}, {}),
    ],
)
def test_the_better_volume_wins_whatever_its_number(tmp_path, better, worse):
    save(series(**worse, SeriesNumber=1) + series(**better, SeriesNumber=2), tmp_path)
    assert [found.default for found in inspect(tmp_path)] == [False, True]


def test_the_second_contrast_pass_of_a_series_wins(tmp_path):
    for number, agent in enumerate(["", "Iodine", "Iodine", "Iodine"]):
        tags = {"AcquisitionNumber": number, "ContrastBolusAgent": agent}
        save(series(SeriesInstanceUID="1.2.4", **tags), tmp_path / str(number))
    assert hepar.load(tmp_path).source.series == 3


def test_a_damaged_best_volume_is_refused_and_not_swapped(tmp_path):
    save(series("Plain", SeriesNumber=1), tmp_path / "plain")
    last = save(series("Portal", SeriesNumber=2), tmp_path / "portal")[-1]
    last.write_bytes(last.read_bytes()[:400])
    with pytest.raises(InputError, match=r"series 2.*portal/IM25.*--series"):
        hepar.load(tmp_path)
    assert hepar.load(tmp_path, 1).shape[2] == 26
