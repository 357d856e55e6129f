"""Extract another database's query to a file, which then lands as any other input does."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

from converters.transfer_steps import OdbcSource
from lz_core.errors import LzError, require_extra
from lz_core.layouts import Delimited, Quoting, RecordLayout
from pipelines.transfers.context import TransferFailedError

_ROWS_IN_A_FETCH = 10_000
_FORMAT = Delimited(delimiter=",", quoting=Quoting.OPTIONAL)


@contextmanager
def extracted(source: OdbcSource) -> Iterator[tuple[Path, RecordLayout]]:
    require_extra("sqlalchemy", "sql")
    import sqlalchemy

    url = os.environ.get(source.url_variable)
    if not url:
        raise LzError(f"set {source.url_variable} to the SQLAlchemy URL of {source.data_source}")
    with tempfile.TemporaryDirectory(prefix="lz-odbc-") as folder:
        path = Path(folder) / "extract.csv"
        try:
            engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
            with engine.connect() as database, path.open("w", encoding="utf-8", newline="") as file:
                streaming = database.execution_options(yield_per=_ROWS_IN_A_FETCH)
                for row in streaming.exec_driver_sql(source.query):
                    file.write(",".join(map(_field, row)) + "\n")
        except sqlalchemy.exc.DBAPIError as error:
            raise TransferFailedError(f"{source.data_source}: {error.orig}") from None
        except (sqlalchemy.exc.ArgumentError, ImportError):
            # The error's own text would repeat the URL, and so its password.
            raise LzError(f"{source.url_variable} is not the URL of an installed driver") from None
        yield path, RecordLayout(source.schema, _FORMAT)


def _field(value: object) -> str:
    """Quoted unless it is NULL, which keeps NULL apart from the empty string."""
    if value is None:
        return ""
    if isinstance(value, bytes | memoryview):
        return value.hex()
    text = f"{value:f}" if isinstance(value, Decimal) else str(value)
    return '"' + text.replace('"', '""') + '"'
