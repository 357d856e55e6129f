"""DATABASE, SET SESSION and SET TIME ZONE, which change how later statements are converted."""

from __future__ import annotations

import re
from dataclasses import replace

from converters.sql.typed.datetimes import ZONES
from converters.statements.codes import StatementCode
from converters.statements.context import StatementContext
from converters.statements.converted import ConvertedStatement
from converters.statements.no_ops import NOTHING, tuning_note

SESSION_STARTS = ("DATABASE", "SET SESSION", "SS", "SET TIME ZONE")
_RESULT_SETTINGS = (
    "COLLATION",
    "CALENDAR",
    "VALIDTIME",
    "TRANSACTIONTIME",
    "CURRENT",
    "AS OF",
    "SEQUENCED",
    "NONSEQUENCED",
)
_STOCK_VALUES = ("COLLATION ASCII", "COLLATION HOST", "CALENDAR = TERADATA")
_OFFSET = re.compile(r"[-+]?(\d{1,2})(?:([:.])(\d{1,2}))?")


def convert_session_statement(source: StatementContext) -> ConvertedStatement:
    parser, session = source.parser, source.session
    start = parser.expect_phrase(*SESSION_STARTS)
    if start == "DATABASE" or parser.accept("DATABASE"):
        session.database = parser.name()
    elif start == "SET TIME ZONE":
        session.settings = replace(session.settings, time_zone=_time_zone(source))
    elif parser.accept("DATEFORM"):
        parser.accept("=")
        is_ansi = parser.expect_phrase("ANSIDATE", "INTEGERDATE") == "ANSIDATE"
        session.settings = replace(
            session.settings, date_form="ansidate" if is_ansi else "integerdate"
        )
    else:
        return _other_setting(source)
    parser.finish()
    return NOTHING


def _other_setting(source: StatementContext) -> ConvertedStatement:
    parser = source.parser
    setting = f"SET SESSION {parser.word}"
    matters = parser.at_phrase(*_RESULT_SETTINGS) and not parser.at_phrase(*_STOCK_VALUES)
    parser.skip_rest()
    if not matters:
        return tuning_note(source, setting)
    source.report(StatementCode.SESSION_SETTING_IGNORED, f"{setting} is not applied")
    return NOTHING


def _time_zone(source: StatementContext) -> str:
    """An offset such as +05:30, or a zone's name in the tz database."""
    parser = source.parser
    if parser.accept_any(("LOCAL", "USER")):
        return source.session.home_time_zone
    is_interval = parser.accept("INTERVAL")
    sign = parser.accept_any(("-", "+")) or ""
    text = sign + (parser.string() if parser.at_string else parser.number()).strip()
    if is_interval:
        parser.interval_fields()
    text = text.upper().removeprefix("GMT") or "0"
    if offset := _OFFSET.fullmatch(text):
        minutes = (
            int(offset[3] or 0) if offset[2] == ":" else round(float(f"0.{offset[3] or 0}") * 60)
        )
        return f"{'-' if '-' in text else '+'}{int(offset[1]):02}:{minutes:02}"
    return ZONES.get(text) or parser.refuse(f"the time zone {text}")
