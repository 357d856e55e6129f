"""What the Beam files that `lz convert` writes are built from."""

# ruff: noqa: E402  (the check must come before the imports that it guards)

from lz.own_packages import require_own_packages

require_own_packages()

from landing_zone.formats.records import FileRange
from landing_zone.parts import PartJob
from pipelines.beam.tasks import Shard
from pipelines.beam.transforms import CountBadRecords, EncodeRows, LandRecords, SpreadRanges
from pipelines.transfers.encoding import Encoder

__all__ = [
    "CountBadRecords",
    "EncodeRows",
    "Encoder",
    "FileRange",
    "LandRecords",
    "PartJob",
    "Shard",
    "SpreadRanges",
]
