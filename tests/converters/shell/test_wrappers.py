import re
import subprocess

import pytest

from converters.convert import (
    ConvertOptions,
    ScriptFile,
    convert_source,
    convert_text,
    learn_tables,
)
from converters.readers import kind_of

DDL = """CREATE MULTISET TABLE sales.t (k INTEGER, n INTEGER, c VARCHAR(9)) PRIMARY INDEX (k);
CREATE VIEW sales.v AS SEL k FROM sales.t;
CREATE MACRO sales.m (k INTEGER DEFAULT 1) AS (SEL :k;);"""
PASSWORD = "Tr0ub4dor"


def convert(wrapper, files=None, variables=None):
    def read_file(name):
        return (files or {}).get(name.rpartition("/")[2])

    options = ConvertOptions(variables=variables or {})
    sources = [
        ScriptFile("ddl.sql", DDL),
        ScriptFile("job.sh", f"#!/bin/bash\n{wrapper}\n", read_file),
    ]
    converted = convert_source(sources[1], options, learn_tables(sources, options))
    assert converted.kind == "shell"
    subprocess.run(["bash", "-n"], input=converted.outputs["job.sh"], text=True, check=True)
    return converted


def body(converted):
    lines = converted.outputs["job.sh"].splitlines()[2:]
    return "\n".join(line for line in lines if not line.startswith("LZ_OUT="))


def codes(converted):
    return [(each.code.code, each.line) for each in converted.findings]


EXEC = 'lz exec "$LZ_OUT/job_bteq_1.sql"'
QUERY = "SEL k / n FROM sales.t;"


@pytest.mark.parametrize(
    ("wrapper", "expected"),
    [
        (f"bteq <<EOF\n{QUERY}\nEOF\nrc=$?", f"{EXEC}\nrc=$?"),
        (f"bteq<<!>>log 2>&1\n{QUERY}\n!", f"{EXEC}>>log 2>&1"),
        (f"bteq 2>&1 >log << 'E O' || exit 3\n{QUERY}\nE O", f"{EXEC} 2>&1 >log || exit 3"),
        (f"if bteq <<-E\n\t{QUERY}\n\tE\nthen :; fi", f"if {EXEC}\nthen :; fi"),
        (f"/opt/td/14.10/bteq -e x <<\\E | tee log\n{QUERY}\nE", f"{EXEC} | tee log"),
        (f"cat <<E | bteq > log\n{QUERY}\nE\ntrue", f"{EXEC} > log\ntrue"),
        (f"echo '{QUERY}' |\n  bteq", EXEC),
        (f'nohup bteq <<< "{QUERY}" &', f"nohup {EXEC} &"),
        ("timeout 60 bteq \\\n < $HOME/q.btq", f"timeout 60 {EXEC} \\\n"[:-1] + "\n"),
        ("cat q.btq | bteq", EXEC),
        ("/usr/bin/env bteq < q.btq", f"/usr/bin/env {EXEC}"),
        ("grep bteq < jobs; bteq < q.btq", f"grep bteq < jobs; {EXEC}"),
        ("whence bteq >/dev/null && bteq < q.btq", f"whence lz >/dev/null && {EXEC}"),
        ("command -v bteq || exit 2\nbteq < q.btq", f"command -v lz || exit 2\n{EXEC}"),
        ("[ -x /usr/bin/bteq ] && bteq < q.btq", f'[ -x "$(command -v lz)" ] && {EXEC}'),
        ("bteq .run file=q.btq", EXEC),
        ("B=/usr/bin/bteq\n$B < q.btq", f"B=/usr/bin/bteq\n{EXEC}"),
        (f"f() {{\n  (bteq <<E\n{QUERY}\nE\n  ) >log\n}}", f"f() {{\n  ({EXEC}\n  ) >log\n}}"),
        (
            "case $1 in\n bteq|x) echo $((1 << 2));;\n (*) bteq < q.btq;;\nesac",
            f"case $1 in\n bteq|x) echo $((1 << 2));;\n (*) {EXEC};;\nesac",
        ),
        (
            'cat <<E\nbteq < it\'s.btq\nE\n# bteq < x\necho "bteq < y"; bteq < q.btq',
            f'cat <<E\nbteq < it\'s.btq\nE\n# bteq < x\necho "bteq < y"; {EXEC}',
        ),
        (
            f"cat > $TMP/$$.q <<E\n{QUERY}\nE\nbteq < $TMP/$$.q",
            f"cat > $TMP/$$.q <<E\n-- Converted to job_bteq_1.sql\nE\n{EXEC}",
        ),
    ],
)
def test_the_call_is_replaced_and_nothing_else(wrapper, expected):
    converted = convert(wrapper, {"q.btq": QUERY})
    assert body(converted) == expected
    assert "DIV(k, n)" in converted.outputs["job_bteq_1.sql"]
    assert converted.status == "converted"


def test_constants_are_built_in_and_the_rest_is_passed():
    converted = convert(
        ". $HOME/env.sh\nT=$DB.t\nbteq <<E\n.LOGON $HOST/$U,$P\n"
        "SEL k / n, '$1', '$(date +%F)', '\\$x', '${y:-a b}' FROM $T;\nE",
        {"env.sh": "export DB=sales\n"},
    )
    assert body(converted).splitlines()[-1] == (
        f'{EXEC} --var argument_1="${{1}}" --var shell_1="$(date +%F)" --var shell_2="${{y:-a b}}"'
        ' --var T="${T-}"'
    )
    script = converted.outputs["job_bteq_1.sql"]
    assert '-- lz:fixed {"T": "sales.t"}' in script
    assert re.search(r"DIV\(k, n\).*'\$x'", script, re.DOTALL)


@pytest.mark.parametrize(
    "assignments",
    [
        "C=a\nif x; then C=b; fi",
        "C=a\nx && C=b",
        "C=a\nread C",
        "C=a\n. ./$1.env",
        "[ -f site.env ] && . ./site.env",
        "C=a\neval C=b",
        "C=a\nf() { C=b; }\nf",
        "C=a\nC+=b",
        "typeset -u C=a",
        "C=a true",
        "(C=a)",
        "C=1\n((C++))",
    ],
)
def test_a_value_that_may_differ_is_not_built_in(assignments):
    converted = convert(f"{assignments}\nbteq <<E\nSEL '$C';\nE", {"site.env": "C=a"})
    assert "'${C}'" in converted.outputs["job_bteq_1.sql"]


@pytest.mark.parametrize("query", ["SEL k / n FROM $DB.t;", "SEL k / ($N + n) FROM sales.t;"])
def test_a_variable_stays_in_a_piece_that_keeps_its_types(query):
    converted = convert(f"bteq <<E\n{query}\nE")
    assert "DIV(k, " in converted.outputs["job_bteq_1.sql"]
    assert converted.status == "converted"


def test_each_call_has_the_value_of_its_place():
    converted = convert("C=a\nbteq <<E\nSEL '$C';\nE\nC=b\nbteq <<E\nSEL '$C';\nE")
    assert "SELECT 'a'" in converted.outputs["job_bteq_1.sql"]
    assert "SELECT 'b'" in converted.outputs["job_bteq_2.sql"]


def test_a_given_value_is_quoted_and_names_a_database():
    wrapper = "bteq <<E\nSEL k / n, '$WHO' FROM ${DB}.t;\nE"
    script = convert(wrapper, variables={"WHO": "O'Hara", "DB": "Sales"}).outputs["job_bteq_1.sql"]
    assert "DIV(k, n)" in script
    assert "'O\\'Hara'" in script


@pytest.mark.parametrize(
    ("wrapper", "expected"),
    [
        ("bteq < $1", "lz run - --script-paths --os run < $1"),
        (
            "mload -c UTF8 < gone.ml",
            "lz run - --script-paths --os run --character-set UTF8 < gone.ml",
        ),
        ("sed s/a/b/ q.btq | bteq", "sed s/a/b/ q.btq | lz run - --script-paths --os run"),
        ("{ cat a; cat b; } | bteq", "{ cat a; cat b; } | lz run - --script-paths --os run"),
        (
            "echo x >> q.btq; bteq < q.btq",
            "echo x >> q.btq; lz run - --script-paths --os run < q.btq",
        ),
        *(
            (f"bteq <<E\n{sql}\nE", f"lz run - --script-paths --os run <<E\n{sql}\nE")
            for sql in (
                "INS $DB.v (1);",
                "EXEC $DB.m;",
                "SEL 'n' || $N;",
                "SEL x / 2 FROM (SEL $N AS x) AS a;",
                "INS $1 SEL * FROM sales.t;",
                "LOCKING ROW FOR ACCESS $query;",
            )
        ),
        ("bteq <<E\n$SQL;\nE", "lz run - --script-paths --os run <<E\n$SQL;\nE"),
        ("bteq <<E\n.RUN FILE=$1\nE", "lz run - --script-paths --os run <<E\n.RUN FILE=$1\nE"),
        (
            "x && L=\"'a','b'\"; bteq <<E\nSEL k FROM sales.t WHERE c IN ($L);\nE",
            "x && L=\"'a','b'\"; lz run - --script-paths --os run <<E\n"
            "SEL k FROM sales.t WHERE c IN ($L);\nE",
        ),
        (
            "x && L=\"a','b\"; bteq <<E\nSEL 1 WHERE 'a' IN ('$L');\nE",
            "x && L=\"a','b\"; lz run - --script-paths --os run <<E\nSEL 1 WHERE 'a' IN ('$L');\nE",
        ),
        ('tbuild -f $J -u "a=1" j', 'lz run $J --script-paths --os run --job-values "a=1"'),
    ],
)
def test_a_script_made_at_run_time_is_converted_then(wrapper, expected):
    converted = convert(wrapper, {"q.btq": QUERY})
    assert (body(converted), list(converted.outputs)) == (expected, ["job.sh"])
    assert codes(converted) == [("converted-when-run", 2)]


@pytest.mark.parametrize(
    ("wrapper", "finding"),
    [
        ("true\nbteq <<E\nSEL 1;\nFROB x;\nE", ("statement-unsupported", 5)),
        ("retry bteq < q.btq", ("call-unsupported", 2)),
        ("retry tbuild -f a.tpt", ("call-unsupported", 2)),
        ('eval "bteq < q.btq"', ("call-unsupported", 2)),
        ("ssh host <<E\nbteq < q.btq\nE", ("call-unsupported", 2)),
        ('c="fexp -c UTF8"\n$c < q.btq', ("call-unsupported", 3)),
        ("bteq < q.btq\necho 'open", ("text-unclosed", 3)),
        ("bteq < q.btq; " + "$(" * 5000, ("nesting-too-deep", 2)),
    ],
    ids=range(8),
)
def test_a_blocked_wrapper_refuses_to_run(wrapper, finding):
    converted = convert(wrapper, {"q.btq": QUERY})
    assert (converted.status, codes(converted)) == ("blocked", [finding])
    ran = subprocess.run(["sh"], input=converted.outputs["job.sh"], text=True, capture_output=True)
    assert (ran.returncode, f"line {finding[1]} of job.sh" in ran.stderr) == (125, True)


@pytest.mark.parametrize(
    ("wrapper", "line"),
    [
        ("n=$(bteq < q.btq | tail -1)", 2),
        ("n=`bteq <<E\nSEL 1;\nE\n`", 2),
        ("bteq < q.btq > $LOG\ntrue\ngrep -c Failure $LOG", 4),
    ],
)
def test_reading_the_utilitys_output_needs_review(wrapper, line):
    assert codes(convert(wrapper, {"q.btq": QUERY})) == [("output-is-read", line)]


@pytest.mark.parametrize("password", [PASSWORD, "swordfish"])
@pytest.mark.parametrize(
    "wrapper",
    [
        "bteq <<E\n.LOGON h/u,{0};\nSEL 1; -- {0}\nE\n# was {0}\necho logging on with {0}",
        "export TD_PWD='{0}'\nbteq < q.btq",
        'X={0}\nY=$X\nbteq <<E\n.LOGON h/u,"$Y"\n.OS notify $Y\nE',
        "X=${{1:-{0}}}\nbteq <<E\n.LOGON h/u,$X\nE",
        ": ${{DB_PASS:={0}}}\nbteq < q.btq",
        'L="h/u,{0}"\nbteq <<E\n.LOGON $L;\nE',
        "L='.LOGON h/u,{0};'\nbteq <<E\n$L\nSEL 1;\nE",
        "PW={0}\nbteq <<E\nINS sales.t (c) VALUES ('$PW');\nE",
        "bteq .logon h/u,{0} < $1",
        "bteq <<E\n.LOGON h/u\n{0}\n$SQL;\nE",
        "fastload <<E\nLOGON u,{0};\n$SQL;\nE",
        'echo ".LOGON h/u,{0}" > f; echo "$SQL" >> f; bteq < f',
        "cat > logon <<'E'\n.LOGON h/u,{0}\nE\nbteq < q.btq",
        "tbuild -f $J -u \"TargetUserPassword='{0}', a=1\"",
        "#bteq <<E\n#.logon h/u,{0}\n#E\n#OLD_PW={0}\nbteq < q.btq",
        "bteq < q.btq\nsqlplus -s u/{0}@db @x.sql",
        "bteq < q.btq\nmysql -u u -p{0} db",
        "bteq < q.btq\nisql -Usa -P{0} -Sx",
        "bteq < q.btq\nlftp -u u,{0} h",
        "bteq < q.btq\npmcmd startworkflow -u u -p {0} wf",
        "bteq < q.btq\ndsjob -user u -password {0}",
        "bteq < q.btq\necho '{0}' | kinit u",
        "bteq < q.btq\ntdwallet add u <<E\n{0}\nE",
        "bteq < q.btq\n# sqlplus u/{0}@db",
        "TDPASSWD=`echo {0}`\nbteq < q.btq",
        "tbuild -f $J -u \"LogonMechData='u@@{0}'\"",
        "bteq <<E\n.LOGON h/u,\n{0}\nSEL 1;\nE",
        "bteq <<E\n.OS cd /x; sqlplus u/{0}@db @a.sql\nE",
        "bteq <<E\n.OS export MYPW='{0}'; notify\nE",
        "mload <<E\n.LOGTABLE l;\n.LOGON h/u,x;\n.SYSTEM 'mysql -uroot -p{0}';\n.LOGOFF;\nE",
        "bteq < q.btq\ncurl -u u:{0} ftp://u:{0}@h/x",
        "bteq < q.btq\nftp -n h <<E\nuser u {0}\nE",
        ". ./env.sh\nbteq <<E\n.LOGON h/u,$Z\n.REMARK 'as $Z'\nE",
    ],
)
def test_no_password_reaches_an_output_or_finding(wrapper, password):
    converted = convert(wrapper.format(password), {"q.btq": QUERY, "env.sh": f"Z={password}"})
    shown = [*converted.outputs.values(), *(each.message for each in converted.findings)]
    assert password not in "".join(shown)
    assert converted.status != "blocked"


@pytest.mark.parametrize(
    "prose", ["prod pwd is {0}", "user: u  password {0}", "logon: u/{0}", "pw for etl - '{0}'"]
)
def test_a_password_that_a_comment_gives_away_is_hidden(prose):
    comment = prose.format(PASSWORD)
    converted = convert(f"# {comment}\nbteq <<E\n/* {comment}*/\nSEL 1; -- {comment}\nE")
    written = "".join(converted.outputs.values())
    assert (PASSWORD in written, written.count(prose.format("********"))) == (False, 3)


def test_a_comment_about_passwords_is_kept():
    comment = "password VARCHAR(20); the password expires; logon /etc/td1/logon.txt"
    assert comment in convert(f"# {comment}\nbteq <<E\nSEL 1;\nE").outputs["job.sh"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("job", "#!/bin/csh\nsetenv P {0}\nbteq < q.btq"),
        ("job", "#!/usr/bin/env perl\n$p = '{0}';\nsystem('bteq < q.btq');"),
        ("job.BAT", "@echo off\nset P={0}\nbteq < q.btq"),
    ],
)
def test_a_wrapper_in_another_language_is_blocked_and_not_copied(name, text):
    converted = convert_text(text.format(PASSWORD), name)
    assert codes(converted) == [("language-unsupported", 1)]
    assert PASSWORD not in "".join(converted.outputs.values())


def test_a_given_value_is_checked_only_if_the_wrapper_has_one():
    converted = convert("bteq <<E\nSEL '$1';\nE", variables={"argument_1": "a"})
    script = f'lz() {{ shift 2; echo "$#:$1"; }}\n{body(converted)}'
    shown = [
        subprocess.check_output(["sh", "-c", script, "sh", *given], text=True)
        for given in ([], ["b c"])
    ]
    assert shown == ["0:\n", "1:--var=argument_1=b c\n"]


def test_a_script_for_another_wrapper_needs_review():
    converted = convert("run_sql.sh <<E\n.LOGON h/u,hunter\n.QUIT\nE")
    assert codes(converted) == [("script-passed-on", 2), ("password-replaced", 3)]


def test_a_blocked_statement_is_not_put_off_until_the_wrapper_runs():
    converted = convert("bteq <<E\nSEL k FROM $DB.t;\nFROB x;\nE")
    assert ("statement-unsupported", 4) in codes(converted)


def test_a_closing_word_that_the_shell_misses_is_named():
    assert ("document-unclosed", 4) in codes(convert("bteq <<E\n.QUIT\n  E\nexit 1"))


def test_a_password_keeps_its_place_for_other_programs():
    converted = convert("FTP_PASSWORD='pa$$ w0rd'\nprintf %s \"$FTP_PASSWORD\"\nf() { bteq; }")
    ran = subprocess.run(
        ["sh"], input=f"LZ_PASSWORD='a b'\n{body(converted)}", text=True, capture_output=True
    )
    assert (ran.stdout, codes(converted)[0]) == ("a b", ("password-replaced", 2))


def test_a_password_that_is_also_a_name_leaves_the_name():
    converted = convert("DB=sales\ncd /sales\nbteq <<E\n.LOGON h/sales,sales\nSEL k FROM $DB.t;\nE")
    assert body(converted).startswith("DB=sales\ncd /sales\n")
    assert "FROM sales.t" in converted.outputs["job_bteq_1.sql"]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("-- for bteq\nSEL 1 FROM t WHERE bteq < 3;", "sql"),
        (".LOGON h/u,p\n.OS /usr/bin/bteq < other.btq", "bteq"),
        ("set -e;\n$HOME/td.14/bteq < a.btq", "shell"),
        (". logon.sh\n$BTEQ <<E\n.QUIT\nE", "shell"),
    ],
)
def test_a_wrapper_needs_no_first_line(text, kind):
    assert kind_of(text) == kind
