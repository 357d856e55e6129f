"""All of a project's feeds: the blocks of its file, and the rows of its control tables."""

from __future__ import annotations

import datetime as dt
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, JsonValue, ValidationError

from landing_zone.formats.column_names import name_key
from landing_zone.request import FeedKind, checked_feed_name
from lz_core.errors import DataError, LzError
from pipelines.feeds.control_table import ControlRow, control_rows
from pipelines.project.document import expectation
from pipelines.project.feeds import Feed, FeedTable
from pipelines.project.file import Project
from pipelines.workspace import Workspace

NAME_COLUMN = "feed"
_REMARKS = ("comment", "comments", "note", "notes", "remark", "remarks")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_OF_INCREMENTS = ("watermark", "lookback", "deletes")
_FILLED_LATER = ("date", "file", "stem", "rows", "bytes", "md5", "sha256")

Content = Mapping[str, Any]  # a feed's keys, before they are checked


@dataclass(frozen=True, slots=True)
class FeedList:
    feeds: dict[str, Feed] = field(default_factory=dict)  # by name, in lower case
    errors: dict[str, str] = field(default_factory=dict)  # by feed, or else by table or row
    unread: list[str] = field(default_factory=list)  # the tables among the mistakes
    # The mistakes that may have files, each as a feed of its `file` alone. None: any file.
    outlines: list[tuple[str, Feed | None]] = field(default_factory=list)

    def find(self, name: str) -> Feed | None:
        """None only if it is certain that the project has no such feed."""
        if feed := self.feeds.get(name.lower()):
            return feed
        for key in (name.lower(), *self.unread):
            if key in self.errors:
                raise LzError(self.errors[key])
        return None

    def of_file(self, path: Path, day: dt.date) -> list[str]:
        """The feeds to which a data file belongs on that date. The file need not be there."""
        return [name for name, feed in self.feeds.items() if feed.has_file(path, day)]


@dataclass(frozen=True, slots=True)
class _Key:
    path: tuple[str, ...]
    is_list: bool = False

    def __str__(self) -> str:
        return ".".join(self.path)


def list_feeds(workspace: Workspace, project: Project) -> FeedList:
    """A mistake in one row or table leaves the other feeds usable."""
    listed, places = FeedList(), dict[str, str]()

    def add(name: str, place: str, feed: Feed | str, content: Content) -> None:
        if name in places or isinstance(feed, str):
            listed.outlines.extend((name, each) for each in _outlines(content, project))
        if name in places:
            feed = f"{place}: the feed {name} is also defined in {places[name]}"
            if earlier := listed.feeds.pop(name, None):
                listed.outlines.append((name, earlier))
        places[name] = place
        if isinstance(feed, str):
            listed.errors[name] = feed
        else:
            listed.feeds[name] = feed

    for name, feed in project.feeds.items():
        add(name.lower(), "the project file", feed, {})
    for table in project.feed_tables:
        try:
            for entry in _table_feeds(control_rows(workspace, project, table), table, project):
                add(*entry)
        except (LzError, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else str(error)
            is_placed = str(reason).startswith(str(table))
            listed.unread.append(str(table))
            if not _is_of_other_source(table.defaults):
                listed.outlines.append((str(table), None))
            listed.errors[str(table)] = str(reason) if is_placed else f"{table}: {reason}"
    return listed


def _is_of_other_source(content: Content) -> bool:
    return "file" not in content and ("database" in content or "pubsub" in content)


def _outlines(content: Content, project: Project) -> list[Feed | None]:
    if _is_of_other_source(content):
        return []
    try:
        return [Feed.model_validate({"file": content.get("file")}, context=project.folder)]
    except (ValidationError, LzError):
        return [None]


def _table_feeds(
    rows: list[ControlRow], table: FeedTable, project: Project
) -> Iterator[tuple[str, str, Feed | str, Content]]:
    if not rows:
        raise DataError("the control table has no rows")
    keys = _column_keys(list(rows[0].cells), table)
    name_column = next(column for column, key in keys.items() if key.path == (NAME_COLUMN,))
    for row in rows:
        name = row.cells[name_column].lower() or row.place
        content: Content = table.defaults if _is_of_other_source(table.defaults) else {}
        try:
            checked_feed_name(row.cells[name_column])
            content = _content(row, keys, table, row.cells[name_column])
            yield name, row.place, Feed.model_validate(content, context=project.folder), content
        except ValidationError as error:
            causes = (
                ": ".join(filter(None, (".".join(map(str, each["loc"])), expectation(Feed, each))))
                for each in error.errors()
            )
            yield name, row.place, f"{row.place}: {'; '.join(causes)}", content
        except LzError as error:
            yield name, row.place, f"{row.place}: {error}", content


def _column_keys(columns: list[str], table: FeedTable) -> dict[str, _Key]:
    """The key for which each column stands. One that is misspelled must not go unnoticed."""
    known = _feed_keys()
    renamed = {name_key(column): key for column, key in table.columns.items()}
    placeholders = _PLACEHOLDER.findall(json.dumps(table.defaults))
    ignored = set(map(name_key, table.ignore))
    keys: dict[str, _Key] = {}
    for column in (column for column in columns if name_key(column) not in ignored):
        wanted = renamed.get(name_key(column), column)
        if key := known.get(name_key(wanted)):
            if key in keys.values():
                raise DataError(f"two columns stand for {key}")
            keys[column] = key
        elif name_key(wanted) not in map(name_key, (*placeholders, *_REMARKS)):
            close = get_close_matches(wanted, list(map(str, known.values())), 1)
            hint = f" (did you mean {close[0]}?)" if close else ""
            raise DataError(
                f"the column {wanted} is not a key of a feed{hint}: "
                "map it under `columns`, or list it under `ignore`"
            )
    if _Key((NAME_COLUMN,)) not in keys.values():
        raise DataError(f"no column is called {NAME_COLUMN}: map one to it under `columns`")
    return keys


@cache
def _feed_keys() -> dict[str, _Key]:
    keys = (_Key((NAME_COLUMN,)), *_keys_in(Feed, ()))
    return {name_key(str(key)): key for key in keys}


def _keys_in(model: type[BaseModel], above: tuple[str, ...]) -> Iterator[_Key]:
    for name, declared in model.model_fields.items():
        path, kind = (*above, declared.alias or name), declared.annotation
        # A template of a line holds commas of its own.
        yield _Key(path, get_origin(kind) is tuple and above != ("totals",))
        for inner in (kind, *get_args(kind)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                yield from _keys_in(inner, path)


def _content(
    row: ControlRow, keys: Mapping[str, _Key], table: FeedTable, name: str
) -> dict[str, Any]:
    """The defaults, with the row's filled cells laid over them."""
    cells = {name_key(column): cell for column, cell in row.cells.items()} | {NAME_COLUMN: name}
    content: dict[str, Any] = json.loads(json.dumps(table.defaults))
    kind = next((row.cells[column] for column, key in keys.items() if key.path == ("kind",)), "")
    if kind.lower() == FeedKind.FULL and isinstance(content.get("database"), dict):
        for setting in _OF_INCREMENTS:  # so that one block of defaults serves rows of every kind
            content["database"].pop(setting, None)
    for column, key in sorted(keys.items(), key=lambda pair: len(pair[1].path)):
        if (cell := row.cells[column]) and key.path != (NAME_COLUMN,):
            section = content
            for step in key.path[:-1]:
                section = section.setdefault(step, {})
                if not isinstance(section, dict):
                    raise DataError(f"{step} is given both as one value and by its keys")
            section[key.path[-1]] = re.split(r"\s*,\s*", cell) if key.is_list else cell
    return {key: _filled(value, cells) for key, value in content.items()}


def _filled(value: JsonValue, cells: Mapping[str, str]) -> JsonValue:
    def cell(placeholder: re.Match[str]) -> str:
        name = name_key(placeholder[1])
        if name in _FILLED_LATER:
            return placeholder[0]
        if not cells.get(name):
            raise DataError(f"{placeholder[0]} stands for a cell, and the row has none there")
        return cells[name]

    match value:
        case str():
            return _PLACEHOLDER.sub(cell, value)
        case list():
            return [_filled(each, cells) for each in value]
        case dict():
            return {key: _filled(each, cells) for key, each in value.items()}
    return value
