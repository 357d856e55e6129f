import json
import re

import pytest
import yaml
from jsonschema import Draft202012Validator

from lz.reference.__main__ import ROOT
from lz.reference.json_schema import editor_schema
from lz_core.errors import LzError
from pipelines.project.file import read_project

TEMPLATE = (ROOT / "pipelines/project/template.yaml").read_text("utf-8")
EXAMPLES = [path.read_text("utf-8") for path in sorted(ROOT.glob("lz/examples/*/lz.yaml"))]


class EditorLoader(yaml.SafeLoader):
    """As YAML 1.2, which editors follow: a date, `on` and `no` are text."""


EditorLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
EditorLoader.add_constructor(
    "tag:yaml.org,2002:bool",
    lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)


@pytest.fixture(scope="module")
def editor():
    schema = json.loads(editor_schema())
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    return lambda text: [e.json_path for e in validator.iter_errors(yaml.load(text, EditorLoader))]


@pytest.fixture
def read(tmp_path):
    def project(text):
        (tmp_path / "lz.yaml").write_text(text, "utf-8")
        return read_project(tmp_path / "lz.yaml")

    return project


@pytest.mark.parametrize(
    "text",
    [
        *EXAMPLES,
        TEMPLATE,
        re.sub(r"(?m)^#  ", "  ", TEMPLATE),
        "# nothing yet",
        "jobs: [a.btq, {script: 1, once: yes, variables: {A: 007, B: 1.10, C: true, D: }}]",
        "name: 2025\nvariables: {DAY: 2025-01-31, NOTHING: null}",
        "site: {session_mode: ANSI, max_decimal: '38', century_break: '50', time_zone: }",
        "feeds: {a: {file: a.csv, key: 'x, y', schedule: 15, skip_dates: 2025-01-01, kind: Delta}}",
        "feeds: {a: {file: a.csv, drift: refuse, retention: 30, sensitive: email, header: 0}}",
        "feeds: {a: {file: a.csv, sensitive: [a, 'b:encrypt'], totals: {trailer: 'T{rows}'}}}",
        "feeds: {a: {file: a.csv, sensitive: {a: clear}, quiet_seconds: 0.5, null_text: 0}}",
        "feeds: {a: {file: a.txt, format: TEXT, widths: [5, 10]}}",
        "feeds: {a: {file: a.txt, format: text, widths: 5}}",
        "feeds: {a: {database: {connection: c, table: t, watermark: w, lookback: 100}}}",
        "feeds: {a: {database: {connection: c, table: t, watermark: w, lookback: 2h}}}",
        "feeds: {a: {pubsub: {subscription: projects/p/subscriptions/s, window: 1.5 m}}}",
        "feed_tables: [feeds.csv, {table: t, defaults: {retention: {days: 3}}}]",
        "models: {d.t: {pattern: merge, nest: {feed: a, children: {b: {feed: b, on: id}}}}}",
        "compare: {d.t: {expected: x, key: id, wave: 1, level: ROWS, tolerances: {a: 0.01}}}",
        "runbooks: {daily: {steps: {go: {gate: passed, after: 'job:*'}}, airflow: }}",
        "targets: {gcp: {project: my-proj, location: EU, bucket: abc, maximum_bytes_billed: 10}}",
    ],
    ids=lambda text: text[:70],
)
def test_it_accepts_what_lz_accepts(editor, read, text):
    read(text)
    assert editor(text) == []


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("feed: {}", "$"),
        ("jobs: a.btq", "$.jobs"),
        ("jobs: [a.btq, {scrip: b}]", "$.jobs[1]"),
        ("jobs: [{once: true}]", "$.jobs[0]"),
        ("jobs: [{script: a, once: maybe}]", "$.jobs[0]"),
        ("site: {session_mode: td}", "$.site.session_mode"),
        ("site: {century_break: 101}", "$.site.century_break"),
        ("site: {century_break_is_declared: true}", "$.site"),
        ("feeds: {a: {file: a.csv, schema_file: a.sql}}", "$.feeds.a"),
        ("feeds: {a: {file: a.csv, max_rejects: few}}", "$.feeds.a.max_rejects"),
        ("feeds: {a: {file: a.csv, drift: ignore}}", "$.feeds.a.drift"),
        ("feeds: {a: {file: a.csv, retention: {day: 3}}}", "$.feeds.a.retention"),
        ("feeds: {a: {file: a.csv, sensitive: {a: hash}}}", "$.feeds.a.sensitive"),
        ("compare: {d.t: {key: id}}", "$.compare['d.t']"),
        ("runbooks: {daily: {step: {}}}", "$.runbooks.daily"),
    ],
)
def test_it_refuses_mistakes(editor, read, text, place):
    with pytest.raises(LzError):
        read(text)
    assert editor(text) == [place]


def test_a_new_project_names_the_schema_beside_it(lz, tmp_path):
    lz("init", str(tmp_path))
    named = re.match(r"# yaml-language-server: \$schema=(.*)", (tmp_path / "lz.yaml").read_text())
    assert (tmp_path / named[1]).read_bytes() == (
        ROOT / "pipelines/project" / named[1]
    ).read_bytes()
