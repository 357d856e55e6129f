"""The section `models`: warehouse tables, each kept by a pattern from a feed or a SELECT."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from landing_zone.request import checked_feed_name
from lz_core.names import TableName, column_name, dataset_name, object_name
from pipelines.project.schedule import Words
from pipelines.project.section import ProjectPath, Section, as_mistake
from pipelines.text_types import TYPES

SHRED, FACTS = "shred", "facts"
# The patterns that are Python and no template, with the keys that each takes.
OWN_KEYS = {SHRED: {"document", "repeated"}, FACTS: {"key", "store"}}
_TYPES = ("STRING", *TYPES)


@dataclass(frozen=True, slots=True)
class AssembledColumn:
    """A column of an assembled table, and the property that fills it."""

    property: str
    name: str
    type: str


class Assembly(Section):
    """The properties of facts that become the typed columns of a table."""

    facts: str
    """The table of a `facts` model."""
    properties: dict[str, str] = Field(min_length=1)
    """Each property's `TYPE` or `COLUMN TYPE`. By default `user.name` is the column `user_name`."""
    latest_by: str | None = None
    """The one of the properties whose highest value marks a record's current version. By default
    the last to land is current."""

    @field_validator("facts")
    @classmethod
    def _is_a_table(cls, text: str) -> str:
        with as_mistake():
            return str(TableName.parse(text.lower()))

    @model_validator(mode="after")
    def _has_distinct_columns(self) -> Self:
        names = ["record_id"]
        for column in self.columns:
            if column.type not in _TYPES:
                raise ValueError(
                    f"the type of {column.property} must be one of {', '.join(_TYPES)}"
                )
            if not column.name or column.name in names or column.name.startswith("lz_"):
                raise ValueError(
                    f"{column.property} cannot be the column {column.name!r}: "
                    f"give it a name, as in `other_name {column.type}`"
                )
            names.append(column.name)
        if self.latest_by not in (None, *self.properties):
            raise ValueError("latest_by must be one of the properties")
        return self

    @property
    def columns(self) -> list[AssembledColumn]:
        columns = []
        for path, text in self.properties.items():
            given, _, type_ = text.strip().rpartition(" ")
            name = column_name(re.sub(r"\W+", "_", given or path).strip("_").lower())
            columns.append(AssembledColumn(path, name, type_.upper()))
        return columns


def _table(text: str) -> str:
    with as_mistake():
        table = TableName.parse(text.lower())
    if table != TableName(dataset_name(table.dataset or ""), object_name(table.name)):
        raise ValueError(f"{text!r} cannot name a table: write dataset.table in letters, digits, _")
    return str(table)


def _feed(text: str) -> str:
    with as_mistake():
        return checked_feed_name(text)


def _word(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w*", text, re.ASCII):
        raise ValueError(f"{text!r} is not a word of letters, digits and _")
    return text.lower()


Table = Annotated[str, AfterValidator(_table)]
_Feed = Annotated[str, AfterValidator(_feed)]
_Word = Annotated[str, AfterValidator(_word)]


class FeedModelKeys(Section):
    """The keys by which a feed, or a row of a control table, asks for a model of its own."""

    into: Table | None = None
    """The table of a model that the feed asks for. With only `history` or `pattern`, it is
    `warehouse.FEED`."""
    history: bool | None = None
    """Whether the feed's model keeps each version of a row. Either value asks for a model."""
    pattern: _Word | None = None
    """The pattern of the feed's model. By default it is `append` for an additive feed, `scd2` with
    history, `overwrite` for a full feed without a key, and otherwise `merge`."""


class Reference(Section):
    """The hub or dimension that some of a model's columns identify."""

    columns: Words = Field(min_length=1)
    """The model's columns that hold its key."""
    model: Table | None = None
    """For a fact, the table of the dimension."""
    as_of: str | None = None
    """For a fact, the date column that picks the dimension's version. By default it is the date
    that first delivered the row."""


class Nest(Section):
    """One level of a nested table. Give either `feed` or `table`."""

    feed: _Feed | None = None
    """The feed whose rows, as of the date, make this level."""
    table: Table | None = None
    """The table whose rows, as they are now, make this level."""
    where: str | None = None
    """A condition for the rows to keep. The children of a row that is left out must be left out
    too."""
    key: Words = ()
    """The columns that identify a row, by default the feed's. A level with children needs them."""
    on: Words = ()
    """The columns that hold the parent's key, by default those of the same names. They are left out
    of the nested rows."""
    order_by: Words = ()
    """The columns that order the array. After them come the key and the other columns."""
    columns: Words = ()
    """The columns to keep, by default all of them."""
    children: dict[_Word, Nest] = {}
    """The levels below, by the name of their field, up to 15 deep."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.feed is None) == (self.table is None):
            raise ValueError("give either `feed` or `table`")
        return self

    def levels(self) -> list[Nest]:
        return [self, *(each for child in self.children.values() for each in child.levels())]


class Model(Section):
    """A warehouse table that a load pattern keeps, from a feed, a SELECT, or both."""

    pattern: _Word
    """The load pattern: `overwrite`, `append`, `merge`, `persistent_staging`, `scd2`, `hub`,
    `link`, `satellite`, `dimension`, `dimension_scd1`, `fact`, `shred`, `facts`, or your own
    `patterns/WORD.sql`."""
    feed: _Feed | None = None
    """The feed whose snapshots it applies."""
    select: str | None = None
    """A GoogleSQL query that may hold `{date}`. With a feed, it reads that date's rows as
    `batch`."""
    select_file: ProjectPath | None = None
    """A file that holds the query, in place of `select`."""
    nest: Nest | None = None
    """A parent and its children, which are joined into nested rows in place of a query."""
    assemble: Assembly | None = None
    """The properties of facts, which become typed columns in place of a query."""
    key: Words = ()
    """The columns that identify a row. By default they are the feed's key."""
    columns: Words = ()
    """The columns to keep beside the key, by default all of them."""
    ignore: Words = ()
    """The columns in which a change alone is no change."""
    order_by: Words = ()
    """The columns that order a date's changes to one key. After them comes the order of landing.
    Text that is all numbers on that date is ordered as numbers."""
    deleted_when: str | None = None
    """A condition, such as `op = 'D'`, that marks a row as a delete. `overwrite`, `append`, `hub`
    and `link` keep such rows."""
    deletes: Literal["proven", "always", "never"] = "proven"
    """Whether a key that a full snapshot lacks is deleted. `proven` deletes it unless the snapshot
    has open rejects, among which it could be."""
    entity: _Word | None = None
    """The name of the generated key. By default it is the table's name without `hub_`, `sat_`,
    `dim_` and the like."""
    references: dict[_Word, Reference] = {}
    """A link's hubs or a fact's dimensions, each by the name of its key."""
    partition_by: str | None = None
    """The table's partitioning, in place of the pattern's."""
    cluster_by: Words = Field(default=(), max_length=4)
    """Up to four columns that cluster the table, in place of its key."""
    document: str | None = None
    """For `shred`, the column that holds the documents, if the feed has several that could."""
    repeated: Words = ()
    """For `shred`, the paths that are lists even where they occur once, such as `items.item`."""
    store: str | None = None
    """For `facts`, the Bigtable among `stores` that keeps the facts."""
    owner: str | None = None
    """The table's owner, by default the feed's."""
    description: str | None = None
    """The table's description, by default the feed's."""
    descriptions: dict[str, str] = {}
    """A description for each column, by default its comment in the feed."""

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        queries = sum(
            bool(each) for each in (self.select, self.select_file, self.nest, self.assemble)
        )
        if (
            queries > 1
            or ((self.nest or self.assemble) and self.feed)
            or not (queries or self.feed)
        ):
            raise ValueError(
                "give a `feed`, a `select` or `select_file`, both, a `nest` or an `assemble`"
            )
        if not self.feed and (self.order_by or self.deleted_when):
            raise ValueError("order_by and deleted_when apply to a `feed`")
        given = {name for name in self.model_fields_set if getattr(self, name)}
        shared = {"pattern", "feed", "owner", "description"}
        for pattern, own in OWN_KEYS.items():
            if self.pattern != pattern and (stray := given & own - {"key"}):
                raise ValueError(f"{min(stray)} applies only to the pattern {pattern}")
            if self.pattern == pattern and (stray := given - own - shared):
                raise ValueError(f"{min(stray)} does not apply to the pattern {pattern}")
        return self
