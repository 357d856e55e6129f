"""The keys and foreign keys of a project's feeds, from their databases or their DDL."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from landing_zone.sources.database import Database
from landing_zone.sources.tables import ForeignKey, Relation
from lz_core.errors import LzError
from lz_core.names import column_name
from lz_core.schema import Schema
from pipelines.project.feeds import Feed
from pipelines.project.file import Project
from pipelines.project.section import dated
from pipelines.script_decoding import read_text


@dataclass(frozen=True, slots=True)
class FeedKeys:
    name: str
    feed: Feed
    table: str  # the source's name for it
    schema: Schema
    key: tuple[str, ...]
    foreign_keys: Sequence[ForeignKey]


def read_keys(project: Project, feeds: Mapping[str, Feed]) -> Iterator[FeedKeys]:
    with ExitStack() as connections:
        databases: dict[str, Database] = {}
        for name, feed in feeds.items():
            table, schema, key, foreign = name, Schema(()), feed.key, tuple[ForeignKey, ...]()
            if source := feed.database:
                if source.connection not in project.connections:
                    raise LzError(f"{name}: there is no connection {source.connection}")
                if source.connection not in databases:
                    opened = project.connections[source.connection].open()
                    databases[source.connection] = connections.enter_context(opened)
                texts = (
                    text and dated(text, dt.date.today()) for text in (source.table, source.query)
                )
                found = databases[source.connection].describe(Relation(*texts))
                schema = found.columns(source.columns) if source.columns else found.schema
                table, key, foreign = source.table or name, key or found.key, found.foreign_keys
            elif feed.schema_file:
                from converters.statements.create_table import read_table_schema

                ddl = read_table_schema(
                    read_text(feed.schema_file), str(feed.schema_file), project.site
                )
                table, schema = str(ddl.name), ddl.schema
                key = key or ddl.primary_key or next((k.columns for k in ddl.unique_keys), ())
                foreign = tuple(
                    ForeignKey(each.columns, str(each.parent), each.parent_columns)
                    for each in ddl.foreign_keys
                )
            usable = [
                ForeignKey(_landed(each.columns), each.table.lower(), _landed(each.referred))
                for each in foreign
                if all(map(schema.find, each.columns))
            ]
            yield FeedKeys(name, feed, table.lower(), schema, _landed(key), usable)


def _landed(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(column_name(name).lower() for name in names)
