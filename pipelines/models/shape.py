"""The tables and columns into which a feed's documents divide. A stored format: names are kept."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from lz_core.errors import DataError, require_version
from lz_core.names import column_name
from pipelines.models.documents import TEXT, Path, as_record, walk

FORMAT_VERSION = 1
MOST_TABLES, MOST_PATHS = 200, 5000
ROW_ID, PARENT_ID, POSITION = KEYS = ("row_id", "parent_row_id", "row_position")
_LONGEST_COLUMN, _LONGEST_SUFFIX = 250, 60
_NAMESPACE = re.compile(r"\{.*\}")

Row = tuple[Path, tuple[int, ...], tuple[int, ...] | None, int, dict[str, Any]]


@dataclass(slots=True)
class Shape:
    """The layout: each list is a table, and any other value a column of the list that holds it."""

    tables: dict[Path, str] = field(default_factory=lambda: {(): ""})  # the end of each one's name
    columns: dict[Path, dict[Path, str]] = field(default_factory=dict)  # by table
    single: set[Path] = field(default_factory=set)  # paths that have been met outside a list
    revision: int = 0  # rises when one of those turns out to repeat, which moves its columns

    @classmethod
    def loads(cls, text: str) -> Shape:
        version, revision, tables, columns, single = json.loads(text)
        require_version("the layout of the shredded tables", version, FORMAT_VERSION)
        named = {tuple(table): {tuple(p): name for p, name in own} for table, own in columns}
        return cls({tuple(p): name for p, name in tables}, named, set(map(tuple, single)), revision)

    def dumps(self) -> str:
        columns = [(table, list(own.items())) for table, own in self.columns.items()]
        parts = list(self.tables.items()), columns, sorted(self.single)
        return json.dumps([FORMAT_VERSION, self.revision, *parts])

    def learn(self, document: dict[str, Any], repeated: Collection[str]) -> None:
        for path, node in walk(document):
            if path in self.tables:
                continue
            if isinstance(node, list) or (repeated and dotted(path) in repeated):
                self._add_table(path)
            elif node is not None:
                self.single.add(path)
                if len(self.single) > MOST_PATHS:
                    raise DataError(f"there are more than {MOST_PATHS:,} different paths")

    def rows(
        self,
        node: dict[str, Any],
        place: tuple[int, ...],
        table: Path = (),
        parent: tuple[int, ...] | None = None,
        position: int = 1,
    ) -> Iterator[Row]:
        """A record's row and those below it: table, place, parent's place, position and cells."""
        cells, lists = {}, []
        for path, value in self._flat(node, table):
            if path in self.tables:
                lists += [(path, n, item) for n, item in enumerate(_items(value), 1)]
            else:
                cells[self._column(table, path)] = value
        yield table, place, parent, position, cells
        for number, (path, index, item) in enumerate(lists):
            yield from self.rows(as_record(item), (*place, number), path, place, index)

    def _flat(self, node: dict[str, Any], above: Path) -> Iterator[tuple[Path, Any]]:
        for step, value in node.items():
            path = (*above, step)
            if isinstance(value, dict) and path not in self.tables:
                yield from self._flat(value, path)
            else:
                yield path, value

    def _add_table(self, path: Path) -> None:
        if len(self.tables) >= MOST_TABLES:
            raise DataError(f"there are more than {MOST_TABLES} different lists")
        self.revision += path in self.single
        wanted = re.sub(r"[^a-z0-9_]", "_", "_".join(map(_word, path)))[-_LONGEST_SUFFIX:]
        # FEED__keys would be taken for the feed's snapshot of keys.
        wanted += "_list" * f"__{wanted}".endswith("__keys")
        self.tables[path] = _unused(f"__{wanted}", self.tables.values())

    def _column(self, table: Path, path: Path) -> str:
        own, below = self.columns.setdefault(table, {}), path[len(table) :]
        if len(below) > 1 and below[-1] == TEXT:  # an element's text, with attributes or without
            below = below[:-1]
        if below not in own:
            wanted = column_name("_".join(map(_word, below))[-_LONGEST_COLUMN:])
            wanted = f"x{wanted}" if wanted.startswith("lz_") else wanted
            own[below] = _unused(wanted, (*KEYS, *own.values()))
        return own[below]


def dotted(path: Path) -> str:
    return ".".join(_NAMESPACE.sub("", step) for step in path)


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _word(step: str) -> str:
    plain = {TEXT: "value", "[]": "list"}.get(step) or _NAMESPACE.sub("", step).lstrip("@")
    return re.sub(r"\W", "_", plain.lower()) or "_"


def _unused(wanted: str, taken: Collection[str]) -> str:
    numbered = (f"{wanted}_{number}" for number in range(2, len(taken) + 3))
    return wanted if wanted not in taken else next(name for name in numbered if name not in taken)
