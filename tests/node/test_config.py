import re
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hepar.errors import InputError
from hepar.node.config import Config, Destination, read_config

TOP = 'callers = ["CT"]\nspool = "spool"\n'
PACS = '[destination]\nae_title = "PACS"\nhost = "127.0.0.1"\nport = 4242\n'


def read(folder, text, encoding="utf-8"):
    (folder / "node.toml").write_text(text, encoding)
    return read_config(folder / "node.toml")


def test_defaults_are_loopback_and_paths_count_from_the_file(tmp_path):
    config = read(tmp_path, TOP + PACS)
    assert (config.host, config.outputs) == ("127.0.0.1", ("rtstruct",))
    assert config.spool == tmp_path.resolve() / "spool"


def test_a_file_as_people_type_it_reads_like_a_clean_one(tmp_path):
    typed = 'Callers = " CT "\nspool = "spool"\nquiet-seconds = 30\noutputs = ["RTSTRUCT"]\n'
    assert read(tmp_path, typed + PACS, "utf-8-sig") == read(tmp_path, TOP + PACS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TOP + "quiet_secnds = 1\n" + PACS, "'quiet_secnds'. Did you mean quiet_seconds?"),
        (TOP + PACS + "retrys = 1", "Did you mean destination.retries?"),
        (TOP + PACS + "threads = 1", "Move threads above"),
        (TOP + PACS + "[tsl]\nkey = 'k'", "Did you mean tls?"),
        (TOP + PACS + "[tls]", "tls.certificate is missing"),
        (TOP + "tls = true\n" + PACS, "tls must be a table"),
        (TOP, "destination is missing"),
        ("spool = 's'\n" + PACS, "callers is missing"),
        ("spool = 's'\ncallers = []\n" + PACS, "callers is empty"),
        ("spool = 's'\ncallers = ['SEVENTEEN_LETTERS']\n" + PACS, "16 ASCII"),
        (TOP + "host = ''\n" + PACS, "for host"),
        (TOP + "port = true\n" + PACS, "a whole number for port"),
        (TOP + "port = 70000\n" + PACS, "0 to 65535 for port"),
        (TOP + "port = 4242\n" + PACS, "this node itself"),
        (TOP + "quiet_seconds = nan\n" + PACS, "for quiet_seconds"),
        (TOP + "outputs = ['stl']\n" + PACS, "rtstruct, seg, sr"),
        ('spool = "C:\\spool"', "Windows paths"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        read(tmp_path, TOP + PACS, "utf-16")


@given(
    st.sampled_from([key.name for key in fields(Config)]),
    st.sampled_from(["1", "-1", "inf", "''", "'a'", "[]", "[[1]]", "{}", "{a=1}", "2020-01-01"]),
)
def test_any_value_is_read_or_refused_in_one_line(tmp_path_factory, key, value):
    try:
        config = read(tmp_path_factory.getbasetemp(), f"{TOP}{key} = {value}\n{PACS}")
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert config.callers == ("CT",)


def test_the_manual_has_a_valid_example_and_every_key(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "node.md").read_text("utf-8")
    for example in re.findall(r"```toml\n(.*?)```", page, re.DOTALL):
        assert read(tmp_path, example).callers
    for key in (*fields(Config), *fields(Destination)):
        assert re.search(rf"`\[?(destination\.)?{key.name}\]?`", page), key.name
