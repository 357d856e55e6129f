import pytest

from lz.reference.__main__ import FILES, ROOT
from lz.reference.findings import all_codes


@pytest.mark.parametrize("name", FILES)
def test_the_file_is_current(name):
    assert (ROOT / name).read_text("utf-8") == FILES[name](), "run: python -m lz.reference"


def test_no_two_areas_share_a_code():
    codes = [code.code for code in all_codes()]
    assert len(codes) == len(set(codes))
