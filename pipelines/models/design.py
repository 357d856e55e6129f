"""A model made definite: its key, columns, layout and descriptions, given what it reads."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from converters.statements.record import (
    MAX_COLUMN_DESCRIPTION,
    MAX_TABLE_DESCRIPTION,
    column_description,
)
from lz_core.errors import LzError
from lz_core.names import TableName
from lz_warehouse.interface import Field, TableInfo, Warehouse
from pipelines.models.expressions import CLUSTERING_TYPES, KEY_TYPES, are_comparable, holds, pick
from pipelines.models.journal import Definition, read_journal
from pipelines.models.patterns import Pattern, Traits
from pipelines.models.source import ModelInput, landing_table
from pipelines.project.models import Model, Reference
from pipelines.scripts.warehouse_catalog import table_definition

MOST_CLUSTERING_COLUMNS = 4
GENERATED_KEYS = ("_hk", "_sk")
_KIND_OF_TABLE = re.compile(r"^(hub|link|lnk|sat|dim|fact|fct|[hlsdf])_|_(hub|link|sat|dim|fact)$")
# A column of the same name would hide a script's variable, or clash with one of its own.
_OF_SCRIPTS = ("lz_date", "lz_problem", "lz_before", "lz_change", "lz_count", "lz_hash", "lz_order")
_LONGEST_COMMENT = MAX_COLUMN_DESCRIPTION - 200  # the rest is for the Teradata type


@dataclass(frozen=True, slots=True)
class Dimension:
    table: str  # as GoogleSQL
    surrogate: Field
    key: Sequence[Field]
    has_versions: bool
    step: int


@dataclass(frozen=True, slots=True)
class Referred:
    name: str
    columns: Sequence[Field]
    as_of: Field | None
    dimension: Dimension | None = None


@dataclass(frozen=True, slots=True)
class Design:
    table: TableName
    model: Model
    pattern: Pattern
    traits: Traits
    source: ModelInput
    entity: str
    key: Sequence[Field]
    columns: Sequence[Field]  # the data, keys included, in the table's types
    references: Sequence[Referred]
    joined: str = ""

    @property
    def fields(self) -> list[Field]:
        own = [column.field for column in self.traits.columns]
        first = [field for field in own if field.name.endswith(GENERATED_KEYS)]
        return [*first, *self.columns, *(field for field in own if field not in first)]

    @property
    def context(self) -> dict[str, Any]:
        """What a template knows when it declares its traits."""
        left_out = {name.lower() for name in (*self.model.ignore, *(f.name for f in self.key))}
        tracked = [field for field in self.columns if field.name.lower() not in left_out]
        return {
            "model": self.model,
            "entity": self.entity,
            "key": list(self.key),
            "columns": list(self.columns),
            "tracked": tracked,
            "references": self.references,
        }

    @property
    def cluster_by(self) -> list[Field]:
        named = pick(self.fields, self.model.cluster_by, "cluster_by", "the table")
        hashed = [field for field in self.fields[:1] if field.name.endswith("_hk")]
        usable = [field for field in self.key if field.type in CLUSTERING_TYPES]
        return named or hashed or usable[:MOST_CLUSTERING_COLUMNS]

    @property
    def description(self) -> str:
        model = self.model
        lines = (model.description, model.owner and f"Owner: {model.owner}")
        told = "\n".join(filter(None, lines))[: MAX_TABLE_DESCRIPTION // 2]
        return f"{told}\nKept by lz as {self.definition}.".lstrip()

    @property
    def definition(self) -> Definition:
        model, key = self.model, tuple(field.name.lower() for field in self.key)
        referred = [(r.name, [f.name.lower() for f in r.columns]) for r in self.references]
        own = [column.field.name for column in self.traits.columns]
        left_out = {"owner", "description", "descriptions", "select", "select_file", "key"}
        logic = model.model_dump(exclude=left_out, exclude_defaults=True)
        logic.get("assemble", {}).pop("properties", None)  # they are among its inputs
        select = None if model.nest or model.assemble else self.source.select
        return Definition(
            model.feed,
            model.pattern,
            key,
            self.traits.keeps_history or model.deletes == "never",
            structure=_digest(model.feed, model.pattern, key, referred, own),
            logic=_digest(logic, select, self.pattern.revision),
            dimensions=" ".join(str(r.dimension.step) for r in self.references if r.dimension),
            joined=self.joined,
        )

    def misfit(self, table: TableInfo) -> str | None:
        """Why the table cannot take the columns as they now are."""
        held = {field.name.lower(): field.type for field in table.fields}
        for field in self.columns:
            old, new = held.get(field.name.lower(), field.type), field.type
            alters_hashes = field in self.key and {old, new} == {"DATE", "DATETIME"}
            if alters_hashes or not (holds(old, new) or holds(new, old)):
                return f"the column {field.name} has changed from {old} to {new}"
        return None

    def onto(self, table: TableInfo) -> Design:
        """A table keeps the columns and the wider types that its source no longer has."""
        own = {column.field.name.lower() for column in self.traits.columns}
        columns = {f.name.lower(): f for f in table.fields if f.name.lower() not in own}
        for field in self.columns:
            old = columns.get(field.name.lower(), field)
            is_narrower = old.type != field.type and holds(old.type, field.type)
            columns[field.name.lower()] = old if is_narrower else replace(field, name=old.name)
        key = [columns[field.name.lower()] for field in self.key]
        return replace(self, columns=list(columns.values()), key=key)


def design_model(
    warehouse: Warehouse, table: TableName, model: Model, pattern: Pattern, source: ModelInput
) -> Design:
    owner = "the SELECT" if source.select else f"the feed {model.feed}"
    fields = _described(warehouse, model, source)
    present = {field.name.lower() for field in fields}
    known = source.key if all(name.lower() in present for name in source.key) else ()
    key = pick(fields, model.key or known, "the key", owner)
    references = [_referred(name, each, fields, owner) for name, each in model.references.items()]
    pick(fields, model.ignore, "ignore", owner)
    referring = [field for each in references for field in (*each.columns, each.as_of) if field]
    chosen = {*key, *referring, *(pick(fields, model.columns, "columns", owner) or fields)}
    columns = [field for field in fields if field in chosen]
    entity = model.entity or entity_of(table)
    design = Design(table, model, pattern, Traits(), source, entity, key, columns, references)
    traits = pattern.traits(design.context)
    key = key if traits.key is None else list(traits.key)
    if traits.refers_to == "dimensions":
        references = [_with_dimension(warehouse, model, each) for each in references]
    columns = key if traits.keeps == "key" else columns
    design = replace(design, traits=traits, key=key, columns=columns, references=references)
    _check(design, owner)
    return design


def entity_of(table: TableName) -> str:
    """What its generated key is named after: `customer` for hub_customer or dim_customer."""
    word = re.sub(r"\W", "_", _KIND_OF_TABLE.sub("", table.name.lower(), count=1), flags=re.ASCII)
    return word if word[:1].isalpha() else f"x{word}"


def _check(design: Design, owner: str) -> None:
    model, traits = design.model, design.traits
    if not design.key and (traits.reads == "changes" or traits.keeps == "key"):
        raise LzError(f"the pattern {model.pattern} needs a key, and {owner} has none: give one")
    for field in design.key:
        if field.type not in KEY_TYPES:
            raise LzError(f"the key column {field.name} is {field.type}, which cannot be a key")
    if bool(model.references) != bool(traits.refers_to):
        verb = "takes no" if model.references else "needs"
        raise LzError(f"the pattern {model.pattern} {verb} `references`")
    taken = {field.name.lower() for field in design.columns}
    for name in (*(column.field.name for column in traits.columns), *_OF_SCRIPTS):
        if name.lower() in taken:
            raise LzError(
                f"{owner} has a column {name}, and the pattern {model.pattern} adds its own: "
                f"rename it with a SELECT such as `SELECT * EXCEPT ({name}), {name} AS "
                f"source_{name} FROM batch`"
            )


def _described(warehouse: Warehouse, model: Model, source: ModelInput) -> list[Field]:
    """A column that comes straight from the feed keeps its Teradata type, for converted jobs."""
    pick(source.fields, model.descriptions, "descriptions", "the model")
    told: Mapping[str, str] = {name.lower(): text for name, text in model.descriptions.items()}
    view = warehouse.describe(landing_table(model.feed)) if model.feed else None
    landed = table_definition(view) if view else None
    fields = []
    for field in source.fields:
        column = landed.schema.find(field.name) if landed else None
        comment = told.get(field.name.lower()) or (column.description if column else None)
        comment = comment and comment[:_LONGEST_COMMENT]
        if column and not source.select:
            comment = column_description(replace(column, description=comment), landed)
        fields.append(replace(field, description=comment))
    return fields


def _referred(name: str, reference: Reference, fields: Sequence[Field], owner: str) -> Referred:
    role = f"the reference {name}"
    dates = pick(fields, filter(None, [reference.as_of]), role, owner)
    if dates and dates[0].type not in ("DATE", "DATETIME", "TIMESTAMP"):
        raise LzError(f"as_of of {role} must be a date, and {dates[0].name} is {dates[0].type}")
    return Referred(name, pick(fields, reference.columns, role, owner), next(iter(dates), None))


def _with_dimension(warehouse: Warehouse, model: Model, referred: Referred) -> Referred:
    role, named = f"the reference {referred.name}", model.references[referred.name].model
    if named is None:
        raise LzError(f"{role} needs the `model` of its dimension")
    journal = read_journal(warehouse, TableName.parse(named))
    if not (journal.table and journal.own and journal.table.fields[0].name.endswith("_sk")):
        raise LzError(f"{role} names {named}, which is not a dimension that has been applied")
    fields = journal.table.fields
    key = pick(fields, journal.own[-1].definition.key, role, named)
    if len(key) != len(referred.columns):
        wanted = ", ".join(field.name for field in key)
        raise LzError(f"{role} needs a column for each of the key of {named}: {wanted}")
    for own, theirs in zip(referred.columns, key, strict=True):
        if not are_comparable(own.type, theirs.type):
            raise LzError(
                f"{role} has {own.name} as {own.type}, and {named} has {theirs.name} as "
                f"{theirs.type}: cast one of them in a `select`"
            )
    has_versions = journal.own[-1].definition.pattern != "dimension_scd1" and any(
        field.name == "valid_from" for field in fields
    )
    table = journal.table.name.sql
    return replace(
        referred, dimension=Dimension(table, fields[0], key, has_versions, journal.last_step)
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
