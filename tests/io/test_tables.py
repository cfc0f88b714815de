import csv

import pytest

from hepar.errors import InputError
from hepar.io.tables import read_table, write_table


@pytest.mark.parametrize(
    "text",
    [
        "case,patient\na,Zoë\n",
        "\ufeffCase;Patient\r\na;Zoë\r\n",
        "Cases, by person\n\n,\n CASE , patient\n,\n\na , Zoë\n,\n",
        'case\tpatient\r"a"\t"Zoë"\r',
        'sep=;\n"case";"patient"\na;Zoë',
    ],
)
def test_reads_a_table_as_people_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert read_table(tmp_path / "t.csv", ["case", "patient"]) == [{"case": "a", "patient": "Zoë"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("case,patient\na,Zoë".encode("cp1252"), "UTF-8"),
        ("case,patient".encode("utf-16"), "UTF-8"),
        (b"case,person\na,b", "no header row with case and patient"),
    ],
)
def test_names_the_cause(tmp_path, content, cause):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "t.csv", ["case", "patient"])


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "t.csv", ["a", "b", "c"], [{"a": "=1+1", "b": -2.5, "c": None}])
    with (tmp_path / "t.csv").open(newline="") as stream:
        assert list(csv.reader(stream))[1] == ["'=1+1", "-2.5", ""]
