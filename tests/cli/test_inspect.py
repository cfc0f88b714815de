import json

from support.hospital import noise, one_exam, save


def test_the_table_and_the_json_list_the_same_volumes(cli, tmp_path):
    save(one_exam(noise(), SeriesNumber=3, SeriesDescription="Plain"), tmp_path / "a")
    save(one_exam(noise(8), SeriesNumber=7, SeriesDescription="Portal"), tmp_path / "b")
    heading, first, second = cli("inspect", tmp_path).stdout.splitlines()
    assert heading.startswith("Series") and first.startswith("1") and "12×10×6" in first
    assert "Portal" in second and "best for the liver" in second
    volumes = json.loads(cli("inspect", tmp_path, "--json").stdout)
    assert [(v["series"], v["shape"], v["default"]) for v in volumes] == [
        (1, [12, 10, 6], False),
        (2, [12, 10, 8], True),
    ]


def test_a_nifti_file_is_series_1(cli, scan_file, abdomen):
    (volume,) = json.loads(cli("inspect", scan_file, "--json").stdout)
    assert (volume["series"], tuple(volume["shape"])) == (1, abdomen[0].shape)
    assert "Patient" not in cli("inspect", scan_file).stdout


def test_header_text_cannot_steer_the_terminal(cli, tmp_path):
    save(one_exam(noise(), SeriesDescription="[bold]a\x07\nb"), tmp_path)
    assert "[bold]a  b" in cli("inspect", tmp_path).stdout


def test_nothing_to_list_is_a_refusal(cli, tmp_path):
    for path, cause in ((tmp_path, "no DICOM files"), (tmp_path / "gone", "does not exist")):
        result = cli("inspect", path)
        assert (result.exit_code, result.stdout) == (1, "") and cause in result.stderr
