"""Draft vault or star models from the sources' keys, by rules that a project can replace."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal

import yaml

from landing_zone.request import FeedKind
from landing_zone.sources.database import Database
from landing_zone.sources.tables import ForeignKey, Relation
from lz_core.errors import LzError
from lz_core.names import TableName, column_name
from lz_core.schema import Schema
from lz_core.types import TypeKind
from pipelines.feeds.feed_list import list_feeds
from pipelines.models.design import entity_of
from pipelines.project.document import read_document
from pipelines.project.feeds import Feed
from pipelines.project.file import Project
from pipelines.project.section import Names, Section, dated
from pipelines.script_decoding import read_text
from pipelines.workspace import Workspace

RULES_FILE = "model_rules.yaml"
STOCK_RULES = Path(__file__).with_name(RULES_FILE)
_DIMENSIONS = ("dimension", "dimension_scd1")
_VERSIONED = ("satellite", "dimension", "scd2")

Keys = dict[str, object]  # a model, as lz.yaml spells it


class When(Section):
    name: Names = ("*",)
    kind: FeedKind | None = None
    min_references: int = 0
    max_references: int | None = None
    referenced: bool | None = None
    key_is_references: bool | None = None
    key_is_reference: bool | None = None
    measures: bool | None = None


class Rule(Section):
    why: str
    when: When = When()
    make: dict[str, str] = {}  # noqa: RUF012


class Rules(Section):
    format: Literal["1"] = "1"
    ignore: Names = ()
    styles: dict[str, tuple[Rule, ...]]


@dataclass(frozen=True, slots=True)
class _Reference:
    name: str
    columns: tuple[str, ...]  # in the order of the parent's key
    parent: str


@dataclass(frozen=True, slots=True)
class Draft:
    models: dict[str, Keys] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)  # by the first model of each feed
    remarks: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        lines = ["# A draft. Review it, then put it in lz.yaml."]
        lines += [f"# Review: {' '.join(remark.split())}" for remark in self.remarks]
        lines.append("models:")
        for table, keys in self.models.items():
            if table in self.reasons:
                lines.append(f"  # {' '.join(self.reasons[table].split())}")
            block = yaml.safe_dump(
                {table: keys},
                sort_keys=False,
                default_flow_style=None,
                width=200,
                allow_unicode=True,
            )
            lines += [f"  {line}" for line in block.splitlines()]
        return "\n".join(lines) + "\n"


def propose_models(
    workspace: Workspace, project: Project, style: str, names: Collection[str] = ()
) -> Draft:
    own = project.folder / RULES_FILE
    rules = read_document(own if own.exists() else STOCK_RULES, Rules)
    if style not in rules.styles:
        raise LzError(f"there is no style {style}; the rules have {', '.join(rules.styles)}")
    listed = list_feeds(workspace, project)
    if unknown := [name for name in names if not listed.find(name)]:
        raise LzError(f"the project has no feed {unknown[0]}")
    feeds = {name.lower(): listed.feeds[name.lower()] for name in names} or listed.feeds
    if not feeds:
        raise LzError("the project has no feeds to propose models for")
    draft = Draft(remarks=list(listed.errors.values()))
    _Drafter(list(read_keys(project, feeds)), rules, style, draft).fill()
    return draft


class _Drafter:
    def __init__(self, feeds: Sequence[FeedKeys], rules: Rules, style: str, draft: Draft) -> None:
        self._rules, self._draft = rules, draft
        self._feeds = {each.name: each for each in feeds if each.key}
        for each in (each for each in feeds if not each.key):
            draft.remarks.append(f"{each.name} has no key: give the feed one, or `append` it.")
        self._references = {name: list(self._resolved(f)) for name, f in self._feeds.items()}
        self._chosen = {
            name: next((rule for rule in rules.styles[style] if self._holds(rule.when, each)), None)
            for name, each in self._feeds.items()
        }

    def fill(self) -> None:
        for name, rule in self._chosen.items():
            if rule is None:
                self._draft.remarks.append(f"no rule applies to {name}.")
                continue
            made = {t: self._model(self._feeds[name], t, p) for t, p in self._made(name).items()}
            self._draft.models.update({table: keys for table, keys in made.items() if keys})
            if first := next(filter(made.get, made), None):
                self._draft.reasons[first] = f"{name}: {rule.why}"

    def _made(self, feed: str) -> dict[str, str]:
        rule = self._chosen[feed]
        return {t.replace("{feed}", feed): p for t, p in (rule.make if rule else {}).items()}

    def _resolved(self, child: FeedKeys) -> Iterator[_Reference]:
        parents = [self._parent(each.table) for each in child.foreign_keys]
        for foreign, parent in zip(child.foreign_keys, parents, strict=True):
            referred = foreign.referred or (parent.key if parent else ())
            if parent is None or sorted(referred) != sorted(parent.key):
                self._draft.remarks.append(
                    f"{child.name}.{', '.join(foreign.columns)} refers to {foreign.table}, "
                    "but not to the key of one feed, so it stays an attribute."
                )
                continue
            columns = tuple(foreign.columns[referred.index(name)] for name in parent.key)
            is_one_role = parents.count(parent) == 1 and parent is not child
            role = re.sub(r"_?(id|key|code|no)$", "", "_".join(columns)) or columns[0]
            yield _Reference(_word(parent.name if is_one_role else role), columns, parent.name)

    def _parent(self, table: str) -> FeedKeys | None:
        feeds, bare = self._feeds.values(), table.rpartition(".")[2]
        found = [each for each in feeds if each.table == table]
        found = found or [each for each in feeds if each.table.rpartition(".")[2] == bare]
        return found[0] if len(found) == 1 else None

    def _in_key(self, feed: FeedKeys) -> list[_Reference]:
        return [each for each in self._references[feed.name] if set(each.columns) <= set(feed.key)]

    def _extended(self, feed: FeedKeys) -> _Reference | None:
        return next((r for r in self._in_key(feed) if len(r.columns) == len(feed.key)), None)

    def _holds(self, when: When, feed: FeedKeys) -> bool:
        count = len(self._references[feed.name])
        others = (r for name, own in self._references.items() if name != feed.name for r in own)
        types = (column.type for column in feed.schema.columns)
        facts = (
            (when.kind, feed.feed.kind),
            (when.referenced, any(each.parent == feed.name for each in others)),
            (when.key_is_references, len(self._in_key(feed)) > 1),
            (when.key_is_reference, self._extended(feed) is not None),
            (when.measures, any(t.is_decimal or t.kind is TypeKind.FLOAT for t in types)),
        )
        return (
            any(fnmatch(feed.name, pattern.lower()) for pattern in when.name)
            and when.min_references <= count
            and (when.max_references is None or count <= when.max_references)
            and all(wanted in (None, actual) for wanted, actual in facts)
        )

    def _model(self, feed: FeedKeys, table: str, pattern: str) -> Keys | None:
        keys: Keys = {"pattern": pattern, "feed": feed.name, "key": list(feed.key)}
        references, has_hub = self._references[feed.name], "hub" in self._made(feed.name).values()
        if pattern == "link" and has_hub:
            references = [_Reference(_word(feed.name), feed.key, feed.name), *references]
            keys = {"pattern": pattern, "feed": feed.name, "entity": f"{_word(feed.name)}_link"}
        elif pattern == "link":  # its hash must be of the key alone, as its satellite's is
            references = self._in_key(feed)
        elif pattern == "satellite" and (extended := self._extended(feed)):
            keys |= {"key": list(extended.columns), "entity": _word(extended.parent)}
        elif pattern in ("hub", "satellite") and entity_of(TableName.parse(table)) != _word(
            feed.name
        ):
            keys["entity"] = _word(feed.name)
        if pattern == "link":
            keys["references"] = {each.name: {"columns": list(each.columns)} for each in references}
        if pattern == "fact":
            keys["references"] = dict(self._dimensions(feed, references))
        if pattern in _VERSIONED and (ignored := self._ignored(feed)):
            keys["ignore"] = ignored
        if keys.get("references") == {}:
            self._draft.remarks.append(f"{table} would refer to nothing, so it is left out.")
            return None
        return keys

    def _dimensions(
        self, feed: FeedKeys, references: Sequence[_Reference]
    ) -> Iterator[tuple[str, Keys]]:
        dates = [column for column in feed.schema.columns if column.type.kind is TypeKind.DATE]
        as_of = {"as_of": column_name(dates[0].name).lower()} if len(dates) == 1 else {}
        for each in references:
            made = self._made(each.parent).items()
            if table := next((table for table, pattern in made if pattern in _DIMENSIONS), None):
                yield each.name, {"model": table, "columns": list(each.columns), **as_of}

    def _ignored(self, feed: FeedKeys) -> list[str]:
        names = (column_name(name).lower() for name in feed.schema.names)
        return [n for n in names if any(fnmatch(n, each.lower()) for each in self._rules.ignore)]


def _word(name: str) -> str:
    return entity_of(TableName(None, f"hub_{name}"))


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
