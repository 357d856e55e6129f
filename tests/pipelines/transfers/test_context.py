import pytest

from converters.transfer_steps import FileSource
from lz_core.layouts import Delimited, RecordLayout
from pipelines.transfers.context import TransferFailedError, input_files


@pytest.fixture
def find(tmp_path):
    (tmp_path / "east").mkdir()
    for name in ("Day 1.txt", "day[2].txt", ".day.txt", "a.csv", "A.CSV", "east/a.csv"):
        (tmp_path / name).touch()
    (tmp_path / "list").write_text("/old/a.csv\r\n\r\nday 1.txt\r\n")

    def names(path, **options):
        source = FileSource(path, RecordLayout(None, Delimited()), **options)
        return [str(file.relative_to(tmp_path)) for file in input_files(source, tmp_path)]

    return names


@pytest.mark.parametrize(
    ("path", "found"),
    [
        (r"D:\etl\in\DAY 1.TXT", ["Day 1.txt"]),
        ("../../day[2].txt", ["day[2].txt"]),
        ("/data/*.txt", ["Day 1.txt", "day[2].txt"]),
        ("/data/west/a.csv", ["a.csv"]),
        ("/data/east/a.csv", ["east/a.csv"]),
    ],
)
def test_a_file_is_found_by_its_name(find, path, found):
    assert find(path) == found


def test_a_file_list_keeps_its_order(find):
    assert find("list", is_file_list=True) == ["a.csv", "Day 1.txt"]


def test_a_name_that_fits_two_files_is_not_guessed(find):
    with pytest.raises(TransferFailedError, match=r"any of A\.CSV and a\.csv"):
        find("a.Csv")
