"""The GoogleSQL that creates or alters a model's tables, and that applies one date to them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from landing_zone.request import keys_feed
from lz_core.errors import LzError
from lz_core.names import TableName, identifier, string_literal
from lz_warehouse.interface import Field, TableInfo, Warehouse
from pipelines.models.batches import Batch, row_count
from pipelines.models.design import Design
from pipelines.models.expressions import EXACT_NUMBERS, name, names, pick
from pipelines.models.journal import BUILD_LABEL, DATASET, FORMAT_LABEL, FORMAT_VERSION
from pipelines.models.source import landing_table, table_fields
from pipelines.project.section import dated

_VIA_A_TABLE = "keep the feed in a `merge` model, and give this one a `select` from that table"
_REPLACED_ON = Field("lz_replaced_on", "DATE", True, "When the row was updated or deleted.")


@dataclass(frozen=True, slots=True)
class Script:
    """What a template knows of the date that it applies."""

    design: Design
    batch: Batch
    warehouse: Warehouse

    def text(self, target: TableName, build: int, record: str, tables: str = "") -> str:
        design = self.design
        self._check_key()
        return design.pattern.render(
            {
                **design.context,
                "script": self,
                "traits": design.traits,
                "fields": design.fields,
                "target": target.sql,
                "replaced": undo_table(design.table, build).sql,
                "rows": self.landed if self.is_direct else "lz_rows",
                "record": record,
                "tables": tables,
                "next_position": partial(next, count(1)),
            }
        )

    @property
    def select(self) -> str | None:
        return self.design.source.select and dated(self.design.source.select, self.batch.day)

    @property
    def landed(self) -> str:
        return self._of_date(self.design.model.feed or "")

    @property
    def landed_keys(self) -> str:
        return self._of_date(keys_feed(self.design.model.feed or ""))

    @property
    def row_count(self) -> int:
        return row_count(self.batch.manifests)

    @property
    def key_count(self) -> int:
        return row_count(self.batch.keys)

    @property
    def is_direct(self) -> bool:
        """Whether the landed rows serve as they are, so that they need not be copied."""
        as_they_are = all(self.value(f) == name(f, "s") for f in self.design.columns)
        return as_they_are and not (self.select or self.is_delta or self.design.model.deleted_when)

    @property
    def is_delta(self) -> bool:
        return self.design.traits.reads == "changes" and not self.batch.is_full

    @property
    def is_complete(self) -> bool:
        """Whether a key that the rows lack has been deleted."""
        return self.batch.is_full and self._trusts_absence

    @property
    def has_keys(self) -> bool:
        return self.is_delta and bool(self.batch.keys) and self._trusts_absence

    @property
    def names_deletes(self) -> bool:
        """Whether a key that landed, and is not among the rows, has been deleted."""
        marks = bool(self.design.model.deleted_when) and not self.select and not self.is_complete
        return self.design.traits.follows_deletes and (self.is_delta or marks)

    @property
    def note(self) -> str | None:
        if self._trusts_absence or not self._wants_deletes or self.design.traits.reads == "rows":
            return None
        return (
            f"No missing key was taken as deleted on {self.batch.day}, since it could be among "
            f"the rejected records ({self._open_rejects:,}): `lz rejects` shows them."
        )

    @property
    def order(self) -> list[Field]:
        feed = self.design.model.feed or ""
        if not self.design.model.order_by:
            return []
        fields = table_fields(self.warehouse, landing_table(feed))
        return pick(fields, self.design.model.order_by, "order_by", f"the feed {feed}")

    def value(self, field: Field) -> str:
        """The table's column, from the source's row `s`."""
        given = (f for f in self.design.source.fields if f.name.lower() == field.name.lower())
        found = next(given, None)
        if found and found.type == field.type:
            return name(field, "s")
        return f"CAST({name(field, 's') if found else 'NULL'} AS {field.type}) AS {name(field)}"

    @property
    def _open_rejects(self) -> int:
        return self.batch.open_rejects + self.design.source.open_rejects

    @property
    def _wants_deletes(self) -> bool:
        return self.design.traits.follows_deletes and self.design.model.deletes != "never"

    @property
    def _trusts_absence(self) -> bool:
        is_proven = self.design.model.deletes == "always" or not self._open_rejects
        return self._wants_deletes and is_proven

    def _of_date(self, feed: str) -> str:
        return f"(SELECT * FROM {landing_table(feed).sql} WHERE lz_business_date = lz_date)"

    def _check_key(self) -> None:
        """A delta tells what became of the feed's keys, and of no others."""
        design, key = self.design, {field.name.lower() for field in self.design.key}
        listed = {n.lower() for each in self.batch.keys[:1] for n in each.schema.names}
        if self.has_keys and not key <= listed:
            raise LzError(
                f"the feed's deletes are known by {', '.join(sorted(listed))}, which is not this "
                f"model's key: set `deletes: never`, or {_VIA_A_TABLE}"
            )
        if self.is_delta and design.source.combines_rows:
            raise LzError(
                "a SELECT over a delta or additive feed sees only the last change to each key, so "
                "it cannot aggregate or rank the rows: `order_by` picks among a key's changes. To "
                "aggregate, keep the feed in a `merge` or `append` model, and `select` from that"
            )
        if self.is_delta and self.select:
            fields = table_fields(self.warehouse, landing_table(design.model.feed or ""))
            own = {each.lower() for each in design.source.key} or key
            if key != own or not key <= {field.name.lower() for field in fields}:
                raise LzError(f"a SELECT over a delta must keep the feed's key: {_VIA_A_TABLE}")


@dataclass(frozen=True, slots=True)
class TableLayout:
    name: TableName
    fields: Sequence[Field]
    partition_by: str | None
    cluster_by: Sequence[Field]
    description: str
    build: int

    def anew(self) -> str:
        """BigQuery replaces no table by one that is laid out otherwise."""
        return self.creation(f"DROP TABLE IF EXISTS {self.name.sql};\nCREATE TABLE")

    def creation(self, verb: str = "CREATE TABLE IF NOT EXISTS", query: str = "") -> str:
        columns = ",\n".join(f"  {_declared(field)}" for field in self.fields)
        labels = f"[('{FORMAT_LABEL}', '{FORMAT_VERSION}'), ('{BUILD_LABEL}', '{self.build}')]"
        lines = (
            f"CREATE SCHEMA IF NOT EXISTS {identifier(self.name.dataset or '')};",
            f"{verb} {self.name.sql} (\n{columns}\n)",
            self.partition_by and f"PARTITION BY {self.partition_by}",
            f"CLUSTER BY {names(self.cluster_by)}" if self.cluster_by else None,
            f"OPTIONS (\n  {_described(self.description)},\n  labels = {labels}\n)",
            query,
        )
        return "\n".join(filter(None, lines)) + ";"

    def changes(self, table: TableInfo | None) -> Iterator[str]:
        """Each statement is whole by itself, so the next run finishes what a stopped one began."""
        if table is None:
            yield self.creation()
            return
        held = {field.name.lower(): field for field in table.fields}
        pairs = [(held[f.name.lower()], f) for f in self.fields if f.name.lower() in held]
        retyped = [new for old, new in pairs if old.type != new.type]
        # ALTER widens only numbers, and none by which the table is clustered.
        if any(f.type not in EXACT_NUMBERS or f in self.cluster_by for f in retyped):
            values = (
                f"CAST({name(f, 't') if f.name.lower() in held else 'NULL'} AS {f.type})"
                if f in retyped or f.name.lower() not in held
                else name(f, "t")
                for f in self.fields
            )
            query = f"AS SELECT {', '.join(values)} FROM {self.name.sql} AS t"
            yield self.creation("CREATE OR REPLACE TABLE", query)
            return
        for actions in (
            [f"ADD COLUMN {_declared(f)}" for f in self.fields if f.name.lower() not in held],
            [f"ALTER COLUMN {name(field)} SET DATA TYPE {field.type}" for field in retyped],
            [
                f"ALTER COLUMN {name(new)} SET OPTIONS ({_described(new.description)})"
                for old, new in pairs
                if (old.description or None) != (new.description or None)
            ],
            [f"SET OPTIONS ({_described(self.description)})"]
            * (table.description != self.description),
        ):
            if actions:
                yield f"ALTER TABLE {self.name.sql}\n  " + ",\n  ".join(actions) + ";"


def layouts(design: Design, table: TableName, build: int) -> list[TableLayout]:
    """The model's table under that name, and the one for replaced rows if its pattern has one."""
    partition = design.model.partition_by or design.traits.partition_by
    own = TableLayout(table, design.fields, partition, design.cluster_by, design.description, build)
    if design.traits.undo_days is None:
        return [own]
    replaced = replace(
        own,
        name=undo_table(design.table, build),
        fields=[*design.fields, _REPLACED_ON],
        partition_by=_REPLACED_ON.name,
        description=f"The rows of {design.table} that recent dates replaced, to undo those dates.",
    )
    return [own, replaced]


def undo_table(table: TableName, build: int) -> TableName:
    # No dataset has a hyphen, so two tables cannot share this name.
    return TableName(DATASET, f"{table.dataset}-{table.name}-{build}")


def _declared(field: Field) -> str:
    options = f" OPTIONS ({_described(field.description)})" if field.description else ""
    return f"{name(field)} {field.type}{options}"


def _described(description: str | None) -> str:
    return f"description = {string_literal(description) if description else 'NULL'}"
