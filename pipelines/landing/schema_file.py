"""A feed's schema, as its DDL file gives it."""

import re
from pathlib import Path

from converters.settings import SiteSettings
from lz_core.schema import Schema
from pipelines.script_decoding import read_text


def read_schema(path: Path, settings: SiteSettings | None = None) -> Schema:
    """The columns of the Teradata CREATE TABLE in a file."""
    from converters.statements.create_table import read_table_schema

    text = re.sub(r"\r\n?", "\n", read_text(path))
    return read_table_schema(text, str(path), settings or SiteSettings()).schema
