"""The functions that find rejected records, and export them to be corrected."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from landing_zone.corrections import layout_of, raw_text
from landing_zone.parts import KeptReject
from lz.calls import AnyPath, Date, Json, Result, as_count, as_date, public
from lz.projects import opened
from lz_core.errors import LzError
from pipelines.lifecycle.rejects import export_rejects, find_rejects
from pipelines.workspace import Workspace


@dataclass(frozen=True)
class RejectedRecords:
    """A snapshot's counts of rejects, and the first open ones, each with its record's text."""

    snapshot: str
    balanced: bool
    rejected: int
    recycled: int
    open: int
    rejects: list[tuple[KeptReject, str]]


@dataclass(frozen=True)
class OpenRejects(Result):
    """The snapshots that have open rejects, newest first."""

    snapshots: list[RejectedRecords]

    def to_json(self) -> Json:
        snapshots = [
            {**vars(each), "rejects": [{**r.to_json(), "raw": raw} for r, raw in each.rejects]}
            for each in self.snapshots
        ]
        return {"snapshots": snapshots}


@public
def rejects_show(
    target: str | None = None,
    *,
    date: Date | None = None,
    limit: int = 20,
    reveal: bool = False,
    project: Workspace | None = None,
) -> OpenRejects:
    """Give the rejects that nobody has corrected yet, at most `limit` of each snapshot.

    `target` is a feed, or a snapshot's full name. `reveal` decrypts a sensitive feed's rejects.
    """
    snapshots, limit = [], as_count("limit", limit)
    for found in find_rejects(opened(project), target, as_date(date)):
        manifest, first = found.manifest, islice(found.still_open(reveal), limit)
        rejects = [(each, raw_text(each, layout_of(manifest, each.lz_record))) for each in first]
        counts = manifest.rejected, found.recycled, found.open_count
        snapshots.append(RejectedRecords(manifest.snapshot, manifest.balanced, *counts, rejects))
    return OpenRejects(snapshots)


@dataclass(frozen=True)
class RejectsFile(Result):
    """The CSV file that holds this many rejects of a snapshot."""

    snapshot: str
    rejects: int
    file: Path

    def to_json(self) -> Json:
        return {**vars(self), "file": str(self.file)}


@public
def rejects_export(
    target: str,
    *,
    out: AnyPath,
    date: Date | None = None,
    reveal: bool = False,
    project: Workspace | None = None,
) -> RejectsFile:
    """Write one snapshot's open rejects to a new CSV file, to correct and then recycle."""
    found, file = find_rejects(opened(project), target, as_date(date)), Path(out)
    if len(found) != 1:
        names = ", ".join(each.manifest.snapshot for each in found[:5])
        raise LzError(f"name one snapshot, such as {names}" if found else "no rejects are open")
    return RejectsFile(found[0].manifest.snapshot, export_rejects(found[0], file, reveal), file)
