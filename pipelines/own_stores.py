"""The stores of lz's own objects: folders of the workspace, or of the target's bucket."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from landing_zone.store import LocalStore, Store

if TYPE_CHECKING:
    from pipelines.project.targets import GcpTarget


def own_store(folder: Path, gcp: GcpTarget | None, name: str) -> Store:
    if gcp:
        from pipelines.google_cloud import bucket_store

        return bucket_store(gcp, gcp.bucket, name)
    return LocalStore(folder / name)
