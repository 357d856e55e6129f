import re
from functools import cache

import pytest

from lz.reference.__main__ import FILES, ROOT
from lz.reference.findings import all_codes
from lz.reference.writing import UNDESCRIBED, table
from pipelines.project.file import read_project

every_file = pytest.mark.parametrize("name", FILES)


@cache
def generated(name):
    return FILES[name]()


@every_file
def test_the_file_is_current(name):
    is_current = (ROOT / name).read_text("utf-8") == generated(name)
    assert is_current, "run: python -m lz.reference"


@every_file
def test_everything_has_a_description(name):
    assert re.findall(rf"(?:#.*\n\n)?.*{re.escape(UNDESCRIBED)}", generated(name)) == []


def test_the_example_of_a_project_file_is_one(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", generated("docs/reference/lz-yaml.md"), re.DOTALL)
    (tmp_path / "lz.yaml").write_text(example[1])
    assert list(read_project(tmp_path / "lz.yaml").feeds) == ["orders"]


def test_the_example_of_a_finding_is_what_lz_prints(lz, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audit.btq").write_text("SELECT 1;\nCREATE TRIGGER t AFTER INSERT ON d.t (ABORT;);")
    example = re.search(
        r"\$ lz (.*?)\n(.*?)```", generated("docs/reference/findings.md"), re.DOTALL
    )
    assert " ".join(example[2].split()) in " ".join(lz(*example[1].split()).stdout.split())


def test_a_cell_stays_text():
    row = table(["A"], [["a|b <c> *d* `e|<f>*`"]]).splitlines()[-1]
    assert row == r"| a\|b \<c> \*d\* `e\|<f>*` |"


def test_no_two_areas_share_a_code():
    codes = [code.code for code in all_codes()]
    assert len(codes) == len(set(codes))
