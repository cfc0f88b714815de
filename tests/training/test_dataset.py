import pytest

from hepar.errors import InputError
from hepar.training.dataset import find_cases


def dataset(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    ("image", "label", "strays"),
    [
        ("images/a.nii.gz", "labels/a.nii", ["images/notes.txt"]),
        ("Images/A.NII.GZ", "LABELS/a.nrrd", []),
        ("imagesTr/liver_1.nii.gz", "labelsTr/liver_1.nii.gz", ["imagesTr/._liver_1.nii.gz"]),
        ("imagesTr/l_1_0000.nii.gz", "labelsTr/l_1.nii.gz", ["imagesTs/l_2_0000.nii.gz"]),
        (
            "Training Batch 1/volume-7.nii",
            "segmentations/segmentation-7.nii",
            ["test-volume-1.nii"],
        ),
        ("scan/liver-orig001.mhd", "label/liver-seg001.mhd", ["scan/liver-orig001.raw"]),
        ("images/a.zip", "labels/a.rtstruct.dcm", []),
    ],
)
def test_layouts_as_downloaded(tmp_path, image, label, strays):
    (case,) = find_cases([dataset(tmp_path, image, label, *strays)])
    assert (case.image, case.label) == (tmp_path / image, tmp_path / label)


@pytest.mark.parametrize("place", ["set/cases.csv", "Cases.CSV"])
def test_cases_csv_groups_by_person(tmp_path, place):
    names = [f"{kind}/{name}.nii" for kind in ("images", "labels") for name in "abcd"]
    folder = dataset(tmp_path / "set", *names)
    (tmp_path / place).write_text("My cases\nCase;Patient\nA.nii;p1\n;\nb;p1\nc;\n")
    a, b, c, d = (case.patient for case in find_cases([folder]))
    assert a == b and len({a, c, d}) == 3


def test_exclude(tmp_path):
    dataset(tmp_path, "images/a1.nii", "labels/a1.nii", "images/b.nii", "labels/b.nii")
    assert [case.name for case in find_cases([tmp_path], ["A*"])] == ["b"]
    with pytest.raises(InputError, match="matches no case"):
        find_cases([tmp_path], ["c*"])


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["images/a.nii", "images/b.nii", "labels/a.nii"], r"pairs with .*b\.nii"),
        (["images/a.nii", "images/a.nii.gz", "labels/a.nii"], "the same case"),
        (["a.nii"], "holds no scans"),
    ],
)
def test_names_the_cause(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        find_cases([dataset(tmp_path, *names)])
