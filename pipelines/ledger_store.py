"""Which store holds the receipts of a workspace's ledger."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from landing_zone.local_store import LocalStore
from landing_zone.store import Store

if TYPE_CHECKING:
    from pipelines.project.targets import GcpTarget

FOLDER = "receipts"


def receipt_store(folder: Path, gcp: GcpTarget | None) -> Store:
    if gcp:
        from pipelines.google_cloud import bucket_store

        return bucket_store(gcp, gcp.bucket, FOLDER)
    return LocalStore(folder / FOLDER)
