"""The fixture files: each case is Teradata's query, its rows, and the GoogleSQL that it becomes.

The rows are model-labelled: worked out from Teradata's rules, not by running anything.
After a deliberate change of layout, `python -m tests.converters.sql.fixture_files` rewrites the
GoogleSQL and nothing else.
"""

import ast
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from converters.dispatch import convert_statement
from converters.session import Session
from converters.settings import SiteSettings
from converters.sql.grammar.parser import parse_query
from converters.sql.translator import Translator

FOLDER = Path(__file__).parent
CASE = re.compile(
    r"-- case: (?P<name>.*)\n(?:-- settings: (?P<settings>.*)\n)?(?P<source>(?s:.*?))\n"
    r"(?:-- fails: (?P<failure>.*)\n|-- rows\n(?P<rows>(?s:.*?)))-- googlesql\n(?P<text>(?:.+\n)*)"
)


@dataclass(frozen=True)
class Case:
    name: str
    settings: SiteSettings
    source: str
    rows: list[str]
    failure: str | None
    text: str


@cache
def tables():
    """The session that made the tables, and the GoogleSQL that makes them."""
    session = Session()
    lines = (FOLDER / "tables.sql").read_text().splitlines()
    statements = [sql for line in lines for sql in convert_statement(line, 1, session).statements]
    return session, "".join(f"{statement};\n" for statement in statements)


def new_session(settings=None):
    return Session(settings or SiteSettings(), tables()[0].catalog)


def translate(source, session=None, **options):
    return Translator(session or new_session(), 1).query(parse_query(source), **options)


def read_case(found, topic):
    settings = SiteSettings()
    if found["settings"]:
        key, _, value = found["settings"].partition("=")
        settings = replace(settings, **{key: ast.literal_eval(value)})
    rows = [
        line.removeprefix("| ").removesuffix(" |") for line in (found["rows"] or "").splitlines()
    ]
    name = f"{topic}: {found['name']}"
    return Case(name, settings, found["source"], rows, found["failure"], found["text"].rstrip("\n"))


def read_cases():
    cases = []
    for path in sorted(FOLDER.glob("fixtures/*.sql")):
        text = path.read_text()
        found = [read_case(match, path.stem) for match in CASE.finditer(text)]
        assert len(found) == text.count("-- case: "), f"a case in {path.name} is malformed"
        cases += found
    return cases


def with_current_text(found):
    case = read_case(found, "")
    sql = translate(case.source, new_session(case.settings)).sql
    return found.string[found.start() : found.start("text")] + sql + "\n"


if __name__ == "__main__":
    for fixture in FOLDER.glob("fixtures/*.sql"):
        fixture.write_text(CASE.sub(with_current_text, fixture.read_text()))
