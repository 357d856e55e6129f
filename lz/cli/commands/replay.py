from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from lz.cli.care_options import AllowEmptyOption, SensitiveOption, policy_from
from lz.cli.landing_text import report_landing
from lz.cli.layout_options import CenturyBreakOption, text_option
from lz.cli.options import JsonOption, WorkspaceOption, open_workspace
from lz.cli.respelling import (
    DateFormat,
    DecimalMark,
    GroupMark,
    NullText,
    Respelling,
    TimestampFormat,
)
from lz_core.layouts import RecordLayout, codec_name

app = typer.Typer()


@app.command()
def replay(
    snapshot: Annotated[str, typer.Argument(metavar="SNAPSHOT", help="Its full name.")],
    schema: Annotated[Path | None, text_option("FILE", "The corrected CREATE TABLE.")] = None,
    max_rejects: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="By default as it was.")
    ] = None,
    encoding: Annotated[str | None, text_option("E", "Such as utf-8 or cp1252.")] = None,
    decimal_mark: DecimalMark = None,
    group_mark: GroupMark = None,
    date_format: DateFormat = None,
    timestamp_format: TimestampFormat = None,
    null_text: NullText = None,
    century_break: CenturyBreakOption = None,
    allow_empty: AllowEmptyOption = False,
    sensitive: SensitiveOption = None,
    supersede: Annotated[
        bool, typer.Option("--supersede", help="Replace all of its date's visible snapshots.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rebuild a snapshot from its raw bytes, under a corrected schema or options."""
    from pipelines.landing.schema_file import read_schema
    from pipelines.lifecycle.replay import replay as replay_snapshot

    opened = open_workspace(workspace)
    corrected = read_schema(schema, opened.site) if schema else None
    respell = Respelling(
        decimal_mark, group_mark, date_format, timestamp_format, null_text, century_break
    )

    def correct(layout: RecordLayout) -> RecordLayout:
        return replace(
            layout,
            schema=corrected or layout.schema,
            encoding=codec_name(encoding) if encoding else layout.encoding,
            spelling=respell(layout.spelling),
        )

    policy = policy_from(sensitive)
    report_landing(
        replay_snapshot(opened, snapshot, policy, correct, max_rejects, supersede, allow_empty),
        as_json,
    )
