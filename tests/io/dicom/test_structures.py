from pathlib import Path

import pytest

from hepar.errors import InputError
from hepar.io.dicom.structures import Structure, choose


def pick(names, roi=None, coded=(), empty=()):
    found = [Structure(n, name, name in coded, name not in empty) for n, name in enumerate(names)]
    return [structure.name for structure in choose(Path("rs.dcm"), found, roi)]


@pytest.mark.parametrize("name", ["Liver", "LIVER", "liver ", "Whole_Liver", "Hígado", "肝臓"])
def test_the_plain_liver_is_the_default(name):
    assert pick(["BODY", "Liver-GTV", name, "Liver_PRV"], coded=["Liver-GTV"]) == [name]


def test_a_code_stands_in_for_a_name():
    assert pick(["Segment_1", "Segment_2"], coded=["Segment_2"]) == ["Segment_2"]


@pytest.mark.parametrize("coded", [[], ["Liver-GTV"]])
def test_a_part_of_the_liver_is_never_the_default(coded):
    with pytest.raises(InputError, match="--roi: 'Liver-GTV', 'BODY'"):
        pick(["BODY", "Liver-GTV"], coded=coded)


def test_two_livers_are_refused_until_one_is_named():
    with pytest.raises(InputError, match=r"several.*'Liver', 'LIVER'"):
        pick(["Liver", "LIVER"])
    assert pick(["Liver", "LIVER"], "LIVER") == ["LIVER"]


def test_an_empty_liver_gives_way_or_is_refused():
    assert pick(["Liver", "LIVER"], empty=["Liver"]) == ["LIVER"]
    with pytest.raises(InputError, match=r"'Liver' in rs\.dcm is empty"):
        pick(["Liver", "BODY"], empty=["Liver"])


def test_a_name_matches_in_any_case_and_plus_joins_names():
    names = ["Liver", "Mass", "Liver+5mm"]
    assert pick(names, " mass") == ["Mass"]
    assert pick(names, "liver + mass") == ["Liver", "Mass"]
    assert pick(names, "Liver+5mm") == ["Liver+5mm"]
    with pytest.raises(InputError, match="no structure named 'Spleen'"):
        pick(names, "Spleen")
