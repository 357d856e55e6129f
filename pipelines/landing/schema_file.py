"""Read a feed's schema from its file."""

from pathlib import Path

from converters.settings import SiteSettings
from lz_core.errors import LzError
from lz_core.schema import Schema


def read_schema(path: Path, settings: SiteSettings | None = None) -> Schema:
    """The columns of the Teradata CREATE TABLE in a file."""
    from converters.statements.table_schema import read_table_schema

    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise LzError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    return read_table_schema(text, str(path), settings or SiteSettings()).schema
