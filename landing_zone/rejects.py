"""The stored form of rejected records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq

from landing_zone.formats.records import Reject
from landing_zone.keyset import Keyset
from landing_zone.store import Store, StoredFile

WITHHELD = "the reason is encrypted; `lz rejects show --reveal` gives it"
REJECT_SCHEMA = pa.schema(
    {
        "record": pa.int64(),
        "line": pa.int64(),
        "offset": pa.int64(),
        "column": pa.string(),
        "reason": pa.string(),
        "raw": pa.binary(),
        "ends_reading": pa.bool_(),
        "source": pa.string(),
        "lz_record": pa.int64(),
        "sealed_reason": pa.binary(),
    }
)


@dataclass(frozen=True, slots=True, kw_only=True)
class KeptReject(Reject):
    source: str  # the name of its file or piece
    lz_record: int  # its number in the whole snapshot

    def to_json(self) -> dict[str, object]:
        return {
            "line": self.line,
            "column": self.column,
            "reason": self.reason,
            "record": self.record,
            "offset": self.offset,
            "source": self.source,
            "lz_record": self.lz_record,
        }


def reject_batch(
    rejects: Sequence[Reject], source: str, records_before: int, keyset: Keyset | None
) -> pa.RecordBatch:
    """Any reason may quote a sensitive value, since a malformed record shifts its fields."""
    rows = [
        {
            "record": reject.record,
            "line": reject.line,
            "offset": reject.offset,
            "column": reject.column,
            "reason": WITHHELD if keyset else reject.reason,
            "raw": keyset.encrypt(reject.raw) if keyset else reject.raw,
            "ends_reading": reject.ends_reading,
            "source": source,
            "lz_record": records_before + reject.record,
            "sealed_reason": keyset and keyset.encrypt(reject.reason.encode()),
        }
        for reject in rejects
    ]
    return pa.RecordBatch.from_pylist(rows, REJECT_SCHEMA)


def read_rejects(
    store: Store, files: Iterable[StoredFile], keyset: Keyset | None = None
) -> Iterator[KeptReject]:
    """Without the keyset, an encrypted reject has its place but no reason or bytes."""
    for file in files:
        with store.open(file.key) as stream:
            for batch in pq.ParquetFile(stream).iter_batches(batch_size=1024):
                for values in batch.to_pylist():
                    sealed = values.pop("sealed_reason")
                    if sealed and keyset:
                        values["reason"] = keyset.decrypt(sealed).decode()
                        values["raw"] = keyset.decrypt(values["raw"])
                    elif sealed:
                        values["raw"] = b""
                    yield KeptReject(**values)
