from pathlib import Path

import pytest

DDL = "CREATE MULTISET TABLE sales.t (k INTEGER, n INTEGER) PRIMARY INDEX (k);\n"
QUERY = "SELECT k / n FROM sales.t;\n"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def by_source(outcome):
    return {file["source"]: file for file in outcome.json["files"]}


def test_ddl_anywhere_types_the_rest(lz):
    views = "CV sales.v AS SEL * FROM sales.w;\nREPLACE VIEW sales.w AS SEL * FROM sales.t;"
    write({"src/a.btq": QUERY.replace(".t", ".v") + ".QUIT", "src/b.sql": views, "src/z/ddl": DDL})
    outcome = lz("convert", "src", "--out", "out", "--json")
    assert (outcome.code, outcome.json["support"]) == (0, ["functions.sql"])
    assert by_source(outcome)["src/a.btq"] == {
        "source": "src/a.btq",
        "kind": "bteq",
        "status": "converted",
        "outputs": ["a.sql"],
        "findings": [],
    }
    assert "DIV(k, n)" in Path("out/a.sql").read_text()


def test_kinds_are_told_from_content(lz):
    write(
        {
            "src/1.txt": "/* run: bteq < 1.txt */\n.LOGON a/b,c\nSEL 1;",
            "src/2.btq": "DB=x\nbteq <<EOF\n.LOGON a/b,c\nEOF\n",
            "src/3.sql": "LOGON a/b,c;\nBEGIN LOADING t ERRORFILES a, b;\nEND LOADING;",
            "src/4": "DEFINE JOB j ();",
            "src/data.csv": "a,b\n1,2\n",
            "src/notes.txt": "Create the tables first.\n",
            "src/logo.png": b"\x89PNG\r\n\x1a\n\0\0\0",
        }
    )
    outcome = lz("convert", "src", "--out", "out", "--json")
    assert [file["kind"] for file in outcome.json["files"]] == ["bteq", "shell", "fastload", "tpt"]
    assert outcome.json["skipped"] == ["src/data.csv", "src/logo.png", "src/notes.txt"]


def test_outputs_never_share_a_name(lz):
    names = ["a.btq", "a.sql", "A.ddl", "functions.sql", "a_load_1.sql"]
    write({f"src/{name}": "SEL 1;" for name in names} | {"more/a.btq": "SEL 1;"})
    outcome = lz("convert", "src", "more", "src/a.btq", "--out", "out", "--json")
    outputs = [name.lower() for file in outcome.json["files"] for name in file["outputs"]]
    assert len({*outputs, "functions.sql", "a_load_1.sql"}) == 8


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("latin-1"),
    ],
)
def test_a_file_converts_the_same_however_it_was_saved(lz, saved):
    text = "-- café\n.SET WIDTH 9\nSEL 'é\nb';\n.QUIT 3\n"
    write({"clean/a.btq": text, "saved/a.btq": saved(text)})
    for folder in ("clean", "saved"):
        assert lz("convert", folder, "--out", f"{folder}_out").code == 0
    assert Path("saved_out/a.sql").read_bytes() == Path("clean_out/a.sql").read_bytes()


def test_a_blocked_file_does_not_stop_the_others(lz):
    write({"src/a.sql": "SEL 1;\nSELEC 2;", "src/b.sql": "SEL 1;", "src/c.sql": b"\0\1\2\3\0"})
    outcome = lz("convert", "src", "--out", "out")
    assert outcome.code == 1
    assert "line 2: blocked" in outcome.stdout
    assert "1 converted, 0 to review, 2 blocked." in outcome.stdout


def test_a_source_is_never_overwritten(lz):
    write({"a.sql": "SEL 1;"})
    outcome = lz("convert", "a.sql", "--out", ".")
    assert (outcome.code, Path("a.sql").read_text()) == (2, "SEL 1;")
    assert "choose another folder" in outcome.stderr


def test_a_second_conversion_keeps_the_first_ones_support(lz):
    write({"a.btq": "BT;\nSEL 1;", "b.btq": "SEL 1;"})
    for name in ("a.btq", "b.btq"):
        lz("convert", name, "--out", "out")
    assert "lz.roll_back" in Path("out/functions.sql").read_text()


def test_run_files_are_found_by_the_end_of_their_path(lz):
    write(
        {
            "src/jobs/a.btq": ".RUN FILE = /etl/prod/common/set.txt\n",
            "src/common/set.txt": ".QUIT 3",
            "src/old/set.txt": ".QUIT 4",
        }
    )
    lz("convert", "src", "--out", "out")
    assert lz("exec", "out/jobs/a.sql").code == 3


def test_no_password_reaches_an_output_or_a_report(lz):
    write(
        {
            "src/a.btq": """\
                /* was .LOGON old/etl,Secret1; */
                -- password: Secret2
                .LOGON tdp/etl,Secret3,'account'
                .LOGON tdp/etl
                Secret4
                .LOGON tdp/etl,${PASSWORD};
                .LOGDATA etl@@Secret6
                .OS ftp -p Secret3 -q ${PASSWORD}
                .REMARK 'using Secret3'
                SEL 1 /* Secret3 */;
                CREATE USER u AS PERM = 0, PASSWORD = Secret7;
                MODIFY USSER u AS PASSWORD = "Secret8";
                .LOGN tdp/etl,Secret9
                """,
            "src/b.sh": "#!/bin/sh\nbteq <<EOF\n.LOGON a/b,Secret0\nEOF",
        }
    )
    outcome = lz("convert", "src", "--out", "out", "--var", "PASSWORD=Secret5", "--json")
    written = "".join(file.read_text() for file in Path("out").iterdir())
    assert "Secret" not in written + outcome.stdout + outcome.stderr


def test_check_says_what_the_analyzer_could_not_see(lz):
    write(
        {
            "src/a.sql": QUERY + "SELECT 1 FROM sales.elsewhere;",
            "src/b.sql": DDL,
            "src/d.sql": "SELECT k FROM ${DB}.t;",
        }
    )
    files = by_source(lz("convert", "src", "--out", "out", "--check", "--json"))

    def complaints(name):
        findings = files[f"src/{name}"]["findings"]
        return [(each["line"], each["code"]) for each in findings if "analyzer" in each["code"]]

    assert complaints("a.sql") == [(2, "analyzer-incomplete")]
    assert complaints("b.sql") == []
    assert complaints("d.sql") == [(1, "analyzer-incomplete")]
