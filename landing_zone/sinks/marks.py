"""What a store says of each snapshot that it was given. Readers trust only the whole ones."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass
from enum import StrEnum

from pydantic import TypeAdapter

from landing_zone.documents import FORMAT_VERSION, parse_document

CATALOG = "lz_snapshots"


class CopyState(StrEnum):
    PARTIAL = "partial"  # being written, or found to differ
    WHOLE = "whole"
    REMOVING = "removing"
    REMOVED = "removed"


@dataclass(frozen=True, slots=True, kw_only=True)
class Mark:
    format_version: int = FORMAT_VERSION
    snapshot: str
    feed: str
    business_date: dt.date
    state: CopyState
    rows: int
    written_at: dt.datetime
    expires_at: dt.datetime | None = None  # after which the store may drop rows by itself

    @classmethod
    def parse(cls, text: str | bytes) -> Mark:
        data = text.encode() if isinstance(text, str) else text
        return parse_document(f"a row of {CATALOG}", data, cls)

    @property
    def json(self) -> str:
        return _ADAPTER.dump_json(self).decode()

    @property
    def has_rows(self) -> bool:
        return self.state in (CopyState.PARTIAL, CopyState.WHOLE)

    def has_expired(self, now: dt.datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


_ADAPTER = TypeAdapter(Mark)
