"""The functions that land data: `land`, `replay` and `rejects_recycle`."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from landing_zone.declarations import Declarations
from landing_zone.policies import DriftPolicy, FeedPolicy, Rule, sensitive_column
from landing_zone.request import Controls, Declared, FeedKind, LandingRequest
from lz.calls import (
    AnyPath,
    Date,
    Names,
    Paths,
    as_date,
    as_names,
    as_paths,
    public,
    require_choice,
)
from lz.projects import opened
from lz_core.errors import LzError
from lz_core.layouts import RecordLayout, codec_name
from pipelines.landing.land import NamedFiles, land_named
from pipelines.landing.landed import Landed
from pipelines.landing.schema_file import read_schema
from pipelines.project.file_format import REPAIR_KEYS, FormatOptions
from pipelines.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import TypeIs

LONGEST_SUM = 400


@public
def land(
    source: Paths | pd.DataFrame,
    *,
    feed: str,
    date: Date,
    schema: AnyPath | None = None,
    format: FormatOptions | str | None = None,
    kind: Literal["full", "delta", "additive"] | None = None,
    max_rejects: int | None = None,
    expect_rows: int | None = None,
    expect_sum: Mapping[str, Decimal | int | str] | None = None,
    header_record: Names = (),
    trailer_record: Names = (),
    control_file: AnyPath | None = None,
    control_line: Names = (),
    supersede: bool = False,
    allow_empty: bool = False,
    drift: Literal["accept", "refuse"] | None = None,
    sensitive: Names = (),
    project: Workspace | None = None,
) -> Landed:
    """Take a file, all its parts or a pandas DataFrame into an insert-only snapshot.

    If it balances, its rows appear in the table `landing.FEED`. The same data again adds nothing,
    and other data for a date that has a full snapshot needs `supersede`. What lz.yaml declares of
    the feed applies, its sensitive columns included, and an option that contradicts it is refused.

    `schema` is a file with a Teradata CREATE TABLE. `format` is a format's name or its options.
    `expect_rows` and `expect_sum` are the source's totals. A file can declare them itself, in lines
    that match a `header_record`, `trailer_record` or `control_line` template, such as
    `TRL|{rows}|{sum(amount)}`. Each of `sensitive` is `COLUMN` or `COLUMN:METHOD`.
    """
    if min(max_rejects or 0, expect_rows or 0) < 0:
        raise LzError("max_rejects and expect_rows cannot be negative")
    require_choice("kind", kind, *FeedKind)
    require_choice("drift", drift, *Rule)
    workspace, keys = opened(project), FormatOptions.of(format)
    templates = map(as_names, (header_record, trailer_record, control_line))
    declarations = Declarations.of(*templates)
    columns = read_schema(Path(schema), workspace.site) if schema else None
    sums = tuple((name, _sum(name, figure)) for name, figure in (expect_sum or {}).items())
    declared = (Declared("source", expect_rows, sums),) if sums or expect_rows is not None else ()
    request = LandingRequest(
        feed,
        as_date(date),
        FeedKind(kind) if kind else None,
        Controls(max_rejects or 0, declared),
        supersede,
        policy=_policy(sensitive, drift),
        allows_empty=allow_empty or expect_rows == 0,
        limit_is_default=max_rejects is None,
    )
    if _is_frame(source):
        from pipelines.capture.frames import land_frame

        if format or control_file or declarations != Declarations():
            raise LzError("a format and control records apply only to files")
        return land_frame(workspace, source, request, columns)
    paths = as_paths(source)
    if not paths or len(set(paths)) < len(paths):
        raise LzError("a file is named twice" if paths else "there is no file to land")
    control = Path(control_file) if control_file else None
    return land_named(workspace, NamedFiles(paths, keys, columns, declarations, control), request)


@public
def replay(
    snapshot: str,
    *,
    schema: AnyPath | None = None,
    format: FormatOptions | None = None,
    max_rejects: int | None = None,
    allow_empty: bool = False,
    sensitive: Names = (),
    supersede: bool = False,
    project: Workspace | None = None,
) -> Landed:
    """Rebuild a snapshot from its raw bytes, under a corrected schema or format.

    The new snapshot replaces the old one if it balances against the totals first declared, and with
    `supersede` it replaces all of its date's. `format` may correct the encoding and how numbers,
    dates and NULL are written; empty text takes such a setting away. All else stays as it was.
    """
    from pipelines.lifecycle.replay import replay as replay_snapshot

    workspace, keys = opened(project), _repair_options(format)
    corrected = read_schema(Path(schema), workspace.site) if schema else None

    def correct(layout: RecordLayout) -> RecordLayout:
        return replace(
            layout,
            schema=corrected or layout.schema,
            encoding=codec_name(keys.encoding) if keys.encoding else layout.encoding,
            spelling=keys.text_format_over(layout.spelling),
        )

    policy = _policy(sensitive)
    return replay_snapshot(
        workspace, snapshot, policy, correct, max_rejects, supersede, allow_empty
    )


@public
def rejects_recycle(
    file: AnyPath,
    *,
    max_rejects: int = 0,
    format: FormatOptions | None = None,
    project: Workspace | None = None,
) -> Landed:
    """Land a corrected export of rejects, as a snapshot linked to the one that rejected them.

    Up to `max_rejects` rows may still fail, and stay open. `format` gives the file's encoding, and
    how it writes numbers, dates and NULL if a spreadsheet has changed that.
    """
    from landing_zone.corrections import CorrectionsFile
    from pipelines.lifecycle.recycle import recycle

    keys = _repair_options(format)
    encoding = codec_name(keys.encoding or "utf-8")
    corrections = CorrectionsFile(Path(file), encoding, keys.text_format_over)
    return recycle(opened(project), corrections, max_rejects)


def _repair_options(format: FormatOptions | None) -> FormatOptions:
    """The format options of a replay or a recycling, which cannot change how records divide."""
    keys = FormatOptions.of(format)
    if others := keys.model_fields_set - REPAIR_KEYS:
        raise LzError(f"a repair cannot change `{min(others)}`: land the file again")
    return keys


def _is_frame(source: object) -> TypeIs[pd.DataFrame]:
    """Told without loading pandas, which a file does not need."""
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def _policy(sensitive: Names, drift: str | None = None) -> FeedPolicy:
    rules = DriftPolicy.always(Rule(drift)) if drift else DriftPolicy()
    return FeedPolicy(rules, tuple(map(sensitive_column, as_names(sensitive))))


def _sum(column: str, figure: Decimal | int | str) -> Decimal:
    try:
        number = Decimal(str(figure))
    except InvalidOperation:
        number = Decimal("NaN")
    if not column or not number.is_finite() or abs(number.adjusted()) > LONGEST_SUM:
        given = f"{column}={figure}"
        raise LzError(f"the expected sum {given!r} is not like amount=1234.50")
    return number
