"""Snapshots from typed batches, and from several files."""

import datetime as dt
from dataclasses import replace
from decimal import Decimal

import pyarrow as pa
import pytest

from landing_zone.extract import Extract, Piece, PieceEnd, read_attachment
from landing_zone.file_delivery import SourceFile
from landing_zone.history import newest_first
from landing_zone.request import Controls, Declared, FeedKind, LandingRequest
from lz_core.errors import DataError, LzError
from lz_core.layouts import RecordLayout, csv_format
from pipelines.landing.land import land_extract, land_files, recall
from pipelines.landing.verify import verify
from tests.landing_zone.reading import schema_of

SCHEMA = schema_of("id INTEGER")
REQUEST = LandingRequest("f", dt.date(2025, 1, 31), FeedKind.DELTA, Controls(max_rejects=1))


def piece(*ids, declared=None, reads=None):
    def read(sink):
        if reads is not None:
            reads.append(ids)
        sink.add(pa.record_batch({"id": list(ids)}))
        totals = Declared("database", declared or len(ids), (("ID", Decimal(sum(ids))),))
        return PieceEnd(totals, {"mark": str(max(ids))}, bytes(ids))

    return Piece(f"from {min(ids)}", read)


def test_totals_and_state_arrive_after_the_rows(workspace):
    wrong = land_extract(workspace, Extract("db", SCHEMA, [piece(1, 2, declared=3)]), REQUEST)
    assert wrong.faults == ("2 records were read, and the database declared 3",)
    assert list(newest_first(wrong.store, "f")) == []
    landed = land_extract(workspace, Extract("db", SCHEMA, [piece(1, 2)]), REQUEST)
    assert next(newest_first(landed.store, "f")).state == {"mark": "2"}
    assert land_extract(workspace, Extract("db", SCHEMA, [piece(2, 1)]), REQUEST).repeated


def test_a_failed_history_resumes_and_is_never_half_visible(workspace, query):
    def lost(sink):
        raise ConnectionError("password=hunter2")

    reads, bounds = [], recall(workspace, REQUEST, "bounds", "1,3")
    pieces = [piece(1, 2, reads=reads), piece(3, reads=reads)]
    extract = Extract("db", SCHEMA, pieces, identity="all", resume=bounds, threads=2)
    with pytest.raises(ConnectionError):
        land_extract(
            workspace, replace(extract, pieces=[pieces[0], Piece("from 3", lost)]), REQUEST
        )
    assert query("SELECT status, message FROM balance_control.processes") == [
        ("failed", "ConnectionError")
    ]
    assert recall(workspace, REQUEST, "bounds", "1,9") == "1,3"
    landed = land_extract(workspace, extract, REQUEST)
    assert land_extract(workspace, extract, REQUEST).repeated
    assert reads == [(1, 2), (3,)]
    assert query("SELECT id FROM landing.f ORDER BY lz_record") == [(1,), (2,), (3,)]
    assert read_attachment(landed.store, landed.manifest) == b"\1\2\3"
    assert verify(workspace).faults == ()


def test_pieces_of_a_repeat_are_not_resumed(workspace):
    def land(*ids):
        return land_extract(workspace, Extract("db", SCHEMA, [piece(*ids)], resume="r"), REQUEST)

    assert [land(1).repeated, land(1).repeated, land(1, 2).rows] == [False, True, 2]


def test_a_batch_of_another_type_is_refused(workspace):
    floats = Piece("", lambda sink: sink.add(pa.record_batch({"id": [1.5]})))
    with pytest.raises(LzError, match="came as double"):
        land_extract(workspace, Extract("db", SCHEMA, [floats]), REQUEST)


def test_several_files_are_one_snapshot(workspace, tmp_path, query):
    def file(name, text, read=True):
        (tmp_path / name).write_text(text)
        return SourceFile(tmp_path / name, RecordLayout(SCHEMA, csv_format()) if read else None)

    files = [file("a.csv", "id\n1\n2\n"), file("b.csv", "note,id\nn,x\nm,3\n")]
    declared = (Declared("trailer", 4), Declared("control file", 4, (("id", Decimal(6)),)))
    request = replace(REQUEST, controls=Controls(1, declared), keys=("ID",))
    landed = land_files(workspace, [*files, file("a.ctl", "4", read=False)], request)
    assert query("SELECT lz_record, note FROM landing.f ORDER BY id") == [
        (1, None),
        (2, None),
        (4, "m"),
    ]
    (reject,) = landed.rejects
    assert (reject.source, reject.line, reject.lz_record) == ("b.csv", 2, 3)
    assert (landed.manifest.keys, len(landed.manifest.sources)) == (("id",), 3)
    by = "SELECT expected_by FROM balance_control.totals WHERE measure = 'read' ORDER BY position"
    assert query(by) == [("trailer",), ("control file",)]
    assert land_files(workspace, files[::-1], request).repeated
    with pytest.raises(DataError, match="would land twice"):
        land_files(workspace, [files[0], file("copy.csv", "id\n1\n2\n")], REQUEST)
    with pytest.raises(DataError, match=r"c\.csv: line 1"):
        land_files(workspace, [files[0], file("c.csv", "other\n1\n")], REQUEST)
