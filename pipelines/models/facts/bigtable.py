"""Facts in Bigtable, which keeps only their text."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from lz_core.errors import LzError
from lz_core.names import TableName
from pipelines.models.facts.records import OUTLINE, Row, time_of
from pipelines.project.file import Project
from pipelines.stores.publish import open_bigtable

if TYPE_CHECKING:
    from landing_zone.sinks.bigtable import BigtableFacts

_BATCH_FACTS = 20_000


@contextmanager
def open_facts(project: Project | None, store: str, table: TableName) -> Iterator[BigtableFacts]:
    if project is None:
        raise LzError(f"the store {store} must be under `stores` in a project's lz.yaml")
    with open_bigtable(project, store) as instance:
        from landing_zone.sinks.bigtable import BigtableFacts

        yield BigtableFacts(instance, str(table))


def write(facts: BigtableFacts, day: dt.date, rows: Iterable[Row]) -> Counter[str]:
    """The figures that `split` counts, of the facts that read back as they were written."""
    from landing_zone.sinks.bigtable import Fact

    stored: Counter[str] = Counter()
    rest = (Fact(id_, name, value, time_of(day, position)) for id_, name, value, position in rows)
    while batch := set(islice(rest, _BATCH_FACTS)):
        facts.write(batch)
        for fact in batch.intersection(facts.read(each.record_id for each in batch)):
            if fact.property == OUTLINE:
                stored.update(read=1)
            else:
                stored.update(inserted=1, bytes=len(fact.value.encode()))
    return stored
