from pathlib import Path

import pytest

from pipelines.script_decoding import decode

DDL = "-- numéro\nCREATE TABLE d.t (k INTEGER, /* größe */ v VARCHAR(5) TITLE 'a');\n"
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def land(lz, schema):
    Path("t.csv").write_text("k,v\n007,x\n")
    return lz("land", "t.csv", "--feed", "t", "--date", "2025-03-04", "--schema", schema)


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-16", "\r\n"), ("utf-16-be", "\n"), ("latin-1", "\r")]
)
def test_convert_and_land_read_a_ddl_file_alike(lz, caplog, encoding, line_end):
    for folder, data in {
        "clean": DDL.encode(),
        "saved": DDL.replace("\n", line_end).encode(encoding),
    }.items():
        Path(folder).mkdir()
        Path(folder, "t.ddl").write_bytes(data)
        outcome = lz("convert", folder, "--out", f"{folder}_out")
        assert "1 converted, 0 to review" in outcome.stdout
    assert Path("saved_out/t.sql").read_text("utf-8") == Path("clean_out/t.sql").read_text("utf-8")

    assert land(lz, "saved/t.ddl").code == 0
    assert lz("query", "SELECT k + 1, v FROM landing.t", "--json").json["rows"] == [["8", "x"]]
    assert "Latin-1" not in caplog.text


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("literal", ["£5", "¦¦ ¬=", "Ã©", "日本語", "# coding: latin-1 é"])
def test_unicode_is_never_taken_for_anything_else(encoding, literal):
    text = f"SEL '{literal}'; "
    decoded = decode(text.encode(encoding))
    assert (decoded.text, decoded.first_guess()) == (text, None)


@pytest.mark.parametrize(
    ("script", "line"),
    [
        ("/* é\n*/ SEL 'é';", 2),
        ("SEL '-- é';", 1),
        ("SEL '/* é */';", 1),
        ("-- a\rSEL 'é';", 2),
        ("SEL 1;\n" * 50_000 + "SEL 'é';", 50_001),
    ],
    ids=range(5),
)
def test_a_literal_that_is_read_as_latin_1_is_a_guess(script, line):
    assert decode(script.encode("latin-1")).first_guess() == (line, "é")


def test_a_guess_is_reported_for_a_script_a_schema_and_an_included_file(lz, caplog):
    Path("t.ddl").write_bytes(DDL.replace("'a'", "'é'").encode("latin-1"))
    assert "0xE9 is read as 'é'" in lz("convert", "t.ddl", "--out", "out").stdout
    assert land(lz, "t.ddl").code == 0
    assert "t.ddl, line 2 is read as Latin-1" in caplog.text

    Path("part.txt").write_bytes(b"SEL '\xe9';")
    Path("job.btq").write_text(".RUN FILE = part.txt\n")
    lz("convert", "job.btq", "--out", "out")
    assert caplog.text.count("part.txt, line 1 is read as Latin-1") == 1


def test_a_schema_that_is_not_text_is_refused(lz):
    Path("t.ddl").write_bytes(b"\0\1\2\3\0")
    outcome = land(lz, "t.ddl")
    assert outcome.code == 2
    assert "t.ddl cannot be read as text" in outcome.stderr


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("text", ["SEL 1;\r\n\x1a", "SEL 'a\x01b\x1fc';", "SEL 'āĚ\x01😀' AS a;"])
def test_ctrl_z_and_raw_delimiters_are_text(text, encoding):
    assert decode(text.encode(encoding)).text == text


def test_a_short_script_with_a_raw_delimiter_and_ctrl_z_converts(lz):
    Path("job.btq").write_bytes(b"SEL 'a\x01b';\r\n\x1a")
    assert "1 converted, 0 to review" in lz("convert", "job.btq", "--out", "out").stdout
