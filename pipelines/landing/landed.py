"""The result of a landing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice

from balance_control.events import Status
from landing_zone.manifest import Manifest
from landing_zone.rejects import KeptReject, read_rejects
from landing_zone.store import Store
from lz_warehouse.interface import Field
from pipelines.landing.balance import status_of
from pipelines.landing.view import stored_fields

FIRST_REJECTS = 100


@dataclass(frozen=True, slots=True)
class Landed:
    """The result of a landing: a committed snapshot, balanced or not."""

    store: Store
    manifest: Manifest
    repeated: bool = False  # an earlier landing of these bytes stands, and nothing was added
    notes: tuple[str, ...] = ()
    purged: bool = False  # the earlier landing's files are gone

    @property
    def snapshot(self) -> str:
        """The snapshot's full name."""
        return self.manifest.snapshot

    @property
    def balanced(self) -> bool:
        """Whether its counts and totals agree, so that its rows are in `landing.FEED`."""
        return self.manifest.balanced

    @property
    def status(self) -> Status:
        return status_of(self.manifest)

    @property
    def faults(self) -> tuple[str, ...]:
        """Why it is out of balance."""
        return self.manifest.faults

    @property
    def rows(self) -> int:
        """How many rows landed."""
        return self.manifest.totals.rows

    @property
    def rejected(self) -> int:
        """How many records were rejected."""
        return self.manifest.rejected

    @property
    def read(self) -> int:
        """How many records were read, apart from empty rows that were passed over."""
        return self.manifest.reading.records - self.manifest.reading.empty_rows

    @property
    def rejects(self) -> tuple[KeptReject, ...]:
        """The first 100 rejected records."""
        return tuple(islice(self.all_rejects(), FIRST_REJECTS))

    def all_rejects(self) -> Iterator[KeptReject]:
        return read_rejects(self.store, () if self.purged else self.manifest.rejects)

    @property
    def fields(self) -> tuple[Field, ...]:
        """The columns of the Parquet parts: the feed's, then the audit columns."""
        return stored_fields(self.manifest.schema)

    @property
    def parquet_uris(self) -> list[str]:
        return [self.store.uri(part.key) for part in self.manifest.parts]

    @property
    def reject_uris(self) -> list[str]:
        return [self.store.uri(file.key) for file in self.manifest.rejects]

    @property
    def exit_code(self) -> int:
        """0 if it is balanced, and otherwise 1."""
        return int(not self.balanced)

    def to_json(self) -> dict[str, object]:
        """The object that `lz land --json` prints."""
        manifest = self.manifest
        return {
            "snapshot": self.snapshot,
            "status": self.status,
            "rows": self.rows,
            "rejected": self.rejected,
            "rejects": [reject.to_json() for reject in self.rejects],
            "drift": list(map(asdict, manifest.drift)),
            "faults": self.faults,
            "repeated": self.repeated,
            "supersedes": manifest.supersedes,
            "replays": manifest.replays,
            "recycles": manifest.recycles,
            "empty_rows": manifest.reading.empty_rows,
            "checksum": str(manifest.totals.checksum),
            "sums": {name: format(value, "f") for name, value in manifest.totals.sums.items()},
        }
