import pytest

from hepar.errors import OutputError
from hepar.io.atomic import atomic_write, check_destination


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), OutputError)],
)
def test_a_failed_write_leaves_the_old_file_alone(tmp_path, failure, raised):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(raised), atomic_write(path) as stream:
        stream.write(b"new")
        raise failure
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_an_input_is_known_under_any_name(tmp_path):
    (tmp_path / "scan").touch()
    (tmp_path / "link").hardlink_to(tmp_path / "scan")
    with pytest.raises(OutputError, match="is an input"):
        check_destination(tmp_path / "link", (tmp_path / "scan",))


@pytest.mark.parametrize(("name", "cause"), [("a/b", "no folder"), (".", "is a folder")])
def test_refuses_a_destination_that_cannot_be_written(tmp_path, name, cause):
    with pytest.raises(OutputError, match=cause):
        check_destination(tmp_path / name)
