import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hepar.batch.listing import read_list
from hepar.errors import InputError


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "ct").mkdir()
    for name in ("ct/a.nii", "ct/é, b.nii", "mask.nii"):
        (tmp_path / name).touch()

    def read(text, encoding="utf-8"):
        (tmp_path / "list.csv").write_bytes(text.encode(encoding))
        entries = read_list(tmp_path / "list.csv")
        return [path.relative_to(tmp_path).as_posix() for _, path in entries]

    return read


@pytest.mark.parametrize(
    "text",
    [
        'scan\nct/a.nii\n"ct/é, b.nii"\n',
        "\ufeffPath\r\nct\\a.nii\r\n\r\nct\\é, b.nii\r\n",
        "Cohort 2024;;\n;;\nID;File name;mask\n1;ct/a.nii;mask.nii\n;;\n2;ct/é, b.nii;mask.nii\n",
        'Scans,\n,\nscan,note\n ct/a.nii ,x\n"ct/é, b.nii",\n',
        'scan,path\nfirst,ct/a.nii\nsecond,"ct/é, b.nii"',
        "ct/a.nii\nct/é, b.nii\n",
        "Our cohort\n\nwhere\tage\nct/a.nii\t61\nct/é, b.nii\t70\n",
    ],
)
def test_lists_as_people_save_them(listed, text):
    assert listed(text) == ["ct/a.nii", "ct/é, b.nii"]


@pytest.mark.parametrize("header", ["", "scan\n"])
def test_missing_entries_are_kept(listed, header):
    assert listed(f"{header}patient7\nct/a.nii\ngone\n") == ["patient7", "ct/a.nii", "gone"]
    assert listed(f"{header}gone.nii\n") == ["gone.nii"]


def test_an_entry_that_looks_like_a_heading_drops_nothing(listed):
    assert listed("ct/a.nii\nct\nmask.nii\n") == ["ct/a.nii", "ct", "mask.nii"]


def test_two_columns_of_paths_need_a_header(listed):
    with pytest.raises(InputError, match="several columns"):
        listed("ct/a.nii,mask.nii\n")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_named(listed, encoding):
    with pytest.raises(InputError, match="UTF-8"):
        listed("scan\nct/é, b.nii\n", encoding)


@given(
    names=st.lists(st.from_regex(r"[a-c][a-c ,;'=]{0,6}\.nii", fullmatch=True), min_size=1),
    separator=st.sampled_from(",;\t"),
    header=st.booleans(),
)
def test_what_a_csv_writer_saves_comes_back(tmp_path_factory, names, separator, header):
    path = tmp_path_factory.mktemp("list") / "list.csv"
    with path.open("w", newline="") as stream:
        rows = [("id", "scan")] * header + list(enumerate(names))
        csv.writer(stream, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    for name in names:
        path.with_name(name).touch()
    assert [entry for entry, _ in read_list(path)] == names
