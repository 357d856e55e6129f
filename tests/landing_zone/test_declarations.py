import datetime as dt
import gzip
import hashlib
from decimal import Decimal

import pytest

from landing_zone.declarations import Declarations
from landing_zone.drop_folder import NotReadyError
from landing_zone.formats.control_records import Template
from landing_zone.request import Declared
from lz_core.errors import DataError, LzError
from lz_core.layouts import RecordLayout, TextFormat, csv_format

DAY = dt.date(2025, 1, 31)


@pytest.mark.parametrize(
    ("template", "line"),
    [
        ("TRL|{rows}|{sum(amount)}", "trl| 003 |-1234.50|||"),
        ("TRL,{rows},{sum(amount)}", '"TRL","3","-1234.50",,'),
        ("T{date:%Y%m%d}{rows:6}{sum(amount):10.2}", "T20250131000003000123450-   "),
        ("T{rows:6}{sum(amount):10}", "T     3  -1234.50"),
        ("T{rows:6}{:2}{sum(amount):12}", "T3     xx-1234.50"),
        (
            "END {date} {} {rows+2} lines, total {sum(amount)}",
            "END 2025-01-31 9:00 5 lines, total -1234.5",
        ),
        ('{{"rows": {rows}, "sum": {sum(amount)}}}', '{"rows": 3, "sum": -1234.50}'),
    ],
)
def test_a_line_is_read_by_its_template(template, line):
    stated = Template(template).read(line, DAY, TextFormat())
    assert (stated.rows, stated.sums) == (3, {"amount": Decimal("-1234.50")})


def test_totals_are_spelled_as_the_data_is():
    german = TextFormat(decimal_mark=",", group_mark=".")
    stated = Template("S;{rows};{sum(a)}").read("S;1.000;1.234,50", DAY, german)
    assert (stated.rows, stated.sums) == (1000, {"a": Decimal("1234.50")})


@pytest.mark.parametrize(
    ("template", "line", "cause"),
    [
        ("TRL|{rows}", "7|Lee", "does not have the form"),
        ("TRL|{rows}", "TRL|1.000", "thousands mark"),
        ("TRL|{sum(a)}", "TRL|1.234,50", "--decimal-mark"),
        ("TRL|{sum(a)}", "TRL|1.2E+11", "scientific"),
        ("T{sum(a):6.2}", "T012.50", "decimal mark"),
        ("H|{date:%d/%m/%Y}", "H|30/01/2025", "not the business date, 31/01/2025"),
    ],
)
def test_a_doubtful_figure_is_refused(template, line, cause):
    with pytest.raises(DataError, match=cause):
        Template(template).read(line, DAY, TextFormat())


@pytest.mark.parametrize("template", ["{count}", "{rows}{sum(a)}", "{rows:x}", "{rows"])
def test_a_mistaken_template_is_named(template):
    with pytest.raises(LzError, match="rows"):
        Template(template)


@pytest.fixture
def declared(tmp_path):
    def read(files, control=None, trailer=(), lines=()):
        declarations = Declarations.of((), trailer, lines)
        layout = declarations.set_aside(RecordLayout(None, csv_format()))
        for name, data in {**files, "ctl": (control or "").encode()}.items():
            (tmp_path / name).write_bytes(data)
        layouts = {tmp_path / name: layout for name in files}
        controls = dict.fromkeys(layouts, tmp_path / "ctl") if control else {}
        return declarations.read(layouts, controls, DAY, "o*")

    return read


def test_the_parts_trailers_add_up(declared):
    files = {"o1": b"a\n1\nT|1|1.5\r\n\r\n", "o2": gzip.compress(b"a\n2\n3\nT|2|5")}
    totals = declared(files, trailer=["T|{rows}|{sum(a)}"])
    assert totals == (Declared("trailer", 3, (("a", Decimal("6.5")),)),)


def test_a_missing_trailer_shows_a_cut_off_file(declared):
    with pytest.raises(DataError, match=r"o1, trailer: '2' .* cut off"):
        declared({"o1": b"a\n1\n2"}, trailer=["T|{rows}"])


def test_a_control_file_of_names_and_values(declared):
    totals = declared({"o1": b""}, "\ufeffsource=x\r\nROWS= 4\r\n", lines=["rows={rows}"])
    assert totals == (Declared("control file", 4),)


def test_a_control_file_lists_the_parts(declared):
    files, lines = {"o1": b"x", "o2": b"y"}, ["{file},{rows}"]
    control = "file,rows\nC:\\out\\O1,4\no2,5\nstores,9\n"
    assert declared(files, control, lines=lines) == (Declared("control file", 9),)
    with pytest.raises(NotReadyError, match="lists o3, which has not arrived"):
        declared(files, control + "o3,1", lines=lines)
    with pytest.raises(DataError, match="does not list o2"):
        declared(files, "o1,4", lines=lines)
    with pytest.raises(DataError, match="line 3: 'n/a'"):
        declared(files, "o1,4\no2,5\no3,n/a", lines=lines)
    with pytest.raises(DataError, match="two different figures"):
        declared(files, control + "o2,6", lines=lines)


def test_a_digest_is_checked(declared):
    control, lines = f"{hashlib.md5(b'x').hexdigest()} *o1", ["{md5} {file}"]
    assert declared({"o1": b"x"}, control, lines=lines) == ()
    with pytest.raises(DataError, match="but ctl declares 9dd4e461"):
        declared({"o1": b"y"}, control, lines=lines)
    with pytest.raises(NotReadyError, match="lists o2"):
        declared({"o1": b"x"}, f"{control}\n{'0' * 32}  o2", lines=lines)
