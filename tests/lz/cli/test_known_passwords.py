from pathlib import Path

import pytest

from pipelines.conversion import convert_each
from pipelines.project.file import read_project
from pipelines.scripts.job_scripts import project_passwords

LOGONS = {
    "a logon": {"a.btq": ".LOGON prod/etl,sunshine;\nSEL 1;"},
    "a prompt": {"a.btq": ".LOGON prod/etl\nsunshine\nSEL 1;"},
    "a variable": {"a.sh": "#!/bin/sh\nX=sunshine\nbteq <<E\n.LOGON prod/etl,$X\nSEL 1;\nE\n"},
    "a hidden file": {"a.btq": ".RUN FILE=.logon\nSEL 1;", ".logon": ".LOGON prod/etl,sunshine"},
}
WRAPPER = "#!/bin/sh\n{}\nbteq <<E\nSEL 1;\nE\n"


def write(files):
    Path("src").mkdir()
    for name, text in files.items():
        Path("src", name).write_text(text)


def written(folder):
    return "".join(path.read_text() for path in Path(folder).iterdir())


@pytest.mark.parametrize("logon", LOGONS)
def test_a_plain_word_is_hidden_in_every_file_and_report(lz, logon):
    commands = "# try sunshine\nload -x sunshine etl/sunshine@db --k='sunshine'\nY=sunshine"
    script = "-- try Sunshine\nSEL 1 /* sunshine */;\n.REMARK 'sunshine'\n.OS load -x sunshine\n"
    write({**LOGONS[logon], "b.btq": script, "c.sh": WRAPPER.format(commands)})
    shown = lz("convert", "src", "--out", "out", "--json", "--notes").stdout + written("out")
    shown += lz("assess", "src", "--out", "report").stdout + written("report")
    shown += lz("lineage", "src", "--json").stdout
    assert "sunshine" not in shown.lower()
    assert "load -x ${LZ_PASSWORD-} etl/${LZ_PASSWORD-}@db" in Path("out/c.sh").read_text()


def test_each_process_knows_the_passwords(lz, monkeypatch):
    monkeypatch.setattr(convert_each, "_processes", lambda sources: 2)
    write(LOGONS["a logon"] | {f"b{n}.btq": "-- try sunshine\nSEL 1;" for n in range(8)})
    lz("convert", "src", "--out", "out")
    assert written("out").count("-- try ********") == 8


@pytest.mark.parametrize("sql", ["SEL a FROM dw.sunshine;", "SEL 'sunshine';"])
def test_a_word_that_sql_uses_is_hidden_only_as_a_password(lz, sql):
    kept = "T=sunshine\nreport --table sunshine\nmkdir -p sunshine"
    write(
        LOGONS["a logon"]
        | {
            "b.btq": f"-- hours of sunshine\n{sql}\n-- the password is sunshine\n",
            "c.sh": WRAPPER.format(f"{kept}\nload -p sunshine"),
        }
    )
    lz("convert", "src", "--out", "out")
    script = Path("out/b.sql").read_text()
    assert sql[:-1].split()[-1] in script
    assert "-- hours of sunshine" in script and "-- the password is ********" in script
    assert f"{kept}\nload -p ${{LZ_PASSWORD-}}" in Path("out/c.sh").read_text()


def test_a_path_keeps_the_word(lz):
    commands = "rm -rf data/sunshine\nload /in/sunshine sunshine.csv sunshine/x"
    write({**LOGONS["a logon"], "c.sh": WRAPPER.format(commands)})
    lz("convert", "src", "--out", "out")
    assert commands in Path("out/c.sh").read_text()


@pytest.mark.parametrize("options", ["--pass hunter", "-u etl -p hunter", "--api-token=hunter"])
def test_an_option_gives_away_any_programs_password(lz, options):
    write({"c.sh": WRAPPER.format(f"load {options}\npsql -U etl -p 5432")})
    lz("convert", "src", "--out", "out")
    assert "hunter" not in written("out") and "-p 5432" in written("out")


def test_a_project_knows_the_passwords_of_all_its_jobs(lz):
    write({**LOGONS["a hidden file"], "b.btq": "SEL 1;"})
    Path("lz.yaml").write_text("jobs:\n  - {script: src/a.btq}\n  - {script: src/b.btq}\n")
    assert project_passwords(read_project(Path("lz.yaml"))).words == {"sunshine"}
