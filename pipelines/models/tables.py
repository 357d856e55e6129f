"""Create a model's tables, and bring their columns and descriptions up to date."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from lz_core.names import TableName, identifier, string_literal
from lz_warehouse.interface import Field, TableInfo
from pipelines.models.design import Design
from pipelines.models.expressions import EXACT_NUMBERS, name, names
from pipelines.models.journal import BUILD_LABEL, DATASET, FORMAT_LABEL, FORMAT_VERSION

_REPLACED_ON = Field("lz_replaced_on", "DATE", True, "When the row was updated or deleted.")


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
