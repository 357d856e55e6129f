"""The digests by which a file is known again, whatever its name and however it is compressed."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO

from landing_zone.attempt import keyed
from landing_zone.keyset import Keyset
from landing_zone.manifest import Manifest, SnapshotSource
from landing_zone.store import Store
from landing_zone.stored_files import Opener, file_fault, sha256_of


def unpacked_digest(stream: BinaryIO) -> str | None:
    """The SHA-256 of what a gzip file holds. None for any other file."""
    with suppress(gzip.BadGzipFile, EOFError, zlib.error), gzip.GzipFile(fileobj=stream) as content:
        return sha256_of(content)
    return None


def file_digests(opener: Opener, keyset: Keyset | None) -> set[str]:
    """What a snapshot would have of it, from before or since its feed was protected."""
    with opener() as raw, opener() as packed:
        plain = set(filter(None, (sha256_of(raw), unpacked_digest(packed))))
    return plain | {keyed(digest, keyset) for digest in plain}


class LandedDigests:
    """Those of the files in snapshots. The stores are where their raw bytes may be."""

    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores, self._unpacked = stores, dict[SnapshotSource, str | None]()

    def of(self, manifest: Manifest, source: SnapshotSource) -> set[str]:
        if source.is_packed and source.unpacked is None:  # as in manifests of version 1
            if source not in self._unpacked:
                self._unpacked[source] = self._from_raw_bytes(manifest, source)
            return source.digests | set(filter(None, [self._unpacked[source]]))
        return source.digests

    def _from_raw_bytes(self, manifest: Manifest, source: SnapshotSource) -> str | None:
        for store in self._stores:
            if source.file and not file_fault(store, source.file):
                keyset = manifest.protected.open_keyset() if manifest.protected else None
                with store.open(source.file.key) as stream:
                    digest = unpacked_digest(keyset.decrypting(stream) if keyset else stream)
                return digest and keyed(digest, keyset)
        return None
