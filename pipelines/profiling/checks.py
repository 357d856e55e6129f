"""A project's own checks: templates of a SELECT that gives the rows that are wrong."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2

from lz_core.errors import LzError
from lz_core.names import TableName, identifier, object_name, string_literal
from lz_warehouse.interface import Session, StatementError
from pipelines.profiling.tables import TableProfile
from pipelines.script_decoding import read_text

FOLDER, DATASET = "checks", "lz_profile"
_LABELS = "labels = [('lz_check_format', '1')]"
_HISTORY_DDL = f"""CREATE SCHEMA IF NOT EXISTS {DATASET};
CREATE TABLE IF NOT EXISTS {DATASET}.checks (
  checked_at TIMESTAMP, check_name STRING, table_name STRING, business_date DATE, failures INT64
) OPTIONS ({_LABELS});"""


@dataclass(frozen=True, slots=True)
class Checked:
    name: str
    table: TableName
    failures: int
    stored_in: TableName


def run_checks(
    session: Session, project_folder: Path, table: TableProfile, has_masks: bool
) -> Iterator[Checked]:
    """A template that gives no text does not apply to that table."""
    subject = table.subject
    for path in sorted((project_folder / FOLDER).glob("*.sql")):
        if not (select := _rendered(path, table).strip().removesuffix(";")):
            continue
        # No dataset has a hyphen, so two tables cannot share this name.
        name = object_name(
            f"{path.stem.replace('-', '_')}-{subject.name.dataset}-{subject.name.name}"
        )
        stored = TableName(DATASET, name)
        day = f"DATE '{subject.dates[-1]}'" if subject.dates else "CAST(NULL AS DATE)"
        labels = ", ".join(map(string_literal, (path.stem, str(subject.name))))
        try:
            (count,) = session.run(f"""{_HISTORY_DDL}
CREATE OR REPLACE TABLE {stored.sql} OPTIONS ({_LABELS}) AS SELECT * FROM ({select}\n);
INSERT INTO {DATASET}.checks
SELECT CURRENT_TIMESTAMP(), {labels}, {day}, COUNT(*) FROM {stored.sql};
SELECT COUNT(*) FROM {stored.sql}""")
        except StatementError as error:
            cause = "it failed, and the reason may quote a masked value" * has_masks
            raise LzError(f"{path}, on {subject.name}: {cause or error.message}") from None
        yield Checked(path.stem, subject.name, count.rows[0][0], stored)


def _rendered(path: Path, table: TableProfile) -> str:
    try:
        environment = jinja2.Environment(undefined=jinja2.StrictUndefined)
        return environment.from_string(read_text(path)).render(
            table=str(table.subject.name),
            rows=table.subject.rows,
            columns={column.name: column for column in table.columns},
            keys=table.keys,
            name=identifier,
            literal=string_literal,
        )
    except (RecursionError, SyntaxError):  # Python limits the nesting of what Jinja compiles
        raise LzError(f"{path}: it is nested too deeply") from None
    except (jinja2.TemplateError, TypeError, ValueError) as error:
        line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
        raise LzError(f"{path}{line}: {error}") from None
